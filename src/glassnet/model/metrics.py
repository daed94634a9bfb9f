"""Measures of how good predictions are, in plain NumPy."""

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from glassnet.data.table import Table, as_cells, as_table
from glassnet.data.values import UNKNOWN, factorize
from glassnet.errors import InputError
from glassnet.files.names import quoted
from glassnet.model.target import Classes, Target

if TYPE_CHECKING:
    from glassnet.model.fitted import Metrics, Model

RARE_SHARE = 0.15
"""Below this share of the rows, one of two classes is so rare that accuracy says little."""
TOP_SHARE = 0.1

_LEAST_PROBABILITY = 1e-15


def accuracy(truth: np.ndarray, probabilities: np.ndarray) -> float:
    return float(np.mean(probabilities.argmax(axis=1) == truth))


def log_loss(truth: np.ndarray, probabilities: np.ndarray) -> float:
    """The mean of -log(the probability given to the truth). A class that the model lacks was given none."""
    given = np.where(truth >= 0, probabilities[np.arange(len(truth)), np.maximum(truth, 0)], 0)
    return float(-np.mean(np.log(np.maximum(given, _LEAST_PROBABILITY))))


def ranked_counts(positive: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How many positives and negatives are caught as a threshold falls through each distinct score, from none."""
    order = np.argsort(-scores, kind="stable")
    ends = np.append(np.flatnonzero(np.diff(scores[order])), len(scores) - 1)
    hits = np.cumsum(positive[order])[ends]
    return np.append(0.0, hits), np.append(0.0, ends + 1 - hits)


def auc(positive: np.ndarray, scores: np.ndarray) -> float | None:
    """The chance that a positive row outscores a negative one. Ties count half."""
    hits, alarms = ranked_counts(positive, scores)
    return float(np.trapezoid(hits, alarms) / (hits[-1] * alarms[-1])) if hits[-1] and alarms[-1] else None


def average_precision(positive: np.ndarray, scores: np.ndarray) -> float | None:
    hits, alarms = ranked_counts(positive, scores)
    return float(np.sum(np.diff(hits) * hits[1:] / (hits + alarms)[1:]) / hits[-1]) if hits[-1] else None


def lift(positive: np.ndarray, scores: np.ndarray) -> float | None:
    """How many times more common positives are in the highest-scored tenth of the rows than in all of them."""
    hits, alarms = ranked_counts(positive, scores)
    return float(np.interp(TOP_SHARE * len(scores), hits + alarms, hits) / hits[-1] / TOP_SHARE) if hits[-1] else None


def regression_metrics(truth: np.ndarray, predictions: np.ndarray) -> "Metrics":
    """RMSE, mean absolute error and R squared. With several targets, each is the mean over them."""
    unit = np.maximum(np.maximum(np.abs(truth).max(axis=0), np.abs(predictions).max(axis=0)), 1e-300)
    errors = truth / unit - predictions / unit
    squared, variance = np.mean(errors**2, axis=0), np.var(truth / unit, axis=0)
    return {
        "rmse": float(np.mean(np.sqrt(squared) * unit)),
        "mae": float(np.mean(np.abs(errors).mean(axis=0) * unit)),
        "r2": float(np.mean(1 - squared / variance)) if np.all(np.ptp(truth, axis=0) > 0) and variance.all() else None,
    }


def measure(target: Target, truth: np.ndarray, outputs: np.ndarray) -> "Metrics":
    """All the measures for a target. `truth` and `outputs` are as `Model.truth` and `Model.outputs` give them."""
    if not isinstance(target, Classes):
        return regression_metrics(truth, outputs)
    metrics: Metrics = {"accuracy": accuracy(truth, outputs), "log_loss": log_loss(truth, outputs)}
    if target.outputs == 2:
        positive, scores = truth == target.positive, outputs[:, target.positive]
        rarer = rarer_class(target)
        metrics["auc"] = auc(positive, scores)
        metrics["average_precision"] = average_precision(positive, scores)
        metrics["lift"] = lift(truth == rarer, outputs[:, rarer])
    return metrics


def measure_guessing(target: Target, truth: np.ndarray, guess: np.ndarray | None = None) -> "Metrics":
    """The measures of always answering `guess`: by default the training rows' class shares, or their mean."""
    answers = np.broadcast_to(target.guess if guess is None else guess, (len(truth), target.outputs))
    return measure(target, truth, answers)


def rarer_class(target: Classes) -> int:
    return int(target.shares[1] <= target.shares[0])


def has_rare_class(target: Target) -> bool:
    return isinstance(target, Classes) and target.outputs == 2 and min(target.shares) < RARE_SHARE


def leading_metrics(target: Target) -> list[str]:
    """The names of a target's measures, most telling first."""
    if not isinstance(target, Classes):
        return ["r2", "rmse", "mae"]
    if has_rare_class(target):
        return ["auc", "lift", "average_precision", "log_loss", "accuracy"]
    return ["accuracy", "log_loss", *(["auc", "average_precision"] if target.outputs == 2 else [])]


@dataclass(frozen=True)
class Evaluation:
    """A model's score on the labelled rows of a table."""

    rows: int
    metrics: "Metrics"
    guessing: "Metrics"
    unlabelled: int
    """Rows left out for having no label."""
    unknown: int
    """Rows of a class that the model does not know. They count as wrong."""
    on_training_table: bool


def labelled_table(model: "Model", x: Any, y: Any) -> tuple[Table, np.ndarray]:
    """The rows that have a label, and their truth."""
    table, truth = as_table(x), model.truth(y)
    if len(truth) != len(table):
        raise InputError(f"There are {len(table):,} rows of inputs but {len(truth):,} labels. Give one for each row.")
    labelled = np.flatnonzero(model.target.labelled(truth))
    if not len(labelled):
        raise InputError("No row has a label, so there is nothing to score.")
    if len(labelled) < len(table):
        table, truth = table.take(labelled), truth[labelled]
    if model.task == "classify" and truth.max() < 0:
        found, classes = (quoted([*map(str, labels)]) for labels in (factorize(as_cells(y).ravel())[0], model.classes))
        raise InputError(f"The labels are {found}, but the model's classes are {classes}.")
    return table, truth


def evaluate(model: "Model", x: Any, y: Any, unseen: Counter[str] | None = None) -> Evaluation:
    """Score a model on inputs `x` and labels `y`."""
    given = as_table(x)
    table, truth = labelled_table(model, given, y)
    return Evaluation(
        rows=len(truth),
        metrics=measure(model.target, truth, model.outputs(table, unseen)),
        guessing=measure_guessing(model.target, truth),
        unlabelled=len(given) - len(table),
        unknown=int(np.sum(truth == UNKNOWN)) if model.task == "classify" else 0,
        on_training_table=model.fingerprint == model.fingerprint_of(table, truth),
    )
