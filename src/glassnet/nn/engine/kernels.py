"""Loads the engine for one precision, and compiles it first if need be. It is the same engine for every network."""

import sys
import threading
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from glassnet.compute.machine_code import Entry, MachineCode


class Kernels(NamedTuple):
    code: MachineCode
    train_batches: Entry
    predict_rows: Entry


_loaded: dict[np.dtype[Any], Kernels] = {}
_loading = threading.Lock()


def kernels(dtype: np.dtype[Any]) -> Kernels:
    if dtype not in _loaded:
        with _loading:
            if dtype not in _loaded:
                code = MachineCode(dtype.name, partial(_compile, dtype))
                _loaded[dtype] = Kernels(code, code.entry("train_batches"), code.entry("predict_rows"))
    return _loaded[dtype]


def _compile(dtype: np.dtype[Any]) -> bytes:
    message = f"glassnet is compiling its {dtype} engine for this processor. It does this once, in a few seconds."
    print(message, file=sys.stderr, flush=True)
    from glassnet.nn.engine.compiling import compile_engine

    return compile_engine(dtype)
