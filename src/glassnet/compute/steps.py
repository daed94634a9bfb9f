"""A step is one row of integers: which kernel to call, which variant of it, and where its operands lie.

Work is a table of steps, so new work needs a new table, never new machine code.
"""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from glassnet.compute.compiling import helper
from glassnet.compute.memory import Array, Matrix
from glassnet.compute.vectors import INT

Step = list[int]

KERNEL, VARIANT, OPERANDS = 0, 1, 2
MATRIX = types.NamedUniTuple(types.int64, len(Matrix._fields), Matrix)


def kernel_signature(real: Any) -> Any:
    """kernel(step, first row, last row, zero) returns 1 once it has done its work. `zero` only tells the precision."""
    return types.int64(types.CPointer(types.int64), types.int64, types.int64, real)


def step(kernel: int, variant: int, operands: Sequence[Matrix]) -> Step:
    return [kernel, variant, *chain.from_iterable(operands)]


def table(steps: Sequence[Step]) -> Array:
    rows = np.zeros((len(steps), max(map(len, steps), default=OPERANDS)), np.int64)
    for row, entries in zip(rows, steps, strict=True):
        row[: len(entries)] = entries
    return rows


def read_operand(builder: Any, step: Any, index: int) -> Any:
    start = OPERANDS + index * len(Matrix._fields)
    return Matrix(*[builder.load(builder.gep(step, [INT(start + field)])) for field in range(len(Matrix._fields))])


@intrinsic(prefer_literal=True)
def operand(_: Any, step: Any, index: Any) -> Any:
    """One of a step's matrices."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.make_tuple(builder, MATRIX, read_operand(builder, arguments[0], index.literal_value))

    return MATRIX(step, index), build


@intrinsic
def _call(_: Any, address: Any, first: Any, last: Any, zero: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        step = builder.inttoptr(arguments[0], INT.as_pointer())
        kind = ir.FunctionType(INT, [step.type, INT, INT, arguments[3].type])
        return builder.call(builder.inttoptr(builder.load(step), kind.as_pointer()), [step, *arguments[1:]])

    return types.int64(types.uintp, types.int64, types.int64, zero), build


@helper
def run_steps(steps: Array, first: int, last: int, zero: Any) -> bool:
    """Run each step in turn on rows `first` to `last`. False if one of them failed."""
    for index in range(len(steps)):
        if not _call(steps.ctypes.data + np.uintp(index * steps.strides[0]), first, last, zero):
            return False
    return True
