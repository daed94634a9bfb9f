"""What a column's dates show together that no one of them does: their century, and the order of their parts."""

import datetime
import itertools
import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

_BIRTH = re.compile(r"birth|born|(?<![a-z])dob(?![a-z])|geburt|naissance|nacimiento|생년|생일|출생|生年|出生", re.I)
_RUN_GAP = 5  # Years that are no further apart than this are one run, which a century never divides.
_LONGEST_OUTLOOK = 40
_YEAR = 365.25


def with_centuries(dates: pl.Series, short: pl.Series, around: int | None = None) -> pl.Series:
    """Dates whose `short` years were read as 20xx, moved to the century nearest `around`, or else the likeliest."""
    years = sorted(dates.filter(short).dt.year().drop_nulls().unique())
    if around is None:
        meant = _likeliest_years(years, past=bool(_BIRTH.search(dates.name)))
    else:
        meant = {year: year + 100 * round((around - year) / 100) for year in years}
    for shift in {new - old for old, new in meant.items()} - {0}:
        moved = short & dates.dt.year().is_in([old for old, new in meant.items() if new - old == shift])
        dates = dates.dt.offset_by(f"{shift}y").zip_with(moved.fill_null(False), dates)
    return dates


def _likeliest_years(years: list[int], *, past: bool) -> dict[int, int]:
    """Each run of years lies as late as it can. It reaches into the future only from about now, and births never."""
    if not years:
        return {}
    # The years lie on a circle, where 00 follows 99. It is cut open at its widest gap.
    widest = int(np.diff(years, prepend=years[-1] - 100).argmax())
    line = np.array(years[widest:] + [year + 100 for year in years[:widest]])
    now = datetime.date.today().year
    meant: dict[int, int] = {}
    for run in np.split(line, np.flatnonzero(np.diff(line) > _RUN_GAP) + 1):
        while run[-1] > now + (0 if past else _LONGEST_OUTLOOK if run[0] <= now else _RUN_GAP):
            run = run - 100
        meant |= dict(zip(run % 100, run, strict=True))
    return {year: int(meant[year % 100]) for year in years}


def likely_orders(readings: Mapping[str, pl.Series]) -> list[str]:
    """The orders that the rows' sequence and span leave standing. Where those disagree, they settle nothing."""
    shapes = {order: _Shape.of(dates) for order, dates in readings.items()}
    wins = {(a, b) for a, b in itertools.permutations(shapes, 2) if shapes[a].beats(shapes[b], "ymd" in (a, b))}
    beaten = {b for a, b in wins if (b, a) not in wins}
    return [order for order in shapes if order not in beaten] or [*shapes]


@dataclass(frozen=True)
class _Shape:
    """How a column's days lie under one reading."""

    count: int
    years: float
    """From the earliest to the latest."""
    steps: int
    """How often the day changes from one row to the next."""
    turns: int
    """How many of those steps go against the usual direction."""
    month_ends: bool
    """Whether all are the first of a month, or all the last."""
    monthly: bool
    """Whether they are evenly spaced, by a month or a few, over more than a year."""

    @classmethod
    def of(cls, dates: pl.Series) -> "_Shape":
        days = dates.drop_nulls().dt.date()
        distinct, steps = days.unique().sort(), np.diff(days.cast(pl.Int64).to_numpy())
        gaps = np.diff(distinct.cast(pl.Int64).to_numpy())
        forward, back, years = int((steps > 0).sum()), int((steps < 0).sum()), float(gaps.sum() / _YEAR)
        month_ends = (distinct.dt.day() == 1).all() or (distinct == distinct.dt.month_end()).all()
        monthly = years > 1 and len(gaps) > 2 and 28 <= gaps.min() <= gaps.max() <= min(1.2 * gaps.min(), 185)
        return cls(len(distinct), years, forward + back, min(forward, back), month_ends, bool(monthly))

    def beats(self, other: "_Shape", swaps_year: bool) -> bool:
        if self.steps >= 5 and 10 * self.turns <= self.steps and other.turns > 3 * self.turns:
            return True
        if not swaps_year:
            return self.monthly and not other.monthly
        if self.monthly and self.month_ends and self.years < 27:
            return True
        # Days of the month, taken for years, scatter over three decades. Yearly figures only look like that.
        scattered = (
            other.years >= 50 * self.years
            or other.years >= max(12, 4 * self.years)
            or (self.count >= 30 and other.years >= max(27, 1.5 * self.years))
        )
        return self.count >= 3 and scattered and not (other.month_ends and other.years < 27)
