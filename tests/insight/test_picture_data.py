import numpy as np
import pytest
from sklearn import metrics

import glassnet as gn
from glassnet.insight import anatomy, effects, performance, wiring
from glassnet.insight.importance import importance
from glassnet.insight.subject import row_subject, subject_of
from glassnet.lessons.gradient import TARGET, WEIGHTS, X


def linear(weights, loss):
    net = gn.Network([gn.Dense(len(weights[0]), bias=False)], loss, inputs=len(weights), dtype="float64")
    net.parameters["0.weight"][:] = weights
    return net


def classified(classes, rows=2000):
    """Labels drawn from the network's own probabilities, so it is calibrated."""
    random = np.random.default_rng(0)
    net, x = linear(random.normal(size=(3, classes)), gn.SoftmaxCrossEntropy()), random.normal(size=(rows, 3)).round(1)
    y = (net.predict(x).cumsum(axis=1) < random.random((rows, 1))).sum(axis=1)
    return subject_of(net, x, y), y, net.predict(x)


def test_curves_and_counts_agree_with_scikit_learn():
    subject, y, chances = classified(3)
    counts = metrics.confusion_matrix(y, chances.argmax(axis=1))
    assert performance.confusion(subject).counts.tolist() == counts.tolist()
    recalls = metrics.recall_score(y, chances.argmax(axis=1), average=None)
    assert performance.recalls(subject) == pytest.approx(dict(zip("012", recalls, strict=True)))
    for number, found in enumerate(performance.rankings(subject)):
        assert found.auc == pytest.approx(metrics.roc_auc_score(y == number, chances[:, number]))
        assert found.average_precision == pytest.approx(
            metrics.average_precision_score(y == number, chances[:, number])
        )
        assert np.trapezoid(found.recall, found.false_alarms) == pytest.approx(found.auc, abs=1e-3)


def test_many_classes_are_merged_and_only_right_answers_lie_on_the_diagonal():
    subject, y, chances = classified(100)
    found = performance.confusion(subject)
    assert (found.counts.sum(), found.classes[-1]) == (2000, "(71 others)")
    assert np.trace(found.counts) == np.sum(chances.argmax(axis=1) == y)
    assert found.counts.sum(axis=1)[:-1].tolist() == [np.sum(y == int(name)) for name in found.classes[:-1]]


def test_true_probabilities_lie_on_the_diagonal():
    found = performance.calibration(classified(2, 15_000)[0])
    assert found.observed == pytest.approx(found.promised, abs=0.04)
    assert np.all((found.low < found.observed) & (found.observed < found.high))


def test_importance_effect_and_surface_of_a_known_function():
    x = np.random.default_rng(0).normal(size=(1000, 3))
    subject = subject_of(linear([[1], [0], [-3]], gn.MeanSquaredError()), x, x @ [1, 0, -3])
    ranked = importance(subject).columns
    assert list(ranked) == ["x2", "x0", "x1"]
    assert list(ranked.values()) == pytest.approx([3 * 2**0.5, 2**0.5, 0], rel=0.08, abs=1e-9)
    effect = effects.effect(subject, "x2")
    assert np.gradient(effect.outputs.mean(axis=(1, 2)), effect.grid) == pytest.approx(-3)
    surface = effects.surface(subject, 0, 2)
    assert surface.outputs[:, :, 0] == pytest.approx(surface.grids[0] - 3 * surface.grids[1][:, None])


def test_the_slope_and_the_flow_are_those_of_the_lesson():
    net = linear(WEIGHTS, gn.SoftmaxCrossEntropy())
    found = anatomy.slope(subject_of(net, X, TARGET), None, None, 0.01)
    assert (found.name, found.gradient) == ("0.weight[1, 2]", pytest.approx(-0.77963507))
    assert np.gradient(found.losses, found.weights)[30] == pytest.approx(-0.77963507)
    assert net.parameters["0.weight"].tolist() == WEIGHTS
    forward, backward, loss = wiring.flow(row_subject(net, X, TARGET, 0))
    assert forward.edges[0].sum(axis=0) == pytest.approx([-0.46581799, 2.6528029, 0.82777357])
    assert backward.units[1] == pytest.approx([0.0366824, 0.82957878, 0.13373881 - 1])
    assert loss == pytest.approx(2.011867)


def test_the_slope_is_drawn_from_a_copy_of_the_weights():
    seen = []

    class Watching(gn.MeanSquaredError):
        def forward(self, scores, target):
            seen.append(float(net.parameters["0.weight"][0, 0]))
            return super().forward(scores, target)

    net = gn.Network([gn.Dense(1)], Watching(), inputs=1)
    found = anatomy.slope(subject_of(net, [[1.0], [2.0]], [0.0, 0.0]), None, None, None)
    np.testing.assert_allclose(found.losses, 2.5 * found.weights**2, rtol=1e-4, atol=1e-6)
    assert set(seen) == {found.at}
