"""A dense array that stays on its device, through the array API standard."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from lineate.blocks.base import Block, ColumnSummary
from lineate.blocks.dense import DenseBlock
from lineate.runtime.arrays import Array, beside, namespace, to_host


class DeviceBlock(Block):
    ideal_bytes = 512 << 20  # A GPU is slowed by many small launches, not by its cache.

    def __init__(self, values: Array) -> None:
        self.values = values
        self.shape = (values.shape[0], values.shape[1])
        self.dense_entries = values.shape[1]

    @property
    def _xp(self) -> Any:
        return namespace(self.values)

    def _double(self) -> Array:
        return self._xp.astype(self.values, self._xp.float64, copy=False)

    def place(self, values: np.ndarray) -> Array:
        return beside(values, self.values)

    def take(self, rows: slice | np.ndarray) -> Self:
        if isinstance(rows, slice):
            return type(self)(self.values[rows, :])
        return type(self)(self._xp.take(self.values, self.place(rows), axis=0))

    def select(self, columns: np.ndarray) -> Self:
        return type(self)(self._xp.take(self.values, self.place(columns), axis=1))

    def stack(self, others: Sequence[Self]) -> Self:
        return type(self)(self._xp.concat([block.values for block in (self, *others)]))

    def shifted(self, shift: np.ndarray | None) -> Self:
        return type(self)(self._double() if shift is None else self._double() - self.place(shift))

    def map_values(self, function: Callable[[np.ndarray, Any], np.ndarray]) -> Block:
        return DenseBlock(self.to_dense()).map_values(function)

    def product(self, coefficients: np.ndarray) -> Array:
        return self.place(coefficients.T) @ self._double().T

    def transposed_product(self, values: Array) -> np.ndarray:
        return to_host(values @ self._double()).T

    def grams(
        self,
        weights: np.ndarray | None,
        centre: np.ndarray,
        targets: np.ndarray | None = None,
        precision: type = np.float64,
    ) -> np.ndarray:
        xp, ones = self._xp, np.ones((1, self.shape[0]))
        extras = ones if targets is None else np.concatenate([targets, ones])
        rows = xp.concat([self.shifted(centre).values, self.place(extras.T)], axis=1)
        grams = []
        for row_weights in ones if weights is None else weights:
            used = np.flatnonzero(row_weights)
            roots = self.place(np.sqrt(row_weights[used])[:, None])
            weighted = xp.take(rows, self.place(used), axis=0) * roots
            weighted = xp.astype(weighted, getattr(xp, np.dtype(precision).name), copy=False)
            grams.append(weighted.T @ weighted)
        return to_host(xp.stack(grams))

    def summarise(self, weights: np.ndarray | None, centre: np.ndarray) -> ColumnSummary:
        weights = np.ones((1, self.shape[0])) if weights is None else weights
        placed, deviations = self.place(weights), self.shifted(centre).values
        squares = deviations * deviations
        return ColumnSummary(
            weights.sum(axis=1),
            to_host(placed @ deviations).T,
            to_host(placed @ squares).T,
            np.sqrt(to_host(self._xp.max(squares, axis=0))),
        )

    def distances(self, centre: np.ndarray, scales: np.ndarray) -> np.ndarray:
        deviations = self.shifted(centre).values
        return to_host((deviations * deviations) @ self.place(scales))

    def to_dense(self) -> np.ndarray:
        return to_host(self._double())
