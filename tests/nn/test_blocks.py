"""BatchNorm, Residual and Embedding; slices of networks; and accuracy."""

import copy
import pickle

import numpy as np
import pytest
from nn import reference

import glassnet as gn

RNG = np.random.default_rng(0)
X = RNG.normal(1, 2, (41, 4))
CODES = RNG.integers(0, 6, (41, 4))
Y = (X[:, 0] > 1) + 1 * (X[:, 1] > 1)

NESTED = gn.Residual([gn.Dense(3), gn.Residual([gn.BatchNorm(), gn.Tanh()]), gn.Dense(4)])
NETWORKS = {
    "batch norm": (X, [gn.Dense(67), gn.BatchNorm(), gn.ReLU(), gn.BatchNorm(momentum=0.4, epsilon=0.1)]),
    "batch norm first": (X, [gn.BatchNorm()]),
    "residual first": (X, [NESTED, gn.Residual([gn.Tanh()])]),
    "residual": (X, [gn.Standardize(), gn.Dense(4), NESTED, NESTED]),
    "embedding": (CODES, [gn.Embedding(7, 3), gn.BatchNorm(), gn.Tanh()]),
    "wide embedding": (CODES[:, :2], [gn.Embedding(6, 19)]),
    "narrow embedding": (CODES[:, :1], [gn.Embedding(6, 1)]),
}
each_network = pytest.mark.parametrize("name", NETWORKS)


def network(name, dtype="float64"):
    x, layers = NETWORKS[name]
    return gn.Network([*layers, gn.Dense(3)], gn.SoftmaxCrossEntropy(), inputs=x.shape[1], dtype=dtype), x


@each_network
@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-11), ("float32", 3e-5)])
def test_steps_of_training_match_the_reference_with_running_values(name, dtype, tolerance):
    net, x = network(name, dtype)
    net.training(x, Y)  # Lets Standardize measure.
    expected = reference.train(net, [(x[at : at + 17], np.eye(3)[Y[at : at + 17]]) for at in (0, 17, 34)], 0.1)
    net.fit(x, Y, gn.SGD(0.1), 1, 17, shuffle=False)
    for key, array in net.arrays().items():
        np.testing.assert_allclose(array, expected[key], atol=tolerance, rtol=tolerance, err_msg=key)
    np.testing.assert_allclose(net.scores(x), reference.scores(net, x, expected).real, atol=10 * tolerance)
    np.testing.assert_array_equal(net.predict(x), np.vstack([net.predict(row[None]) for row in x]))


@each_network
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_looking_changes_nothing_and_the_check_passes(name, dtype):
    net, x = network(name, dtype)
    training = net.training(x, Y)
    before = copy.deepcopy(net.arrays())
    assert (check := net.check(x, Y)), check
    training.preview(), net.trace(x, Y, dropout=True), net.gradients(x, Y), net.predict(x)
    np.testing.assert_equal(net.arrays(), before)


@each_network
def test_saved_and_pickled_networks_predict_and_train_on(name, tmp_path):
    net, x = network(name)
    net.fit(x, Y, gn.SGD(0.05), 2)
    net.save(tmp_path / "net")
    twins = [gn.load(tmp_path / "net"), pickle.loads(pickle.dumps(net))]
    for each in (net, *twins):
        each.fit(x, Y, gn.SGD(0.05), 2)
    for twin in twins:
        assert twin.layers == net.layers
        np.testing.assert_equal(twin.arrays(), net.arrays())


@pytest.mark.parametrize("norm", [gn.BatchNorm(), gn.LayerNorm()], ids=repr)
@pytest.mark.parametrize(("batch_size", "width"), [(9, 300), (600, 24)])
def test_the_number_of_threads_changes_nothing(norm, batch_size, width):
    x = RNG.integers(0, 50, (2 * batch_size + 1, 9))

    def run(threads):
        block = gn.Residual([gn.Dense(width), norm, gn.ReLU(), gn.Dropout(0.1)])
        net = gn.Network([gn.Embedding(50, 5), gn.Dense(width), block, block, gn.Dense(3)], gn.SoftmaxCrossEntropy())
        history = net.fit(x, x[:, 0] % 3, epochs=3, batch_size=batch_size, threads=threads, validation=(x, x[:, 0] % 3))
        return history, {name: array.tobytes() for name, array in net.arrays().items()}

    assert run(1) == run(2) == run(3)


def test_a_large_batch_is_normalised_as_a_whole():
    x = np.sort(RNG.standard_normal((1000, 3)), axis=0)
    net = gn.Network([gn.BatchNorm(momentum=1)], gn.MeanSquaredError(), dtype="float64")
    history = net.fit(x, (x - x.mean(0)) / x.std(0), gn.SGD(0), 1, 1000, shuffle=False)
    assert history.train_loss[0] < 1e-9
    np.testing.assert_allclose(net.arrays()["0.variance"], x.var(0, ddof=1))


def test_a_lone_last_row_joins_the_batch_before_it():
    net, x = network("batch norm first")
    expected = reference.train(net, [(x[rows], np.eye(3)[Y[rows]]) for rows in 2 * [slice(20), slice(20, 41)]], 0.1)
    training = net.training(x, Y, gn.SGD(0.1), 2, 20, shuffle=False)
    for size in (20, 21, 20, 21):
        assert len(training.preview()[0]) == size
        training.advance(1)
    assert training.finished
    np.testing.assert_allclose(net.arrays()["0.variance"], expected["0.variance"])
    with pytest.raises(gn.InputError, match="at least 2 rows"):
        net.fit(x, Y, batch_size=1)


def test_running_values_go_back_with_the_weights():
    net, x = network("batch norm", "float32")
    validation = x[30:], RNG.permutation(Y[30:])
    history = net.fit(x[:30], Y[:30], gn.Adam(0.02), 200, 8, validation=validation, patience=7)
    assert net.loss(*validation) == min(history.validation_loss)
    history = net.fit(x[:30], Y[:30], gn.Adam(0.02), 9, 8, validation=validation, average=3)
    assert net.loss(*validation) == history.validation_loss[-1]
    before = copy.deepcopy(net.arrays())
    with pytest.raises(gn.DivergedError):
        net.fit(x, Y, gn.SGD(1e30), 5, 8)
    np.testing.assert_equal(net.arrays(), before)


def test_a_trace_shows_the_inside_of_a_block():
    net = gn.Network([gn.Residual([gn.Dense(1, bias=False), gn.ReLU()])], gn.MeanSquaredError(), inputs=1)
    net.parameters["0.0.weight"] = 3
    trace = net.trace([[2]], [[1]])
    assert (trace.outputs[0].item(), trace.gradients[0].item(), trace.input_gradient.item()) == (8, 14, 14 + 3 * 14)
    assert [value.item() for value in trace.passages["0.0"]] == [2, 6, 42, 14]
    assert "0.1" in str(net) and "Dense(1, bias=False)" in str(net)


def test_each_dropout_in_a_block_has_its_own_noise_and_a_block_can_measure():
    net = gn.Network([gn.Residual([gn.Standardize(), gn.Dropout(0.5)]), gn.Dropout(0.5)], gn.MeanSquaredError())
    net.training(X, X)
    np.testing.assert_allclose(net.predict(X), X + (X - X.mean(0)) / X.std(0), atol=1e-5)
    passages = net.trace(X, X, dropout=True).passages
    assert 0.3 < np.mean((passages["0.1"].y == 0) == (passages["1"].y == 0)) < 0.7


@pytest.mark.parametrize("code", [-1, 7, 2.5, 1e30, np.nan])
def test_a_bad_code_is_named(code):
    net, x = network("embedding", "float32")
    x = x.astype(float)
    x[3, 1] = code
    for call in (lambda: net.predict(x), lambda: net.fit(x, Y), lambda: net.fit(CODES, Y, validation=(x, Y))):
        with pytest.raises(gn.InputError, match=r"x\[3, 1\]"):
            call()


@pytest.mark.parametrize(
    ("layers", "message"),
    [
        (lambda: [gn.Residual([gn.Dense(5)])], r"end it with gn.Dense\(4\)"),
        (lambda: [gn.Residual([])], "list of 1 to"),
        (lambda: [gn.Residual([gn.ReLU])], r"ReLU\(...\)"),
        (lambda: [gn.Residual([gn.ReLU()] * 600)] * 2, "list of 1 to 1,000"),
        (lambda: [gn.Standardize(), gn.Embedding(3, 2)], "first layer"),
        (lambda: [gn.Embedding(10**7, 10**3)], "past"),
    ],
)
def test_a_block_that_cannot_work_is_refused(layers, message):
    with pytest.raises(gn.InputError, match=message):
        gn.Network(layers(), gn.MeanSquaredError(), inputs=4)


@each_network
def test_the_two_slices_of_a_network_make_the_whole(name):
    net, x = network(name)
    net.fit(x, Y, gn.Adam(0.02), 3)
    for cut in range(1, len(net.layers)):
        hidden = net[:cut].predict(x)
        np.testing.assert_allclose(hidden, net.trace(x, Y).outputs[cut - 1])
        for rest in (net[cut:], gn.Network(net.layers[cut:], net.loss_function, dtype="float64")):
            np.testing.assert_allclose(rest.predict(hidden), net.predict(x))


def test_a_slice_trains_apart_and_can_take_a_new_head():
    net, x = network("residual")
    net.fit(x, Y, epochs=2)
    before = copy.deepcopy(net.arrays())
    reused = gn.Network([net[:3], gn.Dense(1)], gn.MeanSquaredError(), dtype="float64")
    np.testing.assert_array_equal(reused.parameters["2.0.weight"], before["2.0.weight"])
    reused.fit(x + 5, Y, epochs=2)
    np.testing.assert_array_equal(reused.arrays()["0.mean"], before["0.mean"])
    np.testing.assert_equal(net.arrays(), before)
    behind = gn.Network([gn.Dense(4), net[-1:]], net.loss_function, inputs=9, dtype="float64")
    np.testing.assert_array_equal(behind.parameters["1.weight"], before["4.weight"])
    fresh = gn.Network(net.layers, net.loss_function, inputs=4, dtype="float64")
    np.testing.assert_equal(fresh.arrays(), network("residual")[0].arrays())
    for index in (slice(3, 3), slice(None, None, 2)):
        with pytest.raises(gn.InputError, match="slice"):
            net[index]


@pytest.mark.parametrize("classes", [3, 40])
def test_accuracy_by_epoch(classes):
    x = RNG.standard_normal((300, classes))
    y = (x + RNG.standard_normal(x.shape)).argmax(axis=1)
    net = gn.Network([gn.Dropout(0.3), gn.Dense(classes)], gn.SoftmaxCrossEntropy())
    history = net.fit(x[:199], y[:199], gn.Adam(0.02), 4, validation=(x[199:], y[199:]))
    right = net.predict(x).argmax(axis=1) == y
    assert len(history.train_accuracy) == len(history.validation_accuracy) == 4
    assert (history.train_accuracy[-1], history.validation_accuracy[-1]) == (right[:199].mean(), right[199:].mean())
    assert net.accuracy(x, y) == net.accuracy(x, np.eye(classes)[y]) == right.mean()
    net.parameters.flat[:] = 0
    assert net.accuracy(x, y) == np.mean(y == 0)


def test_accuracy_of_yes_or_no_and_of_numbers():
    net, y = gn.Network([gn.Dense(2)], gn.BinaryCrossEntropy()), X[:, :2] > 1
    assert net.accuracy(X, y) == np.mean((net.predict(X) > 0.5) == y)
    net = gn.Network([gn.Dense(1)], gn.MeanSquaredError())
    assert net.fit(X, Y, epochs=1, validation=(X, Y)).validation_accuracy == []
    with pytest.raises(gn.InputError, match="needs classes"):
        net.accuracy(X, Y)


def test_the_gradient_of_an_input_that_is_wider_than_every_layer():
    x = RNG.standard_normal((5, 3000))
    net = gn.Network([gn.Dense(2)], gn.MeanSquaredError(), dtype="float64")
    trace = net.trace(x, x[:, :2])
    np.testing.assert_allclose(trace.input_gradient, trace.gradients[0] @ net.parameters["0.weight"].T)
