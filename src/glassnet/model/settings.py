"""The settings that a user may fix."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from typing import Any

from glassnet.errors import InputError
from glassnet.nn.activations import Activation
from glassnet.nn.component import by_name, require_count, require_number
from glassnet.nn.optimizers import Optimizer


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
