"""A model's column handling in ONNX: one raw input for each column, to the matrix that its networks take."""

from collections.abc import Iterator

import numpy as np

from glassnet.data.encoding import Encoding, Input
from glassnet.data.features import CategoryColumn, cycle_angle, scale_numbers
from glassnet.data.values import MISSING
from glassnet.export.graph import Graph, Tensor, whole
from glassnet.export.lookup import category_codes
from glassnet.export.tracing import trace

_FORMS = {
    "number": (np.float64, "a number; NaN if missing"),
    "date": (np.float64, "a date in Unix seconds; NaN if missing"),
    "category": (object, "text; empty if missing"),
}

Block = tuple[Tensor, list[Input]]
"""Some of the networks' inputs, and what each one is."""


def encode(graph: Graph, encoding: Encoding) -> Tensor:
    """Declare the graph's inputs, and return what `encoding.encode` makes of them."""
    raw = {}
    for name, column in encoding.columns.items():
        dtype, about = _FORMS[column.kind]
        raw[name] = graph.input(name, dtype, None, about)
    blocks = list(_numbers_and_dates(graph, encoding, raw)) if encoding.scaled else []
    for category in encoding.category_columns:
        blocks += _category(graph, category, raw[category.name])

    # The encoding alone says which of these the networks take, and in what order.
    wanted = set(encoding.inputs)
    blocks = [block for block in blocks if wanted.intersection(block[1])]
    place_of = {entry: place for place, entry in enumerate(entry for _, entries in blocks for entry in entries)}
    everything = graph.beside([graph.cast(tensor, np.float32) for tensor, _ in blocks])
    return graph.take(everything, [place_of[entry] for entry in encoding.inputs])


def _numbers_and_dates(graph: Graph, encoding: Encoding, raw: dict[str, Tensor]) -> Iterator[Block]:
    names = [column.name for column in encoding.scaled]
    center, spread = np.array([(column.center, column.spread) for column in encoding.scaled]).T
    values = graph.beside([graph.as_column(raw[name]) for name in names])
    gaps = trace(graph, np.isnan, np.float64, values)
    values = graph.node("Where", [gaps, center, values], np.float64, len(names))
    yield trace(graph, scale_numbers, np.float64, values, center, spread), [Input(name, "value") for name in names]
    yield gaps, [Input(name, "missing") for name in names]

    for date in encoding.date_columns:
        if date.cycles:
            seconds = graph.take(values, [names.index(date.name)])
            angles = trace(graph, cycle_angle, np.float64, seconds, list(date.cycles.values()))
            yield trace(graph, np.sin, np.float64, angles), [Input(date.name, "sine", cycle) for cycle in date.cycles]
            yield trace(graph, np.cos, np.float64, angles), [Input(date.name, "cosine", cycle) for cycle in date.cycles]


def _category(graph: Graph, column: CategoryColumn, text: Tensor) -> Iterator[Block]:
    codes = category_codes(graph, column, text)
    if count := column.statistics.shape[1]:  # MISSING and UNKNOWN count from the end, in ONNX as in NumPy
        statistics = graph.node("Gather", [column.statistics, codes], column.statistics.dtype, count)
        yield statistics, [Input(column.name, "statistic", str(place)) for place in range(count)]
    entries = [*(Input(column.name, "is", value) for value in column.values[: column.one_hot])]
    entries.append(Input(column.name, "missing"))
    matches = graph.node("Equal", [graph.as_column(codes), whole(*range(column.one_hot), MISSING)], bool, len(entries))
    yield matches, entries
