"""The standardised columns that gradient descent may step in, and the curvature that it meets."""

import math

import numpy as np

from lineate.blocks import DenseBlock
from lineate.runtime.arrays import to_host, true_positions
from lineate.runtime.classes import frozen
from lineate.sources import Rows

_FEWEST_ROWS = 256
_MOST_TERMS_SOLVED_EXACTLY = 32


@frozen
class Geometry:
    """Steps are taken for the columns (X − centre) × √gains."""

    centre: np.ndarray
    gains: np.ndarray

    @classmethod
    def raw(cls, columns: int) -> "Geometry":
        return cls(np.zeros(columns), np.ones(columns))

    def curvature(self, probe: Rows, batch_size: int | None, intercept: bool) -> float:
        """Of a typical batch: that of all the rows, plus the excess that chance gives a few."""
        digits = len(self.gains).bit_length()
        if batch_size is None:
            return self._largest_eigenvalue(probe, intercept, rounds=2 + min(digits, 10))
        # An eigenvalue that counts beside that excess shows in a few rows, and in a few rounds.
        stride = len(probe) // max(8 * batch_size, _FEWEST_ROWS)
        some = probe.take(true_positions(probe.lots() * stride < 1)) if stride > 1 else probe
        some = some if some.total_weight() else probe
        rounds = 2 + (digits // 4 if batch_size <= 64 else min(digits, 10))
        largest = self._largest_eigenvalue(some, intercept, rounds)
        distances = to_host(probe.features.distances(self.centre, self.gains))
        lengths = probe.weigh(distances + intercept)
        typical = float(lengths @ lengths / (lengths.sum() or 1.0))
        return largest + typical * len(probe) / probe.total_weight() / batch_size

    def _largest_eigenvalue(self, rows: Rows, intercept: bool, rounds: int) -> float:
        """Of the mean of the rows' outer products."""
        shares = rows.weigh(np.full(len(rows), 1 / rows.total_weight()))
        roots = np.sqrt(np.append(self.gains, intercept))[:, None]
        if len(roots) <= _MOST_TERMS_SOLVED_EXACTLY:
            terms = DenseBlock(rows.features.to_dense()).augmented(self.centre, np.empty((0, 1)))
            terms *= roots
            return float(np.linalg.eigvalsh((terms * shares) @ terms.T)[-1])
        # The power method. Any irregular start will do, and a generator is slow to seed.
        block = rows.features.shifted(self.centre)
        vector, largest = np.arange(1, len(roots) + 1)[:, None] ** 2 * np.sqrt(2) % 1.0, 0.0
        for _ in range(rounds):
            raw = block.host_raw(roots * vector) * shares
            vector[:-1], vector[-1] = block.transposed_product(raw), raw.sum()
            vector *= roots
            largest = math.sqrt(np.vdot(vector, vector))
            vector /= largest or 1.0
        return largest


@frozen
class Spread:
    """Column statistics that merge, so that they improve as more rows come."""

    weight: float
    mean: np.ndarray
    variance: np.ndarray
    reach: np.ndarray

    def __add__(self, other: "Spread | None") -> "Spread":
        if other is None:
            return self
        weight, gap = self.weight + other.weight, other.mean - self.mean
        share = other.weight / weight
        variance = (1 - share) * (self.variance + share * gap * gap) + share * other.variance
        reach = np.maximum(self.reach + share * abs(gap), other.reach + (1 - share) * abs(gap))
        return Spread(weight, self.mean + share * gap, variance, reach)

    def geometry(self, centred: np.ndarray, batch_size: int | None, l2: np.ndarray) -> Geometry:
        """Only the `centred` columns, which are the dense ones, can have their means taken off."""
        centre = self.mean * centred
        squares = self.variance + np.square(self.mean - centre)
        if batch_size is not None:
            # A rare flag is hundreds of standard deviations tall, and one row would throw it far.
            squares = np.maximum(squares, np.square(self.reach) / max(2 * batch_size, 30))
        gains = np.divide(
            1.0, squares + l2, out=np.zeros_like(squares), where=squares > 1e-24 * centre**2
        )
        return Geometry(centre, gains)
