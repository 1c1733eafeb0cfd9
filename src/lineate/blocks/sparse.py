"""Compressed rows, optionally beside some dense columns.

This one layout holds SciPy matrices, numbers with category codes, and dense arrays that are mostly
zero. Category codes are stored as column positions with no values, so their products are look-ups
and their Gram matrices are cross-tabulations.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from types import ModuleType
from typing import Any, Self

import numpy as np

from lineate.blocks.base import Block, ColumnSummary
from lineate.blocks.dense import DenseBlock, read_only
from lineate.runtime.classes import frozen


def _kernels() -> ModuleType:
    from lineate.blocks import sparse_kernels

    return sparse_kernels


@frozen
class SparseBlock(Block):
    starts: np.ndarray  # int64: row i is entries starts[i] to starts[i + 1]
    columns: np.ndarray  # int32, ascending within a row, and never one of `positions`
    values: np.ndarray | None  # float64; None stands for all ones
    width: int
    dense: DenseBlock
    positions: np.ndarray  # ascending: where the dense columns stand among all the columns
    ideal_bytes = 8 << 20  # with so little work in each NumPy call, threads would wait for the GIL

    @classmethod
    def from_scipy(cls, matrix: Any) -> Self:
        matrix = matrix.tocsr()
        if not matrix.has_canonical_format:
            matrix = matrix.astype(np.float64)  # a copy, whose sums cannot wrap around
            matrix.sum_duplicates()
        return cls(
            matrix.indptr.astype(np.int64),
            np.ascontiguousarray(matrix.indices, np.int32),
            np.ascontiguousarray(matrix.data, np.float64),
            matrix.shape[1],
            DenseBlock(np.empty((matrix.shape[0], 0))),
            np.empty(0, np.intp),
        )

    @classmethod
    def from_codes(
        cls,
        dense: DenseBlock,
        positions: np.ndarray,
        coded: Sequence[tuple[np.ndarray, np.ndarray]],
        width: int,
    ) -> Self:
        """Each category has the column of each level, or −1 for none, and each row's level.

        The levels −1 and −2 have no column either.
        """
        places = np.concatenate([np.append([-1, -1], places) for places, _ in coded])
        offsets = np.cumsum([2, *(len(places) + 2 for places, _ in coded)])
        codes = np.stack([levels for _, levels in coded])
        starts, columns = np.empty(dense.shape[0] + 1, np.int64), np.empty(codes.size + 1, np.int32)
        _kernels().compress_codes(codes, places, offsets, starts, columns)
        return cls(starts, columns[: starts[-1]], None, width, dense, positions)

    @classmethod
    def repack(cls, block: Block, positions: np.ndarray) -> Self:
        """The same matrix, with just the columns at `positions` stored densely."""
        rows, width = block.shape
        dense = DenseBlock(np.asfortranarray(block.select(positions).to_dense()), compiled=True)
        compressed = np.ones(width, bool)
        compressed[positions] = False
        if isinstance(block, DenseBlock):
            starts, columns = np.empty(rows + 1, np.int64), np.empty(rows * width + 1, np.int32)
            values = np.empty(len(columns))
            _kernels().compress_rows(block.for_kernels(), compressed, starts, columns, values)
            used = slice(starts[-1])
            return cls(starts, columns[used].copy(), values[used].copy(), width, dense, positions)
        renumbering = np.where(compressed, np.arange(width), -1)
        rest = cls.from_scipy(block.to_sparse())._renumber(renumbering)
        return replace(rest, dense=dense, positions=positions)

    @property
    def shape(self) -> tuple[int, int]:  # type: ignore[override]
        return len(self.starts) - 1, self.width

    @property
    def dense_entries(self) -> float:  # type: ignore[override]
        return len(self.positions)

    @property
    def sparse_entries(self) -> float:  # type: ignore[override]
        return len(self.columns) / max(len(self.starts) - 1, 1)

    @property
    def entries(self) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """The compressed part for kernels. Unsigned indices spare Numba a test for negatives."""
        return (
            read_only(self.starts.view(np.uint64)),
            read_only(self.columns.view(np.uint32)),
            None if self.values is None else read_only(self.values),
        )

    def take(self, rows: slice | np.ndarray) -> Self:
        used: slice | np.ndarray
        if isinstance(rows, slice):
            first, last, _ = rows.indices(self.shape[0])
            used = slice(self.starts[first], self.starts[last])
            starts = self.starts[first : last + 1] - used.start
        else:
            lengths = self.starts[rows + 1] - self.starts[rows]
            starts = np.concatenate([[0], np.cumsum(lengths)])
            used = np.repeat(self.starts[rows] - starts[:-1], lengths) + np.arange(starts[-1])
        values = None if self.values is None else self.values[used]
        dense = self.dense.take(rows)
        return type(self)(starts, self.columns[used], values, self.width, dense, self.positions)

    def _renumber(self, renumbering: np.ndarray) -> Self:
        """Move each compressed column to its new number, and drop those numbered −1."""
        columns = renumbering.astype(np.int32)[self.columns]
        kept = np.flatnonzero(columns >= 0)
        values = None if self.values is None else self.values[kept]
        starts = np.searchsorted(kept, self.starts)
        return replace(self, starts=starts, columns=columns[kept], values=values)

    def select(self, columns: np.ndarray) -> Self:
        renumbering = np.full(self.width, -1)
        renumbering[columns] = np.arange(len(columns))
        positions = renumbering[self.positions]
        return replace(
            self._renumber(renumbering),
            width=len(columns),
            dense=self.dense.select(np.flatnonzero(positions >= 0)),
            positions=positions[positions >= 0],
        )

    def stack(self, others: Sequence[Self]) -> Self:
        blocks: list[Any] = [self, *others]
        lengths = np.concatenate([[0], *(np.diff(block.starts) for block in blocks)])
        return replace(
            self,
            starts=np.cumsum(lengths),
            columns=np.concatenate([block.columns for block in blocks]),
            values=None if self.values is None else np.concatenate([b.values for b in blocks]),
            dense=self.dense.stack([block.dense for block in others]),
        )

    def shifted(self, shift: np.ndarray | None) -> Self:
        if shift is None:
            return self
        return replace(self, dense=self.dense.shifted(shift[self.positions]))

    def map_values(self, function: Callable[[np.ndarray, Any], np.ndarray]) -> Self:
        values = function(self._explicit_values(), self.columns)
        dense = DenseBlock(function(self.dense.to_dense(), self.positions))
        return replace(self, values=values, dense=dense)

    def _explicit_values(self) -> np.ndarray:
        return np.ones(len(self.columns)) if self.values is None else self.values

    def product(self, coefficients: np.ndarray) -> np.ndarray:
        raw = self.dense.product(coefficients[self.positions])
        _kernels().add_product(*self.entries, read_only(np.ascontiguousarray(coefficients)), raw)
        return raw

    def transposed_product(self, values: np.ndarray) -> np.ndarray:
        result = np.zeros((self.width, len(values)))
        _kernels().add_transposed(*self.entries, read_only(np.ascontiguousarray(values)), result)
        result[self.positions] = self.dense.transposed_product(values)
        return result

    def grams(
        self,
        weights: np.ndarray | None,
        centre: np.ndarray,
        targets: np.ndarray | None = None,
        precision: type = np.float64,
    ) -> np.ndarray:
        from lineate.blocks.gram_kernel import mixed_grams

        targets = np.empty((0, self.shape[0])) if targets is None else targets
        size = self.width + len(targets) + 1
        places = np.concatenate([self.positions, np.arange(self.width, size)])
        grams = np.zeros((1 if weights is None else len(weights), size, size))
        dense_grams, crosses = mixed_grams(
            self.dense, self.entries, weights, centre[self.positions], targets, grams
        )
        # Centring would fill the compressed columns, so it is applied to the result instead.
        unapplied = np.zeros(size)
        unapplied[: self.width] = centre
        unapplied[places] = 0.0
        for gram, cross, dense_gram in zip(grams, crosses, dense_grams, strict=True):
            cross[places] = dense_gram
            gram[:, places], gram[places] = cross, cross.T
            _kernels().centre_gram(gram, unapplied)
        return grams

    def summarise(self, weights: np.ndarray | None, centre: np.ndarray) -> ColumnSummary:
        weights = np.ones((1, self.shape[0])) if weights is None else weights
        dense = self.dense.summarise(weights, centre[self.positions])
        sums, squares = np.zeros((2, self.width, len(weights)))
        reach, weights = np.zeros(self.width), read_only(np.ascontiguousarray(weights))
        if self.values is None:
            _kernels().add_transposed(*self.entries, weights, sums)
            squares[:], reach[:] = sums, sums.any(axis=1)
        else:
            _kernels().add_summary(*self.entries, weights, sums, squares, reach)
        moved = centre[:, None] * dense.weight
        squares += centre[:, None] * (moved - 2 * sums)
        sums -= moved
        reach = np.maximum(reach, np.abs(centre))
        sums[self.positions], squares[self.positions] = dense.sums, dense.squares
        reach[self.positions] = dense.reach
        return ColumnSummary(dense.weight, sums, squares, reach)

    def distances(self, centre: np.ndarray, scales: np.ndarray) -> np.ndarray:
        distances = self.dense.distances(centre[self.positions], scales[self.positions])
        squared = self if self.values is None else replace(self, values=self.values**2)
        _kernels().add_product(*squared.entries, read_only(scales[:, None].copy()), distances[None])
        return distances

    def to_dense(self) -> np.ndarray:
        result = np.zeros(self.shape)
        rows = np.repeat(np.arange(self.shape[0]), np.diff(self.starts))
        result[rows, self.columns] = self._explicit_values()
        result[:, self.positions] = self.dense.values
        return result

    def to_sparse(self) -> Any:
        from scipy.sparse import csr_array

        starts = self.starts.astype(np.int32 if len(self.columns) < 2**31 else np.int64)
        matrix = csr_array((self._explicit_values(), self.columns, starts), self.shape)
        if not len(self.positions):
            return matrix
        dense = self.dense.to_sparse()
        columns = self.positions.astype(np.int32)[dense.indices]
        return matrix + csr_array((dense.data, columns, dense.indptr), self.shape)
