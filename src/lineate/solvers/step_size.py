"""The standardised columns that gradient descent may step in, and the curvature that it meets."""

from dataclasses import dataclass

import numpy as np

from lineate.sources import Rows


@dataclass(frozen=True)
class Geometry:
    """Steps are taken for the columns (X − centre) × √gains."""

    centre: np.ndarray
    gains: np.ndarray

    @classmethod
    def raw(cls, columns: int) -> "Geometry":
        return cls(np.zeros(columns), np.ones(columns))

    def curvature(self, probe: Rows, batch_size: int | None, intercept: bool) -> float:
        """Of a typical batch: that of all the rows, plus the excess that chance gives a few."""
        block, roots = probe.features.shifted(self.centre), np.sqrt(self.gains)[:, None]
        shares = probe.weigh(np.full(len(probe), 1 / probe.total_weight()))
        # Any irregular start will do, and seeding a generator takes as long as the rest.
        vector, largest = np.arange(1, len(roots) + 2)[:, None] ** 2 * np.sqrt(2) % 1.0, 0.0
        for _ in range(2 + min(len(roots).bit_length(), 10)):  # the power method
            vector[:-1] *= roots
            vector[-1] *= intercept
            raw = block.host_raw(vector) * shares
            vector[:-1] = roots * block.transposed_product(block.place(raw))
            vector[-1] = raw.sum() * intercept
            largest = float(np.linalg.norm(vector))
            vector /= largest or 1.0
        if batch_size is None:
            return largest
        lengths = (block.distances(np.zeros(len(roots)), self.gains) + intercept) * shares
        return largest + len(probe) * float(lengths @ lengths / (lengths.sum() or 1.0)) / batch_size


@dataclass(frozen=True)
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
