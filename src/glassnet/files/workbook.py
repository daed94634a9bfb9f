"""Spreadsheets: xlsx, and the other kinds that calamine reads."""

import datetime
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import IO, Any

import polars as pl
from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from glassnet.errors import InputError
from glassnet.files import size_limits
from glassnet.files.cellfile import Bytes, CellFile, ReadingOptions
from glassnet.files.cells.dates import DATETIME
from glassnet.files.layout import SAMPLE_ROWS, Hints, find_layout, footer_length
from glassnet.files.names import match_column, name_key, quoted
from glassnet.notes import Advice, Note, doubt

_LONG_TEXT_BYTES = 200


class Workbook(CellFile):
    def __init__(self, source: Bytes, options: ReadingOptions, hints: Hints) -> None:
        super().__init__(source, options, hints)
        try:
            self._check_size()
            with source.open() as file, CalamineWorkbook.from_filelike(file) as book:
                sheet, notes = self._choose_sheet(book)
                rows = sheet.to_python(empty_as_none=True)
                rows = [[]] * (sheet.start or (0, 0))[0] + rows  # so that rows keep the numbers that Excel shows
        except PasswordError as error:
            raise InputError(f"{self.name} is protected by a password. Save a copy without one.") from error
        except PermissionError:
            raise
        except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, UnicodeError) as error:
            raise InputError(
                f"{self.name} is damaged, or is not a workbook ({error}). If it is a zip archive, unpack it first."
            ) from error

        top = next((place for place, row in enumerate(rows) if row), 0)
        sample = [[_spell(cell) or "" for cell in row] for row in rows[: top + SAMPLE_ROWS + (options.header_row or 0)]]
        layout = find_layout(sample, self.name, options.header, options.header_row, hints)
        body = [row for row in rows[layout.start :] if row]
        # The footer goes first: the word "Total" must not turn a column of dates into text.
        tail = [[_spell(cell) for cell in row] for row in body[-SAMPLE_ROWS:]]
        footer, footer_notes = footer_length(
            pl.DataFrame(tail, schema=dict.fromkeys(layout.names, pl.String), orient="row"),
            whole=len(body) <= SAMPLE_ROWS,
        )
        del body[len(body) - footer :]
        self.layout = replace(layout, notes=notes + layout.notes + footer_notes)
        self._cells = pl.DataFrame([_column(name, [row[i] for row in body]) for i, name in enumerate(layout.names)])

    def chunks(self, plain: Mapping[str, pl.DataType] | None = None, *, small: bool = False) -> Iterator[pl.DataFrame]:
        self.fraction_read = 1.0
        return self.tidied(iter([(self._cells, True)]))

    def _check_size(self) -> None:
        with self.source.open() as file:
            if not zipfile.is_zipfile(file):
                return
            with zipfile.ZipFile(file) as archive:
                members = archive.infolist()
                unpacked = sum(member.file_size for member in members)
                size_limits.check_expansion(self.source.size, unpacked, self.name)
                lengths = _shared_text_lengths(archive)
                for member in members:
                    if "worksheets/" in member.filename and member.filename.endswith(".xml"):
                        with archive.open(member) as sheet:
                            area, filled, text_bytes = _extent(sheet, lengths)
                        size_limits.check_sheet(area, filled, self.name)
                        unpacked += text_bytes
                        size_limits.check_expansion(self.source.size, unpacked, self.name)

    def _choose_sheet(self, book: CalamineWorkbook) -> tuple[Any, list[Note]]:
        """The sheet that was asked for, or the one with the expected names, or else the largest visible one."""
        sheets = [about for about in book.sheets_metadata if about.typ == SheetTypeEnum.WorkSheet]
        names = [about.name for about in sheets]
        if (asked := self.options.sheet) is not None:
            name = match_column(asked, names) if isinstance(asked, str) else None
            if name is None and str(asked).isdecimal() and 1 <= int(asked) <= len(names):
                name = names[int(asked) - 1]
            if name is None:
                raise InputError(f'{self.name} has no sheet "{asked}". Its sheets are {quoted(names, 12)}.')
            return book.get_sheet_by_name(name, load_merged_cells=False), []

        keys = {name_key(name) for name in self.hints.names}

        def merit(sheet: Any) -> tuple[int, int]:
            top = {name_key(cell) for row in sheet.to_python(nrows=20) for cell in row if isinstance(cell, str)}
            return len(keys & top) if sheet.width > 1 else 0, sheet.height * sheet.width

        visible = [about.name for about in sheets if about.visible == SheetVisibleEnum.Visible] or names
        if not visible:
            raise InputError(f"{self.name} has no sheet of cells.")
        best = max((book.get_sheet_by_name(name, load_merged_cells=False) for name in visible), key=merit)
        if others := [name for name in visible if name != best.name]:
            advice = Advice("To choose another, give {}.", "sheet")
            return best, [doubt(f'Read the sheet "{best.name}", not {quoted(others)}.', advice)]
        return best, []


def _shared_text_lengths(archive: zipfile.ZipFile) -> pl.Series | None:
    """A workbook stores each text once, and its cells point there. None if all are too short to matter."""
    name = next((name for name in archive.namelist() if name.lower().endswith("sharedstrings.xml")), None)
    if name is None:
        return None
    starts = [found.start() for found in re.finditer(rb"<(?:\w+:)?si\b|\Z", archive.read(name))]
    lengths = pl.Series(starts).diff(null_behavior="drop")
    return lengths if (lengths > _LONG_TEXT_BYTES).any() else None


def _extent(sheet: IO[bytes], lengths: pl.Series | None) -> tuple[int, int, int]:
    """The area of the rectangle from A1 that holds a sheet's filled cells, how many they are, and their shared text."""
    rows = columns = filled = text_bytes = 0
    while piece := sheet.read(2**23):
        xml = pl.Series([(piece + sheet.readline(2**10)).decode(errors="ignore")])
        cells = xml.str.extract_all(r' r="[A-Z]{1,3}[0-9]{1,10}"(?:[^>]*[^>/])?>')[0]
        if len(cells):
            places = cells.str.extract_groups("([A-Z]+)([0-9]+)").struct.unnest()
            letters = max(places.to_series(0).unique(), key=lambda name: (len(name), name))
            columns = max(columns, sum(26**power * (ord(c) - 64) for power, c in enumerate(reversed(letters))))
            rows = max(rows, places.select(pl.nth(1).cast(pl.Int64).max()).item())
            filled += len(cells)
        if lengths is not None:
            pointers = xml.str.extract_all(r"""t=["']s["'][^>]*>\s*<(?:\w+:)?v>\s*[0-9]{1,10}""")[0]
            texts = pointers.str.extract("([0-9]+)$").cast(pl.Int64)
            text_bytes += int(lengths.gather(texts.filter(texts < len(lengths))).sum())
    return rows * columns, filled, text_bytes


def _spell(cell: object) -> str | None:
    """A cell as the spreadsheet shows it by default."""
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15:
        return str(int(cell))
    return None if cell is None or cell == "" else str(cell)


def _column(name: str, cells: Sequence[Any]) -> pl.Series:
    """A column of one kind keeps its values exactly. A mixed one becomes text, to be typed as in a CSV file."""
    kinds = set(map(type, cells)) - {type(None)}
    if kinds and kinds <= {int, float}:
        numbers = pl.Series(name, cells, pl.Float64)
        return numbers.cast(pl.Int64) if ((numbers % 1 == 0) & (numbers.abs() < 1e15)).all() else numbers
    if kinds and kinds <= {datetime.date, datetime.datetime}:
        return pl.Series(name, cells, DATETIME, strict=False)
    return pl.Series(name, [_spell(cell) for cell in cells], pl.String)
