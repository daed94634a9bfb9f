"""What the readers of every format have in common: a file as named columns of cells, handed out in chunks."""

import io
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import polars as pl

from glassnet.errors import InputError
from glassnet.files.atomic import PathLike
from glassnet.files.cells.conventions import Conventions
from glassnet.files.cells.dates import ORDERS
from glassnet.files.layout import Hints, Layout, filler_rows, footer_length
from glassnet.notes import Note, counted


@dataclass(frozen=True)
class ReadingOptions:
    """The user's word on how to read a file. None leaves the decision to glassnet."""

    encoding: str | None = None
    delimiter: str | None = None
    sheet: str | int | None = None
    header: bool | None = None
    header_row: int | None = None
    missing: Sequence[str] | None = None
    decimal: str | None = None
    date_order: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f'The decimal mark must be "." or ",", not {self.decimal!r}.')
        if self.date_order not in (None, *ORDERS):
            raise InputError(f"The date order must be dmy, mdy or ymd, not {self.date_order!r}.")
        if not isinstance(self.header, bool | None):
            raise InputError("header must be True or False. To name the row of names, give header_row, from 1.")
        if self.header_row is not None and self.header_row < 1:
            raise InputError(f"Rows are counted from 1, so the names cannot be in row {self.header_row}.")

    @property
    def marks(self) -> list[str]:
        marks = [self.missing] if isinstance(self.missing, str | int | float) else self.missing or ()
        return [str(mark).strip() for mark in marks]

    @property
    def conventions(self) -> Conventions:
        return Conventions(self.decimal, self.date_order, missing=self.marks)


class Bytes:
    """A file that can be read more than once. A pipe cannot, so its bytes are kept."""

    def __init__(self, path: PathLike, name: str | None = None) -> None:
        self.path = Path(path).expanduser()
        self.name = name or str(path)
        if self.path.is_dir():
            raise InputError(f"{path} is a folder. Give the name of a file in it.")
        if not self.path.exists():
            raise InputError(f"There is no file {path}.")
        self.kept = None if self.path.is_file() else self.path.read_bytes()
        self.size = self.path.stat().st_size if self.kept is None else len(self.kept)

    def open(self) -> BinaryIO:
        return self.path.open("rb") if self.kept is None else io.BytesIO(self.kept)


class CellFile(ABC):
    """A table's cells as its file holds them: text, or the file's own numbers and dates where it has such."""

    layout: Layout
    encoding: str | None = None
    delimiter: str | None = None
    fraction_read = 0.0

    def __init__(self, source: Bytes, options: ReadingOptions, hints: Hints) -> None:
        self.source, self.options, self.hints = source, options, hints
        self.name = source.name
        self.skipped: list[Note] = []

    @property
    def notes(self) -> list[Note]:
        """What was skipped. It is complete once the chunks have been read to the end."""
        return self.layout.notes + self.skipped

    @abstractmethod
    def chunks(self, plain: Mapping[str, pl.DataType] | None = None, *, small: bool = False) -> Iterator[pl.DataFrame]:
        """The rows of data from the start, in one chunk or more. `small` ones take less memory and more time.

        `plain` names columns that probably hold plain numbers. They come as numbers in any chunk where they do.
        """

    def tidied(self, chunks: Iterator[tuple[pl.DataFrame, bool]]) -> Iterator[pl.DataFrame]:
        """Chunks, each marked as the last or not, without empty rows, repeated headers and the footer."""
        empty_rows = headers = 0
        footer: list[Note] = []
        for number, (cells, is_last) in enumerate(chunks):
            if is_last:
                length, footer = footer_length(cells, whole=number == 0)
                cells = cells.head(cells.height - length)
            empty, repeated = filler_rows(cells, self.layout.header)
            empty_rows += 0 if empty is None else int(empty.sum())
            headers += 0 if repeated is None else int(repeated.sum())
            if empty is not None or repeated is not None:
                cells = cells.filter(*(~rows for rows in (empty, repeated) if rows is not None))
            if is_last and number == 0 and self.layout.header and cells.height:
                unnamed = [column for column, name in zip(cells, self.layout.header, strict=True) if not name]
                cells = cells.drop(column.name for column in unnamed if column.null_count() == cells.height)
            yield cells
        counts = {"empty row": empty_rows, "repeated header row": headers}
        self.skipped = [Note(f"Skipped {counted(count, kind)}.") for kind, count in counts.items() if count] + footer
