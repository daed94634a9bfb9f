"""The layers. Each formula is plain NumPy, and is also what gets compiled: there is no second copy.

Throughout, `x` is (rows, inputs), and `dy` is the gradient of the loss with respect to the layer's output.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from glassnet.compute.memory import Array
from glassnet.errors import InputError
from glassnet.nn.component import Component, require_count, require_kind, require_number

MAX_LAYERS = 1000
MAX_NESTING = 20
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

    A method that names an argument `training` is told whether this is training or predicting.
    """

    #: A noisy layer acts only in training. It is also passed `noise`: numbers in [0, 1), shaped like `x`.
    noisy: ClassVar[bool] = False

    def start(self, inputs: int, rng: np.random.Generator) -> Arrays:
        """The parameters that training moves, at their starting values."""
        return {}

    def measure(self, x: Array) -> Arrays:
        """Arrays that are taken from the training rows in the first `fit`, and then stay fixed."""
        return {}

    def running(self, inputs: int) -> Arrays:
        """Arrays that `remember` changes as training goes on, at their starting values."""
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

    def remember(self, x: Array, *arrays: Any, **named: Any) -> Arrays:
        """The running arrays after this batch of training."""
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


@dataclass(frozen=True, kw_only=True)
class BatchNorm(Layer):
    """Gives each column mean 0 and deviation 1 over the batch, then a learned gain and bias.

    A prediction must not depend on its neighbours, so it uses running averages of the batches' means and variances.
    Each batch moves those a share `momentum` of the way to its own.
    """

    momentum: float = 0.1
    epsilon: float = 1e-5

    def __post_init__(self) -> None:
        require_number("epsilon", self.epsilon, zero=False)
        if self.momentum != 1:
            require_number("momentum", self.momentum, zero=False, below=1)

    def start(self, inputs: int, rng: np.random.Generator) -> Arrays:
        return {"gain": np.ones(inputs), "bias": np.zeros(inputs)}

    def running(self, inputs: int) -> Arrays:
        return {"mean": np.zeros(inputs), "variance": np.ones(inputs)}

    def _normalise(self, x: Array, mean: Array, variance: Array, training: bool) -> tuple[Array, Array]:
        if training:
            mean, variance = x.mean(axis=0), x.var(axis=0)
        scale = 1 / np.sqrt(variance + self.epsilon)
        return (x - mean) * scale, scale

    def forward(self, x: Array, gain: Array, bias: Array, mean: Array, variance: Array, training: bool) -> Array:
        z, _ = self._normalise(x, mean, variance, training)
        return z * gain + bias

    def backward(self, x: Array, dy: Array, gain: Array, mean: Array, variance: Array, training: bool) -> Array:
        z, scale = self._normalise(x, mean, variance, training)
        if training:  # Each row also moved the mean and the variance, and through them every other row.
            dy = dy - dy.mean(axis=0) - z * (dy * z).mean(axis=0)
        return dy * (gain * scale)

    def gradients(self, x: Array, dy: Array, mean: Array, variance: Array, training: bool) -> Arrays:
        z, _ = self._normalise(x, mean, variance, training)
        return {"gain": (dy * z).sum(axis=0), "bias": dy.sum(axis=0)}

    def remember(self, x: Array, mean: Array, variance: Array) -> Arrays:
        rows = x.shape[0]
        unbiased = x.var(axis=0) * (rows / (rows - 1))
        return {
            "mean": mean + self.momentum * (x.mean(axis=0) - mean),
            "variance": variance + self.momentum * (unbiased - variance),
        }


@dataclass(frozen=True)
class Residual(Layer):
    """Adds to `x` whatever `layers` make of it, which is called the branch. So they need only learn a correction."""

    layers: Sequence[Layer]

    def __post_init__(self) -> None:
        object.__setattr__(self, "layers", require_layers("A Residual's layers", self.layers))
        if type(self).forward is not Residual.forward or type(self).backward is not Residual.backward:
            raise InputError("A Residual only adds. To change its branch, put a layer of your own inside it.")

    def forward(self, x: Array, branch: Array) -> Array:
        return x + branch

    def backward(self, x: Array, dy: Array, through_branch: Array) -> Array:
        """`dy` reaches `x` twice: straight, however deep the branch is, and back through the branch's layers."""
        return dy + through_branch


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


def require_layers(name: str, given: Any) -> tuple[Layer, ...]:
    layers = tuple(given) if isinstance(given, Iterable) else ()
    for place, layer in enumerate(layers):
        require_kind(f"Layer {place}", layer, Layer, "gn.ReLU()")
    level, count = layers, 0
    for _ in range(MAX_NESTING):
        count += len(level)
        if not 0 < count <= MAX_LAYERS:
            raise InputError(f"{name} must be a list of 1 to {MAX_LAYERS:,} layers, such as [gn.Dense(3)].")
        level = tuple(inner for layer in level if isinstance(layer, Residual) for inner in layer.layers)
    if level:
        raise InputError(f"Residual blocks can lie at most {MAX_NESTING - 1} deep in one another.")
    return layers
