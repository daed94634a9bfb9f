"""The data that the page can choose from, and the state of that choice."""

import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from glassnet.errors import InputError
from glassnet.examples import PENGUINS, digits
from glassnet.lessons import gradient, iris
from glassnet.model.targets.target_kind import Task
from glassnet.nn.component import require_count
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
OTHERS = {"drawn": "Draw your own", "iris": "Iris", "digits": "Digits", "gradient": "One row (gradient lesson)"}
EXAMPLE_FILES = {"penguins": TableFile(PENGUINS, "Penguins", "examples.PENGUINS")}
PENS = ["A", "B", "C", "D"]

Point = tuple[float, float, int]
_FIRST_DRAWING = tuple(
    (x, round((x + 0.1) * side, 3), int(side > 0)) for side in (-1, 1) for x in (-0.7, -0.5, 0.4, 0.6)
)


@dataclass(frozen=True)
class Selection:
    """Which data. `rows` and `noise` are for the shapes, `points` for a drawing, and the rest for a file."""

    key: str = "spiral"
    rows: int = 400
    noise: float = 0.1
    points: tuple[Point, ...] = _FIRST_DRAWING
    """Each one's x, y and pen."""
    target: str | None = None
    task: Task | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    """How to read the file, and which columns to use."""

    def __post_init__(self) -> None:
        require_count("The number of points", self.rows, 8, limits.MOST_POINTS)
        limits.require_within("The noise", self.noise, limits.MOST_NOISE)
        if self.task not in (None, "classify", "regress"):
            raise InputError(f'The task must be "classify" or "regress", not {self.task!r}.')
        if len(self.points) > limits.MOST_DRAWN_POINTS:
            raise InputError(f"A drawing holds up to {limits.MOST_DRAWN_POINTS:,} points. Clear it to draw again.")
        if not all(abs(x) <= 2 and abs(y) <= 2 and pen in range(len(PENS)) for x, y, pen in self.points):
            raise InputError("Each drawn point must be a place on the map and the number of a pen.")

    @property
    def blank(self) -> bool:
        """A network cannot be built for no rows, so a blank drawing has the first one's behind it, unseen."""
        return self.key == "drawn" and not self.points

    @property
    def on_fixed_map(self) -> bool:
        """Whether the map keeps one range, wherever the points are."""
        return self.key in ("drawn", "gradient")

    def load(self, files: Mapping[str, TableFile]) -> Dataset:
        if self.key in files:
            return files[self.key].open(self.target, self.task, self.options)
        if self.key in SHAPES:
            return _shape(self.key, self.rows, self.noise)
        if self.key == "drawn":
            return _drawing(self.points or _FIRST_DRAWING)
        if self.key in OTHERS:
            return {"iris": _iris, "digits": _digits, "gradient": _gradient_lesson}[self.key]()
        raise InputError(f"There is no data called {self.key!r}.")


def menu(files: Mapping[str, TableFile]) -> dict[str, str]:
    """Each source's key and its name."""
    return {key: name for key, (name, _) in SHAPES.items()} | OTHERS | {key: file.name for key, file in files.items()}


def _shape(key: str, rows: int, noise: float) -> Dataset:
    name, make = SHAPES[key]
    x, y = make(rows, noise)
    code = f"from glassnet.playground import shapes\n\nx, y = shapes.{key}(rows={rows}, noise={noise})"
    if key == "curve":
        return of_numbers(name, ["x"], x, "y", y, None, code)
    return of_numbers(name, ["x1", "x2"], x, "class", y, PENS[: y.max() + 1], code)


def _drawing(points: tuple[Point, ...]) -> Dataset:
    x, pens = np.array(points, np.float64)[:, :2], [pen for *_, pen in points]
    used = sorted({*pens} if len({*pens}) > 1 else {*pens, int(pens[0] == 0)})  # A classifier needs two classes.
    listed = " ".join(f"[{a},{b},{pen}]," for a, b, pen in points)
    lines = textwrap.indent(textwrap.fill(listed, 100), "    ")
    code = f"\npoints = np.array([\n{lines}\n])\nx, y = points[:, :2], np.searchsorted({used}, points[:, 2])"
    classes = [PENS[pen] for pen in used]
    return of_numbers("Your drawing", ["x1", "x2"], x, "class", np.searchsorted(used, pens), classes, code)


def _iris() -> Dataset:
    x, y, species = iris.load()
    columns = ["sepal_length_cm", "sepal_width_cm", "petal_length_cm", "petal_width_cm"]
    code = "from glassnet.lessons import iris\n\nx, y, species = iris.load()"
    return of_numbers("Iris", columns, x, "species", y, species, code, test_every=2)


def _digits() -> Dataset:
    x, y = digits()
    pixels = [f"pixel {row},{column}" for row in range(1, 9) for column in range(1, 9)]
    code = "from glassnet.examples import digits\n\nx, y = digits()"
    return replace(of_numbers("Digits", pixels, x, "digit", y, [*"0123456789"], code), scaling="none", picture_side=8)


def _gradient_lesson() -> Dataset:
    y = np.argmax(gradient.TARGET, axis=1)
    code = f"\nx, y = np.array({gradient.X}), np.array({y.tolist()})"
    data = of_numbers("One row", ["x1", "x2"], np.array(gradient.X), "class", y, PENS[:3], code)
    return replace(data, scaling="none", weights=gradient.WEIGHTS)
