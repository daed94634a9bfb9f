"""What all the pictures share: the palette, the frame, and text that stays text."""

import functools
import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec

import matplotlib
import numpy as np
from matplotlib import font_manager, ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.lines import Line2D
from matplotlib.transforms import offset_copy

from glassnet.insight.subject import Subject

# Okabe and Ito's palette, which colour-blind readers can tell apart. Shapes repeat what the colours say.
CLASS_COLORS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#222222"]
MARKERS = "os^DvPX"
DASHES = ["-", "--", "-.", ":", (0, (5, 1)), (0, (3, 1, 1, 1, 1, 1)), (0, (1, 2))]
BLUE, ORANGE, GREY, PALE = "#0072B2", "#D55E00", "#666C74", "#B9BEC5"
SIGNED = LinearSegmentedColormap.from_list("signed", ["#B34700", "#F0A04B", "#F7F7F7", "#62ADDD", "#005A8E"])
AMOUNT = LinearSegmentedColormap.from_list("amount", ["#E4F1F9", "#8EC5E8", "#1F83BE", "#003557"])

Entries = list[tuple[Artist, str]]
"""A legend."""

SMALL, NORMAL = 8.5, 9.5
NOTE, OWN = "glassnet-note", "glassnet-figure"
FILLED = 0.77
"""The share of a figure that its Axes fill until it is laid out."""
LETTER, LINE = 0.068, 0.145
"""The inches that a small letter takes across, and a line of them down."""
EXTRA_LINE = 0.17
_NAME_WIDTH, _LONGEST_NAME = 30, 400

# Matplotlib's own font lacks Korean, Japanese, Chinese, Thai and Hindi. It falls back on those of these that it has.
_OTHER_SCRIPTS = [
    "Noto Sans CJK KR", "Noto Sans CJK JP", "Malgun Gothic", "Yu Gothic", "Microsoft YaHei", "Apple SD Gothic Neo",
    "Hiragino Sans", "Arial Unicode MS", "NanumGothic", "Noto Sans Thai", "Noto Sans Devanagari", "Nirmala UI",
]  # fmt: skip

Arguments = ParamSpec("Arguments")


@functools.cache
def _fallback_fonts() -> list[str]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return [name for name in _OTHER_SCRIPTS if name in installed]


def drawing(draw: Callable[Arguments, Axes]) -> Callable[Arguments, Axes]:
    """While `draw` runs, `$` is no formula and other scripts have a font. The user's settings stay as they were."""

    @functools.wraps(draw)
    def with_settings(*arguments: Arguments.args, **named: Arguments.kwargs) -> Axes:
        families = list(dict.fromkeys([*matplotlib.rcParams["font.family"], *_fallback_fonts()]))
        settings: Any = {"text.parse_math": False, "text.usetex": False, "font.family": families, "font.size": NORMAL}
        # Not `rc_context`, which would also undo what a notebook sets with its first figure, and blank all later ones.
        earlier: Any = {name: matplotlib.rcParams[name] for name in settings}
        matplotlib.rcParams.update(settings)
        try:
            return draw(*arguments, **named)
        finally:
            matplotlib.rcParams.update(earlier)

    return with_settings


def canvas(ax: Axes | None, width: float = 6, height: float = 4) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(width, height), layout="constrained")[1]
        ax.figure.set_gid(OWN)
    return tidy(ax)


def inches(ax: Axes) -> np.ndarray:
    """About how wide and high the picture is, without its labels."""
    return np.array(ax.get_window_extent().size) / ax.figure.dpi


def grow(ax: Axes, width: float = 0, height: float = 0) -> None:
    """Add inches to a figure that glassnet made. A user's own keeps its size."""
    figure = ax.get_figure(root=True)
    if figure is not None and figure.get_gid() == OWN:
        figure.set_size_inches(*figure.get_size_inches() + np.maximum([width, height], 0))


def blank(ax: Axes | None, width: float, height: float) -> Axes:
    """A canvas with no frame or ticks, to lay small pictures on."""
    ax = canvas(ax, width, height)
    ax.spines[:].set_visible(False)
    ax.set(xticks=[], yticks=[])
    return ax


def tidy(ax: Axes) -> Axes:
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[:].set_color(PALE)
    ax.tick_params(which="both", color=PALE, labelsize=SMALL, labelfontfamily=matplotlib.rcParams["font.family"])
    ax.set_axisbelow(True)
    return ax


def label(ax: Axes, title: str, across: str = "", up: str = "", note: str = "") -> Axes:
    """Give the picture its title, a quieter note under that, and the names of its axes."""
    # Axes that the user made hold texts from before `drawing` began.
    text: Any = {"parse_math": False, "usetex": False, "fontfamily": matplotlib.rcParams["font.family"]}
    width, height = inches(ax)
    ticks = [line for tick in ax.get_yticklabels() for line in tick.get_text().split("\n")]
    width = max(width + 0.4 - LETTER * max(map(display_width, ticks), default=0), 2) / LETTER
    ax.set_label(title)
    whole_note = note
    title, note = wrapped(title, int(width / 1.35)), wrapped(note, int(width * 1.08))
    across, up = wrapped(across, int(width / 1.05)), wrapped(up, max(int(height / LETTER / 1.25), 26))
    grow(ax, 0, EXTRA_LINE * "".join([title, note, across]).count("\n"))
    pad = 20 + 10.5 * note.count("\n") if note else 8
    ax.set_title(title, loc="left", fontsize=11, fontweight="bold", pad=pad, **text)
    ax.set_xlabel(across, fontsize=NORMAL, **text)
    ax.set_ylabel(up, fontsize=NORMAL, **text)
    if note:
        place: Any = {"xy": (0, 1), "xycoords": "axes fraction", "xytext": (0, 7), "textcoords": "offset points"}
        ax.annotate(note, fontsize=SMALL, color=GREY, gid=NOTE, label=whole_note, **place)
    return ax


def bars(ax: Axes | None, names: list[str], values: list[float]) -> Axes:
    """One bar for each name, from the top down."""
    ax = canvas(ax, 4.8 + LETTER * min(max(map(display_width, names), default=0), _NAME_WIDTH), 1.7 + 0.25 * len(names))
    ax.barh(
        range(len(names)),
        values,
        min(0.68, 0.11 * len(names)),
        color=[BLUE if value >= 0 else ORANGE for value in values],
    )
    whole_names(ax.yaxis, names)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.spines["left"].set_visible(False)
    ax.tick_params(axis="y", length=0)
    plain_numbers(ax.xaxis, min([0, *values]), max([0, *values]))
    ax.locator_params(axis="x", nbins=4)
    grid(ax, "x")
    return ax


def grid(ax: Axes, axis: Any = "both") -> None:
    ax.grid(axis=axis, color=PALE, alpha=0.35, linewidth=0.6)


def legend(ax: Axes, entries: Sequence[tuple[Artist, str]], below: float = 32) -> None:
    """A legend under the picture, where it hides nothing. `below` is in points."""
    handles, names = [handle for handle, _ in entries], [wrapped(name, 44) for _, name in entries]
    room = ax.get_window_extent().width / ax.figure.dpi * 72 * 1.08
    widths = np.array([4.8 * max(map(display_width, name.split("\n"))) + 30 for name in names])
    fitting = [
        count for count in range(2, len(names) + 1) if sum(part.max() for part in np.array_split(widths, count)) <= room
    ]
    columns = -(-len(names) // -(-len(names) // max(fitting, default=1)))  # as even as the rows allow
    if any(tick.get_rotation() for tick in ax.xaxis.get_majorticklabels()[:1]):
        below += max(tick.get_window_extent().height for tick in ax.get_xticklabels()) / ax.figure.dpi * 72 - SMALL
    elif any("\n" in tick.get_text() for tick in ax.get_xticklabels()):
        below += 10
    below += 11.5 * ax.get_xlabel().count("\n")
    grow(ax, height=LINE * ("".join(names).count("\n") + len(names)) / columns - 2 * LINE)
    anchor = offset_copy(ax.transAxes, ax.get_figure(root=True), y=-below, units="points")
    ax.legend(
        handles, names, loc="upper center", bbox_to_anchor=(0.5, 0), bbox_transform=anchor, ncols=columns,
        frameon=False, fontsize=SMALL, handlelength=1.8, handletextpad=0.5, columnspacing=1.2, borderaxespad=0,
    )  # fmt: skip


def color_bar(ax: Axes, colors: ScalarMappable, name: str, left: float = 1.03) -> Colorbar:
    """A scale beside the picture. It belongs to `ax`, so a user's grid of pictures keeps its shape."""
    bar = ax.figure.colorbar(colors, cax=ax.inset_axes((left, 0.05, 0.03, 0.9)))
    tidy(bar.ax)
    bar.outline.set_visible(False)
    bar.set_label(wrapped(name, 40), fontsize=SMALL)
    plain_numbers(bar.ax.yaxis, *bar.ax.get_ylim())
    return bar


def plain_numbers(axis: Axis, low: float, high: float) -> None:
    """Ticks such as 250k in place of an exponent in the corner. Years stay as they are."""
    size = max(abs(low), abs(high))
    unit, letter = next(
        ((u, s) for u, s in [(1e9, "B"), (1e6, "M")] if size >= u), (1e3, "k") if size >= 1e4 else (1, "")
    )
    if size >= 1e12:
        unit, letter = 1, ""
    axis.set_major_locator(ticker.MaxNLocator(6 if high - low > size / 100 else 3, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(lambda at, _: f"{at / unit:z.10g}{letter}".replace("-", "\u2212") if at else "0")


def named_ticks(axis: Axis, names: Sequence[str], rotation: float = 0) -> None:
    """A tick at 0, 1, 2 and so on for each name."""
    axis.set_ticks(range(len(names)), names, rotation=rotation, parse_math=False, usetex=False)


def whole_names(axis: Axis, names: Sequence[str]) -> None:
    """`named_ticks` for a user's names: wrapped, upright if they are crowded, and with room made for them."""
    ax, names = axis.axes, [wrapped(name) for name in names]
    widest = LETTER * max((display_width(line) for name in names for line in name.split("\n")), default=0)
    needed = len(names) * (LINE * (1 + max((name.count("\n") for name in names), default=0)) + 0.05)
    width, height = inches(ax)
    if axis is ax.yaxis:
        grow(ax, height=needed + 1.4 - height / FILLED)
        named_ticks(axis, names)
    elif (widest + 0.1) * len(names) <= 0.75 * width or widest <= 2 * LETTER:
        named_ticks(axis, names)
    else:
        grow(ax, needed - 0.7 * width, widest - 0.3)
        named_ticks(axis, names, rotation=90)


def whole_numbers(axis: Axis) -> None:
    axis.set_major_locator(ticker.MaxNLocator(6, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))


def percentages(axis: Axis) -> None:
    axis.set_major_formatter(lambda at, _: f"{at:.0%}")


def log_scale(ax: Axes, low: float, high: float) -> None:
    ax.set_yscale("log")
    ax.yaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
    ax.yaxis.set_major_formatter(lambda at, _: f"{at:g}")
    ax.yaxis.set_minor_locator(ticker.NullLocator())


def display_width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in text)


def wrapped(text: str, width: int = _NAME_WIDTH) -> str:
    """A whole name, on as many lines as it needs. Lines end between words, or after a mark such as _ or -."""
    lines = [""]
    for word in re.findall(r"[^ _/-]*[ _/-]*", short(text, _LONGEST_NAME)):
        for piece in [word] if display_width(word.rstrip()) <= width else word:
            if lines[-1] and display_width((lines[-1] + piece).rstrip()) > width:
                lines.append("")
            lines[-1] += piece
    return "\n".join(line.rstrip() for line in lines)


def short(text: str, most: int = 30) -> str:
    """A name on one line. A long one loses its middle, since names that begin alike differ at the end."""
    text = re.sub("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", " ", text)
    if display_width(text) <= most:
        return text
    kept = (most - 1) * len(text) // display_width(text)
    return f"{text[: kept - kept // 3]}\u2026{text[len(text) - kept // 3 :]}"


def rows_note(subject: Subject, shown: int | None = None) -> str:
    shown = len(subject.matrix) if shown is None else shown
    return f"{shown:,} rows" if shown >= subject.total else f"a sample of {shown:,} of {subject.total:,} rows"


def member_note(subject: Subject) -> list[str]:
    return [f"the first of {len(subject.networks)} networks"] if len(subject.networks) > 1 else []


def class_slots(ranked: Sequence[int], classes: int) -> dict[int, int]:
    """A place in the palette for each class, or if there are too many, for those ranked first."""
    chosen = range(classes) if classes <= len(CLASS_COLORS) else sorted(ranked[: len(CLASS_COLORS) - 1])
    return {int(number): slot for slot, number in enumerate(chosen)}


def scatter_classes(
    ax: Axes, points: np.ndarray, truth: np.ndarray, slots: dict[int, int], classes: Sequence[str], size: float
) -> list[tuple[Artist, str]]:
    """Draw rows in their classes' colours, and the classes that have none in grey. Rarer ones lie on top.

    Returns the legend's entries.
    """
    groups = [(truth == at, CLASS_COLORS[slot], MARKERS[slot], classes[at]) for at, slot in slots.items()]
    if len(slots) < len(classes):
        groups.append((~np.isin(truth, list(slots)), PALE, "o", f"{len(classes) - len(slots):,} other classes"))
    entries: list[tuple[Artist, str]] = []
    for rows, color, marker, name in groups:
        look: Any = {
            "color": color,
            "marker": marker,
            "linestyle": "",
            "markeredgecolor": "white",
            "markeredgewidth": 0.4,
        }
        ax.plot(
            *points[rows].T, markersize=size, zorder=2 if color == PALE else 4 - rows.sum() / max(len(rows), 1), **look
        )
        entries.append((Line2D([], [], markersize=6.5, **look), name))
    return entries
