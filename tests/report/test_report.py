import html
import re

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_score

import glassnet as gn
from glassnet.examples import PENGUINS

TRICK = '<img src="missing.png" onerror="alert(1)">'
NAMES = {"bill_length_mm": "부리 $길이$ & <b>", "island": TRICK, "species": "종 </title>"}


def words(path):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", path.read_text("utf-8"))).split())


@pytest.fixture(scope="module")
def penguins(tmp_path_factory):
    table = (
        gn.read_table(PENGUINS).with_columns(pl.col("species").replace({"Gentoo": "</svg><script>젠투"})).rename(NAMES)
    )
    x, y = table.drop(NAMES["species"]), table[NAMES["species"]]
    model = gn.Classifier(members=2, epochs=30, random_state=0).fit(x[::2], y[::2])
    return model, x, y, model.report(x[1::2], y[1::2], tmp_path_factory.mktemp("report") / "report.html")


def test_the_verdict_comes_first_and_is_the_true_score(penguins):
    model, x, y, report = penguins
    text, right = words(report.path), model.predict(x[1::2]) == y[1::2].to_numpy()
    assert f"This model {right.mean():.0%} accuracy on the rows given; 95% range" in text
    assert f"Guessing {(y[1::2] == 'Adelie').mean():.0%}" in text
    assert 0.9 < report.scores["linear model"]["accuracy"] <= 1
    parts = ["Verdict", "No findings", "How each column was read", "Calibration", "worst-predicted", "check passed"]
    assert sorted(parts, key=text.index) == parts
    assert report.path.stat().st_size < 2e6


def test_the_worst_row_is_first_and_counted_from_one(penguins):
    model, x, y, report = penguins
    given = model.predict_proba(x[1::2])[np.arange(172), np.searchsorted(model.classes_, y[1::2].to_numpy())]
    worst = report.path.read_text("utf-8").partition('id="worst"')[2]
    assert re.search(r"<td>(\d+)</td>", worst)[1] == str(given.argmin() + 1)


LOOK = """JSON.stringify({
    title: document.title,
    active: document.querySelectorAll("script, img").length,
    columns: document.querySelector("#columns").innerText,
    worst: document.querySelector("#worst").innerText,
    width: document.documentElement.scrollWidth,
    scrolling: [...document.querySelectorAll("figure .scroll")]
        .filter(box => box.scrollWidth > box.clientWidth + 1).map(box => box.ariaLabel),
    texts: [...document.querySelectorAll("svg text")].map(text => {
        const inner = text.getBoundingClientRect(), outer = text.ownerSVGElement.getBoundingClientRect();
        const scale = outer.width / text.ownerSVGElement.viewBox.baseVal.width;
        return {
            says: text.textContent,
            pixels: parseFloat(getComputedStyle(text).fontSize) * scale,
            cut: inner.left < outer.left - 3 || inner.right > outer.right + 3 || inner.bottom > outer.bottom + 3,
        };
    }),
})"""


def assert_readable(page, width):
    assert page["width"] <= width
    assert [text for text in page["texts"] if text["cut"] or text["pixels"] < 8.5] == []


@pytest.mark.parametrize("width", [1200, 375])
def test_it_opens_offline_without_errors_and_names_stay_text(penguins, visit, width):
    page, events = visit(penguins[3].path, width, LOOK)
    assert events == []
    assert page["title"] == "Predicting 종 </title> - glassnet"
    assert page["active"] == 0
    assert TRICK in page["columns"]
    assert {"부리 $길이$ & <b>", "</svg><script>젠투"} <= {text["says"] for text in page["texts"]}
    assert_readable(page, width)


QUESTIONS = [f"How satisfied were you with the {what} of the staff who handled your request?" for what in "AB"]


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    x = pl.DataFrame(np.random.default_rng(0).normal(size=(800, 2)), QUESTIONS)
    y = [f"department {at % 40}" for at in range(800)]
    model = gn.Classifier(hidden=4, epochs=1, random_state=0).fit(x[:400], y[:400])
    return model.report(x[400:], y[400:], tmp_path_factory.mktemp("report") / "report.html").path


def test_on_a_phone_forty_classes_scroll_and_long_names_are_whole(crowded, visit):
    page = visit(crowded, 375, LOOK)[0]
    assert_readable(page, 375)
    assert "What is mistaken for what" in page["scrolling"] and "Calibration" not in page["scrolling"]
    assert all(name in page["columns"] and name in page["worst"] for name in QUESTIONS)


def test_training_rows_are_never_called_held_out(tmp_path):
    x = np.random.default_rng(0).normal(size=(120, 3))
    y = x @ [1, 2, 0] + np.random.default_rng(1).normal(size=120)
    report = gn.Regressor(hidden=8, epochs=40, random_state=0).fit(x, y, record=True).report(x, y, tmp_path / "r.html")
    text = words(report.path)
    assert "R squared on training rows" in text and "flatters" in text and "held-out" not in text
    assert "Size of the gradient at each layer" in text
    expected = cross_val_score(LinearRegression(), x, y, cv=KFold(5, shuffle=True, random_state=0)).mean()
    assert report.scores["linear model"]["r2"] == pytest.approx(expected, abs=0.04)


def test_rows_of_an_unknown_class_or_without_a_label_are_accounted_for(penguins, tmp_path):
    model, x, y, _ = penguins
    report = model.report(x[:12], [None, "Emperor", "Emperor", *y[3:12]], tmp_path / "r.html")
    assert "Counted as wrong: 2 rows" in words(report.path) and "Left out 1 row" in repr(report)
    assert report.scores["this model"]["accuracy"] == pytest.approx(9 / 11)


def test_one_row_still_gives_a_report(penguins, tmp_path):
    model, x, y, _ = penguins
    assert "Scored on 1 row." in words(model.report(x[3], y[3:4], tmp_path / "r.html").path)


def test_a_model_and_a_history_show_themselves_in_a_notebook(penguins):
    model = penguins[0]
    shown = model._repr_mimebundle_()["text/html"]
    assert "trained on 172 rows" in shown and "<svg" in shown and TRICK not in shown
    assert "trained on" not in gn.Classifier()._repr_mimebundle_()["text/html"][:300]
    assert ">validation</text>" in model.histories_[0]._repr_svg_()
    assert gn.History()._repr_svg_() is None
