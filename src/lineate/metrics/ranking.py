"""Metrics of how well scores rank the rows of a class above the others."""

from collections.abc import Callable
from itertools import combinations
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from lineate.errors import InputError
from lineate.metrics.chunks import select, sum_product
from lineate.metrics.classes import (
    Labels,
    as_indicators,
    check_positive,
    has_columns,
    is_zero_one,
    listed,
)
from lineate.metrics.inputs import (
    as_numbers,
    as_weights,
    check_choice,
    check_finite,
    check_rows,
    warn,
)
from lineate.metrics.ordering import RankedPairs, ScoreCounts
from lineate.metrics.probability import check_columns, describe_bad_sum

Average = Literal["micro", "macro", "weighted"] | None
# Takes scores, whether each row is positive, and weights.
_Metric = Callable[[np.ndarray, np.ndarray, np.ndarray | None], float]

_SUM_TOLERANCE = 1.001e-5


def roc_curve(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
    drop_intermediate: bool = True,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """False positive rates, true positive rates, and their thresholds from infinity down.

    `drop_intermediate` leaves out the points that lie halfway between their neighbours.
    """
    counts = _count(y_true, y_score, pos_label, sample_weight)
    (true, false), thresholds = counts.at_or_above(), counts.scores[::-1]
    if drop_intermediate:
        same_step = (np.diff(counts.positives) == 0) & (np.diff(counts.negatives) == 0)
        points = _with_ends(~same_step[::-1][1:], len(true))
        true, false, thresholds = true[points], false[points], thresholds[points]
    return (
        _rates(false, "negative"),
        _rates(true, "positive"),
        np.concatenate([[np.inf], thresholds]),
    )


def precision_recall_curve(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
    drop_intermediate: bool = False,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Precisions and recalls at ascending thresholds, then a last point at precision 1, recall 0.

    `drop_intermediate` leaves out the points that have the same recall as both neighbours.
    """
    counts = _count(y_true, y_score, pos_label, sample_weight)
    (true, false), thresholds = counts.at_or_above(), counts.scores[::-1]
    if drop_intermediate:
        points = _with_ends(true[2:] != true[:-2], len(true))
        true, false, thresholds = true[points], false[points], thresholds[points]
    if not true[-1]:
        warn("Recall is undefined because no row is positive. It counts as 1.")
    recall = true / true[-1] if true[-1] else np.ones(len(true))
    precision = true / (true + false)
    return np.append(precision[::-1], 1.0), np.append(recall[::-1], 0.0), thresholds[::-1]


def roc_auc_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    average: Average = "macro",
    sample_weight: ArrayLike | None = None,
    max_fpr: float | None = None,
    multi_class: Literal["raise", "ovr", "ovo"] = "raise",
    labels: ArrayLike | None = None,
) -> float | np.ndarray:
    """The chance that a positive row outscores a negative one. Ties count half.

    A vector scores the later of two classes. A matrix has a column for each class, in the order
    of `labels`; `multi_class` then sets each class against the rest ("ovr") or against each other
    ("ovo"). `max_fpr` gives the area up to that false positive rate, scaled so that chance is 0.5.
    """
    check_choice("average", average, "micro", "macro", "weighted", None)
    check_choice("multi_class", multi_class, "raise", "ovr", "ovo")
    area = _area_up_to(max_fpr)
    if has_columns(y_true):
        if labels is not None:
            raise InputError("labels does not apply where y_true is a matrix of indicators.")
        return _average_columns(area, *_read_indicators(y_true, y_score, sample_weight), average)
    actual = Labels.of(y_true, "y_true").ordered_as(labels)
    scores, weights = _read_scores(actual.codes, y_score, sample_weight)
    if scores.ndim == 1 and len(actual.classes) <= 2:
        return area(scores, actual.codes == 1, weights)
    check_columns(actual, scores, "y_score")
    if fault := describe_bad_sum(scores, "y_score", _SUM_TOLERANCE):
        raise InputError(f"{fault} Multiclass ROC AUC needs probabilities.")
    if len(actual.classes) == 2:
        return area(scores[:, 1], actual.codes == 1, weights)
    check_choice("multi_class", multi_class, "ovr", "ovo")
    check_choice("max_fpr", max_fpr, None, 1)
    if multi_class == "ovo":
        return _average_pairs(actual.codes, scores, weights, average)
    return _average_columns(area, _indicators(actual), scores, weights, average)


def average_precision_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    average: Average = "macro",
    pos_label: Any = 1,
    sample_weight: ArrayLike | None = None,
) -> float | np.ndarray:
    """The mean, over the positive rows, of the precision at each one's score.

    A vector scores `pos_label`. A matrix has a column for each class, in sorted order.
    """
    check_choice("average", average, "micro", "macro", "weighted", None)
    if has_columns(y_true):
        indicators, scores, weights = _read_indicators(y_true, y_score, sample_weight)
    else:
        actual = Labels.of(y_true, "y_true")
        scores, weights = _read_scores(actual.codes, y_score, sample_weight)
        if len(actual.classes) <= 2:
            _check_vector(scores)
            check_positive(pos_label, actual.classes)
            return _average_precision(scores, actual.equal(pos_label), weights)
        check_columns(actual, scores, "y_score")
        indicators = _indicators(actual)
    check_choice("pos_label", pos_label, 1)
    return _average_columns(_average_precision, indicators, scores, weights, average)


def _read_scores(
    actual: np.ndarray, y_score: ArrayLike, sample_weight: ArrayLike | None
) -> tuple[np.ndarray, np.ndarray | None]:
    scores = as_numbers(y_score, "y_score")
    check_rows(actual, scores, "y_score")
    check_finite(scores, "y_score")
    return scores, as_weights(sample_weight, len(scores))


def _read_indicators(
    y_true: ArrayLike, y_score: ArrayLike, sample_weight: ArrayLike | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    indicators = as_indicators(y_true)
    scores, weights = _read_scores(indicators, y_score, sample_weight)
    if scores.shape != indicators.shape:
        raise InputError(f"y_true has shape {indicators.shape}, but y_score has {scores.shape}.")
    return indicators, scores, weights


def _indicators(actual: Labels) -> np.ndarray:
    return (np.arange(len(actual.classes), dtype=actual.codes.dtype)[:, None] == actual.codes).T


def _check_vector(scores: np.ndarray) -> None:
    if scores.ndim > 1:
        raise InputError(f"y_score has shape {scores.shape}. Give the positive class's column.")


def _count(
    y_true: ArrayLike, y_score: ArrayLike, pos_label: Any, sample_weight: ArrayLike | None
) -> ScoreCounts:
    actual = Labels.of(y_true, "y_true")
    if pos_label is None and not is_zero_one(actual.classes):
        raise InputError(f"Say which of {listed(actual.classes)} is positive, with pos_label=.")
    pos_label = 1 if pos_label is None else pos_label
    check_positive(pos_label, actual.classes)
    scores, weights = _read_scores(actual.codes, y_score, sample_weight)
    _check_vector(scores)
    return ScoreCounts.of(scores, actual.equal(pos_label), weights)


def _with_ends(keep_inner: np.ndarray, count: int) -> np.ndarray:
    keep = np.ones(count, bool)
    keep[1:-1] = keep_inner
    return np.flatnonzero(keep)


def _rates(cumulative: np.ndarray, kind: str) -> np.ndarray:
    """Shares of the total, after a first point at zero."""
    if not cumulative[-1]:
        warn(f"The ROC curve is undefined because no row is {kind}.")
        return np.full(len(cumulative) + 1, np.nan)
    return np.concatenate([[0.0], cumulative / cumulative[-1]])


def _area(scores: np.ndarray, positive: np.ndarray, weights: np.ndarray | None) -> float:
    area = RankedPairs.of(scores, positive, weights).roc_auc
    if np.isnan(area):
        warn("ROC AUC is undefined for a class that has no rows, or all of them.")
    return area


def _area_up_to(max_fpr: float | None) -> _Metric:
    if max_fpr is None or max_fpr == 1:
        return _area
    if isinstance(max_fpr, str) or not 0 < max_fpr < 1:
        raise InputError(f"max_fpr must be above 0 and at most 1, not {max_fpr!r}.")

    def partial_area(scores: np.ndarray, positive: np.ndarray, weights: np.ndarray | None) -> float:
        true, false = ScoreCounts.of(scores, positive, weights).at_or_above()
        recall, rate = _rates(true, "positive"), _rates(false, "negative")
        if not (true[-1] and false[-1]):
            return np.nan
        end = rate.searchsorted(max_fpr, "right")
        recall[end] = np.interp(max_fpr, rate[end - 1 : end + 1], recall[end - 1 : end + 1])
        rate[end] = max_fpr
        area, chance = np.trapezoid(recall[: end + 1], rate[: end + 1]), max_fpr**2 / 2
        return float(0.5 + 0.5 * (area - chance) / (max_fpr - chance))

    return partial_area


def _average_precision(
    scores: np.ndarray, positive: np.ndarray, weights: np.ndarray | None
) -> float:
    counts = ScoreCounts.of(scores, positive, weights)
    true, false = counts.at_or_above()
    if not true[-1]:
        warn("Average precision is undefined because no row is positive. It counts as 0.")
        return 0.0
    return sum_product(counts.positives[::-1], true / (true + false)) / float(true[-1])


def _average_columns(
    metric: _Metric,
    indicators: np.ndarray,
    scores: np.ndarray,
    weights: np.ndarray | None,
    average: Average,
) -> float | np.ndarray:
    if average == "micro":
        repeated = None if weights is None else weights.repeat(scores.shape[1])
        return metric(scores.ravel(), indicators.ravel(), repeated)
    columns = list(zip(scores.T, indicators.T, strict=True))
    values = np.array(
        [metric(np.ascontiguousarray(column), rows, weights) for column, rows in columns]
    )
    if average != "weighted":
        return values if average is None else float(values.mean())
    support = np.array(
        [rows.sum() if weights is None else sum_product(rows, weights) for _, rows in columns]
    )
    return (
        float(np.average(np.where(support > 0, values, 0), weights=support))
        if support.any()
        else 0.0
    )


def _average_pairs(
    codes: np.ndarray, scores: np.ndarray, weights: np.ndarray | None, average: Average
) -> float:
    """Hand and Till's measure: the mean area of every two classes that occur, both ways round."""
    check_choice("average", average, "macro", "weighted")
    support = np.bincount(codes, weights)
    rows_of = {code: np.flatnonzero(codes == code) for code in np.flatnonzero(support)}
    if len(rows_of) < 2:
        return _area(scores[:, 0], codes == 0, weights)
    areas, sizes = [], []
    for pair in combinations(rows_of, 2):
        rows = np.concatenate([rows_of[code] for code in pair])
        for code in pair:
            areas.append(_area(scores[rows, code], codes[rows] == code, select(weights, rows)))
            sizes.append(support[list(pair)].sum())
    return float(np.average(areas, weights=sizes if average == "weighted" else None))
