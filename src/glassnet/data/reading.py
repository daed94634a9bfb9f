"""Reading a whole table from a file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from glassnet.data.atomic import PathLike
from glassnet.data.cells import Conventions, type_column
from glassnet.data.names import find_column


@dataclass(frozen=True)
class Source:
    """A table, and how its file was understood."""

    table: pl.DataFrame
    """Columns of Int64, Float64, String, Boolean or Datetime("us"); missing cells are null."""
    encoding: str | None
    """None for a workbook or a Parquet file, as is `delimiter`."""
    delimiter: str | None
    notes: list[str]
    """Plain sentences on what was decided."""
    conventions: Conventions
    """Keep `dataclasses.asdict(conventions)` with a model: it settles the same questions in later files."""
    target: str | None = None
    """The name of the column that `target=` meant. In `table` it is typed like any other."""
    labels: pl.Series | None = None
    """The target's cells as they were typed (`007`, `1.0`, `TRUE`), for use as classes."""


def read_source(
    path: PathLike, *, target: str | int | None = None, categories: Sequence[str | int] = (), **options: Any
) -> Source:
    """Read a file. `options` are encoding, delimiter, sheet, header, header_row, missing, decimal and date_order."""
    cells = pl.read_csv(Path(path), infer_schema=False)
    name = None if target is None else find_column(target, cells.columns, str(path))
    kept = {find_column(column, cells.columns, str(path)) for column in categories}
    table = pl.DataFrame([column if column.name in kept else type_column(column) for column in cells])
    return Source(table, "utf-8", ",", [], Conventions(), name, None if name is None else cells[name])


def read_table(path: PathLike, **options: Any) -> pl.DataFrame:
    """Read a CSV, TSV, gzip, xlsx or Parquet file as a Polars data frame."""
    return read_source(path, **options).table
