"""One row's way through the network and back, read from the engine's own trace."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from glassnet.compute.memory import Array
from glassnet.nn.layers import Arrays, Dropout
from glassnet.nn.network import Network
from glassnet.playground.limits import SHOWN_UNITS
from glassnet.playground.run import Run
from glassnet.playground.steps.probe import Weight, precise_copy, probe


@dataclass(frozen=True)
class Update:
    """What the next batch will do. `memory` holds each of the optimiser's memories, before and after."""

    weights: Arrays
    memory: dict[str, tuple[Arrays, Arrays]]
    number: int


class Walk:
    """`values[p]` goes into layer p, and `slopes[p]` is the gradient of this row's own loss with respect to it.

    A row of the next batch has the dropout that it will have in training. Any other row has none.
    """

    def __init__(self, run: Run, row: int | None) -> None:
        self.run, self.layers = run, run.layers
        places, self.batch_trace = run.training.preview()
        self.batch: list[int] = run.data.split.train[places].tolist()
        reaching = np.abs(self.batch_trace.gradients[run.dense[0]]).sum(axis=1)
        self.row = self.batch[int(reaching.argmax())] if row is None else row  # It has the most to show.
        self.in_batch = self.row in self.batch
        trace = self.batch_trace if self.in_batch else run.net.trace(*run.examples([self.row]))
        at, rows = self.batch.index(self.row) if self.in_batch else 0, len(trace.inputs)

        self.values = [np.float64(1) * values[at] for values in (trace.inputs, *trace.outputs)]
        # A trace holds the gradient of its rows' mean loss, of which each row has a share.
        self.slopes = [np.float64(rows) * slopes[at] for slopes in (trace.input_gradient, *trace.gradients)]
        self.predictions, self.target = trace.predictions[at], trace.targets[at]
        self.loss = run.net.loss_function.forward(self.values[-1][None], self.target[None]).item()
        self.masks = {
            place: self._kept(place) / (1 - layer.rate)
            for place, layer in enumerate(self.layers)
            if isinstance(layer, Dropout) and layer.rate and self.in_batch
        }

    def _kept(self, place: int) -> Array:
        """Dropout silences a unit in both directions. One that is zero in both anyway counts as kept."""
        silenced = (self.values[place] != 0) & (self.values[place + 1] == 0)
        return ~(silenced | (self.slopes[place + 1] != 0) & (self.slopes[place] == 0))

    @cached_property
    def gradients(self) -> Arrays:
        """The gradient of this row's loss for each parameter."""
        return {
            f"{place}.{name}": gradient
            for place, layer in enumerate(self.layers)
            for name, gradient in layer.gradients(
                self.values[place][None], self.slopes[place + 1][None], **self.run.arrays_of(place)
            ).items()
        }

    @cached_property
    def update(self) -> Update:
        training, weights = self.run.training, {}
        done, remembered = training.optimizer_state
        memory: dict[str, tuple[Arrays, Arrays]] = {kind: (dict(arrays), {}) for kind, arrays in remembered.items()}
        for name, gradient in self.batch_trace.parameter_gradients.items():
            before = {kind: arrays[name].astype(np.float64) for kind, arrays in remembered.items()}
            weight = self.run.net.parameters[name].astype(np.float64)
            weights[name], *after = training.optimizer.update(weight, gradient.astype(np.float64), done + 1, **before)
            for kind, values in zip(memory, after, strict=True):
                memory[kind][1][name] = values
        return Update(weights, memory, done + 1)

    @cached_property
    def loss_after_update(self) -> float:
        """With this row's dropout as it was, so that only the weights differ."""
        net = precise_copy(self.run, self.masks)
        for name, weights in self.update.weights.items():
            net.parameters[name] = weights
        return net.loss(*self.run.examples([self.row]))

    @cached_property
    def _precise(self) -> Network:
        return precise_copy(self.run, self.masks)

    def probe(self, weight: Weight) -> dict[str, Any]:
        whose = f"the loss of row {self.run.data.row_number(self.row):,}"
        return probe(self.run, weight, self._precise, self.run.examples([self.row]), whose)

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
