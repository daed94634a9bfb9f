"""The step-through must tell the truth: its arithmetic adds up, and its update is the one that then happens."""

import re
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from glassnet.errors import InputError
from glassnet.playground.choices import options

OPTIONS = options()


def tellings(session):
    session.do_step(to=0)
    for number in range(len(session.stepper.stages)):
        session.do_step(to=number)
        frame = session.frame(exact=True)
        yield frame["step"]["stages"][number]["kind"], frame["step"]["telling"], frame["probe"]


def test_the_gradient_lesson_has_the_textbooks_numbers(session):
    session.do_lesson("gradient")
    told = {kind: telling for kind, telling, _ in tellings(session)}
    assert [line["cells"][1] for line in told["probabilities"]["lines"]] == pytest.approx(
        [0.0366824, 0.82957878, 0.13373881]
    )
    assert told["loss"]["total"][1] == pytest.approx(2.011867)

    session.do_probe({"layer": 0, "source": 0, "unit": 1})
    probe = session.frame(exact=True)["probe"]
    assert [probe["backprop"], probe["numerical"]] == pytest.approx([0.49774727] * 2)
    assert probe["advice"].endswith("go down.")
    session.do_probe({"layer": 0, "source": 1, "unit": 2})
    assert session.frame(exact=True)["probe"]["advice"].endswith("go up.")


@pytest.mark.parametrize(
    "choices",
    [{"activation": name} for name in OPTIONS["activation"]]
    + [{"loss": name} for name in ("BinaryCrossEntropy", "MeanSquaredError", "Huber")],
)
def test_every_worked_table_adds_up_with_dropout_on(session, choices):
    session.do_data(key="penguins")
    session.do_choose(hidden=[12, 5], dropout=0.3, **choices)
    session.do_batch()
    kinds = []
    for kind, telling, probe in tellings(session):
        kinds.append(kind)
        rows = [line["cells"] for line in telling["lines"]]
        if kind in ("weighted_sum", "pass_back"):
            assert sum(cells[-1] for cells in rows) == pytest.approx(telling["total"][1], abs=1e-5)
        if kind in ("weighted_sum", "pass_back", "weight_gradients", "dropout", "dropout_back", "activation_back"):
            left, right, product = np.array([cells for cells in rows if cells[0] != ""]).T
            np.testing.assert_allclose(left * right, product, atol=1e-5)
        if kind == "weight_gradients":  # The finite difference knows nothing of the backward pass.
            (shown,) = (line for line in telling["lines"] if line["weight"] == tuple(probe["weight"].values()))
            assert shown["cells"][-1] == pytest.approx(probe["numerical"], rel=1e-3)
            assert probe["agree"]
            assert probe["numerical"] != 0
    assert kinds.count("dropout") == kinds.count("dropout_back") == 2


@pytest.mark.parametrize("optimizer", OPTIONS["optimizer"])
def test_the_update_on_show_is_the_one_that_happens(session, optimizer):
    session.do_choose(dropout=0.2, weight_decay=0.1)
    session.do_epoch()
    session.do_choose(optimizer=optimizer, dropout=0.5)
    for _ in range(11):  # Past the short last batch, and into a new shuffle.
        session.do_step(to=99)
        frame = session.frame(exact=True)
        layer, source, unit = frame["probe"]["weight"].values()
        before, _, after = frame["step"]["telling"]["lines"][-1]["cells"]
        weights = session.run.net.parameters[f"{session.run.dense[layer]}.weight"]
        assert weights[source, unit] == before
        session.do_batch()
        assert weights[source, unit] - before == pytest.approx(after - before, rel=1e-3, abs=2e-7)


def test_looking_changes_nothing(session):
    session.do_choose(dropout=0.5)
    session.do_epoch()
    session.do_epoch()
    untouched = session.run.net.parameters.flat.copy()
    session.do_reset()
    session.do_epoch()
    session.do_probe({"layer": 1, "source": -1, "unit": 2})
    assert session.asides()["probe"]["agree"]
    list(tellings(session))
    session.do_model()
    session.do_epoch()
    assert np.array_equal(session.run.net.parameters.flat, untouched)


def test_any_row_can_be_walked_by_its_number_in_the_file(session):
    session.do_upload(
        "rows.csv", b"x,label\n" + b"1.5,\n" + b"".join(b"%d.5,%c\n" % (n, b"ab"[n % 2]) for n in range(40))
    )
    test_row = int(session.run.data.split.held_out[0])
    session.do_step(row=test_row + 2, to=0)
    step = session.frame(exact=True)["step"]
    assert (step["side"], step["telling"]["lines"][0]["cells"][0]) == ("test", f"{test_row}.5")
    session.do_step(to=99)
    assert "test row" in session.frame(exact=True)["step"]["telling"]["remarks"][-1]
    with pytest.raises(InputError, match="Row 1 has no label"):
        session.do_step(row=1)


def test_a_new_activation_is_offered_and_explained_without_a_change_here():
    script = """
import dataclasses
import glassnet as gn
from glassnet.playground.steps import notation
from glassnet.playground.choices import options

about = {"__module__": "glassnet.nn.activations", "__doc__": "Bends gently.", "forward": gn.Tanh.forward}
Gentle = dataclasses.dataclass(frozen=True)(type("Gentle", (gn.Activation,), about))
print(options()["activation"][-1], notation.forward(Gentle()), notation.summary(Gentle()))
print(notation.source(Gentle(), "forward")["text"])
"""
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert printed.splitlines() == ["Gentle Gentle(z) Bends gently.", "return np.tanh(x)"]


def evaluated(formula, numbers):
    """What the page's formula gives for x, with the page's numbers."""
    code = formula.replace("\u2212", "-").replace("^{2}", "**2").replace("\u221a", "sqrt").replace("\u03c0", " pi")
    names = numbers | {name: getattr(np, name) for name in ("clip", "sqrt", "sin", "cos", "pi")} | {"asinh": np.arcsinh}
    exec(re.sub(r"(?<=[\w)]) (?=[\w(])", " * ", code), names)
    return names["x"]


def test_the_formula_for_each_of_a_tables_inputs_is_the_one_that_runs(session):
    rng, count = np.random.default_rng(0), 300
    table = {
        "plain": [None, 40.0, -9.0, *rng.normal(size=count - 3)],
        "long": np.exp(2 * rng.normal(size=count)),
        "day": [str(np.datetime64("2020-01-01") + day) for day in rng.permutation(1500)[:count]],
        "kind": rng.choice(["p", "q"], count),
        "label": rng.choice(["a", "b"], count),
    }
    session.do_upload("mixed.csv", pl.DataFrame(table, strict=False).write_csv().encode())
    data, checked = session.run.data, set()
    for row in [0, 1, 2, int(np.argmax(table["long"])), count - 1]:
        for unit, entry in enumerate(data.encoding.inputs):
            session.do_step(row=row + 1, to=0)
            session.do_unit(0, unit)
            told = session.stepper.describe(None)[0]["telling"]
            if entry.part in ("is", "missing"):
                assert (told["formula"], told["lines"][unit]["cells"][-1] in (0, 1)) == ("x = 1 if so, else 0", True)
            elif entry.part != "statistic":
                numbers = {name: float(value) for name, value in re.findall(r"(\w+) = ([^,]+)", told["caption"])}
                assert evaluated(told["formula"], numbers) == pytest.approx(data.x[row, unit], abs=1e-5)
                checked.add(entry.part)
    assert checked == {"value", "cycle", "logarithm", "straight"}


def test_the_first_stage_and_the_finite_difference_can_be_checked_by_hand(session):
    session.do_data(key="iris")
    _, told, probe = next(tellings(session))
    trained = session.run.data.x[::2]
    for line, mean, deviation in zip(told["lines"], trained.mean(axis=0), trained.std(axis=0), strict=True):
        value, *shown = line["cells"]
        assert shown == pytest.approx([mean, deviation, (float(value) - mean) / deviation])
    assert (probe["nearby"][0] - probe["nearby"][1]) / (2 * probe["step"]) == pytest.approx(probe["backprop"])


@pytest.mark.parametrize("in_batch", [True, False])
def test_batch_norms_stages_add_up_and_match_the_engine(session, in_batch):
    session.do_choose(hidden=[4, 3], batch_norm=True, dropout=0.2, batch_size=16)
    session.do_epoch()
    session.do_step(row=None if in_batch else 4)
    walk, told = session.stepper.walk, {}
    for kind, telling, probe in tellings(session):
        told.setdefault(kind, rows := [line["cells"] for line in telling["lines"]])
        assert probe["agree"]
        if kind == "normalise":
            z, mean, deviation, gain, bias, after = np.array(rows).T
            np.testing.assert_allclose(gain * (z - mean) / deviation + bias, after)
        elif kind == "norm_gradients":
            assert sum(cells[2] for cells in rows[:-1]) == pytest.approx(telling["total"][1])
            assert sum(cells[0] for cells in rows[:-1]) == pytest.approx(rows[-1][0])
        elif kind == "norm_back":
            delta, *mixing, scale, after = np.array(rows).T
            np.testing.assert_allclose((delta - mixing[0] - mixing[1] * mixing[2] if mixing else delta) * scale, after)
        elif kind == "weight_gradients":
            (cells,) = (line["cells"] for line in telling["lines"] if line["weight"] == tuple(probe["weight"].values()))
            assert cells[0] * cells[1] + sum(cells[2:-1]) == pytest.approx(cells[-1])
            assert cells[-1] == pytest.approx(probe["numerical"], rel=1e-4)
    assert told.keys() >= {"batch_statistics", "normalise", "norm_gradients", "norm_back"}
    if in_batch:
        *terms, moments = told["batch_statistics"]
        assert np.sum(terms, axis=0) / 16 == pytest.approx(moments)
        engine = walk.batch_trace.predictions[walk.batch.index(walk.row)]
    else:
        engine = session.run.net.predict(session.run.data.x[[3]])[0]
    assert [cells[1] for cells in told["probabilities"]] == pytest.approx(engine, abs=1e-5)


def test_an_update_is_applied_once_and_shown_for_the_same_row(session):
    session.do_step(row=4, to=99)
    before = session.run.net.predict(session.run.data.x[[3]])[0]
    session.do_apply(batches=0)
    session.do_apply(batches=0)
    step, after = session.frame(exact=True)["step"], session.run.net.predict(session.run.data.x[[3]])[0]
    assert (session.run.batches, step["row"], step["stages"][step["stage"]]["kind"]) == (1, 4, "outcome")
    shown = np.array([line["cells"][1:] for line in step["telling"]["lines"]])
    np.testing.assert_allclose(shown.T, [before, after], atol=1e-6)
