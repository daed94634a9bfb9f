"""What is wrong with a hand-built network, causes first. It needs only NumPy, and is quick enough while one trains."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from glassnet.insight.findings import rules
from glassnet.insight.findings.finding import Finding, causes_first
from glassnet.insight.findings.rules import TRACED_ROWS, HeldOut
from glassnet.insight.sampling import sample_rows
from glassnet.insight.subject import network_subject
from glassnet.nn.history import History
from glassnet.nn.losses import BinaryCrossEntropy, Poisson, SoftmaxCrossEntropy
from glassnet.nn.network import Network


def network_findings(
    network: Network,
    history: History | None,
    x: ArrayLike,
    y: ArrayLike,
    validation: tuple[ArrayLike, ArrayLike] | None = None,
    *,
    classes: Sequence[Any] | None = None,
    watched: str = "validation",
    first_loss: float | None = None,
    updates: int | None = None,
) -> list[Finding]:
    """`x` and `y` are the training rows, `classes` name the outputs, and `watched` names the validation rows.

    `first_loss`, the training loss before any update, and the number of `updates` help to judge a short run.
    """
    trained = network_subject(network, x, y, classes=classes)
    few = sample_rows(len(trained.matrix), TRACED_ROWS)
    trace = network.trace(trained.matrix[few], trained.answers[few])
    guess = _targets(network, trained.answers).mean(axis=0, keepdims=True)
    guessing = _guessing_loss(network, guess, trained.answers)

    held, judged = None, trained
    if validation is not None:
        judged = network_subject(network, *validation[:2], classes=classes)
        loss = network.loss(judged.matrix, judged.answers)
        ranking = rules.clear_ranking(judged.truth, judged.outputs) if judged.classes else None
        guessed = _guessing_loss(network, guess, judged.answers)
        held = HeldOut(loss, guessed, len(judged.matrix), bool(judged.classes), ranking)
    found = [
        history and rules.diverging(history, guessing, first_loss),
        held and rules.no_signal(held),
        history and rules.overfitting(history, guessing, held, watched),
        history and rules.undertrained(history, guessing, updates, watched),
        rules.dead_units(network, trace),
        rules.vanishing_gradients(network, trace),
        rules.ignored_class(judged.truth, judged.outputs.argmax(axis=1), judged.classes) if judged.classes else None,
    ]
    return causes_first(found)


def _targets(network: Network, answers: np.ndarray) -> np.ndarray:
    return np.eye(network.widths[-1])[answers] if answers.ndim == 1 else answers


def _guessing_loss(network: Network, guess: np.ndarray, answers: np.ndarray) -> float:
    """The network's own loss, for scores that always mean `guess`."""
    loss, scores, chances = network.loss_function, guess, np.clip(guess, 1e-9, 1 - 1e-9)
    if isinstance(loss, SoftmaxCrossEntropy):
        scores = np.log(chances)
    elif isinstance(loss, BinaryCrossEntropy):
        scores = np.log(chances / (1 - chances))
    elif isinstance(loss, Poisson):
        scores = np.log(np.maximum(guess, 1e-9))
    targets = _targets(network, answers)
    return float(np.mean(loss.forward(np.broadcast_to(scores, targets.shape), targets)))
