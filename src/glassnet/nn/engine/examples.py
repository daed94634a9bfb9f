"""Checks the caller's rows, labels and weights, so that nothing doubtful reaches compiled code."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from glassnet.compute.memory import Array
from glassnet.errors import InputError
from glassnet.nn.component import is_built_in
from glassnet.nn.embedding import Embedding
from glassnet.nn.losses import BinaryCrossEntropy, Poisson, SoftmaxCrossEntropy
from glassnet.nn.stack import Stack

_CACHED_CELLS = 1 << 16


class Examples(NamedTuple):
    """Rows with their answers. Either `labels` or `targets` is empty, and so is `weights` if all rows count alike."""

    x: Array
    labels: Array
    targets: Array
    weights: Array
    rows: Array  # Which rows of the others to use.


def as_numbers(name: str, values: Any) -> Array:
    try:
        array = np.asarray(values)
        if array.dtype.kind == "O":
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a rectangular array of numbers: {error}") from None
    if array.dtype.kind not in "fiub":
        raise InputError(
            f"{name} must hold real numbers, not {array.dtype}. "
            "gn.Classifier and gn.Regressor take text, categories and dates as they are."
        )
    return array


def as_inputs(x: ArrayLike, width: int | None, y: ArrayLike | None = None) -> Array:
    """`x` as (rows, inputs). A flat `x` is one row, unless the network or the answers show that it is one column."""
    array = as_numbers("x", x)
    if array.ndim == 1:
        is_column = width == 1 if width else y is not None and np.shape(y)[:1] == array.shape
        array = array[:, None] if is_column else array[None]
    if array.ndim != 2 or array.shape[1] == 0:
        raise InputError(f"x must have shape (rows, inputs), with at least one input, not {array.shape}.")
    if width is not None and array.shape[1] != width:
        raise InputError(f"x has {array.shape[1]} columns, but this network takes {width} inputs.")
    return array


def require_finite(name: str, array: Array, original: Array | None = None) -> None:
    """Name the first cell that is NaN or infinite. `original` is the array as it was before it was converted."""
    rows = 1 + _CACHED_CELLS * len(array) // max(array.size, 1) if array.ndim else 0
    blocks = [array[start : start + rows] for start in range(0, len(array), rows)] if rows else [array]
    if array.size == 0 or all(np.isfinite(block.min()) and np.isfinite(block.max()) for block in blocks):
        return
    cell = np.unravel_index(np.argmin(np.isfinite(array)), array.shape)
    value = (array if original is None else original)[cell]
    problem = f"is too large for {array.dtype}" if np.isfinite(value) else "is not a finite number"
    raise InputError(f"{name}[{', '.join(map(str, cell))}] = {value} {problem}. Fill in or remove such cells.")


def require_codes(stack: Stack, x: Array) -> None:
    layer = stack.layers[0]
    if isinstance(layer, Embedding) and (wrong := (x < 0) | (x >= layer.count) | (x != np.floor(x, dtype=float))).any():
        row, column = np.unravel_index(wrong.argmax(), x.shape)
        needed = f"a whole number from 0 to {layer.count - 1}, as {layer.label} needs"
        raise InputError(f"x[{row}, {column}] = {x[row, column]} is not {needed}.")


def classifies(stack: Stack, data: Examples) -> bool:
    """Whether there are right and wrong answers: by the loss, or because every target is one-hot."""
    if isinstance(stack.loss, SoftmaxCrossEntropy | BinaryCrossEntropy):
        return True
    targets = data.targets
    return bool(targets.shape[1] > 1 and (targets.sum(axis=1) == 1).all() and np.isin(targets, (0, 1)).all())


def check_examples(
    stack: Stack, x: Array, y: ArrayLike, weights: ArrayLike | None = None, rows: ArrayLike | None = None
) -> Examples:
    """Check everything, and convert all but `x`, which `ready` converts once the layers have measured it."""
    if len(x) == 0:
        raise InputError("x has no rows.")
    require_finite("x", x)
    require_codes(stack, x)
    labels, targets = _answers(stack, as_numbers("y", y), len(x))
    chosen = np.arange(len(x)) if rows is None else np.array(rows)
    if (
        chosen.dtype.kind not in "iu"
        or chosen.ndim != 1
        or not chosen.size
        or chosen.min() < 0
        or chosen.max() >= len(x)
    ):
        raise InputError(f"rows must list at least one row number of x, each from 0 to {len(x) - 1}.")
    shares = np.empty(0)
    if weights is not None:
        shares = as_numbers("sample_weight", weights).astype(np.float64)
        if shares.shape != (len(x),):
            raise InputError(f"sample_weight has shape {shares.shape}, but x has {len(x)} rows.")
        require_finite("sample_weight", shares)
        chosen = chosen[shares[chosen] > 0]
        if shares.min() < 0 or not chosen.size:
            raise InputError("sample_weight must not be negative, and must not be all zero.")
        shares /= shares.max()
        shares /= shares[chosen].mean()  # So that the mean over a batch estimates the weighted mean over all rows.
    return Examples(x, labels, targets, shares, chosen.astype(np.int64, copy=False))


def ready(stack: Stack, examples: Examples) -> Examples:
    x = stack.for_kernels(examples.x)
    if x is not examples.x:
        require_finite("x", x, examples.x)
    return examples._replace(x=x)


def _answers(stack: Stack, y: Array, rows: int) -> tuple[Array, Array]:
    outputs, softmax = stack.widths[-1], isinstance(stack.loss, SoftmaxCrossEntropy)
    if y.ndim < 2:
        y = y.reshape(1, -1) if rows == 1 and y.size == outputs else y.reshape(-1, 1)
    if len(y) != rows:
        raise InputError(f"x has {rows} rows, but y has {len(y)}.")
    require_finite("y", y[:, 0] if y.shape[1:] == (1,) else y)
    if softmax and y.shape[1:] == (1,):
        labels = y[:, 0]
        wrong = (labels < 0) | (labels >= outputs)
        _refuse(wrong | (labels != np.floor(labels)) if y.dtype.kind == "f" else wrong, y,
                f"is not a class number from 0 to {outputs - 1}, as the network's {outputs} outputs need")  # fmt: skip
        return labels.astype(np.int32), np.empty((0, outputs), stack.dtype)
    if y.shape[1:] != (outputs,):
        problem = f"y has shape {y.shape}, but the network's {outputs} output(s) need {(rows, outputs)}."
        if y.shape[1:] == (1,) and not is_built_in(stack.loss):
            problem += f" For a loss of your own, make class numbers one-hot: np.eye({outputs})[y]."
        raise InputError(problem)
    if softmax:
        _refuse((y.min(axis=1) < 0) | (np.abs(y.sum(axis=1) - 1) > 1e-3), y, "is not one-hot, nor shares that sum to 1")
        y = y / y.sum(axis=1, keepdims=True, dtype=np.float64)
    elif isinstance(stack.loss, BinaryCrossEntropy):
        _refuse((y.min(axis=1) < 0) | (y.max(axis=1) > 1), y, "is not from 0 to 1, as BinaryCrossEntropy needs")
    elif isinstance(stack.loss, Poisson):
        _refuse(y.min(axis=1) < 0, y, f"is negative, which {stack.loss.label} cannot take")
    with np.errstate(over="ignore"):
        targets = np.array(y, stack.dtype, order="C")
    require_finite("y", targets, y)
    return np.empty(0, np.int32), targets


def _refuse(wrong: Array, y: Array, reason: str) -> None:
    if wrong.any():
        row = int(wrong.argmax())
        raise InputError(f"y[{row}] = {np.squeeze(y[row])} {reason}.")
