"""The prediction over two columns, with the rows on top."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import AsinhNorm, LinearSegmentedColormap, Normalize, to_rgba_array

from glassnet.errors import InputError
from glassnet.insight import effects
from glassnet.insight.importance import importance
from glassnet.insight.sampling import sample_rows
from glassnet.insight.spread import long_tail
from glassnet.insight.subject import Subject, subject_of
from glassnet.plot import style
from glassnet.plot.rulers import GAP, STRIP, Ruler, log_ticks
from glassnet.plot.style import drawing

_MOST_POINTS = 600
_PIXELS = 320
_RARE_SHARE = 0.15
_CHANCE = LinearSegmentedColormap.from_list("chance", ["#FBFAFD", "#A99BC9", "#4B3580"])


@drawing
def surface(
    model: Any,
    x: Any = None,
    y: Any = None,
    columns: Sequence[str | int] | None = None,
    *,
    ax: Axes | None = None,
    **naming: Any,
) -> Axes:
    """The decision regions or the predicted value over two columns, by default important ones, with the rows on top.

    Where one of two classes is rare or wins nowhere, it shows the probability instead.
    """
    subject = subject_of(model, x, y, **naming)
    if columns is None:
        columns = (0, 1) if len(subject.variables) == 2 else _telling(subject)
    if isinstance(columns, str) or len(columns) != 2:
        raise InputError(f"columns must be two names or positions, not {columns!r}.")
    found = effects.surface(subject, *columns)
    ax, rulers = style.canvas(ax, 6.5, 5.2), list(map(Ruler, found.variables, found.grids))
    rulers[1].mark(ax.yaxis)
    rulers[0].mark(ax.xaxis)
    rare = _rare_class(subject)
    rows, points, jittered = _dots(subject, rulers, rare)
    picture: Any = {"origin": "lower", "aspect": "auto", "interpolation": "none"}
    picture["extent"] = [*rulers[0].limits, *rulers[1].limits]

    entries, title = [], "The predicted surface"
    if not subject.classes:
        _amounts(ax, subject, _enlarged(found.outputs[:, :, :1], rulers)[:, :, 0], rows, points, picture)
    elif len(subject.classes) == 2 and (rare is not None or not np.ptp(found.outputs.argmax(axis=2))):
        sought, title = subject.positive if rare is None else rare, "The predicted probability"
        entries = _chances(ax, subject, _enlarged(found.outputs, rulers)[:, :, sought], sought, rows, points, picture)
    else:
        entries, title = _regions(ax, subject, found.outputs, rulers, rows, points, picture), "Decision regions"
    ax.set(xlim=rulers[0].limits, ylim=rulers[1].limits)

    notes = [style.rows_note(subject, len(rows))] if len(rows) else []
    if rare is not None and len(subject.matrix) > _MOST_POINTS:
        notes.append(f'with more than its share of "{subject.classes[rare]}"')
    notes += ["jittered"] if jittered else []
    notes += ["other columns averaged out"] if len(subject.variables) > 2 else []
    style.label(ax, title, rulers[0].name, rulers[1].name, "; ".join(notes))
    if entries:
        style.legend(ax, entries)
    return ax


def _telling(subject: Subject) -> list[str]:
    names = effects.most_telling(subject, list(importance(subject).columns), 2)
    if len(names) < 2:
        raise InputError(f"This picture needs 2 columns whose values vary, but these rows have {len(names)}.")
    return names


def _rare_class(subject: Subject) -> int | None:
    if len(subject.classes) != 2 or subject.labelled is None:
        return None
    counts = np.bincount(subject.truth, minlength=2)
    return int(counts.argmin()) if 0 < counts.min() < _RARE_SHARE * counts.sum() else None


def _dots(subject: Subject, rulers: list[Ruler], rare: int | None) -> tuple[np.ndarray, np.ndarray, bool]:
    """The rows to draw, all of which lie in the picture; their (rows, 2) places; and whether those are jittered."""
    places = np.transpose([ruler.places(ruler.variable.values, ruler.variable.gaps) for ruler in rulers])
    inside = np.flatnonzero(~np.isnan(places).any(axis=1) & (subject.labelled is not None))
    rows = inside[sample_rows(len(inside), _MOST_POINTS)]
    if rare is not None:
        sought = inside[subject.truth[inside] == rare]
        rows = np.union1d(rows[subject.truth[rows] != rare], sought[sample_rows(len(sought), _MOST_POINTS // 4)])
    points, jittered = places[rows], False
    for side, ruler in enumerate(rulers):
        in_strip = ruler.variable.gaps[rows] & ruler.has_strip
        steps = np.where(in_strip, STRIP * np.ptp(ruler.span), _spacing(points[~in_strip, side]))
        points[:, side] += np.random.default_rng(side).uniform(-0.3, 0.3, len(rows)) * steps
        jittered = jittered or bool(steps.any())
    return rows, points, jittered


def _spacing(positions: np.ndarray) -> float:
    """The step between values, if they are so few that rows would hide each other; else 0."""
    distinct = np.unique(positions)
    return float(np.diff(distinct).min()) if 1 < len(distinct) <= min(20, len(positions) / 4) else 0.0


def _enlarged(outputs: np.ndarray, rulers: list[Ruler]) -> np.ndarray:
    """Fill in between the grid's points, so that the borders of the regions are smooth. A gap is NaN."""
    for axis, ruler in zip((1, 0), rulers, strict=True):
        if ruler.is_categorical:
            continue
        lines, count = np.moveaxis(outputs, axis, 0), len(ruler.grid) - ruler.has_strip
        weights = np.maximum(1 - np.abs(np.linspace(0, count - 1, _PIXELS)[:, None] - np.arange(count)), 0)
        parts = [np.tensordot(weights, lines[:count], 1)]
        if ruler.has_strip:
            parts += [np.full((round(GAP * _PIXELS), *lines.shape[1:]), np.nan)]
            parts += [np.repeat(lines[-1:], round(STRIP * _PIXELS), axis=0)]
        outputs = np.moveaxis(np.concatenate(parts), 0, axis)
    return outputs


def _regions(
    ax: Axes, subject: Subject, outputs: np.ndarray, rulers: list[Ruler], rows: np.ndarray, points: np.ndarray,
    picture: Any,
) -> list[tuple[Artist, str]]:  # fmt: skip
    winners, areas = np.unique(outputs.argmax(axis=2), return_counts=True)
    outputs = _enlarged(outputs[:, :, winners], rulers)  # only the classes that win somewhere are worth enlarging
    truth = subject.truth[rows] if len(rows) else rows
    commonest = np.argsort(-np.bincount(truth, minlength=len(subject.classes)), kind="stable")
    slots = style.class_slots(list(dict.fromkeys([*winners[np.argsort(-areas)], *commonest])), len(subject.classes))
    inks = to_rgba_array([style.CLASS_COLORS[slots[at]] if at in slots else style.PALE for at in winners])[:, :3]
    strength = np.nan_to_num(0.16 + 0.22 * outputs.max(axis=2, keepdims=True))
    ax.imshow(1 - strength * (1 - inks[outputs.argmax(axis=2)]), **picture)
    return style.scatter_classes(ax, points, truth, slots, subject.classes, 4.8 if len(rows) > 200 else 6)


def _chances(
    ax: Axes, subject: Subject, chances: np.ndarray, sought: int, rows: np.ndarray, points: np.ndarray, picture: Any
) -> list[tuple[Artist, str]]:
    image = ax.imshow(chances, _CHANCE, **picture)
    bar = style.color_bar(ax, image, f'probability of "{subject.classes[sought]}"')
    bar.ax.yaxis.set_major_formatter(lambda at, _: f"{100 * at:z.4g}%")
    if not len(rows):
        return []
    return style.scatter_classes(ax, points, subject.truth[rows], {0: 0, 1: 1}, subject.classes, 4.4)


def _amounts(ax: Axes, subject: Subject, said: np.ndarray, rows: np.ndarray, points: np.ndarray, picture: Any) -> None:
    truth = subject.truth[rows, 0] if len(rows) else rows
    shown = np.append(np.nanquantile(said, [0, 1]), np.quantile(truth, [0.02, 0.98]) if len(rows) else [])
    low, high, knee = shown.min(), shown.max(), long_tail(subject.truth[:, 0]) if len(rows) else None
    colors: Any = {"cmap": style.AMOUNT, "norm": AsinhNorm(knee, low, high) if knee else Normalize(low, high)}
    image = ax.imshow(said, **colors, **picture)
    if min(said.shape) >= _PIXELS and np.nanmin(said) < np.nanmax(said):
        heights = np.arcsinh(said / knee) if knee else said
        ax.contour(heights, 7, extent=picture["extent"], colors="white", linewidths=0.6, linestyles="-", zorder=0.5)
    ax.scatter(points[:, 0], points[:, 1], s=15, c=truth, edgecolors="#22262B", linewidths=0.25, **colors)
    bar = style.color_bar(ax, image, subject.target + (" (dots are true)" if len(rows) else ""))
    if knee:
        ticks, labels = log_ticks(low, high, knee)
        bar.set_ticks(ticks, labels=labels)
        bar.minorticks_off()
