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
