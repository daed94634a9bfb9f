"""The split fits the rows, unasked."""

import datetime

import numpy as np
import polars as pl
import pytest

from glassnet.insight.holdout import scoring_splits
from glassnet.model.problem import pose


def panel(subjects=12, visits=11, seed=0):
    random = np.random.default_rng(seed)
    who, when = np.divmod(np.arange(subjects * visits), visits)
    y = random.normal(size=subjects)[who] + 0.1 * when + 0.3 * random.normal(size=len(who))
    return who, when, y, random


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("form", ["numbers", "names", "traits"])
def test_subjects_are_found_under_any_name(form, shuffled):
    who, when, y, random = panel()
    x = {"unit": who + 1 if form == "numbers" else [f"{'abcdefghijkl'[each]}x" for each in who], "b": when}
    if form == "traits":  # Each is measured at moments of its own, and keeps its weight.
        x |= {"b": when + random.random(len(who)), "c": random.normal(70, 9, 12)[who]}
    order = random.permutation(len(y)) if shuffled else np.arange(len(y))
    problem = pose(pl.DataFrame(x)[order], y[order], "regress")
    assert problem.group_name == "unit" and problem.roles.kinds["unit"] == "category"
    for split in scoring_splits(problem):
        assert not {*who[order][split.train]} & {*who[order][split.held_out]}
    assert pose(pl.DataFrame(x)[order], y[order], "regress", groups=False).groups is None


def test_a_subject_that_is_named_as_one_is_left_out():
    who, when, y, _ = panel()
    problem = pose({"Subject": 300 + 3 * who, "Days": when}, y, "regress")
    assert problem.group_name == "Subject" and problem.roles.kinds == {"Subject": "ignored", "Days": "number"}


def test_a_grid_and_a_plain_category_hold_no_subjects():
    row, column, _, random = panel(20, 20)
    assert pose({"a": row, "b": column}, np.sin(row / 4) + np.cos(column / 5), "regress").groups is None
    city = random.integers(12, size=400)
    x = {
        "city": [f"c{each}" for each in city],
        "people": random.random(12)[city],
        "rooms": random.integers(9, size=400),
    }
    assert pose(x, city + random.normal(size=400), "regress").groups is None


def test_dates_and_sorted_years_are_times_but_a_birth_date_is_not():
    random = np.random.default_rng(0)
    days = [datetime.date(2020, 1, 1) + datetime.timedelta(each) for each in range(300)]
    born = [datetime.date(1950, 1, 1) + datetime.timedelta(int(each)) for each in random.integers(18_000, size=300)]
    a, y = random.normal(size=(2, 300))
    assert pose({"when": days, "a": a}, y, "regress").time_name == "when"
    assert pose({"year": 1990 + np.arange(300) // 12, "a": a}, y, "regress").time_name == "year"
    assert pose({"year": random.integers(1990, 2015, 300), "a": a}, y, "regress").times is None
    assert pose({"d": born, "a": a}, y, "regress").times is None
    assert pose({"when": days, "a": a}, y, "regress", times=False).times is None


@pytest.mark.parametrize("name", ["X", "X.1", "x", "...1"])
def test_a_row_number_is_left_out_as_r_writes_it(name):
    x = {name: np.arange(1, 501), "a": np.random.default_rng(0).normal(size=500)}
    assert pose(x, np.arange(500) // 50 % 2, "classify").roles.kinds[name] == "ignored"


@pytest.mark.parametrize("name", ["num_guest", "household_member", "visitor"])
@pytest.mark.parametrize("most", [8, 400, 90_000])
def test_counts_of_people_are_kept(name, most):
    random = np.random.default_rng(0)
    count, a = random.integers(1, most, 600), random.normal(size=600)
    problem = pose({name: count, "a": a}, 5 * count / most + a + 0.3 * random.normal(size=600), "regress")
    assert problem.roles.kinds[name] == "number" and problem.groups is None


def test_numbered_visitors_stay_together():
    random = np.random.default_rng(0)
    who = random.integers(100, size=600)
    y = random.normal(size=100)[who] + random.normal(size=600)
    assert pose({"visitor": who, "a": random.normal(size=600)}, y, "regress").group_name == "visitor"


def test_a_rare_class_is_held_out_whole():
    x = np.random.default_rng(0).normal(size=(2000, 2))
    assert sum(len(each.held_out) for each in scoring_splits(pose(x, np.arange(2000) < 30, "classify"))) == 2000
    assert sum(len(each.held_out) for each in scoring_splits(pose(x, np.arange(2000) < 900, "classify"))) == 400


def test_shops_that_go_on_through_time_keep_their_identifier():
    shop, day, y, _ = panel(25, 60)
    dates = np.datetime64("2024-01-01") + day
    problem = pose({"store_id": shop, "date": dates}, y, "regress")
    assert problem.roles.kinds["store_id"] == "category" and problem.groups is None
    assert not any(note.doubtful for note in problem.notes)
    assert pose({"patient_id": shop, "date": dates}, y, "regress").group_name == "patient_id"
    assert pose({"store_id": shop, "date": dates}, shop % 2, "classify").group_name == "store_id"
