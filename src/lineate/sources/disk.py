"""Partitions spilled to a private temporary folder."""

import mmap
import pickle
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from lineate.errors import InputError
from lineate.sources.store import Other, Partition, Store

_ALIGNMENT = 64
_SMALLEST_MAPPED = 1 << 16


class DiskStore(Store[Partition]):
    """Arrays are written as they lie in memory and mapped back, so a pass copies nothing.

    The files go when the store does, or with `parent`, which the caller removes in any case.
    """

    def __init__(self, partitions: Iterable[Partition], parent: Path) -> None:
        self._parent = parent
        try:
            self._folder = Path(tempfile.mkdtemp(dir=parent))
            weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
            self._files = [self._write(*numbered) for numbered in enumerate(partitions)]
        except OSError as error:
            raise InputError(
                f"Cannot write temporary files in {parent.parent}: {error.strerror}. "
                "Free some space there, or set TMPDIR to another folder."
            ) from error

    def _write(self, number: int, partition: Partition) -> tuple[Path, list[slice]]:
        buffers: list[pickle.PickleBuffer] = []

        def keep_inline(buffer: pickle.PickleBuffer) -> bool:
            # A small array may end up in a summary, where it would keep its whole file mapped.
            if buffer.raw().nbytes < _SMALLEST_MAPPED:
                return True
            buffers.append(buffer)
            return False

        outline = pickle.dumps(partition, protocol=5, buffer_callback=keep_inline)
        path, spans = self._folder / str(number), []
        with path.open("wb") as file:
            for data in (memoryview(outline), *(buffer.raw() for buffer in buffers)):
                file.write(bytes(-file.tell() % _ALIGNMENT))
                spans.append(slice(file.tell(), file.tell() + len(data)))
                file.write(data)
        return path, spans

    def __iter__(self) -> Iterator[Partition]:
        for path, spans in self._files:
            with path.open("rb") as file:
                mapped = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
            outline, *buffers = (mapped[span] for span in spans)
            yield pickle.loads(outline, buffers=buffers)

    def map(self, function: Callable[..., Other], *columns: Sequence[Any]) -> Store[Other]:
        return DiskStore(map(function, self, *columns), self._parent)
