"""Reading a whole table from a file, and saying how the file was understood."""

import itertools
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from glassnet.errors import DataWarning, InputError
from glassnet.files.atomic import PathLike
from glassnet.files.cellfile import CellFile, ReadingOptions
from glassnet.files.cells import parsing
from glassnet.files.cells.numbers import are_codes
from glassnet.files.cells.parsing import Conventions, Doubt, Parsed
from glassnet.files.cells.stored import simplified, spelled
from glassnet.files.layout import Hints
from glassnet.files.names import find_column, quoted
from glassnet.files.opening import open_cells


@dataclass(frozen=True)
class Source:
    """A table, and how its file was understood."""

    table: pl.DataFrame
    """Columns of Int64, Float64, String, Boolean or Datetime("us"); missing cells are null."""
    encoding: str | None
    """None for a workbook or a Parquet file, as is `delimiter`."""
    delimiter: str | None
    notes: list[str]
    """Plain sentences on what was decided."""
    conventions: Conventions
    """Keep `dataclasses.asdict(conventions)` with a model: it settles the same questions in later files."""
    target: str | None = None
    """The name of the column that `target=` meant. In `table` it is typed like any other."""
    labels: pl.Series | None = None
    """The target's cells as they were typed (`007`, `1.0`, `TRUE`), for use as classes."""


def read_table(
    path: PathLike,
    *,
    encoding: str | None = None,
    delimiter: str | None = None,
    sheet: str | int | None = None,
    header: bool | None = None,
    header_row: int | None = None,
    missing: Sequence[str] | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    categories: Sequence[str | int] = (),
) -> pl.DataFrame:
    """Read a CSV, TSV, gzip, xlsx or Parquet file as a Polars data frame of numbers, text, dates and booleans.

    Whatever is not given is worked out from the file. A decision that is open to doubt raises a `DataWarning`.

    Args:
        encoding: Such as "utf-8", "cp1252" or "cp949".
        delimiter: One character, "tab" or "space".
        sheet: A workbook's sheet, by name or by number from 1.
        header: Whether the columns have names. Without, they are `column_1`, `column_2` and so on.
        header_row: The row that holds the names, counted from 1.
        missing: What a missing cell holds. With `[]`, only empty cells are missing among text.
        decimal: "." or ",".
        date_order: "dmy", "mdy" or "ymd".
        categories: Columns to keep as the text that was typed, by name or by position from 1.

    >>> from glassnet.examples import PENGUINS
    >>> read_table(PENGUINS).shape
    (344, 8)
    """
    options = ReadingOptions(encoding, delimiter, sheet, header, header_row, missing, decimal, date_order)
    source = _read(path, options, None, categories)
    for note in source.notes:
        if isinstance(note, Doubt):
            warnings.warn(parsing.as_python_advice(note), DataWarning, stacklevel=2)
    return source.table


def read_source(
    path: PathLike, *, target: str | int | None = None, categories: Sequence[str | int] = (), **options: Any
) -> Source:
    """Read a file as `read_table` does, with the same options, and keep what was decided on the way."""
    return _read(path, ReadingOptions(**options), target, categories)


def _read(path: PathLike, options: ReadingOptions, target: str | int | None, categories: Sequence[str | int]) -> Source:
    wanted = [categories] if isinstance(categories, str) else list(categories)
    file = open_cells(path, options, Hints([target] if isinstance(target, str) and not target.isdecimal() else ()))
    start = list(itertools.islice(file.chunks(small=file.delimiter is not None), 2))
    names = start[0].columns
    target = None if target is None else find_column(target, names, file.name)
    as_text = {find_column(name, names, file.name) for name in wanted}

    typist = _Typist(file, options)
    if len(start) == 1:
        table = start.pop()
    else:
        numbers = typist.settled_numbers(start[0].drop(as_text | {target} if target else as_text))
        start.clear()
        table = typist.read_in_chunks(numbers)
    if table.is_empty():
        raise InputError(f"{file.name} has column names but no rows. If its one row is data, give --no-header.")

    typed, labels = typist.finish(table, as_text, target)
    conventions = Conventions(
        decimal=typist.choices.get("number"),
        date_order=typist.choices.get("date"),
        encoding=file.encoding,
        missing=options.marks,
        units=typist.units,
        columns=table.columns,
        header=file.layout.header is not None,
    )
    return Source(typed, file.encoding, file.delimiter, file.notes + typist.notes, conventions, target, labels)


class _Typist:
    """Types all the columns of one file. What one column shows settles what another leaves open."""

    def __init__(self, file: CellFile, options: ReadingOptions) -> None:
        self.file, self.options = file, options
        self.notes: list[str] = []
        self.units: dict[str, str] = {}
        self.choices: dict[str, str] = {}  # for "number" the decimal mark, for "date" the order
        self._shown: dict[str, Counter[str]] = {"number": Counter(), "date": Counter()}
        self._marks: Counter[str] = Counter()

    def settled_numbers(self, first: pl.DataFrame) -> dict[str, Parsed]:
        """The columns that the first chunk of a long file shows to be numbers, to be read one way only."""
        columns = [parsing.examine(column, self.options.marks) for column in first]
        commas = self.file.delimiter == ";" or any(column.shown == "," for column in columns)
        settled = {}
        for column in columns:
            if column.kind == "number" and not column.units:
                decimal = self.options.decimal or column.shown
                if decimal is None and (cell := column.two_ways) and not commas and "," not in cell:
                    decimal = "."
                if decimal or not column.two_ways:
                    settled[column.text.name] = Parsed(column.text.clear(), "number", decimal=decimal)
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
                self._learn_from(column, column.decimal)
        if misjudged:
            again = pl.concat([chunk.select(pl.selectors.by_name(misjudged)) for chunk in self.file.chunks(plain)])
            table = table.with_columns(again.get_columns())
        return table

    def finish(
        self, table: pl.DataFrame, as_text: Collection[str], target: str | None
    ) -> tuple[pl.DataFrame, pl.Series | None]:
        """The typed table, and the target's cells as they were typed."""
        marks = self.options.marks
        typed: dict[str, pl.Series] = {}
        columns: dict[str, Parsed] = {}
        for stored in table:
            name = stored.name
            if (simple := simplified(stored, marks)) is None:
                if name == target:
                    raise InputError(f'The cells of "{name}" in {self.file.name} are not single values.')
                self.notes.append(Doubt(f'Left out column "{name}": its cells are not single values.'))
                continue
            typed[name] = simple
            if name in as_text or (stored.dtype != pl.String and simple.dtype == pl.String):
                columns[name] = Parsed(parsing.trim(spelled(simple), marks), "text")
            elif simple.dtype == pl.String:
                columns[name] = column = parsing.examine(simple, marks)
                if name == target and _has_word_label(column):
                    columns[name] = column = Parsed(parsing.trim(simple, marks), "text")
                self._learn_from(column, column.shown)

        for kind, given in (("number", self.options.decimal), ("date", self.options.date_order)):
            if choice := given or next(iter(self._shown[kind].most_common(1)), [None])[0]:
                self.choices[kind] = choice
        if self._marks:
            count = self._marks.total()
            self.notes.append(
                Doubt(
                    f"{count:,} {'cell counts' if count == 1 else 'cells count'} as missing: {quoted([*self._marks])}."
                )
            )
        self._mark_missing_text([column for column in columns.values() if column.kind == "text"])
        typed.update((name, self._values(column)) for name, column in columns.items())
        if self.choices.get("number") == ",":
            self.notes.append("Numbers were read with a decimal comma.")

        labels = None
        if target is not None:
            labels = parsing.trim(columns[target].text if target in columns else spelled(typed[target]))
        return pl.DataFrame(list(typed.values())), labels

    def _learn_from(self, column: Parsed, shown: str | None) -> None:
        self._marks += column.marks
        if shown:
            self._shown[column.kind][shown] += 1

    def _values(self, column: Parsed) -> pl.Series:
        name = column.text.name
        if column.kind not in ("number", "date"):
            return column.values()
        given = self.options.decimal if column.kind == "number" else self.options.date_order
        choice = given or column.shown
        if choice is None and column.two_ways:
            # Where the file's other columns disagree with each other, they settle nothing.
            choice = self.choices.get(column.kind) if len(self._shown[column.kind]) == 1 else None
            if choice is None:
                semicolons = self.file.delimiter == ";" or self.choices.get("number") == ","
                choice, doubt = parsing.guess(column, semicolons=semicolons)
                self.choices.setdefault(column.kind, choice)
                self.notes += [doubt] if doubt else []
        values = column.values(choice)
        if len(strays := column.strays(values)):
            parsing.require_kind(column, values, self.file.name)
            self.notes.append(parsing.stray_note(name, column.kind, len(strays), strays.head(20).to_list()))
        if column.units:
            self.units[name] = unit = column.units[0]
            how = "as fractions: 50% is 0.5" if unit == "%" else f'without their "{unit}"'
            self.notes.append(f'The numbers of "{name}" were read {how}.')
        return simplified(values, self.options.marks) if values.dtype.is_numeric() else values  # type: ignore[return-value]

    def _mark_missing_text(self, columns: Iterable[Parsed]) -> None:
        """Among text, `NA` is missing where the file marks missing numbers that way, and otherwise a value."""
        if self.options.missing is not None:
            return
        missing = parsing.SPREADSHEET_ERRORS | {mark for mark in self._marks if mark.lower() not in parsing.WORD_MARKS}
        decided: dict[tuple[str, bool], list[str]] = {}
        for column in columns:
            values = column.text.unique().drop_nulls()
            for mark in sorted(values.filter(values.str.to_lowercase().is_in(list(parsing.MARKS)))):
                is_missing = (mark in missing or mark.lower() in parsing.SPREADSHEET_ERRORS) and not (
                    mark == "-" and "+" in values
                )
                if is_missing:
                    column.text = column.text.replace(mark, None)
                if is_missing or mark.lower() in parsing.SYMBOL_MARKS:
                    decided.setdefault((mark, is_missing), []).append(column.text.name)
        for (mark, is_missing), names in decided.items():
            verdict = 'as missing. To keep it, give --missing ""' if is_missing else (
                f'as a value. If it means missing, give --missing "{mark}"'
            )  # fmt: skip
            self.notes.append(Doubt(f'In the text of {quoted(names)}, "{mark}" counts {verdict}.'))


def _has_word_label(column: Parsed) -> bool:
    """Whether a target of a few numbers also has a class such as `None`."""
    words = any(mark.lower() in parsing.WORD_MARKS for mark in column.marks)
    return words and column.text.n_unique() <= parsing.VALUES_BEYOND_DOUBT
