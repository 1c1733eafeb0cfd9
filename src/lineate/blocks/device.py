"""A dense array that stays on its device, through the array API standard."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any, Self

import numpy as np

from lineate.blocks.base import GOLDEN_STEP, Block, ColumnSummary
from lineate.blocks.dense import DenseBlock
from lineate.runtime.arrays import Array, beside, namespace, row_sums, take_rows, to_host


class DeviceBlock(Block):
    ideal_bytes = 1 << 30  # A GPU is slowed by many small launches, not by its cache.
    threaded = False  # The current device and stream belong to the caller's thread.

    def __init__(self, values: Array) -> None:
        self.values = values
        self.shape = (values.shape[0], values.shape[1])
        self.dense_entries = values.shape[1]

    @property
    def _xp(self) -> Any:
        return namespace(self.values)

    def _double(self) -> Array:
        return self._xp.astype(self.values, self._xp.float64, copy=False)

    def _ones(self) -> Array:
        return self._xp.ones((1, self.shape[0]), dtype=self._xp.float64, device=self.values.device)

    def place(self, values: Array) -> Array:
        return beside(values, self.values)

    def lots(self, start: int) -> Array:
        xp, first = self._xp, start + 1
        rows = xp.arange(first, first + self.shape[0], dtype=xp.int64, device=self.values.device)
        return xp.astype(rows * GOLDEN_STEP & 0xFFFFFFFF, xp.float64) * 2.0**-32

    def take(self, rows: slice | np.ndarray) -> Self:
        if isinstance(rows, slice):
            return type(self)(self.values[rows, :])
        return type(self)(take_rows(self.values, rows))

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
        return to_host(self.place(values) @ self._double()).T

    def grams(
        self,
        weights: Array | None,
        centre: np.ndarray,
        targets: np.ndarray | None = None,
        precision: type = np.float64,
    ) -> np.ndarray:
        xp, rows = self._xp, self._augmented(centre, targets, np.dtype(precision).name)
        sets = [rows] if weights is None else _weighted(rows, self.place(weights))
        return to_host(xp.stack([weighted.T @ weighted for weighted in sets]))

    def _augmented(self, centre: np.ndarray, targets: np.ndarray | None, precision: str) -> Array:
        """[X − centre, targetsᵀ, 1]."""
        xp, kind = self._xp, getattr(self._xp, precision)
        deviations = xp.astype(self.shifted(centre).values, kind, copy=False)
        extras = [self._ones()] if targets is None else [self.place(targets), self._ones()]
        return xp.concat([deviations, *(xp.astype(extra.T, kind) for extra in extras)], axis=1)

    def summarise(self, weights: Array | None, centre: np.ndarray) -> ColumnSummary:
        weights = self._ones() if weights is None else self.place(weights)
        deviations = self.shifted(centre).values
        sums = to_host(weights @ deviations).T
        deviations *= deviations
        reach = np.sqrt(to_host(self._xp.max(deviations, axis=0)))
        return ColumnSummary(row_sums(weights), sums, to_host(weights @ deviations).T, reach)

    def distances(self, centre: np.ndarray, scales: np.ndarray) -> Array:
        deviations = self.shifted(centre).values
        deviations *= deviations
        return deviations @ self.place(scales)

    def to_dense(self) -> np.ndarray:
        return to_host(self._double())


def _weighted(rows: Array, weights: Array) -> Iterator[Array]:
    """For each set of weights, the rows that have any, times its root."""
    xp = namespace(rows)
    # Counts make the host wait for the device, so those of every set are found at once.
    ends = np.cumsum(to_host(xp.count_nonzero(weights, axis=1))).tolist()
    sets, used = xp.nonzero(weights)
    roots = xp.astype(xp.sqrt(weights[sets, used]), rows.dtype)[:, None]
    for first, last in pairwise([0, *ends]):
        chosen = take_rows(rows, used[first:last])
        chosen *= roots[first:last, :]
        yield chosen
