"""What a learner can set, and the network and optimiser that those settings mean."""

from dataclasses import dataclass, fields, replace
from typing import Any

from glassnet.errors import InputError
from glassnet.nn.activations import Activation
from glassnet.nn.component import built_in, by_name, require_count, require_number
from glassnet.nn.layers import BatchNorm, Dense, Dropout, Layer, Standardize
from glassnet.nn.losses import Loss
from glassnet.nn.optimizers import SGD, Optimizer
from glassnet.playground import limits
from glassnet.playground.tables.dataset import Dataset

STARTS: dict[str, dict[str, Any]] = {
    "He": {"init": "he"},
    "Xavier": {"init": "xavier"},
    "Normal 0.1": {"init": "normal"},
    "Normal 1": {"init": "normal", "deviation": 1.0},
    "All zero": {"init": "normal", "deviation": 0.0},
}
MOMENTUM = "Momentum"
LIVE = {"rate", "dropout", "optimizer", "weight_decay", "stop_at"}
"""The settings that can change in the middle of a run."""

_LOSS_NAMES = {
    "SoftmaxCrossEntropy": "Cross-entropy",
    "BinaryCrossEntropy": "Sigmoid, each class",
    "MeanSquaredError": "Squared error",
    "Huber": "Huber",
}


@dataclass(frozen=True)
class Choices:
    hidden: tuple[int, ...] = (8, 8)
    activation: str = "Tanh"
    dropout: float = 0.0
    start: str = "He"
    loss: str = "SoftmaxCrossEntropy"
    optimizer: str = "Adam"
    rate: float = 0.01
    batch_size: int = 32
    weight_decay: float = 0.0
    seed: int = 0
    stop_at: int | None = None
    """The epoch at which playing pauses."""
    batch_norm: bool = False

    def __post_init__(self) -> None:
        require_count("The number of hidden layers", len(self.hidden), 0, limits.MOST_LAYERS)
        widths = tuple(require_count("A layer's width", width, most=limits.MOST_UNITS) for width in self.hidden)
        object.__setattr__(self, "hidden", widths)
        require_count("The batch size", self.batch_size, most=limits.MOST_BATCH)
        require_count("The seed", self.seed, least=0)
        require_number("The rate", self.rate, zero=False)
        limits.require_within("The rate", self.rate, limits.MOST_RATE)
        limits.require_within("The dropout", self.dropout, limits.MOST_DROPOUT)
        limits.require_within("The weight decay", self.weight_decay, limits.MOST_DECAY)
        if self.batch_norm and self.hidden and self.batch_size < 2:
            raise InputError("Batch norm compares the rows of a batch, so it needs a batch size of 2 or more.")
        if self.stop_at is not None:
            require_count("The epoch to pause at", self.stop_at, most=limits.MOST_EPOCHS)
        for setting, names in (options() | {"loss": [*_LOSS_NAMES]}).items():
            if getattr(self, setting) not in names:
                raise InputError(f"Unknown {setting} {getattr(self, setting)!r}. Choose from: {', '.join(names)}.")

    def make_layers(self, data: Dataset) -> list[Layer]:
        layers: list[Layer] = [Standardize()] if data.scaling == "layer" else []
        for width in self.hidden:
            # Dropout is there even at a rate of 0, so that it can be switched on in the middle of a run.
            layers += [
                Dense(width, **STARTS[self.start]),
                *([BatchNorm()] if self.batch_norm else []),
                by_name(Activation, self.activation)(),
                Dropout(self.dropout),
            ]
        return [*layers, Dense(data.target.outputs, bias=not self.starts_from_lesson(data), **STARTS[self.start])]

    def starts_from_lesson(self, data: Dataset) -> bool:
        return data.weights is not None and not self.hidden

    def make_loss(self) -> Loss:
        return by_name(Loss, self.loss)()

    def make_optimizer(self) -> Optimizer:
        if self.optimizer == MOMENTUM:
            return SGD(self.rate, momentum=0.9, weight_decay=self.weight_decay)
        kind: Any = by_name(Optimizer, self.optimizer)
        return kind(self.rate, weight_decay=self.weight_decay)

    def differences(self, other: "Choices") -> set[str]:
        return {field.name for field in fields(self) if getattr(self, field.name) != getattr(other, field.name)}

    def spelled(self, setting: str) -> str:
        """One setting, as a curve's name gives it."""
        value = getattr(self, setting)
        if setting == "hidden":
            return f"layers {', '.join(map(str, value))}" if value else "no hidden layer"
        if setting == "batch_norm":
            return "batch norm" if value else "no batch norm"
        if setting == "loss":
            return _LOSS_NAMES[value]
        if setting == "start":
            return f"start {value}"
        return value if isinstance(value, str) else f"{setting.replace('_', ' ')} {value:.10g}"

    def suited_to(self, data: Dataset, before: Dataset | None = None) -> "Choices":
        """These choices, with the task's usual loss if theirs cannot be used or was chosen for another task."""
        same_task = before is None or bool(before.classes) == bool(data.classes)
        return self if same_task and self.loss in losses(data) else replace(self, loss=next(iter(losses(data))))


def losses(data: Dataset) -> dict[str, str]:
    """The losses that suit this data, the usual one first, each with its name on the page."""
    return {name: words for name, words in _LOSS_NAMES.items() if data.classes or not name.endswith("CrossEntropy")}


def options() -> dict[str, list[str]]:
    first, *others = built_in(Optimizer)
    return {"activation": [*built_in(Activation)], "start": [*STARTS], "optimizer": [first, MOMENTUM, *others]}
