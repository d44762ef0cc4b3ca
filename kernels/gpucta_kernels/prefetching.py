"""Asking for memory before it is needed. A loop with a long body otherwise waits for one cache miss at a time."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from gpucta_kernels.arrays import Array

AHEAD = 24  # The steps of a loop that one miss takes.


def prefetch(array: Array, cell: int) -> None:
    """Start to fetch a cell, counted in C order. It is only a hint, so the cell may lie outside the array."""


@type_callable(prefetch)
def _type(_: Any) -> Any:
    return lambda array, cell: types.none


@lower_builtin(prefetch, types.Array, types.Integer)
def _lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    cell = context.cast(builder, arguments[1], signature.args[1], types.intp)
    pointer, word = cgutils.voidptr_t, cgutils.int32_t
    kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
    to_read, kept_close, as_data = word(0), word(3), word(1)
    address = builder.bitcast(builder.gep(data, [cell]), pointer)
    builder.call(
        builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind), [address, to_read, kept_close, as_data]
    )
    return context.get_dummy_value()
