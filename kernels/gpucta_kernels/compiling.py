"""The decorators that turn Python into machine code, and the disk cache behind them."""

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, event
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

_SOURCES = Path(__file__).parent.parent
_IMPORT = re.compile(rb"^from (gpucta_kernels[\w.]*) import (\w+)?", re.MULTILINE)


def shared(function: Function) -> Function:
    """Mark arithmetic that CPU kernels, CUDA kernels and plain Python may all call.

    It may not allocate: the caller passes scratch arrays.
    """
    return cast(Function, register_jitable(error_model="numpy", _nrt=False)(function))


def inlined(function: Function) -> Function:
    """As `shared`, for a step of a vectorised loop, where a call would stop the vectoriser."""
    return cast(Function, register_jitable(error_model="numpy", _nrt=False, forceinline=True)(function))


def kernel(function: Function) -> Function:
    """Compile a CPU entry point on first use. It releases the GIL, and may not allocate."""
    dispatcher = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, _nrt=False)(function)
    if not numba.config.DISABLE_JIT:
        # With no writable folder anywhere, numba raises; each run then compiles afresh.
        with suppress(RuntimeError):
            dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


@contextmanager
def announcing_compilation(announce: Callable[[], None]) -> Iterator[None]:
    """Call `announce` once if a kernel has to be compiled rather than loaded from the cache."""

    class Announcer(event.Listener):
        silent = False

        def on_start(self, _: event.Event) -> None:
            if not self.silent:
                self.silent = True
                announce()

        def on_end(self, _: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", Announcer()):
        yield


@cache
def _sources(module: str) -> frozenset[bytes]:
    """The text of a kernel module and of every kernel module that it imports."""
    path = _SOURCES.joinpath(*module.split(".")).with_suffix(".py")
    if not path.is_file():
        return frozenset()
    text = path.read_bytes()
    imported = [name for source, first in _IMPORT.findall(text) for name in (source, source + b"." + first)]
    return frozenset([text]).union(*(_sources(name.decode()) for name in imported))


class _Cache(caching.FunctionCache):
    """numba's cache, keyed on imported helpers too: its own goes stale when one of them changes."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = hashlib.sha256(b"".join(sorted(_sources(function.__module__)))).digest()
        self._cache_file = caching.IndexDataCacheFile(self._cache_path, self._impl.filename_base, stamp)
        # numba compares versions before it unpickles an index, and stamps only after. A stale index may name a type
        # that has moved since.
        self._cache_file._version += stamp.hex()

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # The base class first imports all of numba's lowering code, and SciPy's BLAS with it.
        # That is half of a small job's time, and machine code from the cache needs none of it.
        with suppress(OSError):
            return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # A full disk costs the cache, not the job.
            super().save_overload(sig, data)
