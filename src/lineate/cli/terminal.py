"""Results go to standard output; progress and warnings go to standard error."""

import json
import signal
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from lineate.api import Model, evaluation_dict
from lineate.metrics.evaluation import Evaluation, Notice
from lineate.report.text import evaluation_text, notices_text, summary_text
from lineate.runtime.progress import listener

_QUIET_SECONDS = 1.0


def show_model(model: Model, as_json: bool) -> None:
    _show(model.to_dict() if as_json else summary_text(model.results), model.results.warnings)


def show_evaluation(model: str, target: str, evaluation: Evaluation, as_json: bool) -> None:
    figures = evaluation_dict(model, target, evaluation) if as_json else evaluation_text(evaluation)
    _show(figures, evaluation.notices)


def _show(text: str | dict[str, Any], notices: Iterable[Notice]) -> None:
    print(text if isinstance(text, str) else json.dumps(text, indent=2), flush=True)
    warn(notices)


def warn(notices: Iterable[Notice]) -> None:
    if text := notices_text(notices):
        print(f"\n{text}" if sys.stderr.isatty() else text, file=sys.stderr)


@contextmanager
def progress(wanted: bool = True) -> Iterator[None]:
    """On a terminal, show the current stage once the work has lasted a second."""
    if sys.platform != "win32":
        # Importing Polars makes system calls resume after Ctrl-C, so a wait for input would go on.
        signal.siginterrupt(signal.SIGINT, True)
    if not (wanted and sys.stderr.isatty()):
        yield
        return
    from rich.console import Console

    status = Console(stderr=True).status("Starting")
    timer, token = threading.Timer(_QUIET_SECONDS, status.start), listener.set(status.update)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()
        status.stop()
        listener.reset(token)
