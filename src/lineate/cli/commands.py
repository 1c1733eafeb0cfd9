"""The commands. Each imports what it needs when it runs, so that --help is instant."""

import os
import sys
from typing import Annotated, Any

import typer

from lineate import __version__
from lineate.cli.options import (
    Data,
    Json,
    Kind,
    ModelPath,
    Positive,
    Report,
    Text,
    Weights,
    number_or_word,
    option,
    reads_tables,
)
from lineate.errors import InputError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"lineate {__version__}")
        raise typer.Exit


@app.callback()
def lineate(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Linear, logistic and softmax regression, from a table to a model and a report."""


def _check_outputs(outputs: list[str | None], inputs: list[str | None]) -> None:
    from lineate.tables import check_output

    paths = [path for path in outputs if path is not None]
    if len(set(map(os.path.realpath, paths))) < len(paths):
        raise InputError("--out and --report must be different files.")
    for path in paths:
        # A file redirected to standard input is an input too.
        check_output(path, ["/dev/stdin" if name == "-" else name for name in inputs if name])


@app.command()
@reads_tables
def fit(
    data: Data,
    target: Annotated[str, option(None, "COLUMN", "The column to predict.")],
    out: Annotated[Text, option(None, "FILE", "Save the model as JSON.")] = None,
    report: Report = None,
    as_json: Json = False,
    features: Annotated[Text, option("Columns", "A,B", "Use only these. Default: all.")] = None,
    ignore: Annotated[Text, option("Columns", "A,B", "Leave these out.")] = None,
    categorical: Annotated[Text, option("Columns", "A,B", "Treat these numbers as labels.")] = None,
    weights: Weights = None,
    missing: Annotated[Text, option("Columns", "HOW", "drop (default) or impute.")] = None,
    model: Kind = None,
    no_intercept: Annotated[
        bool, option("Model", None, "Fit no intercept.", "--no-intercept")
    ] = False,
    positive: Positive = None,
    threshold: Annotated[
        Text, option("Model", "P|f1", "For the positive class. Default: 0.5.")
    ] = None,
    penalty: Annotated[
        Text, option("Model", "KIND", "auto, none, ridge, lasso or elasticnet.")
    ] = None,
    alpha: Annotated[
        float | None, option("Model", "X", "Its strength. Default: cross-validated.")
    ] = None,
    l1_ratio: Annotated[
        float | None, option("Model", "X", "The L1 share of elasticnet. Default: 0.5.")
    ] = None,
    solver: Annotated[Text, option("Gradient descent", "NAME", "auto (exact), gd or sgd.")] = None,
    learning_rate: Annotated[
        Text, option("Gradient descent", "X", "On the raw columns. Default: auto.")
    ] = None,
    batch_size: Annotated[
        int | None, option("Gradient descent", "N", "For sgd. Default: 32.")
    ] = None,
    epochs: Annotated[
        int | None, option("Gradient descent", "N", "Default: until the loss is level.")
    ] = None,
    cv: Annotated[int | None, option("Validation", "K", "Folds; 0 skips it. Default: 5.")] = None,
    test: Annotated[Text, option("Validation", "FILE", "Take the metrics from this table.")] = None,
    seed: Annotated[
        int | None, option("Validation", "N", "For folds and shuffling. Default: 0.")
    ] = None,
    errors: Annotated[
        Text, option("Validation", "KIND", "Standard errors: classical, hc1 or hc3.")
    ] = None,
    cluster: Annotated[Text, option("Validation", "COLUMN", "Cluster the errors by this.")] = None,
    device: Annotated[Text, option("Resources", "NAME", "cuda, to fit on a GPU.")] = None,
    **reading: Any,
) -> None:
    """Fit a model, and print its coefficients and held-out metrics."""
    choices = dict(locals())
    for name in ("data", "target", "out", "report", "as_json", "reading"):
        del choices[name]
    choices |= {
        "threshold": number_or_word(threshold),
        "learning_rate": number_or_word(learning_rate),
    }

    from lineate import api
    from lineate.cli import terminal

    _check_outputs([out, report], [*data, test])
    with terminal.progress():
        fitted = api.fit(data, target, **choices, **reading)
        if out:
            fitted.save(out)
        if report:
            fitted.report(report)
    terminal.show_model(fitted, as_json)


@app.command()
@reads_tables
def predict(
    model: ModelPath,
    data: Data,
    out: Annotated[
        Text, option(None, "FILE", "CSV, TSV or Parquet. Default: standard output.")
    ] = None,
    keep: Annotated[str, option(None, "A,B", "Copy these columns into the output.")] = "",
    interval: Annotated[
        float | None, option(None, "LEVEL", "Add prediction intervals, such as 0.95.")
    ] = None,
    **reading: Any,
) -> None:
    """Write one prediction for each row."""
    from lineate import api
    from lineate.cli import terminal

    _check_outputs([out], [model, *data])
    with terminal.progress(out is not None or not sys.stdout.isatty()):
        notices = api.load(model).write_predictions(
            data, out, keep=keep, interval=interval, **reading
        )
    terminal.warn(notices)


@app.command()
@reads_tables
def evaluate(
    model: ModelPath,
    data: Data,
    as_json: Json = False,
    report: Report = None,
    weights: Weights = None,
    **reading: Any,
) -> None:
    """Measure a saved model on a table that has the target."""
    from lineate import api
    from lineate.cli import terminal

    _check_outputs([report], [model, *data])
    with terminal.progress():
        tested = api.load(model).tested(data, weights=weights, **reading)
        if report:
            tested.report(report)
    results = tested.results
    assert results.evaluation is not None
    terminal.show_evaluation(results.model, results.target, results.evaluation, as_json)


@app.command()
@reads_tables
def score(
    data: Data,
    actual: Annotated[str, option(None, "COLUMN", "The true values.")],
    predicted: Annotated[
        str, option(None, "COLUMN", "Amounts, labels, or one class's probability.")
    ],
    as_json: Json = False,
    weights: Weights = None,
    model: Kind = None,
    positive: Positive = None,
    threshold: Annotated[
        float | None, option("Model", "P", "For probabilities. Default: 0.5.")
    ] = None,
    **reading: Any,
) -> None:
    """Measure any model's predictions."""
    from lineate.cli import terminal
    from lineate.model.options import FitOptions
    from lineate.model.scoring import score_table

    choices = FitOptions(model or "auto", weights=weights, positive=positive, threshold=threshold)
    with terminal.progress():
        outcome, evaluation = score_table(data, actual, predicted, choices, reading)
    terminal.show_evaluation(outcome.model, outcome.column.name, evaluation, as_json)


@app.command()
def show(model: ModelPath, as_json: Json = False, report: Report = None) -> None:
    """Print what a saved model is."""
    from lineate import api
    from lineate.cli import terminal

    _check_outputs([report], [model])
    loaded = api.load(model)
    if report:
        loaded.report(report)
    terminal.show_model(loaded, as_json)
