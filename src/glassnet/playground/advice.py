"""The findings as the page gives them: the cause first, with advice that a button can apply."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from glassnet.insight.findings.finding import Finding, causes_first
from glassnet.insight.findings.of_networks import network_findings
from glassnet.insight.findings.rules import ignored_class
from glassnet.insight.sampling import sample_rows
from glassnet.nn.history import History
from glassnet.notes import counted
from glassnet.playground import limits
from glassnet.playground.run import Run
from glassnet.playground.tables.sources import SHAPES, Selection

_USUAL_RATES = {"SGD": 0.1, "Momentum": 0.03, "AdaGrad": 0.1}
_USUAL_ADAPTIVE_RATE = 0.01
_EARLY_UPDATES = 1000
_STRAIGHT_ENOUGH = 0.5
_PLENTY_OF_POINTS = 2000
_JUDGED_ROWS = 1000
_SOLVED = 0.8
_LITTLE_NOISE = 0.3


@dataclass(frozen=True)
class Fix:
    """A button. It starts the run again with these changes, and plays. With none, it plays on."""

    label: str
    choices: dict[str, Any] = field(default_factory=dict)
    rows: int | None = None
    leave_out: str | None = None


@dataclass(frozen=True)
class Lesson:
    kind: str
    summary: str
    evidence: str
    advice: str
    fixes: list[Fix]


def lessons(run: Run, source: Selection) -> list[Lesson] | None:
    """None until an epoch is done, since a network that has not trained yet has nothing wrong with it."""
    if not run.training.epochs_done:
        return None
    found = _findings(run)
    told = [_advised(finding, run, source) for finding in found]
    leaks, others = [each for each in told if each.kind == "leak"], [each for each in told if each.kind != "leak"]
    diverging = [each for each in others if each.kind == "diverging"]
    if flaw := _identical_units(run) or _only_straight_lines(run, source):
        return [*leaks, *diverging, flaw]
    if not others and (short := _far_from_the_shape(run, source)):
        return [short]
    if others and others[0].kind in ("no-signal", "ignored-class") and run.batches < _EARLY_UPDATES:
        evidence = f"The weights have had only {counted(run.batches, 'update')}."
        return [*leaks, Lesson("undertrained", "It is too early to tell.", evidence, *_more_training(run))]
    return [*leaks, *others[:1], *(each for each in others[1:] if each.kind not in ("no-signal", "ignored-class"))]


def blown_up(run: Run) -> Lesson:
    """For a run that had to be given up."""
    evidence = f"In epoch {run.training.epochs_done + 1:,}, its numbers grew past what a computer can hold."
    return Lesson("diverging", "Training diverged, so the run has been reset.", evidence, *_lower_rate(run))


def _findings(run: Run) -> list[Finding]:
    data, history = run.data, run.training.history if run.test else History(run.training.history.train_loss)
    found: list[Finding | None] = [data.leak]
    found += network_findings(
        run.net, history, *run.train, run.test, classes=data.classes if data.classes and not run.one_hot else None,
        watched="test", first_loss=run.first_losses[0], updates=run.batches,
    )  # fmt: skip
    if run.one_hot:  # Only the playground knows that this loss is being used for classes.
        x, y = run.test or run.train
        found.append(ignored_class(y.argmax(axis=1), run.net.predict(x, threads=1).argmax(axis=1), data.classes))
    return causes_first(found)


def _identical_units(run: Run) -> Lesson | None:
    weights = run.net.parameters[f"{run.dense[0]}.weight"]
    if run.choices.start != "All zero" or not run.choices.hidden or np.ptp(weights, axis=1).any():
        return None
    if weights.shape[1] == 1 and weights.any():
        return None
    return Lesson(
        "identical-units",
        "The weights all started at zero, so the units cannot become different.",
        "Units that start alike get the same gradient, and so stay alike at any rate.",
        "Start from random weights.",
        [Fix("Start from He weights", {"start": "He"})],
    )


def _only_straight_lines(run: Run, source: Selection) -> Lesson | None:
    """Only of the shapes is it known that what a straight line misses is more than noise."""
    if run.choices.hidden or source.key not in (*SHAPES, "drawn"):
        return None
    rows = run.data.split.train[sample_rows(len(run.data.split.train), _JUDGED_ROWS)]
    x, y = np.column_stack([run.data.x[rows], np.ones(len(rows))]), run.data.y[rows]
    y = np.eye(len(run.data.classes))[y] if run.data.classes else y
    left, whole = ((y - x @ np.linalg.lstsq(x, y)[0]) ** 2).sum(), ((y - y.mean(axis=0)) ** 2).sum()
    solved = run.data.classes and _training_accuracy(run) > _SOLVED
    if solved or not left > _STRAIGHT_ENOUGH * whole > 0:
        return None
    return Lesson(
        "too-simple",
        "With no hidden layer, the network can only draw straight lines.",
        f"The best straight fit explains {max(1 - left / whole, 0):.0%} of these answers, however long it trains.",
        "Hidden units can bend the line.",
        [Fix("Add two hidden layers", {"hidden": [8, 8]})],
    )


def _far_from_the_shape(run: Run, source: Selection) -> Lesson | None:
    """With little noise, nearly every row of a shape can be got right, even where the loss has paused."""
    if source.key not in SHAPES or source.noise > _LITTLE_NOISE or not run.data.classes:
        return None
    if (right := _training_accuracy(run)) > _SOLVED:
        return None
    remedy = _more_training(run) if run.batches < 5 * _EARLY_UPDATES else _more_room(run, "the shape needs more time")
    evidence = f"It gets only {right:.0%} of its own training rows right."
    return Lesson("undertrained", "The network has not learned this shape yet.", evidence, *remedy)


def _training_accuracy(run: Run) -> float:
    rows = run.data.split.train[sample_rows(len(run.data.split.train), _JUDGED_ROWS)]
    return float(np.mean(run.net.predict(run.data.x[rows], threads=1).argmax(axis=1) == run.data.y[rows]))


_Remedy = tuple[str, list[Fix]]


def _advised(finding: Finding, run: Run, source: Selection) -> Lesson:
    match finding.kind:
        case "leak":
            fixes = [Fix(f"Leave out {name}", leave_out=name) for name in finding.columns]
            remedy = finding.remedy.text, fixes
        case "diverging":
            remedy = _lower_rate(run)
        case "dead-units":
            remedy = _revive(run)
        case "overfitting":
            remedy = _generalise(run, source)
        case "vanishing-gradients":
            remedy = _strengthen(run)
        case "undertrained":
            remedy = _more_training(run)
        case "ignored-class":
            remedy = _more_room(run, "that class needs more rows")
        case _:
            remedy = _more_room(run, "these inputs may not hold the answer")
    return Lesson(finding.kind, finding.summary, finding.evidence, *remedy)


def _usual_rate(run: Run) -> float:
    return _USUAL_RATES.get(run.choices.optimizer, _USUAL_ADAPTIVE_RATE)


def _highest_rate(run: Run) -> float:
    return max(change.choices.rate for change in run.ran)


def _lower_rate(run: Run) -> _Remedy:
    rate = float(f"{min(_highest_rate(run) / 10, _usual_rate(run), run.choices.rate):.1g}")
    advice = "Lower the rate, and start again: the weights that it has thrown out do not come back."
    return advice, [Fix(f"Start again at rate {rate:g}", {"rate": rate})]


def _revive(run: Run) -> _Remedy:
    leaky = [Fix("Use LeakyReLU", {"activation": "LeakyReLU"})]
    if _highest_rate(run) <= _usual_rate(run):
        return "LeakyReLU is nowhere flat, so its units cannot die.", leaky
    advice = "Too high a rate killed them. A dead unit gets no gradient, so start again with a lower one."
    return advice, _lower_rate(run)[1] + (leaky if run.choices.activation == "ReLU" else [])


def _generalise(run: Run, source: Selection) -> _Remedy:
    cures, fixes, losses = [], [], run.training.history.validation_loss
    if source.key in SHAPES and source.rows < _PLENTY_OF_POINTS:
        cures.append("give it more rows")
        fixes.append(Fix(f"Use {_PLENTY_OF_POINTS:,} points", rows=_PLENTY_OF_POINTS))
    best = int(np.argmin(losses)) + 1
    if losses[best - 1] < 0.8 * min(losses[-1], run.first_losses[1] or 0):
        cures.append("stop where the test loss was lowest")
        fixes.append(Fix(f"Stop at epoch {best:,}", {"stop_at": best}))
    if not fixes and run.choices.weight_decay < limits.MOST_DECAY:
        decay = 0.3 if run.choices.weight_decay < 0.3 else limits.MOST_DECAY
        cures.append("keep the weights small")
        fixes.append(Fix(f"Use weight decay {decay:g}", {"weight_decay": decay}))
    if not fixes and run.choices.hidden:
        cures.append("use a smaller network")
        fixes.append(Fix("Remove a layer", {"hidden": run.choices.hidden[:-1]}))
    return f"{', or '.join(cures or ['it needs more rows']).capitalize()}.", fixes


def _strengthen(run: Run) -> _Remedy:
    choices = run.choices
    norm = [Fix("Add batch norm", {"batch_norm": True})] if not choices.batch_norm and choices.batch_size > 1 else []
    if choices.start == "Normal 0.1":
        return "Small weights shrink it at every layer.", [Fix("Start from He weights", {"start": "He"}), *norm]
    if choices.activation in ("Sigmoid", "Tanh"):
        advice = f"{choices.activation}'s slope shrinks it at every layer. ReLU's slope is 1 wherever a unit is on."
        return advice, [Fix("Use ReLU", {"activation": "ReLU"}), *norm]
    fewer = choices.hidden[: len(choices.hidden) // 2]
    return "Each layer shrinks it a little.", [*norm, Fix("Use half the layers", {"hidden": fewer})]


def _more_training(run: Run) -> _Remedy:
    if run.choices.rate > (usual := _usual_rate(run)) / 10:
        return "Train for longer.", [Fix("Keep training")]
    faster = Fix(f"Start again at rate {usual:g}", {"rate": usual})
    return f"The rate is low for {run.choices.optimizer}. Raise it, or train for longer.", [
        faster,
        Fix("Keep training"),
    ]


def _more_room(run: Run, doubt: str) -> _Remedy:
    """For a network that has had its time, and still misses a class or the whole pattern."""
    choices = run.choices
    if choices.dropout >= 0.5 or choices.weight_decay >= 0.1:
        advice = "This much dropout or weight decay can hold a small network back."
        return advice, [Fix("Switch them off", {"dropout": 0, "weight_decay": 0})]
    if choices.rate <= _usual_rate(run) / 10:
        return _more_training(run)
    if choices.rate >= _usual_rate(run) * 10:
        return _lower_rate(run)
    wider = [min(max(2 * width, 8), limits.MOST_UNITS) for width in (*choices.hidden, 0, 0)]
    wider = wider[: max(len(choices.hidden), 2)]
    advice = f"The network may be too small. If a larger one does no better, {doubt}."
    return advice, [Fix("Try a larger network", {"hidden": wider})]
