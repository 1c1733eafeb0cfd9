"""What a report says about the quality of predictions."""

import heapq
from collections.abc import Callable, Iterable
from functools import partial

from lineate.metrics.evaluation import Evaluation
from lineate.report.formats import count, fixed, number, percent, shorten
from lineate.report.sections import MOST_ROWS, Section, cut_note

MOST_MATRIX_CLASSES = 12
_MOST_MISTAKES = 20

_score = partial(fixed, decimals=4)
_METRICS: dict[str, tuple[str, Callable[[float | None], str]]] = {
    "r2": ("R²", _score),
    "rmse": ("RMSE", number),
    "mae": ("MAE", number),
    "mse": ("MSE", number),
    "mape": ("MAPE", percent),
    "wape": ("WAPE", percent),
    "accuracy": ("Accuracy", _score),
    "balanced_accuracy": ("Balanced accuracy", _score),
    "precision": ("Precision", _score),
    "recall": ("Recall", _score),
    "f1": ("F1", _score),
    "roc_auc": ("ROC AUC", _score),
    "log_loss": ("Log loss", number),
}


def evaluation_sections(evaluation: Evaluation) -> list[Section]:
    sections = [_metric_section(evaluation)]
    classes, confusion = evaluation.classes, evaluation.confusion
    if classes and confusion:
        describe = _matrix_section if len(classes) <= MOST_MATRIX_CLASSES else _mistake_section
        sections.append(describe([shorten(label, 30) for label in classes], confusion))
    return [*sections, _class_section(evaluation)]


def metric_rows(evaluation: Evaluation, keys: Iterable[str]) -> list[list[str]]:
    """The name, value, interval and baseline of each of these metrics."""
    rows = []
    for key in keys:
        name, write = _METRICS.get(key, (key, number))
        interval = " to ".join(map(write, evaluation.intervals.get(key, ())))
        baseline = write(evaluation.baseline[key]) if key in evaluation.baseline else ""
        rows.append([name, write(evaluation.metrics[key]), interval, baseline])
    return rows


def provenance(evaluation: Evaluation) -> str:
    guess = "the mean" if evaluation.classes is None else "the class frequencies"
    return (
        f"Measured on {evaluation.rows:,} rows: {evaluation.method}. "
        f"The baseline knows only {guess}."
    )


def _metric_section(evaluation: Evaluation) -> Section:
    notes = [provenance(evaluation)]
    if evaluation.positive is not None:
        notes.append(f"Precision, recall and F1 describe the class {shorten(evaluation.positive)}.")
    elif evaluation.classes:
        notes.append("Precision, recall, F1 and ROC AUC are plain means over the classes.")
    header = ["Metric", "Value", "95% interval", "Baseline"]
    return Section("Metrics", header, metric_rows(evaluation, evaluation.metrics), notes)


def _matrix_section(classes: list[str], confusion: list[list[float]]) -> Section:
    rows = [[label, *map(count, row)] for label, row in zip(classes, confusion, strict=True)]
    shades = [[cell / (sum(row) or 1) for cell in row] for row in confusion]
    return Section("Confusion matrix", ["Actual \\ predicted", *classes], rows, shades=shades)


def _mistake_section(classes: list[str], confusion: list[list[float]]) -> Section:
    """The largest cells off the diagonal stand in for a matrix that is too wide to read."""
    mistakes = [
        (cell, actual, predicted)
        for actual, row in enumerate(confusion)
        for predicted, cell in enumerate(row)
        if cell and actual != predicted
    ]
    rows = [
        [classes[actual], classes[predicted], count(cell)]
        for cell, actual, predicted in heapq.nlargest(_MOST_MISTAKES, mistakes)
    ]
    notes = cut_note(len(mistakes), "the most frequent", _MOST_MISTAKES)
    return Section("Confused classes", ["Actual", "Predicted", "Rows"], rows, notes, name_columns=2)


def _class_section(evaluation: Evaluation) -> Section:
    classes = evaluation.by_class or []
    rows = [
        [
            shorten(figures.label),
            *map(count, (figures.tp, figures.fp, figures.fn, figures.tn)),
            *map(_score, (figures.precision, figures.recall, figures.f1)),
        ]
        for figures in classes[:MOST_ROWS]
    ]
    header = ["Class", "TP", "FP", "FN", "TN", "Precision", "Recall", "F1"]
    notes = ["TP, FP: true and false positives. FN, TN: false and true negatives."]
    notes += cut_note(len(classes), "the first")
    return Section("Each class against the rest", header, rows, notes)
