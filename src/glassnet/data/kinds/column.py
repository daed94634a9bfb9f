"""What every kind of column owns: how it is read, which inputs it makes, how it is exported, and how it is shown."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self, get_args

import numpy as np

from glassnet.data.table import Table
from glassnet.files.cells.conventions import Conventions
from glassnet.pickling import Lasting

if TYPE_CHECKING:
    from glassnet.export.inputs import TableGraph

Part = Literal["value", "logarithm", "cycle", "statistic", "missing", "is", "straight"]
"""What an input tells of its column. "missing" and "is" are 0 or 1. A "straight" value is for linear members only."""

Parts = dict[Part, Any]
"""For some parts, the inputs: as names, as a matrix, or as an ONNX tensor."""


def in_order(columns: Iterable[Parts]) -> list[tuple[Part, Any]]:
    """The order of a network's inputs: part by part, and within each part column by column."""
    return sorted((each for parts in columns for each in parts.items()), key=lambda each: _RANKS[each[0]])


_RANKS = {part: rank for rank, part in enumerate(get_args(Part))}


class Input(NamedTuple):
    """One column of the encoded matrix."""

    column: str
    part: Part
    label: str


class Hindsight(NamedTuple):
    """The training rows' answers, for a column that learns from them. A row's inputs must come from other folds."""

    targets: np.ndarray
    """(rows, k), standardised."""
    folds: np.ndarray
    time: str | None = None
    """The column that orders the rows in time, if one does."""


class Column(Lasting, ABC):
    """A column as a model learned it. Its *values* are one number for each row, before any scaling."""

    kind: ClassVar[str]
    holds: ClassVar[Literal["number", "date", "text"]]
    """What its cells must be read as."""
    axis: ClassVar[Literal["number", "date", "category", "words"]]
    """How a picture lays its values out."""

    name: str
    missing_share: float

    @classmethod
    @abstractmethod
    def learn(cls, name: str, cells: np.ndarray, hindsight: Hindsight) -> tuple[Self, Parts]:
        """The column, and any inputs of these training rows that must take the place of what `encode` gives."""

    @abstractmethod
    def read(self, cells: np.ndarray, conventions: Conventions) -> np.ndarray:
        """The values of settled cells."""

    @abstractmethod
    def labels(self) -> Parts:
        """A name for each input. No part is empty."""

    @abstractmethod
    def encode(self, values: Any) -> Parts:
        """The inputs, each part as a matrix."""

    @abstractmethod
    def export(self, graph: "TableGraph") -> Parts:
        """Declare the column in ONNX, and give what `encode` gives."""

    @abstractmethod
    def cells(self, values: np.ndarray) -> np.ndarray:
        """Cells that have these values. NaN is a gap."""

    @abstractmethod
    def spell(self, value: float) -> str:
        """One value, as text. NaN is a gap."""

    @abstractmethod
    def typical(self, shares: np.ndarray) -> np.ndarray:
        """The values that lie these shares of the way through the training rows."""

    @abstractmethod
    def summary(self) -> str:
        """What it held in training, in a few words."""

    @abstractmethod
    def is_far(self, values: np.ndarray) -> np.ndarray:
        """Which values are unlike any in training."""

    @abstractmethod
    def drift(self, share: float, example: float, rows: int, trained_rows: int) -> str | None:
        """Words for the far values, if their share of these rows is more than chance would give."""

    def choices(self) -> Sequence[str]:
        """The names of its values, if they are places in a list."""
        return ()

    def telling_words(self) -> list[str]:
        """Of free text: the words that say most about the target."""
        return []

    def carried(self, share: float, horizon: float, end: float) -> Self:
        """As a time: past `end`, its trend goes on at this share of its pace, and fades beyond the horizon."""
        return self

    def reaching(self, values: np.ndarray) -> Self:
        """As a time: training goes on with these values, so its trend keeps its whole pace up to them."""
        return self

    def size_range(self) -> tuple[float, float] | None:
        """The least and the greatest training value, if that helps to read a new cell's text."""
        return None

    def gaps(self, values: np.ndarray) -> np.ndarray:
        return np.isnan(values)

    def shown(self, values: np.ndarray) -> np.ndarray:
        """Values as a picture takes them: NaN where there is nothing to draw."""
        return values

    def count_unseen(self, cells: np.ndarray, values: np.ndarray) -> int:
        """How many cells hold something that training never met."""
        return 0

    @classmethod
    def encode_all(
        cls,
        columns: Sequence[Self],
        table: Table,
        places: Mapping[str, int],
        conventions: Conventions,
        unseen: Counter[str],
    ) -> list[Parts]:
        """`encode` for all the columns of this kind. A kind may do them at once, for speed."""
        encoded = []
        for column in columns:
            values = column.read(cells := table.cells(places[column.name]), conventions)
            encoded.append(column.encode(values))
            if count := column.count_unseen(cells, values):
                unseen[column.name] += count
        return encoded

    @classmethod
    def export_all(cls, columns: Sequence[Self], graph: "TableGraph") -> list[Parts]:
        return [column.export(graph) for column in columns]
