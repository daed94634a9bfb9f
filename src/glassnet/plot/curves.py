"""Pictures of a run of training."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from glassnet.errors import InputError
from glassnet.insight.anatomy import recorded
from glassnet.insight.subject import fitted, histories_of
from glassnet.nn.history import History
from glassnet.nn.network import Network
from glassnet.plot import style
from glassnet.plot.style import drawing

_MOST_POINTS = 2000
_MOST_MEMBERS = 10


@drawing
def losses(
    source: Any, *, ax: Axes | None = None, names: tuple[str, str] = ("training", "validation"), log: bool | None = None
) -> Axes:
    """The loss in each epoch, with the kept epoch marked. `source` is a History or a fitted estimator.

    `names` are for the two curves. By default, the scale is logarithmic where that shows more.
    """
    every = histories_of(source)
    histories = every[:_MOST_MEMBERS]
    if not histories[0].train_loss:
        raise InputError("No epoch has finished yet, so there is no loss to draw.")
    ax = style.canvas(ax)
    several = len(histories) > 1
    entries: list[tuple[Artist, str]] = []
    kinds = [[h.train_loss for h in histories], [h.validation_loss for h in histories]]
    for name, every_curve, color in zip(names, kinds, (style.BLUE, "#E69F00"), strict=True):
        if curves := [curve for curve in every_curve if curve]:
            for curve in curves if several else ():
                _curve(ax, curve, color=color, linewidth=0.7, alpha=0.4)
            mean = np.mean([curve[: min(map(len, curves))] for curve in curves], axis=0)
            entries.append((_curve(ax, mean, color=color, linewidth=1.8, zorder=3), name))
    if kept := [
        (h.best_epoch, (h.validation_loss or h.train_loss)[h.best_epoch - 1]) for h in histories if h.best_epoch
    ]:
        (marks,) = ax.plot(*np.transpose(kept), "o", color="#222222", ms=5.5, mec="white", zorder=4, clip_on=False)
        entries.append((marks, "kept epoch" if several else f"kept: epoch {kept[0][0]:,}"))

    values = np.concatenate([curve for curves in kinds for curve in curves])
    # A loss that falls to nearly nothing is mostly noise there, which a log scale would blow up.
    logarithmic = bool(0 < values[0] / 1000 < values.min() < values.max() / 8) if log is None else log
    if logarithmic:
        style.log_scale(ax, values.min(), values.max())
    else:
        style.plain_numbers(ax.yaxis, values.min(), values.max())
    style.whole_numbers(ax.xaxis)
    style.grid(ax, "y")
    style.legend(ax, entries)
    count = (f"{len(histories)} of " if len(histories) < len(every) else "") + f"the {len(every)} networks"
    note = f"thin lines are {count}, and thick ones their mean" if several else ""
    return style.label(ax, "Loss in training", "epoch", "loss" + (" (log scale)" if logarithmic else ""), note)


def _curve(ax: Axes, values: Any, **look: Any) -> Artist:
    drawn = np.unique(np.linspace(0, len(values) - 1, _MOST_POINTS).round().astype(int))
    return ax.plot(drawn + 1, np.take(values, drawn), marker=("o" if len(values) == 1 else ""), **look)[0]


@drawing
def activations(model: Any, history: History | None = None, *, ax: Axes | None = None) -> Axes:
    """The typical size of each layer's outputs over training. It needs `fit(..., record=True)`."""
    return _by_layer(model, history, "activation", "Size of each layer's outputs", "root mean square", ax)


@drawing
def gradients(model: Any, history: History | None = None, *, ax: Axes | None = None) -> Axes:
    """The typical size of the gradient that reaches each layer, over training. It needs `record=True`."""
    return _by_layer(model, history, "gradient", "Size of the gradient at each layer", "root mean square", ax)


@drawing
def dead_units(model: Any, history: History | None = None, *, ax: Axes | None = None) -> Axes:
    """The share of each hidden layer's units that give 0 for every row, over training. It needs `record=True`."""
    return _by_layer(model, history, "dead", "Dead units", "share of the layer's units", ax)


def _by_layer(model: Any, history: History | None, measure: str, title: str, up: str, ax: Axes | None) -> Axes:
    networks = [model] if isinstance(model, Network) else fitted(model).networks
    epochs, curves = recorded(history or histories_of(model)[0], networks[0], measure)
    if not curves:
        raise InputError("This network has no hidden layer.")
    ax = style.canvas(ax)
    few = len(curves) <= len(style.CLASS_COLORS)
    named = np.linspace(0, len(curves) - 1, min(len(curves), 8)).round()
    entries: list[tuple[Artist, str]] = []
    for place, (name, curve) in enumerate(curves.items()):
        color = style.CLASS_COLORS[place] if few else style.AMOUNT(0.25 + 0.75 * place / len(curves))
        dashes: Any = style.DASHES[place] if few else "-"
        (line,) = ax.plot(
            epochs, curve, color=color, linestyle=dashes, linewidth=1.6, marker=("o" if len(epochs) == 1 else "")
        )
        if place in named:
            entries.append((line, name))

    values = np.array(list(curves.values()))
    if measure == "dead":
        ax.set_ylim(-0.03, 1.03)
        style.percentages(ax.yaxis)
    elif values.max() > 10 * (least := values[values > 0].min(initial=np.inf)):
        style.log_scale(ax, least, values.max())
        up += " (log scale)"
    else:
        style.plain_numbers(ax.yaxis, 0, values.max())
    style.whole_numbers(ax.xaxis)
    style.grid(ax, "y")
    style.legend(ax, entries)
    return style.label(ax, title, "epoch", up, (f"the first of {len(networks)} networks" if len(networks) > 1 else ""))
