"""Lays a network out for batches of one size: scratch memory, and the steps that the loop runs on it."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby

import numpy as np

from glassnet.compute.memory import Array, Sheet, View, scalar, zeros
from glassnet.compute.processor import TILE_ROWS
from glassnet.compute.steps import Step
from glassnet.nn.arrays import NamedArrays
from glassnet.nn.component import is_built_in
from glassnet.nn.engine.binding import Binder, settings
from glassnet.nn.engine.loop import Batch
from glassnet.nn.layers import Dense, Residual
from glassnet.nn.nodes import Node, every
from glassnet.nn.own import loss_steps
from glassnet.nn.own.calling import writes
from glassnet.nn.own.layer_steps import OwnLayer, filling, through
from glassnet.nn.stack import Stack

_PART_ROWS = 264
_PIECE_ROWS = 48
_PIECE_SIZE = 16384  # A piece of a weight matrix this large is still in the cache when its update follows.


class Plan:
    """`sheets[name]` holds a node's `x` and `y`, and the loss's gradients with respect to them, `dx` and `dy`.

    In a `hurried` plan, nobody reads what lies between two of a user's layers, so those sheets are not filled.
    """

    def __init__(self, stack: Stack, rows: int, training: bool = False, hurried: bool = False) -> None:
        self.stack, self.rows, self._training, self._hurried, dtype = stack, rows, training, hurried, stack.dtype
        self.nodes = {node.name: node for node in every(stack.nodes)}
        widest = max(max(node.inputs, node.outputs) for node in self.nodes.values())
        self.binder = Binder(dtype, rows, widest, training)
        self.idle = {name for name, node in self.nodes.items() if node.layer.noisy and not training}
        if stack.scales_first:
            self.idle.add("0")
        self.inputs, self.target, self.dscores = (self._sheet(stack.widths[at]) for at in (0, -1, -1))
        self.sheets: dict[str, dict[str, Sheet]] = {}
        self.scores, _ = self._lay_out(stack.nodes, self.inputs, self.dscores)
        self.batch = Batch(
            self.inputs.padded, self.target.padded, zeros(rows, dtype), zeros(rows, dtype),
            zeros(rows, np.uint32), zeros(2, np.float64),
        )  # fmt: skip
        self.views = {name: self._views(node) for name, node in self.nodes.items()}
        self._streams = {name: number for number, name in enumerate(self.nodes)}
        self._own = {
            node.name: OwnLayer(node, self.views[node.name], stack, training)
            for node in self.active(self.nodes.values())
            if node.is_own
        }

    def _sheet(self, width: int) -> Sheet:
        return Sheet(self.rows, width, self.stack.dtype)

    def _lay_out(self, nodes: Sequence[Node], x: Sheet, dy: Sheet) -> tuple[Sheet, Sheet]:
        """Give sheets to a chain of nodes. Returns the last one's `y`, and the first one's `dx`."""
        for node in nodes:
            y = x if node.name in self.idle else self._sheet(node.outputs)
            self.sheets[node.name], x = {"x": x, "y": y}, y
        for node in reversed(nodes):
            sheets, dx = self.sheets[node.name], dy if node.name in self.idle else self._sheet(node.inputs)
            if node.inner:
                sheets["branch"], sheets["through_branch"] = self._lay_out(node.inner, sheets["x"], dy)
            sheets["dy"], sheets["dx"], dy = dy, dx, dx
        return x, dy

    def _views(self, node: Node) -> dict[str, View]:
        stack, name, sheets = self.stack, node.name, self.sheets[node.name]
        read = node.layer.reads(node.inputs)
        written = node.outputs - (node.inputs - read)
        arrays = stack.arrays_of(name) | stack.fixed_for_kernels.of_layer(name)
        views = settings(node.layer) | sheets | {key: View(array) for key, array in arrays.items()}
        for key, width in [("x", read), ("dx", read), ("y", written), ("dy", written)]:
            views[key] = sheets[key].columns(0, width)
        if node.layer.noisy and name not in self.idle:
            views["noise"] = self._sheet(read)
        return views

    def active(self, nodes: Iterable[Node] | None = None) -> list[Node]:
        return [node for node in (self.stack.nodes if nodes is None else nodes) if node.name not in self.idle]

    def _groups(self, nodes: Iterable[Node]) -> Iterator[list[Node]]:
        """Nodes that run as one step: a row of a user's layers in a hurried plan, and otherwise each alone."""
        for _, group in groupby(nodes, lambda n: (self._hurried and n.is_own and not self._passing(n)) or n.name):
            yield list(group)

    def _passing(self, node: Node) -> int:
        return node.inputs - self.views[node.name]["x"].matrix.columns

    def forward(self, nodes: Iterable[Node] | None = None) -> list[Step]:
        steps = []
        for group in self._groups(self.active(nodes)):
            for node in group:
                if noise := self.views[node.name].get("noise"):
                    views = {"keys": View(self.batch.keys[:, None]), "stream": scalar(self._streams[node.name])}
                    steps.append(self.binder.bind(None, "noise", views | {"noise": noise}))
            steps += self.forward(group[0].inner) + self._pass(group, "forward", "x", "y")
        return steps

    def backward(self, nodes: Iterable[Node] | None = None, to_input: bool = True) -> list[Step]:
        """Unless `to_input`, go back only as far as the parameters' gradients need."""
        active, steps = self.active(nodes), list[Step]()
        if not to_input:
            learning = {key.rpartition(".")[0] for key in self.stack.parameters}
            while active and not any(node.name in learning for node in every(active[:1])):
                del active[0]
        for group in self._groups(reversed(active)):
            needed = to_input or group[-1] is not active[0]
            steps += self.backward(group[0].inner, needed)
            if needed or group[0].is_own:  # A user's `backward` may keep something for `gradients`.
                steps += self._pass(group, "backward", "dy", "dx", needed)
        return steps

    def _pass(self, group: list[Node], job: str, source: str, target: str, needed: bool = True) -> list[Step]:
        """The layers' own step, and a copy of any columns that pass by."""
        node, sheets = group[0], self.sheets[group[0].name]
        if node.is_own:
            steps = [self.binder.callbacks.as_step(through([self._own[each.name] for each in group], job, needed))]
        else:
            steps = [self.binder.bind(Residual if node.inner else type(node.layer), job, self.views[node.name])]
        if passing := self._passing(node):
            views = {"x": View(sheets[source].values[:, -passing:]), "y": View(sheets[target].values[:, -passing:])}
            steps.append(self.binder.bind(None, "copy", views))
        return steps

    def judge(self) -> list[Step]:
        """From the last layer's output to each row's loss, and to the first gradient."""
        views: dict[str, View] = {"scores": self.scores, "target": self.target, "dscores": self.dscores}
        views |= {"share": View(self.batch.shares[:, None]), "losses": View(self.batch.losses[:, None])}
        return self._of_loss("judge", views)

    def predict(self) -> list[Step]:
        """From the last layer's output to predictions, which take the place of the target."""
        return self._of_loss("predict", {"scores": self.scores, "predictions": self.target})

    def _of_loss(self, job: str, views: dict[str, View]) -> list[Step]:
        loss = self.stack.loss
        if is_built_in(loss):
            return [self.binder.bind(type(loss), job, settings(loss) | views)]
        own = loss_steps.judging if job == "judge" else loss_steps.predicting
        return [self.binder.callbacks.as_step(own(self.stack, views))]

    def remember(self) -> list[Step]:
        """The steps that move the layers' running values."""
        nodes = [node for node in self.active(self.nodes.values()) if writes(node.layer, "remember")]
        steps = [self.binder.bind(type(n.layer), "remember", self.views[n.name]) for n in nodes if not n.is_own]
        return steps + self._filling("remember", nodes, self.stack.running)

    def gradients(self, gradients: NamedArrays, only: Node | None = None) -> list[Step]:
        """The steps that fill `gradients`, for one layer or for all. They follow the steps of `backward`."""
        names = [name for name in gradients if only is None or name.rpartition(".")[0] == only.name]
        pieces = [piece for name in names for piece in self.gradient_pieces(name, gradients[name])]
        own = self._filling("gradients", self.nodes.values() if only is None else [only], gradients)
        return own + [step for steps, _, _ in pieces for step in steps]

    def _filling(self, method: str, nodes: Iterable[Node], arrays: NamedArrays) -> list[Step]:
        own = [(self._own[node.name], arrays.of_layer(node.name)) for node in nodes if node.name in self._own]
        own = [(layer, targets) for layer, targets in own if targets]
        return [self.binder.callbacks.as_step(filling(method, own))] if own else []

    def gradient_pieces(self, name: str, gradient: Array, threads: int = 1) -> Iterator[tuple[list[Step], int, int]]:
        """Ranges of one parameter's entries, each with the compiled steps that fill in its gradient."""
        owner, _, short_name = name.rpartition(".")
        node, views = self.nodes[owner], self.views[owner]
        if node.is_own or owner in self.idle:
            yield [], 0, gradient.size
            return
        pieces = [({"gradient": View(gradient)}, 0, gradient.size)]
        if isinstance(node.layer, Dense) and gradient.ndim == 2:
            inputs, width = gradient.shape
            count = threads * -(-inputs // (threads * max(_PIECE_ROWS, _PIECE_SIZE // width)))
            rows = TILE_ROWS * -(-inputs // (count * TILE_ROWS))
            ranges = [(top, min(top + rows, inputs)) for top in range(0, inputs, rows)]
            pieces = [
                ({"x": views["x"].columns(top, end), "gradient": View(gradient[top:end])}, top * width, end * width)
                for top, end in ranges
            ]
        for piece, start, stop in pieces:
            yield [self.binder.bind(type(node.layer), f"gradient of {short_name}", views | piece)], start, stop

    @cached_property
    def divisible(self) -> bool:
        """Whether a batch can be cut into parts. A user's layer sees the whole, and so does BatchNorm in training."""
        return self.stack.compiled and not (self._training and self.stack.mixes_rows)

    def parts(self, threads: int) -> int:
        """Into how many parts to cut a batch, so that each stays in the cache."""
        return threads * -(-self.rows // (threads * _PART_ROWS)) if self.divisible else 1
