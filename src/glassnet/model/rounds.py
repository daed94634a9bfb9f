"""Trains the members in two rounds. The first shows which style is worth more members, and how long they need."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from glassnet.model.blending import shares_of_styles
from glassnet.model.members import EncodedRows, Member, train_members
from glassnet.model.parallel import Progress, part_of
from glassnet.model.recipe import Recipe
from glassnet.model.splits import Split

_FEWEST_TURNS = 3
_BENEFIT_OF_DOUBT = 1.5  # Standard errors that are added to a style's share before it is cut short.


def train_in_rounds(
    recipe: Recipe, seed: int, data: EncodedRows, splits: Sequence[Split | None],
    watched: Sequence[EncodedRows | None], n_jobs: int | None, progress: Progress | None, record: bool,
) -> list[Member]:  # fmt: skip
    """The arguments are those of `train_members`."""
    turns, first = len(splits), len(splits) // 2
    train = partial(train_members, seed=seed, data=data, splits=splits, watched=watched, n_jobs=n_jobs, record=record)
    if len(recipe.styles) < 2 or turns < _FEWEST_TURNS or any(rows is None for rows in watched):
        return train(recipe, progress=progress)
    members = train(recipe, progress=part_of(progress, 0, first / turns), chosen=lambda _, turn: turn < first)

    shares, error = shares_of_styles(recipe, members, watched)
    most = {style: min(share + _BENEFIT_OF_DOUBT * error, 0.5) for style, share in shares.items()}
    wanted = {style: round(turns * share / (1 - share)) for style, share in most.items()}
    best_epochs = [
        np.mean([member.history.best_epoch or 0 for member in members if member.style == style])
        for style in recipe.styles
        if wanted[style] > first
    ]
    epochs = int(np.clip(2 * max(best_epochs), (recipe.settings.epochs + 1) // 2, recipe.settings.epochs))
    shorter, rest = (
        replace(recipe, settings=replace(recipe.settings, epochs=epochs)),
        part_of(progress, first / turns, 1),
    )
    return members + train(shorter, progress=rest, chosen=lambda style, turn: first <= turn < wanted[style])
