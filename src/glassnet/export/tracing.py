"""NumPy formulas as ONNX operators. They are recorded with the compiler's symbols, so none is written twice."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from glassnet.compute import symbols
from glassnet.compute.symbols import Symbol
from glassnet.errors import InputError
from glassnet.export.graph import Graph, Tensor, whole

_ARITHMETIC = {
    "add": "Add", "subtract": "Sub", "multiply": "Mul", "divide": "Div", "power": "Pow", "negative": "Neg",
    "positive": "Identity", "absolute": "Abs", "fabs": "Abs", "sign": "Sign", "floor": "Floor", "ceil": "Ceil",
    "rint": "Round", "minimum": "Min", "maximum": "Max", "reciprocal": "Reciprocal", "sqrt": "Sqrt", "exp": "Exp",
    "log": "Log", "sin": "Sin", "tanh": "Tanh",
}  # fmt: skip
# ONNX Runtime has these for float32 only.
_SINGLE_PRECISION = {"erf": "Erf", "tan": "Tan", "arcsin": "Asin", "arccos": "Acos", "arctan": "Atan"}
_TESTS = {
    "less": "Less", "less_equal": "LessOrEqual", "greater": "Greater", "greater_equal": "GreaterOrEqual",
    "equal": "Equal", "isnan": "IsNaN", "isinf": "IsInf",
}  # fmt: skip
_LOGIC = {
    "logical_and": "And", "bitwise_and": "And", "logical_or": "Or", "bitwise_or": "Or", "logical_xor": "Xor",
    "bitwise_xor": "Xor", "logical_not": "Not", "invert": "Not",
}  # fmt: skip
_ALONG_ROWS = {"row_sum": "ReduceSum", "row_max": "ReduceMax"}
_COMPOSED: dict[str, Callable[..., Any]] = {
    "cos": lambda x: np.sin(x + math.pi / 2),  # older ONNX Runtimes have no Cos for float64
    "square": lambda x: x * x,
    "log1p": lambda x: np.log(1 + x),
    "expm1": lambda x: np.exp(x) - 1,
    "log2": lambda x: np.log(x) / math.log(2),
    "log10": lambda x: np.log(x) / math.log(10),
    "exp2": lambda x: np.exp(x * math.log(2)),
    "sinh": lambda x: (np.exp(x) - np.exp(-x)) / 2,
    "cosh": lambda x: (np.exp(x) + np.exp(-x)) / 2,
    "arcsinh": lambda x: np.sign(x) * np.log(np.abs(x) + np.sqrt(x * x + 1)),
    "hypot": lambda a, b: np.sqrt(a * a + b * b),
    "logaddexp": lambda a, b: np.maximum(a, b) + np.log1p(np.exp(-np.abs(a - b))),
    "remainder": lambda a, b: a - np.floor(a / b) * b,
    "not_equal": lambda a, b: ~np.equal(a, b),
}
_ON_CONSTANTS: dict[str, Callable[..., Any]] = {
    "row": lambda array, index: array[index],
    "transpose": np.transpose,
    "where": np.where,
    "erf": lambda array: symbols.erf(np.asarray(array)),
}


class _Rows(Symbol):
    """A tensor as a formula receives it: its width is known, and its columns can be sliced."""

    def __init__(self, tensor: Tensor) -> None:
        super().__init__("input", (tensor.name,), rows=True, columns=True)
        self._width = tensor.width

    @property
    def shape(self) -> tuple[None, Any]:
        return None, self._width

    def __getitem__(self, index: Any) -> Symbol:
        return symbols.record("columns", self, range(self._width or 0)[index[1]])

    def astype(self, dtype: DTypeLike) -> Symbol:
        return self  # `trace` has chosen the precision


def trace(graph: Graph, formula: Callable[..., Any], dtype: DTypeLike, *values: Any, **named: Any) -> Tensor:
    """Add `formula(*values, **named)` to the graph, in this precision. The values are tensors and constant arrays."""
    known: dict[Symbol, Any] = {}

    def stand_in(value: Any) -> Symbol:
        symbol = _Rows(value) if isinstance(value, Tensor) else Symbol("input", (), rows=False, columns=True)
        known[symbol] = graph.cast(value, dtype)
        return symbol

    result = formula(*map(stand_in, values), **{name: stand_in(value) for name, value in named.items()})
    for symbol in symbols.in_order([result]):
        if symbol not in known:
            arguments = [known[each] if isinstance(each, Symbol) else each for each in symbol.arguments]
            known[symbol] = _translate(graph, symbol.operation, arguments, np.dtype(dtype))
    return known[result]


def _translate(graph: Graph, operation: str, arguments: list[Any], dtype: np.dtype[Any]) -> Any:
    """One recorded operation: a tensor, or an array if it does not depend on the rows."""
    tensors = [value for value in arguments if isinstance(value, Tensor)]
    if not tensors:
        return (_ON_CONSTANTS.get(operation) or getattr(np, operation))(*arguments)
    first = arguments[0]

    def cast(values: list[Any], to: DTypeLike = dtype) -> list[Any]:
        return [graph.cast(value, to) for value in values]

    match operation:
        case "width":
            return first.width
        case "columns":
            return graph.take(first, arguments[1])
        case "part":
            size = first.width // arguments[2]
            return graph.take(first, range(arguments[1] * size, (arguments[1] + 1) * size))
        case "hstack":
            return graph.beside(cast(arguments))
        case "matmul":
            return graph.node("MatMul", cast(arguments), dtype, arguments[1].shape[1])
    if operation in _ALONG_ROWS:
        return graph.node(_ALONG_ROWS[operation], [*cast(arguments), whole(1)], dtype, 1)
    if operation in _COMPOSED:
        return trace(graph, _COMPOSED[operation], dtype, *arguments)

    width = max(value.width or 1 if isinstance(value, Tensor) else np.size(value) for value in arguments)
    if operation == "where":
        return graph.node("Where", [graph.cast(first, bool), *cast(arguments[1:])], dtype, width)
    if operation in _ARITHMETIC:
        return graph.node(_ARITHMETIC[operation], cast(arguments), dtype, width)
    if operation in _SINGLE_PRECISION:
        single = graph.node(_SINGLE_PRECISION[operation], cast(arguments, np.float32), np.float32, width)
        return graph.cast(single, dtype)
    if operation in _TESTS:
        return graph.node(_TESTS[operation], cast(arguments), bool, width)
    if operation in _LOGIC:
        return graph.node(_LOGIC[operation], cast(arguments, bool), bool, width)
    raise InputError(f'A formula of this model uses "{operation}", which cannot be exported to ONNX.')
