"""A column of dates. Its values are Unix seconds, and a date without a time zone counts as UTC."""

import datetime
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from glassnet.data.kinds.column import Column, Hindsight, Parts
from glassnet.data.kinds.number_column import NumberColumn
from glassnet.data.table import as_floats
from glassnet.files.cells.conventions import Conventions
from glassnet.printing import listed

if TYPE_CHECKING:
    from glassnet.export.inputs import TableGraph

DAY = 86_400.0
CYCLES = {"time of day": DAY, "day of week": 7 * DAY, "time of year": 365.2425 * DAY}


def cycle_angle(seconds: Any, period: Any) -> Any:
    """How far round a cycle each moment is, from 0 to 2 pi."""
    turns = seconds / period
    return (turns - np.floor(turns)) * (2 * np.pi)


@dataclass(frozen=True)
class DateColumn(Column):
    """A trend, which is the Unix seconds as a number, and a sine and a cosine for each calendar cycle."""

    kind = holds = axis = "date"

    name: str
    trend: NumberColumn
    cycles: dict[str, float]
    """Each cycle's name and its length in seconds."""

    def __post_init__(self) -> None:
        if not all(period >= 1 for period in self.cycles.values()):
            raise ValueError(f'a cycle of column "{self.name}" is impossible')

    @property
    def missing_share(self) -> float:  # type: ignore[override]
        return self.trend.missing_share

    @classmethod
    def learn(cls, name: str, cells: np.ndarray, hindsight: Hindsight) -> tuple[Self, Parts]:
        trend = NumberColumn.of(name, seconds := as_floats(cells))
        span = trend.quantiles[-2] - trend.quantiles[1]
        present = seconds[~np.isnan(seconds)]
        # A cycle needs data that goes well round it more than once, and that is not always at one point of it.
        cycles = {
            cycle: period
            for cycle, period in CYCLES.items()
            if span >= 1.5 * period and abs(np.mean(np.exp(1j * cycle_angle(present, period)))) < 0.98
        }
        return cls(name, trend, cycles), {}

    def read(self, cells: np.ndarray, conventions: Conventions) -> np.ndarray:
        return as_floats(cells)

    def labels(self) -> Parts:
        waves = [f"{self.name}: {cycle} {wave}" for cycle in self.cycles for wave in ("sine", "cosine")]
        return self.trend.labels() | ({"cycle": waves} if waves else {})

    def encode(self, values: Any) -> Parts:
        parts, seconds = self.trend.encode(values), values[:, None]
        if self.cycles:
            periods, phases = np.repeat([*self.cycles.values()], 2), np.tile([0, np.pi / 2], len(self.cycles))
            parts["cycle"] = np.sin(
                cycle_angle(np.where(np.isnan(seconds), self.trend.center, seconds), periods) + phases
            )
        return parts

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
        return f"{span}, with the {listed([*self.cycles])}" if self.cycles else span

    def is_far(self, values: np.ndarray) -> np.ndarray:
        return self.trend.is_far(values) & (values < self.trend.center)  # time goes on, so a later date is no drift

    def drift(self, share: float, example: float, rows: int, trained_rows: int) -> str | None:
        return self.trend.drift(share, example, rows, trained_rows) and "dates long before the first one in training"
