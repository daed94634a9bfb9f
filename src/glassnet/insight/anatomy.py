"""The data behind the pictures of a network's inside."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from glassnet.errors import InputError
from glassnet.insight.sampling import sample_rows
from glassnet.insight.subject import Subject
from glassnet.insight.units import stages, weight_name
from glassnet.nn.engine.examples import as_inputs
from glassnet.nn.history import History
from glassnet.nn.network import Network
from glassnet.nn.nodes import every
from glassnet.nn.trace import Trace

MOST_VIEWS = 4
_TRACED_ROWS = 1000


@dataclass(frozen=True)
class Projection:
    """Rows as one layer sees them, flattened to two directions. `score` is how far apart the answers lie there."""

    name: str
    points: np.ndarray
    score: float


@dataclass(frozen=True)
class Slope:
    """The loss along one weight. `at`, `loss` and `gradient` are where the weight is now."""

    name: str
    weights: np.ndarray
    losses: np.ndarray
    at: float
    loss: float
    gradient: float


def trace_of(subject: Subject, most: int = _TRACED_ROWS) -> tuple[np.ndarray, Trace]:
    """Some rows, and their trace through the first network."""
    rows = sample_rows(len(subject.matrix), most)
    answers = subject.answers[rows]
    return rows, subject.networks[0].trace(subject.matrix[rows], answers)


def layer_outputs(network: Network, x: Any) -> dict[str, np.ndarray]:
    """By their titles, the outputs of each stage and of each layer of the user's own, for a sample of the rows."""
    rows = as_inputs(x, network.inputs)
    outputs = network.outputs(rows[sample_rows(len(rows), _TRACED_ROWS)])
    ends = {stage.end for stage in stages(network)}
    shown = [node for node in network.nodes if not ends or node.place in ends or node.is_own or node.inner]
    return {f"{node.place}: {type(node.layer).__name__}": outputs[node.place] for node in shown}


def separation(subject: Subject, most: int = 500) -> tuple[np.ndarray, list[Projection]]:
    """Some rows, and how the inputs and then each hidden layer place them. The output follows if there is room."""
    network = subject.networks[0]
    rows, trace = trace_of(subject, most)
    if len(rows) < 4:
        raise InputError("This needs at least four rows.")
    spread, flags = trace.inputs.std(axis=0), np.isin(trace.inputs, (0, 1)).all(axis=0)
    layers = {"inputs": trace.inputs / np.where((spread > 0) & ~flags, spread, 1)}  # scaled, a rare flag would dominate
    layers |= {stage.title: trace.outputs[stage.end] for stage in stages(network)[:-1]}
    if len(layers) < MOST_VIEWS and network.widths[-1] > 1:
        layers["".join(stage.title for stage in stages(network)[-1:]) or "output"] = trace.outputs[-1]
    truth = subject.truth[rows] if subject.classes else subject.answers[rows, 0].astype(np.float64)
    return rows, [
        _view(name, values.astype(np.float64), truth, bool(subject.classes)) for name, values in layers.items()
    ]


def _view(name: str, values: np.ndarray, truth: np.ndarray, classify: bool) -> Projection:
    """The score is how well a row's five nearest rows, in all of the layer's directions, predict it."""
    centred = values - values.mean(axis=0)
    products = centred @ centred.T
    strengths, directions = np.linalg.eigh(products)
    points = directions[:, :-3:-1] * np.sqrt(np.maximum(strengths[:-3:-1], 0))
    distances = np.diag(products)[None] - 2 * products
    np.fill_diagonal(distances, np.inf)
    near = truth[np.argsort(distances, axis=1)[:, : min(5, len(truth) - 1)]]
    if classify:
        return Projection(name, points, float(np.mean(near == truth[:, None])))
    return Projection(name, points, float(1 - np.mean((near.mean(axis=1) - truth) ** 2) / (truth.var() or 1)))


def slope(subject: Subject, parameter: str | None, entry: Any, span: float | None) -> Slope:
    """By default, the entry of the first weight matrix whose gradient is steepest."""
    network = subject.networks[0]
    rows, trace = trace_of(subject)
    dense = filter(None, (weight_name(network, node) for node in every(network.nodes)))
    parameter = parameter or next(iter([*dense, *network.parameters]), "")
    if parameter not in network.parameters:
        raise InputError(f'There is no parameter "{parameter}". There are: {", ".join(network.parameters) or "none"}.')
    array, gradient = network.parameters[parameter], trace.parameter_gradients[parameter]
    try:
        flat = np.abs(gradient).argmax() if entry is None else np.ravel_multi_index(np.atleast_1d(entry), array.shape)
    except (TypeError, ValueError):
        raise InputError(f'"{parameter}" has shape {array.shape}, so it has no entry {entry!r}.') from None
    place = tuple(int(index) for index in np.unravel_index(flat, array.shape))

    values, losses = loss_along(network, parameter, place, (subject.matrix[rows], subject.answers[rows]), span)
    return Slope(f"{parameter}{list(place)}", values, losses, float(array[place]), trace.loss, float(gradient[place]))


def loss_along(
    network: Network, parameter: str, place: tuple[int, ...], rows: tuple[Any, Any], span: float | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Values around one weight, and the loss at each. It works on a copy, since another thread may be predicting."""
    twin = copy.deepcopy(network)
    array, losses = twin.parameters[parameter], []
    values = float(array[place]) + np.linspace(-1, 1, 61) * (span or max(2.0, abs(float(array[place]))))
    for array[place] in values:
        losses.append(twin.loss(*rows))
    return values, np.array(losses)


def recorded(history: History, network: Network, measure: str) -> tuple[list[int], dict[str, list[float]]]:
    """The recorded epochs, and for each stage its "activation", "gradient" or "dead" at each of them."""
    if not history.statistics:
        raise InputError("Nothing was recorded about the layers. Train with record=True.")
    if len(history.statistics[0][measure]) != len(network.layers):
        raise InputError("This history is not of this network: it has another number of layers.")
    if not (found := stages(network)):
        raise InputError("This network has no Dense layer, so it has no units to draw.")
    curves = {
        stage.title: [
            entry[measure][stage.dense if measure == "gradient" else stage.end] for entry in history.statistics
        ]
        for stage in (found[:-1] if measure == "dead" else found)
    }
    return [entry["epoch"] for entry in history.statistics], curves
