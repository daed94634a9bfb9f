"""Measures of how good predictions are, in plain NumPy."""

from collections.abc import Sequence

import numpy as np

from glassnet.printing import figure

Metrics = dict[str, float | None]
"""A measure is None where the rows cannot give it, as with AUC on rows of one class."""

TOP_SHARE = 0.1

_LEAST_PROBABILITY = 1e-15


def accuracy(truth: np.ndarray, probabilities: np.ndarray, weights: np.ndarray | None = None) -> float:
    return float(np.average(probabilities.argmax(axis=1) == truth, weights=weights))


def given_to_truth(truth: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """The probability of each row's own class. A class that the model lacks was given none."""
    return np.where(truth >= 0, probabilities[np.arange(len(truth)), np.maximum(truth, 0)], 0)


def log_loss(truth: np.ndarray, probabilities: np.ndarray, weights: np.ndarray | None = None) -> float:
    return float(
        -np.average(np.log(np.maximum(given_to_truth(truth, probabilities), _LEAST_PROBABILITY)), weights=weights)
    )


def ranked_counts(
    positive: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The hits and false alarms as a threshold falls through each distinct score, starting from none."""
    order = np.argsort(-scores, kind="stable")
    ends = np.append(np.flatnonzero(np.diff(scores[order])), len(scores) - 1)
    counts = np.ones(len(scores)) if weights is None else weights
    hits, alarms = (np.append(0.0, np.cumsum((counts * rows)[order])[ends]) for rows in (positive, ~positive))
    return hits, alarms


def auc(hits: np.ndarray, alarms: np.ndarray) -> float | None:
    """The chance that a positive row outscores a negative one. Ties count half."""
    return float(np.trapezoid(hits, alarms) / (hits[-1] * alarms[-1])) if hits[-1] and alarms[-1] else None


def average_precision(hits: np.ndarray, alarms: np.ndarray) -> float | None:
    return float(np.sum(np.diff(hits) * hits[1:] / (hits + alarms)[1:]) / hits[-1]) if hits[-1] else None


def lift(hits: np.ndarray, alarms: np.ndarray) -> float | None:
    """How many times more common positives are in the highest-scored tenth of the rows than in all of them."""
    flagged = hits + alarms
    return float(np.interp(TOP_SHARE * flagged[-1], flagged, hits) / hits[-1] / TOP_SHARE) if hits[-1] else None


def regression_metrics(truth: np.ndarray, predictions: np.ndarray, weights: np.ndarray | None = None) -> Metrics:
    """RMSE, mean absolute error and R squared. With several targets, each is the mean over them."""
    unit = np.maximum(np.maximum(np.abs(truth).max(axis=0), np.abs(predictions).max(axis=0)), 1e-300)
    errors, deviations = truth / unit - predictions / unit, truth / unit - np.average(truth / unit, 0, weights)
    squared, absolute, variance = (np.average(each, 0, weights) for each in (errors**2, abs(errors), deviations**2))
    return {
        "rmse": float(np.mean(np.sqrt(squared) * unit)),
        "mae": float(np.mean(absolute * unit)),
        "r2": float(np.mean(1 - squared / variance)) if np.all(np.ptp(truth, axis=0) > 0) and variance.all() else None,
    }


def spell_measure(key: str, value: float | None, ends: Sequence[float] | None = None) -> str:
    """To the digits that a range with these `ends` earns."""
    if value is None:
        return "-"
    if ends is None or not 1e-9 < ends[1] - ends[0] < 1e12 or abs(value) >= 1e12:
        if key in ("rmse", "mae"):
            return figure(value)
        return format(value, {"accuracy": ".1%", "lift": ".1f"}.get(key, "z.3f" if abs(value) < 1e6 else ".3g"))
    decimals = _decimals(key, ends)
    if key == "accuracy":
        return format(value, f".{decimals - 2}%")
    return format(round(value, decimals), f"z,.{max(decimals, 0)}f")


def spell_range(key: str, ends: Sequence[float] | None) -> str:
    """Rounded outwards, so that it claims no more than is known."""
    if ends is None:
        return "-"
    step = 10.0 ** -_decimals(key, ends) if 1e-9 < ends[1] - ends[0] < 1e12 else 0
    low, high = (np.floor(ends[0] / step + 1e-6) * step, np.ceil(ends[1] / step - 1e-6) * step) if step else ends
    return f"{spell_measure(key, low, ends)} to {spell_measure(key, high, ends)}"


def _decimals(key: str, ends: Sequence[float]) -> int:
    """The range spans from 4 to 40 steps of the last digit."""
    decimals = -int(np.floor(np.log10((ends[1] - ends[0]) / 4)))
    if key in ("rmse", "mae"):  # However wide the range, its low end keeps a digit.
        return max(decimals, -int(np.floor(np.log10(ends[0]))) if ends[0] > 0 else decimals)
    return int(np.clip(decimals, 2 if key == "accuracy" else 1, 5))


def student_t(freedom: int) -> float:
    """How many standard errors a 95% range reaches to each side, to within 2%."""
    return 1.96 + 2.37 / freedom + 2.8 / freedom**2 + 2.4 / freedom**3 + 3.1 / freedom**4
