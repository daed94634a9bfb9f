"""Calls a layer's method with the arguments that it names, and says what is wrong with what a method returned."""

import inspect
from collections.abc import Callable, Collection, Mapping
from functools import lru_cache, partial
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
    kind: Any = type(layer)
    names, flags, unused = _form(kind, method, getattr(kind, method), tuple(arrays))
    named = {name: arrays[name] for name in names} | dict.fromkeys(flags, training)
    call = partial(getattr(layer, method), **named) if named else getattr(layer, method)
    return (lambda *given: call(*given[unused:])) if unused else call


@lru_cache(maxsize=256)
def _form(kind: type, method: str, function: Any, arrays: tuple[str, ...]) -> tuple[list[str], list[str], int]:
    """Which arrays the method takes, its names for `training`, and how many of its leading arguments it leaves out."""
    parameters, wanted = list(inspect.signature(function).parameters.values()), _LEADING[method]
    if not isinstance(inspect.getattr_static(kind, method), staticmethod | classmethod):
        parameters = [each for at, each in enumerate(parameters) if at or each.kind is each.VAR_POSITIONAL]
    plain = [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    names = [each.name for each in plain if each.name in arrays]
    flags = [each.name for each in plain if _is_flag(each) and each.name not in arrays]
    if any(each.kind is each.VAR_KEYWORD for each in parameters):
        names, versions = list(arrays), [getattr(base, method) for base in kind.__mro__ if method in vars(base)]
        if any("training" in inspect.signature(version).parameters for version in versions):
            flags.append("training")
    free = [each for each in plain if each.name not in (*names, *flags)]
    required = [each.name for each in free if each.default is each.empty]

    swapped = len(required) == 2 and required[0].startswith(("dy", "dout", "d_", "grad", "delta", "upstream"))
    spare = len(free) >= len(wanted) or any(each.kind is each.VAR_POSITIONAL for each in parameters)
    if spare and len(required) <= len(wanted) and not swapped:
        return names, flags, 0
    if len(wanted) == 2 and (len(required) == 1 or (method == "gradients" and not required)):
        return names, flags, 2 - len(required)
    raise InputError(
        f"{kind.__name__}.{method}({', '.join(['self', *(each.name for each in plain)])}) cannot be called. "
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
