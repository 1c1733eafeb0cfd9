"""A few made-up rows that stand for all the real ones in a least-squares problem.

They are a triangular root of the centred [X, y], so they keep the digits that moments would square
away, and any solver can run on them.
"""

from dataclasses import replace

import numpy as np

from lineate.blocks import DenseBlock
from lineate.losses import Squared
from lineate.runtime.classes import frozen
from lineate.solvers.factor import Triangle, cholesky_factor, triangle_of_rows
from lineate.solvers.moments import Moments, gather_moments
from lineate.solvers.problem import Penalty, Problem, Solution
from lineate.solvers.routes import solve
from lineate.sources import Rows, Source


@frozen
class Digest:
    columns: int
    weight: float
    means: np.ndarray
    root: np.ndarray

    @classmethod
    def of(cls, source: Source, intercept: bool) -> "Digest":
        [moments] = gather_moments(source, intercept)
        factor = cholesky_factor(moments.products)
        if factor.condition < 1e4 and not factor.null.size:
            return cls.from_moments(moments)
        root = triangle_of_rows(source, moments.means, intercept)
        root[:, moments.products.diagonal() == 0] = 0.0
        return cls(moments.columns, moments.weight, moments.means, root)

    @classmethod
    def from_moments(cls, moments: Moments) -> "Digest":
        root = cholesky_factor(moments.products).root()
        return cls(moments.columns, moments.weight, moments.means, root)

    def __add__(self, other: "Digest") -> "Digest":
        weight, gap = self.weight + other.weight, other.means - self.means
        between = np.sqrt(self.weight * other.weight / weight) * gap
        root = Triangle.of(np.vstack([self.root, other.root, between])).upper
        return Digest(self.columns, weight, self.means + other.weight / weight * gap, root)

    def solve(self, penalty: Penalty, targets: slice, resolution: float) -> Solution:
        features, responses = np.split(np.pad(self.root, ((0, 1), (0, 0))), [self.columns], axis=1)
        centre, levels = np.split(self.means, [self.columns])
        rows = Rows(DenseBlock(features), np.ascontiguousarray(responses.T[targets]))
        # Centring hid how coarsely the columns far from zero were rounded.
        spread = np.square(features).sum(axis=0)
        offsets = np.divide(self.weight * centre**2, spread, where=spread > 0, out=0 * spread)
        resolution = 8 * resolution * np.sqrt(1 + offsets.max())
        loss = Squared(len(rows.targets))
        solution = solve(Problem(Source.of(rows), loss, penalty, False, resolution=resolution))
        solution.coefficients[-1] = levels[targets] - centre @ solution.coefficients[:-1]
        return replace(solution, moments=None)
