"""Shares out a batch of training among threads by its rows, so that no sum depends on how many threads there are.

Threads split the batch's rows for the forward and backward passes. Then, usually, they split the parameters: each finds
some of the gradients from all the rows, and updates those. But when a batch is large and the network small, it is
cheaper to pass gradients between cores than rows. The batch is then always cut into the same shards, each with a
gradient of its own, and those are added up in order. BatchNorm needs all the rows at once, so with it one
thread makes the two passes, and only the parameters are split.
"""

import math

import numpy as np

from glassnet.compute.steps import table
from glassnet.nn.component import is_built_in
from glassnet.nn.engine.batch import Work
from glassnet.nn.engine.plan import Plan
from glassnet.nn.engine.updating import PIECE_SIZE, Piece, Stretch, Updater
from glassnet.nn.own.optimizer_steps import updating

_SHARD_ROWS = 64
_MOST_SHARDS = 8


def count_row_shards(plan: Plan) -> int:
    shards, rows_size = 1, plan.rows * (plan.stack.widths[0] + sum(node.outputs for node in plan.nodes.values()))
    while plan.divisible and shards < _MOST_SHARDS and plan.rows >= 2 * shards * _SHARD_ROWS:
        if 4 * shards * plan.stack.size > rows_size:
            break
        shards *= 2
    return shards


class ByRows:
    def __init__(self, plan: Plan, updater: Updater) -> None:
        self._plan, self._updater, self._shards = plan, updater, len(updater.gradients)
        passes = plan.binder.callbacks.joined(plan.forward() + plan.judge() + plan.backward(to_input=False))
        own = [plan.gradients(gradients) if self._shards > 1 else [] for gradients in updater.gradients]
        self._passes = np.stack([table(passes + steps) for steps in own])
        self._works: dict[int, list[Work]] = {}

    def team(self, most: int) -> int:
        """The most threads that can take part, up to `most`."""
        return min(most, self._shards if self._shards > 1 else self._plan.rows + self._plan.stack.size // PIECE_SIZE)

    def parts(self, threads: int) -> int:
        return self._shards if self._shards > 1 else self._plan.parts(threads)

    def works(self, threads: int) -> list[Work]:
        if threads not in self._works:
            plan, updater = self._plan, self._updater
            gradients, built_in = updater.gradients[0], is_built_in(updater.optimizer)
            steps = plan.remember()
            if not (plan.stack.compiled and built_in):  # A user's gradient may read parameters, so none may move yet.
                steps = plan.gradients(gradients) + steps
            if not built_in:
                own = updating(plan.stack, updater.experience, gradients, updater.rate_factors, plan.batch.clock)
                steps.append(plan.binder.callbacks.as_step(own))
            shares = [updater.steps(plan, jobs) for jobs in self._dealt(threads)] if built_in else [[]]
            shares[0] = plan.binder.callbacks.joined(steps + shares[0])
            self._works[threads] = [Work(plan.batch, self._passes, table(updates)) for updates in shares]
        return self._works[threads]

    def _dealt(self, threads: int) -> list[list[Stretch]]:
        """Each thread's jobs. The largest are dealt first, each to the thread that has least to do."""
        pieces = []
        for name, array in self._plan.stack.parameters.items():
            if self._updater.is_product(name):
                rows = 4 * math.ceil(len(array) / threads / 4)
                pieces += [Piece(name, top, min(top + rows, len(array))) for top in range(0, len(array), rows)]
            elif array.size:
                pieces.append(Piece(name, 0, array.size))
        hands: list[list[Stretch]] = [[] for _ in range(threads)]
        loads = [0] * threads
        for job in sorted(self._updater.jobs(pieces, PIECE_SIZE // threads), key=lambda job: job.start - job.stop):
            hands[thread := loads.index(min(loads))].append(job)
            loads[thread] += job.stop - job.start
        return [sorted(hand, key=lambda job: job.start) for hand in hands]
