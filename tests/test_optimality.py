"""Seeded random problems, on every route, checked against the optimality conditions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import draw_labels, make_problem, newton
from scipy import sparse
from scipy.special import expit, softmax

from lineate import ElasticNet, LogisticRegression
from lineate.solvers import routes

SHAPES = [(30, 3), (400, 25), (40, 120), (150, 700), (3000, 450), (60_000, 12), (25_000, 60)]
QUIRKS = ["plain", "units", "correlated", "mostly zero", "heavy", "far", "repeated", "outliers"]


def random_problem(seed):
    random = np.random.default_rng(seed)
    rows, columns = SHAPES[random.integers(len(SHAPES))]
    quirk, classes = random.choice(QUIRKS), random.choice([0, 0, 2, 2, 3, 6])
    X = random.normal(size=(rows, columns))
    if quirk == "correlated":
        X += 5 * random.normal(size=(rows, 1))
    if quirk == "mostly zero":
        X *= random.random(X.shape) < np.geomspace(0.3, 3 / rows, columns)
    if quirk == "heavy":
        X = random.standard_t(2, size=X.shape)
    if quirk == "repeated":
        X[:, 1], X[:, 2] = X[:, 0], 3.0
    signal = X[:, :10] @ random.normal(size=(min(columns, 10), max(classes - 1, 1)))
    signal *= random.choice([0.5, 2, 8]) / signal.std()
    y = draw_labels(random, signal) if classes else signal[:, 0] + random.normal(size=rows)
    y[:classes] = np.arange(classes)
    if quirk == "units":
        X *= 10.0 ** random.integers(-4, 6, columns)
    if quirk == "far":
        X[:, :2] += [1e7, 2000]
    if quirk == "outliers":
        X[random.integers(rows, size=2), [0, 1]] = 99_999
    weights = random.lognormal(size=rows) * (random.random(rows) < 0.9) if seed % 3 == 0 else None
    storage = random.choice([np.asarray, np.asarray, np.asfortranarray, sparse.csr_array])
    penalty = 10 ** random.uniform(-1, 1.5), random.choice([0, 0, 0.5, 1])
    return X, y, weights, storage, classes, penalty, bool(random.random() < 0.8), quirk


def worst_violation(X, y, weights, model, l1, l2):
    """The most that the objective could fall along one coefficient, as a share of its size."""
    weights = np.ones(len(y)) if weights is None else weights
    slopes = np.atleast_2d(model.coef_).T
    centre = weights @ X / weights.sum() * model.fit_intercept
    design = X - centre
    raw = design @ slopes + (model.intercept_ + centre @ slopes)
    if not hasattr(model, "classes_"):
        errors, curvature = raw - y[:, None], np.ones_like(raw)
        size = weights @ np.square(y - y.mean())
    else:
        single = raw.shape[1] == 1
        expected = expit(raw) if single else softmax(raw, axis=1)
        errors = expected - (y[:, None] if single else np.eye(raw.shape[1])[y])
        curvature, size = expected * (1 - expected) + 1e-6, weights.sum()
    gradient = design.T @ (weights[:, None] * errors) + l2 * slopes
    excess = np.where(slopes, gradient + l1 * np.sign(slopes), np.maximum(abs(gradient) - l1, 0))
    falls = excess**2 / (np.square(design).T @ (weights[:, None] * curvature) + l2 + 1e-12)
    levels = np.square(weights @ errors) / (weights @ curvature) * model.fit_intercept
    return max(falls.max(), levels.max()) / size


def solve(seed):
    X, y, weights, storage, classes, (strength, share), intercept, _ = random_problem(seed)
    options = {"l1_ratio": share, "fit_intercept": intercept}
    total = len(y) if weights is None else weights.sum()
    if classes:
        model = LogisticRegression(C=1 / strength, **options)
    else:
        model = ElasticNet(strength / total, **options)
    model.fit(storage(X), y, sample_weight=weights)
    return model, worst_violation(X, y, weights, model, strength * share, strength * (1 - share))


@pytest.mark.parametrize("seed", [*range(80), 218])
def test_the_optimality_conditions_hold(seed):
    model, violation = solve(seed)
    assert model.converged_
    assert violation < 1e-11


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("unit", "weight"), [(1e-24, 1.0), (1e22, 1.0), (1.0, 1e-45)])
@pytest.mark.parametrize("classes", [2, 4])
def test_units_beyond_the_range_of_a_float32_hessian(unit, weight, classes):
    X, y = make_problem(6000, 600 // classes, classes)
    units = np.r_[unit, np.ones(X.shape[1] - 1)]
    found = LogisticRegression(C=np.inf).fit(X * units, y, np.full(len(y), weight))
    assert found.converged_
    assert_allclose(found.coef_ * units, LogisticRegression(C=np.inf).fit(X, y).coef_, atol=1e-6)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("offset", [0, -3])
@pytest.mark.parametrize("signal", [0.1, 2, 5])
@pytest.mark.parametrize("columns", [2, 25])
def test_bare_newton_steps_settle_every_row(columns, signal, offset, weighted, monkeypatch):
    monkeypatch.delattr(routes, "minimise")  # so that the fit cannot hand over to it
    random = np.random.default_rng(columns)
    X = random.standard_t(4, size=(2000, columns))
    y = draw_labels(random, offset + signal * X.mean(axis=1, keepdims=True) * columns**0.5)
    weights = random.integers(4, size=len(X)) if weighted else None
    model, [exact] = LogisticRegression(C=np.inf).fit(X, y, weights), newton(X, y, weights)[0]
    assert_allclose(model.decision_function(X), exact[0] + X @ exact[1:], rtol=0, atol=2e-10)
