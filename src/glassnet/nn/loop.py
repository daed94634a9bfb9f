"""The training loop, and the loop that predicts. Numba compiles both, once for each precision.

They know no layer: they fill a batch, and run the tables of steps that a `Plan` made.
"""

from typing import Any, NamedTuple

import numpy as np

from glassnet.compute.compiling import helper
from glassnet.compute.control import flush_subnormals, prefetch, restore_mode, wait_for_all
from glassnet.compute.memory import CACHE_LINE, Array
from glassnet.compute.random import random_bits, shuffle
from glassnet.compute.steps import run_steps
from glassnet.nn.examples import Examples

SCHEDULE, UPDATES = 0, 1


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
    rows_at_once: int
    member: int
    members: int


def train_batches(
    data: Examples, order: Array, batch: Batch, passes: Array, updates: Array,
    schedule: Array, losses: Array, at: Position, barrier: Array,
) -> int:  # fmt: skip
    """Train on one batch for each entry of `losses`, and fill those in. Returns how many batches succeeded.

    Threads share a batch's rows for the two passes, and then share the parameters for the update. No number is
    summed across threads, so the result is the same for any number of them.
    """
    mode, zero = flush_subnormals(), data.x.dtype.type(0)
    row, done = at.row, 0
    while done < len(losses):
        seed = random_bits(at.seed, at.step + done)
        if row == 0 and at.shuffles:
            if at.member == 0:
                shuffle(data.rows, order, ~seed)
            if not wait_for_all(barrier):
                break
        size = min(len(batch.inputs), len(order) - row)

        first, last = size * at.member // at.members, size * (at.member + 1) // at.members
        working = True
        while working and first < last:
            stop = min(first + at.rows_at_once, last)
            _gather(data, order, row, batch, first, stop, size, seed)
            working = run_steps(passes, first, stop, zero)  # Forward, the loss, and backward.
            first = stop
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
        row = (row + size) % len(order)
        done += 1
    restore_mode(mode)
    return done


@helper
def _gather(data: Examples, order: Array, row: int, batch: Batch, first: int, last: int, size: int, seed: Any) -> None:
    for i in range(first, last):
        ahead = order[min(row + i + 8, len(order) - 1)]
        for offset in range(0, min(data.x.strides[0] + CACHE_LINE, 8 * CACHE_LINE), CACHE_LINE):
            prefetch(data.x.ctypes.data + np.uintp(ahead * data.x.strides[0] + offset))
        source = np.uintp(order[row + i])
        for j in range(data.x.shape[1]):
            batch.inputs[i, j] = data.x[source, j]
        if len(data.labels):
            for j in range(data.targets.shape[1]):
                batch.targets[i, j] = 0
            batch.targets[i, data.labels[source]] = 1
        else:
            for j in range(data.targets.shape[1]):
                batch.targets[i, j] = data.targets[source, j]
        batch.shares[i] = (data.weights[source] if len(data.weights) else 1.0) / size
        batch.keys[i] = random_bits(seed, i)


def predict_rows(x: Array, predictions: Array, inputs: Array, outputs: Array, steps: Array) -> bool:
    """Fill `predictions`, a sheet of rows at a time. False if a step failed, or a number was not finite."""
    mode, zero = flush_subnormals(), x.dtype.type(0)
    row, working = 0, True
    while working and row < len(x):
        size = min(len(inputs), len(x) - row)
        working = (
            _copy_finite(x, row, inputs, 0, size, x.shape[1])
            and run_steps(steps, 0, size, zero)
            and _copy_finite(outputs, 0, predictions, row, size, predictions.shape[1])
        )
        row += size
    restore_mode(mode)
    return working


@helper
def _copy_finite(source: Array, source_row: int, target: Array, target_row: int, rows: int, columns: int) -> bool:
    finite = True
    for i in range(rows):
        for j in range(columns):
            value = source[np.uintp(source_row + i), j]
            target[np.uintp(target_row + i), j] = value
            finite &= value - value == 0
    return finite
