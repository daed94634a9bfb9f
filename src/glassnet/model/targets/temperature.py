"""A classifier's temperature: the one number that makes its probabilities mean what they say."""

from typing import Any

import numpy as np

_MOST_CALIBRATION_ROWS = 20_000


def soften(scores: Any, temperature: float) -> Any:
    """The softmax of `scores / temperature` along the last axis."""
    powers = np.exp((scores - scores.max(axis=-1, keepdims=True)) / temperature)
    return powers / powers.sum(axis=-1, keepdims=True)


def fit_temperature(scores: np.ndarray, truth: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The divisor of held-out scores that gives the best log-loss, drawn towards 1 when the rows say little.

    The truth is each row's class, or its probabilities.
    """
    step = max(1, len(truth) // _MOST_CALIBRATION_ROWS)
    scores, truth = scores[::step].astype(np.float64), truth[::step]
    weights = np.ones(len(truth)) if weights is None else weights[::step] / max(weights[::step].mean(), 1e-30)
    right = scores[np.arange(len(truth)), truth] if truth.ndim == 1 else np.einsum("rc,rc->r", scores, truth)
    sharpness, pull = 1.0, 10.0
    for _ in range(8):  # Newton's method: the loss is convex in 1 / temperature
        probabilities = soften(scores, 1 / sharpness)
        expected = np.einsum("rc,rc->r", probabilities, scores)
        slope = np.sum(weights * (expected - right)) + pull * (sharpness - 1)
        curve = np.sum(weights * (np.einsum("rc,rc,rc->r", probabilities, scores, scores) - expected**2)) + pull
        change = float(np.clip(slope / curve, -0.5, sharpness / 2))
        sharpness = min(max(sharpness - change, 0.1), 3.0)
        if abs(change) < 1e-3:
            break
    return 1 / sharpness
