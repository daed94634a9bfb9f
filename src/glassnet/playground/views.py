"""What the page draws of a run: its weights, its maps, its curves and its scores."""

from typing import Any

import numpy as np

from glassnet.compute.memory import Array
from glassnet.insight.findings.of_networks import network_findings
from glassnet.insight.findings.rules import ignored_class
from glassnet.insight.sampling import sample_rows
from glassnet.nn.history import History
from glassnet.playground.limits import SHOWN_UNITS
from glassnet.playground.run import Run
from glassnet.playground.tables import on_the_page
from glassnet.playground.tables.plane import Plane

_CURVE_POINTS = 400
_ROWS_SCORED_LIVE = 1_000
_SCATTERED_ROWS = 300


def shown(matrix: Array) -> Array:
    """The corner of a weight matrix that the diagram has room for."""
    return matrix[:SHOWN_UNITS, :SHOWN_UNITS].astype(np.float32)


def network(run: Run, plane: Plane) -> dict[str, Any]:
    """The weights, and each unit's response across the plane, from -127 to 127."""
    x = plane.unit_inputs
    trace = run.net.trace(x, run.y[np.zeros(len(x), int)])  # The answers play no part in the outputs.
    entering = [trace.inputs, *trace.outputs]
    maps = []
    for values in [*(entering[place] for place in run.dense), trace.predictions]:
        units = values[:, :SHOWN_UNITS].T
        maps.append((units * (127 / np.maximum(np.abs(units).max(axis=1, keepdims=True), 1))).astype(np.int8))
    return {"weights": [shown(run.net.parameters[f"{place}.weight"]) for place in run.dense], "maps": maps}


def regions(run: Run, plane: Plane, fine: bool) -> dict[str, Any]:
    """For classes: each cell's likeliest one, its lead over the next, and the shown rows that are predicted wrong."""
    outputs = run.net.predict(plane.fine_inputs if fine else plane.map_inputs, threads=1)
    if not run.data.classes:
        return {"surface": plane.truth_shares(outputs)}
    best, second = np.zeros((2, len(outputs)), outputs.dtype)
    for chances in outputs.clip(0, 1).T:
        best, second = np.maximum(best, chances), np.maximum(second, np.minimum(best, chances))
    wrong = run.net.predict(run.data.x[plane.rows], threads=1).argmax(axis=1) != run.data.y[plane.rows]
    return {
        "classes": outputs.argmax(axis=1).astype(np.uint8),
        "lead": (255 * (best - second)).astype(np.uint8),
        "wrong": np.flatnonzero(wrong).astype(np.int32),
    }


def curves(run: Run, exact: bool) -> dict[str, Any]:
    """Both losses from the start up to the last whole epoch, or if `exact` up to this very batch."""
    history, done = run.training.history, run.training.epochs_done
    stride = 1 << (done // _CURVE_POINTS).bit_length()  # Doubling keeps the points that stay from jumping about.
    epochs = sorted({*range(1, min(done, 20)), *range(stride, done, stride), done} - {0})
    points = [(0.0, *run.first_losses)]
    points += [(epoch, history.train_loss[epoch - 1], history.validation_loss[epoch - 1]) for epoch in epochs]
    if exact and run.epochs > done:
        points.append((run.epochs, *run.measure()))
    at, train, test = np.array(points, np.float64).T
    return {"epochs": at, "train": train, "test": test if run.test else None}


def scores(run: Run, plane: Plane, exact: bool) -> dict[str, Any]:
    """Accuracy or R squared for each side, and the test rows' mistakes. Unless `exact`, of a sample of the rows."""
    data, result = run.data, dict[str, Any]()
    for side, rows in [("train", data.split.train), ("test", data.split.held_out)]:
        if not len(rows):
            continue
        rows = rows if exact else rows[sample_rows(len(rows), _ROWS_SCORED_LIVE)]
        truth, outputs = data.y[rows], run.net.predict(data.x[rows], threads=1)
        result[side] = data.target.measure(truth, outputs.astype(float))["accuracy" if data.classes else "r2"]
        if side == "train":
            continue
        result["rows"] = len(rows)
        if count := len(data.classes):
            result["confusion"] = np.bincount(truth * count + outputs.argmax(axis=1), None, count**2).astype(np.int32)
        else:
            step = 1 + len(rows) // _SCATTERED_ROWS
            result["truth"], result["predicted"] = (
                plane.truth_shares(truth[::step]),
                plane.truth_shares(outputs[::step]),
            )
    return result


def findings(run: Run) -> list[dict[str, Any]] | None:
    """None until an epoch is done, since a network that has not trained yet has nothing wrong with it."""
    if not run.training.epochs_done:
        return None
    data, history = run.data, run.training.history if run.test else History(run.training.history.train_loss)
    named = data.classes if data.classes and not run.one_hot else None
    found = [data.leak, *network_findings(run.net, history, *run.train, run.test, classes=named, watched="test")]
    if run.one_hot:  # Only the playground knows that this loss is being used for classes.
        x, y = run.test or run.train
        found.append(ignored_class(y.argmax(axis=1), run.net.predict(x, threads=1).argmax(axis=1), data.classes))
    return [finding.describe(on_the_page) for finding in filter(None, found)]
