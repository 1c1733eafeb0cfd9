"""The time and memory of one entrant. Everything here runs in an isolated process."""

import ctypes
import re
import time
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from scipy import sparse

from benchmarks.isolation import deadline

REPEATED_UNDER = 10  # seconds
_SHORTEST_SAMPLE = 0.02  # seconds; quicker calls are averaged over a loop
_PATIENCE = 300  # seconds, for whatever no rival's time limits


@dataclass(frozen=True)
class Run:
    name: str
    seconds: float
    memory: int  # bytes above those that the process held before
    answer: Any = None
    gap: float | None = None


def time_lineate(entrant, data):
    with deadline(_PATIENCE):
        call = partial(entrant.prepare(data), None)
        call()
        first = _run(entrant, call)
    return _best_of_three(first, entrant, call)


def time_peer(entrant, data, small_data, gap, allowed_gap, limit):
    """The peer's run at the loosest tolerance that converges, or else at the tightest."""
    with deadline(_PATIENCE):
        # Imports and compilation are paid for on small data, where a slow peer costs little.
        entrant.prepare(small_data)(entrant.tolerances[0])
        run_at = entrant.prepare(data)
    for tolerance in entrant.tolerances:
        call = partial(run_at, tolerance)
        with deadline(limit):
            run = _run(entrant, call)
        run = replace(run, answer=None, gap=gap and gap(run.answer))
        name = f"{entrant.name}, tol {tolerance:.0e}" if tolerance else entrant.name
        if converged(run, allowed_gap):
            return replace(_best_of_three(run, entrant, call), name=name)
    return run


def converged(run, allowed_gap):
    return run.gap is None or run.gap < allowed_gap


def time_reading(X):
    """The time to pass over X's memory once, on every core where BLAS can do it."""
    arrays = [X.data, X.indices] if sparse.issparse(X) else [X.ravel("K")]

    def read():
        return [array @ array if array.dtype.kind == "f" else array.max() for array in arrays]

    return min(_sample(read)[0] for _ in range(5))


def _best_of_three(first, entrant, call):
    if first.seconds > REPEATED_UNDER:
        return first
    with deadline(_PATIENCE):
        runs = [first, _run(entrant, call), _run(entrant, call)]
    return replace(first, seconds=min(run.seconds for run in runs), memory=runs[-1].memory)


def _run(entrant, call):
    time.sleep(0.05)  # lets the BLAS threads of the last call or judgement stop spinning
    ctypes.CDLL(None).malloc_trim(0)  # or memory that was freed would be reused unseen
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = _peak_memory()
    seconds, result = _sample(call)
    return Run(entrant.name, seconds, _peak_memory() - before, entrant.read(result))


def _sample(call):
    calls, start = 0, time.perf_counter()
    while True:
        result = call()
        calls += 1
        if (elapsed := time.perf_counter() - start) > _SHORTEST_SAMPLE:
            return elapsed / calls, result


def _peak_memory():
    return 1024 * int(re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1])
