"""A NumPy array of any real type and order."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import as_strided

from lineate.blocks.base import Block, ColumnSummary

_CELLS_WORTH_COMPILING = 100_000
_ROW_BYTES_FOR_BLAS = 6000  # from here the Gram kernel's tile outgrows the cache
_TILE_ROWS = 64
_MOST_COLUMNS_TAKEN_SINGLY = 16  # short rows are slow to gather and to compute with


class DenseBlock(Block):
    def __init__(self, values: np.ndarray, compiled: bool | None = None) -> None:
        self.values = values
        self.shape = values.shape
        self.dense_entries = values.shape[1]
        self.compiled = values.size >= _CELLS_WORTH_COMPILING if compiled is None else compiled

    def _like(self, values: np.ndarray) -> Self:
        return type(self)(values, self.compiled)

    @property
    def by_columns(self) -> bool:
        """Whether the values of a column lie closer together than those of a row."""
        return self.shape[1] > 1 and abs(self.values.strides[0]) < abs(self.values.strides[1])

    def take(self, rows: slice | np.ndarray) -> Self:
        if isinstance(rows, slice):
            return self._like(self.values[rows])
        if self.values.flags.c_contiguous:
            return self._like(self.values.take(rows, axis=0))
        if self.by_columns and self.shape[1] <= _MOST_COLUMNS_TAKEN_SINGLY:
            return self._like(np.stack([column[rows] for column in self.values.T]).T)
        return self._like(self.values[rows])

    def select(self, columns: np.ndarray) -> Self:
        if self.values.flags.c_contiguous:
            return self._like(self.values.take(columns, axis=1))
        return self._like(self.values[:, columns])

    def stack(self, others: Sequence[Self]) -> Self:
        return self._like(np.concatenate([block.values for block in (self, *others)]))

    def shifted(self, shift: np.ndarray | None) -> Self:
        if shift is not None:
            return self._like(self.values - shift)
        return self if self.values.dtype == np.float64 else self._like(self.to_dense())

    def map_values(self, function: Callable[[np.ndarray, Any], np.ndarray]) -> Self:
        return self._like(function(self.to_dense(), slice(None)))

    def product(self, coefficients: np.ndarray) -> np.ndarray:
        values, outputs = self.to_dense(), coefficients.shape[1]
        if (tiles := _tiles(values, outputs)) is None:
            return coefficients.T @ values.T
        raw, tiled = np.empty((outputs, len(values))), len(tiles) * _TILE_ROWS
        np.matmul(coefficients.T, tiles.swapaxes(1, 2), out=_by_tile(raw[:, :tiled]))
        raw[:, tiled:] = coefficients.T @ values[tiled:].T
        return raw

    def transposed_product(self, values: np.ndarray) -> np.ndarray:
        matrix = self.to_dense()
        if (tiles := _tiles(matrix, len(values))) is None:
            return (values @ matrix).T
        tiled = len(tiles) * _TILE_ROWS
        parts = _by_tile(values[:, :tiled]) @ tiles
        return (parts.sum(axis=0) + values[:, tiled:] @ matrix[tiled:]).T

    def grams(
        self,
        weights: np.ndarray | None,
        centre: np.ndarray,
        targets: np.ndarray | None = None,
        precision: type = np.float64,
    ) -> np.ndarray:
        targets = np.empty((0, self.shape[0])) if targets is None else targets
        wide = self.shape[1] * np.dtype(precision).itemsize > _ROW_BYTES_FOR_BLAS
        if self.compiled and not (wide and (weights is None or weights.all())):
            from lineate.blocks.gram_kernel import weighted_grams

            return weighted_grams(self, weights, centre, targets, precision)
        columns = self.augmented(centre, targets, precision if wide else np.float64)
        if weights is None:
            return (columns @ columns.T)[None]
        if len(columns) <= 2 * len(weights) and len(columns) ** 2 * self.shape[0] < 4e6:
            return _grams_from_pairs(columns, weights)
        grams = np.empty((len(weights), len(columns), len(columns)), columns.dtype)
        for gram, roots in zip(grams, np.sqrt(weights, dtype=columns.dtype), strict=True):
            weighted = columns * roots
            np.matmul(weighted, weighted.T, out=gram)
        return grams

    def augmented(
        self, centre: np.ndarray, targets: np.ndarray, precision: type = np.float64
    ) -> np.ndarray:
        """[X − centre, targetsᵀ, 1]ᵀ."""
        rows, width = self.shape
        long_rows = width > 256 and not self.by_columns  # which are slow to transpose
        shape = width + len(targets) + 1, rows
        columns: np.ndarray = np.empty(shape, precision, "F" if long_rows else "C")
        np.subtract(self.values.T, centre[:, None], out=columns[:width])
        columns[width:-1] = targets
        columns[-1] = 1.0
        return columns

    def summarise(self, weights: np.ndarray | None, centre: np.ndarray) -> ColumnSummary:
        weights = np.ones((1, self.shape[0])) if weights is None else weights
        columns = self.flat_columns() if self.compiled else None
        if self.compiled and len(weights) == 1 and (columns or not self.by_columns):
            from lineate.blocks.dense_kernels import summarise_columns, summarise_rows

            sums, squares, reach = np.zeros((3, self.shape[1]))
            if columns:
                summarise_columns(*columns, weights[0], centre, sums, squares, reach)
            else:
                summarise_rows(self.for_kernels(), weights[0], centre, sums, squares, reach)
            return ColumnSummary(weights.sum(axis=1), sums[:, None], squares[:, None], reach)
        # NumPy reduces quickly only along a long contiguous axis.
        narrow = self.shape[1] < 32
        deviations = np.subtract(self.values.T, centre[:, None], order="C" if narrow else "K")
        sums = deviations @ weights.T
        deviations *= deviations
        reach = np.sqrt(deviations.max(axis=1, initial=0.0))
        return ColumnSummary(weights.sum(axis=1), sums, deviations @ weights.T, reach)

    def distances(self, centre: np.ndarray, scales: np.ndarray) -> np.ndarray:
        if self.compiled and ((columns := self.flat_columns()) or not self.by_columns):
            from lineate.blocks.dense_kernels import add_column_distances, row_distances

            distances = np.zeros(self.shape[0])
            if columns:
                add_column_distances(*columns, centre, scales, distances)
            else:
                row_distances(self.for_kernels(), centre, scales, distances)
            return distances
        deviations = self.values - centre
        deviations *= deviations
        return deviations @ scales

    def to_dense(self) -> np.ndarray:
        return self.values.astype(np.float64, copy=False)

    def for_kernels(self) -> np.ndarray:
        """The values in one of the two types that kernels are compiled for, rows contiguous."""
        keep_type = self.values.dtype == np.float32
        return read_only(np.ascontiguousarray(self.values, None if keep_type else np.float64))

    def flat_columns(self, types: Sequence[type] = (np.float64,)) -> tuple[np.ndarray, int] | None:
        """Contiguous columns as one vector and their spacing in it, which kernels can vectorise."""
        (rows, width), size = self.shape, self.values.itemsize
        if not self.values.size:
            return read_only(np.empty(0)), 0
        down, across = self.values.strides
        if self.values.dtype not in types or down != size or across < 0 or across % size:
            return None
        length = (width - 1) * across // size + rows
        return as_strided(self.values, (length,), (size,), writeable=False), across // size


def _grams_from_pairs(columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For many sets of weights, one product with every pair of columns beats one for each set."""
    size, start = len(columns), 0
    pairs, places = (
        np.empty((size * (size + 1) // 2, columns.shape[1])),
        np.empty((size, size), int),
    )
    for at, column in enumerate(columns):
        np.multiply(columns[at:], column, out=pairs[start : start + size - at])
        places[at, at:] = places[at:, at] = range(start, start + size - at)
        start += size - at
    return (weights @ pairs.T).take(places, axis=1)


def _tiles(values: np.ndarray, outputs: int) -> np.ndarray | None:
    """For a few outputs BLAS spends half its time repacking X, unless each product is small."""
    count, width = len(values) // _TILE_ROWS, values.shape[1]
    if not (1 < outputs <= 16 and count > 4 and 16 <= width <= 15_000 / outputs):
        return None
    if not values.flags.c_contiguous:
        return None
    return values[: count * _TILE_ROWS].reshape(count, _TILE_ROWS, width)


def _by_tile(values: np.ndarray) -> np.ndarray:
    return values.reshape(len(values), -1, _TILE_ROWS).swapaxes(0, 1)


def read_only(array: np.ndarray) -> np.ndarray:
    """Numba compiles again for read-only arrays, so kernels are always given those."""
    view = array.view()
    view.flags.writeable = False
    return view
