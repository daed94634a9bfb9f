"""The command line, Python, ONNX and the search give one answer, or one refusal."""

from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import glassnet as gn
from glassnet.insight.holdout import train_and_score
from glassnet.model.members import member_splits
from glassnet.model.problem import pose

pytestmark = pytest.mark.filterwarnings("ignore::glassnet.DataWarning")
RANDOM = np.random.default_rng(0)
QUICK = ["--members", 1, "--epochs", 15, "--out", "m.glassnet"]


def write(name, header, rows):
    Path(name).write_text("\n".join([header, *rows]), encoding="utf-8")
    return name


def test_copied_rows_stay_together_on_every_route():
    x, y = np.tile(RANDOM.normal(size=(300, 8)), (3, 1)), np.tile(RANDOM.integers(2, size=300), 3)
    problem = pose(x, y, "classify")
    assert train_and_score(problem).model.score.metrics["accuracy"] < 0.65
    assert gn.Search(gn.Classifier(random_state=0), trials=1).fit(x, y).metrics_["accuracy"] < 0.65
    for split in member_splits(problem, 5, seed=0):
        assert not {*split.train % 300} & {*split.held_out % 300}


def test_the_missing_mark_is_part_of_the_model(glassnet, in_onnx):
    rows = [f"{n % 40},{'ab'[n % 2]},2024-01-{1 + n % 28:02},{n % 40}" for n in range(200)]
    write("t.csv", "a,kind,day,y", [*rows, *[f"-999,-999,1900-01-01,{260 + n}" for n in range(30)]])
    assert (
        glassnet("train", "t.csv", "--target", "y", "--missing", "-999", "--missing", "1900-01-01", *QUICK).status == 0
    )
    model = gn.load("m.glassnet")
    gap = model.predict({"a": None, "kind": None, "day": None})
    assert gap > 150
    command = glassnet("predict", "m.glassnet", write("n.csv", "a,kind,day", ["-999,-999,1900-01-01"]))
    np.testing.assert_allclose(float(command.table["prediction"][0]), gap)
    np.testing.assert_allclose(model.predict({"a": -999, "kind": -999, "day": date(1900, 1, 1)}), gap)
    np.testing.assert_allclose(in_onnx(model, {"a": [-999], "kind": ["-999"], "day": [-2208988800]}), gap, rtol=1e-4)


@pytest.fixture
def weighed(glassnet):
    """A model that was trained day first, in kg, and with Namibia."""
    days = [date(2023, 1, 1) + timedelta(3 * n) for n in range(120)]
    rows = [f"{day:%d/%m/%Y},{50 + n % 37} kg,{['NA', 'ZA'][n % 2]},{n + 50 * (n % 2)}" for n, day in enumerate(days)]
    assert glassnet("train", write("t.csv", "day,weight,land,y", rows), "--target", "y", *QUICK).status == 0
    return gn.load("m.glassnet")


def test_new_rows_are_read_as_the_training_file_was(glassnet, weighed):
    new = write("n.csv", "note,day,weight,land,y", ["007,02/11/2023,70 kg,NA,3", ",02/11/2023,NA,NA,4"])
    expected = weighed.predict({"day": [date(2023, 11, 2)] * 2, "weight": [70, None], "land": ["NA", "NA"]})
    rows = gn.read_table(new, like=weighed)
    assert rows.select("note", "y").rows() == [("007", 3.0), (None, 4.0)]
    np.testing.assert_allclose(weighed.predict(rows), expected)
    np.testing.assert_allclose(weighed.predict(pl.read_csv(new, infer_schema=False)), expected)
    np.testing.assert_allclose(glassnet("predict", "m.glassnet", new).table["prediction"].cast(float), expected)


def test_another_unit_is_refused_on_every_route(glassnet, weighed):
    new, cause = (
        write("n.csv", "day,weight,land", ["2023-11-02,154 lb,NA"]),
        'is in "lb", but the model learned it in "kg"',
    )
    assert cause in glassnet("predict", "m.glassnet", new).err
    for rows in (lambda: gn.read_table(new, like=weighed), lambda: gn.read_table(new), lambda: pl.read_csv(new)):
        with pytest.raises(gn.InputError, match=cause):
            weighed.predict(rows())


@pytest.mark.parametrize(("row", "cause"), [("02/11/2023,70,ZA", "two ways"), ("2023-11-02,NA,NA", "like=model")])
def test_a_file_that_was_read_without_the_model_is_not_misread(weighed, row, cause):
    with pytest.raises(gn.InputError, match=cause):
        weighed.predict(gn.read_table(write("n.csv", "day,weight,land", [f"{row[:10]},60,ZA", row])))


def test_fitting_by_the_targets_name_keeps_what_the_file_taught(weighed):
    model = gn.Regressor(members=1, epochs=1).fit(gn.read_table("t.csv"), "y")
    assert (model.model_.encoding.conventions.date_order, model.model_.encoding.conventions.units) == (
        "dmy",
        {"weight": "kg"},
    )
    assert [*model.columns_] == ["day", "weight", "land"]


@pytest.mark.parametrize(("scale", "meant"), [(1, 1.125), (1000, 1125)])
def test_a_cell_with_two_readings_is_read_as_its_size_shows(glassnet, scale, meant):
    rows = [f"{scale * (0.9 + n / 200):.2f};{n}".replace(".", ",") for n in range(80)]
    assert glassnet("train", write("t.csv", "density;y", rows), "--target", "y", *QUICK).status == 0
    model = gn.load("m.glassnet")
    expected = model.predict({"density": meant})
    assert model.predict({"density": "1.125"}) == expected
    assert (
        float(glassnet("predict", "m.glassnet", write("n.csv", "density;id", ["1.125;a"])).table["prediction"][0])
        == expected
    )


def test_spellings_get_the_same_answer_in_onnx(in_onnx):
    x = {"firm": ["Acme Inc", "Bolt"] * 40, "zip": [2134, 2134, 90210, 90210] * 20}
    model = gn.Regressor(members=1, epochs=30, random_state=0).fit(x, [0, 1, 2, 3] * 20)
    new = {"firm": ["Acme Inc.", "\uff21\uff43\uff4d\uff45\u3000\uff29\uff4e\uff43"], "zip": ["02134", "02134"]}
    expected = model.predict({"firm": ["Acme Inc"] * 2, "zip": [2134] * 2})
    np.testing.assert_array_equal(model.predict(new), expected)
    np.testing.assert_allclose(in_onnx(model, new), expected, atol=1e-4)


def test_labels_that_the_model_never_saw_are_treated_alike(glassnet):
    write("t.csv", "a,y", [f"{n / 7},{['no', 'yes'][n > 30]}" for n in range(60)])
    assert glassnet("train", "t.csv", "--target", "y", *QUICK).status == 0
    model, cause = gn.load("m.glassnet"), 'The labels are "oui" and "non"'
    assert cause in glassnet("evaluate", "m.glassnet", write("n.csv", "a,y", ["8,oui", "0,non"])).err
    with pytest.raises(gn.InputError, match=cause):
        model.score({"a": [8, 0]}, ["oui", "non"])

    ended = glassnet("evaluate", "m.glassnet", write("n.csv", "a,y", ["8,yes", "0,non", "3,?"]), "--json")
    with pytest.warns(gn.DataWarning) as caught:
        assert model.score({"a": [8, 0, 3]}, ["yes", "non", "?"]) == ended.json["metrics"]["accuracy"] == 0.5
    assert len(caught) == 2 and all(str(warning.message) in ended.err for warning in caught)


def test_advice_is_for_the_interface_in_use(glassnet):
    write("a.csv", "id,y", [f"u{n},{n % 2}" for n in range(30)])
    assert "Leave out --sheet." in glassnet("train", "a.csv", "--target", "y", "--sheet", "x").err
    assert "give --keep." in glassnet("train", "a.csv", "--target", "y").err
    with pytest.raises(gn.InputError, match="Leave out `sheet=`"):
        gn.read_table("a.csv", sheet="x")
    with pytest.raises(gn.InputError, match="give `keep=`"):
        gn.Classifier().fit(gn.read_table("a.csv"), "y")

    write("leak.csv", "a,copy,y", [f"{RANDOM.random()},{n % 2},{n % 2}" for n in range(200)])
    trained = glassnet("train", "leak.csv", "--target", "y", "--json", *QUICK).json
    assert "give --ignore copy." in trained["findings"][0]["advice"]
    assert 'give ignore=["copy"].' in gn.load("m.glassnet").findings(gn.read_table("leak.csv"), "y")[0].advice
