"""Training an epoch at a time, as `partial_fit` does."""

from dataclasses import replace

from glassnet.model.fitted import Model
from glassnet.model.members import new_members
from glassnet.model.preparing import encode_rows, prepare, recipe_of
from glassnet.model.problem import Problem
from glassnet.model.settings import Settings
from glassnet.model.targets.quantities import Quantities


def start_model(problem: Problem, settings: Settings, seed: int = 0) -> Model:
    """A model whose column handling is learned from `problem`, after one epoch on it. `train_further` goes on."""
    model, data = prepare(problem, settings, seed, more_to_come=True)
    recipe = recipe_of(model)
    model.networks = [recipe.network(style, own_seed) for style, _, own_seed in new_members(recipe, seed)]
    model.histories = [recipe.train_on(network, data.x, data.y, data.weights) for network in model.networks]
    return model


def train_further(model: Model, problem: Problem) -> None:
    """Train every member for one more epoch, on rows from `labelled_rows`. The column handling stays as it is."""
    data, recipe = encode_rows(model, problem), recipe_of(model)
    for place, network in enumerate(model.networks):
        before, epoch = model.histories[place], recipe.train_on(network, data.x, data.y, data.weights)
        model.histories[place] = replace(before, train_loss=[*before.train_loss, *epoch.train_loss], best_epoch=None)
    for line in model.lines:
        recipe.train_on(line, data.whole, data.y, data.weights)
    if isinstance(model.target, Quantities) and problem.truth.min() < 0:
        model.target = replace(model.target, never_negative=False)
    model.score = model.out_of_fold = model.calibration = None  # they described the networks as they were
    model.rangers = []
