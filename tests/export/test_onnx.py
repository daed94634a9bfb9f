"""ONNX Runtime is the independent implementation that every export is compared with."""
# ruff: noqa: RUF001 (full-width letters are what is tested)

import json
import sys
import unicodedata

import numpy as np
import onnx
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import glassnet as gn
from glassnet.cli import main
from glassnet.data.features import CategoryColumn
from glassnet.data.kinds.column import Hindsight
from glassnet.data.values import MISSING, UNKNOWN, missing_marks
from glassnet.examples import PENGUINS
from glassnet.export.graph import Graph
from glassnet.export.lookup import find_codes
from glassnet.nn.component import built_in

onnxruntime = pytest.importorskip("onnxruntime")
pytestmark = pytest.mark.filterwarnings("ignore::glassnet.DataWarning")


def runner(model):
    onnx.checker.check_model(model, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    names = [output.name for output in session.get_outputs()]
    return lambda feed: dict(zip(names, session.run(None, feed), strict=True))


@pytest.fixture
def exported(tmp_path):
    def export(model):
        model.to_onnx(tmp_path / "model.onnx")
        return runner(onnx.load(tmp_path / "model.onnx"))

    return export


def raw(table, model):
    def cells(column, kind):
        if kind == "date":
            return (column - pd.Timestamp(0)).dt.total_seconds().to_numpy()
        return column.to_numpy(float) if kind == "number" else column.fillna("").astype(str).to_numpy(object)

    return {name: cells(table[name], kind) for name, kind in model.columns_.items() if kind != "ignored"}


def shops(rows, seed):
    """Every kind of column, with gaps."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "row id": np.arange(rows),
            "_Add1": random.normal(size=rows),
            "가격 ($)": 1.7e9 + random.integers(0, 9, rows),  # only float64 keeps these apart
            "town": [f"Town {n}" for n in random.zipf(1.2, rows) % 150],
            "size": random.choice(["small", "large"], rows),
            "open": random.random(rows) < 0.5,
            "when": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 10**8, rows), "s"),
        }
    )
    y = table["_Add1"] + table["가격 ($)"] % 10 + table["when"].dt.hour / 6 + table["town"].str.len()
    for name in ("_Add1", "town", "when"):
        table[name] = table[name].mask(random.random(rows) < 0.1)
    return table, y.to_numpy()


def new_shops():
    table, _ = shops(200, seed=1)
    table.loc[:9, "town"], table.loc[10:19, "size"], table.loc[20:29, "size"] = "Atlantis", "huge", None
    table.loc[30:39, "가격 ($)"], table.loc[40, "_Add1"], table.loc[41, "_Add1"] = np.nan, 1e300, -1e30
    return table


@pytest.mark.parametrize("labels", [["low", "mid", "높음"], [3, 900, -1], [0.5, 1.5], [False, True]])
def test_a_classifier_agrees_on_every_kind_of_column(exported, labels):
    x, y = shops(1500, seed=0)
    y = np.array(labels)[pd.qcut(y, len(labels), labels=False)]
    model = gn.Classifier(epochs=3, members=2, random_state=0, keep="town").fit(x, y)
    assert {entry.part for entry in model.model_.encoding.inputs} >= {"cycle", "statistic", "missing", "is"}
    assert model.model_.temperature != 1
    new = new_shops()
    got = exported(model)(raw(new, model))
    np.testing.assert_allclose(got["probabilities"], model.predict_proba(new), atol=1e-5)
    assert [(type(v), v) for v in got["prediction"].tolist()] == [(type(v), v) for v in model.predict(new).tolist()]


@pytest.mark.parametrize(("targets", "options"), [(1, {}), (2, {"hidden": (8, 8), "activation": "gelu"})])
def test_a_regressor_agrees_in_the_targets_units(exported, targets, options):
    x, y = shops(1500, seed=0)
    y = 1e9 + y if targets == 1 else np.column_stack([y * 1e6, y * 1e-6])
    model = gn.Regressor(epochs=3, random_state=0, keep="town", **options).fit(x, y)
    run, new = exported(model), new_shops()
    got = run(raw(new, model))
    assert list(got) == ["prediction"] and got["prediction"].shape == model.predict(new).shape
    assert np.abs((got["prediction"] - model.predict(new)) / y.std(axis=0)).max() < 1e-5
    for rows in (new[:0], new[20:21]):  # no rows, and one row whose text is all missing
        np.testing.assert_allclose(run(raw(rows, model))["prediction"], model.predict(rows), rtol=1e-5)


@pytest.mark.parametrize("columns", [["island", "sex"], ["bill_depth_mm"]])
def test_a_table_of_one_kind_of_column(exported, columns):
    table = pd.read_csv(PENGUINS)
    model = gn.Classifier(epochs=2, members=1, random_state=0).fit(table[columns], table["species"])
    feed = {name: table[name].to_numpy() for name in columns}  # as pandas gives them, with NaN among the text
    np.testing.assert_allclose(exported(model)(feed)["probabilities"], model.predict_proba(table), atol=1e-5)


MARKS = missing_marks("-999", "not asked")


def in_python(column, texts):
    return column.lookup.codes(np.array(texts, object), MARKS).tolist()


def code_finder(cells):
    column, _ = CategoryColumn.learn("c", np.array(cells, object), Hindsight(np.empty((0, 0)), np.empty(0)))
    graph = Graph(["c", "codes"])
    graph.output("codes", find_codes(graph, graph.input("c", object, None, ""), column.lookup, MARKS), "")
    run = runner(graph.finish("", {}))
    return column, lambda texts: run({"c": np.array(texts, object)})["codes"].tolist()


LONG = " ".join("abcdefghijklmnopqrstuvwxyz")
COLUMN, FIND = code_finder(
    ["New York", "Yes", "yes ", "1", "2.5", "a", "A", "b", "École", "None", "mPa", "MPa", "2134", LONG]
)


@pytest.mark.parametrize(
    ("value", "spellings"),
    [
        (
            "New York",
            ["New York", "  new   YORK ", "nEw yOrK", "New York.", "New\tYork\xa0", "Ｎｅｗ　Ｙｏｒｋ", "Ｎew York"],
        ),
        ("Yes", ["YES", " yes", "yEs"]),
        ("1", ["1", "1.0", " 1.00", "True", "TRUE"]),
        ("2.5", ["2.5", "2.50", "+2.5", "2,5"]),
        ("2134", ["02134", "2134.0", " 2134", "２１３４"]),
        ("A", ["A", " A "]),
        ("a", ["a"]),
        ("mPa", ["mPa "]),
        ("École", ["ÉCOLE", "école", " écOLE", unicodedata.normalize("NFD", "École")]),
        ("None", ["None", "none"]),
        (LONG, [LONG]),
        (MISSING, ["", "   ", "NA", "n/a", "?", "-999.0", "Not  Asked"]),
        (UNKNOWN, ["B", "mpa", "New", "New York City", "NewYork", "x", "0", LONG[:-2], LONG[:23] + " no"]),
    ],
)
def test_spellings_of_one_value_agree(value, spellings):
    code = value if isinstance(value, int) else COLUMN.values.index(value)
    assert FIND(spellings) == [code] * len(spellings) == in_python(COLUMN, spellings)


WORDS = st.text("abAB .01,éÉßａ\t\xa0한e\u0301", max_size=6)


@settings(max_examples=80, derandomize=True, deadline=None)
@given(known=st.lists(WORDS, min_size=1, max_size=8), asked=st.lists(WORDS, max_size=20))
def test_any_spelling_agrees(known, asked):
    column, find = code_finder(known)
    texts = [*asked, *known, *(text.swapcase() for text in known), *(f" {text.title()}" for text in known)]
    assert find(texts) == in_python(column, texts)


NEEDS = {"Dense": (4,), "Dropout": (0.5,), "NumberEmbedding": (2,), "Embedding": (7, 3)}
NEEDS["Residual"] = ([gn.Dense(3), gn.Residual([gn.BatchNorm(), gn.Dropout(0.1)]), gn.Dense(5)],)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", built_in(gn.Layer))
def test_every_built_in_layer(exported, name, dtype):
    random = np.random.default_rng(0)
    x, y = (3 * random.normal(size=(40, 3))).astype(dtype), random.normal(size=(40, 2))
    layer = built_in(gn.Layer)[name](*NEEDS.get(name, ()))
    layers = [gn.Dense(5, bias=False), layer, gn.Dense(2)]
    if name == "Embedding":
        x, layers = np.floor(x) % 7, layers[1:]
    net = gn.Network(layers, gn.MeanSquaredError(), dtype=dtype)
    net.fit(x, y, gn.Adam(0.05), epochs=3)
    got = exported(net)({"x": x})["prediction"]
    assert got.dtype == dtype
    np.testing.assert_allclose(got, net.predict(x), atol=2e-5)


@pytest.mark.parametrize("name", built_in(gn.Loss))
def test_every_built_in_loss(exported, name):
    x = np.random.default_rng(0).normal(size=(40, 3)).astype(np.float32)
    net = gn.Network([gn.Dense(3)], built_in(gn.Loss)[name](), inputs=3)
    got, expected = exported(net)({"x": x}), net.predict(x)
    np.testing.assert_allclose(got.get("probabilities", got["prediction"]), expected, atol=1e-5)
    decided = {"SoftmaxCrossEntropy": expected.argmax(axis=1), "BinaryCrossEntropy": expected > 0.5}
    assert ("probabilities" in got) == (name in decided)
    np.testing.assert_allclose(got["prediction"], decided.get(name, expected), atol=1e-5)


def test_a_leading_standardize_keeps_close_times_apart(exported):
    x = 1.7e9 + np.arange(20.0)[:, None]
    net = gn.Network([gn.Standardize(), gn.Dense(1)], gn.MeanSquaredError())
    net.fit(x, np.arange(20.0), epochs=1)
    got = exported(net)({"x": x})["prediction"]
    assert len(np.unique(got)) == 20
    np.testing.assert_allclose(got, net.predict(x), atol=1e-5)


class Square(gn.Layer):
    def forward(self, x):
        return x * x


class Loud(gn.MeanSquaredError):
    def predict(self, scores):
        return 2 * scores


def test_what_cannot_be_exported_is_refused_by_name(tmp_path):
    path = tmp_path / "old.onnx"
    path.write_text("older")
    broken = gn.Network([gn.Dense(2)], gn.Huber(), inputs=2)
    broken.parameters["0.weight"][0, 0] = np.nan
    clash = gn.Regressor(epochs=1, members=1).fit({"prediction": [1.5, 2.5, 0.1]}, [1, 2, 4])
    for model, cause in [
        (gn.Network([gn.Dense(2), Square()], gn.Huber(), inputs=2), r"Layer 1 \(Square\)"),
        (gn.Network([gn.Dense(2)], Loud(), inputs=2), "The loss Loud"),
        (gn.Network([gn.Dense(2)], gn.Huber()), "input width"),
        (broken, '"0.weight"'),
        (clash, 'Column "prediction"'),
    ]:
        with pytest.raises(gn.InputError, match=cause):
            model.to_onnx(path)
    assert path.read_text() == "older"


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as ended:
        main([str(argument) for argument in arguments])
    return ended.value.code, *capsys.readouterr()


def test_the_command(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.read_csv(PENGUINS)
    model = gn.Classifier(epochs=2, random_state=0).fit(table.drop(columns="species"), table["species"])
    model.save("p.glassnet")
    status, printed, _ = run(capsys, "export", "p.glassnet", "--json")
    assert status == 0 and list(json.loads(printed)["inputs"]) == list(table.columns[1:])
    written = onnx.load("p.onnx")
    assert {p.key: p.value for p in written.metadata_props}["classes"] == '["Adelie", "Chinstrap", "Gentoo"]'
    assert runner(written)(raw(table, model))["prediction"].tolist() == model.predict(table).tolist()

    for arguments, cause in [([], "exists already"), (["--out", "p.glassnet"], "would replace the input")]:
        status, _, message = run(capsys, "export", "p.glassnet", *arguments)
        assert status == 2 and cause in message
    monkeypatch.setitem(sys.modules, "onnx", None)
    status, _, message = run(capsys, "export", "p.glassnet", "--out", "q.onnx")
    assert status == 2 and 'pip install ".[onnx]"' in message
