"""A range for every number. Small networks learn how far the truth strays from the prediction, and on which side."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from glassnet.errors import InputError
from glassnet.model.targets.quantities import Quantities
from glassnet.nn.activations import GELU
from glassnet.nn.layers import Dense
from glassnet.nn.losses import Quantile
from glassnet.nn.network import Network
from glassnet.nn.optimizers import Adam
from glassnet.nn.schedules import CosineDecay
from glassnet.pickling import Lasting

FEWEST_ROWS = 10
FEWEST_TO_LEARN = 200
"""With fewer held-out rows, every row gets the same range about its prediction."""
USUAL_COVERAGE = 0.9
SHARES = np.linspace(0, 1, 1001)
TAILS = np.linspace(0, 1, 41) ** 2 / 2
_MOST_ROWS = 20_000
_STEPS = 500
_LEVEL = 0.93  # It only shapes the ranges. The calibration sets their coverage.


@dataclass(frozen=True)
class RangeCalibration(Lasting):
    """Where held-out truths fell in the ranges that the networks gave them: 0 is the bottom, and 1 the top."""

    places: np.ndarray
    """(SHARES, targets): the quantiles of those places."""
    unit: np.ndarray
    """The usual size of an error, on the target's even scale."""
    rows: int
    covered: np.ndarray
    """The share of those truths that lay inside, when each of TAILS was cut off both ends. Ties at 0 raise it."""
    widening: float = 1.0
    """How much wider the ranges had to be for later rows than for rows among the training rows."""
    clock: int | None = None
    """The input that is above `end` in a later row. Without it, every row counts as later."""
    end: float = 0.0

    def __post_init__(self) -> None:
        if (
            self.places.shape != (len(SHARES), len(self.unit))
            or self.covered.shape != TAILS.shape
            or self.rows < 1
            or self.widening < 1
        ):
            raise ValueError("the calibration of its ranges is impossible")

    def bounds(self, target: Quantities, outputs: Any, strays: Any, later: Any, coverage: float) -> tuple[Any, Any]:
        """The low and the high ends. `strays` is what `expected_strays` gives. ONNX records this very formula."""
        if not isinstance(coverage, Real) or not 0 < coverage < 1:
            raise InputError(f"The coverage is a share between 0 and 1, such as 0.9, not {coverage!r}.")
        # With few rows, a new one lies outside them all fairly often.
        tail = np.interp(coverage * (1 + 1 / self.rows), self.covered[::-1], TAILS[::-1])
        return self.cutting(target, outputs, strays, later, tail)

    def cutting(self, target: Quantities, outputs: Any, strays: Any, later: Any, tail: float) -> tuple[Any, Any]:
        low, middle, high = (
            np.array([np.interp(at, SHARES, each) for each in self.places.T]) for at in (tail, 0.5, 1 - tail)
        )
        bottom, width = _bottom_and_width(strays, len(self.unit))
        center, stretch = target.evenly(outputs), 1 + (self.widening - 1) * later
        ends = [center + (bottom + width * (middle + stretch * (end - middle))) * self.unit for end in (low, high)]
        return target.snapped(target.from_even(ends[0])), target.from_even(ends[1])

    def is_later(self, matrix: Any) -> Any:
        return 1.0 if self.clock is None else np.where(matrix[:, [self.clock]] > self.end + 1e-6, 1.0, 0.0)

    def widened(self, target: Quantities, outputs: np.ndarray, strays: np.ndarray, truth: np.ndarray) -> float:
        """The least widening that holds the usual share of these later rows."""
        for widening in np.geomspace(1, 8, 43):
            low, high = replace(self, widening=widening).bounds(target, outputs, strays, 1.0, USUAL_COVERAGE)
            if np.mean((low <= truth) & (truth <= high)) >= USUAL_COVERAGE:
                break
        return float(widening)


def range_inputs(target: Quantities, matrix: Any, outputs: Any) -> Any:
    """The networks see the model's inputs, and its prediction."""
    return np.hstack([matrix, np.minimum(np.maximum(target.evenly(outputs) - target.evenly(target.guess), -6.0), 6.0)])


def expected_strays(networks: list[Network], inputs: np.ndarray, targets: int) -> np.ndarray:
    """How far above the prediction the truth may lie, for each target, and then how far below."""
    if not networks:
        return np.ones((len(inputs), 2 * targets))
    return np.array([network.scores(inputs) for network in networks], np.float64).mean(axis=0)


def learn_ranges(
    target: Quantities,
    matrix: np.ndarray,
    outputs: np.ndarray,
    truth: np.ndarray,
    halves: np.ndarray,
    seed: int,
) -> tuple[list[Network], RangeCalibration]:
    """`outputs` are from members that held these rows out. One network learns from each half, and judges the other."""
    step = 1 + len(truth) // _MOST_ROWS
    matrix, outputs, truth, halves = matrix[::step], outputs[::step], truth[::step], halves[::step]
    errors = target.evenly(truth) - target.evenly(outputs)
    unit = np.maximum(np.quantile(np.abs(errors), 0.9, axis=0), 1e-9)
    inputs, answers = range_inputs(target, matrix, outputs), np.hstack([errors, -errors]) / np.tile(unit, 2)
    networks, strays = list[Network](), np.ones(answers.shape)
    for half in (halves, ~halves) if min(halves.sum(), (~halves).sum()) >= FEWEST_TO_LEARN / 2 else ():
        # The top of the errors turned upside down is their bottom, so one level serves both ends.
        network = Network(
            [Dense(32), GELU(), Dense(answers.shape[1])],
            Quantile(_LEVEL),
            seed + len(networks),
            inputs.shape[1],
        )
        network.parameters["0.weight"] *= 0.3
        network.parameters["0.weight"][-len(unit) :] *= 3
        network.parameters["2.weight"] *= 0.1
        network.parameters["2.bias"] = np.quantile(answers[half], _LEVEL, axis=0)
        epochs = max(8, _STEPS * 64 // int(half.sum()))
        network.fit(
            inputs[half], answers[half], Adam(0.01, weight_decay=0.3), epochs, 64,
            validation=(inputs[~half], answers[~half]),
            patience=max(3, epochs // 3), schedule=CosineDecay(), average=epochs / 8, remeasure=False, threads=1,
        )  # fmt: skip
        networks.append(network)
        strays[~half] = network.scores(inputs[~half], 1)
    bottom, width = _bottom_and_width(strays, len(unit))
    draft = RangeCalibration(
        np.quantile((errors / unit - bottom) / width, SHARES, axis=0), unit, len(truth), 1 - 2 * TAILS
    )
    ranges = (draft.cutting(target, outputs, strays, 0.0, tail) for tail in TAILS)
    return networks, replace(
        draft, covered=np.array([np.mean((low <= truth) & (truth <= high)) for low, high in ranges])
    )


def _bottom_and_width(strays: Any, targets: int) -> tuple[Any, Any]:
    above, below = strays[:, :targets], strays[:, targets:]
    width = np.maximum(above + below, 0.1)
    return (above - below - width) / 2, width
