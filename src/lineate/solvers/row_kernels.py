"""Compiled code that needs a loss's slope one row at a time, where array style cannot serve."""

import numpy as np

from lineate.runtime.compiling import Matrix, Vector, kernel, prefetch_row


@kernel
def slope_of(raw: float, target: float, squared: bool) -> float:
    """The derivative of the squared or the logistic loss."""
    if squared:
        return raw - target
    sign = 1 - 2 * target
    return sign / (1 + np.exp(-sign * raw))


@kernel
def turn_into_slopes(raw: Vector, target: float, squared: bool) -> None:
    """The same in place, and for softmax if there are several outputs."""
    if len(raw) == 1:
        raw[0] = slope_of(raw[0], target, squared)
        return
    largest, total = raw[0], 0.0
    for output in range(len(raw)):
        largest = max(largest, raw[output])
    for output in range(len(raw)):
        raw[output] = np.exp(raw[output] - largest)
        total += raw[output]
    for output in range(len(raw)):
        raw[output] = raw[output] / total - (output == target)


@kernel
def raw_and_gradient(
    values: Matrix,
    shift: Vector,
    coefficients: Vector,
    targets: Vector,
    weights: Vector,
    squared: bool,
    raw: Vector,
    gradient: Vector,
) -> None:
    """Both products of a pass with one output, reading each row once and copying nothing.

    Four distant rows go together, because memory serves several streams faster than one.
    """
    count, width = values.shape
    stride = (count + 3) // 4
    rows, slopes = np.empty(4, np.uint64), np.empty(4)
    for first in range(stride):
        for lane in range(4):
            rows[lane] = min(first + lane * stride, count - 1)
        a, b, c, d = rows[0], rows[1], rows[2], rows[3]
        for_a = for_b = for_c = for_d = 0.0
        for column in range(width):
            origin, factor = shift[column], coefficients[column]
            for_a += (values[a, column] - origin) * factor
            for_b += (values[b, column] - origin) * factor
            for_c += (values[c, column] - origin) * factor
            for_d += (values[d, column] - origin) * factor
        for lane in range(4):
            prefetch_row(values, first + lane * stride + 2)  # arrives during the exponentials
        slopes[0], slopes[1], slopes[2], slopes[3] = for_a, for_b, for_c, for_d
        for lane in range(4):
            row = rows[lane]
            raw[row] = slopes[lane] + coefficients[width]
            weight = (weights[row] if len(weights) else 1.0) * (first + lane * stride < count)
            slopes[lane] = weight * slope_of(raw[row], targets[row], squared)
        for_a, for_b, for_c, for_d = slopes[0], slopes[1], slopes[2], slopes[3]
        gradient[width] += for_a + for_b + for_c + for_d
        for column in range(width):
            origin = shift[column]
            gradient[column] += (
                for_a * (values[a, column] - origin)
                + for_b * (values[b, column] - origin)
                + for_c * (values[c, column] - origin)
                + for_d * (values[d, column] - origin)
            )
