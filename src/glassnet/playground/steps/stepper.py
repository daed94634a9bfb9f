"""Where a learner stands in the step-through: the row, the stage, and the unit in focus."""

from dataclasses import asdict
from typing import Any

import numpy as np

from glassnet.errors import InputError
from glassnet.nn.component import require_count
from glassnet.playground.run import Run
from glassnet.playground.steps.probe import Weight
from glassnet.playground.steps.stages import Stage, diagram, example_weight, stages_of
from glassnet.playground.steps.teller import Teller
from glassnet.playground.steps.telling import Telling
from glassnet.playground.steps.walk import Walk


class Stepper:
    """Looks at a run, and changes it only in `applied`. Once the run has changed, make a new one."""

    def __init__(self, run: Run, row: int | None = None, stage: int = 0) -> None:
        self.walk = Walk(run, row)
        self.stages = stages_of(self.walk)
        self.focus: dict[int, int] = {}
        self.outcome: Telling | None = None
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

    def on(self, run: Run) -> "Stepper":
        """The same stage, after a setting has changed."""
        stepper = Stepper(run, None if self.walk.in_batch and self.walk.run is not run else self.walk.row)
        here = self.stages[self.stage]
        stepper.move(stepper.stages.index(here) if here in stepper.stages else 0)
        return stepper

    def applied(self) -> "Stepper":
        """Train on the batch, and stay with this row to show what that did for it."""
        run, last = self.walk.run, self.stages[-1]
        outcome = Teller(self.walk, last, 0, Weight(0, 0, 0)).outcome()
        run.training.advance(1)
        after = Stepper(run, self.walk.row)
        after.stages.append(Stage("Update", "outcome", "What the update did", last.column, last.place))
        after.outcome, after.focus, after.stage = outcome, self.focus, len(after.stages) - 1
        return after

    def move(self, by: int) -> None:
        self.stage = min(max(self.stage + by, 0), len(self.stages) - 1)
        self._leave_outcome()

    def _leave_outcome(self) -> None:
        """The other stages tell of the next update, so they do not lead back to the last one's outcome."""
        if self.outcome and self.stage < len(self.stages) - 1:
            self.outcome, self.stages = None, self.stages[:-1]

    def look_at(self, column: int, unit: int) -> None:
        """Put a unit in focus, and go to the nearest stage that works out its column."""
        widths = self.walk.run.widths
        require_count("The column", column, 0, len(widths) - 1)
        self.focus[column] = require_count("The unit", unit, 0, widths[column] - 1)
        about = [number for number, stage in enumerate(self.stages) if stage.column == column]
        about = [number for number in about if self.stages[number].phase != "Update"]
        self.stage = min(about, key=lambda number: abs(number - self.stage))
        self._leave_outcome()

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
            "telling": asdict(self.outcome or Teller(walk, stage, unit, weight).tell()),
        }
        return described, walk.probe(weight)
