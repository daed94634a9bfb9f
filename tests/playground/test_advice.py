"""The findings name the real cause first, and their buttons mend it. So do the answers to the reader's questions."""

import numpy as np
import polars as pl
import pytest
from playground.browsing import printed_by

from glassnet.errors import DivergedError, InputError
from glassnet.playground.tables.questions import question


def findings_after(session, epochs):
    session.run.training.advance(epochs * session.run.training.batches_per_epoch)
    return session.asides()["findings"]


def apply(session, fix):
    session.do_fix(**{name: value for name, value in fix.items() if name != "label"})


@pytest.mark.parametrize(
    ("preset", "data", "choices", "epochs", "cause"),
    [
        ("overfitting", {}, {}, 1000, "overfitting"),
        ("dead", {}, {}, 100, "dead-units"),
        ("vanishing", {}, {}, 200, "vanishing-gradients"),
        ("rate", {}, {}, 100, "diverging"),
        ("spiral", {}, {"rate": 100}, 1, "diverging"),
        ("spiral", {}, {"rate": 100}, 50, "diverging"),
        ("spiral", {"noise": 0.4}, {}, 3000, "overfitting"),
        ("spiral", {"key": "xor"}, {"hidden": []}, 200, "too-simple"),
        ("spiral", {}, {}, 1, "undertrained"),
        ("spiral", {}, {"rate": 0.0001}, 300, "undertrained"),
        ("spiral", {}, {"start": "All zero"}, 50, "identical-units"),
        ("spiral", {}, {"hidden": [1]}, 600, "no-signal"),
    ],
)
def test_the_cause_comes_first_and_its_button_mends_it(session, preset, data, choices, epochs, cause):
    session.do_lesson(preset)
    session.do_data(**data)
    session.do_choose(**choices)
    first, *others = findings_after(session, epochs)
    assert first["kind"] == cause
    assert {other["kind"] for other in others} <= {"dead-units"}
    apply(session, first["fixes"][0])
    assert session.playing
    assert findings_after(session, 400) == []
    assert session.frame(exact=True)["scores"]["test"] > 0.88


def test_one_row_can_diverge_too(session):
    session.do_lesson("gradient")
    session.do_watch()
    session.do_choose(loss="MeanSquaredError", rate=3)
    assert findings_after(session, 20)[0]["kind"] == "diverging"
    with pytest.raises(DivergedError):
        findings_after(session, 5000)
    session.give_up()
    apply(session, session.asides()["findings"][0]["fixes"][0])
    findings_after(session, 200)
    assert session.run.measure()[0] < 1e-3


def test_a_leaking_column_is_left_out_by_its_button_and_can_be_put_back(session):
    rng = np.random.default_rng(0)
    answers = rng.integers(0, 2, 200)
    table = {"noise": rng.normal(size=200), "copy": answers + rng.normal(0, 0.01, 200), "label": answers}
    session.do_upload("a.csv", pl.DataFrame(table).write_csv().encode())
    apply(session, findings_after(session, 1)[0]["fixes"][0])
    assert session.run.data.input_names == ["noise"]
    session.do_column("copy", used=True)
    assert session.run.data.input_names == ["noise", "copy"]


def test_a_refused_file_opens_once_its_question_is_answered(session):
    rows = "".join(f"{1 + n * 5 % 12:02}/{1 + n * 7 % 11:02}/{2020 + n % 3},{'ab'[n % 2]}\n" for n in range(40))
    with pytest.raises(InputError) as refusal:
        session.do_upload("days.csv", f"day,label\n{rows}".encode())
    asked = question(refusal.value.note)
    assert "--" not in asked["text"]
    assert ["mdy", "Date order: month first"] in asked["answers"]
    session.do_answer(asked["option"], "mdy", refused=True)
    data = session.run.data
    assert data.encoding.columns["day"].spell(data.cells["day"][1]) == "2021-06-08"


def test_a_pdf_is_not_blamed_on_its_encoding(session):
    with pytest.raises(InputError, match="not a table") as refusal:
        session.do_upload("paper", b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n" + np.random.default_rng(0).bytes(5000))
    assert not question(refusal.value.note)["answers"]


@pytest.mark.parametrize(
    ("key", "loss"), [("spiral", "Huber"), ("curve", "Huber"), ("gradient", "SoftmaxCrossEntropy")]
)
@pytest.mark.parametrize("epochs", [0, 20])
def test_the_script_prints_the_scores_on_screen_from_epoch_0_on(session, key, loss, epochs):
    session.do_data(key=key)
    session.do_choose(loss=loss, batch_norm=key == "spiral")
    findings_after(session, epochs)
    session.do_script()
    printed = [line.split(",")[0].split()[-1] for line in printed_by(session.sent[-1]["text"]).splitlines()]
    assert printed == [*session.frame(exact=True)["scores"]["written"].values()]


def test_a_digit_units_picture_is_its_weights(session):
    session.do_lesson("digits")
    findings_after(session, 2)
    frame, weights = session.frame(exact=True), session.run.net.parameters["0.weight"][:, 3]
    np.testing.assert_allclose(frame["network"]["maps"][1][3], 127 * weights / abs(weights).max(), atol=1.01)
    gallery, data = frame["regions"]["gallery"], session.run.data
    assert data.test[gallery["numbers"] - 1].all()
    assert np.array_equal(gallery["guesses"], session.run.net.predict(data.x[gallery["numbers"] - 1]).argmax(axis=1))
    assert gallery["guesses"][0] != gallery["answers"][0]
