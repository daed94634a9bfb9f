"""Reading new rows for a model, chunk by chunk: each column as the kind that the model learned."""

import math
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from glassnet.errors import DataWarning, InputError
from glassnet.files.atomic import PathLike
from glassnet.files.cellfile import ReadingOptions
from glassnet.files.cells import parsing
from glassnet.files.cells.dates import DATETIME
from glassnet.files.cells.numbers import Numbers
from glassnet.files.cells.parsing import Conventions, Doubt, Parsed
from glassnet.files.cells.stored import simplified, spelled
from glassnet.files.layout import Hints
from glassnet.files.names import find_column, match_column, missing_column
from glassnet.files.opening import open_cells

_TEXT_MARKS = parsing.SPREADSHEET_ERRORS | parsing.SYMBOL_MARKS | parsing.DASH_MARKS


@dataclass(frozen=True)
class Chunk:
    cells: pl.DataFrame
    """Every column of the file under its own name, as the file holds it."""
    table: pl.DataFrame
    """The wanted columns under the model's names: Float64, Datetime("us") or String."""


@dataclass(frozen=True)
class Wanted:
    """What a model needs from a file."""

    kinds: Mapping[str, str]
    """The columns to read, each as "number", "date" or "category"."""
    inputs: Sequence[str] = ()
    """Every input column of the training table in order, used or not, for a file that has no header."""
    known: Mapping[str, Collection[object]] = field(default_factory=dict)
    """The values that the model knows for a category. `NA` is missing unless it is among them."""
    renamed: Mapping[str, str] = field(default_factory=dict)
    """For some columns, what the user says their name or position is in this file."""


class NewRows:
    """A file's rows as chunks. Iterate over it, or take `table()`; either way, warnings come once, at the end.

    The training file's `conventions` settle what this file leaves open. `options` are those of `read_table`.
    """

    def __init__(self, path: PathLike, wanted: Wanted, conventions: Conventions | None = None, **options: Any) -> None:
        self.wanted, self.learned = wanted, conventions or Conventions()
        self.options = ReadingOptions(**options)
        self.file = open_cells(path, self.options, Hints(wanted.kinds, self.learned.encoding, self.learned.header))
        self.found = self._find_columns()
        """For each wanted column, its name in the file."""
        self.count = 0
        """How many rows have been read."""
        self._missing = self.learned.missing if self.options.missing is None else self.options.marks
        self._text_marks = {
            name: _TEXT_MARKS - {str(value).lower() for value in wanted.known.get(name, ())} for name in wanted.kinds
        }
        self._choices: dict[str, str] = {}
        self._shown: dict[str, str] | None = None
        self._doubts: list[str] = []

    def __iter__(self) -> Iterator[Chunk]:
        self.count = 0
        self._strays: dict[str, tuple[int, list[str]]] = {}
        self._seen: Counter[str] = Counter()
        for chunk in self.file.chunks(small=True):
            if chunk.height:
                table = pl.DataFrame(
                    [self._column(name, chunk[there]).alias(name) for name, there in self.found.items()]
                )
                self._check_finite(table)
                self.count += chunk.height
                yield Chunk(chunk, table)
        if not self.count:
            raise InputError(f"{self.file.name} has column names but no rows.")
        doubts = self._doubts + [note for note in self.file.notes if isinstance(note, Doubt)]
        for name, (count, examples) in self._strays.items():
            doubts.append(parsing.stray_note(self.found[name], self.wanted.kinds[name], count, examples))
        doubts += [note for note in self.file.skipped if note not in doubts]  # rows out no longer match rows in
        for doubt in doubts:
            warnings.warn(str(doubt), DataWarning, stacklevel=2)

    def table(self) -> pl.DataFrame:
        """The wanted columns of all the rows."""
        return pl.concat([chunk.table for chunk in self])

    def _find_columns(self) -> dict[str, str]:
        where, layout = self.file.name, self.file.layout
        found = {name: find_column(there, layout.names, where) for name, there in self.wanted.renamed.items()}
        needed = [name for name in self.wanted.kinds if name not in found]
        names = [name for name in layout.names if name not in found.values()]
        was_unnamed = all(re.fullmatch("column_[0-9]+", name) for name in self.wanted.inputs or needed)
        if layout.header is None or (was_unnamed and not any(name in names for name in needed)):
            return found | self._by_position(needed, names)

        # A column that has one of training's names exactly cannot also be another one in a different case.
        taken = {*self.wanted.kinds, *self.wanted.inputs}
        present = set(names)
        for name in needed:
            match = name if name in present else match_column(name, [other for other in names if other not in taken])
            if match is None:
                raise missing_column(name, names, where, taken)
            found[name] = match
            taken.add(match)
        return found

    def _by_position(self, needed: list[str], names: list[str]) -> dict[str, str]:
        """Without names, the columns must be all those of training, or its inputs, or just the ones in use."""
        trained = self.learned.columns or list(self.wanted.inputs)
        for order in (trained, self.wanted.inputs, [name for name in trained if name in self.wanted.kinds]):
            if len(order) == len(names) and set(needed) <= set(order):
                return {name: there for name, there in zip(order, names, strict=True) if name in needed}
        raise InputError(
            f"The columns of {self.file.name} can be matched only by position, but it has {len(names)} and the "
            f"training table had {len(trained)}. Give the same columns in the same order, or name them as in training."
        )

    def _check_finite(self, table: pl.DataFrame) -> None:
        for column in table:
            if column.dtype.is_float() and (math.inf == column.max() or -math.inf == column.min()):
                infinite = column.is_infinite()
                raise InputError(
                    f'Column "{self.found[column.name]}" of {self.file.name} holds infinity in row '
                    f"{self.count + infinite.arg_true()[0] + 1:,} of the data. Give a number, or an empty cell."
                )

    def _column(self, name: str, stored: pl.Series) -> pl.Series:
        kind = self.wanted.kinds[name]
        simple = stored if stored.dtype == pl.String else simplified(stored, self._missing)
        if simple is None:
            raise InputError(f'The cells of "{stored.name}" in {self.file.name} are not single values.')
        if kind == "category":
            text = parsing.trim(spelled(simple), self._missing)
            return text if self.options.missing is not None else parsing.without_marks(text, self._text_marks[name])[0]
        if kind == "number" and (simple.dtype.is_numeric() or simple.dtype == pl.Boolean):
            return simple.cast(pl.Float64)
        if kind == "date" and simple.dtype == pl.Datetime:
            return simple

        column = self._parsed(name, spelled(simple))
        if kind == "number" and isinstance(column.parsed, Numbers) and parsing.are_booleans(column.text):
            return Parsed(column.text, "boolean").values().cast(pl.Float64)
        values = column.values(self._choice(name, column))
        self._check(name, column, values)
        if kind == "date":
            return values.cast(DATETIME)
        values = values.cast(pl.Float64)
        return simplified(values, self._missing) if self._missing else values  # type: ignore[return-value]

    def _parsed(self, name: str, text: pl.Series) -> Parsed:
        return (parsing.as_dates if self.wanted.kinds[name] == "date" else parsing.as_numbers)(text, self._missing)

    def _choice(self, name: str, column: Parsed) -> str | None:
        """The decimal mark or date order of a column. Once made, the choice holds for every later chunk."""
        is_date = column.kind == "date"
        if given := self.options.date_order if is_date else self.options.decimal:
            return given
        if name not in self._choices and column.shown:
            self._choices[name] = column.shown
        if name not in self._choices and column.two_ways:
            shown = self._shown_by_file()
            alike = {choice for other, choice in shown.items() if self.wanted.kinds[other] == column.kind}
            learned = self.learned.date_order if is_date else self.learned.decimal
            choice = shown.get(name) or (alike.pop() if len(alike) == 1 else learned)
            if choice is None:
                choice, doubt = parsing.guess(column, semicolons=self.file.delimiter == ";")
                self._doubts += [doubt] if doubt else []
            self._choices[name] = choice
        return self._choices.get(name)

    def _shown_by_file(self) -> dict[str, str]:
        """What each column shows anywhere in the file. This takes a pass of its own, made only if it is needed."""
        if self._shown is None:
            self._shown = shown = {}
            names = [name for name in self.found if self.wanted.kinds[name] != "category"]
            for chunk in self.file.chunks(small=True):
                for name in names:
                    text = chunk[self.found[name]]
                    if text.dtype == pl.String and (choice := self._parsed(name, text).shown):
                        shown[name] = choice
                if not (names := [name for name in names if name not in shown]):
                    break
        return self._shown

    def _check(self, name: str, column: Parsed, values: pl.Series) -> None:
        """Refuse a column that holds something else altogether. A few odd cells only count as missing."""
        strays = column.strays(values)
        count, examples = self._strays.get(name, (0, []))
        self._seen[name] += values.count()
        if count + len(strays) > self._seen[name] or len(column.units) > 1:
            parsing.require_kind(column, values, self.file.name)
        if len(strays):
            self._strays[name] = count + len(strays), (examples + strays.head(20).to_list())[:20]
        learned = self.learned.units.get(name)
        if column.units and learned not in (None, column.units[0]):
            raise InputError(
                f'Column "{self.found[name]}" of {self.file.name} is in "{column.units[0]}", '
                f'but the model learned it in "{learned}". Convert its numbers to that unit.'
            )
