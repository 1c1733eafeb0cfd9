"""Opening files or a frame as one table."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from lineate.errors import InputError
from lineate.metrics.evaluation import Notice
from lineate.runtime.classes import frozen
from lineate.tables.delimited import open_delimited
from lineate.tables.files import File, as_utf8, fetch
from lineate.tables.frames import open_frame, open_parquet
from lineate.tables.libsvm import LibsvmPiece, find_first_index, looks_like_libsvm, open_libsvm
from lineate.tables.options import ReadOptions
from lineate.tables.piece import Part, Piece
from lineate.tables.sheets import open_workbook

_SIGNATURES = {b"PAR1": "parquet", b"PK\x03\x04": "xlsx", b"\xd0\xcf\x11\xe0": "xlsx"}


@frozen
class Table:
    pieces: list[Piece]  # never empty
    size: int  # roughly the bytes that the parsed table takes
    paths: list[Path]
    notices: list[Notice]
    first_index: int | None = None  # of a LIBSVM file: the index that stands for column 0

    @property
    def names(self) -> list[str]:
        return list(self.pieces[0].header.positions)

    @property
    def sparse(self) -> bool:
        return self.first_index is not None

    def find(self, name: str) -> str:
        """The column that a user means by `name`."""
        return self.pieces[0].header.find(name)


@contextmanager
def open_table(
    data: Any,
    options: ReadOptions,
    *,
    piece_bytes: int,
    expected: Sequence[str] = (),
    first_index: int | None = None,
) -> Iterator[Table]:
    """Open a path, "-" for standard input, a list of paths, or a pandas or Polars frame.

    `expected` names help to tell the header from a title. `first_index` is that of the LIBSVM
    table a model was fitted on: a new file that happens to lack feature 0 cannot show it.
    """
    names = [data] if isinstance(data, str | os.PathLike) else data
    if not isinstance(names, list | tuple):
        part = open_frame(data, options, piece_bytes)
        yield Table(list(part.pieces), part.size, [], part.notices)
        return
    if not names or not all(isinstance(name, str | os.PathLike) for name in names):
        raise InputError("A list of data must hold one or more paths.")
    with ExitStack() as cleanup:
        parts = [
            _open_file(fetch(name, cleanup), options, piece_bytes, expected, cleanup)
            for name in names
        ]
        table = Table(
            pieces=[piece for part in parts for piece in part.pieces],
            size=sum(part.size for part in parts),
            paths=[Path(name).expanduser() for name in names if str(name) != "-"],
            notices=[notice for part in parts for notice in part.notices],
        )
        yield _with_first_index(table, first_index)


def _open_file(
    file: File, options: ReadOptions, piece_bytes: int, expected: Sequence[str], cleanup: ExitStack
) -> Part:
    form = options.format or _SIGNATURES.get(file.read(0, 4))
    if form == "parquet":
        return open_parquet(file, options, piece_bytes)
    if form == "xlsx":
        return open_workbook(file, options, expected)
    file = as_utf8(file, options.encoding, cleanup)
    if form == "libsvm" or (not form and not options.separator and looks_like_libsvm(file.read())):
        return open_libsvm(file, options, piece_bytes)
    return open_delimited(file, options, piece_bytes, expected)


def _with_first_index(table: Table, first_index: int | None) -> Table:
    sparse = [piece for piece in table.pieces if isinstance(piece, LibsvmPiece)]
    if not sparse:
        return table
    if len(sparse) < len(table.pieces):
        raise InputError("LIBSVM files cannot be read together with files of other formats.")
    if first_index is None:
        first_index = find_first_index(sparse)
    pieces: list[Piece] = [replace(piece, first_index=first_index) for piece in sparse]
    return replace(table, pieces=pieces, first_index=first_index)
