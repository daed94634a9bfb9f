"""Named arrays that share one flat buffer."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from glassnet.compute.memory import Array, whole_lines, zeros
from glassnet.errors import InputError


class NamedArrays(Mapping[str, Array]):
    """Reading gives a live view of the buffer, and assigning copies into it, so no array can come loose."""

    def __init__(self, arrays: Mapping[str, Array], dtype: np.dtype[Any]) -> None:
        self.starts: dict[str, int] = {}
        size = 0
        for name, array in arrays.items():
            self.starts[name] = size
            size += whole_lines(array.size, dtype)
        self.flat = zeros(size, dtype)
        self._shapes = {name: array.shape for name, array in arrays.items()}
        for name, array in arrays.items():
            self[name] = array

    def filled(self, value: float) -> "NamedArrays":
        """New arrays with the same names, shapes and places in the buffer."""
        twin = object.__new__(NamedArrays)
        twin.starts, twin._shapes, twin.flat = self.starts, self._shapes, zeros(len(self.flat), self.flat.dtype)
        if value:
            twin.flat[:] = value
        return twin

    def fill_gaps(self, value: float) -> None:
        for name, start in self.starts.items():
            size = math.prod(self._shapes[name])
            self.flat[start + size : start + whole_lines(size, self.flat.dtype)] = value

    def of_layer(self, place: int | str) -> dict[str, Array]:
        """One layer's arrays, under the names that its methods use: "weight" for "0.weight"."""
        prefix = f"{place}."
        within = [name.removeprefix(prefix) for name in self._shapes if name.startswith(prefix)]
        return {name: self[prefix + name] for name in within if "." not in name}

    def __getitem__(self, name: str) -> Array:
        start, shape = self.starts[name], self._shapes[name]
        return self.flat[start : start + math.prod(shape)].reshape(shape)

    def __setitem__(self, name: str, values: ArrayLike) -> None:
        if np.shape(values) not in (self._shapes[name], ()):
            raise InputError(f'"{name}" has shape {self._shapes[name]}, but the new values have {np.shape(values)}.')
        self[name][...] = values

    def __iter__(self) -> Iterator[str]:
        return iter(self._shapes)

    def __len__(self) -> int:
        return len(self._shapes)

    def __reduce__(self) -> tuple[Any, ...]:
        return NamedArrays, (dict(self), self.flat.dtype)

    def __repr__(self) -> str:
        return repr(dict(self))
