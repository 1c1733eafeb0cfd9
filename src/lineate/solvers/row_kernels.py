"""Compiled code that needs a loss one row at a time, where array style cannot serve."""

import numpy as np

from lineate.runtime.compiling import Matrix, Vector, kernel


@kernel
def _row_loss(raw: float, target: float, squared: bool) -> tuple[float, float, float]:
    """The derivative of the squared or the logistic loss, and a and b with the loss a + log b."""
    if squared:
        return raw - target, 0.5 * (raw - target) ** 2, 1.0
    sign = 1.0 - 2.0 * target
    error, small = sign * raw, np.exp(-abs(raw))
    return sign * (1.0 if error > 0 else small) / (1 + small), max(error, 0.0), 1 + small


@kernel
def turn_into_slopes(raw: Vector, target: float, squared: bool) -> None:
    """In place, and for softmax if there are several outputs."""
    if len(raw) == 1:
        raw[0] = _row_loss(raw[0], target, squared)[0]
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
def add_gradient(
    values: Matrix,
    shift: Vector,
    coefficients: Vector,
    targets: Vector,
    weights: Vector,
    squared: bool,
    gradient: Vector,
) -> float:
    """A pass with one output that reads each row once and copies nothing. Returns the loss.

    Four distant rows go together, because memory serves several streams faster than one.
    """
    count, width = values.shape
    stride = (count + 3) // 4
    rows, slopes = np.empty(4, np.uint64), np.empty(4)
    total, product = 0.0, 1.0  # One logarithm serves many rows.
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
        slopes[0], slopes[1], slopes[2], slopes[3] = for_a, for_b, for_c, for_d
        for lane in range(4):
            row = rows[lane]
            weight = (weights[row] if len(weights) else 1.0) * (first + lane * stride < count)
            raw = slopes[lane] + coefficients[width]
            slope, linear, inner = _row_loss(raw, targets[row], squared)
            slopes[lane] = weight * slope
            if weight == 1:
                total, product = total + linear, product * inner
            else:
                total += weight * (linear + np.log(inner))
        if product > 1e300:
            total, product = total + np.log(product), 1.0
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
    return total + np.log(product)
