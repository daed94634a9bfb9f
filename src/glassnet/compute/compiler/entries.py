"""Compiles Python functions with Numba, in a form that can be called again without it."""

from collections.abc import Callable, Iterator
from itertools import count
from typing import Any, TypeVar

import llvmlite.binding as llvm
import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable

from glassnet.compute.compiler.vectors import INT

Function = TypeVar("Function", bound=Callable[..., Any])

# No `fastmath`: it would remove the tests for NaN. No `_nrt`: kernels allocate nothing, so nothing is counted.
_FLAGS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True, "no_cpython_wrapper": True}


def helper(function: Function) -> Function:
    """Let compiled code call this function."""
    return register_jitable(forceinline=True, **_FLAGS)(function)


def entry(function: Callable[..., Any], *kinds: Any) -> Any:
    """A module of LLVM code with this function, whose arguments come as one row of integers.

    An array stands there as its `id`, and a tuple as its items.
    """
    compiled, arguments = helper(function), types.Tuple(kinds)

    @intrinsic
    def unpack(_: Any, row: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            words = (builder.load(builder.gep(values[0], [INT(place)])) for place in count())
            return _unpacked(context, builder, arguments, words)

        return arguments(row), build

    def enter(row: Any) -> Any:
        return compiled(*unpack(row))

    signature = types.int64(types.CPointer(types.int64))
    dispatcher = numba.njit(signature, **_FLAGS)(enter)
    module = llvm.parse_assembly(dispatcher.inspect_llvm(signature.args))
    module.get_function(dispatcher.overloads[signature.args].fndesc.llvm_func_name).name = function.__name__
    return module


def _unpacked(context: Any, builder: Any, kind: Any, words: Iterator[Any]) -> Any:
    if isinstance(kind, types.BaseTuple):
        return context.make_tuple(builder, kind, [_unpacked(context, builder, item, words) for item in kind])
    if not isinstance(kind, types.Array):
        return next(words)
    # In NumPy's C interface, these fields follow the header that every Python object has.
    fields = ir.LiteralStructType([INT, ir.IntType(32), INT.as_pointer()])
    described = builder.load(builder.inttoptr(builder.add(next(words), INT(object.__basicsize__)), fields.as_pointer()))
    address, _, lengths = cgutils.unpack_tuple(builder, described, 3)
    shape = [builder.load(builder.gep(lengths, [INT(axis)])) for axis in range(kind.ndim)]
    strides = [INT(kind.dtype.bitwidth // 8)]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(length, strides[0]))
    array = context.make_array(kind)(context, builder)
    data = builder.inttoptr(address, array.data.type)
    context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None)
    return array._getvalue()
