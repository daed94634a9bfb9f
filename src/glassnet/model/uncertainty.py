"""A 95% range for each score, by the jackknife: leave out one block of rows at a time, and see how the score moves.

A group's rows share a block, and so do rows that are near in time, since each tells less than a fresh row would.
"""

from collections.abc import Callable

import numpy as np

from glassnet.model.metrics import TOP_SHARE, Metrics, student_t
from glassnet.model.problem import Problem
from glassnet.model.splits import Splitter

Ranges = dict[str, list[float]]
"""The low and the high end, for each measure that has them."""

FEWEST_ROWS = 5
REFITTED = 1.25
"""Widens the range of a model that was trained again on all the rows, and so is not the very one that was scored."""
_BLOCKS, _BLOCKS_IN_TIME = 30, 6
_SHARES = {"accuracy": 1.0, "auc": 1.0, "average_precision": 1.0, "lift": TOP_SHARE}


def blocks_of(rows: Problem) -> list[np.ndarray]:
    """One or two ways to give each row a block. The one that shows more doubt counts."""
    ways = [Splitter(len(rows), groups=rows.groups).folds(_BLOCKS, 0)]
    if rows.times is not None:
        ways.append(np.searchsorted(np.sort(rows.times), rows.times) * _BLOCKS_IN_TIME // len(rows))
    return [blocks for blocks in ways if np.ptp(blocks)]


def margins(measure: Callable[[np.ndarray], Metrics], ways: list[np.ndarray]) -> dict[str, float]:
    """Half the width of each measure's 95% range. `measure` is given the rows to keep."""
    found: dict[str, float] = {}
    for blocks in ways:
        without = [measure(blocks != block) for block in np.unique(blocks)]
        freedom = len(without) - 1
        for key in without[0]:
            values = np.array([each[key] for each in without if each[key] is not None], float)
            unit = np.abs(values).max(initial=0) or 1.0
            error = float(np.std(values / unit) * unit * freedom**0.5) if len(values) else 0.0
            found[key] = max(found.get(key, 0.0), student_t(freedom) * error)
    return found


def ranges_of(rows: Problem, outputs: np.ndarray, metrics: Metrics, widening: float = 1.0) -> Ranges:
    """`metrics` are those of these outputs."""
    if len(rows) < FEWEST_ROWS:
        return {}

    def measure(kept: np.ndarray) -> Metrics:
        return rows.target.measure(
            rows.truth[kept], outputs[kept], None if rows.weights is None else rows.weights[kept]
        )

    found = {}
    for key, margin in margins(measure, blocks_of(rows)).items():
        if (value := metrics[key]) is None:
            continue
        if key in _SHARES:
            ends = _of_share(value * _SHARES[key], widening * margin * _SHARES[key], _deciding_rows(rows, key))
            found[key] = [end / _SHARES[key] for end in ends]
        elif key == "r2":
            found[key] = [1 - end for end in reversed(_of_loss(1 - value, widening * margin))]
        else:
            found[key] = _of_loss(value, widening * margin)
    return {key: ends for key, ends in found.items() if np.isfinite(ends).all()}


def _deciding_rows(rows: Problem, key: str) -> int:
    """A ranking is known only as well as its rarer class is."""
    if key == "accuracy":
        return len(rows)
    return max(int(np.bincount(rows.truth[rows.truth >= 0], minlength=2).min()), 1)


def _of_share(share: float, margin: float, rows: int) -> list[float]:
    """Wilson's interval. It stays between 0 and 1, and has some width even if no row was wrong."""
    spread = share * (1 - share)
    pull = margin**2 / spread if spread > 1e-12 and margin else 1.96**2 / rows
    half = np.sqrt(pull * max(spread, 0) + pull**2 / 4)
    return [float(np.clip((share + pull / 2 + sign * half) / (1 + pull), 0, 1)) for sign in (-1, 1)]


def _of_loss(loss: float, margin: float) -> list[float]:
    """Even on a logarithmic scale, since rare large errors that these rows lack can only raise a loss."""
    factor = float(np.exp(min(margin / loss, 5))) if loss > 0 else 1.0
    return [loss / factor, loss * factor]
