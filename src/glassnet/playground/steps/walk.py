"""One row's way through the network and back, with the batch and the dropout that the engine has next."""

import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from glassnet.compute.memory import Array
from glassnet.nn.layers import Arrays, BatchNorm, Dropout
from glassnet.playground.limits import SHOWN_UNITS
from glassnet.playground.run import Run
from glassnet.playground.steps.exact import ExactRow
from glassnet.playground.steps.probe import Weight, probe


@dataclass(frozen=True)
class Update:
    """What the next batch will do. `memory` holds each of the optimiser's memories, before and after."""

    weights: Arrays
    memory: dict[str, tuple[Arrays, Arrays]]
    number: int


class Walk:
    """`values[p]` goes into layer p, and `slopes[p]` is the gradient of this row's own loss with respect to it.

    A row of the next batch has the dropout that it will have in training, and that batch's mean and variance.
    Any other row is treated as in predicting. All is worked out in float64, so that tiny gradients agree too.
    """

    def __init__(self, run: Run, row: int | None) -> None:
        self.run, self.layers = run, run.layers
        places, self.batch_trace = run.training.preview()
        self.batch: list[int] = run.data.split.train[places].tolist()
        reaching = np.abs(self.batch_trace.gradients[run.dense[0]]).sum(axis=1)
        self.row = self.batch[int(reaching.argmax())] if row is None else row  # It has the most to show.
        self.in_batch = self.row in self.batch
        self.mixed = self.in_batch and any(isinstance(layer, BatchNorm) for layer in self.layers)
        """Whether the batch's other rows have a part in this row's loss."""
        self.rows = self.batch if self.mixed else [self.row]
        masks = {
            place: self._kept(place)[[*map(self.batch.index, self.rows)]] / (1 - layer.rate)
            for place, layer in enumerate(self.layers)
            if isinstance(layer, Dropout) and layer.rate and self.in_batch
        }
        at, self.target = self.rows.index(self.row), run.net.trace(*run.examples([self.row])).targets[0]
        self.exact = ExactRow(run, run.data.x[self.rows], at, self.target, masks, training=self.mixed)

        self.batch_values, (self.batch_slopes, self.gradients) = self.exact.values(), self.exact.backward()
        self.values, self.slopes = ([each[at] for each in rows] for rows in (self.batch_values, self.batch_slopes))
        self.masks = {place: mask[at] for place, mask in masks.items()}
        self.predictions, self.loss = run.net.loss_function.predict(self.values[-1][None])[0], self.exact.loss()

    def _kept(self, place: int) -> Array:
        """Dropout silences a unit in both directions. One that is zero in both anyway counts as kept."""
        x, y, dx, dy = self.batch_trace.passages[str(place)]
        return ~((x != 0) & (y == 0) | (dy != 0) & (dx == 0))

    @cached_property
    def update(self) -> Update:
        training, weights = self.run.training, {}
        done, remembered = training.optimizer_state
        memory: dict[str, tuple[Arrays, Arrays]] = {kind: (dict(arrays), {}) for kind, arrays in remembered.items()}
        for name, gradient in self.batch_trace.parameter_gradients.items():
            before = training.optimizer.memory | {
                kind: each[name].astype(np.float64) for kind, each in remembered.items()
            }
            weight = self.run.net.parameters[name].astype(np.float64)
            weights[name], *after = training.optimizer.update(weight, gradient.astype(np.float64), done + 1, **before)
            for kind, values in zip(memory, after, strict=False):
                memory[kind][1][name] = values
        return Update(weights, memory, done + 1)

    @cached_property
    def after_update(self) -> ExactRow:
        """With this row's dropout as it was, so that only the weights differ."""
        after = copy.copy(self.exact)
        after.parameters = self.exact.parameters | self.update.weights
        return after

    def probe(self, weight: Weight) -> dict[str, Any]:
        return probe(self.run, weight, self.exact, (), f"the loss of row {self.run.data.row_number(self.row):,}")

    def liveliest_unit(self, column: int) -> int:
        """A unit whose numbers make a good example: the right answer, or the one that the loss depends on most."""
        if column == len(self.run.dense):
            return int(self.target.argmax())
        place = self.run.dense[column]
        return int(np.abs(self.values[place] * self.slopes[place])[:SHOWN_UNITS].argmax())

    def liveliest_weight(self, layer: int, unit: int) -> Weight:
        return Weight(
            layer, int(np.abs(self.gradients[f"{self.run.dense[layer]}.weight"][:SHOWN_UNITS, unit]).argmax()), unit
        )
