"""One row's loss and its gradients in float64, by the layers' own NumPy methods."""

import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np

from glassnet.compute.memory import Array
from glassnet.nn.layers import Arrays, Dropout
from glassnet.playground.run import Run


class ExactRow:
    """The row is number `at` of the rows `x`. The others matter only to batch norm, and only in `training`.

    `masks` are the Dropout layers' factors, by place. They are held still, so the loss depends on the weights alone.
    """

    def __init__(self, run: Run, x: Array, at: int, target: Array, masks: Mapping[int, Array], training: bool) -> None:
        self.layers, self.loss_function = run.layers, run.net.loss_function
        self.parameters = {name: array.astype(np.float64) for name, array in run.net.arrays().items()}
        self.x, self.target = x.astype(np.float64), target.astype(np.float64)[None]
        self.at, self.masks, self.training = at, masks, training

    def arrays_of(self, place: int) -> Arrays:
        """One layer's arrays, under the names that its methods use."""
        named = ((*name.partition("."), array) for name, array in self.parameters.items())
        return {name: array for layer, _, name, array in named if layer == str(place)}

    def values(self) -> list[Array]:
        """What goes into each layer, and last the scores."""
        values = [self.x]
        for place in range(len(self.layers)):
            values.append(self._call(place, "forward", values[-1]))
        return values

    def loss(self) -> float:
        return self.loss_function.forward(self.values()[-1][[self.at]], self.target).item()

    def backward(self) -> tuple[list[Array], Arrays]:
        """The gradient of the loss for each of `values`, and for each parameter."""
        values, gradients = self.values(), dict[str, Array]()
        slopes = [np.zeros_like(values[-1])]
        slopes[0][self.at] = self.loss_function.backward(values[-1][[self.at]], self.target)[0]
        for place in reversed(range(len(self.layers))):
            if not isinstance(self.layers[place], Dropout):
                own = self._call(place, "gradients", values[place], slopes[0])
                gradients |= {f"{place}.{name}": gradient for name, gradient in own.items()}
            slopes.insert(0, self._call(place, "backward", values[place], slopes[0]))
        return slopes, gradients

    def gradients(self) -> Arrays:
        return self.backward()[1]

    def _call(self, place: int, name: str, *given: Array) -> Any:
        if isinstance(self.layers[place], Dropout):
            return given[-1] * self.masks.get(place, 1)
        method, offered = getattr(self.layers[place], name), self.arrays_of(place) | {"training": self.training}
        return method(*given, **{key: offered[key] for key in inspect.signature(method).parameters if key in offered})
