"""Summaries of bounded size that come out the same however the rows were split.

Each is exact while it is small. Past that it coarsens by a rule that looks only at all the rows it
covers, so coarsening before a merge and after it agree.
"""

import numpy as np

from lineate.metrics.ordering import ScoreCounts, sum_by_value, sum_ties
from lineate.runtime.classes import frozen

_SAMPLE_ROWS = 2000
_MOST_VALUES = 1 << 14
_MANTISSA_BITS = 52
_OCTAVE_BITS = 6  # the grid spans 64 doublings of the odds
_LOWEST_ODDS, _HIGHEST_ODDS = 2.0**-32, np.nextafter(2.0**32, 0)
_LOWEST_ODDS_BITS = np.float64(_LOWEST_ODDS).view(np.int64)


@frozen
class RowSample:
    """The rows whose positions in the table have the lowest hashes."""

    hashes: np.ndarray
    actual: np.ndarray
    predicted: np.ndarray

    @staticmethod
    def of(positions: np.ndarray, actual: np.ndarray, predicted: np.ndarray) -> "RowSample":
        hashes = positions.astype(np.uint64)
        for multiplier in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9):
            hashes *= np.uint64(multiplier)
            hashes ^= hashes >> 32
        return RowSample(hashes, actual, predicted)._lowest()

    def __add__(self, other: "RowSample") -> "RowSample":
        return RowSample(
            np.concatenate([self.hashes, other.hashes]),
            np.concatenate([self.actual, other.actual]),
            np.concatenate([self.predicted, other.predicted]),
        )._lowest()

    def _lowest(self) -> "RowSample":
        limit = np.iinfo(np.uint64).max
        if len(self.hashes) > _SAMPLE_ROWS:
            limit = np.partition(self.hashes, _SAMPLE_ROWS)[_SAMPLE_ROWS]
        rows = np.flatnonzero(self.hashes <= limit)
        rows = rows[self.hashes[rows].argsort(kind="stable")[:_SAMPLE_ROWS]]
        return RowSample(self.hashes[rows], self.actual[rows], self.predicted[rows])


@frozen
class Histogram:
    """The weight of each distinct value, less as few low bits as keep the values few enough."""

    values: np.ndarray
    weights: np.ndarray
    dropped_bits: int = 0

    @staticmethod
    def of(values: np.ndarray, weights: np.ndarray | None) -> "Histogram":
        if weights is None:
            return _coarsen(np.sort(values), np.ones(len(values)), 0)
        distinct, totals = sum_by_value(values, weights)
        return _coarsen(distinct, totals, 0)

    def __add__(self, other: "Histogram") -> "Histogram":
        distinct, totals = sum_by_value(
            np.concatenate([self.values, other.values]),
            np.concatenate([self.weights, other.weights]),
        )
        return _coarsen(distinct, totals, max(self.dropped_bits, other.dropped_bits))

    def midpoints(self) -> np.ndarray:
        middles = (self.values.view(np.uint64) | (1 << self.dropped_bits >> 1)).view(float)
        return np.where(self.values == 0, 0.0, middles)


def _coarsen(ascending: np.ndarray, weights: np.ndarray, dropped: int) -> Histogram:
    bits = (ascending + 0.0).view(np.uint64)  # adding zero turns −0 into 0
    if len(bits) > _MOST_VALUES:
        # Neighbours stay apart as long as the highest bit in which they differ is kept.
        differences = np.partition(bits[1:] ^ bits[:-1], -_MOST_VALUES)
        dropped = max(dropped, int(differences[-_MOST_VALUES]).bit_length())
    values, totals = sum_ties((bits >> dropped << dropped).view(float), weights)
    return Histogram(values, totals, dropped)


@frozen
class ProbabilitySketch:
    """One class's `ScoreCounts`, moved to a grid once there are over `2**bits` distinct scores.

    The grid is nearly even in log odds, so it stays fine close to 0 and to 1. A cell is the
    leading bits of the odds as a float, which needs no logarithm.
    """

    counts: ScoreCounts  # the scores are cell numbers if `on_grid`
    bits: int
    on_grid: bool

    @staticmethod
    def of(
        scores: np.ndarray, positive: np.ndarray, weights: np.ndarray | None, bits: int
    ) -> "ProbabilitySketch":
        """The weights must be above zero."""
        head = np.sort(scores[: 2 << bits])
        if np.count_nonzero(head[1:] != head[:-1]) < 1 << bits:
            return ProbabilitySketch(
                ScoreCounts.of(scores, positive, weights), bits, False
            )._bounded()
        totals = np.bincount(2 * _cells(scores, bits) + positive, weights, 2 << bits)
        negatives, positives = totals.astype(float).reshape(-1, 2).T
        cells = np.flatnonzero(negatives + positives)
        return ProbabilitySketch(ScoreCounts(cells, positives[cells], negatives[cells]), bits, True)

    def __add__(self, other: "ProbabilitySketch") -> "ProbabilitySketch":
        if self.on_grid != other.on_grid:
            return self._gridded() + other._gridded()
        return ProbabilitySketch(self.counts + other.counts, self.bits, self.on_grid)._bounded()

    def probabilities(self, within_cell: float) -> np.ndarray:
        """The scores. On the grid, the point that lies a given fraction into each cell."""
        if not self.on_grid:
            return self.counts.scores
        places = self.counts.scores + within_cell
        odds = ((places * 2.0 ** _shift(self.bits)).astype(np.int64) + _LOWEST_ODDS_BITS).view(
            float
        )
        return np.where(places > 0, odds / (1 + odds), 0.0)

    def _bounded(self) -> "ProbabilitySketch":
        return self._gridded() if len(self.counts.scores) > 1 << self.bits else self

    def _gridded(self) -> "ProbabilitySketch":
        if self.on_grid:
            return self
        counts = self.counts
        by_cell = sum_ties(_cells(counts.scores, self.bits), counts.positives, counts.negatives)
        return ProbabilitySketch(ScoreCounts(*by_cell), self.bits, True)


def _shift(bits: int) -> int:
    return _MANTISSA_BITS - (bits - _OCTAVE_BITS)


def _cells(probabilities: np.ndarray, bits: int) -> np.ndarray:
    odds = probabilities / np.maximum(1 - probabilities, _LOWEST_ODDS / 2)
    np.clip(odds, _LOWEST_ODDS, _HIGHEST_ODDS, out=odds)
    return (odds.view(np.int64) - _LOWEST_ODDS_BITS) >> _shift(bits)
