"""The losses. `forward` gives each row's loss, and `backward` its gradient; the network takes the mean over rows.

`scores` are the last layer's outputs, and `target` has the same (rows, outputs) shape.
"""

from dataclasses import dataclass

import numpy as np

from glassnet.compute.memory import Array
from glassnet.errors import InputError
from glassnet.nn.activations import sigmoid
from glassnet.nn.component import Component, require_number


class Loss(Component):
    """Subclass this and write `forward` and `backward` in NumPy for a loss of your own."""

    def predict(self, scores: Array) -> Array:
        """What the scores mean, such as probabilities."""
        return scores

    def forward(self, scores: Array, target: Array) -> Array:
        """Each row's loss: (rows, 1)."""
        raise InputError(f"{type(self).__name__} needs a forward(self, scores, target) method.")

    def backward(self, scores: Array, target: Array) -> Array:
        """The gradient of each row's loss with respect to its scores: (rows, outputs)."""
        raise InputError(f"{type(self).__name__} needs a backward(self, scores, target) method.")


@dataclass(frozen=True)
class SoftmaxCrossEntropy(Loss):
    """For one class out of several: minus the log of the probability given to the right one.

    `smoothing` spreads that share of the target evenly over all the classes.
    """

    smoothing: float = 0.0

    def __post_init__(self) -> None:
        require_number("smoothing", self.smoothing, below=1)

    def _shifted(self, scores: Array) -> tuple[Array, Array]:
        shifted = scores - scores.max(axis=1, keepdims=True)  # The same probabilities, but exp cannot overflow.
        return shifted, np.exp(shifted).sum(axis=1, keepdims=True)

    def _smooth(self, target: Array) -> Array:
        return (1 - self.smoothing) * target + self.smoothing / target.shape[1]

    def predict(self, scores: Array) -> Array:
        shifted, total = self._shifted(scores)
        return np.exp(shifted) / total

    def forward(self, scores: Array, target: Array) -> Array:
        shifted, total = self._shifted(scores)
        return np.log(total) - (self._smooth(target) * shifted).sum(axis=1, keepdims=True)

    def backward(self, scores: Array, target: Array) -> Array:
        return self.predict(scores) - self._smooth(target)


@dataclass(frozen=True)
class BinaryCrossEntropy(Loss):
    """For yes or no, once for each output: the cross-entropy of the score's sigmoid."""

    def predict(self, scores: Array) -> Array:
        return sigmoid(scores)

    def forward(self, scores: Array, target: Array) -> Array:
        # -t log(p) - (1 - t) log(1 - p), arranged so that it stays exact for any score.
        losses = np.maximum(scores, 0) - scores * target + np.log1p(np.exp(-np.abs(scores)))
        return losses.mean(axis=1, keepdims=True)

    def backward(self, scores: Array, target: Array) -> Array:
        return (sigmoid(scores) - target) / scores.shape[1]


@dataclass(frozen=True)
class MeanSquaredError(Loss):
    """For numbers: the mean of the squared errors."""

    def forward(self, scores: Array, target: Array) -> Array:
        return ((scores - target) ** 2).mean(axis=1, keepdims=True)

    def backward(self, scores: Array, target: Array) -> Array:
        return 2 * (scores - target) / scores.shape[1]


@dataclass(frozen=True)
class Huber(Loss):
    """For numbers with outliers: half the squared error up to `delta`, and a straight line beyond it."""

    delta: float = 1.0

    def __post_init__(self) -> None:
        require_number("delta", self.delta, zero=False)

    def forward(self, scores: Array, target: Array) -> Array:
        error = np.abs(scores - target)
        losses = np.where(error < self.delta, error**2 / 2, self.delta * (error - self.delta / 2))
        return losses.mean(axis=1, keepdims=True)

    def backward(self, scores: Array, target: Array) -> Array:
        return np.clip(scores - target, -self.delta, self.delta) / scores.shape[1]


@dataclass(frozen=True)
class Poisson(Loss):
    """For counts and amounts: half the Poisson deviance. The score is the logarithm of the predicted mean."""

    def predict(self, scores: Array) -> Array:
        return np.exp(scores)

    def forward(self, scores: Array, target: Array) -> Array:
        return (target * (_log(target) - scores) - target + np.exp(scores)).mean(axis=1, keepdims=True)

    def backward(self, scores: Array, target: Array) -> Array:
        return (np.exp(scores) - target) / scores.shape[1]


@dataclass(frozen=True)
class Tweedie(Poisson):
    """For amounts whose variance grows as their mean to a `power`: from 1, as a count's, to 2, as a percentage's."""

    power: float = 1.5

    def __post_init__(self) -> None:
        require_number("power", self.power, below=2)
        if self.power <= 1:
            raise InputError(f"power must lie between 1 and 2, not {self.power!r}. For 1, use gn.Poisson().")

    def forward(self, scores: Array, target: Array) -> Array:
        a, b = 1 - self.power, 2 - self.power
        best = np.where(target > 0, np.exp(b * _log(target)), 0) / (a * b)  # So that a perfect prediction scores 0.
        return (np.exp(b * scores) / b - target * np.exp(a * scores) / a + best).mean(axis=1, keepdims=True)

    def backward(self, scores: Array, target: Array) -> Array:
        return (np.exp(scores) - target) * np.exp((1 - self.power) * scores) / scores.shape[1]


@dataclass(frozen=True)
class Quantile(Loss):
    """The pinball loss. It is least where a share `level` of the targets lie below the score."""

    level: float = 0.5

    def __post_init__(self) -> None:
        require_number("level", self.level, zero=False, below=1)

    def forward(self, scores: Array, target: Array) -> Array:
        error = target - scores
        return np.maximum(self.level * error, (self.level - 1) * error).mean(axis=1, keepdims=True)

    def backward(self, scores: Array, target: Array) -> Array:
        return np.where(scores < target, -self.level, 1 - self.level) / scores.shape[1]


def _log(target: Array) -> Array:
    """Finite at 0, where it is only ever multiplied by 0."""
    return np.log(np.maximum(target, 1e-30))
