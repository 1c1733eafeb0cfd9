"""Many metrics of predicted labels from one count."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lineate.errors import InputError
from lineate.metrics.classes import (
    LabelPairs,
    as_classes,
    check_positive,
    find,
    is_zero_one,
    listed,
)
from lineate.metrics.classification import ZeroDivision, class_scores, count_classes
from lineate.metrics.confusion import ACTUAL_SHARE, ClassCounts, mean_of_defined
from lineate.metrics.inputs import as_numbers
from lineate.metrics.probability import log_loss
from lineate.metrics.ranking import roc_auc_score

_HEADINGS = ("precision", "recall", "f1-score", "support")
_Row = tuple[str, list[float]]


def classification_report(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    target_names: Sequence[str] | None = None,
    sample_weight: ArrayLike | None = None,
    digits: int = 2,
    output_dict: bool = False,
    zero_division: ZeroDivision = "warn",
) -> str | dict[str, Any]:
    """Precision, recall, F1 and support for each class, then their averages."""
    if not isinstance(digits, int | np.integer) or digits < 0:
        raise InputError(f"digits must be a whole number, 0 or more, not {digits!r}.")
    pairs = LabelPairs.of(y_true, y_pred, sample_weight)
    classes = pairs.chosen(labels)
    names = [str(name) for name in (classes if target_names is None else target_names)]
    if len(names) != len(classes):
        raise InputError(f"target_names has {len(names)} names for the labels {listed(classes)}.")
    counts = count_classes(pairs).take(find(classes, pairs.classes))
    scores = [class_scores(metric, counts, classes, zero_division) for metric in ACTUAL_SHARE]
    columns = (column.tolist() for column in (*scores, counts.actual))
    rows = [(name, figures) for name, *figures in zip(names, *columns, strict=True)]
    averages = _averages(counts, scores, set(classes) >= set(pairs.classes), zero_division)
    return _as_dict(rows, averages) if output_dict else _as_text(rows, averages, digits)


def classification_metrics(
    actual: ArrayLike,
    predicted: ArrayLike,
    probabilities: ArrayLike | None = None,
    *,
    labels: ArrayLike | None = None,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
    zero_division: ZeroDivision = "warn",
) -> dict[str, float]:
    """`accuracy`, `balanced_accuracy`, `precision`, `recall` and `f1` from one count.

    With two classes they describe `pos_label`, by default the later class, and come with `tp`,
    `fp`, `fn` and `tn`. With more they are macro averages. `baseline_accuracy` is that of always
    naming the majority class. `probabilities` adds `log_loss` and `roc_auc`: it has a column for
    each class, in the order of `labels`, or is a vector for the positive class.
    """
    given = None if labels is None else as_classes(labels)
    pairs = LabelPairs.of(actual, predicted, sample_weight, given, ("actual", "predicted"))
    pairs, positive = _with_positive(pairs, pos_label)
    counts = count_classes(pairs)
    codes = np.arange(len(pairs.classes)) if positive is None else np.array([positive])
    described, names = counts.take(codes), [pairs.classes[code] for code in codes]
    figures = {"accuracy": counts.accuracy, "balanced_accuracy": counts.balanced_accuracy}
    for metric in ACTUAL_SHARE:
        figures[metric] = mean_of_defined(class_scores(metric, described, names, zero_division))
    if probabilities is not None:
        figures |= _probability_metrics(pairs, as_numbers(probabilities, "probabilities"), positive)
    figures["baseline_accuracy"] = counts.actual.max().item() / counts.total
    return figures if positive is None else figures | counts.outcomes(positive)


def _with_positive(pairs: LabelPairs, pos_label: Any) -> tuple[LabelPairs, int | None]:
    """The code of the positive class, which is added to the classes if no row shows it."""
    classes = pairs.classes
    if len(classes) > 2:
        if pos_label is not None:
            raise InputError(f"pos_label needs two classes, but the labels are {listed(classes)}.")
        return pairs, None
    if pos_label is None:
        pos_label = 1 if len(classes) == 1 and is_zero_one(classes) else classes[-1]
    check_positive(pos_label, classes)
    if pos_label not in classes:
        pairs = pairs._replace(classes=[*classes, pos_label])
    return pairs, pairs.classes.index(pos_label)


def _probability_metrics(
    pairs: LabelPairs, probabilities: np.ndarray, positive: int | None
) -> dict[str, float]:
    actual, codes = pairs.actual, np.arange(len(pairs.classes))
    if positive is not None and probabilities.ndim == 1:
        actual, codes = actual == positive, np.arange(2)
    options: dict[str, Any] = {"labels": codes, "sample_weight": pairs.weights}
    return {
        "log_loss": log_loss(actual, probabilities, **options),
        "roc_auc": float(roc_auc_score(actual, probabilities, multi_class="ovr", **options)),
    }


def _averages(
    counts: ClassCounts, scores: list[np.ndarray], is_complete: bool, zero_division: ZeroDivision
) -> list[_Row]:
    undefined = 0.0 if zero_division == "warn" else float(zero_division)
    pooled = [counts.pooled().scores(metric, undefined).item() for metric in ACTUAL_SHARE]
    rows = {
        "accuracy" if is_complete else "micro avg": pooled,
        "macro avg": [mean_of_defined(column) for column in scores],
        "weighted avg": [mean_of_defined(column, counts.actual) for column in scores],
    }
    return [(name, [*figures, counts.total]) for name, figures in rows.items()]


def _as_dict(rows: list[_Row], averages: list[_Row]) -> dict[str, Any]:
    report: dict[str, Any] = {
        name: dict(zip(_HEADINGS, map(float, figures), strict=True))
        for name, figures in rows + averages
    }
    if averages[0][0] == "accuracy":
        report["accuracy"] = averages[0][1][0]
    return report


def _as_text(rows: list[_Row], averages: list[_Row], digits: int) -> str:
    def cells(figures: list[float]) -> list[str]:
        return [*(f"{score:.{digits}f}" for score in figures[:-1]), str(round(figures[-1], 6))]

    def line(name: str, texts: Sequence[str]) -> str:
        return f"{name:>{width}} " + "".join(f" {text:>9}" for text in texts) + "\n"

    width = max(digits, *(len(name) for name, _ in rows + averages))
    body = "".join(line(name, cells(figures)) for name, figures in rows)
    foot = "".join(
        line(name, ["", "", *cells(figures)[2:]] if name == "accuracy" else cells(figures))
        for name, figures in averages
    )
    return "\n".join([line("", _HEADINGS), body, foot])
