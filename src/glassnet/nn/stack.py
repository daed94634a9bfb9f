"""A network once its input width is known: its layers, and all the arrays that they need."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from glassnet.compute.memory import Array
from glassnet.errors import InputError
from glassnet.nn.arrays import NamedArrays
from glassnet.nn.building import Builder
from glassnet.nn.component import is_built_in
from glassnet.nn.layers import MAX_PARAMETERS, Arrays, Layer, Standardize
from glassnet.nn.losses import Loss, SoftmaxCrossEntropy
from glassnet.nn.nodes import Node, apply_layer, every

_MEASURED_ROWS = 8192


class Snapshot(NamedTuple):
    """A copy of all that training changes."""

    buffers: list[Array]
    in_self: list[dict[str, Any]]


class Stack:
    """`widths[i]` is the width going into layer i.

    Training moves `parameters` by their gradients, and layers such as BatchNorm move `running`. `fixed` holds what
    layers measure once, such as a scaling.
    """

    careful = False  # While this is set, a user's method that gives NaN is named.

    def __init__(
        self,
        layers: Sequence[Layer],
        loss: Loss,
        inputs: int,
        dtype: np.dtype[Any],
        seed: int,
        saved: Mapping[str, Array] | None = None,
    ) -> None:
        built = Builder(seed, MAX_PARAMETERS if saved is None else sum(array.size for array in saved.values()))
        self.layers, self.loss, self.dtype, self.nodes = layers, loss, dtype, built.chain(layers, inputs)
        self.widths, self.size = [inputs, *(node.outputs for node in self.nodes)], built.size
        self.compiled = is_built_in(loss) and not any(node.is_own for node in every(self.nodes))
        self.scales_first = type(layers[0]) is Standardize
        if isinstance(loss, SoftmaxCrossEntropy) and self.widths[-1] < 2:
            raise InputError(
                "SoftmaxCrossEntropy needs one output for each class, so at least 2. "
                "For one yes-or-no output, use BinaryCrossEntropy."
            )
        self.parameters, self.running = NamedArrays(built.parameters, dtype), NamedArrays(built.running, dtype)
        self.fixed = NamedArrays(built.fixed, np.dtype(np.float64))
        self.fixed_for_kernels = NamedArrays(built.fixed, dtype)
        if saved is not None:
            self.assign(saved)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "nodes" not in state:  # Pickled by version 0.1.
            widths = self.widths
            self.nodes = [Node(str(at), layer, widths[at], widths[at + 1]) for at, layer in enumerate(self.layers)]
            self.running = NamedArrays({}, self.dtype)

    @property
    def mixes_rows(self) -> bool:
        """Whether a row's output in training depends on the rest of its batch."""
        return any(node.ways.mixes_rows for node in every(self.nodes))

    def faults(self) -> list[tuple[int, str]]:
        """The place of each layer of the user's that cannot be used as it is, and why."""
        if self.compiled:
            return []
        return [(node.place, f"Your {node.title} {node.ways.fault}") for node in every(self.nodes) if node.ways.fault]

    @contextmanager
    def taking_care(self) -> Iterator[None]:
        self.careful = True
        try:
            yield
        finally:
            del self.careful

    def assign(self, arrays: Mapping[str, Array]) -> None:
        """Take every parameter and fixed array from `arrays`."""
        wanted = {name: array.shape for name, array in self.arrays().items()}
        given = {name: array.shape for name, array in arrays.items()}
        if wanted != given:
            name = min(name for name in {*wanted, *given} if wanted.get(name) != given.get(name))
            raise InputError(f'The array "{name}" has shape {given.get(name)}, but the layers need {wanted.get(name)}.')
        for name, array in arrays.items():
            self.set(name, array)

    def set(self, name: str, values: Array) -> None:
        if name not in self.fixed:
            (self.running if name in self.running else self.parameters)[name] = values
            return
        with np.errstate(over="ignore"):  # A leading scaling may be past float32; kernels never read that one.
            self.fixed[name] = self.fixed_for_kernels[name] = values

    def arrays(self) -> Arrays:
        return {**self.parameters, **self.running, **self.fixed}

    def arrays_of(self, place: int | str) -> Arrays:
        return self.parameters.of_layer(place) | self.running.of_layer(place) | self.fixed.of_layer(place)

    @property
    def buffers(self) -> list[Array]:
        return [self.parameters.flat, self.running.flat]

    @property
    def finite(self) -> bool:
        return all(np.isfinite(buffer).all() for buffer in self.buffers)

    def learned(self) -> Snapshot:
        return Snapshot([buffer.copy() for buffer in self.buffers], copy.deepcopy(self._states()))

    def put_back(self, learned: Snapshot) -> None:
        for buffer, values in zip(self.buffers, learned.buffers, strict=True):
            buffer[:] = values
        for state, kept in zip(self._states(), copy.deepcopy(learned.in_self), strict=True):
            state.clear()
            state.update(kept)

    def _states(self) -> list[dict[str, Any]]:
        return [] if self.compiled else [vars(node.layer) for node in every(self.nodes) if node.ways.learns_in_self]

    def measure(self, x: Array, rows: Array) -> None:
        """Let each layer take what it needs from the training rows, as they reach it."""
        if not self.fixed:
            return

        def take(node: Node, values: Array) -> None:
            with np.errstate(over="ignore"):
                for name, array in node.layer.measure(values[:, : node.layer.reads(node.inputs)]).items():
                    self.set(f"{node.name}.{name}", array)

        *before, last = self.nodes[: 1 + max(int(name.partition(".")[0]) for name in self.fixed)]
        sample = rows[:: 1 + len(rows) // _MEASURED_ROWS]
        values = x[rows if self.scales_first else sample].astype(np.float64, copy=False)
        for node in before:
            take(node, values)
            values = self.apply(node, values[:: 1 + len(values) // _MEASURED_ROWS], True, take)
        take(last, values)
        if last.inner:
            self.apply(last, values, True, take)

    def apply(self, node: Node, x: Array, training: bool, meet: Callable[[Node, Array], None] | None = None) -> Array:
        """A node's output in plain NumPy, without noise or learning. `meet` is shown what goes into each inner node."""
        if node.inner:
            branch = x
            for inner in node.inner:
                if meet:
                    meet(inner, branch)
                branch = self.apply(inner, branch, training, meet)
            return node.layer.forward(x, branch)
        if node.is_own:
            return apply_layer(*copy.deepcopy((node.layer, x, self.arrays_of(node.name))), training)
        return apply_layer(node.layer, x, self.arrays_of(node.name), training)

    def for_kernels(self, x: Array) -> Array:
        """`x` in this network's precision and row by row, with a leading Standardize already applied in float64."""
        if x.dtype == self.dtype and x.flags.c_contiguous and x.flags.aligned and not self.scales_first:
            return x
        with np.errstate(over="ignore", invalid="ignore"):  # What does not fit is reported by its row and column.
            if not self.scales_first:
                return np.array(x, self.dtype, order="C")
            scaled, scaling = np.empty(x.shape, self.dtype), self.fixed.of_layer(0)
            block = 1 + 2**16 // x.shape[1]
            for start in range(0, len(x), block):
                scaled[start : start + block] = self.layers[0].forward(x[start : start + block], **scaling)
            return scaled

    def copy(self, dtype: np.dtype[Any]) -> "Stack":
        """A stack that can be run as in training, and leave this one as it is."""
        twin = copy.copy(self)
        twin.dtype, twin.parameters = dtype, NamedArrays(self.parameters, dtype)
        twin.running = NamedArrays(self.running, dtype)
        if not self.compiled:
            twin.nodes = copy.deepcopy(self.nodes)
        with np.errstate(over="ignore"):
            twin.fixed_for_kernels = NamedArrays(self.fixed, dtype)
        return twin
