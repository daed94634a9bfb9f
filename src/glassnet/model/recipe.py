"""The default recipe: which network a table gets, and how it is trained.

It starts from Holzmüller, Grinsztajn and Steinwart, "Better by Default" (2024). docs/recipe.md gives the reasons.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from glassnet.compute.memory import Array
from glassnet.errors import InputError
from glassnet.nn.activations import Activation
from glassnet.nn.component import by_name, require_count, require_number
from glassnet.nn.embedding import NumberEmbedding
from glassnet.nn.history import History
from glassnet.nn.layers import Dense, Dropout, Layer, Scale
from glassnet.nn.losses import MeanSquaredError, SoftmaxCrossEntropy
from glassnet.nn.network import Network
from glassnet.nn.optimizers import Adam, Optimizer
from glassnet.nn.schedules import CosineDecay
from glassnet.nn.training import Training

Progress = Callable[[float], None]


@dataclass(frozen=True)
class Settings:
    """What a user may fix. Whatever is None is chosen for the table. `hidden` asks for one plain network."""

    hidden: Any = None
    activation: Any = None
    dropout: Any = None
    optimizer: Any = None
    rate: Any = None
    epochs: Any = None
    batch_size: Any = None
    weight_decay: Any = None
    width: Any = None
    depth: Any = None
    members: Any = None

    def __post_init__(self) -> None:
        if self.hidden is not None:
            widths = self.hidden if isinstance(self.hidden, Iterable) else [self.hidden]
            object.__setattr__(self, "hidden", tuple(require_count("Each width in hidden", width) for width in widths))
            if self.width is not None or self.depth is not None:
                raise InputError(
                    "Give either hidden, for one plain network, or width and depth, for the default recipe."
                )
        for name, most in [
            ("epochs", 10**9),
            ("batch_size", 10**9),
            ("width", 16384),
            ("depth", 100),
            ("members", 100),
        ]:
            if getattr(self, name) is not None:
                object.__setattr__(self, name, require_count(name, getattr(self, name), most=most))
        for name, below in [("dropout", 1), ("rate", math.inf), ("weight_decay", math.inf)]:
            if getattr(self, name) is not None:
                require_number(name, getattr(self, name), zero=name != "rate", below=below)
                object.__setattr__(self, name, float(getattr(self, name)))
        if self.activation is not None:
            by_name(Activation, self.activation)
        if self.optimizer is not None:
            by_name(Optimizer, self.optimizer)

    def over(self, defaults: "Settings") -> "Settings":
        """These settings, with the defaults wherever they are None."""
        given = {field.name: getattr(self, field.name) for field in fields(self)}
        return replace(defaults, **{name: value for name, value in given.items() if value is not None})


@dataclass(frozen=True)
class Recipe:
    """`settings` are all filled in. The first `numbers` of the `inputs` are continuous, and the rest are 0 or 1."""

    settings: Settings
    inputs: int
    numbers: int
    outputs: int
    classify: bool

    @classmethod
    def choose(
        cls, settings: Settings, *, rows: int, inputs: int, numbers: int, outputs: int, classify: bool
    ) -> "Recipe":
        if settings.hidden is not None:
            rate = 0.001 if by_name(Optimizer, settings.optimizer or "adam").__name__ in ("Adam", "RMSProp") else 0.01
            defaults = Settings(settings.hidden, "relu", 0, "adam", rate, 200, 32, 0, members=1)
        else:
            batch_size = int(np.clip(2 ** round(math.log2(max(rows, 1) / 32)), 32, 256))
            epochs = max(min(48, math.ceil(2e6 / rows)), math.ceil(600 / math.ceil(rows / batch_size)))
            defaults = Settings(None, "prelu", 0.15, "adam", 0.005, epochs, batch_size, 0.1, 64, 3, 5)
        return cls(settings.over(defaults), inputs, numbers, outputs, classify)

    @property
    def plain(self) -> bool:
        return self.settings.hidden is not None

    @property
    def members(self) -> int:
        return int(self.settings.members)

    @property
    def epochs(self) -> int:
        return int(self.settings.epochs)

    def network(self, seed: int) -> Network:
        settings = self.settings
        layers: list[Layer] = []
        if not self.plain:
            layers = [NumberEmbedding(self.numbers), Scale()] if self.numbers else [Scale()]
        for width in settings.hidden if self.plain else [settings.width] * settings.depth:
            layers += [Dense(width), by_name(Activation, settings.activation)()]
            layers += [Dropout(settings.dropout)] if settings.dropout else []
        loss = SoftmaxCrossEntropy() if self.classify else MeanSquaredError()
        return Network([*layers, Dense(self.outputs)], loss, seed, self.inputs)

    def _optimizer(self, rate_factor: float = 1) -> Optimizer:
        kind: Any = by_name(Optimizer, self.settings.optimizer)
        forgetful = {"beta2": 0.95} if kind is Adam and not self.plain else {}
        return kind(self.settings.rate * rate_factor, weight_decay=self.settings.weight_decay, **forgetful)

    def train(
        self,
        network: Network,
        x: Array,
        y: Array,
        *,
        rows: Array | None = None,
        weights: Array | None = None,
        validation: tuple[Array, ...] | None = None,
        threads: int | None = None,
        progress: Progress | None = None,
        record: bool = False,
    ) -> History:
        """Train on `rows` of `x`. With `validation`, the default recipe keeps its best epoch."""

        def report(training: Training) -> None:
            if progress:
                progress(training.batches_done / training.total_batches)

        return network.fit(
            x, y, self._optimizer(), self.epochs, self.settings.batch_size,
            rows=rows, sample_weight=weights, validation=validation, threads=threads, record=record, progress=report,
            schedule=None if self.plain else CosineDecay(warmup=0.05), remeasure=self.plain,
            patience=self.epochs if validation and not self.plain else None,
        )  # fmt: skip

    def train_on(self, network: Network, x: Array, y: Array, weights: Array | None = None) -> History:
        """One more epoch, at a constant rate that is gentle enough for a network that has already settled."""
        optimizer = self._optimizer(1 if self.plain else 0.2)
        return network.fit(x, y, optimizer, 1, self.settings.batch_size, sample_weight=weights)
