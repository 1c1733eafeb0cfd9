"""Input as plain files that can be read at any offset, by way of temporary copies if need be."""

import codecs
import errno
import gzip
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from io import BufferedReader
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import IO, Any

from lineate.errors import InputError

HEAD_BYTES = 1 << 16


@dataclass(frozen=True)
class File:
    path: Path
    origin: str  # the name that the user knows it by
    size: int
    modified: int

    @classmethod
    def at(cls, path: Path, origin: str) -> "File":
        status = path.stat()
        return cls(path.resolve(), origin, status.st_size, status.st_mtime_ns)

    @contextmanager
    def open(self) -> Iterator[BufferedReader]:
        """Open the file, and refuse what was read if it is no longer the same."""
        with _reading(self.origin), self.path.open("rb") as stream:
            try:
                yield stream
            finally:
                if File.at(self.path, self.origin) != self:
                    raise InputError(f"{self.origin} changed while it was being read. Run again.")

    def read(self, start: int = 0, count: int = HEAD_BYTES) -> bytes:
        with self.open() as stream:
            stream.seek(start)
            return stream.read(count)


def fetch(name: str | Path, cleanup: ExitStack) -> File:
    """The bytes of a path or of standard input, unzipped."""
    path, origin = Path(name), "standard input" if str(name) == "-" else str(name)
    with _reading(origin):
        if str(name) == "-":
            file = _copy(sys.stdin.buffer, origin, cleanup)
        elif path.expanduser().is_file():
            file = File.at(path.expanduser(), origin)
        else:
            with path.open("rb") as pipe:
                file = _copy(pipe, origin, cleanup)
    if file.read(0, 2) != b"\x1f\x8b":
        return file
    with file.open() as stream, gzip.open(stream) as unzipped:
        return _copy(unzipped, origin, cleanup)


def as_utf8(file: File, encoding: str, cleanup: ExitStack) -> File:
    """The file in UTF-8, with a line feed at the end of each line."""
    if codecs.lookup(encoding).name not in ("utf-8", "utf-8-sig"):
        file = _recode(file, encoding, "", cleanup)
    head = file.read().rstrip(b"\r")
    if b"\0" in head[:4]:  # UTF-16 can be valid UTF-8
        raise _undecodable(file.origin, encoding)
    if head.count(b"\r") > head.count(b"\r\n"):
        file = _recode(file, "utf-8", None, cleanup)
    return file


def text_start(file: File) -> int:
    return len(codecs.BOM_UTF8) if file.read(0, 3) == codecs.BOM_UTF8 else 0


def decode(data: bytes, origin: str) -> str:
    with _reading(origin):
        return data.decode()


def _recode(file: File, encoding: str, newline: str | None, cleanup: ExitStack) -> File:
    with (
        _reading(file.origin, encoding),
        file.path.open(encoding=encoding, newline=newline) as text,
    ):
        return _copy(text, file.origin, cleanup)


def _copy(source: IO[Any] | gzip.GzipFile, origin: str, cleanup: ExitStack) -> File:
    path = Path(cleanup.enter_context(TemporaryDirectory(prefix="lineate-"))) / "table"
    with path.open("wb") as copy:
        while block := source.read(1 << 20):
            copy.write(block.encode() if isinstance(block, str) else block)
    return File.at(path, origin)


def _undecodable(origin: str, encoding: str) -> InputError:
    return InputError(
        f"{origin} is not {encoding} text. Give its encoding with --encoding; "
        "likely values are gbk, cp1252 and utf-16."
    )


@contextmanager
def _reading(origin: str, encoding: str = "UTF-8") -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise _undecodable(origin, encoding) from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{origin} is a damaged or incomplete gzip file: {error}.") from None
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise InputError(
                f"The disk is full: there is no room in {gettempdir()} for a working copy of "
                f"{origin}. Free some space, or set TMPDIR to a folder on another disk."
            ) from None
        raise InputError(f"Cannot read {origin}: {error.strerror or error}.") from None
