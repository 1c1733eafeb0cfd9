"""Loops over compressed rows. Where `values` is None every entry is 1, at no cost."""

import numpy as np

from lineate.runtime.compiling import Matrix, Vector, add_eight, kernel, subroutine


@kernel
def compress_codes(
    codes: Matrix, places: Vector, offsets: Vector, starts: Vector, columns: Vector
) -> None:
    starts[0] = used = 0
    for row in range(codes.shape[1]):
        for category in range(len(codes)):
            place = places[np.uint64(offsets[category] + codes[category, row])]
            columns[np.uint64(used)] = place
            used += place >= 0
        starts[row + 1] = used


@kernel
def compress_rows(
    rows: Matrix, compressed: Vector, starts: Vector, columns: Vector, values: Vector
) -> None:
    starts[0] = used = 0
    for row in range(len(rows)):
        for column in range(rows.shape[1]):
            columns[np.uint64(used)] = column
            used += (rows[row, column] != 0) & compressed[column]
        for entry in range(starts[row], used):
            values[entry] = rows[row, columns[entry]]
        starts[row + 1] = used


@kernel
def add_product(
    starts: Vector, columns: Vector, values: Vector | None, coefficients: Matrix, raw: Matrix
) -> None:
    outputs = len(raw)
    totals, single = np.empty(outputs), coefficients.reshape(-1)
    for row in range(len(starts) - 1):
        if outputs == 1:
            total = 0.0
            for entry in range(starts[row], starts[row + 1]):
                total += single[columns[entry]] * (1.0 if values is None else values[entry])
            raw[0, row] += total
            continue
        totals[:] = 0.0
        for entry in range(starts[row], starts[row + 1]):
            column, value = columns[entry], 1.0 if values is None else values[entry]
            for output in range(outputs):
                totals[output] += coefficients[column, output] * value
        for output in range(outputs):
            raw[output, row] += totals[output]


@kernel
def add_transposed(
    starts: Vector, columns: Vector, values: Vector | None, per_row: Matrix, result: Matrix
) -> None:
    outputs = len(per_row)
    factors, single = np.empty(outputs), result.reshape(-1)
    for row in range(len(starts) - 1):
        if outputs == 1:
            factor = per_row[0, row]
            for entry in range(starts[row], starts[row + 1]):
                single[columns[entry]] += factor * (1.0 if values is None else values[entry])
            continue
        for output in range(outputs):
            factors[output] = per_row[output, row]
        for entry in range(starts[row], starts[row + 1]):
            column, value = columns[entry], 1.0 if values is None else values[entry]
            for output in range(outputs):
                result[column, output] += factors[output] * value


@kernel
def add_summary(
    starts: Vector,
    columns: Vector,
    values: Vector,
    weights: Matrix,
    sums: Matrix,
    squares: Matrix,
    reach: Vector,
) -> None:
    factors = np.empty(len(weights))
    for row in range(len(starts) - 1):
        for index in range(len(weights)):
            factors[index] = weights[index, row]
        for entry in range(starts[row], starts[row + 1]):
            column, value = columns[entry], values[entry]
            reach[column] = max(reach[column], abs(value))
            for index in range(len(weights)):
                sums[column, index] += factors[index] * value
                squares[column, index] += factors[index] * value * value


@subroutine
def add_products_of_tile(
    starts: Vector,
    columns: Vector,
    values: Vector | None,
    rows: Vector,
    roots: Vector,
    tile: Matrix,
    gram: Matrix,
    cross: Matrix,
) -> None:
    """For some rows, whose dense part times the `roots` of their weights is in `tile`.

    Adds to the upper triangle of `gram`, and to `cross` the products with the dense part.
    """
    # Rows have few entries, and LLVM would spend longer preparing a `for` loop than running it.
    width, one = tile.shape[1], np.uint64(1)
    for slot in range(len(rows)):
        root, entry, end = roots[slot], starts[rows[slot]], starts[rows[slot] + one]
        while entry < end:
            column, later = columns[entry], entry
            rooted = root * (1.0 if values is None else values[entry])
            while later < end:
                value = root * (1.0 if values is None else values[later])
                gram[column, columns[later]] += rooted * value
                later += one
            for left in range(0, width, 8):
                add_eight(cross, column * width + left, tile, slot * width + left, rooted)
            entry += one


@kernel
def centre_gram(gram: Matrix, centre: Vector) -> None:
    """From the upper triangle of a Gram matrix whose last column is ones, that of Z − centre."""
    halfway = np.empty(len(gram))
    for row in range(len(gram)):
        halfway[row] = gram[row, -1] - 0.5 * gram[-1, -1] * centre[row]
    for row in range(len(gram)):
        for column in range(row, len(gram)):
            moved = centre[row] * halfway[column] + halfway[row] * centre[column]
            gram[column, row] = gram[row, column] = gram[row, column] - moved
