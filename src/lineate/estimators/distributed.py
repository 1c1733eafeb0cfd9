"""Dask arrays and frames, taken partition by partition."""

from collections.abc import Callable
from itertools import accumulate, pairwise
from typing import Any, TypeVar

import dask
import dask.array
import numpy as np

from lineate.errors import InputError
from lineate.estimators.inputs import is_dask
from lineate.sources import Store
from lineate.sources.cluster import store_of

Part = TypeVar("Part")


def _partitions(collection: Any) -> list[Any]:
    if not isinstance(collection, dask.array.Array):
        return collection.to_delayed()
    if collection.ndim == 2 and collection.numblocks[1] > 1:
        collection = collection.rechunk({1: -1})
    return list(collection.to_delayed().ravel())


def _lengths(X: Any) -> tuple[int, ...]:
    if isinstance(X, dask.array.Array) and not np.isnan(X.shape[0]):
        return X.chunks[0]
    return dask.compute(*(part.shape[0] for part in _partitions(X)))


def _aligned(values: Any, X: Any, name: str) -> list[Any]:
    """`values` in the same partitions as X."""
    count = len(_partitions(X))
    if values is None or np.isscalar(values):
        return [values] * count
    known = isinstance(values, dask.array.Array) and not np.isnan(values.shape[0])
    if is_dask(values) and not known:
        if len(_partitions(values)) != count:
            raise InputError(f"X and {name} are in different partitions. Repartition one of them.")
        return _partitions(values)
    lengths = _lengths(X)
    if len(values) != sum(lengths):
        raise InputError(f"X has {sum(lengths)} rows and {name} has {len(values)}.")
    if known:
        return _partitions(values.rechunk({0: lengths}))
    return [np.asarray(values)[a:b] for a, b in pairwise(accumulate(lengths, initial=0))]


def store_parts(read: Callable[..., Part], X: Any, y: Any, sample_weight: Any) -> Store[Part]:
    aligned = _partitions(X), _aligned(y, X, "y"), _aligned(sample_weight, X, "sample_weight")
    return store_of(list(map(dask.delayed(read, pure=False), *aligned)))


def map_rows(function: Callable[[Any], np.ndarray], X: Any, like: np.ndarray) -> Any:
    """A lazy array of `function` of each partition. Its rows have the type and shape of `like`."""
    parts = _partitions(X)
    lengths = X.chunks[0] if isinstance(X, dask.array.Array) else [np.nan] * len(parts)
    lazy = dask.delayed(function, pure=False)
    return dask.array.concatenate(
        [
            dask.array.from_delayed(lazy(part), (length, *like.shape[1:]), like.dtype)
            for part, length in zip(parts, lengths, strict=True)
        ]
    )
