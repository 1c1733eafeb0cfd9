"""The regression sums as one compiled loop, which runs at the speed of memory."""

import numpy as np

from lineate.runtime.compiling import kernel


@kernel
def add_up_errors(
    actual: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None, origin: float
) -> tuple[float, ...]:
    """The fields of `ErrorSums` that follow its origin."""
    total = absolute = squared = relative = magnitude = 0.0
    zeros = zero_rows = offsets = offsets_squared = 0.0
    for row in range(len(actual)):
        weight = 1.0 if weights is None else weights[row]
        error, size = abs(actual[row] - predicted[row]), abs(actual[row])
        offset = actual[row] - origin
        total += weight
        absolute += weight * error
        squared += weight * error * error
        relative += weight * error / (np.inf if size == 0 else size)
        magnitude += weight * size
        zeros += weight * (size == 0)  # a conditional addition would not vectorise
        zero_rows += (size == 0) & (weight > 0)
        offsets += weight * offset
        offsets_squared += weight * offset * offset
    return total, absolute, squared, relative, magnitude, zeros, zero_rows, offsets, offsets_squared
