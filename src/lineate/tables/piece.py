"""What the readers of every format have in common."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import field
from difflib import get_close_matches

import polars as pl

from lineate.errors import InputError
from lineate.metrics.evaluation import Notice
from lineate.runtime.classes import frozen
from lineate.tables.cells import as_text, make_cells
from lineate.tables.chunk import Chunk
from lineate.tables.options import MAX_COLUMNS, Kind, ReadOptions
from lineate.tables.profile import Habits
from lineate.tables.spelling import fold_name, tidy_name


@frozen
class Header:
    """One file's column names, and what else its first rows showed."""

    origin: str
    positions: dict[str, int]
    options: ReadOptions
    habits: Habits = field(default_factory=Habits)

    @property
    def decimal_point(self) -> bool:
        """Whether `1.234` can be taken at face value until the table shows otherwise."""
        given = self.options.decimal
        return given == "." if given else "," not in self.habits.decimal_marks

    def find(self, name: str) -> str:
        if (tidy := tidy_name(name)) in self.positions:
            return tidy
        folded = fold_name(name)
        fits = [other for other in self.positions if fold_name(other) == folded]
        if len(fits) == 1:
            return fits[0]
        names = list(self.positions)
        close = fits or get_close_matches(tidy, names)
        listed = ", ".join(repr(other[:60]) for other in close or names[:20])
        more = f" and {len(names) - 20:,} more" if len(names) > 20 else ""
        hint = f"Did you mean {listed}?" if close else f"Its columns are {listed}{more}."
        if tidy.isdigit() and not self.options.no_header:
            hint += " If its first row is data, add --no-header to number the columns 1, 2, ..."
        elif len(names) == 1:
            hint += " If that should be several columns, give the --separator."
        raise InputError(f"There is no column {name!r} in {self.origin}. {hint}")


@frozen
class Piece(ABC):
    """Consecutive rows that can be sent to another process and read there."""

    header: Header

    @abstractmethod
    def read(self, columns: Mapping[str, Kind]) -> Chunk:
        """Parse these columns and no others."""

    def _positions(self, columns: Iterable[str]) -> dict[str, int]:
        return {name: self.header.positions[self.header.find(name)] for name in columns}

    def _chunk(
        self,
        rows: int,
        series: Mapping[str, pl.Series],
        columns: Mapping[str, Kind],
        *,
        from_text: bool = False,
    ) -> Chunk:
        header = self.header
        na = tuple(map(tidy_name, header.options.na))
        cells, texts = {}, {}
        for name, kind in columns.items():
            column = series[name].alias(name)
            if kind == "text":
                texts[name] = as_text(column)
            else:
                cells[name] = make_cells(
                    column, kind, na, decimal_point=header.decimal_point, from_text=from_text
                )
        return Chunk(rows, cells, texts, header.origin, header.options, header.habits)


@frozen
class Part:
    """One opened file or frame. It has at least one piece, even with no rows."""

    pieces: Sequence[Piece]
    size: int
    notices: list[Notice]


def name_columns(labels: Sequence[object], origin: str) -> tuple[dict[str, int], list[Notice]]:
    """The position of each named column. A repeated name gets a number."""
    if len(labels) > MAX_COLUMNS:
        raise InputError(f"{origin} has {len(labels):,} columns; the limit is {MAX_COLUMNS:,}.")
    names = [tidy_name(label) for label in labels]
    taken, copies = set(names), Counter[str]()
    positions: dict[str, int] = {}
    for position, name in enumerate(names):
        unique = name
        while name in positions and unique in taken:
            copies[name] += 1
            unique = f"{name}_{copies[name] + 1}"
        if name:
            taken.add(unique)
            positions[unique] = position
    if not positions:
        raise InputError(f"There are no columns in {origin}.")
    if not copies:
        return positions, []
    first = next(iter(copies))
    message = f"Column names repeat in {origin}. Later ones get a number, as in '{first}_2'."
    return positions, [Notice("repeated_names", list(copies), message)]
