"""Runs a user's optimiser: each parameter array has a copy of it, so what it keeps in `self` is that array's own."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from glassnet.compute.memory import Array
from glassnet.errors import InputError
from glassnet.nn.arrays import NamedArrays
from glassnet.nn.optimizers import Optimizer
from glassnet.nn.own.calling import require_form, wrong_shape
from glassnet.nn.own.layer_steps import Call
from glassnet.nn.own.not_finite import require_finite_result
from glassnet.nn.stack import Stack
from glassnet.nn.updates import Experience


def require_usable(optimizer: Optimizer, scaled: bool) -> None:
    require_form(optimizer, "update", ["w", "g", "t"], optimizer.memory)
    if scaled and not hasattr(optimizer, "rate"):
        raise InputError(f"A schedule or a rate factor scales self.rate, which {optimizer.label} does not have.")


def updating(
    stack: Stack, experience: Experience, gradients: NamedArrays, factors: Mapping[str, float], clock: Array
) -> Call:
    """A step that updates every parameter. `clock` holds the schedule's factor, and the count of updates."""
    jobs = [
        (name, w, gradients[name], {kind: arrays[name] for kind, arrays in experience.memory.items()}, factor)
        for name, w in stack.parameters.items()
        if (factor := factors.get(name, 1.0))
    ]

    def run(first: int, last: int) -> None:
        schedule, t = clock.tolist()
        for name, w, g, memory, factor in jobs:
            rule = experience.copies[name]
            given = [array.copy() for array in (w, g, *memory.values())] if stack.careful else None
            try:  # It may keep `g`, which the next batch would overwrite.
                if schedule * factor == 1:
                    result = rule.update(w, g.copy(), t, **memory)
                else:
                    result = _at_scaled_rate(rule, schedule * factor, w, g.copy(), t, **memory)
            except Exception as error:
                error.add_note(f'While {rule.label}.update was given "{name}": one array, with its gradient.')
                raise
            if memory or type(result) is not np.ndarray or result.shape != w.shape:
                _store(rule, result, [w, *memory.values()])
            elif result is not w:
                w[...] = result
            if given:
                require_finite_result(f'For "{name}", {rule.label}.update', w, given)

    return run


def _at_scaled_rate(rule: Optimizer, factor: float, *arguments: Any, **memory: Any) -> Any:
    rate = rule.rate
    vars(rule)["rate"] = scaled = rate * factor
    try:
        return rule.update(*arguments, **memory)
    finally:  # A rule may lower its own rate, and that lasts.
        vars(rule)["rate"] = rate if rule.rate is scaled or not factor else rule.rate / factor


def _store(rule: Optimizer, result: Any, targets: list[Array]) -> None:
    results = result if isinstance(result, tuple | list) else [result]
    if result is None or len(results) != len(targets):
        got = "nothing. Even after `w -= ...`, it" if result is None else f"{len(results)} value(s). It"
        raise InputError(
            f"{rule.label}.update returned {got} must return the new weights"
            f"{', and then each memory' if rule.memory else ''}: `return {', '.join(['w', *rule.memory])}`."
        )
    for target, values in zip(targets, results, strict=True):
        if values is None or np.shape(values) != target.shape:
            raise InputError(wrong_shape(f"{rule.label}.update", values, target.shape))
    # One result may be another's target, as where the old weights are remembered.
    results = [np.copy(values) if any(values is target for target in targets) else values for values in results]
    for target, values in zip(targets, results, strict=True):
        target[...] = values
