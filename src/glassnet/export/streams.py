"""Free text in ONNX. A Stream can do the few array operations of `data/words.py`, so those formulas run here."""

from collections.abc import Callable
from typing import Any

import numpy as np

from glassnet.data.kinds.text_column import TextColumn
from glassnet.export.graph import Graph, Tensor, whole


def _operator(name: str, dtype: Any = np.int64) -> Callable[["Stream", Any], "Stream"]:
    def apply(self: "Stream", other: Any) -> "Stream":
        given = bool if name in ("And", "Or") else np.int64
        values = (self.graph.cast(getattr(each, "tensor", each), given) for each in (self, other))
        return self.made(name, *values, dtype=dtype)

    return apply


class Stream:
    """A vector of whole numbers or of flags, of a length that is known only when the graph runs."""

    def __init__(self, graph: Graph, tensor: Tensor) -> None:
        self.graph, self.tensor = graph, tensor

    def made(self, operator: str, *inputs: Any, dtype: Any = np.int64, **settings: Any) -> "Stream":
        values = [getattr(each, "tensor", each) for each in inputs]
        return Stream(self.graph, self.graph.node(operator, values, dtype, None, **settings))

    __add__, __sub__, __mul__, __mod__, __floordiv__ = map(_operator, ("Add", "Sub", "Mul", "Mod", "Div"))
    __lt__, __gt__, __and__, __or__ = (_operator(name, bool) for name in ("Less", "Greater", "And", "Or"))
    __eq__ = _operator("Equal", bool)  # type: ignore[assignment]

    def __getitem__(self, index: "slice | Stream") -> "Stream":
        if isinstance(index, slice):
            return self.made("Slice", self, whole(index.start or 0), whole(index.stop or np.iinfo(np.int64).max))
        return self.made("Gather", self, index)

    def among(self, table: np.ndarray) -> "Stream":
        return self.made("Gather", table, self)

    def nonzero(self) -> tuple["Stream"]:
        return (self.made("Reshape", self.made("NonZero", self), whole(-1)),)

    def cumsum(self) -> "Stream":
        return self.made("CumSum", self + 0, 0)

    def repeat_places(self) -> "Stream":
        """`np.repeat(np.arange(len(self)), self)`, for counts above 0: a mark where each run begins, then a count."""
        zeros = self.made("Expand", whole(0), self.made("ReduceSum", self))
        return self.made("ScatterElements", zeros, self.cumsum() - self, self * 0 + 1).cumsum() - 1


class _InOnnx:
    def __init__(self, rows: Stream) -> None:
        self._rows = rows

    def find(self, digests: Stream, among: np.ndarray) -> Stream:
        places = {-1: -1} | {digest: place for place, digest in enumerate(among.tolist())}
        return Stream(digests.graph, digests.graph.look_up(digests.tensor, places, -1))

    def add_rows(self, table: np.ndarray, places: Stream, rows: Stream) -> Tensor:
        graph, width = places.graph, table.shape[1]
        terms = graph.cast(
            graph.node("Gather", [table.astype(np.float32), places.tensor], np.float32, width), np.float64
        )
        zeros = graph.node(
            "Expand", [np.zeros(1), rows.made("Concat", self._rows, whole(width), axis=0).tensor], np.float64, width
        )
        owners = rows.made("Expand", graph.as_column(rows.tensor), rows.made("Shape", terms))
        return graph.node("ScatterElements", [zeros, owners.tensor, terms], np.float64, width, reduction="add")


def add_up_words(graph: Graph, column: TextColumn, text: Tensor) -> Tensor:
    """What `column.sums` gives."""
    letters = {chr(at): int(column.codes[at]) for at in np.flatnonzero(column.codes)}
    cells = graph.look_up(graph.characters(text), {" ": 0} | letters, 0)
    padded = Stream(
        graph, graph.node("Pad", [cells, whole(0, 1, 0, 3)], np.int64, 0)
    )  # Each cell as a stream of its own.
    shape = padded.made("Shape", padded)
    terms = column.add_up(padded.made("Reshape", padded, whole(-1)), lambda at: at // shape[1:], _InOnnx(shape[:1]))
    return graph.without_first(graph.node("Sum", terms, np.float64, terms[0].width))
