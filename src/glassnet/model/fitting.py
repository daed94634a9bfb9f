"""Fitting a model: learn the column handling, train the members, and calibrate them."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from glassnet.data.columns import as_table
from glassnet.data.encoding import learn_encoding
from glassnet.model.fitted import Model, soften
from glassnet.model.parallel import Progress, run_jobs
from glassnet.model.problem import Problem, labelled_rows
from glassnet.model.recipe import Recipe, Settings
from glassnet.model.splits import FOLDS, Split
from glassnet.model.target import Classes
from glassnet.nn.history import History
from glassnet.nn.network import Network

FEWEST_TO_VALIDATE = 50
"""With fewer rows, a fifth of them says too little to choose an epoch, and training needs them all."""
MOST_VALIDATION_ROWS = 20_000


class Rows(NamedTuple):
    """Encoded rows, as a network takes them."""

    x: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None

    def take(self, rows: np.ndarray) -> "Rows":
        return Rows(self.x[rows], self.y[rows], None if self.weights is None else self.weights[rows])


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
    watched = None
    if validation is not None:
        rows = labelled_rows(as_table(validation[0]), validation[1], model.target, *validation[2:3])
        watched = encode_rows(model, rows)

    splits: list[Split | None] = [None] * recipe.members
    if len(problem) < FEWEST_TO_VALIDATE:  # so few rows that their order would show in the result
        data = data.take(np.lexsort((*data.y.reshape(len(problem), -1).T, *data.x.T[:100])))
    elif watched is None and not recipe.plain:
        splits = _member_splits(problem, recipe.members, seed)

    jobs = [
        partial(train_member, recipe, member_seed, data, split, watched, record=record)
        for member_seed, split in zip(_member_seeds(seed, recipe.members), splits, strict=True)
    ]
    model.networks, model.histories, held_scores = map(list, zip(*run_jobs(jobs, n_jobs, progress), strict=True))

    held = [(split.held_out, scores) for split, scores in zip(splits, held_scores, strict=True) if split is not None]
    if problem.classify and not recipe.plain:
        if watched is not None:
            model.temperature = fit_temperature(np.mean(held_scores, axis=0), watched.y, watched.weights)
        elif held:
            rows_held, first = np.unique(np.concatenate([rows for rows, _ in held]), return_index=True)
            scores = np.concatenate([scores for _, scores in held])[first]
            weights = None if data.weights is None else data.weights[rows_held]
            model.temperature = fit_temperature(scores, data.y[rows_held], weights)
    if held:
        model.out_of_fold = np.full((len(problem), model.target.outputs), np.nan, dtype=np.float64)
        for rows_held, scores in held:
            model.out_of_fold[rows_held] = model.from_scores(scores)
    model.fingerprint = model.fingerprint_of(given.table, given.truth)
    return model


def start_model(problem: Problem, settings: Settings, seed: int = 0) -> Model:
    """A model whose column handling is learned from `problem`, after one epoch on it. `train_further` goes on."""
    model, data = prepare(problem, settings, seed)
    recipe = recipe_of(model)
    if not isinstance(model.target, Classes):  # a target that has not varied yet still may
        model.target = replace(model.target, spread=[spread or 1.0 for spread in model.target.spread])
    model.networks = [recipe.network(member_seed) for member_seed in _member_seeds(seed, recipe.members)]
    model.histories = [recipe.train_on(network, *data) for network in model.networks]
    return model


def train_further(model: Model, problem: Problem) -> None:
    """Train every member for one more epoch, on rows from `labelled_rows`. The column handling stays as it is."""
    data, recipe = encode_rows(model, problem), recipe_of(model)
    for place, network in enumerate(model.networks):
        before, epoch = model.histories[place], recipe.train_on(network, *data)
        model.histories[place] = replace(before, train_loss=[*before.train_loss, *epoch.train_loss], best_epoch=None)
    model.score = model.out_of_fold = None  # they described the networks as they were


def fit_temperature(scores: np.ndarray, truth: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The divisor of held-out scores that gives the best log-loss, drawn towards 1 when the rows say little."""
    step = max(1, len(truth) // MOST_VALIDATION_ROWS)
    scores, truth = scores[::step].astype(np.float64), truth[::step]
    weights = np.ones(len(truth)) if weights is None else weights[::step] / max(weights[::step].mean(), 1e-30)
    right = scores[np.arange(len(truth)), truth]
    sharpness, pull = 1.0, 10.0
    for _ in range(8):  # Newton's method: the loss is convex in 1 / temperature
        probabilities = soften(scores, 1 / sharpness)
        expected = np.einsum("rc,rc->r", probabilities, scores)
        slope = np.sum(weights * (expected - right)) + pull * (sharpness - 1)
        curve = np.sum(weights * (np.einsum("rc,rc,rc->r", probabilities, scores, scores) - expected**2)) + pull
        change = float(np.clip(slope / curve, -0.5, sharpness / 2))
        sharpness = min(max(sharpness - change, 0.1), 2.0)
        if abs(change) < 1e-3:
            break
    return 1 / sharpness


def prepare(problem: Problem, settings: Settings, seed: int) -> tuple[Model, Rows]:
    """A model without networks yet, and its training rows."""
    target = problem.target.fitted_to(problem.truth, problem.weights)
    if "category" in problem.roles.kinds.values():
        statistics, folds = target.for_statistics(problem.truth), problem.splitter.folds(FOLDS, seed)
    else:
        statistics = folds = np.empty(0)
    encoding, matrix = learn_encoding(problem.table, problem.roles, statistics, folds)
    model = Model(encoding, target, [], [], settings, len(problem), asked=settings, seed=seed)
    model.settings = recipe_of(model).settings
    return model, Rows(matrix, target.for_network(problem.truth), row_weights(problem))


def recipe_of(model: Model) -> Recipe:
    return Recipe.choose(
        model.settings,
        rows=model.rows,
        inputs=model.encoding.width,
        numbers=model.encoding.numbers,
        outputs=model.target.outputs,
        classify=model.task == "classify",
    )


def encode_rows(model: Model, problem: Problem) -> Rows:
    return Rows(model.encoding.encode(problem.table), model.target.for_network(problem.truth), row_weights(problem))


def row_weights(problem: Problem) -> np.ndarray | None:
    weights = problem.weights
    if isinstance(problem.target, Classes) and problem.target.weights is not None:
        weights = np.take(problem.target.weights, problem.truth) * (1 if weights is None else weights)
    if weights is None:
        return None
    # Their scale means nothing. None is quite zero, so that every fold has some weight.
    weights = np.maximum(weights / max(weights.max(), 1e-300), 1e-12)
    return (weights / weights.mean()).astype(np.float32)


def _repeat_weighted_rows(problem: Problem) -> Problem:
    """Whole weights count rows. Where none will be held out, copies cannot leak, so take the counts literally."""
    weights = problem.weights
    if weights is None or weights.sum() >= FEWEST_TO_VALIDATE or np.any(weights % 1):
        return problem
    return replace(problem.subset(np.repeat(np.arange(len(problem)), weights.astype(int))), weights=None)


def _member_seeds(seed: int, members: int) -> list[int]:
    return np.random.SeedSequence(seed).generate_state(members).tolist()


def _member_splits(problem: Problem, members: int, seed: int) -> list[Split | None]:
    splitter = problem.splitter
    folds = max(FOLDS, min(len(problem) // MOST_VALIDATION_ROWS, 50))
    if problem.times is not None:  # shorter and shorter ends are held out, so that most members see recent rows
        splits = [splitter.latest(share, seed + 1) for share in np.linspace(1, 0.4, members) / folds]
    else:
        dealt = [splitter.folds(folds, seed + 1 + turn) for turn in range(-(-members // folds))]
        held = [_keep_every_class(problem, dealt[m // folds] == m % folds) for m in range(members)]
        splits = [Split(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in held]
    return [split if len(split.train) >= len(split.held_out) > 0 else None for split in splits]


def _keep_every_class(problem: Problem, held: np.ndarray) -> np.ndarray:
    """Give back to training the rows of any class that it would otherwise never see."""
    if not problem.classify:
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


def train_member(
    recipe: Recipe,
    seed: int,
    data: Rows,
    split: Split | None,
    watched: Rows | None,
    *,
    threads: int,
    progress: Progress | None,
    record: bool = False,
) -> tuple[Network, History, Any]:
    """A trained network, its history, and its scores on the rows that it watched."""
    network = recipe.network(seed)
    if recipe.classify:
        _deal_by_appearance(network, data.y)
    if split is not None:
        watched = data.take(split.held_out)
    validation: Any = watched and (watched[:2] if watched.weights is None else watched[:])
    history = recipe.train(
        network,
        data.x,
        data.y,
        rows=None if split is None else split.train,
        weights=data.weights,
        validation=validation,
        threads=threads,
        progress=progress,
        record=record,
    )
    return network, history, None if watched is None else network.scores(watched.x, threads).astype(np.float64)
