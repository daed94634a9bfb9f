"""The optimisers. Each is a rule for one weight `w` and its gradient `g`, and knows nothing about layers.

`memory` names what the rule remembers about each weight, with the starting values. `update` returns the new
weight and then the new memory, in that order. `t` counts the updates, from 1.
"""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np

from glassnet.compute.memory import Array
from glassnet.errors import InputError
from glassnet.nn.component import Component, require_number


class Optimizer(Component):
    """Subclass this, with a `rate` and an `update` in NumPy, for an optimiser of your own.

    It can remember through `memory`, or in `self`: each parameter array is given its own copy of the optimiser.
    """

    rate: float
    memory: ClassVar[dict[str, float]] = {}

    def __post_init__(self) -> None:
        require_number("The rate", self.rate)
        require_number("weight_decay", getattr(self, "weight_decay", 0))

    def update(self, w: Array, g: Array, t: float, *memory: Any, **named: Any) -> tuple[Array, ...]:
        raise InputError(f"{type(self).__name__} needs an update(self, w, g, t) method.")


def _decayed(w: Array, rate: float, weight_decay: float) -> Array:
    """Decoupled decay: the weight shrinks towards zero whatever its gradient is."""
    return w * (1 - rate * weight_decay)


@dataclass(frozen=True)
class SGD(Optimizer):
    """Steps against the gradient. With `momentum`, earlier steps keep pushing."""

    rate: float
    momentum: float = 0.0
    _: KW_ONLY
    weight_decay: float = 0.0
    memory: ClassVar[dict[str, float]] = {"velocity": 0}

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("momentum", self.momentum, below=1)

    def update(self, w: Array, g: Array, t: float, velocity: Array) -> tuple[Array, ...]:
        velocity = self.momentum * velocity + g
        return _decayed(w, self.rate, self.weight_decay) - self.rate * velocity, velocity


@dataclass(frozen=True)
class AdaGrad(Optimizer):
    """Gives each weight its own step, which shrinks as that weight's squared gradients add up."""

    rate: float
    _: KW_ONLY
    weight_decay: float = 0.0
    memory: ClassVar[dict[str, float]] = {"h": 1e-8}

    def update(self, w: Array, g: Array, t: float, h: Array) -> tuple[Array, ...]:
        h = h + g * g
        return _decayed(w, self.rate, self.weight_decay) - self.rate * g / np.sqrt(h), h


@dataclass(frozen=True)
class RMSProp(Optimizer):
    """AdaGrad that forgets: it divides by a running average of the squared gradients."""

    rate: float
    alpha: float = 0.99
    epsilon: float = 1e-8
    _: KW_ONLY
    weight_decay: float = 0.0
    memory: ClassVar[dict[str, float]] = {"square": 0}

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("alpha", self.alpha, below=1)
        require_number("epsilon", self.epsilon, zero=False)

    def update(self, w: Array, g: Array, t: float, square: Array) -> tuple[Array, ...]:
        square = self.alpha * square + (1 - self.alpha) * g * g
        return _decayed(w, self.rate, self.weight_decay) - self.rate * g / (np.sqrt(square) + self.epsilon), square


@dataclass(frozen=True)
class Adam(Optimizer):
    """RMSProp with momentum. With `weight_decay` it is AdamW."""

    rate: float
    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8
    _: KW_ONLY
    weight_decay: float = 0.0
    memory: ClassVar[dict[str, float]] = {"mean": 0, "square": 0}

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("beta1", self.beta1, below=1)
        require_number("beta2", self.beta2, below=1)
        require_number("epsilon", self.epsilon, zero=False)

    def update(self, w: Array, g: Array, t: float, mean: Array, square: Array) -> tuple[Array, ...]:
        mean = self.beta1 * mean + (1 - self.beta1) * g
        square = self.beta2 * square + (1 - self.beta2) * g * g
        # Both averages start at zero, so early on they are too small by a known factor.
        step = (mean / (1 - self.beta1**t)) / (np.sqrt(square / (1 - self.beta2**t)) + self.epsilon)
        return _decayed(w, self.rate, self.weight_decay) - self.rate * step, mean, square
