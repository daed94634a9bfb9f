"""Labelled rows with a model's outputs, and an honest account of whether the model had seen them."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from glassnet.data.table import Table
from glassnet.insight.holdout import HeldOutFit, Trained
from glassnet.insight.sampling import sample_rows
from glassnet.model.fitted import Model, Score
from glassnet.model.problem import Problem
from glassnet.model.scoring import rows_to_score, score
from glassnet.model.splits import Split

Origin = Literal["held-out", "validation", "training", "other"]


@dataclass(frozen=True)
class Scored:
    """`outputs` has a line for each of `rows`, which are some or all of the `labelled` ones."""

    model: Model
    labelled: Problem
    rows: np.ndarray
    outputs: np.ndarray
    origin: Origin
    """`held-out` rows had no part in the fit that predicted them. A `validation` row was predicted by one network
    that watched it without training on it. `other` rows are not the training table, and no more is known."""
    splits: list[Split] = field(default_factory=list)
    """The splits that held the rows out, if they are known."""
    trials: list[HeldOutFit] = field(default_factory=list)
    """The fits of those splits."""

    @property
    def predicted(self) -> Problem:
        return self.labelled.subset(self.rows)

    @property
    def score(self) -> Score:
        return score(self.model.target, self.predicted, self.outputs)

    @classmethod
    def of_training(cls, trained: Trained) -> "Scored":
        model, problem = trained.model, trained.problem
        if not trained.trials:
            return cls(model, problem, np.arange(len(problem)), model.outputs(problem.table, Counter()), "training")
        splits = [trial.split for trial in trained.trials]
        return cls(model, problem, trained.held_out, trained.outputs, "held-out", splits, trained.trials)

    @classmethod
    def of(cls, model: Model, x: Any, y: Any) -> "Scored":
        labelled = rows_to_score(model, x, y)
        seen = model.fingerprint == model.fingerprint_of(labelled.table, labelled.truth)
        if seen and model.out_of_fold is not None and _in_training_order(model, labelled.table, model.out_of_fold):
            rows = np.flatnonzero(~np.isnan(model.out_of_fold[:, 0]))
            return cls(model, labelled, rows, model.out_of_fold[rows], "validation")
        outputs = model.outputs(labelled.table, Counter())
        return cls(model, labelled, np.arange(len(labelled)), outputs, "training" if seen else "other")


def _in_training_order(model: Model, table: Table, out_of_fold: np.ndarray) -> bool:
    """Whether each row's remembered outputs are, near enough, what the model says of that row and of no other."""
    if len(out_of_fold) != len(table):
        return False
    watched = np.flatnonzero(~np.isnan(out_of_fold[:, 0]))
    rows = watched[sample_rows(len(watched), 2000)]
    said = model.outputs(table.take(rows), Counter())
    agreement = [
        np.mean((said - each) ** 2) for each in (out_of_fold[rows], np.roll(out_of_fold[rows], len(rows) // 2, 0))
    ]
    return bool(len(rows)) and bool(agreement[0] < 0.25 * agreement[1])
