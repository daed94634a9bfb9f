"""The one place that owns Numba's flags and its cache."""

import hashlib
import sys
import types
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import event
from numba.extending import register_jitable

from glassnet.compute import processor

Function = TypeVar("Function", bound=Callable[..., Any])

# No `fastmath`: it would remove the tests for NaN. No `_nrt`: kernels allocate nothing, so nothing is counted.
_FLAGS = {"error_model": "numpy", "_nrt": False}


def helper(function: Function) -> Function:
    """Let compiled code call this function."""
    return register_jitable(forceinline=True, no_cfunc_wrapper=True, **_FLAGS)(function)


def compile_for_python(function: Callable[..., Any], signature: Any) -> Callable[..., Any]:
    """Compile a function that Python calls. It releases the GIL while it runs."""
    return _compile(numba.njit, function, signature, nogil=True, no_cfunc_wrapper=True)


def compile_kernel(function: Callable[..., Any], signature: Any) -> Any:
    """Compile a function that other compiled code calls through its `.address`."""
    return _compile(numba.cfunc, function, signature)


def _compile(compiler: Any, function: Any, signature: Any, **flags: bool) -> Any:
    # Numba names a cache file after its function and watches only that function's own source file. A name that
    # covers all that shapes the code cannot go stale, and no two builds compete for one file.
    build = (_source_digest(), str(signature), processor.FEATURES, processor.VECTOR_BYTES, numba.config.BOUNDSCHECK)
    copy = types.FunctionType(function.__code__, function.__globals__)
    copy.__qualname__ = f"{function.__name__}_{hashlib.sha256(repr(build).encode()).hexdigest()[:16]}"
    try:
        return compiler(signature, cache=True, **_FLAGS, **flags)(copy)
    except (RuntimeError, OSError):  # No folder for the cache is writable, or the disk is full.
        return compiler(signature, **_FLAGS, **flags)(copy)


@cache
def _source_digest() -> str:
    package = Path(__file__).parent.parent
    sources = sorted([*package.glob("compute/*.py"), *package.glob("nn/*.py")])
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


@contextmanager
def announce_if_slow(message: str) -> Iterator[None]:
    """Print the message, once, if anything in the block is compiled instead of loaded from the cache."""
    pending = [message]

    class Announcer(event.Listener):
        def on_start(self, _: Any) -> None:
            if pending:
                print(pending.pop(), file=sys.stderr, flush=True)

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:run_pass", Announcer()):
        yield
