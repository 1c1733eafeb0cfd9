"""CSV, TSV and whitespace-separated text."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import polars as pl

from lineate.errors import InputError
from lineate.runtime.classes import frozen
from lineate.tables.chunk import Chunk
from lineate.tables.files import HEAD_BYTES, File, decode, text_start
from lineate.tables.layout import HEAD_ROWS, Layout, Row, find_habits, find_layout, skipped
from lineate.tables.options import MAX_CELL_BYTES, Kind, ReadOptions
from lineate.tables.piece import Header, Part, Piece
from lineate.tables.profile import Habits
from lineate.tables.records import WHITESPACE, cut, find_separator, lines_of, read_line, split
from lineate.tables.spelling import NA

_PLAIN = re.compile(r"[-+.0-9eE]*|NA")
_FEWEST_HEAD_LINES = 12


@frozen
class TextPiece(Piece):
    file: File
    start: int
    stop: int
    separator: str
    width: int
    plain: frozenset[int]  # columns that begin with numbers Polars can parse by itself

    def read(self, columns: Mapping[str, Kind]) -> Chunk:
        positions = self._positions(columns)
        texts = {positions[name] for name in columns if columns[name] not in ("auto", "number")}
        wanted = set(positions.values())
        frame, uses_na = self._frame(wanted, (wanted & self.plain) - texts)
        series = {column.name: column for column in frame}
        named = {name: series[str(position)] for name, position in positions.items()}
        chunk = self._chunk(frame.height, named, columns, from_text=True)
        return replace(chunk, habits=chunk.habits | Habits(uses_na))

    def _frame(self, wanted: set[int], numbers: set[int]) -> tuple[pl.DataFrame, bool]:
        data = self.file.read(self.start, self.stop - self.start)
        separator = self.separator
        # Polars would take a quote after a space for an ordinary character.
        if separator != WHITESPACE and not self._has_padded_quotes(data):
            with suppress(pl.exceptions.PolarsError):
                return self._parse(data, separator, wanted, numbers)
        return self._parse(self._rewrite(data), ",", wanted, numbers)

    def _has_padded_quotes(self, data: bytes) -> bool:
        if b'"' not in data or b' "' not in data:  # far quicker than the pattern
            return False
        return bool(re.search(rb'[%b\n] +"' % re.escape(self.separator).encode(), b"\n" + data))

    def _parse(
        self, data: bytes, separator: str, wanted: set[int], numbers: set[int]
    ) -> tuple[pl.DataFrame, bool]:
        """The columns, with numbers parsed if they all can be, and whether those use NA."""
        for na in (None, NA) if numbers else ():
            with suppress(pl.exceptions.ComputeError):
                frame = self._columns(data, separator, wanted, numbers, na)
                return self._without_blank_rows(frame, data, separator), na is not None
        frame = self._columns(data, separator, wanted, set(), None)
        return self._without_blank_rows(frame, data, separator), False

    def _columns(
        self, data: bytes, separator: str, wanted: set[int], numbers: set[int], na: str | None
    ) -> pl.DataFrame:
        # Polars overlooks surplus cells when it reads only some columns, so ask for one more.
        surplus = str(self.width)
        types = {
            str(at): pl.Float64 if at in numbers else pl.String for at in range(self.width + 1)
        }
        frame = pl.read_csv(
            data,
            has_header=False,
            separator=separator,
            schema=types,
            columns=sorted({*(wanted or {0}), self.width}),
            null_values=dict.fromkeys(map(str, numbers), na) if na else None,
            missing_columns="insert",
            extra_columns="ignore",
            truncate_ragged_lines=True,
            raise_if_empty=False,
        )
        if (frame[surplus].drop_nulls().str.strip_chars() != "").any():
            raise pl.exceptions.ShapeError("a row has more cells than the header")
        return frame.drop(surplus)

    def _without_blank_rows(self, frame: pl.DataFrame, data: bytes, separator: str) -> pl.DataFrame:
        if not blank_rows(frame).any():
            return frame
        # A row that is empty only in the wanted columns is still a row.
        whole = self._columns(data, separator, set(range(self.width)), set(), None)
        return frame.filter(~blank_rows(whole))

    def _rewrite(self, data: bytes) -> bytes:
        """The same records as well-formed CSV."""
        reader = split(lines_of(decode(data, self.file.origin)), self.separator, strict=True)
        output, line = io.StringIO(), 1
        writer = csv.writer(output)
        try:
            for row in reader:
                if any(cell.strip() for cell in row[self.width :]):
                    raise InputError(
                        f"{self._locate(line)} has {len(row)} cells, but the table has "
                        f"{self.width} columns. Put quotes around cells that hold "
                        f"{self.separator!r}, or give the right --separator."
                    )
                writer.writerow(row[: self.width])
                line = reader.line_num + 1
        except csv.Error:
            raise _quote_error(self._locate(line)) from None
        return output.getvalue().encode()

    def _locate(self, line: int) -> str:
        for start in range(0, self.start, 1 << 22):
            line += self.file.read(start, min(1 << 22, self.start - start)).count(b"\n")
        return f"Line {line} of {self.file.origin}"


def blank_rows(frame: pl.DataFrame) -> pl.Series:
    """Which rows have nothing but spaces."""
    blank = pl.repeat(True, frame.height, eager=True)
    for column in sorted(
        frame, key=lambda column: (column.dtype == pl.String, column.null_count())
    ):
        if column.dtype == pl.String:
            blank &= column.str.strip_chars().fill_null("") == ""
        else:
            blank &= column.is_null()
        if not blank.any():
            break
    return blank


def open_delimited(
    file: File, options: ReadOptions, piece_bytes: int, expected: Sequence[str]
) -> Part:
    start = text_start(file)
    lines = _head(file, start)
    separator = options.delimiter
    if lines and (hint := re.fullmatch(r'"?sep=([ -~\t])"?\s*', lines[0])):  # Excel's convention
        separator = separator or hint[1]
        start += len(lines.pop(0).encode())
    separator = separator or find_separator(lines, expected)
    rows, ends = _head_rows(lines, separator, file.origin)
    _make_room_for_row_names(rows, lines)
    layout = find_layout(rows, file.origin, options, expected)
    start += len("".join(lines[: ends[layout.first_row]]).encode())
    stop, footer = _find_end(file, start, separator, layout)

    numbers = layout.number_columns()
    habits = find_habits(numbers, semicolons=separator == ";")
    header = Header(file.origin, layout.positions, options, habits)
    plain = frozenset(
        position
        for position, cells in numbers.items()
        if header.decimal_point and all(map(_PLAIN.fullmatch, cells))
    )
    pieces = [
        TextPiece(header, file, *span, separator, layout.width, plain)
        for span in cut(file, start, stop, piece_bytes, separator)
    ]
    row_bytes = sum(map(len, lines[: ends[-1]])) / len(rows)
    size = int((stop - start) * max(8 * layout.width / row_bytes, 1))
    notices = [skipped("A last row that is not data", footer, file.origin)] if footer else []
    return Part(pieces, size, layout.notices + notices)


def _head(file: File, start: int) -> list[str]:
    with file.open() as stream:
        stream.seek(start)
        data = stream.read(HEAD_BYTES) + read_line(stream, file.origin)
        for _ in range(_FEWEST_HEAD_LINES - data.count(b"\n")):
            data += read_line(stream, file.origin)
    return lines_of(decode(data, file.origin))


def _head_rows(lines: list[str], separator: str, origin: str) -> tuple[list[Row], list[int]]:
    """The first rows, and the number of lines that come before each row and after the last."""
    reader = split(lines, separator)
    rows, ends = [], [0]
    try:
        for row in islice(reader, HEAD_ROWS):
            rows.append([cell.strip() for cell in row])
            ends.append(reader.line_num)
    except csv.Error:
        raise _quote_error(f"Line {ends[-1] + 1} of {origin}") from None
    return rows, ends


def _make_room_for_row_names(rows: list[Row], lines: list[str]) -> None:
    """R's `write.table` starts each row with a quoted name that has no cell in the header."""
    body = [row for row in rows[1:-1] or rows[1:] if row]
    quoted = all(line.startswith('"') for line in lines[:2])
    longer = bool(body) and all(len(row) == len(rows[0]) + 1 for row in body)
    if quoted and longer and any(row[-1] for row in body):
        rows[0].insert(0, "")


def _find_end(file: File, start: int, separator: str, layout: Layout) -> tuple[int, Row | None]:
    """Where the data stops, and the row of totals or remarks that follows it."""
    tail_start = max(start, file.size - HEAD_BYTES)
    lines = file.read(tail_start).splitlines(keepends=True)
    stop, footer = file.size, None
    for line in reversed(lines[1:]):  # the first may be only the end of a line
        text = line.decode(errors="replace")
        row = [cell.strip() for cell in next(split([text], separator), [])]
        if text.count('"') % 2 or (any(row) and not layout.is_footer(row)):
            break
        footer = row if any(row) else footer
        stop -= len(line)
    return stop, footer


def _quote_error(place: str) -> InputError:
    return InputError(
        f"{place} has a quoted cell that does not end properly, or a cell over the limit of "
        f'{MAX_CELL_BYTES:,} bytes. Close the quote, and write a quote inside a cell as "".'
    )
