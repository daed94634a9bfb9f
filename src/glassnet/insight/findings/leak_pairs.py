"""Looks for two columns that give the answer away together, as a deposit and a loan give a price."""

from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np

LEAST_R2 = 0.999
STRAY_SHARE = 0.03
"""So many rows may break the rule, as mistyped ones would."""
_MOST_NUMBERS, _MOST_VALUES, _TRIED = 300, 12, 5

Judge = Callable[[np.ndarray], str | None]
"""Says how well one number for each row tells the classes, if that is all but perfectly."""


class LeakingPair(NamedTuple):
    columns: tuple[str, str]
    evidence: str


def leaking_pair(
    columns: Mapping[str, np.ndarray], target: np.ndarray, categories: Collection[str], judge: Judge
) -> LeakingPair | None:
    """`target` is floats, or class numbers."""
    numbers = {name: values for name, values in columns.items() if name not in categories}
    if target.dtype.kind == "f":
        return next(_sums_and_products(numbers, target), None)
    clues = [*_comparisons(numbers, target), *_crossings(columns, target)]
    found = (LeakingPair(names, f"{words} {result}") for names, words, values in clues if (result := judge(values)))
    return next(found, None)


def _sums_and_products(numbers: Mapping[str, np.ndarray], target: np.ndarray) -> Iterator[LeakingPair]:
    for form, words in [(lambda values: values, "a weighted sum"), (_logarithm, "a product or a ratio")]:
        aim, shaped = form(target), {name: form(values) for name, values in numbers.items()}
        for first, second in _best_pairs(shaped, aim):
            table = np.column_stack([shaped[first], shaped[second], aim])
            table = _standardised(table[np.isfinite(table).all(axis=1)])
            if len(table) < len(aim) / 2:
                continue
            kept = np.ones(len(table), bool)
            for _ in range(3):
                x = np.column_stack([table[:, :2], np.ones(len(table))])
                misses = np.abs(x @ np.linalg.lstsq(x[kept], table[kept, 2])[0] - table[:, 2])
                kept = misses <= np.quantile(misses, 1 - STRAY_SHARE)
            if (variance := table[kept, 2].var()) > 1e-12 and np.mean(misses[kept] ** 2) < (1 - LEAST_R2) * variance:
                evidence = f'{words} of "{first}" and "{second}" gives the target almost exactly'
                yield LeakingPair((first, second), evidence)


def _comparisons(
    numbers: Mapping[str, np.ndarray], classes: np.ndarray
) -> Iterator[tuple[tuple[str, str], str, np.ndarray]]:
    for first, second in _best_pairs(numbers, (classes == np.bincount(classes).argmax()).astype(np.float64)):
        with np.errstate(all="ignore"):
            difference, ratio = numbers[first] - numbers[second], numbers[first] / numbers[second]
        yield (first, second), f'"{first}" minus "{second}"', difference
        yield (first, second), f'"{first}" over "{second}"', np.where(np.isfinite(ratio), ratio, np.nan)


def _crossings(
    columns: Mapping[str, np.ndarray], classes: np.ndarray
) -> Iterator[tuple[tuple[str, str], str, np.ndarray]]:
    """Pairs among the most telling columns that have few values. Of any other, only its being empty counts."""
    clues, purity = {}, {}
    for name, values in columns.items():
        few = len(np.unique(values[:200])) <= _MOST_VALUES and len(np.unique(values)) <= _MOST_VALUES
        clues[name] = codes = np.unique(values, return_inverse=True)[1] if few else np.isnan(values).astype(np.intp)
        if np.ptp(codes):
            cells, counts = np.unique(classes * _MOST_VALUES + codes, return_counts=True)
            purity[name] = np.sum(counts**2 / np.bincount(codes)[cells % _MOST_VALUES])
    for first, second in combinations(sorted(purity, key=lambda name: -purity[name])[:_TRIED], 2):
        yield (first, second), f'"{first}" with "{second}"', (clues[first] * _MOST_VALUES + clues[second]).astype(float)


def _best_pairs(numbers: Mapping[str, np.ndarray], aim: np.ndarray) -> list[tuple[str, str]]:
    """Those whose straight line fits best. The correlations tell that for all the pairs at once."""
    names, rows = list(numbers), np.isfinite(aim)
    if len(names) < 2 or rows.sum() < 10:
        return []
    x, y = _standardised(np.column_stack([numbers[name][rows] for name in names])), _standardised(aim[rows, None])[:, 0]
    chosen = np.sort(np.argsort(-np.abs(y @ x))[:_MOST_NUMBERS])
    own, between = y @ x[:, chosen] / len(y), x[:, chosen].T @ x[:, chosen] / len(y)
    fits = (own[:, None] ** 2 + own**2 - 2 * np.outer(own, own) * between) / np.maximum(1 - between**2, 1e-9)
    firsts, seconds = np.triu_indices(len(chosen), 1)
    best = np.argsort(-fits[firsts, seconds], kind="stable")[:_TRIED]
    return [(names[chosen[firsts[at]]], names[chosen[seconds[at]]]) for at in best]


def _standardised(table: np.ndarray) -> np.ndarray:
    """Gaps stand at the mean."""
    known = np.isfinite(table)
    table = np.where(known, table, 0)
    table = table / np.maximum(np.abs(table).max(axis=0, initial=0), 1e-300)
    table = np.where(known, table - table.sum(axis=0) / np.maximum(known.sum(axis=0), 1), 0)
    return np.asarray(table / np.maximum(np.sqrt((table**2).sum(axis=0) / max(len(table), 1)), 1e-300))


def _logarithm(values: np.ndarray) -> np.ndarray:
    return np.log(np.where(values > 0, values, np.nan))
