"""Losses of predicted probabilities. Columns follow `labels`, or else the sorted classes."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from lineate.errors import InputError
from lineate.metrics.chunks import sum_chunks, sum_product, total_weight
from lineate.metrics.classes import (
    Labels,
    as_classes,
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
    check_rows,
    refuse_values,
    warn,
)


def log_loss(
    y_true: ArrayLike,
    y_proba: ArrayLike | None = None,
    *,
    normalize: bool = True,
    sample_weight: ArrayLike | None = None,
    labels: ArrayLike | None = None,
    y_pred: ArrayLike | None = None,
) -> float:
    """The mean cross-entropy, or its sum if `normalize` is false.

    A vector gives the probability of the later of two classes. `y_true` may be one-hot.
    `y_pred` is an older name for `y_proba`.
    """
    given = [values for values in (y_proba, y_pred) if values is not None]
    if len(given) != 1:
        raise InputError("Give the probabilities once, as y_proba.")
    actual, probabilities = _read(y_true, given[0], labels)
    check_columns(actual, probabilities, "y_proba")
    total, weight = _sum_losses(_log_losses, actual.codes, probabilities, sample_weight)
    return total / weight if normalize else total


def brier_score_loss(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    labels: ArrayLike | None = None,
    scale_by_half: bool | Literal["auto"] = "auto",
) -> float:
    """The mean squared distance of the probabilities from the one-hot actual class.

    A vector gives the probability of `pos_label`. "auto" halves the score for two classes.
    """
    check_choice("scale_by_half", scale_by_half, "auto", True, False)
    actual, probabilities = _read(y_true, y_proba, labels)
    if pos_label is not None:
        check_positive(pos_label, actual.classes)
    if probabilities.ndim == 1 and len(actual.classes) <= 2:
        codes = actual.equal(_implied_positive(actual, labels) if pos_label is None else pos_label)
    else:
        check_columns(actual, probabilities, "y_proba")
        codes = actual.codes
    total, weight = _sum_losses(_squared_distances, codes, probabilities, sample_weight)
    halve = len(actual.classes) <= 2 if scale_by_half == "auto" else scale_by_half
    return total / weight / (2 if halve else 1)


def surprise(probabilities: np.ndarray) -> np.ndarray:
    """−log p, with p held one rounding step inside 0 and 1 so that no one row is infinite."""
    step = np.finfo(probabilities.dtype).eps
    return -np.log(probabilities.clip(step, 1 - step), dtype=float)


def check_columns(actual: Labels, scores: np.ndarray, name: str) -> None:
    """There must be one column for each class, or a vector for two."""
    columns = 2 if scores.ndim == 1 else scores.shape[1]
    if columns != len(actual.classes):
        advice = (
            "Name them all with labels=."
            if columns > len(actual.classes)
            else "Give a column for each."
        )
        raise InputError(
            f"{name} describes {columns} classes, but the labels are "
            f"{listed(actual.classes)}. {advice}"
        )


def describe_bad_sum(probabilities: np.ndarray, name: str, tolerance: float) -> str | None:
    """Name the row whose sum is furthest from 1, if that is beyond the tolerance."""
    sums = np.einsum("ij->i", probabilities, dtype=float, casting="same_kind")
    row = np.abs(sums - 1).argmax()
    if abs(sums[row] - 1) <= tolerance:
        return None
    return f"Each row of {name} should sum to 1, but row {row} sums to {sums[row]:.10g}."


def _read(y_true: Any, y_proba: ArrayLike, labels: ArrayLike | None) -> tuple[Labels, np.ndarray]:
    if has_columns(y_true):
        actual = _from_one_hot(y_true, labels)
    else:
        actual = Labels.of(y_true, "y_true").ordered_as(labels)
    probabilities = as_numbers(y_proba, "y_proba")
    check_rows(actual.codes, probabilities, "y_proba")
    if probabilities.dtype.kind != "f":
        probabilities = probabilities.astype(float)
    if not (probabilities.min() >= 0 and probabilities.max() <= 1):
        inside = (probabilities >= 0) & (probabilities <= 1)
        refuse_values(probabilities, ~inside, "y_proba", "must lie between 0 and 1")
    tolerance = float(np.finfo(probabilities.dtype).eps) ** 0.5
    if probabilities.ndim == 2 and (fault := describe_bad_sum(probabilities, "y_proba", tolerance)):
        warn(fault, UserWarning)
    return actual, probabilities


def _from_one_hot(y_true: Any, labels: ArrayLike | None) -> Labels:
    indicators = as_indicators(y_true)
    if fault := describe_bad_sum(indicators, "y_true", 0):
        raise InputError(f"{fault} Multilabel targets are not supported.")
    classes = list(range(indicators.shape[1])) if labels is None else as_classes(labels)
    actual = Labels(classes, indicators.argmax(axis=1))
    check_columns(actual, indicators, "y_true")
    return actual


def _implied_positive(actual: Labels, labels: ArrayLike | None) -> Any:
    if labels is None and is_zero_one(actual.classes):
        return 1
    if labels is None and isinstance(actual.classes[0], str | bytes):
        raise InputError(f"Say which of {listed(actual.classes)} is positive, with pos_label=.")
    return actual.classes[-1]


def _sum_losses(
    losses: Callable[[np.ndarray, np.ndarray], np.ndarray],
    codes: np.ndarray,
    probabilities: np.ndarray,
    sample_weight: ArrayLike | None,
) -> tuple[float, float]:
    """The total loss and the total weight."""

    def add_up(codes: np.ndarray, probabilities: np.ndarray, weights: np.ndarray | None) -> float:
        return sum_product(losses(codes, probabilities), weights)

    weights = as_weights(sample_weight, len(codes))
    return sum_chunks(add_up, codes, probabilities, weights), total_weight(len(codes), weights)


def _log_losses(codes: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    if probabilities.ndim == 1:
        return surprise(np.abs((codes == 0) - probabilities))
    return surprise(probabilities[np.arange(len(codes)), codes])


def _squared_distances(codes: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    distances = probabilities.astype(float)
    if distances.ndim == 1:
        return 2 * (distances - codes) ** 2
    distances[np.arange(len(codes)), codes] -= 1
    return np.einsum("ij,ij->i", distances, distances)
