"""Each layer over a run of training."""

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
    if not isinstance(history, History | None):
        raise InputError(
            "This draws the layers over a run, so its second argument is the History of fit(..., record=True). "
            "For each layer's outputs on some rows, use gn.plot.histograms(net, x)."
        )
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
        if place in named or "(" in name:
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
