"""The card and its arrays. No other module imports numba-cuda or CuPy."""

import warnings
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np
from numba import config

from gpucta_kernels.arrays import Array

BLOCK = 128
_RESIDENT_THREADS = 1 << 18  # About as many as the largest cards run at once.
SIMULATED = bool(config.ENABLE_CUDASIM)
# The simulator runs each CUDA thread as a Python thread, so its grids and its memory are kept tiny.
_SIMULATED_GRID = (2, 2)
_SIMULATED_BYTES = 1 << 22
_INSTALL = 'In the gpucta source folder, run: python -m pip install ".[cuda]"'

DeviceArray = Any


def __getattr__(name: str) -> Any:
    """`cuda` is numba's CUDA module, imported on first use."""
    if name != "cuda":
        raise AttributeError(name)
    from numba import cuda

    return cuda


@cache
def problem() -> str | None:
    """What keeps CUDA from running here, or None."""
    if SIMULATED:
        return None
    if missing := [name for name in ("numba_cuda", "cupy") if find_spec(name) is None]:
        return f"the 'cuda' extra is not installed (no {' or '.join(missing)}). {_INSTALL}"
    try:
        from numba import cuda

        if not cuda.is_available():
            return "no NVIDIA card with a working driver was found. Check that nvidia-smi lists one."
        zeros(1, np.int32).sum()
    except Exception as error:  # Drivers and toolkits fail with errors of many types.
        return f"the card did not start ({error})."
    return None


def card_name() -> str:
    return "simulator" if SIMULATED else str(array_module().cuda.runtime.getDeviceProperties(0)["name"].decode())


def free_bytes() -> int:
    if SIMULATED:
        return _SIMULATED_BYTES
    return int(array_module().cuda.runtime.memGetInfo()[0] + array_module().get_default_memory_pool().free_bytes())


def to_device(array: Array) -> DeviceArray:
    return array_module().array(array, order="K")


def to_host(array: DeviceArray) -> Array:
    return np.array(array) if SIMULATED else array.get()


def zeros(shape: int | tuple[int, ...], dtype: Any, order: str = "C") -> DeviceArray:
    return array_module().zeros(shape, dtype, order)


def grid(threads: int) -> tuple[int, int]:
    """(blocks, threads in a block) for about this many threads. Kernels must stride over the grid."""
    most_blocks, block = _SIMULATED_GRID if SIMULATED else (1 << 16, BLOCK)
    block = max(min(block, threads), 1)
    return min(max(-(-threads // block), 1), most_blocks), block


def threads_within(tasks: int, bytes_each: int) -> int:
    """The threads of a whole grid whose scratch takes at most half of the free memory."""
    room = max(free_bytes() // 2 // bytes_each, 1)
    blocks, block = grid(min(tasks, room - room % BLOCK or room, _RESIDENT_THREADS))
    return blocks * block


def launch(kernel: Any, threads: int, *arguments: Any) -> None:
    """Run a kernel on `grid(threads)`."""
    with warnings.catch_warnings():
        # The simulator's NumPy integers warn as they wrap, and numba-cuda warns of every small grid.
        warnings.simplefilter("ignore")
        kernel[grid(threads)](*arguments)


def cuda_kernel(function: Callable[..., None]) -> Any:
    """Compile a CUDA entry point on its first launch."""
    from numba import cuda

    return cuda.jit(function)


def array_module() -> Any:
    if SIMULATED:
        return np
    import cupy

    return cupy
