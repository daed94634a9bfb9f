"""Turns a recorded formula into loops over the rows of a batch and the vectors of a row."""

from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from typing import Any

from llvmlite import ir

from glassnet.compute.compiler.functions import APPROXIMATIONS
from glassnet.compute.compiler.random import write_uniform
from glassnet.compute.compiler.vectors import INT, INT32, Vectors
from glassnet.compute.symbols import Symbol, in_order, parameter

REDUCTIONS = {"row_sum": ("add", 0.0), "row_max": ("maximum", float("-inf"))}

_SIDE_BY_SIDE = 4  # Vectors. While one waits for a result, the others go on.

Known = dict[Symbol, Any]
Output = tuple[Any, Any, Symbol]


def _is_number(value: Any) -> bool:
    return not isinstance(value, Symbol) or not (value.rows or value.columns)


def _has_long_chains(symbols: list[Symbol]) -> bool:
    """Whether a vector's instructions mostly wait for one another, in a formula that treats every value alike."""
    operations = {symbol.operation for symbol in symbols}
    return bool(operations & {*APPROXIMATIONS, "uniform"}) and not operations & {*REDUCTIONS}


class LoopWriter:
    """Writes the code that stores each result in the matrix of the same name.

    Each term is computed in the outermost place that it can be: once for the call, once a row, or once a vector.
    """

    def __init__(self, vectors: Vectors, matrices: dict[str, Any], height: Any, width: Any) -> None:
        self.v, self.builder, self.matrices = vectors, vectors.builder, matrices
        self.height, self.width = height, width
        self.row = self.column = INT(0)

    def write(self, results: dict[str, Symbol], first: Any, last: Any) -> None:
        v, symbols = self.v, in_order(results.values())
        known = self.numbers(results)
        outputs = [output for name, result in results.items() for output in self._outputs(name, result)]

        sums = [(matrix, row) for matrix, row, symbol in outputs if symbol.operation == "column_sum"]
        if sums:
            with v.loop(INT(0), self.width, v.lanes) as column:
                self._store(column, [(v.constant(0), matrix, row) for matrix, row in sums])
        wide = [output for output in outputs if output[2].columns]

        with v.loop(first, last) if any(symbol.rows for symbol in symbols) else nullcontext(INT(0)) as self.row:
            for symbol in symbols:
                if symbol.operation in REDUCTIONS:
                    known[symbol] = self._reduce(symbol, known)
            for _ in self._columns(wide[0][0].room, _has_long_chains(symbols)) if wide else ():
                local = dict(known)
                self._store(self.column, [self._write(*output, local) for output in wide])
            for matrix, _, symbol in outputs:
                if not symbol.columns:
                    value = self.builder.extract_element(self._vector(symbol, known), INT32(0))
                    self.builder.store(value, v.pointer(matrix, self.row, INT(0)))

    def at(self, column: Any, results: dict[str, Symbol], numbers: Known, **given: Any) -> dict[str, Any]:
        """One vector of each result, from this vector of the `given` inputs."""
        self.column, known = column, numbers | {parameter(name): vector for name, vector in given.items()}
        return {name: self._vector(result, known) for name, result in results.items()}

    def _columns(self, room: Any, side_by_side: bool) -> Iterator[None]:
        """Loops along the columns: if `side_by_side`, several vectors at a time as far as they fit."""
        narrow, builder, start = self.v, self.builder, INT(0)
        if side_by_side:
            self.v = Vectors(builder, narrow.real.bits, _SIDE_BY_SIDE)
            reach = builder.add(self.width, INT(narrow.lanes - 1))
            start = builder.and_(narrow.least(reach, room), INT(-self.v.lanes))
            with narrow.loop(INT(0), start, self.v.lanes) as self.column:
                yield
        self.v = narrow
        with narrow.loop(start, self.width, narrow.lanes) as self.column:
            yield

    def _outputs(self, name: str, result: Symbol) -> list[Output]:
        """Where each piece of a result goes: its matrix, and its row there unless it follows the batch."""
        matrix = self.matrices[name]
        if result.operation == "hstack":
            return [(self._part(matrix, index), INT(0), part) for index, part in enumerate(result.arguments)]
        if result.operation == "stack":
            return [(matrix, INT(index), row) for index, row in enumerate(result.arguments)]
        return [(matrix, INT(0), result)]

    def _part(self, matrix: Any, index: int) -> Any:
        part = self.v.corner(matrix, INT(0), self.builder.mul(self.width, INT(index)))
        return part._replace(columns=self.width, room=self.width)

    def _write(self, matrix: Any, row: Any, symbol: Symbol, known: Known) -> tuple[Any, Any, Any]:
        if symbol.operation == "column_sum":
            total = self.v.apply("add", self.v.load(matrix, row, self.column), self._vector(symbol.arguments[0], known))
            return total, matrix, row
        return self._vector(symbol, known), matrix, self.row if symbol.rows else row

    def _store(self, column: Any, writes: list[tuple[Any, Any, Any]]) -> None:
        # The results of one formula are all equally wide, so they have the same room.
        self.v.store(column, writes, None if self.v.registers > 1 else writes[0][1].room)

    def _reduce(self, symbol: Symbol, known: Known) -> Any:
        v, (operation, neutral) = self.v, REDUCTIONS[symbol.operation]
        total = v.variable(v.constant(neutral))
        with v.loop(INT(0), self.width, v.lanes) as self.column:
            value = self._vector(symbol.arguments[0], dict(known))
            value = v.apply("where", v.lanes_before(self.column, self.width), value, v.constant(neutral))
            self.builder.store(v.apply(operation, value, self.builder.load(total)), total)
        return v.across_lanes(partial(v.apply, operation), self.builder.load(total))

    def numbers(self, results: dict[str, Symbol]) -> Known:
        known = Known()
        for symbol in filter(_is_number, in_order(results.values())):
            known[symbol] = self._number(symbol, known)
        return known

    def _number(self, value: Any, known: Known) -> Any:
        """A term that is the same everywhere, as a float64 scalar."""
        double = ir.DoubleType()
        if not isinstance(value, Symbol):
            return double(float(value))
        if value in known:
            return known[value]
        if value.operation == "input":
            return self.builder.load(self.v.pointer(self.matrices[value.arguments[0]], INT(0), INT(0), double))
        if value.operation in ("width", "height"):
            return self.builder.sitofp(self.width if value.operation == "width" else self.height, double)
        return self.v.apply(value.operation, *[self._number(argument, known) for argument in value.arguments])

    def _vector(self, value: Any, known: Known) -> Any:
        if _is_number(value):
            return self.v.spread(self.builder.fptrunc(self._number(value, known), self.v.element))
        if value not in known:
            known[value] = self._compute(value, known)
        return known[value]

    def _compute(self, symbol: Symbol, known: Known) -> Any:
        v, operation, arguments = self.v, symbol.operation, symbol.arguments
        if operation == "input":
            matrix, row = self.matrices[arguments[0]], self.row if symbol.rows else INT(0)
            return v.load(matrix, row, self.column) if symbol.columns else v.load_one(matrix, row, INT(0))
        if operation in ("row", "part", "uniform"):
            matrix = self.matrices[arguments[0].arguments[0]]
            if operation == "row":
                return v.load(matrix, INT(arguments[1]), self.column)
            if operation == "part":
                return v.load(self._part(matrix, arguments[1]), self.row, self.column)
            key = self.builder.load(v.pointer(matrix, self.row, INT(0), INT32))
            return write_uniform(v, key, self._number(arguments[1], known), self.column)
        if operation in APPROXIMATIONS:
            return self._vector(APPROXIMATIONS[operation](arguments[0], v.real), known)
        if operation == "divide" and _is_number(arguments[1]):  # Multiplying is several times faster.
            return self._vector(arguments[0] * (1 / arguments[1]), known)
        if operation == "power" and _is_number(arguments[1]) and arguments[1] == 2:
            return self._vector(arguments[0] * arguments[0], known)
        return v.apply(operation, *[self._vector(argument, known) for argument in arguments])
