"""Importance for a fitted model, on rows that the networks did not train on. On those that they did, noise matters."""

from dataclasses import replace

import numpy as np

from glassnet.insight.holdout import HeldOutFit, run_trial, scoring_splits
from glassnet.insight.importance import Importance, importance
from glassnet.insight.sampling import sample_rows
from glassnet.insight.scored import Scored
from glassnet.insight.tabular import labelled_subject
from glassnet.model.problem import Problem, pose
from glassnet.model.targets.classes import Classes

FEWEST_TO_REFIT = 30
_MOST_TO_REFIT = 20_000
_PERIODS = 20


def fair_importance(scored: Scored) -> Importance:
    if scored.trials:
        return _of_trials(scored.labelled, scored.trials, "held-out rows")
    model, rows = scored.model, scored.labelled
    seen = 1.0 if scored.origin != "other" else model.share_trained_on(rows.table, rows.truth) or 0.0
    if seen >= 0.5 and len(rows) >= FEWEST_TO_REFIT and np.ptp(rows.truth[model.target.known(rows.truth)]):
        problem = _posed_again(scored)
        members = 1 if model.asked.hidden is not None else min(model.settings.members, 2)
        settings = replace(model.asked, members=members)
        if trials := [run_trial(problem, split, settings, seed=model.seed) for split in scoring_splits(problem)]:
            return _of_trials(problem, trials, "rows held out from a smaller refit")
    basis = "training rows" if seen == 1 else f"rows, about {seen:.0%} of them training rows"
    basis = f"{basis}, on which noise can seem to matter" if seen >= 0.01 else "rows"
    subject, chosen = labelled_subject(model, rows)
    return importance(subject, units=[_units(rows, np.arange(len(rows)))[chosen]], basis=basis)


def _of_trials(problem: Problem, trials: list[HeldOutFit], basis: str) -> Importance:
    held = [problem.subset(trial.split.held_out) for trial in trials]
    fits = [labelled_subject(trial.model, rows) for trial, rows in zip(trials, held, strict=True)]
    units = [
        _units(rows, trial.split.held_out)[chosen] for trial, rows, (_, chosen) in zip(trials, held, fits, strict=True)
    ]
    if problem.times is not None:
        basis += ", the latest, among which a slow trend barely shows"
    if problem.group_name in trials[0].model.encoding.columns:
        basis += f', whose every "{problem.group_name}" is new, so that column cannot show its worth'
    return importance(*(subject for subject, _ in fits), units=units, basis=basis)


def _units(rows: Problem, numbers: np.ndarray) -> np.ndarray:
    """Rows of one group, or of one stretch of time, tend to be wrong together."""
    if rows.times is not None:
        return numbers[0] * _PERIODS + np.searchsorted(np.sort(rows.times), rows.times) * _PERIODS // len(rows)
    return numbers if rows.groups is None else rows.groups


def _posed_again(scored: Scored) -> Problem:
    """The training table with the model's own columns. A model does not keep which rows each network held out."""
    model, encoding, target = scored.model, scored.model.encoding, scored.model.target
    known = np.flatnonzero(target.known(scored.labelled.truth))
    rows = scored.labelled.subset(known[sample_rows(len(known), _MOST_TO_REFIT)])
    kinds = dict.fromkeys(rows.table.names, "ignored")
    kinds |= {rows.table.names[place]: encoding.kinds[name] for name, place in encoding.locate(rows.table).items()}
    labels = target.classes[rows.truth] if isinstance(target, Classes) else rows.truth
    problem = pose(
        rows.table, labels, target.task,
        groups=model.group_name if model.group_name in kinds else None,
        times=model.time_name if model.time_name in kinds else False,
        categories=[name for name in kinds if kinds[name] == "category"],
        text=[name for name in kinds if kinds[name] == "text"],
    )  # fmt: skip
    reasons = {name: "the model does not use it" for name in kinds if kinds[name] == "ignored"}
    problem = replace(problem, roles=replace(problem.roles, kinds=kinds, reasons=reasons))
    if isinstance(target, Classes) and problem.target.outputs == target.outputs:
        return replace(problem, target=target, truth=rows.truth)  # with its class weights
    return problem
