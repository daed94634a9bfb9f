"""A linear model on the same columns: the bar that a network has to clear to be worth having."""

import warnings

import numpy as np

from glassnet.insight.sampling import sample_rows
from glassnet.insight.scored import Scored
from glassnet.model.fitted import Metrics
from glassnet.model.metrics import measure
from glassnet.model.splits import Split, Splitter

FEWEST_ROWS = 30
_FOLDS = 5
_MOST_ROWS = 20_000
_WORK_A_STEP = 20_000_000  # rows x inputs x outputs, over all the folds


def linear_metrics(scored: Scored) -> Metrics | None:
    """Logistic or ridge regression, on the model's own splits if they are known, else cross-validated on the rows."""
    model = scored.model
    classify = model.task == "classify"
    # A category's target statistics were worked out from the training rows' answers, so they would leak.
    usable = [place for place, entry in enumerate(model.encoding.inputs) if entry.part != "statistic"]
    known = np.flatnonzero(scored.truth >= 0) if classify else np.arange(len(scored.truth))
    if len(known) < FEWEST_ROWS or not usable:
        return None
    splits = scored.splits
    if not splits:
        folds = Splitter(len(known), scored.truth[known] if classify else None).cross_validation(_FOLDS, 0)
        splits = [Split(known[fold.train], known[fold.held_out]) for fold in folds]
    most = int(np.clip(_WORK_A_STEP // (len(usable) * model.target.outputs * len(splits)), 2000, _MOST_ROWS))

    truths, outputs = [], []
    for split in splits:
        train = split.train[sample_rows(len(split.train), most)]
        held = split.held_out[sample_rows(len(split.held_out), max(most, _WORK_A_STEP // model.encoding.width))]
        x, new = (model.encoding.encode(scored.table.take(rows))[:, usable] for rows in (train, held))
        truths.append(scored.truth[held])
        if classify:
            outputs.append(_logistic(x, scored.truth[train], new, model.target.outputs))
        else:
            outputs.append(_ridge(x, scored.truth[train], new))
    return measure(model.target, np.concatenate(truths), np.concatenate(outputs))


def _logistic(x: np.ndarray, truth: np.ndarray, new: np.ndarray, classes: int) -> np.ndarray:
    from sklearn.linear_model import LogisticRegression

    chances = np.full((len(new), classes), 0.1 / len(x))  # a class that these rows lack is not ruled out
    if np.ptp(truth) == 0:
        chances[:, truth[0]] = 1
    else:
        with warnings.catch_warnings(action="ignore"):  # near enough is good enough for a baseline
            fit = LogisticRegression(max_iter=150, tol=1e-3).fit(x, truth)
        chances[:, fit.classes_] = fit.predict_proba(new)
    return chances / chances.sum(axis=1, keepdims=True)


def _ridge(x: np.ndarray, truth: np.ndarray, new: np.ndarray) -> np.ndarray:
    from sklearn.linear_model import Ridge

    return np.reshape(Ridge().fit(x.astype(np.float64), truth).predict(new), (len(new), -1))
