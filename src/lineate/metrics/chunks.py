"""Sums over rows, in chunks of a fixed size so that no result depends on the thread count."""

from collections.abc import Callable
from functools import reduce
from operator import add
from typing import Any, TypeVar

import numpy as np

from lineate.runtime.threads import ordered_map

Summary = TypeVar("Summary")

CHUNK = 1 << 16


def sum_chunks(summarise: Callable[..., Summary], *arrays: Any, size: int = CHUNK) -> Summary:
    """Add up `summarise` over chunks of the arrays' rows. An array may be None."""
    rows = len(arrays[0])
    if rows <= size:
        return summarise(*arrays)

    def summarise_chunk(start: int) -> Summary:
        return summarise(*(select(array, slice(start, start + size)) for array in arrays))

    return reduce(add, ordered_map(summarise_chunk, range(0, rows, size)))


def select(array: np.ndarray | None, rows: slice | np.ndarray) -> Any:
    """Some rows of an optional array."""
    return None if array is None else array[rows]


def sum_product(*vectors: np.ndarray | None) -> float:
    """The sum of the vectors' product, where None is all ones. BLAS would start its own threads."""
    factors = [vector for vector in vectors if vector is not None]
    return float(np.einsum(",".join("i" * len(factors)) + "->", *factors))


def total_weight(rows: int, weights: np.ndarray | None) -> float:
    return float(rows) if weights is None else sum_product(weights)


def ratio(numerator: float, denominator: float) -> float:
    """NaN where the denominator is zero."""
    return numerator / denominator if denominator else np.nan
