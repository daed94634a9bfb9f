"""The plane that the maps show: two columns vary across it, and every other column is held at its usual value."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from glassnet.compute.memory import Array
from glassnet.data.features import CategoryColumn, Column, DateColumn
from glassnet.data.identifiers import are_whole
from glassnet.errors import InputError
from glassnet.insight.sampling import sample_rows
from glassnet.playground.tables.dataset import Dataset

_MAP_CELLS, _FINE_CELLS, _UNIT_CELLS = 72, 120, 22  # Along each side.
_MOST_FINE_INPUTS = 200
_SHOWN_POINTS = 1_200
_SHOWN_CATEGORIES = 10
_STACKING_RANGE = 20
_JUDGED_ROWS, _CANDIDATES = 300, 10


@dataclass(frozen=True)
class Axis:
    """Numbers, Unix seconds, or categories, of which number k lies at k."""

    name: str
    kind: str
    low: float
    high: float
    categories: list[str]
    spread: bool = False
    """Whether points are moved a little, because a few values would stack them all on a few spots."""

    def steps(self, count: int) -> Array:
        """The middles of this many cells."""
        share = (np.arange(count) + 0.5) / count
        return self.low * (1 - share) + self.high * share


class Plane:
    """Without a column for `up`, a regression shows its curve, and a classification is spread out into a band."""

    def __init__(self, data: Dataset, across: str, up: str | None, fixed_range: bool = False) -> None:
        columns = data.encoding.columns
        if across not in columns or up not in (None, *columns) or across == up:
            raise InputError("Choose two different columns to view.")
        self.data, self.curve = data, up is None and not data.classes
        self.rows = sample_rows(len(data.x), _SHOWN_POINTS)
        self.across, self.up = (self._axis(name, fixed_range) if name else None for name in (across, up))
        self.map_inputs, self.unit_inputs = self._grid(_MAP_CELLS), self._grid(_UNIT_CELLS)
        self.truth = _number_axis(data.output_names[0], "number", data.problem.truth[self.rows].ravel())

    @classmethod
    def telling(cls, data: Dataset, fixed_range: bool = False) -> "Plane":
        """The plane of the two columns that say most about the target in the training rows."""
        chosen = _telling_pair(data) if len(data.encoding.columns) > 2 else data.encoding.columns
        across, *up = (name for name in data.encoding.columns if name in chosen)
        return cls(data, across, up[0] if up else None, fixed_range)

    @cached_property
    def fine_inputs(self) -> Array:
        """A sharper map, for when there is time to work it out."""
        return self._grid(_FINE_CELLS) if self.data.x.shape[1] <= _MOST_FINE_INPUTS else self.map_inputs

    def describe(self) -> dict[str, Any]:
        data, jitter = self.data, np.random.default_rng(0).uniform(-0.35, 0.35, (2, len(self.rows)))
        assert self.across is not None
        truth = data.problem.truth[self.rows].ravel()
        if self.up:
            heights = self._shares(self.up, jitter[1])
        else:
            heights = _share(self.truth, truth) if self.curve else 0.5 + jitter[1]
        return {
            "across": vars(self.across),
            "up": self.up and vars(self.up),
            "truth": vars(self.truth),
            "curve": self.curve,
            "columns": [*data.encoding.columns],
            "x": self._shares(self.across, jitter[0]).astype(np.float32),
            "y": heights.astype(np.float32),
            "answers": (truth if data.classes else _share(self.truth, truth)).astype(np.float32),
            "test": data.test[self.rows].astype(np.uint8),
            "numbers": data.problem.source_rows[self.rows].astype(np.int32) + 1,
        }

    def truth_shares(self, outputs: Array) -> Array:
        """A regressor's outputs as places along the target's range, from 0 to 1."""
        values = self.data.target.from_network(outputs)  # type: ignore[union-attr]
        return _share(self.truth, values[:, 0]).astype(np.float32)

    def _axis(self, name: str, fixed_range: bool) -> Axis:
        column = self.data.encoding.columns[name]
        if isinstance(column, CategoryColumn):
            shown = column.values[:_SHOWN_CATEGORIES] or [""]
            return Axis(name, "category", -0.5, len(shown) - 0.5, shown, spread=True)
        if fixed_range:
            return Axis(name, "number", -1.2, 1.2, [])
        values = self.data.cells[name][self.rows]
        seen = np.unique(values[np.isfinite(values)])
        if 0 < 4 * len(seen) < len(values) and np.ptp(seen) < _STACKING_RANGE and are_whole(seen):
            return Axis(name, column.kind, seen[0] - 0.5, seen[-1] + 0.5, [], spread=True)
        return _number_axis(name, column.kind, values)

    def _shares(self, axis: Axis, jitter: Array) -> Array:
        """Where each shown row lies along an axis. NaN if its cell is empty."""
        values = self.data.cells[axis.name][self.rows]
        values = np.where(values < 0, np.nan, values) if axis.categories else values
        return _share(axis, values + jitter * axis.spread)

    def _grid(self, cells: int) -> Array:
        """The network's inputs for a grid of cells, row by row from the top. A curve has only one row."""
        assert self.across is not None
        lines = 1 if self.curve else cells
        varying = {self.across.name: np.tile(self.across.steps(cells), lines)}
        if self.up:
            varying[self.up.name] = np.repeat(self.up.steps(cells)[::-1], cells)
        columns = self.data.encoding.columns
        return self.data.inputs_for({name: _cells(columns[name], varying.get(name), cells * lines) for name in columns})


def _telling_pair(data: Dataset) -> tuple[str, str]:
    """The column that goes most with the target, numbers first, and the one that best helps it to sort the rows."""
    rows = data.split.train[sample_rows(len(data.split.train), _JUDGED_ROWS)]
    x, answers = (
        _standard(data.x[rows]),
        _standard(np.eye(len(data.classes))[data.y[rows]] if data.classes else data.y[rows]),
    )
    columns, places, strength = data.encoding.columns, data.encoding.places, ((x.T @ answers) ** 2).sum(axis=1)
    first, *others = sorted(
        columns, key=lambda name: (columns[name].kind != "number", -strength[places[name]].max(initial=0))
    )

    def neighbours_error(second: str) -> float:
        points = x[:, [*places[first], *places[second]]]
        distances = (points**2).sum(axis=1) - 2 * points @ points.T
        np.fill_diagonal(distances, np.inf)
        return float(((answers[distances.argsort(axis=1)[:, :7]].mean(axis=1) - answers) ** 2).sum())

    alike = [name for name in others[:_CANDIDATES] if columns[name].kind == columns[others[0]].kind]
    return first, min(alike, key=neighbours_error)


def _cells(column: Column, values: Array | None, count: int) -> Array:
    """Places along an axis as a column's cells, or without them its median or its commonest value."""
    if isinstance(column, CategoryColumn):
        codes = np.zeros(count) if values is None else values.round()
        return np.array([*column.values[:_SHOWN_CATEGORIES], None], object)[codes.astype(int)]
    if isinstance(column, DateColumn):
        return (np.full(count, column.trend.center) if values is None else values).astype(np.int64).astype("M8[s]")
    return np.full(count, column.center) if values is None else values


def _number_axis(name: str, kind: str, values: Array) -> Axis:
    """The values' range with a margin, unless a few outliers would squeeze the rest into a corner."""
    present = values[np.isfinite(values)].astype(np.float64)
    least, low, high, most = np.quantile(present, [0, 0.02, 0.98, 1], method="nearest") if len(present) else [0] * 4
    if high > low:
        least, most = max(least, low - (high - low)), min(most, high + (high - low))
    margin = 0.06 * (most - least) or max(1.0, abs(least) / 10)
    return Axis(name, kind, float(least - margin), float(most + margin), [])


def _share(axis: Axis, values: Array) -> Array:
    return np.clip((values - axis.low) / (axis.high - axis.low), -10, 10)


def _standard(values: Array) -> Array:
    return (values - values.mean(axis=0)) / (values.std(axis=0) + 1e-12)
