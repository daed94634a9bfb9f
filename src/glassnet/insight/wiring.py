"""A network as columns of units, with what joins each column to the next."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from glassnet.errors import InputError
from glassnet.insight.anatomy import trace_of
from glassnet.insight.subject import Subject
from glassnet.insight.units import weight_name
from glassnet.nn.embedding import Embedding, NumberEmbedding
from glassnet.nn.layers import BatchNorm, Dense, Dropout
from glassnet.nn.network import Network
from glassnet.nn.nodes import Node, apply_layer


@dataclass(frozen=True)
class Wiring:
    """Between each two columns is an (inputs, outputs) matrix, or the name of a layer that has none.

    `units` has a value for each unit, or is empty. `skips` are the first and last columns of each Residual.
    """

    titles: list[str]
    counts: list[int]
    first_names: list[str]
    last_names: list[str]
    edges: list[np.ndarray | str]
    units: list[np.ndarray]
    skips: list[tuple[int, int]]


@dataclass
class Hop:
    """A layer that leads to a new column. `weight` names its matrix, which is `turned` if it is (outputs, inputs)."""

    node: Node
    weight: str | None
    turned: bool

    def matrix(self, arrays: Mapping[str, np.ndarray]) -> np.ndarray:
        array = np.array(arrays[self.weight or ""])
        return array.T if self.turned else array


@dataclass
class Columns:
    """`captions` names the layers that act on each column. There is one more column than there are `hops`."""

    network: Network
    hops: list[Hop] = field(default_factory=list)
    captions: list[list[str]] = field(default_factory=lambda: [[]])
    skips: list[tuple[int, int]] = field(default_factory=list)

    def add(self, nodes: Sequence[Node], every_own: bool) -> None:
        """With `every_own`, each layer of the user's leads to a column, though it keeps the width."""
        for node in nodes:
            layer, first, name = node.layer, len(self.hops), type(node.layer).__name__
            weight = weight_name(self.network, node)
            curves = type(layer) is NumberEmbedding and node.name == "0"  # These are drawn among the inputs.
            reshapes = isinstance(layer, Embedding) or (node.inputs != node.outputs and not curves)
            if node.inner:
                self.add(node.inner, every_own)
                self.captions[-1].append("+ x")
                self.skips += [(first, len(self.hops))] if first < len(self.hops) else []
            elif weight or reshapes or (every_own and node.is_own):
                self.hops.append(Hop(node, weight, bool(weight) and self._is_turned(node, weight or "")))
                self.captions.append([name] if weight and node.is_own else [])
            elif node.is_own or isinstance(layer, BatchNorm) or (self.hops and not isinstance(layer, Dropout)):
                self.captions[-1].append(name)

    def _is_turned(self, node: Node, weight: str) -> bool:
        matrix = self.network.parameters[weight]
        if isinstance(node.layer, Dense) or node.inputs != node.outputs:
            return matrix.shape != (node.inputs, node.outputs)
        # A square matrix can lie either way. What the layer makes of one input at a time shows which.
        arrays = self.network.arrays_of(node.name)
        with np.errstate(all="ignore"):
            responses = apply_layer(node.layer, np.eye(node.inputs + 1, node.inputs), arrays)
        slopes = responses[:-1] - responses[-1]
        return bool(np.sum(slopes * matrix.T) > np.sum(slopes * matrix))


def columns_of(network: Network) -> Columns:
    for every_own in (False, True):
        (columns := Columns(network)).add(network.nodes, every_own)
        if columns.hops:
            return columns
    raise InputError("This network has no Dense layer, so it has no units to draw.")


def weights(subject: Subject) -> Wiring:
    return _wiring(subject, lambda hop: hop.matrix(subject.networks[0].parameters))


def gradients(subject: Subject) -> Wiring:
    found = trace_of(subject)[1].parameter_gradients
    return _wiring(subject, lambda hop: hop.matrix(found))


def flow(subject: Subject) -> tuple[Wiring, Wiring, float]:
    """For a subject of one row: what each unit and edge carries forward, what it carries back, and the loss."""
    network, trace = subject.networks[0], trace_of(subject)[1]
    # Where a Residual begins, take the block and not its first layer, so that a unit has the gradient of both ways.
    passages = [trace.passages[re.sub(r"(\.0)+$", "", hop.node.name)] for hop in columns_of(network).hops]
    values = [*(passage.x[0] for passage in passages), trace.outputs[-1][0]]
    slopes = [*(passage.dx[0] for passage in passages), trace.gradients[-1][0]]
    return (
        _wiring(subject, lambda hop: trace.passages[hop.node.name].x.T * hop.matrix(network.parameters), values),
        _wiring(subject, lambda hop: trace.passages[hop.node.name].dy * hop.matrix(network.parameters), slopes),
        trace.loss,
    )


def _wiring(subject: Subject, matrix_of: Callable[[Hop], np.ndarray], units: Sequence[np.ndarray] = ()) -> Wiring:
    network, names, first = subject.networks[0], subject.inputs, "inputs"
    columns, embedding = columns_of(network), network.layers[0]
    if type(embedding) is NumberEmbedding:
        numbers, count = names[: embedding.columns], (network.widths[1] - len(names)) // embedding.columns
        curves = [f"{name} (curve {curve + 1})" for curve in range(count) for name in numbers]
        names, first = [*numbers, *curves, *names[embedding.columns :]], "inputs and curves"
    counts = [columns.hops[0].node.inputs, *(hop.node.outputs for hop in columns.hops)]
    headings = [first, *(f"hidden {number}" for number in range(1, len(columns.hops))), "output"]
    titles = [
        f"{heading}\n{count:,} " + "\n".join(captions)
        for heading, count, captions in zip(headings, counts, columns.captions, strict=True)
    ]
    outputs = counts[-1]
    last = subject.classes[-outputs:] or [subject.target + (f" {at}" if outputs > 1 else "") for at in range(outputs)]
    edges = [matrix_of(hop) if hop.weight else type(hop.node.layer).__name__ for hop in columns.hops]
    return Wiring(
        [title.strip() for title in titles], counts, (names if len(names) == counts[0] else []),
        (last if len(last) == outputs else []), edges, list(units), columns.skips,
    )  # fmt: skip
