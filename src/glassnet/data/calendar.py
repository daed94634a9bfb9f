"""What the calendar does to a target: days that recur each year, and whether one year's shape is a season.

Nothing here knows any country's holidays. They show in the rows, or they do not.
"""

import numpy as np

DAY = 86_400.0
YEAR = 365.2425 * DAY
CALENDAR_DAYS = 10_227
"""Dates and weekdays repeat every 28 years from 1901 to 2099. Day 0 is 1 January 1970."""

_LEAST_GAIN = 0.01


def newest(times: np.ndarray) -> float:
    """The latest time, but for a stray few that lie as far again past the rest, as a mistyped year does."""
    known = times[np.isfinite(times)]
    if not len(known):
        return np.inf
    first, last = np.quantile(known, [0.02, 0.98], method="nearest")
    return float(known[known - last <= (last - first or np.inf)].max())


def without_strays(times: np.ndarray) -> np.ndarray:
    """In training, a time past the `newest` counts as unknown. Its one row would decide the whole future."""
    return np.where(times > newest(times), np.nan, times)


def recurring_days(seconds: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The usual effects of each day's date and of its place in the month, such as the fourth Thursday of November.

    Gives a (CALENDAR_DAYS, 2) table, and the same for each row as the other years alone show it. None if one year's
    days say nothing of another's.
    """
    known = ~np.isnan(seconds)
    days, day_of, rows = np.unique((seconds[known] // DAY).astype(np.int64), return_inverse=True, return_counts=True)
    if len(days) < 400 or len(days) < np.ptp(days) / 3:
        return None
    surprise = _unexplained(days, np.bincount(day_of, target[known]) / rows)
    places, years = days % CALENDAR_DAYS, ((days - days[0]) / 365.2425).astype(int) % 8
    crossed = np.zeros((len(days), 2))
    for year in np.unique(years):
        crossed[years == year] = _effects(places[years != year], surprise[years != year])[places[years == year]]
    if np.mean((surprise - crossed.sum(axis=1)) ** 2) >= (1 - _LEAST_GAIN) * np.mean(surprise**2):
        return None
    table, by_row = _effects(places, surprise), np.zeros((len(seconds), 2))
    by_row[known] = crossed[day_of]
    unit = max(np.abs(table).max() / 4, 1e-12)
    return (table / unit).astype(np.float32), (by_row / unit).astype(np.float32)


def is_season(seconds: np.ndarray, target: np.ndarray) -> bool:
    """With about one year of rows, a season and a trend look alike. It is a season if the year ends as it began."""
    known = ~np.isnan(seconds)
    months, month_of, rows = np.unique(
        (seconds[known] - seconds[known].min()) // (YEAR / 12), return_inverse=True, return_counts=True
    )
    level = np.bincount(month_of, target[known]) / rows
    angles = 2 * np.pi * np.outer(months / 12, [1, 2, 3])
    terms = np.column_stack([months / 12, np.ones(len(months)), np.sin(angles), np.cos(angles)])
    stiffness = np.diag([0.01, 0, *[0.03, 0.1, 0.3] * 2])
    growth = np.linalg.solve(terms.T @ terms + stiffness, terms.T @ level)[0]
    return bool(abs(growth) < 0.5 * np.ptp(level))


def _unexplained(days: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Each day's mean, less the median of the same weekday in the four weeks before and after."""
    line = np.full(np.ptp(days) + 57, np.nan)
    line[days - days[0] + 28] = means
    return means - np.nanmedian(line[(days - days[0])[:, None] + np.arange(0, 57, 7)], axis=1)


def _effects(places: np.ndarray, surprise: np.ndarray) -> np.ndarray:
    """Each way of naming a day takes its turn at what the others leave. Medians keep a moving feast off fixed dates."""
    dates = np.arange(CALENDAR_DAYS).astype("datetime64[D]")
    starts = dates.astype("datetime64[M]")
    month, day, left = starts.astype(int) % 12, (dates - starts).astype(int), (starts + 1 - dates).astype(int) - 1
    weekday = month * 7 + dates.astype(int) % 7
    namings = [(0, day), (0, month * 31 + day), (1, weekday * 5 + day // 7), (1, weekday * 5 + left // 7)]
    noise = max(1.5 * float(np.median(np.abs(surprise))), 0.2 * float(surprise.std()), 1e-12)
    table = np.zeros((CALENDAR_DAYS, 2))
    for column, names in namings:
        remaining = surprise - table[places].sum(axis=1)
        ordered = remaining[np.lexsort((remaining, names[places]))]
        counts = np.bincount(names[places], minlength=names.max() + 1)
        first = np.cumsum(counts) - counts
        below, above = (ordered[np.clip(first + half // 2, 0, len(ordered) - 1)] for half in (counts - 1, counts))
        median = np.where(counts > 0, np.clip(0, below, above), 0)  # of two middle values, the one nearer to nothing
        sure = np.maximum(1 - 4 * noise**2 / np.maximum(counts * median**2, 1e-300), 0)
        table[:, column] += (median * sure)[names]
    return table
