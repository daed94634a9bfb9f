"""The data behind the pictures of a network's inside."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from glassnet.errors import InputError
from glassnet.insight.sampling import sample_rows
from glassnet.insight.subject import Subject
from glassnet.insight.units import DenseBlock, stages
from glassnet.nn.embedding import NumberEmbedding
from glassnet.nn.history import History
from glassnet.nn.layers import Dense
from glassnet.nn.network import Network
from glassnet.nn.trace import Trace

MOST_VIEWS = 4
_TRACED_ROWS = 1000


@dataclass(frozen=True)
class Wiring:
    """Columns of units, and an (inputs, outputs) matrix between each two. `units` has a value for each, or is empty."""

    titles: list[str]
    first_names: list[str]
    last_names: list[str]
    edges: list[np.ndarray]
    units: list[np.ndarray]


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


def weights(subject: Subject) -> Wiring:
    network = subject.networks[0]
    return _wiring(subject, [network.parameters[f"{stage.dense}.weight"].copy() for stage in _stages(network)], [])


def gradients(subject: Subject) -> Wiring:
    found = trace_of(subject)[1].parameter_gradients
    return _wiring(subject, [found[f"{stage.dense}.weight"] for stage in _stages(subject.networks[0])], [])


def flow(subject: Subject) -> tuple[Wiring, Wiring, float]:
    """For a subject of one row: what each unit and edge carries forward, what it carries back, and the loss."""
    network, trace = subject.networks[0], trace_of(subject)[1]
    found = _stages(network)
    values, slopes = [trace.inputs, *trace.outputs], [trace.input_gradient, *trace.gradients]
    places = [*(stage.dense for stage in found), len(network.layers)]
    matrices = [network.parameters[f"{stage.dense}.weight"] for stage in found]
    forward = [values[stage.dense][0][:, None] * matrix for stage, matrix in zip(found, matrices, strict=True)]
    backward = [slopes[stage.dense + 1][0] * matrix for stage, matrix in zip(found, matrices, strict=True)]
    return (
        _wiring(subject, forward, [values[place][0] for place in places]),
        _wiring(subject, backward, [slopes[place][0] for place in places]),
        trace.loss,
    )


def _stages(network: Network) -> list[DenseBlock]:
    if not (found := stages(network)):
        raise InputError("This network has no Dense layer, so it has no units to draw.")
    return found


def _wiring(subject: Subject, edges: list[np.ndarray], units: list[np.ndarray]) -> Wiring:
    network, names, first = subject.networks[0], subject.inputs, "inputs"
    embedding = network.layers[0]
    if isinstance(embedding, NumberEmbedding):
        numbers, count = names[: embedding.columns], (network.widths[1] - len(names)) // embedding.columns
        curves = [f"{name} (curve {curve + 1})" for curve in range(count) for name in numbers]
        names, first = [*numbers, *curves, *names[embedding.columns :]], "inputs and curves"
    titles = [f"{first}\n{len(edges[0]):,}"]
    for stage, matrix in zip(stages(network), edges, strict=True):
        titles.append(f"{stage.name}\n{matrix.shape[1]:,} {stage.activation}".strip())
    outputs = edges[-1].shape[1]
    last = subject.classes[-outputs:] or [subject.target + (f" {at}" if outputs > 1 else "") for at in range(outputs)]
    return Wiring(
        titles, (names if len(names) == len(edges[0]) else []), (last if len(last) == outputs else []), edges, units
    )


def separation(subject: Subject, most: int = 500) -> tuple[np.ndarray, list[Projection]]:
    """Some rows, and how the inputs and then each hidden layer place them. The output follows if there is room."""
    network = subject.networks[0]
    rows, trace = trace_of(subject, most)
    if len(rows) < 4:
        raise InputError("This needs at least four rows.")
    spread, flags = trace.inputs.std(axis=0), np.isin(trace.inputs, (0, 1)).all(axis=0)
    layers = {"inputs": trace.inputs / np.where((spread > 0) & ~flags, spread, 1)}  # scaled, a rare flag would dominate
    layers |= {stage.name: trace.outputs[stage.end] for stage in stages(network)[:-1]}
    if len(layers) < MOST_VIEWS and network.widths[-1] > 1:
        layers["output"] = trace.outputs[-1]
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
    """By default, the entry of the first Dense layer's weights whose gradient is steepest."""
    network = subject.networks[0]
    rows, trace = trace_of(subject)
    dense = [f"{place}.weight" for place, layer in enumerate(network.layers) if isinstance(layer, Dense)]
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
    found = _stages(network)
    curves = {
        stage.name: [
            entry[measure][stage.dense if measure == "gradient" else stage.end] for entry in history.statistics
        ]
        for stage in (found[:-1] if measure == "dead" else found)
    }
    return [entry["epoch"] for entry in history.statistics], curves
