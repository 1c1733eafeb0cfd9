"""Output that is written whole or not at all, and is safe to open in a spreadsheet."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import polars as pl

from lineate.errors import InputError

PathName = str | os.PathLike[str]

_FORMULA = r"^(?:\s*[-+=@＝＋－＠](?s:.)|[\t\r])"
_NUMBER = r"^ *[-+]\p{Sc}?[.,]?[0-9][0-9.,]*(?:[eE][-+]?[0-9]+)?%? *$"


def check_output(path: PathName, inputs: Iterable[PathName] = ()) -> None:
    """Refuse a path that cannot or must not be written, before any work is done."""
    path = Path(path).expanduser()
    with _writing(path):
        if path.is_dir():
            raise InputError(f"Cannot write {path}: it is a folder. Give a file name.")
        if path.is_file() and any(os.path.exists(name) and path.samefile(name) for name in inputs):
            raise InputError(f"Cannot write {path}: it is one of the inputs. Choose another name.")
        if not path.exists() and not path.resolve().parent.is_dir():
            raise InputError(f"Cannot write {path}: the folder {path.parent} does not exist.")
        if not os.access(path if path.exists() else path.resolve().parent, os.W_OK):
            raise InputError(f"Cannot write {path}: permission denied.")


@contextmanager
def atomic_output(path: PathName, *, inputs: Iterable[PathName] = ()) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` only if the block finishes."""
    check_output(path, inputs)
    path = Path(path).expanduser()
    with _writing(path):
        if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
            with path.open("wb") as stream:
                yield stream
            return
        target = path.resolve()
        draft = target.with_name(f".lineate-{secrets.token_hex(8)}.part")
        try:
            with draft.open("xb") as stream:
                if target.exists():
                    shutil.copymode(target, draft)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def write_table(
    frames: Iterable[pl.DataFrame], path: PathName | None, *, inputs: Iterable[PathName] = ()
) -> None:
    """Write frames as one table: Parquet or TSV by suffix, else CSV. None is standard output."""
    if path is None:
        with _writing("standard output"):
            sys.stdout.flush()
            _write_text(frames, sys.stdout.buffer, ",")
            sys.stdout.buffer.flush()
        return
    suffix = Path(path).suffix.lower()
    with atomic_output(path, inputs=inputs) as stream:
        if suffix == ".parquet":
            _write_parquet(frames, stream)
        else:
            _write_text(frames, stream, "\t" if suffix == ".tsv" else ",")


def _write_text(frames: Iterable[pl.DataFrame], stream: BinaryIO, separator: str) -> None:
    for number, frame in enumerate(frames):
        if number == 0:
            header = pl.DataFrame([frame.columns], orient="row")
            stream.write(_safe_text(header, separator))
        stream.write(_safe_text(frame, separator))


def _safe_text(frame: pl.DataFrame, separator: str) -> bytes:
    """Rows as text, with an apostrophe before each cell that a spreadsheet would evaluate."""
    text = pl.col(pl.String, pl.Categorical, pl.Enum).cast(pl.String)
    formula = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
    safe = frame.with_columns(pl.when(formula).then("'" + text).otherwise(text).name.keep())
    return safe.write_csv(separator=separator, include_header=False).encode()


def _write_parquet(frames: Iterable[pl.DataFrame], stream: BinaryIO) -> None:
    # Polars cannot append to a Parquet file, but it can stream several files into one.
    with TemporaryDirectory(prefix="lineate-") as folder:
        parts = []
        for number, frame in enumerate(frames):
            parts.append(Path(folder, f"{number}.parquet"))
            frame.write_parquet(parts[-1], compression="lz4")
        table = pl.scan_parquet(parts, glob=False) if parts else pl.LazyFrame()
        table.sink_parquet(stream)


@contextmanager
def _writing(name: object) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise  # the reader has seen enough, as `head` does
    except OSError as error:
        raise InputError(f"Cannot write {name}: {error.strerror or error}.") from None
    except pl.exceptions.ComputeError as error:  # how the Parquet writer reports a full disk
        _, found, reason = str(error).partition("IO error: ")
        if not found:
            raise
        raise InputError(f"Cannot write {name}: {reason}.") from None
