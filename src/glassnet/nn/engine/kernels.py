"""Compiles the engine for one precision, or loads it from the cache. It is the same engine for every network."""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types

from glassnet.compute.compiling import announce_if_slow, compile_for_python, compile_kernel
from glassnet.compute.formulas import switch_over
from glassnet.compute.product import multiply
from glassnet.compute.steps import kernel_signature
from glassnet.nn.engine.examples import Examples
from glassnet.nn.engine.loop import Batch, Position, predict_rows, train_batches
from glassnet.nn.engine.recording import catalogue


class Kernels(NamedTuple):
    multiply: Any
    evaluate: Any
    train_batches: Callable[..., int]
    predict_rows: Callable[..., bool]


_run_formula = switch_over(lambda: [formula for _, formula in catalogue().values()])
_loaded: dict[np.dtype[Any], Kernels] = {}
_loading = threading.Lock()


def evaluate(step: Any, first: int, last: int, zero: Any) -> int:
    return _run_formula(step, first, last, zero)


def kernels(dtype: np.dtype[Any]) -> Kernels:
    if dtype not in _loaded:
        message = f"glassnet is compiling its {dtype} engine for this processor. It does this once, in a few seconds."
        with _loading, announce_if_slow(message):
            _loaded[dtype] = _loaded.get(dtype) or _compile(numba.from_dtype(dtype))
    return _loaded[dtype]


def _compile(real: Any) -> Kernels:
    given = types.Array(real, 2, "C", readonly=True)
    sheet, column, steps = real[:, ::1], real[::1], types.int64[:, ::1]
    shards = types.int64[:, :, ::1]
    integers, doubles = types.int64[::1], types.float64[::1]
    data = types.NamedTuple([given, types.int32[::1], sheet, doubles, integers], Examples)
    batch = types.NamedTuple([sheet, sheet, column, column, types.uint32[::1], doubles], Batch)
    position = types.NamedUniTuple(types.int64, len(Position._fields), Position)
    return Kernels(
        compile_kernel(multiply, kernel_signature(real)),
        compile_kernel(evaluate, kernel_signature(real)),
        compile_for_python(train_batches, (data, integers, batch, shards, steps, doubles, doubles, position, integers)),
        compile_for_python(predict_rows, (given, sheet, sheet, sheet, steps)),
    )
