"""The parsed rows of one piece."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from lineate.runtime.classes import frozen
from lineate.tables.cells import Numbers, Texts
from lineate.tables.columns import ColumnType
from lineate.tables.options import ReadOptions
from lineate.tables.profile import Habits, Profile, tally_numbers, tally_texts

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@frozen
class Chunk:
    rows: int
    cells: dict[str, Numbers | Texts]
    texts: dict[str, pl.Series]
    origin: str
    options: ReadOptions
    habits: Habits
    sparse: "csr_array | None" = None  # the features of a LIBSVM file

    def profile(self) -> Profile:
        tallies = {
            name: tally_numbers(cells) if isinstance(cells, Numbers) else tally_texts(cells)
            for name, cells in self.cells.items()
        }
        width = 0 if self.sparse is None else self.sparse.shape[1]
        return Profile(tallies, [(self.origin, self.rows)], self.options, self.habits, width)

    def column(self, column: ColumnType) -> np.ndarray:
        """Float64 with NaN for missing, or integer codes into the levels, MISSING or UNSEEN.

        The array may be the chunk's own: copy it before writing to it.
        """
        return self.cells[column.name].to_array(column)

    def absent(self, column: ColumnType) -> np.ndarray:
        """Which rows of `column` are NaN, MISSING or UNSEEN."""
        return self.cells[column.name].absent(column)

    def text(self, name: str) -> pl.Series:
        """The cells of a column read as "text", as they were written."""
        return self.texts[name]
