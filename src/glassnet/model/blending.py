"""What the members' held-out rows decide: how many of each style to keep, and a classifier's temperature."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from glassnet.model.members import EncodedRows, Member
from glassnet.model.recipe import Recipe, Style
from glassnet.model.targets.target_kind import Target

_EVEN_ROWS = 2  # The mix is drawn towards an even one, with the strength of this many rows' squared error.


class Blend(NamedTuple):
    members: list[Member]
    """Those to keep, the better style first."""
    temperature: float
    outputs: np.ndarray | None = None
    """For the watched rows of each turn in order: what that turn's members say, mixed as the kept ones are."""


class _Team(NamedTuple):
    """One style's members, and their calibrated outputs for the rows that they watched, turn by turn."""

    members: list[Member]
    temperature: float
    outputs: np.ndarray
    rows: EncodedRows


def _teams(recipe: Recipe, members: list[Member], watched: Sequence[EncodedRows | None]) -> list[_Team]:
    teams, target = [], recipe.target
    for style in recipe.styles:
        own = [member for member in members if member.style == style]
        held = [(member.scores, rows) for member in own if (rows := watched[member.turn]) is not None]
        if not held:
            return []
        scores, rows = np.concatenate([np.asarray(said) for said, _ in held]), EncodedRows.joined([r for _, r in held])
        temperature = 1.0 if recipe.plain else target.temperature(scores, rows.y, rows.weights)
        teams.append(_Team(own, temperature, target.link(scores, temperature, own[0].network.loss_function), rows))
    return teams


def _side_by_side(target: Target, teams: list[_Team]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Two teams' errors on the rows that both watched, and those rows' weights."""
    rows = min((team.rows for team in teams), key=lambda rows: len(rows.y))
    first, second = (team.outputs[: len(rows.y)] for team in teams)
    return _errors_and_weights(target, first, second, rows)


def shares_of_styles(
    recipe: Recipe, members: list[Member], watched: Sequence[EncodedRows | None]
) -> tuple[dict[Style, float], float]:
    """Each of the two styles' share in the best mix, and the standard error of that share."""
    first, second, weights = _side_by_side(recipe.target, _teams(recipe, members, watched))
    share, gap = best_share(first, second, weights), first - second
    pulls = weights * np.sum((second + share * gap) * gap, axis=1)
    error = float(np.std(pulls) * len(pulls) ** 0.5 / (weights @ np.sum(gap * gap, axis=1) + 1e-300))
    return dict(zip(recipe.styles, (share, 1 - share), strict=True)), error


def blend(recipe: Recipe, members: list[Member], watched: Sequence[EncodedRows | None]) -> Blend:
    if not (teams := _teams(recipe, members, watched)):
        return Blend(members, 1.0)
    if len(teams) == 1:
        return Blend(members, teams[0].temperature, teams[0].outputs)

    share = best_share(*_side_by_side(recipe.target, teams))
    leading, other = teams if share >= 0.5 else teams[::-1]
    # All the leading style is kept, and as many of the other as bring the plain average nearest to the best mix.
    counts = np.arange(len(other.members) + 1)
    count = int(np.abs(counts / (len(leading.members) + counts) - min(share, 1 - share)).argmin())
    mix = count / (len(leading.members) + count)
    temperature = float(leading.temperature ** (1 - mix) * other.temperature**mix)
    outputs, both = max(leading.outputs, other.outputs, key=len).copy(), min(len(team.outputs) for team in teams)
    outputs[:both] = (1 - mix) * leading.outputs[:both] + mix * other.outputs[:both]
    return Blend(leading.members + other.members[:count], temperature, outputs)


def _errors_and_weights(
    target: Target, first: np.ndarray, second: np.ndarray, rows: EncodedRows
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    weights = target.trust((first + second) / 2) * (1 if rows.weights is None else rows.weights)
    return target.errors(first, rows.y), target.errors(second, rows.y), weights


def share_of(
    target: Target, first: np.ndarray, second: np.ndarray, rows: EncodedRows, even: float = _EVEN_ROWS
) -> float:
    """The best share of the first outputs in a mix of two."""
    return best_share(*_errors_and_weights(target, first, second, rows), even)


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
