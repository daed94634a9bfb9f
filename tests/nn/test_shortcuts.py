"""Training fuses passes, skips zeros and shares out layers. Each must give what the NumPy source gives."""

import dataclasses

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import glassnet as gn
from glassnet.nn.activations import Activation
from glassnet.nn.component import built_in
from glassnet.nn.engine.by_units import ByUnits
from glassnet.nn.engine.pacing import Pacer

OPTIMIZERS = [gn.SGD(0.05), gn.SGD(0.01, 0.9, weight_decay=0.1), gn.Adam(0.01, epsilon=0.01)]
WIDTHS = st.integers(1, 70) | st.sampled_from([128, 257, 300, 530])


def in_numpy(part):
    """A subclass is not compiled."""
    return type("InNumPy", (type(part),), {})(**dataclasses.asdict(part))


def layers_of(widths, activation, dropout):
    hidden = [[gn.Dense(width), activation(), *([gn.Dropout(dropout)] if dropout else [])] for width in widths[1:-1]]
    return [layer for block in hidden for layer in block] + [gn.Dense(widths[-1])]


def rows_of(count, inputs, outputs, sparse):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((count, inputs))
    if sparse:
        x[:, 3:] *= rng.random(x[:, 3:].shape) < 0.03
    return x, rng.standard_normal((count, outputs))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    widths=st.lists(WIDTHS, min_size=2, max_size=4),
    batch=st.sampled_from([1, 2, 3, 4, 7, 8, 20, 50, 140]),
    activation=st.sampled_from(list(built_in(Activation).values())),
    dropout=st.sampled_from([0, 0.3]),
    optimizer=st.sampled_from(OPTIMIZERS),
    sparse=st.booleans(),
)
@example([700, 600, 530, 2], 3, gn.PReLU, 0.3, OPTIMIZERS[1], False)
@example([300, 45, 3], 20, gn.GELU, 0.3, OPTIMIZERS[2], True)
def test_training_takes_the_steps_of_its_numpy_source(widths, batch, activation, dropout, optimizer, sparse):
    layers, (x, y) = layers_of(widths, activation, dropout), rows_of(2 * batch + 1, widths[0], widths[-1], sparse)
    plain = gn.Network(map(in_numpy, layers), gn.Huber(), dtype="float64")
    plain.fit(x, y, in_numpy(optimizer), 1, batch)
    for dtype, tolerance in [("float64", 1e-10), ("float32", 2e-3)]:
        net = gn.Network(layers, gn.Huber(), dtype=dtype)
        net.fit(x, y, optimizer, 1, batch)
        for name, expected in plain.parameters.items():
            np.testing.assert_allclose(net.parameters[name], expected, atol=tolerance * max(1, abs(expected).max()))


@pytest.mark.parametrize("optimizer", OPTIMIZERS, ids=repr)
@pytest.mark.parametrize(("widths", "batch"), [([1500, 900, 40, 70, 2], 3), ([9, 500, 900, 30], 12)])
def test_threads_that_share_out_the_units_give_the_same_bits(monkeypatch, widths, batch, optimizer):
    x, y = rows_of(5 * batch + 2, widths[0], widths[-1], False)

    def run(threads):
        monkeypatch.setattr(Pacer, "next", lambda self, most: (threads, min(most, 4)))
        net = gn.Network(layers_of(widths, gn.PReLU, 0.2), gn.Huber())
        training = net.training(x, y, optimizer, 2, batch)
        assert isinstance(training._sharing, ByUnits) and training._sharing.team(threads) == threads
        training.advance(7)
        training.set_dropout(0.5)
        training.advance(5)
        return training.history.train_loss, net.parameters.flat.tobytes()

    assert run(1) == run(2) == run(4)


@pytest.mark.parametrize("optimizer", OPTIMIZERS, ids=repr)
@pytest.mark.parametrize("sparse", [False, True])
def test_threads_that_share_out_the_rows_give_the_same_bits(monkeypatch, sparse, optimizer):
    x, y = rows_of(190, 61, 5, sparse)

    def run(threads):
        monkeypatch.setattr(Pacer, "next", lambda self, most: (threads, most))
        net = gn.Network(layers_of([61, 45, 90, 5], gn.GELU, 0.2), gn.Huber())
        return net.fit(x, y, optimizer, 2, 37).train_loss, net.parameters.flat.tobytes()

    assert run(1) == run(2) == run(3)


def test_skipping_zeros_changes_no_bit_of_a_prediction():
    x, _ = rows_of(600, 150, 1, True)
    net = gn.Network([gn.NumberEmbedding(3), gn.Scale(), gn.Dense(45), gn.Tanh(), gn.Dense(2)], gn.Huber())
    assert net.training(x, x[:, :2])._plan.sparse["2"] > 140
    np.testing.assert_array_equal(net.predict(x), np.vstack([net.predict(row) for row in x]))


def test_sgd_keeps_a_velocity_only_with_momentum():
    x, y = rows_of(8, 3, 1, False)
    training = gn.Network([gn.Dense(1)], gn.Huber()).training(x, y, gn.SGD(0.1))
    training.advance(2)
    assert training.optimizer_state == (2, {})
    training.optimizer = gn.SGD(0.1, 0.9)
    _, trace = training.preview()
    training.advance(1)
    velocity = training.optimizer_state[1]["velocity"]
    np.testing.assert_allclose(velocity["0.weight"], trace.parameter_gradients["0.weight"], rtol=1e-6)
