"""What the columns do: how predictions move along one or two of them. In a grid, NaN stands for an empty cell."""

from dataclasses import dataclass

import numpy as np

from glassnet.errors import InputError
from glassnet.insight.sampling import sample_rows
from glassnet.insight.spread import central_range, long_tail
from glassnet.insight.subject import Subject, Variable

MOST_CATEGORIES = 12
FEW_VALUES = 8
_TRIED_CATEGORIES = 200
_ROWS = 150
_SURFACE_PREDICTIONS = 30_000
_DAY = 86_400.0


@dataclass(frozen=True)
class Effect:
    """`outputs[i, j]` is the prediction for sampled row j, with the column set to `grid[i]`."""

    variable: Variable
    grid: np.ndarray
    outputs: np.ndarray


@dataclass(frozen=True)
class Surface:
    """`outputs[i, j]` is the prediction at `grids[0][j]` and `grids[1][i]`, averaged over `rows` rows."""

    variables: tuple[Variable, Variable]
    grids: tuple[np.ndarray, np.ndarray]
    outputs: np.ndarray
    rows: int


def require_rows(subject: Subject) -> None:
    if not len(subject.matrix):
        raise InputError("This needs some rows: give x.")


def effect(subject: Subject, column: str | int) -> Effect:
    """Set one column to each of a range of values, in some rows that otherwise stay as they are.

    Of a date, only the level moves: each row keeps its own hour, weekday and season.
    """
    require_rows(subject)
    variable = subject.variable(column)
    if variable.axis == "category":
        return _of_categories(subject, variable)
    distinct = np.unique(variable.values)
    few = 1 <= np.count_nonzero(~np.isnan(distinct)) <= FEW_VALUES  # what the model says between them means nothing
    return _along(subject, variable, distinct if few else _grid(variable, 40, margin=0))


def cycle_effect(subject: Subject, column: str | int, cycle: str) -> Effect:
    """Move each row round one cycle of a date, at its own level and its own place in the other cycles.

    The grid holds hours from 0, weekdays from Monday as 0, or days of the year from 0.
    """
    variable = subject.variable(column)
    if cycle not in variable.cycles:
        known = ", ".join(map(repr, variable.cycles)) or "none"
        raise InputError(f'The model follows no cycle {cycle!r} in "{variable.name}". It follows: {known}.')
    seconds = _present(variable)
    if cycle == "time of day":
        own, unit = seconds % _DAY / 3600, 3600.0
        grid = np.unique(np.floor(own * 2) / 2)
    elif cycle == "day of week":
        own, unit = (seconds // _DAY + 3) % 7, _DAY
        grid = np.unique(own)
    else:
        days = (seconds // _DAY).astype(np.int64).astype("datetime64[D]")
        own, unit = (days - days.astype("datetime64[Y]")).astype(np.float64), _DAY
        grid = np.unique(np.minimum(own // 7, 51) * 7 + 3)
    chosen = sample_rows(len(seconds), _ROWS)
    matrix = subject.matrix[np.flatnonzero(~variable.gaps)[chosen]]
    moved, outputs = np.isin(variable.parts, ("cycle", "is")), []
    for place in grid:
        shift = place - own[chosen]
        shift = 7 * np.round(shift / 7) if cycle == "time of year" else shift  # whole weeks keep the weekday
        matrix[:, variable.places[moved]] = variable.encode(seconds[chosen] + shift * unit)[:, moved]
        outputs.append(subject.predict(matrix))
    return Effect(variable, grid, np.array(outputs))


def has_level(variable: Variable) -> bool:
    """False for a date of which the model follows only the cycles."""
    return not variable.cycles or "value" in variable.parts


def _along(subject: Subject, variable: Variable, grid: np.ndarray) -> Effect:
    matrix = subject.matrix[sample_rows(len(subject.matrix), _ROWS)]
    outputs = [subject.predict(_set(matrix, variable, *each)) for each in zip(grid, variable.encode(grid), strict=True)]
    return Effect(variable, grid, np.array(outputs))


def _set(matrix: np.ndarray, variable: Variable, value: float, inputs: np.ndarray) -> np.ndarray:
    """The rows with the column set to this value. Steps of a grid would beat against a date's cycles, so those stay."""
    moved = np.isin(variable.parts, ("value", "missing")) if variable.cycles and value == value else slice(None)
    matrix = matrix.copy()
    matrix[:, variable.places[moved]] = inputs[moved]
    return matrix


def _of_categories(subject: Subject, variable: Variable) -> Effect:
    """A few values stay in their natural order. Of many, those that move most rows furthest, highest first."""
    codes, counts = np.unique(variable.values[~np.isnan(variable.values) | variable.gaps], return_counts=True)
    if not len(codes):
        raise _nothing_to_draw(variable)
    if len(codes) <= MOST_CATEGORIES:
        return _along(subject, variable, np.array(sorted(codes, key=lambda code: _natural(variable, code))))
    common = np.argsort(-counts, kind="stable")[:_TRIED_CATEGORIES]
    found, counts = _along(subject, variable, codes[common]), counts[common]
    means = found.outputs.mean(axis=1)
    moves = counts * ((means - np.average(means, axis=0, weights=counts)) ** 2).sum(axis=1)
    kept = np.argsort(-moves, kind="stable")[:MOST_CATEGORIES]
    leading = subject.positive if len(subject.classes) == 2 else np.ptp(means, axis=0).argmax()
    kept = kept[np.argsort(-means[kept, leading], kind="stable")]
    return Effect(variable, found.grid[kept], found.outputs[kept])


def surface(subject: Subject, across: str | int, up: str | int) -> Surface:
    require_rows(subject)
    variables = subject.variable(across), subject.variable(up)
    if variables[0] is variables[1]:
        raise InputError(f'A surface needs two different columns, but both are "{variables[0].name}".')
    alone = len(subject.variables) == 2
    across_grid, up_grid = (
        _of_categories(subject, each).grid if each.axis == "category" else _grid(each, 160 if alone else 36, 0.06)
        for each in variables
    )
    most = min(_SURFACE_PREDICTIONS // (len(across_grid) * len(up_grid)), 100)
    if alone:
        most = 12 if any(each.cycles for each in variables) else 1
    rows = subject.matrix[sample_rows(len(subject.matrix), most)]
    points = zip(across_grid, variables[0].encode(across_grid), strict=True)
    line = np.concatenate([_set(rows, variables[0], *point) for point in points])
    outputs = [
        subject.predict(_set(line, variables[1], *point)).reshape(len(across_grid), len(rows), -1).mean(axis=1)
        for point in zip(up_grid, variables[1].encode(up_grid), strict=True)
    ]
    return Surface(variables, (across_grid, up_grid), np.array(outputs), len(rows))


def most_telling(subject: Subject, ranked: list[str], count: int) -> list[str]:
    """The first of these columns that can be drawn. Numbers with several values come first, as they draw best."""
    drawable = [each for each in map(subject.variable, ranked) if not np.isnan(each.values).all() and has_level(each)]
    distinct = {each.name: len(np.unique(each.values)) for each in drawable}
    names = [name for name in distinct if distinct[name] > 1]
    smooth = [name for name in names[: 2 * count] if subject.variables[name].axis == "number" and distinct[name] > 4]
    return [*smooth, *(name for name in names if name not in smooth)][:count]


def _present(variable: Variable) -> np.ndarray:
    if not len(present := variable.values[~np.isnan(variable.values)]):
        raise _nothing_to_draw(variable)
    return present


def _nothing_to_draw(variable: Variable) -> InputError:
    return InputError(f'Column "{variable.name}" has no value in these rows, so there is nothing to draw.')


def knee_of(variable: Variable) -> float | None:
    """For a long-tailed column, where its axis turns logarithmic."""
    return long_tail(_present(variable)) if variable.axis == "number" else None


def _grid(variable: Variable, points: int, margin: float) -> np.ndarray:
    """Even steps along the column's axis, leaving out any values that are far from the rest. Then any gap."""
    knee, present = knee_of(variable), _present(variable)
    low, high = central_range(np.arcsinh(present / knee) if knee else present)
    spare = (high - low) * (margin and max(margin, 0.4 / max(len(np.unique(present)) - 1, 1)))
    steps = np.linspace(low - spare, high + spare, points)
    steps = np.sinh(steps) * knee if knee else steps
    return np.append(steps, np.nan) if variable.gaps.any() else steps


def _natural(variable: Variable, code: float) -> tuple[bool, float, str]:
    label = "" if np.isnan(code) else variable.labels[int(code)]
    return not label, (int(label) if label.isdecimal() and len(label) < 16 else np.inf), label.casefold()
