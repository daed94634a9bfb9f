"""Shares out a batch of training among threads by the layers' units, for small batches on wide layers.

There, moving the weights between cores would cost more than using them. So each layer's inputs are cut into shards, and
a thread keeps the weights of its shards to itself. Forward, each shard gives a part of every output's sum. The threads
meet, and each adds up the parts of the units that it owns in the next layer. Backward, each finds its own units'
gradients, and they meet to exchange those. The shards and the order of adding them are fixed by the shapes alone.
"""

import math
from collections.abc import Sequence

from glassnet.compute.memory import View, whole_lines
from glassnet.compute.steps import MEET, Step, table
from glassnet.nn.engine.batch import Work
from glassnet.nn.engine.plan import Plan
from glassnet.nn.engine.updating import Piece, Updater
from glassnet.nn.layers import Dense
from glassnet.nn.nodes import Node

_LEAST_WEIGHTS = 10_000  # In each of two shards. More shards add more sums, so they need far more.
_MOST_SHARDS = 8


def count_unit_shards(plan: Plan) -> int:
    """1 unless the network is only Dense layers and bends, with more weights to move than values of a batch."""
    nodes = plan.active()
    dense = [node for node in nodes if type(node.layer) is Dense]
    if not plan.stack.compiled or plan.sparse or len(dense) < 2 or (nodes[0], nodes[-1]) != (dense[0], dense[-1]):
        return 1
    if any(node.name not in plan.bends and type(node.layer) is not Dense for node in nodes):
        return 1
    shards, exchanged = 1, plan.rows * sum(node.outputs for node in dense)
    while shards < _MOST_SHARDS and plan.stack.size >= shards**3 * max(2 * _LEAST_WEIGHTS, 3 * exchanged):
        shards *= 2
    return shards


class ByUnits:
    """Every thread has a plan of its own, and gathers and judges the whole batch for itself."""

    def __init__(self, plan: Plan, updater: Updater, shards: int) -> None:
        self._plans, self._updater, self._shards = [plan], updater, shards
        self._dense = [node for node in plan.active() if type(node.layer) is Dense]
        self._parts = {node.name: [plan.sheet(node.outputs) for _ in range(shards)] for node in self._dense}
        self._subtotals = {node.name: [plan.sheet(node.outputs) for _ in range(shards // 2)] for node in self._dense}
        self._works: dict[int, list[Work]] = {}

    def team(self, most: int) -> int:
        """The most threads that can take part, up to `most`: a power of two."""
        return min(1 << most.bit_length() - 1, self._shards)

    def parts(self, threads: int) -> int:
        return 1

    def works(self, threads: int) -> list[Work]:
        if threads not in self._works:
            first = self._plans[0]
            while len(self._plans) < threads:
                self._plans.append(Plan(first.stack, first.rows, True, True, shared=first.settings))
            self._works[threads] = [self._work(thread, threads) for thread in range(threads)]
        return self._works[threads]

    def _work(self, thread: int, threads: int) -> Work:
        plan, size = self._plans[thread], self._shards // threads
        own, meet = range(thread * size, (thread + 1) * size), [[MEET]] if threads > 1 else []
        steps = list[Step]()
        for node in plan.active():
            is_dense = node.name in self._parts
            steps += self._sums(plan, node, own, meet) if is_dense else self._pass(plan, node, "forward", own)
        steps += plan.judge()
        for node in reversed(plan.active()):
            if node.name in self._parts and node is not self._dense[-1]:
                steps += meet + self._exchange(node, thread, threads)
            if node is not self._dense[0]:
                steps += self._pass(plan, node, "backward", own)
        return Work(plan.batch, table(steps)[None], table(self._updates(plan, own)))

    def _pass(self, plan: Plan, node: Node, job: str, own: range) -> list[Step]:
        top, end = self._units(node.inputs, own)
        return plan.built_in(node, job, plan.of_inputs(node, top, end)) if top < end else []

    def _units(self, width: int, shards: range) -> tuple[int, int]:
        """The first unit of these shards, and the one after their last."""
        line = whole_lines(1, self._plans[0].stack.dtype)
        lines = math.ceil(width / line)
        top, end = (line * math.ceil(lines * shard / self._shards) for shard in (shards.start, shards.stop))
        return min(top, width), min(end, width)

    def _sums(self, plan: Plan, node: Node, own: range, meet: list[Step]) -> list[Step]:
        """A Dense layer's output: for the thread's own units, or for all if they are the scores."""
        parts, steps, y = self._parts[node.name], [], plan.views[node.name]["y"]
        for shard in own:
            top, end = self._units(node.inputs, range(shard, shard + 1))
            if top < end:  # An empty shard's part stays zero.
                views = plan.of_inputs(node, top, end) | {"y": parts[shard]}
                views = {key: view for key, view in views.items() if key != "bias" or shard == 0}
                steps += plan.built_in(node, "forward", views)
        if not meet:
            return steps + _added(plan, parts, y)
        if len(own) > 1:
            subtotals = self._subtotals[node.name][: len(parts) // len(own)]
            steps += _added(plan, parts[own.start : own.stop], subtotals[own.start // len(own)])
            parts = subtotals
        top, end = (0, node.outputs) if node is self._dense[-1] else self._units(node.outputs, own)
        theirs = [part.columns(top, end) for part in parts] if top < end else []
        return steps + meet + (_added(plan, theirs, y.columns(top, end)) if theirs else [])

    def _exchange(self, node: Node, thread: int, threads: int) -> list[Step]:
        """Copy the other threads' columns of a Dense layer's `dy`."""
        size, steps = self._shards // threads, []
        for other in range(threads):
            top, end = self._units(node.outputs, range(other * size, (other + 1) * size))
            if other != thread and top < end:
                x, y = (self._plans[each].views[node.name]["dy"].columns(top, end) for each in (other, thread))
                steps += self._plans[thread].binder.bind((), "copy", {"x": x, "y": y})
        return steps

    def _updates(self, plan: Plan, own: range) -> list[Step]:
        pieces = []
        for name, array in plan.stack.parameters.items():
            is_bias = array.ndim == 1 and name.rpartition(".")[0] not in plan.bends  # It belongs to the first shard.
            pieces.append(Piece(name, *((0, len(array) * (0 in own)) if is_bias else self._units(len(array), own))))
        return self._updater.steps(plan, self._updater.jobs([piece for piece in pieces if piece.top < piece.end]))


def _added(plan: Plan, parts: Sequence[View], total: View) -> list[Step]:
    """Add in pairs, then pairs of pairs, so that a thread's own parts can be added before it meets the others."""
    if len(parts) == 1:
        return []
    half, steps, sums = len(parts) // 2, [], []
    for side, place in [(parts[:half], total), (parts[half:], None)]:
        sums.append(side[0] if half == 1 else place or plan.sheet(total.matrix.columns))
        steps += _added(plan, side, sums[-1])
    return steps + plan.binder.bind((), "sum", {"x": sums[0], "other": sums[1], "y": total})
