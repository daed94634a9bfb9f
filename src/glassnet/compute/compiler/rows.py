"""Moves single rows between callers' arrays and padded sheets, a vector at a time."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from glassnet.compute.compiler.vectors import INT, Vectors
from glassnet.compute.memory import Matrix


def _as_matrix(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    array = context.make_array(kind)(context, builder, value)
    rows, columns = cgutils.unpack_tuple(builder, array.shape)
    return Matrix(builder.ptrtoint(array.data, INT), rows, columns, columns, INT(1), columns)


@intrinsic
def copy_row(_: Any, source: Any, source_row: Any, target: Any, target_row: Any) -> Any:
    """Copy as many columns as both arrays have, touching nothing past them. False if one is NaN or infinite."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        v = Vectors(builder, source.dtype.bitwidth)
        origin = _as_matrix(context, builder, source, arguments[0])
        goal = _as_matrix(context, builder, target, arguments[2])
        width = v.least(origin.columns, goal.columns)
        poison = v.variable(v.constant(0))  # Zero times a number is zero only if that number is finite.
        with v.loop(INT(0), width, v.lanes) as column:
            values = v.load_before(origin, arguments[1], column, width)
            builder.store(v.multiply_add(values, v.constant(0), builder.load(poison)), poison)
            v.store(column, [(values, goal, arguments[3])], goal.room)
        clean = builder.fcmp_ordered("==", builder.load(poison), v.constant(0))
        return v.call(f"vector.reduce.and.v{v.lanes}i1", clean.type.element, clean)

    return types.boolean(source, source_row, target, target_row), build


@intrinsic
def one_hot_row(_: Any, label: Any, width: Any, sheet: Any, row: Any) -> Any:
    """Write `width` zeros, with a 1 in the label's place."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        v = Vectors(builder, sheet.dtype.bitwidth)
        goal = _as_matrix(context, builder, sheet, arguments[2])
        with v.loop(INT(0), arguments[1], v.lanes) as column:
            hot = builder.icmp_signed("==", v.lane_numbers(column), v.spread(arguments[0]))
            v.store(column, [(builder.select(hot, v.constant(1), v.constant(0)), goal, arguments[3])])

    return types.void(types.int32, types.int64, sheet, row), build
