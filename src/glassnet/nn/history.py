"""What a run of training recorded."""

import dataclasses
from dataclasses import dataclass, field
from typing import Any

from glassnet.errors import InputError
from glassnet.pickling import Lasting


@dataclass
class History(Lasting):
    """One loss for each epoch. `validation_loss` is empty if there were no validation rows.

    The accuracies are there for a network that classifies, if there were validation rows.
    `best_epoch` is the epoch, counted from 1, whose weights were kept by early stopping. With `record=True`,
    `statistics` holds up to about a hundred results of `Trace.statistics`, each with its `epoch`.
    """

    train_loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)
    best_epoch: int | None = None
    statistics: list[dict[str, Any]] = field(default_factory=list)
    train_accuracy: list[float] = field(default_factory=list)
    validation_accuracy: list[float] = field(default_factory=list)

    def describe(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    @classmethod
    def restore(cls, description: dict[str, Any]) -> "History":
        try:
            history = cls(**description)
            for name in ("train_loss", "validation_loss", "train_accuracy", "validation_accuracy"):
                setattr(history, name, [float(value) for value in getattr(history, name)])
            if history.best_epoch is not None and history.best_epoch not in range(1, len(history.train_loss) + 1):
                raise ValueError(f"there is no epoch {history.best_epoch}")
        except (TypeError, ValueError) as error:
            raise InputError(f"The training history is damaged: {error}") from None
        return history

    def __repr__(self) -> str:
        parts = [f"{len(self.train_loss)} epochs"]
        if self.best_epoch:
            parts.append(f"kept epoch {self.best_epoch}")
        for name, losses in [("train", self.train_loss), ("validation", self.validation_loss)]:
            if losses:
                parts.append(f"{name} loss {losses[0]:.4g} -> {losses[(self.best_epoch or 0) - 1]:.4g}")
        if self.validation_accuracy:
            parts.append(f"validation accuracy {self.validation_accuracy[(self.best_epoch or 0) - 1]:.1%}")
        return f"History({', '.join(parts)})"

    def _repr_svg_(self) -> str | None:
        """The loss curves, for a notebook."""
        from glassnet.plot.svg import history_svg

        return history_svg(self) if self.train_loss else None
