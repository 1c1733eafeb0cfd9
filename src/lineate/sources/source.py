"""The rows of a problem, and the pass over them."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise
from typing import TypeVar

import numpy as np

from lineate.blocks import DenseBlock
from lineate.errors import InputError
from lineate.runtime.classes import frozen
from lineate.runtime.threads import ordered_map
from lineate.sources.rows import Rows, stack_rows
from lineate.sources.store import MemoryStore, Store, merge_all

Summary = TypeVar("Summary")
View = Callable[[Rows], Rows]

_MOST_TASKS = 32
_SAMPLED_BYTES = 200e6
_BYTES_PER_OUTPUT = 40  # a loss keeps about five arrays of raw predictions alive


@frozen
class Source:
    store: Store[Rows]
    n_rows: int
    n_columns: int
    dense_entries: float  # stored values in an average row
    sparse_entries: float
    views: tuple[View, ...] = ()  # applied to each block on its way to a pass

    @classmethod
    def of(cls, rows: Rows) -> "Source":
        block = rows.features
        return cls(MemoryStore([rows]), *block.shape, block.dense_entries, block.sparse_entries)

    @classmethod
    def over(cls, store: Store[Rows]) -> "Source":
        """Partitions must already know their `start`."""
        rows, dense, sparse, widths = store.reduce(_measure)
        return cls(store, rows, widths[0], dense / max(rows, 1), sparse / max(rows, 1))

    @property
    def in_memory(self) -> bool:
        return isinstance(self.store, MemoryStore)

    @property
    def row_bytes(self) -> float:
        return 8 * self.dense_entries + 12 * self.sparse_entries

    def reduce(
        self, summarise: Callable[[Rows], Summary], outputs: int = 1, summary_bytes: float = 0
    ) -> Summary:
        """One pass: summarise every block and merge in order.

        `outputs` is how many values `summarise` works out for each row, and `summary_bytes` the
        size of its result. Blocks are sized from these and the data, never from the thread count.
        """
        sizes = (self.row_bytes + _BYTES_PER_OUTPUT * outputs, summary_bytes)
        return self.store.reduce(partial(_reduce_partition, summarise, self.views, *sizes))

    def total_weight(self) -> float:
        return self.reduce(Rows.total_weight, summary_bytes=np.inf)

    def view(self, function: View) -> "Source":
        return replace(self, views=(*self.views, function))

    def select(self, columns: np.ndarray) -> "Source":
        """A view of the columns at these ascending positions."""
        if len(columns) == self.n_columns:
            return self
        narrowed = self.view(partial(_select, columns))
        dense_entries = min(self.dense_entries, len(columns))
        return replace(narrowed, n_columns=len(columns), dense_entries=dense_entries)

    def stored(self) -> "Source":
        """The same rows with the views applied once and for all."""
        return Source.over(self.store.map(partial(_apply, self.views))) if self.views else self

    def gather(self, choose: View, whole: bool = False) -> Rows:
        """What `choose` makes of each block, or each `whole` partition, joined in this process."""
        sizes = self.row_bytes + _BYTES_PER_OUTPUT, np.inf if whole else 0
        parts = partial(_reduce_partition, partial(_listed, choose), self.views, *sizes)
        # Many small parts would be slow to send, but joining twice is a waste in memory.
        return stack_rows(self.store.reduce(parts if self.in_memory else partial(_stacked, parts)))

    def sample(self, choose: View, sparing: bool) -> "Source":
        """What `choose` makes of the rows, as a source in this process.

        If it is `sparing` of memory it gets a few large blocks, whose results need no joining.
        """
        if not (sparing and self.in_memory and self.n_rows * self.row_bytes > _SAMPLED_BYTES):
            return Source.of(self.gather(choose))
        parts = self.reduce(partial(_listed, choose), summary_bytes=_SAMPLED_BYTES / 8)
        starts = accumulate(map(len, parts), initial=0)
        return Source.over(
            MemoryStore(replace(part, start=at) for part, at in zip(parts, starts, strict=False))
        )

    def collect(self) -> Rows:
        """All the rows in this process. A single partition in memory is not copied."""
        return stack_rows(list(self.partitions()))

    def partitions(self) -> Iterator[Rows]:
        """For the solvers that must see rows in sequence, or whole columns."""
        return (_apply(self.views, rows) for rows in self.store)

    def refuse_non_finite(self) -> InputError:
        """The error to raise when a pass gave NaN or infinity. Finding the place takes a pass."""
        found = self.reduce(_first_non_finite)
        if not found:
            return InputError("The values are too large to square in float64. Rescale them.")
        row, column, value = found[0]
        name = "NaN" if np.isnan(value) else "infinity"
        return InputError(f"Input X contains {name} at row {row}, column {column}.")


def _reduce_partition(
    summarise: Callable[[Rows], Summary],
    views: tuple[View, ...],
    row_bytes: float,
    summary_bytes: float,
    rows: Rows,
) -> Summary:
    size, ideal = len(rows) * row_bytes, rows.features.ideal_bytes

    if size <= ideal / 2 or size <= summary_bytes / 2:
        return _visit(summarise, views, rows)
    visit = partial(_visit, summarise, views)
    count = min(2 * int(np.ceil(size / max(ideal, 4 * summary_bytes) / 2)), len(rows))
    blocks = [slice(*ends) for ends in pairwise(_even_cuts(len(rows), count))]
    tasks = [blocks[a:b] for a, b in pairwise(_even_cuts(count, min(count, _MOST_TASKS)))]
    spread = ordered_map if rows.features.threaded else map
    return merge_all(spread(lambda task: merge_all(visit(rows.take(b)) for b in task), tasks))


@np.errstate(all="ignore")  # Non-finite input shows in the summaries, where callers look for it.
def _visit(summarise: Callable[[Rows], Summary], views: tuple[View, ...], rows: Rows) -> Summary:
    return summarise(_apply(views, rows) if views else rows)


def _even_cuts(length: int, parts: int) -> list[int]:
    return [length * part // parts for part in range(parts + 1)]


def _apply(views: tuple[View, ...], rows: Rows) -> Rows:
    for view in views:
        rows = view(rows)
    return rows


def _select(columns: np.ndarray, rows: Rows) -> Rows:
    return replace(rows, features=rows.features.select(columns))


def _listed(choose: View, rows: Rows) -> list[Rows]:
    return [choose(rows)]


def _stacked(parts: Callable[[Rows], list[Rows]], rows: Rows) -> list[Rows]:
    return [stack_rows(parts(rows))]


def _measure(rows: Rows) -> tuple[int, float, float, list[int]]:
    block, count = rows.features, len(rows)
    return count, count * block.dense_entries, count * block.sparse_entries, [block.shape[1]]


def _first_non_finite(rows: Rows) -> list[tuple[int, int, float]]:
    block = rows.features
    if isinstance(block, DenseBlock) and np.isfinite(block.values).all():
        return []
    entries = block.to_sparse().tocoo()
    bad = np.flatnonzero(~np.isfinite(entries.data))[:1]
    return [(rows.start + entries.row[at], entries.col[at], entries.data[at]) for at in bad]
