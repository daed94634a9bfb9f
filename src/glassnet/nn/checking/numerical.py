"""Tools for checking your own code: the numerical gradient, and a textbook softmax and cross-entropy."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from glassnet.compute.memory import Array
from glassnet.errors import InputError
from glassnet.nn.checking.differences import (
    TOLERANCE,
    Differences,
    Function,
    choose_probes,
    entry,
    not_finite,
    summarise,
)
from glassnet.nn.checking.result import Check
from glassnet.nn.checking.slips import likely_slip
from glassnet.nn.component import require_number
from glassnet.nn.engine.examples import as_numbers, require_finite
from glassnet.nn.losses import SoftmaxCrossEntropy
from glassnet.nn.own.calling import wrong_shape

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


def check_gradient(f: Callable[[Any], Any], w: Any, claimed: Any, *, tolerance: float = TOLERANCE) -> Check:
    """True if `claimed` is the gradient of `f` at `w`. The result prints as a table, and names the likely slip.

    `w` and `claimed` are arrays, or dictionaries of arrays by the same names. `tolerance` is how far apart the claimed
    and the numerical gradient may be, as a share of an array's largest gradient.

    >>> w = np.array([1.0, 2.0])
    >>> bool(check_gradient(lambda w: (w**3).sum(), w, 3 * w**2))
    True
    >>> bool(check_gradient(lambda p: p["a"] @ p["b"], {"a": w, "b": w + 1}, {"a": w + 1, "b": w}))
    True
    """
    require_number("tolerance", tolerance, zero=False, below=1)
    if claimed is None:
        raise InputError("claimed is None. Is a `return` missing from the function that works out the gradient?")
    if not isinstance(w, Mapping):
        claims = {"w": _claim("w", w, claimed)}
        subjects = {"w": _movable(f, w)}
    elif not w or not isinstance(claimed, Mapping) or set(w) - set(claimed):
        has = f"has {list(claimed)}" if isinstance(claimed, Mapping) else f"is a {type(claimed).__name__}"
        raise InputError(f"claimed must be a dictionary with a gradient for each of {list(w)}, but it {has}.")
    else:
        claims = {name: _claim(name, w[name], claimed[name]) for name in w}  # Copies: f may overwrite the claims.
        subjects = {name: _movable(partial(_with_entry, f, w, name), w[name], name) for name in w}

    comparisons, flat, rng = [], True, np.random.default_rng(0)
    for name, (function, array) in subjects.items():
        claim, value = claims[name], function()
        if failure := not_finite(str(name), claim):
            return Check([failure])
        if not np.isfinite(value) or value != function():
            return Check([], doubt=f"f must give one finite value for one w, but gave {value}, then {function()}.")
        differences = Differences(function, array, rng, tolerance)
        entries = _CHECKED_ENTRIES if array.size <= _CHECKED_ENTRIES else _SAMPLED_ENTRIES
        probes = choose_probes(array, claim, entries, rng)
        outcomes = [differences.judge(probe, claim, corners=True) for probe in probes]
        comparisons.append(summarise(str(name), outcomes, slip=likely_slip(outcomes, claim)))
        flat &= not claim.any() and all(probe.value(function, array, differences.step)[0] == value for probe in probes)
    return Check(comparisons, doubt="f does not change with w, so every gradient is zero." if flat else "")


def _claim(name: str, w: Any, claimed: Any) -> Array:
    shape = as_numbers(name, w).shape
    if claimed is None or as_numbers("claimed", claimed).shape != shape:
        raise InputError(wrong_shape(f"The claimed gradient of {name}", claimed, shape))
    return np.array(claimed, np.float64)


def _with_entry(f: Callable[[Any], Any], arrays: Mapping[Any, Any], name: Any, array: Array) -> Any:
    """`f` of the dictionary with one array replaced. The others are float64 too, so that f is exact."""
    return f({key: array if key == name else np.asarray(values, np.float64) for key, values in arrays.items()})


def _movable(f: Callable[[Any], Any], w: ArrayLike, name: str = "w") -> tuple[Function, Array]:
    """An array whose entries can take small steps, and `f` as a function that reads it.

    That is a float64 copy of `w`, unless `f` reads `w` itself.
    """
    given = as_numbers(name, w)
    if given.size == 0:
        raise InputError(f"{name} is empty.")
    require_finite(name, given)
    live = given is w and given.flags.writeable
    array = given if live and given.dtype == np.float64 else given.astype(np.float64)

    def function() -> float:
        if (returned := f(array)) is None:
            raise InputError("f must return one number, but returned nothing. Is its `return` missing?")
        value = np.asarray(returned)
        if value.size != 1 or value.dtype.kind not in "fiub":
            slip = " Is a sum or a mean missing?" if value.size > 1 else ""
            raise InputError(f"f must return one number, but returned {value.dtype} of shape {value.shape}.{slip}")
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
