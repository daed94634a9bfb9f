"""How far a trend may be carried past the newest training row. Later rows that a small model never saw decide."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from glassnet.data.calendar import newest
from glassnet.model.fitted import Model
from glassnet.model.intervals import expected_strays, range_inputs
from glassnet.model.problem import Problem
from glassnet.model.splits import Split, Splitter

FEWEST_ROWS = 20
LATER_SHARE = 0.15
_CARRIES = (0.0, 0.25, 0.5, 0.75, 1.0)


class Outlook(NamedTuple):
    """What later rows showed: the trend's share to carry on, as far as `horizon`; and how much wider ranges must be."""

    carry: float
    horizon: float
    widening: float = 1.0


def rehearsal_split(problem: Problem, seed: int) -> Split | None:
    """The earlier and the later rows. Groups are not kept apart, as the same shops or people usually go on."""
    if problem.times is None or len(problem) < FEWEST_ROWS:
        return None
    split = Splitter(len(problem), times=problem.times).latest(LATER_SHARE, seed)
    split = Split(split.train, split.held_out[problem.times[split.held_out] <= newest(problem.times)])
    return (
        split if len(split.train) >= len(split.held_out) > 0 and np.isfinite(problem.times[split.train].max()) else None
    )


def look_ahead(rehearsal: Model, problem: Problem, split: Split) -> Outlook:
    """`rehearsal` was fitted to the earlier side of `split`."""
    assert problem.times is not None
    later, target = problem.subset(split.held_out), rehearsal.target
    horizon = newest(problem.times) - float(problem.times[split.train].max())
    earlier = problem.subset(split.train)
    matrices = {
        carry: carried(rehearsal, earlier, Outlook(carry, horizon)).encoding.encode(later.table) for carry in _CARRIES
    }
    outputs = {carry: rehearsal.outputs_encoded(matrix) for carry, matrix in matrices.items()}
    trust, answers = target.trust(outputs[0]), target.for_network(later.truth)
    errors = {carry: trust @ (target.errors(said, answers) ** 2).sum(axis=1) for carry, said in outputs.items()}
    carry = min(errors, key=lambda carry: errors[carry] * (1 + 0.05 * abs(carry - 0.25)))  # Near ties go to caution.
    if rehearsal.calibration is None:
        return Outlook(carry, horizon)
    quantities, calibration = rehearsal.ranged()
    strays = expected_strays(
        rehearsal.rangers, range_inputs(quantities, matrices[carry], outputs[carry]), target.outputs
    )
    return Outlook(carry, horizon, calibration.widened(quantities, outputs[carry], strays, later.truth))


def carried(model: Model, problem: Problem, outlook: Outlook) -> Model:
    """The model, set to treat later rows by this outlook."""
    encoding, calibration = model.encoding, model.calibration
    calibration = calibration and replace(calibration, widening=outlook.widening)
    if problem.times is not None and (time := encoding.columns.get(problem.time_name or "")):
        end = newest(problem.times)
        # Even a trend that stops moves on by a hair, so that the ranges can tell a later row.
        encoding = encoding.with_column(time := time.carried(max(outlook.carry, 0.01), outlook.horizon, end))
        clocks = [place for place in encoding.places[time.name] if encoding.inputs[place].part == "value"]
        if calibration and clocks:
            calibration = replace(calibration, clock=int(clocks[0]), end=time.encode(np.array([end]))["value"].item())
    return replace(model, encoding=encoding, calibration=calibration)
