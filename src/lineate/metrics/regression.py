"""Metrics of predicted numbers."""

import math
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from lineate.errors import InputError
from lineate.metrics.chunks import sum_product
from lineate.metrics.inputs import (
    as_numbers,
    as_weights,
    check_choice,
    check_finite,
    check_rows,
    warn,
)
from lineate.metrics.sums import ErrorSums

# How to combine the columns of a matrix: by name, or by one weight for each.
Multioutput = Literal["raw_values", "uniform_average", "variance_weighted"] | ArrayLike


def mean_absolute_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: Multioutput = "uniform_average",
) -> float | np.ndarray:
    """The mean of |actual − predicted|."""
    return _metric("mae", _sum_outputs(y_true, y_pred, sample_weight), multioutput)


def mean_squared_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: Multioutput = "uniform_average",
) -> float | np.ndarray:
    """The mean of (actual − predicted)²."""
    return _metric("mse", _sum_outputs(y_true, y_pred, sample_weight), multioutput)


def root_mean_squared_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: Multioutput = "uniform_average",
) -> float | np.ndarray:
    """The square root of the mean squared error, taken for each output before any average."""
    return _metric("rmse", _sum_outputs(y_true, y_pred, sample_weight), multioutput)


def mean_absolute_percentage_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: Multioutput = "uniform_average",
) -> float | np.ndarray:
    """The mean of |error / actual|, as a fraction. NaN, with a warning, if an actual value is 0."""
    outputs = _sum_outputs(y_true, y_pred, sample_weight)
    _warn_of_zeros(outputs)
    return _metric("mape", outputs, multioutput)


def r2_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: Multioutput = "uniform_average",
    force_finite: bool = True,
) -> float | np.ndarray:
    """One less the squared error over that of predicting the mean.

    Constant actual values score 1 if they are predicted exactly and 0 otherwise, or NaN and −∞
    without `force_finite`.
    """
    actual = as_numbers(y_true, "y_true")
    outputs = _sum_outputs(actual, y_pred, sample_weight)
    if isinstance(multioutput, str) and multioutput == "variance_weighted":
        spreads = [sums.spread for sums in outputs]
        multioutput = spreads if any(spreads) else "uniform_average"
    return _combine(_r2_scores(outputs, len(actual), force_finite), multioutput)


def regression_metrics(
    actual: ArrayLike, predicted: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> dict[str, float]:
    """`mae`, `mse`, `rmse`, `mape`, `r2` and `wape` from one pass, averaged over any outputs.

    `zeros` counts the actual values that are 0, and `mape_nonzero` is MAPE without their rows.
    """
    actual = as_numbers(actual, "actual")
    outputs = _sum_outputs(actual, predicted, sample_weight, ("actual", "predicted"))
    _warn_of_zeros(outputs)
    by_output = [
        sums.metrics() | {"r2": r2, "mape_nonzero": sums.mape_nonzero}
        for sums, r2 in zip(outputs, _r2_scores(outputs, len(actual), True), strict=True)
    ]
    means = {name: sum(one[name] for one in by_output) / len(outputs) for name in by_output[0]}
    return means | {"zeros": int(sum(sums.zero_rows for sums in outputs))}


def _sum_outputs(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    sample_weight: ArrayLike | None,
    names: tuple[str, str] = ("y_true", "y_pred"),
) -> list[ErrorSums]:
    actual, predicted = as_numbers(y_true, names[0]), as_numbers(y_pred, names[1])
    check_rows(actual, predicted, names[1])
    if actual.shape != predicted.shape:
        raise InputError(
            f"{names[0]} has shape {actual.shape}, but {names[1]} has {predicted.shape}."
        )
    weights = as_weights(sample_weight, len(actual))
    columns = [(actual, predicted)] if actual.ndim == 1 else zip(actual.T, predicted.T, strict=True)
    outputs = [ErrorSums.of(truth, guess, weights) for truth, guess in columns]
    if not all(math.isfinite(sums.absolute) for sums in outputs):
        check_finite(actual, names[0])
        check_finite(predicted, names[1])
    return outputs


def _metric(name: str, outputs: list[ErrorSums], multioutput: Multioutput) -> float | np.ndarray:
    return _combine([sums.metrics()[name] for sums in outputs], multioutput)


def _combine(scores: list[float], multioutput: Multioutput) -> float | np.ndarray:
    if isinstance(multioutput, str):
        check_choice("multioutput", multioutput, "raw_values", "uniform_average")
        return np.array(scores) if multioutput == "raw_values" else sum(scores) / len(scores)
    weights = as_weights(multioutput, len(scores), "multioutput")
    if weights is None:
        return sum(scores) / len(scores)
    return sum_product(np.array(scores), weights) / sum_product(weights)


def _r2_scores(outputs: list[ErrorSums], rows: int, force_finite: bool) -> list[float]:
    if rows < 2:
        warn("R² is undefined for a single row.")
        return [math.nan] * len(outputs)
    exact, inexact = (1.0, 0.0) if force_finite else (math.nan, -math.inf)
    return [
        sums.metrics()["r2"] if sums.spread else inexact if sums.squared else exact
        for sums in outputs
    ]


def _warn_of_zeros(outputs: list[ErrorSums]) -> None:
    for column, sums in enumerate(outputs):
        if sums.zeros:
            warn((f"Column {column}: " if len(outputs) > 1 else "") + sums.explain_zeros())
