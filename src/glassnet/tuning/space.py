"""What the search may change. A point is a set of changes to the defaults, so it means the same at any table size."""

import math
from dataclasses import replace
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from glassnet.model.recipe import Recipe
from glassnet.model.settings import Settings

Point = dict[str, Any]

MOST_COST = 4
"""A trial has at most this many times the defaults' arithmetic: a larger network gets fewer epochs."""
MOST_DROPOUT = 0.6

# By setting: the change's name, its range, and the value that changes nothing.
_CHANGES: dict[str, tuple[str, BaseDistribution, Any]] = {
    "rate": ("rate_factor", FloatDistribution(1 / 4, 4, log=True), 1.0),
    "epochs": ("epochs_factor", FloatDistribution(1 / 2, 3, log=True), 1.0),
    "weight_decay": ("weight_decay_factor", FloatDistribution(1 / 10, 10, log=True), 1.0),
    "width": ("width_factor", FloatDistribution(1 / 2, 2.5, log=True), 1.0),
    "depth": ("extra_depth", IntDistribution(-2, 1), 0),
    "dropout": ("extra_dropout", FloatDistribution(-0.2, 0.2), 0.0),
    "activation": ("activation", CategoricalDistribution(["default", "gelu", "prelu"]), "default"),
}


class Space:
    """The changes to whatever the user has not fixed in `asked`. `defaults` are the settings chosen for the table."""

    def __init__(self, asked: Settings, defaults: Settings) -> None:
        unused = [name for name in ("width", "depth", "weight_decay") if not getattr(defaults, name)]
        free = [change for name, change in _CHANGES.items() if getattr(asked, name) is None and name not in unused]
        self.distributions = {name: distribution for name, distribution, _ in free}
        self.origin: Point = {name: unchanged for name, _, unchanged in free}


def settings_at(point: Point, recipe: Recipe) -> Settings:
    """The recipe's settings after the point's changes, rounded so that a person can type them."""
    old = recipe.settings
    change = {setting: point[name] for setting, (name, _, same) in _CHANGES.items() if point.get(name, same) != same}
    rules = {
        "rate": lambda factor: _two_digits(old.rate * factor),
        "epochs": lambda factor: math.ceil(old.epochs * factor),
        "weight_decay": lambda factor: _two_digits(old.weight_decay * factor),
        "width": lambda factor: 16 * max(1, round(old.width * factor / 16)),  # whole vector tiles
        "depth": lambda extra: max(1, old.depth + extra),
        "dropout": lambda extra: round(min(max(old.dropout + extra, 0), MOST_DROPOUT), 2),
        "activation": lambda name: name,
    }
    new = replace(old, **{setting: rules[setting](value) for setting, value in change.items()})
    if "epochs" in change:
        affordable = MOST_COST * old.epochs * _size(recipe) / _size(replace(recipe, settings=new))
        new = replace(new, epochs=min(new.epochs, math.ceil(affordable)))
    return new


def _size(recipe: Recipe) -> int:
    return sum(recipe.network(style, 0).parameters.flat.size for style in recipe.styles)


def _two_digits(value: float) -> float:
    return float(f"{value:.2g}")
