"""What is told of one stage, and what the tellers of all stages share."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from glassnet.compute.memory import Array
from glassnet.playground.steps.probe import Weight
from glassnet.playground.steps.stages import Stage
from glassnet.playground.steps.walk import Walk

LISTED_TERMS = 8


@dataclass
class Line:
    """A row of a worked table. Picking it puts its `unit` in focus, or its `weight` under the glass."""

    label: str
    cells: list[Any]
    unit: int | None = None
    weight: Weight | None = None


@dataclass
class Telling:
    text: str
    formula: str
    caption: str
    head: list[str]
    lines: list[Line]
    code: dict[str, str] | None
    total: tuple[str, float] | None = None
    curve: dict[str, Any] | None = None
    remarks: list[str] = field(default_factory=list)
    picture: Array | None = None


class AtStage:
    """`unit` is the one in focus, in the stage's column."""

    def __init__(self, walk: Walk, stage: Stage, unit: int, weight: Weight) -> None:
        self.walk, self.run, self.stage, self.unit, self.weight = walk, walk.run, stage, unit, weight
        self.column, self.place = stage.column, stage.place
        self.layer: Any = [*walk.layers, walk.run.net.loss_function][stage.place]
        self.arrays = walk.exact.arrays_of(stage.place)

    def _name(self, column: int, unit: int) -> str:
        if column == 0:
            return self.run.data.input_names[unit]
        return self.run.data.output_names[unit] if column == len(self.run.dense) else f"unit {column}.{unit + 1}"

    def _each_unit(self, *columns: Sequence[Any] | Array) -> list[Line]:
        units = range(min(len(cells) for cells in columns))
        return [Line(self._name(self.column, unit), [cells[unit] for cells in columns], unit=unit) for unit in units]

    def _terms(self, column: int, left: Array, right: Array, weight_of: Any, summed: bool = True) -> list[Line]:
        """A product for each unit of a column. Of many, the largest are listed, and the rest are summed up."""
        products = left * right
        chosen = np.array([weight_of(unit) == self.weight for unit in range(len(products))])
        listed = np.sort(np.lexsort((-np.abs(products), ~chosen))[:LISTED_TERMS]).tolist()
        lines = [Line(self._name(column, i), [left[i], right[i], products[i]], weight=weight_of(i)) for i in listed]
        if others := len(products) - len(listed):
            rest = np.delete(products, listed).sum() if summed else ""
            lines.append(Line(f"{others:,} more", ["", "", rest]))
        return lines
