"""Small arrays on the stack, as `cuda.local.array` makes them on a GPU.

The compiler knows that nothing else points into one, so it can hold it in vector registers.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable
from numba.np.arrayobj import populate_array

from gpucta_kernels.arrays import Array


def registers(size: int, dtype: Any) -> Array:
    """An empty array that lasts until the calling function returns. `size` must be a constant."""
    return np.empty(size, dtype)


@type_callable(registers)
def _type(_: Any) -> Any:
    return lambda size, dtype: types.Array(dtype.dtype, 1, "C") if isinstance(size, types.IntegerLiteral) else None


@lower_builtin(registers, types.IntegerLiteral, types.NumberClass)
def _lower(context: Any, builder: Any, signature: Any, _: Any) -> Any:
    size, element = signature.args[0].literal_value, context.get_data_type(signature.return_type.dtype)
    array, width = context.make_array(signature.return_type)(context, builder), context.get_abi_sizeof(element)
    data = cgutils.alloca_once(builder, element, size)
    populate_array(array, data, [cgutils.intp_t(size)], [cgutils.intp_t(width)], width, meminfo=None)
    return array._getvalue()


def prefetch(array: Array, size: int) -> None:
    """Hint that the first `size` items will soon be read. `size` must be a constant."""


@type_callable(prefetch)
def _type_prefetch(_: Any) -> Any:
    return lambda array, size: types.none if isinstance(size, types.IntegerLiteral) else None


@lower_builtin(prefetch, types.Array, types.IntegerLiteral)
def _lower_prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind, size = signature.args
    data = builder.bitcast(context.make_array(kind)(context, builder, arguments[0]).data, cgutils.voidptr_t)
    shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
    hint = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
    for offset in range(0, size.literal_value * kind.dtype.bitwidth // 8, 64):
        builder.call(hint, [builder.gep(data, [cgutils.intp_t(offset)]), *map(cgutils.int32_t, (0, 3, 1))])
    return context.get_dummy_value()
