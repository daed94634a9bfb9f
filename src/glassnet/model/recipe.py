"""The default recipe: which networks a table gets, and how they are trained. docs/recipe.md gives the reasons.

Tables are of two minds. Some have smooth relations among all their columns, where a plain wide network is best.
Others turn on thresholds in a few columns, where trees usually win. So the recipe trains networks of both styles,
and held-out rows decide how many of each to keep.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from glassnet.compute.memory import Array
from glassnet.model.parallel import Pulse
from glassnet.model.settings import Settings
from glassnet.model.targets.target_kind import Target
from glassnet.nn.activations import Activation
from glassnet.nn.component import by_name
from glassnet.nn.embedding import CURVES, NumberEmbedding
from glassnet.nn.history import History
from glassnet.nn.layers import Dense, Dropout, Layer, Scale
from glassnet.nn.network import Network
from glassnet.nn.optimizers import Adam, Optimizer, RMSProp
from glassnet.nn.schedules import CosineDecay
from glassnet.nn.training import Training

EPOCHS = 32
FEWEST_TO_VALIDATE = 50  # With fewer rows, a fifth of them says too little, and training needs them all.
FEW_ROWS = 1500  # Below this, one wide layer classifies better than two.
MANY_ROWS = 20_000  # Beyond this, each row gets fewer epochs and less work.
WORK_A_ROW = 6e6  # Weights x epochs, summed over the members.


class Style(NamedTuple):
    """How one kind of member departs from the settings."""

    name: str
    activation: str
    rate: float = 1
    dropout: float = 1
    weight_decay: float = 1


PLAIN = Style("plain", "relu")
SMOOTH = Style("smooth", "gelu")
SHARP = Style("sharp", "prelu", rate=2, dropout=1.5, weight_decay=3)

_RATE_FACTORS = {NumberEmbedding: 0.5, Scale: 6}


@dataclass(frozen=True)
class Recipe:
    """The first `numbers` of the `inputs` are continuous."""

    settings: Settings
    target: Target
    inputs: int
    numbers: int
    unseen: int = 0
    """How many of the last inputs the networks must not use."""
    choice_of_styles: tuple[Style, ...] = (SHARP, SMOOTH)

    @classmethod
    def choose(
        cls, asked: Settings, target: Target, *, rows: int, inputs: int, numbers: int, straight: int = 0
    ) -> "Recipe":
        """Fill in what `asked` leaves open."""
        recipe = cls(asked, target, inputs, numbers, straight if asked.hidden is None else 0)
        if asked.hidden is not None:
            rate = 0.001 if by_name(Optimizer, asked.optimizer or "adam") in (Adam, RMSProp) else 0.01
            return recipe._with(Settings(asked.hidden, "relu", 0, "adam", rate, 200, 32, 0, members=1))
        if rows < FEWEST_TO_VALIDATE:  # Nothing can tell the styles apart, and the smooth one assumes less.
            recipe = replace(recipe, choice_of_styles=(SMOOTH,))
        return recipe._sized_for(max(rows, 1))

    def _with(self, defaults: Settings) -> "Recipe":
        return replace(self, settings=self.settings.over(defaults))

    def _sized_for(self, rows: int) -> "Recipe":
        classes = len(self.target.class_names)
        bits = math.log2(max(classes, 2))  # What one label can teach.
        fewer = min(1, MANY_ROWS / rows)
        passes, work = EPOCHS * fewer**0.4, WORK_A_ROW * bits**0.5 * fewer**0.55
        batch_size = self.settings.batch_size or int(np.clip(2 ** round(math.log2(rows / 32)), 32, 256))

        # About one weight in a hidden layer for each bit in the labels; a regression gets by with a quarter of that.
        if not classes:
            width, depth, steps, rate, decay = np.clip(math.sqrt(rows) / 2, 64, 256), 3, 1200, 0.007, 0.07
        elif rows < FEW_ROWS:
            width, depth, steps, rate, decay = 192, 1, np.clip(32 * math.sqrt(rows), 300, 800), 0.015, 0.06
        else:
            width = np.clip(math.sqrt(rows * bits), 128, 256)
            depth, steps, rate, decay = 2 if rows * bits < MANY_ROWS else 3, 600, 0.01, 0.1
        epochs = max(round(passes), 3, math.ceil(steps / math.ceil(0.8 * rows / batch_size)))
        # The more rows there are, the less can be learned by heart, so the less the network needs holding back.
        dropout = round((0.2 if classes else 0.03) * min(1, 5000 / rows) ** 0.75, 2)
        # A very long run gains from finer steps, and its decay has many more of them to act in.
        rate, decay = round(rate * fewer**0.25, 5), round(decay * fewer**0.4, 4)
        defaults = Settings(None, None, dropout, "adam", rate, epochs, batch_size, decay, 32 * round(width / 32), depth)

        while self._with(defaults)._weights_a_pair() * passes > work and defaults.width > 64:
            defaults = replace(defaults, width=defaults.width - 32)
        pairs = round(work / (self._with(defaults)._weights_a_pair() * passes * 0.8))
        return self._with(replace(defaults, members=len(self.choice_of_styles) * int(np.clip(pairs, 1, 5))))

    def _weights_a_pair(self) -> int:
        total = 0
        for style, inputs in [(SMOOTH, self.inputs), (SHARP, self.inputs + CURVES * self.numbers)]:
            widths = [inputs, *self._hidden(style), self.target.outputs]
            total += int(np.dot(widths[:-1], widths[1:]))
        return total

    @property
    def plain(self) -> bool:
        return self.settings.hidden is not None

    @property
    def styles(self) -> list[Style]:
        """The members take these in turn."""
        return [PLAIN] if self.plain else list(self.choice_of_styles[: self.settings.members])

    def _hidden(self, style: Style) -> list[int]:
        if self.plain:
            return list(self.settings.hidden)
        width, depth = self.settings.width, self.settings.depth
        if style == SHARP:  # Its embedding does much of the work, but its curves need two layers to combine.
            return [max(16 * round(width / 48), min(width, 64))] * max(depth, 2)
        return [width] * depth

    def network(self, style: Style, seed: int) -> Network:
        layers: list[Layer] = []
        if style == SHARP:
            layers = [NumberEmbedding(self.numbers), Scale()] if self.numbers else [Scale()]
        dropout = round(1 - (1 - self.settings.dropout) ** style.dropout, 6)
        for width in self._hidden(style):
            layers += [Dense(width), by_name(Activation, self.settings.activation or style.activation)()]
            layers += [Dropout(dropout)] if dropout else []
        network = Network([*layers, Dense(self.target.outputs)], self.target.loss(self.plain), seed, self.inputs)
        if not self.plain:
            network.parameters[f"{len(layers)}.weight"] *= 0.1  # So that it starts out near plain guessing.
            first = network.parameters[
                f"{next(at for at, layer in enumerate(layers) if isinstance(layer, Dense))}.weight"
            ]
            first[len(first) - self.unseen :] = 0
        return network

    def _optimizing(self, network: Network, gentleness: float = 1) -> dict[str, Any]:
        style = SHARP if any(isinstance(layer, Scale) for layer in network.layers) else SMOOTH
        kind: Any = by_name(Optimizer, self.settings.optimizer)
        forgetful = {"beta2": 0.95} if kind is Adam and not self.plain else {}
        rate, decay = self.settings.rate * style.rate * gentleness, self.settings.weight_decay * style.weight_decay
        owners = {name: type(network.layers[int(name.partition(".")[0])]) for name in network.parameters}
        return {
            "optimizer": kind(rate, weight_decay=decay, **forgetful),
            "rate_factors": {name: _RATE_FACTORS.get(owner, 1) for name, owner in owners.items()},
            "batch_size": self.settings.batch_size,
        }

    def train(self, network: Network, x: Array, y: Array, pulse: Pulse | None = None, **options: Any) -> History:
        """`options` are those of `Network.fit`. With `validation`, the default recipe keeps its best epoch."""
        epochs = self.settings.epochs
        if not self.plain:
            patience = max(epochs // 4, 3) if options.get("validation") else None
            schedule = CosineDecay(warmup=0.05)
            options |= {"schedule": schedule, "average": epochs / 6, "patience": patience, "remeasure": False}
        return network.fit(x, y, epochs=epochs, progress=_reporting(pulse), **self._optimizing(network), **options)

    def top_up(self, network: Network, x: Array, y: Array, epochs: int, pulse: Pulse | None, **options: Any) -> None:
        """A gentle run that ends at rest, for a trained network."""
        how = self._optimizing(network, 1 if self.plain else 0.3) | options
        network.fit(x, y, epochs=epochs, schedule=CosineDecay(warmup=0.1), progress=_reporting(pulse), **how)

    def train_on(self, network: Network, x: Array, y: Array, weights: Array | None = None) -> History:
        """One more epoch, at a constant rate that is gentle enough for a network that has already settled."""
        return network.fit(x, y, epochs=1, sample_weight=weights, **self._optimizing(network, 1 if self.plain else 0.2))


def _reporting(pulse: Pulse | None) -> Callable[[Training], None] | None:
    def report(training: Training) -> None:
        assert pulse
        training.set_threads(pulse(1 if training.finished else training.batches_done / training.total_batches))

    return pulse and report
