"""Compares a claimed gradient with finite differences, allowing for rounding and for kinks but for nothing else."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from glassnet.compute.memory import Array
from glassnet.nn.checking.result import Comparison

Function = Callable[[], float]

TOLERANCE = 1e-5
_DIRECTIONS = 3
# If the usual step disagrees, a smaller one may miss a kink or a sharp bend, and a larger one may beat rounding.
_STEP_FACTORS = (1, 1e-2, 1e-1, 0.3, 1e1, 1e2, 1e-4, 1e-6)


@dataclass(frozen=True)
class Probe:
    """A way to move an array: `w[index] += step * direction`."""

    name: str
    index: Any
    direction: Any

    def value(self, f: Function, w: Array, step: float) -> tuple[float, Any]:
        """f after the move, and the move as `w` could hold it. `w` is put back whatever happens."""
        original = np.copy(w[self.index])
        try:
            w[self.index] = original + step * self.direction
            moved = np.subtract(w[self.index], original, dtype=np.float64)
            return f(), moved
        finally:
            w[self.index] = original


class Outcome(NamedTuple):
    probe: Probe
    claimed: float
    numerical: float
    agrees: bool


def entry(index: tuple[Any, ...]) -> Probe:
    return Probe(f"entry [{', '.join(map(str, index))}]", index, 1.0)


def _direction(w: Array, rng: np.random.Generator) -> Probe:
    direction = rng.standard_normal(w.shape)
    return Probe("a random direction", ..., direction / np.sqrt(np.sum(direction**2)))


def choose_probes(w: Array, claimed: Array, entries: int, rng: np.random.Generator) -> list[Probe]:
    """Every entry if there are few. Otherwise a sample, the largest claim, and directions that move them all."""
    if w.size <= entries:
        return [entry(index) for index in np.ndindex(w.shape)]
    chosen = {int(np.abs(claimed).argmax()), *rng.choice(w.size, entries, replace=False).tolist()}
    directions = [_direction(w, rng) for _ in range(_DIRECTIONS)]
    return [entry(np.unravel_index(flat, w.shape)) for flat in sorted(chosen)] + directions


class Differences:
    """Finite differences of `f`, which reads the array `w`, with a step that suits how exact `f` turns out to be."""

    def __init__(self, f: Function, w: Array, rng: np.random.Generator, tolerance: float) -> None:
        self.f, self.w, self.centre, self.tolerance = f, w, f(), tolerance
        self.scale = max(1.0, float(np.median(np.abs(w.flat[:: 1 + w.size // 1000]))))
        # Fourth differences over a tiny span cancel any smooth change, and leave only rounding.
        roughness = []
        for probe in [_direction(w, rng) for _ in range(_DIRECTIONS)]:
            span = 1e-6 * self.scale * (np.sqrt(w.size) if w.dtype != np.float64 else 1)
            values = [self.centre, *[probe.value(f, w, span * k)[0] for k in range(1, 6)]]
            roughness.append(np.abs(np.diff(values, 4)).max() / 4)
        self.noise = max(float(np.median(roughness)), 2.0**-52 * abs(self.centre), 1e-300)
        self.step = self.scale * float(np.clip(2 * np.cbrt(self.noise / (abs(self.centre) or 1)), 1e-5, 1e-2))

    def slopes(self, probe: Probe, claimed: Array, step: float) -> tuple[float, float, float]:
        """The claimed slope along the probe, and the measured slopes on its two sides."""
        (above, up), (below, down) = probe.value(self.f, self.w, step), probe.value(self.f, self.w, -step)
        span = float(np.sum((up - down) * probe.direction)) or np.nan
        along = float(np.sum(claimed[probe.index] * (up - down))) / span
        return along, 2 * (self.centre - below) / span, 2 * (above - self.centre) / span

    def judge(self, probe: Probe, claimed: Array, corners: bool = False) -> Outcome:
        """With `corners`, a claim is also right if `f` has a kink here and the claim lies between its slopes."""
        first, bend = Outcome(probe, np.nan, np.nan, False), np.inf
        # An epsilon can change an entry that is nearly 0 many times over, so extra tolerance goes by the largest.
        leeway = (self.tolerance - TOLERANCE) * np.abs(claimed).max() if self.tolerance > TOLERANCE else 0
        for factor in _STEP_FACTORS:
            step = self.step * factor
            if factor < 0.3 and 10 * self.noise / step > abs(first.claimed - first.numerical):
                continue  # Rounding at this step could fake an agreement.
            along, left, right = self.slopes(probe, claimed, step)
            numerical = (left + right) / 2
            allowed = min(self.tolerance, TOLERANCE) * min(abs(along), abs(numerical)) + leeway + 4 * self.noise / step
            if abs(along - numerical) <= allowed:
                return Outcome(probe, along, numerical, True)
            if factor == 1:
                first, bend = Outcome(probe, along, numerical, False), abs(right - left)
            # A smooth bend fades as the step shrinks, and a kink does not. Only a precise f can show which this is.
            kink = (factor < 1 and abs(right - left) > bend / 2) or (factor == 1 and self.step > 1e-4 * self.scale)
            if corners and kink and abs(along - numerical) <= abs(right - left) / 2 + 2 * allowed:
                return Outcome(probe, along, min(left, right, key=lambda slope: abs(slope - along)), True)
        return first


def summarise(name: str, outcomes: list[Outcome], place: int | None = None, slip: str = "") -> Comparison:
    """One row of the table, which shows the worst probe. A wrong entry says more than a wrong direction."""

    def badness(outcome: Outcome) -> tuple[bool, bool, float]:
        gap = abs(outcome.claimed - outcome.numerical)
        return not outcome.agrees, outcome.probe.index is not ..., np.inf if math.isnan(gap) else gap

    worst = max(outcomes, key=badness)
    return Comparison(name, len(outcomes), worst.probe.name, worst.claimed, worst.numerical, worst.agrees, place, slip)


def not_finite(name: str, claimed: Array, place: int | None = None) -> Comparison | None:
    """The failed comparison for a claim that holds NaN or infinity anywhere."""
    if np.isfinite(claimed).all():
        return None
    index = np.unravel_index(np.isfinite(claimed).argmin(), claimed.shape)
    slip = "Look for the log or root of a number that is not positive, a division by 0, or an exp that overflows."
    return Comparison(name, 1, entry(index).name, float(claimed[index]), np.nan, False, place, slip)
