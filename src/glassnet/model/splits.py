"""Holding rows out: evenly across classes, with each group's rows together, and the latest rows if there is a time."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from glassnet.errors import InputError

FOLDS = 5


class Split(NamedTuple):
    """Row numbers, each in rising order."""

    train: np.ndarray
    held_out: np.ndarray


@dataclass(frozen=True)
class Splitter:
    """What a split must respect. Each array has one value for each row."""

    rows: int
    classes: np.ndarray | None = None
    groups: np.ndarray | None = None
    times: np.ndarray | None = None

    def folds(self, count: int, seed: int) -> np.ndarray:
        """Each row's fold. Time plays no part. With fewer groups than folds, some folds are empty."""
        random = np.random.default_rng(seed)
        if self.groups is not None:
            return self._group_folds(count, random)
        order = random.permutation(self.rows)
        if self.classes is not None:
            # Deal the rows out class by class. Classes go by first appearance, so their names change nothing.
            _, first, codes = np.unique(self.classes, return_index=True, return_inverse=True)
            order = order[np.argsort(first[codes][order], kind="stable")]
        folds = np.empty(self.rows, dtype=np.intp)
        folds[order] = np.arange(self.rows) % count
        return folds

    def cross_validation(self, count: int, seed: int) -> list[Split]:
        """Up to `count` splits that hold out different rows. With a time, each trains on earlier rows only."""
        if self.times is None:
            folds = self.folds(count, seed)
            splits = [Split(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in range(count)]
        else:
            starts = np.linspace(0.5, 1, count + 1)
            splits = [self.latest(1 - starts[fold], seed, skip=1 - starts[fold + 1]) for fold in range(count)]
        return [split for split in splits if len(split.train) and len(split.held_out)]

    def hold_out(self, share: float, seed: int) -> Split:
        """One split that holds out about this share of the rows. A side is empty if the rows cannot be split."""
        if self.times is not None:
            return self.latest(share, seed)
        held = self.folds(round(1 / share), seed) == 0
        return Split(np.flatnonzero(~held), np.flatnonzero(held))

    def latest(self, share: float, seed: int, skip: float = 0.0) -> Split:
        """Hold out the latest `share` of the rows, less the very latest `skip`. One moment is never divided."""
        if self.times is None:
            raise InputError("These rows have no time to split them by.")
        ordered = np.sort(self.times)

        def from_the_latest(part: float) -> np.ndarray:
            start = ordered[min(int(self.rows * (1 - part)), self.rows - 1)]
            return (self.times >= start) & (self.times > ordered[0]) if part else np.zeros(self.rows, dtype=bool)

        late = from_the_latest(share)
        if not late.any():  # most rows share the first moment
            late = self.times > ordered[0]
        train, held = ~late, late & ~from_the_latest(skip)
        if self.groups is not None and held.any() and train.any():
            # No group may be on both sides, so a held-out group's earlier rows are given up: a third of them at most.
            size = self.groups.max() + 1
            early, later = (
                np.bincount(self.groups[train], minlength=size),
                np.bincount(self.groups[held], minlength=size),
            )
            order = np.random.default_rng(seed).permutation(np.flatnonzero(later))
            order = order[np.argsort(early[order] > 0, kind="stable")]
            chosen = np.isin(self.groups, order[: max(1, np.sum(np.cumsum(early[order]) <= early.sum() / 3))])
            train, held = train & ~chosen, held & chosen
        return Split(np.flatnonzero(train), np.flatnonzero(held))

    def _group_folds(self, count: int, random: np.random.Generator) -> np.ndarray:
        assert self.groups is not None
        _, first, groups, sizes = np.unique(self.groups, return_index=True, return_inverse=True, return_counts=True)
        kinds = np.zeros(len(sizes), dtype=np.intp)
        if self.classes is not None:  # a group counts as the rarest class that it holds
            rarity = np.argsort(np.argsort(-np.bincount(self.classes), kind="stable"))
            np.maximum.at(kinds, groups, rarity[self.classes])
        shuffled = np.argsort(first)[random.permutation(len(sizes))]
        order = shuffled[np.lexsort((-np.log2(sizes[shuffled]).astype(int), -kinds[shuffled]))]
        # Large groups first, each to the fold that has the fewest rows of its class, and then the fewest in all.
        folds = np.empty(len(sizes), dtype=np.intp)
        totals, of_kind, current = [0] * count, [0] * count, -1
        for group, kind, size in zip(order.tolist(), kinds[order].tolist(), sizes[order].tolist(), strict=True):
            if kind != current:
                of_kind, current = [0] * count, kind
            fold = folds[group] = min(zip(of_kind, totals, range(count), strict=True))[2]
            of_kind[fold] += size
            totals[fold] += size
        return folds[groups]
