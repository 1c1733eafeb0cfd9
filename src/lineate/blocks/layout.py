"""From columns of numbers and of category codes to one block of terms."""

from collections.abc import Iterable, Sequence

import numpy as np

from lineate.blocks.base import Block
from lineate.blocks.dense import DenseBlock
from lineate.blocks.sparse import SparseBlock

_MOST_LEVELS_SPELT_OUT = 3  # so few ones and zeros are quicker to multiply than to look up


class Layout:
    """Terms follow the order of the columns: one for a number, and one for each chosen level."""

    def __init__(self, chosen: Iterable[np.ndarray | None]) -> None:
        """For each column: None if it is a number, or a mask of the levels that have a term."""
        self.width = 0
        self.places: list[int | np.ndarray] = []
        for mask in chosen:
            if mask is None:
                self.places.append(self.width)
            else:
                self.places.append(np.where(mask, self.width + np.cumsum(mask) - 1, -1))
            self.width += 1 if mask is None else int(mask.sum())

    def block(self, columns: Sequence[np.ndarray], rows: int, compiled: bool) -> Block:
        """Unless the table is large enough for `compiled` kernels, levels become 0/1 columns."""
        dense: list[tuple[int, np.ndarray]] = []
        coded = []
        for place, column in zip(self.places, columns, strict=True):
            if isinstance(place, int):
                dense.append((place, column))
            elif compiled and np.count_nonzero(place >= 0) > _MOST_LEVELS_SPELT_OUT:
                coded.append((place, column))
            else:
                dense += [(place[level], column == level) for level in np.flatnonzero(place >= 0)]
        values = np.empty((len(dense), rows))
        for target, (_, column) in zip(values, dense, strict=True):
            target[:] = column
        block = DenseBlock(values.T, compiled)
        if not coded:
            return block
        positions = np.array([place for place, _ in dense], np.intp)
        return SparseBlock.from_codes(block, positions, coded, self.width)
