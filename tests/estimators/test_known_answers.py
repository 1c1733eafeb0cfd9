"""Certified values, 60-digit references, and problems that defeat a careless solver."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import contrasts, draw_labels, load_hard_cases, make_problem, newton
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from lineate import LinearRegression, LogisticRegression, Ridge, SoftmaxRegression, infer

NIST = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley"]
NIST += [f"Wampler{number}" for number in range(1, 6)]


def digits(found, certified):
    certified = np.array(certified, dtype=float)
    errors = np.abs(found - certified) / np.where(certified == 0, 1, np.abs(certified))
    return -np.log10(errors.max() + 1e-16)


def read_nist(outside_data, name):
    facts = json.loads((outside_data / "nist" / "certified.json").read_text())[name]
    data = np.loadtxt(outside_data / "nist" / f"{name}.csv", delimiter=",", skiprows=1)
    X = np.hstack([data[:, 1:] ** power for power in range(1, facts["degree"] + 1)])
    return X, data[:, 0], facts


@pytest.mark.parametrize("name", NIST)
def test_nist(outside_data, name):
    X, y, facts = read_nist(outside_data, name)
    model = LinearRegression(fit_intercept=facts["intercept"]).fit(X, y)
    result = infer(model, X, y)
    assert model.converged_
    assert digits(result.estimates, facts["coefficients"]) >= (7 if name == "Filip" else 12.5)
    assert digits(result.std_errors, facts["standard_deviations"]) >= (7 if name == "Filip" else 12)
    assert result.fit.r2 == pytest.approx(float(facts["r_squared"]), rel=1e-8)


def test_partial_fit_keeps_the_digits_that_moments_would_lose(outside_data):
    X, y, facts = read_nist(outside_data, "Filip")
    model = LinearRegression()
    for rows in np.array_split(np.arange(len(y)), 3):
        model.partial_fit(X[rows], y[rows])
    assert digits(contrasts(model)[0], facts["coefficients"]) > 6


@pytest.mark.parametrize(
    "name",
    [
        *("mixed_units", "epoch_ms_ols", "float32", "sgd_raw_units", "unscaled_logit"),
        *("hidden_penalty", "rare_events", "frequency_weights", "three_classes", "text_target"),
    ],
)
@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_hard_cases(outside_data, name, storage):
    case = load_hard_cases(outside_data)[name]()
    X, y, weights = storage(case["X"]), case.get("labels", case["y"]), case.get("w")
    model = LinearRegression() if case["kind"] == "ols" else LogisticRegression(C=np.inf)
    result = infer(model.fit(X, y, weights), X, y, sample_weight=weights)
    assert_allclose(result.estimates, case["coef"], rtol=1e-8)
    assert_allclose(result.std_errors, case["se"], rtol=1e-7)


def awkward(kind, classes):
    random = np.random.default_rng(3)
    rows = 500_000 if kind.startswith("rare") else 120_000
    X = random.normal(size=(rows, 6))
    if kind == "heavy tails":
        X[:, :3] = random.standard_t(1.5, size=(rows, 3))
    if kind == "rare flag":
        X[:, 0] = np.isin(np.arange(rows), random.choice(rows, 12))
    if kind == "rare reference level":
        X[:, :2] = np.eye(3)[np.r_[[2] * 12, random.integers(0, 2, rows - 12)]][:, :2]
    logits = X @ random.uniform(0.3, 1, (6, classes - 1)) * (25 if kind == "strong" else 1)
    logits[:, -1] -= 11 * (kind == "rare class")
    y = draw_labels(random, logits)
    if kind == "rare flag":
        y[X[:, 0] == 1] = np.arange(12) % classes
    if kind == "rare reference level":
        y[:12] = np.arange(12) % classes
    if kind == "timestamps":
        X[:, 0] = 1.75e12 + np.round(1e5 * X[:, 0])
    order = y.argsort(kind="stable") if kind == "sorted" else slice(None)
    return X[order], y[order]


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "kind",
    [
        "timestamps",
        "sorted",
        "heavy tails",
        "strong",
        "rare class",
        "rare flag",
        "rare reference level",
    ],
)
def test_awkward_tall_data(kind, classes):
    X, y = awkward(kind, classes)
    model = LogisticRegression(C=np.inf).fit(X, y)
    expected = newton(X, y)[0]
    assert model.converged_
    assert_allclose(
        contrasts(model)[:, 1:],
        expected[:, 1:],
        rtol=1e-6,
        atol=0 if kind == "timestamps" else 1e-6,
    )
    assert_allclose(contrasts(model)[:, 0], expected[:, 0], rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("shape", [(60, 8), (8, 60), (30_000, 20)])
@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_rank_deficiency_gives_the_least_norm(shape, storage):
    X, y = make_problem(*shape)
    X[:, 3], X[:, 5], X[:, 6] = X[:, 0] - 2 * X[:, 1], 7.0, 100 * X[:, 2]
    expected = np.linalg.pinv(X - X.mean(axis=0), rcond=1e-11) @ (y - y.mean())
    model = LinearRegression().fit(storage(X), y)
    assert_allclose(model.coef_, expected, atol=1e-9)
    assert model.rank_ == min(shape[0] - 1, shape[1] - 3)


@pytest.mark.parametrize("shape", [(3000, 500), (200, 900), (70_000, 30)])
@pytest.mark.parametrize("alpha", [0.0, 3.0])
def test_every_least_squares_route_has_eleven_digits(shape, alpha):
    X, y = make_problem(*shape)
    centred = X - X.mean(axis=0)
    left, values, right = np.linalg.svd(centred, full_matrices=False)
    shrink = np.where(values > 1e-9, values / (values**2 + alpha), 0)
    expected = right.T @ (shrink * (left.T @ (y - y.mean())))
    for storage in (np.asarray, np.asfortranarray, sparse.csr_array):
        found = Ridge(alpha).fit(storage(X), y).coef_
        assert np.abs(found - expected).max() < 1e-11 * np.abs(expected).max()


@pytest.mark.parametrize(("name", "column"), [("complete_separation", 0), ("quasi_separation", 1)])
def test_separation_is_named_and_never_converged(outside_data, name, column):
    case = load_hard_cases(outside_data)[name]()
    with pytest.warns(ConvergenceWarning, match=f"separation of the classes by x{column}, so"):
        model = LogisticRegression(C=np.inf).fit(case["X"], case["y"])
    assert not model.converged_
    if "limit" in case:
        assert_allclose(contrasts(model)[0, :2], case["limit"]["coef"], rtol=1e-6)


@pytest.mark.parametrize("rows", [300, 300_000])
@pytest.mark.parametrize("classes", [2, 4])
def test_a_flag_that_one_class_never_has_is_separation(rows, classes):
    X, y = make_problem(rows, 5, classes)
    X[:, 2] = 0
    X[np.flatnonzero(y != 1)[:12], 2] = 1
    with pytest.warns(ConvergenceWarning, match="separation of the classes by x2, so"):
        assert not SoftmaxRegression(C=np.inf).fit(X, y).converged_


def test_a_strong_but_finite_effect_is_not_separation():
    x = np.linspace(-1, 1, 2000)
    y = (x > 0).astype(int)
    y[[998, 1001]] = 1, 0
    model = LogisticRegression(C=np.inf).fit(x[:, None], y)
    assert model.converged_
    assert_allclose(model.coef_[0], newton(x[:, None], y)[0][0, 1:], rtol=1e-8)


def test_collinear_columns_share_a_logistic_effect():
    X, y = make_problem(400, 3, 2)
    model = LogisticRegression(C=np.inf).fit(np.c_[X, X[:, 0], np.ones(400)], y)
    expected = newton(X, y)[0][0]
    assert model.converged_
    assert_allclose(model.coef_[0], [expected[1] / 2, *expected[2:], expected[1] / 2, 0], atol=1e-9)


def test_running_out_of_iterations_is_reported():
    with pytest.warns(ConvergenceWarning, match="after 1 iterations"):
        assert not LogisticRegression(max_iter=1).fit(*make_problem(200, 4, 2)).converged_


@pytest.mark.parametrize("intercept", [True, False])
def test_wide_data_with_repeated_rows_has_the_least_norm(intercept):
    X, y = (np.r_[part, part[:5]] for part in make_problem(10, 20))
    X[:, 0] *= 1e5
    model = LinearRegression(fit_intercept=intercept).fit(X, y)
    expected = np.linalg.pinv(X - intercept * X.mean(axis=0), rcond=1e-12) @ y
    assert_allclose(model.coef_, expected, atol=1e-8)
    assert model.rank_ == 10 - intercept


@pytest.mark.parametrize("rows", [500, 200_000])
@pytest.mark.parametrize("weight", [1e-10, 1e10])
def test_the_unit_of_the_weights_does_not_matter(rows, weight):
    X, y = make_problem(rows, 20, 2)
    model = LogisticRegression(C=np.inf).fit(X, y, np.full(rows, weight))
    assert model.converged_
    assert_allclose(contrasts(model), newton(X, y)[0], atol=1e-6)


def test_many_one_hot_columns_have_the_least_norm():
    random = np.random.default_rng(0)
    X = np.hstack([np.eye(levels)[random.zipf(1.3, 4000) % levels] for levels in (300, 200)])
    y = X @ random.normal(size=500) + random.normal(size=4000)
    expected = np.linalg.lstsq(X - X.mean(axis=0), y - y.mean(), rcond=1e-10)[0]
    assert_allclose(LinearRegression().fit(sparse.csr_array(X), y).coef_, expected, atol=1e-8)
