"""The one place that settles a column's text: its decimal mark or date order, its unit, and its stray cells.

Training files, new files and tables in memory all come through here, so they cannot be read by different rules.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import cast

import polars as pl

from glassnet.errors import InputError
from glassnet.files.cells.conventions import Conventions
from glassnet.files.cells.dates import DATETIME, Dates
from glassnet.files.cells.learned import FAR, NEAR, Learned
from glassnet.files.cells.numbers import Numbers, is_currency, is_named_in
from glassnet.files.cells.parsing import Parsed
from glassnet.files.cells.stored import without_numbers
from glassnet.files.names import quoted
from glassnet.notes import Advice, Note, counted, doubt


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
        self._short_years: dict[str, None] = {}
        self._units: dict[str, str] = {}
        self._good: Counter[str] = Counter()
        self._strays: dict[tuple[str, str], Counter[str]] = {}

    def settle(self, column: Parsed) -> pl.Series:
        """The values of a column of numbers or dates."""
        name = column.text.name
        if name not in self._readings and (reading := self._choose(column)):
            self._readings[name] = column.kind, reading
        around = self.learned.middle_year(name) if self.learned and column.kind == "date" else None
        values = column.values(self._readings.get(name, (None, None))[1], around)
        self._check_strays(column, values)
        if column.kind == "date":
            if isinstance(column.parsed, Dates) and column.parsed.short is not None:
                self._short_years[name] = None
            return values.cast(DATETIME)
        values = without_numbers(values, self.given.missing)
        self._check_units(column, values)
        return values

    @property
    def conventions(self) -> Conventions:
        """What the table taught."""
        decimal, order = (
            max(made := [its for of, its in self._readings.values() if of == kind], key=made.count, default=given)
            for kind, given in [("number", self.given.decimal), ("date", self.given.date_order)]
        )
        others = {name: its for name, (_, its) in self._readings.items() if its not in (decimal, order)}
        taught = replace(self.given, decimal=decimal, date_order=order, readings=others)
        return replace(taught, units=self._units, assumed=self._assumed, short_years=[*self._short_years])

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
        likely: dict[str, tuple[str, str]] = {}
        for column in self.survey():
            if reading := column.shown:
                shown.setdefault(column.text.name, (column.kind, reading))
            elif not self.learned and (reading := column.likely):
                likely.setdefault(column.text.name, (column.kind, reading))
        return likely | shown

    def _choose(self, column: Parsed) -> str | None:
        """The first of these that applies: the option, the column's cells, the other columns, training, and custom."""
        name, kind = column.text.name, column.kind
        if (reading := self.given.reading(name, kind) or column.shown) or not column.two_ways:
            return reading
        if name in self._shown:
            return self._shown[name][1]
        allowed = column.parsed.orders if isinstance(column.parsed, Dates) else [".", ","]
        if len(beside := {reading for _, reading in self._shown.values() if reading in allowed}) == 1:
            return beside.pop()
        if isinstance(column.parsed, Dates):
            return self._choose_order(column, column.parsed)
        return self._choose_decimal(column)

    def _choose_decimal(self, column: Parsed) -> str:
        name, learned = column.text.name, None
        if self.learned:
            learned = self.learned.conventions.reading(name, "number")
            excess = {mark: self.learned.excess(column.in_doubt(mark)) for mark in ".,"}
            if learned and excess[learned] <= NEAR:
                return learned
            if max(excess.values()) >= FAR * min(excess.values()):
                return min(excess, key=excess.__getitem__)
        if learned or not self._has_usual_point(column):
            raise self._two_readings(column, (".", ","))
        self._assumed.append(name)
        return "."

    def _has_usual_point(self, column: Parsed) -> bool:
        """Whether nothing speaks against the usual reading, in which `1.125` has decimals and `$1,125` thousands."""
        assert isinstance(column.parsed, Numbers)
        doubtful = column.text.filter(column.parsed.two_ways)
        if doubtful.str.contains(",").any():
            return doubtful.str.contains("[$£¥₩₹원円]").any()  # never written with a decimal comma and three digits
        if self.semicolons or doubtful.str.contains("€|EUR").any():
            return False
        values = column.values(".").abs()
        whole = values.filter(~column.parsed.two_ways & (values != 0))
        if not whole.count():
            return True
        # A program that writes 2 as `2` does not write `1.250`; and 950 does not belong among ones and twos.
        is_apart = cast(float, whole.median()) > 5 * cast(float, column.in_doubt(".").abs().median())
        return not (is_apart or doubtful.str.contains(r"\.[0-9]{2}0").any())

    def _choose_order(self, column: Parsed, dates: Dates) -> str | None:
        name, orders = column.text.name, dates.likely
        if self.learned:
            around, learned = self.learned.middle_year(name), self.learned.conventions.reading(name, "date")
            near = [order for order in dates.orders if self.learned.is_near(dates.values(order, around))]
            if learned in (near or dates.orders):
                return learned
            # Dates far from training's may be old ones, or in another order. Their own sequence and span can tell.
            orders = [order for order in orders if order in near or order == learned] or orders
        if "mdy" in orders and "dmy" in orders and "." in str(column.two_ways).split()[0]:
            orders = [order for order in orders if order != "mdy"]  # nowhere is the month first between points
        if dates.differ(orders).any():
            raise self._two_readings(column, tuple(orders))
        self._assumed.append(name)
        # Where the orders that are left all read alike, as with `01/01/24`, the file has taught none of them.
        return None if len(orders) > 1 and orders[0] == dates.likely[0] else orders[0]

    def _two_readings(self, column: Parsed, choices: tuple[str, ...]) -> InputError:
        option, form = ("decimal", ".10g") if column.kind == "number" else ("date_order", "%d %B %Y")
        assert isinstance(column.parsed, Numbers | Dates)
        differ = column.parsed.differ(choices) if isinstance(column.parsed, Dates) else column.parsed.two_ways
        row = differ.arg_true()[0]
        values = (column.values(choice)[row] for choice in choices)
        readings = " or ".join(dict.fromkeys(format(value, form) for value in values if value is not None))
        text = f'Column "{column.text.name}" of {self._where} can be read two ways: '
        text += f'"{column.text[row]}" may be {readings}.'
        if self.file is None:
            return InputError(f"{text} Pass {column.kind}s in place of this text.")
        return InputError(text, Advice("Give {}.", option, choices))

    def _check_units(self, column: Parsed, values: pl.Series) -> None:
        """Refuse a column whose numbers are not all in one unit, or not in that of training."""
        name, numbers = column.text.name, column.parsed
        if len(units := sorted({*column.units, self._units.get(name, "")} - {""})) > 1:
            raise InputError(
                f'Column "{name}" of {self._where} mixes the units {quoted(units)}. Convert it to one unit.'
            )
        if self.learned and name not in self._units:
            self.learned.check_unit(values, "".join(column.units), self._where)
        if not isinstance(numbers, Numbers):
            return
        if numbers.scaled and self.learned and self.learned.excess(values) > FAR:
            raise InputError(
                f'Column "{name}" of {self._where} has words such as "million", which make its numbers far larger '
                "than the model learned them. Write its numbers as they were in training."
            )
        if column.units:
            self._units[name] = unit = column.units[0]
            bare = (numbers.unit == "") & (values != 0)
            was_learned = self.learned and self.learned.conventions.units.get(name) == unit != "%"
            marked = values.filter(numbers.unit == unit)
            if bare.any() and not (was_learned or _is_left_off(unit, values.filter(bare), marked)):
                cells = quoted([column.text.filter(numbers.unit == unit)[0], column.text.filter(bare)[0]])
                raise InputError(
                    f'Column "{name}" of {self._where} has numbers with and without "{unit}", such as {cells}, '
                    "which may or may not be in one unit. Write them all alike.",
                    None if self.learned else Advice("If they are categories, give {}.", "categories", (name,)),
                )

    def _check_strays(self, column: Parsed, values: pl.Series) -> None:
        """Refuse a column that holds something else altogether. A few odd cells only count as missing."""
        name = column.text.name
        self._good[name] += values.count()
        if len(found := column.strays(values)):
            if column.kind == "number" and len(scaled := found.filter(found.str.contains("^[0-9.,]+[kKMB]$"))):
                raise InputError(f'Column "{name}" of {self._where} has "{scaled[0]}" among its numbers. Write it out.')
            strays = self._strays.setdefault((name, column.kind), Counter())
            strays.update(found.to_list())
            if strays.total() > self._good[name]:
                holds = quoted([*strays][:3])
                raise InputError(f'Column "{name}" of {self._where} should hold {column.kind}s, but it holds {holds}.')


def _is_left_off(unit: str, bare: pl.Series, marked: pl.Series) -> bool:
    """Whether the bare numbers are plainly in the unit of the others: one that the name gives, or of the same size."""
    if is_currency(unit) or (unit != "%" and is_named_in(unit, bare.name)):
        return True
    small, large = sorted(cast(float, values.abs().median() or 0) for values in (bare, marked))
    return large <= NEAR * small and (unit == "%" or len(bare) < len(marked))
