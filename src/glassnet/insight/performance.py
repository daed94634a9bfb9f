"""The data behind the pictures of how good predictions are."""

from dataclasses import dataclass

import numpy as np

from glassnet.errors import InputError
from glassnet.insight.subject import Subject
from glassnet.model.metrics import auc, average_precision, ranked_counts

MOST_CLASSES = 30
_CURVE_POINTS = 300


@dataclass(frozen=True)
class Confusion:
    """`counts[i, j]` rows of class i were predicted as class j. The diagonal holds the right answers, and no others.

    The last `merged` classes share one line, and two columns: for their right answers, and for all mistaken for them.
    """

    counts: np.ndarray
    classes: list[str]
    merged: int

    @property
    def predicted(self) -> list[str]:
        """A name for each column."""
        if not self.merged:
            return self.classes
        return [*self.classes[:-1], f"({self.merged:,} others: right)", f"({self.merged:,} others: wrong)"]


@dataclass(frozen=True)
class Ranking:
    """One class against the rest, as a threshold on its probability falls."""

    label: str
    number: int
    share: float
    recall: np.ndarray
    false_alarms: np.ndarray
    precision: np.ndarray
    auc: float
    average_precision: float


@dataclass(frozen=True)
class Reliability:
    """For each band of probability: what was promised, what came true, and a 95% interval for that."""

    promised: np.ndarray
    observed: np.ndarray
    low: np.ndarray
    high: np.ndarray
    of: str


def _require_classes(subject: Subject) -> None:
    if not subject.classes:
        raise InputError("This model predicts numbers, so it has no classes. See gn.plot.predictions.")


def require_target(subject: Subject, output: int) -> None:
    if subject.classes:
        raise InputError("This model predicts classes. See gn.plot.confusion.")
    if output not in range(subject.truth.shape[1]):
        raise InputError(f"There is no output {output!r}: the model has {subject.truth.shape[1]}, counted from 0.")


def errors(subject: Subject, output: int) -> np.ndarray:
    require_target(subject, output)
    return subject.outputs[:, output] - subject.truth[:, output]


def recalls(subject: Subject) -> dict[str, float]:
    """For each class that has rows, weakest first: the share of them that are predicted right."""
    _require_classes(subject)
    present, line, rows = np.unique(subject.truth, return_inverse=True, return_counts=True)
    shares = np.bincount(line, subject.outputs.argmax(axis=1) == subject.truth) / rows
    return {subject.classes[present[at]]: float(shares[at]) for at in np.argsort(shares, kind="stable")}


def confusion(subject: Subject) -> Confusion:
    """With very many classes, those with the most mistakes stay apart."""
    _require_classes(subject)
    truth, said, classes = subject.truth, subject.outputs.argmax(axis=1), subject.classes
    merged = 0
    if len(classes) > MOST_CLASSES:
        wrong = truth != said
        mistakes = np.bincount(np.append(truth[wrong], said[wrong]), minlength=len(classes))
        kept = np.sort(np.argsort(-mistakes, kind="stable")[: MOST_CLASSES - 1])
        line = np.full(len(classes), len(kept))
        line[kept] = np.arange(len(kept))
        merged = len(classes) - len(kept)
        truth, said = line[truth], line[said] + (wrong & (line[said] == len(kept)))
        classes = [*(classes[at] for at in kept), f"({merged:,} others)"]
    columns = len(classes) + bool(merged)
    counts = np.bincount(truth * columns + said, minlength=len(classes) * columns)
    return Confusion(counts.reshape(len(classes), -1), classes, merged)


def rankings(subject: Subject) -> list[Ranking]:
    """The positive one of two classes, or else the commonest classes, each against the rest."""
    _require_classes(subject)
    counts = np.bincount(subject.truth, minlength=len(subject.classes))
    commonest = sorted(np.argsort(-counts, kind="stable")[:MOST_CLASSES].tolist())
    found = []
    for number in [subject.positive] if len(counts) == 2 else commonest:
        if not 0 < counts[number] < counts.sum():
            continue
        hits, alarms = ranked_counts(subject.truth == number, subject.outputs[:, number])
        recall, false_alarms = hits / hits[-1], alarms / alarms[-1]
        precision = hits[1:] / (hits + alarms)[1:]
        areas = auc(hits, alarms) or 0.0, average_precision(hits, alarms) or 0.0
        # Points evenly spaced along the curve keep its corners, where evenly spaced thresholds would not.
        drawn = np.unique(np.searchsorted(recall + false_alarms, np.linspace(0, 2, _CURVE_POINTS)))
        curves = recall[drawn], false_alarms[drawn], np.append(precision[0], precision)[drawn]
        found.append(Ranking(subject.classes[number], number, counts[number] / counts.sum(), *curves, *areas))
    if not found:
        raise InputError("These rows are all of one class, so there is nothing to rank them against.")
    return found


def calibration(subject: Subject) -> Reliability:
    _require_classes(subject)
    if len(subject.classes) == 2:
        chances, happened = subject.outputs[:, subject.positive], subject.truth == subject.positive
        of = f'"{subject.classes[subject.positive]}"'
    else:
        chances, happened = subject.outputs.max(axis=1), subject.outputs.argmax(axis=1) == subject.truth
        of = "the predicted class"
    bands = 10 if len(chances) >= 300 else 5
    edges = np.arange(1, bands) / bands
    if np.mean(chances < 0.2) > 0.75:  # as for a rare class: each band is then expected to hold as many of its rows
        ordered = np.sort(chances)
        edges = ordered[np.searchsorted(np.cumsum(ordered), edges * ordered.sum())]
    _, band, rows = np.unique(np.searchsorted(edges, chances, "right"), return_inverse=True, return_counts=True)
    observed = np.bincount(band, happened) / rows
    pull = 1.96**2 / rows  # Wilson's interval, which stays sensible for a few rows
    middle, half = observed + pull / 2, np.sqrt(pull * observed * (1 - observed) + pull**2 / 4)
    low, high = (middle - half) / (1 + pull), (middle + half) / (1 + pull)
    return Reliability(np.bincount(band, chances) / rows, observed, low, high, of)
