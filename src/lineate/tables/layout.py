"""Where the table is among the rows of a text file or a sheet."""

import re
from collections.abc import Sequence
from statistics import median_high

from lineate.errors import InputError
from lineate.metrics.evaluation import Notice
from lineate.runtime.classes import frozen
from lineate.tables.options import ReadOptions
from lineate.tables.piece import name_columns
from lineate.tables.profile import Habits
from lineate.tables.spelling import MISSING_TEXTS, NA, fold_name

Row = list[str]  # trimmed cells

HEAD_ROWS = 200

_NO_VALUE = {*MISSING_TEXTS, NA}
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")  # 1.234 says nothing about the decimal mark
_DECIMALS = re.compile(r"[-+]?(?:\d*|[\d.]+(?=,)|[\d,]+(?=\.))([.,])\d+")
_TOTAL = re.compile(
    r"(grand )?(totals?|totale|totaal|sum|summe|gesamt|合计|总计|合計|итого):?", re.IGNORECASE
)


@frozen
class Layout:
    first_row: int  # of the data
    width: int
    positions: dict[str, int]
    body: list[Row]  # the first data rows, all of the full width
    notices: list[Notice]

    def number_columns(self) -> dict[int, set[str]]:
        """The distinct cells, by position, of the columns that begin with nothing but numbers."""
        columns = enumerate(map(set, zip(*self.body, strict=True)))
        return {position: cells for position, cells in columns if _all_numbers(cells)}

    def is_footer(self, row: Row) -> bool:
        """Whether a row at the very end is a total or a remark instead of data."""
        filled = [cell for cell in row if cell]
        if len(filled) < 2:
            return len(row) == 1 < self.width and row[0].startswith(("```", "#"))
        repeated = any(filled[0] in other for other in self.body if other[: len(row)] != row)
        return bool(_TOTAL.fullmatch(filled[0])) and not repeated


def find_layout(
    rows: list[Row], origin: str, options: ReadOptions, expected: Sequence[str]
) -> Layout:
    """Find the header among the first rows, below any title."""
    if not any(map(any, rows)):
        raise InputError(f"There is no table in {origin}: it is empty.")
    if options.no_header:
        top = first_row = _first_data_row(rows)
        labels = [str(position + 1) for position in range(max(map(len, rows[top:])))]
    else:
        top = _header_row(rows, expected)
        first_row, labels = top + 1, rows[top]
    width = len(labels)
    body = [(row + [""] * width)[:width] for row in rows[first_row:] if any(row)]
    if not options.no_header and _looks_like_data(labels, body) and not _named(labels, expected):
        raise InputError(
            f"The first row of {origin} looks like data, not column names: "
            f"{', '.join(labels[:5])[:100]}. Add --no-header to number the columns 1, 2, ..."
        )
    positions, notices = name_columns(labels, origin)
    if title := next((row for row in rows[:top] if any(row)), None):
        notices.append(skipped("Text above the table", title, origin))
    unnamed = [at + 1 for at in range(width) if not labels[at] and any(row[at] for row in body)]
    if unnamed:
        listed = ", ".join(map(str, unnamed[:10]))
        message = f"Columns without a name are left out of {origin}: number {listed}."
        notices.append(Notice("unnamed_columns", [], message))
    return Layout(first_row, width, positions, body, notices)


def skipped(what: str, row: Row, origin: str) -> Notice:
    start = next(cell for cell in row if cell)[:60]
    return Notice("skipped_rows", [], f"{what} in {origin} is skipped. It starts with {start!r}.")


def count_expected(row: Row, expected: Sequence[str]) -> int:
    return len(set(map(fold_name, row)) & set(map(fold_name, expected))) if expected else 0


def find_habits(number_columns: dict[int, set[str]], *, semicolons: bool) -> Habits:
    cells = set().union(*number_columns.values())
    doubtful = set(filter(_GROUPED.fullmatch, cells))
    marks = {match[1] for match in map(_DECIMALS.fullmatch, cells - doubtful) if match}
    if semicolons and doubtful and not marks:
        marks = {".", ","}  # semicolons come from places where 1.234 is often a whole number
    return Habits(NA in cells, frozenset(marks))


def _filled(row: Row) -> int:
    return len(row) - row.count("")


def _usual_fill(rows: list[Row]) -> int:
    return median_high(_filled(row) for row in rows if any(row))


def _is_comment(row: Row) -> bool:
    return row[0].startswith(("# ", "```")) and not row[0].startswith("# of ")


def _first_data_row(rows: list[Row]) -> int:
    """Without a header only a lone text can be a title: a row with gaps is still data."""
    wide = _usual_fill(rows) > 1
    for index, row in enumerate(rows):
        title = wide and len(row) == 1 and not _NUMBER.fullmatch(row[0])
        if any(row) and not title and not _is_comment(row):
            return index
    return 0


def _header_row(rows: list[Row], expected: Sequence[str]) -> int:
    usual = _usual_fill(rows)
    used = [index for index, row in enumerate(rows) if any(row)]
    plain = [index for index in used if not _is_comment(rows[index])] or used
    full = next((index for index in plain if _filled(rows[index]) >= usual), plain[0])
    candidates = [at for at in used if at <= full or not any(map(_NUMBER.fullmatch, rows[at]))]
    wanted = set(map(fold_name, expected))

    def merit(index: int) -> tuple[int, int]:
        return len(wanted.intersection(map(fold_name, rows[index]))), min(
            _filled(rows[index]), usual
        )

    best = max(candidates, key=merit)
    if _named(rows[best], expected):
        return best
    # A header with unnamed columns is less full than the data row below it.
    above = full - 1
    gaps = above in plain and 2 * _filled(rows[above]) >= usual and len(rows[above]) > 1
    return above if gaps and _looks_like_data(rows[full], rows[full + 1 :]) else full


def _named(row: Row, expected: Sequence[str]) -> bool:
    """Whether a row has an expected name that could not be a mere column number."""
    numbers = {str(position + 1) for position in range(len(row))}
    return count_expected(row, [name for name in expected if name not in numbers]) > 0


def _all_numbers(cells: set[str]) -> bool:
    values = cells - _NO_VALUE
    return bool(values) and all(map(_NUMBER.fullmatch, values))


def _looks_like_data(row: Row, below: list[Row]) -> bool:
    """Whether every column of numbers has a number for a name, and not as in 2021, 2022, 2023."""
    heads = []
    for cell, *cells in zip(row, *(other for other in below if any(other)), strict=False):
        if cell not in _NO_VALUE and _all_numbers(set(cells)):
            if not _NUMBER.fullmatch(cell):
                return False
            heads.append(cell)
    if len(heads) > 2 and heads[0].isdecimal() and len(heads[0]) < 5:
        return heads != [str(int(heads[0]) + step) for step in range(len(heads))]
    return bool(heads)
