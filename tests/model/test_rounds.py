"""The second round of members, and the short run on rows that were held out."""

import numpy as np
import pytest

import glassnet as gn
from glassnet.insight import holdout
from glassnet.model import members
from glassnet.model.problem import pose
from glassnet.model.recipe import SHARP, SMOOTH
from glassnet.model.settings import Settings


def test_a_style_that_is_plainly_worse_gets_no_second_round(monkeypatch):
    trained, train = [], members._train_member

    def counting(recipe, style, *arguments, **named):
        trained.append(style)
        return train(recipe, style, *arguments, **named)

    monkeypatch.setattr(members, "_train_member", counting)
    x = np.random.default_rng(0).random((1500, 12))
    gn.Regressor(epochs=12, random_state=0).fit(x, np.floor(6 * x[:, 0]) % 2 - 0.5)
    assert (trained.count(SHARP), trained.count(SMOOTH)) == (5, 2)


def test_topping_up_keeps_a_rare_class_as_likely_as_it_is():
    shares = []
    for seed in range(4):
        random = np.random.default_rng(seed)
        x = random.normal(size=(4000, 3))
        y = random.random(4000) < 1 / (1 + np.exp(3.8 - 1.2 * x[:, 0]))
        shares.append(gn.Classifier(members=4, random_state=0).fit(x, y).predict_proba(x)[:, 1].mean() / y.mean())
    assert np.mean(shares) == pytest.approx(1, abs=0.06)


def test_a_large_table_is_scored_before_its_held_out_rows_are_learned(monkeypatch):
    monkeypatch.setattr(holdout, "MANY_ROWS", 500)
    random = np.random.default_rng(0)
    x, y = random.normal(size=(600, 40)), random.normal(size=600)
    trained = holdout.train_and_score(pose(x, y, "regress"), Settings(hidden=(200,), epochs=150))
    held = trained.held_out
    assert len(held) == 60 and trained.model.rows == 600
    assert trained.model.score.metrics["r2"] < 0.1  # It is noise, which can only be learned by heart.
    assert np.corrcoef(trained.model.outputs(x[held])[:, 0], y[held])[0, 1] > 0.8
