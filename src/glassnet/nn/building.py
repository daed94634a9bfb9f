"""Starts each layer in turn, once the width that goes into it is known."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np

from glassnet.errors import InputError
from glassnet.nn.embedding import Embedding
from glassnet.nn.layers import MAX_WIDTH, Arrays, BatchNorm, Dense, Layer, Residual
from glassnet.nn.nodes import Node, apply_layer
from glassnet.nn.own.calling import wrong_shape
from glassnet.nn.own.probing import try_out


class Builder:
    """Collects the layers' arrays by their full names, such as "0.weight". `size` counts the parameters."""

    def __init__(self, seed: int, limit: int) -> None:
        self._rng, self._limit, self._placed = np.random.default_rng(seed), limit, set[int]()
        self.parameters: Arrays = {}
        self.running: Arrays = {}
        self.fixed: Arrays = {}
        self.size = 0

    def chain(self, layers: Sequence[Layer], width: int, prefix: str = "") -> list[Node]:
        nodes = []
        for place, layer in enumerate(layers):
            nodes.append(node := Node(f"{prefix}{place}", layer, width, width))
            if isinstance(layer, Residual):
                node.inner = self.chain(layer.layers, width, f"{node.name}.")
                if node.inner[-1].outputs != width:
                    raise InputError(
                        f"Layer {node.name} is a Residual, which adds its layers' {node.inner[-1].outputs} outputs to "
                        f"its {width} inputs. They must be as many: end it with gn.Dense({width})."
                    )
            else:
                self._start(node)
            width = node.outputs
        return nodes

    def _start(self, node: Node) -> None:
        if node.is_own and id(node.layer) in self._placed:  # Each place needs its own `self` to keep things in.
            node.layer = copy.deepcopy(node.layer)
        self._placed.add(id(node.layer))
        layer, width, title = node.layer, node.inputs, f"L{node.title[1:]}"
        read = layer.reads(width)
        if not 0 < read <= width:
            raise InputError(f"{title} reads {read} columns, but is given {width}.")
        if isinstance(layer, Embedding) and node.name != "0":
            raise InputError(f"{title} reads the codes in x, so it must be the network's first layer.")
        if isinstance(layer, Dense | Embedding):
            rows = width if isinstance(layer, Dense) else int(layer.count)
            if self.size + rows * int(layer.width) > self._limit:
                raise InputError(f"{title} takes the network past {self._limit:,} parameters.")
        if isinstance(layer, Embedding) and width * int(layer.width) > MAX_WIDTH:
            raise InputError(f"{title} makes more than {MAX_WIDTH:,} outputs of {width:,} codes.")

        # Until the first fit, a layer measures these two rows, whose mean is 0 and whose deviation is 1.
        probe = np.repeat([[-1.0], [1.0]], width, axis=1)
        parameters = _arrays(layer, "start", layer.start(read, self._rng))
        running = _arrays(layer, "running", layer.running(read))
        fixed = _arrays(layer, "measure", layer.measure(probe[:, :read]))
        for kept, arrays in [(self.parameters, parameters), (self.running, running), (self.fixed, fixed)]:
            kept |= {f"{node.name}.{name}": array for name, array in arrays.items()}
        self.size += sum(array.size for array in parameters.values())

        node.outputs = _outputs(node, parameters | running | fixed)
        if node.is_own:
            node.ways = try_out(layer, read, parameters, running, fixed)
        node.ways.mixes_rows |= isinstance(layer, BatchNorm)


def _arrays(layer: Layer, method: str, given: Any) -> Arrays:
    if not isinstance(given, dict) or not all(isinstance(name, str) and name.isidentifier() for name in given):
        got = "nothing" if given is None else f"{given!r:.60}"
        raise InputError(
            f'{type(layer).__name__}.{method} must return its arrays by name, such as {{"weight": ...}}, '
            f"but returned {got}. The network owns them, and passes them to the other methods by those names."
        )
    return {name: np.asarray(array) for name, array in given.items()}


def _outputs(node: Node, arrays: Arrays) -> int:
    layer = node.layer
    if type(layer) is Dense:
        return int(layer.width)
    x = np.full((2, node.inputs), 0.0 if isinstance(layer, Embedding) else 1.0)
    with np.errstate(all="ignore"):
        y = apply_layer(*copy.deepcopy((layer, x, arrays))) if node.is_own else apply_layer(layer, x, arrays)
    method = f"L{node.title[1:]}: {type(layer).__name__}.forward"
    if y is None or isinstance(y, tuple | dict):
        raise InputError(wrong_shape(method, y, x.shape))
    if np.ndim(y) != 2 or len(y) != 2 or not np.size(y):
        raise InputError(f"{method} must return (rows, outputs), but gave shape {np.shape(y)} for an x of {x.shape}.")
    return np.shape(y)[1]
