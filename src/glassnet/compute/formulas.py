"""A recorded formula, and the operands that its step must list."""

from typing import Any, NamedTuple

from glassnet.compute.symbols import Symbol, in_order


class Product(NamedTuple):
    """`result = left @ right + start`, by the operands' names. One side may be transposed."""

    left: str
    right: str
    start: str | None
    result: str
    left_transposed: bool
    right_transposed: bool


class Formula:
    """Named results in terms of named inputs. The input called `over` gives the number of columns."""

    def __init__(self, results: dict[str, Any], over: str) -> None:
        self.results = results
        self.product = _as_product(*next(iter(results.items())))
        self.by_code = any(result.operation in ("look_up", "sum_by_code") for result in results.values())
        self.takes_roots = any(symbol.operation == "sqrt" for symbol in in_order(results.values()))
        inputs = [symbol.arguments[0] for symbol in in_order(results.values()) if symbol.operation == "input"]
        self.operands = list(dict.fromkeys([over, *inputs, *results]))


def _as_product(name: str, result: Symbol) -> Product | None:
    start = None
    if result.operation == "add" and getattr(result.arguments[0], "operation", None) == "matmul":
        result, start = result.arguments[0], result.arguments[1].arguments[0]
    if result.operation != "matmul":
        return None
    turned = [side.operation == "transpose" for side in result.arguments]
    left, right = (side.arguments[0] if turn else side for side, turn in zip(result.arguments, turned, strict=True))
    return Product(left.arguments[0], right.arguments[0], start, name, *turned)
