"""How to train: the options of `Network.fit` and `Network.training`."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from glassnet.errors import InputError
from glassnet.nn.component import require_count, require_number
from glassnet.nn.habits import our_names
from glassnet.nn.schedules import Schedule


@dataclass(frozen=True)
class Options:
    epochs: int
    batch_size: int
    schedule: Schedule | None = None
    """Gives a factor on the rate from the share of the run that is done, such as `gn.CosineDecay()`."""
    rate_factors: Mapping[str, float] | None = None
    """A factor on the rate for some parameters, by name. 0 freezes one."""
    patience: int | None = None
    """Stop after this many epochs without a lower validation loss (or training loss), and keep the best epoch."""
    average: float = 1
    """Measure and keep a running average of the weights over about this many epochs, which smooths their jitter."""
    shuffle: bool = True
    remeasure: bool = True
    """With validation rows, also score the training rows after each epoch, instead of averaging the batches."""
    record: bool = False
    """Keep each layer's statistics in the history."""
    threads: int | None = None
    """The most threads to use. By default, large work uses every core. The result is the same."""

    @classmethod
    def of(cls, epochs: int, batch_size: int, options: Mapping[str, Any]) -> "Options":
        names = [field.name for field in fields(cls)]
        if unknown := [name for name in options if name not in names]:
            known = ", ".join(["validation", "sample_weight", "rows", *names])
            advice = our_names(unknown)
            if {"lr", "learning_rate", "rate"} & set(unknown):
                advice = " The rate belongs to the optimiser: fit(x, y, gn.Adam(0.01))."
            raise InputError(f"fit has no option {unknown[0]}.{advice} Its options are: {known}.")
        return cls(epochs, batch_size, **options)

    def __post_init__(self) -> None:
        for name in ("epochs", "batch_size", "patience", "threads"):
            if getattr(self, name) is not None or name in ("epochs", "batch_size"):
                object.__setattr__(self, name, require_count(name, getattr(self, name)))
        require_number("average", self.average, zero=False)
        for name, factor in (self.rate_factors or {}).items():
            require_number(f"The rate factor of {name}", factor)
        if self.schedule is not None and (isinstance(self.schedule, type) or not callable(self.schedule)):
            raise InputError(f"schedule must be a function, such as gn.CosineDecay(), not {self.schedule!r}.")
