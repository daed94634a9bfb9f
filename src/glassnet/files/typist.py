"""Works out what each column of a whole file holds, when no model says so."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace

import polars as pl

from glassnet.errors import InputError
from glassnet.files.cellfile import CellFile
from glassnet.files.cells import parsing
from glassnet.files.cells.conventions import MARKS, SPREADSHEET_ERRORS, SYMBOL_MARKS, WORD_MARKS, Conventions
from glassnet.files.cells.dates import are_dates_by_name, numbers_as_dates
from glassnet.files.cells.numbers import are_codes
from glassnet.files.cells.parsing import Parsed
from glassnet.files.cells.settling import Settler
from glassnet.files.cells.stored import simplified, spelled
from glassnet.files.names import quoted
from glassnet.notes import Advice, Note, doubt


class Typist:
    def __init__(self, file: CellFile) -> None:
        self.file, self.options = file, file.options
        self.notes: list[Note] = []
        self._early: list[Parsed] = []  # What is left to know of the columns that became numbers chunk by chunk.

    def settled_numbers(self, first: pl.DataFrame) -> dict[str, Parsed]:
        """The columns that the first chunk of a long file shows to be numbers, to be read one way only."""
        columns = [parsing.examine(column, self.options.marks) for column in first]
        settled = {}
        for column in columns:
            if column.kind == "number" and not column.units:
                decimal = self.options.decimal or column.shown
                if decimal or not column.two_ways:
                    settled[column.text.name] = Parsed(column.text.clear(), "number", pl.Series(), decimal=decimal)
        return settled

    def read_in_chunks(self, numbers: dict[str, Parsed]) -> pl.DataFrame:
        """Read a long file, turning number columns into numbers at once: as text they take far more memory."""
        plain = {name: pl.Float64() if c.decimal else pl.Int64() for name, c in numbers.items() if c.decimal != ","}
        misjudged: set[str] = set()
        chunks = []
        for chunk in self.file.chunks(plain):
            converted = []
            for name in (name for name, dtype in chunk.schema.items() if name in numbers and dtype == pl.String):
                settled, column = numbers[name], parsing.as_numbers(chunk[name], self.options.marks)
                settled.decimal = settled.decimal or column.shown
                settled.marks += column.marks
                values = column.values(settled.decimal)
                is_open = settled.decimal is None and (column.two_ways or are_codes(column.text))
                if is_open or column.shown not in (None, settled.decimal) or column.units or len(column.strays(values)):
                    misjudged.add(name)
                if name in misjudged or settled.decimal == ",":
                    plain.pop(name, None)
                elif settled.decimal:
                    plain[name] = pl.Float64()
                converted.append(values)
            chunks.append(chunk.with_columns(converted))
        table = pl.concat(chunks, how="vertical_relaxed", rechunk=False)
        chunks.clear()

        for name, column in numbers.items():
            if name not in misjudged:
                self._early.append(column)
        if misjudged:
            again = pl.concat([chunk.select(pl.selectors.by_name(misjudged)) for chunk in self.file.chunks(plain)])
            table = table.with_columns(again.get_columns())
        return table

    def finish(
        self, table: pl.DataFrame, as_text: Collection[str], target: str | None, unused: Collection[str] = ()
    ) -> tuple[pl.DataFrame, pl.Series | None, Conventions]:
        """The typed table, the target's cells as they were typed, and what the cells taught.

        An `unused` column that cannot be settled stays text, since its reading has no effect.
        """
        marks = self.options.marks
        typed: dict[str, pl.Series] = {}
        columns: dict[str, Parsed] = {}
        for stored in table:
            name = stored.name
            if name != target and re.fullmatch("__index_level_[0-9]+__", name):
                self.notes.append(Note(f'Left out column "{name}": it is the index of a pandas frame.'))
                continue
            if (simple := simplified(stored, marks)) is None:
                if name == target:
                    raise InputError(f'The cells of "{name}" in {self.file.name} are not single values.')
                self.notes.append(doubt(f'Left out column "{name}": its cells are not single values.'))
                continue
            typed[name] = simple
            if simple.dtype == pl.String == stored.dtype and name not in as_text:
                columns[name] = parsing.examine(simple, marks)
                if name == target and _has_word_label(columns[name]):
                    columns[name] = Parsed(parsing.trim(simple, marks), "text")
            elif name in as_text or simple.dtype == pl.String:
                columns[name] = Parsed(parsing.trim(spelled(simple), marks), "text")

        every = [*self._early, *columns.values()]
        if found := sum((column.marks for column in every), Counter[str]()):
            cells = "1 cell counts" if found.total() == 1 else f"{found.total():,} cells count"
            self.notes.append(doubt(f"{cells} as missing: {quoted([*found])}."))
        blanked = self._mark_missing_text([column for column in every if column.kind == "text"], found)
        settler = Settler(lambda: every, self.file.name, self.options.conventions, None, self.file.delimiter == ";")
        for column in self._early:
            settler.settle(column)
        for name, column in columns.items():
            try:
                typed[name] = settler.settle(column) if column.kind in ("number", "date") else column.values()
            except InputError:
                if name not in unused:
                    raise
                typed[name] = column.text
        self.notes += settler.notes
        for name in [name for name, values in typed.items() if name != target and are_dates_by_name(values)]:
            number, typed[name] = typed[name].drop_nulls()[0], numbers_as_dates(typed[name])
            self.notes.append(
                Note(f'The numbers of "{name}" are dates: {number} is {typed[name].drop_nulls()[0]:%d %B %Y}.')
            )

        labels = None
        if target is not None:
            labels = parsing.trim(columns[target].text if target in columns else spelled(typed[target]))
        return pl.DataFrame(list(typed.values())), labels, replace(settler.conventions, blanked=blanked)

    def _mark_missing_text(self, columns: Iterable[Parsed], among_numbers: Iterable[str]) -> dict[str, list[str]]:
        """Among text, `NA` is missing where the file marks missing numbers that way, and otherwise a value."""
        missing = {mark for mark in among_numbers if mark.lower() not in WORD_MARKS}
        decided: dict[tuple[str, bool], list[str]] = {}
        blanked: dict[str, list[str]] = {}
        for column in columns if self.options.missing is None else ():
            values = column.text.unique().drop_nulls() if column.distinct is None else column.distinct
            for mark in sorted(values.filter(values.str.to_lowercase().is_in(list(MARKS)))):
                is_sign = mark == "-" and "+" in values
                if is_missing := (mark in missing or mark.lower() in SPREADSHEET_ERRORS) and not is_sign:
                    column.text = column.text.replace(mark, None)
                    blanked.setdefault(column.text.name, []).append(mark)
                if is_missing or mark.lower() in SYMBOL_MARKS:
                    decided.setdefault((mark, is_missing), []).append(column.text.name)
        for (mark, is_missing), names in decided.items():
            verdict, advice = "a value", Advice("If it means missing, give {}.", "missing", (mark,))
            if is_missing:
                verdict, advice = "missing", Advice("To keep it, give {}.", "missing", ("",))
            self.notes.append(doubt(f'In the text of {quoted(names)}, "{mark}" counts as {verdict}.', advice))
        return blanked


def _has_word_label(column: Parsed) -> bool:
    """Whether a target of a few numbers also has a class such as `None`."""
    words = any(mark.lower() in WORD_MARKS for mark in column.marks)
    return words and column.text.n_unique() <= parsing.VALUES_BEYOND_DOUBT
