"""Records every built-in layer, loss and optimiser, by running its NumPy methods on symbols."""

import inspect
from collections.abc import Iterator
from functools import cache
from typing import Any

import glassnet.nn.embedding  # noqa: F401 (defining a layer is what registers it)
from glassnet.compute import symbols
from glassnet.compute.formulas import Formula
from glassnet.compute.random import uniform
from glassnet.nn.accuracy import likeliest_is_right, right_sides
from glassnet.nn.component import built_in, real_settings
from glassnet.nn.layers import Layer
from glassnet.nn.losses import Loss
from glassnet.nn.optimizers import Optimizer
from glassnet.nn.own.calling import method_of

Key = tuple[type | None, str]

_ROW_BY_ROW = ("noise", "branch", "through_branch")


@cache
def catalogue() -> dict[Key, tuple[int, Formula]]:
    """Each formula with its number, by its class and its job."""
    x, keys = symbols.batch("x"), symbols.per_row("keys")
    scores, target = symbols.batch("scores"), symbols.batch("target")
    right, classes = symbols.per_row("right"), symbols.parameter("classes")
    formulas: dict[Key, Formula] = {
        (None, "copy"): Formula({"y": x}, over="x"),
        (None, "add"): Formula({"total": symbols.parameter("total") + symbols.parameter("part")}, over="total"),
        (None, "noise"): Formula({"noise": uniform(keys, symbols.number("stream"))}, over="noise"),
        (None, "likeliest"): Formula({"right": right + likeliest_is_right(scores, target, classes)}, over="scores"),
        (None, "sides"): Formula({"right": right + right_sides(scores, target)}, over="scores"),
    }
    recorders: dict[type, Any] = {Layer: _layer, Loss: _loss, Optimizer: _optimizer}
    for base, record in recorders.items():
        kinds: dict[str, type] = built_in(base)
        for _, kind in sorted(kinds.items()):
            formulas |= {(kind, job): formula for job, formula in record(_stand_in(kind))}
    return {key: (number, formula) for number, (key, formula) in enumerate(formulas.items())}


def _stand_in(kind: type) -> Any:
    """An instance whose real-valued settings are symbols."""
    instance: Any = object.__new__(kind)
    vars(instance).update({name: symbols.number(f"self.{name}") for name in real_settings(kind)})
    return instance


def _layer(layer: Layer) -> Iterator[tuple[str, Formula]]:
    x, dy = symbols.batch("x"), symbols.batch("dy")
    names = {*inspect.signature(layer.forward).parameters, *inspect.signature(layer.backward).parameters}
    arrays = {
        name: symbols.batch(name) if name in _ROW_BY_ROW else symbols.parameter(name)
        for name in names - {"x", "dy", "training"}
    }
    forward = layer.forward
    for training, when in [(False, ""), (True, " in training")] if "training" in names else [(False, "")]:
        vars(layer)["forward"] = forward
        yield f"forward{when}", Formula({"y": method_of(layer, "forward", arrays, training)(x)}, over="x")
        # Where a backward pass asks for the layer's output again, it is read instead of computed.
        vars(layer)["forward"] = lambda value, **named: symbols.batch("y") if value is x else forward(value, **named)
        yield f"backward{when}", Formula({"dx": method_of(layer, "backward", arrays, training)(x, dy)}, over="x")
        for name, gradient in method_of(layer, "gradients", arrays, training)(x, dy).items():
            yield f"gradient of {name}{when}", Formula({"gradient": gradient}, over="gradient")
    if running := method_of(layer, "remember", arrays, True)(x):
        yield "remember", Formula(running, over="x")


def _loss(loss: Loss) -> Iterator[tuple[str, Formula]]:
    scores, target, share = symbols.batch("scores"), symbols.batch("target"), symbols.per_row("share")
    yield "predict", Formula({"predictions": loss.predict(scores)}, over="scores")
    results = {"losses": loss.forward(scores, target) * share, "dscores": loss.backward(scores, target) * share}
    yield "judge", Formula(results, over="scores")


def _optimizer(optimizer: Optimizer) -> Iterator[tuple[str, Formula]]:
    vars(optimizer)["rate"] = optimizer.rate * symbols.number("schedule") * symbols.number("rate_factor")
    memory = {name: symbols.parameter(name) for name in optimizer.memory}
    updated = optimizer.update(symbols.parameter("w"), symbols.parameter("g"), symbols.number("t"), **memory)
    yield "update", Formula(dict(zip(["w", *memory], updated, strict=True)), over="w")
