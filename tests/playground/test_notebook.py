"""`gn.play`, from Python and in real JupyterLab."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from playground.browsing import choose, click, expect
from playground.jupyter import notebook_in_lab, playground_in

import glassnet as gn
from glassnet.examples import PENGUINS

CELLS = [
    "import glassnet as gn\nfrom glassnet.examples import PENGUINS\nfirst = gn.play()\nfirst",
    "second = gn.play(gn.read_table(PENGUINS), 'species')\nsecond",
    "data = first.data\nprint(f'{first.network.accuracy(data.x[data.test], data.y[data.test]):.1%}',"
    " len(first.history.train_loss), len(second.history.train_loss), second.data.name)",
]


def test_two_widgets_in_jupyterlab(browser, tmp_path):
    with (
        browser.new_page(viewport={"width": 1400, "height": 900}) as page,
        notebook_in_lab(page, tmp_path, CELLS) as run,
    ):
        first, second = (playground_in(run(number)) for number in (0, 1))
        assert second.inner_text("#map-title") == "Your table"
        click(first, "#play")
        first.wait_for_selector("#epochs:text-matches('^\\\\d{2,}')")
        click(first, "#play")
        expect(first.locator("#play")).to_have_text("Play")
        click(first, "#step")
        click(first, "#next")
        assert first.inner_text("#stage-title") == "Layer 1: weighted sums"
        assert first.inner_text("#backprop") == first.inner_text("#numerical")
        click(first, "#watch")

        assert second.inner_text("#epochs") == "0"
        second.set_input_files("#file", PENGUINS)
        second.wait_for_selector("#map-title:text('penguins.csv')")
        choose(second, speed="slow")
        click(second, "#epoch")
        on_show = f"{first.inner_text('#test-score')} {first.inner_text('#epochs').replace(',', '')} 1 penguins.csv"
        assert run(2).inner_text().strip() == on_show


@pytest.mark.parametrize("read", [pd.read_csv, gn.read_table, str, lambda path: pl.read_csv(path, null_values="NA")])
@pytest.mark.parametrize("target", [None, "body_mass_g"])
def test_any_table_plays_and_its_network_comes_back(read, target, tmp_path):
    table = read(PENGUINS)
    playground = gn.play(table, target)
    data, network = playground.data, playground.network
    assert data.output_names == ([target] if target else ["Adelie", "Chinstrap", "Gentoo"])
    playground.save(tmp_path / "model.glassnet")
    if not target:
        chances = gn.load(tmp_path / "model.glassnet").predict_proba(gn.read_table(PENGUINS))
        np.testing.assert_allclose(chances, network.predict(data.x), atol=1e-5)
    network.parameters.flat[:] = 0
    assert playground.network.parameters.flat.any()
    playground.close()
    with pytest.raises(gn.InputError, match="closed"):
        playground.network  # noqa: B018


def test_a_mistake_is_raised_in_the_cell():
    with pytest.raises(gn.InputError, match='Did you mean "species"'):
        gn.play(gn.read_table(PENGUINS), "specie")
    with pytest.raises(gn.InputError, match="give the table too"):
        gn.play(target="species")


@pytest.mark.parametrize("form", [np.array, pd.DataFrame, lambda rows: dict(zip("abc", rows.T, strict=True))])
def test_a_table_without_names_of_its_own_plays_on_its_last_column(form):
    rows = np.random.default_rng(0).normal(size=(40, 3))
    playground = gn.play(form(rows))
    assert playground.data.problem.truth[:, 0].tolist() == rows[:, 2].tolist()
    playground.close()
