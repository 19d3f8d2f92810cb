"""Arrays that grow at their end in constant time, although no array is ever changed.

A longer array shares the memory of the shorter one, as long as no living array holds other rows
there. So a copy of a model, a failed update and another thread each keep what they had.
"""

import os
import threading
import weakref

import numpy as np

#: Copying fewer values than this is quicker than keeping track of shared memory.
SMALL = 8192
_lock = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


class _Memory(bytearray):
    arrays: list[weakref.ref[np.ndarray]]


def written(old: np.ndarray, rows: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return `old` with `values` in these rising `rows`. NaN erases nothing, and fills any gap."""
    if not len(rows):
        return old
    n_old, length = len(old), max(int(rows[-1]) + 1, len(old))
    if not n_old and length == len(rows) and values.size < SMALL:
        return values
    is_revised = False
    if rows[0] < n_old:
        n_known = np.searchsorted(rows, n_old)
        known, values = old[rows[:n_known]], values.copy()
        np.copyto(values[:n_known], known, where=np.isnan(values[:n_known]))
        is_revised = not np.array_equal(known, values[:n_known], equal_nan=True)
        if not is_revised:
            return written(old, rows[n_known:], values[n_known:])
    new = None if is_revised else _extended(old, length)
    if new is None:
        new = _allocated(length, values.shape[1])
        new[:n_old] = old
    new[n_old:] = np.nan
    new[rows] = values
    return new


def _allocated(length: int, width: int) -> np.ndarray:
    if length * width < SMALL:
        return np.empty((length, width))
    memory = _Memory(8 * width * (length + length // 4))
    array = np.ndarray((length, width), buffer=memory)
    memory.arrays = [weakref.ref(array)]
    return array


def _extended(old: np.ndarray, length: int) -> np.ndarray | None:
    """`old` with more rows, if the memory after it is free."""
    memory = old.base
    if not isinstance(memory, _Memory) or len(memory) < length * old.strides[0]:
        return None
    with _lock:
        living = [array for ref in memory.arrays if (array := ref()) is not None]
        if max(map(len, living)) > len(old):
            return None
        new = np.ndarray((length, old.shape[1]), buffer=memory)
        memory.arrays = [weakref.ref(array) for array in (*living, new)]
    return new
