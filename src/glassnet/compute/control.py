"""The few processor instructions that are not arithmetic: waiting for other threads, and the floating-point mode."""

import ctypes
import sys
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from glassnet.compute.compiling import helper
from glassnet.compute.memory import Array, zeros
from glassnet.compute.processor import IS_X86
from glassnet.compute.vectors import INT, INT32, Vectors

_ARRIVALS, _MEMBERS, _YIELD, _RELEASED = 0, 8, 9, 10  # The busy counter has a cache line to itself.
_SPINS_BEFORE_YIELDING = 200

if sys.platform == "win32":
    _yield_core = ctypes.windll.kernel32.SwitchToThread
else:
    _yield_core = ctypes.CDLL(None).sched_yield


def new_barrier(members: int) -> Array:
    barrier = zeros(16, np.int64)
    barrier[_MEMBERS], barrier[_YIELD] = members, ctypes.cast(_yield_core, ctypes.c_void_p).value
    return barrier


def release(barrier: Array) -> None:
    """Let every waiting thread go, and tell it to stop."""
    barrier[_RELEASED] = 1


@helper
def wait_for_all(barrier: Array) -> bool:
    """Return once every member has arrived. False if the barrier was released instead."""
    members = barrier[_MEMBERS]
    if members == 1:
        return True
    everyone = (_add(barrier.ctypes.data, 1) // members + 1) * members
    spins = 0
    while _read(barrier.ctypes.data) < everyone:
        if _read(barrier.ctypes.data + np.uintp(8 * _RELEASED)):
            return False
        spins += 1
        if spins > _SPINS_BEFORE_YIELDING:  # The thread that is late may need this very core.
            _call(barrier[_YIELD])
    return True


@intrinsic
def _add(_: Any, address: Any, amount: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.atomic_rmw("add", builder.inttoptr(arguments[0], INT.as_pointer()), arguments[1], "seq_cst")

    return types.int64(types.uintp, types.int64), build


@intrinsic
def _read(_: Any, address: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if IS_X86:
            Vectors(builder, 32).call("x86.sse2.pause", ir.VoidType())
        return builder.load_atomic(builder.inttoptr(arguments[0], INT.as_pointer()), "acquire", 8)

    return types.int64(types.uintp), build


@intrinsic
def _call(_: Any, address: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.call(builder.inttoptr(arguments[0], ir.FunctionType(INT32, []).as_pointer()), [])

    return types.int32(types.int64), build


@intrinsic
def prefetch(_: Any, address: Any) -> Any:
    """Start fetching a cache line that will soon be read."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = builder.inttoptr(arguments[0], ir.IntType(8).as_pointer())
        Vectors(builder, 32).call("prefetch.p0", ir.VoidType(), pointer, INT32(0), INT32(2), INT32(1))

    return types.void(types.uintp), build


def _x86_mode(builder: Any, instruction: str, mode: Any) -> Any:
    """Read or write the register that holds the mode. Other processors handle subnormal numbers at full speed."""
    place = cgutils.alloca_once_value(builder, mode)
    if IS_X86:
        pointer = builder.bitcast(place, ir.IntType(8).as_pointer())
        Vectors(builder, 32).call(f"x86.sse.{instruction}", ir.VoidType(), pointer)
    return builder.load(place)


@intrinsic
def flush_subnormals(_: Any) -> Any:
    """Treat subnormal numbers, which x86 computes very slowly, as zero on this thread. Returns the earlier mode."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        earlier = _x86_mode(builder, "stmxcsr", INT32(0))
        _x86_mode(builder, "ldmxcsr", builder.or_(earlier, INT32(0x8040)))
        return earlier

    return types.int32(), build


@intrinsic
def restore_mode(_: Any, mode: Any) -> Any:
    return types.int32(types.int32), lambda context, builder, _, arguments: _x86_mode(builder, "ldmxcsr", *arguments)
