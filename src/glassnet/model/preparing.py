"""From a problem to a model without networks yet, and to rows as networks take them."""

from dataclasses import replace

import numpy as np

from glassnet.data.encoding import learn_encoding
from glassnet.data.kinds.column import Hindsight
from glassnet.model.fitted import Model
from glassnet.model.members import EncodedRows
from glassnet.model.problem import Problem, require_known_labels
from glassnet.model.recipe import Recipe
from glassnet.model.settings import Settings
from glassnet.model.splits import FOLDS
from glassnet.model.target import fit_target
from glassnet.model.targets.quantities import Quantities


def prepare(problem: Problem, settings: Settings, seed: int, more_to_come: bool = False) -> tuple[Model, EncodedRows]:
    """A model without networks yet, and its training rows."""
    plain = more_to_come or settings.hidden is not None
    target = fit_target(problem.target, problem.truth, problem.weights, plain=plain)
    if more_to_come and isinstance(target, Quantities):  # a target that has not varied yet still may
        target = replace(target, spread=[spread or 1.0 for spread in target.spread])
    if {*problem.roles.kinds.values()} - {"number", "ignored"}:
        statistics, folds = target.for_statistics(problem.truth), problem.splitter.folds(FOLDS, seed)
    else:
        statistics = folds = np.empty(0)
    encoding, matrix = learn_encoding(problem.table, problem.roles, Hindsight(statistics, folds, problem.time_name))
    model = Model(encoding, target, [], [], settings, len(problem), asked=settings, seed=seed)
    model.settings = recipe_of(model).settings
    return model, _rows(model, matrix, problem)


def recipe_of(model: Model) -> Recipe:
    encoding = model.encoding
    return Recipe.choose(
        model.settings,
        model.target,
        rows=model.rows,
        inputs=encoding.width,
        numbers=encoding.numbers,
        straight=encoding.straight,
    )


def encode_rows(model: Model, problem: Problem) -> EncodedRows:
    require_known_labels(problem)
    return _rows(model, model.encoding.encode(problem.table), problem)


def _rows(model: Model, matrix: np.ndarray, problem: Problem) -> EncodedRows:
    hidden = matrix[:, matrix.shape[1] - recipe_of(model).unseen :]
    rows = EncodedRows(matrix, model.target.for_network(problem.truth), row_weights(problem), hidden.copy())
    hidden[:] = 0
    return rows


def row_weights(problem: Problem) -> np.ndarray | None:
    factors = [each for each in (problem.weights, problem.target.row_weights(problem.truth)) if each is not None]
    if not factors:
        return None
    weights = np.prod(factors, axis=0)
    # Their scale means nothing. None is quite zero, so that every fold has some weight.
    weights = np.maximum(weights / max(weights.max(), 1e-300), 1e-12)
    return (weights / weights.mean()).astype(np.float32)
