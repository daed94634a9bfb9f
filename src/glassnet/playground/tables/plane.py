"""The plane that the maps show: two columns vary across it, and every other column is held at its usual value."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from glassnet.compute.memory import Array
from glassnet.data.identifiers import are_whole
from glassnet.errors import InputError
from glassnet.insight.sampling import sample_rows
from glassnet.insight.spread import central_range
from glassnet.nn.losses import MeanSquaredError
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
    """Without a column for `up`, a regression shows its curve, and a classification is spread out into a band.

    Free text has no axis. If a table has nothing else, the plane is one of the inputs that its words give.
    """

    def __init__(self, data: Dataset, across: str, up: str | None, fixed_range: bool = False) -> None:
        self.columns = columns = _viewable(data) or data.input_names
        self._of_inputs = not _viewable(data)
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
        names = _viewable(data) or [
            data.input_names[at] for at in np.argsort(np.ptp(data.x, axis=0) == 0, stable=True)[:2]
        ]
        chosen = _telling_pair(data) if len(names) > 2 else names
        across, *up = (name for name in names if name in chosen)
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
            "columns": self.columns,
            "x": self._shares(self.across, jitter[0]).astype(np.float32),
            "y": heights.astype(np.float32),
            "answers": (truth if data.classes else _share(self.truth, truth)).astype(np.float32),
            "test": data.test[self.rows].astype(np.uint8),
            "numbers": data.problem.source_rows[self.rows].astype(np.int32) + 1,
        }

    def truth_shares(self, outputs: Array) -> Array:
        """A regressor's outputs as places along the target's range, from 0 to 1."""
        values = self.data.target.link(outputs, 1, MeanSquaredError())
        return _share(self.truth, values[:, 0]).astype(np.float32)

    def _axis(self, name: str, fixed_range: bool) -> Axis:
        if self._of_inputs:
            return _number_axis(name, "number", self._values(name))
        column = self.data.encoding.columns[name]
        if column.axis == "category":
            shown = [*column.choices()[:_SHOWN_CATEGORIES]] or [""]
            return Axis(name, "category", -0.5, len(shown) - 0.5, shown, spread=True)
        if fixed_range:
            return Axis(name, "number", -1.2, 1.2, [])
        values = self._values(name)
        seen = np.unique(values[np.isfinite(values)])
        if 0 < 4 * len(seen) < len(values) and np.ptp(seen) < _STACKING_RANGE and are_whole(seen):
            return Axis(name, column.axis, seen[0] - 0.5, seen[-1] + 0.5, [], spread=True)
        return _number_axis(name, column.axis, values)

    def _values(self, name: str) -> Array:
        data = self.data
        return data.x[self.rows, data.input_names.index(name)] if self._of_inputs else data.cells[name][self.rows]

    def _shares(self, axis: Axis, jitter: Array) -> Array:
        """Where each shown row lies along an axis. NaN if its cell is empty."""
        return _share(axis, self._values(axis.name) + jitter * axis.spread)

    def _grid(self, cells: int) -> Array:
        """The network's inputs for a grid of cells, row by row from the top. A curve has only one row."""
        assert self.across is not None
        lines = 1 if self.curve else cells
        varying = {self.across.name: np.tile(self.across.steps(cells), lines)}
        if self.up:
            varying[self.up.name] = np.repeat(self.up.steps(cells)[::-1], cells)
        if self._of_inputs:
            x = np.tile(np.median(self.data.x[self.rows], axis=0), (cells * lines, 1))
            x[:, [*map(self.data.input_names.index, varying)]] = np.column_stack([*varying.values()])
            return x
        columns = self.data.encoding.columns
        usual = {
            name: column.typical(np.full(cells * lines, 0.0 if column.choices() else 0.5))
            for name, column in columns.items()
        }
        return self.data.inputs_for({name: columns[name].cells(values) for name, values in (usual | varying).items()})


def _viewable(data: Dataset) -> list[str]:
    return [name for name, column in data.encoding.columns.items() if column.axis != "words"]


def _telling_pair(data: Dataset) -> tuple[str, str]:
    """The column that goes most with the target, numbers first, and the one that best helps it to sort the rows."""
    rows = data.split.train[sample_rows(len(data.split.train), _JUDGED_ROWS)]
    x, answers = (
        _standard(data.x[rows]),
        _standard(np.eye(len(data.classes))[data.y[rows]] if data.classes else data.y[rows]),
    )
    columns, places, strength = data.encoding.columns, data.encoding.places, ((x.T @ answers) ** 2).sum(axis=1)
    first, *others = sorted(
        _viewable(data), key=lambda name: (columns[name].kind != "number", -strength[places[name]].max(initial=0))
    )

    def neighbours_error(second: str) -> float:
        points = x[:, [*places[first], *places[second]]]
        distances = (points**2).sum(axis=1) - 2 * points @ points.T
        np.fill_diagonal(distances, np.inf)
        return float(((answers[distances.argsort(axis=1)[:, :7]].mean(axis=1) - answers) ** 2).sum())

    alike = [name for name in others[:_CANDIDATES] if columns[name].kind == columns[others[0]].kind]
    return first, min(alike, key=neighbours_error)


def _number_axis(name: str, kind: str, values: Array) -> Axis:
    low, high = central_range(present if len(present := values[np.isfinite(values)]) else np.zeros(1))
    return Axis(name, kind, low - 0.06 * (high - low), high + 0.06 * (high - low), [])


def _share(axis: Axis, values: Array) -> Array:
    return np.clip((values - axis.low) / (axis.high - axis.low), -10, 10)


def _standard(values: Array) -> Array:
    return (values - values.mean(axis=0)) / (values.std(axis=0) + 1e-12)
