"""The Network: layers and a loss, with the arrays that they need."""

import copy
import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from glassnet.compute.memory import Array
from glassnet.errors import InputError
from glassnet.nn import component
from glassnet.nn.activations import Sigmoid
from glassnet.nn.arrays import NamedArrays
from glassnet.nn.checking.differences import TOLERANCE
from glassnet.nn.checking.result import Check
from glassnet.nn.component import require_count, require_kind
from glassnet.nn.engine.evaluation import Evaluator, explain_overflow
from glassnet.nn.engine.examples import (
    Examples,
    as_inputs,
    check_examples,
    classifies,
    ready,
    require_codes,
    require_finite,
)
from glassnet.nn.history import History
from glassnet.nn.layers import MAX_WIDTH, Arrays, Layer, Residual, require_layers
from glassnet.nn.losses import BinaryCrossEntropy, Loss, MeanSquaredError
from glassnet.nn.nodes import Node, every
from glassnet.nn.optimizers import Adam, Optimizer
from glassnet.nn.options import Options
from glassnet.nn.slicing import Inheritance, LayerList, inherit
from glassnet.nn.stack import Stack
from glassnet.nn.trace import Trace, mean_gradients, trace
from glassnet.nn.training import Training
from glassnet.nn.updates import Experience
from glassnet.printing import html_table, text_table


class Network:
    """A stack of layers and a loss.

    Without `inputs`, the width comes from the first data that the network sees. The seed fixes the starting weights,
    the shuffling and the dropout; `seed=None` draws a fresh one. A network among the layers, such as
    `trained[:3]`, brings its own layers with a copy of their weights.

    >>> import glassnet as gn
    >>> net = gn.Network([gn.Dense(8), gn.Tanh(), gn.Dense(2)], loss=gn.SoftmaxCrossEntropy())
    >>> x, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> history = net.fit(x, y, optimizer=gn.Adam(0.05), epochs=200)
    >>> net.predict(x).argmax(axis=1).tolist()
    [0, 1, 1, 0]
    """

    _inherited: Inheritance | None = None  # Kept until the input width is known.

    def __init__(
        self,
        layers: Iterable["Layer | Network"],
        loss: Loss,
        seed: int | None = 0,
        inputs: int | None = None,
        dtype: DTypeLike = "float32",
    ) -> None:
        self._set_up(layers, loss, seed, inputs, dtype)
        if type(self._layers[-1]) is Sigmoid and isinstance(loss, BinaryCrossEntropy):
            raise InputError(
                f"{loss.label} turns scores into probabilities itself, so a last Sigmoid would squash them twice. "
                "End the network with its Dense layer: predict still gives probabilities."
            )

    def _set_up(self, layers: Any, loss: Loss, seed: int | None, inputs: int | None, dtype: DTypeLike) -> None:
        taken = inherit(layers if isinstance(layers, Iterable) else ())
        self._layers, self._inherited = (
            require_layers("layers", taken.layers),
            taken if taken.arrays or taken.states else None,
        )
        inputs = taken.inputs if inputs is None else inputs
        require_kind("loss", loss, Loss, "gn.MeanSquaredError()")
        if dtype not in ("float32", "float64", np.float32, np.float64, float):
            raise InputError(f'dtype must be "float32" or "float64", not {dtype!r}.')
        self._loss, self._dtype = loss, np.dtype(dtype)
        seed = secrets.randbits(63) if seed is None else require_count("seed", seed, 0, 2**63 - 1)
        self._stack: Stack | None = None
        self._evaluator: Evaluator | None = None
        self._experience, self._measured = Experience(seed), False
        if inputs is not None:
            self._stack, self._inherited = self._build(require_count("inputs", inputs)), None
            self._measured = bool(taken.arrays) and taken.measured and set(self._stack.fixed) <= set(taken.arrays)

    @overload
    def __getitem__(self, index: int) -> Layer: ...
    @overload
    def __getitem__(self, index: slice) -> "Network": ...
    def __getitem__(self, index: int | slice) -> "Layer | Network":
        """`net[:3]` is a network of those layers, with a copy of their weights. `net[3]` is one layer.

        A slice that stops short of the end predicts its last layer's output, and has the squared error as its loss.
        """
        if not isinstance(index, slice):
            return self._layers[index]
        places = range(len(self._layers))[index]
        if not places or places.step != 1:
            raise InputError(f"A slice must take one or more of the {len(self._layers)} layers, with none skipped.")
        loss = self._loss if places.stop == len(self._layers) else MeanSquaredError()
        part = object.__new__(Network)
        part._set_up(self.layers[index], loss, self.seed, None, self._dtype)
        return part

    @property
    def seed(self) -> int:
        return self._experience.seed

    @property
    def layers(self) -> tuple[Layer, ...]:
        layers = LayerList(self._layers)
        layers.network, layers.places = self, range(len(layers))
        return layers

    @property
    def nodes(self) -> list[Node]:
        """Each layer with its name and widths, and with the nodes inside it if it is a Residual."""
        return list(self._built().nodes)

    @property
    def measured(self) -> bool:
        """Whether a first `fit` has shown its rows to layers such as Standardize."""
        return self._measured

    @property
    def loss_function(self) -> Loss:
        return self._loss

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._dtype

    @property
    def inputs(self) -> int | None:
        return self._stack.widths[0] if self._stack else None

    @property
    def widths(self) -> list[int]:
        """The width going into each layer, and then the width coming out of the last."""
        return list(self._built().widths)

    @property
    def parameters(self) -> NamedArrays:
        """The live arrays that training moves, by layer and name: `parameters["0.weight"]`."""
        return self._built().parameters

    def fit(
        self,
        x: ArrayLike,
        y: ArrayLike,
        optimizer: Optimizer | None = None,
        epochs: int = 100,
        batch_size: int = 32,
        *,
        progress: Callable[[Training], None] | None = None,
        **options: Any,
    ) -> History:
        """Train, by default with Adam(0.001). A later call trains on, with the optimiser's memory if its kind is kept.

        `progress` is called about ten times a second, and after each measured epoch. The options are `validation`,
        `sample_weight`, `schedule`, `patience` and the others of `training`.
        """
        training = self.training(x, y, optimizer, epochs, batch_size, **options)
        while not training.finished:
            training.advance()
            if progress:
                progress(training)
        return training.history

    def training(
        self,
        x: ArrayLike,
        y: ArrayLike,
        optimizer: Optimizer | None = None,
        epochs: int = 100,
        batch_size: int = 32,
        *,
        validation: tuple[ArrayLike, ...] | None = None,
        sample_weight: ArrayLike | None = None,
        rows: ArrayLike | None = None,
        **options: Any,
    ) -> Training:
        """Set up a run that you advance yourself, a batch or an epoch at a time.

        validation: (x, y) or (x, y, weights), scored after each epoch with dropout off.
        sample_weight: how much each row counts. The loss is the weighted mean.
        rows: train on only these rows of x, without copying them.
        options: `schedule`, `patience`, `rate_factors`, `average`, `shuffle`, `remeasure`, `record` and `threads`,
            which `glassnet.nn.options.Options` explains.
        """
        optimizer = Adam(0.001) if optimizer is None else optimizer
        require_kind("optimizer", optimizer, Optimizer, "gn.Adam(0.001)")
        how = Options.of(epochs, batch_size, options)
        stack, data = self._examples(x, y, sample_weight, rows)
        for name in how.rate_factors or {}:
            if name not in stack.parameters:
                raise InputError(f'There is no parameter "{name}". There are: {", ".join(stack.parameters)}.')
        if stack.mixes_rows and min(how.batch_size, len(data.rows)) < 2:
            raise InputError("Batch normalisation needs batches of at least 2 rows: one row has no variance.")
        held_out = None if validation is None else _validation_examples(stack, validation)
        if not self._measured:
            stack.measure(data.x, data.rows)
        converted = ready(stack, data), held_out and ready(stack, held_out)
        self._stack, self._measured = stack, True
        return Training(stack, self._evaluating(), self._experience, data.x, *converted, optimizer, how)

    def predict(self, x: ArrayLike, threads: int | None = None) -> Array:
        """(rows, outputs): probabilities for a classifying loss, else the last layer's output."""
        return self._outputs(x, False, threads)

    def scores(self, x: ArrayLike, threads: int | None = None) -> Array:
        """The last layer's output, before any softmax or sigmoid."""
        return self._outputs(x, True, threads)

    def outputs(self, x: ArrayLike) -> list[Array]:
        """Each layer's output, in float64 and with dropout off.

        Before the first `fit`, Standardize and BatchNorm go by these rows, so this is what training will start from.
        """
        inputs = self._inputs(x).astype(np.float64)
        stack, fresh = copy.deepcopy(self._built()), not self._measured and len(inputs) > 1
        require_finite("x", inputs)
        require_codes(stack, inputs)
        if fresh:
            stack.measure(inputs, np.arange(len(inputs)))
        return [inputs := np.asarray(stack.apply(node, inputs, fresh), np.float64) for node in stack.nodes]

    def _outputs(self, x: ArrayLike, raw: bool, threads: int | None) -> Array:
        inputs = self._inputs(x)
        return (self._evaluator or self._evaluating()).predict(inputs, raw, threads)

    def _inputs(self, x: ArrayLike) -> Array:
        inputs = as_inputs(x, self.inputs)
        if self._stack is None:
            require_finite("x", inputs)
            self._stack = self._build(inputs.shape[1])
        _require_sound(self._stack)
        return inputs

    def loss(self, x: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The mean loss, with dropout off."""
        self._stack, data = self._examples(x, y, sample_weight)
        return self._score(ready(self._stack, data), counting=False)[0]

    def accuracy(self, x: ArrayLike, y: ArrayLike) -> float:
        """The share of the rows whose likeliest class is right, or of the yes-or-no answers that are."""
        self._stack, data = self._examples(x, y, None)
        if not classifies(self._stack, data):
            raise InputError(f"Accuracy needs classes, but the loss is {self._loss.label} and y is not one-hot.")
        return self._score(ready(self._stack, data), counting=True)[1]

    def _score(self, data: Examples, counting: bool) -> tuple[float, float]:
        loss, accuracy = self._evaluating().score(data, counting)
        if not np.isfinite(loss):
            raise explain_overflow(self._built(), lambda: self._evaluating().loss(data))
        return loss, accuracy

    def gradients(self, x: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Arrays:
        """The gradient of `loss` by backpropagation, with the same keys and shapes as `parameters`."""
        self._stack, data = self._examples(x, y, sample_weight)
        return mean_gradients(self._stack, ready(self._stack, data))

    def trace(self, x: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, dropout: bool = False) -> Trace:
        """Every layer's output and incoming gradient for these rows, as plain arrays.

        With `dropout`, the layers act as in training: Dropout silences, and BatchNorm uses these rows' statistics.
        """
        self._stack, data = self._examples(x, y, sample_weight)
        return trace(self._stack, ready(self._stack, data), data.x, dropout)

    def check(
        self, x: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, *, tolerance: float = TOLERANCE
    ) -> Check:
        """Compare backpropagation with finite differences. The result is true if they agree, and prints as a table.

        `tolerance` is how far apart the two may be, as a share of an array's largest gradient.
        """
        from glassnet.nn.checking.backpropagation import check_network

        self._stack, data = self._examples(x, y, sample_weight, sound=False)
        return check_network(self._stack, data, tolerance)

    def save(self, path: str | Path) -> None:
        """Write a model file, which `gn.load` opens."""
        from glassnet.model.file import save_network

        save_network(self, path)

    def to_onnx(self, path: str | Path) -> None:
        """Write the network as ONNX. Needs the `onnx` extra."""
        from glassnet.export import write_onnx

        write_onnx(self, path)

    def arrays(self) -> Arrays:
        """The live parameters, BatchNorm's running values, and what layers such as Standardize measured."""
        return self._built().arrays()

    def arrays_of(self, place: int | str) -> Arrays:
        """One layer's arrays, by the names that its methods use."""
        return self._built().arrays_of(place)

    def describe(self) -> dict[str, Any]:
        """All but the arrays, as plain data."""
        return {
            "layers": [component.describe(layer) for layer in self._layers],
            "loss": component.describe(self._loss),
            "inputs": self._built().widths[0],
            "dtype": self._dtype.name,
            "seed": self.seed,
            "steps": self._experience.steps,
            "measured": self._measured,
        }

    @classmethod
    def restore(cls, description: Mapping[str, Any], arrays: Mapping[str, Array]) -> "Network":
        """The network that gave this `describe()` and these `arrays()`. Neither is trusted."""
        try:
            layers = [component.restore(Layer, layer) for layer in description["layers"]]
            network, loss = object.__new__(cls), component.restore(Loss, description["loss"])
            network._set_up(layers, loss, description["seed"], None, description["dtype"])
            for name, array in arrays.items():
                require_finite(name, array)
            network._stack = network._build(require_count("inputs", description["inputs"]), arrays)
            network._experience.steps = require_count("steps", description["steps"], 0, 2**62)
            network._measured = bool(description["measured"])
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"The network's description is damaged: {error}") from None
        return network

    def _build(self, inputs: int, saved: Mapping[str, Array] | None = None) -> Stack:
        require_count("The number of inputs", inputs, most=MAX_WIDTH)
        stack = Stack(self._layers, self._loss, inputs, self._dtype, self.seed, saved)
        if self._inherited:
            self._inherited.hand_to(stack)
        return stack

    def _built(self) -> Stack:
        if self._stack is None:
            raise InputError("This network does not know its input width yet. Give it inputs=, or show it some data.")
        return self._stack

    def _evaluating(self) -> Evaluator:
        self._evaluator = self._evaluator or Evaluator(self._built())
        return self._evaluator

    def _examples(
        self, x: ArrayLike, y: ArrayLike, weights: ArrayLike | None, rows: ArrayLike | None = None, sound: bool = True
    ) -> tuple[Stack, Examples]:
        """Nothing is kept here, so data that is refused does not fix the network's width."""
        inputs = as_inputs(x, self.inputs, y)
        stack = self._stack or self._build(inputs.shape[1])
        if sound:
            _require_sound(stack)
        return stack, check_examples(stack, inputs, y, weights, rows)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_evaluator": None}  # It holds addresses, which mean nothing in a copy.

    def _summary(self) -> tuple[str, list[list[str]]]:
        stack = self._stack
        rows = [["", "layer", "output", "parameters", "shapes"]]
        outputs = {node.name: node.outputs for node in every(stack.nodes if stack else [])}
        for name, layer in _named(self._layers):
            arrays = stack.parameters.of_layer(name) if stack else {}
            shapes = ", ".join(f"{key} {' x '.join(map(str, array.shape))}" for key, array in arrays.items())
            count = f"{sum(array.size for array in arrays.values()):,}" if arrays else ""
            label = type(layer).__name__ if isinstance(layer, Residual) else layer.label
            rows.append([name, "  " * name.count(".") + label, str(outputs.get(name, "?")), count, shapes])
        size = f"{stack.widths[0]} inputs, {stack.size:,} parameters" if stack else "inputs not yet known"
        return f"Network: {size}, {self._loss.label}, {self._dtype}", rows

    def __repr__(self) -> str:
        title, rows = self._summary()
        return text_table(title, rows)

    def _repr_html_(self) -> str:
        return html_table(*self._summary())


def _named(layers: Iterable[Layer], prefix: str = "") -> Iterator[tuple[str, Layer]]:
    for place, layer in enumerate(layers):
        yield f"{prefix}{place}", layer
        if isinstance(layer, Residual):
            yield from _named(layer.layers, f"{prefix}{place}.")


def _require_sound(stack: Stack) -> None:
    for _, fault in stack.faults():
        raise InputError(fault)


def _validation_examples(stack: Stack, validation: Any) -> Examples:
    if not isinstance(validation, tuple | list) or len(validation) not in (2, 3):
        raise InputError("validation must be (x, y) or (x, y, weights).")
    try:
        return check_examples(stack, as_inputs(validation[0], stack.widths[0]), *validation[1:])
    except InputError as error:
        raise InputError(f"In the validation rows: {error}") from None
