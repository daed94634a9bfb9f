"""Lesson two: what a gradient means, on one 2 x 3 matrix of weights."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

import glassnet as gn

WEIGHTS = [[-0.68065703, 1.19968356, 0.7072641], [-0.06380419, 2.14776974, 0.44823901]]
X = [[0.6, 0.9]]
TARGET = [[0, 0, 1]]
RATE = 0.5


@dataclass(frozen=True)
class GradientLesson:
    scores: NDArray[np.float64]
    probabilities: NDArray[np.float64]
    loss: float
    numerical: NDArray[np.float64]
    backprop: NDArray[np.float64]
    descent: list[tuple[float, float]]  # After each step: the loss, and the probability of the right class.


def run(steps: int = 8) -> GradientLesson:
    net = gn.Network([gn.Dense(3, bias=False)], loss=gn.SoftmaxCrossEntropy(), inputs=2, dtype="float64")
    weights = net.parameters["0.weight"]  # A live array: changing it changes the network.
    weights[:] = WEIGHTS

    scores, probabilities, loss = net.scores(X)[0], net.predict(X)[0], net.loss(X, TARGET)
    numerical = gn.numerical_gradient(lambda _: net.loss(X, TARGET), weights)
    backprop = net.gradients(X, TARGET)["0.weight"]

    descent = []
    for _ in range(steps):
        weights -= RATE * net.gradients(X, TARGET)["0.weight"]
        descent.append((net.loss(X, TARGET), float(net.predict(X)[0, 2])))
    return GradientLesson(scores, probabilities, loss, numerical, backprop, descent)
