"""Tools for checking your own code: the numerical gradient, and a textbook softmax and cross-entropy."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from glassnet.compute.memory import Array
from glassnet.errors import InputError
from glassnet.nn.checking.differences import Differences, Function, choose_probes, entry, not_finite, summarise
from glassnet.nn.checking.result import Check
from glassnet.nn.component import require_number
from glassnet.nn.engine.examples import as_numbers, require_finite
from glassnet.nn.losses import SoftmaxCrossEntropy

_CHECKED_ENTRIES = 2000
_SAMPLED_ENTRIES = 100


def softmax(scores: ArrayLike) -> Array:
    """Probabilities from scores. Each row sums to 1, and no score is too large.

    >>> softmax([10_000, 10_000]).tolist()
    [0.5, 0.5]
    """
    array = as_numbers("scores", scores)
    if array.ndim == 0 or array.shape[-1] == 0:
        raise InputError(f"scores must have shape (classes,) or (rows, classes), not {array.shape}.")
    rows = array.reshape(-1, array.shape[-1]).astype(array.dtype if array.dtype.kind == "f" else np.float64)
    require_finite("scores", np.where(rows == -np.inf, 0, rows).reshape(array.shape))
    return SoftmaxCrossEntropy().predict(rows).reshape(array.shape)


def cross_entropy(probabilities: ArrayLike, target: ArrayLike) -> float:
    """The mean of -log(the probability of the right class). `target` holds class numbers or one-hot rows.

    A probability that has rounded to 0 counts as the smallest float64, which keeps the loss finite.

    >>> round(cross_entropy([0.25, 0.75], [1, 0]), 4)
    1.3863
    """
    p, t = np.atleast_2d(as_numbers("probabilities", probabilities)), as_numbers("target", target)
    require_finite("probabilities", p)
    require_finite("target", t)
    if p.ndim != 2 or p.size == 0 or p.min() < 0 or p.max() > 1.001:
        raise InputError("probabilities must be rows of numbers from 0 to 1. Use gn.softmax on scores first.")
    if np.atleast_2d(t).shape != p.shape:
        if t.size != len(p) or not np.isin(t, np.arange(p.shape[1])).all():
            raise InputError(f"target must be {len(p)} class number(s) below {p.shape[1]}, or have shape {p.shape}.")
        t = t.reshape(-1, 1) == np.arange(p.shape[1])
    return float(-np.sum(t * np.log(np.maximum(p.astype(np.float64), np.finfo(np.float64).tiny))) / len(p))


def numerical_gradient(f: Callable[[Any], Any], w: ArrayLike, h: float | None = None) -> Array:
    """(f(w + h) - f(w - h)) / 2h for each entry of `w`, which is left as it was.

    `f` may ignore its argument and read `w` itself, such as a network's live weights. `h` is 1e-4, or 1e-2 if the
    entries must be changed in float32, where a smaller step drowns in rounding.

    >>> numerical_gradient(lambda w: (w**2).sum(), np.array([3])).round(6).tolist()
    [6.0]
    """
    function, array = _movable(f, w)
    step = (1e-4 if array.dtype == np.float64 else 1e-2) if h is None else h
    require_number("h", step, zero=False)
    gradient = np.empty(array.shape)
    for index in np.ndindex(array.shape):
        # Beside a very large entry, h alone would be lost in rounding.
        size = max(step, 1e4 * float(np.spacing(abs(array[index]))))
        (above, up), (below, down) = (entry(index).value(function, array, sign * size) for sign in (1, -1))
        gradient[index] = (above - below) / (up - down)
    return gradient


def check_gradient(f: Callable[[Any], Any], w: ArrayLike, claimed: ArrayLike) -> Check:
    """True if `claimed` is the gradient of `f` at `w`. The result prints as a table.

    >>> w = np.array([1.0, 2.0])
    >>> bool(check_gradient(lambda w: (w**3).sum(), w, 3 * w**2))
    True
    """
    claim = as_numbers("claimed", claimed).astype(np.float64)
    function, array = _movable(f, w)
    if claim.shape != array.shape:
        raise InputError(f"claimed has shape {claim.shape}, but w has shape {array.shape}.")
    if failure := not_finite("w", claim):
        return Check([failure])
    value = function()
    if not np.isfinite(value) or value != function():
        return Check([], doubt=f"f must give one finite value for one w, but gave {value}, then {function()}.")
    rng = np.random.default_rng(0)
    differences = Differences(function, array, rng)
    probes = choose_probes(array, claim, _CHECKED_ENTRIES if array.size <= _CHECKED_ENTRIES else _SAMPLED_ENTRIES, rng)
    comparison = summarise("w", [differences.judge(probe, claim, corners=True) for probe in probes])
    flat = not claim.any() and all(probe.value(function, array, differences.step)[0] == value for probe in probes)
    return Check([comparison], doubt="f does not change with w, so every gradient is zero." if flat else "")


def _movable(f: Callable[[Any], Any], w: ArrayLike) -> tuple[Function, Array]:
    """An array whose entries can take small steps, and `f` as a function that reads it.

    That is a float64 copy of `w`, unless `f` reads `w` itself.
    """
    given = as_numbers("w", w)
    if given.size == 0:
        raise InputError("w is empty.")
    require_finite("w", given)
    live = given is w and given.flags.writeable
    array = given if live and given.dtype == np.float64 else given.astype(np.float64)

    def function() -> float:
        value = np.asarray(f(array))
        if value.size != 1 or value.dtype.kind not in "fiub":
            raise InputError(f"f must return one number, but returned {value.dtype} of shape {value.shape}.")
        return float(value.item())

    if live and array is not given and _reads(function, given):
        if given.dtype.kind != "f":
            raise InputError(
                f"f reads w itself, and {given.dtype} cannot take a small step. Make w an array of floats."
            )
        array = given
    elif not live and not _reads(function, array) and not isinstance(w, int | float):
        if isinstance(w, np.ndarray):
            raise InputError("f ignores its argument, and w is read-only, so its entries cannot be changed in place.")
        raise InputError("f ignores its argument, and w is not a NumPy array, so it cannot be changed in place.")
    return function, array


def _reads(function: Function, array: Array) -> bool:
    """Whether changing the array changes the function's value."""
    original, before = array.copy(), function()
    steps = np.random.default_rng(0).integers(1, 4, array.shape)
    try:
        array[...] = original + (steps * 1e-2 * (1 + np.abs(original)) if array.dtype.kind == "f" else steps)
        return function() != before
    finally:
        array[...] = original
