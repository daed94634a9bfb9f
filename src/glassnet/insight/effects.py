"""What the columns do: how much each matters, and how predictions move along one or two of them."""

from dataclasses import dataclass

import numpy as np

from glassnet.errors import InputError
from glassnet.insight.sampling import sample_rows
from glassnet.insight.subject import Subject, Variable
from glassnet.model.metrics import log_loss

MOST_CATEGORIES = 12
_SHUFFLED_PREDICTIONS = 80_000
_SURFACE_PREDICTIONS = 30_000


@dataclass(frozen=True)
class Importance:
    """For each column, most important first: what shuffling it does, in `measure`, on this many `rows`."""

    columns: dict[str, float]
    measure: str
    rows: int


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


def importance(subject: Subject) -> Importance:
    """Shuffle each column among the rows. With answers, measure the harm; without, how far predictions move."""
    require_rows(subject)
    budget = int(np.clip(_SHUFFLED_PREDICTIONS // max(len(subject.variables), 1), 50, 2000))
    chosen = sample_rows(len(subject.matrix), budget)
    rows = np.tile(chosen, budget // len(chosen))  # a small table is shuffled several times
    matrix, order = subject.matrix[rows], np.random.default_rng(0).permutation(len(rows))
    before = subject.predict(matrix)

    def harm(outputs: np.ndarray) -> float:
        if subject.labelled is None:
            return float(np.abs(outputs - before).max(axis=1).mean())
        if subject.classes:
            return log_loss(subject.truth[rows], np.maximum(outputs, 1e-6))
        return float(np.hypot.reduce(outputs - subject.truth[rows], axis=None) / outputs.size**0.5)  # cannot overflow

    rises, base = {}, harm(before)
    for name, variable in subject.variables.items():
        kept = matrix[:, variable.places]
        matrix[:, variable.places] = kept[order]
        rises[name] = harm(subject.predict(matrix)) - base
        matrix[:, variable.places] = kept
    measure = "rise in log-loss" if subject.classes else "rise in RMSE"
    ranked = dict(sorted(rises.items(), key=lambda pair: -pair[1]))
    return Importance(ranked, "change in prediction" if subject.labelled is None else measure, len(chosen))


def effect(subject: Subject, column: str | int) -> Effect:
    """Set one column to each of a range of values, in some rows that otherwise stay as they are."""
    require_rows(subject)
    variable = subject.variable(column)
    grid = _grid(variable, 60 if variable.axis == "date" else 40, margin=0)
    matrix = subject.matrix[sample_rows(len(subject.matrix), 150)]
    outputs = []
    for inputs in variable.encode(grid):
        matrix[:, variable.places] = inputs
        outputs.append(subject.predict(matrix))
    return Effect(variable, grid, np.array(outputs))


def surface(subject: Subject, across: str | int, up: str | int) -> Surface:
    require_rows(subject)
    variables = subject.variable(across), subject.variable(up)
    if variables[0] is variables[1]:
        raise InputError(f'A surface needs two different columns, but both are "{variables[0].name}".')
    alone = len(subject.variables) == 2
    grids = _grid(variables[0], 160 if alone else 36, 0.06), _grid(variables[1], 160 if alone else 36, 0.06)
    points = len(grids[0]) * len(grids[1])
    rows = sample_rows(len(subject.matrix), 1 if alone else min(_SURFACE_PREDICTIONS // points, 100))
    inputs = [variable.encode(grid) for variable, grid in zip(variables, grids, strict=True)]

    matrix = np.repeat(subject.matrix[rows], len(grids[0]), axis=0)
    matrix[:, variables[0].places] = np.tile(inputs[0], (len(rows), 1))
    lines = []
    for line in inputs[1]:
        matrix[:, variables[1].places] = line
        lines.append(subject.predict(matrix).reshape(len(rows), len(grids[0]), -1).mean(axis=0))
    return Surface(variables, grids, np.array(lines), len(rows))


def most_telling(subject: Subject, ranked: Importance, count: int) -> list[str]:
    """The most important columns that can be drawn. Numbers with several values come first, as they draw best."""
    distinct = {name: len(np.unique(v.values[~np.isnan(v.values)])) for name, v in subject.variables.items()}
    names = [name for name in ranked.columns if distinct[name] > 1]
    smooth = [name for name in names[: 3 * count] if subject.variables[name].axis != "category" and distinct[name] > 4]
    return [*smooth, *(name for name in names if name not in smooth)][:count]


def _grid(variable: Variable, points: int, margin: float) -> np.ndarray:
    """The commonest categories, or even steps across the values, leaving out any that are far from the rest."""
    present = variable.values[~np.isnan(variable.values)]
    if not len(present):
        raise InputError(f'Column "{variable.name}" has no value in these rows, so there is nothing to draw.')
    if variable.axis == "category":
        codes, counts = np.unique(present, return_counts=True)
        common = codes[np.argsort(-counts, kind="stable")[:MOST_CATEGORIES]]
        return np.array(sorted(common, key=lambda code: _natural(variable.labels[int(code)])))
    low, high = central_range(present)
    spare = (high - low) * (margin and max(margin, 0.4 / max(len(np.unique(present)) - 1, 1)))
    return np.linspace(low - spare, high + spare, points)


def central_range(values: np.ndarray) -> tuple[float, float]:
    """The range of the values, cut short where a few far ones would squeeze the rest. It is never empty."""
    least, low, high, most = np.quantile(values, [0, 0.01, 0.99, 1], method="nearest").tolist()
    if low < high:
        return max(least, low - (high - low) / 4), min(most, high + (high - low) / 4)
    spare = 0 if least < most else max(abs(least) * 1e-3, 0.5)
    return least - spare, most + spare


def _natural(label: str) -> tuple[float, str]:
    return (int(label) if label.isdecimal() and len(label) < 16 else np.inf), label.casefold()
