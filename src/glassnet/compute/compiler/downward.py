"""Loops for a formula that sums each column over the batch, as gradients and batch normalisation do.

They take a strip of columns at a time, and run down its rows: once for each round of sums, and once for the result.
"""

from typing import Any

from glassnet.compute.compiler.loops import REDUCTIONS, Known, LoopWriter
from glassnet.compute.symbols import Symbol, in_order

_MOST_SUMS = 6  # At a time, so that they stay in registers.


def suits_downward_loops(results: dict[str, Symbol]) -> bool:
    """Whether the formula sums its columns, or would otherwise take the same root again in every row."""
    symbols = in_order(results.values())
    if any(symbol.operation in REDUCTIONS or symbol.operation == "hstack" for symbol in symbols):
        read = [argument for symbol in symbols if symbol.operation != "stack" for argument in symbol.arguments]
        if any(isinstance(argument, Symbol) and argument.operation == "column_sum" for argument in read):
            raise TypeError("A compiled formula that reads a column's sum cannot also reduce rows or stack arrays.")
        return False
    roots = any(symbol.operation == "sqrt" and symbol.columns and not symbol.rows for symbol in symbols)
    return any(symbol.operation == "column_sum" or (roots and symbol.rows) for symbol in symbols)


class DownwardLoopWriter(LoopWriter):
    def write(self, results: dict[str, Symbol], first: Any, last: Any) -> None:
        numbers = self.numbers(results)
        outputs = [output for name, result in results.items() for output in self._outputs(name, result)]
        if len(outputs) > _MOST_SUMS:  # Those that share their costliest term go down together.
            order = {symbol: place for place, symbol in enumerate(in_order(results.values()))}
            outputs.sort(key=lambda output: order[_costliest_factor(output[2])])
        for _ in self._columns(outputs[0][0].room, side_by_side=len(outputs) <= _MOST_SUMS):
            for start in range(0, len(outputs), _MOST_SUMS):
                self._strip(outputs[start : start + _MOST_SUMS], dict(numbers), first, last)

    def _strip(self, outputs: list[tuple[Any, Any, Symbol]], known: Known, first: Any, last: Any) -> None:
        v, symbols = self.v, in_order(symbol for _, _, symbol in outputs)
        while ready := self._settle(symbols, known):
            totals = {symbol: v.variable(v.constant(0)) for symbol in ready}
            with v.loop(first, last) as self.row:
                local = dict(known)
                for symbol, total in totals.items():
                    value = self._vector(symbol.arguments[0], local)
                    self.builder.store(v.apply("add", self.builder.load(total), value), total)
            known |= {symbol: self.builder.load(total) for symbol, total in totals.items()}

        if once := [(known[symbol], matrix, row) for matrix, row, symbol in outputs if not symbol.rows]:
            self._store(self.column, once)
        for matrix, _, symbol in outputs:
            if symbol.rows:
                with v.loop(first, last) as self.row:
                    self._store(self.column, [(self._vector(symbol, dict(known)), matrix, self.row)])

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


def _costliest_factor(total: Symbol) -> Any:
    return max(total.arguments[0].arguments, key=lambda factor: len(in_order([factor])))
