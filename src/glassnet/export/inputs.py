"""A model's column handling in ONNX: one raw input for each column, to the matrix that its networks take."""

from collections.abc import Callable, Collection, Sequence
from functools import reduce
from typing import Any

import numpy as np

from glassnet.data.cells import marked_values
from glassnet.data.encoding import Encoding
from glassnet.data.kinds.category_column import gap_marks
from glassnet.data.kinds.column import Column, Parts, in_order
from glassnet.data.kinds.text_column import TextColumn
from glassnet.data.values import MISSING, Lookup
from glassnet.export.graph import Graph, Tensor
from glassnet.export.lookup import find_codes
from glassnet.export.streams import add_up_words
from glassnet.export.tracing import trace


class TableGraph(Graph):
    """A graph with what the kinds of column need to export themselves."""

    def __init__(self, encoding: Encoding, outputs: Collection[str]) -> None:
        super().__init__([*encoding.columns, *outputs])
        self.conventions, self._texts = encoding.conventions, dict[str, Tensor]()
        parts = [each for kind, columns in encoding.by_kind() for each in kind.export_all(columns, self)]
        self.matrix = self.as_inputs([block for _, block in in_order(parts)])
        """What `encoding.encode` gives."""
        order = {name: place for place, name in enumerate(encoding.columns)}
        self._inputs.sort(key=lambda declared: order[declared.name])

    def numbers(self, columns: Sequence[Column], about: str) -> Tensor:
        """Declare columns of one kind as float64, and give them side by side with NaN for the missing marks."""
        raw = [self.input(column.name, np.float64, None, f"{about}; NaN if missing") for column in columns]
        marks = marked_values(self.conventions, columns[0].holds)

        def blanked(values: Any) -> Any:
            return reduce(lambda kept, mark: np.where(values == mark, np.nan, kept), marks, values)

        return trace(self, blanked, np.float64, self.beside([*map(self.as_column, raw)]))

    def codes(self, name: str, lookup: Lookup, marks: Lookup) -> Tensor:
        """Declare a column of text, and give each cell's place in the lookup."""
        return self.as_column(find_codes(self, self._text(name), lookup, marks))

    def words(self, column: TextColumn) -> Tensor:
        text = self._text(column.name)
        is_gap = self.equal(find_codes(self, text, Lookup([]), gap_marks(self.conventions.missing)), MISSING)
        return add_up_words(self, column, self.node("Where", [is_gap, np.array([""], object), text], object, None))

    def as_inputs(self, blocks: Sequence[Tensor]) -> Tensor:
        return self.beside([self.cast(block, np.float32) for block in blocks])

    def _text(self, name: str) -> Tensor:
        if name not in self._texts:
            self._texts[name] = self.input(name, object, None, "text; empty if missing")
        return self._texts[name]

    def parts(self, encode: Callable[[Any], Parts], values: Tensor) -> Parts:
        return trace(self, encode, np.float64, values)
