"""Free text in ONNX. A Stream can do the few array operations of `data/words.py`, so those formulas run here."""

import unicodedata
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from glassnet.data.kinds.text_column import TextColumn
from glassnet.export.graph import Graph, Tensor, whole

_CHARACTERS = 0x110000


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

    def looked_up(self, table: dict[int, int], default: int) -> "Stream":
        return Stream(self.graph, self.graph.look_up(self.tensor, table, default))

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
        return digests.looked_up(places, -1)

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
    letters = {at: int(column.codes[at]) for at in np.flatnonzero(column.codes).tolist()}
    joins, rounds = _compositions(letters)
    known = {ord(" "), *letters, *(part for pair in joins for part in pair)}
    cells = graph.look_up(graph.characters(text), {chr(at): at for at in sorted(known)}, 0)
    padded = Stream(graph, graph.node("Pad", [cells, whole(0, 1, 0, 3)], np.int64, 0))  # Zeros part the cells.
    shape, stream = padded.made("Shape", padded), padded.made("Reshape", padded, whole(-1))
    rows = ((stream > -1).cumsum() - 1) // shape[1:]
    for _ in range(rounds):
        stream, kept = _compose(stream, joins)
        rows = rows[kept]
    terms = column.add_up(stream.looked_up({0: 0} | letters, 0), rows.__getitem__, _InOnnx(shape[:1]))
    return graph.without_first(graph.node("Sum", terms, np.float64, terms[0].width))


def _compositions(letters: Iterable[int]) -> tuple[dict[tuple[int, int], int], int]:
    """The pairs of characters that NFC makes one, where they begin like these letters; and the longest run of joins."""
    bases = {unicodedata.normalize("NFD", chr(at))[0] for at in letters}
    joins, rounds = {}, 0
    for character in map(chr, range(0x10000)):
        parts = unicodedata.normalize("NFD", character)
        if len(parts) > 1 and parts[0] in bases and unicodedata.normalize("NFC", parts) == character:
            joins[ord(unicodedata.normalize("NFC", parts[:-1])[0]), ord(parts[-1])] = ord(character)
            rounds = max(rounds, len(parts) - 1)
    return joins, rounds


def _compose(stream: Stream, joins: dict[tuple[int, int], int]) -> tuple[Stream, Stream]:
    """The stream with each of these pairs as one character, and the places that are left."""
    pairs = stream * _CHARACTERS + stream.made("Pad", stream, whole(-1, 1))
    joined = pairs.looked_up({first * _CHARACTERS + second: both for (first, second), both in joins.items()}, 0)
    kept = (joined.made("Pad", joined, whole(1, -1)) < 1).nonzero()[0]
    return (joined + stream * (joined < 1))[kept], kept
