"""Lesson three: a network that reads handwritten digits."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

import glassnet as gn
from glassnet.examples import digits

SHAPE = (8, 8)
EPOCHS = 30
OPTIMIZER = gn.Adam(0.003)

Pictures = tuple[NDArray[np.float64], NDArray[np.intp]]


@dataclass(frozen=True)
class DigitsLesson:
    net: gn.Network
    history: gn.History
    test: Pictures
    guesses: NDArray[np.intp]  # One for each test picture.


def load() -> tuple[Pictures, Pictures]:
    """The pixels and the answers to train on, and those to test on: every fourth picture."""
    x, y = digits()
    held_out = np.arange(len(x)) % 4 == 3
    return (x[~held_out], y[~held_out]), (x[held_out], y[held_out])


def run(seed: int = 0) -> DigitsLesson:
    train, test = load()
    net = gn.Network(
        [
            gn.Dense(64),
            gn.BatchNorm(),
            gn.ReLU(),
            gn.Residual([gn.Dense(64), gn.BatchNorm(), gn.ReLU()]),
            gn.Dense(10),
        ],
        loss=gn.SoftmaxCrossEntropy(),
        seed=seed,
    )
    history = net.fit(*train, OPTIMIZER, EPOCHS, batch_size=32, schedule=gn.CosineDecay(), validation=test)
    return DigitsLesson(net, history, test, net.predict(test[0]).argmax(axis=1))
