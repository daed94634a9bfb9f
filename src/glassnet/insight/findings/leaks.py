"""Looks for a column that gives the answer away.

Each row is predicted from the rows nearest to it in one column, never from itself. That needs no model, and treats
numbers, categories and gaps alike.
"""

from collections.abc import Collection, Mapping

import numpy as np

from glassnet.data.copies import copied_rows
from glassnet.data.encoding import Encoding
from glassnet.data.table import Table
from glassnet.insight.findings.finding import Finding
from glassnet.insight.sampling import sample_rows
from glassnet.notes import Advice, Note
from glassnet.printing import listed

MOST_MISTAKES = 0.03
"""As a share of the mistakes of always answering the commonest class."""
LEAST_ACCURACY = 0.98
LEAST_R2 = 0.98
FEWEST_ROWS = 50
FEWEST_UNCOMMON = 10
"""With fewer rows outside the commonest class, a column can separate them by luck."""

_MOST_ROWS, _MOST_CELLS = 20_000, 1_000_000
_NEIGHBOURS = np.array([-1, 1, -2, 2])


def find_leak(encoding: Encoding, table: Table, truth: np.ndarray) -> Finding | None:
    """`leak` for a sample of a table's rows, all of which have a known label."""
    rows = sample_rows(len(truth), int(np.clip(_MOST_CELLS // max(len(encoding.columns), 1), 500, _MOST_ROWS)))
    read = encoding.read(table.take(rows))
    columns = {name: np.where(encoding.columns[name].gaps(values), np.nan, values) for name, values in read.items()}
    if (copies := copied_rows(columns.values, len(rows))) is not None:  # any column would find a row's copy
        first = np.unique(copies, return_index=True)[1]
        columns, rows = {name: column[first] for name, column in columns.items()}, rows[first]
    return leak(columns, truth[rows], {name for name, column in encoding.columns.items() if column.axis == "category"})


def leak(columns: Mapping[str, np.ndarray], truth: np.ndarray, categories: Collection[str] = ()) -> Finding | None:
    """`columns` have NaN in the gaps, and `categories` hold codes. `truth` is class numbers, or (rows, targets)."""
    if len(truth) < FEWEST_ROWS:
        return None
    random = np.random.default_rng(0)
    order = random.permutation(len(truth))  # or else ties would keep the order of a file that is sorted by class
    if truth.ndim == 1:
        judge, targets = _classified, [truth[order]]
    else:  # ranks too, so that a few huge values cannot hide a copy of the target
        judge, targets = _regressed, [form for column in truth[order].T[:8] for form in (column, _ranks(column))]

    found = {}
    for name, column in columns.items():
        values = column[order].astype(np.float64)
        gaps = np.isnan(values)
        if name in categories:  # the order of codes means nothing
            distinct, codes = np.unique(values, return_inverse=True)
            values = random.permutation(len(distinct))[codes].astype(np.float64)
        clues = {f'whether "{name}" is empty': gaps.astype(np.float64)} if gaps.any() else {}
        for clue, seen in (clues | {f'"{name}" alone': values}).items():
            by_value = np.argsort(seen, kind="stable")
            if result := next(filter(None, (judge(seen[by_value], target[by_value]) for target in targets)), None):
                found[name] = f"{clue} {result}"
                break
    if not found:
        return None
    names = listed([f'"{name}"' for name in found])
    return Finding(
        "leak",
        f"Column {names} gives the answer away." if len(found) == 1 else f"Columns {names} give the answer away.",
        f"On {len(truth):,} rows, {listed(list(found.values()), 3)}.",
        Note(
            "If that is known beforehand, a simple rule may be all you need. If it is known only once the answer is, "
            "the score will not hold in real use.",
            Advice("To leave it out of training, give {}.", "ignore", (next(iter(found)),)),
        ),
        list(found),
    )


def _neighbours(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For sorted values: each row's four neighbours, and their votes. An equal value outvotes all unequal ones."""
    wanted = np.arange(len(values))[:, None] + _NEIGHBOURS
    places = np.clip(wanted, 0, len(values) - 1)
    with np.errstate(over="ignore"):
        distances = np.abs(values[places] - values[:, None])
    distances = np.where(np.isnan(values[places]) & np.isnan(values[:, None]), 0, np.nan_to_num(distances, nan=np.inf))
    nearest = distances == np.where(wanted == places, distances, np.inf).min(axis=1, keepdims=True)
    return places, np.where(wanted == places, 1 + 0.5 * nearest + 1000 * (distances == 0), 0)


def _classified(values: np.ndarray, labels: np.ndarray, /) -> str | None:
    guessing = len(labels) - np.unique(labels, return_counts=True)[1].max()
    if guessing < FEWEST_UNCOMMON or np.count_nonzero(np.diff(labels)) > 0.75 * guessing:
        return None  # far from it: no need to vote
    places, votes = _neighbours(values)
    said = labels[places]
    support = ((said[:, :, None] == said[:, None, :]) * votes[:, None, :]).sum(axis=2)
    mistakes = np.count_nonzero(said[np.arange(len(said)), support.argmax(axis=1)] != labels)
    if mistakes > MOST_MISTAKES * guessing or mistakes + 1 > (1 - LEAST_ACCURACY) * len(labels):
        return None
    return f"gets {1 - mistakes / len(labels):.1%} right (guessing gets {1 - guessing / len(labels):.1%})"


def _regressed(values: np.ndarray, target: np.ndarray, /) -> str | None:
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
