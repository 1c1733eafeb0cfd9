"""Partitions held by the workers of a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from lineate.errors import InputError, import_extra
from lineate.runtime.threads import serial, single_threaded_blas
from lineate.sources.store import Other, Partition, Store, Summary, merge_all

_FAN_IN = 8
_CONNECT_SECONDS = 5


class DaskStore(Store[Partition]):
    """Each partition is the result of a task, so the scheduler redoes it if its worker dies."""

    def __init__(self, client: Any, futures: Sequence[Any]) -> None:
        self.client, self.futures = client, list(futures)

    @classmethod
    def build(
        cls, client: Any, function: Callable[..., Partition], *columns: Sequence[Any]
    ) -> "DaskStore[Partition]":
        # Wrapped in partials, the arguments are opaque: Dask would search them for task keys.
        tasks = [partial(function, *arguments) for arguments in zip(*columns, strict=True)]
        return cls(client, client.map(_on_worker, tasks, pure=False))

    def __iter__(self) -> Iterator[Partition]:
        return (future.result() for future in self.futures)

    def _submit(self, function: Callable[..., Any], *columns: Sequence[Any]) -> list[Any]:
        return self.client.map(partial(_on_worker, function), self.futures, *columns, pure=False)

    def map(self, function: Callable[..., Other], *columns: Sequence[Any]) -> Store[Other]:
        return DaskStore(self.client, self._submit(function, *columns))

    def reduce(self, summarise: Callable[[Partition], Summary]) -> Summary:
        futures = self._submit(summarise)
        while len(futures) > 2 * _FAN_IN:
            groups = [futures[at : at + _FAN_IN] for at in range(0, len(futures), _FAN_IN)]
            futures = self.client.map(merge_all, groups, pure=False)
        return merge_all(self.client.gather(futures))


class DelayedStore(Store[Partition]):
    """Lazy partitions of a Dask collection, computed anew in each pass when there is no cluster."""

    def __init__(self, delayed: Sequence[Any]) -> None:
        self.delayed = list(delayed)

    def __iter__(self) -> Iterator[Partition]:
        return (partition.compute() for partition in self.delayed)

    def map(self, function: Callable[..., Other], *columns: Sequence[Any]) -> Store[Other]:
        lazy = import_extra("dask", "dask").delayed(partial(_on_worker, function), pure=False)
        return DelayedStore(list(map(lazy, self.delayed, *columns)))


def store_of(delayed: Sequence[Any]) -> Store[Any]:
    """Keep lazy partitions on the current cluster, if there is one."""
    try:
        client = import_extra("distributed", "dask").default_client()
    except ValueError:
        return DelayedStore(delayed)
    return DaskStore(client, client.compute(list(delayed)))


def _on_worker(function: Callable[..., Any], *arguments: Any) -> Any:
    # The cluster already runs one task on each core.
    with serial(), single_threaded_blas:
        return function(*arguments)


@contextmanager
def connect(address: str) -> Iterator[Any]:
    """A client of the scheduler at `address`, or for "local" of a cluster that ends with it."""
    distributed = import_extra("distributed", "dask")
    with ExitStack() as stack:
        if address == "local":
            address = stack.enter_context(
                distributed.LocalCluster(
                    host="127.0.0.1",
                    threads_per_worker=1,
                    dashboard_address=None,
                    silence_logs="CRITICAL",
                    scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
                )
            )
        try:
            client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
        yield stack.enter_context(client)
