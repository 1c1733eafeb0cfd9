"""A sequence of partitions, wherever they are kept."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from typing import Any, Generic, TypeVar

from lineate.runtime.threads import ordered_map, thread_count

Partition = TypeVar("Partition")
Other = TypeVar("Other")
Summary = TypeVar("Summary")


def merge(first: Any, second: Any) -> Any:
    """Summaries merge by `+`, tuples of them place by place, and None is the empty summary."""
    if first is None or second is None:
        return second if first is None else first
    if isinstance(first, tuple):
        return tuple(map(merge, first, second))
    return first + second


def merge_all(summaries: Iterable[Summary]) -> Summary:
    return reduce(merge, summaries)


class Store(ABC, Generic[Partition]):
    @abstractmethod
    def __iter__(self) -> Iterator[Partition]:
        """Bring the partitions to this process, one at a time."""

    @abstractmethod
    def map(self, function: Callable[..., Other], *columns: Sequence[Any]) -> "Store[Other]":
        """Keep `function(partition, *values)` in the same kind of store, as the built-in `map`."""

    def reduce(self, summarise: Callable[[Partition], Summary]) -> Summary:
        """Summarise each partition where it lies, and merge the summaries in order."""
        return merge_all(map(summarise, self))


class MemoryStore(Store[Partition]):
    def __init__(self, partitions: Iterable[Partition]) -> None:
        self.partitions = list(partitions)

    def __iter__(self) -> Iterator[Partition]:
        return iter(self.partitions)

    def reduce(self, summarise: Callable[[Partition], Summary]) -> Summary:
        partitions = self.partitions
        if len(partitions) == 1:
            return summarise(partitions[0])
        # A few partitions go one at a time, so that each can have all the threads.
        each: Any = ordered_map if len(partitions) >= 2 * thread_count() else map
        return merge_all(each(summarise, partitions))

    def map(self, function: Callable[..., Other], *columns: Sequence[Any]) -> "Store[Other]":
        calls = list(zip(self.partitions, *columns, strict=True))
        return MemoryStore(ordered_map(lambda arguments: function(*arguments), calls))
