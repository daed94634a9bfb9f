"""A layer in its place in a network."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from glassnet.nn.component import is_built_in
from glassnet.nn.layers import Layer, Residual
from glassnet.nn.own.calling import method_of
from glassnet.nn.own.probing import Ways


@dataclass
class Node:
    """`name` is the layer's place, such as "2", or "2.0" for the first layer inside the Residual at place 2."""

    name: str
    layer: Layer
    inputs: int
    outputs: int
    inner: list["Node"] = field(default_factory=list)
    ways: Ways = field(default_factory=Ways)

    @property
    def place(self) -> int:
        """The place in the network's own list of layers."""
        return int(self.name.partition(".")[0])

    @property
    def title(self) -> str:
        return f"layer {self.name} ({'Residual' if self.inner else self.layer.label})"

    @property
    def is_own(self) -> bool:
        """Whether it runs as the user's NumPy."""
        return not (is_built_in(self.layer) or isinstance(self.layer, Residual))


def every(nodes: Iterable[Node]) -> Iterator[Node]:
    """Each node, and then those inside it."""
    for node in nodes:
        yield node
        yield from every(node.inner)


def apply_layer(layer: Layer, x: Any, arrays: Mapping[str, Any], training: bool = False) -> Any:
    """One layer's output in plain NumPy, without noise."""
    if layer.noisy:
        return x
    if not is_built_in(layer):
        vars(layer)["training"] = training
    read, forward = layer.reads(x.shape[1]), method_of(layer, "forward", arrays, training)
    return forward(x) if read == x.shape[1] else np.hstack([forward(x[:, :read]), x[:, read:]])
