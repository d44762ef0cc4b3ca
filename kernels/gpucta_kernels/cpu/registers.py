"""Small arrays on the stack, as `cuda.local.array` makes them on a GPU.

The compiler knows that nothing else points into one, so it can hold it in vector registers.
"""

from typing import Any

import numpy as np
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
