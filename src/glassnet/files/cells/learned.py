"""What a model knows of how its columns are written, and the check that new cells are in the same units."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import cast

import polars as pl

from glassnet.errors import InputError
from glassnet.files.cells.conventions import Conventions
from glassnet.files.cells.numbers import is_currency, is_named_in

NEAR, FAR = 2, 10  # How many times past the training range a reading may lie, and must lie to be ruled out.
_SECONDS_A_YEAR = 365.2425 * 86_400


@dataclass(frozen=True)
class Learned:
    """What a model knows of how its columns are written."""

    conventions: Conventions = field(default_factory=Conventions)
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """The least and the greatest training value of each column of numbers, or of dates as Unix seconds."""

    def excess(self, values: pl.Series) -> float:
        """How many times too large or too small the typical value is for its column. It is 1 within the range."""
        if values.name not in self.ranges or not (size := cast(float, values.abs().median())):
            return 1
        least, most = self.ranges[values.name]
        return max(size / max(-least, most, 1e-300), max(least, -most) / size, 1)

    def middle_year(self, name: str) -> int | None:
        """Of a column of dates. A new short year is the one nearest to it."""
        return int(1970 + sum(self.ranges[name]) / 2 / _SECONDS_A_YEAR) if name in self.ranges else None

    def is_near(self, dates: pl.Series) -> bool:
        """Whether all the dates lie within a few years of training's."""
        least, most = self.ranges.get(dates.name, (-float("inf"), float("inf")))
        return dates.dt.epoch("s").is_between(least - 3 * _SECONDS_A_YEAR, most + 3 * _SECONDS_A_YEAR).all()

    def check_unit(self, values: pl.Series, unit: str, where: str) -> None:
        """Refuse new cells in another unit than training's. `unit` is "" for bare numbers."""
        name, known = values.name, self.conventions
        learned = known.units.get(name, "")
        if not unit and learned == "%" and self.excess(values) > NEAR >= self.excess(values / 100):
            raise InputError(
                f'Column "{name}" of {where} has no "%", but the model learned it with one, as fractions: '
                '50% is 0.5. Add the "%", or divide its numbers by 100.'
            )
        if not unit or unit == learned:
            return
        if learned:
            raise InputError(
                f'Column "{name}" of {where} is in "{unit}", but the model learned it in "{learned}". '
                "Convert its numbers to that unit."
            )
        if (name in self.ranges or name in known.columns) and not self._is_only_formatted(values, unit):
            raise InputError(
                f'Column "{name}" of {where} is in "{unit}", but the model learned it as plain numbers. '
                f'Write its numbers as they were in training, without "{unit}".'
            )

    def _is_only_formatted(self, values: pl.Series, unit: str) -> bool:
        """Whether the unit is that of training's plain numbers: a sheet stores the `$5` and `20%` it shows as such."""
        if self.excess(values) > NEAR:
            return False
        if unit == "%":
            were_fractions = max(map(abs, self.ranges.get(values.name, [1]))) <= 1
            return self.excess(values * 100) >= (NEAR if were_fractions else FAR)
        units_unknown = not (self.conventions.columns or self.conventions.units_known)
        if units_unknown and self.excess(values) == 1:
            return True
        return is_currency(unit) or is_named_in(unit, values.name)
