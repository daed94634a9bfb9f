"""The network itself: units in columns, with edges between narrow layers and heat maps between wide ones."""

from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize

from glassnet.errors import InputError
from glassnet.insight import wiring as wirings
from glassnet.insight.subject import row_subject, subject_of
from glassnet.insight.wiring import Wiring
from glassnet.plot import style
from glassnet.plot.style import drawing

MOST_UNITS = 32
"""A wider layer is drawn as a strip, between heat maps."""
_MOST_PIXELS = 128
_MOST_WITH_NUMBERS = 8
_MOST_TITLES = 11
_STRIP = 0.035


@drawing
def network(
    model: Any,
    x: Any = None,
    y: Any = None,
    *,
    color: Literal["weight", "gradient"] = "weight",
    ax: Axes | None = None,
    **naming: Any,
) -> Axes:
    """The network, with edges coloured by their weight, or by the gradient of the loss on `x` and `y`."""
    if color not in ("weight", "gradient"):
        raise InputError(f'color must be "weight" or "gradient", not {color!r}.')
    subject = subject_of(model, x, y, **naming)
    wiring = wirings.weights(subject) if color == "weight" else wirings.gradients(subject)
    ax = style.canvas(ax, 9, 5)
    limit = _limit(
        np.concatenate([edges.ravel() for edges in wiring.edges if not isinstance(edges, str)] or [np.zeros(1)])
    )
    _draw(ax, wiring, limit)

    bar = ax.figure.colorbar(
        ScalarMappable(Normalize(-limit, limit), style.SIGNED),
        cax=ax.inset_axes((0.35, -0.15 - 0.045 * _extra_lines(wiring), 0.3, 0.022)),
        orientation="horizontal",
    )
    style.tidy(bar.ax)
    bar.outline.set_visible(False)
    bar.set_ticks([-limit, 0, limit], labels=[f"\u2212{limit:.2g}", color, f"+{limit:.2g}"])
    title = "The network's weights" if color == "weight" else "The gradient of each weight"
    return style.label(ax, title, note="; ".join(style.member_note(subject) + _notes(wiring)))


@drawing
def flow(model: Any, x: Any, y: Any, row: int = 0, *, ax: Axes | None = None, **naming: Any) -> Axes:
    """One row, counted from 0: the values that go forward, and under them the gradients that come back."""
    subject = row_subject(model, x, y, row, **naming)
    forward, backward, loss = wirings.flow(subject)
    most = max(len(values) for values in forward.units)
    height, captions = float(np.clip(3 + 0.8 * most, 5.5, 9.5)), 0.17 * _extra_lines(forward)  # In inches.
    ax = style.canvas(ax, 9, height + 2 * captions)
    lift = captions / height
    ax.set_axis_off()
    headings = "values go forward \u2192", f"\u2190 gradients of the loss ({loss:.3g}) come back"
    for wiring, bottom, heading in zip((forward, backward), (0.57, 0.06), headings, strict=True):
        panel = style.tidy(ax.inset_axes((0, bottom + lift, 1, 0.38 - lift)))
        _draw(panel, wiring, None)
        panel.set_title(heading, fontsize=style.NORMAL, pad=4)
    notes = ["blue is positive and orange negative, on each layer's own scale", *style.member_note(subject)]
    return style.label(ax, f"Row {row} through the network", note="; ".join(notes))


def _extra_lines(wiring: Wiring) -> int:
    return max(title.count("\n") for title in wiring.titles) - 1


def _limit(values: np.ndarray) -> float:
    """Where the colours saturate. A few huge values do not wash out the rest."""
    sizes = np.abs(values)
    return float(np.quantile(sizes, 0.99 if sizes.size > 200 else 1) or sizes.max() or 1)


def _notes(wiring: Wiring) -> list[str]:
    widest = max((max(edges.shape) for edges in wiring.edges if not isinstance(edges, str)), default=0)
    blocks = ", or the largest of a block of edges" if widest > _MOST_PIXELS else ""
    notes = [f"a heat map's cell is one edge{blocks}"] if widest > MOST_UNITS else []
    return notes + (["an arrow carries x past a residual block"] if wiring.skips else [])


def _draw(ax: Axes, wiring: Wiring, limit: float | None) -> None:
    """Column i is at x = i. With no `limit`, each piece has its own scale."""
    counts = wiring.counts
    crowd = min(max(counts), MOST_UNITS)
    heights = [_heights(count, crowd) for count in counts]
    for at, matrix in enumerate(wiring.edges):
        if isinstance(matrix, str):
            _band(ax, matrix, at, heights[at], heights[at + 1])
            continue
        shades = matrix / (limit or _limit(matrix))
        if max(matrix.shape) > MOST_UNITS:
            last = at == len(wiring.edges) - 1 and matrix.shape[1] <= MOST_UNITS
            _heat_map(ax, shades.T if last else shades, at + 0.09, at + 0.91)
        else:
            _edges(ax, shades, at, heights[at], heights[at + 1])
    top = _skips(ax, wiring.skips)

    numbered = bool(wiring.units) and max(counts) <= _MOST_WITH_NUMBERS
    size = 25 if numbered else float(np.clip(170 / crowd, 5.5, 18))
    for at, count in enumerate(counts):
        values = wiring.units[at] if wiring.units else np.zeros(count)
        shades = values / (np.abs(values).max() or 1)
        if count <= MOST_UNITS:
            _units(ax, at, _heights(len(values), crowd), shades, size, values if numbered else None)
        elif wiring.units:
            _heat_map(ax, shades[:, None], at - _STRIP, at + _STRIP)
        else:
            ax.plot([at, at], [0, 1], color=style.PALE, linewidth=4, solid_capstyle="butt")

    for at, names, side in [(0, wiring.first_names, -1), (len(counts) - 1, wiring.last_names, 1)]:
        if 0 < len(names) <= MOST_UNITS:
            names = [style.wrapped(name, 40) for name in names]
            if (lines := 1 + max(name.count("\n") for name in names)) > 1 and len(names) > 1:
                room = (heights[at][0] - heights[at][1]) * style.inches(ax)[1]
                style.grow(ax, height=ax.figure.bbox.height / ax.figure.dpi * (1.25 * lines * style.LINE / room - 1))
            for name, height in zip(names, heights[at], strict=True):
                ax.annotate(
                    name, (at, height), (side * (size / 2 + 4), 0), textcoords="offset points",
                    ha="right" if side < 0 else "left", va="center", fontsize=style.SMALL if len(names) <= 20 else 7,
                )  # fmt: skip
    titled = range(0, len(counts), -(-len(counts) // _MOST_TITLES))
    ax.set_xticks(titled, [wiring.titles[at] for at in titled])
    ax.set(xlim=(-0.06, len(counts) - 0.94), ylim=(-0.01, top + 0.01), yticks=[])
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)


def _heights(count: int, crowd: int) -> np.ndarray:
    """From the top down. Beside a heat map, each unit is level with its own row."""
    step = 1 / count if crowd == MOST_UNITS else min(1 / count, max(1 / crowd, 0.16))
    return 0.5 - (np.arange(count) - (count - 1) / 2) * step


def _edges(ax: Axes, shades: np.ndarray, at: int, left: np.ndarray, right: np.ndarray) -> None:
    order = np.argsort(np.abs(shades), axis=None)  # the strongest lie on top
    starts, ends = np.unravel_index(order, shades.shape)
    values = np.clip(shades.ravel()[order], -1, 1)
    strength = np.abs(values)
    colors = style.SIGNED(0.5 + np.sign(values) * (0.08 + 0.42 * strength))
    sparse = shades.size <= 64
    colors[:, 3] = 0.9 if sparse else 0.25 + 0.7 * strength
    colors[values == 0] = (0.7, 0.7, 0.7, 0.5 if sparse else 0.06)
    lines = [[(at, left[start]), (at + 1, right[end])] for start, end in zip(starts, ends, strict=True)]
    widths = 0.7 + 2.6 * strength if sparse else 0.2 + 1.5 * strength**2
    ax.add_collection(LineCollection(lines, colors=colors, linewidths=widths, zorder=1))


def _band(ax: Axes, name: str, at: int, left: np.ndarray, right: np.ndarray) -> None:
    """A layer that has no weight for each edge."""
    lows, highs = [left[-1] - 0.02, right[-1] - 0.02], [left[0] + 0.02, right[0] + 0.02]
    ax.fill_between([at + 0.09, at + 0.91], lows, highs, color=style.PALE, alpha=0.35, linewidth=0)
    ax.text(at + 0.5, 0.5, style.short(name, 20), ha="center", va="center", fontsize=style.SMALL)


def _skips(ax: Axes, skips: list[tuple[int, int]]) -> float:
    """An arrow over each Residual, and over those inside it. Returns how high they reach."""
    top = 1.0
    for place, (first, last) in enumerate(skips):
        height = 1.07 + 0.04 * sum(first <= start and stop <= last for start, stop in skips[:place])
        ax.plot(
            [first + 0.04, first + 0.04, last - 0.04, last - 0.04],
            [1.02, height, height, 1.03],
            color=style.GREY,
            lw=1.1,
        )
        ax.plot(last - 0.04, 1.03, "v", color=style.GREY, ms=5)
        top = max(top, height)
    return top


def _heat_map(ax: Axes, shades: np.ndarray, left: float, right: float) -> None:
    for axis in (0, 1):
        if shades.shape[axis] > _MOST_PIXELS:
            starts = np.arange(0, shades.shape[axis], -(-shades.shape[axis] // _MOST_PIXELS))
            low, high = np.minimum.reduceat(shades, starts, axis), np.maximum.reduceat(shades, starts, axis)
            shades = np.where(high >= -low, high, low)
    ax.imshow(shades, style.SIGNED, vmin=-1, vmax=1, extent=(left, right, 0, 1), aspect="auto", interpolation="none")


def _units(ax: Axes, at: int, heights: np.ndarray, shades: np.ndarray, size: float, numbers: np.ndarray | None) -> None:
    colors = style.SIGNED(0.5 + shades / 2)
    ax.scatter(
        np.full(len(heights), at), heights, size**2, colors, edgecolors=style.GREY, linewidths=0.7, clip_on=False
    )
    if numbers is not None:
        for height, value, shade in zip(heights, numbers, shades, strict=True):
            ink = "white" if abs(shade) > 0.7 else "black"
            ax.text(at, height, _brief(value), ha="center", va="center_baseline", fontsize=7, color=ink)


def _brief(value: float) -> str:
    """A number in five characters or so, to fit in a unit."""
    size = abs(value)
    if size == 0 or 9.995 <= size < 1e4:
        return f"{value:z.0f}"
    return f"{value:.2f}" if 0.01 <= size < 9.995 else f"{value:.0e}".replace("e-0", "e-").replace("e+0", "e")
