"""The second half of a training step: each parameter's gradient and then its update, shared among threads."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from glassnet.compute.memory import Array, View, scalar, whole_lines
from glassnet.compute.steps import Step, table
from glassnet.nn.arrays import NamedArrays
from glassnet.nn.binding import settings
from glassnet.nn.component import is_built_in, real_settings
from glassnet.nn.loop import SCHEDULE, UPDATES
from glassnet.nn.optimizers import Optimizer
from glassnet.nn.plan import Plan

_MERGED_SIZE = 4096  # Neighbouring parameters up to this size are updated in one step.


@dataclass
class Experience:
    """What a network carries from one `fit` to the next, so that two short runs equal one long one."""

    seed: int
    steps: int = 0
    optimizer: type | None = None
    updates: int = 0
    memory: dict[str, NamedArrays] = field(default_factory=dict)

    def adopt(self, optimizer: Optimizer, parameters: NamedArrays) -> None:
        """Another kind of optimiser starts with a fresh memory; the same kind goes on."""
        if type(optimizer) is not self.optimizer:
            self.optimizer, self.updates = type(optimizer), 0
            self.memory = {name: parameters.filled(start) for name, start in optimizer.memory.items()}


class _Job(NamedTuple):
    """Gradient steps that cover a range of the flat buffer."""

    steps: list[Step]
    start: int
    stop: int
    rate_factor: float


class Updates:
    """`tables` holds each thread's steps."""

    def __init__(
        self, plan: Plan, optimizer: Optimizer, experience: Experience, rate_factors: Mapping[str, float], members: int
    ) -> None:
        parameters = plan.stack.parameters
        experience.adopt(optimizer, parameters)
        self.memory, self._settings, gradients = experience.memory, settings(optimizer), parameters.filled(0)
        buffers = {"w": parameters, "g": gradients, **experience.memory}
        clock = {"schedule": View(plan.batch.clock[SCHEDULE:]), "t": View(plan.batch.clock[UPDATES:])}

        shares: list[list[Step]] = [[] for _ in range(members)]
        loads = [0] * members
        jobs = _jobs(plan, gradients, rate_factors, merge=is_built_in(optimizer))
        for job in sorted(jobs, key=lambda job: job.start - job.stop) if members > 1 else jobs:
            views = {name: View(buffer.flat[job.start : job.stop]) for name, buffer in buffers.items()}
            views |= self._settings | clock | {"rate_factor": scalar(job.rate_factor)}
            member = loads.index(min(loads))
            shares[member] += [*job.steps, plan.binder.bind(optimizer, "update", views, "the optimiser")]
            loads[member] += job.stop - job.start
        if not plan.stack.compiled:  # A user's gradient may read any of its layer's parameters, so none may move yet.
            gradient_steps = [step for job in jobs for step in job.steps]
            shares = [gradient_steps + [step for step in shares[0] if step not in gradient_steps]]
        self.tables: list[Array] = [table(steps) for steps in shares]

    def retune(self, optimizer: Optimizer) -> None:
        """Take new settings from a built-in optimiser of the same kind."""
        for name in real_settings(optimizer):
            self._settings[f"self.{name}"].values[0] = getattr(optimizer, name)


def _jobs(plan: Plan, gradients: NamedArrays, rate_factors: Mapping[str, float], merge: bool) -> list[_Job]:
    jobs: list[_Job] = []
    for name, gradient in gradients.items():
        offset, factor = gradients.starts[name], rate_factors.get(name, 1.0)
        for step, start, stop in plan.gradient_pieces(name, gradient) if factor else ():
            job = _Job([step], offset + start, offset + stop, factor)
            last = jobs[-1] if jobs else None
            # The gap up to the next cache line holds zeros, which a built-in optimiser leaves as they are.
            follows = last and last.rate_factor == factor and whole_lines(last.stop, gradient.dtype) == job.start
            if merge and last and follows and job.stop - last.start <= _MERGED_SIZE:
                job = _Job([*jobs.pop().steps, step], last.start, job.stop, factor)
            jobs.append(job)
    return jobs
