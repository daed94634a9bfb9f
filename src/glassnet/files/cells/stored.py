"""Columns that come typed from a workbook or a Parquet file, in the few types that glassnet works with."""

import json
import re
from collections.abc import Sequence
from typing import Any

import polars as pl

from glassnet.files.cells.dates import DATETIME

_MONTHS = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"]
_WEEKDAYS = ["MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN"]
_PERIOD_MONTHS = {"Y": 12, "A": 12, "Q": 3, "M": 1}
_PERIOD_SECONDS = {"D": 86_400, "h": 3600, "H": 3600, "min": 60, "T": 60, "s": 1, "S": 1}


def simplified(column: pl.Series, missing: Sequence[str] = ()) -> pl.Series | None:
    """The column as Int64, Float64, String, Boolean or Datetime. None if its cells are lists or the like."""
    column = _unwrapped(column)
    dtype = column.dtype
    if dtype.is_nested() or dtype in (pl.Binary, pl.Object):
        return None
    if isinstance(dtype, pl.Datetime) and dtype.time_zone:
        column = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    if dtype in (pl.Date, pl.Datetime):
        return column.cast(DATETIME)
    if dtype == pl.Duration:
        return column.dt.total_microseconds() / 1e6
    if not dtype.is_numeric():
        return column if dtype == pl.Boolean else column.cast(pl.String)

    whole = column.cast(pl.Int64, strict=False) if dtype.is_integer() else None
    column = whole if whole is not None and whole.null_count() == column.null_count() else column.cast(pl.Float64)
    if column.dtype.is_float() and column.is_nan().any():
        column = column.fill_nan(None)
    return without_numbers(column, missing)


def is_exotic(dtype: pl.DataType) -> bool:
    """Whether NumPy has no such type, so that a column must be `simplified` first."""
    return dtype in (pl.Int128, pl.UInt128) or _extension(dtype) in ("pandas.period", "pandas.interval")


def _extension(dtype: Any) -> str | None:
    return dtype.ext_name() if hasattr(dtype, "ext_name") else None


def _unwrapped(column: pl.Series) -> pl.Series:
    """pandas' periods as their first dates, its intervals as text, and other extension types as they are stored."""
    dtype: Any = column.dtype
    if not (kind := _extension(dtype)):
        return column
    stored = column.ext.storage()
    if kind == "pandas.period":
        return _period_starts(stored, json.loads(dtype.ext_metadata())["freq"])
    if kind == "pandas.interval":
        closed = json.loads(dtype.ext_metadata())["closed"]
        start, end = "[" if closed in ("left", "both") else "(", "]" if closed in ("right", "both") else ")"
        left, right = map(spelled, stored.struct.unnest())
        return (start + left + ", " + right + end).alias(column.name)
    return stored


def _period_starts(counts: pl.Series, frequency: str) -> pl.Series:
    """pandas counts periods from the one that holds 1 January 1970. `Q-MAR` has years that end in March."""
    unit, _, end = frequency.lstrip("0123456789").partition("-")
    if unit in _PERIOD_MONTHS:
        months = pl.first() * _PERIOD_MONTHS[unit] + _MONTHS.index(end or "DEC") - 11
        return counts.to_frame().select(pl.date(1970 + months // 12, months % 12 + 1, 1).alias(counts.name)).to_series()
    if unit == "W":
        return (7 * counts - 10 + (_WEEKDAYS.index(end or "SUN") + 1) % 7).cast(pl.Int32).cast(pl.Date)
    return (counts * _PERIOD_SECONDS[unit] * 10**6).cast(DATETIME) if unit in _PERIOD_SECONDS else counts


def numbers_among(marks: Sequence[str]) -> list[float]:
    """The missing marks that are numbers. The mark -999 means -999.0 too."""
    return [float(mark.replace(",", ".")) for mark in marks if re.fullmatch(r"[-+]?\d*[.,]?\d+([eE][-+]?\d+)?", mark)]


def without_numbers(column: pl.Series, missing: Sequence[str]) -> pl.Series:
    codes = numbers_among(missing)
    return column.set(column.cast(pl.Float64).is_in(codes).fill_null(False), None) if codes else column


def spelled(column: pl.Series) -> pl.Series:
    """Any column as text. A date at midnight loses its time."""
    if column.dtype == pl.String:
        return column
    column = _unwrapped(column)
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
        return pl.Series(column.name, [None if cell is None else str(cell) for cell in column.to_list()], pl.String)
    if column.dtype == pl.Datetime:
        return column.dt.to_string("iso").str.replace(r"( 00:00:00)?\.0+$", "")
    if column.dtype == pl.Duration:
        return column.dt.to_string("polars")
    return (column.fill_nan(None) if column.dtype.is_float() else column).cast(pl.String)
