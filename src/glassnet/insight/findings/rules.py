"""The rules behind the findings on losses, layers and classes. Each takes plain numbers, and gives a Finding or None.

Losses are judged against `guessing`, the loss of always answering with the classes' shares or the mean. So no
threshold depends on the target's units or on the number of classes. docs/verdict.md states each rule.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from glassnet.insight.findings.finding import Finding
from glassnet.insight.units import dead_counts, gradient_lengths, stages
from glassnet.model import metrics
from glassnet.nn.history import History
from glassnet.nn.layers import BatchNorm, LayerNorm
from glassnet.nn.network import Network
from glassnet.nn.trace import Trace
from glassnet.notes import Advice, Note, counted
from glassnet.printing import figure, listed

FEWEST_ROWS = 20
"""Fewer rows than this are no evidence."""
FEWEST_STARK_ROWS = 5
"""These are enough to show overfitting, if the training rows are fitted well and these are worse than guessed."""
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
    ranking: float | None = None
    """What `clear_ranking` gives."""


def clear_ranking(truth: np.ndarray, outputs: np.ndarray) -> float | None:
    """The mean AUC of each class against the rest, if it is three standard errors above chance. `truth` is numbers."""
    sizes = np.bincount(truth, minlength=outputs.shape[1])
    present = np.flatnonzero((sizes > 0) & (sizes < len(truth)))
    if not len(present):
        return None
    area = float(
        np.mean([metrics.auc(*metrics.ranked_counts(truth == at, outputs[:, at], None)) or 0 for at in present])
    )
    variances = (len(truth) + 1) / (12 * sizes[present] * (len(truth) - sizes[present]))
    error = np.sqrt(variances.mean() / max(len(present) - 1, 1))  # The last class follows from the others.
    return area if area - 0.5 > 3 * error else None


def diverging(history: History, guessing: float, first_loss: float | None = None) -> Finding | None:
    """`first_loss` is the training loss before any update, if that is known."""
    start = [] if first_loss is None else [first_loss]
    losses = np.array(start + history.train_loss[: history.best_epoch])
    if len(losses) < 2:
        return None
    scale, lowest = guessing if guessing > 0 else losses[0], np.minimum.accumulate(losses)
    risen = losses > np.maximum(1.2 * lowest, lowest + WIDE_GAP * scale)
    span = max(len(losses) // 4, 1)
    stays_up = risen[-span:].mean() >= 1 / 3
    blew_up = (losses > 10 * np.maximum(lowest, scale)).any() and np.median(losses[-span:]) > (1 - CLEAR_GAIN) * scale
    if not (stays_up or blew_up):
        return None
    peak = int((losses - lowest).argmax())
    return Finding(
        "diverging",
        "Training is diverging: its steps overshoot, so the loss rises.",
        f"The training loss rose from {figure(lowest[peak])} to {figure(losses[peak])} in epoch "
        f"{peak + 1 - len(start):,}, and ended at {figure(losses[-1])}.",
        Note("Lower the rate, to a tenth or less, and train again from the start."),
    )


def no_signal(held: HeldOut, *, trained_on: bool = False) -> Finding | None:
    """On rows that it was `trained_on`, a model gains a little even from noise, so more is asked of it."""
    if held.rows < FEWEST_ROWS or not held.guessing > 0 or (held.ranking and not trained_on):
        return None
    # A small gain g varies from row to row by about sqrt(2 g) in log-loss, and 2 sqrt(g) in relative squared error.
    two_standard_errors = (8 if held.classify else 16 * held.guessing) / held.rows
    if held.guessing - held.loss > min(two_standard_errors * (5 if trained_on else 1), CLEAR_GAIN * held.guessing):
        return None
    if held.classify:
        result = f"log-loss is {held.loss:.3f}, and answering with the classes' shares gets {held.guessing:.3f}"
    else:
        result = f"loss is {held.loss / held.guessing:.0%} of that of always answering with the mean"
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
    if not history.train_loss or not guessing > 0 or (held and held.rows < FEWEST_STARK_ROWS):
        return None
    kept = (history.best_epoch or len(history.train_loss)) - 1
    training, evidence = history.train_loss[kept], None
    stark = held is not None and training < guessing / 2 and held.loss > max(held.guessing, 2 * training)
    if held and held.rows < FEWEST_ROWS and not stark:
        return None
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
    if not evidence and held:
        apart = held.loss - training > WIDE_GAP * max(guessing, held.guessing) and held.loss > 2 * training
        too_sure = held.ranking and held.loss > held.guessing and training < (1 - CLEAR_GAIN) * guessing
        if apart or too_sure:
            evidence = f"Its loss is {training:.3g} on the training rows, but {held.loss:.3g} on {held.rows:,} others."
        if evidence and too_sure:
            evidence += f" It ranks those better than chance (AUC {held.ranking:.2f}), but is too sure of its mistakes."
    if not evidence:
        return None
    return Finding(
        "overfitting",
        "The model is overfitting: it has learned its training rows by heart.",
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
        evidence = (
            f"The weights had only {counted(updates, 'update')}, and the {which} loss was lowest at the very end."
        )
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


def can_show_dead_units(trace: Trace) -> bool:
    return len(np.unique(trace.inputs[:, :50], axis=0)) >= max(min(FEWEST_ROWS, len(trace.inputs)), 4)


def dead_units(network: Network, trace: Trace) -> Finding | None:
    counts = dead_counts(network, trace).items()
    dead = [f"{count} of {units} in {name}" for name, (count, units) in counts if count >= DEAD_SHARE * units]
    if not dead or not can_show_dead_units(trace):
        return None
    return Finding(
        "dead-units",
        "Many units are dead: they no longer react to the input.",
        f"These give the same output for all {len(trace.inputs):,} rows tried: {listed(dead)}.",
        Note(_reviving(network)),
    )


def _reviving(network: Network) -> str:
    hidden = stages(network)[:-1]
    if any(not network.parameters[f"{stage.dense}.weight"].any() for stage in hidden):
        return "A layer's weights are all zero, so nothing passes through it. Start from random weights."
    leaky = ", or use LeakyReLU, whose units cannot die" if any(stage.activation == "ReLU" for stage in hidden) else ""
    return f"A rate that is too high is the usual cause. Train again from the start with a lower one{leaky}."


def vanishing_gradients(network: Network, trace: Trace) -> Finding | None:
    lengths = list(gradient_lengths(network, trace).values())
    # A gradient of exactly zero was stopped by dead units, which is another finding.
    if len(lengths) < 2 or not 0 < lengths[0] < VANISHED * lengths[-1]:
        return None
    return Finding(
        "vanishing-gradients",
        "The gradient fades on its way back, so the first layers barely learn.",
        f"It reaches the first layer {figure(round(lengths[-1] / lengths[0]))} times smaller than it leaves the last.",
        Note(_strengthening(network)),
    )


def _strengthening(network: Network) -> str:
    hidden = stages(network)[:-1]
    flat = sorted({stage.activation for stage in hidden} & {"Sigmoid", "Tanh"})
    cures = [f"use ReLU in place of {' and '.join(flat)}" if flat else "start from larger weights"]
    if len(hidden) > 1:
        cures.append("use fewer layers")
    if not any(isinstance(layer, BatchNorm | LayerNorm) for layer in network.layers):
        cures.append("normalise each layer's sums")
    advice = ", or ".join(cures)
    return f"{advice[0].upper()}{advice[1:]}."


def ignored_class(truth: np.ndarray, predicted: np.ndarray, classes: Sequence[str]) -> Finding | None:
    """`truth` and `predicted` are class numbers."""
    has = np.bincount(truth[truth >= 0], minlength=len(classes))
    given = np.bincount(predicted, minlength=len(classes))
    ignored = [at for at in np.argsort(-has) if has[at] >= FEWEST_OF_A_CLASS and given[at] <= IGNORED_SHARE * has[at]]
    if not ignored:
        return None
    lower = "lower the threshold, " if len(classes) == 2 else ""
    names = listed([f'"{classes[at]}"' for at in ignored])
    counts = [
        f'{has[at]:,} are "{classes[at]}", and it predicted that class for {counted(given[at])}' for at in ignored[:3]
    ]
    return Finding(
        "ignored-class",
        f"The model {'almost never' if given[ignored].any() else 'never'} predicts {names}.",
        f"Of {len(truth):,} rows, {'; '.join(counts)}.",
        Note(
            f"Rank rows by their probability, {lower}or collect more such rows.",
            Advice("Or train with {}.", "class_weight", ("balanced",)),
        ),
    )
