"""Stand-ins for arrays. Running a NumPy formula on them records the formula, so that it can be compiled."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

_recorded: WeakValueDictionary[tuple[Any, ...], Symbol] = WeakValueDictionary()
_FUNCTIONS = {np.where: 3, np.clip: 3, np.hstack: 1, np.stack: 1, np.hsplit: 2}  # and how many arguments each takes


class Symbol(NDArrayOperatorsMixin):
    """The result of `operation` on `arguments`. `rows` and `columns` say along which axes it varies.

    An operation is the name of a NumPy ufunc, or `input`, `where`, `erf`, `row_sum`, `row_max`, `width`, `height`,
    `column_sum`, `transpose`, `row` (one row of a parameter), `stack`, `hstack`, `part` (one piece of `np.hsplit`),
    `look_up`, `sum_by_code` or `uniform`.
    """

    def __init__(self, operation: str, arguments: tuple[Any, ...], rows: bool, columns: bool) -> None:
        self.operation, self.arguments, self.rows, self.columns = operation, arguments, rows, columns

    __hash__ = object.__hash__

    def __bool__(self) -> bool:
        raise TypeError("A compiled formula cannot branch on its values: use np.where.")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *arguments: Any, **options: Any) -> Symbol:
        if method != "__call__" or options:
            return NotImplemented
        return record(ufunc.__name__, *arguments)

    def __array_function__(self, function: Any, _: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
        if options or len(arguments) != _FUNCTIONS.get(function):  # An axis would be lost without a word.
            return NotImplemented
        if function is np.where:
            return record("where", *arguments)
        if function is np.clip:
            return record("minimum", record("maximum", *arguments[:2]), arguments[2])
        if function in (np.hstack, np.stack):
            return record(function.__name__, *arguments[0])
        return [record("part", self, index, arguments[1]) for index in range(arguments[1])]

    def __getitem__(self, index: int) -> Symbol:
        if self.rows or not isinstance(index, int):
            raise TypeError("A compiled formula can take one row of a parameter, and no other slice.")
        return record("row", self, index)

    @property
    def T(self) -> Symbol:
        return record("transpose", self)

    @property
    def shape(self) -> tuple[Any, Any]:
        return record("height", self, rows=False, columns=False), record("width", self, rows=False, columns=False)

    def sum(self, axis: int, keepdims: bool = False) -> Symbol:
        if axis == 0 and self.rows and not keepdims:
            return record("column_sum", self, rows=False)
        return self._along_row("sum", axis, keepdims)

    def mean(self, axis: int, keepdims: bool = False) -> Any:
        return self.sum(axis, keepdims) / self.shape[axis]

    def var(self, axis: int, keepdims: bool = False) -> Any:
        return ((self - self.mean(axis, keepdims)) ** 2).mean(axis, keepdims)

    def max(self, axis: int, keepdims: bool = False) -> Symbol:
        return self._along_row("max", axis, keepdims)

    def _along_row(self, operation: str, axis: int, keepdims: bool) -> Symbol:
        if axis not in (1, -1) or not keepdims:
            raise TypeError("A compiled formula can reduce with axis=1 and keepdims=True, or sum a batch with axis=0.")
        return record(f"row_{operation}", self, columns=False)


def record(operation: str, *arguments: Any, rows: bool | None = None, columns: bool | None = None) -> Any:
    """The symbol for an operation. Asking twice gives the same symbol, so shared terms are computed once."""
    symbols = [argument for argument in arguments if isinstance(argument, Symbol)]
    rows = any(symbol.rows for symbol in symbols) if rows is None else rows
    columns = any(symbol.columns for symbol in symbols) if columns is None else columns
    key = (operation, rows, columns, *[(id(a),) if isinstance(a, Symbol | np.ndarray) else a for a in arguments])
    return _recorded.setdefault(key, Symbol(operation, arguments, rows, columns))


def batch(name: str) -> Any:
    """A (rows, columns) array."""
    return record("input", name, rows=True, columns=True)


def per_row(name: str) -> Any:
    """A (rows, 1) array."""
    return record("input", name, rows=True, columns=False)


def parameter(name: str) -> Any:
    """An array that is the same for every row of the batch."""
    return record("input", name, rows=False, columns=True)


def number(name: str) -> Any:
    """A single number, read in float64 whenever the formula runs."""
    return record("input", name, rows=False, columns=False)


def uniform(row_keys: Any, offset: Any) -> Any:
    """A batch of numbers in [0, 1). Each is a hash of its row's 32-bit key, plus the offset, plus its column."""
    return record("uniform", row_keys, offset, rows=True, columns=True)


def in_order(results: Iterable[Any]) -> list[Symbol]:
    """Every symbol that the results depend on, each after its own arguments."""
    seen: dict[Symbol, None] = {}

    def visit(value: Any) -> None:
        if isinstance(value, Symbol) and value not in seen:
            for argument in value.arguments:
                visit(argument)
            seen[value] = None

    for result in results:
        visit(result)
    return list(seen)


def take_rows(table: np.ndarray, places: Any) -> Any:
    """`table[places]` for one column of whole numbers, which NumPy would not let a symbol record."""
    return record("take_rows", table, places) if isinstance(places, Symbol) else table[places.astype(np.intp).ravel()]


def erf(x: Any) -> Any:
    """The error function, which NumPy lacks."""
    return record("erf", x) if isinstance(x, Symbol) else np.vectorize(math.erf, otypes=[x.dtype])(x)
