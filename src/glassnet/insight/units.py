"""What goes on in each layer of a network, from a trace of some rows."""

from dataclasses import dataclass

import numpy as np

from glassnet.nn.activations import Activation
from glassnet.nn.embedding import Embedding
from glassnet.nn.layers import Dense, Residual
from glassnet.nn.network import Network
from glassnet.nn.nodes import Node, every
from glassnet.nn.trace import Trace


@dataclass(frozen=True)
class DenseBlock:
    """What a textbook calls a layer: one that has a matrix of weights, with those that follow it up to the next."""

    name: str
    dense: int
    """The first one's place in the network."""
    end: int
    """The place of the layer whose output is the stage's."""
    activation: str
    unusual: tuple[str, ...] = ()
    """Its layers that are the user's own, a Residual or an Embedding."""

    @property
    def title(self) -> str:
        return f"{self.name} ({', '.join(self.unusual)})" if self.unusual else self.name


def weight_name(network: Network, node: Node) -> str | None:
    """The parameter that joins each of the layer's inputs to each of its outputs, if it has one."""
    if isinstance(node.layer, Embedding) or not (node.is_own or isinstance(node.layer, Dense)):
        return None
    shapes = (node.inputs, node.outputs), (node.outputs, node.inputs)
    arrays = network.parameters.of_layer(node.name).items()
    return next((f"{node.name}.{name}" for name, array in arrays if array.shape in shapes), None)


def stages(network: Network) -> list[DenseBlock]:
    """The hidden layers and then the output layer. A network of built-in layers without weight matrices has none."""
    nodes, starts = network.nodes, list[int]()
    for place, node in enumerate(nodes):
        weighted = any(weight_name(network, each) for each in every([node]))
        if weighted or (not starts and (node.is_own or isinstance(node.layer, Embedding))):
            starts.append(place)
    found = []
    for number, (start, stop) in enumerate(zip(starts, [*starts[1:], len(nodes)], strict=False), start=1):
        acting = [node for node in nodes[start:stop] if not node.layer.noisy] or [nodes[start]]
        end = ([node for node in acting[1:] if node.is_own or isinstance(node.layer, Activation)] or acting)[-1]
        name = "output" if number == len(starts) else f"hidden {number}"
        activation = "" if type(end.layer) is Dense else type(end.layer).__name__
        unusual = [
            type(node.layer).__name__
            for node in every(nodes[start:stop])
            if node.is_own or isinstance(node.layer, Residual | Embedding)
        ]
        found.append(DenseBlock(name, start, end.place, activation, tuple(dict.fromkeys(unusual))))
    return found


def dead_counts(network: Network, trace: Trace) -> dict[str, tuple[int, int]]:
    """For each hidden layer: how many units give the same output for every row, and how many units there are."""
    outputs = {stage.name: trace.outputs[stage.end] for stage in stages(network)[:-1]}
    return {name: (int(np.sum(np.ptp(values, axis=0) == 0)), values.shape[1]) for name, values in outputs.items()}


def gradient_lengths(network: Network, trace: Trace) -> dict[str, float]:
    """For each stage: the typical length of one row's gradient as it reaches the Dense layer."""
    arriving = {stage.name: trace.gradients[stage.dense].astype(np.float64) for stage in stages(network)}
    return {name: float(np.linalg.norm(values) * len(values) ** 0.5) for name, values in arriving.items()}
