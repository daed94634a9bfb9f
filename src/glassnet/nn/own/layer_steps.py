"""Runs a user's layers between compiled steps. Neighbouring layers hand their arrays straight on."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np

from glassnet.compute.memory import Array, View
from glassnet.errors import InputError
from glassnet.nn.nodes import Node
from glassnet.nn.own.calling import method_of, writes, wrong_shape
from glassnet.nn.own.not_finite import require_finite_result
from glassnet.nn.stack import Stack

Call = Callable[[int, int], None]


class OwnLayer:
    """One layer in one plan. It holds the last batch's `x` and `dy` for the methods that follow."""

    x: Array
    dy: Array

    def __init__(self, node: Node, views: Mapping[str, View], stack: Stack, training: bool) -> None:
        self.node, self.views, self._stack, self._training = node, views, stack, training
        self._arrays = {name: views[name].values for name in stack.arrays_of(node.name)}
        self._state, self._dtype, self._outputs = vars(node.layer), stack.dtype, views["y"].matrix.columns
        self._forward = self._method("forward")

    def _method(self, name: str) -> Callable[..., Any]:
        if noise := self.views.get("noise"):
            for_rows = cache(lambda rows: self._bound(name, self._arrays | {"noise": noise.values[:rows]}))
            return lambda *given: for_rows(len(self.x))(*given)
        return self._bound(name, self._arrays)

    def _bound(self, name: str, arrays: Mapping[str, Array]) -> Callable[..., Any]:
        method = method_of(self.node.layer, name, arrays, self._training)
        if self.node.ways.overwrites:
            return lambda *given: method(*[array.copy() for array in given])
        return method

    @cached_property
    def _backward(self) -> Callable[..., Any]:
        return self._method("backward")

    def forward(self, x: Array) -> Array:
        self.x, self._state["training"] = x, self._training
        y = self._forward(x)
        if (
            type(y) is np.ndarray
            and y.shape == (len(x), self._outputs)
            and y.dtype == x.dtype
            and not self._stack.careful
        ):
            return y
        return self._checked("forward", y, (len(x), self._outputs), x)

    def backward(self, dy: Array) -> Array:
        self.dy, x = dy, self.x
        dx = self._backward(x, dy)
        if type(dx) is np.ndarray and dx.shape == x.shape and dx.dtype == x.dtype and not self._stack.careful:
            return dx
        return self._checked("backward", dx, x.shape, x, dy)

    def filler(self, name: str, targets: Mapping[str, Array]) -> Callable[[], None]:
        """A function that calls `gradients` or `remember`, and copies each result to its target."""
        method, pairs = self._method(name), [(key, target, target.shape) for key, target in targets.items()]

        def fill() -> None:
            given = (self.x, self.dy) if name == "gradients" else (self.x,)
            results = method(*given)
            doubtful = type(results) is not dict or self._stack.careful
            for key, target, shape in pairs:
                if doubtful or type(result := results.get(key)) is not np.ndarray or result.shape != shape:
                    self._require_named(name, results, key, targets)
                    result = self._checked(f'{name}, for "{key}",', results[key], shape, *given)
                target[...] = result

        return fill

    def _require_named(self, method: str, results: Any, key: str, targets: Mapping[str, Array]) -> None:
        if isinstance(results, dict) and key in results:
            return
        problem = "returned nothing. Is its `return` missing?" if results is None else f'gave nothing for "{key}".'
        if not writes(self.node.layer, method):
            problem = "is missing."
        form = ", ".join(f'"{name}": ...' for name in targets)
        raise InputError(f"{self._name(method)} {problem} It must return {{{form}}}.")

    def _checked(self, method: str, result: Any, shape: tuple[int, ...], *given: Array) -> Array:
        if result is None or isinstance(result, tuple | dict) or np.shape(result) != shape:
            raise InputError(wrong_shape(self._name(method), result, shape, len(self.x)))
        array = np.asarray(result, self._dtype)
        if self._stack.careful:
            require_finite_result(self._name(method), array, [*given, *self._arrays.values()], self.node.place)
        return array

    def _name(self, method: str) -> str:
        return f"In {self.node.title}, {type(self.node.layer).__name__}.{method}"


def through(layers: Sequence[OwnLayer], job: str, needed: bool = True) -> Call:
    """A step that runs `forward` or `backward` of each layer in turn. The last result may not be `needed`."""
    source, target = ("x", "y") if job == "forward" else ("dy", "dx")
    given, results = layers[0].views[source].values, layers[-1].views[target].values
    last_node = layers[-1].node
    skips_last = not needed and not (last_node.ways.needs_backward and writes(last_node.layer, job))
    calls = [(layer, getattr(layer, job)) for layer in (layers[:-1] if skips_last else layers)]

    def run(first: int, last: int) -> None:
        values = given[first:last].copy()
        for layer, call in calls:
            try:
                values = call(values)
            except Exception as error:
                error.add_note(f"While running {job} of {layer.node.title}.")
                raise
        if needed:
            results[first:last] = values
        elif skips_last:
            layers[-1].dy = values

    return run


def filling(method: str, layers: Sequence[tuple[OwnLayer, Mapping[str, Array]]]) -> Call:
    """A step that runs `gradients` or `remember` of each layer, into the arrays beside it."""
    calls = [(layer, layer.filler(method, targets)) for layer, targets in layers]

    def run(first: int, last: int) -> None:
        for layer, call in calls:
            try:
                call()
            except Exception as error:
                error.add_note(f"While running {method} of {layer.node.title}.")
                raise

    return run
