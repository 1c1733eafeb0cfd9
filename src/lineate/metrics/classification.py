"""Metrics of predicted labels."""

import math
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from lineate.errors import InputError
from lineate.metrics.chunks import ratio
from lineate.metrics.classes import LabelPairs, check_positive, find, listed
from lineate.metrics.confusion import ClassCounts, count_confusion, mean_of_defined
from lineate.metrics.inputs import check_choice, warn
from lineate.runtime.labels import code_type

Average = Literal["binary", "micro", "macro", "weighted"] | None
ZeroDivision = Literal["warn"] | float

_UNDEFINED_WHERE = {
    "precision": "never predicted",
    "recall": "never the actual class",
    "f1": "neither predicted nor actual",
}


def confusion_matrix(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    normalize: Literal["true", "pred", "all"] | None = None,
) -> np.ndarray:
    """Counts with a row for each actual class and a column for each predicted class.

    `normalize` divides by the total of each row ("true"), each column ("pred") or all cells.
    """
    check_choice("normalize", normalize, "true", "pred", "all", None)
    pairs = LabelPairs.of(y_true, y_pred, sample_weight)
    matrix = _chosen_confusion(pairs, labels)
    if normalize is not None:
        totals = matrix.sum(axis={"true": 1, "pred": 0, "all": None}[normalize], keepdims=True)
        return np.divide(matrix, totals, out=np.zeros(matrix.shape), where=totals > 0)
    is_whole = sample_weight is None or np.asarray(sample_weight).dtype.kind in "biu"
    return matrix.astype(np.int64 if is_whole else float, copy=False)


def accuracy_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    normalize: bool = True,
    sample_weight: ArrayLike | None = None,
) -> float:
    """The share of rows that are predicted right, or their number if `normalize` is false."""
    counts = count_classes(LabelPairs.of(y_true, y_pred, sample_weight))
    return counts.accuracy if normalize else float(counts.hits.sum())


def balanced_accuracy_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    adjusted: bool = False,
) -> float:
    """The mean recall of the classes that occur. `adjusted` rescales it so that chance scores 0."""
    counts = count_classes(LabelPairs.of(y_true, y_pred, sample_weight))
    if not adjusted:
        return counts.balanced_accuracy
    chance = 1 / int(np.count_nonzero(counts.actual))
    if chance == 1:
        warn("Adjusted balanced accuracy is undefined because y_true has only one class.")
    return ratio(counts.balanced_accuracy - chance, 1 - chance)


def precision_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    pos_label: Any = 1,
    average: Average = "binary",
    sample_weight: ArrayLike | None = None,
    zero_division: ZeroDivision = "warn",
) -> float | np.ndarray:
    """TP / (TP + FP): the share of a class's predictions that are right."""
    pairs = LabelPairs.of(y_true, y_pred, sample_weight)
    return _score("precision", pairs, labels, pos_label, average, zero_division)


def recall_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    pos_label: Any = 1,
    average: Average = "binary",
    sample_weight: ArrayLike | None = None,
    zero_division: ZeroDivision = "warn",
) -> float | np.ndarray:
    """TP / (TP + FN): the share of a class's rows that are found."""
    pairs = LabelPairs.of(y_true, y_pred, sample_weight)
    return _score("recall", pairs, labels, pos_label, average, zero_division)


def f1_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    pos_label: Any = 1,
    average: Average = "binary",
    sample_weight: ArrayLike | None = None,
    zero_division: ZeroDivision = "warn",
) -> float | np.ndarray:
    """2 TP / (2 TP + FP + FN): the harmonic mean of precision and recall."""
    pairs = LabelPairs.of(y_true, y_pred, sample_weight)
    return _score("f1", pairs, labels, pos_label, average, zero_division)


def count_classes(pairs: LabelPairs) -> ClassCounts:
    return ClassCounts.of(pairs.actual, pairs.predicted, pairs.weights, len(pairs.classes))


def class_scores(
    metric: str, counts: ClassCounts, classes: list[Any], zero_division: ZeroDivision
) -> np.ndarray:
    """Each class's score, with `zero_division` in place of those that are undefined."""
    if zero_division != "warn":
        if zero_division == zero_division:
            check_choice("zero_division", zero_division, "warn", 0, 1, math.nan)
        return counts.scores(metric, float(zero_division))
    if undefined := [classes[code] for code in np.flatnonzero(counts.trials(metric) == 0)]:
        warn(
            f"{metric.capitalize()} is undefined for {listed(undefined)}, "
            f"{_UNDEFINED_WHERE[metric]}, and counts as 0. Set zero_division to choose the value."
        )
    return counts.scores(metric, 0.0)


def _score(
    metric: str,
    pairs: LabelPairs,
    labels: ArrayLike | None,
    pos_label: Any,
    average: Average,
    zero_division: ZeroDivision,
) -> float | np.ndarray:
    check_choice("average", average, "binary", "micro", "macro", "weighted", None)
    classes = _scored_classes(pairs, labels, pos_label, average)
    counts = count_classes(pairs).take(find(classes, pairs.classes))
    if average == "micro":
        counts, classes = counts.pooled(), ["all the labels"]
    scores = class_scores(metric, counts, classes, zero_division)
    if average is None:
        return scores
    return mean_of_defined(scores, counts.actual if average == "weighted" else None)


def _scored_classes(
    pairs: LabelPairs, labels: ArrayLike | None, pos_label: Any, average: Average
) -> list[Any]:
    if average != "binary":
        if pos_label not in (1, None):
            warn(f"pos_label has no effect with average={average!r}. Use labels=.", UserWarning)
        return pairs.chosen(labels)
    if len(pairs.classes) > 2:
        raise InputError(
            f"average='binary' needs two classes, but the labels are {listed(pairs.classes)}. "
            "Choose 'macro', 'micro', 'weighted' or None."
        )
    check_positive(pos_label, pairs.classes)
    if labels is not None and pos_label not in pairs.chosen(labels):
        raise InputError(
            f"average='binary' scores pos_label={pos_label!r}, which labels leaves out."
        )
    return [pos_label]


def _chosen_confusion(pairs: LabelPairs, labels: ArrayLike | None) -> np.ndarray:
    if labels is None:
        return count_confusion(pairs.actual, pairs.predicted, pairs.weights, len(pairs.classes))
    # Every class that was not chosen shares a last row and column, which are then cut off.
    chosen = pairs.chosen(labels)
    size = len(chosen) + 1
    recode = (find(pairs.classes, chosen) % size).astype(code_type(size))
    actual = recode.take(pairs.actual)
    if actual.min() == len(chosen):
        raise InputError(f"None of labels={listed(chosen)} occurs in y_true.")
    return count_confusion(actual, recode.take(pairs.predicted), pairs.weights, size)[:-1, :-1]
