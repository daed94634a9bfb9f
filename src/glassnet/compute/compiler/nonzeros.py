"""The matrix product where the left side is mostly zeros, as one-hot inputs are. Only the rest is multiplied."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from llvmlite import ir

from glassnet.compute.compiler.vectors import INT, Operands, Vectors


class _Scattering(NamedTuple):
    over_batch: Any


def write_nonzeros(v: Vectors, read: Operands, first: Any, last: Any) -> None:
    """`result += left @ right`, or over the batch `result = left.T @ right`. The sums run in the tiles' order."""
    builder, over_batch = v.builder, v.is_set(read.fields(_Scattering).over_batch)
    left, right, result = (read.matrix() for _ in range(3))
    with builder.if_then(over_batch), v.loop(INT(0), result.rows) as k, v.loop(INT(0), result.columns, v.lanes) as j:
        v.store(j, [(v.constant(0), result, k)], result.room)
    with v.loop(first, last) as i, _each_nonzero(v, left, i) as k:
        value, source, goal = v.load_one(left, i, k), builder.select(over_batch, i, k), builder.select(over_batch, k, i)
        wide = Vectors(builder, v.real.bits, 4)
        whole = builder.and_(result.columns, INT(-wide.lanes))
        for each, start, stop, room in [(wide, INT(0), whole, None), (v, whole, result.columns, result.room)]:
            factor = each.shuffle(value, value, [0] * each.lanes)
            with each.loop(start, stop, each.lanes) as j:
                total = each.multiply_add(factor, each.load(right, source, j), each.load(result, goal, j))
                each.store(j, [(total, result, goal)], room)


@contextmanager
def _each_nonzero(v: Vectors, matrix: Any, row: Any) -> Iterator[Any]:
    """A loop over the columns where the row is not zero. 64 of them are tested into the bits of one integer."""
    builder = v.builder
    with v.loop(INT(0), matrix.columns, 64) as base:
        bits = v.variable(INT(0))
        with v.loop(base, v.least(builder.add(base, INT(64)), matrix.columns), v.lanes) as column:
            filled = builder.fcmp_unordered("!=", v.load(matrix, row, column), v.constant(0))
            filled = builder.bitcast(builder.and_(filled, v.lanes_before(column, matrix.columns)), ir.IntType(v.lanes))
            placed = builder.shl(builder.zext(filled, INT), builder.sub(column, base))
            builder.store(builder.or_(builder.load(bits), placed), bits)
        with v.loop(INT(0), builder.ctpop(builder.load(bits))):
            rest = builder.load(bits)
            builder.store(builder.and_(rest, builder.sub(rest, INT(1))), bits)
            yield builder.add(base, builder.cttz(rest, ir.IntType(1)(1)))
