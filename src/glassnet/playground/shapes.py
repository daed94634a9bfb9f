"""The classic toy problems. Each gives inputs and answers in shuffled order, and the same ones every time."""

import numpy as np

from glassnet.compute.memory import Array


def spiral(rows: int = 400, noise: float = 0.1) -> tuple[Array, Array]:
    """Two arms that wind round each other."""
    rng, labels = _start(rows, classes=2)
    along = rng.uniform(0.01, 1, rows) ** 0.6
    return _blurred(_polar(along, 3.2 * np.pi * along + np.pi * labels), noise, rng), labels


def circles(rows: int = 400, noise: float = 0.1) -> tuple[Array, Array]:
    """A disc inside a ring."""
    rng, labels = _start(rows, classes=2)
    radius = np.where(labels == 0, 0.45 * np.sqrt(rng.uniform(0, 1, rows)), rng.uniform(0.7, 1, rows))
    return _blurred(_polar(radius, rng.uniform(0, 2 * np.pi, rows)), noise, rng), labels


def xor(rows: int = 400, noise: float = 0.1) -> tuple[Array, Array]:
    """Four squares, with opposite corners alike."""
    rng, labels = _start(rows, classes=2)
    side = rng.choice([-1, 1], rows)
    signs = np.column_stack([side, side * (1 - 2 * labels)])
    return _blurred(signs * rng.uniform(0.06, 1, (rows, 2)), noise, rng), labels


def blobs(rows: int = 400, noise: float = 0.1) -> tuple[Array, Array]:
    """Three round clouds, which straight lines can part."""
    rng, labels = _start(rows, classes=3)
    return _blurred(_polar(0.6, 0.5 + 2 * np.pi * labels / 3), 0.6 + noise, rng), labels


def curve(rows: int = 400, noise: float = 0.1) -> tuple[Array, Array]:
    """A wave on a slope: one number in, and one number out."""
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (rows, 1))
    return x, _blurred(0.7 * np.sin(7 * x) + 0.6 * x, 3 * noise, rng)


def _start(rows: int, classes: int) -> tuple[np.random.Generator, Array]:
    rng = np.random.default_rng(0)
    return rng, rng.permutation(rows) % classes


def _polar(radius: Array | float, angle: Array) -> Array:
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])


def _blurred(points: Array, noise: float, rng: np.random.Generator) -> Array:
    return points + rng.normal(0, 0.2 * noise, points.shape)
