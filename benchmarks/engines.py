"""The same network in glassnet and in each peer, in float32, each set up to be as fast as it can be.

Each class trains afresh in `fit`, and `predict` then takes and gives NumPy arrays.
"""

import warnings
from itertools import pairwise

import numpy as np

from benchmarks.workloads import Work


class Glassnet:
    def __init__(self, work: Work, x, y):
        self.work, self.x, self.y = work, x, y

    def fit(self):
        import glassnet as gn

        work, layers = self.work, []
        for width in work.widths[1:-1]:
            layers += [gn.Dense(width), getattr(gn, work.activation)()]
            layers += [gn.Dropout(work.dropout)] if work.dropout else []
        self.net = gn.Network([*layers, gn.Dense(work.widths[-1])], getattr(gn, work.loss)())
        self.net.fit(self.x, self.y, getattr(gn, work.optimizer)(work.rate), work.epochs, work.batch)
        self.predict = self.net.predict


class OnnxRuntime(Glassnet):
    """It cannot train, so it runs plain Gemm and Relu nodes with glassnet's weights."""

    def fit(self):
        import onnxruntime
        from onnx import TensorProto, helper, numpy_helper

        from glassnet.compute.team import available_threads

        super().fit()
        nodes, value = [], "x"
        for place, layer in enumerate(self.net.layers):
            if kind := {"Dense": "Gemm", "ReLU": "Relu"}.get(type(layer).__name__):
                weights = [f"{place}.weight", f"{place}.bias"] if kind == "Gemm" else []
                nodes.append(helper.make_node(kind, [value, *weights], [value := f"value{place}"]))
        nodes.append(helper.make_node("Softmax", [value], ["y"]))
        x, y = ([helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, None])] for name in "xy")
        arrays = [numpy_helper.from_array(array, name) for name, array in self.net.parameters.items()]
        graph = helper.make_graph(nodes, "network", x, y, arrays)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = available_threads()
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
        self.predict = lambda x: session.run(None, {"x": x})[0]


class ScikitLearn(Glassnet):
    """Where it lacks an activation, a loss, an optimiser or dropout, it does the nearest, cheaper thing."""

    def fit(self):
        from sklearn.neural_network import MLPClassifier, MLPRegressor

        work = self.work
        classify = work.loss.endswith("CrossEntropy")
        model = (MLPClassifier if classify else MLPRegressor)(
            hidden_layer_sizes=work.widths[1:-1],
            activation={"Tanh": "tanh", "Sigmoid": "logistic"}.get(work.activation, "relu"),
            solver="sgd" if work.optimizer == "SGD" else "adam",
            momentum=0,
            nesterovs_momentum=False,
            alpha=0,
            batch_size=work.batch,
            learning_rate_init=work.rate,
            max_iter=work.epochs,
            n_iter_no_change=work.epochs,
            random_state=0,
        )
        with warnings.catch_warnings(action="ignore"):
            model.fit(self.x, self.y)
        self.predict = model.predict_proba if classify else model.predict


class PyTorch(Glassnet):
    def fit(self):
        import torch
        from torch import nn

        torch.set_flush_denormal(True)
        work, layers = self.work, []
        for inputs, width in pairwise(work.widths[:-1]):
            layers += [nn.Linear(inputs, width), getattr(nn, work.activation)()]
            layers += [nn.Dropout(work.dropout)] if work.dropout else []
        net = nn.Sequential(*layers, nn.Linear(*work.widths[-2:]))
        losses = {"Softmax": nn.CrossEntropyLoss, "BinaryC": nn.BCEWithLogitsLoss, "MeanSqu": nn.MSELoss}
        loss = losses.get(work.loss[:7], nn.HuberLoss)()
        kind = getattr(torch.optim, {"AdaGrad": "Adagrad", "RMSProp": "RMSprop"}.get(work.optimizer, work.optimizer))
        optimizer = kind(net.parameters(), work.rate, **{"foreach" if work.optimizer == "RMSProp" else "fused": True})
        x, y = torch.from_numpy(self.x), torch.from_numpy(self.y)
        for _ in range(work.epochs):
            for rows in torch.randperm(work.rows).split(work.batch):
                optimizer.zero_grad()
                loss(net(x[rows]), y[rows]).backward()
                optimizer.step()
        net.eval()
        self.predict = torch.inference_mode()(lambda x: net(torch.from_numpy(x)).softmax(1).numpy())


class Jax:
    """The whole run, shuffling included, is one compiled program."""

    def __init__(self, work: Work, x, y):
        import jax
        import optax

        self.work, self.x, self.y = work, jax.numpy.asarray(x), jax.numpy.asarray(y)
        activation = {
            "GELU": lambda h: jax.nn.gelu(h, approximate=False),
            "LeakyReLU": jax.nn.leaky_relu,
            "PReLU": jax.nn.leaky_relu,
        }.get(work.activation) or getattr(jax.nn, work.activation.lower())
        loss = {
            "SoftmaxCrossEntropy": optax.softmax_cross_entropy_with_integer_labels,
            "BinaryCrossEntropy": optax.sigmoid_binary_cross_entropy,
            "MeanSquaredError": optax.squared_error,
            "Huber": optax.huber_loss,
        }[work.loss]
        start = {"initial_accumulator_value": 1e-8} if work.optimizer == "AdaGrad" else {}
        optimizer = getattr(optax, work.optimizer.lower())(work.rate, **start)
        shape = work.rows // work.batch, work.batch

        def scores(layers, h, masks=()):
            for place, (weight, bias) in enumerate(layers[:-1]):
                h = activation(h @ weight + bias)
                h = h * masks[place] / (1 - work.dropout) if masks else h
            return h @ layers[-1][0] + layers[-1][1]

        def train(layers, x, y):
            def step(carried, batch):
                (layers, memory), (rows, masks) = carried, batch
                gradients = jax.grad(lambda layers: loss(scores(layers, x[rows], masks), y[rows]).mean())(layers)
                changes, memory = optimizer.update(gradients, memory, layers)
                return (optax.apply_updates(layers, changes), memory), None

            def epoch(carried, key):
                keys = jax.random.split(key, len(work.widths))
                order = jax.random.permutation(keys[-1], work.rows).reshape(shape)
                hidden = enumerate(work.widths[1:-1] if work.dropout else [])
                masks = [jax.random.bernoulli(keys[i], 1 - work.dropout, (*shape, width)) for i, width in hidden]
                return jax.lax.scan(step, carried, (order, masks))

            keys = jax.random.split(jax.random.key(0), work.epochs)
            return jax.lax.scan(epoch, (layers, optimizer.init(layers)), keys)[0][0]

        self._train, self._wait = jax.jit(train), jax.block_until_ready
        self._predict = jax.jit(lambda layers, x: jax.nn.softmax(scores(layers, x)))

    def fit(self):
        rng = np.random.default_rng(0)
        start = [
            ((2 / inputs) ** 0.5 * rng.standard_normal((inputs, width), np.float32), np.zeros(width, np.float32))
            for inputs, width in pairwise(self.work.widths)
        ]
        self.layers = self._wait(self._train(start, self.x, self.y))

    def predict(self, x):
        return np.asarray(self._predict(self.layers, x))


ENGINES = {
    "glassnet": Glassnet,
    "JAX": Jax,
    "PyTorch": PyTorch,
    "scikit-learn": ScikitLearn,
    "ONNX Runtime": OnnxRuntime,
}
