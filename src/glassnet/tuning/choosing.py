"""The job of `glassnet tune`: hold rows out, search on the others, choose, score on the held-out rows, and fit."""

import hashlib
import itertools
import json
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

import glassnet
from glassnet.errors import DivergedError, InputError
from glassnet.files.atomic import PathLike
from glassnet.insight.holdout import run_trial, scoring_hold_out, train_and_score
from glassnet.model.fitted import Model
from glassnet.model.metrics import Metrics
from glassnet.model.preparing import prepare, recipe_of, row_weights
from glassnet.model.problem import Problem
from glassnet.model.recipe import Recipe
from glassnet.model.scoring import score
from glassnet.model.settings import Settings
from glassnet.model.splits import Split
from glassnet.nn.component import require_count, require_number
from glassnet.tuning.folds import Folds
from glassnet.tuning.space import Space, settings_at
from glassnet.tuning.study import Trial, open_study
from glassnet.tuning.trials import recheck, run_trials
from glassnet.tuning.workers import open_workers

TRIALS = 30
MOST_TRIALS = 5_000
FEWEST_ROWS = 20

Announce = Callable[[float | None, str], None]
"""Told the fraction done, if it is known, and what is going on."""


class Lead(NamedTuple):
    """How much lower a trial's loss is than the defaults', as a share of theirs, and the standard error of that."""

    mean: float
    error: float

    @classmethod
    def of(cls, trial: Trial, defaults: Trial) -> "Lead":
        if trial.losses is None or defaults.losses is None:
            return cls(-1.0 if trial.losses is None else 1.0, 0.0)
        gains = np.subtract(defaults.losses, trial.losses) / (defaults.loss or 1)
        return cls(float(gains.mean()), float(gains.std(ddof=1) / math.sqrt(len(gains))))

    @property
    def is_clear(self) -> bool:
        return self.mean > self.error


@dataclass(frozen=True)
class Choice:
    """What a search found."""

    trials: list[Trial]
    """Every finished trial, in order. The first is the defaults."""
    resumed: int
    """How many of them the study had already."""
    leader: Trial
    lead: Lead
    """In the search, where the best of many trials is flattered by luck."""
    rechecked: Lead | None
    """As a whole model on fresh folds. Measured only if the first lead is clear."""
    recipe: Recipe
    """The defaults for the whole table."""

    @property
    def replaces_defaults(self) -> bool:
        return self.rechecked is not None and self.rechecked.is_clear

    def settings_of(self, trial: Trial) -> Settings:
        return settings_at(trial.point, self.recipe)


@dataclass(frozen=True)
class Tuned:
    """The model with the chosen settings, fitted to all the rows. Its `score` is from rows the search never saw."""

    model: Model
    choice: Choice
    default_metrics: Metrics | None
    """The defaults' score on the same rows. It had no part in the choice."""

    @property
    def best(self) -> dict[str, Any]:
        """The chosen settings, as an estimator takes them."""
        return _plain(self.model.settings)

    @property
    def metrics(self) -> Metrics:
        assert self.model.score is not None
        return self.model.score.metrics

    def history(self) -> list[dict[str, Any]]:
        """The trials as plain data. The settings are those that a trial stands for on the whole table."""
        return [
            {
                "number": trial.number,
                "settings": _plain(self.choice.settings_of(trial)),
                "loss": None if trial.losses is None else trial.loss,
                "fold_losses": trial.losses,
                "failed": trial.losses is None,
                "outdated": trial.outdated,
            }
            for trial in self.choice.trials
        ]


def tune(
    problem: Problem,
    asked: Settings | None = None,
    *,
    seed: int = 0,
    n_jobs: int | None = None,
    report: Announce = lambda fraction, doing: None,
    **options: Any,
) -> Tuned:
    """Search the settings that `asked` leaves open, and fit the winner. The options are those of `search`."""
    asked = asked or Settings()
    split = scoring_hold_out(problem, seed)
    choice = search(problem, split, asked, seed=seed, n_jobs=n_jobs, report=report, **options)
    settings = choice.settings_of(choice.leader) if choice.replaces_defaults else asked

    def fitting(fraction: float) -> None:
        report(fraction, "fitting the final model")

    model = train_and_score(problem, settings, splits=[split], seed=seed, n_jobs=n_jobs, progress=fitting).model
    assert model.score is not None
    if not choice.replaces_defaults:
        return Tuned(model, choice, model.score.metrics)
    report(None, "scoring the defaults")
    try:
        outputs = run_trial(problem, split, asked, seed=seed, n_jobs=n_jobs).outputs
    except DivergedError:
        return Tuned(model, choice, None)
    return Tuned(model, choice, score(model.target, problem.subset(split.held_out), outputs).metrics)


def search(
    problem: Problem,
    split: Split,
    asked: Settings,
    *,
    trials: int | None = None,
    seconds: float | None = None,
    study: PathLike | None = None,
    scheduler: Any = None,
    seed: int = 0,
    n_jobs: int | None = None,
    report: Announce = lambda fraction, doing: None,
) -> Choice:
    """Run trials on the training side of `split`, until there are `trials` in all or `seconds` have passed."""
    started = time.monotonic()
    if seconds is not None:
        require_number("seconds", seconds, zero=False)
    unasked = TRIALS if seconds is None else MOST_TRIALS
    total = unasked if trials is None else require_count("trials", trials, most=MOST_TRIALS)
    budget = math.inf if seconds is None else seconds
    folds = _folds(problem, split, asked, seed)
    start = prepare(problem, asked, seed)[0]
    space = Space(asked, start.settings)
    if not space.distributions:
        raise InputError("Every setting that the search could change is fixed already. Leave some of them open.")

    with (
        open_study(study, space, seed, _identity(problem, start, space)) as record,
        open_workers(folds, n_jobs, scheduler) as workers,
    ):
        resumed = len(record.trials)

        def searching(slots: int) -> None:
            done = len(record.trials)
            doing = f"{done} {'' if total == MOST_TRIALS else f'of {total} '}trials done"
            if 0 in record.trials and (lead := Lead.of(_best(record.trials), record.trials[0]).mean) > 0:
                doing += f", the best {lead:.1%} below the defaults' loss"
            fraction = min(max(done / total, (time.monotonic() - started) / budget), 1)
            report(fraction, doing if slots else "waiting for a worker")

        def rechecking(slots: int) -> None:
            report(None, "checking the leader on fresh folds" if slots else "waiting for a worker")

        run_trials(record, folds, workers, total, started + budget, searching)
        leader, rechecked = _best(record.trials), None
        if leader.losses is None:
            raise DivergedError("Training diverged in every trial. Give a lower rate, or leave it to the search.")
        if (lead := Lead.of(leader, record.trials[0])).is_clear:
            rechecked = Lead.of(*recheck(record, folds, workers, [leader.number, 0], rechecking))
    finished = [record.trials[number] for number in sorted(record.trials)]
    return Choice(finished, resumed, leader, lead, rechecked, recipe_of(start))


def _plain(settings: Settings) -> dict[str, Any]:
    return {name: value for name, value in vars(settings).items() if value is not None}


def _best(trials: dict[int, Trial]) -> Trial:
    return min(trials.values(), key=lambda trial: (trial.outdated, trial.loss, trial.number))


def _folds(problem: Problem, split: Split, asked: Settings, seed: int) -> Folds:
    if len(problem) < FEWEST_ROWS:
        raise InputError(f"{len(problem)} labelled rows are too few to compare settings: a search needs {FEWEST_ROWS}.")
    if len(split.train) and len(split.held_out):
        folds = Folds(problem.subset(split.train), asked, seed)
        if all(len(folds.jobs({}, whole)) >= 2 for whole in (False, True)):
            return folds
    parts = " or ".join(
        name for name, given in [("groups", problem.groups), ("different times", problem.times)] if given is not None
    )
    raise InputError(f"There are too few {parts} to hold some out and compare settings on the rest. Train instead.")


def _identity(problem: Problem, start: Model, space: Space) -> dict[str, list[str]]:
    """All that a trial's loss depends on. The rows' order counts, since it decides which of them are held out."""
    columns = start.encoding.read(problem.table)
    without_text = {name: values for name, values in columns.items() if start.encoding.columns[name].kind != "text"}
    # Release 0.1 left text out, and did not always find the groups and the time.
    variants = itertools.product((columns, without_text), (problem.groups, None), (problem.times, None))
    data = []
    for used, groups, times in variants:
        digest = hashlib.sha256(json.dumps([start.task, [*used]]).encode())
        for array in (*used.values(), problem.truth, row_weights(problem), groups, times):
            digest.update(b"-" if array is None else np.nan_to_num(array.astype(np.float64), nan=np.inf).tobytes())
        data.append(digest.hexdigest())
    recipe = repr((glassnet.__version__, vars(start.settings), space.distributions))
    return {"data": data, "seed": [str(start.seed)], "settings": [repr(start.asked)], "recipe": [recipe]}
