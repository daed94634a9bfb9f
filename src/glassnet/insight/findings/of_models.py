"""What is wrong with a fitted model, worst first. A healthy one has no findings."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from glassnet.insight.findings import rules
from glassnet.insight.findings.drift import find_drift
from glassnet.insight.findings.finding import Finding, causes_first
from glassnet.insight.findings.leaks import find_leak
from glassnet.insight.findings.rules import TRACED_ROWS, HeldOut
from glassnet.insight.sampling import sample_rows
from glassnet.insight.scored import Scored
from glassnet.model.fitted import Model
from glassnet.nn.history import History


def model_findings(model: Model, x: Any, y: Any = None) -> list[Finding]:
    """The findings on a fitted model and some rows. Without labels, only drift can be found."""
    return list(filter(None, [find_drift(model, x)])) if y is None else scored_findings(Scored.of(model, x, y))


def scored_findings(scored: Scored) -> list[Finding]:
    """The findings on rows that have been predicted already."""
    model, target, table = scored.model, scored.model.target, scored.labelled.table
    known = scored.labelled.subset(np.flatnonzero(target.known(scored.labelled.truth)))
    few = known.subset(sample_rows(len(known), TRACED_ROWS))
    matrix, answers = model.encoding.encode(few.table), target.for_network(few.truth)
    kinds = {network.layers: network for network in reversed(model.networks)}.values()  # one of each build
    traces = [(network, network.trace(matrix, answers)) for network in kinds]

    judged = target.known(truth := scored.predicted.truth)
    here = HeldOut(
        *target.mean_loss(truth[judged], scored.outputs[judged]), int(judged.sum()), bool(target.class_names)
    )
    histories = _unsmoothed(model)
    remembered = _remembered(model, histories)
    held = remembered if scored.origin == "training" else here
    no_signal = held and rules.no_signal(held)
    if scored.origin in ("training", "validation") and not model.score:  # validation rows flatter a model too
        no_signal = no_signal or rules.no_signal(here, trained_on=True)
    guessing, batches = target.guessing_loss, -(-model.rows // model.settings.batch_size)
    drift = find_drift(model, table) if scored.origin == "other" else None
    alike = remembered if drift else held  # a high loss on unlike rows is no sign of overfitting
    found = [
        find_leak(model.encoding, known.table, known.truth),
        drift,
        no_signal,
        _in_most(rules.diverging(history, guessing) for history in histories),
        _in_most(rules.overfitting(history, guessing, alike) for history in histories),
        _in_most(rules.undertrained(history, guessing, batches * len(history.train_loss)) for history in histories),
        next(filter(None, (rules.dead_units(*traced) for traced in traces)), None),
        next(filter(None, (rules.vanishing_gradients(*traced) for traced in traces)), None),
        target.class_names and rules.ignored_class(truth, scored.outputs.argmax(axis=1), target.class_names),
    ]
    return causes_first(found)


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


def _remembered(model: Model, histories: list[History]) -> HeldOut | None:
    """What the model remembers of held-out rows: its score from `glassnet train`, or else its validation losses."""
    target, score, classify = model.target, model.score, bool(model.target.class_names)
    if score and (loss := target.loss_in(score.metrics)) is not None:
        return HeldOut(loss, target.loss_in(score.guessing) or 0, score.rows, classify)
    watched = [each for each in histories if len(each.validation_loss) == len(each.train_loss) > 0]
    kept = [each.validation_loss[(each.best_epoch or 0) - 1] for each in watched]
    return HeldOut(float(np.mean(kept)), target.guessing_loss, model.rows // 5, classify) if kept else None
