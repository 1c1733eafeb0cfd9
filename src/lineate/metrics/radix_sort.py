"""A threaded sort of millions of unsigned integers, by their leading digits.

NumPy's sort has one thread, and on Zen 4 its AVX-512 code runs at a fifth of the usual speed.
"""

from itertools import pairwise

import numpy as np

from lineate.metrics.chunks import CHUNK
from lineate.runtime.compiling import Vector, kernel
from lineate.runtime.threads import ordered_map, thread_count

_FIRST_BUCKETS = 2048  # more would not keep a cache line each
_MOST_BUCKETS = 1 << 16
_FEW = 24  # keys, which insertion sorts sooner than another digit would


def radix_sorted(keys: Vector) -> Vector:
    """The keys in order. The argument is overwritten."""
    parts, dealt = np.array_split(keys, min(thread_count(), len(keys))), np.empty_like(keys)
    lows, highs = zip(*ordered_map(_range, parts), strict=True)
    low, high = np.uint64(min(lows)), np.uint64(max(highs))
    shift = np.uint64(_shift_for(high - low, _FIRST_BUCKETS))
    counts, each = np.zeros((len(parts), _FIRST_BUCKETS), np.intp), range(len(parts))
    list(ordered_map(lambda at: _count(parts[at], low, shift, counts[at]), each))
    edges = np.append(0, counts.sum(axis=0).cumsum())
    places = edges[:-1] + counts.cumsum(axis=0) - counts
    list(ordered_map(lambda at: _deal(parts[at], low, shift, places[at], dealt), each))
    cuts = sorted({*edges.searchsorted(np.arange(0, len(keys), CHUNK)).tolist(), _FIRST_BUCKETS})
    tasks = [edges[first : last + 1] for first, last in pairwise(cuts)]
    list(ordered_map(lambda task: _sort_buckets(dealt, task, keys[task[0] : task[-1]]), tasks))
    return dealt


@kernel
def _range(keys: Vector) -> tuple[np.uint64, np.uint64]:
    low = high = keys[0]
    for at in range(len(keys)):
        low, high = min(low, keys[at]), max(high, keys[at])
    return low, high


@kernel
def _shift_for(span: np.uint64, buckets: int) -> np.uint64:
    """How many low bits to ignore, so that keys this far apart fall into so many buckets."""
    shift = np.uint64(0)
    while span >> shift >= np.uint64(buckets):
        shift += np.uint64(1)
    return shift


@kernel
def _count(keys: Vector, low: np.uint64, shift: np.uint64, counts: Vector) -> None:
    for key in keys:
        counts[(key - low) >> shift] += 1


@kernel
def _deal(keys: Vector, low: np.uint64, shift: np.uint64, places: Vector, dealt: Vector) -> None:
    for key in keys:
        bucket = (key - low) >> shift
        dealt[np.uint64(places[bucket])] = key
        places[bucket] += 1


@kernel
def _sort_buckets(keys: Vector, edges: Vector, spare: Vector) -> None:
    """Split the buckets between `edges` until each is small, then finish by insertion."""
    pending = [(edges[at], edges[at + 1]) for at in range(len(edges) - 1)]
    while pending:
        start, stop = pending.pop()
        if stop - start <= _FEW:
            continue
        part = keys[start:stop]
        low, high = _range(part)
        if low == high:
            continue
        shift = _shift_for(high - low, min(4 * len(part), _MOST_BUCKETS))
        places, total = np.zeros(np.intp((high - low) >> shift) + 1, np.intp), 0
        _count(part, low, shift, places)
        for bucket in range(len(places)):
            count, places[bucket] = places[bucket], total
            if count > _FEW:
                pending.append((start + total, start + total + count))
            total += count
        _deal(part, low, shift, places, spare)
        for at in range(len(part)):
            part[at] = spare[at]
    part = keys[edges[0] : edges[-1]]
    for last in range(1, len(part)):
        key, at = part[last], last
        while at > 0 and part[at - 1] > key:
            part[at] = part[at - 1]
            at -= 1
        part[at] = key
