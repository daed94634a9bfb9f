"""One battery for every built-in layer, loss and optimiser, at sizes that fit no tile."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nn import reference
from scipy import special

import glassnet as gn
from glassnet.nn.component import built_in

ARGUMENTS = {"Dense": [11], "Dropout": [0.3], "NumberEmbedding": [1], "Residual": [[gn.LayerNorm(), gn.Tanh()]]}
# An Embedding takes only codes, so test_blocks.py puts it through the same.
LAYERS = [kind(*ARGUMENTS.get(name, [])) for name, kind in built_in(gn.Layer).items() if kind is not gn.Embedding]
LAYERS += [gn.Dense(9, bias=False), gn.LeakyReLU(0.2), gn.LayerNorm(0.1)]
LOSSES = [kind() for kind in built_in(gn.Loss).values()] + [
    gn.Huber(0.3),
    gn.Quantile(0.9),
    gn.Tweedie(1.8),
    gn.SoftmaxCrossEntropy(0.1),
]
OPTIMIZERS = [kind(0.02, weight_decay=decay) for kind in built_in(gn.Optimizer).values() for decay in (0, 0.5)]
OPTIMIZERS += [gn.SGD(0.02, momentum=0.9), gn.Adam(0.02, beta1=0.5, beta2=0.9, epsilon=0.1), gn.RMSProp(0.02, 0.5, 0.1)]
SIZES = [(1, 1, 2), (7, 13, 3), (37, 35, 19)]
TOLERANCE = {"float32": 3e-5, "float64": 1e-11}

each_precision = pytest.mark.parametrize("dtype", TOLERANCE)
each_size = pytest.mark.parametrize(("rows", "width", "outputs"), SIZES)


def problem(layers, loss, dtype, rows, outputs, inputs=5, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((rows, inputs)).astype(np.float32)
    target = rng.dirichlet(np.ones(outputs), rows)
    net = gn.Network([*layers, gn.Dense(outputs)], loss, inputs=inputs, dtype=dtype)
    frozen = dict.fromkeys(net.parameters, 0)  # This first fit only lets layers such as Standardize measure.
    net.fit(rng.normal(0.3, 2, (40, inputs)), np.full((40, outputs), 1 / outputs), gn.SGD(0), 1, rate_factors=frozen)
    for array in net.parameters.values():
        array += 0.3 * rng.standard_normal(array.shape) / len(array) ** 0.5
    return net, x, target, rng


def assert_matches_reference(net, x, target, rng, weights=None):
    tolerance = TOLERANCE[net.dtype.name]
    expected = reference.scores(net, x, reference.arrays_of(net)).real
    np.testing.assert_allclose(net.scores(x), expected, atol=tolerance * max(1, abs(expected).max()))
    assert net.loss(x, target, weights) == pytest.approx(reference.loss(net, x, target, weights).real, rel=tolerance)
    for name, gradient in net.gradients(x, target, weights).items():
        for direction in rng.standard_normal((2, *gradient.shape)):
            slope = reference.slope(net, x, target, name, direction, weights)
            assert np.sum(gradient * direction) == pytest.approx(
                slope, abs=tolerance * max(1, float(abs(gradient).sum()))
            )


@each_precision
@each_size
@pytest.mark.parametrize(
    "layer", [layer for layer in LAYERS if type(layer).__name__ in [*reference.LAYERS, "Residual"]], ids=repr
)
def test_layer_matches_the_reference(layer, dtype, rows, width, outputs):
    assert_matches_reference(*problem([gn.Dense(width), layer], gn.MeanSquaredError(), dtype, rows, outputs))


@each_precision
@pytest.mark.parametrize("layer", LAYERS, ids=repr)
def test_compiled_layer_matches_its_numpy_source_and_finite_differences(layer, dtype):
    """This needs no reference, so it covers a layer from the moment that it is written."""
    net, x, target, _ = problem([gn.Dense(19), layer], gn.MeanSquaredError(), dtype, 13, 3)
    assert net.check(x, target)
    if not layer.noisy:
        subclass = type("InNumPy", (type(layer),), {})(**vars(layer))
        twin, *_ = problem([gn.Dense(19), subclass], gn.MeanSquaredError(), dtype, 13, 3)
        for name, gradient in net.gradients(x, target).items():
            np.testing.assert_allclose(twin.gradients(x, target)[name], gradient, atol=10 * TOLERANCE[dtype])


@each_precision
@each_size
@pytest.mark.parametrize("loss", LOSSES, ids=repr)
def test_loss_matches_the_reference(loss, dtype, rows, width, outputs):
    net, x, target, rng = problem([gn.Dense(width)], loss, dtype, rows, outputs)
    assert_matches_reference(net, x, target, rng)
    assert_matches_reference(net, x, target, rng, weights=rng.uniform(0.1, 3, rows))
    assert net.check(x, target)


@each_precision
@each_size
@pytest.mark.parametrize("optimizer", OPTIMIZERS, ids=repr)
def test_optimizer_matches_the_reference(optimizer, dtype, rows, width, outputs):
    net, x, target, _ = problem([], gn.MeanSquaredError(), dtype, rows, outputs, inputs=width)
    with_ones = np.c_[x, np.ones(rows)]

    def weights():
        return np.vstack([net.parameters["0.weight"], net.parameters["0.bias"]]).astype(float)

    expected = reference.descend(
        optimizer, weights(), lambda w: with_ones.T @ (with_ones @ w - target) * 2 / target.size, 6
    )
    net.fit(x, target, optimizer, epochs=4, batch_size=rows)
    net.fit(x, target, optimizer, epochs=2, batch_size=rows)
    np.testing.assert_allclose(weights(), expected, atol=3 * TOLERANCE[dtype])


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    rows=st.integers(1, 300),
    widths=st.lists(st.integers(1, 70) | st.sampled_from([64, 128, 257, 300]), min_size=2, max_size=4),
    dtype=st.sampled_from(list(TOLERANCE)),
)
def test_products_of_any_shape(rows, widths, dtype):
    layers = [gn.Dense(width) for width in widths[1:-1]]
    assert_matches_reference(*problem(layers, gn.MeanSquaredError(), dtype, rows, widths[-1], inputs=widths[0]))


@each_precision
@pytest.mark.parametrize(("rows", "numbers"), [(1, 21), (2, 8), (1100, 21)])
def test_wide_layers_few_rows_and_many(dtype, rows, numbers):
    layers = [gn.NumberEmbedding(numbers), gn.Dense(333 if rows < 3 else 7), gn.Tanh(), gn.Dense(290)]
    assert_matches_reference(*problem(layers, gn.MeanSquaredError(), dtype, rows, 3, inputs=21))


@each_precision
@pytest.mark.parametrize(
    ("layer", "exact"),
    [(gn.Tanh(), np.tanh), (gn.Sigmoid(), special.expit), (gn.GELU(), lambda x: x * special.ndtr(x))],
)
def test_functions_are_exact_from_tiny_to_huge(layer, exact, dtype):
    sizes = np.r_[0, np.geomspace(1e-20, 1e30, 2000), np.linspace(0, 20, 2000)]
    x = np.r_[sizes, -sizes].astype(dtype)[:, None]
    got = gn.Network([layer], gn.MeanSquaredError(), dtype=dtype).predict(x)
    epsilon = np.finfo(dtype).eps
    floor = 30 * epsilon if isinstance(layer, gn.GELU) else 1e4 * np.finfo(dtype).tiny
    np.testing.assert_allclose(got, exact(x.astype(float)), rtol=32 * epsilon, atol=floor)


def test_slopes_at_zero():
    for layer, slope in [(gn.ReLU(), 0), (gn.LeakyReLU(), 0.01)]:
        trace = gn.Network([layer], gn.MeanSquaredError(), dtype="float64").trace([[0.0]], [[-0.5]])
        assert trace.input_gradient.item() == pytest.approx(slope)


@pytest.mark.parametrize(
    ("init", "deviation"), [("he", (2 / 200) ** 0.5), ("xavier", (2 / 500) ** 0.5), ("normal", 0.1)]
)
def test_starts(init, deviation):
    parameters = gn.Network([gn.Dense(300, init=init)], gn.MeanSquaredError(), inputs=200).parameters
    assert parameters["0.weight"].std() == pytest.approx(deviation, rel=0.02)
    assert parameters["0.bias"].std() == pytest.approx(0.1 if init == "normal" else 0, rel=0.15)


def test_dropout_silences_independent_values_and_scales_the_rest():
    net = gn.Network([gn.Dropout(0.25), gn.Dropout(0.25)], gn.MeanSquaredError())
    ones = np.ones((500, 101))
    first, second = net.trace(ones, ones, dropout=True).outputs
    np.testing.assert_allclose(np.unique(first), [0, 4 / 3])
    assert np.mean(first == 0) == pytest.approx(0.25, abs=0.01)
    assert np.mean(second == 0) == pytest.approx(1 - 0.75**2, abs=0.01)
    assert abs(np.corrcoef(first.T) - np.eye(101)).max() < 0.25
    assert abs(np.corrcoef(first) - np.eye(500)).max() < 0.6
    np.testing.assert_array_equal(net.predict(ones), ones)
