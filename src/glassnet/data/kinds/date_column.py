"""A column of dates. Its values are Unix seconds, and a date without a time zone counts as UTC."""

import datetime
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from glassnet.compute.symbols import take_rows
from glassnet.data.calendar import CALENDAR_DAYS, DAY, YEAR, is_season, recurring_days, without_strays
from glassnet.data.kinds.column import Column, Hindsight, Parts
from glassnet.data.kinds.number_column import NumberColumn
from glassnet.data.table import as_floats
from glassnet.files.cells.conventions import Conventions
from glassnet.printing import listed

if TYPE_CHECKING:
    from glassnet.export.inputs import TableGraph

CYCLES = {"time of day": (DAY, 3), "day of week": (7 * DAY, 1), "time of year": (YEAR, 3)}
"""Each cycle's length, and how many waves follow it in the time column: once round, twice, and so on."""
WEEKDAYS = ("Thursday", "Friday", "Saturday", "Sunday", "Monday", "Tuesday", "Wednesday")  # From 1 January 1970.


def cycle_angle(seconds: Any, period: Any) -> Any:
    """How far round a cycle each moment is, from 0 to 2 pi."""
    turns = seconds / period
    return (turns - np.floor(turns)) * (2 * np.pi)


@dataclass(frozen=True)
class DateColumn(Column):
    """A trend, which is the Unix seconds as a number; waves for each calendar cycle; and the days that stand out."""

    kind = holds = axis = "date"

    name: str
    trend: NumberColumn
    cycles: dict[str, float]
    """Each cycle's name and its length in seconds."""
    has_trend: bool = True
    """False where one year's shape was taken for a season, which a trend would only blur."""
    weekdays: bool = False
    days: np.ndarray | None = None
    """The effects of days that recur each year, from `recurring_days`."""

    def __post_init__(self) -> None:
        fits = self.days is None or self.days.shape == (CALENDAR_DAYS, 2)
        if not (fits and all(period >= 1 for period in self.cycles.values())):
            raise ValueError(f'a cycle of column "{self.name}" is impossible')

    @property
    def missing_share(self) -> float:  # type: ignore[override]
        return self.trend.missing_share

    @classmethod
    def learn(cls, name: str, cells: np.ndarray, hindsight: Hindsight) -> tuple[Self, Parts]:
        is_time = name == hindsight.time
        seconds = without_strays(as_floats(cells)) if is_time else as_floats(cells)
        trend, present = NumberColumn.of(name, seconds), np.unique(seconds[~np.isnan(seconds)])
        span, step = trend.quantiles[-2] - trend.quantiles[1], np.diff(present).min(initial=np.inf)
        one_year = is_time and 0.8 * YEAR <= span < 1.5 * YEAR
        seasonal = one_year and is_season(seconds, hindsight.targets[:, 0])
        cycles: dict[str, float] = {}
        for cycle, (period, waves) in CYCLES.items():
            # A cycle needs rows that go round it more than once, in small steps, and not always at one point.
            often = span >= 1.5 * period or (seasonal and period == YEAR)
            if often and step < 0.6 * period and abs(np.mean(np.exp(1j * cycle_angle(present, period)))) < 0.98:
                turns = [each for each in range(2, waves + 1) if is_time and step < period / each / 2]
                cycles |= {cycle: period} | {f"{cycle}, {each} times round": period / each for each in turns}
        days, crossed = (is_time and recurring_days(seconds, hindsight.targets[:, 0])) or (None, None)
        column = cls(
            name, trend, cycles, not (seasonal and "time of year" in cycles), is_time and "day of week" in cycles, days
        )
        parts = column.encode(seconds) if is_time else {}
        return column, parts if crossed is None else parts | {"statistic": crossed}

    def read(self, cells: np.ndarray, conventions: Conventions) -> np.ndarray:
        return as_floats(cells)

    def labels(self) -> Parts:
        parts = self.trend.labels()
        if self.cycles:
            parts["cycle"] = [f"{self.name}: {cycle} {wave}" for cycle in self.cycles for wave in ("sine", "cosine")]
        if self.weekdays:
            parts["is"] = [f"{self.name} is a {weekday}" for weekday in WEEKDAYS]
        if self.days is not None:
            parts["statistic"] = [
                f"{self.name}: effect of its date",
                f"{self.name}: effect of its weekday in the month",
            ]
        return {part: names for part, names in parts.items() if self.has_trend or part != "value"}

    def encode(self, values: Any) -> Parts:
        parts, seconds = (
            self.trend.encode(values),
            np.where(np.isnan(values[:, None]), self.trend.center, values[:, None]),
        )
        day = np.floor(seconds / DAY)
        if self.cycles:
            periods, phases = np.repeat([*self.cycles.values()], 2), np.tile([0, np.pi / 2], len(self.cycles))
            parts["cycle"] = np.sin(cycle_angle(seconds, periods) + phases)
        if self.weekdays:
            parts["is"] = day - 7 * np.floor(day / 7) == np.arange(7)
        if self.days is not None:
            parts["statistic"] = take_rows(self.days, day - CALENDAR_DAYS * np.floor(day / CALENDAR_DAYS))
        return {part: inputs for part, inputs in parts.items() if self.has_trend or part != "value"}

    def carried(self, share: float, horizon: float, end: float) -> Self:
        return replace(self, trend=self.trend.carried(share, horizon, end))

    def reaching(self, values: np.ndarray) -> Self:
        return replace(self, trend=self.trend.reaching(values)) if self.trend.horizon else self

    def export(self, graph: "TableGraph") -> Parts:
        return graph.parts(self.encode, graph.numbers([self], "a date in Unix seconds"))

    def cells(self, values: np.ndarray) -> np.ndarray:
        return (values * 1e6).astype("datetime64[us]")

    def spell(self, value: float) -> str:
        if np.isnan(value):
            return "(empty)"
        return str(datetime.datetime(1970, 1, 1) + datetime.timedelta(seconds=round(value))).removesuffix(" 00:00:00")

    def typical(self, shares: np.ndarray) -> np.ndarray:
        return self.trend.typical(shares)

    def size_range(self) -> tuple[float, float]:
        return self.trend.size_range()

    def summary(self) -> str:
        span = " to ".join(self.spell(seconds)[:10] for seconds in self.trend.size_range())
        used = [cycle for cycle in self.cycles if cycle in CYCLES] + ([] if self.days is None else ["days that recur"])
        return f"{span}, with the {listed(used)}" if used else span

    def is_far(self, values: np.ndarray) -> np.ndarray:
        return self.trend.is_far(values) & (values < self.trend.center)  # time goes on, so a later date is no drift

    def drift(self, share: float, example: float, rows: int, trained_rows: int) -> str | None:
        return self.trend.drift(share, example, rows, trained_rows) and "dates long before the first one in training"
