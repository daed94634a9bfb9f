"""The Network: layers and a loss, with the arrays that they need."""

import secrets
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from glassnet.compute.memory import Array
from glassnet.errors import InputError
from glassnet.nn import component
from glassnet.nn.arrays import NamedArrays
from glassnet.nn.checking.backpropagation import check_network
from glassnet.nn.checking.result import Check
from glassnet.nn.component import require_count
from glassnet.nn.engine.evaluation import Evaluator, explain_overflow
from glassnet.nn.engine.examples import Examples, as_inputs, check_examples, ready, require_finite
from glassnet.nn.history import History
from glassnet.nn.layers import MAX_WIDTH, Arrays, Layer
from glassnet.nn.losses import Loss
from glassnet.nn.optimizers import Adam, Optimizer
from glassnet.nn.options import Options
from glassnet.nn.stack import Stack
from glassnet.nn.trace import Trace, mean_gradients, trace
from glassnet.nn.training import Training
from glassnet.nn.updates import Experience
from glassnet.printing import html_table, text_table

MAX_LAYERS = 1000


class Network:
    """A stack of layers and a loss.

    Without `inputs`, the width comes from the first data that the network sees. The seed fixes the starting weights,
    the shuffling and the dropout; `seed=None` draws a fresh one.

    >>> import glassnet as gn
    >>> net = gn.Network([gn.Dense(8), gn.Tanh(), gn.Dense(2)], loss=gn.SoftmaxCrossEntropy())
    >>> x, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> history = net.fit(x, y, optimizer=gn.Adam(0.05), epochs=200)
    >>> net.predict(x).argmax(axis=1).tolist()
    [0, 1, 1, 0]
    """

    def __init__(
        self,
        layers: Iterable[Layer],
        loss: Loss,
        seed: int | None = 0,
        inputs: int | None = None,
        dtype: DTypeLike = "float32",
    ) -> None:
        self._layers = tuple(layers) if isinstance(layers, Iterable) else ()
        if not 0 < len(self._layers) <= MAX_LAYERS:
            raise InputError(f"layers must be a list of 1 to {MAX_LAYERS:,} layers, such as [gn.Dense(3)].")
        for place, layer in enumerate(self._layers):
            _require_kind(f"Layer {place}", layer, Layer, "gn.ReLU()")
        _require_kind("loss", loss, Loss, "gn.MeanSquaredError()")
        if dtype not in ("float32", "float64", np.float32, np.float64, float):
            raise InputError(f'dtype must be "float32" or "float64", not {dtype!r}.')
        self._loss, self._dtype = loss, np.dtype(dtype)
        seed = secrets.randbits(63) if seed is None else require_count("seed", seed, 0, 2**63 - 1)
        self._stack: Stack | None = None
        self._evaluator: Evaluator | None = None
        self._experience, self._measured = Experience(seed), False
        if inputs is not None:
            self._stack = self._build(require_count("inputs", inputs))

    @property
    def seed(self) -> int:
        return self._experience.seed

    @property
    def layers(self) -> tuple[Layer, ...]:
        return self._layers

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
        _require_kind("optimizer", optimizer, Optimizer, "gn.Adam(0.001)")
        how = Options(epochs, batch_size, **options)
        stack, data = self._examples(x, y, sample_weight, rows)
        for name in how.rate_factors or {}:
            if name not in stack.parameters:
                raise InputError(f'There is no parameter "{name}". There are: {", ".join(stack.parameters)}.')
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

    def _outputs(self, x: ArrayLike, raw: bool, threads: int | None) -> Array:
        inputs = as_inputs(x, self.inputs)
        if self._stack is None:
            require_finite("x", inputs)
            self._stack = self._build(inputs.shape[1])
        return (self._evaluator or self._evaluating()).predict(inputs, raw, threads)

    def loss(self, x: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The mean loss, with dropout off."""
        self._stack, data = self._examples(x, y, sample_weight)
        loss = self._evaluating().loss(ready(self._stack, data))
        if not np.isfinite(loss):
            raise explain_overflow(self._stack)
        return loss

    def gradients(self, x: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Arrays:
        """The gradient of `loss` by backpropagation, with the same keys and shapes as `parameters`."""
        self._stack, data = self._examples(x, y, sample_weight)
        return mean_gradients(self._stack, ready(self._stack, data))

    def trace(self, x: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, dropout: bool = False) -> Trace:
        """Every layer's output and incoming gradient for these rows, as plain arrays."""
        self._stack, data = self._examples(x, y, sample_weight)
        return trace(self._stack, ready(self._stack, data), data.x, dropout)

    def check(self, x: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Check:
        """Compare backpropagation with finite differences. The result is true if they agree, and prints as a table."""
        self._stack, data = self._examples(x, y, sample_weight)
        return check_network(self._stack, data)

    def save(self, path: str | Path) -> None:
        """Write a model file, which `gn.load` opens."""
        from glassnet.model.file import save_network

        save_network(self, path)

    def to_onnx(self, path: str | Path) -> None:
        """Write the network as ONNX. Needs the `onnx` extra."""
        from glassnet.export import write_onnx

        write_onnx(self, path)

    def arrays(self) -> Arrays:
        """The live parameters, and what layers such as Standardize measured."""
        return self._built().arrays()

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
            network = cls(
                layers, component.restore(Loss, description["loss"]), description["seed"], None, description["dtype"]
            )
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
        return Stack(self._layers, self._loss, inputs, self._dtype, self.seed, saved)

    def _built(self) -> Stack:
        if self._stack is None:
            raise InputError("This network does not know its input width yet. Give it inputs=, or show it some data.")
        return self._stack

    def _evaluating(self) -> Evaluator:
        self._evaluator = self._evaluator or Evaluator(self._built())
        return self._evaluator

    def _examples(
        self, x: ArrayLike, y: ArrayLike, weights: ArrayLike | None, rows: ArrayLike | None = None
    ) -> tuple[Stack, Examples]:
        """Nothing is kept here, so data that is refused does not fix the network's width."""
        inputs = as_inputs(x, self.inputs, y)
        stack = self._stack or self._build(inputs.shape[1])
        return stack, check_examples(stack, inputs, y, weights, rows)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_evaluator": None}  # It holds addresses, which mean nothing in a copy.

    def _summary(self) -> tuple[str, list[list[str]]]:
        stack = self._stack
        rows = [["", "layer", "output", "parameters", "shapes"]]
        for place, layer in enumerate(self._layers):
            arrays = stack.parameters.of_layer(place) if stack else {}
            shapes = ", ".join(f"{name} {' x '.join(map(str, array.shape))}" for name, array in arrays.items())
            count = f"{sum(array.size for array in arrays.values()):,}" if arrays else ""
            rows.append([str(place), layer.label, str(stack.widths[place + 1]) if stack else "?", count, shapes])
        size = f"{stack.widths[0]} inputs, {stack.size:,} parameters" if stack else "inputs not yet known"
        return f"Network: {size}, {self._loss.label}, {self._dtype}", rows

    def __repr__(self) -> str:
        title, rows = self._summary()
        return text_table(title, rows)

    def _repr_html_(self) -> str:
        return html_table(*self._summary())


def _require_kind(name: str, value: Any, kind: type, example: str) -> None:
    if not isinstance(value, kind):
        hint = f" Call it: {value.__name__}(...)." if isinstance(value, type) and issubclass(value, kind) else ""
        raise InputError(f"{name} must be a gn.{kind.__name__}, such as {example}, not {value!r}.{hint}")


def _validation_examples(stack: Stack, validation: Any) -> Examples:
    if not isinstance(validation, tuple | list) or len(validation) not in (2, 3):
        raise InputError("validation must be (x, y) or (x, y, weights).")
    try:
        return check_examples(stack, as_inputs(validation[0], stack.widths[0]), *validation[1:])
    except InputError as error:
        raise InputError(f"In the validation rows: {error}") from None
