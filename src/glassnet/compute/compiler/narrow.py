"""Loops for a formula that sums along rows of only a few columns, such as the loss of three classes.

A vector along such a row would be mostly padding. So here the rows are turned on their side: a vector holds one column
of many rows, and a sum along the row is plain addition.
"""

from typing import Any

from numba.core import cgutils

from glassnet.compute.compiler.loops import REDUCTIONS, Known, LoopWriter
from glassnet.compute.compiler.vectors import INT
from glassnet.compute.symbols import Symbol, in_order


def suits_narrow_loops(results: dict[str, Symbol]) -> bool:
    """Whether the formula reduces its rows, and reads nothing but the batch and single numbers."""
    symbols = in_order(results.values())
    reads_parameters = any(symbol.columns and not symbol.rows for symbol in symbols)
    return not reads_parameters and any(symbol.operation in REDUCTIONS for symbol in symbols)


class NarrowLoopWriter(LoopWriter):
    """The width is at most one vector. Inputs and results with one value a row must be contiguous."""

    def write(self, results: dict[str, Symbol], first: Any, last: Any) -> None:
        v, builder, symbols = self.v, self.builder, in_order(results.values())
        known = self.numbers(results)
        wide = {name: result for name, result in results.items() if result.columns}
        inputs = [symbol for symbol in symbols if symbol.operation == "input" and symbol.rows]
        self._turned = {symbol: self._square() for symbol in inputs if symbol.columns}
        outputs = {name: self._square() for name in wide}

        with v.loop(first, last, v.lanes) as top:
            bottom = v.least(builder.add(top, INT(v.lanes)), last)
            # Past the last row, the spare lanes repeat it.
            last_row = builder.sub(bottom, INT(1))
            rows = [v.least(builder.add(top, INT(lane)), last_row) for lane in range(v.lanes)]
            for symbol in inputs:
                matrix = self.matrices[symbol.arguments[0]]
                if symbol.columns:
                    square = v.transpose([v.load(matrix, row, INT(0)) for row in rows])
                    builder.store(cgutils.pack_array(builder, square), self._turned[symbol])
                else:
                    known[symbol] = v.load(_as_row(matrix), INT(0), top)
            for symbol in symbols:
                if symbol.operation in REDUCTIONS:
                    known[symbol] = self._reduce(symbol, known)

            with v.loop(INT(0), self.width) as self.column:
                local = dict(known)
                for name, result in wide.items():
                    builder.store(self._vector(result, local), self._place(outputs[name]))
            for name, result in results.items():
                matrix = self.matrices[name]
                if result.columns:
                    square = v.transpose(cgutils.unpack_tuple(builder, builder.load(outputs[name])))
                    writes = [(vector, matrix, row) for vector, row in zip(square, rows, strict=True)]
                    v.store(INT(0), writes[::-1], matrix.room)  # The true last row is written last.
                else:
                    v.store(top, [(self._vector(result, dict(known)), _as_row(matrix), INT(0))], last)

    def _square(self) -> Any:
        return self.v.variable(cgutils.pack_array(self.builder, [self.v.constant(0)] * self.v.lanes))

    def _place(self, square: Any) -> Any:
        return self.builder.gep(square, [INT(0), self.column])

    def _reduce(self, symbol: Symbol, known: Known) -> Any:
        v, (operation, neutral) = self.v, REDUCTIONS[symbol.operation]
        total = v.variable(v.constant(neutral))
        with v.loop(INT(0), self.width) as self.column:
            value = self._vector(symbol.arguments[0], dict(known))
            self.builder.store(v.apply(operation, value, self.builder.load(total)), total)
        return self.builder.load(total)

    def _compute(self, symbol: Symbol, known: Known) -> Any:
        if symbol in self._turned:
            return self.builder.load(self._place(self._turned[symbol]))
        return super()._compute(symbol, known)


def _as_row(column: Any) -> Any:
    return column._replace(rows=INT(1), columns=column.rows)
