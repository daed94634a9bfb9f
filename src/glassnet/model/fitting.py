"""Fitting a model: learn the column handling, train the members, and calibrate them."""

from dataclasses import replace
from typing import Any

import numpy as np

from glassnet.data.encoding import learn_encoding
from glassnet.data.kinds.column import Hindsight
from glassnet.model.blending import blend
from glassnet.model.fitted import Model
from glassnet.model.members import EncodedRows, count_turns, member_splits, new_members, train_members
from glassnet.model.parallel import Progress
from glassnet.model.problem import Problem, labelled_rows, require_known_labels, split_target
from glassnet.model.recipe import FEWEST_TO_VALIDATE, Recipe
from glassnet.model.settings import Settings
from glassnet.model.splits import FOLDS, Split
from glassnet.model.targets.quantities import Quantities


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
    given = problem
    problem = _repeat_weighted_rows(problem)
    model, data = prepare(problem, settings or Settings(), seed)
    recipe = recipe_of(model)
    own = None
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

    members = train_members(recipe, seed, data, splits, watched, n_jobs, progress, record)
    members, model.temperature = blend(recipe, members, watched)
    model.networks = [member.network for member in members]
    model.histories = [member.history for member in members]
    if any(splits):
        model.out_of_fold = np.full((len(problem), model.target.outputs), np.nan)
        for member in reversed(members):  # so that the leading style has the last word
            if (split := splits[member.turn]) and member.scores is not None:
                model.out_of_fold[split.held_out] = model.from_scores(member.scores)
    model.fingerprint = model.fingerprint_of(given.table, given.truth)
    return model


def start_model(problem: Problem, settings: Settings, seed: int = 0) -> Model:
    """A model whose column handling is learned from `problem`, after one epoch on it. `train_further` goes on."""
    model, data = prepare(problem, settings, seed)
    recipe = recipe_of(model)
    if isinstance(model.target, Quantities):  # a target that has not varied yet still may
        model.target = replace(model.target, spread=[spread or 1.0 for spread in model.target.spread])
    model.networks = [recipe.network(style, own_seed) for style, _, own_seed in new_members(recipe, seed)]
    model.histories = [recipe.train_on(network, *data) for network in model.networks]
    return model


def train_further(model: Model, problem: Problem) -> None:
    """Train every member for one more epoch, on rows from `labelled_rows`. The column handling stays as it is."""
    data, recipe = encode_rows(model, problem), recipe_of(model)
    for place, network in enumerate(model.networks):
        before, epoch = model.histories[place], recipe.train_on(network, *data)
        model.histories[place] = replace(before, train_loss=[*before.train_loss, *epoch.train_loss], best_epoch=None)
    model.score = model.out_of_fold = None  # they described the networks as they were


def prepare(problem: Problem, settings: Settings, seed: int) -> tuple[Model, EncodedRows]:
    """A model without networks yet, and its training rows."""
    target = problem.target.fitted_to(problem.truth, problem.weights)
    if {*problem.roles.kinds.values()} - {"number", "ignored"}:
        statistics, folds = target.for_statistics(problem.truth), problem.splitter.folds(FOLDS, seed)
    else:
        statistics = folds = np.empty(0)
    encoding, matrix = learn_encoding(problem.table, problem.roles, Hindsight(statistics, folds))
    model = Model(encoding, target, [], [], settings, len(problem), asked=settings, seed=seed)
    model.settings = recipe_of(model).settings
    return model, EncodedRows(matrix, target.for_network(problem.truth), row_weights(problem))


def recipe_of(model: Model) -> Recipe:
    encoding = model.encoding
    return Recipe.choose(model.settings, model.target, rows=model.rows, inputs=encoding.width, numbers=encoding.numbers)


def encode_rows(model: Model, problem: Problem) -> EncodedRows:
    require_known_labels(problem)
    return EncodedRows(
        model.encoding.encode(problem.table), model.target.for_network(problem.truth), row_weights(problem)
    )


def row_weights(problem: Problem) -> np.ndarray | None:
    factors = [each for each in (problem.weights, problem.target.row_weights(problem.truth)) if each is not None]
    if not factors:
        return None
    weights = np.prod(factors, axis=0)
    # Their scale means nothing. None is quite zero, so that every fold has some weight.
    weights = np.maximum(weights / max(weights.max(), 1e-300), 1e-12)
    return (weights / weights.mean()).astype(np.float32)


def _repeat_weighted_rows(problem: Problem) -> Problem:
    """Whole weights count rows. Where none will be held out, copies cannot leak, so take the counts literally."""
    weights = problem.weights
    if weights is None or weights.sum() >= FEWEST_TO_VALIDATE or np.any(weights % 1):
        return problem
    return replace(problem.subset(np.repeat(np.arange(len(problem)), weights.astype(int))), weights=None)
