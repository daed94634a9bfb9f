"""Reading new rows for a model, chunk by chunk: each column as the kind that the model learned."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from glassnet.errors import InputError, warn_of
from glassnet.files.atomic import PathLike
from glassnet.files.cellfile import ReadingOptions
from glassnet.files.cells.learned import Learned
from glassnet.files.cells.parsing import Parsed, parse, trim
from glassnet.files.cells.settling import Settler
from glassnet.files.cells.stored import simplified, spelled
from glassnet.files.layout import Hints
from glassnet.files.names import find_column, match_column, match_columns, quoted, unique_names
from glassnet.files.opening import open_cells
from glassnet.files.writing import Outgoing
from glassnet.notes import Note, counted, doubt


@dataclass(frozen=True)
class Chunk:
    cells: pl.DataFrame
    """Every column of the file under its own name, as the file holds it."""
    table: pl.DataFrame
    """The examples' wanted columns under the model's names: Float64, Datetime("us") or String."""
    is_example: np.ndarray | None = None
    """For each row of `cells`, whether it is in `table`. None if all are."""

    def spread(self, column: pl.Series) -> pl.Series:
        """A column of the examples, with gaps at the other rows of `cells`."""
        if self.is_example is None:
            return column
        places = pl.Series(np.cumsum(self.is_example) - 1).set(pl.Series(~self.is_example), None)
        return column.gather(places)


@dataclass(frozen=True)
class Wanted:
    """What a model needs from a file."""

    kinds: Mapping[str, str]
    """The columns to read, each as "number", "date" or "text"."""
    inputs: Sequence[str] = ()
    """Every input column of the training table in order, used or not, for a file that has no header."""
    learned: Learned = field(default_factory=Learned)
    renamed: Mapping[str, str] = field(default_factory=dict)
    """For some columns, what the user says their name or position is in this file."""
    optional: str | None = None
    """The one column that may be absent."""


class NewRows:
    """A file's rows as chunks. Iterate over it, or take `table()`; either way, warnings come once, at the end.

    What the model learned settles what this file leaves open. `options` are those of `read_table`.
    `tell` is given the notes that are not worth a warning.
    """

    def __init__(
        self, path: PathLike, wanted: Wanted, tell: Callable[[Note], None] | None = None, **options: Any
    ) -> None:
        self._tell = tell
        self.wanted, trained, given = wanted, wanted.learned.conventions, ReadingOptions(**options)
        needed = [name for name in wanted.kinds if name != wanted.optional]
        self.file = open_cells(path, given, Hints(needed, trained.encoding, trained.header))
        self.found = self._find_columns(needed)
        """For each wanted column, its name in the file."""
        self.count = 0
        """How many rows have been read."""
        self.notes: list[Note] = []
        """On how they were read, once they all have been."""
        self._given = replace(given.conventions, missing=[*trained.missing, *given.marks])

    def __iter__(self) -> Iterator[Chunk]:
        return self._chunks(every_row=False)

    def every_row(self) -> Iterator[Chunk]:
        """Chunks whose `cells` also hold the rows that are no examples, such as totals, to be passed through."""
        return self._chunks(every_row=True)

    def _chunks(self, *, every_row: bool) -> Iterator[Chunk]:
        self.count = asides = 0
        settler = Settler(self._survey, self.file.name, self._given, self.wanted.learned, self.file.delimiter == ";")
        for block in self.file.blocks(small=True):
            if (block.cells if every_row else block.examples).height:
                columns = (self._read(name, block.examples) for name in self.found)
                table = pl.DataFrame([settler.settle(each) if isinstance(each, Parsed) else each for each in columns])
                table = table.with_columns((pl.selectors.integer() | pl.selectors.boolean()).cast(pl.Float64))
                self._check_finite(table)
                self.count += table.height
                asides += block.cells.height - table.height
                yield Chunk(block.cells, table, block.is_example) if every_row else Chunk(block.examples, table)
        if not self.count:
            raise InputError(f"{self.file.name} has column names but no rows.")
        # With a row skipped, the rows out no longer match the rows in, which is worth a warning.
        notes = [replace(note, doubtful=True) if note in self.file.skipped else note for note in self.file.notes]
        if every_row and asides:
            notes.append(doubt(f"The output keeps {counted(asides, 'skipped row')} in place, with no prediction."))
        for note in notes:
            if self._tell and not note.doubtful:
                self._tell(note)
        self.notes = [*notes, *settler.notes]
        warn_of(self.notes)

    def with_answers(self, chunk: Chunk, answers: list[pl.Series]) -> Outgoing:
        """A chunk's cells, and beside them these columns, which have a value for each row of `chunk.table`."""
        # The answers keep their promised names, so an older `prediction` in the file makes way.
        own = chunk.cells.columns
        names = dict(zip(own, unique_names([answer.name for answer in answers] + own)[len(answers) :], strict=True))
        if (moved := [old for old in own if names[old] != old]) and self.count == chunk.table.height:
            now = quoted([names[old] for old in moved])
            warn_of([doubt(f"{self.file.name} already has {quoted(moved)}, now named {now}.")])
        values = [
            chunk.spread(chunk.table[name]).alias(names[there])
            for name, there in self.found.items()
            if chunk.cells[there].dtype == pl.String and self.wanted.kinds[name] != "text"
        ]
        typed = dict(zip(self.file.layout.names, self.file.layout.header or self.file.layout.names, strict=True))
        header = [typed[old] if names[old] == old else names[old] for old in own] + [each.name for each in answers]
        return Outgoing(chunk.cells.rename(names).hstack([*map(chunk.spread, answers)]), values, header)

    def table(self, *, whole: bool = False) -> pl.DataFrame:
        """The wanted columns of all the rows. If `whole`, the file's other columns stand among them."""
        if not whole:
            return pl.concat([chunk.table for chunk in self])
        named = {there: name for name, there in self.found.items()}
        kept = [there for there in self.file.layout.names if there in named or there not in self.found]
        return pl.concat(
            pl.DataFrame([chunk.table[named[n]] if n in named else chunk.cells[n] for n in kept if n in chunk.cells])
            for chunk in self
        )

    def _find_columns(self, needed: list[str]) -> dict[str, str]:
        where, layout, wanted = self.file.name, self.file.layout, self.wanted
        found = {name: find_column(there, layout.names, where) for name, there in wanted.renamed.items()}
        needed = [name for name in needed if name not in found]
        names = [name for name in layout.names if name not in found.values()]
        was_unnamed = all(re.fullmatch("column_[0-9]+", name) for name in wanted.inputs or needed)
        if layout.header is None or (was_unnamed and not any(name in names for name in needed)):
            return self._by_position(needed, names) | found
        if wanted.optional and match_column(wanted.optional, [name for name in names if name not in wanted.inputs]):
            needed.append(wanted.optional)
        return found | match_columns(needed, names, {*wanted.kinds, *wanted.inputs}, where)

    def _by_position(self, needed: list[str], names: list[str]) -> dict[str, str]:
        """Without names, the columns must be all those of training, or its inputs, or just the ones in use."""
        trained = self.wanted.learned.conventions.columns or list(self.wanted.inputs)
        for order in (trained, self.wanted.inputs, [name for name in trained if name in needed]):
            if len(order) == len(names) and set(needed) <= set(order):
                return {name: there for name, there in zip(order, names, strict=True) if name in self.wanted.kinds}
        raise InputError(
            f"The columns of {self.file.name} can be matched only by position, but it has {len(names)} and the "
            f"training table had {len(trained)}. Give the same columns in the same order, or name them as in training."
        )

    def _check_finite(self, table: pl.DataFrame) -> None:
        for column in table:
            if column.dtype.is_float() and (math.inf == column.max() or -math.inf == column.min()):
                raise InputError(
                    f'Column "{self.found[column.name]}" of {self.file.name} holds infinity in row '
                    f"{self.count + column.is_infinite().arg_true()[0] + 1:,} of the data. Give a number, or no value."
                )

    def _read(self, name: str, chunk: pl.DataFrame) -> pl.Series | Parsed:
        """A column's values, or its text if that has yet to be settled."""
        kind, stored, missing = self.wanted.kinds[name], chunk[self.found[name]].alias(name), self._given.missing
        if (simple := stored if stored.dtype == pl.String else simplified(stored, missing)) is None:
            raise InputError(f'The cells of "{self.found[name]}" in {self.file.name} are not single values.')
        if kind == "text":
            return trim(spelled(simple), missing)
        ready = simple.dtype == pl.Datetime if kind == "date" else simple.dtype not in (pl.String, pl.Datetime)
        return simple if ready else parse(spelled(simple), kind, missing)

    def _survey(self) -> Iterator[Parsed]:
        """A pass of its own over the file, since a late cell may settle the early chunks."""
        columns = (self._read(name, chunk) for chunk in self.file.chunks(small=True) for name in self.found)
        return (column for column in columns if isinstance(column, Parsed))
