"""Separation against a linear program, on tables near the edge between it and a finite optimum."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from oracles import contrasts, draw_labels, newton
from scipy.optimize import linprog

import lineate
from lineate import LogisticRegression


def borderline(seed):
    random = np.random.default_rng(seed)
    rows, columns = random.choice([20, 60, 300, 2000]), random.integers(1, 7)
    classes = random.choice([2, 2, 3, 4])
    X = random.normal(size=(rows, columns))
    if seed % 2:
        X[:, 0] = np.arange(rows) < random.integers(2, 9)
    y = draw_labels(
        random, X @ random.normal(size=(columns, classes - 1)) * 10 ** random.uniform(0, 1.5)
    )
    y = np.unique(np.r_[y[:-2], 0, 1], return_inverse=True)[1]
    return X * 10.0 ** random.integers(-3, 4, columns) + random.choice([0, 100], columns), y


def is_separated(X, y):
    """Whether some direction keeps every row's own class level or ahead, and some row's ahead."""
    design, classes = (
        np.c_[np.ones(len(X)), (X - X.mean(axis=0)) / X.std(axis=0)],
        np.eye(y.max() + 1),
    )
    margins = np.array(
        [
            np.kron(classes[own] - other, row)
            for row, own in zip(design, y, strict=True)
            for other in classes
        ]
    )
    best = linprog(-margins.sum(axis=0), -margins, np.zeros(len(margins)), bounds=(-1, 1))
    return -best.fun > 1e-6


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("seed", [*range(80), 135, 205, 369, 397, 511, 1073, 1081, 1452])
def test_a_fit_converges_exactly_when_an_optimum_exists(seed):
    X, y = borderline(seed)
    model = LogisticRegression(C=np.inf).fit(X, y)
    assert model.converged_ == (not is_separated(X, y))
    if model.converged_:
        assert_allclose(contrasts(model), newton(X, y)[0], rtol=1e-6)


@pytest.mark.parametrize("seed", range(12))
def test_folds_gain_only_time_from_the_separation_of_the_whole_table(seed, monkeypatch):
    X, y = borderline(seed)
    # A flag on a row or two of one class separates the whole table, but not every fold.
    flag = np.isin(np.arange(len(y)), np.flatnonzero(y == y[0])[: 1 + seed % 2])
    table = pl.from_numpy(np.c_[X, flag]).with_columns(y=pl.Series(y).cast(pl.String) + "th")
    hinted = lineate.fit(table, "y").to_dict()
    assert "separation" in {warning["kind"] for warning in hinted["warnings"]}
    monkeypatch.setattr("lineate.model.training.separates", lambda *_: False)
    assert lineate.fit(table, "y").to_dict() == hinted
