"""Layers that are taken from a network, and bring their arrays with them."""

import copy
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from glassnet.nn.layers import Arrays, Layer
from glassnet.nn.nodes import every
from glassnet.nn.stack import Stack

if TYPE_CHECKING:
    from glassnet.nn.network import Network


class LayerList(tuple[Layer, ...]):
    """A network's layers. A slice of them knows where it came from, so a network made of it keeps their weights."""

    network: "Network"
    places: range
    sliced = False

    def __getitem__(self, index: Any) -> Any:
        if not isinstance(index, slice):
            return super().__getitem__(index)
        part = LayerList(super().__getitem__(index))
        part.network, part.places, part.sliced = self.network, self.places[index], True
        return part

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (tuple(self),)


class Inheritance(NamedTuple):
    """`inputs` is known if the first layer was taken. `measured` says that all the taken layers have measured."""

    layers: list[Any]
    arrays: Arrays
    inputs: int | None
    measured: bool
    states: dict[str, dict[str, Any]]  # What a user's layers hold in `self`, which starting them again would reset.

    def hand_to(self, stack: Stack) -> None:
        stack.assign(stack.arrays() | self.arrays)
        for node in every(stack.nodes):
            vars(node.layer).update(copy.deepcopy(self.states.get(node.name, {})))


def inherit(given: Iterable[Any]) -> Inheritance:
    """Copy what the layers bring. `given` is a slice of a network's layers, or a list of layers and networks."""
    layers: list[Any] = []
    arrays: Arrays = {}
    inputs, measured, states = None, True, {}
    for item in [given] if isinstance(given, LayerList) and given.sliced else given:
        taken = getattr(item, "layers", item)
        if not isinstance(taken, LayerList):
            layers.append(item)
            continue
        network = taken.network
        if network.inputs is not None and taken:
            inputs = inputs if layers else network.widths[taken.places[0]]
            measured &= network.measured
            nodes = network.nodes
            for new, old in enumerate(taken.places, start=len(layers)):
                for node in every([nodes[old]]):
                    name = f"{new}{node.name.removeprefix(str(old))}"
                    arrays |= {f"{name}.{key}": array.copy() for key, array in network.arrays_of(node.name).items()}
                    if node.is_own:
                        states[name] = copy.deepcopy(vars(node.layer))
        layers += copy.deepcopy(list(taken))
    return Inheritance(layers, arrays, inputs, measured, states)
