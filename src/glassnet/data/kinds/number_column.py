"""A column of numbers."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from glassnet.data.calendar import without_strays
from glassnet.data.kinds.column import Column, Hindsight, Parts
from glassnet.data.table import Table, as_floats
from glassnet.errors import InputError
from glassnet.files.cells.conventions import Conventions
from glassnet.printing import figure, spell_number

if TYPE_CHECKING:
    from glassnet.export.inputs import TableGraph

QUANTILES = (0.0, 0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99, 1.0)

MARGIN = 0.25
"""A value is far once it is past the training range by this share of the width of the middle 98% of that range."""
OUTLIER_MARGIN = 10
"""Or once it is this many widths past the middle 98%, so that one wild training value hides nothing."""
FAR_SHARE = 0.05
_FEWEST_FOR_TAIL = 20  # Distinct values.
_STRAIGHT_REACH = 10  # A straight input bends at 25 times the top of training, so that a wild cell stays finite.


def scale_numbers(values: Any, center: Any, spread: Any) -> Any:
    """Centre and scale. Ordinary values stay on a straight line; outliers bend away from it, and never get past 5."""
    z = np.minimum(np.maximum((values - center) / spread, -1e100), 1e100)
    straight = np.minimum(np.maximum(z, -2.5), 2.5)
    beyond = (z - straight) / 2.5
    return straight + 2.5 * beyond / np.sqrt(1 + beyond * beyond)


def require_finite(values: np.ndarray, names: Sequence[str], table: Table) -> None:
    if np.isinf(values).any():
        row, place = np.argwhere(np.isinf(values))[0]
        where = f'Column "{names[place]}" holds infinity in row {table.row_number(row)}'
        raise InputError(f"{where}. Put a number there, or leave the cell empty.")


def signed_log(values: Any, knee: Any) -> Any:
    """asinh(values / knee): a logarithm of large values of either sign, and a straight line through the small ones."""
    size = np.minimum(np.abs(values / knee), 1e100)
    return np.where(values < 0, -1.0, 1.0) * np.log(size + np.sqrt(size * size + 1))


def _inputs(columns: Sequence["NumberColumn"], values: Any) -> Parts:
    """`values` has a column for each of `columns`."""
    center, spread, missing = np.array([(each.center, each.spread, each.missing_share) for each in columns]).T
    filled = np.where(np.isnan(values), center, values)
    parts: Parts = {"missing": np.isnan(values[:, np.flatnonzero(missing)])} if missing.any() else {}
    with np.errstate(over="ignore"):
        if tails := {place: each.tail for place, each in enumerate(columns) if each.tail}:
            knee, middle, width, top = np.array([astuple(tail) for tail in tails.values()]).T
            long = np.where(np.isnan(values[:, [*tails]]), center[[*tails]], values[:, [*tails]])
            parts["logarithm"] = scale_numbers(signed_log(long, knee), middle, width)
            parts["straight"] = _STRAIGHT_REACH * scale_numbers(long, 0, _STRAIGHT_REACH * top)
        if any(each.horizon for each in columns):
            clocks = [(each.end, each.carry, each.horizon) if each.horizon else (1e300, 0, 1) for each in columns]
            end, carry, horizon = np.array(clocks).T
            ahead = scale_numbers(np.maximum(filled - end, 0), 0, horizon / 2.5) * (horizon / 2.5)
            filled = np.minimum(filled, end) + carry * ahead
        return parts | {"value": scale_numbers(filled, center, spread)}


@dataclass(frozen=True)
class Tail:
    """How a long-tailed column is also given as a logarithm, and unbent. Either keeps a proportion a proportion."""

    knee: float
    middle: float
    width: float
    """`middle` and `width` scale the logarithm."""
    top: float
    """The size of the largest values that are not wild."""

    def __post_init__(self) -> None:
        if not min(self.knee, self.width, self.top) > 0:
            raise ValueError("the scaling of a long tail is impossible")

    @classmethod
    def of(cls, ordered: np.ndarray, center: float, spread: float) -> "Tail | None":
        """None unless a hundredth of the sorted values lie so far out that `scale_numbers` would bend them."""
        if np.count_nonzero(np.diff(ordered)) < _FEWEST_FOR_TAIL or max(-ordered[0], ordered[-1]) > 1e100:
            return None
        low, high = np.quantile(ordered, [0.01, 0.99], method="nearest")
        if max(high - center, center - low) < 2.5 * spread and np.ptp(np.quantile(ordered, [0.25, 0.75])):
            return None
        sizes = np.abs(ordered[ordered != 0])
        knee = np.quantile(sizes, 0.25 if low < 0 < high else 0.01)
        least, first, middle, third, most = np.quantile(signed_log(ordered, knee), [0.001, 0.25, 0.5, 0.75, 0.999])
        top = min(sizes.max(), 10 * np.quantile(sizes, 0.99))
        return cls(float(knee), float(middle), float(max(third - first, (most - least) / 5)) or 1.0, float(top))


@dataclass(frozen=True)
class NumberColumn(Column):
    """One scaled input, and a flag if training had gaps. A gap reads as the centre."""

    kind = holds = axis = "number"

    name: str
    center: float
    spread: float
    missing_share: float
    quantiles: list[float]
    """Of the training values, at QUANTILES: the first is the least and the last is the greatest."""
    tail: Tail | None = None
    carry: float = 1.0
    horizon: float | None = None
    end: float = 0.0
    """For a time: see `carried`."""

    def __post_init__(self) -> None:
        if not self.spread > 0 or (self.horizon or 1) < 0 or len(self.quantiles) != len(QUANTILES):
            raise ValueError(f'the scaling of column "{self.name}" is impossible')

    @classmethod
    def learn(cls, name: str, cells: np.ndarray, hindsight: Hindsight) -> tuple[Self, Parts]:
        values = as_floats(cells)
        if name == hindsight.time:
            column = cls.of(name, values := without_strays(values))
            return column, column.encode(values)
        column = cls.of(name, values)
        return replace(column, tail=Tail.of(np.sort(values[np.isfinite(values)]), column.center, column.spread)), {}

    @classmethod
    def of(cls, name: str, values: np.ndarray) -> Self:
        present = np.sort(values[np.isfinite(values)])  # infinity is refused when the rows are encoded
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

    def read(self, cells: np.ndarray, conventions: Conventions) -> np.ndarray:
        return as_floats(cells)

    def labels(self) -> Parts:
        parts: Parts = {"value": [self.name]}
        if self.tail:
            parts |= {"logarithm": [f"{self.name}: logarithm"], "straight": [f"{self.name}: unbent"]}
        return parts | {"missing": [f"{self.name} is missing"]} if self.missing_share else parts

    def encode(self, values: Any) -> Parts:
        return _inputs([self], values[:, None])

    def export(self, graph: "TableGraph") -> Parts:
        return self.export_all([self], graph)[0]

    @classmethod
    def encode_all(
        cls,
        columns: Sequence[Self],
        table: Table,
        places: Mapping[str, int],
        conventions: Conventions,
        unseen: Counter[str],
    ) -> list[Parts]:
        values = table.numbers([places[column.name] for column in columns])
        require_finite(values, [column.name for column in columns], table)
        return [_inputs(columns, values)]

    @classmethod
    def export_all(cls, columns: Sequence[Self], graph: "TableGraph") -> list[Parts]:
        return [graph.parts(lambda values: _inputs(columns, values), graph.numbers(columns, "a number"))]

    def cells(self, values: np.ndarray) -> np.ndarray:
        return values

    def spell(self, value: float) -> str:
        return spell_number(value, self.spread / 100)

    def typical(self, shares: np.ndarray) -> np.ndarray:
        return np.interp(shares, QUANTILES[1:-1], self.quantiles[1:-1])  # without the extremes, which may be wild

    def summary(self) -> str:
        return " to ".join(map(self.spell, self.size_range()))

    def carried(self, share: float, horizon: float, end: float) -> Self:
        return replace(self, carry=share, horizon=horizon, end=end)

    def reaching(self, values: np.ndarray) -> Self:
        return replace(self, end=float(np.nanmax(values, initial=self.end))) if self.horizon else self

    def size_range(self) -> tuple[float, float]:
        return self.quantiles[0], self.quantiles[-1]

    def is_far(self, values: np.ndarray) -> np.ndarray:
        least, low, *_, high, most = self.quantiles
        width = (high - low) or (most - least)
        too_low = values < max(least - MARGIN * width, low - OUTLIER_MARGIN * width)
        return too_low | (values > min(most + MARGIN * width, high + OUTLIER_MARGIN * width))

    def drift(self, share: float, example: float, rows: int, trained_rows: int) -> str | None:
        # After few training rows, a new row lies outside their range fairly often by chance.
        if share < min(max(FAR_SHARE, 5 / trained_rows), 1):
            return None
        least, most = map(figure, self.size_range())
        return f"far out, such as {figure(example)}; training ran from {least} to {most}"
