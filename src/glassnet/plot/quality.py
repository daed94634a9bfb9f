"""Pictures of how good the predictions are. Give them rows that the model did not train on."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from glassnet.insight import performance
from glassnet.insight.sampling import sample_rows
from glassnet.insight.spread import central_range, long_tail
from glassnet.insight.subject import Subject, subject_of
from glassnet.plot import style
from glassnet.plot.rulers import log_axis
from glassnet.plot.style import drawing

_MOST_POINTS = 1500
_WEAKEST = 4
_CHANCE: Any = {"color": style.GREY, "linewidth": 0.9, "linestyle": (0, (2, 3)), "zorder": 1}


@drawing
def confusion(model: Any, x: Any = None, y: Any = None, *, ax: Axes | None = None, **naming: Any) -> Axes:
    """How many rows of each class were predicted as each class. Right answers are blue, and mistakes orange."""
    subject = subject_of(model, x, y, **naming)
    found = performance.confusion(subject)
    counts, count = found.counts, len(found.classes)
    ax = style.canvas(ax, 5.4, 4.1)
    _name_cells(ax, found)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    shades = np.sqrt(shares) * np.where(np.eye(*counts.shape), 1, -1)  # the root lets a few mistakes show
    ax.imshow(shades, style.SIGNED, vmin=-1, vmax=1, aspect="auto", interpolation="none")
    for (line, column), rows in np.ndenumerate(counts):
        if rows or count <= 6:
            text = f"{rows:,}" if count <= 8 or rows < 1000 else f"{rows / 1000:.0f}k"
            ink = "white" if abs(shades[line, column]) > 0.7 else "#222222"
            size = style.NORMAL if count <= 8 else 7.5
            ax.text(column, line, text, ha="center", va="center_baseline", fontsize=size, color=ink, in_layout=False)
    ax.hlines(np.arange(count - 1) + 0.5, -0.5, counts.shape[1] - 0.5, color="white", linewidth=1)
    ax.vlines(np.arange(counts.shape[1] - 1) + 0.5, -0.5, count - 0.5, color="white", linewidth=1)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    note = style.rows_note(subject) + ("; the classes with the most mistakes" if found.merged else "")
    return style.label(ax, "What is mistaken for what", "predicted class", "true class", note)


def _name_cells(ax: Axes, found: performance.Confusion) -> None:
    """Name the lines and the columns, and make room for every cell's count."""
    lines = [style.wrapped(name).split("\n") for name in found.predicted]
    names = style.LETTER * max(style.display_width(line) for name in lines for line in name)
    cell = max(0.07 + style.LINE * max(map(len, lines)), 0.03 + 0.07 * min(len(str(found.counts.max())), 4))
    cells = max(2.6, cell * len(lines))
    upright = names + 0.06 > cells / len(lines)
    width, height = style.inches(ax) / style.FILLED
    style.grow(ax, cells + names + 0.6 - width, cells + (names if upright else 0) + 1.1 - height)
    style.named_ticks(ax.xaxis, ["\n".join(name) for name in lines], rotation=90 if upright else 0)
    style.named_ticks(ax.yaxis, [style.wrapped(name) for name in found.classes])


@drawing
def roc(model: Any, x: Any = None, y: Any = None, *, ax: Axes | None = None, **naming: Any) -> Axes:
    """How many of a class's rows are found, against how many others are flagged, as the threshold falls."""
    subject = subject_of(model, x, y, **naming)
    found = performance.rankings(subject)
    ax = style.canvas(ax, 5.5, 5)
    ax.plot([0, 1], [0, 1], **_CHANCE)
    note = _curves(ax, subject, found, [(r.false_alarms, r.recall, r.auc) for r in found], "AUC")
    return style.label(ax, "ROC curve", "other rows flagged (false positive rate)", "rows found (recall)", note)


@drawing
def precision_recall(model: Any, x: Any = None, y: Any = None, *, ax: Axes | None = None, **naming: Any) -> Axes:
    """How many flagged rows are right, against how many of the class's rows are found."""
    subject = subject_of(model, x, y, **naming)
    found = performance.rankings(subject)
    ax = style.canvas(ax, 5.5, 5)
    if len(found) == 1:
        ax.axhline(found[0].share, **_CHANCE)
    note = _curves(ax, subject, found, [(r.recall, r.precision, r.average_precision) for r in found], "AP")
    return style.label(ax, "Precision and recall", "rows found (recall)", "flags that are right (precision)", note)


def _curves(
    ax: Axes, subject: Subject, found: list[performance.Ranking], curves: list[tuple[Any, Any, float]], area: str
) -> str:
    """Draw a curve for each class. If there are many, only the weakest have a colour. Returns the note."""
    many = len(subject.classes) > len(style.CLASS_COLORS)
    weakest = np.argsort([score for *_, score in curves], kind="stable")[:_WEAKEST].tolist()
    entries: list[tuple[Artist, str]] = []
    for place, (ranking, (across, up, score)) in enumerate(zip(found, curves, strict=True)):
        if many and place not in weakest:
            ax.plot(across, up, color=style.PALE, linewidth=0.7, zorder=1.5)
            continue
        slot = weakest.index(place) if many else ranking.number * (len(found) > 1)
        dashes: Any = style.DASHES[slot]
        (line,) = ax.plot(across, up, color=style.CLASS_COLORS[slot], linestyle=dashes, linewidth=1.7)
        entries.append((line, f"{ranking.label}: {area} {score:.3f}"))
    _unit_square(ax)
    style.legend(ax, entries)
    note = style.rows_note(subject)
    if many:
        among = f"the {len(found)} commonest" if len(found) < len(np.unique(subject.truth)) else len(found)
        return f"{note}; in colour, the weakest of {among} classes"
    return note + ("; each class against the rest" if len(found) > 1 else "")


def _unit_square(ax: Axes) -> None:
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.03))
    style.percentages(ax.xaxis)
    style.percentages(ax.yaxis)
    style.grid(ax)


@drawing
def calibration(model: Any, x: Any = None, y: Any = None, *, ax: Axes | None = None, **naming: Any) -> Axes:
    """Whether probabilities mean what they say: of the rows given 80%, about 80% should come true."""
    subject = subject_of(model, x, y, **naming)
    found = performance.calibration(subject)
    ax = style.canvas(ax, 5.5, 5)
    (ideal,) = ax.plot([0, 1], [0, 1], **_CHANCE)
    bars = ax.vlines(found.promised, found.low, found.high, color=style.BLUE, alpha=0.3, linewidth=3)
    (points,) = ax.plot(found.promised, found.observed, "o", color=style.BLUE, mec="white", ms=7, clip_on=False)
    _unit_square(ax)
    if (top := max(found.promised.max(), found.high.max())) < 0.7:
        ax.set(xlim=(-0.02 * top, 1.05 * top), ylim=(-0.02 * top, 1.05 * top))
        for axis in (ax.xaxis, ax.yaxis):
            style.plain_numbers(axis, 0, top)
            axis.set_major_formatter(lambda at, _: f"{100 * at:z.4g}%")
    across = f"probability given to {found.of}"
    style.label(ax, "Calibration", across, "how often it came true", style.rows_note(subject))
    style.legend(ax, [(points, "model"), (bars, "95% interval"), (ideal, "perfect")])
    return ax


@drawing
def predictions(
    model: Any, x: Any = None, y: Any = None, *, output: int = 0, ax: Axes | None = None, **naming: Any
) -> Axes:
    """Predicted against true values. With several targets, `output` says which, from 0."""
    subject = subject_of(model, x, y, **naming)
    performance.require_target(subject, output)
    rows = sample_rows(len(subject.truth), _MOST_POINTS)
    truth, said = subject.truth[rows, output], subject.outputs[rows, output]
    ax = style.canvas(ax, 5.5, 5)
    ends = min(truth.min(), said.min()), max(truth.max(), said.max())
    (ideal,) = ax.plot(ends, ends, **_CHANCE | {"zorder": 3})
    alpha = 0.35 if len(rows) > 300 else 0.7
    (points,) = ax.plot(truth, said, "o", color=style.BLUE, ms=3.8, markeredgewidth=0, alpha=alpha)
    knee = long_tail(subject.truth[:, output])
    knee = ends[0] if knee and ends[0] > 0 else knee
    for axis in (ax.xaxis, ax.yaxis):
        if knee:
            log_axis(axis, *ends, knee)
        else:
            style.plain_numbers(axis, *ends)
    style.grid(ax)
    note = style.rows_note(subject, len(rows)) + ("; on log scales" if knee else "")
    style.label(ax, "Predicted against true", f"true {subject.target}", f"predicted {subject.target}", note)
    style.legend(ax, [(points, "a row"), (ideal, "perfect")])
    return ax


@drawing
def errors(model: Any, x: Any = None, y: Any = None, *, output: int = 0, ax: Axes | None = None, **naming: Any) -> Axes:
    """How far off the predictions are: a histogram of predicted minus true, or for a long tail, over true."""
    subject = subject_of(model, x, y, **naming)
    misses, across = performance.errors(subject, output), f"predicted minus true {subject.target}"
    truth, said, perfect = subject.truth[:, output], subject.outputs[:, output], 0
    knee = long_tail(truth) and float(np.median(np.abs(misses)) / 2)
    if knee and min(truth.min(), said.min()) > 0:
        misses, across, perfect = said / truth, f"predicted over true {subject.target}", 1
        knee = float(misses.min())
    edges = np.linspace(*central_range(np.arcsinh(misses / knee) if knee else misses), _bars_for(len(misses)) + 1)
    if knee:
        edges = np.sinh(edges) * knee
        edges[[0, -1]] += np.abs(edges[[0, -1]]) * [-1e-9, 1e-9]  # so that rounding leaves no row outside
    ax = style.canvas(ax)
    counted = np.sum(ax.hist(misses, edges.tolist(), color=style.BLUE, edgecolor="white", lw=0.5)[0])
    ax.axvline(perfect, **_CHANCE)
    if knee:
        log_axis(ax.xaxis, edges[0], edges[-1], knee)
    else:
        style.plain_numbers(ax.xaxis, edges[0], edges[-1])
    style.whole_numbers(ax.yaxis)
    style.grid(ax, "y")
    note = style.rows_note(subject) + ("; on a log scale" if knee else "")
    note += f"; {len(misses) - counted:,.0f} beyond the ends" if counted < len(misses) else ""
    return style.label(ax, "The errors", across, "rows", note)


def _bars_for(rows: int) -> int:
    return int(np.clip(rows**0.5, 5, 40))


@drawing
def recall(model: Any, x: Any = None, y: Any = None, *, most: int = 15, ax: Axes | None = None, **naming: Any) -> Axes:
    """The share of each class's rows that are predicted right, weakest first."""
    subject = subject_of(model, x, y, **naming)
    every = performance.recalls(subject)
    names = list(every)[:most]
    ax = style.bars(ax, names, [every[name] for name in names])
    ax.set_xlim(0, 1)
    style.percentages(ax.xaxis)
    note = style.rows_note(subject) + (f"; {len(names)} of {len(every):,} classes" if len(names) < len(every) else "")
    return style.label(ax, "The hardest classes", "rows predicted right (recall)", "true class", note)
