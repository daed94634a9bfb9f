"""Where a learner stands in the step-through: the row, the stage, and the unit in focus."""

from dataclasses import asdict
from typing import Any

import numpy as np

from glassnet.errors import InputError
from glassnet.nn.component import require_count
from glassnet.playground.run import Run
from glassnet.playground.steps.probe import Weight
from glassnet.playground.steps.stages import diagram, example_weight, stages_of
from glassnet.playground.steps.teller import Teller
from glassnet.playground.steps.walk import Walk


class Stepper:
    """Looks at a run without changing it. Once the run has changed, make a new one."""

    def __init__(self, run: Run, row: int | None = None, stage: int = 0) -> None:
        self.walk = Walk(run, row)
        self.stages = stages_of(self.walk)
        self.focus: dict[int, int] = {}
        self.stage = 0
        self.move(stage)

    @classmethod
    def at_row_number(cls, run: Run, number: int, stage: int) -> "Stepper":
        """For the row that the user's table calls `number`."""
        rows = run.data.problem.source_rows
        found = np.flatnonzero(rows == require_count("The row", number, most=int(rows[-1]) + 1) - 1)
        if not len(found):
            raise InputError(f"Row {number:,} has no label, so it is left out. Choose another.")
        return cls(run, int(found[0]), stage)

    def move(self, by: int) -> None:
        self.stage = min(max(self.stage + by, 0), len(self.stages) - 1)

    def look_at(self, column: int, unit: int) -> None:
        """Put a unit in focus, and go to the nearest stage that works out its column."""
        widths = self.walk.run.widths
        require_count("The column", column, 0, len(widths) - 1)
        self.focus[column] = require_count("The unit", unit, 0, widths[column] - 1)
        about = [number for number, stage in enumerate(self.stages[:-1]) if stage.column == column]
        self.stage = min(about, key=lambda number: abs(number - self.stage))

    def look_along(self, weight: Weight) -> None:
        """Put both ends of a weight in focus, so that the worked examples include it."""
        self.focus[weight.layer + 1] = weight.unit
        if weight.source >= 0:
            self.focus[weight.layer] = weight.source

    def describe(self, chosen: Weight | None) -> tuple[dict[str, Any], dict[str, Any]]:
        """The stage, and the probe of the chosen weight or else of one that suits the stage."""
        walk, stage, data = self.walk, self.stages[self.stage], self.walk.run.data
        unit = self.focus.get(stage.column, walk.liveliest_unit(stage.column))
        weight = chosen or example_weight(walk, stage, self.focus)
        described = {
            "stages": [{"phase": stage.phase, "kind": stage.kind, "title": stage.title} for stage in self.stages],
            "stage": self.stage,
            "column": stage.column,
            "unit": unit,
            "row": data.row_number(walk.row),
            "answer": data.answer(walk.row),
            "side": "batch" if walk.in_batch else "test" if data.test[walk.row] else "training",
            "batch": [[data.row_number(row), data.answer(row)] for row in walk.batch],
            "diagram": diagram(walk, self.stages[: self.stage + 1]),
            "telling": asdict(Teller(walk, stage, unit, weight).tell()),
        }
        return described, walk.probe(weight)
