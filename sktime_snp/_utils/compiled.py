"""How every Numba kernel is compiled."""

from collections.abc import Callable
from functools import partial
from typing import Any

from numba import njit


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compile a serial kernel that releases the GIL and is cached on disk."""
    # No kernel is passed as a value, so none needs the time to compile a C wrapper.
    options = {"fastmath": {"contract"}, "no_cfunc_wrapper": True} | options
    jit = partial(njit, nogil=True, error_model="numpy", **options)
    try:
        return jit(cache=True)(function)
    except RuntimeError:  # no folder is writable, so each process compiles
        return jit()(function)


#: For a kernel that allocates nothing, like `inner_kernel`, but that Python calls.
bare_kernel = partial(kernel, _nrt=False)


def inner_kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compile a part of other kernels that allocates nothing.

    It counts no references to the arrays that it is given, which can cost more than its work.
    """
    options |= {"error_model": "numpy", "fastmath": {"contract"}, "_nrt": False}
    return njit(**options)(function)


#: For an inner kernel that takes many arrays, each of which a call would pass as seven numbers.
inline_kernel = partial(inner_kernel, forceinline=True)
