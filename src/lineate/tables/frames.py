"""Tables whose columns already have types: Parquet files, and pandas and Polars frames."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import polars as pl

from lineate.errors import InputError
from lineate.runtime.classes import frozen
from lineate.tables.chunk import Chunk
from lineate.tables.files import File
from lineate.tables.options import Kind, ReadOptions
from lineate.tables.piece import Header, Part, Piece, name_columns

_FRAME = "the frame"


@frozen
class FramePiece(Piece):
    frame: Any

    def read(self, columns: Mapping[str, Kind]) -> Chunk:
        series = {name: self._series(at) for name, at in self._positions(columns).items()}
        return self._chunk(len(self.frame), series, columns)

    def _series(self, position: int) -> pl.Series:
        if isinstance(self.frame, pl.DataFrame):
            return self.frame.to_series(position)
        return _from_pandas(self.frame.iloc[:, position])


@frozen
class ParquetPiece(Piece):
    file: File
    stored_names: list[str]
    start: int
    rows: int

    def read(self, columns: Mapping[str, Kind]) -> Chunk:
        stored = {name: self.stored_names[at] for name, at in self._positions(columns).items()}
        with _scan(self.file) as scan:
            wanted = pl.selectors.by_name(set(stored.values()))
            frame = scan.slice(self.start, self.rows).select(wanted).collect()
        return self._chunk(self.rows, {name: frame[stored[name]] for name in columns}, columns)


def open_frame(frame: Any, options: ReadOptions, piece_bytes: int) -> Part:
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    is_polars = isinstance(frame, pl.DataFrame)
    if not is_polars and not (hasattr(frame, "iloc") and hasattr(frame, "columns")):
        raise InputError(
            "The data must be a path, a list of paths, or a pandas or Polars frame, "
            f"not {type(frame).__name__}."
        )
    positions, notices = name_columns(list(frame.columns), _FRAME)
    header = Header(_FRAME, positions, options)
    rows = frame if is_polars else frame.iloc
    pieces = [
        FramePiece(header, rows[start : start + count])
        for start, count in _slices(len(frame), len(positions), piece_bytes)
    ]
    return Part(pieces, 8 * len(frame) * len(positions), notices)


def open_parquet(file: File, options: ReadOptions, piece_bytes: int) -> Part:
    with _scan(file) as scan:
        names = scan.collect_schema().names()
        rows = scan.select(pl.len()).collect().item()
    labels = ["" if name.startswith("__index_level_") else name for name in names]  # from pandas
    positions, notices = name_columns(labels, file.origin)
    header = Header(file.origin, positions, options)
    pieces = [
        ParquetPiece(header, file, names, *span) for span in _slices(rows, len(names), piece_bytes)
    ]
    return Part(pieces, 8 * rows * len(names), notices)


def _slices(rows: int, columns: int, piece_bytes: int) -> list[tuple[int, int]]:
    step = max(piece_bytes // (8 * columns), 1)
    return [(start, min(step, rows - start)) for start in range(0, max(rows, 1), step)]


@contextmanager
def _scan(file: File) -> Iterator[pl.LazyFrame]:
    with file.open():
        try:
            yield pl.scan_parquet(file.path, glob=False, hive_partitioning=False)
        except pl.exceptions.PolarsError as error:
            reason = str(error).splitlines()[0]
            raise InputError(f"{file.origin} cannot be read as Parquet: {reason}") from None


def _from_pandas(column: Any) -> pl.Series:
    """Convert through NumPy, since the converters of Polars and Narwhals need pyarrow."""
    dtype = column.dtype
    if dtype.kind in "mM":
        if getattr(dtype, "tz", None):
            column = column.dt.tz_convert(None)
        return pl.Series(column.to_numpy(dtype=f"{dtype.kind}8[us]"))
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
        return pl.Series(column.to_numpy(), nan_to_null=True)
    if dtype.kind == "f":
        return pl.Series(column.to_numpy(dtype=float, na_value=np.nan), nan_to_null=True)
    try:
        codes, values = column.factorize()
    except TypeError:  # cells such as lists have no hash
        codes, values = column.astype(str).factorize()
    texts = pl.Series([*map(str, values.tolist()), None], dtype=pl.String)
    if dtype.name == "category":
        texts = texts.cast(pl.Enum(texts.drop_nulls().unique()))
    elif dtype.kind in "iu":
        texts = texts.cast(pl.Int128)
    return texts.gather(codes)  # the code for missing is -1, which picks the None
