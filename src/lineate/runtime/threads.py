"""One thread pool for the process, and the BLAS limit that goes with it."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_local = threading.local()


def thread_count() -> int:
    """The CPUs this process may use, capped by `OMP_NUM_THREADS`."""
    if getattr(_local, "serial", False):
        return 1
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    requested = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if requested.isdigit() and int(requested) > 0:
        return min(int(requested), allowed or 1)
    return allowed or 1


@contextmanager
def serial() -> Iterator[None]:
    """Keep the calling thread's work on that thread, where something else does the spreading."""
    previous = getattr(_local, "serial", False)
    _local.serial = True
    try:
        yield
    finally:
        _local.serial = previous


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    # A task that waited for other tasks of its own pool could deadlock, so nested work is serial.
    return ThreadPoolExecutor(threads, "lineate", lambda: setattr(_local, "serial", True))


def ordered_map(function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """`map` on the pool. Results come in order, and only a few are held at any time."""
    threads = thread_count() if len(items) > 1 else 1
    if threads == 1:
        yield from map(function, items)
        return
    pending: deque[Future[Result]] = deque()
    try:
        if len(items) <= threads:
            # Waking takes a thread as long as a short task, so the caller does one itself. The
            # pool is one short, as a spare thread would last have run on the caller's own core.
            pending.extend(_pool(threads - 1).submit(function, item) for item in items[1:])
            with serial():
                first = function(items[0])
            yield first
            items = []
        for item in items:
            pending.append(_pool(threads).submit(function, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def take_turns(
    prepare: Callable[[Item], Result],
    finish: Callable[[Result], None],
    items: Sequence[Item],
    threaded: bool,
) -> None:
    """`finish(prepare(item))` for each item, preparing side by side and finishing in order.

    One thread does both for an item, so that what it prepared is still in its cache.
    """
    if not threaded:
        for item in items:
            finish(prepare(item))
        return
    turns = [threading.Event() for _ in range(len(items) + 1)]

    def work(at: int) -> None:
        prepared = prepare(items[at])
        turns[at].wait()
        finish(prepared)
        turns[at + 1].set()

    turns[0].set()
    try:
        list(ordered_map(work, range(len(items))))
    finally:
        for turn in turns:  # After an error, no thread may be left waiting.
            turn.set()


@cache
def blas_libraries() -> Any:
    import scipy.linalg  # noqa: F401  SciPy has a BLAS of its own, which must be loaded to be found.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@cache
def _limit_on_nothing() -> Any:
    return blas_libraries().select(user_api=[]).limit()


def _set_blas_threads(counts: Sequence[int]) -> None:
    # Once a thread has set a count, threadpoolctl ignores all others until it leaves a limit.
    with _limit_on_nothing():
        for library, count in zip(blas_libraries().lib_controllers, counts, strict=True):
            library.set_num_threads(count)


class _SingleThreadedBlas:
    """Holds BLAS to one thread while any fit runs.

    BLAS threads would compete with the pool and make results depend on the thread count. The
    limit is process-wide, so the first fit to enter sets it and the last to leave restores it.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._usual: list[int] = []  # each library's threads

    def __enter__(self) -> None:
        with self._lock:
            if not self._holders:
                self._usual = [blas.get_num_threads() for blas in blas_libraries().lib_controllers]
                _set_blas_threads([1] * len(self._usual))
            self._holders += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._holders -= 1
            if not self._holders:
                _set_blas_threads(self._usual)

    @contextmanager
    def lifted(self) -> Iterator[None]:
        """Give BLAS its threads back for a large factorisation, if no other fit is running.

        The last digits may then depend on the thread count, so no coefficient may come of it.
        """
        with self._lock:
            if self._holders == 1 and thread_count() > 1:
                _set_blas_threads(self._usual)
            try:
                yield
            finally:
                if self._holders:
                    _set_blas_threads([1] * len(self._usual))

    def reset_in_child(self) -> None:
        """Forget the fits of the parent process, whose threads a fork does not copy."""
        self._lock = threading.Lock()
        if self._holders:
            self._holders = 0
            _set_blas_threads(self._usual)


single_threaded_blas = _SingleThreadedBlas()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)
    os.register_at_fork(after_in_child=single_threaded_blas.reset_in_child)
