import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import glassnet as gn
from glassnet.model.blending import best_share, blend
from glassnet.model.members import EncodedRows, Member
from glassnet.model.recipe import MANY_ROWS, SHARP, SMOOTH, WORK_A_ROW, Recipe
from glassnet.model.settings import Settings
from glassnet.model.target import Classes, Quantities


def work(rows, inputs, classes):
    target = Classes.learn(np.arange(classes)) if classes > 1 else Quantities.learn([0.0])
    recipe = Recipe.choose(Settings(), target, rows=rows, inputs=inputs, numbers=inputs)
    weights = np.mean([recipe.network(style, 0).parameters.flat.size for style in recipe.styles])
    return weights * recipe.settings.members * recipe.settings.epochs * rows


@settings(max_examples=60, derandomize=True, deadline=None)
@given(power=st.floats(3.3, 6.5), inputs=st.integers(1, 100), classes=st.sampled_from([1, 2, 5, 30]))
def test_the_work_for_each_row_is_bounded_and_falls_for_large_tables(power, inputs, classes):
    rows = round(10**power)
    # A small table overruns its budget, since it gets further epochs to make up the fewest batches.
    assert (
        work(rows, inputs, classes) / rows
        < (3 if rows < MANY_ROWS else 2) * WORK_A_ROW * max(1, np.log2(classes)) ** 0.5
    )
    assert rows < MANY_ROWS or work(10 * rows, inputs, classes) <= 12 * work(rows, inputs, classes)


def test_the_best_share_is_that_of_least_squares():
    rng = np.random.default_rng(0)
    first, second = rng.normal(0, 1, (50_000, 1)), rng.normal(0, 2, (50_000, 1))
    assert best_share(first, second, np.ones(50_000)) == pytest.approx(4 / 5, abs=0.01)  # By inverse variance.
    assert best_share(first, first, np.ones(50_000)) == 0.5


@pytest.mark.parametrize(
    ("sharp_error", "smooth_error", "kept"),
    [(1, 1.02, 5 * [SHARP] + 5 * [SMOOTH]), (1, 9, 5 * [SHARP]), (1.6, 1, 5 * [SMOOTH] + 2 * [SHARP])],
)
def test_each_style_is_kept_in_proportion_to_its_worth(sharp_error, smooth_error, kept):
    rng, recipe = np.random.default_rng(0), Recipe(Settings(members=10), Quantities.learn([0.0]), 1, 1)
    members = [
        Member(style, turn, gn.Network([gn.Dense(1)], gn.MeanSquaredError()), None, rng.normal(0, error, (5000, 1)))
        for turn in range(5)
        for style, error in [(SHARP, sharp_error), (SMOOTH, smooth_error)]
    ]
    blended, *_ = blend(recipe, members, [EncodedRows(None, np.zeros((5000, 1)), None, None)] * 5)
    assert [member.style for member in blended] == kept


def test_thresholds_in_one_column_are_learned_by_networks_that_pass_the_gradient_check():
    x = np.random.default_rng(0).standard_normal((2000, 12))
    y = np.floor(2 * x[:, 0]).astype(int) % 2
    model = gn.Classifier(members=2, random_state=0).fit(x[:1200], y[:1200])
    assert model.score(x[1200:], y[1200:]) > 0.85
    assert isinstance(model.networks_[0].layers[0], gn.NumberEmbedding)
    assert all(network.check(model.model_.encoding.encode(x[:20]), y[:20]) for network in model.networks_)


def test_labels_are_smoothed_less_when_a_class_is_rare():
    def smoothing(share):
        return Classes(None, [0, 1], "<i8", [share, 1 - share]).loss(plain=False).smoothing

    assert (smoothing(0.5), smoothing(0.04)) == (0.1, 0.02)
