"""A triangular factor of the centred Gram matrix, which leaves out dependent columns.

Columns are taken in order, so of two that say the same thing the later one goes. Rank is decided on
scaled columns, against the rounding in the data, so units never matter.
"""

from functools import partial

import numpy as np
import scipy

from lineate.runtime.classes import frozen
from lineate.solvers.cholesky import cholesky
from lineate.solvers.moments import Moments
from lineate.solvers.problem import Problem
from lineate.sources import Rows, Source

_SMALLEST_PIVOT = 1e-10  # squared and scaled: below this, Cholesky cannot tell small from zero
CHOLESKY_LIMIT = 1e10  # on the Gram matrix's condition number


@frozen
class Factor:
    kept: np.ndarray  # the positions of the independent columns
    scales: np.ndarray  # every column's length
    upper: np.ndarray  # R, with RᵀR the Gram matrix of the kept columns scaled to length 1
    null: np.ndarray  # columns × dropped: combinations of scaled columns that vanish
    condition: float  # an estimate, for RᵀR

    @property
    def dropped(self) -> np.ndarray:
        return np.setdiff1d(np.arange(len(self.scales)), self.kept)

    def solve(self, right: np.ndarray) -> np.ndarray:
        """The solution in which the dropped columns have zeros."""
        result, scales = np.zeros(right.shape), self.scales[self.kept, None]
        if len(scales):
            result[self.kept] = (
                scipy.linalg.lapack.dpotrs(self.upper, right[self.kept] / scales)[0] / scales
            )
        return result

    def shorten(self, slopes: np.ndarray) -> np.ndarray:
        """Of all the solutions that fit as `slopes` does, the one of least norm."""
        null, dropped = self.null / self.scales[:, None], self.dropped
        basis = scipy.linalg.qr(null, mode="economic", check_finite=False)[0]
        # Moving along the null vectors themselves keeps the fit, however unlike the units are.
        return slopes - null @ ((basis[dropped] @ (basis.T @ slopes)) * self.scales[dropped, None])

    def inverse_root(self) -> np.ndarray:
        """Columns × rank: S, with SSᵀ the inverse of the kept columns' Gram matrix."""
        root = np.zeros((len(self.scales), len(self.kept)))
        if len(self.kept):
            root[self.kept] = (
                scipy.linalg.lapack.dtrtri(self.upper)[0] / self.scales[self.kept, None]
            )
        return root

    def root(self) -> np.ndarray:
        """Rank × columns, with rootᵀ root the whole Gram matrix."""
        if not self.null.size:
            return self.upper * self.scales
        root = np.empty((len(self.kept), len(self.scales)))
        root[:, self.kept], root[:, self.dropped] = self.upper, -self.upper @ self.null[self.kept]
        return root * self.scales


def cholesky_factor(gram: np.ndarray, l2: np.ndarray | float = 0.0) -> Factor:
    """From the Gram matrix alone. `factorise` also checks the doubtful cases against the rows."""
    squares = gram.diagonal() + l2
    scales = np.sqrt(squares + (squares == 0))
    matrix = gram * (1 / scales)
    matrix *= (1 / scales)[:, None]
    matrix.flat[:: len(matrix) + 1] = squares > 0
    upper = _eliminate(matrix)
    independent = upper.diagonal() > 0
    kept = independent.nonzero()[0]
    null = np.zeros((len(scales), len(scales) - len(kept)))
    if null.size:
        upper, rest = upper[np.ix_(kept, kept)], upper[kept][:, ~independent]
        null[kept], null[~independent] = (
            -scipy.linalg.solve_triangular(upper, rest),
            np.eye(null.shape[1]),
        )
    return _factor(kept, scales, upper, null, max(scipy.linalg.lapack.dlange("1", matrix.T), 1.0))


def _factor(
    kept: np.ndarray, scales: np.ndarray, upper: np.ndarray, null: np.ndarray, norm: float
) -> Factor:
    # Rounding in a null vector would outweigh its true entries once columns get their units back.
    null[np.abs(null) < 1e-11] = 0.0
    reciprocal = scipy.linalg.lapack.dpocon(upper, norm)[0] if len(kept) else 1.0
    return Factor(kept, scales, upper, null, 1 / max(reciprocal, 1e-300))


def _eliminate(matrix: np.ndarray) -> np.ndarray:
    """Cholesky's upper factor, with a row of zeros for each dependent column."""
    upper = cholesky(matrix)
    if upper is not None and upper.diagonal().min(initial=1.0) ** 2 > _SMALLEST_PIVOT:
        return upper
    upper, half = np.zeros_like(matrix), len(matrix) // 2
    if matrix.diagonal().max() > _SMALLEST_PIVOT:
        upper[:half, :half] = _eliminate(matrix[:half, :half])
        kept = np.flatnonzero(upper.diagonal())
        cross = scipy.linalg.solve_triangular(
            upper[np.ix_(kept, kept)], matrix[kept, half:], trans="T"
        )
        upper[kept, half:] = cross
        upper[half:, half:] = _eliminate(matrix[half:, half:] - cross.T @ cross)
    return upper


def factorise(problem: Problem, moments: Moments, limit: float = CHOLESKY_LIMIT) -> Factor:
    """Cholesky where the condition number is under `limit`, and otherwise QR of the rows."""
    l2 = problem.penalty.by_column(moments.columns)[1]
    factor = cholesky_factor(moments.gram, l2)
    if factor.condition < limit and not factor.null.size:
        return factor
    # A stored value is rounded in proportion to its distance from zero, not from the mean.
    magnitudes = np.sqrt(1 + moments.weight * (moments.centre / factor.scales) ** 2)
    if factor.condition < limit and _null_holds(problem, moments, factor, l2, magnitudes):
        return factor
    return _qr_factor(problem, moments, factor.scales, l2, magnitudes)


def _null_holds(
    problem: Problem, moments: Moments, factor: Factor, l2: np.ndarray, magnitudes: np.ndarray
) -> bool:
    """One pass shows whether the dropped columns are dependent, or only nearly so."""
    null = factor.null
    if null.shape[1] > 8:
        null = null @ np.random.default_rng(0).normal(size=(null.shape[1], 8))
    slopes = null / factor.scales[:, None]
    directions = np.vstack([slopes, -moments.centre @ slopes])
    squares = problem.source.reduce(partial(_squared_lengths, directions), null.shape[1])
    allowed = max(problem.resolution, 1e-14) * (magnitudes @ np.abs(null))
    allowed += 1e-16 * np.sqrt(factor.condition) * np.abs(null).sum(axis=0) * 10
    return bool((squares + l2 @ (slopes * slopes) <= allowed * allowed).all())


def _squared_lengths(directions: np.ndarray, rows: Rows) -> np.ndarray:
    return rows.weigh(np.square(rows.features.host_raw(directions))).sum(axis=1)


@frozen
class Triangle:
    """The R of a QR factorisation. That of two blocks is the R of their two R's."""

    upper: np.ndarray

    @classmethod
    def of(cls, matrix: np.ndarray) -> "Triangle":
        return cls(np.asarray(np.linalg.qr(matrix, mode="r")))

    def __add__(self, other: "Triangle") -> "Triangle":
        return Triangle.of(np.vstack([self.upper, other.upper]))


def triangle_of_rows(source: Source, centre: np.ndarray, intercept: bool) -> np.ndarray:
    """R for X − centre, or for [X, y] − centre if `centre` goes on to the targets."""
    size, first = len(centre), int(intercept)
    triangle = source.reduce(partial(_triangle, centre, first), size // 3 + 1, 16 * size * size)
    return triangle.upper[first:, first:]


def _triangle(centre: np.ndarray, first: int, rows: Rows) -> Triangle:
    # A first column of ones takes up whatever rounding left of the means.
    matrix, width = np.ones((len(rows), first + len(centre)), order="F"), rows.features.shape[1]
    matrix[:, first : first + width] = rows.features.to_dense()
    if len(centre) > width:
        matrix[:, first + width :] = rows.targets.T
    matrix[:, first:] -= centre
    return Triangle.of(matrix if rows.weights is None else matrix * np.sqrt(rows.weights)[:, None])


def _qr_factor(
    problem: Problem, moments: Moments, scales: np.ndarray, l2: np.ndarray, magnitudes: np.ndarray
) -> Factor:
    size, upper = len(scales), triangle_of_rows(problem.source, moments.centre, problem.intercept)
    upper[:, moments.gram.diagonal() == 0] = 0.0
    upper = (Triangle(upper) + Triangle(np.diag(np.sqrt(l2)))).upper / scales
    kept: list[int] = []
    null = []
    for column in range(size):
        rank = len(kept)
        if abs(upper[rank, rank]) < 1e-4:
            vector = np.zeros(size)
            vector[kept] = -scipy.linalg.solve_triangular(upper[:rank, :rank], upper[:rank, rank])
            vector[column] = 1.0
            allowed = max(problem.resolution, 2e-15) * (magnitudes @ np.abs(vector))
            if abs(upper[rank, rank]) <= allowed:
                null.append(vector)
                upper = scipy.linalg.qr_delete(
                    np.eye(size), upper, rank, which="col", check_finite=False
                )[1]
                continue
        kept.append(column)
    upper = np.asfortranarray(upper[: len(kept)])
    return _factor(np.array(kept, int), scales, upper, np.reshape(null, (-1, size)).T, len(kept))
