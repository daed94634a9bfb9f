"""Fitting a model: learn the column handling, train the members, and calibrate them."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from glassnet.model import intervals
from glassnet.model.blending import blend
from glassnet.model.fitted import Model
from glassnet.model.intervals import learn_ranges
from glassnet.model.lines import add_lines
from glassnet.model.members import EncodedRows, count_turns, member_splits, train_members
from glassnet.model.parallel import Progress, part_of
from glassnet.model.preparing import encode_rows, prepare, recipe_of, row_weights
from glassnet.model.problem import Problem, labelled_rows, split_target
from glassnet.model.recipe import FEWEST_TO_VALIDATE
from glassnet.model.rounds import train_in_rounds
from glassnet.model.settings import Settings
from glassnet.model.splits import FOLDS, Split
from glassnet.model.targets.amounts import Amounts
from glassnet.model.targets.quantities import Quantities
from glassnet.model.topping_up import top_up
from glassnet.model.trend import carried, look_ahead, rehearsal_split

_WORTH_TOPPING_UP = 0.09  # The share of the rows that a member held out.


def fit_model(
    problem: Problem,
    settings: Settings | None = None,
    *,
    seed: int = 0,
    validation: tuple[Any, ...] | None = None,
    n_jobs: int | None = None,
    progress: Progress | None = None,
    record: bool = False,
) -> Model:
    """Fit a model to all the rows of `problem`.

    Each member holds out other rows to choose its best epoch. With `validation`, which is (x, y) or (x, y, weights),
    all of them train on every row and watch that instead. `record` keeps each layer's statistics in the histories.
    """
    settings, split = settings or Settings(), rehearsal_split(problem, seed)
    if split is None or validation is not None:
        return _fit(problem, settings, seed, validation, n_jobs, progress, record)[0]
    few = replace(settings, members=min(settings.members or 2, 1 if settings.hidden is not None else 2))
    rehearsal, _ = _fit(problem.subset(split.train), few, seed, None, n_jobs, part_of(progress, 0, 0.2), False)
    model, _ = _fit(problem, settings, seed, None, n_jobs, part_of(progress, 0.2, 1), record)
    return carried(model, problem, look_ahead(rehearsal, problem, split))


def fit_in_two_steps(
    problem: Problem, split: Split, settings: Settings, seed: int, n_jobs: int | None, progress: Progress | None
) -> tuple[Model, Model]:
    """A model of the split's training side, and a copy that went on to learn every row, in far less than a second fit.

    The copy keeps the first one's column handling and calibration, so the split must hold out only a few of the rows.
    """
    first, data = _fit(problem.subset(split.train), settings, seed, None, n_jobs, part_of(progress, 0, 0.9), False)
    model = replace(copy.deepcopy(replace(first, out_of_fold=None)), rows=len(problem))
    data = EncodedRows.joined([data, encode_rows(model, problem.subset(split.held_out))])
    data = data._replace(weights=None if (weights := row_weights(problem)) is None else weights[np.concatenate(split)])
    new_rows = np.arange(len(split.train), len(problem))
    top_up(model, data, [new_rows] * len(model.networks), n_jobs, part_of(progress, 0.9, 1))
    if isinstance(model.target, Amounts):
        truth = problem.truth[np.concatenate(split)]
        model.target = model.target.balanced(truth, model.outputs_encoded(data.whole), data.weights)
    model.remember(problem)
    return first, model


def _fit(
    given: Problem, settings: Settings, seed: int, validation: tuple[Any, ...] | None, n_jobs: int | None,
    progress: Progress | None, record: bool,
) -> tuple[Model, EncodedRows]:  # fmt: skip
    problem = _repeat_weighted_rows(replace(given, groups=None) if given.groups_go_on else given)
    model, data = prepare(problem, settings, seed)
    recipe, own = recipe_of(model), None
    if validation is not None:
        x, y, weights = (*validation, None)[:3]
        own = encode_rows(model, labelled_rows(*split_target(x, y), model.target, weights, model.encoding.conventions))

    turns = count_turns(recipe)
    splits: list[Split | None] = [None] * turns
    if len(problem) < FEWEST_TO_VALIDATE:  # so few rows that their order would show in the result
        data = data.take(np.lexsort((*data.y.reshape(len(problem), -1).T, *data.x.T[:100])))
    elif own is None and not recipe.plain:
        splits = member_splits(problem, turns, seed)
    watched = [data.take(split.held_out) if split else own for split in splits]

    trained = train_in_rounds(recipe, seed, data, splits, watched, n_jobs, part_of(progress, 0, 0.9), record)
    members, model.temperature, outputs = blend(recipe, trained, watched)
    model.networks = [member.network for member in members]
    model.histories = [member.history for member in members]
    held = [split for split in splits[: 1 + max(member.turn for member in trained)] if split]
    if outputs is not None and held:
        outputs = add_lines(model, data, held, outputs)
        model.out_of_fold = np.full((len(problem), model.target.outputs), np.nan)
        model.out_of_fold[np.concatenate([split.held_out for split in held])] = outputs
    if isinstance(model.target, Quantities):
        _add_ranges(model, problem, data, (own, model.outputs_encoded(own.whole)) if own else None, n_jobs)
    if held and len(held[0].held_out) >= _WORTH_TOPPING_UP * len(problem):
        new_rows = [split.held_out if (split := splits[member.turn]) else np.arange(0) for member in members]
        top_up(model, data, new_rows, n_jobs, part_of(progress, 0.9, 1))
    if isinstance(model.target, Amounts):
        said = model.outputs_encoded(data.whole)
        held_out = said if model.out_of_fold is None else model.out_of_fold
        model.target = model.target.calibrated(problem.truth, said, held_out, data.weights)
    model.remember(given)
    return model, data


def _add_ranges(
    model: Model,
    problem: Problem,
    data: EncodedRows,
    watched: tuple[EncodedRows, np.ndarray] | None,
    n_jobs: int | None,
) -> None:
    """Ranges are learned from held-out outputs. Where the members held no rows out, a few more are trained that do."""
    assert isinstance(model.target, Quantities)
    halves = problem.splitter.folds(2, model.seed) == 0
    if model.out_of_fold is not None and not watched:
        rows = np.flatnonzero(~np.isnan(model.out_of_fold[:, 0]))
        held, outputs = data.take(rows), model.out_of_fold[rows]
    elif watched:
        (held, outputs), rows = watched, np.arange(0)
    elif len(problem) >= intervals.FEWEST_ROWS:
        count, turns = (FOLDS, FOLDS) if len(problem) < 2 * intervals.FEWEST_TO_LEARN else (3, 1)
        folds = (
            np.arange(len(problem)) % count
            if len(problem) < FEWEST_TO_VALIDATE
            else problem.splitter.folds(count, model.seed + 1)
        )
        splits = [Split(np.flatnonzero(folds != turn), np.flatnonzero(folds == turn)) for turn in range(turns)]
        if not (splits := [split for split in splits if len(split.train) and len(split.held_out)]):
            return
        recipe = recipe_of(model)
        recipe = replace(
            recipe,
            settings=replace(recipe.settings, members=len(splits)),
            choice_of_styles=recipe.choice_of_styles[-1:],
        )
        others = train_members(recipe, model.seed + 1, data, splits, [None] * len(splits), n_jobs, None)
        said = [
            model.from_scores(each.network.scores(data.x[split.held_out]), each.network)
            for each, split in zip(others, splits, strict=True)
        ]
        held, outputs = data.take(rows := np.concatenate([split.held_out for split in splits])), np.concatenate(said)
    else:
        return
    halves = halves[rows] if len(rows) else np.arange(len(outputs)) % 2 == 0
    truth = held.y.astype(np.float64) * model.target.spread + model.target.center
    at = _as_often_as_weighed(np.ones(len(truth)) if held.weights is None else held.weights)
    model.rangers, model.calibration = learn_ranges(
        model.target, held.whole[at], outputs[at], model.target.within_bounds(truth[at]), halves[at], model.seed
    )


def _as_often_as_weighed(weights: np.ndarray) -> np.ndarray:
    """As many row numbers as there are rows, each in proportion to its weight."""
    ends = np.cumsum(weights, dtype=np.float64)
    return np.searchsorted(ends, (np.arange(len(ends)) + 0.5) * ends[-1] / len(ends))


def _repeat_weighted_rows(problem: Problem) -> Problem:
    """Whole weights count rows. Where none will be held out, copies cannot leak, so take the counts literally."""
    weights = problem.weights
    if weights is None or weights.sum() >= FEWEST_TO_VALIDATE or np.any(weights % 1):
        return problem
    if "text" in problem.roles.kinds.values():  # Copies would pass one row's words off as shared.
        return problem
    return replace(problem.subset(np.repeat(np.arange(len(problem)), weights.astype(int))), weights=None)
