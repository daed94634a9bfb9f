"""One weight under the glass: its gradient found in two ways, and the loss along it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from glassnet.compute.memory import Array
from glassnet.insight.anatomy import loss_along
from glassnet.insight.sampling import sample_rows
from glassnet.nn.network import Network
from glassnet.playground.run import Run

_STEPS = (1e-4, 1e-6)  # The second is for a weight within the first of a corner, such as ReLU's.
_PROBED_ROWS = 500
ABOUT_ZERO = 1e-8
"""A finite difference cannot tell a smaller gradient from rounding. The page writes such numbers as "≈ 0"."""


class Weight(NamedTuple):
    """In Dense layer number `layer`, from unit `source` to unit `unit`. A `source` of -1 is that unit's bias."""

    layer: int
    source: int
    unit: int

    def name(self, run: Run) -> str:
        return f"{run.dense[self.layer]}.{'bias' if self.source < 0 else 'weight'}"

    def within(self, arrays: Mapping[str, Array], run: Run) -> Array:
        """A live view of this one entry."""
        array = arrays[self.name(run)]
        return (array if self.source < 0 else array[self.source])[self.unit : self.unit + 1]

    def value(self, arrays: Mapping[str, Array], run: Run) -> float:
        return float(self.within(arrays, run)[0])

    def exists(self, run: Run) -> bool:
        return (
            0 <= self.layer < len(run.dense)
            and self.name(run) in run.net.parameters
            and -1 <= self.source < run.widths[self.layer]
            and 0 <= self.unit < run.widths[self.layer + 1]
        )


def on_training_rows(run: Run, weight: Weight) -> dict[str, Any]:
    rows = run.data.split.train[sample_rows(len(run.data.split.train), _PROBED_ROWS)]
    whose = f"the mean loss of {len(rows):,} training rows" if len(rows) > 1 else "the training row's loss"
    precise = Network.restore(run.net.describe() | {"dtype": "float64"}, run.net.arrays())
    return probe(run, weight, precise, run.examples(rows), whose)


def probe(run: Run, weight: Weight, net: Any, examples: Any, whose: str) -> dict[str, Any]:
    """`net` is a float64 Network with its `examples`, or an ExactRow, which needs none. `whose` names its loss."""
    entry = weight.within(net.parameters, run)
    value, backprop = float(entry[0]), weight.value(net.gradients(*examples), run)
    for step in _STEPS:
        nearby = []
        for entry[0] in (value + step, value - step):
            nearby.append(net.loss(*examples))
        entry[0], numerical = value, (nearby[0] - nearby[1]) / (2 * step)
        if agree := abs(numerical - backprop) <= 1e-9 + 1e-5 * abs(backprop):
            break

    place = (weight.unit,) if weight.source < 0 else (weight.source, weight.unit)
    along, losses = loss_along(net, weight.name(run), place, examples)
    return {
        "weight": weight._asdict(),
        "value": value,
        "backprop": backprop,
        "numerical": numerical,
        "step": step,
        "nearby": nearby,
        "agree": agree,
        "along": along,
        "losses": losses,
        "whose": whose,
        "advice": _advice("bias" if weight.source < 0 else "weight", backprop, agree),
    }


def _advice(noun: str, slope: float, agree: bool) -> str:
    if not agree:
        return f"This {noun} sits on a corner of the loss, so the slopes on its two sides differ."
    if abs(slope) < ABOUT_ZERO:
        return f"The gradient is about 0: that loss hardly changes with this {noun} here."
    effect, way = ("raises", "down") if slope > 0 else ("lowers", "up")
    return (
        f"Raising this {noun} by a small h {effect} that loss by about {abs(slope):.2g}\u00a0h, so it should go {way}."
    )
