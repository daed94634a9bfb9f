"""Aligned buffers, and the plain description of a matrix that kernels are given."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]

CACHE_LINE = 64


class Matrix(NamedTuple):
    """Where a matrix lies. Steps are counted in elements.

    Kernels read whole vectors, so up to one vector past a row's end; what they find there reaches no result.
    They write no further along a row than `room`.
    """

    address: int
    rows: int
    columns: int
    row_step: int
    column_step: int
    room: int

    @property
    def T(self) -> "Matrix":
        return Matrix(self.address, self.columns, self.rows, self.column_step, self.row_step, self.rows)

    def between(self, start: int, stop: int, itemsize: int) -> "Matrix":
        """Some of the columns. Only the last of them keep the room behind."""
        address = self.address + start * self.column_step * itemsize
        room = (self.room if stop == self.columns else stop) - start
        return Matrix(address, self.rows, stop - start, self.row_step, self.column_step, room)


def whole_lines(count: int, dtype: DTypeLike) -> int:
    """Round a number of elements up to whole cache lines."""
    line = CACHE_LINE // np.dtype(dtype).itemsize
    return -(-count // line) * line


def zeros(size: int, dtype: DTypeLike) -> Array:
    """Zeros that start on a cache line, with a spare line behind them for whole-vector reads."""
    itemsize = np.dtype(dtype).itemsize
    spare = np.zeros(size + 2 * CACHE_LINE // itemsize, dtype)
    start = -spare.ctypes.data % CACHE_LINE // itemsize
    return spare[start : start + size]


class View:
    """Part of a buffer from `zeros`: `values` for NumPy, and `matrix` for kernels."""

    def __init__(self, values: Array, room: int | None = None) -> None:
        columns = values.shape[-1] if values.ndim else 1
        row_step = values.strides[-2] // values.itemsize if values.ndim > 1 else 0
        self.values = values
        self.matrix = Matrix(values.ctypes.data, values.size // max(columns, 1), columns, row_step, 1, room or columns)

    def columns(self, start: int, stop: int | None) -> "View":
        """Some of the columns. Writing to them leaves their neighbours alone."""
        stop = self.matrix.columns if stop is None else stop
        if (start, stop) == (0, self.matrix.columns):
            return self
        room = (
            self.matrix.room if stop == self.matrix.columns and start * self.values.itemsize % CACHE_LINE == 0 else stop
        )
        return View(self.values[..., start:stop], room - start)


class Sheet(View):
    """A scratch matrix whose rows are padded, so that kernels can write whole vectors."""

    def __init__(self, rows: int, columns: int, dtype: np.dtype[Any]) -> None:
        padded = whole_lines(columns, dtype)
        if padded * dtype.itemsize % (4 * CACHE_LINE) == 0:  # Such rows would all compete for a few cache sets.
            padded += CACHE_LINE // dtype.itemsize
        self.padded = zeros(rows * padded, dtype).reshape(rows, padded)
        super().__init__(self.padded[:, :columns], room=padded)


def scalar(value: float) -> View:
    """One float64 that formulas read each time they run."""
    return View(np.array([value], np.float64))
