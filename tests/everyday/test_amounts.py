"""Long tails, amounts and counts, on tables whose truth is known."""

import numpy as np
import polars as pl
import pytest

import glassnet as gn
from glassnet.model.lines import add_lines
from glassnet.model.members import member_splits
from glassnet.model.mistyped import mistyped_rows
from glassnet.model.preparing import prepare
from glassnet.model.problem import pose
from glassnet.model.settings import Settings
from glassnet.model.target import guess_task
from glassnet.model.targets.amounts import Amounts


def fit(x, y, **options):
    return gn.Regressor(members=2, random_state=0, **options).fit(x, y)


def test_a_proportion_stays_one_across_the_data_and_past_it():
    qty = np.exp(1.5 * np.random.default_rng(0).normal(size=2000))
    new = np.array([0.05, 1, 100, 3 * qty.max()])
    np.testing.assert_allclose(fit({"qty": qty}, 10 * qty).predict({"qty": new}), 10 * new, rtol=0.03)


def test_a_product_of_long_tails_is_followed():
    qty, price = np.exp(np.random.default_rng(0).normal(size=(2, 2000)))
    said = fit({"qty": qty, "price": price}, qty * price).predict({"qty": [0.2, 20], "price": [0.5, 10]})
    np.testing.assert_allclose(said, [0.1, 200], rtol=0.1)


def test_a_sum_with_a_signed_long_tail_is_followed():
    random = np.random.default_rng(0)
    balance, other = random.standard_t(1.5, 2000) * 100, random.normal(size=2000)
    model = fit({"balance": balance, "other": other}, 3 * balance + 20 * other + random.normal(size=2000))
    np.testing.assert_allclose(model.predict({"balance": [-5000, 8000], "other": [0, 1]}), [-15000, 24020], rtol=0.03)


def test_a_wild_input_cannot_wreck_training():
    random = np.random.default_rng(0)
    qty = np.exp(random.normal(size=1500))
    y = 10 * qty * np.exp(0.1 * random.normal(size=1500))
    model = fit({"qty": np.where(np.arange(1500) == 7, 1e30, qty)}, y)
    assert model.score({"qty": qty}, y) > 0.9
    assert np.isfinite(model.predict({"qty": [1e300, -1e300]})).all()


def test_prices_are_never_negative_right_in_proportion_and_add_up():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 6000))
    x, y = np.c_[a, b], np.exp(5 + 1.2 * a + 0.8 * b + 0.3 * noise)
    model = fit(x[:3000], y[:3000])
    said, truth = model.predict(x[3000:]), y[3000:]
    cheapest = truth < np.quantile(truth, 0.2)
    assert said.min() > 0 and np.median(np.abs(said / truth - 1)[cheapest]) < 0.27
    assert said.sum() == pytest.approx(truth.sum(), rel=0.05)
    matrix, answers = model.model_.encoding.encode(x[:20]), model.model_.target.for_network(y[:20, None])
    assert model.model_.lines and all(member.check(matrix, answers) for member in model.model_.members)


def test_a_plain_network_gives_no_negative_amount_either():
    x = np.linspace(0, 1, 200)[:, None]
    assert gn.Regressor(hidden=(), epochs=300, rate=0.01).fit(x, x[:, 0]).predict([[-3.0]]) == 0


def test_a_mistyped_target_is_set_aside_and_named():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 1000))
    clean = 100 + 20 * a + 10 * b + noise
    table = pl.DataFrame({"a": a, "b": b, "y": np.where(np.arange(1000) == 41, 999999, clean)})
    with pytest.warns(gn.DataWarning, match=r'999,999 in row 42.*keep=\["y"\]'):
        assert fit(table, "y").score(table, clean) > 0.99
    assert fit(table, "y", keep="y", epochs=1).model_.rows == 1000


@pytest.mark.parametrize("draw", ["lognormal", "pareto", "claims", "counts"])
def test_a_real_long_tail_is_kept(draw):
    random = np.random.default_rng(0)
    draws = {
        "lognormal": lambda: np.exp(2.5 * random.normal(size=500)),
        "pareto": lambda: random.pareto(0.9, 500),
        "claims": lambda: np.exp(2 * random.normal(size=500)) * (random.random(500) < 0.1),
        "counts": lambda: random.negative_binomial(0.3, 0.05, 500).astype(float),
    }
    assert sum(len(mistyped_rows(draws[draw](), [])) for _ in range(200)) == 0


def test_a_giant_that_an_input_explains_is_kept():
    size = np.append(np.random.default_rng(0).uniform(1, 2, 300), 5000)
    assert len(mistyped_rows(10 * size, [size])) == 0
    assert mistyped_rows(10 * size, [size[::-1]]).tolist() == [300]


@pytest.mark.parametrize(
    ("name", "rows", "task"),
    [
        ("y", [4141, 782, 174, 30, 24, 9, 12, 12, 5], "regress"),
        ("y", [50, 150, 220, 220, 170, 100, 50, 20, 8], "regress"),
        ("visits", [40, 50, 45], "regress"),
        ("num_children", [40, 50, 45, 30], "regress"),
        ("y", [50, 50, 50], "classify"),
        ("y", [300, 60, 20], "classify"),
        ("y", [90, 110, 95, 100, 104, 98, 97, 101, 99, 103], "classify"),
        ("class", [4141, 782, 174, 30, 24, 9], "classify"),
        ("visits", [90, 10], "classify"),
    ],
)
def test_a_count_is_a_quantity_and_labels_are_classes(name, rows, task):
    assert guess_task(pl.Series(name, np.repeat(np.arange(len(rows)), rows))) == task


def test_partial_fit_follows_larger_amounts_and_refuses_negative_ones():
    a, noise = np.random.default_rng(0).normal(size=(2, 600))
    x, y = {"a": a}, np.exp(0.3 * a + 0.7 * noise)
    model = fit(x, y)
    before = model.predict(x)
    with pytest.raises(gn.InputError, match="row 3 is negative, and this model learned an amount"):
        model.partial_fit(x, np.where(np.arange(600) == 2, -1, y))
    np.testing.assert_array_equal(model.predict(x), before)
    for _ in range(40):
        model.partial_fit(x, 5 * y)
    assert model.predict(x).sum() > 3 * y.sum()


def test_visits_are_predicted_as_a_count_and_add_up(glassnet):
    random = np.random.default_rng(0)
    illness = random.normal(size=3000)
    table = pl.DataFrame({"illness": illness, "y": np.minimum(random.poisson(np.exp(illness - 1.5)), 8)})
    table[:1500].write_csv("t.csv"), table[1500:].write_csv("n.csv")
    assert glassnet("train", "t.csv", "--target", "y", "--out", "m", "--members", 2, "--json").json["task"] == "regress"
    said = glassnet("predict", "m", "n.csv").table["prediction"].cast(float)
    assert said.min() >= 0 and said.sum() == pytest.approx(table["y"][1500:].sum(), rel=0.12)


def test_a_few_giants_do_not_hand_the_model_to_a_line_that_gives_zeros(monkeypatch):
    a = np.random.default_rng(0).normal(size=(600, 1))
    y = np.exp(1.2 * a)
    problem = pose(a, y, "regress")
    model, data = prepare(problem, Settings(), 0)
    splits = member_splits(problem, 5, 0)
    truth = y[np.concatenate([split.held_out for split in splits])]
    right_but_for_giants = np.where(truth == truth.max(), 300 * truth, truth)
    monkeypatch.setattr(Amounts, "line_losses", lambda self: [gn.MeanSquaredError()])
    mixed = add_lines(model, data, splits, right_but_for_giants)
    assert model.lines and np.min(mixed / truth) > 0.05
