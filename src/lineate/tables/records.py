"""The records of delimited text: their separator, their ends, and their cells.

Polars parses well-formed text. The `csv` module, slower and more lenient, takes the head of each
file and whatever Polars rejects.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from math import ceil
from typing import Any, BinaryIO

from lineate.errors import InputError
from lineate.tables.files import File
from lineate.tables.layout import HEAD_ROWS
from lineate.tables.options import MAX_CELL_BYTES, MAX_LINE_BYTES
from lineate.tables.spelling import fold_name

WHITESPACE = " "


def split(lines: Iterable[str], separator: str, *, strict: bool = False) -> Any:
    """A `csv` reader that allows spaces around quoted cells."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_BYTES))
    if separator == WHITESPACE:
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    else:
        padding = re.compile(rf'" +(?={re.escape(separator)}|\r?$)')
        lines = (padding.sub('"', line) if '" ' in line else line for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def lines_of(text: str) -> list[str]:
    return io.StringIO(text, newline="").readlines()


def find_separator(lines: list[str], expected: Sequence[str]) -> str:
    """The separator that gives most rows the same number of cells.

    `csv.Sniffer` will not do: titles defeat it, and it takes decimal commas for separators.
    """
    if len(expected) == 1 and _is_only_name(expected[0], lines):
        return "\t"  # one column, whose cells may well hold commas and spaces
    agreement = {separator: _agreement(lines, separator) for separator in "\t;,|"}
    best = max(agreement, key=agreement.__getitem__)
    head = lines[:HEAD_ROWS]
    aligned = sum(bool(re.search(r"\d\.? {2,}-?\d", line)) for line in head) > len(head) / 2
    if agreement[best] < 0.5 or (best == "\t" and aligned):
        spaces = _agreement(lines, WHITESPACE)
        if spaces >= max(agreement[best], 0.7):
            return WHITESPACE
    return best if agreement[best] else ","


def _is_only_name(name: str, lines: list[str]) -> bool:
    """Whether the first line is this name alone, and not a title above a header that has it."""
    name, first, *below = map(fold_name, [name, *(lines[:10] or [""])])
    cell = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)")
    return first == name and not any(map(cell.search, below))


def _agreement(lines: list[str], separator: str) -> float:
    with suppress(csv.Error):
        widths = Counter(len(row) for row in islice(split(lines, separator), HEAD_ROWS) if row)
        several = {width: count for width, count in widths.items() if width > 1}
        return max(several.values(), default=0) / max(widths.total(), 1)
    return 0


def read_line(stream: BinaryIO, origin: str) -> bytes:
    line = stream.readline(MAX_LINE_BYTES + 1)
    if len(line) > MAX_LINE_BYTES:
        raise InputError(f"{origin} has a line over the limit of {MAX_LINE_BYTES:,} bytes.")
    return line


def cut(
    file: File, start: int, stop: int, piece_bytes: int, separator: str
) -> Iterator[tuple[int, int]]:
    """Byte ranges of up to about `piece_bytes` that end where records end."""
    if stop - start <= piece_bytes:
        yield start, stop
        return
    # Equal pieces, in fours, keep the threads busy to the end.
    count = 4 * ceil((stop - start) / (4 * piece_bytes))
    length = ceil((stop - start) / count)
    with file.open() as stream:
        stream.seek(start)
        while stop - start > length:
            quoted = _passes_a_quote(stream, length)
            rest = read_line(stream, file.origin)
            quoted = quoted or b'"' in rest
            cell = _open_cell(file.read(start, length) + rest, separator) if quoted else b""
            while cell and (line := read_line(stream, file.origin)):
                cell = _open_cell(cell + line, separator) if b'"' in line else cell + line
                if len(cell) > MAX_CELL_BYTES:
                    break  # reading the piece will report the quote that never closes
            if stream.tell() >= stop:
                break
            yield start, stream.tell()
            start = stream.tell()
    yield start, stop


def _passes_a_quote(stream: BinaryIO, length: int) -> bool:
    """Move on by `length` bytes, looking at them in parts that stay in the cache."""
    end = stream.tell() + length
    parts = iter(lambda: stream.read(min(end - stream.tell(), 1 << 18)), b"")
    found = any(b'"' in part for part in parts)
    stream.seek(end)
    return found


def _open_cell(block: bytes, separator: str) -> bytes:
    """The quoted cell that is still open at the end of some whole lines, if there is one."""
    # Counting quotes will not do, since an inch sign opens nothing. But a last quote that is not
    # doubled and follows an ordinary character leaves no cell open, and that is the usual case.
    before, quote, _ = block.replace(b'""', b"").rpartition(b'"')
    if not quote or before[-1:] not in b" \t\n" + separator.encode():
        return b""
    ends = re.escape(separator).encode() + (rb"\t\n" if separator == WHITESPACE else rb"\n")
    cells = re.match(rb'(?:(?: *"(?:[^"]++|"")*+"|(?! *"))[^%b]*+[%b])*+' % (ends, ends), block)
    return block[cells.end() :] if cells else b""
