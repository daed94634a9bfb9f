"""What is wrong with a fitted model, causes first, and what could not be tested. A healthy one has no findings."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from glassnet.insight.findings import rules, shift
from glassnet.insight.findings.drift import find_drift
from glassnet.insight.findings.finding import Finding, FindingKind, causes_first
from glassnet.insight.findings.leaks import FEWEST_ROWS, FEWEST_UNCOMMON, can_show_leak, find_leak
from glassnet.insight.findings.remedies import with_remedy
from glassnet.insight.findings.rules import TRACED_ROWS, HeldOut
from glassnet.insight.sampling import sample_rows
from glassnet.insight.scored import Scored
from glassnet.model.fitted import Model, Score
from glassnet.model.metrics import spell_measure
from glassnet.model.problem import Problem
from glassnet.nn.history import History
from glassnet.notes import Note


@dataclass(frozen=True)
class Checkup:
    findings: list[Finding]
    clear: list[FindingKind]
    """The kinds that were tested for, and not found."""
    unchecked: dict[FindingKind, str]
    """The kinds that could not be tested for, each with what its test needs."""


class _Tests:
    def __init__(self) -> None:
        self.results: dict[FindingKind, Finding | None] = {}
        self.unchecked: dict[FindingKind, str] = {}

    def record(self, kind: FindingKind, found: Finding | None, tested: object = True, needs: str = "") -> None:
        if found or tested:
            self.results[kind] = found
        else:
            self.unchecked[kind] = needs


def check_model(scored: Scored, score: Score, flattered: bool, threshold: float | None) -> Checkup:
    """`score` is the verdict's. The rows are `flattered` if the model trained on them. `threshold` is the suggested."""
    model, target, tests = scored.model, scored.model.target, _Tests()
    known = scored.labelled.subset(np.flatnonzero(target.known(scored.labelled.truth)))
    needs = f"{FEWEST_ROWS} rows" + (
        f", {FEWEST_UNCOMMON} of them outside the commonest class" if target.class_names else ""
    )
    tests.record("leak", find_leak(model.encoding, known), can_show_leak(known.truth), needs)

    judged = np.flatnonzero(target.known(scored.predicted.truth))
    rows, outputs = scored.predicted.subset(judged), scored.outputs[judged]
    later = scored.origin == "held-out" and rows.times is not None
    if scored.origin == "other":
        tests.record("drift", find_drift(model, scored.labelled.table))
    if later or (scored.origin == "other" and not flattered):
        enough = len(rows) >= shift.FEWEST_ROWS
        found = shift.find_shift(model, rows, outputs, later) if enough else None
        tests.record("shift", found, enough, f"{shift.FEWEST_ROWS} {'later' if later else 'new'} rows")

    unlike = later or any(tests.results.get(kind) for kind in ("drift", "shift"))
    _test_losses(tests, scored, rows, outputs, flattered, unlike)
    _test_layers(tests, model, known.subset(sample_rows(len(known), TRACED_ROWS)))
    if target.class_names:
        tests.record("ignored-class", rules.ignored_class(rows.truth, outputs.argmax(axis=1), target.class_names))
    if score.beaten_by:
        tests.record("outdone", _outdone(model, score))
    findings = [with_remedy(each, model, threshold) for each in causes_first(tests.results.values())]
    return Checkup(findings, [kind for kind, found in tests.results.items() if not found], tests.unchecked)


def _test_losses(
    tests: _Tests, scored: Scored, rows: Problem, outputs: np.ndarray, flattered: bool, unlike: bool
) -> None:
    """A high loss on rows that are `unlike` the training rows is no sign of overfitting."""
    model, target = scored.model, scored.model.target
    ranking = rules.clear_ranking(rows.truth, outputs) if target.class_names else None
    here = HeldOut(*target.mean_loss(rows.truth, outputs), len(rows), bool(target.class_names), ranking)
    histories = _unsmoothed(model)
    watched = _watched(model, histories)
    held = (_remembered(model) or watched) if flattered else here
    no_signal = held and rules.no_signal(held)
    if (flattered or scored.origin == "validation") and not model.score:  # validation rows flatter a model too
        no_signal = no_signal or rules.no_signal(here, trained_on=True)
    needs = f"{rules.FEWEST_ROWS} rows that were not trained on"
    tests.record("no-signal", no_signal, held and held.rows >= rules.FEWEST_ROWS and held.guessing > 0, needs)

    alike = watched or (None if model.time_name else _remembered(model)) if unlike else held
    guessing, batches = target.guessing_loss, -(-model.rows // model.settings.batch_size)
    overfitting = _in_most(rules.overfitting(history, guessing, alike) for history in histories)
    tests.record(
        "overfitting", overfitting, alike and alike.rows >= rules.FEWEST_ROWS, f"{needs}, like the training rows"
    )
    recorded = all(len(history.train_loss) > 1 for history in histories)
    diverging = _in_most(rules.diverging(history, guessing) for history in histories)
    undertrained = _in_most(rules.undertrained(each, guessing, batches * len(each.train_loss)) for each in histories)
    tests.record("diverging", diverging, recorded, "two epochs")
    tests.record("undertrained", undertrained, recorded, "two epochs")


def _test_layers(tests: _Tests, model: Model, rows: Problem) -> None:
    matrix, answers = model.encoding.encode(rows.table), model.target.for_network(rows.truth)
    builds = {network.layers: network for network in reversed(model.networks)}.values()
    traces = [(network, network.trace(matrix, answers)) for network in builds]
    dead = next(filter(None, (rules.dead_units(*traced) for traced in traces)), None)
    tests.record("dead-units", dead, rules.can_show_dead_units(traces[0][1]), f"{rules.FEWEST_ROWS} different rows")
    # The recipe's own layers differ in scale on purpose, and Adam evens their steps out.
    if any(each is not None for each in (model.asked.hidden, model.asked.activation, model.asked.optimizer)):
        tests.record(
            "vanishing-gradients", next(filter(None, (rules.vanishing_gradients(*each) for each in traces)), None)
        )


def _outdone(model: Model, score: Score) -> Finding:
    rival, key = score.beaten_by[0], "log_loss" if model.target.class_names else "rmse"
    theirs, own = (spell_measure(key, each[key]) for each in (score.rivals[rival], score.metrics))
    return Finding(
        "outdone",
        f"The {rival} predicts these rows better than this model does.",
        f"Its {model.target.measures[key][0]} is {theirs}, against {own}: more than chance would give.",
        Note("Prefer the simpler way for now. More rows, or columns that say more, may change that."),
    )


def _in_most(findings: Iterable[Finding | None]) -> Finding | None:
    """A finding counts if it holds for most of a model's networks."""
    every = list(findings)
    found = list(filter(None, every))
    return found[0] if 2 * len(found) > len(every) else None


def _unsmoothed(model: Model) -> list[History]:
    """The histories, with losses that can be set beside those of held-out rows."""
    histories = []
    for network, history in zip(model.networks, model.histories, strict=True):
        train, watched = (
            model.target.unsmoothed(each, network.loss_function)
            for each in (history.train_loss, history.validation_loss)
        )
        histories.append(replace(history, train_loss=train, validation_loss=watched))
    return histories


def _remembered(model: Model) -> HeldOut | None:
    """From the score that `glassnet train` gave it."""
    target, score = model.target, model.score
    if not score or (loss := target.loss_in(score.metrics)) is None:
        return None
    ranked = score.uncertainty.get("auc", [0])[0] > 0.55
    ranking = score.metrics["auc"] if ranked else None
    return HeldOut(loss, target.loss_in(score.guessing) or 0, score.rows, bool(target.class_names), ranking)


def _watched(model: Model, histories: list[History]) -> HeldOut | None:
    """From the validation losses."""
    watched = [each for each in histories if len(each.validation_loss) == len(each.train_loss) > 0]
    kept = [each.validation_loss[(each.best_epoch or 0) - 1] for each in watched]
    target = model.target
    return (
        HeldOut(float(np.mean(kept)), target.guessing_loss, model.rows // 5, bool(target.class_names)) if kept else None
    )
