"""Reading new rows for a model, chunk by chunk: each column as the kind that the model learned."""

import warnings
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from glassnet.data import cells
from glassnet.data.atomic import PathLike
from glassnet.data.cellfile import Options
from glassnet.data.cells import Column, Conventions, Doubt
from glassnet.data.dates import DATETIME
from glassnet.data.layout import Hints, count_rows
from glassnet.data.names import match_column, missing_column, positional_name
from glassnet.data.opening import open_cells
from glassnet.data.stored import simplified, spelled
from glassnet.errors import DataWarning, InputError


@dataclass(frozen=True)
class Chunk:
    cells: pl.DataFrame
    """Every column of the file under its own name, as the file holds it."""
    table: pl.DataFrame
    """The wanted columns under the model's names: Float64, Datetime("us") or String."""


class NewRows:
    """A file's rows as chunks. Iterate over it, or take `table()`; either way, warnings come once, at the end.

    Args:
        kinds: The wanted columns, each "number", "date" or "category".
        conventions: Those of the training file. They settle what this file leaves open.
        known: For a category, the values that the model knows. `NA` is missing unless it is among them.
        optional: Wanted columns that the file may lack, such as the target.
        target: The training table's target, which a file without a header may have or lack.
        options: As for `read_table`.
    """

    def __init__(
        self,
        path: PathLike,
        kinds: Mapping[str, str],
        conventions: Conventions | None = None,
        *,
        known: Mapping[str, Collection[object]] | None = None,
        optional: Collection[str] = (),
        target: str | None = None,
        **options: Any,
    ) -> None:
        self.kinds, self.learned = kinds, conventions or Conventions()
        self.options = Options(**options)
        required = [name for name in kinds if name not in optional]
        self.file = open_cells(path, self.options, Hints(required, self.learned.encoding, self.learned.header))
        self.found = self._find_columns(required, target)
        """For each wanted column that the file has, its name there."""
        self._missing = self.learned.missing if self.options.missing is None else self.options.marks
        self._text_marks = {
            name: (cells.SPREADSHEET_ERRORS | cells.SYMBOL_MARKS | cells.DASH_MARKS)
            - {str(value).lower() for value in (known or {}).get(name, ())}
            for name in kinds
        }
        self._choices: dict[str, str] = {}
        self._shown: dict[str, str] | None = None
        self._doubts: list[str] = []

    def __iter__(self) -> Iterator[Chunk]:
        rows = 0
        self._strays: dict[str, tuple[int, list[str]]] = {}
        self._seen: Counter[str] = Counter()
        for chunk in self.file.chunks(small=True):
            if chunk.height:
                rows += chunk.height
                yield Chunk(chunk, self._typed(chunk))
        if not rows:
            raise InputError(f"{self.file.name} has column names but no rows.")
        for name, (count, examples) in self._strays.items():
            self._doubts.append(cells.stray_note(self.found[name], self.kinds[name], count, examples))
        if self.file.empty_rows:
            self._doubts.append(f"Skipped {count_rows(self.file.empty_rows, 'empty')} among those of {self.file.name}.")
        for doubt in self._doubts + [note for note in self.file.notes if isinstance(note, Doubt)]:
            warnings.warn(str(doubt), DataWarning, stacklevel=2)

    def table(self) -> pl.DataFrame:
        """The wanted columns of all the rows."""
        return pl.concat([chunk.table for chunk in self])

    def _find_columns(self, required: list[str], target: str | None) -> dict[str, str]:
        names, layout = self.file.layout.names, self.file.layout
        trained = self.learned.columns or list(self.kinds)
        was_unnamed = all(name == positional_name(place) for place, name in enumerate(trained))
        is_named = any(match_column(name, names) for name in required)
        if layout.header is None or (was_unnamed and not is_named):
            without_target = [name for name in trained if name != target]
            inputs = [name for name in without_target if name in self.kinds]
            order = next((o for o in (trained, without_target, inputs) if len(o) == len(names)), None)
            if order is None:
                raise InputError(
                    f"{self.file.name} has {len(names)} columns and no names for them, but the training table had "
                    f"{len(trained)}. Add a row of column names, or give the same columns in the same order."
                )
            found = dict(zip(order, names, strict=True))
            if lacking := [name for name in required if name not in found]:
                raise InputError(f'Column "{lacking[0]}" is missing from {self.file.name}: it has one column too few.')
            return {name: found[name] for name in self.kinds if name in found}

        # A column that is one wanted name exactly cannot also be another one in a different case.
        spare = [name for name in names if name not in self.kinds]
        found = {}
        for name in self.kinds:
            if (match := name if name in names else match_column(name, spare)) is not None:
                found[name] = match
                spare = [other for other in spare if other != match]
            elif name in required:
                raise missing_column(name, names, self.file.name, taken=self.kinds)
        return found

    def _typed(self, chunk: pl.DataFrame) -> pl.DataFrame:
        return pl.DataFrame([self._column(name, chunk[there]).rename(name) for name, there in self.found.items()])

    def _column(self, name: str, stored: pl.Series) -> pl.Series:
        kind = self.kinds[name]
        simple = stored if stored.dtype == pl.String else simplified(stored, self._missing)
        if simple is None:
            raise InputError(f'The cells of "{stored.name}" in {self.file.name} are not single values.')
        if kind == "category":
            text = cells.trim(spelled(simple), self._missing)
            return text if self.options.missing is not None else cells.without_marks(text, self._text_marks[name])[0]
        if kind == "number" and (simple.dtype.is_numeric() or simple.dtype == pl.Boolean):
            return simple.cast(pl.Float64)
        if kind == "date" and simple.dtype == pl.Datetime:
            return simple

        column = self._parsed(name, spelled(simple))
        values = column.values(self._choice(name, column))
        self._check(name, column, values)
        if kind == "date":
            return values.cast(DATETIME)
        values = values.cast(pl.Float64)
        return simplified(values, self._missing) if self._missing else values  # type: ignore[return-value]

    def _parsed(self, name: str, text: pl.Series) -> Column:
        return (cells.as_dates if self.kinds[name] == "date" else cells.as_numbers)(text, self._missing)

    def _choice(self, name: str, column: Column) -> str | None:
        """The decimal mark or date order of a column. Once made, the choice holds for every later chunk."""
        is_date = column.kind == "date"
        if given := self.options.date_order if is_date else self.options.decimal:
            return given
        if name not in self._choices and column.shown:
            self._choices[name] = column.shown
        if name not in self._choices and column.two_ways:
            shown = self._shown_by_file()
            alike = {choice for other, choice in shown.items() if self.kinds[other] == column.kind}
            learned = self.learned.date_order if is_date else self.learned.decimal
            choice = shown.get(name) or (alike.pop() if len(alike) == 1 else learned)
            if choice is None:
                choice, doubt = cells.guess(column, semicolons=self.file.delimiter == ";")
                self._doubts += [doubt] if doubt else []
            self._choices[name] = choice
        return self._choices.get(name)

    def _shown_by_file(self) -> dict[str, str]:
        """What each column shows anywhere in the file. This takes a pass of its own, made only if it is needed."""
        if self._shown is None:
            self._shown = shown = {}
            names = [name for name in self.found if self.kinds[name] != "category"]
            for chunk in self.file.chunks(small=True):
                for name in names:
                    text = chunk[self.found[name]]
                    if text.dtype == pl.String and (choice := self._parsed(name, text).shown):
                        shown[name] = choice
                if not (names := [name for name in names if name not in shown]):
                    break
        return self._shown

    def _check(self, name: str, column: Column, values: pl.Series) -> None:
        """Refuse a column that holds something else altogether. A few odd cells only count as missing."""
        strays = column.strays(values)
        count, examples = self._strays.get(name, (0, []))
        self._seen[name] += values.count()
        if count + len(strays) > self._seen[name] or len(column.units) > 1:
            cells.require_kind(column, values, self.file.name)
        if len(strays):
            self._strays[name] = count + len(strays), (examples + strays.head(20).to_list())[:20]
        learned = self.learned.units.get(name)
        if column.units and learned not in (None, column.units[0]):
            raise InputError(
                f'Column "{self.found[name]}" of {self.file.name} is in "{column.units[0]}", '
                f'but the model learned it in "{learned}". Convert its numbers to that unit.'
            )
