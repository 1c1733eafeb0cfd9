"""Routes that skip work must end where the plain mathematics does."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracles import contrasts, draw_labels, newton
from scipy import sparse

import lineate
from lineate import LinearRegression, LogisticRegression, Ridge, RidgeCV


def exact_ridge(X, y, weights, alpha, intercept):
    """The normal equations in rational arithmetic, intercept last."""
    rational = np.vectorize(Fraction, otypes=[object])
    terms = rational(np.c_[X, np.ones((len(X), int(intercept))), y])
    system = (terms[:, :-1].T * rational(weights)) @ terms
    system[np.diag_indices(X.shape[1])] += Fraction(alpha)
    for at in range(len(system)):
        pivot = system[at] / system[at, at]
        system -= np.outer(system[:, at], pivot)
        system[at] = pivot
    return system[:, -1].astype(float)


@pytest.mark.parametrize("seed", range(40))
def test_small_least_squares_on_either_side_of_each_doubt(seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(30, 3)) + random.normal(size=(30, 1)) * 10 ** random.uniform(-1, 2)
    X = (X + 10 ** random.uniform(-1, 5, 3) * random.integers(2)) * 10 ** random.uniform(-9, 9, 3)
    y = X / X.std(axis=0) @ [1, 2, 3] + random.normal(size=30) + 5
    weights, intercept = random.integers(4, size=30) * 1.0, bool(seed % 4)
    alpha = seed % 2 * X[:, 0].var()
    model = Ridge(alpha) if alpha else LinearRegression()
    model.set_params(fit_intercept=intercept).fit(X, y, weights)
    expected = exact_ridge(X, y, weights, alpha, intercept)
    assert_allclose(np.r_[model.coef_, model.intercept_][: len(expected)], expected, rtol=1e-10)


@pytest.mark.parametrize("alpha", [1e-9, 1.0, 1e3])
@pytest.mark.parametrize(
    "quirk", ["none", "no intercept", "weights", "equal rows", "empty rows", "far", "long rows"]
)
def test_ridge_on_wide_sparse_rows_agrees_with_singular_values(alpha, quirk):
    random, (rows, width) = np.random.default_rng(0), (150, 5001)
    chances = (3000 if quirk == "long rows" else 4) / np.arange(4, width + 4)
    X = random.poisson(np.minimum(chances, 2), (rows, width)) * 1.0
    if quirk == "equal rows":
        X[:20] = X[20:40]
    if quirk == "empty rows":
        X[::5] = 0
    if quirk == "far":
        X[:, 7] = 1e5 + random.normal(size=rows)
    Y, intercept = random.normal(size=(rows, 2)) + X[:, :2], quirk != "no intercept"
    weights = random.choice([0, 1e-3, 1, 50], rows) if quirk == "weights" else np.ones(rows)
    model = Ridge(alpha, fit_intercept=intercept).fit(sparse.csr_array(X), Y, weights)

    means, levels = (intercept * np.average(each, 0, weights) for each in (X, Y))
    roots = np.sqrt(weights)[:, None]
    left, values, right = np.linalg.svd((X - means) * roots, full_matrices=False)
    shares = np.where(values > 1e-9 * values[0], values / (values**2 + alpha), 0)
    expected = ((Y - levels) * roots).T @ left * shares @ right
    share = 1e-5 if quirk == "equal rows" and alpha < 1 else 1e-9
    assert_allclose(model.coef_, expected, rtol=0, atol=share * abs(expected).max())
    assert_allclose(model.intercept_, levels - model.coef_ @ means, rtol=1e-10, atol=1e-10)


@pytest.mark.parametrize("alpha", [1e-9, 1.0, 1e6])
@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("offset", [0, 1e3])
def test_wide_ridge(alpha, intercept, offset):
    random = np.random.default_rng(0)
    X, Y = random.normal(size=(6, 11)) + offset, random.normal(size=(6, 2)) + 4
    model = Ridge(alpha, fit_intercept=intercept).fit(X, Y)
    for found, y in zip(np.c_[model.coef_, model.intercept_], Y.T, strict=True):
        expected = exact_ridge(X, y, np.ones(6), alpha, intercept)
        assert_allclose(found[: len(expected)], expected, rtol=1e-9)


def test_wide_ridge_with_nearly_repeated_rows():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(6, 11)), random.normal(size=6)
    X[1] = X[0] + 1e-2 * X[1]
    model = Ridge(1e-6).fit(X, y)
    expected = exact_ridge(X, y, np.ones(6), 1e-6, True)
    assert_allclose(np.r_[model.coef_, model.intercept_], expected, rtol=1e-12)


@pytest.mark.parametrize("alphas", [[1e-3, 1.0], [1e-8, 1e-2, 1.0, 1e4]], ids=len)
@pytest.mark.parametrize("columns", [5, 9])
@pytest.mark.parametrize(
    ("storage", "units"), [(np.asarray, 0), (np.asarray, 3), (sparse.csr_array, 0)]
)
@pytest.mark.parametrize("intercept", [False, True])
def test_wide_leave_one_out_against_refitting(alphas, columns, storage, units, intercept):
    random = np.random.default_rng(0)
    X, y = random.normal(1, size=(6, columns)), random.normal(1e4 * intercept, size=6)
    X *= np.logspace(-units, units, columns)
    weights = np.array([0.5, 1, 2, 1e3, 1, 3])
    model = RidgeCV(alphas, fit_intercept=intercept, store_cv_results=True)
    model.fit(storage(X), y, weights)
    for (row, at), found in np.ndenumerate(model.cv_results_):
        rest = np.arange(6) != row
        fit = exact_ridge(X[rest], y[rest], weights[rest], alphas[at], intercept)
        error = y[row] - np.r_[X[row], 1.0][: len(fit)] @ fit
        assert found == pytest.approx(weights[row] * error**2, rel=1e-6)


@pytest.fixture(scope="module")
def rare_levels():
    """Tall enough for a rough fit on a sample, with levels of a handful of rows."""
    random = np.random.default_rng(0)
    codes, x = random.integers(8, size=150_000), random.normal(size=150_000)
    y = draw_labels(random, (x + codes / 4 - 1)[:, None])
    codes[[5, 70_000, 70_001]], y[[5, 70_000, 70_001]] = 8, [0, 1, 1]
    codes[-12:], y[-12:] = 9, np.arange(12) > 0
    frame = pd.DataFrame({"x": x, "level": codes.astype(str)})
    return frame, y, pd.get_dummies(frame, drop_first=True).to_numpy(float)


def test_a_sample_of_categories_only_starts_the_fit(rare_levels):
    frame, y, design = rare_levels
    model = LogisticRegression(C=np.inf).fit(frame, y)
    assert_allclose(contrasts(model), newton(design, y)[0], rtol=1e-6)


def test_the_solver_s_minimum_is_the_log_likelihood(rare_levels):
    frame, y, design = rare_levels
    raw = np.c_[np.ones(len(y)), design] @ newton(design, y)[0][0]
    results = lineate.fit(frame.assign(y=y), "y", categorical="level", cv=0).results
    expected = y @ raw - np.logaddexp(0, raw).sum()
    assert results.statistics.log_likelihood == pytest.approx(expected, rel=1e-12)
