"""The loss and the accuracy in each epoch, of one run or of several."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import matplotlib
import numpy as np
from matplotlib import ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from glassnet.errors import InputError
from glassnet.insight.subject import histories_of
from glassnet.nn.history import History
from glassnet.plot import style
from glassnet.plot.style import Entries, drawing

_MOST_POINTS = 2000
_MOST_MEMBERS = 10
_NAMES = ("training", "validation")


@dataclass
class _Curves:
    """One run: a History, or the histories of an estimator's networks."""

    label: str | None
    names: tuple[str, str]
    histories: list[History]
    measure: str

    @property
    def kinds(self) -> list[list[list[float]]]:
        """The training curves, and the validation curves."""
        every = [[getattr(h, f"{kind}_{self.measure}") for h in self.histories] for kind in ("train", "validation")]
        return [[curve for curve in curves[:_MOST_MEMBERS] if curve] for curves in every]


@dataclass
class _Chart:
    """What is on one Axes. A later call draws it all again, so that every run has a colour and a name."""

    runs: list[_Curves] = field(default_factory=list)
    artists: list[Artist] = field(default_factory=list)


@drawing
def losses(
    source: Any,
    *,
    ax: Axes | None = None,
    names: tuple[str, str] = _NAMES,
    log: bool | None = None,
    label: str | None = None,
) -> Axes:
    """The loss in each epoch, with the kept epoch marked.

    `source` is a History or a fitted estimator, or a dictionary of them by name. Runs that are drawn on the same `ax`
    share a chart too, each under its `label`. `names` are for a run's two curves. By default, the scale is logarithmic
    where that shows more.
    """
    runs = _runs(source, "loss", names, label, "No epoch has finished yet, so there is no loss to draw.")
    ax, values, note = _draw(ax, runs)
    # A loss that falls to nearly nothing is mostly noise there, which a log scale would blow up.
    logarithmic = bool(0 < values[0] / 1000 < values.min() < values.max() / 8) if log is None else log
    if logarithmic:
        style.log_scale(ax, values.min(), values.max())
    else:
        ax.set_yscale("linear")
        style.plain_numbers(ax.yaxis, values.min(), values.max())
    return style.label(ax, "Loss in training", "epoch", "loss" + (" (log scale)" if logarithmic else ""), note)


@drawing
def accuracy(source: Any, *, ax: Axes | None = None, names: tuple[str, str] = _NAMES, label: str | None = None) -> Axes:
    """The share of right answers in each epoch. It takes what `losses` takes."""
    missing = "No accuracy was recorded. That needs a network that classifies, and fit(..., validation=(x, y))."
    ax, _, note = _draw(ax, _runs(source, "accuracy", names, label, missing))
    ax.yaxis.set_major_locator(ticker.MaxNLocator(6, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter(lambda at, _: f"{100 * at:z.4g}%" if at < 1.0001 else "")
    return style.label(ax, "Accuracy in training", "epoch", "accuracy", note)


def _runs(source: Any, measure: str, names: tuple[str, str], label: str | None, missing: str) -> list[_Curves]:
    if isinstance(source, Mapping):
        runs = [_Curves(str(name), names, histories_of(each), measure) for name, each in source.items()]
    else:
        sources = source if isinstance(source, list | tuple) else [source]
        runs = [_Curves(label, names, histories_of(each), measure) for each in sources]
    if not runs or not all(any(run.kinds) for run in runs):
        raise InputError(missing)
    return runs


def _draw(ax: Axes | None, new: list[_Curves]) -> tuple[Axes, np.ndarray, str]:
    """Returns the Axes, all the values that it shows, and a note."""
    ax = style.canvas(ax)
    chart = vars(ax).get("_glassnet_chart")
    if chart is None or chart.artists[0] not in ax.lines:
        chart = vars(ax)["_glassnet_chart"] = _Chart()
    for artist in [*chart.artists, *(text for text in ax.texts if text.get_gid() == style.NOTE)]:
        artist.remove()
    chart.runs += new
    runs, others = chart.runs, len(ax.lines)
    entries, note = _one_run(ax, runs[0]) if len(runs) == 1 and runs[0].label is None else _several_runs(ax, runs)
    chart.artists = list(ax.lines[others:])
    style.whole_numbers(ax.xaxis)
    style.grid(ax, "y")
    style.legend(ax, entries)
    return ax, np.concatenate([curve for run in runs for curves in run.kinds for curve in curves]), note


def _one_run(ax: Axes, run: _Curves) -> tuple[Entries, str]:
    entries, count = Entries(), len(run.histories)
    for name, curves, color in zip(run.names, run.kinds, (style.BLUE, "#E69F00"), strict=True):
        if curves:
            for curve in curves if count > 1 else ():
                _mean_curve(ax, [curve], color=color, linewidth=0.7, alpha=0.4)
            entries.append((_mean_curve(ax, curves, color=color, linewidth=1.8, zorder=3, label=name), name))
    if marks := _kept(ax, run, "#222222"):
        entries.append((marks, "kept epoch" if count > 1 else f"kept: epoch {run.histories[0].best_epoch:,}"))
    shown = f"{_MOST_MEMBERS} of " if count > _MOST_MEMBERS else ""
    return entries, f"thin lines are {shown}the {count} networks, and thick ones their mean" if count > 1 else ""


def _several_runs(ax: Axes, runs: list[_Curves]) -> tuple[Entries, str]:
    entries, notes = Entries(), []
    named_apart = len({run.names for run in runs}) > 1  # Then `names` were given to tell the runs apart.
    many = matplotlib.colormaps["turbo"](np.linspace(0.05, 0.95, len(runs)))
    colors: Any = style.CLASS_COLORS if len(runs) <= len(style.CLASS_COLORS) else many
    for number, (run, color) in enumerate(zip(runs, colors, strict=False), start=1):
        name = style.short(run.label or (run.names[0] if named_apart else f"run {number}"), 40)
        for curves, dashes, label in zip(run.kinds, ("-", "--"), (name, f"{name}, {run.names[1]}"), strict=True):
            if curves:
                _mean_curve(ax, curves, color=color, linestyle=dashes, linewidth=1.5, label=label)
        entries.append((Line2D([], [], color=color, linewidth=1.8), name))
        if _kept(ax, run, color):
            notes.append("a dot is the kept epoch")
        if len(run.histories) > 1:
            notes.append("an estimator's line is the mean of its networks")
    if any(run.kinds[1] for run in runs):
        solid, dashed = _NAMES if named_apart else runs[0].names
        notes.insert(0, f"solid lines are {solid}, and dashed ones {dashed}")
    return entries, "; ".join(dict.fromkeys(notes))


def _mean_curve(ax: Axes, curves: list[list[float]], **look: Any) -> Artist:
    values = np.mean([curve[: min(map(len, curves))] for curve in curves], axis=0)
    drawn = np.unique(np.linspace(0, len(values) - 1, _MOST_POINTS).round().astype(int))
    return ax.plot(drawn + 1, values[drawn], marker=("o" if len(values) == 1 else ""), **look)[0]


def _kept(ax: Axes, run: _Curves, color: Any) -> Artist | None:
    curves = run.kinds[1] or run.kinds[0]
    kept = [
        (h.best_epoch, curve[h.best_epoch - 1]) for h, curve in zip(run.histories, curves, strict=False) if h.best_epoch
    ]
    if not kept:
        return None
    return ax.plot(*np.transpose(kept), "o", color=color, ms=5.5, mec="white", zorder=4, clip_on=False)[0]
