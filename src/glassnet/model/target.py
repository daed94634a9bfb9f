"""The column to predict: classes, or one or more numbers."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import polars as pl

from glassnet.data.features import MOST_STATISTICS
from glassnet.data.identifiers import are_whole
from glassnet.data.table import as_cells, as_table, to_numbers
from glassnet.data.values import MISSING, Distinct, Lookup, spell
from glassnet.errors import InputError
from glassnet.files.cells.parsing import Conventions

Task = Literal["classify", "regress"]

MOST_CLASSES = 2_000
MOST_TARGETS = 2_000

_YES = {"1", "true", "yes", "y", "t", "positive", "pos"}


@dataclass(frozen=True)
class Classes:
    """A classifier's target. Its truth is class numbers: places in `labels`, or MISSING or UNKNOWN."""

    name: str | None
    labels: list[bool | int | float | str]
    """Sorted, and in the order of the network's outputs."""
    dtype: str
    """The NumPy type in which labels are returned."""
    shares: list[float]
    """How common each class was in training: what plain guessing would answer."""
    weights: list[float] | None = None
    """How much a row of each class counts in training, if not all alike."""

    def __post_init__(self) -> None:
        if not 2 <= len(self.labels) == len(self.shares) or not re.fullmatch(r"[<>|]([biuf][1248]|O|U)", self.dtype):
            raise ValueError("the classes are impossible")
        if (
            len({len(self.labels), len(set(self.labels)), len(self.labels if self.weights is None else self.weights)})
            > 1
        ):
            raise ValueError("the classes do not match their weights")

    @property
    def outputs(self) -> int:
        return len(self.labels)

    @cached_property
    def classes(self) -> np.ndarray:
        return np.array(self.labels, dtype=self.dtype)

    @cached_property
    def lookup(self) -> Lookup:
        return Lookup([spell(label) for label in self.labels])

    @property
    def positive(self) -> int:
        """Of two classes, the one being looked for: `1`, `true` or `yes`, or else the rarer."""
        said = [place for place, label in enumerate(self.labels) if spell(label).casefold() in _YES]
        return (
            said[0] if len(said) == 1 and "2" not in map(spell, self.labels) else int(self.shares[1] <= self.shares[0])
        )

    @property
    def guess(self) -> np.ndarray:
        return np.array(self.shares)

    @classmethod
    def learn(cls, y: Any, name: str | None = None) -> "Classes":
        cells = _one_column(y)
        distinct = Distinct.of(cells)
        values = [value.item() if isinstance(value, np.generic) else value for value in distinct.values]
        if all(isinstance(value, int | float) for value in values):
            _check_numbers_are_classes(np.array(values, dtype=np.float64), int(distinct.counts.sum()))
            dtype = cells.dtype if cells.dtype.kind in "biuf" else np.array(values).dtype
            labels = sorted(np.array(values, dtype).tolist())
        else:
            dtype = np.dtype(str if cells.dtype.kind == "U" else object)
            labels = sorted(value if isinstance(value, str) else spell(value) for value in values)
        if not labels:
            raise InputError("No row has a label, so there is nothing to learn from.")
        if len(labels) == 1:
            raise InputError(f'The target has only one class, "{labels[0]}". A classifier needs rows of two or more.')
        if len(labels) > MOST_CLASSES:
            raise InputError(
                f"The target has {len(labels):,} classes, and the limit is {MOST_CLASSES:,}. "
                "If it is a quantity, use regression."
            )
        return cls(name, labels, "<U" if dtype.kind == "U" else dtype.str, [1 / len(labels)] * len(labels))

    def fitted_to(self, truth: np.ndarray, weights: np.ndarray | None = None) -> "Classes":
        counts = np.bincount(truth, weights, self.outputs)
        counts = np.where(counts > 0, counts, counts.sum() / len(truth) / 2)  # guessing rules no class out
        return replace(self, shares=(counts / counts.sum()).tolist())

    def read(self, y: Any, conventions: Conventions | None = None) -> np.ndarray:
        return self.lookup.codes(_one_column(y))

    def labelled(self, truth: np.ndarray) -> np.ndarray:
        return truth != MISSING

    def for_network(self, truth: np.ndarray) -> np.ndarray:
        return truth

    def for_statistics(self, truth: np.ndarray) -> np.ndarray:
        """The commonest classes as standardised columns. The last class of all would add nothing."""
        commonest = np.argsort(-self.guess, kind="stable")[: min(self.outputs - 1, MOST_STATISTICS)]
        shares = self.guess[commonest].astype(np.float32)
        return ((truth[:, None] == commonest) - shares) / np.sqrt(np.maximum(shares * (1 - shares), 1e-12))


@dataclass(frozen=True)
class Quantities:
    """A regressor's target. Its truth is a (rows, targets) float64 matrix; the network sees it standardised."""

    name: str | None
    center: list[float]
    spread: list[float]

    def __post_init__(self) -> None:
        if not 1 <= len(self.center) == len(self.spread) or min(self.spread) < 0:
            raise ValueError("the scaling of the target is impossible")

    @property
    def outputs(self) -> int:
        return len(self.center)

    @property
    def guess(self) -> np.ndarray:
        return np.array(self.center)

    @classmethod
    def learn(cls, y: Any, name: str | None = None) -> "Quantities":
        count = len(_columns(y))
        if not 1 <= count <= MOST_TARGETS:
            raise InputError(f"There are {count:,} target columns. Give from 1 to {MOST_TARGETS:,}.")
        return cls(name, [0.0] * count, [1.0] * count)

    def fitted_to(self, truth: np.ndarray, weights: np.ndarray | None = None) -> "Quantities":
        unit = np.maximum(np.abs(truth).max(axis=0), 1e-300)  # so that no square overflows or vanishes
        center = np.average(truth / unit, axis=0, weights=weights)
        spread = np.sqrt(np.average((truth / unit - center) ** 2, axis=0, weights=weights))
        return replace(self, center=(center * unit).tolist(), spread=(spread * unit).tolist())

    def read(self, y: Any, conventions: Conventions | None = None) -> np.ndarray:
        columns = _columns(y)
        if len(columns) != self.outputs:
            raise InputError(f"The model predicts {self.outputs} target columns, but {len(columns)} were given.")
        if any(column.dtype.kind == "M" for column in columns):
            raise InputError("The target holds dates. Predict a number instead, such as the days until that date.")
        truth = np.column_stack([to_numbers(column, self.name or "y", conventions) for column in columns])
        if np.isinf(truth).any():
            raise InputError(f"The target holds infinity in row {np.argwhere(np.isinf(truth))[0, 0] + 1}.")
        return truth

    def labelled(self, truth: np.ndarray) -> np.ndarray:
        return np.logical_not(np.isnan(truth).any(axis=1))

    def for_network(self, truth: np.ndarray) -> np.ndarray:
        return ((truth - self.center) / [spread or 1.0 for spread in self.spread]).astype(np.float32)

    def for_statistics(self, truth: np.ndarray) -> np.ndarray:
        return self.for_network(truth)[:, :MOST_STATISTICS]

    def from_network(self, scores: np.ndarray) -> np.ndarray:
        return scores.astype(np.float64) * self.spread + self.center


Target = Classes | Quantities


def guess_task(column: pl.Series) -> Task:
    """Classes are text, true and false, two numbers, or a few whole numbers that each come up often."""
    if not (column.dtype.is_numeric() or column.dtype.is_temporal()):
        return "classify"
    values = column.drop_nulls().to_numpy()
    if values.dtype.kind in "mM":
        return "regress"
    values = values[values == values]
    count = len(np.unique(values))
    says_class = re.search(r"class|label|categor|type|species|digit|cluster", column.name, re.IGNORECASE)
    few = count <= (100 if says_class else 10) and 3 * count <= len(values) and are_whole(values)
    return "classify" if count <= 2 or few else "regress"


def _columns(y: Any) -> list[np.ndarray]:
    if y is None:
        raise InputError("Training requires y to be passed, but the target y is None.")
    if isinstance(y, pl.Series) and y.dtype.is_integer() and y.has_nulls():
        return [np.array(y.to_list(), dtype=object)]  # as an array, the labels would turn into floats
    if not hasattr(y, "columns"):
        y = as_cells(y)
        if y.ndim == 1:
            return [y]
        if y.ndim != 2:
            raise InputError(f"The target must have one value for each row, but its shape is {y.shape}.")
    table = as_table(y)
    return [table.cells(place) for place in range(len(table.names))]


def _one_column(y: Any) -> np.ndarray:
    columns = _columns(y)
    if len(columns) != 1:
        raise InputError(f"A classifier takes one column of labels, but the target has {len(columns)} columns.")
    return columns[0]


def _check_numbers_are_classes(values: np.ndarray, rows: int) -> None:
    if np.isinf(values).any():
        raise InputError("The target holds infinity, which is no class.")
    if not are_whole(values) and len(values) > max(2, min(20, rows / 2)):
        raise InputError(
            f"The target looks continuous: it has {len(values):,} different numbers, with fractions. Use regression."
        )
