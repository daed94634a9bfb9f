"""The layers that give each code, or each column of numbers, learned features of its own."""

from dataclasses import dataclass

import numpy as np

from glassnet.compute.codes import look_up, sum_by_code
from glassnet.compute.memory import Array
from glassnet.nn.component import require_count
from glassnet.nn.layers import MAX_WIDTH, Arrays, Layer

RAMPS = 16
CURVES = 3


@dataclass(frozen=True)
class Embedding(Layer):
    """Each input is a code below `count`, and is replaced by its own row of a learned table, `width` numbers long."""

    count: int
    width: int

    def __post_init__(self) -> None:
        require_count("An Embedding's count", self.count, most=2**24)  # float32 holds no larger code exactly.
        require_count("An Embedding's width", self.width, most=MAX_WIDTH)

    def start(self, inputs: int, rng: np.random.Generator) -> Arrays:
        return {"weight": rng.standard_normal((self.count, self.width), np.float32)}

    def forward(self, x: Array, weight: Array) -> Array:
        return look_up(weight, x)

    def backward(self, x: Array, dy: Array, weight: Array) -> Array:
        return 0 * x  # A code is a name, and has no slope.

    def gradients(self, x: Array, dy: Array, weight: Array) -> Arrays:
        return {"weight": sum_by_code(weight, x, dy)}


@dataclass(frozen=True)
class NumberEmbedding(Layer):
    """Puts three learned curves of each of the first `columns` inputs beside its plain value.

    A curve is a weighted sum of 16 ramps, each of which climbs across one sixteenth of the training values. So it
    can be as sharp as a decision tree's split where the data is dense, and it is flat outside the data, where the
    plain value carries the trend on. The other inputs pass by unchanged.
    """

    columns: int

    def __post_init__(self) -> None:
        require_count("columns", self.columns)

    def reads(self, inputs: int) -> int:
        return self.columns

    def start(self, inputs: int, rng: np.random.Generator) -> Arrays:
        return {"weight": 0.05 * rng.standard_normal((CURVES * RAMPS, inputs))}

    def measure(self, x: Array) -> Arrays:
        edges = np.quantile(x, np.linspace(0, 1, RAMPS + 1), axis=0)
        spans = np.diff(edges, axis=0)
        # Tied values leave some ramps with no span. Those stay flat.
        steepness = np.divide(1, spans, out=np.zeros_like(spans), where=spans > 1e-5)
        return {"middle": edges[:-1] + spans / 2, "steepness": steepness}

    def _ramps(self, x: Array, middle: Array, steepness: Array) -> list[Array]:
        return [np.clip((x - middle[k]) * steepness[k], -0.5, 0.5) for k in range(RAMPS)]

    def forward(self, x: Array, weight: Array, middle: Array, steepness: Array) -> Array:
        ramps = self._ramps(x, middle, steepness)
        curves = [sum(ramps[k] * weight[c * RAMPS + k] for k in range(RAMPS)) for c in range(CURVES)]
        return np.hstack([x, *curves])

    def backward(self, x: Array, dy: Array, weight: Array, middle: Array, steepness: Array) -> Array:
        dx, *dcurves = np.hsplit(dy, 1 + CURVES)
        for k, ramp in enumerate(self._ramps(x, middle, steepness)):
            dramp = sum(dcurves[c] * weight[c * RAMPS + k] for c in range(CURVES))
            dx = dx + np.where(np.abs(ramp) < 0.5, dramp * steepness[k], 0)
        return dx

    def gradients(self, x: Array, dy: Array, weight: Array, middle: Array, steepness: Array) -> Arrays:
        _, *dcurves = np.hsplit(dy, 1 + CURVES)
        ramps = self._ramps(x, middle, steepness)
        return {"weight": np.stack([(dcurve * ramp).sum(axis=0) for dcurve in dcurves for ramp in ramps])}
