"""A linear model on the same columns: the bar that a network has to clear to be worth having."""

from collections import Counter
from typing import Any

import numpy as np

from glassnet.data import words
from glassnet.data.kinds.text_column import as_texts
from glassnet.data.table import Table
from glassnet.data.values import Distinct
from glassnet.insight.descent import minimise
from glassnet.insight.sampling import sample_rows
from glassnet.model.fitted import Model
from glassnet.model.problem import Problem
from glassnet.model.splits import Split
from glassnet.nn.losses import Loss

FEWEST_ROWS = 30
MOST_ROWS = 20_000
_DENSE_CELLS = 200_000
_WORK_A_STEP = 10_000_000  # rows x filled inputs x outputs


def linear_outputs(model: Model, problem: Problem, splits: list[Split]) -> np.ndarray | None:
    """Ridge or logistic regression, for the held-out rows of each split in turn. Training rows pick its penalty."""
    if len(problem) < FEWEST_ROWS or not splits:
        return None
    work = len(model.encoding.columns) * model.target.outputs
    most = int(np.clip(_WORK_A_STEP // work, 2000, MOST_ROWS))
    splits = [Split(split.train[sample_rows(len(split.train), most)], split.held_out) for split in splits]
    used = np.unique(np.concatenate([side for split in splits for side in split]))
    rows, target = problem.subset(used), model.target
    splits = [Split(*(np.searchsorted(used, side) for side in split)) for split in splits]
    x, loss = _inputs(model, rows.table), target.linear_loss
    y = target.linear_aims(rows.truth)

    first = splits[0].train
    inner = rows.subset(first).splitter.hold_out(0.25, 0)
    penalty = _choose_penalty(x, y, loss, Split(first[inner.train], first[inner.held_out]))
    # Each fit starts afresh, or else one that stops early would remember rows that it must not know.
    scores = [x[held_out] @ _solve(x[train], y[train], loss, penalty, None) for train, held_out in splits]
    return np.asarray(target.from_linear(np.concatenate(scores)))


def _choose_penalty(x: Any, y: np.ndarray, loss: Loss, split: Split) -> float:
    """The usual 1, unless the held-out rows clearly prefer a heavier or a lighter one."""
    if min(map(len, split)) < FEWEST_ROWS:
        return 1.0
    train, watched = ((x[rows], y[rows]) for rows in split)
    penalty, fit = 1.0, _solve(*train, loss, 1.0, None)
    for path in [(10.0, 100.0), (0.1,)]:
        for tried in path:
            other = _solve(*train, loss, tried, fit)
            gains = loss.forward(watched[0] @ fit, watched[1]) - loss.forward(watched[0] @ other, watched[1])
            if gains.mean() <= gains.std() / len(gains) ** 0.5:
                break
            penalty, fit = tried, other
        if penalty != 1:
            break
    return penalty


def _inputs(model: Model, table: Table) -> Any:
    """Numbers and dates as the model sees them, an input for every category and every word, and last a constant."""
    encoding, blocks, flags = model.encoding, [], []
    for name, place in encoding.locate(table).items():
        if name in encoding.columns and encoding.columns[name].axis == "category":
            codes = Distinct.of(table.cells(place)).codes + 1
            if len(codes) * codes.max() <= _DENSE_CELLS:
                flags.append(codes[:, None] == np.arange(codes.max() + 1))
            else:
                blocks.append(_sparse().csr_array((np.ones(len(table)), (np.arange(len(table)), codes))))
        elif name in encoding.columns and encoding.columns[name].axis == "words":
            blocks.append(_bag_of_words(as_texts(table.cells(place))))
    # Target statistics were worked out from the training rows' answers, so they would leak.
    plain = [
        place
        for place, entry in enumerate(encoding.inputs)
        if entry.part != "statistic" and encoding.columns[entry.column].holds != "text"
    ]
    numbers = np.concatenate([matrix[:, plain] for _, matrix in encoding.encode_in_chunks(table, Counter())])
    numbers = (numbers - numbers.mean(axis=0)) / np.maximum(numbers.std(axis=0), 0.3)
    constant = np.full((len(table), 1), 100.0)  # So large that the penalty barely touches it.
    dense = np.hstack([*flags, numbers, constant])
    return _sparse().hstack([*blocks, _sparse().csr_array(dense)], "csr") if blocks else dense


def _sparse() -> Any:
    """It is slow to load, and a small table does without."""
    from scipy import sparse

    return sparse


def _bag_of_words(texts: list[str]) -> Any:
    """TF-IDF."""
    rows, digests = [], []
    for chunk in words.in_chunks(texts):
        stream, starts = words.stream_of(texts[chunk], words.letter_codes())
        found = words.find_words(stream)
        rows.append(chunk.start + np.searchsorted(starts, found.starts, "right") - 1)
        digests.append(found.digests)
    known, codes = np.unique(np.concatenate(digests), return_inverse=True)
    bag = _sparse().csr_array((np.ones(len(codes)), (np.concatenate(rows), codes)), (len(texts), len(known) + 1))
    bag.data = (1 + np.log(bag.data)) * np.log(1 + len(texts) / np.bincount(bag.indices)[bag.indices])
    return bag * (2 / np.sqrt(np.maximum((bag * bag).sum(axis=1), 1e-9)))[:, None]


def _solve(x: Any, y: np.ndarray, loss: Loss, penalty: float, start: np.ndarray | None) -> np.ndarray:
    scale = 1 / np.sqrt((x * x).sum(axis=0) + 2 * penalty)[:, None]  # So that rare inputs are learned as quickly.

    def loss_and_gradient(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        weights = scaled * scale
        scores = x @ weights
        gradient = x.T @ loss.backward(scores, y) + penalty * weights
        return loss.forward(scores, y).sum() + penalty * np.sum(weights**2) / 2, gradient * scale

    first = np.zeros((x.shape[1], y.shape[1])) if start is None else start / scale
    return np.asarray(minimise(loss_and_gradient, first) * scale)
