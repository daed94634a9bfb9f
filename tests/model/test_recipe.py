import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import glassnet as gn
from glassnet.model.blending import best_share
from glassnet.model.recipe import MANY_ROWS, WORK_A_ROW, Recipe
from glassnet.model.settings import Settings


def work(rows, inputs, classes):
    shares = np.full(classes, 1 / classes) if classes > 1 else None
    recipe = Recipe.choose(Settings(), rows=rows, inputs=inputs, numbers=inputs, outputs=classes, shares=shares)
    weights = np.mean([recipe.network(style, 0).parameters.flat.size for style in recipe.styles])
    return weights * recipe.settings.members * recipe.settings.epochs * rows


@settings(max_examples=60, derandomize=True, deadline=None)
@given(power=st.floats(3.3, 7), inputs=st.integers(1, 100), classes=st.sampled_from([1, 2, 5, 30]))
def test_the_work_for_each_row_is_bounded_and_falls_for_large_tables(power, inputs, classes):
    rows = round(10**power)
    assert work(rows, inputs, classes) / rows < 2 * WORK_A_ROW * max(1, np.log2(classes)) ** 0.5
    assert rows < MANY_ROWS or work(10 * rows, inputs, classes) <= 10 * work(rows, inputs, classes)


def test_the_best_share_is_that_of_least_squares():
    rng = np.random.default_rng(0)
    first, second = rng.normal(0, 1, (50_000, 1)), rng.normal(0, 2, (50_000, 1))
    assert best_share(first, second, np.ones(50_000)) == pytest.approx(4 / 5, abs=0.01)  # By inverse variance.
    assert best_share(first, first, np.ones(50_000)) == 0.5


def leads_with_embedding(x, y):
    model = gn.Classifier(members=4, random_state=0).fit(x, y)
    assert all(network.check(model.model_.encoding.encode(x[:20]), y[:20]) for network in model.networks_[::2])
    return isinstance(model.networks_[0].layers[0], gn.NumberEmbedding)


def test_the_style_that_suits_the_table_leads_and_passes_the_gradient_check():
    x = np.random.default_rng(0).standard_normal((1200, 12))
    assert leads_with_embedding(x, np.floor(2 * x[:, 0]).astype(int) % 2)
    assert not leads_with_embedding(x, (x[:, :6] * x[:, 6:]).argmax(axis=1))


def test_labels_are_smoothed_less_when_a_class_is_rare():
    def smoothing(share):
        shares = np.array([share, 1 - share])
        return Recipe.choose(Settings(), rows=1000, inputs=3, numbers=3, outputs=2, shares=shares).smoothing

    assert (smoothing(0.5), smoothing(0.04)) == (0.1, 0.02)
