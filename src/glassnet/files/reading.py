"""Reading a whole table from a file, and saying how the file was understood."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from glassnet.errors import InputError, warn_of
from glassnet.files.atomic import PathLike
from glassnet.files.cellfile import ReadingOptions
from glassnet.files.cells.conventions import CONVENTIONS, Conventions
from glassnet.files.cells.origins import remember_unit
from glassnet.files.layout import Hints
from glassnet.files.names import find_column
from glassnet.files.opening import open_cells
from glassnet.files.streaming import NewRows
from glassnet.files.typist import Typist
from glassnet.notes import Advice, Note


@dataclass(frozen=True)
class Source:
    """A table, and how its file was understood."""

    table: pl.DataFrame
    """Columns of Int64, Float64, String, Boolean or Datetime("us"); missing cells are null."""
    delimiter: str | None
    """None for a workbook or a Parquet file."""
    notes: list[Note]
    conventions: Conventions
    target: str | None = None
    """The name of the column that `target=` meant. In `table` it is typed like any other."""
    labels: pl.Series | None = None
    """The target's cells as they were typed (`007`, `1.0`, `TRUE`), for use as classes."""


def read_table(
    path: PathLike,
    *,
    like: Any = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    sheet: str | int | None = None,
    header: bool | None = None,
    header_row: int | None = None,
    missing: Sequence[str] | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    categories: Sequence[str | int] = (),
) -> pl.DataFrame:
    """Read a CSV, TSV, gzip, xlsx or Parquet file as a Polars data frame of numbers, text, dates and booleans.

    Whatever is not given is worked out from the file. A decision that changed cells raises a `DataWarning`.

    Args:
        like: A fitted model. Its columns are then read as its training file's were, and as `glassnet predict` reads
            them. Any others stay as the file holds them.
        encoding: Such as "utf-8", "cp1252" or "cp949".
        delimiter: One character, "tab" or "space".
        sheet: A workbook's sheet, by name or by number from 1.
        header: Whether the columns have names. Without, they are `column_1`, `column_2` and so on.
        header_row: The row that holds the names, counted from 1.
        missing: What a missing cell holds. With `[]`, only empty cells are missing among text.
        decimal: "." or ",".
        date_order: "dmy", "mdy" or "ymd".
        categories: Columns to keep as the text that was typed, by name or by position from 1.

    >>> from glassnet.examples import PENGUINS
    >>> read_table(PENGUINS).shape
    (344, 8)
    """
    options = vars(ReadingOptions(encoding, delimiter, sheet, header, header_row, missing, decimal, date_order))
    if like is None:
        source = read_source(path, categories=categories, **options)
        warn_of(source.notes)
        setattr(source.table, CONVENTIONS, source.conventions)
        for name, unit in source.conventions.units.items():
            remember_unit(name, unit, source.table[name].to_numpy())
        return source.table
    model = getattr(like, "model_", like)
    if not hasattr(model, "wanted"):
        raise InputError(f"like must be a fitted Classifier or Regressor, not {like!r:.80}.")
    return NewRows(path, model.wanted(labels="if present"), **options).table(whole=True)


def read_source(
    path: PathLike,
    *,
    target: str | int | None = None,
    categories: Sequence[str | int] = (),
    ignore: Sequence[str] = (),
    name: str | None = None,
    **given: Any,
) -> Source:
    """Read a file as `read_table` does, and keep what was decided on the way. Messages call the file by `name`."""
    options, wanted = ReadingOptions(**given), [categories] if isinstance(categories, str) else list(categories)
    file = open_cells(
        path, options, Hints([target] if isinstance(target, str) and not target.isdecimal() else ()), name
    )
    chunks = file.chunks(small=file.delimiter is not None)
    names = (table := next(chunks)).columns
    target = None if target is None else find_column(target, names, file.name)
    as_text = {find_column(each, names, file.name) for each in wanted}
    unused = {find_column(each, names, file.name) for each in ignore} - {str(target)}

    typist = Typist(file)
    if (file.delimiter and file.fraction_read < 0.5) or next(chunks, None) is not None:
        del chunks
        numbers = typist.settled_numbers(table.drop(as_text | {target} if target else as_text))
        table = typist.read_in_chunks(numbers)
    if table.is_empty():
        advice = Advice("If its one row is data, give {}.", "header", (False,))
        raise InputError(f"{file.name} has column names but no rows.", advice)

    typed, labels, taught = typist.finish(table, as_text, target, unused)
    conventions = replace(taught, encoding=file.encoding, columns=table.columns, header=file.layout.header is not None)
    return Source(typed, file.delimiter, file.notes + typist.notes, conventions, target, labels)
