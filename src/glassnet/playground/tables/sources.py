"""The data that the page can choose from, and the state of that choice."""

import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from glassnet.errors import InputError
from glassnet.examples import PENGUINS
from glassnet.lessons import gradient, iris
from glassnet.model.targets.target_kind import Task
from glassnet.nn.component import require_count, require_number
from glassnet.playground import limits, shapes
from glassnet.playground.tables import TableFile
from glassnet.playground.tables.dataset import Dataset, of_numbers

SHAPES = {
    "spiral": ("Spiral", shapes.spiral),
    "circles": ("Circles", shapes.circles),
    "xor": ("XOR", shapes.xor),
    "blobs": ("Blobs", shapes.blobs),
    "curve": ("Curve (regression)", shapes.curve),
}
OTHERS = {"drawn": "Draw your own", "iris": "Iris", "gradient": "One row (gradient lesson)"}
EXAMPLE_FILES = {"penguins": TableFile(PENGUINS, "Penguins", "examples.PENGUINS")}
PENS = ["A", "B", "C", "D"]

_FIRST_DRAWING = [[x, x * side + 0.1 * side, int(side > 0)] for side in (-1, 1) for x in (-0.7, -0.5, 0.4, 0.6)]


@dataclass(frozen=True)
class Selection:
    """Which data. `rows` and `noise` are for the shapes, `points` for a drawing, and the rest for a file."""

    key: str = "spiral"
    rows: int = 400
    noise: float = 0.1
    points: Any = None
    """Rows of x, y and the pen's number."""
    target: str | None = None
    task: Task | None = None

    @property
    def on_fixed_map(self) -> bool:
        """Whether the map keeps one range, wherever the points are."""
        return self.key in ("drawn", "gradient")

    def load(self, files: Mapping[str, TableFile]) -> Dataset:
        if self.key in files:
            if self.task not in (None, "classify", "regress"):
                raise InputError(f'The task must be "classify" or "regress", not {self.task!r}.')
            return files[self.key].open(self.target, self.task)
        if self.key in SHAPES:
            return _shape(self.key, self.rows, self.noise)
        if self.key == "drawn":
            return _drawing(self.points or _FIRST_DRAWING)
        if self.key in OTHERS:
            return _iris() if self.key == "iris" else _gradient_lesson()
        raise InputError(f"There is no data called {self.key!r}.")


def menu(files: Mapping[str, TableFile]) -> dict[str, str]:
    """Each source's key and its name."""
    return {key: name for key, (name, _) in SHAPES.items()} | OTHERS | {key: file.name for key, file in files.items()}


def _shape(key: str, rows: int, noise: float) -> Dataset:
    require_number("The noise", noise, below=10)
    name, make = SHAPES[key]
    x, y = make(require_count("The number of points", rows, 8, limits.MOST_ROWS), noise)
    code = f"from glassnet.playground import shapes\n\nx, y = shapes.{key}(rows={rows}, noise={noise})"
    if key == "curve":
        return of_numbers(name, ["x"], x, "y", y, None, code)
    return of_numbers(name, ["x1", "x2"], x, "class", y, PENS[: y.max() + 1], code)


def _drawing(given: Any) -> Dataset:
    points = np.array(given, np.float64).round(3)
    if len(points) > limits.MOST_DRAWN_POINTS:
        raise InputError(f"A drawing holds up to {limits.MOST_DRAWN_POINTS:,} points. Clear it to draw again.")
    if points.shape[1:] != (3,) or not (abs(points[:, :2]) <= 2).all() or not set(points[:, 2]) <= {*range(len(PENS))}:
        raise InputError("Each drawn point must be a place on the map and the number of a pen.")
    x, y = points[:, :2], points[:, 2].astype(int)
    listed = " ".join(f"[{a},{b},{int(pen)}]," for a, b, pen in points.tolist())
    lines = textwrap.indent(textwrap.fill(listed, 100), "    ")
    code = f"\npoints = np.array([\n{lines}\n])\nx, y = points[:, :2], points[:, 2].astype(int)"
    return of_numbers("Your drawing", ["x1", "x2"], x, "class", y, PENS[: max(y.max() + 1, 2)], code)


def _iris() -> Dataset:
    x, y, species = iris.load()
    columns = ["sepal_length_cm", "sepal_width_cm", "petal_length_cm", "petal_width_cm"]
    code = "from glassnet.lessons import iris\n\nx, y, species = iris.load()"
    return of_numbers("Iris", columns, x, "species", y, species, code, test_every=2)


def _gradient_lesson() -> Dataset:
    y = np.argmax(gradient.TARGET, axis=1)
    code = f"\nx, y = np.array({gradient.X}), np.array({y.tolist()})"
    data = of_numbers("One row", ["x1", "x2"], np.array(gradient.X), "class", y, PENS[:3], code)
    return replace(data, scaling="none", weights=gradient.WEIGHTS)
