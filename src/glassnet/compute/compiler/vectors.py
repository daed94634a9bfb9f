"""Writes vector instructions, as LLVM code, for one precision."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from glassnet.compute.memory import Matrix
from glassnet.compute.processor import CHECKS_BOUNDS, VECTOR_BYTES

INT = ir.IntType(64)
INT32 = ir.IntType(32)

_ARITHMETIC = {"add": "fadd", "subtract": "fsub", "multiply": "fmul", "divide": "fdiv"}
_COMPARISONS = {"less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">=", "equal": "=="}
_INTRINSICS = {"sqrt": "sqrt", "absolute": "fabs", "rint": "rint", "copysign": "copysign", "power": "pow"}


class Operands:
    """Reads a step's operands, one after another."""

    def __init__(self, builder: Any, step: Any) -> None:
        self._words = (builder.load(builder.gep(step, [INT(place)])) for place in count(1))

    def fields(self, kind: Any) -> Any:
        """A named tuple of integers."""
        return kind(*[next(self._words) for _ in kind._fields])

    def matrix(self) -> Any:
        return self.fields(Matrix)


class Vectors:
    """Loads, stores and arithmetic on vectors as wide as the registers. A matrix is a `Matrix` of LLVM values."""

    def __init__(self, builder: Any, bits: int, registers: int = 1) -> None:
        self.builder, self.registers = builder, registers
        self.real = np.finfo(f"float{bits}")
        self.lanes = registers * VECTOR_BYTES * 8 // bits
        self.element = ir.FloatType() if bits == 32 else ir.DoubleType()
        self.type = ir.VectorType(self.element, self.lanes)
        self.whole = ir.VectorType(ir.IntType(bits), self.lanes)

    @contextmanager
    def loop(self, start: Any, stop: Any, step: Any = 1) -> Iterator[Any]:
        step = INT(step) if isinstance(step, int) else step
        with cgutils.for_range_slice(self.builder, start, stop, step) as (index, _):
            yield index
        # Left to itself LLVM unrolls everything, which takes longer to compile and runs slower.
        module = self.builder.module
        hint = module.add_metadata([ir.MetaDataString(module, "llvm.loop.unroll.disable")])
        hints = ir.MDValue(module, [], name=str(len(module.metadata)))
        hints.operands = (hints, hint)
        _, last_block = index.incomings[-1]
        last_block.terminator.set_metadata("llvm.loop", hints)

    def least(self, a: Any, b: Any) -> Any:
        return self.call("smin.i64", INT, a, b)

    def opaque(self, integer: Any) -> Any:
        """The same integer, with its origin hidden. LLVM would otherwise spend registers on working it out cleverly."""
        return self.builder.asm(ir.FunctionType(INT, [INT]), "", "=r,0", [integer], side_effect=False)

    def is_set(self, flag: Any) -> Any:
        return self.builder.icmp_signed("!=", flag, INT(0))

    def either(self, condition: Any, first: Any, second: Any) -> Any:
        """One of two matrices."""
        return Matrix(*[self.builder.select(condition, *pair) for pair in zip(first, second, strict=True)])

    def prefetch(self, address: Any) -> None:
        """Start fetching a cache line that will soon be read. No address is an error."""
        pointer = self.builder.inttoptr(address, ir.IntType(8).as_pointer())
        self.call("prefetch.p0", ir.VoidType(), pointer, INT32(0), INT32(2), INT32(1))

    def variable(self, start: Any) -> Any:
        """A place for a running value, which LLVM keeps in a register."""
        return cgutils.alloca_once_value(self.builder, start)

    def constant(self, value: float) -> Any:
        return self.type([self.element(float(value))] * self.lanes)

    def shuffle(self, first: Any, second: Any, lanes: Sequence[int]) -> Any:
        return self.builder.shuffle_vector(first, second, ir.VectorType(INT32, len(lanes))(list(lanes)))

    def spread(self, scalar: Any) -> Any:
        """A vector with the scalar in every lane."""
        one = self.builder.insert_element(ir.VectorType(scalar.type, self.lanes)(None), scalar, INT32(0))
        return self.shuffle(one, one, [0] * self.lanes)

    def lane_numbers(self, first: Any) -> Any:
        """first, first + 1, first + 2, ..."""
        count = ir.VectorType(INT32, self.lanes)(list(range(self.lanes)))
        return self.builder.add(self.spread(self.builder.trunc(first, INT32)), count)

    def lanes_before(self, column: Any, stop: Any) -> Any:
        """Which lanes of the vector that starts at `column` lie before `stop`."""
        return self.builder.icmp_signed("<", self.lane_numbers(column), self.spread(self.builder.trunc(stop, INT32)))

    def pointer(self, matrix: Any, row: Any, column: Any, element: Any = None) -> Any:
        build, element = self.builder, element or self.element
        if CHECKS_BOUNDS:  # Numba checks its own arrays; these are ours to check.
            outside = build.or_(
                build.icmp_unsigned(">=", row, matrix.rows), build.icmp_unsigned(">=", column, matrix.columns)
            )
            with build.if_then(outside, likely=False):
                self.call("trap", ir.VoidType())
        offset = build.add(build.mul(row, matrix.row_step), build.mul(column, matrix.column_step))
        return build.gep(build.inttoptr(matrix.address, element.as_pointer()), [offset])

    def corner(self, matrix: Any, row: Any, column: Any) -> Any:
        """The part of the matrix from this row and column on."""
        build = self.builder
        return matrix._replace(
            address=build.ptrtoint(self.pointer(matrix, row, column), INT),
            rows=build.sub(matrix.rows, row),
            columns=build.sub(matrix.columns, column),
            room=build.sub(matrix.room, column),
        )

    def _vector_pointer(self, matrix: Any, row: Any, column: Any) -> Any:
        along_row = matrix._replace(column_step=INT(1))
        return self.builder.bitcast(self.pointer(along_row, row, column), self.type.as_pointer())

    def load(self, matrix: Any, row: Any, column: Any) -> Any:
        return self.builder.load(self._vector_pointer(matrix, row, column), align=1)

    def load_before(self, matrix: Any, row: Any, column: Any, stop: Any) -> Any:
        """Like `load`, but the lanes from `stop` on are zero, and their memory is not touched."""
        build, pointer = self.builder, self._vector_pointer(matrix, row, column)
        values = self.variable(self.constant(0))
        with build.if_else(build.icmp_signed("<=", build.add(column, INT(self.lanes)), stop)) as (whole, partial):
            with whole:
                build.store(build.load(pointer, align=1), values)
            with partial:
                arguments = pointer, INT32(1), self.lanes_before(column, stop), self.constant(0)
                build.store(self.call(f"masked.load.{self._suffix(self.type)}.p0", self.type, *arguments), values)
        return build.load(values)

    def load_one(self, matrix: Any, row: Any, column: Any) -> Any:
        return self.spread(self.builder.load(self.pointer(matrix, row, column)))

    def store(self, column: Any, writes: Sequence[tuple[Any, Any, Any]], room: Any = None) -> None:
        """Write each (value, matrix, row) at `column`, leaving alone whatever lies past `room`."""
        build = self.builder
        targets = [(value, self._vector_pointer(matrix, row, column)) for value, matrix, row in writes]
        fits = build.icmp_signed("<=", build.add(column, INT(self.lanes)), room) if room else cgutils.true_bit
        with build.if_else(fits, likely=True) as (whole, partial):
            with whole:
                for value, pointer in targets:
                    build.store(value, pointer, align=1)
            with partial:
                mask = self.lanes_before(column, room or column)
                for value, pointer in targets:
                    name = f"masked.store.{self._suffix(self.type)}.p0"
                    self.call(name, ir.VoidType(), value, pointer, INT32(1), mask)

    def call(self, name: str, result: Any, *arguments: Any) -> Any:
        kind = ir.FunctionType(result, [argument.type for argument in arguments])
        return self.builder.call(cgutils.get_or_insert_function(self.builder.module, kind, f"llvm.{name}"), arguments)

    def _suffix(self, kind: Any) -> str:
        return f"v{self.lanes}f{self.real.bits}" if isinstance(kind, ir.VectorType) else "f64"

    def multiply_add(self, a: Any, b: Any, total: Any) -> Any:
        return self.call(f"fmuladd.{self._suffix(self.type)}", self.type, a, b, total)

    def apply(self, operation: str, *values: Any) -> Any:
        """One element-by-element operation, on vectors or on float64 scalars."""
        build, first = self.builder, values[0]
        if operation in _ARITHMETIC:
            return getattr(build, _ARITHMETIC[operation])(*values, flags=("contract",))
        if operation in _COMPARISONS:
            return build.fcmp_ordered(_COMPARISONS[operation], *values)
        if operation in _INTRINSICS:
            return self.call(f"{_INTRINSICS[operation]}.{self._suffix(first.type)}", first.type, *values)
        if operation in ("maximum", "minimum"):  # Written so that NaN in the first argument passes through.
            return build.select(build.fcmp_ordered("<" if operation == "maximum" else ">", *values), values[1], first)
        if operation == "where":
            return build.select(*values)
        if operation == "negative":
            return build.fneg(first)
        if operation in ("two_to_the", "exponent"):
            return self._exponent_bits(operation, first)
        raise NotImplementedError(f"No vector instruction is known for {operation}.")

    def _exponent_bits(self, operation: str, value: Any) -> Any:
        # Added to 2^mantissa, a small whole number lands in the lowest bits, from where a shift can move it.
        build, mantissa = self.builder, int(self.real.nmant)
        shift = self.whole([mantissa] * self.lanes)
        biased = self.constant(2.0**mantissa + self.real.maxexp - 1)
        if operation == "two_to_the":
            return build.bitcast(build.shl(build.bitcast(build.fadd(value, biased), self.whole), shift), self.type)
        field = build.lshr(build.bitcast(value, self.whole), shift)
        placed = build.or_(field, build.bitcast(self.constant(2.0**mantissa), self.whole))
        return build.fsub(build.bitcast(placed, self.type), biased)

    def across_lanes(self, combine: Callable[[Any, Any], Any], vector: Any) -> Any:
        """Combine all the lanes, and leave the result in each."""
        distance = self.lanes // 2
        while distance:
            vector = combine(vector, self.shuffle(vector, vector, [lane ^ distance for lane in range(self.lanes)]))
            distance //= 2
        return vector

    def swap_blocks(self, first: Any, second: Any, size: int) -> tuple[Any, Any]:
        """Swap each odd block of `size` lanes in the first with the even one before it in the second."""
        upper = [self.lanes + lane - size if lane & size else lane for lane in range(self.lanes)]
        lower = [self.lanes + lane if lane & size else lane + size for lane in range(self.lanes)]
        return self.shuffle(first, second, upper), self.shuffle(first, second, lower)

    def transpose(self, square: Sequence[Any]) -> list[Any]:
        """Transpose as many vectors as there are lanes: swap ever smaller blocks, then interleave within 128 bits."""
        rows, lanes, size, group = list(square), range(self.lanes), self.lanes // 2, 128 // self.real.bits
        while size >= group:
            for top in (row for row in lanes if not row & size):
                rows[top], rows[top + size] = self.swap_blocks(rows[top], rows[top + size], size)
            size //= 2
        for _ in range(group // 2):
            low, half = [lane - lane % group + lane % group // 2 + lane % 2 * self.lanes for lane in lanes], group // 2
            pairs = [(rows[top], rows[top + half]) for top in lanes if not top & half]
            rows = [self.shuffle(*pair, [lane + skip for lane in low]) for pair in pairs for skip in (0, half)]
        return rows
