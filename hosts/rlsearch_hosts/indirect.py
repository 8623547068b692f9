"""Calling a kernel by its address.

Numba copies a kernel into each of its callers and compiles it again there, once more for each type of their arguments.
A caller that is given an address compiles nothing of what lies behind it.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from rlsearch_hosts.jit import addressable_kernel, lean_kernel

__all__ = ["address", "addressable_kernel", "call", "pinned"]

intrinsic: Any = numba.extending.intrinsic  # its own annotations count `typing` among the caller's arguments


def address(function: Any, *kinds: Any) -> int:
    """Where `function` is in this process, compiled for arguments of these Numba types."""
    if kinds not in function.overloads:
        function.compile(kinds)
    return types.CompileResultWAP(function.overloads[kinds]).__wrapper_address__()


@intrinsic
def call(typing: Any, where: Any, arguments: Any) -> Any:
    """In a kernel, call what is at an `address` with a tuple of arguments. Nothing checks their types."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        given = cgutils.unpack_tuple(builder, values[1])
        function = ir.FunctionType(ir.VoidType(), [value.type for value in given])
        builder.call(builder.inttoptr(values[0], function.as_pointer()), given)

    return types.void(types.intp, arguments), generate


def pinned(value: Any) -> np.ndarray:
    """Memory that holds `value` as kernels do, for one whose argument is a `CPointer` to its type.

    It points into the arrays of `value`, so keep that alive for as long as it is used.
    """
    memory = np.empty(_write(value, 0), np.uint8)
    _write(value, memory.ctypes.data)
    return memory


@lean_kernel()
def _write(value: Any, where: int) -> int:
    """Returns its size in bytes. Nothing is written at 0."""
    return _store(value, where)


@intrinsic
def _store(typing: Any, value: Any, where: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        with builder.if_then(cgutils.is_not_null(builder, values[1])):
            builder.store(values[0], builder.inttoptr(values[1], values[0].type.as_pointer()))
        return context.get_constant(types.intp, context.get_abi_sizeof(values[0].type))

    return types.intp(value, types.intp), generate
