"""One case from start to end: make its data, time lineate, and find the fastest peer."""

import shutil
import sys
import tempfile
from dataclasses import dataclass, replace
from unittest.mock import patch

from benchmarks.contest import Case
from benchmarks.isolation import isolated
from benchmarks.timing import Run, converged, time_lineate, time_peer, time_reading

_WARM_UP_SCALE = 0.005


@dataclass(frozen=True)
class Outcome:
    case: Case
    own: Run | None = None
    peer: Run | None = None
    reading: float | None = None  # seconds for one read of X
    remark: str = ""  # why a run is missing

    @property
    def counts(self):
        return self.own is not None and converged(self.own, self.case.contest.lineate_gap)

    @property
    def ratio(self):
        return self.peer.seconds / self.own.seconds if self.counts and self.peer else None


def measure(case, options):
    if case.needs_gpu and not shutil.which("nvidia-smi"):
        return Outcome(case, remark="not measured: no GPU")
    try:
        # Every temporary file goes into one folder, since a process that is cut off cannot tidy.
        with tempfile.TemporaryDirectory() as folder, patch("tempfile.tempdir", folder):
            return _measure(case, options)
    except Exception as error:
        return Outcome(case, remark=_explain(case.name, error))


def _measure(case, options):
    contest, data = case.contest, case.make_data(options.scale)
    own = isolated(time_lineate, contest.lineate, data)
    gap = contest.judge and contest.judge(data, own.answer)
    own = replace(own, answer=None, gap=gap and gap(own.answer))
    reading = time_reading(data.X) if contest.in_process else None
    if options.only_lineate or not contest.peers:
        return Outcome(case, own, reading=reading)
    runs = _converged_peers(case, data, gap, options)
    if not runs:
        return Outcome(case, own, None, reading, f"none converged within {options.time_limit:g} s")
    peer = min(runs, key=lambda run: run.seconds)
    if gap:
        # A negative gap means that a peer found a lower objective than the best known before.
        lowest = min(0, own.gap, *(run.gap for run in runs))
        own, peer = (replace(run, gap=(run.gap - lowest) / (1 + lowest)) for run in (own, peer))
    return Outcome(case, own, peer, reading)


def _converged_peers(case, data, gap, options):
    small_data = case.make_data(min(options.scale, _WARM_UP_SCALE))
    allowed, limit, runs = case.contest.peer_gap, options.time_limit, []
    for peer in case.contest.peers[: None if options.every_peer else case.favourites]:
        try:
            run = isolated(time_peer, peer, data, small_data, gap, allowed, limit)
        except TimeoutError:
            _log(options, f"{peer.name}: cut off at {limit:.3g} s")
        except RuntimeError as error:
            _explain(f"{case.name}, {peer.name}", error)
        else:
            _log(options, f"{run.name}: {run.seconds:.3g} s, gap {run.gap or 0:.0e}")
            if converged(run, allowed):
                runs.append(run)
                # With some slack, because a first run can be slower than the best of three.
                limit = min(limit, run.seconds + min(run.seconds / 2, 1) + 0.25)
    return runs


def _log(options, message):
    if options.verbose:
        print(f"  {message}", file=sys.stderr)


def _explain(subject, error):
    """Print an error whole, and return its last line."""
    message = str(error).strip() or type(error).__name__
    print(f"{subject} failed: {message}", file=sys.stderr)
    return f"failed: {message.splitlines()[-1][:120]}"
