"""The one sort behind every metric of ranked scores."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import TypeVar

import numpy as np

from lineate.metrics.chunks import CHUNK, ratio, sum_product
from lineate.runtime.classes import frozen
from lineate.runtime.threads import ordered_map

Summary = TypeVar("Summary")

_PACKED_FROM = 1000  # rows; fewer are sorted sooner than they are packed
_COMPILED_FROM = 1_000_000


def sum_ties(values: np.ndarray, *weights: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each distinct one of some sorted values, then its total in each vector of weights."""
    is_first = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=is_first[1:])
    if is_first.all():
        return values, *weights
    starts = np.flatnonzero(is_first)
    return values[starts], *(np.add.reduceat(vector, starts) for vector in weights)


def sum_by_value(values: np.ndarray, *weights: np.ndarray) -> tuple[np.ndarray, ...]:
    """`sum_ties` for values in any order."""
    order = values.argsort()
    return sum_ties(values.take(order), *(vector.take(order) for vector in weights))


@frozen
class ScoreCounts:
    """The weight of positive and of negative rows at each distinct score. Merges with `+`."""

    scores: np.ndarray  # ascending
    positives: np.ndarray
    negatives: np.ndarray

    @staticmethod
    def of(scores: np.ndarray, positive: np.ndarray, weights: np.ndarray | None) -> "ScoreCounts":
        parts = list(_summarise_ranges(lambda part: part, scores, positive, weights))
        return parts[0] if len(parts) == 1 else ScoreCounts(*_concatenate(parts))

    def __add__(self, other: "ScoreCounts") -> "ScoreCounts":
        return ScoreCounts(*sum_by_value(*_concatenate([self, other])))

    def at_or_above(self) -> tuple[np.ndarray, np.ndarray]:
        """The true and false positives that each score gives as a threshold, highest first."""
        return self.positives[::-1].cumsum(), self.negatives[::-1].cumsum()

    def negatives_below(self) -> np.ndarray:
        """The negative weight that each score outranks. Ties count half."""
        return self.negatives.cumsum() - 0.5 * self.negatives

    def pairs(self) -> "RankedPairs":
        right = sum_product(self.positives, self.negatives_below())
        return RankedPairs(right, sum_product(self.positives), sum_product(self.negatives))


@frozen
class RankedPairs:
    """How many pairs of a positive and a negative row have their scores in the right order."""

    right: float = 0.0
    positives: float = 0.0
    negatives: float = 0.0

    @staticmethod
    def of(scores: np.ndarray, positive: np.ndarray, weights: np.ndarray | None) -> "RankedPairs":
        return sum(_summarise_ranges(ScoreCounts.pairs, scores, positive, weights), RankedPairs())

    def __add__(self, higher: "RankedPairs") -> "RankedPairs":
        """Merge with rows whose scores are all higher."""
        return RankedPairs(
            self.right + higher.right + higher.positives * self.negatives,
            self.positives + higher.positives,
            self.negatives + higher.negatives,
        )

    @property
    def roc_auc(self) -> float:
        return min(ratio(self.right, self.positives * self.negatives), 1.0)


def _concatenate(parts: list[ScoreCounts]) -> Iterator[np.ndarray]:
    for field in ("scores", "positives", "negatives"):
        yield np.concatenate([getattr(part, field) for part in parts])


def _summarise_ranges(
    summarise: Callable[[ScoreCounts], Summary],
    scores: np.ndarray,
    positive: np.ndarray,
    weights: np.ndarray | None,
) -> Iterator[Summary]:
    """Summarise the counts of consecutive ranges of scores, from the lowest range up."""
    if weights is not None or len(scores) < _PACKED_FROM:
        yield summarise(_count_by_index(scores, positive, weights))
    elif scores.min() >= 0:
        yield from _summarise_packed(summarise, scores, positive, below_zero=False)
    else:
        for below_zero in (True, False):
            rows = np.flatnonzero((scores < 0) == below_zero)
            yield from _summarise_packed(
                summarise, scores.take(rows), positive.take(rows), below_zero
            )


def _count_by_index(
    scores: np.ndarray, positive: np.ndarray, weights: np.ndarray | None
) -> ScoreCounts:
    order = scores.argsort()
    if weights is not None and not weights.all():
        order = order[weights.take(order) > 0]  # a row without weight must not add a threshold
    ordered_weights = 1.0 if weights is None else weights.take(order)
    positives = positive.take(order) * ordered_weights
    ordered_scores = scores.take(order).astype(float, copy=False)
    return ScoreCounts(*sum_ties(ordered_scores, positives, ordered_weights - positives))


def _summarise_packed(
    summarise: Callable[[ScoreCounts], Summary],
    scores: np.ndarray,
    positive: np.ndarray,
    below_zero: bool,
) -> Iterator[Summary]:
    """Sort values alone, which is several times quicker than finding their order.

    Scores of one sign have a bit to spare. Shifting it out makes room for the label, and the
    result sorts as an integer, once the bits of negative scores are flipped.
    """
    flip = ~np.uint64(0) if below_zero else np.uint64(0)

    def pack(start: int) -> None:
        rows = slice(start, start + CHUNK)
        part = np.bitwise_xor(np.asarray(scores[rows], float).view(np.uint64), flip, out=keys[rows])
        part <<= 1
        part |= positive[rows]

    def unpack(bounds: tuple[int, int]) -> Summary:
        part = keys[slice(*bounds)]
        positives = (part.astype(np.uint8) & 1).astype(float)
        part >>= 1
        part ^= flip
        return summarise(ScoreCounts(*sum_ties(part.view(float), positives, 1 - positives)))

    keys = np.empty(len(scores), np.uint64)
    list(ordered_map(pack, range(0, len(keys), CHUNK)))
    keys = _sorted(keys)
    # Each range starts at the first row of a score, so that ties stay together.
    starts = keys.searchsorted(keys[::CHUNK] >> 1 << 1).tolist()
    return ordered_map(unpack, list(pairwise(sorted({*starts, len(keys)}))))


def _sorted(keys: np.ndarray) -> np.ndarray:
    if len(keys) < _COMPILED_FROM:
        keys.sort()
        return keys
    from lineate.metrics.radix_sort import radix_sorted

    return radix_sorted(keys)
