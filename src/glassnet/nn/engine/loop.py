"""The training loop, and the loop that predicts. Numba compiles both, once for each precision.

They know no layer: they fill a batch, and run the tables of steps that a `Plan` made.
"""

from typing import Any

import numpy as np

from glassnet.compute.compiler.control import flush_subnormals, prefetch, restore_mode, run_steps, wait_for_all
from glassnet.compute.compiler.entries import helper
from glassnet.compute.compiler.random import random_bits, shuffle
from glassnet.compute.compiler.rows import copy_row, one_hot_row
from glassnet.compute.memory import CACHE_LINE, Array
from glassnet.nn.engine.batch import SCHEDULE, UPDATES, Batch, Position, Work
from glassnet.nn.engine.examples import Examples

_CACHED_BYTES = 1 << 17  # Shuffled rows of a larger table are worth fetching ahead.
_BYTES_AHEAD = 2048


def train_batches(
    data: Examples, order: Array, work: Work, schedule: Array, losses: Array, at: Position, barrier: Array
) -> int:
    """Train on one batch for each entry of `losses`, and fill those in. Returns how many batches succeeded."""
    mode, (batch, passes, updates), alone = flush_subnormals(), work, at.members == 1
    row, done = at.row, 0
    first_part, last_part = at.parts * at.member // at.members, at.parts * (at.member + 1) // at.members
    while done < len(losses):
        seed = random_bits(at.seed, at.step + done)
        if row == 0 and at.shuffles:
            if at.member == 0:
                shuffle(data.rows, order, ~seed)
            if not (alone or wait_for_all(barrier)):
                break
        size = len(order) - row if len(order) - row <= len(batch.inputs) else at.rows

        # A short last batch is filled up with rows that count for nothing, so that no part is empty.
        filled, working = max(size, len(passes)), True
        for part in range(first_part, last_part):
            first, last = filled * part // at.parts, filled * (part + 1) // at.parts
            if working and first < last:
                _gather(data, order, row, batch, first, last, size, seed)
                working = run_steps(passes[min(part, len(passes) - 1)], first, last, barrier)  # Forward and backward.
        if at.member == 0:
            batch.clock[SCHEDULE], batch.clock[UPDATES] = schedule[done], at.updates + done + 1
        if not (working and (alone or wait_for_all(barrier))):
            break

        loss = 0.0
        for i in range(size):
            loss += batch.losses[i]
        if not (np.isfinite(loss) and run_steps(updates, 0, size, barrier) and (alone or wait_for_all(barrier))):
            break
        if at.member == 0:
            losses[done] = loss * size
        row = row + size if row + size < len(order) else 0
        done += 1
    restore_mode(mode)
    return done


@helper
def _gather(data: Examples, order: Array, row: int, batch: Batch, first: int, last: int, size: int, seed: Any) -> None:
    line, share = data.x.strides[0], 1 / size
    fetched = min(line + CACHE_LINE, 8 * CACHE_LINE) if line * len(data.x) > _CACHED_BYTES else 0
    ahead = 4 + _BYTES_AHEAD // (line + CACHE_LINE)
    for i in range(first, last):
        if fetched:
            later = order[min(row + i + ahead, len(order) - 1)]
            for offset in range(0, fetched, CACHE_LINE):
                prefetch(data.x.ctypes.data + np.uintp(later * line + offset))
            if len(data.labels):
                prefetch(data.labels.ctypes.data + np.uintp(later * data.labels.itemsize))
            else:
                prefetch(data.targets.ctypes.data + np.uintp(later * data.targets.strides[0]))
        source = order[row + min(i, size - 1)]
        copy_row(data.x, source, batch.inputs, i)
        if len(data.labels):
            one_hot_row(data.labels[source], data.targets.shape[1], batch.targets, i)
        else:
            copy_row(data.targets, source, batch.targets, i)
        batch.shares[i] = 0 if i >= size else share * data.weights[source] if len(data.weights) else share
        batch.keys[i] = random_bits(seed, i)


def predict_rows(x: Array, predictions: Array, inputs: Array, outputs: Array, steps: Array, barrier: Array) -> bool:
    """Fill `predictions`, a sheet of rows at a time. False if a step failed, or a number was not finite."""
    mode, row, working = flush_subnormals(), 0, True
    while working and row < len(x):
        size = min(len(inputs), len(x) - row)
        for i in range(size):
            working &= copy_row(x, row + i, inputs, i)
        working = working and run_steps(steps, 0, size, barrier)
        for i in range(size):
            working &= copy_row(outputs, i, predictions, row + i)
        row += size
    restore_mode(mode)
    return working
