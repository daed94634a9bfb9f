"""The matrix product, on tiles that stay in registers.

Every entry is summed in the same order whatever the shapes around it, so a row's result does not depend on the
size of its batch or on the number of threads.
"""

from functools import partial
from itertools import chain
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from glassnet.compute.compiling import helper
from glassnet.compute.memory import CACHE_LINE, Matrix
from glassnet.compute.processor import TILE_ROWS, VECTOR_BYTES
from glassnet.compute.steps import MATRIX, VARIANT, operand
from glassnet.compute.vectors import INT, Vectors

PLAIN, LEFT_TRANSPOSED, RIGHT_TRANSPOSED = 0, 1, 2

_PANEL_DEPTH = 256  # A panel this deep and one tile wide stays in the first-level cache.
_STREAM_DEPTH = 16  # With few rows nothing is reused, so the right matrix is read nearly in memory order.


def multiply(step: Any, first: int, last: int, zero: Any) -> int:
    """The kernel for `result = start + left @ right`, where `first` and `last` pick rows of the batch."""
    left, right, start, result = operand(step, 0), operand(step, 1), operand(step, 2), operand(step, 3)
    size = _size_of(zero)
    lanes = VECTOR_BYTES // size
    left = _rows(left, first, last, size)
    if step[VARIANT] == LEFT_TRANSPOSED:  # The batch's rows are what is summed over.
        left, right = _transpose(left), _rows(right, first, last, size)
    else:
        result = _rows(result, first, last, size)
    start = Matrix(start.address, result.rows, start.columns, 0, 1, 0)
    transposed = step[VARIANT] == RIGHT_TRANSPOSED

    rows, columns = result.rows, result.columns
    streaming = not transposed and rows <= TILE_ROWS and left.columns * columns * size > 1 << 18
    # Rows that lie a power of two apart evict each other from the cache, so those are worth copying.
    packed = transposed or (rows > 4 * TILE_ROWS and right.row_step * size % (4 * CACHE_LINE) == 0)
    depth = _STREAM_DEPTH if streaming else _PANEL_DEPTH
    buffer = _panel_buffer()

    for k in range(0, left.columns, depth):
        k_stop = min(k + depth, left.columns)
        strip = _transpose(_rows(_transpose(left), k, k_stop, size))
        j = 0
        while j < columns:
            vectors = 8 if rows < 3 and not packed and columns - j > 7 * lanes else 2 if columns - j > lanes else 1
            if j + vectors * lanes > result.room and columns >= vectors * lanes and left.columns <= depth:
                j = columns - vectors * lanes  # Computing some columns twice is cheaper than storing part of a vector.
            width = min(vectors * lanes, columns - j)
            panel = Matrix(buffer, _PANEL_DEPTH, 2 * lanes, 2 * lanes, 1, 0)
            if transposed:
                _pack_transposed(_block(right, j, j + width, k, k_stop, size), panel, zero)
            elif packed:
                _pack(_block(right, k, k_stop, j, j + width, size), panel, zero)
            else:
                panel = _block(right, k, k_stop, j, j + width, size)
            i = 0
            while i < rows:
                height, count = (1, rows) if vectors == 8 else _next_tiles(rows - i)
                _multiply_tiles((height, vectors), (strip, panel, start, result), i, i + height * count, j, zero)
                i += height * count
            j += width
        start = result
    return 1


@helper
def _next_tiles(rows: int) -> tuple[int, int]:
    """The height of the next tiles for this many rows, and how many of them there are."""
    # Two rows alone keep the processor waiting, so they take a full tile with them and make tiles of four.
    full = rows // TILE_ROWS - (rows % TILE_ROWS == 2 and TILE_ROWS % 4 == 2)
    if full > 0:
        return TILE_ROWS, full
    return (4, rows // 4) if rows >= 4 else (min(rows, 2), 1)


@helper
def _transpose(m: Matrix) -> Matrix:
    return Matrix(m.address, m.columns, m.rows, m.column_step, m.row_step, 0)


@helper
def _rows(m: Matrix, first: int, last: int, size: int) -> Matrix:
    return Matrix(m.address + first * m.row_step * size, last - first, m.columns, m.row_step, m.column_step, m.room)


@helper
def _block(m: Matrix, top: int, bottom: int, left: int, right: int, size: int) -> Matrix:
    return Matrix(m.address + (top * m.row_step + left) * size, bottom - top, right - left, m.row_step, 1, 0)


@intrinsic
def _size_of(_: Any, zero: Any) -> Any:
    return types.int64(zero), lambda *_: INT(zero.bitwidth // 8)


@intrinsic
def _panel_buffer(_: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        buffer = cgutils.alloca_once(builder, ir.IntType(8), size=_PANEL_DEPTH * 2 * VECTOR_BYTES)
        buffer.align = CACHE_LINE
        return builder.ptrtoint(buffer, INT)

    return types.int64(), build


def _matrices(builder: Any, tuples: Any) -> list[Any]:
    return [Matrix(*cgutils.unpack_tuple(builder, fields)) for fields in tuples]


@intrinsic
def _pack(_: Any, block: Any, panel: Any, zero: Any) -> Any:
    """panel = block"""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        v = Vectors(builder, zero.bitwidth)
        block, panel = _matrices(builder, arguments[:2])
        second = builder.select(builder.icmp_signed(">", block.columns, INT(v.lanes)), INT(v.lanes), INT(0))
        with v.loop(INT(0), block.rows) as k:
            for column in (INT(0), second):
                v.store(column, [(v.load(block, k, column), panel, k)])

    return types.void(MATRIX, MATRIX, zero), build


@intrinsic
def _pack_transposed(_: Any, block: Any, panel: Any, zero: Any) -> Any:
    """panel = block.T"""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        v = Vectors(builder, zero.bitwidth)
        block, panel = _matrices(builder, arguments[:2])
        last_row = builder.sub(block.rows, INT(1))
        with v.loop(INT(0), block.rows, v.lanes) as j:
            rows = [v.call("smin.i64", INT, builder.add(j, INT(lane)), last_row) for lane in range(v.lanes)]
            with v.loop(INT(0), block.columns, v.lanes) as k:
                square = v.transpose([v.load(block, row, k) for row in rows])
                v.store(j, [(vector, panel, builder.add(k, INT(lane))) for lane, vector in enumerate(square)])

    return types.void(MATRIX, MATRIX, zero), build


@intrinsic
def _multiply_tiles(_: Any, shape: Any, matrices: Any, top: Any, bottom: Any, j: Any, zero: Any) -> Any:
    """Compute rows `top` to `bottom` of the result from column `j`, in tiles of one (height, vectors) shape."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        height, vectors = cgutils.unpack_tuple(builder, arguments[0])
        shapes = [(1, 8), *[(rows, wide) for rows in (TILE_ROWS, 4, 2, 1) for wide in (2, 1)]]
        cases = {16 * wide + rows: partial(_write_tiles, rows, wide) for rows, wide in shapes}
        key = builder.add(builder.mul(vectors, INT(16)), height)
        operands = _matrices(builder, cgutils.unpack_tuple(builder, arguments[1]))
        Vectors(builder, zero.bitwidth).switch(
            key, cases, [*arguments[2:5], *chain.from_iterable(operands)], inline=True
        )

    index = types.int64
    return types.void(types.UniTuple(index, 2), types.UniTuple(MATRIX, 4), index, index, index, zero), build


def _write_tiles(height: int, vectors: int, v: Vectors, top: Any, bottom: Any, j: Any, *fields: Any) -> None:
    size = len(Matrix._fields)
    operands = [Matrix(*fields[start : start + size]) for start in range(0, len(fields), size)]
    with v.loop(top, bottom, height) as i:
        _write_tile(v, height, vectors, operands, i, j)


def _write_tile(v: Vectors, height: int, vectors: int, operands: list[Any], i: Any, j: Any) -> None:
    builder, (strip, panel, start, result) = v.builder, operands
    strip, start, result = v.corner(strip, i, INT(0)), v.corner(start, i, j), v.corner(result, i, j)
    rows, columns = [INT(row) for row in range(height)], [INT(vector * v.lanes) for vector in range(vectors)]
    totals = [[v.variable(v.load(start, row, column)) for column in columns] for row in rows]
    with v.loop(INT(0), strip.columns) as k:
        rights = [v.load(panel, k, column) for column in columns]
        for row, row_totals in zip(rows, totals, strict=True):
            left = v.load_one(strip, row, k)
            for right, total in zip(rights, row_totals, strict=True):
                builder.store(v.multiply_add(left, right, builder.load(total)), total)
    for index, column in enumerate(columns):
        writes = [(builder.load(row_totals[index]), result, row) for row, row_totals in zip(rows, totals, strict=True)]
        v.store(column, writes, result.room if index == vectors - 1 else None)
