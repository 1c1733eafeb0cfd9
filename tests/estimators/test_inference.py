"""Standard errors against their textbook formulas, and against what they promise."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracles import draw_labels, make_problem, newton
from scipy import sparse, stats
from scipy.special import softmax

from lineate import LinearRegression, LogisticRegression, infer


def unpenalised(classes):
    return LogisticRegression(C=np.inf) if classes else LinearRegression()


def textbook_errors(X, y, classes, errors, groups):
    design = np.c_[np.ones(len(X)), X]
    if classes:
        coefficients, bread = newton(X, y)
        p = softmax(np.c_[np.zeros(len(X)), design @ coefficients.T], axis=1)[:, 1:]
        residuals, curvatures = (
            np.eye(classes)[y][:, 1:] - p,
            [np.diag(q) - np.outer(q, q) for q in p],
        )
    else:
        bread = np.linalg.inv(design.T @ design)
        residuals, curvatures = (
            (y - design @ bread @ design.T @ y)[:, None],
            np.ones((len(y), 1, 1)),
        )
    rows, size, identity = len(y), len(bread), np.eye(residuals.shape[1])
    if errors == "classical" and groups is None:
        return np.sqrt(bread.diagonal() * (1 if classes else (residuals**2).sum() / (rows - size)))
    scores = []
    for row, residual, curvature in zip(design, residuals, curvatures, strict=True):
        spread = np.kron(identity, row)
        if errors == "hc3":
            residual = np.linalg.solve(identity - curvature @ spread @ bread @ spread.T, residual)
        scores.append(residual @ spread)
    scores, factor = np.array(scores), 1 if errors == "hc3" else rows / (rows - size)
    if groups is not None:
        scores = np.array([scores[groups == group].sum(axis=0) for group in np.unique(groups)])
        factor = len(scores) / (len(scores) - 1) * (rows - 1) / (rows - size)
    return np.sqrt(factor * (bread @ scores.T @ scores @ bread).diagonal())


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("errors", ["classical", "hc1", "hc3", "cluster"])
@pytest.mark.parametrize("classes", [0, 2, 4])
def test_weighted_errors_equal_those_of_the_repeated_rows(classes, errors, storage):
    X, y = make_problem(150, 3, classes)
    X = np.where(np.abs(X) < 0.5, 0, X) + np.array([0, 0, 40])
    counts, groups = np.random.default_rng(1).integers(0, 4, 150), np.arange(150) // 3
    options = {"cluster": groups} if errors == "cluster" else {"errors": errors}
    model = unpenalised(classes).fit(storage(X), y, sample_weight=counts)
    result = infer(model, storage(X), y, sample_weight=counts, **options)
    X, y, groups = (array.repeat(counts, axis=0) for array in (X, y, groups))
    expected = textbook_errors(X, y, classes, errors, groups if errors == "cluster" else None)
    assert result.estimates.shape == ((3, 4) if classes == 4 else (4,))
    assert_allclose(result.std_errors.ravel(), expected, rtol=1e-7)


def test_a_simple_regression_equals_scipy():
    X, y = make_problem(25, 1)
    result, line = infer(LinearRegression().fit(X, y), X, y), stats.linregress(X[:, 0], y)
    assert_allclose(result.std_errors, [line.intercept_stderr, line.stderr])
    assert_allclose([result.p_values[1], result.fit.test_p_value], line.pvalue)
    assert_allclose(result.intervals(0.9)[1], stats.t.interval(0.9, 23, line.slope, line.stderr))
    assert result.fit.r2 == pytest.approx(line.rvalue**2)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_intervals_cover_the_truth_95_times_in_100(classes):
    random = np.random.default_rng(0)
    truth, covered = random.uniform(-0.7, 0.7, (max(classes - 1, 1), 4)), []
    for _ in range(400):
        X = random.normal(size=(400 if classes else 12, 3))
        signal = truth[:, 0] + X @ truth[:, 1:].T
        y = draw_labels(random, signal) if classes else random.normal(signal[:, 0])
        ends = infer(unpenalised(classes).fit(X, y), X, y).intervals()
        covered.append((ends[..., 0] < truth) & (truth < ends[..., 1]))
    assert np.mean(covered) == pytest.approx(0.95, abs=0.015)


def test_a_penalised_fit_has_no_p_values_and_says_why():
    X, y = make_problem(100, 2, 2)
    with pytest.warns(UserWarning, match="penalty"):
        result = infer(LogisticRegression().fit(X, y), X, y)
    assert np.isnan(result.p_values).all()
    assert "penalty" in str(result)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_only_the_collinear_columns_lose_their_errors(classes):
    X, y = make_problem(200, 3, classes)
    repeated = np.c_[X, 2 * X[:, 1]]
    with pytest.warns(UserWarning, match="collinear"):
        found = infer(unpenalised(classes).fit(repeated, y), repeated, y).std_errors
    expected = infer(unpenalised(classes).fit(X, y), X, y).std_errors
    assert_allclose(found[..., [0, 1, 3]], expected[..., [0, 1, 3]])
    assert np.isnan(found[..., [2, 4]]).all()


def test_other_rows_than_those_of_the_fit_are_noticed():
    X, y = make_problem(200, 3)
    with pytest.warns(UserWarning, match="not the optimum"):
        infer(LinearRegression().fit(X[:30], y[:30]), X, y)


def test_the_table_names_its_terms(penguins):
    frame = pd.read_csv(penguins).dropna()
    X, y = frame[["sex", "bill_depth_mm"]], frame["body_mass_g"]
    lines = str(infer(LinearRegression().fit(X, y), X, y)).splitlines()
    assert [line.split()[0] for line in lines[1:]] == ["intercept", "sex=male", "bill_depth_mm"]


@pytest.mark.parametrize("errors", ["hc1", "hc3", "cluster"])
@pytest.mark.parametrize(("classes", "gap"), [(0, 1e-8), (0, 1e-5), (2, 1e-5), (3, 1e-4)])
def test_robust_errors_of_nearly_collinear_columns(errors, classes, gap):
    """A column's error is the same whether it comes as x + d beside x, or as d beside x."""
    apart, y = make_problem(600, 3, classes)
    close = np.c_[apart[:, :2], apart[:, 0] + gap * apart[:, 2]]
    apart[:, 2] = close[:, 2] - close[:, 0]
    model, weights = unpenalised(classes), 1.0 + np.arange(600) % 3
    options = {"cluster": np.arange(600) // 7} if errors == "cluster" else {"errors": errors}
    found, expected = (
        infer(model.fit(X, y, weights), X, y, sample_weight=weights, **options).std_errors[..., -2:]
        for X in (close, apart)
    )
    assert_allclose(found, expected, rtol=1e-6)
