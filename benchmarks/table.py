"""Outcomes as Markdown."""

import os
import platform
import re
import shutil
import subprocess
from importlib.metadata import distributions
from pathlib import Path

from threadpoolctl import threadpool_info

from benchmarks.timing import REPEATED_UNDER

_PACKAGES = (
    "lineate numpy scipy numba polars pandas scikit-learn scikit-learn-intelex glum statsmodels "
    "skglm dask dask-ml torch"
)
_HEADER = (
    "| Case | lineate | Fastest converged peer | Its time | Ratio | Must reach | Goal "
    "| Gap: lineate | Gap: peer | Extra MB: lineate | Extra MB: peer | Reads of X |\n"
    "|---|--:|---|" + "--:|" * 9
)
_METHOD = f"""\
Times are the best of three after a warm-up; a run of over {REPEATED_UNDER} s is not repeated. \
Each peer runs in its own process, at the loosest tolerance that comes within 1e-6, and is cut off \
once it is slower than the best so far. lineate's time counts only within 1e-9 (least squares: \
1e-11). A gap is the relative excess over the lowest objective known, which includes an L-BFGS \
polish of lineate's answer. For least squares it is the error of the coefficients, and for \
metrics, predictions and standard errors the difference from lineate's figures. One epoch of SGD \
counts at any gap."""


def heading(scale):
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    libraries = sorted(
        f"{pool['internal_api']} {pool['version']} ({pool.get('architecture', 'default')} kernel)"
        for pool in threadpool_info()
        if pool["user_api"] == "blas"
    )
    installed = {package.name: package.version for package in distributions()}
    versions = [f"{name} {installed[name]}" for name in _PACKAGES.split() if name in installed]
    smoke = "" if scale == 1 else f"**At {scale:g} of the rows, so the targets do not apply.**\n\n"
    return (
        f"{processor[1] if processor else platform.machine()}, "
        f"{len(os.sched_getaffinity(0))} cores; {', '.join(libraries)}{_cards()}.\n"
        f"Python {platform.python_version()}, {', '.join(versions)}.\n\n{smoke}{_HEADER}"
    )


def _cards():
    if not shutil.which("nvidia-smi"):
        return ""
    names = subprocess.check_output(["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"])
    return "; " + ", ".join(names.decode().splitlines())


def row(outcome):
    case, own, peer = outcome.case, outcome.own, outcome.peer
    cells = [
        case.title or case.name,
        own and _duration(own.seconds),
        peer.name if peer else outcome.remark.replace("|", "/"),
        peer and _duration(peer.seconds),
        _verdict(outcome),
        *(target and f"{target:g}×" for target in (case.must_reach, case.goal)),
        *(f"{run.gap:.0e}" if run and run.gap is not None else "" for run in (own, peer)),
        *(run and case.contest.in_process and f"{run.memory / 1e6:.0f}" for run in (own, peer)),
        outcome.reading and _figure(own.seconds / outcome.reading),
    ]
    return "| " + " | ".join(cell or "" for cell in cells) + " |"


def footnotes(cases, every_peer):
    shortened = [
        case.name for case in cases if case.favourites and case.contest.peers[case.favourites :]
    ]
    if every_peer or not shortened:
        return f"\n{_METHOD}"
    which = ", ".join(shortened) if len(shortened) < 10 else f"{len(shortened)} cases"
    return f"\n{_METHOD} Only the likeliest peers ran for {which}; `--every-peer` runs the rest."


def slowest_corners(outcomes, count=10):
    ranked = sorted(filter(lambda outcome: outcome.ratio, outcomes), key=lambda one: one.ratio)
    faults = [outcome for outcome in outcomes if not outcome.counts]
    rows = map(row, faults + ranked[:count])
    return "\n".join(["\nFailures, then the lowest ratios:\n", _HEADER, *rows])


def times(ratio):
    return f"{_figure(ratio)}×"


def _verdict(outcome):
    if outcome.own and not outcome.counts:
        return "**not converged**"
    if outcome.ratio is None:
        return ""
    missed = outcome.ratio < (outcome.case.must_reach or 1)
    return f"**{times(outcome.ratio)} (missed)**" if missed else times(outcome.ratio)


def _figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _duration(seconds):
    for size, unit in ((1, "s"), (1e-3, "ms")):
        if seconds >= size:
            return f"{_figure(seconds / size)} {unit}"
    return f"{_figure(seconds * 1e6)} µs"
