import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import glassnet as gn
from glassnet.nn.component import built_in

X = np.random.default_rng(0).standard_normal((12, 4))
Y = np.arange(12) % 3


def around(layer, **options):
    return gn.Network(
        [gn.Dense(6), gn.Tanh(), layer, gn.Dense(5), gn.ReLU(), gn.Dense(3)], gn.SoftmaxCrossEntropy(), **options
    )


def square(backward):
    return type("Square", (gn.Layer,), {"forward": lambda _, x: x * x, "backward": lambda _, x, dy: backward(x, dy)})()


class Linear(gn.Layer):
    def __init__(self, width=6, transpose=True, factor=1.0):
        self.width, self.transpose, self.factor = width, transpose, factor

    def start(self, inputs, rng):
        return {"w": rng.standard_normal((inputs, self.width))}

    def forward(self, x, w):
        return x @ w

    def backward(self, x, dy, w):
        return dy @ (w.T if self.transpose else w)

    def gradients(self, x, dy, w):
        return {"w": self.factor * x.T @ dy}


class WrongReLU(gn.ReLU):
    def backward(self, x, dy):
        return dy


FAULTS = {
    "wrong sign": square(lambda x, dy: -2 * x * dy),
    "factor 1.001": square(lambda x, dy: 2.002 * x * dy),
    "ignores dy": square(lambda x, dy: 2 * x),
    "NaN": square(lambda x, dy: np.nan * dy),
    "zero": square(lambda x, dy: 0 * dy),
    "wrong shape": square(lambda x, dy: (2 * x * dy).sum(axis=0)),
    "one wrong column": square(lambda x, dy: 2 * x * dy * [1, 1, 1, 1, 1, 1.01]),
    "no transpose": Linear(transpose=False),
    "no transpose, not square": Linear(7, transpose=False),
    "parameter gradient": Linear(factor=1.001),
    "subclass of a built-in": WrongReLU(),
}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_blamed_on_its_layer_alone(fault, dtype):
    result = around(FAULTS[fault], dtype=dtype).check(X, Y)
    assert not result
    assert result.faulty == [2]
    assert "layer 2" in str(result).splitlines()[0]


def test_a_fault_in_the_first_layer_is_found_though_training_never_runs_it():
    net = gn.Network([FAULTS["wrong sign"], gn.Dense(3)], gn.SoftmaxCrossEntropy())
    assert net.check(X, Y).faulty == [0]


def test_a_fault_in_a_loss_blames_no_layer():
    class Halved(gn.MeanSquaredError):
        def backward(self, scores, target):
            return (scores - target) / scores.shape[1]

    result = gn.Network([gn.Dense(1)], Halved()).check(X, Y)
    assert (bool(result), result.faulty) == (False, [])
    assert "the loss (Halved)" in result.headline


@pytest.mark.parametrize("layer", [square(lambda x, dy: 2 * x * dy), Linear(), Linear(9), gn.Dropout(0.5)])
def test_right_layers_pass_and_the_network_is_untouched(layer):
    net = around(layer, inputs=4)
    before = net.parameters.flat.copy()
    assert net.check(X, Y)
    np.testing.assert_array_equal(net.parameters.flat, before)


@pytest.mark.parametrize("offset", [0, 1e-12, -1e-7, 3e-6, 1e-4])
def test_kinks_raise_no_false_alarm(offset):
    net = gn.Network([gn.Dense(4), gn.ReLU(), gn.Dense(4), gn.ReLU(), gn.Dense(3)], gn.SoftmaxCrossEntropy(), inputs=4)
    net.parameters["0.weight"] = np.eye(4)
    x = np.where(abs(X) < 0.7, offset, X)
    x[:3] = offset
    assert net.check(x, Y)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    layers=st.lists(
        st.sampled_from([kind() for kind in built_in(gn.Activation).values()] + [gn.Dropout(0.4), gn.LayerNorm()])
        | st.builds(gn.Dense, st.integers(1, 12)),
        max_size=6,
    ),
    loss=st.sampled_from([kind() for kind in built_in(gn.Loss).values()]),
    scale=st.sampled_from([1e-6, 1, 1, 30, 1e4]),
    dtype=st.sampled_from(["float32", "float64"]),
)
def test_no_false_alarm_on_any_built_in_network(layers, loss, scale, dtype):
    if isinstance(loss, gn.Poisson):  # Beyond this, exp(score) is infinite even in float64.
        scale = min(scale, 30)
    result = gn.Network([gn.Dense(5), *layers, gn.Dense(3)], loss, dtype=dtype).check(scale * X, np.eye(3)[Y])
    assert result, result


def test_all_zero_gradients_and_nan_weights_do_not_pass():
    net = gn.Network([gn.Dense(3, bias=False), gn.ReLU(), gn.Dense(3, bias=False)], gn.SoftmaxCrossEntropy(), inputs=4)
    for value, reason in [(0, "every gradient is zero"), (np.nan, "0.weight")]:
        net.parameters["0.weight"] = value
        result = net.check(X, Y)
        assert not result
        assert reason in str(result)


def test_a_layer_that_draws_its_own_random_numbers_cannot_pass_by_its_noise():
    class Shaky(gn.Layer):
        def forward(self, x):
            return x + np.random.default_rng().random(x.shape)

        def backward(self, x, dy):
            return -dy

    result = around(Shaky()).check(X, Y)
    assert not result
    assert "layer 2 (Shaky)" in result.headline


def test_a_million_parameters_are_sampled():
    net = gn.Network([gn.Dense(1000), gn.ReLU(), gn.Dense(1000), gn.ReLU(), gn.Dense(3)], gn.SoftmaxCrossEntropy())
    result = net.check(X, Y)
    assert result
    assert sum(comparison.probes for comparison in result.comparisons) < 1000


@pytest.mark.parametrize(
    "w", [np.array([3]), np.array([3], np.float32), np.array([3.0]), [3], 3, np.broadcast_to(3.0, 1)]
)
def test_the_derivative_of_a_square_at_three_is_six(w):
    assert gn.numerical_gradient(lambda w: np.sum(w**2), w) == pytest.approx(6, abs=1e-8)
    assert np.all(np.equal(w, 3))


def test_a_function_that_reads_the_array_itself():
    w = np.array([3], np.float32)
    assert gn.numerical_gradient(lambda _: np.sum(w**2), w) == pytest.approx(6, abs=1e-3)
    whole = np.array([3])
    with pytest.raises(ValueError, match="floats"):
        gn.numerical_gradient(lambda _: np.sum(whole**2), whole)
    listed = [3.0]
    with pytest.raises(ValueError, match="ignores its argument"):
        gn.numerical_gradient(lambda _: listed[0] ** 2, listed)


@pytest.mark.parametrize("calls", [1, 2, 5, 8])
def test_weights_survive_a_function_that_raises(calls):
    for run in (gn.numerical_gradient, lambda f, w: gn.check_gradient(f, w, w)):
        w, values = np.array([0.1, 0.2, 0.3, 0.4, 0.5]), [0.0] * calls
        with pytest.raises(IndexError):
            run(lambda _: values.pop(), w)  # noqa: B023
        assert w.tolist() == [0.1, 0.2, 0.3, 0.4, 0.5]


@pytest.mark.parametrize("size", [5, 100_000])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_check_gradient(size, dtype):
    w = np.random.default_rng(0).standard_normal(size).astype(dtype)

    def f(w):
        return np.sum(w * w * w)

    assert gn.check_gradient(f, w, 3 * w**2)
    for wrong in [3.003 * w**2, -3 * w**2, 0 * w, np.nan * w]:
        result = gn.check_gradient(f, w, wrong)
        assert not result
        assert "entry [" in str(result)


def test_check_gradient_at_kinks_and_minima():
    w = np.array([0, 1e-7, -1e-9, 2.0])
    assert gn.check_gradient(lambda w: np.maximum(w, 0).sum(), w, w > 0)
    assert not gn.check_gradient(lambda w: np.maximum(w, 0).sum(), w, [2, 1, 0, 1])
    assert gn.check_gradient(lambda w: np.sum(w**2), np.zeros(3), np.zeros(3))
    assert not gn.check_gradient(lambda w: 1.0, w, np.zeros(4))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("seed", range(4))
def test_check_gradient_on_live_weights(dtype, seed):
    net = around(gn.ReLU(), dtype=dtype, seed=seed)
    for name, gradient in net.gradients(X, Y).items():
        assert gn.check_gradient(lambda _: net.loss(X, Y), net.parameters[name], gradient)
        assert not gn.check_gradient(lambda _: net.loss(X, Y), net.parameters[name], 1.05 * gradient)


def test_softmax_and_cross_entropy():
    probabilities = gn.softmax([[0, np.log(3)], [1e4, 0]])
    np.testing.assert_allclose(probabilities, [[0.25, 0.75], [1, 0]])
    for target in ([1, 0], [[1], [0]], [[0, 1], [1, 0]]):
        assert gn.cross_entropy(probabilities, target) == pytest.approx(-np.log(0.75) / 2)
    assert np.isfinite(gn.cross_entropy(probabilities, [1, 1]))
    with pytest.raises(ValueError, match="class number"):
        gn.cross_entropy(probabilities, [0, 2])
