"""Columns that come typed from a workbook or a Parquet file, in the few types that glassnet works with."""

import re
from collections.abc import Sequence

import polars as pl

from glassnet.files.cells.dates import DATETIME


def simplified(column: pl.Series, missing: Sequence[str] = ()) -> pl.Series | None:
    """The column as Int64, Float64, String, Boolean or Datetime. None if its cells are lists or the like."""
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
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
        return pl.Series(column.name, [None if cell is None else str(cell) for cell in column.to_list()], pl.String)
    if column.dtype == pl.Datetime:
        return column.dt.to_string("iso").str.replace(r"( 00:00:00)?\.0+$", "")
    if column.dtype == pl.Duration:
        return column.dt.to_string("polars")
    return (column.fill_nan(None) if column.dtype.is_float() else column).cast(pl.String)
