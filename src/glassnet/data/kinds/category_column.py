"""A column of categories. Its values are places in the list of those that training met, or MISSING or UNKNOWN."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from glassnet.compute.symbols import take_rows
from glassnet.data.kinds.column import Column, Hindsight, Parts
from glassnet.data.kinds.number_column import scale_numbers
from glassnet.data.values import MISSING, UNKNOWN, Distinct, Lookup, factorize, fold, missing_marks, spell
from glassnet.files.cells.conventions import Conventions
from glassnet.printing import listed

if TYPE_CHECKING:
    from glassnet.export.inputs import TableGraph

MOST_ONE_HOT = 64
MOST_VALUES = 100_000
MOST_STATISTICS = 8
NEW_SHARE = 0.25
FEWEST_FOR_SHARES = 20


@dataclass(frozen=True)
class CategoryColumn(Column):
    """A 0/1 input for each frequent value. With many values, also each value's frequency and its usual target."""

    kind = axis = "category"
    holds = "text"

    name: str
    values: list[str]
    """Commonest first."""
    spellings: dict[str, int]
    """Other spellings that training met, and their places in `values`."""
    shares: np.ndarray
    """The share of training rows that had each value."""
    missing_share: float
    one_hot: int
    """How many of the first values have an input of their own."""
    statistics: np.ndarray
    """The continuous inputs: a row for each value, then one for any other value, then one for a gap."""
    rare: np.ndarray
    """CRC-32 of the values too rare to keep, so that they are not reported as new."""

    def __post_init__(self) -> None:
        count = len(self.values)
        fits = self.statistics.ndim == 2 and len(self.statistics) == count + 2 and self.shares.shape == (count,)
        fits = fits and self.rare.ndim == 1 and all(0 <= place < count for place in self.spellings.values())
        if not (fits and 0 <= self.one_hot <= count):
            raise ValueError(f'the values of column "{self.name}" do not match their tables')

    @cached_property
    def lookup(self) -> Lookup:
        return Lookup(self.values, self.spellings)

    @classmethod
    def learn(cls, name: str, cells: np.ndarray, hindsight: Hindsight, repeated: bool = False) -> tuple[Self, Parts]:
        """A row whose own target went into its statistic would teach the network to trust statistics too far.

        With `repeated`, a value that only one row holds is never kept.
        """
        targets, folds = hindsight.targets[:, :MOST_STATISTICS], hindsight.folds
        distinct = Distinct.of(cells)
        shares = distinct.counts / len(cells)
        many = len(distinct.values) > MOST_ONE_HOT
        kept = min(int(np.sum(distinct.counts > 1)), MOST_VALUES) if many or repeated else len(distinct.values)
        values = [spell(value) for value in distinct.values[:kept]]
        spellings = {text: at for text, at in distinct.spellings.items() if at < kept and text != values[at]}
        rare = np.unique(_checksums([text for text, at in distinct.spellings.items() if at >= kept]))

        statistics, crossed = np.zeros((kept + 2, 0)), np.zeros((len(cells), 0))
        if many:
            codes = np.where(distinct.codes >= kept, UNKNOWN, distinct.codes) % (kept + 2)
            statistics = _statistics(codes, targets, kept + 2)
            crossed = np.empty((len(cells), statistics.shape[1]))
            for number in np.unique(folds):
                inside = folds == number
                crossed[inside] = _statistics(codes[~inside], targets[~inside], kept + 2)[codes[inside]]
        one_hot = min(int(np.sum(shares[:kept] >= 0.005)), MOST_ONE_HOT // 2) if many else kept
        missing_share = float(np.mean(distinct.codes == MISSING))
        column = cls(
            name, values, spellings, shares[:kept], missing_share, one_hot, statistics.astype(np.float32), rare
        )
        return column, {"statistic": crossed.astype(np.float32)} if many else {}

    @cached_property
    def _flagged(self) -> np.ndarray:
        """The values that have a 0/1 input."""
        return np.array([*range(self.one_hot), MISSING][: self.one_hot + bool(self.missing_share)], np.int64)

    def read(self, cells: np.ndarray, conventions: Conventions) -> np.ndarray:
        return self.lookup.codes(cells, gap_marks(conventions.missing))

    def labels(self) -> Parts:
        flags = [f"{self.name} is missing" if at < 0 else f"{self.name} = {self.values[at]}" for at in self._flagged]
        statistics = [f"{self.name}: statistic {at + 1}" for at in range(self.statistics.shape[1])]
        parts: Parts = {"statistic": statistics, "is": flags}
        return {part: names for part, names in parts.items() if names}

    def encode(self, values: Any) -> Parts:
        parts: Parts = {"is": values[:, None] == self._flagged} if len(self._flagged) else {}
        if self.statistics.size:  # MISSING and UNKNOWN count from the end
            parts["statistic"] = take_rows(self.statistics, values)
        return parts

    def export(self, graph: "TableGraph") -> Parts:
        return graph.parts(self.encode, graph.codes(self.name, self.lookup, gap_marks(graph.conventions.missing)))

    def cells(self, values: np.ndarray) -> np.ndarray:
        return np.array([*self.values, None], object)[np.nan_to_num(values, nan=MISSING).round().astype(np.intp)]

    def spell(self, value: float) -> str:
        return "(empty or new)" if np.isnan(value) else self.values[int(value)]

    def typical(self, shares: np.ndarray) -> np.ndarray:
        return np.searchsorted(np.cumsum(self.shares), shares * self.shares.sum()).astype(np.float64)

    def summary(self) -> str:
        return listed(self.values, 3) if self.values else "no value that repeats"

    def choices(self) -> list[str]:
        return self.values

    def gaps(self, values: np.ndarray) -> np.ndarray:
        return values == MISSING

    def shown(self, values: np.ndarray) -> np.ndarray:
        return np.where(values < 0, np.nan, values)

    def is_far(self, values: np.ndarray) -> np.ndarray:
        return values == UNKNOWN

    def drift(self, share: float, example: float, rows: int, trained_rows: int) -> str | None:
        rare = 1 - float(self.shares.sum()) - self.missing_share
        return "new categories" if rows >= FEWEST_FOR_SHARES and share - rare >= NEW_SHARE else None

    def count_unseen(self, cells: np.ndarray, values: np.ndarray) -> int:
        if not (unknown := values == UNKNOWN).any():
            return 0
        distinct, codes = factorize(cells[unknown])
        return int(np.sum(~np.isin(_checksums([spell(value) for value in distinct]), self.rare)[codes]))


def gap_marks(named: Sequence[str]) -> Lookup:
    return missing_marks("None", *named)  # ONNX Runtime's Python interface writes a gap as "None"


def _checksums(texts: list[str]) -> np.ndarray:
    return np.array([zlib.crc32(fold(text).encode(errors="replace")) for text in texts], dtype=np.uint32)


def _statistics(codes: np.ndarray, targets: np.ndarray, size: int) -> np.ndarray:
    """Each value's frequency, and the mean of each standardised target drawn towards 0 as far as it is unsure."""
    counts = np.bincount(codes, minlength=size).astype(np.float64)
    counts[UNKNOWN] = 0
    table = np.zeros((size, 1 + targets.shape[1]))
    table[:, 0] = np.log1p(counts) / np.log1p(max(counts.max(), 1))
    for place, target in enumerate(targets.T, start=1):
        sums = np.bincount(codes, target, size)
        sums[UNKNOWN] = 0
        # Values differ by `between` and rows within a value by the rest of the variance, which is 1 in all.
        between = (np.sum(sums**2 / np.maximum(counts, 1)) - np.count_nonzero(counts)) / max(
            counts.sum() - np.count_nonzero(counts), 1
        )
        between = min(max(between, 0.01), 0.9)
        table[:, place] = scale_numbers(sums / (counts + (1 - between) / between), 0, 1)
    return table
