"""What the members' held-out rows decide: how many of each style to keep, and a classifier's temperature."""

from collections.abc import Sequence

import numpy as np

from glassnet.model.members import EncodedRows, Member
from glassnet.model.recipe import Recipe

_EVEN_ROWS = 2  # The mix is drawn towards an even one, with the strength of this many rows' squared error.


def blend(recipe: Recipe, members: list[Member], watched: Sequence[EncodedRows | None]) -> tuple[list[Member], float]:
    """The members to keep, the better style first, and the temperature for their scores."""
    teams = [[member for member in members if member.style == style] for style in recipe.styles]
    held = {turn: rows for turn, rows in enumerate(watched[: len(teams[-1])]) if rows is not None}
    if recipe.plain or not held:
        return members, 1.0
    target = recipe.target
    truth = np.concatenate([rows.y for rows in held.values()])
    weights = np.concatenate([np.ones(len(rows.y)) if rows.weights is None else rows.weights for rows in held.values()])
    said = [np.concatenate([np.asarray(team[turn].scores) for turn in held]) for team in teams]
    temperatures = [target.temperature(scores, truth, weights) for scores in said]
    if len(teams) == 1:
        return members, temperatures[0]

    errors = [target.errors(target.link(*each), truth) for each in zip(said, temperatures, strict=True)]
    share = best_share(errors[0], errors[1], weights)
    first, second = (0, 1) if share >= 0.5 else (1, 0)
    leading, other = teams[first], teams[second]
    # All the leading style is kept, and as many of the other as bring the plain average nearest to the best mix.
    counts = np.arange(len(other) + 1)
    mixes = counts / (len(leading) + counts)
    count = int(np.abs(mixes - min(share, 1 - share)).argmin())
    return leading + other[:count], float(
        temperatures[first] ** (1 - mixes[count]) * temperatures[second] ** mixes[count]
    )


def best_share(first_errors: np.ndarray, second_errors: np.ndarray, weights: np.ndarray) -> float:
    """The share of the first predictor in the mix of two that has the least squared error."""
    a, b, both = (
        float(np.einsum("r,ro,ro->", weights, left, right))
        for left, right in [(first_errors, first_errors), (second_errors, second_errors), (first_errors, second_errors)]
    )
    pull = _EVEN_ROWS * min(a, b) / len(weights) + 1e-300
    return float(np.clip((b - both + pull) / (a + b - 2 * both + 2 * pull), 0, 1))
