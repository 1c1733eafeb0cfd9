"""Single sweeps over contiguous rows, where NumPy would need several and a copy."""

import numpy as np

from lineate.runtime.compiling import kernel


@kernel
def summarise_rows(
    values: np.ndarray,
    weights: np.ndarray,
    centre: np.ndarray,
    sums: np.ndarray,
    squares: np.ndarray,
    reach: np.ndarray,
) -> None:
    for row in range(values.shape[0]):
        weight = weights[row]
        for column in range(values.shape[1]):
            deviation = values[row, column] - centre[column]
            sums[column] += weight * deviation
            squares[column] += weight * deviation * deviation
            reach[column] = abs(deviation) if abs(deviation) > reach[column] else reach[column]


@kernel
def row_distances(
    values: np.ndarray, centre: np.ndarray, scales: np.ndarray, distances: np.ndarray
) -> None:
    for row in range(values.shape[0]):
        total = 0.0
        for column in range(values.shape[1]):
            deviation = values[row, column] - centre[column]
            total += scales[column] * deviation * deviation
        distances[row] = total
