"""The textbook again, written apart from glassnet: forward passes only, on complex numbers.

A complex step, Im f(x + ih) / h, gives a derivative that is exact to rounding and owes nothing to any backward pass.
"""

import numpy as np
from scipy import special

STEP = 1e-30


def layer_norm(layer, x, gain, bias):
    centred = x - x.mean(1)[:, None]
    return gain * centred / np.sqrt((centred * centred).mean(1)[:, None] + layer.epsilon) + bias


def number_embedding(layer, x, weight, middle, steepness):
    numbers = x[:, : layer.columns]
    ramps = (numbers[:, None, :] - middle) * steepness
    ramps = np.where(abs(ramps.real) < 0.5, ramps, np.sign(ramps.real) / 2)
    curves = np.einsum("nkf,ckf->ncf", ramps, weight.reshape(-1, *middle.shape))
    return np.concatenate([numbers, curves.reshape(len(x), -1), x[:, layer.columns :]], axis=1)


def leaky(x, slope):
    return x * (x.real > 0) + slope * x * (x.real <= 0)


def batch_norm(layer, x, gain, bias, mean, variance):
    return (x - mean) / np.sqrt(variance + layer.epsilon) * gain + bias


LAYERS = {
    "BatchNorm": batch_norm,
    "Embedding": lambda layer, x, weight: (np.eye(layer.count)[x.real.astype(int)] @ weight).reshape(len(x), -1),
    "Dense": lambda layer, x, weight, bias=0: np.einsum("ni,io->no", x, weight) + bias,
    "Dropout": lambda layer, x: x,
    "GELU": lambda layer, x: x * (1 + special.erf(x / 2**0.5)) / 2,
    "LayerNorm": layer_norm,
    "LeakyReLU": lambda layer, x: leaky(x, layer.slope),
    "NumberEmbedding": number_embedding,
    "PReLU": lambda layer, x, slope: leaky(x, slope),
    "ReLU": lambda layer, x: leaky(x, 0),
    "Scale": lambda layer, x, gain: gain * x,
    "SiLU": lambda layer, x: x / (1 + np.exp(-x)),
    "Sigmoid": lambda layer, x: 1 / (1 + np.exp(-x)),
    "Standardize": lambda layer, x, mean, deviation: (x - mean) / deviation,
    "Tanh": lambda layer, x: np.sinh(x) / np.cosh(x),
}


def softmax_cross_entropy(loss, scores, target):
    target = target * (1 - loss.smoothing) + loss.smoothing / target.shape[1]
    return -(target * np.log(np.exp(scores) / np.exp(scores).sum(1)[:, None])).sum(1)


def binary_cross_entropy(loss, scores, target):
    return (target * np.log(1 + np.exp(-scores)) + (1 - target) * np.log(1 + np.exp(scores))).mean(1)


def huber(loss, scores, target):
    size = (scores - target) * np.sign((scores - target).real)
    return np.where(size.real <= loss.delta, size * size / 2, loss.delta * size - loss.delta**2 / 2).mean(1)


def poisson(loss, scores, target):
    mean = np.exp(scores)
    return (special.xlogy(target, target) - target * np.log(mean) - target + mean).mean(1)


def tweedie(loss, scores, target):
    mean, p = np.exp(scores), loss.power
    return (
        target ** (2 - p) / ((1 - p) * (2 - p)) - target * mean ** (1 - p) / (1 - p) + mean ** (2 - p) / (2 - p)
    ).mean(1)


def quantile(loss, scores, target):
    return ((target - scores) * (loss.level - ((target - scores).real < 0))).mean(1)


LOSSES = {
    "Poisson": poisson,
    "Quantile": quantile,
    "Tweedie": tweedie,
    "BinaryCrossEntropy": binary_cross_entropy,
    "Huber": huber,
    "MeanSquaredError": lambda loss, scores, target: ((scores - target) * (scores - target)).mean(1),
    "SoftmaxCrossEntropy": softmax_cross_entropy,
}


def through(layers, x, arrays, seen, prefix=""):
    for place, layer in enumerate(layers):
        name, kind = f"{prefix}{place}", type(layer).__name__
        own = {key.rsplit(".", 1)[1]: array for key, array in arrays.items() if key.rsplit(".", 1)[0] == name}
        if kind == "BatchNorm" and seen is not None:
            seen[name] = layer, x.real
            own |= {"mean": x.mean(0), "variance": (x * x).mean(0) - x.mean(0) ** 2}
        x = (
            x + through(layer.layers, x, arrays, seen, f"{name}.")
            if kind == "Residual"
            else LAYERS[kind](layer, x, **own)
        )
    return x


def scores(net, x, arrays, seen=None):
    """With `seen`, as in training: it is filled with each BatchNorm and its input."""
    return through(net.layers, x, arrays, seen)


def train(net, batches, rate):
    """The network's arrays after a step of SGD on each (x, target), by the rules in PyTorch's documentation."""
    arrays, measure = arrays_of(net), LOSSES[type(net.loss_function).__name__]
    for x, target in batches:
        seen, gradients = {}, {name: np.zeros(array.shape) for name, array in net.parameters.items()}
        for name, gradient in gradients.items():
            for index in np.ndindex(gradient.shape):
                arrays[name][index] += 1j * STEP
                gradient[index] = measure(net.loss_function, scores(net, x, arrays, seen), target).mean().imag / STEP
                arrays[name][index] = arrays[name][index].real
        for name, gradient in gradients.items():
            arrays[name] -= rate * gradient
        for name, (layer, values) in seen.items():
            for key, new in [(f"{name}.mean", values.mean(0)), (f"{name}.variance", values.var(0, ddof=1))]:
                arrays[key] = (1 - layer.momentum) * arrays[key] + layer.momentum * new
    return {name: array.real for name, array in arrays.items()}


def arrays_of(net):
    return {name: array.astype(complex) for name, array in net.arrays().items()}


def loss(net, x, target, weights=None, arrays=None):
    rows = LOSSES[type(net.loss_function).__name__](net.loss_function, scores(net, x, arrays or arrays_of(net)), target)
    return np.average(rows, weights=weights)


def slope(net, x, target, name, direction, weights=None):
    """The derivative of the loss along a direction in one parameter."""
    arrays = arrays_of(net)
    arrays[name] += 1j * STEP * direction
    return loss(net, x, target, weights, arrays).imag / STEP


def descend(optimizer, w, gradient, steps):
    """The weights after some steps, by the rules in PyTorch's documentation."""
    o, first, second = optimizer, np.zeros_like(w), np.zeros_like(w)
    for t in range(1, steps + 1):
        g = gradient(w)
        match type(o).__name__:
            case "SGD":
                change = first = o.momentum * first + g
            case "AdaGrad":
                second = second + g**2
                change = g / (second + 1e-8) ** 0.5
            case "RMSProp":
                second = o.alpha * second + (1 - o.alpha) * g**2
                change = g / (second**0.5 + o.epsilon)
            case "Adam":
                first, second = first + (1 - o.beta1) * (g - first), second + (1 - o.beta2) * (g**2 - second)
                change = first / (1 - o.beta1**t) / (second**0.5 / (1 - o.beta2**t) ** 0.5 + o.epsilon)
        w = w - o.rate * (change + o.weight_decay * w)
    return w
