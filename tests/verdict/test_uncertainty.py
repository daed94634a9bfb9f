"""Scores' ranges, against textbook formulas."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from glassnet.model.metrics import spell_measure, spell_range
from glassnet.model.problem import pose
from glassnet.model.recognition import SeenRows
from glassnet.model.uncertainty import margins, ranges_of


def ranges(problem, outputs):
    return ranges_of(problem, outputs, problem.target.measure(problem.truth, outputs))


@pytest.mark.parametrize("count", [2, 3, 6, 30])
def test_the_margin_of_a_mean_is_students(count):
    values = np.random.default_rng(0).normal(size=count)
    margin = margins(lambda kept: {"mean": values[kept].mean()}, [np.arange(count)])["mean"]
    assert margin == pytest.approx(stats.t.ppf(0.975, count - 1) * stats.sem(values), rel=0.02)


@pytest.mark.parametrize("wrong", [0, 0.2])
def test_accuracy_gets_about_wilsons_interval(wrong):
    random = np.random.default_rng(0)
    y = random.integers(2, size=600)
    said = np.where(random.random(600) < wrong, 1 - y, y)
    expected = stats.binomtest(int(np.sum(said == y)), 600).proportion_ci(method="wilson")
    found = ranges(pose(random.normal(size=(600, 1)), y, "classify"), 0.1 + 0.8 * np.eye(2)[said])["accuracy"]
    assert found == pytest.approx(list(expected), abs=0.01) and found[0] < found[1]


@pytest.mark.parametrize("option", ["groups", "times"])
def test_rows_that_err_together_widen_the_range(option):
    random = np.random.default_rng(0)
    x, block = random.normal(size=(1200, 1)), np.arange(1200) // 200
    y = x[:, 0] + np.array([0.1, 2, 0.3, 1, 0.2, 3])[block]
    apart, together = (ranges(pose(x, y, "regress", **given), x)["rmse"] for given in ({}, {option: block}))
    assert np.ptp(together) > 5 * np.ptp(apart)


def test_a_score_has_the_digits_that_it_earns():
    assert (spell_measure("auc", 0.7213, [0.681, 0.759]), spell_range("auc", [0.681, 0.759])) == (
        "0.72",
        "0.68 to 0.76",
    )
    assert spell_measure("auc", 0.7213, [0.718, 0.725]) == "0.721"
    assert spell_range("accuracy", [0.912, 0.968]) == "91% to 97%"
    assert spell_measure("rmse", 23_456.7, [21_010, 26_100]) == "23,000"


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(300, 5000), st.sampled_from([0, 0.3, 0.9]), st.integers(0, 99))
def test_the_share_of_seen_rows_is_estimated(rows, share, seed):
    old, new = np.random.default_rng(seed).integers(2**64, size=(2, rows), dtype=np.uint64)
    mixed = np.where(np.arange(rows) < share * rows, old, new)
    assert SeenRows.of(old).share(mixed) == pytest.approx(share, abs=0.04)


def test_rows_that_are_alike_by_chance_are_not_taken_for_seen():
    random = np.random.default_rng(0)
    kinds = random.integers(2**64, size=3000, dtype=np.uint64)
    assert SeenRows.of(random.choice(kinds, 1000)).share(random.choice(kinds, 300)) == 0
    assert SeenRows.of(random.choice(kinds[:20], 1000)).share(kinds[:20]) is None
