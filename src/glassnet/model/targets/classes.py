"""A target that is one of several classes."""

import json
import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl

from glassnet.data.identifiers import are_whole
from glassnet.data.values import MISSING, Distinct, Lookup, missing_marks, spell
from glassnet.errors import InputError
from glassnet.files.cells.conventions import Conventions
from glassnet.model import metrics
from glassnet.model.metrics import TOP_SHARE, Metrics
from glassnet.model.targets.target_kind import MOST_STATISTICS, Target, target_columns
from glassnet.model.targets.temperature import fit_temperature, soften
from glassnet.nn.component import require_number
from glassnet.nn.losses import Loss, SoftmaxCrossEntropy

if TYPE_CHECKING:
    from glassnet.export.graph import Graph, Tensor

MOST_CLASSES = 2_000
RARE_SHARE = 0.15
"""Below this share of the rows, one of two classes is so rare that accuracy says little."""

_YES = {"1", "true", "yes", "y", "t", "positive", "pos"}


@dataclass(frozen=True)
class Classes(Target):
    """A classifier's target. Its truth is class numbers: places in `labels`, or MISSING or UNKNOWN."""

    kind, task, holds, baseline_words = "classes", "classify", "text", ("logistic", "the classes' shares")
    linear_loss = SoftmaxCrossEntropy()

    name: str | None
    labels: list[bool | int | float | str]
    """Sorted, and in the order of the network's outputs."""
    dtype: str
    """The NumPy type in which labels are returned."""
    shares: list[float]
    """How common each class was in training: what plain guessing would answer."""
    weights: list[float] | None = None
    """How much a row of each class counts in training, if not all alike."""

    def __post_init__(self) -> None:
        if not 2 <= len(self.labels) == len(self.shares) or not re.fullmatch(r"[<>|]([biuf][1248]|O|U)", self.dtype):
            raise ValueError("the classes are impossible")
        if not len(self.labels) == len(set(self.labels)) == len(self.class_weights):
            raise ValueError("the classes do not match their weights")

    @property
    def outputs(self) -> int:
        return len(self.labels)

    @cached_property
    def classes(self) -> np.ndarray:
        return np.array(self.labels, dtype=self.dtype)

    @cached_property
    def lookup(self) -> Lookup:
        return Lookup([spell(label) for label in self.labels])

    @property
    def positive(self) -> int:
        """Of two classes, the one being looked for: `1`, `true` or `yes`, or else the rarer."""
        said = [place for place, label in enumerate(self.labels) if spell(label).casefold() in _YES]
        return said[0] if len(said) == 1 and "2" not in map(spell, self.labels) else self.rarer

    @property
    def rarer(self) -> int:
        return int(self.shares[1] <= self.shares[0])

    @property
    def class_names(self) -> list[str]:
        return [str(label) for label in self.labels]

    @property
    def class_weights(self) -> np.ndarray:
        return np.ones(self.outputs) if self.weights is None else np.array(self.weights)

    @property
    def in_words(self) -> str:
        return f"one of {self.outputs:,} classes"

    @property
    def guess(self) -> np.ndarray:
        return np.array(self.shares)

    @classmethod
    def learn(cls, y: Any, name: str | None = None) -> Self:
        cells = _one_column(y)
        distinct = Distinct.of(cells)
        values = [value.item() if isinstance(value, np.generic) else value for value in distinct.values]
        if all(isinstance(value, int | float) for value in values):
            _check_numbers_are_classes(np.array(values, dtype=np.float64), int(distinct.counts.sum()))
            dtype = cells.dtype if cells.dtype.kind in "biuf" else np.array(values).dtype
            labels = sorted(np.array(values, dtype).tolist())
        else:
            dtype = np.dtype(str if cells.dtype.kind == "U" else object)
            labels = sorted(value if isinstance(value, str) else spell(value) for value in values)
        if not labels:
            raise InputError("No row has a label, so there is nothing to learn from.")
        if len(labels) == 1:
            raise InputError(f'The target has only one class, "{labels[0]}". A classifier needs rows of two or more.')
        if len(labels) > MOST_CLASSES:
            raise InputError(
                f"The target has {len(labels):,} classes, and the limit is {MOST_CLASSES:,}. "
                "If it is a quantity, use regression."
            )
        return cls(name, labels, "<U" if dtype.kind == "U" else dtype.str, [1 / len(labels)] * len(labels))

    def fitted_to(self, truth: np.ndarray, weights: np.ndarray | None = None) -> Self:
        counts = np.bincount(truth, weights, self.outputs)
        counts = np.where(counts > 0, counts, counts.sum() / len(truth) / 2)  # guessing rules no class out
        return replace(self, shares=(counts / counts.sum()).tolist())

    def read(self, y: Any, conventions: Conventions) -> np.ndarray:
        return self.lookup.codes(_one_column(y), missing_marks(*conventions.missing))

    def labelled(self, truth: np.ndarray) -> np.ndarray:
        return truth != MISSING

    def for_network(self, truth: np.ndarray) -> np.ndarray:
        return truth

    def for_statistics(self, truth: np.ndarray) -> np.ndarray:
        """The commonest classes as standardised columns. The last class of all would add nothing."""
        commonest = np.argsort(-self.guess, kind="stable")[: min(self.outputs - 1, MOST_STATISTICS)]
        shares = self.guess[commonest].astype(np.float32)
        return ((truth[:, None] == commonest) - shares) / np.sqrt(np.maximum(shares * (1 - shares), 1e-12))

    def known(self, truth: np.ndarray) -> np.ndarray:
        return truth >= 0

    def strata(self, truth: np.ndarray) -> np.ndarray:
        return truth

    def weighed(self, choice: Any, truth: np.ndarray, weights: np.ndarray | None) -> Self:
        if isinstance(choice, str) and choice == "balanced":
            return replace(self, weights=(1 / (self.outputs * self.fitted_to(truth, weights).guess)).tolist())
        if not isinstance(choice, dict):
            raise InputError(f'class_weight must be "balanced" or a dictionary of labels and weights, not {choice!r}.')
        chosen, places = np.ones(self.outputs), [self.lookup.find(label) for label in choice]
        for (label, weight), place in zip(choice.items(), places, strict=True):
            require_number(f"The weight of class {label!r}", weight)
            if place >= 0:
                chosen[place] = weight
            elif len(set(places) - {place}) < self.outputs:  # a fold may lack a class, but this looks like a slip
                raise InputError(f"class_weight names {label!r}, which is not one of the classes, {self.labels[:20]}.")
        if not chosen[truth].any():
            raise InputError("class_weight gives every row a weight of zero.")
        return replace(self, weights=chosen.tolist())

    def row_weights(self, truth: np.ndarray) -> np.ndarray | None:
        return None if self.weights is None else self.class_weights[truth]

    def loss(self, plain: bool) -> Loss:
        # What smoothing gives to a rare class must stay small beside that class's own share.
        return SoftmaxCrossEntropy(0.0 if plain else min(0.1, round(self.outputs * min(self.shares) / 4, 3)))

    def link(self, scores: Any, temperature: float, loss: Loss) -> Any:
        return soften(scores, temperature)

    def temperature(self, scores: np.ndarray, answers: np.ndarray, weights: np.ndarray | None = None) -> float:
        return fit_temperature(scores, answers, weights)

    def errors(self, outputs: np.ndarray, answers: np.ndarray) -> np.ndarray:
        return outputs - (answers[:, None] == np.arange(self.outputs))  # squared and summed, the Brier score

    def decide(self, outputs: np.ndarray) -> np.ndarray:
        return self.classes[outputs.argmax(axis=1)]

    def answer_columns(self, outputs: np.ndarray, threshold: float | None) -> list[pl.Series]:
        chosen = outputs.argmax(axis=1)
        if threshold is not None:
            chosen = np.where(outputs[:, self.positive] >= threshold, self.positive, 1 - self.positive)
        chances = (pl.Series(f"probability_{label}", each) for label, each in zip(self.labels, outputs.T, strict=True))
        return [pl.Series("prediction", self.labels).gather(chosen), *chances]

    def export(self, graph: "Graph", outputs: "Tensor") -> dict[str, str]:
        table = np.array(self.labels, object if isinstance(self.labels[0], str) else None)
        graph.output(
            "prediction", graph.node("Gather", [table, graph.likeliest(outputs)], table.dtype, None), "the class"
        )
        graph.output("probabilities", outputs, 'one for each class, in the order of the metadata\'s "classes"')
        return {"classes": json.dumps(self.labels, ensure_ascii=False)}

    def measure(self, truth: np.ndarray, outputs: np.ndarray, weights: np.ndarray | None = None) -> Metrics:
        found: Metrics = {
            "accuracy": metrics.accuracy(truth, outputs, weights),
            "log_loss": metrics.log_loss(truth, outputs, weights),
        }
        if self.outputs == 2:
            counts = metrics.ranked_counts(truth == self.positive, outputs[:, self.positive], weights)
            found |= {"auc": metrics.auc(*counts), "average_precision": metrics.average_precision(*counts)}
            found["lift"] = metrics.lift(*metrics.ranked_counts(truth == self.rarer, outputs[:, self.rarer], weights))
        return found

    @property
    def measures(self) -> dict[str, tuple[str, str]]:
        words = {
            "accuracy": ("accuracy", "share of rows right"),
            "log_loss": ("log-loss", "lower is better"),
            "auc": ("AUC", "1 is a perfect ranking"),
            "average_precision": ("average precision", f'of "{self.labels[self.positive]}"'),
            "lift": ("lift", f'of "{self.labels[self.rarer]}" in the top {TOP_SHARE:.0%} of rows'),
        }
        order = ["auc", "lift", "average_precision", "log_loss", "accuracy"] if self.caution else [*words][:4]
        return {key: words[key] for key in order[: None if self.outputs == 2 else 2]}

    @property
    def caution(self) -> str | None:
        if self.outputs > 2 or min(self.shares) >= RARE_SHARE:
            return None
        return f'Only {min(self.shares):.1%} of the rows are "{self.labels[self.rarer]}", so go by AUC and lift.'

    def linear_aims(self, truth: np.ndarray) -> np.ndarray:
        return np.asarray(truth[:, None] == np.arange(self.outputs), np.float64)

    def from_linear(self, scores: np.ndarray) -> np.ndarray:
        return self.linear_loss.predict(scores)

    def mean_loss(self, truth: np.ndarray, outputs: np.ndarray) -> tuple[float, float]:
        weights, guesses = np.maximum(self.class_weights[truth], 1e-12), np.broadcast_to(self._felt, outputs.shape)
        return metrics.log_loss(truth, outputs, weights), metrics.log_loss(truth, guesses, weights)

    def loss_in(self, metrics: Metrics) -> float | None:
        return None if np.ptp(self.class_weights) else metrics.get("log_loss")

    @property
    def guessing_loss(self) -> float:
        return _entropy(self._felt)

    def unsmoothed(self, losses: list[float], loss: Loss) -> list[float]:
        """Label smoothing lifts the losses. Stretch them back, so that perfect is 0 and guessing is as usual."""
        smoothing, certain = getattr(loss, "smoothing", 0), np.arange(self.outputs) == 0
        perfect, guessing = (_entropy((1 - smoothing) * p + smoothing / self.outputs) for p in (certain, self._felt))
        return [max(each - perfect, 0) * self.guessing_loss / max(guessing - perfect, 1e-9) for each in losses]

    def worst(self, truth: np.ndarray, outputs: np.ndarray, most: int) -> tuple[np.ndarray, list[list[str]]]:
        chance, names = metrics.given_to_truth(truth, outputs), [*self.class_names, "(a new class)", ""]
        rows = np.argsort(chance, kind="stable")[: int(np.clip(np.sum(chance < 0.9), 3, most))]
        given = ["under 0.01%" if 0 < each < 1e-4 else f"{100 * each:.{1 + (each < 0.01)}f}%" for each in chance[rows]]
        lines = [[names[truth[at]], names[outputs[at].argmax()], text] for at, text in zip(rows, given, strict=True)]
        return rows, [["true", "predicted", "given to the truth"], *lines]

    @property
    def _felt(self) -> np.ndarray:
        """The classes' shares as training felt them. Class weights move the probabilities on purpose."""
        return (shares := self.guess * self.class_weights) / shares.sum()


def _entropy(shares: np.ndarray) -> float:
    return float(-np.sum(shares * np.log(np.maximum(shares, 1e-15))))


def _one_column(y: Any) -> np.ndarray:
    columns = target_columns(y)
    if len(columns) != 1:
        raise InputError(f"A classifier takes one column of labels, but the target has {len(columns)} columns.")
    return columns[0]


def _check_numbers_are_classes(values: np.ndarray, rows: int) -> None:
    if np.isinf(values).any():
        raise InputError("The target holds infinity, which is no class.")
    if not are_whole(values) and len(values) > max(2, min(20, rows / 2)):
        raise InputError(
            f"The target looks continuous: it has {len(values):,} different numbers, with fractions. Use regression."
        )
