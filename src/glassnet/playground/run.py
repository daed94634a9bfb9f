"""One network on one dataset, from its starting weights to wherever training has got."""

import time
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from glassnet.compute.memory import Array
from glassnet.errors import InputError
from glassnet.nn.layers import Dense, Layer
from glassnet.nn.losses import SoftmaxCrossEntropy
from glassnet.nn.network import Network
from glassnet.playground import limits
from glassnet.playground.choices import LIVE, Choices
from glassnet.playground.tables.dataset import Dataset

_SLICE_SECONDS = 0.008  # Short enough that a control is felt in the very next frame.


class Change(NamedTuple):
    """The settings from this batch on."""

    batch: int
    choices: Choices


class Run:
    """`changes` starts with the first settings, and is all that is needed to repeat the run."""

    def __init__(self, data: Dataset, choices: Choices) -> None:
        self.data, self.changes = data, [Change(0, choices)]
        dtype = "float32" if data.weights is None else "float64"
        self.net = Network(choices.make_layers(data), choices.make_loss(), choices.seed, data.x.shape[1], dtype)
        if choices.starts_from_lesson(data):
            self.net.parameters["0.weight"] = np.array(data.weights)
        self.dense = [place for place, layer in enumerate(self.net.layers) if isinstance(layer, Dense)]
        """The places of the Dense layers. Number k leads from column k of the diagram to column k + 1."""
        self.widths = [data.x.shape[1], *choices.hidden, data.target.outputs]

        self.y = np.eye(len(data.classes), dtype=np.float32)[data.y] if self.one_hot else data.y
        self.train = self.examples(data.split.train)
        self.test = self.examples(data.split.held_out) if len(data.split.held_out) else None
        self.training = self.net.training(
            *self.train, choices.make_optimizer(), limits.MOST_EPOCHS, choices.batch_size,
            validation=self.test or self.train, threads=1,  # Any validation has each epoch measured with dropout off.
        )  # fmt: skip
        self.first_losses = self.measure()
        self._slice = 1

    @property
    def choices(self) -> Choices:
        return self.changes[-1].choices

    @property
    def ran(self) -> tuple[Change, ...]:
        """The settings that some batch has really used, or before the first batch those that it will use."""
        ends = [*(change.batch for change in self.changes[1:]), self.batches]
        used: list[Change] = []
        for (batch, choices), end in zip(self.changes, ends, strict=True):
            if end > batch and (not used or choices.differences(used[-1].choices) - {"stop_at"}):
                used.append(Change(batch, replace(choices, stop_at=None)))
        return tuple(used) or (Change(0, replace(self.choices, stop_at=None)),)

    @property
    def layers(self) -> list[Layer]:
        """The network's layers, with the dropout rate that is now in use."""
        return self.choices.make_layers(self.data)

    @property
    def one_hot(self) -> bool:
        """Only softmax takes class numbers. Any other loss needs a 0 or a 1 for each output."""
        return bool(self.data.classes) and not isinstance(self.net.loss_function, SoftmaxCrossEntropy)

    @property
    def batches(self) -> int:
        return self.training.batches_done

    @property
    def epochs(self) -> float:
        return self.batches / self.training.batches_per_epoch

    def examples(self, rows: Any) -> tuple[Array, Array]:
        return self.data.x[rows], self.y[rows]

    def retune(self, choices: Choices) -> None:
        """Go on from here with other live settings."""
        before = self.choices
        if not choices.differences(before) <= LIVE:
            raise InputError("Those settings cannot change in the middle of a run.")
        self.changes.append(Change(self.batches, choices))
        if choices.make_optimizer() != before.make_optimizer():
            self.training.optimizer = choices.make_optimizer()
        self.training.set_dropout(choices.dropout)

    def advance_briefly(self, most: int) -> None:
        """Train for a few milliseconds, on at most this many batches."""
        count, began = min(most, self._slice), time.perf_counter()
        self.training.advance(count)
        if count == self._slice:
            self._slice = max(1, int(count * min(4, _SLICE_SECONDS / (time.perf_counter() - began + 1e-9))))

    def measure(self) -> tuple[float, float | None]:
        """The training and the test loss, with dropout off."""
        return self.net.loss(*self.train), self.net.loss(*self.test) if self.test else None


class Replay:
    """Brings a new run to where an earlier one stood, by training it again. A seed always gives the same weights."""

    def __init__(self, run: Run, changes: list[Change], batches: int) -> None:
        self._run, self._changes, self._batches = run, changes, batches

    @property
    def done(self) -> bool:
        return self._run.batches >= self._batches and not self._changes

    def advance_briefly(self) -> None:
        stop = min(self._changes[0].batch, self._batches) if self._changes else self._batches
        if self._run.batches < stop:
            self._run.advance_briefly(stop - self._run.batches)
        elif self._changes:
            self._run.retune(self._changes.pop(0).choices)
