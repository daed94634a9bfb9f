"""The layers. Each formula is plain NumPy, and is also what gets compiled: there is no second copy.

Throughout, `x` is (rows, inputs), and `dy` is the gradient of the loss with respect to the layer's output.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from glassnet.compute.memory import Array
from glassnet.errors import InputError
from glassnet.nn.component import Component, require_count, require_number

MAX_WIDTH = 1_000_000
MAX_PARAMETERS = 500_000_000

Arrays = dict[str, Array]


class Layer(Component):
    """Subclass this and write `forward` and `backward` in NumPy. For parameters, add `start` and `gradients`.

    The network owns the arrays, and passes them by name:

    >>> class Shift(Layer):
    ...     def start(self, inputs, rng):
    ...         return {"offset": np.zeros(inputs)}
    ...     def forward(self, x, offset):
    ...         return x + offset
    ...     def backward(self, x, dy, offset):
    ...         return dy
    ...     def gradients(self, x, dy, offset):
    ...         return {"offset": dy.sum(axis=0)}
    """

    #: A noisy layer acts only in training. It is also passed `noise`: numbers in [0, 1), shaped like `x`.
    noisy: ClassVar[bool] = False

    def start(self, inputs: int, rng: np.random.Generator) -> Arrays:
        """The parameters that training moves, at their starting values."""
        return {}

    def measure(self, x: Array) -> Arrays:
        """Arrays that are taken from the training rows in the first `fit`, and then stay fixed."""
        return {}

    def reads(self, inputs: int) -> int:
        """How many leading columns the layer acts on. The others pass by it, and follow its own output."""
        return inputs

    def forward(self, x: Array, *arrays: Any, **named: Any) -> Array:
        """The output."""
        raise InputError(f"{type(self).__name__} needs a forward(self, x) method.")

    def backward(self, x: Array, dy: Array, *arrays: Any, **named: Any) -> Array:
        """The gradient of the loss with respect to `x`."""
        raise InputError(f"{type(self).__name__} needs a backward(self, x, dy) method.")

    def gradients(self, x: Array, dy: Array, *arrays: Any, **named: Any) -> Arrays:
        """The gradient of the loss with respect to each parameter."""
        return {}


@dataclass(frozen=True)
class Dense(Layer):
    """Every output is a weighted sum of the inputs, plus a bias.

    `init` is "he" (deviation sqrt(2 / inputs), for ReLU), "xavier" (sqrt(2 / (inputs + width)), for tanh), or
    "normal", which draws the biases as well as the weights from `deviation` x N(0, 1).
    """

    width: int
    bias: bool = True
    init: str = "he"
    deviation: float = 0.1

    def __post_init__(self) -> None:
        require_count("A Dense layer's width", self.width, most=MAX_WIDTH)
        require_number("deviation", self.deviation)
        if self.init not in ("he", "xavier", "normal"):
            raise InputError(f'init must be "he", "xavier" or "normal", not {self.init!r}.')

    def start(self, inputs: int, rng: np.random.Generator) -> Arrays:
        deviations = {"he": (2 / inputs) ** 0.5, "xavier": (2 / (inputs + self.width)) ** 0.5, "normal": self.deviation}
        weight = deviations[self.init] * rng.standard_normal((inputs, self.width), np.float32)
        bias = self.deviation * rng.standard_normal(self.width) if self.init == "normal" else np.zeros(self.width)
        return {"weight": weight, "bias": bias} if self.bias else {"weight": weight}

    def forward(self, x: Array, weight: Array, bias: Any = 0) -> Array:
        return x @ weight + bias

    def backward(self, x: Array, dy: Array, weight: Array, bias: Any = 0) -> Array:
        return dy @ weight.T

    def gradients(self, x: Array, dy: Array, weight: Array, bias: Any = 0) -> Arrays:
        return {"weight": x.T @ dy, "bias": dy.sum(axis=0)}


@dataclass(frozen=True)
class Dropout(Layer):
    """In training, silences a random share of the values and scales up the rest, so predicting needs no correction."""

    rate: float
    noisy: ClassVar[bool] = True

    def __post_init__(self) -> None:
        require_number("The dropout rate", self.rate, below=1)

    def forward(self, x: Array, noise: Array) -> Array:
        return np.where(noise < self.rate, 0, x / (1 - self.rate))

    def backward(self, x: Array, dy: Array, noise: Array) -> Array:
        return np.where(noise < self.rate, 0, dy / (1 - self.rate))


@dataclass(frozen=True)
class Standardize(Layer):
    """Gives each column mean 0 and deviation 1, by a scaling that is learned in the first `fit` and then kept.

    As the first layer it works in float64, so that large, close values such as Unix times stay apart.
    """

    def measure(self, x: Array) -> Arrays:
        varies = x.max(axis=0) > x.min(axis=0)
        return {"mean": x.mean(axis=0), "deviation": np.where(varies, x.std(axis=0), 1)}

    def forward(self, x: Array, mean: Array, deviation: Array) -> Array:
        return (x - mean) / deviation

    def backward(self, x: Array, dy: Array, mean: Array, deviation: Array) -> Array:
        return dy / deviation


@dataclass(frozen=True)
class LayerNorm(Layer):
    """Gives each row mean 0 and deviation 1, then a learned gain and bias."""

    epsilon: float = 1e-5

    def __post_init__(self) -> None:
        require_number("epsilon", self.epsilon, zero=False)

    def start(self, inputs: int, rng: np.random.Generator) -> Arrays:
        return {"gain": np.ones(inputs), "bias": np.zeros(inputs)}

    def _normalise(self, x: Array) -> tuple[Array, Array]:
        centred = x - _row_mean(x)
        scale = 1 / np.sqrt(_row_mean(centred**2) + self.epsilon)
        return centred * scale, scale

    def forward(self, x: Array, gain: Array, bias: Array) -> Array:
        z, _ = self._normalise(x)
        return z * gain + bias

    def backward(self, x: Array, dy: Array, gain: Array, bias: Array) -> Array:
        z, scale = self._normalise(x)
        dz = dy * gain
        return (dz - _row_mean(dz) - z * _row_mean(dz * z)) * scale

    def gradients(self, x: Array, dy: Array, gain: Array, bias: Array) -> Arrays:
        z, _ = self._normalise(x)
        return {"gain": (dy * z).sum(axis=0), "bias": dy.sum(axis=0)}


@dataclass(frozen=True)
class Scale(Layer):
    """One learned gain for each column: a soft way to switch useless inputs off."""

    def start(self, inputs: int, rng: np.random.Generator) -> Arrays:
        return {"gain": np.ones(inputs)}

    def forward(self, x: Array, gain: Array) -> Array:
        return x * gain

    def backward(self, x: Array, dy: Array, gain: Array) -> Array:
        return dy * gain

    def gradients(self, x: Array, dy: Array, gain: Array) -> Arrays:
        return {"gain": (dy * x).sum(axis=0)}


def _row_mean(x: Array) -> Array:
    return x.mean(axis=1, keepdims=True)
