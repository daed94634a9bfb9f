"""A network once its input width is known: its layers, and all the arrays that they need."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from glassnet.compute.memory import Array
from glassnet.errors import InputError
from glassnet.nn.arrays import NamedArrays
from glassnet.nn.component import is_built_in
from glassnet.nn.layers import MAX_PARAMETERS, Arrays, Dense, Layer, Standardize
from glassnet.nn.losses import Loss, SoftmaxCrossEntropy

_MEASURED_ROWS = 8192


def apply_layer(layer: Layer, x: Any, arrays: Mapping[str, Any]) -> Any:
    """One layer's output in plain NumPy, as it is when predicting."""
    if layer.noisy:
        return x
    read = layer.reads(x.shape[1])
    if read == x.shape[1]:
        return layer.forward(x, **arrays)
    return np.hstack([layer.forward(x[:, :read], **arrays), x[:, read:]])


class Stack:
    """`widths[i]` is the width going into layer i. `fixed` holds what layers measure, such as a scaling."""

    def __init__(
        self,
        layers: Sequence[Layer],
        loss: Loss,
        inputs: int,
        dtype: np.dtype[Any],
        seed: int,
        saved: Mapping[str, Array] | None = None,
    ) -> None:
        self.layers, self.loss, self.dtype, self.widths = layers, loss, dtype, [inputs]
        self.compiled = all(is_built_in(part) for part in (*layers, loss))
        self.scales_first = type(layers[0]) is Standardize
        self.size = 0
        parameters: Arrays = {}
        fixed: Arrays = {}
        rng = np.random.default_rng(seed)
        limit = MAX_PARAMETERS if saved is None else sum(array.size for array in saved.values())
        for place, layer in enumerate(layers):
            if isinstance(layer, Dense) and self.size + self.widths[-1] * int(layer.width) > limit:
                raise InputError(f"Layer {place} ({layer.label}) takes the network past {limit:,} parameters.")
            moving, still = self._start_layer(place, layer, rng)
            self.size += sum(array.size for array in moving.values())
            parameters |= {f"{place}.{name}": array for name, array in moving.items()}
            fixed |= {f"{place}.{name}": array for name, array in still.items()}
        if isinstance(loss, SoftmaxCrossEntropy) and self.widths[-1] < 2:
            raise InputError(
                "SoftmaxCrossEntropy needs one output for each class, so at least 2. "
                "For one yes-or-no output, use BinaryCrossEntropy."
            )
        self.parameters = NamedArrays(parameters, dtype)
        self.fixed = NamedArrays(fixed, np.dtype(np.float64))
        self.fixed_for_kernels = NamedArrays(fixed, dtype)
        if saved is not None:
            self.assign(saved)

    def _start_layer(self, place: int, layer: Layer, rng: np.random.Generator) -> tuple[Arrays, Arrays]:
        width = self.widths[-1]
        read = layer.reads(width)
        if not 0 < read <= width:
            raise InputError(f"Layer {place} ({layer.label}) reads {read} columns, but is given {width}.")
        moving = {name: np.asarray(array) for name, array in layer.start(read, rng).items()}
        # Until the first fit, a layer measures these two rows, whose mean is 0 and whose deviation is 1.
        probe = np.repeat([[-1.0], [1.0]], width, axis=1)
        still = {name: np.asarray(array) for name, array in layer.measure(probe[:, :read]).items()}
        if type(layer) is Dense:
            self.widths.append(int(layer.width))
        else:
            with np.errstate(all="ignore"):
                shape = np.shape(apply_layer(layer, np.abs(probe), moving | still))
            if len(shape) != 2 or shape[0] != 2 or shape[1] == 0:
                raise InputError(
                    f"Layer {place} ({layer.label}): forward must return (rows, outputs), "
                    f"but for an input of shape {probe.shape} it returned {shape}."
                )
            self.widths.append(shape[1])
        return moving, still

    def assign(self, arrays: Mapping[str, Array]) -> None:
        """Take every parameter and fixed array from `arrays`."""
        wanted = {name: array.shape for name, array in self.arrays().items()}
        given = {name: array.shape for name, array in arrays.items()}
        if wanted != given:
            name = min(name for name in {*wanted, *given} if wanted.get(name) != given.get(name))
            raise InputError(f'The array "{name}" has shape {given.get(name)}, but the layers need {wanted.get(name)}.')
        for name in self.parameters:
            self.parameters[name] = arrays[name]
        for name in self.fixed:
            self._fix(name, arrays[name])

    def _fix(self, name: str, values: Array) -> None:
        with np.errstate(over="ignore"):  # A leading scaling may be past float32; kernels never read that one.
            self.fixed[name] = self.fixed_for_kernels[name] = values

    def arrays(self) -> Arrays:
        return {**self.parameters, **self.fixed}

    def arrays_of(self, place: int) -> Arrays:
        return self.parameters.of_layer(place) | self.fixed.of_layer(place)

    def measure(self, x: Array, rows: Array) -> None:
        """Let each layer take what it needs from the training rows, as they reach it."""
        places = [int(name.partition(".")[0]) for name in self.fixed]
        if not places:
            return
        sample = rows[:: 1 + len(rows) // _MEASURED_ROWS]
        values = x[rows if self.scales_first else sample].astype(np.float64, copy=False)
        for place, layer in enumerate(self.layers[: max(places) + 1]):
            with np.errstate(over="ignore"):
                for name, array in layer.measure(values[:, : layer.reads(values.shape[1])]).items():
                    self._fix(f"{place}.{name}", array)
            if place < max(places):
                values = apply_layer(layer, values[:: 1 + len(values) // _MEASURED_ROWS], self.arrays_of(place))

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
        twin = copy.copy(self)
        twin.dtype, twin.parameters = dtype, NamedArrays(self.parameters, dtype)
        with np.errstate(over="ignore"):
            twin.fixed_for_kernels = NamedArrays(self.fixed, dtype)
        return twin
