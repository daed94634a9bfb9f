"""A network as an ONNX graph."""

from collections import defaultdict
from typing import Any

import numpy as np
import onnx

from glassnet.errors import InputError
from glassnet.export.graph import Graph, Tensor
from glassnet.export.tracing import trace
from glassnet.nn.component import built_in
from glassnet.nn.layers import Layer, Standardize
from glassnet.nn.losses import BinaryCrossEntropy, Loss, SoftmaxCrossEntropy
from glassnet.nn.network import Network
from glassnet.nn.nodes import Node, apply_layer

PREDICTION, PROBABILITIES = "prediction", "probabilities"


def convert_network(network: Network) -> onnx.ModelProto:
    loss = network.loss_function
    if not any(type(loss).predict is kind.predict for kind in built_in(Loss).values()):  # the rest only trains
        raise _own_code(f"The loss {loss.label}")
    graph = Graph(["x", PREDICTION, PROBABILITIES])
    x = graph.input("x", _precision(network, 0), network.widths[0], "the network's inputs")
    outputs = trace(graph, loss.predict, network.dtype, scores_of(graph, network, x))
    if isinstance(loss, SoftmaxCrossEntropy):
        graph.output(PREDICTION, graph.likeliest(outputs), "the class number")
        graph.output(PROBABILITIES, outputs, "one for each class")
    elif isinstance(loss, BinaryCrossEntropy):
        yes = trace(graph, lambda probabilities: probabilities > 0.5, network.dtype, outputs)
        graph.output(PREDICTION, graph.cast(yes, np.int64), "1 for yes and 0 for no")
        graph.output(PROBABILITIES, outputs, "of yes")
    else:
        graph.output(PREDICTION, outputs, "the last layer's output")
    return graph.finish("A glassnet network.", {})


def scores_of(graph: Graph, network: Network, x: Tensor) -> Tensor:
    """What `network.scores(x)` gives."""
    by_layer: defaultdict[str, dict[str, Any]] = defaultdict(dict)
    for key, array in network.arrays().items():
        if not np.isfinite(array).all():
            raise InputError(f'The array "{key}" holds NaN or infinity, so nothing was exported.')
        owner, _, name = key.rpartition(".")
        by_layer[owner][name] = array

    def chain(nodes: list[Node], x: Tensor) -> Tensor:
        for node in nodes:
            if node.is_own:
                raise _own_code(f"Layer {node.name} ({node.layer.label})")
            arrays = {"branch": chain(node.inner, x)} if node.inner else by_layer[node.name]
            x = _layer(graph, node.layer, x, arrays, _precision(network, node.place))
        return x

    return graph.cast(chain(network.nodes, x), network.dtype)


def _layer(graph: Graph, layer: Layer, x: Tensor, arrays: dict[str, Any], dtype: np.dtype[Any]) -> Tensor:
    return trace(graph, lambda x, **named: apply_layer(layer, x, named), dtype, x, **arrays)


def _precision(network: Network, place: int) -> np.dtype[Any]:
    """A leading Standardize works in float64, so that large, close values stay apart."""
    return np.dtype(np.float64) if place == 0 and type(network.layers[0]) is Standardize else network.dtype


def _own_code(what: str) -> InputError:
    return InputError(f"{what} is your own NumPy code, which cannot be exported to ONNX. Use a built-in one instead.")
