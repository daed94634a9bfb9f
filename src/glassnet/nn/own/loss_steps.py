"""Runs a user's loss between compiled steps."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

from glassnet.compute.memory import Array, View
from glassnet.errors import InputError
from glassnet.nn.own.calling import require_form, wrong_shape
from glassnet.nn.own.layer_steps import Call
from glassnet.nn.own.not_finite import require_finite_result
from glassnet.nn.stack import Stack


def judging(stack: Stack, views: Mapping[str, View]) -> Call:
    loss = stack.loss
    for method in ("forward", "backward"):
        require_form(loss, method, ["scores", "target"])
    sheets = [views[name].values for name in ("scores", "target", "share", "losses", "dscores")]
    between = cache(lambda first, last: [sheet[first:last] for sheet in sheets])

    def run(first: int, last: int) -> None:
        scores, target, share, losses, dscores = between(first, last)
        each: Any = loss.forward(scores.copy(), target.copy())
        if type(each) is not np.ndarray or each.shape not in (share.shape, share.shape[:1]) or stack.careful:
            each = _row_losses(stack, each, scores)
        np.multiply(each.reshape(-1, 1), share, losses)
        slopes = loss.backward(scores.copy(), target.copy())
        dscores[...] = _checked(stack, "backward", slopes, scores.shape, scores) * share

    return run


def predicting(stack: Stack, views: Mapping[str, View]) -> Call:
    def run(first: int, last: int) -> None:
        scores = views["scores"].values[first:last]
        predictions = stack.loss.predict(scores.copy())
        views["predictions"].values[first:last] = _checked(stack, "predict", predictions, scores.shape, scores)

    return run


def _row_losses(stack: Stack, each: Any, scores: Array) -> Array:
    rows, method = len(scores), f"{stack.loss.label}.forward"
    if each is not None and np.shape(each) == ():
        raise InputError(
            f"{method} gave one number, where each row's own loss is needed: ({rows}, 1). Sum with `axis=1` only, and "
            "do not divide by the number of rows, here or in backward. The network takes the mean."
        )
    if np.shape(each) == scores.shape != (rows, 1):
        raise InputError(
            f"{method} gave shape {scores.shape}, where each row's own loss is needed: ({rows}, 1). "
            "A sum over the outputs is missing: `.sum(axis=1, keepdims=True)`."
        )
    return np.asarray(_checked(stack, "forward", each, (rows,) if np.ndim(each) == 1 else (rows, 1), scores))


def _checked(stack: Stack, method: str, result: Any, shape: tuple[int, ...], scores: Array) -> Any:
    if np.shape(result) != shape:
        raise InputError(wrong_shape(f"{stack.loss.label}.{method}", result, shape))
    if stack.careful:
        require_finite_result(f"{stack.loss.label}.{method}", result, [scores])
    return result
