"""One form for every table that a caller may pass: arrays, lists, pandas, Polars and other data frames."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from glassnet.errors import InputError
from glassnet.files.cells.conventions import CONVENTIONS, Conventions
from glassnet.files.cells.stored import is_exotic, simplified
from glassnet.files.names import positional_name

_FEW_ROWS = 32  # up to here, one conversion of a whole pandas frame is quicker than one for each column
_PLAIN_NUMBERS = {float, int, bool, type(None)}
_PLAIN = {"number": "fiubm", "date": "M"}  # NumPy's letters for their types


@dataclass(frozen=True)
class Table:
    """Named columns of cells. It shares the caller's memory and never writes to it; choosing rows copies nothing."""

    names: list[str]
    named: bool
    """False if the caller gave no names, as with an array."""
    source: np.ndarray | list[np.ndarray | pl.Series]
    """One matrix, or the columns."""
    index: range | np.ndarray
    """Which rows of the source this table holds."""
    frame: Any = None
    """The caller's data frame, if there was one."""
    conventions: Conventions | None = None
    """What its file taught, if a reader has typed it."""

    def __len__(self) -> int:
        return len(self.index)

    def take(self, rows: np.ndarray) -> "Table":
        """The table of these rows, given by number."""
        return replace(self, index=self.index.start + rows if isinstance(self.index, range) else self.index[rows])

    def chunks(self, size: int) -> Iterator[tuple[slice, "Table"]]:
        """The table in pieces of at most `size` rows, each with its place in the whole."""
        for start in range(0, len(self), size):
            place = slice(start, start + size)
            yield place, self if size >= len(self) else replace(self, index=self.index[place])

    def declares_categories(self) -> list[bool]:
        """For each column, whether its type in the caller's data frame is a categorical one."""
        if self.frame is None:
            return [False] * len(self.names)
        return [str(dtype).lower().startswith(("categor", "enum")) for dtype in self.frame.dtypes]

    def cells(self, place: int) -> np.ndarray:
        """One column as an array of numbers, of datetime64 or of Python objects."""
        column = self.source[:, place] if isinstance(self.source, np.ndarray) else self.source[place]
        if isinstance(self.index, range):
            whole = len(self.index) == len(column)
            return as_cells(column if whole else column[self.index.start : self.index.stop])
        first = int(self.index.min(initial=len(column)))
        return as_cells(column[first : int(self.index.max(initial=0)) + 1])[self.index - first]

    def has_plain(self, kind: str, places: Sequence[int]) -> bool:
        """Whether these columns hold nothing but values of the kind "number" or "date", by a quick look."""
        if isinstance(self.source, np.ndarray):
            if self.source.dtype == object and kind == "number":
                return set(map(type, self._block(places).flat)) <= _PLAIN_NUMBERS
            return not places or self.source.dtype.kind in _PLAIN[kind]
        return all(as_cells(self.source[place][:0]).dtype.kind in _PLAIN[kind] for place in places)

    def numbers(self, places: Sequence[int]) -> np.ndarray:
        """Columns of plain numbers as a new float64 matrix, with NaN in the gaps."""
        if isinstance(self.source, np.ndarray) and self.source.dtype.kind != "m":
            return self._block(places).astype(np.float64)
        return np.array([as_floats(self.cells(place)) for place in places]).reshape(len(places), len(self)).T

    def with_columns(self, new: Mapping[int, np.ndarray]) -> "Table":
        """The table with other cells at these places. Its rows keep their numbers."""
        columns = list(self.source.T if isinstance(self.source, np.ndarray) else self.source)
        for place, cells in new.items():
            columns[place] = np.zeros(len(columns[place]), cells.dtype)
            columns[place][np.asarray(self.index, np.intp)] = cells
        return replace(self, source=columns)

    def _block(self, places: Sequence[int]) -> np.ndarray:
        assert isinstance(self.source, np.ndarray)
        rows = slice(self.index.start, self.index.stop) if isinstance(self.index, range) else self.index[:, None]
        return self.source[rows, np.asarray(places, np.intp)]

    def row_number(self, row: int) -> int:
        """What the caller calls this row, counting from 1."""
        return int(self.index[row]) + 1


def as_table(x: Any) -> Table:
    """Whatever the caller passed as inputs, as a Table."""
    if isinstance(x, Table):
        return x
    if isinstance(x, pl.LazyFrame):
        x = x.collect()
    if isinstance(x, pl.DataFrame):
        return Table(x.columns, True, list(x.get_columns()), range(x.height), x, getattr(x, CONVENTIONS, None))
    if hasattr(x, "iloc") and x.ndim == 2:
        return _from_pandas(x)
    if hasattr(x, "iloc") and len(x) and all(isinstance(label, str) for label in x.index):  # `frame.iloc[0]`
        return _from_pandas(x.to_frame().T)
    if hasattr(x, "toarray"):
        raise InputError("Sparse matrices are not supported. Pass x.toarray(), or the table that it was made from.")
    if isinstance(x, Mapping):
        return _from_columns({name: cells if np.ndim(cells) else [cells] for name, cells in x.items()})
    if isinstance(x, list | tuple) and x and isinstance(x[0], Mapping):
        return _from_columns({name: [row.get(name) for row in x] for name in {n: None for row in x for n in row}})
    if isinstance(x, np.ndarray) and x.dtype.names:
        return _from_columns({name: x[name] for name in x.dtype.names})
    if hasattr(x, "columns"):
        import narwhals

        frame = narwhals.from_native(x, eager_only=True, pass_through=True)
        if isinstance(frame, narwhals.DataFrame):
            return as_table(frame.to_polars())

    matrix = as_cells(x)
    if matrix.ndim != 2:
        raise InputError(
            f"The inputs must be a table whose rows are equally long, but their shape is {matrix.shape}. Reshape your "
            "data with x.reshape(-1, 1) if it is one column, or with x.reshape(1, -1) if it is one row."
        )
    return Table([positional_name(place) for place in range(matrix.shape[1])], False, matrix, range(len(matrix)))


def _from_pandas(frame: Any) -> Table:
    labels = frame.columns.tolist()
    named = not all(type(label) is int for label in labels)
    names = [str(label) if named else positional_name(label) for label in labels]
    if len(frame) <= _FEW_ROWS:
        return Table(names, named, frame.to_numpy(dtype=object), range(len(frame)), frame)
    return Table(names, named, [as_cells(column) for _, column in frame.items()], range(len(frame)), frame)


def _from_columns(columns: Mapping[Any, Any]) -> Table:
    cells: list[np.ndarray | pl.Series] = [as_cells(column) for column in columns.values()]
    lengths = {len(column) for column in cells}
    if len(lengths) > 1:
        raise InputError(f"The columns must be equally long, but they have from {min(lengths)} to {max(lengths)} rows.")
    return Table([str(name) for name in columns], True, cells, range(max(lengths, default=0)))


def as_cells(values: Any) -> np.ndarray:
    """A series, list or array as an array of numbers, of datetime64 or of Python objects."""
    if isinstance(values, np.ma.MaskedArray):
        cells = np.where(np.ma.getmaskarray(values), np.array(None), values.data.astype(object))
    elif isinstance(values, np.ndarray):
        cells = np.asarray(values)
    elif isinstance(values, pl.Series):
        if is_exotic(values.dtype):
            return as_cells(simplified(values))
        cells = np.fromiter(values.to_list(), object) if values.dtype.is_nested() else values.to_numpy()
    elif hasattr(values, "iloc") and values.ndim == 1 and not isinstance(values.dtype, np.dtype):
        if values.dtype.kind == "M":
            if str(values.dtype).startswith("date") and "pyarrow" in str(values.dtype):  # these have no NaT
                values = values.astype("timestamp[us][pyarrow]")
            cells = values.to_numpy(dtype="datetime64[us]", na_value=np.datetime64("NaT", "us"))
        else:
            cells = values.to_numpy(dtype=object if values.hasnans else None)
    else:
        try:
            cells = np.asarray(values)
        except ValueError:  # rows of unequal length
            cells = np.fromiter(values, object)
        if cells.dtype.kind == "U":  # NumPy has turned any numbers among the text into text
            cells = np.asarray(values, dtype=object)
    if cells.dtype.kind == "c":
        raise InputError("Complex data not supported. Give the real and imaginary parts as two columns.")
    return cells


def as_floats(cells: np.ndarray) -> np.ndarray:
    """Plain numbers or dates as float64, with NaN in the gaps. Durations are seconds, and dates are Unix seconds."""
    if cells.dtype.kind == "M":
        cells = cells.astype("datetime64[us]") - np.datetime64(0, "us")
    return cells / np.timedelta64(1, "s") if cells.dtype.kind == "m" else cells.astype(np.float64, copy=False)
