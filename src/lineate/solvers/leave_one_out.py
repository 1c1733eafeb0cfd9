"""Ridge's leave-one-out errors for many alphas at once.

Row i's error when it is left out is its residual divided by 1 − hᵢ, where hᵢ is its leverage. In
the basis of singular vectors, both are simple functions of alpha.
"""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import TypeVar

import numpy as np
import scipy

from lineate.errors import InputError
from lineate.runtime.memory import require_memory
from lineate.runtime.threads import single_threaded_blas
from lineate.solvers.factor import factorise
from lineate.solvers.moments import Moments
from lineate.solvers.problem import Problem
from lineate.solvers.row_space import RowSpace, constant_term, ridge_factor
from lineate.sources import Rows

Summary = TypeVar("Summary")
Summarise = Callable[[np.ndarray, Rows], Summary]  # takes errors as targets × alphas × rows
Root = Callable[[], np.ndarray] | None
# For each alpha and a multiple A of (kernel + alpha I)⁻¹: A times each side, and A's diagonal.
Inverses = tuple[np.ndarray, np.ndarray]

_SIZE_WORTH_THREADS = 400
_MOST_ALPHAS_TAKEN_SINGLY = 3  # an eigendecomposition costs about as much as that many factors


def leave_one_out(
    problem: Problem,
    reduced: Moments | RowSpace | None,
    alphas: np.ndarray,
    summarise: Summarise[Summary],
) -> Summary:
    """`reduced` is the moments if there are more rows than terms, or else dense rows' space."""
    source = problem.source
    if source.n_rows < 2:
        raise InputError("Leave-one-out needs more than 1 sample.")
    size = min(source.n_rows, source.n_columns)
    require_memory(64 * size * size, "Leave-one-out (cv=5 needs far less)")
    if not isinstance(reduced, Moments):
        return _from_rows(problem, reduced, alphas, summarise)
    moments, root = reduced, factorise(problem, reduced).root().T
    squares, vectors = _spectrum(root @ root.T, lambda: root, complete=False)
    basis = np.vstack([vectors, np.zeros(len(squares))])
    inverses = 1 / (squares + alphas[:, None])
    slopes = inverses * (moments.cross.T @ vectors)[:, None]
    base = problem.intercept / moments.weight
    visit = partial(_from_columns, moments.means, basis, inverses, slopes, base, summarise)
    return source.reduce(visit, (size + slopes.size // max(len(squares), 1)) // 2)


def _spectrum(matrix: np.ndarray, root: Root, complete: bool) -> tuple[np.ndarray, np.ndarray]:
    """Of matrix = root rootᵀ. The root's SVD is slower, but keeps the small eigenvalues."""
    with single_threaded_blas.lifted() if len(matrix) > _SIZE_WORTH_THREADS else nullcontext():
        squares, vectors = np.linalg.eigh(matrix)
    if root is None or not len(squares) or squares[0] > 1e-7 * squares[-1]:
        return squares, vectors
    vectors, values, _ = scipy.linalg.svd(root(), full_matrices=complete)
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


def _from_rows(
    problem: Problem, space: RowSpace | None, alphas: np.ndarray, summarise: Summarise[Summary]
) -> Summary:
    """With no more rows than terms leverages are near 1, so 1 − h is found directly."""
    rows = problem.source.collect()
    roots = np.sqrt(rows.weigh(np.ones(len(rows))))
    if space is None:
        matrix = rows.features.to_sparse()
        kernel, root = (matrix @ matrix.T).toarray(), None
        kernel += constant_term(kernel, problem.intercept)
    else:
        kernel, root = space.kernel, lambda: space.root() * roots[:, None]
    if rows.weights is not None:
        kernel = kernel * roots * roots[:, None]
    levels = rows.weigh(rows.targets).sum(axis=1, keepdims=True) / rows.total_weight()
    sides = np.vstack([(rows.targets - levels * problem.intercept) * roots, roots])
    found = _by_factors(kernel, alphas, sides)
    solved, diagonals = found or _by_spectrum(kernel, root, alphas, sides)
    residuals, ones = solved[:-1], solved[-1]
    if problem.intercept:  # It fits `roots` exactly, so that direction leaves the inverse.
        shares = ones / (ones @ roots)[:, None]
        residuals -= shares * (residuals @ roots)[..., None]
        diagonals -= shares * ones
    return summarise(residuals / np.where(roots > 0, roots * diagonals, np.inf), rows)


def _by_spectrum(kernel: np.ndarray, root: Root, alphas: np.ndarray, sides: np.ndarray) -> Inverses:
    squares, vectors = _spectrum(kernel, root, complete=True)
    shares = alphas[:, None] / (np.maximum(squares, 0.0) + alphas[:, None])
    return (shares * (sides @ vectors)[:, None]) @ vectors.T, shares @ np.square(vectors).T


def _by_factors(kernel: np.ndarray, alphas: np.ndarray, sides: np.ndarray) -> Inverses | None:
    """For a few alphas, unless one leaves the kernel ill-conditioned."""
    if len(alphas) > _MOST_ALPHAS_TAKEN_SINGLY:
        return None
    solved, diagonals = [], []
    for alpha in alphas:
        upper, condition = ridge_factor(kernel, alpha)
        if condition > 1e7:
            return None
        inverse = scipy.linalg.lapack.dtrtri(upper, overwrite_c=True)[0]
        solved.append(sides @ inverse @ inverse.T)
        diagonals.append(np.einsum("ik,ik->i", inverse, inverse))
    return np.stack(solved, axis=1), np.array(diagonals)
