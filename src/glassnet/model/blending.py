"""What the members' held-out rows decide: how many of each style to keep, and a classifier's temperature."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from glassnet.model.members import EncodedRows, Member
from glassnet.model.recipe import Recipe
from glassnet.model.targets.target_kind import Target

_EVEN_ROWS = 2  # The mix is drawn towards an even one, with the strength of this many rows' squared error.


class Blend(NamedTuple):
    members: list[Member]
    """Those to keep, the better style first."""
    temperature: float
    outputs: np.ndarray | None = None
    """For the watched rows of each turn in order: what that turn's members say, mixed as the kept ones are."""


def blend(recipe: Recipe, members: list[Member], watched: Sequence[EncodedRows | None]) -> Blend:
    teams = [[member for member in members if member.style == style] for style in recipe.styles]
    held = {turn: rows for turn, rows in enumerate(watched[: len(teams[-1])]) if rows is not None}
    if not held:
        return Blend(members, 1.0)
    target, rows = recipe.target, EncodedRows.joined([*held.values()])
    said = [np.concatenate([np.asarray(team[turn].scores) for turn in held]) for team in teams]
    temperatures = [1.0 if recipe.plain else target.temperature(scores, rows.y, rows.weights) for scores in said]
    outputs = [
        target.link(*each)
        for each in zip(said, temperatures, (team[0].network.loss_function for team in teams), strict=True)
    ]
    if len(teams) == 1:
        return Blend(members, temperatures[0], outputs[0])

    share = share_of(target, outputs[0], outputs[1], rows)
    first, second = (0, 1) if share >= 0.5 else (1, 0)
    leading, other = teams[first], teams[second]
    # All the leading style is kept, and as many of the other as bring the plain average nearest to the best mix.
    counts = np.arange(len(other) + 1)
    count = int(np.abs(counts / (len(leading) + counts) - min(share, 1 - share)).argmin())
    mix = count / (len(leading) + count)
    temperature = float(temperatures[first] ** (1 - mix) * temperatures[second] ** mix)
    return Blend(leading + other[:count], temperature, (1 - mix) * outputs[first] + mix * outputs[second])


def share_of(
    target: Target, first: np.ndarray, second: np.ndarray, rows: EncodedRows, even: float = _EVEN_ROWS
) -> float:
    """The best share of the first outputs in a mix of two."""
    weights = target.trust((first + second) / 2) * (1 if rows.weights is None else rows.weights)
    return best_share(target.errors(first, rows.y), target.errors(second, rows.y), weights, even)


def best_share(
    first_errors: np.ndarray, second_errors: np.ndarray, weights: np.ndarray, even: float = _EVEN_ROWS
) -> float:
    """The share of the first predictor in the mix of two that has the least squared error."""
    a, b, both = (
        float(np.einsum("r,ro,ro->", weights, left, right))
        for left, right in [(first_errors, first_errors), (second_errors, second_errors), (first_errors, second_errors)]
    )
    pull = even * min(a, b) / len(weights) + 1e-300
    return float(np.clip((b - both + pull) / (a + b - 2 * both + 2 * pull), 0, 1))
