"""A fitted model: column handling, networks, and what is known of how good they are."""

import hashlib
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from glassnet.data.copies import mix_in
from glassnet.data.encoding import Encoding, warn_of_unseen
from glassnet.data.table import as_table
from glassnet.errors import InputError
from glassnet.files.streaming import Wanted
from glassnet.model.metrics import Metrics
from glassnet.model.settings import Settings
from glassnet.model.targets.target_kind import Target, Task
from glassnet.nn.history import History
from glassnet.nn.network import Network
from glassnet.notes import Advice
from glassnet.pickling import Lasting


@dataclass(frozen=True)
class Score(Lasting):
    """How a model did on rows that it was not trained on."""

    metrics: Metrics
    guessing: Metrics
    """The same measures for always answering with the classes' shares, or with the mean."""
    rows: int
    split: str
    """Which rows, in words that follow "Scored on"."""


@dataclass
class Model(Lasting):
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
        return self.target.task

    def outputs(self, x: Any, unseen: Counter[str] | None = None) -> np.ndarray:
        """Float64 (rows, outputs): the classes' probabilities, or the targets in their own units.

        Categories that training never saw give one warning; or pass `unseen` to have them counted there.
        """
        table = as_table(x)
        counts: Counter[str] = Counter() if unseen is None else unseen
        outputs = np.empty((len(table), self.target.outputs))
        for rows, matrix in self.encoding.encode_in_chunks(table, counts):
            outputs[rows] = self.outputs_encoded(matrix)
        if unseen is None:
            warn_of_unseen(counts)
        return outputs

    def outputs_encoded(self, matrix: np.ndarray) -> np.ndarray:
        """`outputs` for rows that `encoding.encode` has made."""
        scores = np.array([network.scores(matrix) for network in self.networks], dtype=np.float64)
        return self.from_scores(scores).sum(axis=0) / len(self.networks)

    def from_scores(self, scores: Any) -> Any:
        """A network's raw scores as outputs."""
        return self.target.link(scores, self.temperature)

    def truth(self, y: Any) -> np.ndarray:
        """Labels as class numbers (or MISSING or UNKNOWN), or as a (rows, targets) matrix with NaN in the gaps."""
        return self.target.read(y, self.encoding.conventions)

    def wanted(self, labels: Literal["no", "if present", "yes"] = "no", labels_in: str | None = None) -> Wanted:
        """What to read from a file of new rows. `labels_in` is the labels' column, if not named as in training."""
        kinds: dict[str, str] = {name: column.holds for name, column in self.encoding.columns.items()}
        name = self.target.name or "the target"
        if labels == "yes" and self.target.outputs > 1 and not self.target.class_names:
            raise InputError(f"This model predicts {self.target.in_words}. Score it in Python, with `score`.")
        if labels == "yes" and self.target.name is None and labels_in is None:
            raise InputError("This model does not know the name of its target column.", Advice("Give {}.", "target"))
        optional = name if labels == "if present" and name not in kinds else None
        if labels == "yes" or optional:
            kinds[name] = self.target.holds
        return Wanted(
            kinds, self.encoding.names, self.encoding.learned, {name: labels_in} if labels_in else {}, optional
        )

    def fingerprint_of(self, x: Any, truth: np.ndarray) -> str:
        """A digest of labelled rows. Their order, the columns' order and the file's format do not change it."""
        total = 0
        for rows, chunk in as_table(x).chunks(8 * self.encoding.chunk_rows):
            digests = np.zeros(len(chunk), dtype=np.uint64)
            for column in (*self.encoding.read(chunk).values(), *truth[rows].reshape(len(chunk), -1).T):
                with np.errstate(over="ignore"):
                    rounded = column.astype(np.float32) + np.float32(0)  # adding 0 turns -0.0 into 0.0
                rounded[rounded != rounded] = np.inf
                mix_in(digests, rounded.view(np.uint32))
            total += int(digests.sum())
        return hashlib.sha256(str(total % 2**64).encode()).hexdigest()[:32]
