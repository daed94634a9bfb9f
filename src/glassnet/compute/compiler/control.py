"""What is not arithmetic: calling steps, waiting for other threads, and the floating-point mode."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from glassnet.compute.compiler.entries import helper
from glassnet.compute.compiler.vectors import INT, INT32, Vectors
from glassnet.compute.memory import Array
from glassnet.compute.processor import IS_X86
from glassnet.compute.steps import KERNEL, MEET
from glassnet.compute.team import MEMBERS, RELEASED, YIELD

_SPINS_BEFORE_YIELDING = 200


@helper
def run_steps(steps: Array, first: int, last: int, barrier: Array) -> bool:
    """Run each step in turn on rows `first` to `last`. False if one of them failed."""
    for index in range(len(steps)):
        if steps[index, KERNEL] == MEET:
            working = wait_for_all(barrier)
        else:
            working = _run(steps.ctypes.data + np.uintp(index * steps.strides[0]), first, last) != 0
        if not working:
            return False
    return True


@intrinsic
def _run(_: Any, address: Any, first: Any, last: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        step = builder.inttoptr(arguments[0], INT.as_pointer())
        kind = ir.FunctionType(INT, [step.type, INT, INT])
        return builder.call(builder.inttoptr(builder.load(step), kind.as_pointer()), [step, *arguments[1:]])

    return types.int64(types.uintp, types.int64, types.int64), build


@helper
def wait_for_all(barrier: Array) -> bool:
    """Return once every member has arrived. False if the barrier was released instead."""
    members = barrier[MEMBERS]
    everyone = (_add(barrier.ctypes.data, 1) // members + 1) * members
    spins = 0
    while _read(barrier.ctypes.data) < everyone:
        if _read(barrier.ctypes.data + np.uintp(8 * RELEASED)):
            return False
        spins += 1
        if spins > _SPINS_BEFORE_YIELDING:  # The thread that is late may need this very core.
            _call(barrier[YIELD])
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
        Vectors(builder, 32).prefetch(arguments[0])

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
