"""Writing a table, chunk by chunk, as CSV, xlsx or Parquet. Text stays text when a spreadsheet opens it."""

import codecs
import gzip
import math
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

import polars as pl

from glassnet.errors import InputError
from glassnet.files.atomic import PathLike, atomic_write
from glassnet.files.cells.stored import simplified, spelled

_STARTS_A_FORMULA = r"^\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|^[\t\r]"
_SIGNS_AND_DIGITS = r"^\s*[+-](?:[\d\s.,+\-()/%\p{Sc}]*|[\d.,]+[eE][+-]?\d+|(?i:inf|infinity|nan))$"
# Text that comes back the same from a spreadsheet's number: no `007`, no `1.500` and no 16th digit.
_SAFE_NUMBER = r"^-?(?:0|[1-9][0-9]*)(?:\.(?:[0-9]{1,2}|[0-9]{4,}))?$"
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS = 1_048_576, 16_384, 32_767
_UNWRITTEN = (".xls", ".xlsm", ".xlsb", ".ods", ".json", ".jsonl", ".html", ".zip", ".feather", ".glassnet")


@dataclass(frozen=True)
class Outgoing:
    cells: pl.DataFrame
    values: list[pl.Series] = field(default_factory=list)
    """What some text columns of `cells` mean, under the same names, for the formats that have numbers and dates."""


def write_table(chunks: Iterable[Outgoing], path: PathLike) -> None:
    """Write the file whole or not at all. Its name chooses the format: .xlsx, .parquet, .tsv or else CSV, and .gz."""
    name = Path(path).name.lower()
    if name.removesuffix(".gz").endswith(_UNWRITTEN) or name.endswith((".xlsx.gz", ".parquet.gz")):
        raise InputError(f"glassnet cannot write {path}. End the name in .csv, .tsv, .csv.gz, .xlsx or .parquet.")
    delimiter = "\t" if name.removesuffix(".gz").endswith((".tsv", ".tab")) else ","
    with atomic_write(path) as file:
        if name.endswith(".xlsx"):
            _write_xlsx(chunks, file)
        elif name.endswith((".parquet", ".pq")):
            _write_parquet(chunks, file)
        elif name.endswith(".gz"):
            with gzip.GzipFile("", "wb", compresslevel=3, fileobj=file, mtime=0) as packed:
                for block in csv_blocks(chunks, delimiter):
                    packed.write(block.encode())
        else:
            file.write(codecs.BOM_UTF8)  # without it, Excel garbles everything but ASCII
            for block in csv_blocks(chunks, delimiter):
                file.write(block.encode())


def csv_blocks(chunks: Iterable[Outgoing], delimiter: str = ",") -> Iterable[str]:
    """The table as pieces of CSV text, the header in the first."""
    for number, chunk in enumerate(chunks):
        cells = pl.DataFrame([column if column.dtype.is_numeric() else spelled(column) for column in chunk.cells])
        header = [] if number else [pl.DataFrame({name: [name] for name in cells.columns})]
        yield "".join(_guarded(rows).write_csv(include_header=False, separator=delimiter) for rows in [*header, cells])


def _guarded(cells: pl.DataFrame) -> pl.DataFrame:
    """An apostrophe before each cell that a spreadsheet would run as a formula."""

    def is_formula(text: pl.Expr) -> pl.Expr:
        return text.str.contains(_STARTS_A_FORMULA) & ~text.str.contains(_SIGNS_AND_DIGITS)

    def guard(column: pl.Series) -> pl.Series:
        # Most columns are numbers as text, and a cast clears those far faster than a pattern can.
        if column.dtype != pl.String or column.cast(pl.Float64, strict=False).null_count() == column.null_count():
            return column
        text = pl.first()
        guarded = pl.when(is_formula(text)).then(pl.lit("'") + text).otherwise(text)
        return column.to_frame().select(guarded.alias(column.name)).to_series()

    return pl.DataFrame([guard(column) for column in cells])


def _write_parquet(chunks: Iterable[Outgoing], file: BinaryIO) -> None:
    """Polars cannot add to a Parquet file, so the chunks wait on disk and are then joined as a stream."""
    with tempfile.TemporaryDirectory(prefix="glassnet-") as folder:
        parts = []
        for number, chunk in enumerate(chunks):
            parts.append(Path(folder) / f"{number}.arrow")
            chunk.cells.with_columns(chunk.values).write_ipc(parts[-1], compression="lz4")
        try:
            pl.scan_ipc(parts, glob=False).sink_parquet(file, row_group_size=max(1000, 250_000 // chunk.cells.width))
        except pl.exceptions.PolarsError as error:
            raise OSError(str(error).partition("\n")[0]) from error


def _write_xlsx(chunks: Iterable[Outgoing], file: BinaryIO) -> None:
    import xlsxwriter

    with tempfile.TemporaryDirectory(prefix="glassnet-", ignore_cleanup_errors=True) as folder:
        book = xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
        sheet = book.add_worksheet()
        day, moment = (book.add_format({"num_format": form}) for form in ("yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss"))
        try:
            row = 0
            for chunk in chunks:
                _check_fits_sheet(chunk.cells, row)
                if row == 0:
                    bold = book.add_format({"bold": True})
                    sheet.freeze_panes(1, 0)
                    for place, column in enumerate(chunk.cells):
                        sheet.set_column(place, place, min(40, max(12, len(column.name) + 2)))
                        sheet.write_string(0, place, column.name, bold)
                values = {column.name: column for column in chunk.values}
                for cells in zip(*(_sheet_cells(c, values.get(c.name)) for c in chunk.cells), strict=True):
                    row += 1
                    for place, cell in enumerate(cells):
                        if isinstance(cell, str):
                            sheet.write_string(row, place, cell)
                        elif hasattr(cell, "hour"):
                            sheet.write_datetime(row, place, cell, moment if cell.hour or cell.minute else day)
                        elif cell is not None:
                            sheet.write(row, place, cell)
        finally:
            try:
                book.close()
            except xlsxwriter.exceptions.FileCreateError as error:
                raise error.args[0] from error


def _sheet_cells(column: pl.Series, values: pl.Series | None) -> list:
    """A column's cells as numbers, dates or booleans where a sheet holds those exactly, and otherwise as text."""
    text = spelled(column)
    if values is None and column.dtype == pl.String:
        fits = text.str.contains(_SAFE_NUMBER) & (text.str.len_bytes() <= 15)
        values = text.cast(pl.Float64, strict=False) if fits.all() else None
    elif values is None:
        values = simplified(column)
    if values is None:
        return text.to_list()

    def fits_sheet(value: object) -> bool:
        if isinstance(value, float):
            return math.isfinite(value)
        return (
            abs(value) < 10**15 if isinstance(value, int) else value is not None and getattr(value, "year", 1901) > 1900
        )

    return [value if fits_sheet(value) else cell for value, cell in zip(values.to_list(), text.to_list(), strict=True)]


def _check_fits_sheet(cells: pl.DataFrame, rows_before: int) -> None:
    longest = max((column.str.len_chars().max() or 0 for column in cells if column.dtype == pl.String), default=0)
    for size, most, what in (
        (rows_before + cells.height, _SHEET_ROWS - 1, "rows"),
        (cells.width, _SHEET_COLUMNS, "columns"),
        (longest, _CELL_CHARACTERS, "characters in a cell"),
    ):
        if size > most:  # type: ignore[operator]
            raise InputError(f"An xlsx sheet holds at most {most:,} {what}. Write a .csv or .parquet file instead.")
