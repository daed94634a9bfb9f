"""A short further run, in which trained networks learn rows that were held out from them."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from glassnet.model.fitted import Model
from glassnet.model.members import EncodedRows
from glassnet.model.parallel import Progress, Pulse, run_jobs
from glassnet.model.preparing import recipe_of
from glassnet.model.recipe import Recipe
from glassnet.model.targets.temperature import fit_temperature, soften
from glassnet.nn.network import Network

_LENGTH = 0.6  # Of the first run's epochs, times the share of the rows that are new.
_COMPARED_ROWS = 2000
_SHOWINGS = 3  # Of each new row in an epoch, so that it catches up with the others.


def top_up(
    model: Model, data: EncodedRows, new_rows: Sequence[np.ndarray], n_jobs: int | None, progress: Progress | None
) -> None:
    """`new_rows` has, for each of the model's networks, the rows of `data` that it has not learned."""
    jobs = []
    for network, history, new in zip(model.networks, model.histories, new_rows, strict=True):
        epochs = math.ceil(_LENGTH * (history.best_epoch or len(history.train_loss)) * len(new) / len(data.y))
        jobs.append(partial(_topped_up, recipe_of(model), network, data, new, max(epochs, 1)))
    if not model.target.class_names or recipe_of(model).plain:
        model.networks = run_jobs(jobs, n_jobs, progress)
        return
    # No rows are left to fit the temperature to. So it is set to keep the networks as sure as they were.
    known = [np.setdiff1d(np.arange(0, len(data.y), 1 + len(data.y) // _COMPARED_ROWS), new) for new in new_rows]
    before = soften(_scores(model, data, known), model.temperature)
    model.networks = run_jobs(jobs, n_jobs, progress)
    weights = None if data.weights is None else data.weights[np.concatenate(known)]
    model.temperature = fit_temperature(_scores(model, data, known), before, weights)


def _scores(model: Model, data: EncodedRows, rows: Sequence[np.ndarray]) -> np.ndarray:
    each = zip(model.networks, rows, strict=True)
    return np.concatenate([network.scores(data.x[own]) for network, own in each], dtype=np.float64)


def _topped_up(
    recipe: Recipe, network: Network, data: EncodedRows, new: np.ndarray, epochs: int,
    *, threads: int, pulse: Pulse | None,
) -> Network:  # fmt: skip
    rows = np.concatenate([np.arange(len(data.y)), np.tile(new, _SHOWINGS - 1)])
    recipe.top_up(network, data.x, data.y, epochs, pulse, rows=rows, sample_weight=data.weights, threads=threads)
    return network
