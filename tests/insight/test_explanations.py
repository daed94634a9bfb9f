import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import glassnet as gn
from glassnet.examples import PENGUINS


class Formula(gn.Layer):
    """3a + b c, and d plays no part."""

    def forward(self, x):
        return 3 * x[:, :1] + x[:, 1:2] * x[:, 2:3]


@pytest.fixture(scope="module")
def penguins():
    table = gn.read_table(PENGUINS)
    x = table.drop("species")
    return gn.Classifier(members=2, epochs=15, ignore="year", random_state=0).fit(x, table["species"]), x


def test_the_pushes_are_the_known_shapley_values():
    x = np.random.default_rng(0).normal(1, 1, (200, 4))
    net = gn.Network([Formula()], gn.MeanSquaredError(), dtype="float64")
    (a, b, c, _), (mean_a, mean_b, mean_c, _) = x[7], x.mean(axis=0)
    together = (b * c - np.mean(x[:, 1] * x[:, 2])) / 2
    apart = (b * mean_c - c * mean_b) / 2
    found = gn.explain(net, x, 7, names=list("abcd"))
    assert found.contributions == pytest.approx(
        {"a": 3 * (a - mean_a), "b": together + apart, "c": together - apart, "d": 0}, abs=1e-9
    )


@settings(derandomize=True, deadline=None, max_examples=10)
@given(st.integers(1, 30), st.sampled_from([2, 50, 9000]), st.integers(0, 99))
def test_a_linear_networks_pushes_are_weight_times_distance_from_the_mean(columns, rows, seed):
    x = np.random.default_rng(seed).normal(size=(rows, columns))
    net = gn.Network([gn.Dense(1)], gn.MeanSquaredError(), seed, columns, "float64")
    found = gn.explain(net, x, -1)
    weights = net.parameters["0.weight"][:, 0]
    pushes = np.array([found.contributions[f"x{at}"] for at in range(columns)])
    assert pushes == pytest.approx(
        weights * (x[-1] - x.mean(axis=0)), abs=1e-9 if rows < 99 else 0.1 * abs(weights).max()
    )
    assert pushes.sum() == pytest.approx(net.predict(x)[-1, 0] - net.predict(x).mean())


def test_original_columns_sum_to_the_distance_from_the_average(penguins):
    model, x = penguins
    found, chances = gn.explain(model, x, 200, background=x), model.predict_proba(x)
    assert found.prediction == "Gentoo"
    assert set(found.contributions) == set(x.columns)
    assert found.contributions["year"] == 0
    assert found.cells["island"] == "Biscoe"
    assert sum(found.contributions.values()) == pytest.approx(chances[200, 2] - chances[:, 2].mean(), abs=1e-6)
    other = gn.explain(model, x.select(x.columns[::-1]), 200, label="Adelie", background=x)
    assert sum(other.contributions.values()) == pytest.approx(chances[200, 0] - chances[:, 0].mean(), abs=1e-6)


def test_a_row_is_compared_with_rows_like_the_training_rows(penguins):
    model, x = penguins
    found = gn.explain(model, x[200])
    assert "made up" in found.headline
    assert 0.15 < found.average < 0.6  # 36% of the penguins are Gentoo
    assert found.value > 0.9
    assert found == gn.explain(model, x, 200)


def test_a_missing_row_or_class_is_refused(penguins):
    model, x = penguins
    with pytest.raises(gn.InputError, match="no row 344"):
        gn.explain(model, x, 344)
    with pytest.raises(gn.InputError, match="Adelie, Chinstrap, Gentoo"):
        gn.explain(model, x, 0, label="Emperor")


def test_names_stay_text_in_a_notebook():
    x = pl.DataFrame({"<b>": np.arange(30.0) ** 0.5})
    html = gn.explain(gn.Regressor(hidden=4, epochs=1).fit(x, np.arange(30.0)), x)._repr_html_()
    assert "&lt;b&gt;" in html
