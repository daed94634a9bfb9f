"""What goes on in each layer of a network, from a trace of some rows."""

from dataclasses import dataclass

import numpy as np

from glassnet.nn.activations import Activation
from glassnet.nn.layers import Dense, Dropout
from glassnet.nn.network import Network
from glassnet.nn.trace import Trace


@dataclass(frozen=True)
class DenseBlock:
    """What a textbook calls a layer: a Dense layer, with those that follow it up to the next one."""

    name: str
    dense: int
    """The Dense layer's place in the network."""
    end: int
    """The place of the layer whose output is the stage's."""
    activation: str


def stages(network: Network) -> list[DenseBlock]:
    """The hidden layers and then the output layer. A network without Dense layers has none."""
    layers = network.layers
    starts = [place for place, layer in enumerate(layers) if isinstance(layer, Dense)]
    found = []
    for number, (start, stop) in enumerate(zip(starts, [*starts[1:], len(layers)], strict=False), start=1):
        acting = [place for place in range(start, stop) if not isinstance(layers[place], Dropout)]
        bends = [place for place in acting if isinstance(layers[place], Activation)]
        end = (bends or acting)[-1]
        name = "output" if number == len(starts) else f"hidden {number}"
        found.append(DenseBlock(name, start, end, type(layers[end]).__name__ if end != start else ""))
    return found


def dead_counts(network: Network, trace: Trace) -> dict[str, tuple[int, int]]:
    """For each hidden layer: how many units give the same output for every row, and how many units there are."""
    outputs = {stage.name: trace.outputs[stage.end] for stage in stages(network)[:-1]}
    return {name: (int(np.sum(np.ptp(values, axis=0) == 0)), values.shape[1]) for name, values in outputs.items()}


def gradient_lengths(network: Network, trace: Trace) -> dict[str, float]:
    """For each stage: the typical length of one row's gradient as it reaches the Dense layer."""
    arriving = {stage.name: trace.gradients[stage.dense].astype(np.float64) for stage in stages(network)}
    return {name: float(np.linalg.norm(values) * len(values) ** 0.5) for name, values in arriving.items()}
