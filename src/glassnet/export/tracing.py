"""NumPy formulas as ONNX operators. They are recorded with the compiler's symbols, so none is written twice."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from glassnet.compute import symbols
from glassnet.compute.symbols import Symbol
from glassnet.errors import InputError
from glassnet.export.graph import Graph, Tensor, whole

# Only what the built-in formulas use. A test exports each of them, so a new one that needs more cannot go unnoticed.
_ARITHMETIC = {
    "add": "Add", "subtract": "Sub", "multiply": "Mul", "divide": "Div", "power": "Pow", "negative": "Neg",
    "absolute": "Abs", "floor": "Floor", "minimum": "Min", "maximum": "Max", "sqrt": "Sqrt", "exp": "Exp",
    "log": "Log", "sin": "Sin", "tanh": "Tanh",
}  # fmt: skip
_TESTS = {"less": "Less", "greater": "Greater", "equal": "Equal", "isnan": "IsNaN"}
_ALONG_ROWS = {"row_sum": "ReduceSum", "row_max": "ReduceMax"}


class _Rows(Symbol):
    """A tensor as a formula receives it: its width is known, and its columns can be sliced."""

    def __init__(self, tensor: Tensor) -> None:
        super().__init__("input", (tensor.name,), rows=True, columns=True)
        self._width = tensor.width

    @property
    def shape(self) -> tuple[Any, Any]:
        return None, self._width

    def __getitem__(self, index: Any) -> Symbol:
        """`x[:, columns]`. A column of values is (rows, 1) already, so `x[:, None]` is itself."""
        return self if index[1] is None else symbols.record("columns", self, np.arange(self._width or 0)[index[1]])


def trace(graph: Graph, formula: Callable[..., Any], dtype: DTypeLike, *values: Any, **named: Any) -> Any:
    """Add `formula(*values, **named)` to the graph, in this precision. It gives a tensor or a dictionary."""
    known: dict[Symbol, Any] = {}

    def stand_in(value: Any) -> Symbol:
        symbol = _Rows(value) if isinstance(value, Tensor) else Symbol("input", (), rows=False, columns=True)
        known[symbol] = graph.cast(value, dtype)
        return symbol

    result = formula(*map(stand_in, values), **{name: stand_in(value) for name, value in named.items()})
    for symbol in symbols.in_order(result.values() if isinstance(result, dict) else [result]):
        if symbol not in known:
            arguments = [known[each] if isinstance(each, Symbol) else each for each in symbol.arguments]
            known[symbol] = _translate(graph, symbol.operation, arguments, np.dtype(dtype))
    return {name: known[each] for name, each in result.items()} if isinstance(result, dict) else known[result]


def _translate(graph: Graph, operation: str, arguments: list[Any], dtype: np.dtype[Any]) -> Any:
    """One recorded operation: a tensor, or an array if it does not depend on the rows."""
    tensors = [value for value in arguments if isinstance(value, Tensor)]
    if not tensors:
        return arguments[0][arguments[1]] if operation == "row" else getattr(np, operation)(*arguments)
    first = arguments[0]

    def cast(values: list[Any], to: DTypeLike = dtype) -> list[Any]:
        return [graph.cast(value, to) for value in values]

    match operation:
        case "width":
            return first.width
        case "columns":
            return graph.take(first, arguments[1])
        case "take_rows":
            places = graph.cast(graph.take(arguments[1], 0), np.int64)
            return graph.node("Gather", [first, places], first.dtype, first.shape[1])
        case "look_up":
            width = arguments[1].width * first.shape[1]
            rows = graph.node("Gather", [first, graph.cast(arguments[1], np.int64)], first.dtype, width)
            return graph.node("Reshape", [rows, whole(0, width)], first.dtype, width)
        case "erf":  # ONNX Runtime has it for float32 only.
            return graph.cast(graph.node("Erf", cast(arguments, np.float32), np.float32, first.width), dtype)
        case "hstack":
            return graph.beside(cast(arguments))
        case "matmul":
            return graph.node("MatMul", cast(arguments), dtype, arguments[1].shape[1])
    if operation in _ALONG_ROWS:
        return graph.node(_ALONG_ROWS[operation], [*cast(arguments), whole(1)], dtype, 1)

    width = max(value.width or 1 if isinstance(value, Tensor) else np.size(value) for value in arguments)
    if operation == "where":
        return graph.node("Where", [graph.cast(first, bool), *cast(arguments[1:])], dtype, width)
    if operation in _ARITHMETIC:
        return graph.node(_ARITHMETIC[operation], cast(arguments), dtype, width)
    if operation in _TESTS:
        return graph.node(_TESTS[operation], cast(arguments), bool, width)
    raise InputError(f'A formula of this model uses "{operation}", which cannot be exported to ONNX.')
