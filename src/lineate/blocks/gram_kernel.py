"""Weighted Gram matrices of dense rows, a tile at a time. Rows of zero weight cost nothing."""

from typing import Any

import numpy as np

from lineate.blocks.dense import DenseBlock, read_only
from lineate.blocks.sparse_kernels import add_products_of_tile
from lineate.blocks.tiles import (
    TILE_ROWS,
    Columns,
    add_tile_product,
    aligned_zeros,
    pack_tile,
    padded,
    rows_or_columns,
)
from lineate.runtime.compiling import kernel, subroutine


def weighted_grams(
    block: DenseBlock,
    weights: np.ndarray | None,
    centre: np.ndarray,
    targets: np.ndarray,
    precision: type,
) -> np.ndarray:
    size = block.shape[1] + len(targets) + 1
    tile = aligned_zeros((TILE_ROWS, padded(size, precision)), precision)
    return _sum_tiles(block, weights, centre, targets, tile, None)[:, :size, :size]


def mixed_grams(
    block: DenseBlock,
    entries: tuple[Any, ...],
    weights: np.ndarray | None,
    centre: np.ndarray,
    targets: np.ndarray,
    compressed_grams: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Beside compressed `entries`, whose own products go to the last argument's upper triangles.

    Returns the dense part's Gram matrices, and its products with the compressed columns.
    """
    size = block.shape[1] + len(targets) + 1
    tile = aligned_zeros((TILE_ROWS, padded(size, least_lanes=8)))
    crosses = aligned_zeros((*compressed_grams.shape[:2], tile.shape[1]))
    grams = _sum_tiles(block, weights, centre, targets, tile, (*entries, compressed_grams, crosses))
    return grams[:, :size, :size], crosses[:, :, :size]


def _sum_tiles(
    block: DenseBlock,
    weights: np.ndarray | None,
    centre: np.ndarray,
    targets: np.ndarray,
    tile: np.ndarray,
    compressed: tuple[Any, ...] | None,
) -> np.ndarray:
    weights = np.empty((1, 0)) if weights is None else np.ascontiguousarray(weights)
    grams = aligned_zeros((len(weights), tile.shape[1], tile.shape[1]), tile.dtype.type)
    _accumulate(
        *rows_or_columns(block),
        compressed,
        read_only(weights),
        read_only(np.ascontiguousarray(centre)),
        read_only(np.ascontiguousarray(targets)),
        tile,
        grams,
    )
    return grams


@subroutine
def _choose_rows(
    weights: np.ndarray, row: int, end: int, chosen: np.ndarray, roots: np.ndarray
) -> tuple[int, int]:
    """Note the next tile's rows and the roots of their weights. No weights means all ones."""
    filled = 0
    if len(weights) == 0:
        filled = min(end - row, len(chosen))
        for slot in range(filled):
            chosen[slot], roots[slot] = row + slot, 1.0
        return filled, row + filled
    while row < end and filled < len(chosen):
        chosen[filled], roots[filled] = row, weights[row]
        filled += weights[row] != 0
        row += 1
    for slot in range(filled):
        roots[slot] = np.sqrt(roots[slot])
    return filled, row


@subroutine
def _mirror(gram: np.ndarray, size: int) -> None:
    for left in range(0, size, 16):
        for row in range(left, size):
            for column in range(left, min(left + 16, row)):
                gram[column, row] = gram[row, column]


@kernel
def _accumulate(
    rows: np.ndarray | None,
    columns: Columns | None,
    compressed: tuple[Any, ...] | None,
    weights: np.ndarray,
    centre: np.ndarray,
    targets: np.ndarray,
    tile: np.ndarray,
    grams: np.ndarray,
) -> None:
    width, count = len(centre), targets.shape[1]
    size = width + len(targets) + 1
    chosen, roots = np.empty(len(tile), np.uint64), np.empty(len(tile))
    for index in range(len(grams)):
        gram, row_weights, row = grams[index], weights[index], np.intp(0)
        while row < count:
            filled, row = _choose_rows(row_weights, row, count, chosen, roots)
            fetching = pack_tile(rows, columns, centre, chosen[:filled], roots, tile)
            for slot in range(filled):
                tile[slot, np.uint64(size - 1)] = roots[slot]
            for target in range(len(targets)):
                place = np.uint64(width + target)
                for slot in range(filled):
                    tile[slot, place] = targets[target, chosen[slot]] * roots[slot]
            add_tile_product(tile.T, tile, gram, (size, filled, size), True, fetching)
            if compressed is not None:
                totals = compressed[3][index], compressed[4][index]
                add_products_of_tile(*compressed[:3], chosen[:filled], roots, tile, *totals)
        _mirror(gram, size)
