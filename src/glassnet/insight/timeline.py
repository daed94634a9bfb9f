"""What came true and what was predicted, in the order of time."""

from dataclasses import dataclass

import numpy as np

from glassnet.data.calendar import DAY, YEAR
from glassnet.data.table import as_floats
from glassnet.errors import InputError
from glassnet.insight.scored import Scored
from glassnet.model.scoring import usual_ranges

_MOST_MOMENTS = 500
_PERIODS = {"minute": 60, "hour": 3600, "day": DAY, "week": 7 * DAY, "month": YEAR / 12, "year": YEAR}


@dataclass(frozen=True)
class OverTime:
    """A value for each of `times`: that of one row, or a mean of several. Before the scored rows, `said` is NaN."""

    name: str
    is_date: bool
    of: str
    times: np.ndarray
    truth: np.ndarray
    said: np.ndarray
    ranges: np.ndarray | None
    """(times, 2): the 90% ranges, where each time is one row."""
    rows: int
    period: str | None
    """What each mean is over."""
    is_share: bool


def timeline(scored: Scored, time: str | None = None, output: int = 0) -> OverTime:
    """For two classes, it follows the positive one's share; for more, the share that is predicted right."""
    target, rows = scored.model.target, scored.labelled
    name, times, is_date = _times(scored, time)
    truth, said, of = _followed(scored, output)
    usable = np.isfinite(times) & target.known(rows.truth)
    predicted = usable & ~np.isnan(said)
    if len(np.unique(times[predicted])) < 2:
        raise InputError(f'These rows need at least two different times in "{name}".')
    start, span = times[predicted].min(), np.ptp(times[predicted])
    shown = np.flatnonzero(predicted | (usable & ~np.isnan(truth) & (start - span / 2 <= times) & (times < start)))

    most = int(np.clip(predicted.sum() // 40, 5, 60)) if target.class_names else _MOST_MOMENTS
    moments, period = times[shown], None
    if len(np.unique(times[predicted])) > most:
        # Whole days and weeks hold whole cycles, so their means do not beat against them.
        fitting = [each for each in _PERIODS.items() if is_date and 4 <= span / each[1] <= most]
        period, step = fitting[0] if fitting else (f"of {most} periods", span / most * (1 + 1e-9))
        moments = (moments - start) // step
    _, line, counts = np.unique(moments, return_inverse=True, return_counts=True)
    ranges = _ranges(scored, output) if counts.max() == 1 else None
    times, truth, said = (np.bincount(line, each[shown]) / counts for each in (times, truth, said))
    return OverTime(
        name, is_date, of, times, truth, said, None if ranges is None else ranges[shown[np.argsort(line)]],
        int(predicted.sum()), None if counts.max() == 1 else period or "moment", bool(target.class_names),
    )  # fmt: skip


def _times(scored: Scored, time: str | None) -> tuple[str, np.ndarray, bool]:
    rows, encoding = scored.labelled, scored.model.encoding
    if time is None and rows.times is not None:
        name = rows.time_name or "time"
        stamped = name in rows.table.names and rows.table.cells(rows.table.names.index(name)).dtype.kind == "M"
        return name, rows.times, stamped or encoding.kinds.get(name) == "date"
    name = time or scored.model.time_name or ""
    if name not in encoding.columns or encoding.columns[name].holds == "text":
        names = ", ".join(name for name, column in encoding.columns.items() if column.holds != "text")
        raise InputError(f"Give time=, the date or number column that orders the rows. The model has: {names:.300}.")
    return name, as_floats(rows.table.cells(encoding.locate(rows.table)[name])), encoding.kinds[name] == "date"


def _followed(scored: Scored, output: int) -> tuple[np.ndarray, np.ndarray, str]:
    """For each labelled row: what came true, and what was said. And their name."""
    target, truth = scored.model.target, scored.labelled.truth
    said = np.full(len(truth), np.nan)
    if not (classes := target.class_names):
        if output not in range(target.outputs):
            raise InputError(f"There is no output {output!r}: the model has {target.outputs}, counted from 0.")
        said[scored.rows] = scored.outputs[:, output]
        return truth[:, output], said, target.name or "y"
    if len(classes) == 2:
        positive = getattr(target, "positive", 1)
        said[scored.rows] = scored.outputs[:, positive]
        return (truth == positive).astype(np.float64), said, f'share of "{classes[positive]}"'
    right = said.copy()
    right[scored.rows] = scored.outputs.argmax(axis=1) == truth[scored.rows]
    said[scored.rows] = scored.outputs.max(axis=1)
    return right, said, "share right, and how sure it was"


def _ranges(scored: Scored, output: int) -> np.ndarray | None:
    """For each labelled row, from the fit that predicted it."""
    if scored.origin == "validation":
        return None
    ends = np.full((len(scored.labelled), 2), np.nan)
    for model, rows in [(trial.model, trial.split.held_out) for trial in scored.trials] or [
        (scored.model, scored.rows)
    ]:
        if (found := usual_ranges(model, scored.labelled.table.take(rows))) is None:
            return None
        ends[rows] = found[:, output]
    return ends
