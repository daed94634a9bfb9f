"""Every number comes with a range."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import glassnet as gn


def held(ranges, truth):
    return np.mean((ranges[..., 0] <= truth) & (truth <= ranges[..., 1]))


def fan(rows, seed):
    """The noise grows with `a`, and only ever adds."""
    random = np.random.default_rng(seed)
    x = random.uniform(0, 1, (rows, 2))
    return x, 5 * x[:, 1] - 9 + (0.2 + 2 * x[:, 0]) * random.exponential(size=rows)


@pytest.fixture(scope="module")
def model():
    return gn.Regressor(random_state=0, epochs=15).fit(*fan(2000, 0))


@pytest.mark.parametrize("coverage", [np.float32(0.5), 0.9, 0.98])
def test_ranges_hold_their_share_of_new_rows(model, coverage):
    x, y = fan(8000, 1)
    assert held(model.predict_interval(x, coverage=coverage), y) == pytest.approx(coverage, abs=0.03)


def test_ranges_are_wide_where_the_noise_is_and_follow_its_skew(model):
    x = np.array([[0.1, 0.5], [0.9, 0.5]])
    exact = -6.5 + np.outer([0.4, 2.0], -np.log([0.95, 0.05]))
    np.testing.assert_allclose(model.predict_interval(x), exact, atol=0.7)


@pytest.mark.parametrize(
    ("rows", "options"), [(40, {}), (150, {}), (600, {"hidden": (16,), "epochs": 60, "rate": 0.01})]
)
def test_small_tables_and_plain_networks_have_ranges_too(rows, options):
    x, y = fan(3000, 1)
    assert 0.8 < held(gn.Regressor(random_state=0, **options).fit(*fan(rows, 0)).predict_interval(x), y) < 0.99


def test_a_count_with_many_zeros_is_covered_as_promised():
    random = np.random.default_rng(0)
    x = random.normal(size=(7000, 2))
    y = random.negative_binomial(1, 1 / (1 + np.exp(1 + x[:, 0])))
    ranges = gn.Regressor(random_state=0, members=6).fit(x[:2500], y[:2500]).predict_interval(x[2500:])
    assert ranges.min() == 0 and held(ranges, y[2500:]) == pytest.approx(0.9, abs=0.03)


def test_later_rows_of_a_wandering_series_get_wider_ranges():
    days, walk = np.datetime64("2020-01-01") + np.arange(930), np.random.default_rng(0).normal(size=900).cumsum()
    ranges = gn.Regressor(random_state=0, members=2).fit({"day": days[:900]}, walk).predict_interval({"day": days})
    assert np.ptp(ranges[900:], axis=1).mean() > 1.5 * np.ptp(ranges[:900], axis=1).mean()


def test_several_targets_get_a_range_each():
    (x, y), (new, truth) = fan(1500, 0), fan(2000, 1)
    ranges = gn.Regressor(random_state=0, members=4).fit(x, np.c_[y, -1000 * y]).predict_interval(new)
    assert ranges.shape == (2000, 2, 2) and held(ranges, np.c_[truth, -1000 * truth]) == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize("rows", [120, 1200])
def test_the_command_python_and_onnx_give_one_range(glassnet, rows):
    random = np.random.default_rng(0)
    days, size = np.datetime64("2020-01-01") + np.arange(rows + 9), np.exp(random.normal(size=rows + 9))
    sales = random.poisson(size * (2 + np.arange(rows + 9) / 300 + 9 * (days.astype(int) % 365 == 0)))
    table = pl.DataFrame({"day": days, "size": size, "sales": sales})
    table[:rows].write_csv("t.csv"), table[-18:].write_csv("n.csv")
    assert "90% ranges held" in glassnet("train", "t.csv", "--target", "sales", "--out", "m", "--members", 4).out
    printed = glassnet("predict", "m", "n.csv", "--interval", 0.8).table
    assert printed.columns[-3:] == ["prediction", "low", "high"]
    expected = np.c_[gn.load("m").predict(table[-18:]), gn.load("m").predict_interval(table[-18:], 0.8)]
    np.testing.assert_allclose(printed[:, -3:].cast(float), expected)
    assert [*glassnet("export", "m", "--interval", 0.8, "--json").json["outputs"]] == ["prediction", "low", "high"]
    feed = {"day": days[-18:].astype("M8[s]").astype(float), "size": size[-18:]}
    np.testing.assert_allclose(
        np.transpose(pytest.importorskip("onnxruntime").InferenceSession("m.onnx").run(None, feed)), expected, atol=2e-3
    )


def test_what_has_no_range_says_why(model, glassnet):
    stored = Path(__file__).parents[1] / "released" / "0.1.0"
    for name, cause in [("regressor", "needs training again"), ("classifier", "predicts classes")]:
        assert cause in glassnet("predict", stored / f"{name}.glassnet", stored / "shops.csv", "--interval", 0.9).err
    with pytest.raises(gn.InputError, match="between 0 and 1"):
        model.predict_interval([[0, 0]], coverage=90)


def test_rows_of_almost_no_weight_do_not_widen_the_ranges():
    random = np.random.default_rng(0)
    x, junk = random.normal(size=(1000, 2)), np.arange(1000) % 3 == 0
    y = x[:, 0] + np.where(junk, 8, 0.5) * random.normal(size=1000)
    model = gn.Regressor(members=2, random_state=0).fit(x, y, sample_weight=np.where(junk, 1e-4, 1))
    assert np.median(np.diff(model.predict_interval(x))) == pytest.approx(2 * 1.645 * 0.5, rel=0.35)
