"""One form for what is looked at: a hand-built network or a fitted model, with some rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from glassnet.errors import InputError
from glassnet.insight.sampling import sample_rows
from glassnet.nn.engine.examples import as_inputs, as_numbers
from glassnet.nn.history import History
from glassnet.nn.losses import BinaryCrossEntropy, SoftmaxCrossEntropy
from glassnet.nn.network import Network
from glassnet.printing import spell_number

MOST_ROWS = 20_000
MOST_CELLS = 10_000_000


@dataclass(frozen=True)
class Variable:
    """One column, as the user knows it."""

    name: str
    axis: Literal["number", "date", "category", "words"]
    places: np.ndarray
    """The network's inputs that come from it."""
    values: np.ndarray
    """For each row: the number, the Unix seconds, or the place in `labels`. NaN if there is none."""
    encode: Callable[[np.ndarray], np.ndarray]
    """From such values to the inputs at `places`."""
    labels: Sequence[str] = ()
    spell: Callable[[float], str] = spell_number
    texts: Sequence[str] = ()
    """On the axis "words", there are no values: `encode` takes texts, and `labels` are the words that say most."""
    empty: np.ndarray | None = None
    """Which rows have an empty cell. A category that training never met has no value either, but is not empty."""
    parts: Sequence[str] = ()
    """What each input at `places` tells of the column."""
    cycles: Sequence[str] = ()
    """Of a date: the calendar's cycles that the model follows."""

    @property
    def gaps(self) -> np.ndarray:
        return np.isnan(self.values) if self.empty is None else self.empty


@dataclass(frozen=True)
class Subject:
    """`matrix` holds the rows as the networks take them: all `total` rows, or a sample."""

    networks: list[Network]
    inputs: list[str]
    """A name for each column of `matrix`."""
    variables: dict[str, Variable]
    matrix: np.ndarray
    total: int
    predict: Callable[[np.ndarray], np.ndarray]
    """From a matrix to (rows, outputs): the classes' probabilities, or the targets in their own units."""
    target: str
    classes: list[str]
    """Empty for regression."""
    positive: int = 1
    labelled: tuple[np.ndarray, np.ndarray] | None = None
    """`truth` and `answers`."""
    held_out: np.ndarray | None = field(default=None, repr=False)
    """Outputs for these rows from fits that did not train on them."""
    lines: Sequence[Network] = ()
    """A model's linear members."""

    @property
    def truth(self) -> np.ndarray:
        """Class numbers, or (rows, targets) in the targets' units."""
        return self._labels()[0]

    @property
    def answers(self) -> np.ndarray:
        """The truth as the networks take it."""
        return self._labels()[1]

    @cached_property
    def outputs(self) -> np.ndarray:
        return self.predict(self.matrix) if self.held_out is None else self.held_out

    def _labels(self) -> tuple[np.ndarray, np.ndarray]:
        if self.labelled is None:
            raise InputError("This needs rows and their answers: give x and y.")
        return self.labelled

    def variable(self, column: str | int) -> Variable:
        """A column by name, or by its position from 0 among those that the model uses."""
        names = list(self.variables)
        if isinstance(column, int | np.integer) and -len(names) <= column < len(names):
            return self.variables[names[column]]
        if column not in self.variables:
            raise InputError(f"The model uses no column {column!r}. It uses: {', '.join(names[:30])}.")
        return self.variables[str(column)]

    def class_number(self, label: Any) -> int:
        if str(label) not in self.classes:
            raise InputError(f"There is no class {label!r}. The classes are: {', '.join(self.classes[:30]) or 'none'}.")
        return self.classes.index(str(label))


def subject_of(model: Any, x: Any = None, y: Any = None, **naming: Any) -> Subject:
    """`model` is a Network, a fitted estimator or its Model. `naming` is `names=` and `classes=`, for a Network."""
    if isinstance(model, Subject):
        return model
    if isinstance(model, Network):
        return network_subject(model, x, y, **naming)
    from glassnet.insight.tabular import model_subject  # Polars comes with it

    if naming:
        raise InputError(f"A fitted model knows its own names, so it takes no {next(iter(naming))}=.")
    return model_subject(fitted(model), x, y)


def row_subject(model: Any, x: Any, y: Any, row: int, **naming: Any) -> Subject:
    """The subject of one row of `x`, counted from 0. `y` may be None."""
    if isinstance(model, Network):
        rows = as_inputs(x, model.inputs, y)
        chosen = _one_of(row, len(rows))
        if y is not None and len(rows) > 1:
            _require_as_many(rows, np.asarray(y))
            y = np.asarray(y)[chosen]
        return network_subject(model, rows[chosen], y, **{"names": getattr(x, "columns", None)} | naming)
    from glassnet.insight.tabular import model_row

    return model_row(fitted(model), x, y, lambda count: _one_of(row, count))


def _one_of(row: Any, rows: int) -> np.ndarray:
    if not isinstance(row, int | np.integer) or not -rows <= row < rows:
        raise InputError(f"There is no row {row!r}: there are {rows:,}, counted from 0.")
    return np.array([row % rows])


def _require_as_many(x: np.ndarray, y: np.ndarray) -> None:
    if y.shape[:1] != x.shape[:1] and not (len(x) == 1 and y.ndim < 2):
        raise InputError(f"x has {len(x):,} rows, but the shape of y is {y.shape}.")


def fitted(model: Any) -> Any:
    """The Model of an estimator, or the Model itself."""
    found = getattr(model, "model_", model)
    if not hasattr(found, "encoding"):
        raise InputError(f"Give a Network or a fitted Classifier or Regressor, not {model!r:.80}. Was fit called?")
    return found


def histories_of(model: Any) -> list[History]:
    if isinstance(model, Network):
        raise InputError("A Network does not keep its history. Give the History that its fit returned.")
    return [model] if isinstance(model, History) else list(fitted(model).histories)


def network_subject(
    network: Network,
    x: Any = None,
    y: Any = None,
    *,
    names: Sequence[str] | None = None,
    classes: Sequence[Any] | None = None,
) -> Subject:
    if x is None:
        everything = np.empty((0, network.widths[0]))
    else:
        everything = as_inputs(x, network.inputs, y)
        network.scores(everything[:1])  # builds a network that has seen no data yet
    width, outputs = network.widths[0], network.widths[-1]
    rows = sample_rows(len(everything), min(MOST_ROWS, MOST_CELLS // width))
    matrix = everything[rows].astype(np.float64)

    yes_or_no = isinstance(network.loss_function, BinaryCrossEntropy) and outputs == 1
    count = 2 if yes_or_no else outputs if isinstance(network.loss_function, SoftmaxCrossEntropy) else 0
    names = list(getattr(x, "columns", [f"x{place}" for place in range(width)])) if names is None else names
    labels = [str(label) for label in (range(count) if classes is None else classes)]
    if len(set(names)) != width or len(names) != width or len(labels) != count:
        raise InputError(f"This network needs {width} different names and {count} classes.")

    def predict(inputs: np.ndarray) -> np.ndarray:
        said = network.predict(inputs).astype(np.float64)
        return np.hstack([1 - said, said]) if yes_or_no else said

    labelled = None
    if y is not None:
        given = as_numbers("y", y)
        _require_as_many(everything, given)
        answers = given.reshape(len(everything), given.size // max(len(everything), 1))[rows]
        network.loss(matrix, answers)  # refuses answers that do not suit the network
        if count and not yes_or_no:
            answers = answers[:, 0].astype(np.intp) if answers.shape[1] == 1 else answers.argmax(axis=1)
        labelled = (answers[:, 0] >= 0.5).astype(np.intp) if yes_or_no else answers, answers

    variables = {
        str(name): Variable(str(name), "number", np.array([place]), matrix[:, place], lambda values: values[:, None])
        for place, name in enumerate(names)
    }
    return Subject([network], list(variables), variables, matrix, len(everything), predict, "y", labels, 1, labelled)
