"""Compiles every built-in formula, and the two loops."""

from typing import Any

import numba
import numpy as np
from numba import types

from glassnet.compute.compiler.assembling import Writer, kernel_writers, object_file
from glassnet.compute.compiler.entries import entry
from glassnet.nn.engine.batch import Batch, Position, Work
from glassnet.nn.engine.examples import Examples
from glassnet.nn.engine.loop import predict_rows, train_batches
from glassnet.nn.engine.recording import every_formula


def engine_writers() -> dict[str, Writer]:
    formulas = every_formula()
    updates = {name: formula for name, formula in formulas.items() if "g" in formula.operands}
    return kernel_writers(formulas, {name: formula for name, formula in updates.items() if not formula.takes_roots})


def compile_engine(dtype: np.dtype[Any]) -> bytes:
    real = numba.from_dtype(dtype)
    sheet, column, steps = real[:, ::1], real[::1], types.int64[:, ::1]
    integers, doubles = types.int64[::1], types.float64[::1]
    data = types.NamedTuple([sheet, types.int32[::1], sheet, doubles, integers], Examples)
    batch = types.NamedTuple([sheet, sheet, column, column, types.uint32[::1], doubles], Batch)
    work = types.NamedTuple([batch, types.int64[:, :, ::1], steps], Work)
    position = types.NamedUniTuple(types.int64, len(Position._fields), Position)
    loops = [
        entry(train_batches, data, integers, work, doubles, doubles, position, integers),
        entry(predict_rows, sheet, sheet, sheet, sheet, steps, integers),
    ]
    return object_file(engine_writers(), loops, real.bitwidth)
