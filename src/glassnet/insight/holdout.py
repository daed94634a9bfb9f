"""The job of `glassnet train`: fit a model, and score it on rows that had no part in training it.

The members' own held-out rows cannot give that score, since they chose the epochs and the temperature. So the whole
of training, column handling included, is first run without some rows, and those are scored.
"""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from glassnet.insight.linear import linear_outputs
from glassnet.insight.naive import naive_forecasts
from glassnet.insight.rivals import LINEAR, with_rivals
from glassnet.model.fitted import Model
from glassnet.model.fitting import fit_in_two_steps, fit_model
from glassnet.model.parallel import Progress, part_of
from glassnet.model.problem import Problem
from glassnet.model.scoring import score, usual_ranges, with_uncertainty
from glassnet.model.settings import Settings
from glassnet.model.splits import FOLDS, Split
from glassnet.model.uncertainty import REFITTED

FEW_ROWS = 500
"""Below this, a fifth of the rows gives too noisy a score, so every row is held out in turn."""
FEW_HELD_OUT = 50
"""So too if a fifth holds fewer groups than this, or fewer rows of a rare class."""
TRIAL_MEMBERS = 4
"""For a model that is only scored, where whole ones would take most of the time. It understates the score a little."""
MANY_ROWS = 10_000
"""From here, a tenth is enough to score, and too little to be worth a second fit. From 100,000, a twentieth."""


@dataclass(frozen=True)
class HeldOutFit:
    """A model that was fitted without some rows of the problem, and its outputs for those rows."""

    model: Model
    split: Split
    outputs: np.ndarray


@dataclass(frozen=True)
class Trained:
    """The model to keep, with its `score`, and the trials that gave the score."""

    model: Model
    problem: Problem
    trials: list[HeldOutFit]

    @property
    def held_out(self) -> np.ndarray:
        """The scored rows of the problem. `problem.source_rows` turns them into rows of the caller's table."""
        return np.concatenate([trial.split.held_out for trial in self.trials])

    @property
    def outputs(self) -> np.ndarray:
        """For each of `held_out`, the outputs of a model that never saw it."""
        return np.concatenate([trial.outputs for trial in self.trials])


def scoring_splits(problem: Problem, seed: int = 0) -> list[Split]:
    """The splits that score a problem. There are none if all its rows are one group."""
    split = scoring_hold_out(problem, seed)
    if (
        problem.times is None
        and len(problem) < 10 * MANY_ROWS
        and (len(problem) < FEW_ROWS or _too_few(problem, split))
    ):
        return problem.splitter.cross_validation(FOLDS, seed)
    return [split] if len(split.train) and len(split.held_out) else []


def scoring_hold_out(problem: Problem, seed: int = 0) -> Split:
    """One split to score on. A side is empty if the rows cannot be split."""
    shares = [0.2] if problem.times is None else [0.2, 1 / 3]
    if len(problem) >= 10 * MANY_ROWS:
        shares = [0.05, 0.2]
    elif len(problem) >= MANY_ROWS and problem.times is None:
        shares = [0.1, 0.2]
    for share in shares:
        if not _too_few(problem, split := problem.splitter.hold_out(share, seed)):
            break
    return split


def _too_few(problem: Problem, split: Split) -> bool:
    """Whether the held-out side has too few groups, or too few rows outside the commonest class, for a steady score."""
    groups, classes = problem.groups, problem.splitter.classes
    if groups is not None and problem.times is None and len(np.unique(groups[split.held_out])) < FEW_HELD_OUT:
        return True
    return classes is not None and np.sum(classes[split.held_out] != np.bincount(classes).argmax()) < FEW_HELD_OUT


def run_trial(
    problem: Problem,
    split: Split,
    settings: Settings | None = None,
    *,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> HeldOutFit:
    """Fit on one side of a split, and predict the other."""
    model = fit_model(problem.subset(split.train), settings, seed=seed, n_jobs=n_jobs, progress=progress)
    return HeldOutFit(model, split, model.outputs(problem.table.take(split.held_out), Counter()))


def train_and_score(
    problem: Problem,
    settings: Settings | None = None,
    *,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
    splits: list[Split] | None = None,
) -> Trained:
    """Score the settings on held-out rows, then fit them to all the rows. `progress` gets the fraction done."""
    splits = scoring_splits(problem, seed) if splits is None else splits
    settings = settings or Settings()
    refit = len(splits) != 1 or problem.times is not None or not _nearly_all(problem, splits[0])
    if refit:
        trials, stages, lighter = [], len(splits) + 1, settings
        if settings.members is None and settings.hidden is None and len(problem) < MANY_ROWS:
            lighter = replace(settings, members=TRIAL_MEMBERS)
        for done, split in enumerate(splits):
            stage = part_of(progress, done / stages, (done + 1) / stages)
            trials.append(run_trial(problem, split, lighter, seed=seed, n_jobs=n_jobs, progress=stage))
        model = fit_model(problem, settings, seed=seed, n_jobs=n_jobs, progress=part_of(progress, 1 - 1 / stages, 1))
    else:
        first, model = fit_in_two_steps(problem, splits[0], settings, seed, n_jobs, progress)
        trials = [HeldOutFit(first, splits[0], first.outputs(problem.table.take(splits[0].held_out), Counter()))]
    trained = Trained(model, problem, trials)
    if trials:
        guess = (trials[0].model if len(trials) == 1 else model).target.guess
        # Only the fitted target knows which class is the rare one.
        rows, words = replace(problem.subset(trained.held_out), target=model.target), describe_split(problem, splits)
        each: list[Any] = [usual_ranges(trial.model, problem.table.take(trial.split.held_out)) for trial in trials]
        ranges = None if any(ends is None for ends in each) else np.concatenate(each)
        found = score(model.target, rows, trained.outputs, words, guess, ranges)
        found = with_uncertainty(found, rows, trained.outputs, REFITTED if refit else 1)
        rivals = {LINEAR: linear_outputs(model, problem, splits), **naive_forecasts(problem, splits[0])}
        model.score = with_rivals(found, rows, trained.outputs, rivals)
    return trained


def describe_split(problem: Problem, splits: list[Split]) -> str:
    """Which rows were held out, in words that follow "Scored on"."""
    rows = sum(len(split.held_out) for split in splits)
    if problem.times is not None:
        words = f"the latest {rows:,} rows" if problem.groups is None else f"{rows:,} of the latest rows"
        words += f' by "{problem.time_name}"' if problem.time_name else ""
    elif len(splits) > 1:
        words = f"all {rows:,} rows, each held out once in {len(splits)}-fold cross-validation"
    else:
        words = f"{rows:,} rows held out at random"
    if problem.grouped_by_copies:
        return f"{words}, with the copies of each repeated row kept together"
    if problem.groups is not None:
        group = f'"{problem.group_name}"' if problem.group_name else "group"
        return f"{words}, with the rows of each {group} kept together"
    return f"{words}, stratified by class" if problem.splitter.classes is not None and problem.times is None else words


def _nearly_all(problem: Problem, split: Split) -> bool:
    """Whether the training side has nearly all the rows, and every class."""
    classes = problem.splitter.classes
    every_class = classes is None or np.bincount(classes[split.train], minlength=problem.target.outputs).all()
    return bool(every_class) and len(problem) >= MANY_ROWS and len(split.train) >= 0.88 * len(problem)
