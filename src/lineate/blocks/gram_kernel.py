"""Weighted Gram matrices of dense rows.

BLAS would need a centred, weighted copy of the block, and it spends most of its time repacking when
there are few columns. Here a tile of rows is centred and weighted straight into the cache, and its
products are summed in vector registers. Rows of zero weight cost nothing.
"""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from lineate.blocks.dense import DenseBlock, read_only
from lineate.blocks.sparse_kernels import add_products_of_tile
from lineate.runtime.compiling import emit_prefetch, kernel, prefetch, subroutine

_VECTOR_BYTES = 64 if binding.get_host_cpu_features().get("avx512f") else 32
_PATCH_ROWS = 4  # 4 rows × 3 vectors of sums fit the sixteen registers of AVX2
_TILE_ROWS = 64  # three vectors of each, and one more line, stay in the first cache


def weighted_grams(
    block: DenseBlock,
    weights: np.ndarray | None,
    centre: np.ndarray,
    targets: np.ndarray,
    precision: type,
) -> np.ndarray:
    size = block.shape[1] + len(targets) + 1
    width = _padded(size, _VECTOR_BYTES // np.dtype(precision).itemsize)
    tile = _aligned_zeros((_TILE_ROWS, width), precision)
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
    tile = _aligned_zeros((_TILE_ROWS, _padded(size, 8)), np.float64)
    crosses = _aligned_zeros((*compressed_grams.shape[:2], tile.shape[1]), np.float64)
    grams = _sum_tiles(block, weights, centre, targets, tile, (*entries, compressed_grams, crosses))
    return grams[:, :size, :size], crosses[:, :, :size]


def _padded(size: int, lanes: int) -> int:
    vectors = -(-size // lanes)
    # Rows a power of two apart would fight over the same cache sets.
    return (vectors + (vectors % 4 == 0)) * lanes


def _sum_tiles(
    block: DenseBlock,
    weights: np.ndarray | None,
    centre: np.ndarray,
    targets: np.ndarray,
    tile: np.ndarray,
    compressed: tuple[Any, ...] | None,
) -> np.ndarray:
    weights = np.empty((1, 0)) if weights is None else np.ascontiguousarray(weights)
    grams = _aligned_zeros((len(weights), tile.shape[1], tile.shape[1]), tile.dtype.type)
    columns = block.flat_columns((np.float32, np.float64)) if block.by_columns else None
    _accumulate(
        None if columns else block.for_kernels(),
        columns,
        compressed,
        read_only(weights),
        read_only(np.ascontiguousarray(centre)),
        read_only(np.ascontiguousarray(targets)),
        tile,
        grams,
    )
    return grams


def _aligned_zeros(shape: tuple[int, ...], precision: type) -> np.ndarray:
    size = int(np.prod(shape)) * np.dtype(precision).itemsize
    buffer = np.zeros(size + _VECTOR_BYTES, np.uint8)
    start = -buffer.ctypes.data % _VECTOR_BYTES
    return buffer[start : start + size].view(precision).reshape(shape)


def _patch_adder(vectors: int) -> Any:
    """An instruction: gram[top:top+4, left:left+vectors×lanes] += the tile's products.

    It is written in LLVM's terms because the compiler will not keep a two-dimensional patch of
    sums in registers by itself. For each row of the tile it also fetches `pace` bytes from `ahead`,
    so that memory delivers the next tile meanwhile.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array = context.make_array(signature.args[0])
        tile, gram = (array(context, builder, argument) for argument in arguments[:2])
        filled, top, left = cgutils.unpack_tuple(builder, arguments[2])
        ahead, pace = cgutils.unpack_tuple(builder, arguments[3])
        stride = builder.extract_value(tile.shape, 1)
        number = context.get_value_type(signature.args[0].dtype)
        lanes = _VECTOR_BYTES // context.get_abi_sizeof(number)
        vector = ir.VectorType(number, lanes)
        first_lane = ir.Constant(ir.VectorType(ir.IntType(32), lanes), None)

        def address(matrix: Any, row: Any, column: Any, offset: int) -> Any:
            position = builder.add(builder.mul(row, stride), column)
            return builder.gep(matrix.data, [builder.add(position, row.type(offset))])

        def vector_at(matrix: Any, row: Any, index: int) -> Any:
            return builder.bitcast(address(matrix, row, left, index * lanes), vector.as_pointer())

        sums = [
            [cgutils.alloca_once_value(builder, vector(None)) for _ in range(vectors)]
            for _ in range(_PATCH_ROWS)
        ]
        with cgutils.for_range(builder, filled) as loop:
            emit_prefetch(builder, builder.add(ahead, builder.mul(loop.index, pace)))
            right = [builder.load(vector_at(tile, loop.index, index)) for index in range(vectors)]
            for offset, row_sums in enumerate(sums):
                scalar = builder.load(address(tile, loop.index, top, offset))
                single = builder.insert_element(vector(None), scalar, ir.IntType(32)(0))
                repeated = builder.shuffle_vector(single, single, first_lane)
                for total, factor in zip(row_sums, right, strict=True):
                    term = builder.fmul(repeated, factor, flags=["contract"])
                    builder.store(
                        builder.fadd(builder.load(total), term, flags=["contract"]), total
                    )
        for offset, row_sums in enumerate(sums):
            for index, total in enumerate(row_sums):
                place = vector_at(gram, builder.add(top, top.type(offset)), index)
                builder.store(builder.fadd(builder.load(place), builder.load(total)), place)

    def add_patch(_context: Any, tile: Any, gram: Any, corner: Any, fetching: Any) -> Any:
        return types.void(tile, gram, corner, fetching), generate

    return intrinsic(add_patch)


_add_one_vector, _add_two_vectors, _add_three_vectors = map(_patch_adder, (1, 2, 3))


@subroutine
def _add_tile(
    tile: np.ndarray, gram: np.ndarray, filled: int, size: int, ahead: int, row_bytes: int
) -> None:
    """Add tileᵀ tile to the lower triangle of `gram`, and fetch as many rows from `ahead`."""
    lanes, patches = _VECTOR_BYTES // tile.itemsize, 0
    for left in range(0, size, 3 * lanes):
        patches += len(range(left, size, _PATCH_ROWS))
    pace = -(-row_bytes // patches)
    for left in range(0, size, 3 * lanes):
        for top in range(left, size, _PATCH_ROWS):
            width, corner = top + _PATCH_ROWS - left, (filled, top, left)
            if width <= lanes:
                _add_one_vector(tile, gram, corner, (ahead, pace))
            elif width <= 2 * lanes:
                _add_two_vectors(tile, gram, corner, (ahead, pace))
            else:
                _add_three_vectors(tile, gram, corner, (ahead, pace))
            ahead += pace * filled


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
    ahead = np.intp(columns.ctypes.data) + 2 * _TILE_ROWS * down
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


@subroutine
def _mirror(gram: np.ndarray, size: int) -> None:
    for left in range(0, size, 16):
        for row in range(left, size):
            for column in range(left, min(left + 16, row)):
                gram[column, row] = gram[row, column]


@kernel
def _accumulate(
    rows: np.ndarray | None,
    columns: tuple[np.ndarray, int] | None,
    compressed: tuple[Any, ...] | None,
    weights: np.ndarray,
    centre: np.ndarray,
    targets: np.ndarray,
    tile: np.ndarray,
    grams: np.ndarray,
) -> None:
    """X comes either as `rows` or as flat `columns`: whichever reads it in order."""
    width, count = len(centre), targets.shape[1]
    size = width + len(targets) + 1
    chosen, roots = np.empty(len(tile), np.uint64), np.empty(len(tile))
    for index in range(len(grams)):
        gram, row_weights, row = grams[index], weights[index], np.intp(0)
        while row < count:
            first = row
            filled, row = _choose_rows(row_weights, row, count, chosen, roots)
            for slot in range(filled):
                source, root = chosen[slot], roots[slot]
                if rows is not None:
                    for column in range(width):
                        tile[slot, column] = (rows[source, column] - centre[column]) * root
                tile[slot, np.uint64(size - 1)] = root
            if columns is not None:
                _pack_columns(columns[0], columns[1], centre, chosen[:filled], roots, tile)
            for target in range(len(targets)):
                place = np.uint64(width + target)
                for slot in range(filled):
                    tile[slot, place] = targets[target, chosen[slot]] * roots[slot]
            ahead, row_bytes = np.intp(tile.ctypes.data), 0
            if rows is not None:  # noqa: SIM102  Numba drops this branch only if it stands alone.
                if row - first < 2 * filled:
                    row_bytes = rows.strides[0]
                    ahead = np.intp(rows.ctypes.data) + row * row_bytes
            _add_tile(tile, gram, filled, size, ahead, row_bytes)
            if compressed is not None:
                totals = compressed[3][index], compressed[4][index]
                add_products_of_tile(*compressed[:3], chosen[:filled], roots, tile, *totals)
        _mirror(gram, size)
