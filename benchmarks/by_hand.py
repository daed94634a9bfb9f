"""A student's 64-64-64-10 network: as a plain NumPy script, and with the same formulas as parts of glassnet."""

from itertools import pairwise

import numpy as np

import glassnet as gn

WIDTHS, RATE = (64, 64, 64, 10), 0.05


def softmax(scores):
    powers = np.exp(scores - scores.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def script(x, y, epochs, batch):
    rng, targets = np.random.default_rng(0), np.eye(10, dtype=x.dtype)[y]
    weights = [((2 / a) ** 0.5 * rng.standard_normal((a, b))).astype(x.dtype) for a, b in pairwise(WIDTHS)]
    biases, losses = [np.zeros(width, x.dtype) for width in WIDTHS[1:]], []
    for _ in range(epochs):
        for rows in rng.permutation(len(x)).reshape(-1, batch):
            values, t = [x[rows]], targets[rows]
            for w, b in zip(weights[:-1], biases[:-1], strict=True):
                values.append(np.maximum(values[-1] @ w + b, 0))
            p = softmax(values[-1] @ weights[-1] + biases[-1])
            losses.append(-(t * np.log(p + 1e-7)).sum(axis=1).mean())
            dy = (p - t) / batch
            for place in reversed(range(len(weights))):
                dw, db = values[place].T @ dy, dy.sum(axis=0)
                if place:
                    dy = dy @ weights[place].T * (values[place] > 0)
                weights[place] -= RATE * dw
                biases[place] -= RATE * db


class Affine(gn.Layer):
    def __init__(self, width):
        self.width = width

    def start(self, inputs, rng):
        return {"w": (2 / inputs) ** 0.5 * rng.standard_normal((inputs, self.width)), "b": np.zeros(self.width)}

    def forward(self, x, w, b):
        return x @ w + b

    def backward(self, x, dy, w, b):
        return dy @ w.T

    def gradients(self, x, dy, w, b):
        return {"w": x.T @ dy, "b": dy.sum(axis=0)}


class Relu(gn.Layer):
    def forward(self, x):
        return np.maximum(x, 0)

    def backward(self, x, dy):
        return dy * (x > 0)


class CrossEntropy(gn.Loss):
    def forward(self, scores, target):
        self.p = softmax(scores)
        return -(target * np.log(self.p + 1e-7)).sum(axis=1)

    def backward(self, scores, target):
        return self.p - target


class Descent(gn.Optimizer):
    rate = RATE

    def update(self, w, g, t):
        w -= self.rate * g
        return w


def _network(loss, dtype):
    return gn.Network([part for width in WIDTHS[1:] for part in (Relu(), Affine(width))][1:], loss, dtype=dtype)


def own_layers(x, y, epochs, batch):
    _network(gn.SoftmaxCrossEntropy(), x.dtype).fit(x, y, gn.SGD(RATE), epochs, batch)


def all_own(x, y, epochs, batch):
    _network(CrossEntropy(), x.dtype).fit(x, np.eye(10)[y], Descent(), epochs, batch)
