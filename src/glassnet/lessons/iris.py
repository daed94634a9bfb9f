"""Lesson one: a network that tells three species of iris apart."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

import glassnet as gn
from glassnet.examples import IRIS

NEW_FLOWERS = [[5.0, 3.5, 1.0, 0.5], [5.5, 2.5, 4.0, 1.0], [7.0, 3.0, 6.0, 2.0], [6.6, 2.5, 1.5, 0.2]]

# The textbook's SGD takes 0.01 of the gradient of 8 rows' summed loss, which is 0.08 of the gradient of their mean.
OPTIMIZERS = {"adagrad": gn.AdaGrad(0.01), "sgd": gn.SGD(0.08)}


@dataclass(frozen=True)
class IrisLesson:
    net: gn.Network
    history: gn.History
    species: list[str]
    train_accuracy: float
    test_accuracy: float
    probabilities: NDArray[np.float32]  # One row for each of the NEW_FLOWERS.


def load() -> tuple[NDArray[np.float64], NDArray[np.intp], list[str]]:
    """Each flower's four measurements and class number, and the names of the classes."""
    cells = np.loadtxt(IRIS, dtype=str, delimiter=",", skiprows=1)
    species, labels = np.unique(cells[:, 4], return_inverse=True)
    return cells[:, :4].astype(np.float64), labels, species.tolist()


def run(optimizer: str = "adagrad", seed: int = 0) -> IrisLesson:
    x, labels, species = load()
    one_hot = np.eye(3)[labels]
    train, test = slice(0, None, 2), slice(1, None, 2)  # Even rows train, and odd rows test.

    net = gn.Network(
        [
            gn.Standardize(),  # Learns from the training rows alone, and scales every later flower the same way.
            gn.Dense(25, init="normal"),
            gn.ReLU(),
            gn.Dropout(0.5),
            gn.Dense(25, init="normal"),
            gn.ReLU(),
            gn.Dropout(0.5),
            gn.Dense(3, init="normal"),
        ],
        loss=gn.SoftmaxCrossEntropy(),
        seed=seed,
    )
    history = net.fit(
        x[train], one_hot[train], OPTIMIZERS[optimizer], epochs=1600, batch_size=8, validation=(x[test], one_hot[test])
    )

    accuracies = net.accuracy(x[train], labels[train]), net.accuracy(x[test], labels[test])
    return IrisLesson(net, history, species, *accuracies, net.predict(NEW_FLOWERS))
