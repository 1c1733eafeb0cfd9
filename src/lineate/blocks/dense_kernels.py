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
    last = len(values) - 1
    for row in range(0, last + 1, 4):  # The last row stands in, weightless, for any lacking.
        second, third, fourth = min(row + 1, last), min(row + 2, last), min(row + 3, last)
        of_a, of_b = weights[row], weights[second] * (second > row)
        of_c, of_d = weights[third] * (third > second), weights[fourth] * (fourth > third)
        for column in range(values.shape[1]):
            a, b = values[row, column] - centre[column], values[second, column] - centre[column]
            c, d = values[third, column] - centre[column], values[fourth, column] - centre[column]
            sums[column] += of_a * a + of_b * b + of_c * c + of_d * d
            squares[column] += of_a * a * a + of_b * b * b + of_c * c * c + of_d * d * d
            reach[column] = max(reach[column], max(abs(a), abs(b)), max(abs(c), abs(d)))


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
