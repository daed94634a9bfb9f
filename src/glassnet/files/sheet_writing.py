"""Writing an xlsx sheet. A cell is a number or a date only where the sheet holds that exactly, and otherwise text."""

import datetime
import io
import math
import tempfile
import traceback
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, BinaryIO

import polars as pl

from glassnet.errors import InputError
from glassnet.files.cells.stored import simplified, spelled

_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS = 1_048_576, 16_384, 32_767
# Text that a sheet shows the same as a number: no `007` and no `250.10`.
_SAFE_NUMBER = r"^(?:0|-?[1-9][0-9]*|-?(?:0|[1-9][0-9]*)\.[0-9]*[1-9])$"


class _Exact(float):
    """XlsxWriter prints 16 digits of a number, and some need 17."""

    def __format__(self, _: str) -> str:
        return repr(float(self))


def write_sheet(
    chunks: Iterable[tuple[pl.DataFrame, Mapping[str, pl.Series], list[str] | None]], file: BinaryIO
) -> None:
    """Each chunk is its cells, the values that some of their text stands for, and the header."""
    import xlsxwriter

    packed = io.BytesIO()
    with tempfile.TemporaryDirectory(prefix="glassnet-", ignore_cleanup_errors=True) as folder:
        book = xlsxwriter.Workbook(packed, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
        sheet = book.add_worksheet()
        day, moment = (book.add_format({"num_format": form}) for form in ("yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss"))
        try:
            row = 0
            for table, values, header in chunks:
                _check_fits(table, row)
                if row == 0:
                    bold = book.add_format({"bold": True})
                    sheet.freeze_panes(1, 0)
                    for place, name in enumerate(header or table.columns):
                        sheet.set_column(place, place, min(40, max(12, len(name) + 2)))
                        _write_text(sheet, 0, place, name, bold)
                for cells in zip(*(_sheet_cells(c, values.get(c.name)) for c in table), strict=True):
                    row += 1
                    for place, cell in enumerate(cells):
                        if isinstance(cell, str):
                            _write_text(sheet, row, place, cell)
                        elif isinstance(cell, datetime.datetime):
                            sheet.write_datetime(row, place, cell, day if cell.time() == datetime.time() else moment)
                        elif isinstance(cell, float):
                            sheet.write_number(row, place, _Exact(cell))
                        elif cell is not None:
                            sheet.write(row, place, cell)
        finally:
            try:
                book.close()
            except xlsxwriter.exceptions.FileCreateError as error:
                # XlsxWriter leaves its archive open. Freed here, it closes quietly, since `packed` cannot fail.
                traceback.clear_frames(error.args[0].__traceback__)
                with suppress(OSError):  # It also leaves its file of rows, which Python would complain of at the end.
                    sheet.row_data_fh.close()
                raise error.args[0] from error
    file.write(packed.getvalue())


def _write_text(sheet: Any, row: int, place: int, text: str, *style: Any) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take this for its own markup
        sheet.write_rich_string(row, place, text[0], text[1], text[2:], *style)
    else:
        sheet.write_string(row, place, text, *style)


def _sheet_cells(column: pl.Series, values: pl.Series | None) -> list:
    text = spelled(column)
    if values is None and column.dtype in (pl.String, pl.Decimal):
        is_short = text.str.count_matches("[0-9]") <= 15
        fits = is_short if column.dtype == pl.Decimal else is_short & text.str.contains(_SAFE_NUMBER)
        values = text.cast(pl.Float64, strict=False) if fits.all() else None
    elif values is None and not getattr(column.dtype, "time_zone", None):
        values = column if column.dtype.is_integer() else simplified(column)
    if values is None:
        return text.to_list()
    return [value if _fits(value) else cell for value, cell in zip(values.to_list(), text.to_list(), strict=True)]


def _fits(value: object) -> bool:
    if isinstance(value, datetime.datetime):
        return value.year > 1900 and value.microsecond % 1000 == 0
    if isinstance(value, int):
        return abs(value) < 10**15
    return math.isfinite(value) if isinstance(value, float) else value is not None


def _check_fits(cells: pl.DataFrame, rows_before: int) -> None:
    longest = max((column.str.len_chars().max() or 0 for column in cells if column.dtype == pl.String), default=0)
    for size, most, what in (
        (rows_before + cells.height, _SHEET_ROWS - 1, "rows"),
        (cells.width, _SHEET_COLUMNS, "columns"),
        (longest, _CELL_CHARACTERS, "characters in a cell"),
    ):
        if size > most:  # type: ignore[operator]
            raise InputError(f"An xlsx sheet holds at most {most:,} {what}. Write a .csv or .parquet file instead.")
