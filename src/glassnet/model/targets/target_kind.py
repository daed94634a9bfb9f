"""What every kind of target owns: how it is read, its loss, its link, its baselines and its measures."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
import polars as pl

from glassnet.data.table import as_cells, as_table
from glassnet.errors import InputError
from glassnet.files.cells.conventions import Conventions
from glassnet.model.metrics import Metrics
from glassnet.nn.losses import Loss
from glassnet.pickling import Lasting

if TYPE_CHECKING:
    from glassnet.export.graph import Graph, Tensor

Task = Literal["classify", "regress"]

MOST_STATISTICS = 32


class Target(Lasting, ABC):
    """The *truth* is the labels as `read` gives them. *Outputs* are (rows, outputs), as a user would read them."""

    kind: ClassVar[str]
    task: ClassVar[Task]
    holds: ClassVar[Literal["number", "text"]]
    """What its cells must be read as."""
    baseline_words: ClassVar[tuple[str, str]]
    """Names for its linear model, and for its guess."""
    linear_loss: ClassVar[Loss]

    name: str | None

    @property
    @abstractmethod
    def outputs(self) -> int: ...

    @property
    @abstractmethod
    def guess(self) -> np.ndarray:
        """The outputs of plain guessing."""

    @property
    @abstractmethod
    def in_words(self) -> str:
        """What is predicted, such as "a number"."""

    @property
    def class_names(self) -> list[str]:
        return []

    @abstractmethod
    def read(self, y: Any, conventions: Conventions) -> np.ndarray: ...

    @abstractmethod
    def labelled(self, truth: np.ndarray) -> np.ndarray:
        """Which rows have a label."""

    def known(self, truth: np.ndarray) -> np.ndarray:
        """Which rows have a label that the model could give."""
        return self.labelled(truth)

    def strata(self, truth: np.ndarray) -> np.ndarray | None:
        """Numbers that a split should share out evenly."""
        return None

    @abstractmethod
    def fitted_to(self, truth: np.ndarray, weights: np.ndarray | None = None) -> Self: ...

    def weighed(self, choice: Any, truth: np.ndarray, weights: np.ndarray | None) -> Self:
        """The target with the user's `class_weight`."""
        raise InputError("Class weights need classes, but the target is a quantity.")

    def row_weights(self, truth: np.ndarray) -> np.ndarray | None:
        return None

    @abstractmethod
    def for_network(self, truth: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def for_statistics(self, truth: np.ndarray) -> np.ndarray:
        """At most MOST_STATISTICS standardised columns."""

    @abstractmethod
    def loss(self, plain: bool) -> Loss:
        """What the networks train on: those of the default recipe, or a `plain` one."""

    @abstractmethod
    def link(self, scores: Any, temperature: float, loss: Loss) -> Any:
        """The raw scores of a network with this loss, as outputs. ONNX records this very formula."""

    def line_losses(self) -> list[Loss]:
        """The losses of the linear members that may help it."""
        return []

    def temperature(self, scores: np.ndarray, answers: np.ndarray, weights: np.ndarray | None = None) -> float:
        """What `link` should divide held-out scores by. `answers` are from `for_network`."""
        return 1.0

    @abstractmethod
    def errors(self, outputs: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """(rows, outputs), on such a scale that their squares can be summed to compare models."""

    def trust(self, outputs: np.ndarray) -> np.ndarray:
        """How much each row's squared error should count, given what is predicted for it."""
        return np.ones(len(outputs))

    @abstractmethod
    def decide(self, outputs: np.ndarray) -> np.ndarray:
        """Outputs as predictions."""

    @abstractmethod
    def answer_columns(self, outputs: np.ndarray, threshold: float | None) -> list[pl.Series]:
        """What `glassnet predict` adds to a table."""

    @abstractmethod
    def export(self, graph: "Graph", outputs: "Tensor") -> dict[str, str]:
        """Declare the ONNX outputs, and give any metadata."""

    @abstractmethod
    def measure(self, truth: np.ndarray, outputs: np.ndarray, weights: np.ndarray | None = None) -> Metrics: ...

    @property
    @abstractmethod
    def measures(self) -> dict[str, tuple[str, str]]:
        """The most telling of them, in order, each with its name and a hint on how to read it."""

    @property
    def caution(self) -> str | None:
        """What to know before reading the measures."""
        return None

    @abstractmethod
    def linear_aims(self, truth: np.ndarray) -> np.ndarray:
        """(rows, outputs): what a plain linear model is fitted to, with `linear_loss`."""

    @abstractmethod
    def from_linear(self, scores: np.ndarray) -> np.ndarray:
        """That model's scores as outputs."""

    @abstractmethod
    def mean_loss(self, truth: np.ndarray, outputs: np.ndarray) -> tuple[float, float]:
        """The loss of these outputs, and of guessing, in the units of the networks' own loss."""

    @abstractmethod
    def loss_in(self, metrics: Metrics) -> float | None:
        """The same, from the measures, if they tell it."""

    @property
    @abstractmethod
    def guessing_loss(self) -> float:
        """The same for guessing, on the training rows."""

    def unsmoothed(self, losses: list[float], loss: Loss) -> list[float]:
        """A network's recorded losses in those units."""
        return losses

    @abstractmethod
    def worst(self, truth: np.ndarray, outputs: np.ndarray, most: int) -> tuple[np.ndarray, list[list[str]]]:
        """The rows with the largest mistakes, and a small table of them with its headings first."""


def target_columns(y: Any) -> list[np.ndarray]:
    if y is None:
        raise InputError("Training requires y to be passed, but the target y is None.")
    if isinstance(y, pl.Series) and y.dtype.is_integer() and y.has_nulls():
        return [np.array(y.to_list(), dtype=object)]  # as an array, the labels would turn into floats
    if not hasattr(y, "columns"):
        y = as_cells(y)
        if y.ndim == 1:
            return [y]
        if y.ndim != 2:
            raise InputError(f"The target must have one value for each row, but its shape is {y.shape}.")
    table = as_table(y)
    return [table.cells(place) for place in range(len(table.names))]
