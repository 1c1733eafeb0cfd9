"""What each command does. Options that are not named here go straight to the library."""

import os
import sys
from typing import Any

from lineate import api
from lineate.cli import terminal
from lineate.errors import InputError
from lineate.model.options import FitOptions
from lineate.model.scoring import score_table
from lineate.tables import check_output

Path = str | None


def _check_outputs(outputs: list[Path], inputs: list[Path]) -> None:
    paths = [path for path in outputs if path is not None]
    if len(set(map(os.path.realpath, paths))) < len(paths):
        raise InputError("--out and --report must be different files.")
    for path in paths:
        # A file redirected to standard input is an input too.
        check_output(path, ["/dev/stdin" if name == "-" else name for name in inputs if name])


def fit(data: list[str], out: Path, report: Path, as_json: bool, **options: Any) -> None:
    _check_outputs([out, report], [*data, options["test"]])
    with terminal.progress():
        model = api.fit(data, **options)
        if out:
            model.save(out)
        if report:
            model.report(report)
    terminal.show_model(model, as_json)


def predict(saved: str, data: list[str], out: Path, **options: Any) -> None:
    _check_outputs([out], [saved, *data])
    with terminal.progress(out is not None or not sys.stdout.isatty()):
        notices = api.load(saved).write_predictions(data, out, **options)
    terminal.warn(notices)


def evaluate(saved: str, data: list[str], report: Path, as_json: bool, **options: Any) -> None:
    _check_outputs([report], [saved, *data])
    with terminal.progress():
        model = api.load(saved).tested(data, **options)
        if report:
            model.report(report)
    results = model.results
    assert results.evaluation is not None
    terminal.show_evaluation(results.model, results.target, results.evaluation, as_json)


def score(data: list[str], actual: str, predicted: str, as_json: bool, **options: Any) -> None:
    given = {name: options.pop(name) for name in ("model", "weights", "positive", "threshold")}
    if isinstance(given["threshold"], str):
        raise InputError(f"--threshold is a probability here, not {given['threshold']!r}.")
    choices = FitOptions(**{name: value for name, value in given.items() if value is not None})
    with terminal.progress():
        outcome, evaluation = score_table(data, actual, predicted, choices, options)
    terminal.show_evaluation(outcome.model, outcome.column.name, evaluation, as_json)


def show(saved: str, report: Path, as_json: bool) -> None:
    _check_outputs([report], [saved])
    model = api.load(saved)
    if report:
        model.report(report)
    terminal.show_model(model, as_json)
