"""The one place that settles a column's text: its decimal mark or date order, its unit, and its stray cells.

Training files, new files and tables in memory all come through here, so they cannot be read by different rules.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import cast

import polars as pl

from glassnet.errors import InputError
from glassnet.files.cells.conventions import Conventions
from glassnet.files.cells.dates import DATETIME
from glassnet.files.cells.parsing import Parsed
from glassnet.files.cells.stored import without_numbers
from glassnet.files.names import quoted
from glassnet.notes import Advice, Note, counted, doubt

_NEAR, _FAR = 2, 10  # How many times past the training range a reading may lie, and must lie to be ruled out.


@dataclass(frozen=True)
class Learned:
    """What a model knows of how its columns are written."""

    conventions: Conventions = field(default_factory=Conventions)
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """The least and the greatest training value of each number column."""

    def excess(self, values: pl.Series) -> float:
        """How many times too large or too small the typical value is for its column. It is 1 within the range."""
        if values.name not in self.ranges or not (size := cast(float, values.abs().median())):
            return 1
        least, most = self.ranges[values.name]
        return max(size / max(-least, most, 1e-300), max(least, -most) / size, 1)

    def check_unit(self, name: str, unit: str, where: str) -> None:
        """Refuse new cells in another unit than training's."""
        if (learned := self.conventions.units.get(name, unit)) != unit:
            raise InputError(
                f'Column "{name}" of {where} is in "{unit}", but the model learned it in "{learned}". '
                "Convert its numbers to that unit."
            )


@dataclass
class Settler:
    """Settles the columns of one table, whole or a chunk at a time. A choice, once made, holds for later chunks."""

    survey: Callable[[], Iterable[Parsed]]
    """Gives the table's columns of numbers and dates, in chunks or whole. It is called only if a cell is in doubt."""
    file: str | None = None
    """None for a table in memory, which has no options."""
    given: Conventions = field(default_factory=Conventions)
    """What the user's options say."""
    learned: Learned | None = None
    semicolons: bool = False
    """Semicolons between cells hint at European habits."""

    def __post_init__(self) -> None:
        self._where = self.file or "the table"
        self._readings: dict[str, tuple[str, str]] = {}
        self._assumed: list[str] = []
        self._units: dict[str, str] = {}
        self._good: Counter[str] = Counter()
        self._strays: dict[tuple[str, str], Counter[str]] = {}

    def settle(self, column: Parsed) -> pl.Series:
        """The values of a column of numbers or dates."""
        name = column.text.name
        if name not in self._readings and (reading := self._choose(column)):
            self._readings[name] = column.kind, reading
        values = column.values(self._readings.get(name, (None, None))[1])
        self._check_strays(column, values)
        if column.kind == "date":
            return values.cast(DATETIME)
        if len(column.units) > 1:
            raise InputError(
                f'Column "{name}" of {self._where} mixes the units {quoted(column.units)}. Convert it to one unit.'
            )
        if column.units:
            self._units[name] = column.units[0]
            if self.learned:
                self.learned.check_unit(name, column.units[0], self._where)
        return without_numbers(values, self.given.missing)

    @property
    def conventions(self) -> Conventions:
        """What the table taught."""
        decimal, order = (
            max(made := [its for of, its in self._readings.values() if of == kind], key=made.count, default=given)
            for kind, given in [("number", self.given.decimal), ("date", self.given.date_order)]
        )
        others = {name: its for name, (_, its) in self._readings.items() if its not in (decimal, order)}
        taught = replace(self.given, decimal=decimal, date_order=order, readings=others)
        return replace(taught, units=self._units, assumed=self._assumed)

    @property
    def notes(self) -> list[Note]:
        notes = []
        for (name, kind), strays in self._strays.items():
            what = f"is not a {kind}" if strays.total() == 1 else f"are not {kind}s"
            cells = f"{counted(strays.total(), 'cell')} that {what}"
            notes.append(doubt(f'Column "{name}" has {cells}, counted as missing: {quoted([*strays], 3)}.'))
        for name, unit in self._units.items():
            how = "as fractions: 50% is 0.5" if unit == "%" else f'without their "{unit}"'
            notes.append(Note(f'The numbers of "{name}" were read {how}.'))
        if ("number", ",") in self._readings.values():
            notes.append(Note("Numbers were read with a decimal comma."))
        return notes

    @cached_property
    def _shown(self) -> dict[str, tuple[str, str]]:
        """For each column that shows its reading anywhere in the table: its kind, and that reading."""
        shown: dict[str, tuple[str, str]] = {}
        for column in self.survey():
            if column.text.name not in shown and (reading := column.shown):
                shown[column.text.name] = column.kind, reading
        return shown

    def _choose(self, column: Parsed) -> str | None:
        """The first of these that applies: the option, the column's cells, the other columns, training, and custom."""
        name, kind = column.text.name, column.kind
        if (reading := self.given.reading(name, kind) or column.shown) or not (cell := column.two_ways):
            return reading
        if name in self._shown:
            return self._shown[name][1]
        if len(beside := {reading for its_kind, reading in self._shown.values() if its_kind == kind}) == 1:
            return beside.pop()
        learned = self.learned.conventions.reading(name, kind) if self.learned else None
        if self.learned and kind == "number":
            excess = {mark: self.learned.excess(column.in_doubt(mark)) for mark in ".,"}
            if learned and excess[learned] <= _NEAR:
                return learned
            if max(excess.values()) >= _FAR * min(excess.values()):
                return min(excess, key=excess.__getitem__)
        elif learned:
            return learned
        if learned or not (usual := self._customary(column, cell)):
            raise self._two_readings(column, cell)
        self._assumed.append(name)
        return usual

    def _customary(self, column: Parsed, cell: str) -> str | None:
        if column.kind == "number":
            in_thousands = re.search(
                "[$£¥₩₹원円]", cell
            )  # These are not written with a decimal comma and three digits.
            return "." if (in_thousands if "," in cell else not self.semicolons) else None
        if "." in cell.split()[0]:
            return "dmy"
        # Monthly figures fall on one day of the month.
        days = {order: column.values(order).dt.day().drop_nulls().n_unique() for order in ("dmy", "mdy")}
        return min(days, key=days.__getitem__) if min(days.values()) == 1 < max(days.values()) else None

    def _two_readings(self, column: Parsed, cell: str) -> InputError:
        option, choices = ("decimal", (".", ",")) if column.kind == "number" else ("date_order", ("dmy", "mdy"))
        first, second = (column.in_doubt(choice)[0] for choice in choices)
        form = ".10g" if column.kind == "number" else "%d %B %Y"
        text = f'Column "{column.text.name}" of {self._where} can be read two ways: '
        text += f'"{cell}" may be {first:{form}} or {second:{form}}.'
        if self.file is None:
            return InputError(f"{text} Pass {column.kind}s in place of this text.")
        return InputError(text, Advice("Give {}.", option, choices))

    def _check_strays(self, column: Parsed, values: pl.Series) -> None:
        """Refuse a column that holds something else altogether. A few odd cells only count as missing."""
        name = column.text.name
        self._good[name] += values.count()
        if len(found := column.strays(values)):
            strays = self._strays.setdefault((name, column.kind), Counter())
            strays.update(found.to_list())
            if strays.total() > self._good[name]:
                holds = quoted([*strays][:3])
                raise InputError(f'Column "{name}" of {self._where} should hold {column.kind}s, but it holds {holds}.')
