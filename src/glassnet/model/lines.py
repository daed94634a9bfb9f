"""Linear members: one Dense layer, solved exactly. They keep a proportion where a network would bend or flatten it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from glassnet.model.blending import share_of
from glassnet.model.fitted import Model
from glassnet.model.members import EncodedRows
from glassnet.model.splits import Split
from glassnet.model.targets.amounts import Amounts
from glassnet.nn.layers import Dense
from glassnet.nn.losses import Loss, Poisson
from glassnet.nn.network import Network

MOST_INPUTS = 600
_WORK = 4e8  # rows x inputs x inputs: past this, a sample of the rows is enough.
_HANDICAP = 0.1  # The networks will do better all together than each pair did on its held-out rows.
_MOST_HARM = 0.1  # Of the loss of guessing.
_PENALTIES = (1e-6, 1e-4, 1e-3, 1e-2, 1e-1, 1.0)


class LinearMember(NamedTuple):
    network: Network
    scores: np.ndarray
    """For the watched rows of each turn in order, from a fit that left them out."""


def fit_line(loss: Loss, data: EncodedRows, splits: Sequence[Split]) -> LinearMember:
    """Ridge regression on every row, with the penalty that suits the held-out rows of `splits` best."""
    rows, inputs = data.x.shape
    sample = np.arange(0, rows, 1 + int(rows * inputs**2 // _WORK))
    x, y = np.column_stack([data.take(sample).whole, np.ones(len(sample))]), data.y[sample].astype(np.float64)
    weights = np.ones(len(sample)) if data.weights is None else data.weights[sample].astype(np.float64)
    # The penalty counts each input in its own deviation, but is never lighter on a rare flag than on a usual number.
    sizes = np.append(np.where(np.isin(x[:, :-1], (0, 1)).all(axis=0), 0.25, x[:, :-1].var(axis=0)) + 1e-12, 1e-9)
    penalty = len(sample) * np.diag(sizes)
    if isinstance(loss, Poisson):
        y, weights = _linearised(x, y[:, 0], weights, getattr(loss, "power", 1), 1e-3 * penalty)

    def sums(rows: np.ndarray | slice) -> np.ndarray:
        return (x[rows].T * weights[rows]) @ np.hstack([x[rows], y[rows]])

    def solve(of: np.ndarray, strength: float) -> np.ndarray:
        return np.linalg.solve(of[:, : inputs + 1] + strength * penalty, of[:, inputs + 1 :])

    whole = sums(slice(None))
    others = [whole - sums(np.isin(sample, split.held_out)) for split in splits]
    held = [data.take(split.held_out) for split in splits]
    truth, matrices = np.concatenate([data.y[split.held_out] for split in splits]), [each.whole for each in held]

    def held_out_scores(strength: float) -> np.ndarray:
        fits = (solve(of, strength) for of in others)
        return np.concatenate([each @ fit[:-1] + fit[-1] for each, fit in zip(matrices, fits, strict=True)])

    tried = {strength: np.clip(held_out_scores(strength), *_limits(loss)) for strength in _PENALTIES}
    best = min(tried, key=lambda strength: loss.forward(tried[strength], truth).mean())
    network, solution = Network([Dense(y.shape[1])], loss, inputs=inputs), solve(whole, best)
    network.parameters["0.weight"], network.parameters["0.bias"] = solution[:-1], solution[-1]
    return LinearMember(network, tried[best])


def _limits(loss: Loss) -> tuple[float, float]:
    return (-20, 20) if isinstance(loss, Poisson) else (-np.inf, np.inf)


def _linearised(
    x: np.ndarray, y: np.ndarray, weights: np.ndarray, power: float, penalty: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The least-squares problem that a logarithmic link comes to, by Fisher's scoring."""
    scores = np.log((y + 0.1 * y.mean()) / 1.1)
    for step in range(7):
        mean = np.exp(scores)
        aims, trust = scores + (y - mean) / mean, weights * mean ** (2 - power)
        if step < 6:
            fit = np.linalg.solve((x.T * trust) @ x + penalty, x.T @ (trust * aims))
            scores = np.clip(x @ fit, np.maximum(scores - 3, -20), np.minimum(scores + 3, 20))
    return aims[:, None], trust


def add_lines(model: Model, data: EncodedRows, splits: list[Split], outputs: np.ndarray) -> np.ndarray:
    """Give the model the linear members that improve these held-out outputs, and return the outputs with them."""
    if max(data.x.shape[1], 10 * model.target.outputs) > MOST_INPUTS:
        return outputs
    rows = data.take(np.concatenate([split.held_out for split in splits]))
    for loss in model.target.line_losses():
        line = fit_line(loss, data, splits)
        said = model.from_scores(line.scores, line.network)
        share = (share_of(model.target, said, outputs, rows, even=0) - _HANDICAP) / (1 - _HANDICAP)
        if isinstance(model.target, Amounts):
            share = _sparing_small_amounts(model.target, share, said, outputs, rows)
        if share > 0:
            model.lines.append(line.network)
            model.line_shares = [(1 - share) * each for each in model.line_shares] + [share]
            outputs = share * said + (1 - share) * outputs
    return outputs


def _sparing_small_amounts(
    target: Amounts, share: float, said: np.ndarray, outputs: np.ndarray, rows: EncodedRows
) -> float:
    """A few giants can win a line its share, though it gives 0 for many small amounts. Their own loss shows that."""
    truth = rows.y * np.array(target.spread)
    before, guessing = target.mean_loss(truth, outputs)
    while (
        share > 0 and target.mean_loss(truth, share * said + (1 - share) * outputs)[0] > before + _MOST_HARM * guessing
    ):
        share -= 0.1
    return share
