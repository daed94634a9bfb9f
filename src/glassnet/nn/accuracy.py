"""Whether a row's answer is right. These formulas are compiled, and run beside the loss."""

import numpy as np

from glassnet.compute.memory import Array


def likeliest_is_right(scores: Array, target: Array, classes: Array) -> Array:
    """1 for each row whose highest score is its target's. `classes` counts 0, 1, 2 and so on along the row."""
    return np.where(np.equal(_argmax(scores, classes), _argmax(target, classes)), 1, 0)


def right_sides(scores: Array, target: Array) -> Array:
    """How many of each row's yes-or-no answers are right."""
    yes = np.where(target > 0.5, 1, 0)
    return np.where(scores > 0, yes, 1 - yes).sum(axis=1, keepdims=True)


def _argmax(values: Array, classes: Array) -> Array:
    """Of equal values, the first."""
    highest = values.max(axis=1, keepdims=True)
    return -np.where(values < highest, -np.inf, -classes).max(axis=1, keepdims=True)
