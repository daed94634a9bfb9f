"""Leaks that are nearly perfect, or take two columns."""

import numpy as np
import pytest

from glassnet.insight.findings.leaks import can_show_leak, leak


def noise(rows):
    random = np.random.default_rng(0)
    return {f"n{at}": random.normal(size=rows) for at in range(8)}, random


def test_a_flag_that_is_wrong_three_times_in_4000():
    columns, random = noise(4000)
    fraud = (random.random(4000) < 0.02).astype(int)
    assert leak(columns | {"blocked": np.where(np.arange(4000) < 3, 1 - fraud, fraud)}, fraud).columns == ["blocked"]


@pytest.mark.parametrize("filled", [229, 170])
def test_a_reason_that_is_filled_in_for_most_leavers(filled):
    columns, random = noise(1470)
    reason = np.where(np.arange(1470) < filled, random.integers(5, size=1470), np.nan)
    assert leak(columns | {"why": reason}, (np.arange(1470) < 237).astype(int), {"why"}).columns == ["why"]


@pytest.mark.parametrize("rule", [np.add, np.subtract, np.multiply, np.divide])
def test_two_columns_that_make_the_target(rule):
    columns, random = noise(800)
    a, b = np.exp(random.normal(5, 0.5, (2, 800)))
    price = np.where(np.arange(800) < 8, 123, rule(a, b).round(3))
    assert leak(columns | {"a": a, "b": b}, price[:, None]).columns == ["a", "b"]
    assert leak(columns | {"a": a, "b": b}, (price + 0.2 * price.std() * random.normal(size=800))[:, None]) is None


def test_two_columns_that_decide_the_class():
    columns, random = noise(800)
    due, paid = random.normal(100, 20, (2, 800))
    assert leak(columns | {"due": due, "paid": paid}, (paid < due).astype(int)).columns == ["due", "paid"]
    left, sacked = (np.where(random.random(800) < 0.15, due, np.nan) for _ in range(2))
    gone = (~np.isnan(left) | ~np.isnan(sacked)).astype(int)
    assert {*leak(columns | {"left": left, "sacked": sacked}, gone).columns} == {"left", "sacked"}


@pytest.mark.parametrize("classes", [False, True])
def test_a_copy_is_found_in_45_rows_and_cannot_be_in_15(classes):
    columns, random = noise(45)
    truth = random.integers(2, size=45) if classes else random.normal(size=(45, 1))
    assert leak(columns | {"copy": truth.ravel()}, truth).columns == ["copy"]
    assert not can_show_leak(truth[:15])


def test_the_clock_of_a_smooth_series_is_no_leak():
    walk, day = np.random.default_rng(0).normal(size=(700, 1)).cumsum(axis=0), np.arange(700.0)
    assert leak({"day": day}, walk) and leak({"day": day}, walk, clocks={"day"}) is None
