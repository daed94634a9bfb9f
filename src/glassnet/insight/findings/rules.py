"""The rules behind the findings on losses, layers and classes. Each takes plain numbers, and gives a Finding or None.

Losses are judged against `guessing`, the loss of always answering with the classes' shares or the mean. So no
threshold depends on the target's units or on the number of classes. docs/seeing-inside.md states each rule.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from glassnet.insight.findings.finding import Finding
from glassnet.insight.units import dead_counts, gradient_lengths
from glassnet.nn.history import History
from glassnet.nn.network import Network
from glassnet.nn.trace import Trace
from glassnet.notes import Advice, Note
from glassnet.printing import figure, listed

FEWEST_ROWS = 20
"""Fewer rows than this are no evidence."""
TRACED_ROWS = 512
CLEAR_GAIN = 0.05
WIDE_GAP = 0.25
DEAD_SHARE = 0.5
VANISHED = 0.01
FEW_UPDATES = 100
FEWEST_OF_A_CLASS = 5
IGNORED_SHARE = 0.05


class HeldOut(NamedTuple):
    """The mean loss on rows that were not trained on, and the loss of guessing on them."""

    loss: float
    guessing: float
    rows: int
    classify: bool


def no_signal(held: HeldOut, *, trained_on: bool = False) -> Finding | None:
    """On rows that it was `trained_on`, a model gains a little even from noise, so more is asked of it."""
    if held.rows < FEWEST_ROWS or not held.guessing > 0:
        return None
    # A small gain g varies from row to row by about sqrt(2 g) in log-loss, and 2 sqrt(g) in relative squared error.
    two_standard_errors = (8 if held.classify else 16 * held.guessing) / held.rows
    if held.guessing - held.loss > min(two_standard_errors * (5 if trained_on else 1), CLEAR_GAIN * held.guessing):
        return None
    if held.classify:
        result = f"log-loss is {held.loss:.3f}, and answering with the classes' shares gets {held.guessing:.3f}"
    else:
        result = f"squared error is {held.loss / held.guessing:.0%} of that of always answering with the mean"
    return Finding(
        "no-signal",
        "The model does no better than guessing.",
        f"On {held.rows:,} rows that it {'trained' if trained_on else 'did not train'} on, its {result}.",
        Note(
            "Check that the target is the right column and that its rows line up. Unless another finding explains it, "
            "these columns may not hold the answer: add others, or more rows."
        ),
    )


def overfitting(
    history: History, guessing: float, held: HeldOut | None = None, watched: str = "validation"
) -> Finding | None:
    """`watched` is what the user calls the rows of the history's validation loss."""
    if not history.train_loss or not guessing > 0 or (held and held.rows < FEWEST_ROWS):
        return None
    kept = (history.best_epoch or len(history.train_loss)) - 1
    training, evidence = history.train_loss[kept], None
    if len(history.validation_loss) > kept:
        validation = np.array(history.validation_loss[: kept + 1])
        best = int(validation.argmin())
        lately = min(validation[-1], float(np.median(validation[-1 - kept // 10 :])))  # one bad epoch is no trend
        if lately - validation[best] > max(CLEAR_GAIN * guessing, 0.2 * validation[best]) and training < min(
            history.train_loss[best], validation[best]
        ):
            evidence = (
                f"The {watched} loss rose from {validation[best]:.3g} in epoch {best + 1:,} to {validation[-1]:.3g}, "
                f"while the training loss fell to {training:.3g}."
            )
    if (
        not evidence
        and held
        and held.loss - training > WIDE_GAP * max(guessing, held.guessing)
        and held.loss > 2 * training
    ):
        evidence = f"Its loss is {training:.3g} on the training rows, but {held.loss:.3g} on {held.rows:,} others."
    if not evidence:
        return None
    return Finding(
        "overfitting",
        "The model has learned its training rows by heart.",
        evidence,
        Note("Try fewer epochs, dropout, weight decay, a smaller network or more rows."),
    )


def undertrained(
    history: History, guessing: float, updates: int | None = None, watched: str = "validation"
) -> Finding | None:
    """`updates` is how many batches the run had, if that is known."""
    losses = np.array(history.validation_loss or history.train_loss)
    if not len(losses) or not guessing > 0:
        return None
    span = max(len(losses) // 4, 1)
    which = watched if history.validation_loss else "training"
    improving = losses.argmin() >= len(losses) - span
    evidence = None
    if len(losses) > 1 and improving:
        steps = np.diff(losses[-1 - span :])
        early, late = losses[0] - losses[span], -steps.sum()
        steady = late > 3 * steps.std() * span**0.5
        # Either it still falls fast, or it crawls along a line that has not begun to level off.
        if (steady and late > max(0.03 * guessing, 0.05 * losses[-1])) or (
            steady and span > 1 and late > early / 2 and losses[-1] > guessing / 2
        ):
            evidence = (
                f"The {which} loss was still falling at the end: from {figure(losses[-1 - span])} to "
                f"{figure(losses[-1])} over the last {span:,} of {len(losses):,} epochs."
            )
    if not evidence and improving and updates is not None and updates < FEW_UPDATES and losses[-1] > 0.1 * guessing:
        evidence = f"The weights were updated only {updates} times, and the {which} loss was lowest at the very end."
    if not evidence and min(history.train_loss) > 1.1 * guessing:
        evidence = f"The training loss stayed above {min(history.train_loss):.3g}; guessing gets {guessing:.3g}."
    if not evidence:
        return None
    return Finding(
        "undertrained",
        "Training stopped before the model had learned what it can.",
        evidence,
        Note("Train for more epochs. If the loss falls slowly, raise the rate; if it jumps about, lower it."),
    )


def dead_units(network: Network, trace: Trace) -> Finding | None:
    counts = dead_counts(network, trace).items()
    dead = [f"{count} of {units} in {name}" for name, (count, units) in counts if count >= DEAD_SHARE * units]
    if (
        not dead
        or len(np.unique(trace.inputs[:, :50], axis=0)) < min(FEWEST_ROWS, len(trace.inputs))
        or len(trace.inputs) < 4
    ):
        return None
    return Finding(
        "dead-units",
        "Many units are dead: they no longer react to the input.",
        f"These give the same output for all {len(trace.inputs):,} rows tried: {listed(dead)}.",
        Note("A rate that is too high is the usual cause. Lower it, or use LeakyReLU, whose units cannot die."),
    )


def vanishing_gradients(network: Network, trace: Trace) -> Finding | None:
    lengths = list(gradient_lengths(network, trace).values())
    # A gradient of exactly zero was stopped by dead units, which is another finding.
    if len(lengths) < 2 or not 0 < lengths[0] < VANISHED * lengths[-1]:
        return None
    return Finding(
        "vanishing-gradients",
        "The gradient fades on its way back, so the first layers barely learn.",
        f"It reaches the first layer {figure(round(lengths[-1] / lengths[0]))} times smaller than it leaves the last.",
        Note("Use ReLU in place of sigmoid or tanh, or fewer layers, or add LayerNorm."),
    )


def ignored_class(truth: np.ndarray, predicted: np.ndarray, classes: Sequence[str]) -> Finding | None:
    """`truth` and `predicted` are class numbers."""
    has = np.bincount(truth[truth >= 0], minlength=len(classes))
    given = np.bincount(predicted, minlength=len(classes))
    ignored = [at for at in np.argsort(-has) if has[at] >= FEWEST_OF_A_CLASS and given[at] <= IGNORED_SHARE * has[at]]
    if not ignored:
        return None
    lower = "lower the threshold, " if len(classes) == 2 else ""
    names = listed([f'"{classes[at]}"' for at in ignored])
    counts = [f'"{classes[at]}" is right for {has[at]:,} and predicted for {given[at] or "none"}' for at in ignored[:3]]
    return Finding(
        "ignored-class",
        f"The model {'almost never' if given[ignored].any() else 'never'} predicts {names}.",
        f"Of {len(truth):,} rows, {'; '.join(counts)}.",
        Note(
            f"Rank rows by their probability, {lower}or collect more such rows.",
            Advice("Or train with {}.", "class_weight", ("balanced",)),
        ),
    )
