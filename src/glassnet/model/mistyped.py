"""Targets that are plainly mistyped, such as 999999 among values near 100. A real long tail is never one."""

from collections.abc import Iterable

import numpy as np

_TAIL = 20
_LEAST_GAP = np.log(12)
_UNLIKELY = 13  # Even in the heaviest tail, a gap of this many usual ones comes up in few of 10,000 tables.


def mistyped_rows(values: np.ndarray, columns: Iterable[np.ndarray]) -> np.ndarray:
    """The few rows that lie past a gap which the rest of the tail cannot explain, and which no input singles out."""
    with np.errstate(over="ignore"):
        distances = np.abs(values - np.median(values))
    most = max(min(3, len(values) // 20), len(values) // 100)
    farthest = np.argsort(-distances)[: min(most + _TAIL, np.count_nonzero(distances))]
    sizes = np.log(np.minimum(distances[farthest], 1e308))
    for count in range(min(most, len(farthest) - 10), 0, -1):
        tail, gap = sizes[count : count + _TAIL], sizes[count - 1] - sizes[count]
        # Hill's estimate of the usual gap. Many far rows are a kind of row, unless they hold one and the same code.
        plain = gap > max(_LEAST_GAP, _UNLIKELY * np.mean(tail - tail[-1]))
        if plain and (count <= 3 or len(np.unique(values[farthest[:count]])) <= 2):
            rows = np.sort(farthest[:count])
            return rows[:0] if any(_singles_out(column, rows) for column in columns) else rows
    return farthest[:0]


def _singles_out(column: np.ndarray, rows: np.ndarray) -> bool:
    """Whether these rows are far out in this column too, or are the only ones with their value."""
    own, others = column[rows].astype(np.float64), np.delete(column, rows).astype(np.float64)
    if np.isnan(own).any() or np.isnan(others).all():
        return False
    if len(rows) > 1 and np.ptp(own) == 0 and np.count_nonzero(others == own[0]) <= len(rows):
        return True
    middle = np.nanmedian(others)
    return bool(np.abs(own - middle).min() > 3 * np.nanmax(np.abs(others - middle)))
