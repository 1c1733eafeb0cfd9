"""Wide dense problems, turned into square ones.

Under an L2 penalty or the least norm, the coefficients are a combination of the centred rows. So
with X − mean = L Qᵀ for an orthonormal Q, fitting L and multiplying by Q gives the same optimum.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import scipy

from lineate.blocks import DenseBlock
from lineate.solvers.problem import Problem
from lineate.sources import Rows, Source


@dataclass(frozen=True)
class RowSpace:
    problem: Problem
    mean: np.ndarray
    rotate: Callable[[np.ndarray], np.ndarray]  # multiplies by Q

    def expand(self, coefficients: np.ndarray) -> np.ndarray:
        """The square problem's coefficients, as those of the wide one."""
        slopes = self.rotate(coefficients[:-1])
        return np.vstack([slopes, coefficients[-1] - self.mean @ slopes])


def reduce_to_row_space(problem: Problem) -> RowSpace:
    rows, scales = problem.source.collect(), problem.penalty.scales
    centred = rows.features.to_dense()
    mean = centred.mean(axis=0) if problem.intercept else np.zeros(centred.shape[1])
    centred = centred - mean
    if scales is not None:
        centred /= scales
    transposed = Source.of(Rows(DenseBlock(centred.T), np.empty((0, len(mean)))))
    kernel = transposed.reduce(_gram, 0, 8 * len(rows) ** 2)[0, :-1, :-1]
    if not np.isfinite(kernel.trace()):
        raise problem.source.refuse_non_finite()
    # Centred rows sum to zero. A constant column, which the intercept absorbs, restores the rank.
    kernel = kernel + problem.intercept * kernel.trace() / len(kernel) ** 2
    lower, failed = scipy.linalg.lapack.dpotrf(kernel, lower=True)
    if (
        not failed
        and scipy.linalg.lapack.dpocon(lower, np.abs(kernel).sum(axis=0).max(), uplo="L")[0] > 1e-6
    ):

        def by_basis(slopes: np.ndarray) -> np.ndarray:
            return centred.T @ scipy.linalg.solve_triangular(lower, slopes, lower=True, trans="T")
    else:
        spanning = centred[
            _independent_rows(centred, mean / (1.0 if scales is None else scales), problem)
        ]
        basis = scipy.linalg.qr(spanning.T, mode="economic")[0]
        lower, by_basis = centred @ basis, basis.__matmul__

    def rotate(slopes: np.ndarray) -> np.ndarray:
        return by_basis(slopes) if scales is None else by_basis(slopes) / scales[:, None]

    source = Source.of(replace(rows, features=DenseBlock(lower)))
    square = replace(problem, source=source, penalty=replace(problem.penalty, scales=None))
    return RowSpace(square, mean, rotate)


def _independent_rows(centred: np.ndarray, mean: np.ndarray, problem: Problem) -> np.ndarray:
    """Judged with each column in units of its own rounding. Any other row would add only noise."""
    units = np.abs(centred).max(axis=0) + np.abs(mean)
    upper, order = scipy.linalg.qr(
        (centred / np.where(units > 0, units, 1.0)).T, mode="r", pivoting=True
    )
    noise = max(problem.resolution, 2e-15) * np.sqrt(centred.size)
    return order[: max(np.count_nonzero(np.abs(upper.diagonal()) > noise), 1)]


def _gram(rows: Rows) -> np.ndarray:
    return rows.features.grams(None, np.zeros(rows.features.shape[1]))
