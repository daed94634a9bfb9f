"""Learning-rate schedules. Any function from the share of the run done (0 to 1) to a factor on the rate is one."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from glassnet.nn.component import require_count, require_number

Schedule = Callable[[float], float]


@dataclass(frozen=True)
class CosineDecay:
    """Climbs to the full rate during the `warmup` share of the run, then falls to zero along half a cosine."""

    warmup: float = 0.0

    def __post_init__(self) -> None:
        require_number("warmup", self.warmup, below=1)

    def __call__(self, done: float) -> float:
        if done < self.warmup:
            return done / self.warmup
        return (1 + math.cos(math.pi * (done - self.warmup) / (1 - self.warmup))) / 2


@dataclass(frozen=True)
class ExponentialDecay:
    """Falls smoothly, to `final` times the rate at the end."""

    final: float = 0.01

    def __post_init__(self) -> None:
        require_number("final", self.final, zero=False)

    def __call__(self, done: float) -> float:
        return math.pow(self.final, done)


@dataclass(frozen=True)
class StepDecay:
    """Cuts the run into equal `stages`, and multiplies the rate by `factor` from each to the next."""

    stages: int = 3
    factor: float = 0.1

    def __post_init__(self) -> None:
        require_count("stages", self.stages)
        require_number("factor", self.factor, zero=False)

    def __call__(self, done: float) -> float:
        return self.factor ** int(done * self.stages)
