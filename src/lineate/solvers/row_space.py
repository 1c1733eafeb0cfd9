"""Wide dense problems, turned into square ones.

Under an L2 penalty or the least norm, the coefficients are a combination of the centred rows. So
with X − mean = L Qᵀ for an orthonormal Q, fitting L and multiplying by Q gives the same optimum.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from math import ceil

import numpy as np
import scipy

from lineate.blocks import DenseBlock
from lineate.losses import Squared
from lineate.runtime.threads import ordered_map
from lineate.solvers.cholesky import cholesky
from lineate.solvers.problem import Penalty, Problem, Solution
from lineate.sources import Source
from lineate.sources.store import merge_all

_COLUMNS_AT_A_TIME = 2000
_CELLS_WORTH_THREADS = 200_000


class RowSpace:
    def __init__(self, wide: Problem) -> None:
        self._wide, self._rows, scales = wide, wide.source.collect(), wide.penalty.scales
        values = self._rows.features.to_dense()
        self._scales = np.ones(values.shape[1]) if scales is None else scales
        # Near zero, centring the products is as accurate as centring a copy of X.
        self._copied = scales is not None or (wide.intercept and _lies_far_from_zero(values))
        self._values = np.empty_like(values) if self._copied else values
        self._mean = np.zeros(values.shape[1])
        height, width = values.shape
        pairs = ceil(width / max(_COLUMNS_AT_A_TIME, 4 * height) / 2)
        step = ceil(width / pairs / 2) if values.size > _CELLS_WORTH_THREADS else width
        spans = [slice(at, at + step) for at in range(0, width, step)]
        self.kernel = kernel = merge_all(ordered_map(partial(self._products, values), spans))
        if not np.isfinite(kernel.trace()):
            raise wide.source.refuse_non_finite()
        if wide.intercept and not self._copied:
            halfway = (means := kernel.mean(axis=0)) - means.mean() / 2
            kernel -= halfway
            kernel -= halfway[:, None]
        kernel += constant_term(kernel, wide.intercept)

    @np.errstate(all="ignore")
    def _products(self, values: np.ndarray, span: slice) -> np.ndarray:
        """Some columns' share of the rows' products. Their means are noted, and any copy made."""
        columns = values[:, span]
        if self._wide.intercept:
            self._mean[span] = np.ones(len(columns)) @ columns / len(columns)
        if self._copied:
            columns = np.subtract(columns, self._mean[span], out=self._values[:, span])
        if self._wide.penalty.scales is not None:
            columns /= self._scales[span]
        return columns @ columns.T

    def root(self) -> np.ndarray:
        """Columns whose products are the `kernel`, up to a constant that the intercept absorbs."""
        level = np.sqrt(constant_term(self.kernel, self._wide.intercept))
        return np.pad(self._factors[0], ((0, 0), (0, 1)), constant_values=level)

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
        upper, condition = ridge_factor(self.kernel, penalty.l2)
        if condition > 1e6:
            return None
        divide = partial(scipy.linalg.lapack.dpotrs, upper)
        levels = rows.targets.mean(axis=1) * wide.intercept

        def centre(by_row: np.ndarray) -> np.ndarray:
            return by_row - by_row.mean(axis=0) * wide.intercept

        shares = centre(divide(rows.targets.T - levels)[0])
        slopes = self._values.T @ shares
        if condition > 1e4:  # The residuals restore the digits that the products squared away.
            residuals = rows.targets.T - levels - centre(self._values @ slopes)
            slopes += self._values.T @ centre(divide(residuals - penalty.l2 * shares)[0])
        return Solution(self._unscaled(slopes, levels), True)

    def _unscaled(self, slopes: np.ndarray, levels: np.ndarray) -> np.ndarray:
        slopes = slopes / self._scales[:, None]
        return np.vstack([slopes, levels - self._mean @ slopes])

    @cached_property
    def _factors(self) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
        """L, and the product with Q."""
        centred = self._values if self._copied else self._values - self._mean
        divide = scipy.linalg.solve_triangular
        upper, condition = ridge_factor(self.kernel, 0.0)
        if condition < 1e6:
            return upper.T, lambda slopes: centred.T @ divide(upper, slopes)
        spanning = centred[_independent_rows(centred, self._mean / self._scales, self._wide)]
        basis = scipy.linalg.qr(spanning.T, mode="economic")[0]
        return centred @ basis, basis.__matmul__


@np.errstate(all="ignore")
def _lies_far_from_zero(values: np.ndarray) -> bool:
    """Whether the mean of a few rows is longer than their distance from it."""
    sample = values[:: len(values) // 8 + 1]
    return not 2 * len(sample) * np.square(sample.mean(axis=0)).sum() < np.vdot(sample, sample)


def constant_term(kernel: np.ndarray, intercept: bool) -> float:
    """Centred rows sum to zero. A constant column, which the intercept absorbs, restores rank."""
    return intercept * kernel.trace() / len(kernel) ** 2


def ridge_factor(kernel: np.ndarray, l2: float) -> tuple[np.ndarray, float]:
    """Cholesky's upper factor of kernel + l2 I, and an estimate of that matrix's condition."""
    lapack, matrix = scipy.linalg.lapack, kernel.copy()
    matrix.flat[:: len(matrix) + 1] += l2
    norm = lapack.dlange("1", matrix.T)
    if (upper := cholesky(matrix, overwrite=True)) is None:
        return matrix, np.inf
    return upper, 1 / max(lapack.dpocon(upper, norm)[0], 1e-300)


def _independent_rows(centred: np.ndarray, mean: np.ndarray, problem: Problem) -> np.ndarray:
    """Judged with each column in units of its own rounding. Any other row would add only noise."""
    units = np.abs(centred).max(axis=0) + np.abs(mean)
    upper, order = scipy.linalg.qr(
        (centred / np.where(units > 0, units, 1.0)).T, mode="r", pivoting=True
    )
    noise = max(problem.resolution, 2e-15) * np.sqrt(centred.size)
    return order[: max(np.count_nonzero(np.abs(upper.diagonal()) > noise), 1)]
