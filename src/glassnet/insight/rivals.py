"""Sets a model beside simpler ways to predict the same rows, and tells which of them clearly win."""

from dataclasses import replace

import numpy as np

from glassnet.model.fitted import Score
from glassnet.model.metrics import Metrics
from glassnet.model.problem import Problem
from glassnet.model.uncertainty import FEWEST_ROWS, blocks_of, margins

LINEAR = "linear model"
LEAST_LEAD = 0.05
"""A rival clearly wins if its loss is lower by this share, and by more than the 95% range of the difference."""


def with_rivals(score: Score, rows: Problem, outputs: np.ndarray, rivals: dict[str, np.ndarray | None]) -> Score:
    """`score` is that of `outputs`. A rival that could not be tried is None."""
    said = {name: each for name, each in rivals.items() if each is not None}
    measured = {name: rows.target.measure(rows.truth, each, rows.weights) for name, each in said.items()}
    own, scale = loss_of(score.metrics), loss_of(score.guessing)
    # Where both are all but perfect, neither wins.
    ahead = [name for name in said if own - loss_of(measured[name]) > max(LEAST_LEAD * own, 0.04 * scale)]

    def leads(kept: np.ndarray) -> Metrics:
        model, *others = (
            loss_of(rows.target.measure(rows.truth[kept], each[kept]))
            for each in (outputs, *(said[name] for name in ahead))
        )
        return {
            name: float(np.log(max(model, 1e-300) / max(other, 1e-9 * scale)))
            for name, other in zip(ahead, others, strict=True)
        }

    clear = []
    if ahead and len(rows) >= FEWEST_ROWS:
        lead, doubt = leads(np.arange(len(rows))), margins(leads, blocks_of(rows))
        clear = [name for name in ahead if (lead[name] or 0) > doubt.get(name, np.inf)]
    return replace(score, rivals=measured, beaten_by=sorted(clear, key=lambda name: loss_of(measured[name])))


def loss_of(metrics: Metrics) -> float:
    return metrics.get("log_loss") or metrics.get("rmse") or 0.0
