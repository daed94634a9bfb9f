"""Set-ups that each teach one thing."""

from dataclasses import replace
from typing import NamedTuple

from glassnet.lessons import gradient, iris
from glassnet.playground.choices import Choices
from glassnet.playground.tables.sources import Selection


class Preset(NamedTuple):
    name: str
    source: Selection
    choices: Choices
    watch: str
    """What to watch for."""


_DEEP_SIGMOIDS = Choices((8,) * 6, "Sigmoid", optimizer="SGD", rate=0.1, stop_at=200)

PRESETS = {
    "spiral": Preset(
        "Spiral", Selection(), Choices(),
        "Watch the first layer draw straight lines, and the second bend them round the arms.",
    ),
    "iris": Preset(
        "Iris", Selection("iris"),
        Choices(
            (25, 25), "ReLU", 0.5, "Normal 0.1",
            optimizer="AdaGrad", rate=iris.OPTIMIZERS["adagrad"].rate, batch_size=8, stop_at=1600,
        ),
        "Watch setosa come apart at once, and the other two species only later.",
    ),
    "gradient": Preset(
        "2 \N{MULTIPLICATION SIGN} 3 gradient", Selection("gradient"),
        Choices((), optimizer="SGD", rate=gradient.RATE, batch_size=1),
        "Step through it: each of the six gradients is small enough to check by hand.",
    ),
    "digits": Preset(
        "Digits", Selection("digits"), Choices((16,), "ReLU", start="Normal 0.1", weight_decay=0.3, stop_at=50),
        "Watch the units' weights turn from noise into pictures of the strokes that they look for.",
    ),
    "overfitting": Preset(
        "Overfitting", Selection(rows=40), Choices(stop_at=1000),
        "Watch the training loss fall to nothing, while the test loss climbs.",
    ),
    "dead": Preset(
        "Dead units", Selection("circles"), Choices((8, 8), "ReLU", rate=0.5, stop_at=100),
        "Watch units go blank: a ReLU that a large step pushes below zero for every row gets no gradient.",
    ),
    "vanishing": Preset(
        "Vanishing gradients", Selection("circles"), _DEEP_SIGMOIDS,
        "Watch the loss stay flat. Then step through, and see the gradient shrink at each sigmoid.",
    ),
    "batch_norm": Preset(
        "Batch norm", Selection("circles"), replace(_DEEP_SIGMOIDS, batch_norm=True),
        "Watch six sigmoid layers learn. Then pin the run, switch batch norm off, and play again.",
    ),
    "rate": Preset(
        "Too high a rate", Selection("circles"), Choices(optimizer="SGD", rate=10, stop_at=100),
        "Watch the loss jump about far above where it began: each step overshoots the valley.",
    ),
}  # fmt: skip
