"""Gradient descent against a naive loop, and with its default settings on awkward columns."""

import gzip
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import load_hard_cases, make_problem
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.exceptions import ConvergenceWarning

from lineate import (
    DivergenceError,
    GradientDescentClassifier,
    GradientDescentRegressor,
    LinearRegression,
    LogisticRegression,
    metrics,
)


def kind_for(classes):
    return GradientDescentClassifier if classes else GradientDescentRegressor


def naive(X, y, classes, size, rates, alpha=0.0, momentum=0.0):
    design = np.c_[X, np.ones(len(X))]
    targets = np.eye(classes)[y] if classes > 2 else y[:, None]
    mean = {0: lambda raw: raw, 2: expit}.get(classes, lambda raw: softmax(raw, axis=1))
    weights = velocity = np.zeros((design.shape[1], targets.shape[1]))
    for rate in rates:
        for first in range(0, len(X), size):
            rows, wanted = design[first : first + size], targets[first : first + size]
            gradient = rows.T @ (mean(rows @ weights) - wanted) / len(rows)
            gradient[:-1] += alpha * weights[:-1]
            velocity = momentum * velocity - rate * gradient
            weights = weights + velocity
    return weights.T


def fitted(model):
    return np.c_[np.atleast_2d(model.coef_), np.atleast_1d(model.intercept_)]


@pytest.mark.parametrize("storage", [np.asarray, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize("extras", [{}, {"alpha": 0.3}, {"alpha": 0.1, "momentum": 0.5}], ids=str)
@pytest.mark.parametrize("size", [1, 7, 500, None])
@pytest.mark.parametrize("classes", [0, 2, 4])
def test_steps_equal_a_naive_loop(classes, size, extras, storage):
    X, y = make_problem(150, 6, classes)
    X[np.abs(X) < 1] = 0
    model = kind_for(classes)(0.02, batch_size=size, epochs=3, shuffle=False, tol=None, **extras)
    expected = naive(X, y, classes, size or 150, [0.02] * 3, **extras)
    assert_allclose(fitted(model.fit(storage(X), y)), expected, atol=1e-12)


def test_categories_step_like_their_one_hot_columns():
    X, y = make_problem(3000, 2)
    frame = pd.DataFrame({"a": X[:, 0], "g": [f"{at % 90:02}" for at in range(3000)], "b": X[:, 1]})
    model = GradientDescentRegressor(0.05, epochs=2, alpha=0.01, shuffle=False, tol=None)
    spelt = np.c_[X[:, 0], np.eye(90)[np.arange(3000) % 90], X[:, 1]]
    expected = naive(spelt, y, 0, 32, [0.05] * 2, alpha=0.01)
    assert_allclose(fitted(model.fit(frame, y)), expected, atol=1e-12)


def test_schedule_and_loss_curve():
    X, y = make_problem(40, 3)
    options = {"batch_size": 8, "epochs": 3, "shuffle": False, "tol": None}
    model = GradientDescentRegressor(0.1, schedule="inverse_time", **options).fit(X, y)
    for epoch, loss in enumerate(model.loss_curve_, 1):
        [weights] = naive(X, y, 0, 8, [0.1, 0.05, 0.1 / 3][:epoch])
        assert loss == pytest.approx(np.mean((X @ weights[:-1] + weights[-1] - y) ** 2) / 2)
    assert model.n_iter_ == 3


@pytest.mark.parametrize("classes", [0, 3])
def test_partial_fit_carries_on(classes):
    X, y = make_problem(60, 3, classes)
    model = kind_for(classes)(0.05, batch_size=10, momentum=0.5, shuffle=False)
    extra = {"classes": range(classes)} if classes else {}
    for rows in (slice(20), slice(20, 60)):
        model.partial_fit(X[rows], y[rows], **extra)
    assert_allclose(fitted(model), naive(X, y, classes, 10, [0.05], momentum=0.5), atol=1e-12)


@pytest.mark.parametrize("chunk", [1, 50])
def test_partial_fit_finds_its_own_rate(chunk):
    X, y = make_problem(1500, 3)
    X, model = X * [1e3, 1, 1e-2] + [5e4, 0, 0], GradientDescentRegressor(random_state=0)
    for first in range(0, len(X), chunk):
        model.partial_fit(X[first : first + chunk], y[first : first + chunk])
    assert model.score(X, y) > LinearRegression().fit(X, y).score(X, y) - 0.1


def test_shuffling_follows_the_seed():
    X, y = make_problem(100, 3)
    a, b, c = (
        GradientDescentRegressor(0.01, epochs=2, tol=None, random_state=seed).fit(X, y).coef_
        for seed in (1, 1, 2)
    )
    assert_array_equal(a, b)
    assert (a != c).all()


@pytest.mark.parametrize("size", [1, 32, None])
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_divergence_names_a_rate_that_works(classes, size):
    X, y = make_problem(200, 3, classes)
    X = 100 * X + 300
    options = {"batch_size": size, "epochs": 20, "tol": None, "random_state": 0}
    with pytest.raises(DivergenceError, match=r"in epoch \d+") as caught:
        kind_for(classes)(0.5, **options).fit(X, y)
    rate = float(re.search(r"A rate of (\S+) would", str(caught.value))[1])
    at_zero = np.log(classes) if classes else np.mean(y**2) / 2
    assert kind_for(classes)(rate, **options).fit(X, y).loss_curve_[-1] < 1.1 * at_zero


def test_a_slow_crawl_is_not_convergence():
    X, y = make_problem(200, 3)
    with pytest.warns(ConvergenceWarning, match="above its minimum"):
        assert not GradientDescentRegressor(1e-7).fit(X, y).converged_


def test_early_stopping_keeps_the_best_epoch():
    X, y = make_problem(80, 60, 2)
    options = {"validation_fraction": 0.3, "early_stopping": True, "random_state": 0}
    model = GradientDescentClassifier(0.3, **options).fit(X, y)
    best = int(np.argmin(model.validation_curve_)) + 1
    assert model.n_iter_ == best + 5
    shorter = GradientDescentClassifier(0.3, epochs=best, tol=None, **options).fit(X, y)
    assert_array_equal(model.coef_, shorter.coef_)


@pytest.mark.parametrize("size", [1, 32, None])
def test_raw_units(outside_data, size):
    case = load_hard_cases(outside_data)["sgd_raw_units"]()
    model = GradientDescentRegressor(batch_size=size, random_state=0).fit(case["X"], case["y"])
    assert model.converged_
    assert np.sum((model.predict(case["X"]) - case["y"]) ** 2) < 1.01 * case["rss"]


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("classes", [2, 5])
def test_defaults_reach_the_optimum_on_any_units(classes, storage):
    X, y = make_problem(4000, 6, classes)
    X = np.c_[X * [1e6, 1, 1e-4, 30, 1, 1] + [0, 2000, 0, 500, 0, 0], np.arange(4000) % 400 == 0]
    model = GradientDescentClassifier(random_state=0).fit(storage(X), y)
    best = LogisticRegression(C=1e12).fit(X, y)
    assert model.converged_
    assert model.loss_curve_[-1] < 1.01 * metrics.log_loss(y, best.predict_proba(X))


def test_fashion_mnist_in_ten_epochs():
    folder = Path("/usr/share/datasets/fashion-mnist")
    if not folder.is_dir():
        pytest.skip("Debian's dataset-fashion-mnist is not installed")

    def read(part):
        images, labels = (
            np.frombuffer(gzip.decompress((folder / f"{part}-{name}-ubyte.gz").read_bytes()), "u1")
            for name in ("images-idx3", "labels-idx1")
        )
        return images[16:].reshape(-1, 784) / np.float32(255), labels[8:]

    model = GradientDescentClassifier(epochs=10, tol=None, random_state=0).fit(*read("train"))
    assert model.score(*read("t10k")) >= 0.83


def test_rows_that_a_sample_misses():
    X, y = make_problem(60_000, 3)
    X[7, 0] = 1e5
    model = GradientDescentRegressor(random_state=0).fit(X, y)
    assert model.score(X, y) > LinearRegression().fit(X, y).score(X, y) - 0.01
    X[7, 0] = np.nan
    with pytest.raises(ValueError, match="NaN at row 7, column 0"):
        GradientDescentRegressor(epochs=1).fit(X, y)
