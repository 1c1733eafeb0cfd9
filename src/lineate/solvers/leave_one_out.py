"""Ridge's leave-one-out errors for many alphas at once.

Row i's error when it is left out is its residual divided by 1 − hᵢ, where hᵢ is its leverage. In
the basis of singular vectors, both are simple functions of alpha.
"""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np
import scipy

from lineate.errors import InputError
from lineate.runtime.memory import require_memory
from lineate.solvers.factor import factorise
from lineate.solvers.moments import Moments
from lineate.solvers.problem import Problem
from lineate.sources import Rows

Summary = TypeVar("Summary")
Summarise = Callable[[np.ndarray, Rows], Summary]  # takes errors as targets × alphas × rows


def leave_one_out(
    problem: Problem, moments: Moments | None, alphas: np.ndarray, summarise: Summarise[Summary]
) -> Summary:
    """Give `moments` if there are more rows than terms. Dense wide rows come in their row space."""
    source = problem.source
    if source.n_rows < 2:
        raise InputError("Leave-one-out needs more than 1 sample.")
    size = min(source.n_rows, source.n_columns)
    require_memory(64 * size * size, "Leave-one-out (cv=5 needs far less)")
    if moments is None:
        return _from_rows(problem, alphas, summarise)
    squares, vectors = _spectrum(factorise(problem, moments).root().T, complete=False)
    basis = np.vstack([vectors, np.zeros(len(squares))])
    inverses = 1 / (squares + alphas[:, None])
    slopes = inverses * (moments.cross.T @ vectors)[:, None]
    base = problem.intercept / moments.weight
    visit = partial(_from_columns, moments.means, basis, inverses, slopes, base, summarise)
    return source.reduce(visit, (size + slopes.size // max(len(squares), 1)) // 2)


def _spectrum(root: np.ndarray, complete: bool) -> tuple[np.ndarray, np.ndarray]:
    """The eigenvalues and vectors of root rootᵀ. The SVD is slower, but keeps the small ones."""
    squares, vectors = scipy.linalg.eigh(root @ root.T, driver="evd")
    if not len(squares) or squares[0] > 1e-7 * squares[-1]:
        return squares, vectors
    vectors, values, _ = scipy.linalg.svd(root, full_matrices=complete)
    return np.pad(values * values, (0, vectors.shape[1] - len(values))), vectors


def _from_columns(
    means: np.ndarray,
    basis: np.ndarray,
    inverses: np.ndarray,
    slopes: np.ndarray,
    base: float,
    summarise: Summarise[Summary],
    rows: Rows,
) -> Summary:
    columns, block = len(basis) - 1, rows.features
    if block.sparse_entries:
        rotated = block.host_raw(basis) - (means[:columns] @ basis[:-1])[:, None]
    else:
        rotated = block.shifted(means[:columns]).host_raw(basis)
    errors = (rows.targets - means[columns:, None])[:, None] - slopes @ rotated
    rotated *= rotated
    errors /= 1 - rows.weigh(inverses @ rotated + base)
    return summarise(errors, rows)


def _from_rows(problem: Problem, alphas: np.ndarray, summarise: Summarise[Summary]) -> Summary:
    """With no more rows than terms leverages are near 1, so 1 − h is summed directly."""
    rows = problem.source.collect()
    roots = np.sqrt(rows.weigh(np.ones(len(rows))))
    skipped = int(problem.intercept)
    if rows.features.sparse_entries:
        matrix = rows.features.to_sparse()
        kernel = (matrix @ matrix.T).toarray() * roots * roots[:, None]
        kernel = _reflect(roots, _reflect(roots, kernel).T)
        squares, vectors = scipy.linalg.eigh(kernel[skipped:, skipped:], driver="evd")
    else:
        root = _reflect(roots, rows.features.to_dense() * roots[:, None])
        squares, vectors = _spectrum(root[skipped:], complete=True)
    vectors = _reflect(roots, np.pad(vectors, ((skipped, 0), (0, 0))))
    shares = alphas[:, None] / (np.maximum(squares, 0.0) + alphas[:, None])
    residuals = (shares * ((rows.targets * roots) @ vectors)[:, None]) @ vectors.T
    divisors = roots * (shares @ np.square(vectors).T)
    return summarise(residuals / np.where(roots > 0, divisors, np.inf), rows)


def _reflect(roots: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Householder's reflection of `roots`, which is what an intercept fits, onto the first row."""
    normal = roots / np.linalg.norm(roots)
    normal[0] += 1.0
    return matrix - np.outer(normal, normal @ matrix / normal[0])
