"""The least of a smooth, convex function, by L-BFGS. SciPy's takes as long to import as a small model to train."""

from collections import deque
from collections.abc import Callable

import numpy as np

_REMEMBERED = 10
_MOST_STEPS = 80
_LEAST_GAIN = 1e-5  # As a share of the value.


def minimise(value_and_gradient: Callable[[np.ndarray], tuple[float, np.ndarray]], point: np.ndarray) -> np.ndarray:
    value, gradient = value_and_gradient(point)
    moves: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=_REMEMBERED)
    for _ in range(_MOST_STEPS):
        step = -_over_curvature(gradient, moves)
        for _ in range(30):
            lower, slope = value_and_gradient(point + step)
            if lower <= value + 1e-4 * _dot(step, gradient):
                break
            step = step / 3
        else:
            return point
        if value - lower <= _LEAST_GAIN * max(abs(value), 1):
            return point + step
        if _dot(step, slope - gradient) > 0:
            moves.append((step, slope - gradient))
        point, value, gradient = point + step, lower, slope
    return point


def _over_curvature(gradient: np.ndarray, moves: deque[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """The gradient times the inverse Hessian, as far as recent steps and their changes of gradient show that."""
    shares = []
    for step, change in reversed(moves):
        shares.append(_dot(step, gradient) / _dot(step, change))
        gradient = gradient - shares[-1] * change
    if moves:
        step, change = moves[-1]
        gradient = gradient * (_dot(step, change) / _dot(change, change))
    for step, change in moves:
        gradient = gradient + (shares.pop() - _dot(change, gradient) / _dot(step, change)) * step
    return gradient


def _dot(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.einsum("ij,ij->", a, b))
