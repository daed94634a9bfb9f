import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as reference

from glassnet.model import metrics
from glassnet.model.target import Classes


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.tuples(st.integers(0, 1), st.integers(1, 9)), max_size=30))
def test_two_class_measures_agree_with_scikit_learn(rows):
    truth, tenths = np.array([(0, 3), (1, 6), *rows]).T
    probabilities = np.c_[1 - tenths / 10, tenths / 10]
    found = Classes.learn([0, 1]).measure(truth, probabilities)
    assert found["accuracy"] == pytest.approx(reference.accuracy_score(truth, tenths > 5))
    assert found["log_loss"] == pytest.approx(reference.log_loss(truth, probabilities))
    assert found["auc"] == pytest.approx(reference.roc_auc_score(truth, tenths))
    assert found["average_precision"] == pytest.approx(reference.average_precision_score(truth, tenths))


@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_regression_measures_agree_with_scikit_learn_in_any_unit(unit):
    truth, noise = np.random.default_rng(0).normal(size=(2, 50, 2))
    found = metrics.regression_metrics(truth * unit, (truth + noise) * unit)
    assert found["rmse"] / unit == pytest.approx(reference.root_mean_squared_error(truth, truth + noise))
    assert found["mae"] / unit == pytest.approx(reference.mean_absolute_error(truth, truth + noise))
    assert found["r2"] == pytest.approx(reference.r2_score(truth, truth + noise))


def test_weighted_measures_agree_with_scikit_learn():
    truth, chance, weights = np.random.default_rng(0).random((3, 60))
    labels, probabilities = (truth > 0.5).astype(int), np.c_[1 - chance, chance]
    found = Classes.learn([0, 1]).measure(labels, probabilities, weights)
    found |= metrics.regression_metrics(truth[:, None], chance[:, None], weights)
    assert found["accuracy"] == pytest.approx(reference.accuracy_score(labels, chance > 0.5, sample_weight=weights))
    assert found["auc"] == pytest.approx(reference.roc_auc_score(labels, chance, sample_weight=weights))
    assert found["r2"] == pytest.approx(reference.r2_score(truth, chance, sample_weight=weights))


def test_lift():
    positive = np.arange(100) < 4
    assert metrics.lift(*metrics.ranked_counts(positive, -np.arange(100.0))) == pytest.approx(10)
    assert metrics.lift(*metrics.ranked_counts(positive, np.ones(100))) == pytest.approx(1)


def test_a_measure_that_the_rows_cannot_give_is_none():
    assert metrics.auc(*metrics.ranked_counts(np.array([True, True]), np.array([0.1, 0.2]))) is None
    assert metrics.regression_metrics(np.full((3, 1), 0.1), np.zeros((3, 1)))["r2"] is None
