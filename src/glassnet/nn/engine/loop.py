"""The training loop, and the loop that predicts. Numba compiles both, once for each precision.

They know no layer: they fill a batch, and run the tables of steps that a `Plan` made.
"""

from typing import Any, NamedTuple

import numpy as np

from glassnet.compute.compiling import helper
from glassnet.compute.control import flush_subnormals, prefetch, restore_mode, wait_for_all
from glassnet.compute.memory import CACHE_LINE, Array
from glassnet.compute.random import random_bits, shuffle
from glassnet.compute.rows import copy_row, one_hot_row
from glassnet.compute.steps import run_steps
from glassnet.nn.engine.examples import Examples

SCHEDULE, UPDATES = 0, 1

_CACHED_BYTES = 1 << 17  # Shuffled rows of a larger table are worth fetching ahead.


class Batch(NamedTuple):
    """The scratch arrays through which the loop and the steps talk."""

    inputs: Array
    targets: Array
    shares: Array  # Each row's part in the batch's mean.
    losses: Array
    keys: Array  # Each row's seed for dropout.
    clock: Array  # The SCHEDULE's factor, and the count of UPDATES.


class Position(NamedTuple):
    """Where the run stands, and which of its threads this is."""

    row: int  # Within the epoch.
    step: int  # Batches that the network has ever trained on.
    updates: int  # Batches that this optimiser has seen.
    seed: int
    shuffles: int
    rows: int  # In a batch. An epoch's last has all that are left, if the scratch memory holds them.
    parts: int  # Into how many a batch is cut.
    member: int
    members: int


def train_batches(
    data: Examples, order: Array, batch: Batch, passes: Array, updates: Array,
    schedule: Array, losses: Array, at: Position, barrier: Array,
) -> int:  # fmt: skip
    """Train on one batch for each entry of `losses`, and fill those in. Returns how many batches succeeded.

    `passes` holds one table for every part of the batch, or a table for each. `updates` is this thread's own.
    """
    mode, zero = flush_subnormals(), data.x.dtype.type(0)
    row, done = at.row, 0
    first_part, last_part = at.parts * at.member // at.members, at.parts * (at.member + 1) // at.members
    while done < len(losses):
        seed = random_bits(at.seed, at.step + done)
        if row == 0 and at.shuffles:
            if at.member == 0:
                shuffle(data.rows, order, ~seed)
            if not wait_for_all(barrier):
                break
        size = len(order) - row if len(order) - row <= len(batch.inputs) else at.rows

        # A short last batch is filled up with rows that count for nothing, so that no part is empty.
        filled, working = max(size, len(passes)), True
        for part in range(first_part, last_part):
            first, last = filled * part // at.parts, filled * (part + 1) // at.parts
            if working and first < last:
                _gather(data, order, row, batch, first, last, size, seed)
                working = run_steps(passes[min(part, len(passes) - 1)], first, last, zero)  # Forward and backward.
        if at.member == 0:
            batch.clock[SCHEDULE], batch.clock[UPDATES] = schedule[done], at.updates + done + 1
        if not (working and wait_for_all(barrier)):
            break

        loss = 0.0
        for i in range(size):
            loss += batch.losses[i]
        if not (np.isfinite(loss) and run_steps(updates, 0, size, zero) and wait_for_all(barrier)):
            break
        if at.member == 0:
            losses[done] = loss * size
        row = row + size if row + size < len(order) else 0
        done += 1
    restore_mode(mode)
    return done


@helper
def _gather(data: Examples, order: Array, row: int, batch: Batch, first: int, last: int, size: int, seed: Any) -> None:
    line = data.x.strides[0]
    ahead = min(line + CACHE_LINE, 8 * CACHE_LINE) if line * len(data.x) > _CACHED_BYTES else 0
    share = 1 / size
    for i in range(first, last):
        if ahead:
            later = order[min(row + i + 8, len(order) - 1)]
            for offset in range(0, ahead, CACHE_LINE):
                prefetch(data.x.ctypes.data + np.uintp(later * line + offset))
        source = order[row + min(i, size - 1)]
        copy_row(data.x, source, batch.inputs, i)
        if len(data.labels):
            one_hot_row(data.labels[source], data.targets.shape[1], batch.targets, i)
        else:
            copy_row(data.targets, source, batch.targets, i)
        batch.shares[i] = 0 if i >= size else share * data.weights[source] if len(data.weights) else share
        batch.keys[i] = random_bits(seed, i)


def predict_rows(x: Array, predictions: Array, inputs: Array, outputs: Array, steps: Array) -> bool:
    """Fill `predictions`, a sheet of rows at a time. False if a step failed, or a number was not finite."""
    mode, zero = flush_subnormals(), x.dtype.type(0)
    row, working = 0, True
    while working and row < len(x):
        size = min(len(inputs), len(x) - row)
        for i in range(size):
            working &= copy_row(x, row + i, inputs, i)
        working = working and run_steps(steps, 0, size, zero)
        for i in range(size):
            working &= copy_row(outputs, i, predictions, row + i)
        row += size
    restore_mode(mode)
    return working
