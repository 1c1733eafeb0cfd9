"""Products of a few rows at a time, for kernels.

BLAS would need a centred, weighted copy of a block, and it spends most of its time repacking when
a side is short. Here a tile of rows is centred and weighted straight into the cache, and its
products are summed in vector registers.
"""

from math import prod
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from lineate.blocks.dense import DenseBlock
from lineate.runtime.compiling import Matrix, Vector, emit_prefetch, prefetch, subroutine

TILE_ROWS = 64  # three vectors of each, and one more line, stay in the first cache
_VECTOR_BYTES = 64 if binding.get_host_cpu_features().get("avx512f") else 32
_PATCH_ROWS = 4  # 4 rows × 3 vectors of sums fit the sixteen registers of AVX2

Columns = tuple[Vector, int]  # as one vector, and their spacing in it


def rows_or_columns(block: DenseBlock) -> tuple[Matrix | None, Columns | None]:
    """X in one of two forms, whichever reads it in order."""
    columns = block.flat_columns((np.float32, np.float64)) if block.by_columns else None
    return None if columns else block.for_kernels(), columns


def padded(size: int, precision: type = np.float64, least_lanes: int = 1) -> int:
    """The length of a row that holds `size` numbers in whole vectors."""
    lanes = max(_VECTOR_BYTES // np.dtype(precision).itemsize, least_lanes)
    vectors = -(-size // lanes)
    # Rows a power of two apart would fight over the same cache sets.
    return (vectors + (vectors % 4 == 0)) * lanes


def aligned_zeros(shape: tuple[int, ...], precision: type = np.float64) -> np.ndarray:
    buffer = np.zeros(prod(shape) * np.dtype(precision).itemsize + _VECTOR_BYTES, np.uint8)
    return np.ndarray(shape, precision, buffer, -buffer.ctypes.data % _VECTOR_BYTES)


def _patch_adder(vectors: int) -> Any:
    """An instruction: totals += first @ second, for 4 rows and `vectors` vectors of columns.

    It is written in LLVM's terms because the compiler will not keep a two-dimensional patch of
    sums in registers by itself. For each term it also fetches `pace` bytes from `ahead`, so that
    memory delivers the next tile meanwhile.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        first, second, totals = (
            (kind, context.make_array(kind)(context, builder, value))
            for kind, value in zip(signature.args[:3], arguments, strict=False)
        )
        terms, top, left, ahead, pace = cgutils.unpack_tuple(builder, arguments[3])
        number = context.get_value_type(signature.args[0].dtype)
        lanes = _VECTOR_BYTES // context.get_abi_sizeof(number)
        vector = ir.VectorType(number, lanes)
        first_lane = ir.Constant(ir.VectorType(ir.IntType(32), lanes), None)
        rows = [builder.add(top, top.type(offset)) for offset in range(_PATCH_ROWS)]
        columns = [builder.add(left, left.type(index * lanes)) for index in range(vectors)]

        def address(matrix: Any, row: Any, column: Any) -> Any:
            kind, array = matrix
            return cgutils.get_item_pointer(context, builder, kind, array, [row, column])

        def vector_at(matrix: Any, row: Any, column: Any) -> Any:
            return builder.bitcast(address(matrix, row, column), vector.as_pointer())

        sums = [[cgutils.alloca_once_value(builder, vector(None)) for _ in columns] for _ in rows]
        with cgutils.for_range(builder, terms) as loop:
            emit_prefetch(builder, builder.add(ahead, builder.mul(loop.index, pace)))
            factors = [builder.load(vector_at(second, loop.index, column)) for column in columns]
            for row, row_sums in zip(rows, sums, strict=True):
                scalar = builder.load(address(first, row, loop.index))
                single = builder.insert_element(vector(None), scalar, ir.IntType(32)(0))
                repeated = builder.shuffle_vector(single, single, first_lane)
                for total, factor in zip(row_sums, factors, strict=True):
                    term = builder.fmul(repeated, factor, flags=["contract"])
                    builder.store(
                        builder.fadd(builder.load(total), term, flags=["contract"]), total
                    )
        for row, row_sums in zip(rows, sums, strict=True):
            for column, total in zip(columns, row_sums, strict=True):
                place = vector_at(totals, row, column)
                builder.store(builder.fadd(builder.load(place), builder.load(total)), place)

    def add_patch(_context: Any, first: Any, second: Any, totals: Any, patch: Any) -> Any:
        return types.void(first, second, totals, patch), generate

    return intrinsic(add_patch)


_add_one_vector, _add_two_vectors, _add_three_vectors = map(_patch_adder, (1, 2, 3))


@subroutine
def add_tile_product(
    first: Matrix,
    second: Matrix,
    totals: Matrix,
    shape: tuple[int, int, int],
    lower: bool,
    fetching: tuple[np.intp, int],
) -> None:
    """totals += first @ second, or its `lower` triangle, for rows × terms × columns of `shape`.

    Rows are rounded up to four and columns to whole vectors, for which the arrays must have room.
    `fetching` is the address and length of memory to fetch meanwhile.
    """
    (height, terms, width), (ahead, length) = shape, fetching
    lanes, patches = _VECTOR_BYTES // totals.itemsize, 0
    for left in range(0, width, 3 * lanes):
        patches += len(range(left * lower, height, _PATCH_ROWS))
    pace = -(-length // max(patches * terms, 1))
    for left in range(0, width, 3 * lanes):
        for top in range(left * lower, height, _PATCH_ROWS):
            right, patch = top + _PATCH_ROWS if lower else width, (terms, top, left, ahead, pace)
            if right - left <= lanes:
                _add_one_vector(first, second, totals, patch)
            elif right - left <= 2 * lanes:
                _add_two_vectors(first, second, totals, patch)
            else:
                _add_three_vectors(first, second, totals, patch)
            ahead += pace * terms


@subroutine
def pack_tile(
    rows: Matrix | None,
    columns: Columns | None,
    centre: Vector,
    chosen: Vector,
    roots: Vector,
    tile: Matrix,
) -> tuple[np.intp, int]:
    """Write the `chosen` rows of X − centre, times their `roots`. Returns what to fetch next."""
    if columns is not None:
        _pack_columns(columns[0], columns[1], centre, chosen, roots, tile)
    if rows is not None:
        for slot in range(len(chosen)):
            source, root = chosen[slot], roots[slot]
            for column in range(len(centre)):
                tile[slot, column] = (rows[source, column] - centre[column]) * root
        if len(chosen) and chosen[-1] - chosen[0] < 2 * len(chosen):
            row_bytes, following = rows.strides[0], np.intp(chosen[-1]) + 1
            return np.intp(rows.ctypes.data) + following * row_bytes, len(chosen) * row_bytes
    return np.intp(tile.ctypes.data), 0


@subroutine
def _pack_columns(
    columns: np.ndarray,
    stride: int,
    centre: np.ndarray,
    chosen: np.ndarray,
    roots: np.ndarray,
    tile: np.ndarray,
) -> None:
    # Eight columns at a time fill whole cache lines of the tile.
    whole = len(centre) // 8 * 8
    # The processor cannot follow so many streams, so later tiles are asked for.
    across, down = stride * columns.itemsize, columns.itemsize
    ahead = np.intp(columns.ctypes.data) + 2 * TILE_ROWS * down
    for left in range(0, whole, 8):
        for slot in range(len(chosen)):
            row, root = chosen[slot], roots[slot]
            prefetch(ahead + (left + (slot & 7)) * across + np.intp(row) * down)
            for offset in range(8):
                at = np.uint64(left + offset)
                tile[slot, at] = (columns[at * np.uint64(stride) + row] - centre[at]) * root
    for column in range(whole, len(centre)):
        cells, middle, place = columns[column * stride :], centre[column], np.uint64(column)
        for slot in range(0, len(chosen), 8):
            prefetch(ahead + column * across + np.intp(chosen[slot]) * down)
        for slot in range(len(chosen)):
            tile[slot, place] = (cells[chosen[slot]] - middle) * roots[slot]
