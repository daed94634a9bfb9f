"""True and predicted values over time."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from glassnet.insight.spread import long_tail
from glassnet.insight.subject import fitted
from glassnet.plot import style
from glassnet.plot.rulers import as_days, date_ticks, log_axis
from glassnet.plot.style import drawing

if TYPE_CHECKING:
    from glassnet.insight.timeline import OverTime


@drawing
def over_time(
    model: Any, x: Any = None, y: Any = None, time: str | None = None, *, output: int = 0, ax: Axes | None = None
) -> Axes:
    """An estimator's predictions beside the truth, along the column `time`: by default, the one that ordered training.

    Rows that share a time, or are very many, are averaged. For classes it shows shares of the rows.
    """
    from glassnet.insight.scored import Scored  # Polars comes with these
    from glassnet.insight.timeline import OverTime, timeline

    found = model if isinstance(model, OverTime) else timeline(Scored.of(fitted(model), x, y), time, output)
    ax = style.canvas(ax, 9, 4.4)
    times = as_days(found.times) if found.is_date else found.times
    entries = _lines(ax, found, times)
    ax.set_xlim(times[0], times[-1])
    if found.is_date:
        date_ticks(ax.xaxis, times[0], times[-1], most=8)
    else:
        style.plain_numbers(ax.xaxis, times[0], times[-1])
    low, high = ax.dataLim.intervaly
    if knee := None if found.is_share else long_tail(found.truth):
        log_axis(ax.yaxis, low, high, knee)
    else:
        style.plain_numbers(ax.yaxis, low, high)
    if found.is_share:
        ax.yaxis.set_major_formatter(lambda at, _: f"{100 * at:z.4g}%")
    style.grid(ax)
    note = f"{found.rows:,} predicted rows" + (f"; the mean of each {found.period}" if found.period else "")
    style.label(ax, "True and predicted over time", found.name, found.of + (" (log scale)" if knee else ""), note)
    style.legend(ax, entries)
    return ax


def _lines(ax: Axes, found: "OverTime", times: np.ndarray) -> list[tuple[Artist, str]]:
    width, first = 1.6 if len(times) < 200 else 0.8, int(np.isnan(found.said).argmin())
    (true,) = ax.plot(times[first:], found.truth[first:], color="#222222", linewidth=width)
    (said,) = ax.plot(times[first:], found.said[first:], color=style.ORANGE, linewidth=width, alpha=0.9)
    entries: list[tuple[Artist, str]] = [(true, "true"), (said, "predicted")]
    if found.ranges is not None:
        entries.append((ax.fill_between(times, *found.ranges.T, color=style.ORANGE, alpha=0.2, lw=0), "90% range"))
    if first:
        (earlier,) = ax.plot(times[: first + 1], found.truth[: first + 1], color="#969CA4", linewidth=width)
        entries.append((earlier, "earlier rows"))
    return entries
