"""What the members' held-out rows decide: how many of each style to keep, and a classifier's temperature."""

from collections.abc import Sequence

import numpy as np

from glassnet.model.fitted import soften
from glassnet.model.members import EncodedRows, Member
from glassnet.model.recipe import Recipe

_MOST_CALIBRATION_ROWS = 20_000
_EVEN_ROWS = 2  # The mix is drawn towards an even one, with the strength of this many rows' squared error.


def blend(recipe: Recipe, members: list[Member], watched: Sequence[EncodedRows | None]) -> tuple[list[Member], float]:
    """The members to keep, the better style first, and the temperature for their scores."""
    teams = [[member for member in members if member.style == style] for style in recipe.styles]
    held = {turn: rows for turn, rows in enumerate(watched[: len(teams[-1])]) if rows is not None}
    if recipe.plain or not held:
        return members, 1.0
    truth = np.concatenate([rows.y for rows in held.values()])
    weights = np.concatenate([np.ones(len(rows.y)) if rows.weights is None else rows.weights for rows in held.values()])
    said = [np.concatenate([np.asarray(team[turn].scores) for turn in held]) for team in teams]
    temperatures = [fit_temperature(scores, truth, weights) if recipe.classify else 1.0 for scores in said]
    if len(teams) == 1:
        return members, temperatures[0]

    if recipe.classify:
        said = [soften(scores, temperature) for scores, temperature in zip(said, temperatures, strict=True)]
        truth = truth[:, None] == np.arange(recipe.outputs)
    share = best_share(said[0] - truth, said[1] - truth, weights)
    (leading, leading_temperature), (other, other_temperature) = list(zip(teams, temperatures, strict=True))[
        :: 1 if share >= 0.5 else -1
    ]
    # All the leading style is kept, and as many of the other as bring the plain average nearest to the best mix.
    counts = np.arange(len(other) + 1)
    mixes = counts / (len(leading) + counts)
    count = int(np.abs(mixes - min(share, 1 - share)).argmin())
    return leading + other[:count], float(leading_temperature ** (1 - mixes[count]) * other_temperature ** mixes[count])


def best_share(first_errors: np.ndarray, second_errors: np.ndarray, weights: np.ndarray) -> float:
    """The share of the first predictor in the mix of two that has the least squared error."""
    a, b, both = (
        float(np.einsum("r,ro,ro->", weights, left, right))
        for left, right in [(first_errors, first_errors), (second_errors, second_errors), (first_errors, second_errors)]
    )
    pull = _EVEN_ROWS * min(a, b) / len(weights) + 1e-300
    return float(np.clip((b - both + pull) / (a + b - 2 * both + 2 * pull), 0, 1))


def fit_temperature(scores: np.ndarray, truth: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The divisor of held-out scores that gives the best log-loss, drawn towards 1 when the rows say little."""
    step = max(1, len(truth) // _MOST_CALIBRATION_ROWS)
    scores, truth = scores[::step].astype(np.float64), truth[::step]
    weights = np.ones(len(truth)) if weights is None else weights[::step] / max(weights[::step].mean(), 1e-30)
    right = scores[np.arange(len(truth)), truth]
    sharpness, pull = 1.0, 10.0
    for _ in range(8):  # Newton's method: the loss is convex in 1 / temperature
        probabilities = soften(scores, 1 / sharpness)
        expected = np.einsum("rc,rc->r", probabilities, scores)
        slope = np.sum(weights * (expected - right)) + pull * (sharpness - 1)
        curve = np.sum(weights * (np.einsum("rc,rc,rc->r", probabilities, scores, scores) - expected**2)) + pull
        change = float(np.clip(slope / curve, -0.5, sharpness / 2))
        sharpness = min(max(sharpness - change, 0.1), 3.0)
        if abs(change) < 1e-3:
            break
    return 1 / sharpness
