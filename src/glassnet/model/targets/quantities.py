"""A target that is one or more numbers."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl

from glassnet.data.cells import settle_column
from glassnet.errors import InputError, warn_of
from glassnet.files.cells.conventions import Conventions
from glassnet.model.metrics import Metrics, regression_metrics
from glassnet.model.targets.target_kind import MOST_STATISTICS, Target, target_columns
from glassnet.nn.losses import Loss, MeanSquaredError
from glassnet.printing import figure, spell_number

if TYPE_CHECKING:
    from glassnet.export.graph import Graph, Tensor

MOST_TARGETS = 2_000


@dataclass(frozen=True)
class Quantities(Target):
    """A regressor's target. Its truth is a (rows, targets) float64 matrix; the network sees it standardised."""

    kind, task, holds, baseline_words = "quantities", "regress", "number", ("ridge", "the mean")
    linear_loss = MeanSquaredError()

    name: str | None
    center: list[float]
    spread: list[float]
    never_negative: bool = False

    def __post_init__(self) -> None:
        if not 1 <= len(self.center) == len(self.spread) or min(self.spread) < 0:
            raise ValueError("the scaling of the target is impossible")

    @property
    def outputs(self) -> int:
        return len(self.center)

    @property
    def guess(self) -> np.ndarray:
        return np.array(self.center)

    @classmethod
    def learn(cls, y: Any, name: str | None = None) -> Self:
        count = len(target_columns(y))
        if not 1 <= count <= MOST_TARGETS:
            raise InputError(f"There are {count:,} target columns. Give from 1 to {MOST_TARGETS:,}.")
        return cls(name, [0.0] * count, [1.0] * count)

    def fitted_to(self, truth: np.ndarray, weights: np.ndarray | None = None) -> Self:
        unit = np.maximum(np.abs(truth).max(axis=0), 1e-300)  # so that no square overflows or vanishes
        center = np.average(truth / unit, axis=0, weights=weights)
        spread = np.sqrt(np.average((truth / unit - center) ** 2, axis=0, weights=weights))
        return replace(
            self,
            center=(center * unit).tolist(),
            spread=(spread * unit).tolist(),
            never_negative=bool(truth.min() >= 0),
        )

    def read(self, y: Any, conventions: Conventions) -> np.ndarray:
        columns = target_columns(y)
        if len(columns) != self.outputs:
            raise InputError(f"The model predicts {self.outputs} target columns, but {len(columns)} were given.")
        if any(column.dtype.kind == "M" for column in columns):
            raise InputError("The target holds dates. Predict a number instead, such as the days until that date.")
        settled = [settle_column(column, self.name or "y", "number", conventions) for column in columns]
        warn_of(note for _, notes in settled for note in notes)
        truth = np.column_stack([values for values, _ in settled])
        if np.isinf(truth).any():
            raise InputError(f"The target holds infinity in row {np.argwhere(np.isinf(truth))[0, 0] + 1}.")
        return truth

    def labelled(self, truth: np.ndarray) -> np.ndarray:
        return np.logical_not(np.isnan(truth).any(axis=1))

    def for_network(self, truth: np.ndarray) -> np.ndarray:
        return ((truth - self.center) / self._unit).astype(np.float32)

    def for_statistics(self, truth: np.ndarray) -> np.ndarray:
        return self.for_network(truth)[:, :MOST_STATISTICS]

    @property
    def in_words(self) -> str:
        return "a number" if self.outputs == 1 else f"{self.outputs:,} numbers"

    def loss(self, plain: bool) -> Loss:
        return MeanSquaredError()

    def link(self, scores: Any, temperature: float, loss: Loss) -> Any:
        return self.within_bounds(loss.predict(scores) * np.array(self.spread) + np.array(self.center))

    def within_bounds(self, values: Any) -> Any:
        return np.maximum(values, 0.0) if self.never_negative else values

    def snapped(self, low: Any) -> Any:
        """The low end of a range, as it should be given."""
        return low

    def line_losses(self) -> list[Loss]:
        return [MeanSquaredError()]

    def evenly(self, values: Any) -> Any:
        """Values on a scale where errors are about alike in size, and about 1."""
        return (values - np.array(self.center)) / self._unit

    def from_even(self, values: Any) -> Any:
        return self.within_bounds(values * self._unit + np.array(self.center))

    def errors(self, outputs: np.ndarray, answers: np.ndarray) -> np.ndarray:
        return ((outputs - self.center) / self._unit - answers) / self.outputs**0.5

    def decide(self, outputs: np.ndarray) -> np.ndarray:
        return outputs[:, 0] if self.outputs == 1 else outputs

    def answer_columns(self, outputs: np.ndarray, threshold: float | None) -> list[pl.Series]:
        names = ["prediction"] if self.outputs == 1 else [f"prediction_{at + 1}" for at in range(self.outputs)]
        return [*map(pl.Series, names, outputs.T)]

    def export(self, graph: "Graph", outputs: "Tensor") -> dict[str, str]:
        graph.output("prediction", graph.take(outputs, 0) if self.outputs == 1 else outputs, "in the target's units")
        return {}

    def measure(self, truth: np.ndarray, outputs: np.ndarray, weights: np.ndarray | None = None) -> Metrics:
        return regression_metrics(truth, outputs, weights)

    @property
    def measures(self) -> dict[str, tuple[str, str]]:
        units = "in the target's units"
        return {"r2": ("R squared", "1 is perfect"), "rmse": ("RMSE", units), "mae": ("mean absolute error", units)}

    def linear_aims(self, truth: np.ndarray) -> np.ndarray:
        return self.for_network(truth).astype(np.float64)

    def from_linear(self, scores: np.ndarray) -> np.ndarray:
        return self.within_bounds(scores * self.spread + self.center)

    def mean_loss(self, truth: np.ndarray, outputs: np.ndarray) -> tuple[float, float]:
        own, guessing = (float(np.mean(((said - truth) / self._unit) ** 2)) for said in (outputs, self.guess))
        return own, guessing

    def loss_in(self, metrics: Metrics) -> float | None:
        return float((metrics.get("rmse") or 0) / self._unit.mean()) ** 2

    @property
    def guessing_loss(self) -> float:
        return 1.0

    def worst(self, truth: np.ndarray, outputs: np.ndarray, most: int) -> tuple[np.ndarray, list[list[str]]]:
        sizes = np.abs(outputs - truth) / self._unit
        rows = np.argsort(-sizes.max(axis=1), kind="stable")[:most]
        lines = []
        for true, said in zip(*(each[rows, sizes[rows].argmax(axis=1)] for each in (truth, outputs)), strict=True):
            step = abs(said - true) / 10
            lines.append([spell_number(true, step), figure(said, step), figure(said - true)])
        return rows, [["true", "predicted", "off by"], *lines]

    @property
    def _unit(self) -> np.ndarray:
        return np.array([spread or 1.0 for spread in self.spread])
