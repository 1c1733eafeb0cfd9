"""Single sweeps over contiguous rows or columns, where NumPy would need several and a copy.

Columns come as one vector, in which they lie `stride` apart.
"""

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


@kernel
def summarise_columns(
    values: np.ndarray,
    stride: int,
    weights: np.ndarray,
    centre: np.ndarray,
    sums: np.ndarray,
    squares: np.ndarray,
    reach: np.ndarray,
) -> None:
    for column in range(len(centre)):
        cells, total, square, bits = values[column * stride :], 0.0, 0.0, np.int64(0)
        for row in range(len(weights)):
            deviation = cells[row] - centre[column]
            total += weights[row] * deviation
            square += weights[row] * deviation * deviation
            # The bits of positive numbers are in the same order, and their maximum vectorises.
            bits = max(bits, np.float64(abs(deviation)).view(np.int64))
        sums[column], squares[column] = total, square
        reach[column] = np.int64(bits).view(np.float64)


@kernel
def add_column_distances(
    values: np.ndarray, stride: int, centre: np.ndarray, scales: np.ndarray, distances: np.ndarray
) -> None:
    for column in range(len(centre)):
        cells, middle, scale = values[column * stride :], centre[column], scales[column]
        for row in range(len(distances)):
            distances[row] += scale * (cells[row] - middle) * (cells[row] - middle)
