"""The session behind a tab: its data, its settings and what it hands over."""

import contextlib
import io

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import glassnet as gn
from glassnet.errors import InputError
from glassnet.examples import PENGUINS
from glassnet.lessons import iris
from glassnet.playground import limits, wire
from glassnet.playground.tables import read_dataset

SOURCES = ["spiral", "circles", "xor", "blobs", "curve", "drawn", "iris", "digits", "gradient", "penguins"]
_WORDS = ["good", "poor", "fast", "slow", "cheap", "sturdy", "and", "very", "the", "box", "was", "it"]
REVIEWS = [" ".join([_WORDS[n % 3 > 0], *np.random.default_rng(n).choice(_WORDS[2:], 4 + n % 9)]) for n in range(60)]


def train(session, epochs):
    for _ in range(epochs):
        session.do_epoch()


def run_script(session):
    session.do_script()
    names = {}
    with contextlib.redirect_stdout(io.StringIO()):
        exec(session.sent[-1]["text"], names)
    return names["net"]


def saved_model(session, folder):
    session.do_model()
    path = folder / session.sent[-1]["name"]
    path.write_bytes(session.sent[-1]["bytes"].tobytes())
    return gn.load(path)


def upload(session, table, name="mine.csv"):
    session.do_upload(name, pl.DataFrame(table).write_csv().encode())


@pytest.mark.parametrize("key", SOURCES)
def test_the_script_gives_the_very_same_weights(session, key):
    session.do_data(key=key)
    session.do_choose(dropout=0.2, seed=3, start="Normal 1", weight_decay=0.01)
    train(session, 3)
    assert np.array_equal(run_script(session).parameters.flat, session.run.net.parameters.flat)


@pytest.mark.parametrize("loss", ["SoftmaxCrossEntropy", "BinaryCrossEntropy", "Huber"])
def test_the_script_repeats_changes_made_on_the_way(session, loss):
    session.do_choose(loss=loss)
    for change in [{"rate": 0.03}, {"dropout": 0.3}, {"optimizer": "Momentum"}, {"optimizer": "SGD"}, {"stop_at": 9}]:
        session.do_epoch()
        session.do_batch()
        session.do_choose(**change)
    assert session.run.batches == 51  # None of those started the run again.
    assert np.array_equal(run_script(session).parameters.flat, session.run.net.parameters.flat)


def test_a_name_in_the_script_stays_text(session, tmp_path, monkeypatch):
    name, target = "it's; 1 + 1.csv", 'a"""\\ \'); raise SystemExit #'
    table = pl.DataFrame({"x": np.linspace(0, 1, 20), target: ["p", "q"] * 10})
    table.write_csv(tmp_path / name)
    monkeypatch.chdir(tmp_path)
    upload(session, table, name)
    train(session, 2)
    assert np.array_equal(run_script(session).parameters.flat, session.run.net.parameters.flat)


@pytest.mark.parametrize("key", SOURCES)
def test_the_model_file_predicts_from_raw_columns_as_the_page_does(session, key, tmp_path):
    session.do_data(key=key)
    train(session, 5)
    run, model = session.run, saved_model(session, tmp_path)
    raw = gn.read_table(PENGUINS) if key == "penguins" else dict(zip(run.data.input_names, run.data.x.T, strict=True))
    said = model.predict_proba(raw) if run.data.classes else model.predict(raw)[:, None]
    np.testing.assert_allclose(said, run.net.predict(run.data.x), atol=2e-5)


def test_a_saved_regressor_answers_in_the_targets_units(session, tmp_path):
    x = np.random.default_rng(0).uniform(-1, 1, 200)
    upload(session, {"x": x, "price": 3e6 + 1e6 * x})
    train(session, 60)
    assert saved_model(session, tmp_path).predict({"x": [0.5]})[0] == pytest.approx(3.5e6, rel=0.02)


def test_a_classifier_trained_on_squared_error_is_saved_with_usable_probabilities(session, tmp_path):
    session.do_data(key="blobs")
    session.do_choose(loss="MeanSquaredError")
    train(session, 30)
    data = session.run.data
    chances = saved_model(session, tmp_path).predict_proba(dict(zip(["x1", "x2"], data.x.T, strict=True)))
    assert np.array_equal(chances.argmax(axis=1), session.run.net.predict(data.x).argmax(axis=1))
    assert chances[np.arange(len(data.y)), data.y].mean() > 0.95


def test_the_iris_preset_is_the_iris_lesson(session):
    session.do_lesson("iris")
    session.do_play()
    while session.playing:
        session.train_briefly(10**9)
    frame, lesson = session.frame(exact=True), iris.run()
    assert frame["epoch"] == 1600
    assert frame["curves"]["test"][-1] == pytest.approx(lesson.history.validation_loss[-1], rel=1e-5)
    assert frame["scores"]["test"] == lesson.test_accuracy


def test_test_rows_have_no_part_in_scaling_or_training(tmp_path):
    table = pl.DataFrame({"x": np.random.default_rng(0).normal(size=80), "label": ["a", "b"] * 40})
    table.write_csv(tmp_path / "plain.csv")
    plain = read_dataset(tmp_path / "plain.csv", "label")
    table.with_columns(x=table["x"] + 1000 * plain.test).write_csv(tmp_path / "shifted.csv")
    shifted = read_dataset(tmp_path / "shifted.csv", "label")
    assert plain.test.sum() == 20
    assert np.array_equal(shifted.x[~plain.test], plain.x[~plain.test])


def test_scores_and_confusion_come_from_the_right_rows(session):
    session.do_data(key="blobs", noise=1.0)
    train(session, 2)
    run, frame = session.run, session.frame(exact=True)
    guesses, test = run.net.predict(run.data.x).argmax(axis=1), np.arange(400) % 4 == 3
    confusion = [
        [np.sum(test & (run.data.y == truth) & (guesses == guess)) for guess in range(3)] for truth in range(3)
    ]
    assert frame["scores"]["confusion"].reshape(3, 3).tolist() == confusion
    assert frame["scores"]["train"] == np.mean((guesses == run.data.y)[~test])
    assert frame["curves"]["test"][-1] == pytest.approx(run.net.loss(run.data.x[test], run.data.y[test]))


def test_without_test_rows_nothing_is_called_a_test_score(session, tmp_path):
    upload(session, {"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "label": ["n", "y", "y", "n"]})
    train(session, 200)
    frame, model = session.frame(exact=True), saved_model(session, tmp_path).model_
    assert frame["scores"] == {"train": 1.0, "written": {"train": "100.0%"}}
    assert frame["curves"]["test"] is None
    assert model.score is None
    assert model.histories[0].validation_loss == []


def test_the_map_puts_each_row_in_its_own_region(session):
    session.do_data(key="xor", noise=0.0)
    train(session, 100)
    plane, cells = session.sent[-1]["plane"], session.frame(exact=True)["regions"]["classes"].reshape(120, 120)
    under = cells[((1 - plane["y"]) * 120).astype(int), (plane["x"] * 120).astype(int)]
    assert np.mean(under == plane["answers"]) > 0.97


@pytest.mark.parametrize(
    "inputs",
    [
        {"only": np.linspace(0, 1, 60)},
        {"colour": ["red", "green", None] * 20, "size": ["s", "l"] * 30},
        {"day": [f"2024-{1 + n % 12:02}-{1 + n % 27:02}" for n in range(60)], "gappy": [1.5, None, 2.5] * 20},
        {"review": REVIEWS},
        {"review": REVIEWS, "long": np.geomspace(1, 1e5, 60), "x": np.linspace(0, 1, 60) ** 2},
        {"wild": [*np.linspace(0, 1, 59), 1e30], "tiny": np.linspace(0, 1e-12, 60)},
    ],
)
@pytest.mark.parametrize("target", [["a", "b", "b"] * 20, np.linspace(0, 1e9, 60) ** 0.5])
def test_any_kind_of_column_can_be_viewed_and_stepped_through(session, inputs, target):
    upload(session, inputs | {"target": target})
    plane = session.sent[-1]["plane"]
    assert ("review" in session.sent[-1]["used"], "review" in plane["columns"]) == ("review" in inputs, False)
    assert np.nanmax(plane["x"]) - np.nanmin(plane["x"]) > 0.4
    assert np.mean((plane["x"] > 0) & (plane["x"] < 1)) > 0.6
    train(session, 1)
    session.do_step()
    assert len(wire.unpack(wire.pack(session.frame(exact=True) | session.asides()))["step"]["telling"]["lines"]) >= 1


@pytest.mark.parametrize(
    ("choices", "kind"),
    [
        ({"hidden": [8] * 8, "activation": "Sigmoid", "optimizer": "SGD"}, "vanishing-gradients"),
        ({"start": "All zero", "activation": "ReLU"}, "identical-units"),
        ({"rate": 0.5, "activation": "ReLU", "loss": "Huber"}, "dead-units"),
    ],
)
def test_findings_name_what_is_wrong(session, choices, kind):
    session.do_choose(**choices)
    train(session, 3)
    assert kind in [finding["kind"] for finding in session.asides()["findings"]]


def test_a_column_that_gives_the_answer_away_is_found(session):
    rng = np.random.default_rng(0)
    answers = rng.integers(0, 2, 200)
    upload(session, {"noise": rng.normal(size=200), "copy": answers + rng.normal(0, 0.01, 200), "label": answers})
    train(session, 1)
    assert session.asides()["findings"][0]["fixes"][0]["leave_out"] == "copy"


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"hidden": [limits.MOST_UNITS + 1]}, "from 1 to 128"),
        ({"hidden": [2] * (limits.MOST_LAYERS + 1)}, "from 0 to 8"),
        ({"seed": -1}, "seed"),
        ({"activation": "Wobble"}, "Unknown activation"),
        ({"rate": 0}, "above 0"),
    ],
)
def test_a_refused_setting_leaves_the_run_as_it_was(session, changes, words):
    train(session, 1)
    with pytest.raises(InputError, match=words):
        session.do_choose(**changes)
    assert session.frame(exact=True)["epoch"] == 1


def test_a_refused_file_or_target_leaves_the_run_as_it_was(session):
    upload(session, {"name": [f"n{n}" for n in range(60)], "x": np.linspace(0, 1, 60), "label": ["a", "b"] * 30})
    train(session, 1)
    with pytest.raises(InputError, match=r"^notes\.txt"):
        session.do_upload("notes.txt", b"")
    with pytest.raises(InputError, match='"name" is text with 60 different values'):
        session.do_data(target="name")
    assert (session.run.data.name, session.run.epochs) == ("mine.csv", 1)
    session.do_data(target="x")
    assert session.run.choices.loss == "MeanSquaredError"


def test_the_page_cannot_name_a_path(session, tmp_path):
    with pytest.raises(InputError, match="no data called"):
        session.do_data(key=str(PENGUINS))
    session.do_upload(str(tmp_path / "escaped.csv"), PENGUINS.read_bytes())
    assert not (tmp_path / "escaped.csv").exists()


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    hnp.arrays(st.sampled_from([np.float32, np.float64, np.int8, np.int32]), hnp.array_shapes(min_side=0)), st.text()
)
def test_a_message_survives_the_wire(array, text):
    back = wire.unpack(wire.pack({"text": text, "arrays": [np.ones(3, np.uint8), array.T], "lost": np.float32("nan")}))
    np.testing.assert_array_equal(back["arrays"][1], array.T.ravel(), strict=True)
    assert (back["text"], back["lost"]) == (text, None)
