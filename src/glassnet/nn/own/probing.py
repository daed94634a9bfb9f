"""Tries a copy of a user's layer on made-up rows, to learn its ways and to catch what a gradient check cannot see."""

import copy
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from glassnet.compute.memory import Array
from glassnet.nn.layers import Arrays, Layer
from glassnet.nn.own.calling import method_of, writes

_START = (
    'The network must own what it trains. Give it from start(self, inputs, rng), as `return {{"{0}": ...}}`; take it '
    'by that name, as in forward(self, x, {0}); and have gradients(self, x, dy, {0}) return {{"{0}": its gradient}}.'
)
_TRAINING = "Take an argument called `training`, as in forward(self, x, training), and"


@dataclass
class Ways:
    """What a layer was seen to do. `fault` says why it cannot be used, as the rest of a sentence about it."""

    overwrites: bool = True  # It changes its arguments in place, so it needs copies.
    mixes_rows: bool = False  # In training.
    learns_in_self: bool = False  # Training changes something in `self` that its predictions depend on.
    needs_backward: bool = True  # Its `gradients` may read what its `backward` left behind.
    fault: str = ""


def state_of(value: Any, path: str = "self", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Each number and array that an object holds, under a name such as `self.params['W']`."""
    if isinstance(value, np.ndarray | np.number | float | int):
        yield path, np.array(value)
    elif depth < 4 and isinstance(value, dict | list | tuple):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from state_of(item, f"{path}[{key!r}]", depth + 1)
    elif depth < 4 and (not depth or not callable(value)):
        for key, item in getattr(value, "__dict__", {}).items():
            yield from state_of(item, f"{path}.{key}", depth + 1)


def _same(first: Any, second: Any) -> bool:
    if np.shape(first) != np.shape(second):
        return False
    return np.array_equal(first, second) or np.allclose(first, second, rtol=1e-5, atol=1e-7, equal_nan=True)


class _Trial:
    def __init__(self, layer: Layer, inputs: int, parameters: Arrays, running: Arrays, fixed: Arrays) -> None:
        self.layer, self.rng = copy.deepcopy(layer), np.random.default_rng(0)
        self.parameters = list(parameters)
        self.arrays = {name: np.array(array, np.float64) for name, array in (parameters | running).items()} | fixed
        for name in parameters:  # A start of zeros would hide what the layer does.
            self.arrays[name] += self.rng.uniform(0.1, 0.3, self.arrays[name].shape)
        sizes = {size for _, array in state_of(self.layer) for size in array.shape} | {inputs}
        self.rows = min(set(range(5, 6 + len(sizes))) - sizes)  # So that a shape shows what is kept for each row.
        self.x = self.rng.uniform(-0.99, 0.99, (self.rows, inputs))
        self.x[:2] /= 3
        if layer.noisy:
            self.arrays["noise"] = self.rng.random(self.x.shape)
        if not np.isfinite(self.output(self.x)).all():
            self.x = np.abs(self.x)

    def call(self, method: str, training: bool, *given: Array) -> Any:
        vars(self.layer)["training"] = training
        return method_of(self.layer, method, self.arrays, training)(*given)

    def output(self, x: Array, training: bool = False) -> Array:
        return x if self.layer.noisy and not training else np.array(self.call("forward", training, x.copy()), float)

    def mixes_rows(self, training: bool) -> bool:
        whole = self.output(self.x, training)
        return _same(whole, self.output(self.x, training)) and not _same(whole[:2], self.output(self.x[:2], training))

    def overwrites(self) -> bool:
        try:
            for training in (True,) if self.layer.noisy else (False, True):
                x = np.broadcast_to(self.x, self.x.shape)  # NumPy refuses to write to these.
                y = self.call("forward", training, x)
                for method in ("backward", "gradients"):
                    if writes(self.layer, method):
                        self.call(method, training, x, np.broadcast_to(1.0, np.shape(y)))
            self.call("remember", True, x)
        except Exception:
            return True
        return False

    def fault_in_predicting(self) -> str:
        if not _same(self.output(self.x), self.output(self.x)):
            return (
                f"gives another prediction each time for the same input. {_TRAINING} draw random numbers or change "
                "running values only if it is true. Better, set `noisy = True` and use the `noise` argument, as "
                "gn.Dropout does, which the seed and the check can hold fixed."
            )
        if self.mixes_rows(training=False):
            return (
                f"mixes rows when it predicts, so a row's answer would depend on its neighbours. {_TRAINING} use the "
                "batch's statistics only if it is true. Otherwise use running values, kept in self or as gn.BatchNorm "
                "keeps them. If no statistic of the batch was meant, is an `axis=1` missing?"
            )
        return ""

    def fault_in_learning(self) -> str:
        """Weights that the network cannot see would never be trained, and never be checked."""
        self.output(self.x / 2, True)
        earlier = dict(state_of(self.layer))
        dy = self.rng.standard_normal(self.output(self.x, True).shape)
        before, untouched = dict(state_of(self.layer)), copy.copy(self)
        untouched.layer = copy.deepcopy(self.layer)
        if writes(self.layer, "backward"):
            self.call("backward", True, self.x.copy(), dy.copy())
        after, gradients = dict(state_of(self.layer)), self.call("gradients", True, self.x.copy(), dy)
        if not isinstance(gradients, dict):
            return ""

        def for_each_row(array: Array) -> bool:
            return array.shape[:1] == (self.rows,)

        changed = [name for name, array in after.items() if name not in before or not _same(array, before[name])]
        written = [
            name for name in changed
            if not for_each_row(after[name]) and not any(_same(after[name], gradients[key]) for key in self.parameters)
        ]  # fmt: skip
        steady = [name for name, array in before.items() if name in earlier and _same(array, earlier[name])]
        for name in (name for name in steady if before[name].dtype.kind == "f" and not for_each_row(before[name])):
            word = _last_word(name)
            if name in changed:
                hidden = not _same(self.output(self.x), untouched.output(self.x))  # It takes steps of its own.
            else:
                alike = [other for other in written if before[name].ndim and after[other].shape == before[name].shape]
                names = {word, f"d{word}", f"d_{word}", f"grad_{word}", f"{word}_grad", f"g{word}"}
                hidden = bool(alike or names & {*map(_last_word, written), *set(gradients) - set(self.arrays)})
            if hidden and word not in self.parameters:
                return f"keeps weights in {name}, where fit cannot train them. {_START.format(word)}"
        if not self.parameters and gradients:
            name = next(iter(gradients))
            return f'returns a gradient for "{name}", but has no such parameter. {_START.format(name)}'
        return next(filter(None, (self._ignored(name, gradients[name]) for name in self.parameters)), "")

    def _ignored(self, name: str, gradient: Array) -> str:
        y, array = self.output(self.x, True), self.arrays[name]
        for moved in (array + 1 + self.rng.random(array.shape), -1 - array):
            self.arrays[name] = moved
            if not np.array_equal(y, self.output(self.x, True)) or not np.any(gradient):
                self.arrays[name] = array
                return ""
        return (
            f'does not use the parameter "{name}" that training moves. Does it read a copy in self? '
            f"Take it as an argument: forward(self, x, {name})."
        )

    def needs_backward(self) -> bool:
        if not (self.parameters and writes(self.layer, "backward")):
            return False
        x = self.x[::-1] * 0.7
        dy = self.rng.standard_normal(self.output(x, True).shape)
        without = copy.deepcopy(self.call("gradients", True, x.copy(), dy.copy()))
        self.call("backward", True, x.copy(), dy.copy())
        after = self.call("gradients", True, x, dy)
        return not all(np.any(after[name]) and np.array_equal(without[name], after[name]) for name in self.parameters)

    def learns_in_self(self) -> bool:
        """Whether a forward pass in training changes later predictions."""
        before = self.output(self.x)
        self.output(self.x, True)
        return not np.array_equal(before, self.output(self.x), equal_nan=True)


def _last_word(path: str) -> str:
    """W for both `self.W` and `self.params['W']`."""
    return [word for word in re.findall(r"\w+", path) if not word.isdigit()][-1]


def try_out(layer: Layer, inputs: int, parameters: Arrays, running: Arrays, fixed: Arrays) -> Ways:
    ways = Ways()
    # A layer may refuse made-up rows. If it fails on real ones too, the error comes then, with its own traceback.
    with np.errstate(all="ignore"), suppress(Exception):
        trial = _Trial(layer, inputs, parameters, running, fixed)
        ways.fault = trial.fault_in_predicting()
        ways.learns_in_self = trial.learns_in_self()
        ways.mixes_rows = not layer.noisy and trial.mixes_rows(training=True)
        if running and not (writes(layer, "remember") or ways.learns_in_self):
            ways.fault = "has running values that nothing changes. Return the new ones from remember(self, x, ...)."
        ways.fault = ways.fault or trial.fault_in_learning()
        ways.overwrites = trial.overwrites()
        ways.needs_backward = trial.needs_backward()
    return ways
