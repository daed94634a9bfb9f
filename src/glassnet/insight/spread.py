"""How values are spread, so that an axis can suit them."""

import numpy as np


def central_range(values: np.ndarray) -> tuple[float, float]:
    """The range of the values, cut short where a few far ones would squeeze the rest. It is never empty."""
    least, low, high, most = np.quantile(values, [0, 0.01, 0.99, 1], method="nearest").tolist()
    if low < high:
        return max(least, low - (high - low) / 4), min(most, high + (high - low) / 4)
    spare = 0 if least < most else max(abs(least) * 1e-3, 0.5)
    return least - spare, most + spare


def long_tail(values: np.ndarray) -> float | None:
    """A knee for the scale asinh(values / knee), if a plain axis would squeeze most of the values into one blob.

    That scale is a logarithm above the knee, and passes straight through zero.
    """
    sizes = np.abs(values[values != 0])
    if len(np.unique(sizes)) < 10:
        return None
    small, lower, upper, large = np.quantile(sizes, [0.05, 0.25, 0.75, 0.995])
    if large < 4 * upper:
        return None
    return float(lower if values.min() < 0 else small)
