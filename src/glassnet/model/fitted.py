"""A fitted model: column handling, networks, and what is known of how good they are."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from glassnet.compute.team import available_threads, share_out
from glassnet.data.copies import mix_in
from glassnet.data.encoding import Encoding, warn_of_unseen
from glassnet.data.table import as_table
from glassnet.errors import InputError
from glassnet.files.streaming import Wanted
from glassnet.model.intervals import FEWEST_ROWS, RangeCalibration, expected_strays, range_inputs
from glassnet.model.metrics import Metrics
from glassnet.model.problem import Problem
from glassnet.model.recognition import SeenRows
from glassnet.model.settings import Settings
from glassnet.model.targets.quantities import Quantities
from glassnet.model.targets.target_kind import Target, Task
from glassnet.nn.history import History
from glassnet.nn.network import Network
from glassnet.notes import Advice
from glassnet.pickling import Lasting

_ROWS_A_THREAD = 2000


@dataclass(frozen=True)
class Score(Lasting):
    """How a model did on rows that it was not trained on."""

    metrics: Metrics
    guessing: Metrics
    """The same measures for always answering with the classes' shares, or with the mean."""
    rows: int
    split: str
    """Which rows, in words that follow "Scored on"."""
    coverage: float | None = None
    """The share of the true values that lay inside their 90% ranges."""
    uncertainty: dict[str, list[float]] = field(default_factory=dict)
    """The ends of each measure's 95% range."""
    rivals: dict[str, Metrics] = field(default_factory=dict)
    """The measures of simpler ways to predict the same rows."""
    beaten_by: list[str] = field(default_factory=list)
    """The rivals that did better by more than chance, best first."""

    @property
    def on_ranges(self) -> str:
        if self.coverage is None:
            return ""
        narrow = ", so they are too narrow for rows like these" if self.coverage < 0.8 - 1 / self.rows**0.5 / 2 else ""
        return f"Its 90% ranges held {self.coverage:.0%} of these rows' true values{narrow}."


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
    seen: SeenRows | None = field(default=None, repr=False)
    time_name: str | None = None
    group_name: str | None = None
    """The columns that ordered and grouped the training rows. New rows are scored with the same care."""
    score: Score | None = None
    asked: Settings = field(default_factory=Settings)
    """The settings that the user gave."""
    seed: int = 0
    lines: list[Network] = field(default_factory=list)
    line_shares: list[float] = field(default_factory=list)
    """Linear members, and the share of each in the prediction. The networks have the rest."""
    rangers: list[Network] = field(default_factory=list)
    calibration: RangeCalibration | None = None
    """What gives a prediction its range: see `intervals`."""
    out_of_fold: np.ndarray | None = field(default=None, repr=False)
    """Each training row's outputs from a network that had not yet learned it, or NaN. Not saved, and a little
    optimistic, since those rows chose the epochs and the temperature."""

    @property
    def task(self) -> Task:
        return self.target.task

    def outputs(self, x: Any, unseen: Counter[str] | None = None) -> np.ndarray:
        """Float64 (rows, outputs): the classes' probabilities, or the targets in their own units.

        Categories that training never saw give one warning; or pass `unseen` to have them counted there.
        """
        return self._for_rows(x, unseen, (self.target.outputs,), self.outputs_encoded)

    def outputs_encoded(self, matrix: np.ndarray, threads: int | None = None) -> np.ndarray:
        """`outputs` for rows that `encoding.encode` has made."""
        return self.mix([member.scores(matrix, threads).astype(np.float64) for member in self.members])

    def _for_rows(
        self, x: Any, unseen: Counter[str] | None, shape: tuple[int, ...], answer: Callable[..., np.ndarray]
    ) -> np.ndarray:
        """Each thread encodes a chunk, and takes it through all the members while it is in that core's cache."""
        table, counts = as_table(x), Counter[str]() if unseen is None else unseen
        answers = np.empty((len(table), *shape))
        threads = min(available_threads(), len(table) // _ROWS_A_THREAD) if len(table) >= 2 * _ROWS_A_THREAD else 1

        def fill(chunk: tuple[slice, np.ndarray]) -> None:
            answers[chunk[0]] = answer(chunk[1], None if threads == 1 else 1)

        share_out(fill, self.encoding.encode_in_chunks(table, counts, threads), threads)
        if unseen is None:
            warn_of_unseen(counts)
        return answers

    @property
    def members(self) -> list[Network]:
        return [*self.networks, *self.lines]

    def mix(self, scores: Sequence[Any]) -> Any:
        """The outputs, from the raw scores of each of `members`. ONNX records this very formula."""
        shares = [(1 - sum(self.line_shares)) / len(self.networks)] * len(self.networks) + self.line_shares
        said = (self.from_scores(each, member) for each, member in zip(scores, self.members, strict=True))
        return sum(share * outputs for share, outputs in zip(shares, said, strict=True))

    def from_scores(self, scores: Any, member: Network) -> Any:
        return self.target.link(scores, self.temperature, member.loss_function)

    def intervals(self, x: Any, coverage: float, unseen: Counter[str] | None = None) -> np.ndarray:
        """(rows, targets, 3): the outputs, and the low and high ends that hold this share of the truths."""
        target, calibration = self.ranged()

        def answer(matrix: np.ndarray, threads: int | None) -> np.ndarray:
            outputs, later = self.outputs_encoded(matrix, threads), calibration.is_later(matrix)
            strays = expected_strays(self.rangers, range_inputs(target, matrix, outputs), target.outputs)
            return np.dstack([outputs, *calibration.bounds(target, outputs, strays, later, coverage)])

        return self._for_rows(x, unseen, (target.outputs, 3), answer)

    def ranged(self) -> tuple[Quantities, RangeCalibration]:
        """The target and the calibration of a model that can give ranges."""
        if not isinstance(self.target, Quantities):
            raise InputError("A range is for a number, and this model predicts classes. Use their probabilities.")
        if self.calibration is None:
            raise InputError(
                "This model needs training again to give ranges: it is from an earlier release or the playground, or "
                f"partial_fit has changed it, or it had under {FEWEST_ROWS} rows."
            )
        return self.target, self.calibration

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

    def remember(self, problem: Problem) -> None:
        """Record what it takes to know these training rows again."""
        digests = self._digests(problem.table)
        self.fingerprint, self.seen = _fingerprint(digests, problem.truth), SeenRows.of(digests)
        self.time_name, self.group_name = problem.time_name, problem.group_name

    def fingerprint_of(self, x: Any, truth: np.ndarray) -> str:
        """A digest of labelled rows. Their order, the columns' order and the file's format do not change it."""
        return _fingerprint(self._digests(x), truth)

    def share_trained_on(self, x: Any, truth: np.ndarray) -> float | None:
        """Of these rows. None if the model cannot tell."""
        digests = self._digests(x)
        if _fingerprint(digests, truth) == self.fingerprint:
            return 1.0
        return self.seen.share(digests) if self.seen else None

    def _digests(self, x: Any) -> np.ndarray:
        digests = np.zeros(len(table := as_table(x)), dtype=np.uint64)
        for rows, chunk in table.chunks(8 * self.encoding.chunk_rows):
            _stir(digests[rows], self.encoding.read(chunk).values())
        return digests


def _fingerprint(digests: np.ndarray, truth: np.ndarray) -> str:
    _stir(labelled := digests.copy(), truth.reshape(len(truth), -1).T)
    return hashlib.sha256(str(int(labelled.sum())).encode()).hexdigest()[:32]


def _stir(digests: np.ndarray, columns: Iterable[np.ndarray]) -> None:
    for column in columns:
        with np.errstate(over="ignore"):
            rounded = column.astype(np.float32) + np.float32(0)  # adding 0 turns -0.0 into 0.0
        rounded[rounded != rounded] = np.inf
        mix_in(digests, rounded.view(np.uint32))
