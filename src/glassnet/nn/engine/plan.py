"""The steps that take a batch through a network and back."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import chain, groupby

from glassnet.compute.memory import Array, View, scalar
from glassnet.compute.steps import Step
from glassnet.nn.arrays import NamedArrays
from glassnet.nn.component import is_built_in
from glassnet.nn.engine.binding import Binder, Views, settings
from glassnet.nn.engine.recording import Kinds
from glassnet.nn.engine.sheets import Scratch
from glassnet.nn.engine.sparsity import sparse_inputs
from glassnet.nn.layers import Residual
from glassnet.nn.nodes import Node, every
from glassnet.nn.own import loss_steps
from glassnet.nn.own.calling import writes
from glassnet.nn.own.layer_steps import OwnLayer, filling, through
from glassnet.nn.stack import Stack

_PART_ROWS = 264


class Plan(Scratch):
    """The last `sparse` inputs are mostly zeros. `shared` are another plan's settings, so that both change together."""

    def __init__(
        self, stack: Stack, rows: int, training: bool = False, hurried: bool = False,
        sparse: int = 0, shared: Mapping[str, Views] | None = None,
    ) -> None:  # fmt: skip
        super().__init__(stack, rows, training, hurried, shared)
        widest = max(max(node.inputs, node.outputs) for node in self.nodes.values())
        self.binder = Binder(stack.dtype, rows, widest, training)
        self.sparse = sparse_inputs(self.active(), sparse)
        self._own = {
            node.name: OwnLayer(node, self.views[node.name], stack, training)
            for node in self.active(self.nodes.values())
            if node.is_own
        }

    def kinds(self, node: Node) -> Kinds:
        return (Residual,) if node.inner else tuple(type(each.layer) for each in self.bends.get(node.name, [node]))

    def _groups(self, nodes: Iterable[Node]) -> list[list[Node]]:
        """Nodes that run as one step: a row of a user's layers in a hurried plan, and otherwise each alone."""
        groups = groupby(nodes, lambda node: (self.hurried and node.is_own and not _passing(node)) or node.name)
        return [list(group) for _, group in groups]

    def forward(self, nodes: Iterable[Node] | None = None) -> list[Step]:
        steps = []
        for group in self._groups(self.active(nodes)):
            for node in group:
                if "noise" in self.views[node.name]:
                    steps += self.binder.bind((), "noise", self.views[node.name])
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
        """The layers' own steps, and a copy of any columns that pass by."""
        node, sheets = group[0], self.sheets[group[0].name]
        if node.is_own:
            steps = [self.binder.callbacks.as_step(through([self._own[each.name] for each in group], job, needed))]
        else:
            steps = self.built_in(node, job, self.views[node.name])
        if passing := _passing(node):
            x, y = (sheets[key].columns(sheets[key].matrix.columns - passing, None) for key in (source, target))
            steps += self.binder.bind((), "copy", {"x": x, "y": y})
        return steps

    def built_in(self, node: Node, job: str, views: Views) -> list[Step]:
        """A built-in layer's "forward" or "backward", on these of its views."""
        if node.name not in self.bends:
            how = (self.sparse.get(node.name, 0), False) if job == "forward" else (0, node.name in self.multiplying)
            return self.binder.bind(self.kinds(node), job, views, *how)
        if job == "forward":
            return self.binder.bind(self.kinds(node), "forward with slope", views)
        if self.sheets[node.name]["dx"] is self.sheets[node.name]["dy"]:
            return []
        return self.binder.bind((), "times", {"x": views["dy"], "other": views["dx"], "y": views["dx"]})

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
            return self.binder.bind((type(loss),), job, settings(loss) | views)
        own = loss_steps.judging if job == "judge" else loss_steps.predicting
        return [self.binder.callbacks.as_step(own(self.stack, views))]

    def remember(self) -> list[Step]:
        """The steps that move the layers' running values."""
        nodes = [node for node in self.active(self.nodes.values()) if writes(node.layer, "remember")]
        steps = [self.binder.bind(self.kinds(n), "remember", self.views[n.name]) for n in nodes if not n.is_own]
        return [*chain(*steps), *self._filling("remember", nodes, self.stack.running)]

    def gradients(self, gradients: NamedArrays, only: Node | None = None) -> list[Step]:
        """The steps that fill `gradients`, for one layer or for all. They follow the steps of `backward`."""
        names = [name for name in gradients if only is None or name.rpartition(".")[0] == only.name]
        own = self._filling("gradients", self.nodes.values() if only is None else [only], gradients)
        return own + [step for name in names for step in self.gradient(name, gradients[name])]

    def _filling(self, method: str, nodes: Iterable[Node], arrays: NamedArrays) -> list[Step]:
        own = [(self._own[node.name], arrays.of_layer(node.name)) for node in nodes if node.name in self._own]
        own = [(layer, targets) for layer, targets in own if targets]
        return [self.binder.callbacks.as_step(filling(method, own))] if own else []

    def gradient(self, name: str, part: Array, top: int = 0) -> list[Step]:
        """The compiled steps that fill `part` with a gradient. Of a Dense weight or a bend, it may be a part."""
        owner, _, short_name = name.rpartition(".")
        if (node := self.nodes[owner]).is_own or owner in self.idle:
            return []
        end = top + len(part)
        dense = node.inputs - top - (sparse := self.sparse.get(owner, 0) if part.ndim > 1 else 0)
        if sparse and 0 < dense < len(part):
            return self.gradient(name, part[:dense], top) + self.gradient(name, part[dense:], top + dense)
        views = self.views[owner] if len(part) == len(self.stack.parameters[name]) else self.of_inputs(node, top, end)
        views = views | {"gradient": View(part)}
        return self.binder.bind(self.kinds(node), f"gradient of {short_name}", views, sparse and dense <= 0)

    def of_inputs(self, node: Node, top: int, end: int) -> dict[str, View]:
        """The views of a Dense layer or a bend, cut down to what belongs to some of its inputs."""
        views = self.views[node.name]
        if node.name not in self.bends:
            weight = View(views["weight"].values[top:end])
            return views | {"x": views["x"].columns(top, end), "dx": views["dx"].columns(top, end), "weight": weight}
        own = ["x", "y", "dx", "dy", *self.stack.parameters.of_layer(node.name)]
        offset = {"offset": scalar((views["offset"].values[0] + top) % 2**32)} if "offset" in views else {}
        return views | {key: views[key].columns(top, end) for key in own} | offset

    @cached_property
    def divisible(self) -> bool:
        """Whether a batch can be cut into parts. A user's layer sees the whole, and so does BatchNorm in training."""
        return self.stack.compiled and not (self.training and self.stack.mixes_rows)

    def parts(self, threads: int) -> int:
        """Into how many parts to cut a batch, so that each stays in the cache."""
        return threads * -(-self.rows // (threads * _PART_ROWS)) if self.divisible else 1


def _passing(node: Node) -> int:
    return node.inputs - node.layer.reads(node.inputs)
