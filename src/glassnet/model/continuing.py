"""Training an epoch at a time, as `partial_fit` does."""

from dataclasses import replace

from glassnet.errors import InputError
from glassnet.model.fitted import Model
from glassnet.model.members import new_members
from glassnet.model.preparing import encode_rows, prepare, recipe_of
from glassnet.model.problem import Problem
from glassnet.model.settings import Settings
from glassnet.model.targets.amounts import Amounts
from glassnet.model.targets.quantities import Quantities


def start_model(problem: Problem, settings: Settings, seed: int = 0) -> Model:
    """A model whose column handling is learned from `problem`, after one epoch on it. `train_further` goes on."""
    model, data = prepare(problem, settings, seed, more_to_come=True)
    recipe = recipe_of(model)
    model.networks = [recipe.network(style, own_seed) for style, _, own_seed in new_members(recipe, seed)]
    model.histories = [recipe.train_on(network, data.x, data.y, data.weights) for network in model.networks]
    return model


def train_further(model: Model, problem: Problem) -> None:
    """Train every member for one more epoch, on rows from `labelled_rows`. The columns keep their scaling."""
    if isinstance(model.target, Amounts):
        model.target = _taking_in(model.target, problem)
    for name, values in model.encoding.read(problem.table).items():
        if (moved := model.encoding.columns[name].reaching(values)) is not model.encoding.columns[name]:
            model.encoding = model.encoding.with_column(moved)
    data, recipe = encode_rows(model, problem), recipe_of(model)
    for place, network in enumerate(model.networks):
        before, epoch = model.histories[place], recipe.train_on(network, data.x, data.y, data.weights)
        model.histories[place] = replace(before, train_loss=[*before.train_loss, *epoch.train_loss], best_epoch=None)
    for line in model.lines:
        recipe.train_on(line, data.whole, data.y, data.weights)
    if isinstance(model.target, Quantities) and problem.truth.min() < 0:
        model.target = replace(model.target, never_negative=False)
    model.score = model.seen = model.out_of_fold = model.calibration = None  # they described the networks as they were
    model.rangers = []


def _taking_in(target: Amounts, problem: Problem) -> Amounts:
    if (negative := problem.truth[:, 0] < 0).any():
        raise InputError(
            f"The target in row {problem.table.row_number(int(negative.argmax()))} is negative, and this model learned "
            "an amount that never is. Fit it again, on all the rows."
        )
    return replace(target, ceiling=max(target.ceiling, float(problem.truth.max())))
