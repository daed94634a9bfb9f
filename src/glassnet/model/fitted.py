"""A fitted model: column handling, networks, and what is known of how good they are."""

import hashlib
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from glassnet.data.encoding import Encoding, warn_of_unseen
from glassnet.data.table import as_table
from glassnet.errors import InputError
from glassnet.model.settings import Settings
from glassnet.model.target import Classes, Target, Task
from glassnet.nn.history import History
from glassnet.nn.network import Network

Metrics = dict[str, float | None]
"""A measure is None where the rows cannot give it, as with AUC on rows of one class."""


@dataclass(frozen=True)
class Score:
    """How a model did on rows that it was not trained on."""

    metrics: Metrics
    guessing: Metrics
    """The same measures for always answering with the classes' shares, or with the mean."""
    rows: int
    split: str
    """Which rows, in words that follow "Scored on"."""


@dataclass
class Model:
    """The average of one or more networks, behind the column handling that they were trained with."""

    encoding: Encoding
    target: Target
    networks: list[Network]
    histories: list[History]
    settings: Settings
    """As used, with every choice filled in."""
    rows: int
    """How many rows it was trained on."""
    temperature: float = 1.0
    """A classifier's scores are divided by this before the softmax."""
    fingerprint: str | None = None
    """Of the training table's labelled rows, in any order."""
    score: Score | None = None
    asked: Settings = field(default_factory=Settings)
    """The settings that the user gave."""
    seed: int = 0
    out_of_fold: np.ndarray | None = field(default=None, repr=False)
    """Each training row's outputs from a network that held it out, or NaN. Not saved, and a little optimistic,
    since those rows chose the epochs and the temperature."""

    @property
    def task(self) -> Task:
        return "classify" if isinstance(self.target, Classes) else "regress"

    @property
    def classes(self) -> np.ndarray:
        if not isinstance(self.target, Classes):
            raise InputError("This model predicts numbers, so it has no classes.")
        return self.target.classes

    def outputs(self, x: Any, unseen: Counter[str] | None = None) -> np.ndarray:
        """Float64 (rows, outputs): the classes' probabilities, or the targets in their own units.

        Categories that training never saw give one warning; or pass `unseen` to have them counted there.
        """
        table = as_table(x)
        counts: Counter[str] = Counter() if unseen is None else unseen
        if not len(table):
            self.encoding.locate(table)
        outputs = np.empty((len(table), self.target.outputs))
        for rows, chunk in table.chunks(self.encoding.chunk_rows):
            outputs[rows] = self.outputs_encoded(self.encoding.encode(chunk, counts))
        if unseen is None:
            warn_of_unseen(counts)
        return outputs

    def outputs_encoded(self, matrix: np.ndarray) -> np.ndarray:
        """`outputs` for rows that `encoding.encode` has made."""
        scores = np.array([network.scores(matrix) for network in self.networks], dtype=np.float64)
        return self.from_scores(scores).sum(axis=0) / len(self.networks)

    def from_scores(self, scores: np.ndarray) -> np.ndarray:
        """A network's raw scores as outputs."""
        if isinstance(self.target, Classes):
            return soften(scores, self.temperature)
        return self.target.from_network(scores)

    def decide(self, outputs: np.ndarray) -> np.ndarray:
        """Outputs as predictions: the likeliest class, or the numbers, as a vector if there is one target."""
        if isinstance(self.target, Classes):
            return self.target.classes[outputs.argmax(axis=1)]
        return outputs[:, 0] if self.target.outputs == 1 else outputs

    def predict(self, x: Any) -> np.ndarray:
        return self.decide(self.outputs(x))

    def truth(self, y: Any) -> np.ndarray:
        """Labels as class numbers (or MISSING or UNKNOWN), or as a (rows, targets) matrix with NaN in the gaps."""
        return self.target.read(y, self.encoding.conventions)

    def fingerprint_of(self, x: Any, truth: np.ndarray) -> str:
        """A digest of the labelled rows. Their order, the columns' order and the file's format do not change it."""
        total = 0
        for rows, chunk in as_table(x).chunks(8 * self.encoding.chunk_rows):
            digest = np.zeros(len(chunk), dtype=np.uint64)
            for column in (*self.encoding.read(chunk).values(), *truth[rows].reshape(len(chunk), -1).T):
                with np.errstate(over="ignore"):
                    rounded = column.astype(np.float32) + np.float32(0)  # adding 0 turns -0.0 into 0.0
                rounded[rounded != rounded] = np.inf
                digest ^= rounded.view(np.uint32)
                digest *= np.uint64(0x9E3779B97F4A7C15)
                digest ^= digest >> np.uint64(29)
            total += int(digest[self.target.labelled(truth[rows])].sum())
        return hashlib.sha256(str(total % 2**64).encode()).hexdigest()[:32]

    def was_trained_on(self, x: Any, y: Any) -> bool:
        """Whether these are the rows of the training table, so that a score on them flatters the model."""
        return self.fingerprint == self.fingerprint_of(x, self.truth(y))


def soften(scores: np.ndarray, temperature: float) -> np.ndarray:
    """The softmax of `scores / temperature` along the last axis."""
    powers = np.exp((scores - scores.max(axis=-1, keepdims=True)) / temperature)
    return powers / powers.sum(axis=-1, keepdims=True)
