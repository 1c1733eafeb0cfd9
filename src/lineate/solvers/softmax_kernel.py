"""Softmax's pass over dense rows as one loop: both products use a tile while it is in the cache."""

import numpy as np

from lineate.blocks.dense import DenseBlock, read_only
from lineate.blocks.tiles import (
    TILE_ROWS,
    Columns,
    add_tile_product,
    aligned_zeros,
    pack_tile,
    padded,
    rows_or_columns,
)
from lineate.runtime.compiling import Matrix, Vector, kernel, subroutine
from lineate.runtime.series import exp_of_minus, logarithm

_TILE_BYTES = 200_000


def softmax_gradient(
    block: DenseBlock, shift: Vector, coefficients: Matrix, codes: Vector, weights: Vector
) -> tuple[float, Matrix]:
    """The summed loss and its gradient, for the columns X − shift. Empty weights are all ones."""
    terms, classes = coefficients.shape
    width, height = padded(terms), padded(classes)
    length = TILE_ROWS if 8 * width * TILE_ROWS < _TILE_BYTES else TILE_ROWS // 2
    factors, gradient = aligned_zeros((terms, height)), aligned_zeros((height, width))
    factors[:, :classes] = coefficients
    tile, raw = aligned_zeros((length, width)), aligned_zeros((length, height))
    tile[:, terms - 1] = 1.0
    outcomes = codes.astype(np.int32), read_only(weights), classes
    shift = read_only(shift)
    loss = _accumulate(*rows_or_columns(block), shift, factors, *outcomes, tile, raw, gradient)
    return loss, gradient[:classes, :terms].T.copy()


@subroutine
def _turn_into_slopes(scores: Matrix, codes: Vector, weights: Vector, work: Matrix) -> float:
    """Replace classes × rows of raw predictions by the loss's derivatives, and return the loss."""
    loss = 0.0
    for row in range(len(codes)):
        work[0, row], work[1, row], work[2, row] = -np.inf, 0.0, scores[np.uint32(codes[row]), row]
    for code in range(len(scores)):
        for row in range(len(codes)):
            work[0, row] = scores[code, row] if scores[code, row] > work[0, row] else work[0, row]
    for code in range(len(scores)):
        for row in range(len(codes)):
            scores[code, row] = exp_of_minus(work[0, row] - scores[code, row])
            work[1, row] += scores[code, row]
    for row in range(len(codes)):
        weight = weights[row] if len(weights) else 1.0
        loss += weight * (work[0, row] - work[2, row] + logarithm(work[1, row]))
        work[0, row], work[1, row] = weight, 1 / work[1, row]
    for code in range(len(scores)):
        for row in range(len(codes)):
            error = scores[code, row] * work[1, row] - (codes[row] == code)
            scores[code, row] = work[0, row] * error
    return loss


@kernel
def _accumulate(
    rows: Matrix | None,
    columns: Columns | None,
    shift: Vector,
    factors: Matrix,
    codes: Vector,
    weights: Vector,
    classes: int,
    tile: Matrix,
    raw: Matrix,
    gradient: Matrix,
) -> float:
    length, terms, loss = len(tile), len(factors), 0.0
    chosen, ones = np.empty(length, np.uint64), np.ones(length)
    scores, work = np.zeros((len(gradient), length)), np.empty((3, length))
    for first in range(0, len(codes), length):
        count = min(length, len(codes) - first)
        for slot in range(count):
            chosen[slot] = first + slot
        ahead, size = pack_tile(rows, columns, shift, chosen[:count], ones, tile)
        add_tile_product(tile, factors, raw, (count, terms, classes), False, (ahead, size // 2))
        for code in range(classes):
            for slot in range(count):
                scores[code, slot], raw[slot, code] = raw[slot, code], 0.0
        loss += _turn_into_slopes(
            scores[:classes], codes[first : first + count], weights[first:], work
        )
        fetching = ahead + size // 2, size // 2
        add_tile_product(scores, tile, gradient, (classes, count, terms), False, fetching)
    return loss
