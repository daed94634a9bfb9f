"""Pictures of what the columns do."""

import calendar
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from glassnet.errors import InputError
from glassnet.insight import effects
from glassnet.insight.explanation import Explanation, explain
from glassnet.insight.importance import Importance
from glassnet.insight.importance import importance as measure_importance
from glassnet.insight.subject import Subject, Variable, fitted, subject_of
from glassnet.nn.network import Network
from glassnet.plot import style
from glassnet.plot.rulers import Ruler
from glassnet.plot.style import Entries, drawing

_CYCLE_TICKS = {
    "time of day": ([0, 6, 12, 18, 24], ["0:00", "6:00", "12:00", "18:00", "24:00"]),
    "day of week": (list(range(7)), list(calendar.day_abbr)),
    "time of year": ([0, 59, 120, 181, 243, 304], calendar.month_abbr[1::2]),
}


@drawing
def importance(
    model: Any, x: Any = None, y: Any = None, *, most: int = 15, ax: Axes | None = None, **naming: Any
) -> Axes:
    """How much worse the model gets when one column is shuffled. Without `y`, how far its predictions move.

    Grey columns cannot be told from noise. Given its own training table, an estimator is judged by a smaller refit.
    """
    found = model if isinstance(model, Importance) else _importance(model, x, y, naming)
    names, noise = list(found.columns)[:most], found.noise
    ax = style.bars(ax, names, [found.columns[name] for name in names])
    notes = [f"the top {len(names)} of {len(found.columns):,} columns"] if len(names) < len(found.columns) else []
    notes.append(f"measured on {found.rows:,} {found.basis}")
    style.label(ax, "Which columns matter", f"{found.measure} when shuffled", "column", "; ".join(notes))
    if found.ranges:
        low, high = np.transpose([found.ranges[name] for name in names])
        entries: Entries = [(ax.hlines(range(len(names)), low, high, color="#222222", linewidth=1), "95% range")]
        greyed = [place for place, name in enumerate(names) if name in noise]
        for place in greyed:
            ax.patches[place - len(names)].set_color(style.PALE)
            ax.get_yticklabels()[place].set(color=style.GREY, fontstyle="italic")
        if greyed:
            entries.append((ax.patches[greyed[0] - len(names)], "may be noise"))
        style.legend(ax, entries)
    return ax


def _importance(model: Any, x: Any, y: Any, naming: dict[str, Any]) -> Importance:
    if isinstance(model, Network | Subject) or x is None or y is None or naming:
        return measure_importance(subject_of(model, x, y, **naming))
    from glassnet.insight.fair_importance import fair_importance  # Polars comes with these
    from glassnet.insight.scored import Scored

    return fair_importance(Scored.of(fitted(model), x, y))


@drawing
def explanation(
    model: Any, x: Any = None, row: int = 0, *, most: int = 12, ax: Axes | None = None, **options: Any
) -> Axes:
    """How much each column pushed one prediction. Give an Explanation, or the arguments of `gn.explain`."""
    found = model if isinstance(model, Explanation) else explain(model, x, row, **options)
    lines = found.largest(most)
    names = [f"{name} = {style.short(cell, 60)}" if cell else name for name, cell, _ in lines]
    ax = style.bars(ax, names, [push for *_, push in lines])
    note = f"from {found.spell(found.average)} on average to {found.spell(found.value)} for this row"
    return style.label(ax, "Why this prediction", f"push on the {found.explained}", "column", note)


@drawing
def effect(
    model: Any,
    x: Any = None,
    column: str | int | None = None,
    *,
    cycle: str | None = None,
    ax: Axes | None = None,
    **naming: Any,
) -> Axes:
    """How the prediction moves with one column, by default the most important, while the others stay as they are.

    Of a date it shows the level over time, or one `cycle`: "time of day", "day of week" or "time of year".
    """
    subject = subject_of(model, x, **naming)
    if column is None:
        ranked = map(subject.variable, measure_importance(subject).columns)
        column = next((each.name for each in ranked if not each.gaps.all()), 0)
    variable = subject.variable(column)
    if cycle is not None or not effects.has_level(variable):
        return _cycle(subject, variable, cycle or variable.cycles[-1], ax)
    if variable.axis == "words":
        return _words(subject, variable, ax)

    found = effects.effect(subject, column)
    ruler = Ruler(variable, found.grid)
    ax, places = style.canvas(ax, 6.5 if ruler.is_categorical else 6, 4.4), ruler.places(found.grid)
    ruler.mark(ax.yaxis if ruler.is_categorical else ax.xaxis)
    entries, notes = _outputs(ax, subject, found, places, sideways=ruler.is_categorical)
    if variable.gaps.any():
        notes.append(f"empty in {variable.gaps.sum():,} of {len(variable.gaps):,} rows")
    if ruler.is_categorical:
        ax.set_ylim(ruler.limits[::-1])
        if (drawn := np.count_nonzero(~np.isnan(found.grid))) < len(variable.labels):
            notes.append(f"the {drawn} of its {len(variable.labels):,} values that matter most in these rows")
        style.label(ax, f"The effect of {variable.name}", _said(subject), variable.name, "; ".join(notes))
    else:  # a tick for every fortieth of the rows shows where the data is
        marks = ruler.places(np.nanquantile(variable.values, np.linspace(0, 1, 41)))
        ax.vlines(marks, 0, 0.025, transform=ax.get_xaxis_transform(), color=style.GREY, linewidth=0.7)
        ax.set_xlim(ruler.limits + np.ptp(ruler.limits) * np.array([-0.03, 0.03]))
        title = f"The level over {variable.name}" if variable.cycles else f"The effect of {variable.name}"
        notes += ["its cycles are averaged out"] if variable.cycles else []
        style.label(ax, title, ruler.name, _said(subject), "; ".join(notes))
    style.legend(ax, entries)
    return ax


def _cycle(subject: Subject, variable: Variable, cycle: str, ax: Axes | None) -> Axes:
    found = effects.cycle_effect(subject, variable.name, cycle)
    ax = style.canvas(ax, 6, 4.4)
    entries, notes = _outputs(ax, subject, found, found.grid, sideways=False)
    ax.set_xticks(*_CYCLE_TICKS[cycle])
    style.label(ax, f"The effect of the {cycle}", f"{cycle}, from {variable.name}", _said(subject), "; ".join(notes))
    style.legend(ax, entries)
    return ax


def _outputs(
    ax: Axes, subject: Subject, found: effects.Effect, places: np.ndarray, *, sideways: bool
) -> tuple[Entries, list[str]]:
    """A line through the grid, and a dot for each category or for empty cells. Returns the legend and the notes."""
    means, apart = found.outputs.mean(axis=1), np.isnan(found.grid) | sideways
    slots = {subject.positive if subject.classes else 0: 0}
    if len(subject.classes) > 2:
        slots = style.class_slots(np.argsort(-np.ptp(means, axis=0)).tolist(), len(subject.classes))
    entries: Entries = []
    for output, slot in slots.items():
        color, mean = style.CLASS_COLORS[slot], means[:, output]
        dot: Any = {"marker": style.MARKERS[slot], "linestyle": "", "color": color, "mec": "white", "ms": 7}
        low, high = np.quantile(found.outputs[:, :, output], [0.25, 0.75], axis=1)
        if sideways:
            (line,) = ax.plot(mean, places + 0.35 * ((slot + 0.5) / len(slots) - 0.5), **dot)
        else:
            (line,) = ax.plot(places[~apart], mean[~apart], color=color, linestyle=style.DASHES[slot], linewidth=2)
            if (dotted := apart | (len(places) <= effects.FEW_VALUES + 1)).any():
                ax.plot(places[dotted], mean[dotted], **dot)
        entries.append((line, subject.classes[output] if len(slots) > 1 else "average"))
        if len(slots) == 1:
            shade: Any = {"color": color, "alpha": 0.18}
            band: Artist = (ax.hlines if sideways else ax.vlines)(places[apart], low[apart], high[apart], lw=7, **shade)
            if not sideways:
                band = ax.fill_between(places[~apart], low[~apart], high[~apart], lw=0, **shade)
            entries.append((band, "middle half of the rows"))

    answer = ax.xaxis if sideways else ax.yaxis
    style.plain_numbers(answer, *answer.get_view_interval())
    if sideways:
        ax.locator_params(axis="x", nbins=4)
    if subject.classes:
        answer.set_major_formatter(lambda at, _: f"{100 * at:z.4g}%")
    style.grid(ax)
    notes = [f"averaged over {found.outputs.shape[1]:,} rows"]
    return entries, notes + (
        [f"the {len(slots)} classes that move most"] if 2 < len(slots) < len(subject.classes) else []
    )


def _said(subject: Subject) -> str:
    if len(subject.classes) == 2:
        return f'probability of "{subject.classes[subject.positive]}"'
    return "probability" if subject.classes else f"predicted {subject.target}"


def _words(subject: Subject, variable: Variable, ax: Axes | None) -> Axes:
    from glassnet.insight.word_effects import word_effects

    output = None if len(subject.classes) > 2 else subject.positive if subject.classes else 0
    found = sorted(word_effects(subject, variable, output, {*variable.labels})[:16], key=lambda each: -each.push)
    if not found:
        raise InputError(f'These rows hold no word of "{variable.name}" that the model has learned from.')
    names = [f"{each.word}: {subject.classes[each.output]}" if output is None else each.word for each in found]
    ax = style.bars(ax, names, [each.push for each in found])
    across = "change in that class's probability" if output is None else f"change in {_said(subject)}"
    note = "each was taken out of rows that hold it"
    return style.label(ax, f"Which words of {variable.name} matter", across, "word", note)
