"""Calls the compiled training loop on a plan."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from glassnet.compute import control
from glassnet.compute.memory import Array
from glassnet.compute.steps import table
from glassnet.compute.team import run_together
from glassnet.nn.engine.examples import Examples
from glassnet.nn.engine.loop import Position
from glassnet.nn.engine.plan import Plan

NO_STEPS = table([])

_ALONE = control.new_barrier(1)


def run_batches(
    plan: Plan, data: Examples, order: Array, passes: Array, updates: Sequence[Array],
    schedule: Array, losses: Array, at: Position,
) -> int:  # fmt: skip
    """Run the training loop, on one thread for each table of `updates`. Returns how many batches succeeded."""
    loop = partial(plan.binder.kernels.train_batches, data, order, plan.batch, passes)
    if len(updates) == 1:
        return plan.binder.callbacks.around(loop, updates[0], schedule, losses, at, _ALONE)
    barrier = control.new_barrier(len(updates))
    jobs = [
        partial(loop, steps, schedule, losses, at._replace(member=member, members=len(updates)), barrier)
        for member, steps in enumerate(updates)
    ]
    return run_together(jobs, partial(control.release, barrier))[0]


def run_once(plan: Plan, data: Examples, rows: Array, passes: Array, then: Array = NO_STEPS) -> Array:
    """Run the loop on these rows, in order and without learning. Returns each batch's summed loss, or NaN."""
    losses = np.full(-(-len(rows) // plan.rows), np.nan)
    at = Position(0, 0, 0, 0, 0, plan.rows, plan.parts(1), 0, 1)
    run_batches(plan, data, rows, passes[None], [then], losses, losses, at)
    return losses
