"""What is learned about one column, and the arithmetic that turns its cells into a network's inputs."""

import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from glassnet.data.values import MISSING, UNKNOWN, Distinct, Lookup, factorize, fold, spell

QUANTILES = (0.0, 0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99, 1.0)

DAY = 86_400.0
CYCLES = {"time of day": DAY, "day of week": 7 * DAY, "time of year": 365.2425 * DAY}

MOST_ONE_HOT = 64
MOST_VALUES = 100_000
MOST_STATISTICS = 8


def scale_numbers(values: Any, center: Any, spread: Any) -> Any:
    """Centre and scale. Ordinary values stay on a straight line; outliers bend away from it, and never get past 5."""
    z = np.minimum(np.maximum((values - center) / spread, -1e100), 1e100)
    straight = np.minimum(np.maximum(z, -2.5), 2.5)
    beyond = (z - straight) / 2.5
    return straight + 2.5 * beyond / np.sqrt(1 + beyond * beyond)


def cycle_angle(seconds: Any, period: Any) -> Any:
    """How far round a cycle each moment is, from 0 to 2 pi."""
    turns = seconds / period
    return (turns - np.floor(turns)) * (2 * np.pi)


@dataclass(frozen=True)
class NumberColumn:
    """One scaled input, and a flag if training had gaps. A gap reads as the centre."""

    kind: ClassVar[str] = "number"

    name: str
    center: float
    spread: float
    missing_share: float
    quantiles: list[float]
    """Of the training values, at QUANTILES: the first is the least and the last is the greatest."""

    def __post_init__(self) -> None:
        if not self.spread > 0 or len(self.quantiles) != len(QUANTILES):
            raise ValueError(f'the scaling of column "{self.name}" is impossible')

    @classmethod
    def learn(cls, name: str, values: np.ndarray) -> "NumberColumn":
        present = np.sort(values[~np.isnan(values)])
        missing_share = 1 - len(present) / len(values)
        if not len(present):
            return cls(name, 0.0, 1.0, missing_share, [0.0] * len(QUANTILES))
        halves = present / 2  # the difference of two halves cannot overflow
        at = np.multiply(QUANTILES, len(present) - 1)
        below, above = halves[np.floor(at).astype(int)], halves[np.ceil(at).astype(int)]
        quantiles = below + (above - below) * (at % 1)
        center, spread = quantiles[4], quantiles[5] - quantiles[3]
        if not spread and halves[0] < halves[-1]:  # mostly one value: take the range, unless an outlier has set it
            usual = np.quantile(np.abs(halves[halves != center] - center), 0.5, method="lower")
            spread = min(halves[-1] - halves[0], 100 * float(usual))
        return cls(
            name, 2 * float(center), min(2 * float(spread), 1e308) or 1.0, missing_share, (2 * quantiles).tolist()
        )


@dataclass(frozen=True)
class DateColumn:
    """A trend, which is the Unix seconds as a number, and a sine and a cosine for each calendar cycle."""

    kind: ClassVar[str] = "date"

    name: str
    trend: NumberColumn
    cycles: dict[str, float]
    """Each cycle's name and its length in seconds."""

    def __post_init__(self) -> None:
        if not all(period >= 1 for period in self.cycles.values()):
            raise ValueError(f'a cycle of column "{self.name}" is impossible')

    @property
    def missing_share(self) -> float:
        return self.trend.missing_share

    @classmethod
    def learn(cls, name: str, seconds: np.ndarray) -> "DateColumn":
        trend = NumberColumn.learn(name, seconds)
        span = trend.quantiles[-2] - trend.quantiles[1]
        present = seconds[~np.isnan(seconds)]
        # A cycle needs data that goes well round it more than once, and that is not always at one point of it.
        cycles = {
            cycle: period
            for cycle, period in CYCLES.items()
            if span >= 1.5 * period and abs(np.mean(np.exp(1j * cycle_angle(present, period)))) < 0.98
        }
        return cls(name, trend, cycles)


@dataclass(frozen=True)
class CategoryColumn:
    """A 0/1 input for each frequent value. With many values, also each value's frequency and its usual target."""

    kind: ClassVar[str] = "category"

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

    def count_unseen(self, unknown_cells: np.ndarray) -> int:
        """How many of these cells, which are not among `values`, training never met at all."""
        values, codes = factorize(unknown_cells)
        return int(np.sum(~np.isin(_checksums([spell(value) for value in values]), self.rare)[codes]))

    @classmethod
    def learn(
        cls, name: str, cells: np.ndarray, targets: np.ndarray, folds: np.ndarray
    ) -> tuple["CategoryColumn", np.ndarray]:
        """The column, and its continuous inputs for these training rows, each worked out from the other folds only.

        A row whose own target went into its statistic would teach the network to trust statistics too far.
        """
        distinct = Distinct.of(cells)
        shares = distinct.counts / len(cells)
        many = len(distinct.values) > MOST_ONE_HOT
        kept = min(int(np.sum(distinct.counts > 1)), MOST_VALUES) if many else len(distinct.values)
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
        return column, crossed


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


Column = NumberColumn | DateColumn | CategoryColumn
