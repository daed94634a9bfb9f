"""Loops for a formula that needs each column's sum over the batch before it can go on, as batch normalisation does.

They take a strip of columns at a time, and run down its rows: once for each round of sums, and once for the result.
"""

from typing import Any

from glassnet.compute.loops import REDUCTIONS, Known, LoopWriter
from glassnet.compute.symbols import Symbol, in_order
from glassnet.compute.vectors import INT, Vectors

_SIDE_BY_SIDE = 4  # Each addition waits for the one above it, so several vectors of columns go down together.


def suits_downward_loops(results: dict[str, Symbol]) -> bool:
    """Whether the formula reads a column's sum, or would otherwise take the same root again in every row."""
    symbols = in_order(results.values())
    read = [argument for symbol in symbols if symbol.operation != "stack" for argument in symbol.arguments]
    needed = any(isinstance(argument, Symbol) and argument.operation == "column_sum" for argument in read)
    if any(symbol.operation in REDUCTIONS or symbol.operation in ("stack", "hstack") for symbol in symbols):
        if needed:
            raise TypeError("A compiled formula that reads a column's sum cannot also reduce rows or stack arrays.")
        return False
    roots = any(symbol.operation == "sqrt" and symbol.columns and not symbol.rows for symbol in symbols)
    return needed or (roots and any(symbol.rows for symbol in symbols))


class DownwardLoopWriter(LoopWriter):
    def write(self, results: dict[str, Symbol], first: Any, last: Any) -> None:
        narrow, wide = self.v, Vectors(self.builder, self.v.real.bits, _SIDE_BY_SIDE)
        whole = self.builder.and_(self.width, INT(-wide.lanes))
        for vectors, start, stop in [(wide, INT(0), whole), (narrow, whole, self.width)]:
            self.v = vectors
            self._strips(results, first, last, start, stop)

    def _strips(self, results: dict[str, Symbol], first: Any, last: Any, start: Any, stop: Any) -> None:
        v, symbols = self.v, in_order(results.values())
        known = self._numbers(symbols)
        with v.loop(start, stop, v.lanes) as self.column:
            while ready := self._settle(symbols, known):
                totals = {symbol: v.variable(v.constant(0)) for symbol in ready}
                with v.loop(first, last) as self.row:
                    local = dict(known)
                    for symbol, total in totals.items():
                        value = self._vector(symbol.arguments[0], local)
                        self.builder.store(v.apply("add", self.builder.load(total), value), total)
                known |= {symbol: self.builder.load(total) for symbol, total in totals.items()}

            for name, result in results.items():
                if result.rows:
                    with v.loop(first, last) as self.row:
                        self._store(self.column, [(self._vector(result, dict(known)), self.matrices[name], self.row)])
                else:
                    self._store(self.column, [(known[result], self.matrices[name], INT(0))])

    def _settle(self, symbols: list[Symbol], known: Known) -> list[Symbol]:
        """Compute the terms that are the same in every row and wait for no sum. Returns the sums that can be next."""
        waiting, ready = set[Symbol](), []
        for symbol in symbols:
            if any(isinstance(argument, Symbol) and argument in waiting for argument in symbol.arguments):
                if symbol not in known:
                    waiting.add(symbol)
            elif symbol.operation == "column_sum" and symbol not in known:
                waiting.add(symbol)
                ready.append(symbol)
            elif symbol.columns and not symbol.rows:
                self._vector(symbol, known)
        return ready
