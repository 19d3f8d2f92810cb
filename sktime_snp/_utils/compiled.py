"""How every Numba kernel is compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a serial kernel that releases the GIL and is cached on disk."""
    compiled: Any = njit(nogil=True, error_model="numpy", fastmath={"contract"})(function)
    # With no writable folder at all, compile in each process rather than fail to import.
    with suppress(RuntimeError):
        compiled.enable_caching()
    return compiled


def inner_kernel(function: Callable[..., Any]) -> Any:
    """Compile a part of other kernels that allocates nothing.

    It counts no references to the arrays that it is given, which can cost more than its work.
    """
    return njit(error_model="numpy", fastmath={"contract"}, _nrt=False)(function)
