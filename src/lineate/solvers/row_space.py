"""Wide dense problems, turned into square ones.

Under an L2 penalty or the least norm, the coefficients are a combination of the centred rows. So
with X − mean = L Qᵀ for an orthonormal Q, fitting L and multiplying by Q gives the same optimum.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
import scipy

from lineate.blocks import DenseBlock
from lineate.losses import Squared
from lineate.solvers.problem import Penalty, Problem, Solution
from lineate.sources import Rows, Source


class RowSpace:
    def __init__(self, wide: Problem) -> None:
        self._wide, self._rows, scales = wide, wide.source.collect(), wide.penalty.scales
        values = self._rows.features.to_dense()
        self._mean = values.mean(axis=0) if wide.intercept else np.zeros(values.shape[1])
        self._centred, self._scales = values - self._mean, np.ones(values.shape[1])
        if scales is not None:
            self._centred /= scales
            self._scales = scales
        transposed = Source.of(Rows(DenseBlock(self._centred.T), np.empty((0, values.shape[1]))))
        self._kernel = kernel = transposed.reduce(_gram, 0, 16 * len(values) ** 2)
        if not np.isfinite(kernel.trace()):
            raise wide.source.refuse_non_finite()
        # Centred rows sum to zero. A constant column, which the intercept absorbs, restores rank.
        kernel += wide.intercept * kernel.trace() / len(kernel) ** 2

    @cached_property
    def problem(self) -> Problem:
        """The square one."""
        source = Source.of(replace(self._rows, features=DenseBlock(self._factors[0])))
        return replace(self._wide, source=source, penalty=replace(self._wide.penalty, scales=None))

    def expand(self, coefficients: np.ndarray) -> np.ndarray:
        """The square problem's coefficients, as those of the wide one."""
        return self._unscaled(self._factors[1](coefficients[:-1]), coefficients[-1])

    def solve_ridge(self, penalty: Penalty) -> Solution | None:
        """A short cut for plain, well-conditioned ridge: w = Xᵀ (X Xᵀ + l2 I)⁻¹ y."""
        wide, rows = self._wide, self._rows
        if not (isinstance(wide.loss, Squared) and penalty.l2 and rows.weights is None):
            return None
        matrix = self._kernel.copy()
        matrix.flat[:: len(matrix) + 1] += penalty.l2
        if (lower := _cholesky(matrix, largest_condition=1e4)) is None:
            return None
        levels = rows.targets.mean(axis=1) * wide.intercept
        shares = scipy.linalg.lapack.dpotrs(lower, rows.targets.T - levels, lower=True)[0]
        return Solution(self._unscaled(self._centred.T @ shares, levels), True)

    def _unscaled(self, slopes: np.ndarray, levels: np.ndarray) -> np.ndarray:
        slopes = slopes / self._scales[:, None]
        return np.vstack([slopes, levels - self._mean @ slopes])

    @cached_property
    def _factors(self) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
        """L, and the product with Q."""
        centred, divide = self._centred, scipy.linalg.solve_triangular
        if (lower := _cholesky(self._kernel, largest_condition=1e6)) is not None:
            return lower, lambda slopes: centred.T @ divide(lower, slopes, lower=True, trans="T")
        spanning = centred[_independent_rows(centred, self._mean / self._scales, self._wide)]
        basis = scipy.linalg.qr(spanning.T, mode="economic")[0]
        return centred @ basis, basis.__matmul__


def _cholesky(matrix: np.ndarray, largest_condition: float) -> np.ndarray | None:
    lapack = scipy.linalg.lapack
    lower, failed = lapack.dpotrf(matrix.T, lower=True)
    reciprocal = 0.0 if failed else lapack.dpocon(lower, lapack.dlange("1", matrix.T), uplo="L")[0]
    return lower if reciprocal * largest_condition > 1 else None


def _independent_rows(centred: np.ndarray, mean: np.ndarray, problem: Problem) -> np.ndarray:
    """Judged with each column in units of its own rounding. Any other row would add only noise."""
    units = np.abs(centred).max(axis=0) + np.abs(mean)
    upper, order = scipy.linalg.qr(
        (centred / np.where(units > 0, units, 1.0)).T, mode="r", pivoting=True
    )
    noise = max(problem.resolution, 2e-15) * np.sqrt(centred.size)
    return order[: max(np.count_nonzero(np.abs(upper.diagonal()) > noise), 1)]


def _gram(rows: Rows) -> np.ndarray:
    values = rows.features.to_dense()
    return values.T @ values
