"""What the readers of every format have in common: a file as named columns of cells, handed out in chunks."""

import io
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl

from glassnet.errors import InputError
from glassnet.files.asides import Asides
from glassnet.files.atomic import PathLike
from glassnet.files.cells.conventions import Conventions
from glassnet.files.cells.dates import ORDERS
from glassnet.files.layout import Hints, Layout
from glassnet.notes import Note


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


@dataclass(frozen=True)
class Block:
    """Some of the rows under a file's header. Empty ones are not among them."""

    cells: pl.DataFrame
    examples: pl.DataFrame
    """Those of the rows that are not units, totals, remarks or repeats of the header."""
    is_example: np.ndarray | None = None
    """For each row of `cells`. None if all are."""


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
        """What was found among the rows. It is complete once they have been read to the end."""

    @property
    def notes(self) -> list[Note]:
        return self.layout.notes + self.skipped

    @abstractmethod
    def blocks(self, plain: Mapping[str, pl.DataType] | None = None, *, small: bool = False) -> Iterator[Block]:
        """The rows from the start, in one block or more. `small` ones take less memory and more time.

        `plain` names columns that probably hold plain numbers. They come as numbers in any block where they do.
        """

    def chunks(self, plain: Mapping[str, pl.DataType] | None = None, *, small: bool = False) -> Iterator[pl.DataFrame]:
        """The examples of each block."""
        return (block.examples for block in self.blocks(plain, small=small))

    def sorted_out(self, chunks: Iterator[tuple[pl.DataFrame, bool]]) -> Iterator[Block]:
        """Chunks of rows, each marked as the last or not, as blocks."""
        asides = Asides(self.layout)
        for number, (cells, is_last) in enumerate(chunks):
            empty, aside = asides.find(cells, is_last=is_last)
            if empty.any():
                cells, aside = cells.filter(~empty), aside[~empty]
            if is_last and number == 0:
                cells = self.without_spare_columns(cells)
            yield Block(cells, cells.filter(~aside), ~aside) if aside.any() else Block(cells, cells)
        self.skipped = asides.notes

    def without_spare_columns(self, cells: pl.DataFrame) -> pl.DataFrame:
        """A whole table without the columns that have neither a name nor a cell."""
        if not (self.layout.header and cells.height):
            return cells
        unnamed = [column for column, name in zip(cells, self.layout.header, strict=True) if not name]
        return cells.drop(column.name for column in unnamed if column.null_count() == cells.height)
