"""The one set of sums behind every regression metric."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from lineate.metrics.chunks import CHUNK, ratio, sum_chunks, sum_product, total_weight
from lineate.runtime.classes import frozen

_COMPILED_FROM = 4_000_000  # rows; below this NumPy takes a few milliseconds, so Numba cannot pay


@frozen
class ErrorSums:
    """Weighted sums of errors, which merge with `+`.

    Actual values are measured from `origin`, which is one of them. Their spread then keeps its
    digits however far they lie from zero, and is exactly zero if they are constant.
    """

    origin: float = 0.0
    weight: float = 0.0
    absolute: float = 0.0  # |error|
    squared: float = 0.0  # error²
    relative: float = 0.0  # |error / actual|, where actual is not zero
    magnitude: float = 0.0  # |actual|
    zeros: float = 0.0  # the weight of the rows where actual is zero
    zero_rows: float = 0.0
    offset: float = 0.0  # actual − origin
    offset_squared: float = 0.0

    @staticmethod
    def of(actual: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None) -> "ErrorSums":
        if not len(actual):
            return ErrorSums()
        add_up, size = _add_up, CHUNK
        if len(actual) >= _COMPILED_FROM:
            from lineate.metrics.kernels import add_up_errors

            add_up, size = add_up_errors, 8 * CHUNK
        return sum_chunks(partial(_of_chunk, add_up), actual, predicted, weights, size=size)

    def __add__(self, other: "ErrorSums") -> "ErrorSums":
        kept, moved = (self, other) if self.weight >= other.weight else (other, self)
        shift = moved.origin - kept.origin
        offset = moved.offset + shift * moved.weight
        return ErrorSums(
            kept.origin,
            self.weight + other.weight,
            self.absolute + other.absolute,
            self.squared + other.squared,
            self.relative + other.relative,
            self.magnitude + other.magnitude,
            self.zeros + other.zeros,
            self.zero_rows + other.zero_rows,
            kept.offset + offset,
            kept.offset_squared + moved.offset_squared + shift * (moved.offset + offset),
        )

    @property
    def mean(self) -> float:
        return self.origin + ratio(self.offset, self.weight)

    @property
    def spread(self) -> float:
        """The sum of the actual values' squared distances from their mean."""
        return self.offset_squared - self.offset * ratio(self.offset, self.weight)

    @property
    def mape_nonzero(self) -> float:
        return ratio(self.relative, self.weight - self.zeros) if self.magnitude else math.nan

    def metrics(self) -> dict[str, float]:
        """Each is NaN where it is undefined."""
        mse = ratio(self.squared, self.weight)
        return {
            "mae": ratio(self.absolute, self.weight),
            "mse": mse,
            "rmse": math.sqrt(mse),
            "mape": math.nan if self.zeros else self.mape_nonzero,
            "r2": 1 - ratio(self.squared, self.spread),
            "wape": ratio(self.absolute, self.magnitude),
        }

    def explain_zeros(self) -> str:
        """Why MAPE is undefined, and what to read in its place."""
        count = (
            "1 actual value is"
            if self.zero_rows == 1
            else f"{self.zero_rows:,.0f} actual values are"
        )
        message = f"MAPE is undefined because {count} 0."
        if not self.magnitude:
            return message
        return (
            f"{message} Over the other rows it is {self.mape_nonzero:.1%}. WAPE, the total "
            f"absolute error over the total absolute value, is {self.metrics()['wape']:.1%}."
        )


def _of_chunk(
    add_up: Callable[..., tuple[float, ...]],
    actual: np.ndarray,
    predicted: np.ndarray,
    weights: np.ndarray | None,
) -> ErrorSums:
    actual, predicted = np.ascontiguousarray(actual, float), np.ascontiguousarray(predicted, float)
    # The heaviest row's own share of the spread bounds the cancellation that it can cause.
    origin = float(actual[0 if weights is None else weights.argmax()])
    return ErrorSums(origin, *add_up(actual, predicted, weights, origin))


@np.errstate(invalid="ignore", over="ignore")  # callers find bad values from the sums
def _add_up(
    actual: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None, origin: float
) -> tuple[float, ...]:
    error, size = actual - predicted, np.abs(actual)
    np.abs(error, out=error)
    absolute, squared = sum_product(error, weights), sum_product(error, error, weights)
    magnitude = sum_product(size, weights)
    zeros = zero_rows = 0.0
    if size.min() == 0:
        is_zero = size == 0
        zero_weights = is_zero if weights is None else is_zero * weights
        zeros, zero_rows = float(zero_weights.sum()), float(np.count_nonzero(zero_weights))
        size[is_zero] = np.inf
    relative = sum_product(np.divide(error, size, out=error), weights)
    offset = np.subtract(actual, origin, out=size)
    offsets = sum_product(offset, weights), sum_product(offset, offset, weights)
    weight = total_weight(len(actual), weights)
    return weight, absolute, squared, relative, magnitude, zeros, zero_rows, *offsets
