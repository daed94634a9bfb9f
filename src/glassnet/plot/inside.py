"""What the layers do to the rows, and what one weight does to the loss."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize

from glassnet.insight import anatomy
from glassnet.insight.spread import central_range
from glassnet.insight.subject import subject_of
from glassnet.nn.network import Network
from glassnet.plot import style
from glassnet.plot.style import drawing

_MOST_HISTOGRAMS = 24
_HISTOGRAMS_ACROSS = 6


@drawing
def histograms(model: Any, x: Any, *, ax: Axes | None = None) -> Axes:
    """How each layer's outputs are spread for these rows, before training or after. Layers of a kind share a scale."""
    notes = []
    if not isinstance(model, Network):
        subject = subject_of(model, x)
        model, x, notes = subject.networks[0], subject.matrix, style.member_note(subject)
    with np.errstate(all="ignore"):
        every = anatomy.layer_outputs(model, x)
    places = np.linspace(0, len(every) - 1, min(len(every), _MOST_HISTOGRAMS)).round().astype(int)
    shown = {name: values[np.abs(values) < 1e150] for name, values in (list(every.items())[at] for at in places)}
    down = -(-len(shown) // _HISTOGRAMS_ACROSS)
    across = -(-len(shown) // down)
    ax = style.blank(ax, max(1.55 * across + 0.5, 5.5), 0.9 + 1.75 * down)

    for place, (name, values) in enumerate(shown.items()):
        line, column = divmod(place, across)
        box = (column + 0.1) / across, (down - 1 - line + 0.17) / down, 0.8 / across, 0.58 / down
        panel = style.tidy(ax.inset_axes(box))
        panel.spines["left"].set_visible(False)
        panel.set(xticks=[], yticks=[])
        spread = f"deviation {values.std():.2g}" if values.size == every[name].size else "overflows"
        panel.set_title(f"{style.short(name, 20)}\n{spread}", fontsize=style.SMALL, pad=4)
        if values.size:
            alike = [each for key, each in shown.items() if key.split()[1] == name.split()[1] and each.size]
            low, high = _round_range(np.array([np.quantile(each, [0.002, 0.998]) for each in alike]))
            panel.stairs(*np.histogram(np.clip(values, low, high), 31, (low, high)), fill=True, color=style.BLUE)
            panel.set_xticks([low, high], [f"{end:z.3g}".replace("-", "\u2212") for end in (low, high)])
    notes.append("before training" if not model.measured else "after training")
    notes.append(f"{len(next(iter(every.values()))):,} rows")
    notes += [f"{len(shown)} of {len(every)} layers"] if len(shown) < len(every) else []
    return style.label(ax, "Each layer's outputs", "output", "how often", "; ".join(notes))


def _round_range(values: np.ndarray) -> tuple[float, float]:
    """Round ends that take in the values, and 0."""
    low, high = min(values.min(), 0), max(values.max(), 0)
    if low == high:
        return -1, 1
    unit = 10.0 ** np.floor(np.log10(max(-low, high)))
    return unit * np.floor(low / unit), unit * np.ceil(high / unit)


@drawing
def separation(model: Any, x: Any = None, y: Any = None, *, ax: Axes | None = None, **naming: Any) -> Axes:
    """How each hidden layer moves the classes apart, or sorts the rows by their target."""
    subject = subject_of(model, x, y, **naming)
    rows, every = anatomy.separation(subject)
    views = [
        every[at] for at in np.linspace(0, len(every) - 1, min(len(every), anatomy.MOST_VIEWS)).round().astype(int)
    ]
    ax = style.blank(ax, max(2.5 * len(views) + 0.6, 6), 4)
    box = ax.get_window_extent()
    across = 2 if len(views) > 2 and box.width < 1.5 * box.height else len(views)
    down = -(-len(views) // across)

    truth = subject.truth[rows]
    for place, view in enumerate(views):
        line, column = divmod(place, across)
        panel = ax.inset_axes(
            (
                (column + 0.02) / across,
                (down - 1 - line + 0.02) / down,
                0.96 / across,
                (0.82 if down == 1 else 0.8) / down,
            )
        )
        panel.set(xticks=[], yticks=[])
        panel.spines[:].set_color(style.PALE)
        if subject.classes:
            slots = style.class_slots(np.argsort(-np.bincount(truth), kind="stable").tolist(), len(subject.classes))
            entries = style.scatter_classes(panel, view.points, truth, slots, subject.classes, 4.2)
            score = f"{view.score:.0%} of neighbours agree"
        else:
            colors = ScalarMappable(Normalize(*central_range(truth[:, 0])), style.AMOUNT)
            panel.scatter(
                view.points[:, 0],
                view.points[:, 1],
                11,
                colors.to_rgba(truth[:, 0]),
                edgecolors=style.GREY,
                linewidths=0.15,
            )
            score = f"neighbours explain {max(view.score, 0):.0%}"
        for limit, values in zip(("xlim", "ylim"), view.points.T, strict=True):
            low, high = central_range(values)
            panel.set(**{limit: (low - (high - low) / 15, high + (high - low) / 15)})
        panel.set_title(f"{style.short(view.name, 34)}\n{score}", fontsize=style.SMALL, pad=4)

    if subject.classes:
        style.legend(ax, entries, below=20)
    else:
        style.color_bar(ax, colors, subject.target, left=1.01)
    notes = [style.rows_note(subject, len(rows)), *style.member_note(subject)]
    notes += [f"{len(views) - 1} of {len(every) - 1} hidden layers"] if len(views) < len(every) else []
    title = "How the layers move the classes apart" if subject.classes else "How the layers sort the rows"
    return style.label(ax, title, "first principal direction", "second principal direction", "; ".join(notes))


@drawing
def slope(
    model: Any,
    x: Any,
    y: Any,
    parameter: str | None = None,
    entry: int | tuple[int, ...] | None = None,
    *,
    span: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The loss as one weight moves by up to `span`, with the tangent that backpropagation gives.

    `parameter` is a name such as "0.weight", and `entry` a place in it such as (1, 2). By default, it is the steepest
    entry of the first weight matrix.
    """
    subject = subject_of(model, x, y)
    found = anatomy.slope(subject, parameter, entry, span)
    ax = style.canvas(ax)
    (curve,) = ax.plot(found.weights, found.losses, color=style.BLUE, linewidth=2)
    steps = np.array([-0.3, 0.3]) * np.ptp(found.weights)
    (tangent,) = ax.plot(found.at + steps, found.loss + found.gradient * steps, "--", color=style.ORANGE, linewidth=1.6)
    (now,) = ax.plot(found.at, found.loss, "o", color="#222222", mec="white", ms=7)
    style.plain_numbers(ax.yaxis, found.losses.min(), found.losses.max())
    style.grid(ax)
    style.legend(ax, [(curve, "loss"), (tangent, f"slope {found.gradient:.3g}"), (now, f"now: {found.at:.3g}")])
    advice = "flat: this weight has no reason to move"
    if found.gradient:
        advice = (
            "it slopes up, so the weight should go down"
            if found.gradient > 0
            else "it slopes down, so the weight should go up"
        )
    return style.label(
        ax, "The loss along one weight", found.name, "loss", "; ".join([advice, *style.member_note(subject)])
    )
