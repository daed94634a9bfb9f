"""Spreadsheets: xlsx, and the other kinds that calamine reads."""

import datetime
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from typing import Any
from xml.etree import ElementTree

import numpy as np
import polars as pl
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from glassnet.errors import InputError
from glassnet.files import sheet_xml
from glassnet.files.asides import Asides
from glassnet.files.cellfile import Block, Bytes, CellFile, ReadingOptions
from glassnet.files.cells.dates import DATETIME
from glassnet.files.layout import SAMPLE_ROWS, Hints, find_layout
from glassnet.files.names import match_column, name_key, quoted
from glassnet.notes import Advice, Note, doubt

_DAMAGE = (
    CalamineError,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    RuntimeError,
    UnicodeError,
    KeyError,
    ElementTree.ParseError,
)


class Workbook(CellFile):
    def __init__(self, source: Bytes, options: ReadingOptions, hints: Hints) -> None:
        super().__init__(source, options, hints)
        try:
            with source.open() as file, source.open() as again, _archive(again) as archive:
                if archive:
                    sheet_xml.check_size(archive, source.size, self.name)
                with CalamineWorkbook.from_filelike(file) as book:
                    sheet, notes = self._choose_sheet(book)
                    rows = sheet.to_python(empty_as_none=True, preserve_errors=True)
                    rows = [[]] * (sheet.start or (0, 0))[0] + rows  # so that rows keep the numbers that Excel shows
                unworked = sheet_xml.formulas_without_results(archive, sheet.name) if archive else []
        except PasswordError as error:
            raise InputError(f"{self.name} is protected by a password. Save a copy without one.") from error
        except PermissionError:
            raise
        except _DAMAGE as error:
            raise InputError(
                f"{self.name} is damaged, or is not a workbook ({error}). If it is a zip archive, unpack it first."
            ) from error

        top = next((place for place, row in enumerate(rows) if row), 0)
        sample = [[_spell(cell) or "" for cell in row] for row in rows[: top + SAMPLE_ROWS + (options.header_row or 0)]]
        layout = find_layout(sample, self.name, options.header, options.header_row, hints)
        self.layout = replace(layout, notes=notes + layout.notes)
        body = rows[layout.start :]
        with suppress(MergedCellsNotSupported):  # in OpenDocument sheets
            _fill_merged(body, sheet, layout.start)

        # Totals are found first: the word "Total" must not turn a column of dates into text.
        cells, asides = self._table(body, with_errors=True), Asides(self.layout)
        empty, aside = asides.find(cells, is_last=True)
        self.skipped = asides.notes
        for row, address in unworked:
            if row >= layout.start and not (row - layout.start < len(body) and aside[row - layout.start]):
                raise InputError(
                    f'The formula in cell {address} of sheet "{sheet.name}" in {self.name} has no stored result. '
                    "Open the file in a spreadsheet, such as Excel or LibreOffice, and save it."
                )
        cells = self.without_spare_columns(cells.filter(~empty))
        examples = self._table([body[row] for row in np.flatnonzero(~(empty | aside))], with_errors=False)
        self._block = Block(cells, examples.select(pl.selectors.by_name(cells.columns)), ~aside[~empty])

    def blocks(self, plain: Mapping[str, pl.DataType] | None = None, *, small: bool = False) -> Iterator[Block]:
        self.fraction_read = 1.0
        return iter([self._block])

    def _table(self, rows: list[list[Any]], *, with_errors: bool) -> pl.DataFrame:
        columns = ([row[place] for row in rows] for place in range(len(self.layout.names)))
        named = zip(self.layout.names, columns, strict=True)
        return pl.DataFrame([_column(name, cells, with_errors) for name, cells in named])

    def _choose_sheet(self, book: CalamineWorkbook) -> tuple[Any, list[Note]]:
        """The sheet that was asked for, or the one with the expected names, or else the only large visible one."""
        sheets = [about for about in book.sheets_metadata if about.typ == SheetTypeEnum.WorkSheet]
        names = [about.name for about in sheets]
        if (asked := self.options.sheet) is not None:
            name = match_column(asked, names) if isinstance(asked, str) else None
            if name is None and str(asked).isdecimal() and 1 <= int(asked) <= len(names):
                name = names[int(asked) - 1]
            if name is None:
                raise InputError(f'{self.name} has no sheet "{asked}". Its sheets are {quoted(names, 12)}.')
            return book.get_sheet_by_name(name, load_merged_cells=True), []

        keys = {name_key(name) for name in self.hints.names}

        def merit(sheet: Any) -> tuple[int, int]:
            top = {name_key(cell) for row in sheet.to_python(nrows=20) for cell in row if isinstance(cell, str)}
            return len(keys & top) if sheet.width > 1 else 0, sheet.height * sheet.width

        visible = [about.name for about in sheets if about.visible == SheetVisibleEnum.Visible] or names
        if not visible:
            raise InputError(f"{self.name} has no sheet of cells.")
        merits = {name: merit(book.get_sheet_by_name(name, load_merged_cells=False)) for name in visible}
        best = max(merits, key=merits.__getitem__)
        named, size = merits[best]
        # Notes and summaries are far smaller than the data, and lack most of its names.
        rivals = [n for n, its in merits.items() if its[0] == named and (named > 1 or 5 * its[1] > size)]
        if len(rivals) > 1:
            advice = Advice("Give {}.", "sheet", tuple(rivals[:3]))
            raise InputError(f"The table of {self.name} could be on any of the sheets {quoted(rivals)}.", advice)
        others, advice = [name for name in visible if name != best], Advice("To choose another, give {}.", "sheet")
        notes = [doubt(f'Read the sheet "{best}", not {quoted(others)}.', advice)] if others else []
        return book.get_sheet_by_name(best, load_merged_cells=True), notes


def _archive(file: Any) -> Any:
    """The old kind of workbook is no zip archive."""
    return zipfile.ZipFile(file) if zipfile.is_zipfile(file) else nullcontext()


def _fill_merged(body: list[list[Any]], sheet: Any, start: int) -> None:
    """A cell that is merged down several rows belongs to each of them, but is stored in the first."""
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        rows, place = body[top - start : bottom - start + 1] if top >= start else [], left - sheet.start[1]
        for row in rows[1:] if 0 <= place < sheet.width else ():
            row[place] = rows[0][place]


def _spell(cell: object) -> str | None:
    """A cell as the spreadsheet shows it by default."""
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15:
        return str(int(cell))
    return None if cell is None or cell == "" else str(cell)


def _column(name: str, cells: Sequence[Any], with_errors: bool) -> pl.Series:
    """A column of one kind keeps its values exactly. A mixed one becomes text, to be typed as in a CSV file."""
    kinds = set(map(type, cells)) - {type(None)}
    if CellError in kinds and not with_errors:
        return _column(name, [None if isinstance(cell, CellError) else cell for cell in cells], with_errors)
    if kinds and kinds <= {int, float}:
        numbers = pl.Series(name, cells, pl.Float64)
        return numbers.cast(pl.Int64) if ((numbers % 1 == 0) & (numbers.abs() < 1e15)).all() else numbers
    if kinds and kinds <= {datetime.date, datetime.datetime}:
        return pl.Series(name, cells, DATETIME, strict=False)
    return pl.Series(name, [_spell(cell) for cell in cells], pl.String)
