"""The matrix product, on tiles that stay in registers.

A tile is a few rows high and a few vectors wide. Where a row does not end on a whole vector, a tile's last vector moves
back and overlaps the one before it: computing some columns twice is cheaper than storing part of a vector.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from glassnet.compute.compiler.loops import LoopWriter
from glassnet.compute.compiler.vectors import INT, Operands, Vectors
from glassnet.compute.formulas import Formula
from glassnet.compute.memory import CACHE_LINE, Matrix
from glassnet.compute.processor import TILE_ROWS, TILE_VECTORS, VECTOR_BYTES
from glassnet.compute.products import PANEL_DEPTH, Tiling

Totals = list[list[Any]]


def write_product(vectors: int, v: Vectors, read: Operands, first: Any, last: Any) -> None:
    """`result = left @ right + start`, a panel of `right` at a time."""
    builder, tiling = v.builder, read.fields(Tiling)
    left, right, start, result = (read.matrix() for _ in range(4))
    over_batch = v.is_set(tiling.over_batch)
    top, bottom = builder.select(over_batch, INT(0), first), builder.select(over_batch, result.rows, last)
    near, far = builder.select(over_batch, first, INT(0)), builder.select(over_batch, last, left.columns)

    with v.loop(near, far, tiling.depth) as k, v.loop(INT(0), result.columns, vectors * v.lanes) as j:
        depth = v.least(tiling.depth, builder.sub(far, k))
        so_far = v.either(builder.icmp_signed("==", k, near), start, result)
        panel, columns = v.corner(right, k, j), _columns(v, vectors, builder.sub(result.room, j))
        panel, panel_columns = _packed(v, panel, depth, columns, tiling.packed) if vectors <= 3 else (panel, columns)
        for height, i in _rows(v, top, bottom, _heights(vectors)):
            origin, goal = v.corner(so_far, i, j), v.corner(result, i, j)
            totals = [[v.load(origin, INT(row), column) for column in columns] for row in range(height)]
            totals = _add_products(v, totals, v.corner(left, i, k), panel, panel_columns, depth)
            with builder.if_else(v.is_set(tiling.multiplying)) as (multiplying, replacing):
                with multiplying:
                    _store(v, _times(v, totals, goal, columns), goal, columns)
                with replacing:
                    _store(v, totals, goal, columns)


def write_update(vectors: int, formula: Formula, v: Vectors, read: Operands, first: Any, last: Any) -> None:
    """The formula, with `left @ right` as its input `g`. It goes along the rows, which is the order of memory."""
    builder, left, right = v.builder, read.matrix(), read.matrix()
    matrices = {name: read.matrix() for name in formula.operands if name != "g"}
    writer = LoopWriter(v, matrices, left.rows, right.columns)
    numbers, depth = writer.numbers(formula.results), builder.sub(last, first)
    for height, i in _rows(v, INT(0), left.rows, (_heights(vectors)[0], 2, 1)):
        with v.loop(INT(0), right.columns, vectors * v.lanes) as j:
            columns = _columns(v, vectors, builder.sub(right.columns, j))
            totals = [[v.constant(0)] * vectors] * height
            totals = _add_products(v, totals, v.corner(left, i, first), v.corner(right, first, j), columns, depth)
            for row, gradients in enumerate(totals):
                writer.matrices = matrices | {
                    name: v.corner(matrices[name], builder.add(i, INT(row)), j) for name in formula.results
                }
                updated = [
                    writer.at(column, formula.results, numbers, g=g)
                    for column, g in zip(columns, gradients, strict=True)
                ]
                for column, results in zip(columns, updated, strict=True):
                    v.store(column, [(value, writer.matrices[name], INT(0)) for name, value in results.items()])


def _heights(vectors: int) -> list[int]:
    most = min(8, TILE_ROWS * TILE_VECTORS // vectors) if vectors <= 3 else 8 // vectors
    return [most, *(height for height in (4, 2, 1) if height < most)]


def _rows(v: Vectors, top: Any, bottom: Any, heights: Sequence[int]) -> Iterator[tuple[int, Any]]:
    """A loop for each height in turn, which gives its tiles' first row."""
    builder = v.builder
    for height in heights:
        rows = builder.sub(bottom, top)
        left_over = builder.urem(rows, INT(height))
        if height == 6 and 4 in heights:  # Two rows alone keep the processor waiting, so six more make two fours.
            two_over = builder.icmp_signed("==", left_over, INT(2))
            left_over = builder.select(two_over, v.least(rows, INT(8)), left_over)
        with v.loop(top, top := builder.sub(bottom, left_over), height) as i:
            yield height, i


def _columns(v: Vectors, vectors: int, room: Any) -> list[Any]:
    """Where each of a tile's vectors starts."""
    *others, last = [INT(vector * v.lanes) for vector in range(vectors)]
    return [*others, v.least(last, v.builder.sub(room, INT(v.lanes))) if others else last]


def _add_products(v: Vectors, start: Totals, strip: Any, panel: Any, columns: list[Any], depth: Any) -> Totals:
    """The innermost loop, where nearly all of training's time goes."""
    builder, totals = v.builder, [[v.variable(value) for value in row] for row in start]
    rows = [v.corner(strip, INT(row), INT(0)) for row in range(len(totals))]
    rows = [row._replace(address=v.opaque(row.address)) for row in rows]
    builder.assume(builder.icmp_signed(">", depth, INT(0)))
    with v.loop(INT(0), depth) as k:
        rights = [v.load(panel, k, column) for column in columns]
        for row, row_totals in zip(rows, totals, strict=True):
            left = v.load_one(row, INT(0), k)
            for right, total in zip(rights, row_totals, strict=True):
                builder.store(v.multiply_add(left, right, builder.load(total)), total)
    return [[v.builder.load(total) for total in row] for row in totals]


def _times(v: Vectors, totals: Totals, factors: Any, columns: list[Any]) -> Totals:
    return [
        [v.builder.fmul(total, v.load(factors, INT(row), column)) for total, column in zip(each, columns, strict=True)]
        for row, each in enumerate(totals)
    ]


def _store(v: Vectors, totals: Totals, goal: Any, columns: list[Any]) -> None:
    for index, column in enumerate(columns):
        writes = [(each[index], goal, INT(row)) for row, each in enumerate(totals)]
        v.store(column, writes, goal.room if len(columns) == 1 else None)


def _packed(v: Vectors, block: Any, depth: Any, columns: list[Any], wanted: Any) -> tuple[Any, list[Any]]:
    """If `wanted`, a copy of these columns of the block with its rows side by side, and their places in it."""
    builder, width = v.builder, INT(len(columns) * v.lanes)
    buffer = cgutils.alloca_once(builder, ir.IntType(8), size=PANEL_DEPTH * len(columns) * VECTOR_BYTES)
    buffer.align = CACHE_LINE
    copy = Matrix(builder.ptrtoint(buffer, INT), INT(PANEL_DEPTH), width, width, INT(1), width)
    places = [INT(vector * v.lanes) for vector in range(len(columns))]
    lengthwise = builder.icmp_signed("==", block.column_step, INT(1))
    with builder.if_then(v.is_set(wanted)), builder.if_else(lengthwise) as (plain, transposed):
        with plain, v.loop(INT(0), depth) as k:
            for place, column in zip(places, columns, strict=True):
                v.store(place, [(v.load(block, k, column), copy, k)])
        with transposed, v.loop(INT(0), width, v.lanes) as place:
            top, last_row = v.least(place, columns[-1]), builder.sub(block.columns, INT(1))
            rows = [v.least(builder.add(top, INT(lane)), last_row) for lane in range(v.lanes)]
            with v.loop(INT(0), depth, v.lanes) as k:
                square = v.transpose([v.load(block.T, row, k) for row in rows])
                v.store(place, [(vector, copy, builder.add(k, INT(lane))) for lane, vector in enumerate(square)])
    last = builder.select(v.is_set(wanted), places[-1], columns[-1])
    return v.either(v.is_set(wanted), copy, block), [*places[:-1], last]
