"""A target that is never negative and varies in proportion: a price, a size or a count."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from glassnet.data.kinds.number_column import signed_log
from glassnet.model.metrics import Metrics
from glassnet.model.targets.quantities import Quantities
from glassnet.nn.losses import Loss, MeanSquaredError, Poisson, Tweedie

FEWEST_ROWS = 50
LEAST_VARIATION = 0.55
"""The deviation as a share of the mean. Below it, a logarithm is nearly a straight line, and gains nothing."""
LEAST_SKEWNESS = 0.8


@dataclass(frozen=True)
class Amounts(Quantities):
    """The networks predict its logarithm, and see it as a multiple of its mean, which is `spread`."""

    kind = "amounts"

    knee: float = 1.0
    """Below this, `evenly` is a straight line, and above it a logarithm."""
    ceiling: float = 1e300
    """No member predicts more. An exponential would run off at a row that is unlike any in training."""
    has_zeros: bool = False
    guessed: float = 1.0
    """The loss of always guessing the mean."""
    balance: float = 1.0
    """Multiplies each prediction, so that those of the training rows add up to their total."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not min(self.knee, self.ceiling, self.balance, *self.spread) > 0:
            raise ValueError("the scaling of the target is impossible")

    @classmethod
    def suiting(cls, fitted: Quantities, truth: np.ndarray) -> "Amounts | None":
        """None unless the truth is one column that is never negative, and leans to the right."""
        (mean, *others), deviation = fitted.center, fitted.spread[0]
        if others or not fitted.never_negative or len(truth) < FEWEST_ROWS or deviation <= LEAST_VARIATION * mean:
            return None
        if np.mean(((truth - mean) / deviation) ** 3) < LEAST_SKEWNESS:
            return None
        knee = float(np.quantile(truth[truth > 0], 0.1 if truth.min() else 0.5))
        target = cls(fitted.name, [0.0], [mean], True, knee, 3 * float(truth.max()), not truth.min())
        return replace(target, guessed=target.mean_loss(truth, truth)[1])

    @property
    def guess(self) -> np.ndarray:
        return np.array(self.spread)

    def for_statistics(self, truth: np.ndarray) -> np.ndarray:
        even = self.evenly(truth)
        return ((even - even.mean()) / (even.std() or 1)).astype(np.float32)

    def loss(self, plain: bool) -> Loss:
        return Tweedie(1.5)

    def line_losses(self) -> list[Loss]:
        return [MeanSquaredError(), self.loss(False)]

    def calibrated(
        self, truth: np.ndarray, outputs: np.ndarray, held_out: np.ndarray, weights: np.ndarray | None
    ) -> Self:
        """With the balance and the ceiling that the training rows' `outputs` and `held_out` outputs give."""
        known = ~np.isnan(held_out[:, 0])
        loss, guessing = self.mean_loss(truth[known], held_out[known])
        # The better the inputs explain the amount, the further it may follow them out.
        reach = np.clip(guessing / max(loss, 1e-9), 1, 1e4) ** 0.75
        return replace(self.balanced(truth, outputs, weights), ceiling=float(reach * outputs.max()))

    def balanced(self, truth: np.ndarray, outputs: np.ndarray, weights: np.ndarray | None) -> Self:
        totals = [np.average(each[:, 0], weights=weights) for each in (truth, outputs)]
        return replace(self, balance=float(np.clip(self.balance * totals[0] / totals[1], 0.5, 2)))

    def link(self, scores: Any, temperature: float, loss: Loss) -> Any:
        unit = self.balance * self.spread[0]
        most = np.log(self.ceiling / unit) if isinstance(loss, Poisson) else 1e300
        return self.within_bounds(loss.predict(np.minimum(scores, most)) * unit)

    @property
    def guessing_loss(self) -> float:
        return self.guessed

    def loss_in(self, metrics: Metrics) -> float | None:
        return None

    def snapped(self, low: Any) -> Any:
        # "From 0.02 visits" would mean from 0.
        return np.where(low < self.knee / 2, 0.0, low) if self.has_zeros else low

    def trust(self, outputs: np.ndarray) -> np.ndarray:
        return 1 / (outputs[:, 0] / self.spread[0] + 0.05)  # A large amount is noisier, and would decide alone.

    def evenly(self, values: Any) -> Any:
        return signed_log(values, self.knee)

    def from_even(self, values: Any) -> Any:
        bounded = np.minimum(values, 200.0)
        return self.within_bounds(self.knee * (np.exp(bounded) - np.exp(-np.maximum(bounded, 0.0))) / 2)

    def mean_loss(self, truth: np.ndarray, outputs: np.ndarray) -> tuple[float, float]:
        answers = np.maximum(self.for_network(truth), 0)
        own, guessing = (
            float(self.loss(False).forward(np.log(np.maximum(said / self.spread, 1e-6)), answers).mean())
            for said in (outputs, np.broadcast_to(self.guess, outputs.shape))
        )
        return own, guessing
