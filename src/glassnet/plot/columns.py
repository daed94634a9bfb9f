"""Pictures of what the columns do."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.dates import AutoDateFormatter, AutoDateLocator, date2num

from glassnet.errors import InputError
from glassnet.insight import effects
from glassnet.insight.effects import Importance
from glassnet.insight.explanation import Explanation, explain
from glassnet.insight.sampling import sample_rows
from glassnet.insight.subject import Subject, Variable, subject_of
from glassnet.plot import style
from glassnet.plot.style import drawing

_MOST_POINTS = 600
_PIXELS = 320


@drawing
def importance(
    model: Any, x: Any = None, y: Any = None, *, most: int = 15, ax: Axes | None = None, **naming: Any
) -> Axes:
    """How much worse the model gets when one column is shuffled. Without `y`, how far its predictions move."""
    found = model if isinstance(model, Importance) else effects.importance(subject_of(model, x, y, **naming))
    names = list(found.columns)[:most]
    ax = style.bars(ax, [style.short(name, 26) for name in names], [found.columns[name] for name in names])
    note = f"the top {len(names)} of {len(found.columns):,} columns; " if len(names) < len(found.columns) else ""
    across = f"{found.measure} when shuffled"
    return style.label(ax, "Which columns matter", across, "column", f"{note}measured on {found.rows:,} rows")


@drawing
def explanation(
    model: Any, x: Any = None, row: int = 0, *, most: int = 12, ax: Axes | None = None, **options: Any
) -> Axes:
    """How much each column pushed one prediction. Give an Explanation, or the arguments of `gn.explain`."""
    found = model if isinstance(model, Explanation) else explain(model, x, row, **options)
    lines = found.largest(most)
    names = [style.short(name, 24) + (f" = {style.short(cell, 16)}" if cell else "") for name, cell, _ in lines]
    ax = style.bars(ax, names, [push for *_, push in lines])
    note = f"from {found.spell(found.average)} on average to {found.spell(found.value)} for this row"
    return style.label(ax, "Why this prediction", f"push on the {style.short(found.explained, 38)}", "column", note)


@drawing
def effect(
    model: Any, x: Any = None, column: str | int | None = None, *, ax: Axes | None = None, **naming: Any
) -> Axes:
    """How the prediction moves with one column, by default the most important, while the others stay as they are."""
    subject = subject_of(model, x, **naming)
    chosen = subject.variable(next(iter(effects.importance(subject).columns)) if column is None else column)
    if chosen.axis == "words":
        return _words(subject, chosen, ax)
    found = effects.effect(subject, _telling(subject, 1)[0] if column is None else column)
    variable, means = found.variable, found.outputs.mean(axis=1)
    sideways = variable.axis == "category"
    ax = style.canvas(ax, 6.5 if sideways else 6, 4.4)
    along, answer = (ax.yaxis, ax.xaxis) if sideways else (ax.xaxis, ax.yaxis)
    places = _scale(along, variable, found.grid)

    if len(subject.classes) > 2:
        slots = style.class_slots(np.argsort(-np.ptp(means, axis=0)).tolist(), len(subject.classes))
        said = "probability"
    else:
        slots = {subject.positive if subject.classes else 0: 0}
        said = f"predicted {style.short(subject.target)}"
        said = f'probability of "{style.short(subject.classes[subject.positive], 20)}"' if subject.classes else said
    entries: list[tuple[Artist, str]] = []
    for output, slot in slots.items():
        color, dashes = style.CLASS_COLORS[slot], style.DASHES[slot]
        if sideways:
            nudge = 0.35 * ((slot + 0.5) / len(slots) - 0.5)
            (line,) = ax.plot(means[:, output], places + nudge, style.MARKERS[slot], color=color, mec="white", ms=7)
        else:
            (line,) = ax.plot(places, means[:, output], color=color, linestyle=dashes, linewidth=2)
        entries.append((line, style.short(subject.classes[output]) if len(slots) > 1 else "average"))
        if len(slots) == 1:
            low, high = np.quantile(found.outputs[:, :, output], [0.25, 0.75], axis=1)
            shade: Any = {"color": color, "alpha": 0.18, "linewidth": 7 * sideways}
            band = ax.hlines(places, low, high, **shade) if sideways else ax.fill_between(places, low, high, **shade)
            entries.append((band, "middle half of the rows"))

    if sideways:
        ax.set_ylim(len(places) - 0.5, -0.5)
    else:  # a tick for every fortieth of the rows shows where the data is
        marks = _positions(variable, found.grid, np.nanquantile(variable.values, np.linspace(0, 1, 41)))
        ax.vlines(marks, 0, 0.025, transform=ax.get_xaxis_transform(), color=style.GREY, linewidth=0.7)
        ax.set_xlim(places[0], places[-1])
    style.plain_numbers(answer, *answer.get_view_interval())
    if subject.classes:
        answer.set_major_formatter(lambda at, _: f"{100 * at:z.4g}%")
    style.grid(ax)
    style.legend(ax, entries)

    notes = [f"averaged over {found.outputs.shape[1]:,} rows"]
    if 2 < len(slots) < len(subject.classes):
        notes.append(f"the {len(slots)} classes that move most")
    if len(places) < len(variable.labels):
        notes.append(f"{len(places)} of {len(variable.labels):,} values")
    name = style.short(variable.name)
    across, up = (said, name) if sideways else (name, said)
    return style.label(ax, f"The effect of {name}", across, up, "; ".join(notes))


def _words(subject: Subject, variable: Variable, ax: Axes | None) -> Axes:
    from glassnet.insight.word_effects import word_effects

    output = None if len(subject.classes) > 2 else subject.positive if subject.classes else 0
    found = sorted(word_effects(subject, variable, output, {*variable.labels})[:16], key=lambda each: -each.push)
    if not found:
        raise InputError(f'These rows hold no word of "{variable.name}" that the model has learned from.')
    names = [style.short(each.word, 20) for each in found]
    if output is None:
        names = [
            f"{name}: {style.short(subject.classes[each.output], 16)}" for name, each in zip(names, found, strict=True)
        ]
    ax = style.bars(ax, names, [each.push for each in found])
    said = "that class's probability" if output is None else f"predicted {style.short(subject.target)}"
    said = (
        f'probability of "{style.short(subject.classes[output], 20)}"'
        if subject.classes and output is not None
        else said
    )
    return style.label(
        ax,
        f"Which words of {style.short(variable.name)} matter",
        f"change in {said}",
        "word",
        "each was taken out of rows that hold it",
    )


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
    """The decision regions or the predicted value over two columns, by default important ones, with the rows on top."""
    subject = subject_of(model, x, y, **naming)
    if columns is None:
        columns = (0, 1) if len(subject.variables) == 2 else _telling(subject, 2)
    if isinstance(columns, str) or len(columns) != 2:
        raise InputError(f"columns must be two names or positions, not {columns!r}.")
    found = effects.surface(subject, *columns)
    ax = style.canvas(ax, 6.5, 5.2)
    rows = sample_rows(len(subject.matrix), _MOST_POINTS if subject.labelled else 0)

    outputs, extent, points, scatter = found.outputs, [], [], []
    if subject.classes:  # only the classes that win somewhere are worth enlarging
        winners, areas = np.unique(outputs.argmax(axis=2), return_counts=True)
        outputs = outputs[:, :, winners]
    for side, (axis, variable, grid) in enumerate(zip((ax.xaxis, ax.yaxis), found.variables, found.grids, strict=True)):
        places, spare = _scale(axis, variable, grid), 0.5 * (variable.axis == "category")
        extent += [places[0] - spare, places[-1] + spare]
        at = _positions(variable, grid, variable.values[rows])
        scatter.append(_spacing(at))
        points.append(at + np.random.default_rng(side).uniform(-0.3, 0.3, len(rows)) * scatter[-1])
        outputs = outputs if spare else _enlarge(outputs, 1 - side)
    picture: Any = {"extent": extent, "origin": "lower", "aspect": "auto", "interpolation": "none"}

    if subject.classes:
        truth = subject.truth[rows] if len(rows) else rows
        commonest = np.argsort(-np.bincount(truth, minlength=len(subject.classes)), kind="stable")
        ranked = list(dict.fromkeys([*winners[np.argsort(-areas)], *commonest]))
        slots = style.class_slots(ranked, len(subject.classes))
        inks = to_rgba_array([style.CLASS_COLORS[slots[at]] if at in slots else style.PALE for at in winners])[:, :3]
        strength = 0.16 + 0.22 * outputs.max(axis=2, keepdims=True)
        ax.imshow(1 - strength * (1 - inks[outputs.argmax(axis=2)]), **picture)
        style.legend(
            ax,
            style.scatter_classes(
                ax, np.transpose(points), truth, slots, subject.classes, 4.8 if len(rows) > 200 else 6
            ),
        )
    else:
        truth = subject.truth[rows, 0] if len(rows) else rows
        shown = np.append(np.quantile(outputs[:, :, 0], [0, 1]), np.quantile(truth, [0.02, 0.98]) if len(rows) else [])
        colors: Any = {"cmap": style.AMOUNT, "norm": Normalize(shown.min(), shown.max())}
        image = ax.imshow(outputs[:, :, 0], **colors, **picture)
        if min(outputs.shape[:2]) == _PIXELS and np.ptp(outputs[:, :, 0]):
            ax.contour(outputs[:, :, 0], 7, extent=extent, colors="white", linewidths=0.6, linestyles="-", zorder=0.5)
        ax.scatter(points[0], points[1], s=15, c=truth, edgecolors="#22262B", linewidths=0.25, **colors)
        style.color_bar(ax, image, style.short(subject.target, 22) + (" (dots are true)" if len(rows) else ""))
    ax.set(xlim=extent[:2], ylim=extent[2:])

    applies = {style.rows_note(subject, len(rows)): len(rows), "jittered": any(scatter)}
    notes = [note for note, so in (applies | {"other columns averaged out": len(subject.variables) > 2}).items() if so]
    title = "Decision regions" if subject.classes else "The predicted surface"
    across, up = (style.short(variable.name, 40) for variable in found.variables)
    return style.label(ax, title, across, up, "; ".join(notes))


def _telling(subject: Subject, count: int) -> list[str]:
    names = effects.most_telling(subject, effects.importance(subject), count)
    if len(names) < count:
        raise InputError(f"This picture needs {count} column(s) whose values vary, but these rows have {len(names)}.")
    return names


def _positions(variable: Variable, grid: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Where values lie on an axis. A category that is not on it has no place."""
    if variable.axis == "category":
        matches = values[:, None] == grid
        return np.where(matches.any(axis=1), matches.argmax(axis=1), np.nan)
    return values / 86_400 + date2num(np.datetime64(0, "s")) if variable.axis == "date" else values


def _spacing(positions: np.ndarray) -> float:
    """The step between values, if they are so few that rows would hide each other; else 0."""
    distinct = np.unique(positions[~np.isnan(positions)])
    return float(np.diff(distinct).min()) if 1 < len(distinct) <= min(20, len(positions) / 4) else 0.0


def _scale(axis: Axis, variable: Variable, grid: np.ndarray) -> np.ndarray:
    """Give an axis the ticks that suit a column. Returns where the grid lies on it."""
    if variable.axis == "category":
        names = [style.short(variable.labels[int(code)], 22) for code in grid]
        crowded = axis is axis.axes.xaxis and len(names) * max(map(style.display_width, names)) > 44
        style.named_ticks(axis, names, rotation=90 * crowded)
    elif variable.axis == "date":
        locator = AutoDateLocator(minticks=2, maxticks=5)
        axis.set_major_locator(locator)
        axis.set_major_formatter(AutoDateFormatter(locator))
    else:
        style.plain_numbers(axis, grid[0], grid[-1])
    return _positions(variable, grid, grid)


def _enlarge(values: np.ndarray, axis: int) -> np.ndarray:
    """Fill in between the grid's points, so that the borders of the regions are smooth."""
    count = values.shape[axis]
    weights = np.maximum(1 - np.abs(np.linspace(0, count - 1, _PIXELS)[:, None] - np.arange(count)), 0)
    return np.moveaxis(np.tensordot(weights, values, (1, axis)), 0, axis)
