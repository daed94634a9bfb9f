"""Calls a layer's method with the arguments that it names, and says what is wrong with what a method returned."""

import inspect
from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any

import numpy as np

from glassnet.errors import InputError
from glassnet.nn.layers import Layer

_LEADING = {"forward": ["x"], "backward": ["x", "dy"], "gradients": ["x", "dy"], "remember": ["x"]}


def writes(part: Any, method: str) -> bool:
    """Whether a layer's class has a version of this method of its own."""
    return getattr(type(part), method) is not getattr(Layer, method)


def method_of(layer: Any, method: str, arrays: Mapping[str, Any], training: bool) -> Callable[..., Any]:
    """The method as a function of `x`, or of `x` and `dy`. One that keeps `x` in `self` need not take it again."""
    function, wanted = getattr(layer, method), _LEADING[method]
    parameters = inspect.signature(function).parameters.values()
    plain = [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    named = {each.name: arrays[each.name] for each in plain if each.name in arrays}
    named |= {each.name: training for each in plain if _is_flag(each)}
    if any(each.kind is each.VAR_KEYWORD for each in parameters):
        inherited = [vars(kind)[method] for kind in type(layer).__mro__ if method in vars(kind)]
        told = any("training" in inspect.signature(each).parameters for each in inherited)
        named |= {**arrays, "training": training} if told else arrays
    free = [each for each in plain if each.name not in named]
    required = [each.name for each in free if each.default is each.empty]
    call = partial(function, **named) if named else function

    swapped = len(required) == 2 and required[0].startswith(("dy", "dout", "d_", "grad", "delta", "upstream"))
    spare = len(free) >= len(wanted) or any(each.kind is each.VAR_POSITIONAL for each in parameters)
    if spare and len(required) <= len(wanted) and not swapped:
        return call
    if len(wanted) == 2 and len(required) == 1:
        return lambda x, dy: call(dy)
    if method == "gradients" and not required:
        return lambda x, dy: call()
    raise InputError(
        f"{type(layer).__name__}.{method}(self, {', '.join(each.name for each in plain)}) cannot be called. "
        f"Write {method}(self, {', '.join([*wanted, *arrays])}). Parameters come by the names that start() gives "
        "them, and anything else can be kept in self."
    )


def require_form(part: Any, method: str, leading: list[str], named: Collection[str] = ()) -> None:
    """Refuse a method of a loss or an optimiser that cannot take these arguments."""
    signature = inspect.signature(getattr(part, method))
    try:
        signature.bind(*leading, **dict.fromkeys(named))
    except TypeError:
        raise InputError(
            f"{type(part).__name__}.{method}({', '.join(['self', *signature.parameters])}) cannot be called. "
            f"Write {method}(self, {', '.join([*leading, *named])})."
        ) from None


def _is_flag(parameter: inspect.Parameter) -> bool:
    """`training`, or a textbook's name for it, such as `train_flg` or `is_train`."""
    words = set(parameter.name.split("_"))
    plausible = parameter.default is parameter.empty or isinstance(parameter.default, bool | None)
    return bool(words & {"train", "training"}) and plausible


def wrong_shape(method: str, result: Any, needed: tuple[int, ...], rows: int | None = None) -> str:
    """Why `result` will not do, with the likely slip. `method` is such as "Gain.backward"."""
    if result is None:
        return f"{method} returned nothing. Is its `return` missing?"
    if isinstance(result, tuple | dict):
        kind = type(result).__name__
        return f"{method} returned a {kind}, where one array of shape {needed} is needed. Keep the rest in self."
    shape, slip = np.shape(result), ""
    if len(shape) > 1 and shape[::-1] == needed:
        slip = " It is transposed: are the two sides of a product swapped, or a `.T` missing?"
    elif len(shape) > len(needed) and (shape[1:] == needed or not needed) and shape[0] > 1 and rows in (shape[0], None):
        slip = f" A sum over the rows is missing: `.sum({'axis=0' if needed else ''})`."
    elif len(shape) > len(needed) and np.size(result) == np.prod(needed):
        slip = " Leave out `keepdims=True`, or reshape it."
    elif len(shape) < len(needed):
        slip = " Is there a sum or a mean too many, or one without its `axis`?"
    return f"{method} gave shape {shape}, where {needed} is needed.{slip}"
