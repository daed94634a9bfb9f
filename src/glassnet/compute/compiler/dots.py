"""The matrix product where one side has only a few columns, so that vectors run along the sums instead."""

from typing import Any, NamedTuple

from numba.core import cgutils

from glassnet.compute.compiler.vectors import INT, Operands, Vectors
from glassnet.compute.memory import CACHE_LINE, Matrix
from glassnet.compute.products import DOT_DEPTH


class _Dotting(NamedTuple):
    batch_is_few: Any
    multiplying: Any


def write_dots(v: Vectors, read: Operands, first: Any, last: Any) -> None:
    """`result = many @ few.T + start`. The batch is the rows of either."""
    builder, how = v.builder, read.fields(_Dotting)
    many, few, start, result = (read.matrix() for _ in range(4))
    is_few, depth = v.is_set(how.batch_is_few), many.columns
    top, bottom = builder.select(is_few, INT(0), first), builder.select(is_few, many.rows, last)
    height, sums = min(8, v.lanes), v.variable(v.constant(0))
    buffer = cgutils.alloca_once(builder, v.element, size=DOT_DEPTH + v.lanes)
    buffer.align = CACHE_LINE
    line = Matrix(builder.ptrtoint(buffer, INT), INT(1), INT(DOT_DEPTH + v.lanes), INT(0), INT(1), INT(0))

    with v.loop(builder.select(is_few, first, INT(0)), builder.select(is_few, last, few.rows)) as j:
        strided = builder.icmp_signed("!=", few.column_step, INT(1))
        with builder.if_then(strided), v.loop(INT(0), depth) as k:
            builder.store(builder.load(v.pointer(few, j, k)), v.pointer(line, INT(0), k))
        source = v.either(strided, line, v.corner(few, j, INT(0)))
        with v.loop(top, bottom, height) as i:
            # Past the last row, the spare totals repeat it.
            rows = [v.least(builder.add(i, INT(row)), builder.sub(bottom, INT(1))) for row in range(height)]
            builder.store(_folded(v, _dots(v, many, rows, source, depth)), sums)
            with v.loop(i, v.least(builder.add(i, INT(height)), bottom)) as row:
                lane = builder.mul(builder.sub(row, i), INT(v.lanes // height))
                value = builder.load(builder.gep(builder.bitcast(sums, v.element.as_pointer()), [lane]))
                value, goal = builder.fadd(value, builder.load(v.pointer(start, row, j))), v.pointer(result, row, j)
                with builder.if_else(v.is_set(how.multiplying)) as (multiplying, replacing):
                    with multiplying:
                        builder.store(builder.fmul(value, builder.load(goal)), goal)
                    with replacing:
                        builder.store(value, goal)


def _dots(v: Vectors, many: Any, rows: list[Any], line: Any, depth: Any) -> list[Any]:
    """For each row, a vector whose lanes add up to its product with the line."""
    builder, totals = v.builder, [v.variable(v.constant(0)) for _ in rows]
    rows = [v.corner(many, row, INT(0)) for row in rows]
    rows = [row._replace(address=v.opaque(row.address)) for row in rows]

    def added(k: Any) -> list[Any]:
        right, pairs = v.load(line, INT(0), k), zip(rows, totals, strict=True)
        return [v.multiply_add(v.load(row, INT(0), k), right, builder.load(total)) for row, total in pairs]

    tail = builder.and_(builder.sub(depth, INT(1)), INT(-v.lanes))
    with v.loop(INT(0), tail, v.lanes) as k:
        for value, total in zip(added(k), totals, strict=True):
            builder.store(value, total)
    inside = v.lanes_before(tail, depth)
    return [builder.select(inside, new, builder.load(old)) for new, old in zip(added(tail), totals, strict=True)]


def _folded(v: Vectors, vectors: list[Any]) -> Any:
    """One vector with the sum of each of these, evenly spaced."""
    size = v.lanes // 2
    while size:
        half = len(vectors) // 2
        pairs = zip(vectors[: half or 1], vectors[half:], strict=True)
        vectors, size = [v.builder.fadd(*v.swap_blocks(*pair, size)) for pair in pairs], size // 2
    return vectors[0]


def write_turn(v: Vectors, read: Operands, first: Any, last: Any) -> None:
    """`result = few.T`."""
    few, result = read.matrix(), read.matrix()
    with v.loop(INT(0), few.rows) as j, v.loop(INT(0), few.columns) as k:
        v.builder.store(v.builder.load(v.pointer(few, j, k)), v.pointer(result, k, j))
