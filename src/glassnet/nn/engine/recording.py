"""Records every built-in layer, loss and optimiser, by running its NumPy methods on symbols."""

import inspect
from collections.abc import Iterator
from functools import cache
from typing import Any

import glassnet.nn.embedding  # noqa: F401 (defining a layer is what registers it)
from glassnet.compute import symbols
from glassnet.compute.formulas import Formula
from glassnet.nn.accuracy import likeliest_is_right, right_sides
from glassnet.nn.activations import Activation
from glassnet.nn.component import built_in, real_settings
from glassnet.nn.layers import Dropout, Layer
from glassnet.nn.losses import Loss
from glassnet.nn.optimizers import SGD, Optimizer
from glassnet.nn.own.calling import method_of

Kinds = tuple[type, ...]
"""A layer, a loss or an optimiser; an activation with the Dropout after it; or none, for the engine's own jobs."""

_ROW_BY_ROW = ("noise", "branch", "through_branch")


@cache
def formulas_of(kinds: Kinds) -> dict[str, Formula]:
    """By job."""
    if not kinds:
        return dict(_engines_own())
    part, *dropout = map(_stand_in, kinds)
    if isinstance(part, Layer):
        bends = _bend(_stand_in(kinds[0]), *dropout) if isinstance(part, Activation) else ()
        return dict([*bends, *(() if dropout else _layer(part))])
    return dict(_loss(part) if isinstance(part, Loss) else _optimizer(part))


def kernel_name(kinds: Kinds, job: str) -> str:
    return " ".join([*(kind.__name__ for kind in kinds), job])


def every_formula() -> dict[str, Formula]:
    """By the name of its kernel."""
    bases: list[Any] = [Layer, Loss, Optimizer]
    alone = [(kind,) for base in bases for kind in built_in(base).values()]
    every: list[Kinds] = [(), *alone, *((kind, Dropout) for kind in built_in(Activation).values())]
    return {kernel_name(kinds, job): formula for kinds in every for job, formula in formulas_of(kinds).items()}


def _engines_own() -> Iterator[tuple[str, Formula]]:
    x, other, scores, target = map(symbols.batch, ("x", "other", "scores", "target"))
    right, classes = symbols.per_row("right"), symbols.parameter("classes")
    yield "copy", Formula({"y": x}, over="x")
    yield "sum", Formula({"y": x + other}, over="x")
    yield "times", Formula({"y": x * other}, over="x")
    yield "add", Formula({"total": symbols.parameter("total") + symbols.parameter("part")}, over="total")
    yield "noise", Formula({"noise": _noise()}, over="noise")
    yield "likeliest", Formula({"right": right + likeliest_is_right(scores, target, classes)}, over="scores")
    yield "sides", Formula({"right": right + right_sides(scores, target)}, over="scores")


def _noise() -> Any:
    return symbols.uniform(symbols.per_row("keys"), symbols.number("offset"))


def _stand_in(kind: type) -> Any:
    """An instance whose real-valued settings are symbols."""
    instance: Any = object.__new__(kind)
    vars(instance).update({name: symbols.number(f"self.{name}") for name in real_settings(kind)})
    return instance


def _arrays(layer: Layer) -> dict[str, Any]:
    names = {*inspect.signature(layer.forward).parameters, *inspect.signature(layer.backward).parameters}
    return {
        name: symbols.batch(name) if name in _ROW_BY_ROW else symbols.parameter(name)
        for name in names - {"x", "dy", "training"}
    }


def _bend(layer: Layer, dropout: Dropout | None = None) -> Iterator[tuple[str, Formula]]:
    """An activation and its dropout in one pass.

    They treat each value alone, so their `dx` is `dy` times the `dx` for a `dy` of 1. That slope shares most of its
    terms with the output, so it is found with it.
    """
    x, arrays = symbols.batch("x"), _arrays(layer)
    y = method_of(layer, "forward", arrays, True)(x)

    def back(method: str, dy: Any) -> Any:
        return method_of(layer, method, arrays, True)(x, dropout.backward(y, dy, _noise()) if dropout else dy)

    results = {"y": dropout.forward(y, _noise()) if dropout else y, "dx": back("backward", 1)}
    yield "forward with slope", Formula(results, over="x")
    for name, gradient in back("gradients", symbols.batch("dy")).items() if dropout else ():
        yield f"gradient of {name}", Formula({"gradient": gradient}, over="gradient")


def _layer(layer: Layer) -> Iterator[tuple[str, Formula]]:
    x, dy, arrays, forward = symbols.batch("x"), symbols.batch("dy"), _arrays(layer), layer.forward
    is_told = "training" in inspect.signature(forward).parameters
    for training, when in [(False, ""), (True, " in training")] if is_told else [(False, "")]:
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


def _optimizer(optimizer: Any) -> Iterator[tuple[str, Formula]]:
    vars(optimizer)["rate"] = optimizer.rate * symbols.number("schedule") * symbols.number("rate_factor")
    w, g, t = symbols.parameter("w"), symbols.parameter("g"), symbols.number("t")
    memory = {name: symbols.parameter(name) for name in optimizer.memory}
    yield "update", Formula(dict(zip(["w", *memory], optimizer.update(w, g, t, **memory), strict=True)), over="w")
    if type(optimizer).update is SGD.update:  # Without momentum, the velocity is never read again.
        vars(optimizer)["momentum"] = 0
        yield "update without memory", Formula({"w": optimizer.update(w, g, t, **optimizer.memory)[0]}, over="w")
