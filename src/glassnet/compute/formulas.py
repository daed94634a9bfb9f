"""A recorded formula, and how it becomes a step: by the product kernel, or by loops of its own."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from numba import types
from numba.extending import intrinsic

from glassnet.compute import product
from glassnet.compute.codes import BY_CODE, CodeLoopWriter
from glassnet.compute.downward import DownwardLoopWriter, suits_downward_loops
from glassnet.compute.loops import LoopWriter
from glassnet.compute.narrow import NarrowLoopWriter, suits_narrow_loops
from glassnet.compute.steps import VARIANT, read_operand
from glassnet.compute.symbols import in_order
from glassnet.compute.vectors import INT, Vectors


class Formula:
    """Named results in terms of named inputs. The input called `over` gives the number of columns."""

    def __init__(self, results: dict[str, Any], over: str) -> None:
        self.results = results
        self.product = self._as_product()
        if self.product is None:
            inputs = [symbol.arguments[0] for symbol in in_order(results.values()) if symbol.operation == "input"]
            self.operands = list(dict.fromkeys([over, *inputs, *results]))
            self.writer: type[LoopWriter] = DownwardLoopWriter if suits_downward_loops(results) else LoopWriter
            if any(result.operation in BY_CODE for result in results.values()):
                self.writer = CodeLoopWriter

    def _as_product(self) -> int | None:
        """If this is `left @ right` or `left @ right + start`, which variant of the product kernel it needs."""
        name, result = next(iter(self.results.items()))
        start = "zeros"
        if result.operation == "column_sum" and result.arguments[0].operation == "input":
            self.operands = ["ones", result.arguments[0].arguments[0], start, name]  # A row of ones times the input.
            return product.LEFT_TRANSPOSED
        if result.operation == "add" and getattr(result.arguments[0], "operation", None) == "matmul":
            result, start = result.arguments[0], result.arguments[1].arguments[0]
        if result.operation != "matmul":
            return None
        left, right = result.arguments
        variant = product.PLAIN
        if left.operation == "transpose":
            left, variant = left.arguments[0], product.LEFT_TRANSPOSED
        elif right.operation == "transpose":
            right, variant = right.arguments[0], product.RIGHT_TRANSPOSED
        self.operands = [left.arguments[0], right.arguments[0], start, name]
        return variant


def switch_over(formulas: Callable[[], Sequence[Formula]]) -> Any:
    """The body of a kernel that runs the formula whose place in the list is its step's variant."""

    @intrinsic
    def run(_: Any, step: Any, first: Any, last: Any, zero: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            cases = {n: partial(_write, formula) for n, formula in enumerate(formulas()) if formula.product is None}
            variant = builder.load(builder.gep(arguments[0], [INT(VARIANT)]))
            Vectors(builder, zero.bitwidth).switch(variant, cases, arguments[:3], inline=False)
            return INT(1)

        return types.int64(step, first, last, zero), build

    return run


def _write(formula: Formula, v: Vectors, step: Any, first: Any, last: Any) -> None:
    matrices = {name: read_operand(v.builder, step, index) for index, name in enumerate(formula.operands)}
    height, width = v.builder.sub(last, first), matrices[formula.operands[0]].columns
    if suits_narrow_loops(formula.results):
        with v.builder.if_then(v.builder.icmp_signed("<=", width, INT(v.lanes))):
            NarrowLoopWriter(v, matrices, height, width).write(formula.results, first, last)
            v.builder.ret_void()
    formula.writer(v, matrices, height, width).write(formula.results, first, last)
