"""The solvers' rearranged linear algebra against its textbook form."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import eigvalsh

from lineate.blocks import DenseBlock
from lineate.solvers.cholesky import cholesky
from lineate.solvers.quadratic import trace_path
from lineate.solvers.secants import Secants
from lineate.solvers.shrinkage import remove_noise


def positive_definite(random, size):
    root = random.normal(size=(size, 2 * size))
    return root @ root.T


@pytest.mark.parametrize("count", [0, 1, 4, 11])
def test_secants_apply_the_latest_bfgs_updates(count):
    random = np.random.default_rng(count)
    secants, diagonal, pairs = Secants(4, 6), random.uniform(1, 2, (3, 2)), []
    for move in random.normal(size=(count, 6)):
        pairs.append((move, positive_definite(random, 6) @ move))
        secants.add(*pairs[-1])
        secants.add(move, -move)  # negative curvature, which is to be ignored
    inverse = np.diag(diagonal.ravel())
    for move, change in pairs[-4:]:
        projection = np.eye(6) - np.outer(move, change) / (move @ change)
        inverse = projection @ inverse @ projection.T + np.outer(move, move) / (move @ change)
    vector = random.normal(size=(3, 2))
    found = secants.solve(vector.copy(), lambda each: each * diagonal / 3, scale=3.0)
    assert_allclose(found.ravel(), inverse @ vector.ravel())


@pytest.mark.parametrize("size", [5, 192, 500])
def test_cholesky_in_tiles(size, monkeypatch):
    monkeypatch.setattr("lineate.solvers.cholesky._SIZE_WORTH_THREADS", 0)
    matrix = positive_definite(np.random.default_rng(0), size)
    upper = cholesky(matrix)
    assert_allclose(upper, np.linalg.cholesky(matrix).T, atol=1e-12)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert_array_equal(cholesky(matrix), upper)
    matrix[-1, -1] = 0.0
    assert cholesky(matrix) is None


def test_grams_for_more_sets_of_weights_than_columns():
    random = np.random.default_rng(0)
    X, weights = random.normal(size=(40, 4)), random.random((10, 40))
    rows = np.c_[X - 3, np.ones(40)]
    expected = np.einsum("gi,ij,ik->gjk", weights, rows, rows)
    assert_allclose(DenseBlock(X).grams(weights, np.full(4, 3.0)), expected)


@pytest.mark.parametrize("seed", range(6))
def test_a_lasso_path_stays_optimal_as_many_coefficients_enter_and_leave(seed):
    random, size = np.random.default_rng(seed), 70 + seed
    X = random.normal(size=(90, size)).cumsum(axis=1)
    gram, pull = X.T @ X, X.T @ random.normal(size=90)
    l1s = np.outer([1e-3, 1e-1, 1e-5, 1e-2], np.full(size, np.abs(pull).max()))
    path, rounds = trace_path(gram, -pull, np.zeros(size), l1s, 0 * l1s, np.zeros(size, bool))
    assert (rounds > 0).all()
    for point, l1 in zip(path, l1s, strict=True):
        slopes, used = pull - gram @ point, point != 0
        assert_allclose(slopes[used], (l1 * np.sign(point))[used], rtol=1e-6)
        assert (np.abs(slopes[~used]) <= l1[~used]).all()


def logistic_hessians(X, signal):
    """Of every row and of a sixteenth, with the coefficients and the sample's size."""
    slopes = np.random.default_rng(1).normal(size=X.shape[1]) / X.std(axis=0)
    slopes *= signal / (X @ slopes).std()
    rooted = X / np.cosh(X @ slopes / 2)[:, None]
    return rooted.T @ rooted, 16 * rooted[::16].T @ rooted[::16], slopes, len(X) / 16


@pytest.mark.parametrize("signal", [0.5, 2])
def test_removing_noise_brings_a_sampled_hessian_nearer(signal):
    X = np.random.default_rng(0).normal(size=(160_000, 30)) * np.logspace(-3, 3, 30)
    exact, sampled, slopes, rows = logistic_hessians(X, signal)
    before = np.linalg.norm(eigvalsh(sampled, exact) - 1)
    remove_noise(sampled, slopes, rows)
    assert np.linalg.norm(eigvalsh(sampled, exact) - 1) < 0.75 * before


@pytest.mark.parametrize("fault", ["a close pair", "a sum", "nearly separable"])
def test_real_structure_is_not_taken_for_noise(fault):
    X = np.random.default_rng(0).normal(size=(64_000, 120))
    if fault != "nearly separable":
        X[:, 0] = 0.01 * X[:, 0] + (X[:, 1] if fault == "a close pair" else X[:, 1:].sum(axis=1))
    _, sampled, slopes, rows = logistic_hessians(X, 30 if fault == "nearly separable" else 1)
    remove_noise(after := sampled.copy(), slopes, rows)
    assert_array_equal(after, sampled)
