"""Pinned curves, and the names that tell curves apart."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from glassnet.playground import views
from glassnet.playground.choices import Choices
from glassnet.playground.run import Change, Run


@dataclass(frozen=True)
class Pin:
    """A run's curves, with the settings that made them."""

    ran: tuple[Change, ...]
    batches: int
    batches_per_epoch: int
    colour: int
    curves: dict[str, list[float] | None]

    @classmethod
    def of(cls, run: Run, colour: int) -> Self:
        curves = {name: None if each is None else each.tolist() for name, each in views.curves(run, True).items()}
        return cls(run.ran, run.batches, run.training.batches_per_epoch, colour, curves)

    def shows(self, run: Run) -> bool:
        return (self.ran, self.batches) == (run.ran, run.batches)

    def describe(self) -> dict[str, Any]:
        return vars(self) | {"ran": describe_changes(self.ran)}

    @classmethod
    def restore(cls, described: Mapping[str, Any]) -> Self:
        return cls(**{**described, "ran": tuple(restore_changes(described["ran"]))})


def describe_changes(changes: Sequence[Change]) -> list[Any]:
    return [[batch, asdict(choices)] for batch, choices in changes]


def restore_changes(described: Sequence[Any]) -> list[Change]:
    return [Change(int(batch), Choices(**choices)) for batch, choices in described]


def legend(pins: Sequence[Pin], run: Run) -> list[dict[str, Any]]:
    """For each pin and then the run: a name from the settings that it ran, and the epochs at which they changed."""
    runs = [*((pin.ran, pin.batches_per_epoch) for pin in pins), (run.ran, run.training.batches_per_epoch)]
    first = run.ran[0].choices
    differing = set[str]().union(*(first.differences(change.choices) for ran, _ in runs for change in ran))
    entries = []
    for ran, per_epoch in runs:
        name = _settings(ran[0].choices, differing)
        for (_, before), (batch, after) in itertools.pairwise(ran):
            epoch = np.format_float_positional(batch / per_epoch, 1, trim="-")
            name += f", then {_settings(after, after.differences(before))} from epoch {epoch}"
        entries.append({"name": name, "changes": [batch / per_epoch for batch, _ in ran[1:]]})
    return entries


def _settings(choices: Choices, names: set[str]) -> str:
    return ", ".join(choices.spelled(name) for name in vars(choices) if name in names)
