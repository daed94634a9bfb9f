"""Axes that suit their values: categories, dates, long tails, and a place for empty cells."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axis import Axis
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num, num2date

from glassnet.insight.effects import knee_of
from glassnet.insight.subject import Variable
from glassnet.plot import style

EMPTY = "(empty)"
GAP, STRIP = 0.05, 0.15
"""Beyond the values lies a gap, and then a strip for empty cells. These are their shares of the values' width."""


def as_days(seconds: np.ndarray) -> np.ndarray:
    """Unix seconds as Matplotlib's dates."""
    return seconds / 86_400 + date2num(np.datetime64(0, "s"))


def date_ticks(axis: Axis, low: float, high: float, most: int = 4) -> None:
    """Each tick names its year or its day, so none needs a note in the corner."""
    locator = AutoDateLocator(minticks=2, maxticks=most + 1)
    formats = ["%Y", "%b\n%Y", "%d %b\n%Y", "%H:%M\n%d %b", "%H:%M\n%d %b", "%H:%M:%S"]
    ticks = [tick for tick in locator.tick_values(num2date(low), num2date(high)) if low <= tick <= high]
    ticks = ticks[:: -(-len(ticks) // most) or 1]
    axis.set_ticks(ticks, ConciseDateFormatter(locator, formats=formats, zero_formats=formats).format_ticks(ticks))


def log_ticks(low: float, high: float, knee: float) -> tuple[list[float], list[str]]:
    """Round values for the scale asinh(value / knee), and their labels."""
    powers = 10.0 ** np.arange(np.floor(np.log10(knee)) - 1, np.log10(max(-low, high, knee)) + 1)
    room = (np.arcsinh(high / knee) - np.arcsinh(low / knee)) / 9
    for sizes in (np.outer(powers, [1, 3]).ravel(), *(powers[::step] for step in range(1, len(powers) + 1))):
        apart = sizes[np.arcsinh(sizes / knee) >= room] if low <= 0 else sizes[sizes >= knee / 3]
        ticks = [float(tick) for tick in (*-apart[::-1], 0, *apart) if low <= tick <= high]
        if len(ticks) <= 7:
            break
    return ticks, [_brief(tick) for tick in ticks]


def _brief(value: float) -> str:
    unit, letter = next(((u, s) for u, s in [(1e9, "B"), (1e6, "M"), (1e3, "k")] if u <= abs(value) < 1e12), (1, ""))
    return f"{value / unit:z.3g}{letter}".replace("-", "\u2212")


def log_axis(axis: Axis, low: float, high: float, knee: float) -> None:
    """For values in their own units."""
    ax = axis.axes
    (ax.set_xscale if axis is ax.xaxis else ax.set_yscale)("asinh", linear_width=knee)
    axis.set_ticks(*log_ticks(low, high, knee))
    axis.set_ticks([], minor=True)
    ends = np.arcsinh(np.array([low, high]) / knee)
    (ax.set_xlim if axis is ax.xaxis else ax.set_ylim)(*knee * np.sinh(ends + np.ptp(ends) * np.array([-0.04, 0.04])))


@dataclass(frozen=True)
class Ruler:
    """Where a column's values lie along an axis that shows `grid`."""

    variable: Variable
    grid: np.ndarray

    @property
    def is_categorical(self) -> bool:
        return self.variable.axis == "category"

    @property
    def has_strip(self) -> bool:
        return not self.is_categorical and bool(np.isnan(self.grid[-1]))

    @property
    def name(self) -> str:
        return f"{self.variable.name} (log scale)" if knee_of(self.variable) else self.variable.name

    @property
    def span(self) -> tuple[float, float]:
        """From the first value to the last."""
        if self.is_categorical:
            return -0.5, len(self.grid) - 0.5
        low, high = self._along(np.array([self.grid[0], np.nanmax(self.grid)]))
        return (low, high) if low < high else (low - 0.5, high + 0.5)

    @property
    def limits(self) -> tuple[float, float]:
        low, high = self.span
        return low, high + (high - low) * (GAP + STRIP) if self.has_strip else high

    def places(self, values: np.ndarray, empty: np.ndarray | None = None) -> np.ndarray:
        """NaN for a value that is not on the axis."""
        empty = np.isnan(values) if empty is None else empty
        if self.is_categorical:
            matches = (values[:, None] == self.grid) | (empty[:, None] & np.isnan(self.grid))
            return np.where(matches.any(axis=1), matches.argmax(axis=1), np.nan)
        (low, high), at = self.span, self._along(values)
        at = np.where((low <= at) & (at <= high), at, np.nan)
        return np.where(empty & self.has_strip, high + (high - low) * (GAP + STRIP / 2), at)

    def mark(self, axis: Axis) -> None:
        """Give the axis its ticks."""
        if self.is_categorical:
            style.whole_names(axis, [EMPTY if np.isnan(at) else self.variable.labels[int(at)] for at in self.grid])
            return
        low, high = self.span
        axis.set_view_interval(*self.limits, ignore=True)
        if self.variable.axis == "date":
            date_ticks(axis, low, high)
        elif len(values := self.grid[~np.isnan(self.grid)]) <= 3:
            axis.set_ticks(values, [*map(self.variable.spell, values)])
        elif knee := knee_of(self.variable):
            rounded, names = log_ticks(self.grid[0], np.nanmax(self.grid), knee)
            axis.set_ticks(self._along(np.array(rounded)), names)
        else:
            style.plain_numbers(axis, low, high)
        if self.has_strip:
            ticks = [(tick.get_position()[axis is axis.axes.yaxis], tick.get_text()) for tick in axis.get_ticklabels()]
            ticks = [(at, text) for at, text in ticks if low <= at <= high]
            axis.set_ticks(*zip(*ticks, (self.places(self.grid[-1:])[0], EMPTY), strict=True))

    def _along(self, values: np.ndarray) -> np.ndarray:
        if self.variable.axis == "date":
            return as_days(values)
        return np.arcsinh(values / knee) if (knee := knee_of(self.variable)) else values
