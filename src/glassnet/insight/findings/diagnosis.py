"""What is wrong with a model or a network, worst first. A healthy one has no findings.

`network_findings` needs only NumPy, and is quick enough to call while a network trains.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from glassnet.insight.findings import rules
from glassnet.insight.findings.finding import Finding
from glassnet.insight.findings.leaks import leak
from glassnet.insight.findings.rules import HeldOut
from glassnet.insight.sampling import sample_rows
from glassnet.insight.subject import network_subject
from glassnet.nn.history import History
from glassnet.nn.losses import BinaryCrossEntropy, SoftmaxCrossEntropy
from glassnet.nn.network import Network

if TYPE_CHECKING:
    from glassnet.insight.scored import Scored
    from glassnet.model.fitted import Model

__all__ = ["Finding", "model_findings", "network_findings", "scored_findings"]

_TRACED_ROWS = 512
_LEAK_ROWS = 20_000
_LEAK_CELLS = 1_000_000


def network_findings(
    network: Network,
    history: History | None,
    x: ArrayLike,
    y: ArrayLike,
    validation: tuple[ArrayLike, ArrayLike] | None = None,
    *,
    classes: Sequence[Any] | None = None,
) -> list[Finding]:
    """The findings on a hand-built network. `x` and `y` are its training rows, and `classes` name its outputs."""
    trained = network_subject(network, x, y, classes=classes)
    few = sample_rows(len(trained.matrix), _TRACED_ROWS)
    trace = network.trace(trained.matrix[few], trained.answers[few])
    guess = _targets(network, trained.answers).mean(axis=0, keepdims=True)
    guessing = _guessing_loss(network, guess, trained.answers)

    held, judged = None, trained
    if validation is not None:
        judged = network_subject(network, *validation[:2], classes=classes)
        loss = network.loss(judged.matrix, judged.answers)
        held = HeldOut(loss, _guessing_loss(network, guess, judged.answers), len(judged.matrix), bool(judged.classes))
    found = [
        held and rules.no_signal(held),
        history and rules.overfitting(history, guessing, held),
        history and rules.undertrained(history, guessing),
        rules.dead_units(network, trace),
        rules.vanishing_gradients(network, trace),
        rules.ignored_class(judged.truth, judged.outputs.argmax(axis=1), judged.classes) if judged.classes else None,
    ]
    return [finding for finding in found if isinstance(finding, Finding)]


def model_findings(model: "Model", x: Any, y: Any = None) -> list[Finding]:
    """The findings on a fitted model and some rows. Without labels, only drift can be found."""
    from glassnet.insight.findings.drift import find_drift
    from glassnet.insight.scored import Scored

    if y is None:
        return list(filter(None, [find_drift(model, x)]))
    return scored_findings(Scored.of(model, x, y))


def scored_findings(scored: "Scored") -> list[Finding]:
    """The findings on rows that have been predicted already."""
    from glassnet.insight.findings.drift import find_drift

    model = scored.model
    known = np.flatnonzero(scored.truth >= 0) if model.task == "classify" else np.arange(len(scored.truth))
    few = known[sample_rows(len(known), _TRACED_ROWS)]
    matrix, answers = model.encoding.encode(scored.table.take(few)), model.target.for_network(scored.truth[few])
    kinds = {network.layers: network for network in reversed(model.networks)}.values()  # one of each build
    traces = [(network, network.trace(matrix, answers)) for network in kinds]

    guess, here = _weighted_guess(model), _loss_here(scored)
    held = _remembered(model, guess) if scored.origin == "training" else here
    no_signal = held and rules.no_signal(held)
    if scored.origin in ("training", "validation") and not model.score:  # validation rows flatter a model too
        no_signal = no_signal or rules.no_signal(here, trained_on=True)
    guessing, batches = _loss_of(guess), -(-model.rows // model.settings.batch_size)
    histories = _unsmoothed(model, guess)
    drift = find_drift(model, scored.table) if scored.origin == "other" else None
    alike = _remembered(model, guess) if drift else held  # a high loss on unlike rows is no sign of overfitting
    found = [
        _leak(scored, known),
        drift,
        no_signal,
        _in_most(rules.overfitting(history, guessing, alike) for history in histories),
        _in_most(rules.undertrained(history, guessing, batches * len(history.train_loss)) for history in histories),
        next(filter(None, (rules.dead_units(*traced) for traced in traces)), None),
        next(filter(None, (rules.vanishing_gradients(*traced) for traced in traces)), None),
    ]
    if model.task == "classify":
        classes = [str(label) for label in model.classes]
        found.append(rules.ignored_class(scored.truth[scored.rows], scored.outputs.argmax(axis=1), classes))
    return [finding for finding in found if isinstance(finding, Finding)]


def _in_most(findings: Iterable[Finding | None]) -> Finding | None:
    """A finding counts if it holds for most of a model's networks."""
    every = list(findings)
    found = list(filter(None, every))
    return found[0] if 2 * len(found) > len(every) else None


def _leak(scored: "Scored", known: np.ndarray) -> Finding | None:
    import polars as pl

    from glassnet.data.identifiers import copied_rows
    from glassnet.data.values import MISSING

    encoding = scored.model.encoding
    rows = known[sample_rows(len(known), int(np.clip(_LEAK_CELLS // max(len(encoding.columns), 1), 500, _LEAK_ROWS)))]
    columns = encoding.read(scored.table.take(rows))
    categories = {column.name for column in encoding.category_columns}
    columns |= {name: np.where(columns[name] == MISSING, np.nan, columns[name]) for name in categories}
    if (copies := copied_rows(pl.DataFrame(columns))) is not None:  # any column would find a row's copy
        first = np.unique(copies, return_index=True)[1]
        columns, rows = {name: column[first] for name, column in columns.items()}, rows[first]
    return leak(columns, scored.truth[rows], categories)


def _class_weights(model: "Model") -> np.ndarray:
    return np.array(getattr(model.target, "weights", None) or np.ones(model.target.outputs))


def _weighted_guess(model: "Model") -> np.ndarray | None:
    """The classes' shares as training felt them. Class weights move the probabilities on purpose."""
    if model.task != "classify":
        return None
    shares = model.target.guess * _class_weights(model)
    return shares / shares.sum()


def _loss_of(guess: np.ndarray | None) -> float:
    """The loss of guessing on the training rows. A quantity is standardised, so there it is 1."""
    return 1.0 if guess is None else float(-np.sum(guess * np.log(np.maximum(guess, 1e-15))))


def _unsmoothed(model: "Model", guess: np.ndarray | None) -> list[History]:
    """Label smoothing lifts the recorded losses. Stretch them back, so that perfect is 0 and guessing is as usual."""
    smoothing = getattr(model.networks[0].loss_function, "smoothing", 0)
    if guess is None or not smoothing:
        return model.histories
    certain = np.arange(len(guess)) == 0
    perfect, guessing = (_loss_of((1 - smoothing) * shares + smoothing / len(guess)) for shares in (certain, guess))

    def stretched(losses: list[float]) -> list[float]:
        return [max(loss - perfect, 0) * _loss_of(guess) / max(guessing - perfect, 1e-9) for loss in losses]

    return [
        replace(history, train_loss=stretched(history.train_loss), validation_loss=stretched(history.validation_loss))
        for history in model.histories
    ]


def _loss_here(scored: "Scored") -> HeldOut:
    """The loss on the scored rows, in the units of the networks' own loss."""
    model, truth, guess = scored.model, scored.truth[scored.rows], _weighted_guess(scored.model)
    if guess is None:
        spread = np.maximum(getattr(model.target, "spread", 1), 1e-300)
        losses = [np.mean(((said - truth) / spread) ** 2) for said in (scored.outputs, model.target.guess)]
        return HeldOut(float(losses[0]), float(losses[1]), len(truth), False)
    rows = np.flatnonzero(truth >= 0)
    weights = np.maximum(_class_weights(model)[truth[rows]], 1e-12)
    chances = (scored.outputs[rows, truth[rows]], guess[truth[rows]])
    losses = [np.average(-np.log(np.maximum(chance, 1e-15)), weights=weights) for chance in chances]
    return HeldOut(float(losses[0]), float(losses[1]), len(rows), True)


def _remembered(model: "Model", guess: np.ndarray | None) -> HeldOut | None:
    """What the model remembers of held-out rows: its score from `glassnet train`, or else its validation losses."""
    score = model.score
    if score and guess is None:
        spread = max(float(np.mean(getattr(model.target, "spread", 1))), 1e-300)
        loss, guessing = (((metrics.get("rmse") or 0) / spread) ** 2 for metrics in (score.metrics, score.guessing))
        return HeldOut(loss, guessing, score.rows, False)
    if score and np.ptp(_class_weights(model)) == 0:
        return HeldOut(score.metrics.get("log_loss") or 0, score.guessing.get("log_loss") or 0, score.rows, True)
    kept = [
        h.validation_loss[(h.best_epoch or 0) - 1]
        for h in _unsmoothed(model, guess)
        if len(h.validation_loss) == len(h.train_loss) > 0
    ]
    if not kept:
        return None
    return HeldOut(float(np.mean(kept)), _loss_of(guess), model.rows // 5, guess is not None)


def _targets(network: Network, answers: np.ndarray) -> np.ndarray:
    return np.eye(network.widths[-1])[answers] if answers.ndim == 1 else answers


def _guessing_loss(network: Network, guess: np.ndarray, answers: np.ndarray) -> float:
    """The network's own loss, for scores that always mean `guess`."""
    loss, scores, chances = network.loss_function, guess, np.clip(guess, 1e-9, 1 - 1e-9)
    if isinstance(loss, SoftmaxCrossEntropy):
        scores = np.log(chances)
    elif isinstance(loss, BinaryCrossEntropy):
        scores = np.log(chances / (1 - chances))
    targets = _targets(network, answers)
    return float(np.mean(loss.forward(np.broadcast_to(scores, targets.shape), targets)))
