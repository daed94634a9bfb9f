"""Training a model's networks, each on its own split of the encoded rows."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from glassnet.model.parallel import Progress, Pulse, run_jobs
from glassnet.model.problem import Problem
from glassnet.model.recipe import Recipe, Style
from glassnet.model.splits import FOLDS, Split
from glassnet.nn.history import History
from glassnet.nn.network import Network

_VALIDATION_ROWS = 1200  # Enough to choose an epoch, so a larger table holds out a smaller share.
_MOST_FOLDS = 50


class EncodedRows(NamedTuple):
    """Encoded rows, as a network takes them."""

    x: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None
    straight: np.ndarray
    """The last inputs, which are unbounded. Only linear members may see them, so in `x` they are 0."""

    @property
    def whole(self) -> np.ndarray:
        return np.hstack([self.x[:, : -self.straight.shape[1]], self.straight]) if self.straight.size else self.x

    def take(self, rows: np.ndarray) -> "EncodedRows":
        return EncodedRows._make(None if each is None else each[rows] for each in self)

    @classmethod
    def joined(cls, parts: Sequence["EncodedRows"]) -> "EncodedRows":
        return cls._make(None if each[0] is None else np.concatenate(each) for each in zip(*parts, strict=True))


class Member(NamedTuple):
    """A trained network, with its raw scores on the rows that it watched. Members of one `turn` watch the same rows."""

    style: Style
    turn: int
    network: Network
    history: History
    scores: np.ndarray | None


def count_turns(recipe: Recipe) -> int:
    return int(-(-recipe.settings.members // len(recipe.styles)))


def new_members(recipe: Recipe, seed: int) -> list[tuple[Style, int, int]]:
    """Each member's style, turn and seed."""
    seeds = np.random.SeedSequence(seed).generate_state(recipe.settings.members).tolist()
    styles = recipe.styles
    return [(styles[place % len(styles)], place // len(styles), own) for place, own in enumerate(seeds)]


def train_members(
    recipe: Recipe,
    seed: int,
    data: EncodedRows,
    splits: Sequence[Split | None],
    watched: Sequence[EncodedRows | None],
    n_jobs: int | None,
    progress: Progress | None,
    record: bool = False,
    chosen: Callable[[Style, int], bool] = lambda style, turn: True,
) -> list[Member]:
    """`splits` and `watched` have an entry for each turn. Only the `chosen` members are trained."""
    jobs = [
        partial(_train_member, recipe, style, turn, own_seed, data, splits[turn], watched[turn], record)
        for style, turn, own_seed in new_members(recipe, seed)
        if chosen(style, turn)
    ]
    return run_jobs(jobs, n_jobs, progress)


def member_splits(problem: Problem, turns: int, seed: int) -> list[Split | None]:
    """Time plays no part in them, so that every member learns from the newest rows."""
    splitter = problem.splitter
    folds = max(FOLDS, min(len(problem) // _VALIDATION_ROWS, _MOST_FOLDS))
    folds = folds if problem.groups is None else max(FOLDS, min(folds, len(np.unique(problem.groups)) // 20))
    dealt = [splitter.folds(folds, seed + 1 + deal) for deal in range(-(-turns // folds))]
    held = [_keep_every_class(problem, dealt[turn // folds] == turn % folds) for turn in range(turns)]
    splits = [Split(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in held]
    return [split if len(split.train) >= len(split.held_out) > 0 else None for split in splits]


def _keep_every_class(problem: Problem, held: np.ndarray) -> np.ndarray:
    """Give back to training the rows of any class that it would otherwise never see."""
    if problem.splitter.classes is None:
        return held
    needed = (np.bincount(problem.truth[~held], minlength=problem.target.outputs) == 0)[problem.truth]
    if problem.groups is not None:
        needed = np.isin(problem.groups, problem.groups[needed])
    return held & ~needed


def _deal_by_appearance(network: Network, truth: np.ndarray) -> None:
    """Give the classes their starting weights in order of appearance, so that renaming them changes nothing."""
    first = np.full(network.widths[-1], len(truth))
    np.minimum.at(first, truth, np.arange(len(truth)))
    for array in network.parameters.of_layer(len(network.layers) - 1).values():
        array[..., np.argsort(first, kind="stable")] = array.copy()


def _train_member(
    recipe: Recipe,
    style: Style,
    turn: int,
    seed: int,
    data: EncodedRows,
    split: Split | None,
    watched: EncodedRows | None,
    record: bool,
    *,
    threads: int,
    pulse: Pulse | None,
) -> Member:
    network = recipe.network(style, seed)
    if recipe.target.strata(data.y) is not None:
        _deal_by_appearance(network, data.y)
    rows = {"rows": split and split.train, "sample_weight": data.weights, "validation": watched and watched[:3]}
    history = recipe.train(network, data.x, data.y, pulse, threads=threads, record=record, **rows)
    scores = None if watched is None else network.scores(watched.x, threads).astype(np.float64)
    return Member(style, turn, network, history, scores)
