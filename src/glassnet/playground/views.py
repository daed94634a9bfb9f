"""What the page draws of a run: its weights, its maps, its curves and its scores."""

from typing import Any

import numpy as np

from glassnet.compute.memory import Array
from glassnet.insight.sampling import sample_rows
from glassnet.playground.limits import SHOWN_UNITS
from glassnet.playground.run import Run
from glassnet.playground.tables.plane import Plane

_CURVE_POINTS = 400
_ROWS_SCORED_LIVE = 1_000
_SCATTERED_ROWS = 300
_GALLERY_ROWS = 48


def shown(matrix: Array) -> Array:
    """The corner of a weight matrix that the diagram has room for."""
    return matrix[:SHOWN_UNITS, :SHOWN_UNITS].astype(np.float32)


def network(run: Run, plane: Plane) -> dict[str, Any]:
    """The weights, and for each unit its picture or its response across the plane, from -127 to 127."""
    weights = [shown(run.net.parameters[f"{place}.weight"]) for place in run.dense]
    return {"weights": weights, "maps": _pictures(run) if run.data.picture_side else _responses(run, plane)}


def _responses(run: Run, plane: Plane) -> list[Array]:
    x = plane.unit_inputs
    trace = run.net.trace(x, run.y[np.zeros(len(x), int)])  # The answers play no part in the outputs.
    entering = [trace.inputs, *trace.outputs]
    maps = []
    for values in [*(entering[place] for place in run.dense), trace.predictions]:
        units = values[:, :SHOWN_UNITS].T
        maps.append((units * (127 / np.maximum(np.abs(units).max(axis=1, keepdims=True), 1))).astype(np.int8))
    return maps


def _pictures(run: Run) -> list[Array]:
    """An input is its pixel, a first-layer unit its weights, and a later one the ink that goes with its output."""
    x, y = run.examples(run.data.split.train[sample_rows(len(run.data.split.train), _SCATTERED_ROWS)])
    trace = run.net.trace(x, y)
    later = [*(trace.outputs[place - 1] for place in run.dense[1:]), trace.predictions][1:]
    columns = [np.eye(x.shape[1]), run.net.parameters[f"{run.dense[0]}.weight"].T]
    columns += [(values - values.mean(axis=0)).T @ (x - x.mean(axis=0)) for values in later]
    scaled = (127 * units / np.maximum(np.abs(units).max(axis=1, keepdims=True), 1e-6) for units in columns)
    return [units[:SHOWN_UNITS].astype(np.int8) for units in scaled]


def gallery(run: Run) -> dict[str, Any]:
    """Test pictures with their guesses, the mistakes first. It takes the place of the map."""
    data, rows = run.data, run.data.split.held_out
    guesses = run.net.predict(data.x[rows], threads=1).argmax(axis=1)
    first = np.argsort(guesses == data.y[rows], kind="stable")[:_GALLERY_ROWS]
    return {
        "pixels": (127 * data.x[rows[first]]).astype(np.int8),
        "guesses": guesses[first].astype(np.int32),
        "answers": data.y[rows[first]].astype(np.int32),
        "numbers": rows[first].astype(np.int32) + 1,
    }


def regions(run: Run, plane: Plane, fine: bool) -> dict[str, Any]:
    """For classes: each cell's likeliest one, its lead over the next, and the shown rows that are predicted wrong."""
    if run.data.picture_side:
        return {"gallery": gallery(run)}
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
    data, result = run.data, dict[str, Any](written={})
    for side, rows in [("train", data.split.train), ("test", data.split.held_out)]:
        if not len(rows):
            continue
        rows = rows if exact else rows[sample_rows(len(rows), _ROWS_SCORED_LIVE)]
        truth, outputs = data.y[rows], run.net.predict(data.x[rows], threads=1)
        result[side] = data.target.measure(truth, outputs.astype(float))["accuracy" if data.classes else "r2"]
        if result[side] is not None:  # As a script prints it. JavaScript would round a half the other way.
            result["written"][side] = format(result[side], ".1%" if data.classes else ".3f")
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
