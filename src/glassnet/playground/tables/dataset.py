"""Rows made ready for the playground, with the column handling that a saved model will need."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from glassnet.compute.memory import Array
from glassnet.data.encoding import Encoding
from glassnet.data.kinds.number_column import NumberColumn
from glassnet.data.roles import Roles
from glassnet.data.table import as_table
from glassnet.insight.findings.finding import Finding
from glassnet.insight.findings.leaks import find_leak
from glassnet.model.problem import Problem
from glassnet.model.splits import Split
from glassnet.model.targets.classes import Classes
from glassnet.model.targets.quantities import Quantities
from glassnet.model.targets.target_kind import Target
from glassnet.notes import Note

Scaling = Literal["layer", "columns", "none"]

STRETCH = 2.0**40
"""A model's column handling bends values that lie far from the centre. Over a spread this much too wide it is a
straight line, and a power of two can be multiplied out again without rounding."""


@dataclass(frozen=True)
class Dataset:
    """`x` is every row as the network takes it. Whatever is learned about the columns comes from training rows only.

    With `scaling="columns"`, `x` comes from `encoding`, as in `glassnet train`. Otherwise it holds plain numbers,
    which the network's first layer standardises ("layer") or which go in as they are ("none").
    """

    name: str
    problem: Problem
    split: Split
    x: Array
    target: Target
    encoding: Encoding
    scaling: Scaling
    code: str
    """Python that defines `x`, `y` and `test`, as they are here."""
    notes: list[Note] = field(default_factory=list)
    weights: Sequence[Sequence[float]] | None = None
    """A lesson's own starting weights, for a network of one layer without a bias."""
    columns: list[str] = field(default_factory=list)
    """All the columns of a user's table, used or not."""
    picture_side: int | None = None
    """If each row is a square picture: its side, in pixels."""

    @cached_property
    def digest(self) -> int:
        """Tells these rows from others under the same name."""
        return zlib.crc32(self.y.tobytes(), zlib.crc32(self.x.tobytes()))

    @cached_property
    def y(self) -> Array:
        """Class numbers, or the number to predict as the network sees it."""
        return self.target.for_network(self.problem.truth)

    @cached_property
    def test(self) -> Array:
        """For each row, whether it is held out from training."""
        return np.isin(np.arange(len(self.x)), self.split.held_out)

    @property
    def classes(self) -> list[str]:
        """Empty if the target is a number."""
        return self.target.class_names

    @property
    def output_names(self) -> list[str]:
        return self.classes or [self.target.name or "y"]

    @cached_property
    def input_names(self) -> list[str]:
        return [entry.label for entry in self.encoding.inputs]

    @cached_property
    def cells(self) -> dict[str, Array]:
        """Each used column's values, with NaN where there is none to show."""
        read = self.encoding.read(self.problem.table)
        return {name: self.encoding.columns[name].shown(values) for name, values in read.items()}

    @cached_property
    def leak(self) -> Finding | None:
        """A column of a user's table that gives the answer away."""
        rows = self.problem.subset(self.split.train)
        return find_leak(self.encoding, rows) if self.scaling == "columns" else None

    def inputs_for(self, columns: Mapping[str, Array]) -> Array:
        """Other rows, as the network takes them."""
        if self.scaling == "columns":
            return self.encoding.encode(columns)
        return np.column_stack([columns[name] for name in self.encoding.names])

    def row_number(self, row: int) -> int:
        """What the user's table calls this row, counting from 1."""
        return self.problem.table.row_number(row)

    def answer(self, row: int) -> str:
        truth = self.problem.truth[row]
        return self.classes[truth] if self.classes else f"{truth[0]:.5g}"


def of_numbers(
    name: str,
    columns: list[str],
    x: Array,
    target_name: str,
    y: Array,
    classes: list[str] | None,
    code: str,
    test_every: int = 4,
) -> Dataset:
    """A dataset of plain numbers, of which one row in `test_every` is held out. `code` defines `x` and `y`."""
    held = np.arange(len(x)) % test_every == test_every - 1
    split = Split(np.flatnonzero(~held), np.flatnonzero(held))
    code += f"\ntest = np.arange(len(x)) % {test_every} == {test_every - 1}  # The rows that training never sees."

    target: Target = Quantities(target_name, [0.0], [1.0])
    if classes:
        target = Classes(target_name, [*classes], "|O", [1.0] * len(classes)).fitted_to(y[split.train])
    learned = [NumberColumn.of(column, values) for column, values in zip(columns, x[split.train].T, strict=True)]
    encoding = Encoding(columns, True, {}, number_columns=[replace(c, spread=c.spread * STRETCH) for c in learned])
    table = as_table(dict(zip(columns, x.T, strict=True)))
    problem = Problem(table, Roles(dict.fromkeys(columns, "number")), target, y)
    return Dataset(name, problem, split, x, target, encoding, "layer", code)
