"""Looks for columns that give the answer away.

Each row is predicted from the rows nearest to it in one column, never from itself. That needs no model, and treats
numbers, categories and gaps alike.
"""

from collections.abc import Collection, Mapping
from functools import partial

import numpy as np

from glassnet.data.copies import copied_rows
from glassnet.data.encoding import Encoding
from glassnet.insight.findings.finding import Finding
from glassnet.insight.findings.leak_pairs import leaking_pair
from glassnet.insight.sampling import sample_rows
from glassnet.model.problem import Problem
from glassnet.notes import Advice, Note
from glassnet.printing import listed

MOST_MISTAKES = 0.15
"""As a share of the mistakes of always answering the commonest class."""
LEAST_ACCURACY = 0.98
LEAST_R2 = 0.98
FEWEST_ROWS = 20
FEWEST_UNCOMMON = 8
"""With fewer rows outside the commonest class, a column can separate them by luck."""
FEWEST_FOR_PAIRS = 50

_MOST_ROWS, _MOST_CELLS = 20_000, 1_000_000
_NEIGHBOURS = np.array([-1, 1, -2, 2])


def find_leak(encoding: Encoding, rows: Problem) -> Finding | None:
    """`leak` for a sample of these rows, all of which have a known label."""
    chosen = sample_rows(len(rows), int(np.clip(_MOST_CELLS // max(len(encoding.columns), 1), 500, _MOST_ROWS)))
    read = encoding.read(rows.table.take(chosen))
    columns = {name: np.where(encoding.columns[name].gaps(values), np.nan, values) for name, values in read.items()}
    truth, alike = rows.truth[chosen], copied_rows(columns.values, len(chosen))
    if (
        rows.groups is not None
        and len(np.unique(np.column_stack([rows.groups[chosen], truth]), axis=0)) < len(truth) / 2
    ):
        alike = np.unique(np.column_stack([rows.groups[chosen], truth]), axis=0, return_inverse=True)[1].ravel()
    if alike is not None:  # any column would find a row's copy, and any trait its group's one answer
        first = np.unique(alike, return_index=True)[1]
        columns, truth = {name: column[first] for name, column in columns.items()}, truth[first]
    axes = {name: column.axis for name, column in encoding.columns.items()}
    clocks = {name for name in axes if name == rows.time_name or (axes[name] == "date" and truth.ndim > 1)}
    if rows.times is not None and alike is None:
        clocks |= {name for name, values in columns.items() if _follows_time(values, truth, rows.times[chosen])}
    return leak(columns, truth, {name for name in axes if axes[name] in ("category", "words")}, clocks)


def _follows_time(values: np.ndarray, truth: np.ndarray, times: np.ndarray) -> bool:
    """Whether it only rises or falls, as a population does, and not in step with the target."""
    order = np.argsort(times, kind="stable")
    ways = np.sign(np.diff([_ranks(values[order]), _ranks(truth.reshape(len(truth), -1)[order, 0])]))
    return bool(abs(ways[0].sum()) > 0.8 * np.abs(ways[0]).sum() and abs(np.mean(ways[0] * ways[1])) < 0.95)


def can_show_leak(truth: np.ndarray) -> bool:
    if truth.ndim > 1 or not len(truth):
        return len(truth) >= FEWEST_ROWS
    return len(truth) >= FEWEST_ROWS and len(truth) - np.bincount(truth).max() >= FEWEST_UNCOMMON


def leak(
    columns: Mapping[str, np.ndarray], truth: np.ndarray, categories: Collection[str] = (), clocks: Collection[str] = ()
) -> Finding | None:
    """`columns` have NaN in the gaps, and `categories` hold codes. `truth` is class numbers, or (rows, targets).

    Neighbours in time are alike in any series, so of `clocks` only the gaps are tried alone.
    """
    if not can_show_leak(truth):
        return None
    random = np.random.default_rng(0)
    order = random.permutation(len(truth))  # or else ties would keep the order of a file that is sorted by class
    if truth.ndim == 1:
        judge, targets = _classified, [truth[order]]
    else:  # ranks too, so that a few huge values cannot hide a copy of the target
        judge, targets = _regressed, [form for column in truth[order].T[:8] for form in (column, _ranks(column))]

    def judged(values: np.ndarray, strict: bool = False) -> str | None:
        by_value = np.argsort(values, kind="stable")
        return next(filter(None, (judge(values[by_value], target[by_value], strict) for target in targets)), None)

    found = {}
    for name, column in columns.items():
        values = column[order].astype(np.float64)
        gaps = np.isnan(values)
        if name in categories:  # the order of codes means nothing
            distinct, codes = np.unique(values, return_inverse=True)
            values = random.permutation(len(distinct))[codes].astype(np.float64)
        clues = {f'whether "{name}" is empty': gaps.astype(np.float64)} if gaps.any() else {}
        if name not in clocks:
            clues[f'"{name}" alone'] = values
        for clue, seen in clues.items():
            if result := judged(seen):
                found[name] = f"{clue} {result}"
                break
        if name not in found and (result := _partly_given(name, values, gaps, targets[0], name not in categories)):
            found[name] = result
    evidence = list(found.values())
    if not found and len(truth) >= FEWEST_FOR_PAIRS:
        shuffled = {name: column[order].astype(np.float64) for name, column in columns.items()}
        if pair := leaking_pair(shuffled, targets[0], categories, partial(judged, strict=True)):
            found, evidence = dict.fromkeys(pair.columns, ""), [pair.evidence]
    if not found:
        return None
    names = listed([f'"{name}"' for name in found])
    return Finding(
        "leak",
        f"Column {names} gives the answer away." if len(found) == 1 else f"Columns {names} give the answer away.",
        f"On {len(truth):,} rows, {listed(evidence, 3)}.",
        Note(
            "If that is known beforehand, a simple rule may be all you need. If it is known only once the answer is, "
            "the score will not hold in real use.",
            Advice("To leave it out of training, give {}.", "ignore", (next(iter(found)),)),
        ),
        list(found),
    )


def _partly_given(name: str, values: np.ndarray, gaps: np.ndarray, target: np.ndarray, is_number: bool) -> str | None:
    """A column may give away many answers and not all: it is filled for one class only, or often copies the target."""
    if target.dtype.kind == "f":
        distinct, counts = np.unique(target, return_counts=True)
        telling = target != distinct[counts.argmax()]
        same = np.mean(values[telling] == target[telling]) if telling.any() else 0
        copies = is_number and same > 0.7 and len(distinct) >= FEWEST_ROWS
        return f'"{name}" equals the target in {np.mean(values == target):.0%} of them' if copies else None
    for rows, state in [(~gaps, "filled"), (gaps, "empty")] if len(np.unique(target)) == 2 else ():
        of_class = target == np.bincount(target[rows], minlength=1).argmax()
        both = np.sum(rows & of_class)
        if both >= max(FEWEST_ROWS, 0.6 * of_class.sum(), 0.98 * rows.sum()) and of_class.mean() < 0.6:
            return f'"{name}" is {state} in {rows.sum():,}, and {both:,} of those are of one class'
    return None


def _neighbours(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For sorted values: each row's four neighbours, and their votes. An equal value outvotes all unequal ones."""
    wanted = np.arange(len(values))[:, None] + _NEIGHBOURS
    places = np.clip(wanted, 0, len(values) - 1)
    with np.errstate(over="ignore"):
        distances = np.abs(values[places] - values[:, None])
    distances = np.where(np.isnan(values[places]) & np.isnan(values[:, None]), 0, np.nan_to_num(distances, nan=np.inf))
    nearest = distances == np.where(wanted == places, distances, np.inf).min(axis=1, keepdims=True)
    return places, np.where(wanted == places, 1 + 0.5 * nearest + 1000 * (distances == 0), 0)


def _classified(values: np.ndarray, labels: np.ndarray, strict: bool, /) -> str | None:
    guessing = len(labels) - np.unique(labels, return_counts=True)[1].max()
    if np.count_nonzero(np.diff(labels)) > max(0.75 * guessing, len(np.unique(labels))):
        return None  # far from it: no need to vote
    places, votes = _neighbours(values)
    said = labels[places]
    support = ((said[:, :, None] == said[:, None, :]) * votes[:, None, :]).sum(axis=2)
    mistakes = np.count_nonzero(said[np.arange(len(said)), support.argmax(axis=1)] != labels)
    if mistakes > (MOST_MISTAKES / 5 if strict else MOST_MISTAKES) * guessing or mistakes > (1 - LEAST_ACCURACY) * len(
        labels
    ):
        return None
    return f"gets {1 - mistakes / len(labels):.1%} right (guessing gets {1 - guessing / len(labels):.1%})"


def _regressed(values: np.ndarray, target: np.ndarray, strict: bool, /) -> str | None:
    target = target / max(np.abs(target).max(), 1e-300)
    variance = target.var()
    if not np.ptp(target) or np.mean(np.diff(target) ** 2) > variance / 2:
        return None
    places, votes = _neighbours(values)
    r2 = 1 - np.mean((np.average(target[places], axis=1, weights=votes) - target) ** 2) / variance
    return f"explains {r2:.1%} of how the target varies" if r2 >= LEAST_R2 else None


def _ranks(values: np.ndarray) -> np.ndarray:
    ordered = np.sort(values)
    return (np.searchsorted(ordered, values) + np.searchsorted(ordered, values, side="right")) / 2
