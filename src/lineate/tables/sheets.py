"""Excel workbooks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import polars as pl

from lineate.errors import InputError
from lineate.metrics.evaluation import Notice
from lineate.tables.chunk import Chunk
from lineate.tables.delimited import blank_rows
from lineate.tables.files import File
from lineate.tables.layout import HEAD_ROWS, Row, count_expected, find_habits, find_layout, skipped
from lineate.tables.options import Kind, ReadOptions
from lineate.tables.piece import Header, Part, Piece
from lineate.tables.profile import Habits
from lineate.tables.spelling import fold_name

if TYPE_CHECKING:
    from fastexcel import ExcelReader


@dataclass(frozen=True)
class SheetPiece(Piece):
    cells: pl.DataFrame  # all text, because a typed read would turn stray texts into nulls

    def read(self, columns: Mapping[str, Kind]) -> Chunk:
        series = {}
        for name, position in self._positions(columns).items():
            column = self.cells.to_series(position)
            series[name] = _with_numbers(column) if columns[name] in ("auto", "number") else column
        return self._chunk(self.cells.height, series, columns)


def _with_numbers(column: pl.Series) -> pl.Series:
    """A stored 1.234 is never 1234, whatever the text cells near it say of decimal marks."""
    numbers = column.cast(pl.Float64, strict=False)
    if numbers.null_count() == column.null_count():
        return numbers
    commas = column.str.contains(r"^[-+]?[\d.]+,\d+$").any()
    return column.str.replace(r"^(-?\d+\.\d{3})$", "${1}0") if commas else column


def open_workbook(file: File, options: ReadOptions, expected: Sequence[str]) -> Part:
    import fastexcel

    try:
        book = fastexcel.read_excel(file.read(0, file.size))
        name, texts, notices = _choose_sheet(book, file.origin, options.sheet, expected)
        cells = _with_full_precision(book, name, texts)
    except fastexcel.FastExcelError as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"{file.origin} cannot be read as an Excel workbook: {reason}") from None
    layout = find_layout(_rows(cells.head(HEAD_ROWS)), file.origin, options, expected)
    cells = cells.slice(layout.first_row)
    cells = cells.filter(~blank_rows(cells))
    if cells.height > 1 and layout.is_footer(last := _rows(cells.tail(1))[0]):
        cells = cells.head(-1)
        notices.append(skipped("A last row that is not data", last, file.origin))
    habits = Habits(find_habits(layout.number_columns(), semicolons=False).uses_na)
    piece = SheetPiece(Header(file.origin, layout.positions, options, habits), cells)
    return Part([piece], 8 * cells.height * cells.width, layout.notices + notices)


def _rows(cells: pl.DataFrame) -> list[Row]:
    return [[(cell or "").strip() for cell in row] for row in cells.iter_rows()]


def _choose_sheet(
    book: "ExcelReader", origin: str, wanted: str | None, expected: Sequence[str]
) -> tuple[str, pl.DataFrame, list[Notice]]:
    """The sheet asked for, or else the first table that has the most of the expected columns."""
    names = book.sheet_names if wanted is None else [_find_sheet(book.sheet_names, wanted, origin)]
    found = []
    for name in names:
        sheet = book.load_sheet(name, header_row=None, dtypes="string")
        cells = sheet.to_polars()
        matches = (count_expected(row, expected) for row in _rows(cells.head(HEAD_ROWS)))
        is_table = min(cells.shape) > 1
        merit = (cells.height > 0, sheet.visible == "visible", max(matches, default=0), is_table)
        found.append((merit, name, cells))
    _, name, cells = max(found, key=lambda entry: entry[0])
    others = [repr(other) for merit, other, _ in found if other != name and merit[-1]]
    message = f"Sheet {name!r} of {origin} is read. Use --sheet for {', '.join(others)}."
    return name, cells, [Notice("sheet", [], message)] if others else []


def _find_sheet(names: list[str], wanted: str, origin: str) -> str:
    known = {str(number): name for number, name in enumerate(names, 1)}
    known |= {fold_name(name): name for name in names}
    if fold_name(wanted) not in known:
        listed = ", ".join(map(repr, names))
        raise InputError(f"There is no sheet {wanted!r} in {origin}. --sheet can be {listed}.")
    return known[fold_name(wanted)]


def _with_full_precision(book: "ExcelReader", name: str, texts: pl.DataFrame) -> pl.DataFrame:
    """fastexcel rounds numbers to nine decimals when it gives them as text."""
    numbers = book.load_sheet(name, header_row=None, dtypes="float").to_polars()
    return pl.DataFrame(
        number.cast(pl.String)
        .zip_with((text.cast(pl.Float64, strict=False) != number).fill_null(False), text)
        .str.strip_suffix(" 00:00:00")
        for text, number in zip(texts, numbers, strict=True)
    )
