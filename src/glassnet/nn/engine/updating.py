"""The steps that find each parameter's gradient, and apply the optimiser to it.

A large gradient is never stored whole. SGD takes each tile of it straight from the registers. The other optimisers wait
for their square roots, which would hold the tiles up, so they take a piece at a time from the cache.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from glassnet.compute.memory import Array, View, scalar, whole_lines, zeros
from glassnet.compute.processor import TILE_ROWS
from glassnet.compute.steps import Step
from glassnet.nn.component import real_settings
from glassnet.nn.engine.batch import SCHEDULE, UPDATES
from glassnet.nn.engine.binding import settings
from glassnet.nn.engine.plan import Plan
from glassnet.nn.engine.recording import Kinds, formulas_of
from glassnet.nn.layers import Dense
from glassnet.nn.optimizers import Optimizer
from glassnet.nn.updates import Experience

PIECE_SIZE = 4096  # Entries. Smaller neighbours are updated in one step.
_PIECE_ROWS = 128  # Every piece reads all of `dy`, so a large batch needs pieces of many rows.
_FUSED_BYTES = 1 << 14  # A fused update reads `dy` for every few rows, so that must stay in the first-level cache.


class Piece(NamedTuple):
    """Some rows of a Dense weight, or some entries of any other parameter."""

    name: str
    top: int
    end: int


class Stretch(NamedTuple):
    """Pieces that lie side by side, from `start` to `stop` of the flat buffer."""

    pieces: list[Piece]
    start: int
    stop: int
    rate_factor: float


class Updater:
    """The batch's gradient is the sum of `gradients`, of which there is one for each shard of its rows."""

    def __init__(
        self, plan: Plan, optimizer: Optimizer, experience: Experience, rate_factors: Mapping[str, float], shards: int
    ) -> None:
        self.optimizer, self.experience, self.rate_factors = optimizer, experience, rate_factors
        self._parameters, self._plan = plan.stack.parameters, plan
        self.gradients = [self._parameters.filled(0) for _ in range(shards)]
        self._arrays = {"w": self._parameters, **experience.memory}
        self._kinds: Kinds = (type(optimizer),)
        self._settings = settings(optimizer)
        self._job = "update" if experience.memory else "update without memory"
        self._finds_gradients = shards == 1 and plan.stack.compiled

    def retune(self, optimizer: Optimizer) -> None:
        """Take new settings from a built-in optimiser of the same kind."""
        for name in real_settings(optimizer):
            self._settings[f"self.{name}"].values[0] = getattr(optimizer, name)

    def is_product(self, name: str) -> bool:
        return type(self._plan.nodes[name.rpartition(".")[0]].layer) is Dense and self._parameters[name].ndim == 2

    def jobs(self, pieces: Sequence[Piece], most: int = PIECE_SIZE) -> list[Stretch]:
        """Large pieces cut up, and small neighbours joined up to `most` entries. Frozen parameters are left out."""
        jobs: list[Stretch] = []
        for piece in (part for each in pieces if self.rate_factors.get(each.name, 1) for part in self._cut(each)):
            name, row = piece.name, self._row_size(piece.name)
            start, stop = (self._parameters.starts[name] + edge * row for edge in (piece.top, piece.end))
            job = Stretch([piece], start, stop, self.rate_factors.get(name, 1.0))
            # The gap up to the next cache line holds zeros, which a built-in optimiser leaves as they are.
            follows = jobs and whole_lines(jobs[-1].stop, self._parameters.flat.dtype) == start
            alike = follows and jobs[-1].rate_factor == job.rate_factor
            if alike and stop - jobs[-1].start <= most and not (self._fuses(piece) or self._fuses(jobs[-1].pieces[0])):
                job = job._replace(pieces=[*jobs[-1].pieces, piece], start=jobs.pop().start)
            jobs.append(job)
        return jobs

    def steps(self, plan: Plan, jobs: Sequence[Stretch]) -> list[Step]:
        """One thread's."""
        alone = [job for job in jobs if len(job.pieces) == 1 and not self._fuses(job.pieces[0])]
        scratch = zeros(max((job.stop - job.start for job in alone), default=0), plan.stack.dtype)
        steps = []
        for job in jobs:
            if self._fuses(job.pieces[0]):
                steps += self._fused(plan, job)
            elif len(job.pieces) == 1 and self._finds_gradients:
                steps += self._in_turn(plan, job, scratch[: job.stop - job.start])
            else:
                steps += self._in_turn(plan, job, self.gradients[0].flat[job.start : job.stop])
        return steps

    def _row_size(self, name: str) -> int:
        return self._parameters[name].shape[1] if self.is_product(name) else 1

    def _fuses(self, piece: Piece) -> bool:
        plan, row = self._plan, self._row_size(piece.name)
        if not (self._finds_gradients and self.is_product(piece.name)) or piece.name.rpartition(".")[0] in plan.sparse:
            return False
        suits = row > plan.binder.products.lanes and plan.rows * row * plan.stack.dtype.itemsize <= _FUSED_BYTES
        return suits and not formulas_of(self._kinds)[self._job].takes_roots

    def _cut(self, piece: Piece) -> Iterator[Piece]:
        rows = piece.end - piece.top
        if self._finds_gradients and self.is_product(piece.name) and not self._fuses(piece):
            most = max(PIECE_SIZE // self._row_size(piece.name), min(self._plan.rows, _PIECE_ROWS))
            rows = TILE_ROWS * math.ceil(rows / math.ceil(rows / most) / TILE_ROWS)
        return (Piece(piece.name, top, min(top + rows, piece.end)) for top in range(piece.top, piece.end, rows))

    def _fused(self, plan: Plan, job: Stretch) -> list[Step]:
        ((name, top, end),) = job.pieces
        views = plan.of_inputs(plan.nodes[name.rpartition(".")[0]], top, end) | self._numbers(plan, job)
        views |= {kind: View(arrays[name][top:end]) for kind, arrays in self._arrays.items()}
        return plan.binder.bind_update(self._kinds, self._job, formulas_of((Dense,))["gradient of weight"], views)

    def _in_turn(self, plan: Plan, job: Stretch, gradient: Array) -> list[Step]:
        steps = []
        for name, top, end in job.pieces if self._finds_gradients else ():
            part = self._parameters[name][top:end]
            offset = self._parameters.starts[name] + top * self._row_size(name) - job.start
            steps += plan.gradient(name, gradient[offset : offset + part.size].reshape(part.shape), top)
        views = {kind: View(arrays.flat[job.start : job.stop]) for kind, arrays in self._arrays.items()}
        views["g"] = View(gradient)
        for shard in self.gradients[1:]:
            steps += plan.binder.bind((), "add", {"total": views["g"], "part": View(shard.flat[job.start : job.stop])})
        return steps + plan.binder.bind(self._kinds, self._job, views | self._numbers(plan, job))

    def _numbers(self, plan: Plan, job: Stretch) -> dict[str, View]:
        clock = {"schedule": View(plan.batch.clock[SCHEDULE:][:1]), "t": View(plan.batch.clock[UPDATES:][:1])}
        return self._settings | clock | {"rate_factor": scalar(job.rate_factor)}
