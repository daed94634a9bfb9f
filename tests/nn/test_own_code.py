"""A student's code works as it is written, or is refused with the right form."""

import copy
import dataclasses
import pickle
import re
from functools import partial

import numpy as np
import pytest

import glassnet as gn

RNG = np.random.default_rng(0)
X = RNG.standard_normal((60, 4))
Y = (X[:, 0] > 0) + 1 * (X[:, 1] > 0)


def network(*layers, loss=None, dtype="float64"):
    return gn.Network([*layers, gn.Dense(3)], loss or gn.SoftmaxCrossEntropy(), dtype=dtype)


def trained(net, optimizer=None, y=Y, epochs=3, **options):
    net.fit(X, y, optimizer or gn.SGD(0.1), epochs, 16, **options)
    return net.predict(X)


def variant(base, **methods):
    return type("Mine", (base,), methods)


class Affine(gn.Layer):
    def __init__(self, width=5):
        self.width = width

    def start(self, inputs, rng):
        return dict(zip("Wb", gn.Dense(self.width).start(inputs, rng).values(), strict=True))

    def forward(self, x, W, b):
        return x @ W + b

    def backward(self, x, dy, W, b):
        return dy @ W.T

    def gradients(self, x, dy, W, b):
        return {"W": x.T @ dy, "b": dy.sum(axis=0)}


class Keeping(Affine):
    def backward(self, x, dy, W, b):
        self.dW, self.db = x.T @ dy, dy.sum(axis=0)
        return dy @ W.T

    def gradients(self, x, dy, W, b):
        return {"W": self.dW, "b": self.db}


class Textbook(Affine):
    def forward(self, x, W, b):
        self.x, self.W = x, W
        return x @ W + b

    def backward(self, dout):
        self.grads = {"W": self.x.T @ dout, "b": dout.sum(axis=0)}
        return dout @ self.W.T

    def gradients(self):
        return self.grads


class Masked(Keeping):
    """A constant in self, of the same shape as the gradient that is kept there."""

    def start(self, inputs, rng):
        self.mask = np.ones((inputs, self.width))
        return super().start(inputs, rng)

    def forward(self, x, W, b):
        return x @ (W * self.mask) + b


class Relu(gn.Layer):
    def forward(self, x):
        self.mask = x <= 0
        x[self.mask] = 0
        return x

    def backward(self, dout):
        dout[self.mask] = 0
        return dout


@pytest.mark.parametrize("kind", [Affine, Keeping, Textbook, Masked, variant(Affine, backward=gn.Layer.backward)])
def test_a_first_layer_that_keeps_things_in_self_trains_like_dense(kind):
    net = network(kind(), Relu())
    assert (check := net.check(X, Y)), check
    np.testing.assert_allclose(trained(net, validation=(X, Y)), trained(network(gn.Dense(5), gn.ReLU())))


def test_one_object_can_stand_in_two_places_and_inside_a_block():
    def layers(dense, relu):
        return dense, relu, gn.Residual([dense, relu]), dense, relu

    np.testing.assert_allclose(
        trained(network(*layers(Textbook(), Relu()))), trained(network(*layers(gn.Dense(5), gn.ReLU())))
    )


class InSelf(gn.Layer):
    def __init__(self):
        self.W, self.dW = np.eye(4), None

    def forward(self, x):
        return x @ self.W

    def backward(self, x, dy):
        self.dW = 999
        return dy @ self.W.T


def _lazy(self, x):
    self.W = np.eye(4) if self.W is None else self.W
    return x @ self.W


def _steps(self, x, dy):
    dx = dy @ self.W.T
    self.W -= 0.1 * x.T @ dy
    return dx


def _plain(self, x, dy):
    return dy @ self.W.T


HIDDEN_WEIGHTS = {
    "dW = 999": {},
    "another name": {"backward": lambda s, x, dy: setattr(s, "change", x.T @ dy) or dy @ s.W.T},
    "made in forward": {"__init__": lambda s: setattr(s, "W", None), "forward": _lazy},
    "steps by itself": {"backward": _steps},
    "only in gradients": {"backward": _plain, "gradients": lambda s, x, dy: {"W": x.T @ dy}},
    "a copy of the start": {
        "start": lambda s, inputs, rng: {"W": s.W},
        "backward": _plain,
        "gradients": lambda s, x, dy: {"W": x.T @ dy},
    },
    "beside a parameter": {
        "start": lambda s, inputs, rng: {"b": np.zeros(4)},
        "forward": lambda s, x, b: x @ s.W + b,
        "gradients": lambda s, x, dy: {"b": dy.sum(axis=0)},
    },
}


@pytest.mark.parametrize("way", HIDDEN_WEIGHTS)
def test_weights_that_the_network_cannot_see_are_refused(way):
    net = network(gn.Dense(4), variant(InSelf, **HIDDEN_WEIGHTS[way])())
    check = net.check(X, Y)
    assert (bool(check), check.faulty) == (False, [1])
    assert "forward(self, x, W)" in check.headline
    with pytest.raises(gn.InputError, match=r"layer 1 \(Mine\).*forward\(self, x, W\)"):
        trained(net)


def test_a_constant_in_self_is_no_fault():
    net = network(gn.Dense(4), variant(InSelf, backward=lambda s, x, dy: setattr(s, "dy", dy) or dy @ s.W.T)())
    assert net.check(X, Y)
    np.testing.assert_allclose(trained(net), trained(network(gn.Dense(4))))


class Normalise(gn.Layer):
    def start(self, inputs, rng):
        self.mean, self.variance = np.zeros(inputs), np.ones(inputs)
        return {"gain": np.ones(inputs), "bias": np.zeros(inputs)}

    def forward(self, x, gain, bias, training):
        mean, variance = (x.mean(0), x.var(0)) if training else (self.mean, self.variance)
        if training:
            self.mean, self.variance = 0.9 * self.mean + 0.1 * mean, 0.9 * self.variance + 0.1 * x.var(0, ddof=1)
        self.scale = (variance + 1e-5) ** -0.5
        self.z = (x - mean) * self.scale
        return self.z * gain + bias

    def backward(self, x, dy, gain):
        if self.training:
            dy = dy - dy.mean(0) - self.z * (dy * self.z).mean(0)
        return dy * gain * self.scale

    def gradients(self, x, dy):
        return {"gain": (dy * self.z).sum(0), "bias": dy.sum(0)}


NORMALISERS = {
    "an argument": Normalise,
    "self.training": variant(
        Normalise, forward=lambda s, x, gain, bias: Normalise.forward(s, x, gain, bias, s.training)
    ),
    "train_flg": variant(
        Normalise, forward=lambda s, x, gain, bias, train_flg=False: Normalise.forward(s, x, gain, bias, train_flg)
    ),
    "running and remember": variant(gn.BatchNorm),
}


@pytest.mark.parametrize("way", NORMALISERS)
def test_a_students_batch_normalisation_trains_and_predicts_like_the_built_in_one(way):
    own, built_in = (network(gn.Dense(5), norm, gn.Tanh()) for norm in (NORMALISERS[way](), gn.BatchNorm()))
    assert (check := own.check(X, Y)), check
    own.training(X, Y).preview(), own.trace(X, Y, dropout=True), own.outputs(X)
    options = {"epochs": 50, "validation": (X, Y[::-1]), "patience": 3}
    np.testing.assert_allclose(trained(own, **options), trained(built_in, **options), atol=1e-9)
    np.testing.assert_allclose([own.predict(row)[0] for row in X], built_in.predict(X), atol=1e-9)
    np.testing.assert_allclose(own[1:].predict(own[:1].predict(X)), built_in.predict(X), atol=1e-9)


@pytest.mark.parametrize(
    ("forward", "words"),
    [
        (lambda s, x: (x - x.mean(0)) / (x.std(0) + 1e-5), "mixes rows"),
        (lambda s, x: np.exp(x) / np.exp(x).sum(), "mixes rows"),
        (lambda s, x: x / abs(x).max(), "mixes rows"),
        (lambda s, x: x * (np.random.default_rng().random(x.shape) < 0.5), "another prediction each time"),
    ],
)
def test_a_prediction_that_depends_on_other_rows_or_on_chance_is_caught(forward, words):
    net = network(gn.Dense(5), variant(Relu, forward=forward)())
    assert net.check(X, Y).faulty == [1]
    for call in (lambda: trained(net), lambda: net.predict(X)):
        with pytest.raises(gn.InputError, match=rf"{words}.*forward\(self, x, training\)"):
            call()


def test_a_backward_that_is_right_only_in_training_is_said_to_be():
    def backward(self, x, dy, gain):
        return (dy - dy.mean(0) - self.z * (dy * self.z).mean(0)) * gain * self.scale

    check = network(gn.Dense(5), variant(Normalise, backward=backward)()).check(X, Y)
    assert check and "net.gradients" in str(check)
    assert "net.gradients" not in str(network(gn.Dense(5), Normalise()).check(X, Y))


class Momentum(gn.Optimizer):
    def __init__(self, rate):
        self.rate, self.v = rate, None

    def update(self, w, g, t):
        self.v = g if self.v is None else 0.9 * self.v + g
        w -= self.rate * self.v
        return w


class ByShape(gn.Optimizer):
    def __init__(self, lr):
        self.lr, self.h = lr, {}

    def update(self, w, g, t):
        self.h.setdefault(w.shape, np.full_like(w, 1e-8))
        self.h[w.shape] += g * g
        return (w - self.lr * g / np.sqrt(self.h[w.shape]),)


@dataclasses.dataclass
class Counting(gn.Optimizer):
    rate: float
    m: float = 0
    v: float = 0
    steps: int = 0

    def update(self, w, g, t):
        self.steps, self.m, self.v = self.steps + 1, 0.9 * self.m + 0.1 * g, 0.999 * self.v + 0.001 * g * g
        return w - self.rate * self.m / (1 - 0.9**self.steps) / ((self.v / (1 - 0.999**self.steps)) ** 0.5 + 1e-8)


@pytest.mark.parametrize(
    ("own", "built_in"), [(Momentum, lambda rate: gn.SGD(rate, 0.9)), (ByShape, gn.AdaGrad), (Counting, gn.Adam)]
)
def test_an_optimiser_that_keeps_its_state_in_self_works(own, built_in):
    def run(kind):
        net, first = network(gn.Dense(4), gn.Tanh(), gn.Dense(4)), kind(0.05)
        trained(net, first), trained(net, first)
        return trained(pickle.loads(pickle.dumps(net)), kind(0.01)), trained(network(), first)

    np.testing.assert_allclose(run(own), run(built_in), atol=1e-9)


def test_an_optimisers_own_decay_of_its_rate_lasts_under_a_schedule():
    def update(self, w, g, t):
        self.rate /= 2
        return w - self.rate * g

    net = gn.Network([gn.Dense(1)], gn.Huber(), dtype="float64")  # The bias moves by the sum of the rates.
    net.fit([[0.0]], [1e3], variant(Momentum, update=update)(8), epochs=3, schedule=lambda done: 0.5)
    assert net.parameters["0.bias"].item() == 2 + 1 + 0.5
    with pytest.raises(gn.InputError, match=r"self\.rate"):
        trained(network(), ByShape(0.1), schedule=gn.CosineDecay())


def test_a_setting_that_is_changed_during_a_run_takes_effect():
    net, rule = gn.Network([gn.Dense(1)], gn.Huber(), dtype="float64"), Momentum(1)
    training = net.training([[0.0]], [1e3], rule)
    training.advance(1)
    rule.rate = 10
    training.advance(1)
    assert net.parameters["0.bias"].item() == 1 + 10 * 1.9


def _in_place(self, w, g, t):
    w -= self.rate * g


@pytest.mark.parametrize(
    ("methods", "words"),
    [
        ({"update": _in_place}, r"Mine.update returned nothing.*w -= .*return w"),
        ({"update": lambda s, params, grads: None}, r"Write update\(self, w, g, t\)"),
        ({"memory": {"v": 0}, "update": lambda s, w, g, t, v: w - g}, "Mine.update returned 1 value.*return w, v"),
        ({"update": lambda s, w, g, t: (w - g).sum()}, "Mine.update gave shape"),
        ({"update": lambda s, w, g, t: w - g / np.sqrt(g)}, "Mine.update gave NaN"),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_slip_in_an_optimiser_is_named_and_moves_no_weight(methods, words):
    net = network()
    before = net.predict(X)
    with pytest.raises(gn.InputError, match=words):
        trained(net, variant(Momentum, **methods)(0.1))
    np.testing.assert_array_equal(net.predict(X), before)


def with_gradients(change):
    return {"gradients": lambda s, x, dy, W, b: change(Affine.gradients(s, x, dy, W, b), x, dy)}


@pytest.mark.parametrize(
    ("methods", "words", "stops_fit"),
    [
        (
            with_gradients(lambda g, x, dy: g | {"b": dy.mean(0)}),
            "Mine.gradients.*60 times too small.*number of rows",
            False,
        ),
        (with_gradients(lambda g, x, dy: g | {"W": -g["W"]}), "Mine.gradients.*sign", False),
        (with_gradients(lambda g, x, dy: g | {"W": dy.T @ x}), "Mine.gradients.*transposed", False),
        (with_gradients(lambda g, x, dy: g | {"b": dy}), r"Mine.gradients.*sum over the rows is missing", True),
        (with_gradients(lambda g, x, dy: None), "Mine.gradients returned nothing.*`return`", True),
        (with_gradients(lambda g, x, dy: {"W": g["W"]}), 'Mine.gradients gave nothing for "b"', True),
        ({"gradients": gn.Layer.gradients}, "Mine.gradients is missing", True),
        ({"backward": lambda s, x, dy, W: dy @ W}, "Mine.backward.*W transposed", False),
        ({"backward": lambda s, x, dy, W: 0 * x + W.sum(1)}, "Mine.backward.*does not depend on dy", False),
        ({"backward": lambda s, x, dy: None}, "Mine.backward returned nothing.*`return`", True),
        ({"backward": lambda s, dout, cache: dout}, r"Write backward\(self, x, dy, W, b\)", True),
        ({"backward": lambda s, x, dy: dy * np.sqrt(x)}, "Mine.backward.*log or root", True),
        ({"forward": lambda s, x, W, b: np.log(x) @ W + b}, "Mine.forward gave NaN.*log or root", True),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_slip_in_a_layer_names_the_method_and_the_cause(methods, words, stops_fit):
    net = network(gn.Dense(5), Affine(), variant(Affine, **methods)(), Relu(), dtype="float32")
    check = net.check(X, Y)
    assert (bool(check), check.faulty) == (False, [2])
    assert re.search(words, check.headline), check.headline
    if stops_fit:
        before = copy.deepcopy(net.arrays())
        with pytest.raises(gn.InputError, match=words):
            trained(net)
        np.testing.assert_equal(net.arrays(), before)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_nan_from_one_layer_is_its_fault_wherever_it_shows_and_divergence_is_not():
    net = network(Affine(), variant(Relu, forward=lambda s, x: np.sqrt(x), backward=lambda s, dy: dy)(), Affine())
    for call in (lambda x, y: net.predict(x), net.loss, net.gradients, net.trace, net.accuracy):
        with pytest.raises(gn.InputError, match=r"layer 1 \(Mine\), Mine.forward gave NaN"):
            call(X, Y)
    with pytest.raises(gn.DivergedError, match="lower rate than 1000"):
        trained(network(Affine(), Affine(), loss=gn.MeanSquaredError()), gn.SGD(1000), X[:, :3], epochs=50)


@pytest.mark.parametrize(
    ("methods", "words"),
    [
        ({"forward": lambda s, x, W, b: None}, "Mine.forward returned nothing"),
        ({"forward": lambda s, x, W, b: (x, W)}, "Mine.forward returned a tuple"),
        ({"forward": lambda s, x, weights: x}, r"Write forward\(self, x, W, b\)"),
        ({"start": lambda s, inputs, rng: None}, "Mine.start must return its arrays by name"),
    ],
)
def test_a_layer_that_cannot_be_started_is_refused(methods, words):
    with pytest.raises(gn.InputError, match=words):
        trained(network(variant(Affine, **methods)()))


class CrossEntropy(gn.Loss):
    epsilon = 0

    def predict(self, scores):
        return gn.softmax(scores)

    def forward(self, scores, target):
        self.y = self.predict(scores)
        return -(target * np.log(self.y + self.epsilon)).sum(axis=1)

    def backward(self, scores, target):
        return self.y - target


def test_a_students_loss_trains_like_the_built_in_one():
    net = network(loss=CrossEntropy())
    np.testing.assert_allclose(trained(net, y=np.eye(3)[Y]), trained(network()))
    assert net.accuracy(X, np.eye(3)[Y]) == np.mean(net.predict(X).argmax(axis=1) == Y)
    with pytest.raises(gn.InputError, match=r"np.eye\(3\)\[y\]"):
        trained(net)


@pytest.mark.parametrize(
    ("methods", "words"),
    [
        ({"forward": lambda s, a, t: CrossEntropy.forward(s, a, t).mean()}, "Mine.forward gave one number.*each row"),
        ({"forward": lambda s, a, t: -t * np.log(gn.softmax(a))}, "Mine.forward.*sum over the outputs is missing"),
        ({"forward": lambda s, a, t: None}, "Mine.forward returned nothing"),
        ({"backward": lambda s, a, t: None}, "Mine.backward returned nothing"),
        ({"backward": lambda s: s.y}, r"Write backward\(self, scores, target\)"),
        ({"backward": lambda s, a, t: (s.y - t) / len(t)}, "Mine.backward.*60 times too small.*1/N too many"),
        ({"backward": lambda s, a, t: t - s.y}, "Mine.backward.*sign"),
        ({"backward": lambda s, a, t: 3 * (s.y - t)}, "Mine.backward.*number of columns"),
        ({"forward": lambda s, a, t: CrossEntropy.forward(s, a, t) + np.log(a[:, 0])}, "Mine.forward gave NaN"),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_slip_in_a_loss_is_named(methods, words):
    check = network(loss=variant(CrossEntropy, **methods)()).check(X, np.eye(3)[Y])
    assert not check
    assert re.search(words, check.headline), check.headline


@pytest.mark.parametrize("seed", range(10))
def test_the_textbooks_epsilon_is_named_and_a_tolerance_allows_it(seed):
    rng, t = np.random.default_rng(seed), np.eye(3)[Y[:20]]
    x, w, loss = X[:20], 1.5 * rng.standard_normal((4, 3)), variant(CrossEntropy, epsilon=1e-7)()
    net = gn.Network([gn.Dense(3, bias=False)], loss, inputs=4, dtype="float64")
    net.parameters["0.weight"] = w
    claim = x.T @ (gn.softmax(x @ w) - t) / 20
    for check in (
        partial(gn.check_gradient, lambda w: loss.forward(x @ w, t).mean(), w, claim),
        partial(net.check, x, t),
    ):
        strict = check(tolerance=1e-8)
        assert not strict
        assert re.search("close.*differ by.*epsilon", strict.headline), strict.headline
        advised = re.search(r"tolerance=(.+)\.$", strict.headline)
        assert check(tolerance=float(advised[1]) if advised else 0.9)
    assert not gn.check_gradient(lambda w: loss.forward(x @ w, t).mean(), w, 2 * claim, tolerance=0.1)


def test_a_network_wholly_in_numpy_is_checked_by_its_dictionary():
    parameters = {"W1": RNG.standard_normal((4, 4)), "b1": np.zeros(4, np.float32), "W2": RNG.standard_normal((4, 3))}
    before = copy.deepcopy(parameters)

    def loss(p):
        return gn.cross_entropy(gn.softmax(np.tanh(X @ p["W1"] + p["b1"]) @ p["W2"]), Y)

    hidden = np.tanh(X @ parameters["W1"])
    dscores = (gn.softmax(hidden @ parameters["W2"]) - np.eye(3)[Y]) / 60
    dhidden = dscores @ parameters["W2"].T * (1 - hidden**2)
    right = {"W1": X.T @ dhidden, "b1": dhidden.sum(0), "W2": hidden.T @ dscores}
    assert gn.check_gradient(loss, parameters, right)
    assert gn.check_gradient(lambda _: loss(parameters), parameters, right)
    for wrong, words in [
        ({"W2": 60 * right["W2"]}, "W2.*60 times too large.*1/N is missing"),
        ({"b1": right["b1"] / 60}, "b1.*60 times too small"),
        ({"b1": -right["b1"]}, "b1.*sign"),
        ({"W1": right["W1"].T}, "W1.*transposed"),
    ]:
        check = gn.check_gradient(loss, parameters, right | wrong)
        assert not check and re.search(words, check.headline), check.headline
    for claimed, words in [
        (right | {"b1": dhidden}, "b1.*sum over the rows"),
        (right | {"W2": right["W2"].T}, "W2.*transposed"),
        ({"dW1": right["W1"]}, "for each of"),
        (None, "`return`"),
    ]:
        with pytest.raises(gn.InputError, match=words):
            gn.check_gradient(loss, parameters, claimed)
    np.testing.assert_equal(parameters, before)


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        (lambda: gn.Dense(4, 25), r"write gn.Dense\(25\)"),
        (lambda: gn.Dense(25, 1), r"write gn.Dense\(1\)"),
        (lambda: gn.Dense(25, "relu"), r"\[gn.Dense\(25\), gn.ReLU\(\)\]"),
        (lambda: gn.Dense(25, activation="relu"), "a layer of its own"),
        (lambda: gn.Dense(100, deviation=0.01), r'Dense\(100, init="normal", deviation=0.01\)'),
        (lambda: gn.Dense(100, deviation=0.1), 'init="normal"'),
        (lambda: gn.LayerNorm(64), r"write gn.LayerNorm\(\)"),
        (lambda: gn.BatchNorm(64), "finds the width"),
        (lambda: gn.BatchNorm(momentum=0.99), r"momentum=0.01\)"),
        (lambda: gn.Dropout(p=0.5), "For p, use rate"),
        (lambda: gn.Residual(gn.Dense(4), gn.ReLU()), "one list"),
        (lambda: gn.Adam(lr=0.1), "For lr, use rate"),
        (lambda: gn.Adam(0.1, (0.9, 0.999)), "beta1=0.9, beta2=0.999"),
        (lambda: gn.AdaGrad(0.01, 0.1), "weight_decay by its name"),
        (lambda: gn.Network([gn.Dense(1), gn.Sigmoid()], gn.BinaryCrossEntropy()), "twice"),
        (lambda: network().fit(X, Y, validation_data=(X, Y)), "use validation"),
        (lambda: network(type("Mine", (), {"forward": None})()), r"class Mine\(gn.Layer\)"),
    ],
)
def test_another_librarys_habit_is_shown_the_right_form(typed, words):
    with pytest.raises(gn.InputError, match=words):
        typed()


def test_adam_takes_its_betas_in_the_usual_places_and_stored_settings_still_open():
    assert gn.Adam(0.001, 0.9, 0.999) == gn.Adam(0.001)
    assert dataclasses.replace(gn.Dense(3), width=4) == gn.Dense(4)
    net = gn.Network([gn.Dense(3)], gn.Huber(), inputs=4)
    description = net.describe()
    description["layers"][0] |= {"bias": 25, "deviation": 0.01}
    np.testing.assert_array_equal(gn.Network.restore(description, net.arrays()).predict(X), net.predict(X))
