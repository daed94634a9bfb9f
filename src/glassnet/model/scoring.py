"""The one place that scores a model, for the commands, the estimators, the search and the playground alike."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from glassnet.data.identifiers import as_groups
from glassnet.data.table import as_cells, as_floats
from glassnet.data.values import Distinct, factorize
from glassnet.errors import InputError
from glassnet.files.names import quoted
from glassnet.model.fitted import Model, Score
from glassnet.model.intervals import USUAL_COVERAGE
from glassnet.model.problem import Problem, labelled_rows, split_target
from glassnet.model.targets.target_kind import Target
from glassnet.model.uncertainty import ranges_of
from glassnet.notes import counted, doubt


def score(
    target: Target,
    rows: Problem,
    outputs: np.ndarray,
    split: str = "",
    guess: np.ndarray | None = None,
    ranges: np.ndarray | None = None,
) -> Score:
    """The measures of these outputs, and of always answering `guess`: by default, the target's own."""
    guesses = np.broadcast_to(target.guess if guess is None else guess, outputs.shape)
    metrics, guessing = (target.measure(rows.truth, said, rows.weights) for said in (outputs, guesses))
    inside = None if ranges is None else (ranges[:, :, 0] <= rows.truth) & (rows.truth <= ranges[:, :, 1])
    return Score(metrics, guessing, len(rows), split, None if inside is None else float(inside.mean()))


def usual_ranges(model: Model, x: Any) -> np.ndarray | None:
    """(rows, targets, 2): the 90% ranges, if the model gives ranges."""
    return model.intervals(x, USUAL_COVERAGE, Counter())[:, :, 1:] if model.calibration else None


def rows_to_score(model: Model, x: Any, y: Any, weights: Any = None) -> Problem:
    """The labelled rows, with their text settled. Its notes tell of rows that are left out or must count as wrong."""
    table, y = split_target(x, y)
    rows = labelled_rows(model.encoding.settle(table)[0], y, model.target, weights, model.encoding.conventions)
    notes, classes = [], quoted(model.target.class_names)
    if (unknown := int(np.sum(~model.target.known(rows.truth)))) == len(rows):
        found = quoted([*map(str, factorize(as_cells(y).ravel())[0])])
        raise InputError(f"The labels are {found}, but the model's classes are {classes}.")
    if unknown:
        notes.append(doubt(f"Counted as wrong: {counted(unknown)} of a class that is not among {classes}."))
    if rows.unlabelled:
        notes.append(doubt(f"Left out {counted(rows.unlabelled)} without a label."))
    return _as_in_training(model, replace(rows, notes=notes))


def _as_in_training(model: Model, rows: Problem) -> Problem:
    """With their times and groups, if they have the columns that gave those of the training rows."""
    table, encoding = rows.table, model.encoding
    if (time := encoding.columns.get(model.time_name or "")) and time.axis in ("date", "number"):
        times = as_floats(table.cells(encoding.locate(table)[time.name]))
        rows = replace(rows, times=np.where(np.isnan(times), -np.inf, times), time_name=time.name)
    if model.group_name in table.names:
        codes = Distinct.of(table.cells(table.names.index(model.group_name))).codes
        rows = replace(rows, groups=as_groups(codes), group_name=model.group_name)
    return rows


def with_uncertainty(found: Score, rows: Problem, outputs: np.ndarray, widening: float = 1.0) -> Score:
    return replace(found, uncertainty=ranges_of(rows, outputs, found.metrics, widening))


@dataclass(frozen=True)
class Evaluation:
    """A model's outputs for the labelled rows of a table, and its score on them."""

    rows: Problem
    outputs: np.ndarray
    score: Score


def evaluate(model: Model, x: Any, y: Any, weights: Any = None, unseen: Counter[str] | None = None) -> Evaluation:
    rows = rows_to_score(model, x, y, weights)
    outputs = model.outputs(rows.table, unseen)
    return Evaluation(rows, outputs, score(model.target, rows, outputs))
