"""Links, reloading, Undo and pins: what a session keeps, and what it refuses to be told."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from glassnet.errors import InputError
from glassnet.playground import address, limits, wire
from glassnet.playground.presets import PRESETS
from glassnet.playground.session import Session

TABLE = b"secret,size,other,label\n" + b"".join(
    b"cell%d,%d.5,%d.25,%c\n" % (n % 3, n * 7 % 40, n % 7, b"ab"[n * n % 5 % 2]) for n in range(40)
)


def reloaded(session, with_memory=True):
    memory = wire.unpack(wire.pack(session.memory())) | {"batches": session.run.batches}
    other = Session(lambda message: None)
    other.do_open(memory["address"], json.loads(json.dumps(memory)) if with_memory else None)
    return other


def caught_up(session):
    while session.replay:
        session.replay_briefly()
    return session


def names(session):
    return [entry["name"] for entry in session.frame(exact=True)["legend"]]


@pytest.mark.parametrize("preset", PRESETS)
def test_a_link_gives_everyone_the_same_run(session, preset):
    session.do_lesson(preset)
    session.do_choose(seed=7)
    student = reloaded(session, with_memory=False)
    for each in (session, student):
        each.do_epoch()
    assert np.array_equal(student.run.net.parameters.flat, session.run.net.parameters.flat)
    assert student.memory()["address"] == session.memory()["address"]


def test_a_reload_brings_back_the_very_weights_with_pins_and_stage(session):
    session.do_data(key="drawn")
    session.do_draw(0.12345, -0.5, 2)
    session.do_epoch()
    session.do_pin()
    session.do_choose(batch_norm=True, batch_size=3)
    for change in [{"rate": 0.1}, {"optimizer": "SGD"}, {"dropout": 0.2}]:
        session.do_epoch()
        session.do_batch()
        session.do_choose(**change)
    session.do_step(row=2, to=3)
    back = caught_up(reloaded(session))
    assert np.array_equal(back.run.net.parameters.flat, session.run.net.parameters.flat)
    assert (back.memory(), back.state.pins) == (session.memory(), session.state.pins)


def test_a_table_is_asked_for_by_name_and_its_rows_stay_out_of_the_address(session):
    session.do_upload("my table.csv", TABLE)
    session.do_data(target="size")
    session.do_column("other", used=False)
    session.do_epoch()
    assert "cell" not in json.dumps(session.memory())
    back = reloaded(session)
    assert back.frame(exact=True)["awaited"] == "my table.csv"
    back.do_upload("my table.csv", TABLE)
    assert np.array_equal(caught_up(back).run.net.parameters.flat, session.run.net.parameters.flat)

    changed = reloaded(session)
    changed.do_upload("my table.csv", TABLE.replace(b".5", b".75", 9))
    assert (caught_up(changed).run.batches, changed.run.data.target.name) == (0, "size")


@pytest.mark.parametrize(
    "link",
    [
        "hidden=129", "hidden=" + "2," * 9, "hidden=-1", "rows=20001", "rows=2", "noise=1.5", "noise=nan", "rate=101",
        "rate=inf", "dropout=0.99", "weight_decay=5", "batch_size=1025", "seed=-1", "stop_at=500001", "seed=x",
        "activation=os", "loss=Poisson", "data=/tmp/other.csv", "data=given", "speed=warp", "preset=x", "across=x9",
        "name=x", "data=drawn&points=9,9,0", "data=drawn&points=0,0,4", "data=drawn&points=nan,0,0",
        "data=drawn&points=1", pytest.param("data=drawn&points=" + "0,0,0;" * 3001, id="too many points"),
        "data=penguins&header_row=x", "data=penguins&encoding=rot13", "data=penguins&task=x",
    ],
)  # fmt: skip
def test_a_link_is_held_to_the_limits_of_the_controls(session, link):
    before = session.state
    with pytest.raises(InputError, match="This link cannot be used"):
        session.do_open(link)
    assert session.state is before


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.text(min_size=1), st.lists(st.text(), min_size=1, max_size=3, unique=True))
def test_any_names_survive_the_address(name, columns):
    source = replace(PRESETS["spiral"].source, key="file", target=name, options={"ignore": columns, "header": False})
    setup = address.Setup(source, PRESETS["iris"].choices, name, name, columns[0])
    assert address.read(address.write(setup)) == setup


@pytest.mark.parametrize(
    "slip",
    [
        lambda session: session.do_reset(),
        lambda session: session.do_lesson("iris"),
        lambda session: session.do_choose(activation="ReLU"),
        lambda session: session.do_unpin(0),
        lambda session: session.do_clear(),
        lambda session: session.do_upload("a.csv", TABLE),
        lambda session: [session.do_draw(0.1 * n, 0.3, 1, continuing=n > 0) for n in range(4)],
    ],
)
def test_one_undo_takes_back_a_slip(session, slip):
    session.do_data(key="drawn")
    session.do_epoch()
    session.do_pin()
    before = session.memory(), session.run.net.parameters.flat.tolist()
    slip(session)
    after = session.memory(), session.run.net.parameters.flat.tolist()
    assert after != before
    session.do_undo()
    assert (session.memory(), session.run.net.parameters.flat.tolist()) == before
    session.do_redo()
    assert (session.memory(), session.run.net.parameters.flat.tolist()) == after


def test_no_pin_is_dropped_to_make_room(session):
    for _ in range(limits.MOST_PINS):
        session.do_epoch()
        session.do_pin()
    session.do_epoch()
    with pytest.raises(InputError, match="Unpin one"):
        session.do_pin()
    assert [pin.batches for pin in session.state.pins] == [10, 20, 30, 40, 50, 60]


def test_curves_are_named_for_what_they_ran(session):
    session.do_epoch()
    session.do_choose(rate=0.3)  # While paused, so no batch has used it.
    session.do_pin()
    session.do_choose(rate=0.1)
    assert (session.run.batches, names(session)) == (0, ["rate 0.01", "rate 0.1"])
    session.do_epoch()
    session.do_choose(rate=1)
    session.do_choose(rate=0.003)
    session.do_epoch()
    assert names(session) == ["rate 0.01", "rate 0.1, then rate 0.003 from epoch 1"]


def test_a_tables_choices_are_kept_while_away_and_a_preset_restores_all(session):
    session.do_upload("a.csv", TABLE)
    session.do_data(target="size")
    session.do_data(key="xor", rows=40, noise=0.8)
    session.do_data(key="upload")
    assert session.run.data.target.name == "size"
    session.do_lesson("spiral")
    assert (session.state.source.rows, session.state.source.noise) == (400, 0.1)


def test_only_the_pens_that_were_used_are_classes(session):
    session.do_data(key="drawn")
    session.do_clear()
    for place in range(8):
        session.do_draw(place / 10, 0, 2 * (place % 2))
    assert (session.sent[-1]["classes"], session.sent[-1]["colours"]) == (["A", "C"], [0, 2])


def test_an_upload_is_deleted_with_its_session(session):
    session.do_upload("a.csv", TABLE)
    path = session.state.own_file.contents
    assert path.read_bytes() == TABLE
    session.close()
    assert not path.exists()
