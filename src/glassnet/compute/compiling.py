"""The one place that owns Numba's flags and its cache."""

import hashlib
import pickle
import sys
import types
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.ccallback import CFunc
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
    copy = _renamed(function, signature)
    dispatcher = _with_cache(numba.njit(nogil=True, no_cfunc_wrapper=True, **_FLAGS)(copy), copy)
    dispatcher.compile(signature)
    dispatcher.disable_compile()
    return dispatcher


def compile_kernel(function: Callable[..., Any], signature: Any) -> Any:
    """Compile a function that other compiled code calls through its `.address`."""
    copy = _renamed(function, signature)
    kernel = _with_cache(CFunc(copy, (signature.args, signature.return_type), {}, _FLAGS), copy)
    kernel.compile()
    return kernel


def _renamed(function: Any, signature: Any) -> Any:
    # Numba names a cache file after its function and watches only that function's own source file. A name that
    # covers all that shapes the code cannot go stale, and no two builds compete for one file.
    build = (_source_digest(), str(signature), processor.FEATURES, processor.VECTOR_BYTES, numba.config.BOUNDSCHECK)
    copy = types.FunctionType(function.__code__, function.__globals__)
    copy.__qualname__ = f"{function.__name__}_{hashlib.sha256(repr(build).encode()).hexdigest()[:16]}"
    return copy


@cache
def _source_digest() -> str:
    package = Path(__file__).parent.parent
    sources = sorted([*package.glob("compute/**/*.py"), *package.glob("nn/**/*.py")])
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


class _Cache(FunctionCache):
    """Numba's cache, made quicker to load and harmless when it is damaged or the disk is full."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import all its compiler and SciPy, which loading does not need: a third of a second.
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            super().save_overload(signature, compiled)


def _with_cache(compilable: Any, function: Any) -> Any:
    with suppress(RuntimeError):  # No folder for a cache is writable.
        compilable._cache = _Cache(function)
    return compilable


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
