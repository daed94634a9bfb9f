"""Scoring settings on one fold. This is all that a worker runs."""

import threading
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from glassnet.errors import DivergedError
from glassnet.model import fitting, preparing
from glassnet.model.blending import blend
from glassnet.model.fitted import Model
from glassnet.model.members import EncodedRows, train_members
from glassnet.model.parallel import Progress
from glassnet.model.problem import Problem
from glassnet.model.settings import Settings
from glassnet.model.splits import FOLDS
from glassnet.tuning.space import Point, settings_at


class Job(NamedTuple):
    """A trial's job is one network of each style. A `whole` job is a complete model, on freshly dealt folds."""

    point: Point
    fold: int
    whole: bool = False


@dataclass(frozen=True)
class _Encoded:
    model: Model
    """The column handling, learned from the fold's training rows."""
    train: EncodedRows
    held_out: EncodedRows


class Folds:
    """The rows that the search may see. Every trial gets the same folds and seeds, so their losses can be paired."""

    def __init__(self, problem: Problem, asked: Settings, seed: int) -> None:
        self.problem, self.asked, self.seed = _detached(problem), asked, seed
        self._start()

    def _start(self) -> None:
        self._splits = {whole: self.problem.splitter.cross_validation(FOLDS, self.seed + 1 + whole) for whole in (0, 1)}
        self._target = self.problem.target.fitted_to(self.problem.truth, self.problem.weights)
        self._weights = preparing.row_weights(self.problem)
        self._encoded: dict[int, _Encoded] = {}
        self._locks = [threading.Lock() for _ in range(FOLDS)]

    def __getstate__(self) -> dict[str, Any]:
        return {"problem": self.problem, "asked": self.asked, "seed": self.seed}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._start()

    def jobs(self, point: Point, whole: bool = False) -> list[Job]:
        return [Job(point, fold, whole) for fold in range(len(self._splits[whole]))]

    def loss(self, job: Job, progress: Progress | None = None) -> float:
        """The loss on the fold's held-out rows, or NaN if training diverged."""
        try:
            outputs = (self._whole_model if job.whole else self._one_turn)(job, progress)
        except DivergedError:
            return np.nan
        # Squared error, which for classes is the Brier score. It follows the error rate with far less noise, and one
        # confident mistake cannot sway it as it can the log-loss.
        rows = self._splits[job.whole][job.fold].held_out
        errors = self._target.errors(outputs, self._target.for_network(self.problem.truth[rows])) ** 2
        return float(np.average(errors.sum(axis=1), weights=None if self._weights is None else self._weights[rows]))

    def _one_turn(self, job: Job, progress: Progress | None) -> np.ndarray:
        """Trained as members are: the held-out rows choose the epochs and the blend, which flatters them a little."""
        fold = self._encode(job.fold)
        recipe = preparing.recipe_of(fold.model)
        recipe = replace(recipe, settings=replace(settings_at(job.point, recipe), members=len(recipe.styles)))
        seed = (self.seed * FOLDS + job.fold) % 2**32
        members = train_members(recipe, seed, fold.train, [None], [fold.held_out], 1, progress)
        outputs = blend(recipe, members, [fold.held_out]).outputs
        assert outputs is not None
        return outputs

    def _whole_model(self, job: Job, progress: Progress | None) -> np.ndarray:
        """Fitted as the final model is: the held-out rows have no part in it."""
        split, seed = self._splits[job.whole][job.fold], self.seed + 1 + job.fold
        rows = self.problem.subset(split.train)
        settings = settings_at(job.point, preparing.recipe_of(preparing.prepare(rows, self.asked, seed)[0]))
        model = fitting.fit_model(rows, settings, seed=seed, n_jobs=1, progress=progress)
        return model.outputs(self.problem.table.take(split.held_out), Counter())

    def _encode(self, fold: int) -> _Encoded:
        with self._locks[fold]:
            if fold not in self._encoded:
                split = self._splits[False][fold]
                model, train = preparing.prepare(self.problem.subset(split.train), self.asked, self.seed)
                held_out = preparing.encode_rows(model, self.problem.subset(split.held_out))
                self._encoded[fold] = _Encoded(model, train, held_out)
            return self._encoded[fold]


def _detached(problem: Problem) -> Problem:
    """The problem without the caller's table behind it, so that no worker is sent other rows or an ignored column."""
    table, blank = problem.table, np.zeros(len(problem), np.int8)
    ignored = problem.roles.reasons
    columns: list[Any] = [blank if name in ignored else table.cells(place) for place, name in enumerate(table.names)]
    roles = replace(problem.roles, reasons=dict.fromkeys(ignored, ""), notes=[])
    own = replace(table, source=columns, index=range(len(problem)), frame=None)
    return replace(problem, table=own, roles=roles, notes=[])
