"""What the layers do to the rows, and what one weight does to the loss."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize

from glassnet.insight import anatomy
from glassnet.insight.effects import central_range
from glassnet.insight.subject import subject_of
from glassnet.plot import style
from glassnet.plot.style import drawing


@drawing
def separation(model: Any, x: Any = None, y: Any = None, *, ax: Axes | None = None, **naming: Any) -> Axes:
    """How each hidden layer moves the classes apart, or sorts the rows by their target."""
    subject = subject_of(model, x, y, **naming)
    rows, every = anatomy.separation(subject)
    views = [
        every[at] for at in np.linspace(0, len(every) - 1, min(len(every), anatomy.MOST_VIEWS)).round().astype(int)
    ]
    ax = style.canvas(ax, max(2.5 * len(views) + 0.6, 6), 4)
    ax.spines[:].set_visible(False)
    ax.set(xticks=[], yticks=[])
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
        panel.set_title(f"{view.name}\n{score}", fontsize=style.SMALL, pad=4)

    if subject.classes:
        style.legend(ax, entries, below=20)
    else:
        style.color_bar(ax, colors, style.short(subject.target), left=1.01)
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
    of the first Dense layer's weights.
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
