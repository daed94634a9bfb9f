import copy
import pickle
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import glassnet as gn

RNG = np.random.default_rng(0)
X = RNG.standard_normal((61, 4))
Y = (X[:, 0] > 0) + 1 * (X[:, 1] > 0)


def classifier(*front, **options):
    layers = [*front, gn.Dense(17), gn.ReLU(), gn.Dropout(0.2), gn.Dense(3)]
    return gn.Network(layers, gn.SoftmaxCrossEntropy(), **options)


def trained(x=X, y=Y, seed=0, **options):
    net = classifier(seed=seed)
    net.fit(x, y, gn.Adam(0.02), **{"epochs": 5, "batch_size": 10} | options)
    return net.parameters.flat


class Spy(gn.Layer):
    def __init__(self):
        self.batches = []

    def forward(self, x):
        self.batches.append(x[:, 0].tolist())
        return x

    def backward(self, x, dy):
        return dy


def test_every_row_is_used_once_an_epoch_in_a_new_order():
    spy = Spy()
    net = classifier(spy, inputs=1)
    spy.batches.clear()
    net.fit(np.arange(61), Y, gn.SGD(0), epochs=2, batch_size=10)
    assert [len(batch) for batch in spy.batches] == 2 * [10, 10, 10, 10, 10, 10, 1]
    first, second = np.concatenate(spy.batches).reshape(2, 61).tolist()
    assert sorted(first) == sorted(second) == list(range(61))
    assert first != second != sorted(second)


def test_a_seed_fixes_the_run_in_turn_and_in_threads():
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    with ThreadPoolExecutor(8) as pool:
        runs = list(pool.map(lambda _: trained(), range(8)))
    assert all(np.array_equal(run, trained()) for run in runs)
    assert not np.array_equal(trained(seed=1), trained())
    np.testing.assert_array_equal(np.random.get_state()[1], state)  # noqa: NPY002


@pytest.mark.parametrize("batch_size", [1, 7, 301])
def test_the_number_of_threads_changes_nothing(batch_size):
    x = RNG.standard_normal((610 if batch_size > 7 else 20, 130))
    y = np.arange(len(x)) % 3

    def run(threads):
        layers = [gn.Dense(500), gn.LayerNorm(), gn.GELU(), gn.Dropout(0.1), gn.Dense(333), gn.PReLU(), gn.Dense(3)]
        net = gn.Network(layers, gn.SoftmaxCrossEntropy())
        history = net.fit(x, y, epochs=2, batch_size=batch_size, threads=threads, validation=(x, y))
        return history, net.predict(x, threads=threads).tolist()

    assert run(1) == run(2) == run(3)


@pytest.mark.parametrize("rows", [1024, 1025])
def test_a_batch_in_shards_takes_the_step_of_its_whole_gradient_on_any_threads(rows):
    x, y = np.resize(X, (rows, 4)), np.resize(Y, rows)

    def network():
        return gn.Network([gn.Dense(90), gn.PReLU(), gn.Dense(3)], gn.SoftmaxCrossEntropy(), inputs=4, dtype="float64")

    expected, *nets = [network() for _ in range(4)]
    for start in 3 * list(range(0, rows, 512)):
        for name, gradient in expected.gradients(x[start : start + 512], y[start : start + 512]).items():
            expected.parameters[name] -= 0.1 * gradient
    for threads, net in enumerate(nets, 1):
        net.fit(x, y, gn.SGD(0.1), 3, 512, shuffle=False, threads=threads)
        np.testing.assert_array_equal(net.parameters.flat, nets[0].parameters.flat)
    np.testing.assert_allclose(nets[0].parameters.flat, expected.parameters.flat, atol=1e-12)


def test_two_short_runs_equal_one_long_one():
    net = classifier()
    for epochs in (2, 3):
        net.fit(X, Y, gn.Adam(0.02), epochs, 10)
    np.testing.assert_array_equal(net.parameters.flat, trained())


def test_every_form_of_the_same_data_gives_the_same_run():
    frozen = X.astype(np.float32)
    frozen.flags.writeable = False
    for x in [frozen, np.asfortranarray(X), np.repeat(X, 2, axis=1)[:, ::2], X.tolist(), X.astype(">f8")]:
        np.testing.assert_array_equal(trained(x), trained())
    for y in [Y[:, None], np.eye(3)[Y], Y.astype(float), Y.astype(np.uint8), Y.tolist()]:
        np.testing.assert_array_equal(trained(y=y), trained())
    np.testing.assert_array_equal(trained(X.astype(int)), trained(X.astype(int).astype(float)))


def test_a_flat_target_is_one_column():
    net = gn.Network([gn.Dense(1)], gn.MeanSquaredError(), dtype="float64")
    assert net.loss(X, X[:, 0]) == pytest.approx(np.mean((net.predict(X)[:, 0] - X[:, 0]) ** 2))


def test_losses_in_the_history():
    net = classifier()
    history = net.fit(X[:40], Y[:40], epochs=3, validation=(X[40:], Y[40:]))
    assert (len(history.train_loss), len(history.validation_loss)) == (3, 3)
    assert history.train_loss[-1] == pytest.approx(net.loss(X[:40], Y[:40]))
    assert history.validation_loss[-1] == pytest.approx(net.loss(X[40:], Y[40:]))
    still = gn.Network([gn.Dense(3)], gn.SoftmaxCrossEntropy())
    assert still.fit(X, Y, gn.SGD(0), 2, 10).train_loss == pytest.approx([still.loss(X, Y)] * 2)


def test_a_weight_counts_a_row_that_many_times():
    counts = np.arange(61) % 3
    nets = [gn.Network([gn.Dense(3)], gn.SoftmaxCrossEntropy(), dtype="float64") for _ in "ab"]
    nets[0].fit(X, Y, gn.SGD(0.5), 5, 1000, sample_weight=counts)
    nets[1].fit(X.repeat(counts, 0), Y.repeat(counts), gn.SGD(0.5), 5, 1000)
    np.testing.assert_allclose(nets[0].predict(X), nets[1].predict(X))


def test_schedules_and_rate_factors_scale_the_step():
    def travel(**options):  # Far from its target, Huber's gradient is 1, so the bias moves by the sum of the rates.
        net = gn.Network([gn.Dense(1)], gn.Huber(), dtype="float64")
        net.fit([[0.0]], [1e3], gn.SGD(1), epochs=4, **options)
        return net.parameters["0.bias"].item()

    assert travel() == 4
    assert travel(schedule=lambda done: 1 - done) == 1 + 0.75 + 0.5 + 0.25
    assert travel(schedule=gn.StepDecay(2, 0.1)) == pytest.approx(2.2)
    assert travel(schedule=gn.ExponentialDecay(1 / 16)) == pytest.approx(1 + 1 / 2 + 1 / 4 + 1 / 8)
    assert travel(schedule=gn.CosineDecay(warmup=0.5)) == pytest.approx(0 + 0.5 + 1 + 0.5)
    assert travel(rate_factors={"0.bias": 3}) == 12
    assert travel(rate_factors={"0.bias": 0}) == 0


def test_early_stopping_keeps_the_best_epoch():
    net, validation = classifier(), (X[30:], RNG.permutation(Y[30:]))
    history = net.fit(X[:30], Y[:30], gn.Adam(0.02), epochs=500, validation=validation, patience=7)
    assert len(history.validation_loss) == history.best_epoch + 7
    assert net.loss(*validation) == min(history.validation_loss) == history.validation_loss[history.best_epoch - 1]


def test_averaged_weights_are_measured_and_kept_while_training_goes_on_from_the_live_ones():
    net = gn.Network([gn.Dense(1)], gn.Huber(), dtype="float64")  # The bias climbs by 1 an epoch, as above.
    history = net.fit([[0.0]], [1e3], gn.SGD(1), epochs=4, average=2, validation=([[0.0]], [1e3]))
    averages = np.array([1, 1.5, 2.25, 3.125])
    np.testing.assert_allclose(history.validation_loss, 1e3 - 0.5 - averages)
    assert net.parameters["0.bias"].item() == averages[-1]


def test_xor_is_learned():
    x, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    net = gn.Network([gn.Dense(8), gn.Tanh(), gn.Dense(1)], gn.BinaryCrossEntropy())
    net.fit(x, y, gn.Adam(0.05), 300, batch_size=3)
    assert net.predict(x).round().ravel().tolist() == y


def test_huge_scores_stay_exact():
    net = gn.Network([gn.Scale()], gn.SoftmaxCrossEntropy())
    assert net.predict([[1e4, 0, -1e4]]).tolist() == [[1, 0, 0]]
    assert net.loss([[1e4, 0, -1e4]], [2]) == 2e4
    assert gn.Network([gn.Scale()], gn.BinaryCrossEntropy()).loss([[1e4, -1e4]], [[0, 0]]) == 5e3


def test_scaling_is_learned_once_from_training_rows_in_float64():
    seconds = 1.8e9 + np.arange(60.0)
    x = np.c_[seconds, np.full(60, 0.1)]
    net = gn.Network([gn.Standardize(), gn.Dense(1)], gn.MeanSquaredError())
    net.fit(x[:40], np.arange(40), gn.SGD(0.1), validation=(x[40:], np.arange(40, 60)))
    np.testing.assert_allclose(net.predict(x)[:, 0], np.arange(60), atol=1e-3)
    net.fit(x[40:], np.arange(40, 60), gn.SGD(0), 1)
    assert net.arrays()["0.mean"][0] == seconds[:40].mean()


def test_a_row_alone_is_predicted_exactly_as_in_a_batch():
    net = gn.Network([gn.Dense(300), gn.GELU(), gn.Dense(290), gn.LayerNorm(), gn.Dense(3)], gn.SoftmaxCrossEntropy())
    np.testing.assert_array_equal(net.predict(X), np.vstack([net.predict(row) for row in X]))


@pytest.mark.parametrize(
    "clone",
    [
        copy.deepcopy,
        lambda net: pickle.loads(pickle.dumps(net)),
        lambda net: gn.Network.restore(net.describe(), net.arrays()),
    ],
)
def test_a_copy_trains_on_by_itself(clone):
    net = classifier(gn.Standardize())
    net.fit(X, Y, epochs=2)
    before, twin = net.predict(X), clone(net)
    np.testing.assert_array_equal(twin.predict(X), before)
    view = twin.parameters["1.weight"]
    twin.fit(X, Y, gn.Adam(0.05), epochs=20)
    assert twin.loss(X, Y) < net.loss(X, Y) / 2
    assert not np.array_equal(view, net.parameters["1.weight"])
    np.testing.assert_array_equal(net.predict(X), before)


def test_divergence_names_the_epoch_and_leaves_the_network_usable():
    for epochs, rate in [(50, 1e4), (1, 1e38)]:
        net = gn.Network([gn.Dense(8), gn.ReLU(), gn.Dense(1)], gn.MeanSquaredError())
        before = net.predict(X)
        with pytest.raises(ValueError, match=r"epoch \d+.*lower rate"):
            net.fit(X, X[:, 0], gn.SGD(rate, momentum=0.5), epochs, batch_size=100)
        np.testing.assert_array_equal(net.predict(X), before)
        assert net.fit(X, X[:, 0], gn.SGD(0.05, momentum=0.5)).train_loss[-1] < 0.05


def with_cell(value):
    x = X.copy()
    x[5, 2] = value
    return x


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": with_cell(np.nan)}, r"x\[5, 2\] = nan"),
        ({"x": with_cell(np.inf)}, r"x\[5, 2\] = inf"),
        ({"x": with_cell(1e300)}, r"x\[5, 2\].*too large"),
        ({"x": X[:, :3]}, "3 columns.*4 inputs"),
        ({"x": X[:0], "y": Y[:0]}, "no rows"),
        ({"x": X[None]}, "shape"),
        ({"x": X.astype(str)}, "numbers"),
        ({"x": [[1, 2], [3]]}, "rectangular"),
        ({"y": Y[:-1]}, "61 rows.*60"),
        ({"y": Y + 1}, "3 is not a class number"),
        ({"y": Y - 1}, "-1 is not a class number"),
        ({"y": Y / 2}, "not a class number"),
        ({"y": np.ones((61, 3))}, "one-hot"),
        ({"y": np.eye(4)[Y]}, "shape"),
        ({"sample_weight": -np.ones(61)}, "negative"),
        ({"sample_weight": np.zeros(61)}, "all zero"),
        ({"sample_weight": [1]}, "61 rows"),
        ({"validation": (X, Y + 1)}, "validation"),
        ({"rows": [61]}, "rows"),
        ({"epochs": 0}, "epochs"),
        ({"batch_size": 2.5}, "batch_size"),
        ({"optimizer": gn.Adam}, r"Adam\("),
        ({"schedule": lambda done: np.nan}, "schedule"),
        ({"rate_factors": {"9.weight": 1}}, "9.weight"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(change, message):
    net = classifier(inputs=4)
    with pytest.raises(ValueError, match=message):
        net.fit(**{"x": X, "y": Y} | change)
    net.fit(X, Y, gn.Adam(0.02), 5, 10)
    np.testing.assert_array_equal(net.parameters.flat, trained())


@pytest.mark.parametrize(
    "make",
    [
        lambda: gn.Dense(0),
        lambda: gn.Dense(3, init="zeros"),
        lambda: gn.Dropout(1),
        lambda: gn.SGD(-1),
        lambda: gn.Adam(np.nan),
        lambda: gn.Network([], gn.Huber()),
        lambda: gn.Network([gn.ReLU], gn.Huber()),
        lambda: gn.Network([gn.ReLU()], "mse"),
        lambda: gn.Network([gn.ReLU()], gn.Huber(), dtype="int8"),
        lambda: gn.Network([gn.Dense(1)], gn.SoftmaxCrossEntropy(), inputs=2),
        lambda: gn.Network([gn.Dense(10**6)], gn.Huber(), inputs=10**6),
        lambda: gn.Network([gn.NumberEmbedding(3)], gn.Huber(), inputs=2),
        lambda: gn.Network([gn.Dense(1)], gn.Huber()).parameters,
    ],
)
def test_bad_arguments(make):
    with pytest.raises(gn.InputError):
        make()


def test_nan_is_detected_when_predicting():
    net = classifier(inputs=4)
    with pytest.raises(ValueError, match=r"x\[5, 2\]"):
        net.predict(with_cell(np.nan))
    net.parameters["0.weight"][1, 1] = np.nan
    for call in (lambda: net.predict(X), lambda: net.loss(X, Y), lambda: net.gradients(X, Y), lambda: net.fit(X, Y)):
        with pytest.raises(ValueError, match=r"0\.weight"):
            call()


def test_subnormals_are_flushed_inside_and_kept_outside():
    net = gn.Network([gn.Dense(1)], gn.MeanSquaredError())
    net.fit(X, X[:, 0], epochs=1)
    net.predict(X)
    assert np.float32(1e-38) / np.float32(100) > 0


class Gain(gn.Layer):
    """Scale again, with a parameter of another shape, and careless about changing its arguments."""

    def start(self, inputs, rng):
        return {"gain": np.ones((1, 1, inputs)), "unused": 0.0}

    def forward(self, x, gain, unused):
        x *= gain[0]
        return x

    def backward(self, x, dy, gain, unused):
        dy *= gain[0]
        return dy

    def gradients(self, x, dy, gain, unused):
        return {"gain": (x * dy).sum(axis=0)[None, None], "unused": 0.0}


class OwnDropout(gn.Dropout):
    pass


class OwnAdam(gn.Adam):
    pass


class OwnLoss(gn.SoftmaxCrossEntropy):
    pass


def test_a_users_own_parts_train_exactly_like_the_built_in_ones():
    def run(scale, dropout, loss, optimizer):
        net = gn.Network([gn.Dense(9), scale(), dropout(0.3), gn.Tanh(), gn.Dense(3)], loss(), dtype="float64")
        net.fit(X, Y, optimizer(0.03), 4, 16, schedule=gn.CosineDecay())
        return np.c_[net.predict(X), net.trace(X, Y).gradients[0]]

    expected = run(gn.Scale, gn.Dropout, gn.SoftmaxCrossEntropy, gn.Adam)
    np.testing.assert_allclose(run(Gain, OwnDropout, OwnLoss, OwnAdam), expected, atol=1e-10)


def test_an_error_in_a_users_layer_reaches_the_caller():
    class Broken(Spy):
        def backward(self, x, dy):
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError) as caught:
        classifier(gn.Dense(4), Broken()).fit(X, Y)
    assert "layer 1 (Broken)" in caught.value.__notes__[0]


def test_ctrl_c_inside_a_users_layer_keeps_what_was_learned():
    class Impatient(Spy):
        def backward(self, x, dy):
            if len(self.batches) == 20:
                signal.raise_signal(signal.SIGINT)
            return dy

    net = classifier(gn.Dense(4), Impatient(), inputs=4)
    before = net.parameters.flat.copy()
    with pytest.raises(KeyboardInterrupt):
        net.fit(X, Y, epochs=100)
    assert not np.array_equal(net.parameters.flat, before)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_preview_shows_the_step_that_is_then_taken():
    net = classifier(dtype="float64")
    training = net.training(X, Y, gn.Adam(0.01), batch_size=16)
    for rate in (0.1, 0.2, 0.3, 0.4, 0.5):  # Across the end of an epoch.
        training.optimizer = gn.SGD(rate)
        training.set_dropout(rate)
        rows, trace = training.preview()
        np.testing.assert_array_equal(trace.inputs, X[rows])
        expected = net.parameters["0.weight"] - rate * trace.parameter_gradients["0.weight"]
        training.advance(1)
        np.testing.assert_allclose(net.parameters["0.weight"], expected)


def test_trace_and_statistics():
    net = gn.Network([gn.Dense(2, bias=False), gn.ReLU()], gn.MeanSquaredError(), inputs=1)
    net.parameters["0.weight"] = [[3, -1]]
    trace = net.trace([[2]], [[1, 1]])
    assert [output.tolist() for output in trace.outputs] == [[[6, -2]], [[6, 0]]]
    assert [gradient.tolist() for gradient in trace.gradients] == [[[5, 0]], [[5, -1]]]
    assert (trace.loss, trace.statistics()["dead"]) == (13, [0, 0.5])
    assert [entry["epoch"] for entry in net.fit([[2]], [[1, 1]], epochs=3, record=True).statistics] == [1, 2, 3]
    assert net.fit([[2]], [[1, 1]], epochs=3).statistics == []


def test_printing_shows_layers_shapes_and_the_count():
    assert "not yet known" in str(classifier())
    text = str(classifier(inputs=4))
    assert all(part in text for part in ["139 parameters", "Dense(17)", "Dropout(0.2)", "4 x 17"])
