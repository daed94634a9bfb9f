"""What a network remembers of its updates."""

import copy
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from glassnet.nn.arrays import NamedArrays
from glassnet.nn.component import is_built_in
from glassnet.nn.optimizers import SGD, Optimizer
from glassnet.nn.own.probing import state_of
from glassnet.pickling import Lasting


@dataclass
class Experience(Lasting):
    """What a network carries from one `fit` to the next, so that two short runs equal one long one.

    A user's optimiser has one of `copies` for each parameter, and `original` is as it was before they ran.
    """

    seed: int
    steps: int = 0
    optimizer: type | None = None
    updates: int = 0
    memory: dict[str, NamedArrays] = field(default_factory=dict)
    copies: dict[str, Optimizer] = field(default_factory=dict)
    original: Optimizer | None = None

    def adopt(self, optimizer: Optimizer, parameters: NamedArrays) -> None:
        """Another kind of optimiser starts with a fresh memory; the same kind goes on, with its new settings."""
        if type(optimizer) is not self.optimizer:
            self.optimizer, self.updates, self.copies, self.original = type(optimizer), 0, {}, None
            self.memory = {}
        needed = needed_memory(optimizer)
        self.memory = {name: self.memory.get(name) or parameters.filled(start) for name, start in needed.items()}
        for name, start in needed.items():
            if start:  # A pickle leaves out the gaps between the arrays, where AdaGrad would then divide 0 by 0.
                self.memory[name].fill_gaps(start)
        if not is_built_in(optimizer):
            earlier, self.original = self.original, copy.deepcopy(optimizer)
            settings = {key: value for key, value in vars(optimizer).items() if _differs(earlier, key, value)}
            for name in parameters:
                vars(self.copies.setdefault(name, copy.copy(optimizer))).update(copy.deepcopy(settings))

    def forget(self, optimizer: Optimizer) -> None:
        """Empty the optimiser's memory."""
        self.updates = 0
        for name, arrays in self.memory.items():
            arrays.flat[:] = optimizer.memory[name]
        self.copies = {name: copy.deepcopy(optimizer) for name in self.copies}


def needed_memory(optimizer: Optimizer) -> dict[str, float]:
    """Without momentum, SGD never reads its velocity again."""
    return {} if type(optimizer) is SGD and not optimizer.momentum else optimizer.memory


def _differs(earlier: Optimizer | None, key: str, value: Any) -> bool:
    if earlier is None or key not in vars(earlier):
        return True
    old = vars(earlier)[key]
    if isinstance(value, str) or callable(value):
        return bool(value != old)
    before, after = dict(state_of(old)), dict(state_of(value))
    return before.keys() != after.keys() or not all(np.array_equal(before[name], after[name]) for name in before)
