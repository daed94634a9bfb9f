"""A fitted model as an ONNX graph: raw columns in, and predictions with their ranges out."""

from typing import Any

import numpy as np
import onnx

from glassnet.errors import InputError
from glassnet.export.graph import Tensor
from glassnet.export.inputs import TableGraph
from glassnet.export.models import PREDICTION, PROBABILITIES, scores_of
from glassnet.export.tracing import trace
from glassnet.model.fitted import Model
from glassnet.model.intervals import range_inputs


def convert_model(model: Model, interval: float | None) -> onnx.ModelProto:
    outputs = [PREDICTION, PROBABILITIES] if model.target.class_names else [PREDICTION]
    outputs += [] if interval is None else ["low", "high"]
    for name in model.encoding.columns:
        if not name or name in outputs:
            cause = "an output has that name" if name else "an input needs a name"
            raise InputError(f'Column "{name}" cannot be exported: in ONNX, {cause}. Rename it, and train again.')
    graph = TableGraph(model.encoding, outputs)
    scores = [scores_of(graph, member, graph.matrix) for member in model.members]
    mean = trace(graph, lambda *each: model.mix(each), np.float64, *scores)
    metadata = {"task": model.task, "target": model.target.name or ""} | model.target.export(graph, mean)
    if interval is not None:
        _add_range(graph, model, mean, interval)
    return graph.finish("A glassnet model, with its column handling.", metadata)


def _add_range(graph: TableGraph, model: Model, mean: Tensor, coverage: float) -> None:
    target, calibration = model.ranged()
    inputs = trace(graph, lambda matrix, said: range_inputs(target, matrix, said), np.float64, graph.matrix, mean)
    each = [scores_of(graph, ranger, inputs) for ranger in model.rangers]
    strays = [trace(graph, lambda *all_of: sum(all_of) / len(all_of), np.float64, *each)] if each else []

    def ends(matrix: Any, said: Any, strays: Any = np.ones((1, 2 * target.outputs))) -> dict[str, Any]:  # noqa: B008
        low, high = calibration.bounds(target, said, strays, calibration.is_later(matrix), coverage)
        return {"low": low, "high": high}

    for name, end in trace(graph, ends, np.float64, graph.matrix, mean, *strays).items():
        about = f"the {name} end of a range that holds {coverage * 100:g}% of true values"
        graph.output(name, graph.take(end, 0) if target.outputs == 1 else end, about)
