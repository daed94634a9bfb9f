"""The stages of a walk, in order, and what the diagram shows at each."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from glassnet.nn.activations import Activation
from glassnet.nn.layers import BatchNorm, Dense
from glassnet.playground.limits import SHOWN_UNITS
from glassnet.playground.steps import notation
from glassnet.playground.steps.probe import Weight
from glassnet.playground.steps.walk import Walk
from glassnet.playground.views import shown


class Stage(NamedTuple):
    phase: str
    kind: str
    """The name of the `Teller` method that explains it."""
    title: str
    column: int
    """The column of the diagram whose numbers it works out."""
    place: int
    """Its layer's place in the network."""


def stages_of(walk: Walk) -> list[Stage]:
    run, column = walk.run, 0
    last, end = len(run.dense), len(walk.layers)
    forward, backward = [Stage("Forward", "inputs", "Start with one row", 0, 0)], list[Stage]()
    for place, layer in enumerate(walk.layers):
        column += isinstance(layer, Dense)
        where, back = "Output" if column == last else f"Layer {column}", []
        if isinstance(layer, Dense):
            forward.append(Stage("Forward", "weighted_sum", f"{where}: weighted sums", column, place))
            back = [Stage("Backward", "weight_gradients", f"{where}: each weight's gradient", column, place)]
            if column > 1:
                back.append(Stage("Backward", "pass_back", f"Back to layer {column - 1}", column - 1, place))
        elif isinstance(layer, Activation):
            forward.append(Stage("Forward", "activation", f"{where}: {layer.label}", column, place))
            back = [Stage("Backward", "activation_back", f"{where}: back through {layer.label}", column, place)]
        elif isinstance(layer, BatchNorm):
            forward.append(Stage("Forward", "batch_statistics", f"{where}: mean and variance", column, place))
            forward.append(Stage("Forward", "normalise", f"{where}: batch norm", column, place))
            back = [
                Stage("Backward", "norm_gradients", f"{where}: the gain's and bias's gradients", column, place),
                Stage("Backward", "norm_back", f"{where}: back through batch norm", column, place),
            ]
        elif place in walk.masks:
            forward.append(Stage("Forward", "dropout", f"{where}: dropout", column, place))
            back = [Stage("Backward", "dropout_back", f"{where}: back through dropout", column, place)]
        backward = back + backward
    if type(run.net.loss_function).__name__ in notation.PREDICTIONS:
        forward.append(Stage("Forward", "probabilities", "Scores become probabilities", last, end))
    return [
        *forward,
        Stage("Loss", "loss", "How wrong was it?", last, end),
        Stage("Backward", "score_gradients", "Each output's part in the loss", last, end),
        *backward,
        Stage("Update", "update", "Move every weight", last, end),
    ]


def example_weight(walk: Walk, stage: Stage, focus: Mapping[int, int]) -> Weight:
    """A weight worth looking at: one that leads into the unit in focus, or out of it where the stage looks that way."""
    column = 1 if stage.phase == "Update" else stage.column
    unit = focus.get(column, walk.liveliest_unit(column))
    if stage.kind in ("inputs", "pass_back"):
        return Weight(column, unit, focus.get(column + 1, walk.liveliest_unit(column + 1)))
    return walk.liveliest_weight(column - 1, unit)


def diagram(walk: Walk, done: list[Stage]) -> dict[str, Any]:
    """The numbers that are known once these stages are done, and the edges that the last of them uses."""
    run, stage = walk.run, done[-1]
    values: list[Any] = [None] * len(run.widths)
    slopes, dropped = values.copy(), values.copy()
    for _, kind, _, column, place in [] if stage.kind == "outcome" else done:
        if kind == "inputs":
            values[0] = walk.values[run.dense[0]]
        elif kind in ("weighted_sum", "normalise", "activation", "dropout"):
            values[column] = walk.values[place + 1]
            dropped[column] = walk.masks[place] == 0 if kind == "dropout" else None
        elif kind == "probabilities":
            values[column] = walk.predictions
        elif kind in ("score_gradients", "pass_back", "dropout_back", "activation_back", "norm_back"):
            slopes[column] = walk.slopes[place]

    names = [f"{place}.weight" for place in run.dense]
    edges, meaning = [run.net.parameters[name] for name in names], "weight"
    if stage.kind == "weight_gradients":
        edges, meaning = [walk.gradients[name] for name in names], "gradient"
    elif stage.kind == "update":
        edges, meaning = [walk.update.weights[name] - run.net.parameters[name] for name in names], "change"
    uses_edges = stage.kind in ("weighted_sum", "weight_gradients", "pass_back")
    return {
        **{
            name: [None if units is None else units[:SHOWN_UNITS].astype(np.float64) for units in columns]
            for name, columns in [("values", values), ("slopes", slopes), ("dropped", dropped)]
        },
        "edges": [*map(shown, edges)],
        "meaning": meaning,
        "layer": run.dense.index(stage.place) if uses_edges else None,
    }
