"""The steps of one batch of training, shared out among threads so that no sum depends on how many there are.

Threads split the batch's rows for the forward and backward passes. Then, usually, they split the parameters: each finds
some of the gradients from all the rows, and updates those. But when a batch is large and the network small, it is
cheaper to pass gradients between cores than rows. The batch is then always cut into the same shards, each with a
gradient of its own, and those are added up in order. BatchNorm needs all the rows at once, so with it one
thread makes the two passes, and only the parameters are split.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from glassnet.compute.memory import Array, View, scalar, whole_lines
from glassnet.compute.steps import Step, table
from glassnet.nn.component import is_built_in, real_settings
from glassnet.nn.engine.binding import settings
from glassnet.nn.engine.loop import SCHEDULE, UPDATES
from glassnet.nn.engine.plan import Plan
from glassnet.nn.optimizers import Optimizer
from glassnet.nn.own.optimizer_steps import updating
from glassnet.nn.updates import Experience

_MERGED_SIZE = 4096  # Neighbouring parameters up to this size are updated in one step.
_SHARD_ROWS = 64
_MOST_SHARDS = 8


class _Job(NamedTuple):
    """A range of the flat buffer, and the steps that find its gradient."""

    steps: list[Step]
    start: int
    stop: int
    rate_factor: float


class Updates:
    def __init__(
        self, plan: Plan, optimizer: Optimizer, experience: Experience, rate_factors: Mapping[str, float]
    ) -> None:
        stack = plan.stack
        experience.adopt(optimizer, stack.parameters)
        self._plan, self._optimizer, self._rate_factors = plan, optimizer, rate_factors
        self._experience, self.memory, self._settings = experience, experience.memory, settings(optimizer)
        self.compiled = stack.compiled and is_built_in(optimizer)

        shards, rows_size = 1, plan.rows * (stack.widths[0] + sum(node.outputs for node in plan.nodes.values()))
        while self.compiled and plan.divisible and shards < _MOST_SHARDS and plan.rows >= 2 * shards * _SHARD_ROWS:
            if 4 * shards * stack.size > rows_size:
                break
            shards *= 2
        self._gradients = [stack.parameters.filled(0) for _ in range(shards)]

        passes = plan.binder.callbacks.joined(plan.forward() + plan.judge() + plan.backward(to_input=False))
        own = [plan.gradients(gradients) if shards > 1 else [] for gradients in self._gradients]
        self.passes = np.stack([table(passes + steps) for steps in own])
        self.most_threads = shards if shards > 1 else plan.rows + stack.size // _MERGED_SIZE
        self._tables: dict[int, list[Array]] = {}

    def retune(self, optimizer: Optimizer) -> None:
        """Take new settings from a built-in optimiser of the same kind."""
        for name in real_settings(optimizer):
            self._settings[f"self.{name}"].values[0] = getattr(optimizer, name)

    def tables(self, threads: int) -> list[Array]:
        """Each thread's steps for the second half of a batch."""
        if threads not in self._tables:
            plan, gradients = self._plan, self._gradients[0]
            jobs = self._jobs(threads) if is_built_in(self._optimizer) else []
            shares = [plan.remember(), *([] for _ in range(threads - 1))]
            loads = [0] * threads
            if not self.compiled:  # A user's gradient may read any of its layer's parameters, so none may move yet.
                shares[0] = plan.gradients(gradients) + shares[0]
            if not is_built_in(self._optimizer):
                own = updating(plan.stack, self._experience, gradients, self._rate_factors, plan.batch.clock)
                shares[0].append(plan.binder.callbacks.as_step(own))
            for job in sorted(jobs, key=lambda job: job.start - job.stop) if threads > 1 else jobs:
                thread = loads.index(min(loads))
                shares[thread] += [*(job.steps if self.compiled else []), *self._update(job)]
                loads[thread] += job.stop - job.start
            self._tables[threads] = [table(plan.binder.callbacks.joined(steps)) for steps in shares]
        return self._tables[threads]

    def _update(self, job: _Job) -> list[Step]:
        plan, (gradients, *other_shards) = self._plan, self._gradients
        buffers = {"w": plan.stack.parameters, "g": gradients, **self.memory}
        views = {name: View(buffer.flat[job.start : job.stop]) for name, buffer in buffers.items()}
        views |= {"schedule": View(plan.batch.clock[SCHEDULE:]), "t": View(plan.batch.clock[UPDATES:])}
        views |= self._settings | {"rate_factor": scalar(job.rate_factor)}
        parts = [{"total": views["g"], "part": View(shard.flat[job.start : job.stop])} for shard in other_shards]
        sums = [plan.binder.bind(None, "add", part) for part in parts]
        return [*sums, plan.binder.bind(type(self._optimizer), "update", views)]

    def _jobs(self, threads: int) -> list[_Job]:
        gradients, jobs = self._gradients[0], list[_Job]()
        for name, gradient in gradients.items():
            offset, factor = gradients.starts[name], self._rate_factors.get(name, 1.0)
            for steps, start, stop in self._plan.gradient_pieces(name, gradient, threads) if factor else ():
                job = _Job(steps if len(self._gradients) == 1 else [], offset + start, offset + stop, factor)
                last = jobs[-1] if jobs else None
                # The gap up to the next cache line holds zeros, which a built-in optimiser leaves as they are.
                follows = last and last.rate_factor == factor and whole_lines(last.stop, gradient.dtype) == job.start
                if last and follows and job.stop - last.start <= _MERGED_SIZE // threads:
                    job = _Job(jobs.pop().steps + job.steps, last.start, job.stop, factor)
                jobs.append(job)
        return jobs
