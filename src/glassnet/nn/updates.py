"""What a network remembers of its updates."""

from dataclasses import dataclass, field

from glassnet.nn.arrays import NamedArrays
from glassnet.nn.optimizers import Optimizer


@dataclass
class Experience:
    """What a network carries from one `fit` to the next, so that two short runs equal one long one."""

    seed: int
    steps: int = 0
    optimizer: type | None = None
    updates: int = 0
    memory: dict[str, NamedArrays] = field(default_factory=dict)

    def adopt(self, optimizer: Optimizer, parameters: NamedArrays) -> None:
        """Another kind of optimiser starts with a fresh memory; the same kind goes on."""
        if type(optimizer) is not self.optimizer:
            self.optimizer, self.updates = type(optimizer), 0
            self.memory = {name: parameters.filled(start) for name, start in optimizer.memory.items()}
