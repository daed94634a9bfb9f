"""How much each column matters: what shuffling it among the rows does, and whether chance could do as much."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from glassnet.insight.effects import require_rows
from glassnet.insight.sampling import sample_rows
from glassnet.insight.spread import long_tail
from glassnet.insight.subject import Subject
from glassnet.model.metrics import student_t

_SHUFFLED_PREDICTIONS = 120_000

Losses = Callable[[Subject, np.ndarray, np.ndarray], np.ndarray]
"""From a subject, some of its rows and their outputs, to each row's loss."""


@dataclass(frozen=True)
class Importance:
    """For each column, most important first: what shuffling it does, in `measure`, on this many `rows`."""

    columns: dict[str, float]
    measure: str
    rows: int
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    """A 95% range for each column. Without answers there are none."""
    basis: str = "rows"
    """Which rows they were, in words that follow their count."""

    @property
    def noise(self) -> list[str]:
        """The columns that these rows cannot tell from noise."""
        return [name for name, (low, _) in self.ranges.items() if low <= 0]


class Shuffle(NamedTuple):
    before: np.ndarray
    """Each row's loss."""
    rises: np.ndarray
    """(columns, turns, rows): how far that rose."""
    donors: np.ndarray
    """(turns, rows): the row whose cell it was given."""


def importance(*subjects: Subject, units: Sequence[np.ndarray] | None = None, basis: str = "rows") -> Importance:
    """With answers, measure the harm; without, how far predictions move.

    Several subjects are fits of one table, each with the rows that it held out. `units` has a number for each row of
    each: rows that share one, such as a patient's, count as one piece of evidence.
    """
    require_rows(first := subjects[0])
    budget = int(np.clip(_SHUFFLED_PREDICTIONS // max(len(first.variables), 1), 200, 4000)) // len(subjects)
    chosen = [sample_rows(len(subject.matrix), max(budget, 2)) for subject in subjects]
    losses, measure, scale = _measure(subjects)
    shuffles = [_shuffle(*each, budget, losses) for each in zip(subjects, chosen, strict=True)]
    usual, names = np.concatenate([each.before for each in shuffles]), list(first.variables)
    unit = np.arange(len(usual))
    if units is not None:
        unit = np.concatenate([each[rows] for each, rows in zip(units, chosen, strict=True)])

    means = np.concatenate([each.rises.mean(axis=1) for each in shuffles], axis=1).mean(axis=1)
    margins = _margins(shuffles, means, unit)
    low, middle, high = (
        (scale(usual.mean() + rise) - scale(usual.mean())).tolist()
        for rise in (means - margins, means, means + margins)
    )
    order = sorted(range(len(names)), key=lambda at: (first.labelled is not None and low[at] <= 0, -middle[at]))
    ranges = {} if first.labelled is None else {names[at]: (low[at], high[at]) for at in order}
    return Importance({names[at]: middle[at] for at in order}, measure, len(usual), ranges, basis)


def _measure(subjects: Sequence[Subject]) -> tuple[Losses, str, Callable[[np.ndarray], np.ndarray]]:
    """Each row's loss, its name, and what turns a mean of them into that."""
    if subjects[0].labelled is None:
        return lambda of, rows, said: np.abs(said - of.outputs[rows]).max(axis=1), "change in prediction", np.asarray
    if subjects[0].classes:

        def log_loss(of: Subject, rows: np.ndarray, said: np.ndarray) -> np.ndarray:
            return -np.log(np.maximum(said[np.arange(len(rows)), of.truth[rows]], 1e-6))

        return log_loss, "rise in log-loss", np.asarray

    truth = np.concatenate([subject.truth for subject in subjects])
    knee = long_tail(truth[:, 0]) if truth.shape[1] == 1 else None  # or else a few huge rows would decide
    size = 1.0 if knee else float(np.abs(truth).max()) or 1.0  # so that no square overflows

    def squares(of: Subject, rows: np.ndarray, said: np.ndarray) -> np.ndarray:
        said, true = (np.arcsinh(each / knee) if knee else each / size for each in (said, of.truth[rows]))
        return np.mean((said - true) ** 2, axis=1)

    return squares, "rise in log RMSE" if knee else "rise in RMSE", lambda mean: size * np.sqrt(np.maximum(mean, 0))


def _shuffle(subject: Subject, chosen: np.ndarray, budget: int, losses: Losses) -> Shuffle:
    """Few rows are shuffled several times."""
    random, turns = np.random.default_rng(0), int(np.clip(budget // len(chosen), 1, 10))
    donors = np.array([random.permutation(len(chosen)) for _ in range(turns)])
    rows = np.tile(chosen, turns)
    matrix = subject.matrix[rows]
    before = losses(subject, rows, subject.predict(matrix))
    rises = np.empty((len(subject.variables), len(rows)))
    for place, variable in enumerate(subject.variables.values()):
        kept = matrix[:, variable.places]
        matrix[:, variable.places] = kept[donors.ravel()]
        rises[place] = losses(subject, rows, subject.predict(matrix)) - before
        matrix[:, variable.places] = kept
    return Shuffle(before[: len(chosen)], rises.reshape(len(rises), *donors.shape), donors)


def _margins(shuffles: list[Shuffle], means: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Half the width of a 95% range for each column's mean rise, by Student's t on the units' sums.

    Each rise depends on two rows: the one that took a cell, and the one that gave it. Summing both sides counts every
    rise's own square twice, so that is taken off once.
    """
    distinct, unit = np.unique(units, return_inverse=True)
    if (count := len(distinct)) < 2:
        return np.full(len(means), np.inf)
    variances = []
    for place, mean in enumerate(means):
        parts = [((each.rises[place] - mean) / len(each.donors), each.donors) for each in shuffles]
        taken = np.bincount(unit, np.concatenate([rises.sum(axis=0) for rises, _ in parts]))
        given = np.bincount(unit, np.concatenate([np.bincount(by.ravel(), rises.ravel()) for rises, by in parts]))
        both = np.sum((taken + given) ** 2) - sum(np.sum(rises**2) for rises, _ in parts)
        variances.append(max(both, np.sum(taken**2)))
    return student_t(count - 1) * np.sqrt(np.array(variances) * count / (count - 1)) / len(unit)
