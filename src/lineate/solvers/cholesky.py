"""Cholesky's factorisation, with the products of a large one spread over the thread pool."""

from functools import partial

import numpy as np
import scipy

from lineate.runtime.threads import ordered_map

_SIZE_WORTH_THREADS = 1500
_TILE = 192  # fixed, so that the result does not depend on the number of threads


def cholesky(matrix: np.ndarray, overwrite: bool = False) -> np.ndarray | None:
    """The upper triangular R with RᵀR = matrix, or None if that is not positive definite."""
    factorise, size = scipy.linalg.get_lapack_funcs("potrf", dtype=matrix.dtype), len(matrix)
    if size < _SIZE_WORTH_THREADS:
        upper, failed = factorise(matrix.T, overwrite_a=overwrite)
        return None if failed else upper
    matrix = matrix if overwrite else matrix.copy()  # becomes Rᵀ, a panel of columns at a time
    divide = scipy.linalg.get_blas_funcs("trsm", dtype=matrix.dtype)
    for first in range(0, size, _TILE):
        last = first + _TILE
        list(ordered_map(partial(_subtract_earlier, matrix, first), range(first, size, _TILE)))
        corner, failed = factorise(matrix[first:last, first:last].T)
        if failed:
            return None
        matrix[first:last, first:last], matrix[first:last, last:] = corner.T, 0.0
        below = matrix[last:, first:last]
        below[:] = divide(1.0, corner, below, side=1)
    return matrix.T


def solve_factored(upper: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """(RᵀR)⁻¹ vector. Two triangular solves are several times quicker than LAPACK's solver."""
    divide = scipy.linalg.blas.strsv if upper.dtype == np.float32 else scipy.linalg.blas.dtrsv
    return divide(upper, divide(upper, vector, trans=True))


def _subtract_earlier(matrix: np.ndarray, first: int, top: int) -> None:
    rows, panel = matrix[top : top + _TILE], slice(first, first + _TILE)
    rows[:, panel] -= rows[:, :first] @ matrix[panel, :first].T
