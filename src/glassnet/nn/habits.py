"""Arguments typed as in PyTorch or Keras. Where one would mean something else here, the error shows how to say it."""

import inspect
from collections.abc import Callable, Iterable
from functools import cache
from numbers import Real
from typing import Any

import numpy as np

from glassnet.errors import InputError

_OUR_NAMES = {
    "lr": "rate", "learning_rate": "rate", "p": "rate", "eps": "epsilon", "rho": "alpha", "beta_1": "beta1",
    "beta_2": "beta2", "betas": "beta1 and beta2", "units": "width", "out_features": "width", "use_bias": "bias",
    "kernel_initializer": "init", "std": "deviation", "negative_slope": "slope", "label_smoothing": "smoothing",
    "num_embeddings": "count", "embedding_dim": "width", "output_dim": "width", "validation_data": "validation",
}  # fmt: skip
_FINDS_ITS_WIDTH = "A layer finds the width of its input by itself"
_signature = cache(inspect.signature)


def our_names(named: Iterable[str]) -> str:
    """What glassnet calls those of these arguments that are another library's, as sentences that follow another."""
    return "".join(f" For {name}, use {_OUR_NAMES[name]}." for name in named if name in _OUR_NAMES)


def require_own_spelling(kind: Any, arguments: tuple[Any, ...], named: dict[str, Any]) -> None:
    signature = _signature(kind.__init__)
    try:
        given = signature.bind(None, *arguments, **named).arguments
    except TypeError:
        raise InputError(_right_form(kind.__name__, signature, arguments, named)) from None
    if kind.__name__ in _RULES and (problem := _RULES[kind.__name__](**given)):
        raise InputError(problem)


def _right_form(name: str, signature: inspect.Signature, arguments: tuple[Any, ...], named: dict[str, Any]) -> str:
    typed = [*(f"{value!r:.40}" for value in arguments), *(f"{key}={value!r:.40}" for key, value in named.items())]
    _, *settings = signature.parameters.values()
    form = ", ".join(each.name if each.default is each.empty else f"{each.name}={each.default!r}" for each in settings)
    advice = our_names(key for key in named if key not in signature.parameters)
    if "activation" in named:
        advice += " An activation is a layer of its own, as in [gn.Dense(25), gn.ReLU()]."
    elif name == "Residual":
        advice += " Give the layers in one list: gn.Residual([gn.Dense(8), gn.ReLU()])."
    elif name in ("BatchNorm", "PReLU") or {"in_features", "input_dim", "input_shape"} & set(named):
        advice += f" {_FINDS_ITS_WIDTH}."
    elif any(each.kind is each.KEYWORD_ONLY for each in settings) and not named:
        advice += " Give weight_decay by its name."
    return f"{name}({', '.join(typed)}) does not fit the form gn.{name}({form}).{advice}"


def _dense(width: Any, bias: Any = True, **given: Any) -> str:
    if isinstance(bias, str) or hasattr(bias, "forward"):
        return f"Dense takes no activation. That is a layer of its own: [gn.Dense({width}), gn.ReLU()]."
    if not isinstance(bias, bool | np.bool_):
        return (
            f"Dense's second argument is bias, True or False, not {bias!r}. {_FINDS_ITS_WIDTH}: "
            f"for {width} inputs and {bias!r} outputs, write gn.Dense({bias!r})."
        )
    restated = (given.get("init"), given.get("deviation")) in [("he", 0.1), ("xavier", 0.1)]  # As by `replace`.
    if "deviation" in given and given.get("init") != "normal" and not restated:
        right = f'gn.Dense({width}, init="normal", deviation={given["deviation"]!r})'
        return f'Only init="normal" uses a deviation, since the others work out their own. Write {right}.'
    return ""


def _layer_norm(epsilon: Any, **_: Any) -> str:
    if not isinstance(epsilon, Real) or float(epsilon) >= 1:
        return f"LayerNorm's argument is a small epsilon, not {epsilon!r}. {_FINDS_ITS_WIDTH}: write gn.LayerNorm()."
    return ""


def _batch_norm(momentum: Any = 0.1, **_: Any) -> str:
    if isinstance(momentum, float) and 0.5 < momentum < 1:
        return (
            f"BatchNorm's momentum is the new batch's share, as in PyTorch. To keep {momentum:g} of the old average, "
            f"as Keras would, write gn.BatchNorm(momentum={1 - momentum:.6g})."
        )
    return ""


def _adam(rate: Any, beta1: Any = None, **_: Any) -> str:
    if isinstance(beta1, tuple | list) and len(beta1) == 2:
        return f"Give the two betas apart: gn.Adam({rate!r}, beta1={beta1[0]!r}, beta2={beta1[1]!r})."
    return ""


_RULES: dict[str, Callable[..., str]] = {
    "Dense": _dense, "LayerNorm": _layer_norm, "BatchNorm": _batch_norm, "Adam": _adam,
}  # fmt: skip
