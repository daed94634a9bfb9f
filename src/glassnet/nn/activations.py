"""The activations. One that is added here is compiled, tested, exported and offered by name with no other change.

Formulas choose with `np.where`, never with `if`, since they run on many values at once.
"""

import math
from dataclasses import dataclass

import numpy as np

from glassnet.compute.memory import Array
from glassnet.compute.symbols import erf
from glassnet.nn.component import require_number
from glassnet.nn.layers import Arrays, Layer


class Activation(Layer):
    """A layer that bends each value on its own."""


def sigmoid(x: Array) -> Array:
    small = np.exp(-np.abs(x))  # Never overflows.
    return np.where(x < 0, small, 1) / (1 + small)


@dataclass(frozen=True)
class ReLU(Activation):
    """Keeps positive values, and sets the others to 0."""

    def forward(self, x: Array) -> Array:
        return np.maximum(x, 0)

    def backward(self, x: Array, dy: Array) -> Array:
        return np.where(x > 0, dy, 0)


@dataclass(frozen=True)
class LeakyReLU(Activation):
    """Like ReLU, but negative values keep a small slope, so a unit cannot die."""

    slope: float = 0.01

    def __post_init__(self) -> None:
        require_number("slope", self.slope)

    def forward(self, x: Array) -> Array:
        return np.where(x > 0, x, self.slope * x)

    def backward(self, x: Array, dy: Array) -> Array:
        return np.where(x > 0, dy, self.slope * dy)


@dataclass(frozen=True)
class PReLU(Activation):
    """Like LeakyReLU, but each unit learns its own slope."""

    def start(self, inputs: int, rng: np.random.Generator) -> Arrays:
        return {"slope": np.full(inputs, 0.25)}

    def forward(self, x: Array, slope: Array) -> Array:
        return np.where(x > 0, x, slope * x)

    def backward(self, x: Array, dy: Array, slope: Array) -> Array:
        return np.where(x > 0, dy, slope * dy)

    def gradients(self, x: Array, dy: Array, slope: Array) -> Arrays:
        return {"slope": (np.minimum(x, 0) * dy).sum(axis=0)}


@dataclass(frozen=True)
class Tanh(Activation):
    """Squashes every value into (-1, 1)."""

    def forward(self, x: Array) -> Array:
        return np.tanh(x)

    def backward(self, x: Array, dy: Array) -> Array:
        y = self.forward(x)
        return dy * (1 - y * y)


@dataclass(frozen=True)
class Sigmoid(Activation):
    """Squashes every value into (0, 1)."""

    def forward(self, x: Array) -> Array:
        return sigmoid(x)

    def backward(self, x: Array, dy: Array) -> Array:
        y = self.forward(x)
        return dy * y * (1 - y)


@dataclass(frozen=True)
class GELU(Activation):
    """A smooth ReLU: each value times the chance that a standard normal number lies below it."""

    def forward(self, x: Array) -> Array:
        return x * (1 + erf(x / math.sqrt(2))) / 2

    def backward(self, x: Array, dy: Array) -> Array:
        u = x / math.sqrt(2)
        chance, density = (1 + erf(u)) / 2, np.exp(-u * u) / math.sqrt(2 * math.pi)
        return dy * (chance + x * density)


@dataclass(frozen=True)
class SiLU(Activation):
    """Another smooth ReLU: each value times its own sigmoid."""

    def forward(self, x: Array) -> Array:
        return x * sigmoid(x)

    def backward(self, x: Array, dy: Array) -> Array:
        gate = sigmoid(x)
        return dy * gate * (1 + x * (1 - gate))
