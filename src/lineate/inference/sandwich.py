"""The middle of robust covariance matrices: the sum of the outer products of the rows' scores.

A row of weight w counts as w identical rows. Scores are whitened: multiplied by the root of the
inverse Hessian. Doing that after the products is quicker, but squares the loss of digits.
"""

from functools import partial
from typing import Any

import numpy as np

from lineate.inference.covariance import InverseHessian
from lineate.losses import Loss, Softmax
from lineate.runtime.memory import require_memory
from lineate.solvers import Problem
from lineate.solvers.objective import move_intercept
from lineate.sources import Rows

_MOST_CONDITION_TO_WHITEN_LATE = 1e6


def score_products(
    problem: Problem, coefficients: np.ndarray, inverse: InverseHessian, leverage: bool
) -> np.ndarray:
    """HC0's sum or, with `leverage`, HC3's: each score as if its row had been left out."""
    outputs, terms, rank = inverse.root.shape
    early = inverse.condition > _MOST_CONDITION_TO_WHITEN_LATE
    summarise = partial(_score_products, problem.loss, coefficients, inverse, leverage, early)
    per_row = outputs * (rank // 4 if leverage or early else outputs)
    products = problem.source.reduce(summarise, per_row + 1, 8 * (outputs * terms) ** 2)
    root = inverse.root.reshape(-1, rank)
    return products if early else root.T @ products @ root


def cluster_products(
    problem: Problem, coefficients: np.ndarray, inverse: InverseHessian, clusters: int
) -> np.ndarray:
    """The same with one score for each cluster."""
    size = 8 * clusters * inverse.root[..., 0].size
    require_memory(3 * size, f"Errors clustered in {clusters:,} groups")
    summarise = partial(_cluster_scores, problem.loss, coefficients, inverse.centre, clusters)
    scores = problem.source.reduce(summarise, problem.loss.outputs, size / 8).toarray()
    scores = scores.reshape(clusters, len(inverse.root), -1)
    if problem.source.sparse_entries:
        scores[..., :-1] -= scores[..., -1:] * inverse.centre
    whitened = scores.reshape(clusters, -1) @ inverse.root.reshape(-1, inverse.root.shape[2])
    return whitened.T @ whitened


def _slopes(loss: Loss, coefficients: np.ndarray, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    raw = rows.features.host_raw(coefficients)
    slopes = loss.rowwise(raw, rows.targets)[1]
    return raw, slopes[1:] if isinstance(loss, Softmax) else slopes


def _score_products(
    loss: Loss,
    coefficients: np.ndarray,
    inverse: InverseHessian,
    leverage: bool,
    whiten: bool,
    rows: Rows,
) -> np.ndarray:
    raw, slopes = _slopes(loss, coefficients, rows)
    if leverage:
        slopes = _as_if_left_out(loss, raw, slopes, inverse, rows)
    if whiten:
        scores = np.einsum("ki,kri->ri", slopes, _whitened(inverse, rows))
        return rows.weigh(scores) @ scores.T
    outputs, terms = inverse.root.shape[:2]
    first, second = np.triu_indices(outputs)
    weights = rows.weigh(slopes[first] * slopes[second])
    grams = rows.features.grams(np.maximum(weights, 0.0), inverse.centre)
    if outputs > 1:
        grams = grams - rows.features.grams(np.maximum(-weights, 0.0), inverse.centre)
    blocks = np.empty((outputs, terms, outputs, terms))
    blocks[first, :, second] = blocks[second, :, first] = grams
    return blocks.reshape(outputs * terms, -1)


def _whitened(inverse: InverseHessian, rows: Rows) -> np.ndarray:
    """Outputs × rank × rows."""
    return np.array(
        [rows.features.host_raw(move_intercept(root, -inverse.centre)) for root in inverse.root]
    )


def _as_if_left_out(
    loss: Loss, raw: np.ndarray, slopes: np.ndarray, inverse: InverseHessian, rows: Rows
) -> np.ndarray:
    """(I − A V)⁻¹ slope, for a row's curvature A and its raw predictions' covariance V."""
    spread = _whitened(inverse, rows)
    variances = np.einsum("kri,lri->ikl", spread, spread)
    identity = np.eye(len(slopes))
    if isinstance(loss, Softmax):
        probabilities = loss.mean(raw)[1:].T
        curvatures = probabilities[:, :, None] * (identity - probabilities[:, None, :])
    else:
        curvatures = loss.curvatures(raw)[0][:, None, None]
    # A row of leverage 1 has no residual to scale up, and the small term keeps it at none.
    remainders = (1 + 1e-10) * identity - curvatures @ variances
    if len(slopes) == 1:
        return slopes / remainders[:, 0, 0]
    return np.linalg.solve(remainders, slopes.T[:, :, None])[:, :, 0].T


def _cluster_scores(
    loss: Loss, coefficients: np.ndarray, centre: np.ndarray, clusters: int, rows: Rows
) -> Any:
    """Clusters × (outputs × terms), sparse. Sparse rows are left for the caller to centre."""
    from scipy import sparse

    block = rows.features if rows.features.sparse_entries else rows.features.shifted(centre)
    terms = sparse.hstack([block.to_sparse(), np.ones((len(rows), 1))], format="csr")
    membership = (rows.clusters, np.arange(len(rows)))
    slopes = rows.weigh(_slopes(loss, coefficients, rows)[1])
    sums = [sparse.csr_array((s, membership), (clusters, len(rows))) @ terms for s in slopes]
    return sparse.hstack(sums, format="csr")
