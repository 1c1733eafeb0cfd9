"""An open table, and the place where its parsed pieces are kept: memory, disk or a cluster."""

import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from operator import methodcaller
from pathlib import Path
from typing import Any

from lineate.errors import InputError
from lineate.model.options import Names, Resources
from lineate.runtime.classes import frozen
from lineate.runtime.memory import available_memory, memory_budget
from lineate.runtime.progress import announce
from lineate.sources import MemoryStore, Store
from lineate.sources.cluster import DaskStore, connect
from lineate.sources.disk import DiskStore
from lineate.tables import Chunk, Kind, Profile, ReadOptions, Schema, Table, open_table

_PROGRAM_BYTES = 300e6  # Python and the libraries, which count against the budget too
_COPIES = 4  # of the table, at the worst moment of a fit in memory
_PIECES_IN_BUDGET = 64
_PIECE_BYTES = (1 << 16, 32 << 20)


@frozen
class Workspace:
    table: Table
    keep: Callable[[Callable[..., Chunk], Sequence[Any]], Store[Chunk]]  # maps, and stores

    def read(
        self, kinds: Mapping[str, Kind], judge: Callable[[Profile], Schema]
    ) -> tuple[Store[Chunk], Schema]:
        """Parse these columns. That happens twice only if early pieces misled about a type."""
        chunks = self.keep(methodcaller("read", dict(kinds)), self.table.pieces)
        schema = judge(chunks.reduce(Chunk.profile))
        if schema.reread.items() - kinds.items():
            del chunks
            return self.read({**kinds, **schema.reread}, judge)
        return chunks, schema

    def look_up(self, name: str) -> str | None:
        """A column that the table need not have."""
        try:
            return self.table.find(name)
        except InputError:
            return None

    def find_all(self, names: Names) -> list[str]:
        """Columns from a list, or from "a,b" unless that is itself a column's name."""
        if isinstance(names, str):
            whole = names in self.table.names
            names = [names] if whole else [name for name in names.split(",") if name.strip()]
        return list(dict.fromkeys(self.table.find(str(name)) for name in names))


@contextmanager
def open_workspace(
    data: Any,
    reading: ReadOptions,
    resources: Resources,
    expected: Sequence[str],
    first_index: int | None = None,
) -> Iterator[Workspace]:
    announce("Reading")
    with ExitStack() as stack:
        budget = resources.budget or available_memory() // 2
        stack.enter_context(memory_budget(budget))
        size = min(max(budget // _PIECES_IN_BUDGET, _PIECE_BYTES[0]), _PIECE_BYTES[1])
        table = stack.enter_context(
            open_table(data, reading, piece_bytes=size, expected=expected, first_index=first_index)
        )
        if resources.scheduler:
            client = stack.enter_context(connect(resources.scheduler))
            yield Workspace(table, partial(DaskStore.build, client))
        elif _COPIES * table.size > max(budget - _PROGRAM_BYTES, budget / 4):
            folder = stack.enter_context(_scratch_folder())
            yield Workspace(table, lambda read, pieces: DiskStore(map(read, pieces), Path(folder)))
        else:
            yield Workspace(table, lambda read, pieces: MemoryStore(pieces).map(read))


def _scratch_folder() -> tempfile.TemporaryDirectory[str]:
    try:
        return tempfile.TemporaryDirectory(prefix="lineate-", ignore_cleanup_errors=True)
    except OSError as error:
        raise InputError(f"Cannot make a temporary folder: {error}. Set TMPDIR.") from error
