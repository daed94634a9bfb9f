"""Calls the compiled training loop on a plan."""

import struct
from collections.abc import Sequence
from functools import partial

import numpy as np

from glassnet.compute.memory import Array
from glassnet.compute.steps import table
from glassnet.compute.team import new_barrier, release, run_together
from glassnet.nn.engine.batch import Position, Work
from glassnet.nn.engine.examples import Examples
from glassnet.nn.engine.plan import Plan

NO_STEPS = table([])
ALONE = new_barrier(1)


def run_batches(
    plan: Plan, data: Examples, order: Array, works: Sequence[Work], schedule: Array, losses: Array, at: Position
) -> int:
    """Run the training loop, on one thread for each of `works`. Returns how many batches succeeded."""
    barrier = ALONE if len(works) == 1 else new_barrier(len(works))

    def loop(work: Work, order: Array, losses: Array, at: Position) -> int:
        arrays = *data, order, *work.batch, work.passes, work.updates, schedule, losses
        words = *map(id, arrays), *at, id(barrier)
        return plan.binder.kernels.train_batches(struct.pack(f"{len(words)}q", *words))

    if len(works) == 1:
        return plan.binder.callbacks.around(loop, works[0], order, losses, at)
    if works[0].batch is works[1].batch:
        places = [(order, losses, at._replace(member=member, members=len(works))) for member in range(len(works))]
    else:  # Each thread goes through all the rows for itself.
        places = [(order, losses, at), *((order.copy(), losses.copy(), at) for _ in works[1:])]
    jobs = [partial(loop, work, *place) for work, place in zip(works, places, strict=True)]
    return run_together(jobs, partial(release, barrier))[0]


def run_once(plan: Plan, data: Examples, rows: Array, passes: Array, then: Array = NO_STEPS) -> Array:
    """Run the loop on these rows, in order and without learning. Returns each batch's summed loss, or NaN."""
    losses = np.full(-(-len(rows) // plan.rows), np.nan)
    at = Position(0, 0, 0, 0, 0, plan.rows, plan.parts(1), 0, 1)
    run_batches(plan, data, rows, [Work(plan.batch, passes[None], then)], losses, losses, at)
    return losses
