"""Bounded summaries of cells that add up, in file order, to a summary of the table."""

from dataclasses import field
from itertools import islice

import numpy as np
import polars as pl

from lineate.runtime.classes import frozen
from lineate.tables.cells import Numbers, Texts
from lineate.tables.options import MAX_LEVELS, ReadOptions
from lineate.tables.spelling import NA, Readings, read_dates, read_numbers

MAX_EXAMPLES = 10

Examples = dict[str, int]  # the first few distinct texts of some sort, each with its first row


def _join(first: Examples, second: Examples, shift: int) -> Examples:
    later = {text: row + shift for text, row in second.items() if text not in first}
    return dict(islice((first | later).items(), MAX_EXAMPLES))


@frozen
class Habits:
    """How the number columns at the head of a file are written, whichever of them are read."""

    uses_na: bool = False
    decimal_marks: frozenset[str] = frozenset()

    def __or__(self, other: "Habits") -> "Habits":
        return Habits(self.uses_na or other.uses_na, self.decimal_marks | other.decimal_marks)


@frozen
class Fit:
    """How well a column reads as numbers, or as dates."""

    rows: int = 0
    strays: Examples = field(default_factory=dict)  # fit neither spelling
    doubts: Examples = field(default_factory=dict)  # fit both, with different values
    spellings: frozenset[str] = frozenset()  # those that some cell fits alone

    def join(self, other: "Fit", shift: int) -> "Fit":
        return Fit(
            self.rows + other.rows,
            _join(self.strays, other.strays, shift),
            _join(self.doubts, other.doubts, shift),
            self.spellings | other.spellings,
        )


@frozen
class Tally:
    """What the cells of one column look like."""

    filled: int  # cells that are neither missing nor NA
    number: Fit
    date: Fit
    units: Examples
    infinite: Examples
    uses_na: bool
    values: frozenset[str] | None = frozenset()  # None past the limit on levels
    distinct: int = 0  # exact while `values` is kept, and an upper bound after that
    declared: bool = False
    as_numbers: bool = False  # some chunk did not keep its texts
    assumed_point: bool = False

    def join(self, other: "Tally", shift: int) -> "Tally":
        values, distinct = None, self.distinct + other.distinct
        if self.values is not None and other.values is not None:
            values = self.values | other.values
            distinct = len(values)
        return Tally(
            self.filled + other.filled,
            self.number.join(other.number, shift),
            self.date.join(other.date, shift),
            _join(self.units, other.units, shift),
            _join(self.infinite, other.infinite, shift),
            self.uses_na or other.uses_na,
            values if distinct <= MAX_LEVELS else None,
            distinct,
            self.declared or other.declared,
            self.as_numbers or other.as_numbers,
            self.assumed_point or other.assumed_point,
        )


@frozen
class Profile:
    """The tallies of consecutive chunks. `a + b` describes `a` followed by `b`."""

    tallies: dict[str, Tally]
    files: list[tuple[str, int]]  # each file's name and rows
    options: ReadOptions
    habits: Habits
    sparse_width: int = 0

    @property
    def rows(self) -> int:
        return sum(rows for _, rows in self.files)

    def __add__(self, other: "Profile") -> "Profile":
        *before, (last, last_rows) = self.files
        (following, following_rows), *after = other.files
        joined = [*before, (last, last_rows + following_rows), *after]
        shift = self.rows
        return Profile(
            {name: tally.join(other.tallies[name], shift) for name, tally in self.tallies.items()},
            joined if last == following else self.files + other.files,
            self.options,
            self.habits | other.habits,
            max(self.sparse_width, other.sparse_width),
        )

    def locate(self, row: int) -> str:
        """Say where a zero-based row of the table is."""
        for name, rows in self.files:
            if row < rows:
                return f"data row {row + 1} of {name}"
            row -= rows
        raise IndexError(row)


def tally_numbers(cells: Numbers) -> Tally:
    values = cells.values
    present = np.ones(len(values), bool) if cells.ordinary else ~np.isnan(values)

    def first(mask: np.ndarray) -> Examples:
        if not mask.any():
            return {}
        row = int(mask.argmax())
        return {str(np.datetime64(int(values[row]), "D") if cells.dates else values[row]): row}

    fit, misfit = Fit(int(np.count_nonzero(present))), Fit(strays=first(present))
    return Tally(
        filled=fit.rows,
        number=misfit if cells.dates else fit,
        date=fit if cells.dates else misfit,
        units=dict.fromkeys([""], *misfit.strays.values()) if fit.rows else {},
        infinite={} if cells.ordinary else first(np.isinf(values)),
        uses_na=cells.uses_na,
        as_numbers=True,
        assumed_point=cells.from_text,
    )


def tally_texts(cells: Texts) -> Tally:
    is_na = (cells.values == NA).to_numpy()
    numbers = read_numbers(cells.values)
    values = numbers.choose(None)
    return Tally(
        filled=_count(cells, ~is_na),
        number=_fit(cells, numbers, is_na),
        date=_fit(cells, read_dates(cells.values), is_na),
        units={} if numbers.units is None else _examples(cells, ~np.isnan(values), numbers.units),
        infinite=_examples(cells, np.isinf(values), cells.values),
        uses_na=bool(is_na.any()),
        values=frozenset(cells.values.to_list()) if len(cells.values) <= MAX_LEVELS else None,
        distinct=len(cells.values),
        declared=cells.declared,
    )


def _count(cells: Texts, chosen: np.ndarray) -> int:
    """The rows that hold one of the chosen values: usually all of them, or none."""
    if chosen.all():
        return int(np.count_nonzero(cells.codes >= 0))
    return int(np.count_nonzero(np.append(chosen, False).take(cells.codes))) if chosen.any() else 0


def _fit(cells: Texts, readings: Readings, is_na: np.ndarray) -> Fit:
    first, second = readings.by_spelling.values()
    fits = {name: ~np.isnan(values) for name, values in readings.by_spelling.items()}
    either, both = np.logical_or(*fits.values()), np.logical_and(*fits.values())
    return Fit(
        rows=_count(cells, either),
        strays=_examples(cells, ~either & ~is_na, cells.values),
        doubts=_examples(cells, both & (first != second), cells.values),
        spellings=frozenset(name for name, fit in fits.items() if (fit & ~both).any()),
    )


def _examples(cells: Texts, chosen: np.ndarray, labels: pl.Series) -> Examples:
    """The first distinct labels of the chosen values."""
    codes = np.flatnonzero(chosen)
    if len(codes) and labels is not cells.values:
        codes = codes[labels.gather(codes).is_first_distinct().to_numpy()]
    rows = {int((cells.codes == code).argmax()): code for code in codes[:MAX_EXAMPLES].tolist()}
    return {labels[rows[row]]: row for row in sorted(rows)}
