"""Passes with one output as single loops, which read each row once and never take the GIL.

Four distant rows or columns go together, because memory serves several streams faster than one.
"""

import numpy as np

from lineate.blocks.sparse_kernels import add_product, add_transposed
from lineate.runtime.compiling import Matrix, Vector, kernel, prefetch, subroutine
from lineate.runtime.series import exp_of_minus, log_of_one_plus

_TILE_ROWS = 512
_COLUMNS_IN_CACHE = 200
_BYTES_AHEAD = 6000
_BYTES_IN_CACHE = 2 << 20


@kernel
def turn_into_slopes(raw: Vector, targets: Vector, weights: Vector, squared: bool) -> float:
    """Replace raw predictions by the weighted derivatives of the squared or the logistic loss.

    Returns the loss. Empty weights are all ones.
    """
    total = 0.0
    for row in range(len(raw) if squared else 0):
        error = raw[row] - targets[row]
        raw[row] = (weights[row] if len(weights) else 1.0) * error
        total += 0.5 * error * raw[row]
    for row in range(0 if squared else len(raw)):
        sign, weight = 1.0 - 2.0 * targets[row], weights[row] if len(weights) else 1.0
        error = sign * raw[row]
        small = exp_of_minus(abs(error))
        total += weight * ((0.0 if error < 0 else error) + log_of_one_plus(small))
        raw[row] = weight * sign * (1.0 if error > 0 else small) / (1 + small)
    return total


@subroutine
def _fetch_ahead(memory: tuple[int, int], rows: tuple[int, ...], first: int, last: int) -> None:
    """Some bytes of each row, in `memory` given as its start and the length of a row."""
    for offset in range(first, last, 64):
        for row in rows:
            prefetch(memory[0] + np.intp(row) * memory[1] + offset)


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
    """For contiguous rows. Returns the loss."""
    count, width = values.shape
    # The loss is quickest for many rows at once, but meanwhile nothing is fetched from memory.
    stride, length = (count + 3) // 4, 16 if width < 24 else 4 if width < 48 else 2
    raw, actual, counts = np.empty(4 * length), np.empty(4 * length), np.empty(4 * length)
    rows, total = np.empty(4 * length, np.uint64), 0.0
    # Half of each later row is asked for in each phase, so that memory is never idle.
    memory = np.intp(values.ctypes.data) + _BYTES_AHEAD, values.strides[0]
    end = values.strides[0] * (values.strides[0] < _BYTES_AHEAD and values.nbytes > _BYTES_IN_CACHE)
    middle = end // 128 * 64
    for first in range(0, stride, length):
        slots = 4 * min(length, stride - first)
        for slot in range(slots):
            row = first + slot // 4 + slot % 4 * stride
            rows[slot] = at = np.uint64(min(row, count - 1))
            actual[slot] = targets[at]
            counts[slot] = (weights[at] if len(weights) else 1.0) * (row < count)
        for slot in range(0, slots, 4):
            a, b, c, d = rows[slot], rows[slot + 1], rows[slot + 2], rows[slot + 3]
            _fetch_ahead(memory, (a, b, c, d), 0, middle)
            for_a = for_b = for_c = for_d = coefficients[width]
            for column in range(width):
                origin, factor = shift[column], coefficients[column]
                for_a += (values[a, column] - origin) * factor
                for_b += (values[b, column] - origin) * factor
                for_c += (values[c, column] - origin) * factor
                for_d += (values[d, column] - origin) * factor
            raw[slot], raw[slot + 1], raw[slot + 2], raw[slot + 3] = for_a, for_b, for_c, for_d
        total += turn_into_slopes(raw[:slots], actual, counts, squared)
        for slot in range(0, slots, 4):
            a, b, c, d = rows[slot], rows[slot + 1], rows[slot + 2], rows[slot + 3]
            _fetch_ahead(memory, (a, b, c, d), middle, end)
            for_a, for_b, for_c, for_d = raw[slot], raw[slot + 1], raw[slot + 2], raw[slot + 3]
            gradient[width] += for_a + for_b + for_c + for_d
            for column in range(width):
                origin = shift[column]
                gradient[column] += (
                    for_a * (values[a, column] - origin)
                    + for_b * (values[b, column] - origin)
                    + for_c * (values[c, column] - origin)
                    + for_d * (values[d, column] - origin)
                )
    return total


@kernel
def add_gradient_by_columns(
    dense: Vector,
    stride: int,
    positions: Vector,
    starts: Vector | None,
    columns: Vector | None,
    values: Vector | None,
    shift: Vector,
    coefficients: Matrix,
    targets: Vector,
    weights: Vector,
    squared: bool,
    gradient: Matrix,
) -> float:
    """The same for dense columns that lie `stride` apart, beside any compressed ones."""
    total, tile = 0.0, np.empty(_TILE_ROWS)
    heads, origins, factors = np.empty(4, np.intp), np.empty(4), np.empty(4)
    for first in range(0, len(targets), _TILE_ROWS):
        count = min(_TILE_ROWS, len(targets) - first)
        raw = tile[:count]
        for row in range(count):
            raw[row] = coefficients[-1, 0]
        for at in range(0, len(positions), 4):
            for lane in range(4):  # The last column stands in for any that are lacking.
                place = min(at + lane, len(positions) - 1)
                heads[lane], origins[lane] = place * stride + first, shift[positions[place]]
                factors[lane] = coefficients[positions[place], 0] * (place == at + lane)
            a, b, c, d = dense[heads[0] :], dense[heads[1] :], dense[heads[2] :], dense[heads[3] :]
            for_a, for_b, for_c, for_d = factors
            of_a, of_b, of_c, of_d = origins
            unused = for_a == for_b == for_c == for_d == 0  # as most are under an L1 penalty
            for row in range(0 if unused else count):
                half = (a[row] - of_a) * for_a + (b[row] - of_b) * for_b
                raw[row] += half + (c[row] - of_c) * for_c + (d[row] - of_d) * for_d
        if starts is not None:
            entries = starts[first : first + count + 1], columns, values
            add_product(*entries, coefficients, raw.reshape(1, count))
        total += turn_into_slopes(raw, targets[first:], weights[first:], squared)
        level = 0.0
        for row in range(count):
            level += raw[row]
        gradient[-1, 0] += level
        for at, term in enumerate(positions):
            column, origin, product = dense[at * stride + first :], shift[term], 0.0
            # The processor finds each short run of a column too late to fetch it ahead.
            for row in range(0, count if len(positions) > _COLUMNS_IN_CACHE else 0, 8):
                prefetch(np.intp(column.ctypes.data) + 8 * (2 * stride + row))
            for row in range(count):
                product += (column[row] - origin) * raw[row]
            gradient[term, 0] += product
        if starts is not None:
            add_transposed(*entries, raw.reshape(1, count), gradient)
    return total
