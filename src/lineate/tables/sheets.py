"""Excel workbooks."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import polars as pl

from lineate.errors import InputError
from lineate.metrics.evaluation import Notice
from lineate.runtime.classes import frozen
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


@frozen
class SheetPiece(Piece):
    cells: pl.DataFrame  # all text, because a typed read would turn stray texts into nulls
    commas: bool  # some text cell may have a decimal comma

    def read(self, columns: Mapping[str, Kind]) -> Chunk:
        series = {name: self.cells.to_series(at) for name, at in self._positions(columns).items()}
        for name, texts in series.items():
            if columns[name] in ("auto", "number") and not self.commas:
                with suppress(pl.exceptions.InvalidOperationError):
                    series[name] = texts.cast(pl.Float64)
        return self._chunk(self.cells.height, series, columns)


def open_workbook(file: File, options: ReadOptions, expected: Sequence[str]) -> Part:
    import fastexcel

    try:
        book = fastexcel.read_excel(file.read(0, file.size))
        name, texts, notices = _choose_sheet(book, file.origin, options.sheet, expected)
        cells = _with_full_precision(book, name, texts)
        commas = options.decimal == "," or any(text.str.contains(r"\d,\d").any() for text in cells)
        if commas:
            cells = _with_clear_decimals(book, name, cells)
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
    piece = SheetPiece(Header(file.origin, layout.positions, options, habits), cells, commas)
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


def _with_clear_decimals(book: "ExcelReader", name: str, texts: pl.DataFrame) -> pl.DataFrame:
    """A typed 1.234 may mean 1234, but a stored one cannot, so spell that as 1.2340."""
    # Only stored numbers, and no texts, convert to booleans.
    stored = book.load_sheet(name, header_row=None, dtypes="boolean").to_polars()
    return pl.DataFrame(
        text.str.replace(r"^-?[1-9]\d{0,2}\.\d{3}$", "${0}0").zip_with(flag.is_not_null(), text)
        for text, flag in zip(texts, stored, strict=True)
    )
