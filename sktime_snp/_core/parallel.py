"""The one parallel map, and the one progress bar."""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any, TypeVar

from joblib import Parallel, delayed, effective_n_jobs
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def progress(items: Iterable[_Item], total: int, description: str) -> Iterable[_Item]:
    """Show a bar once work has lasted two seconds, on a terminal or in a notebook only."""
    if "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty()):
        return tqdm(items, total=total, desc=description, delay=2, leave=False)
    return items


def map_chunks(
    function: Callable[[_Item], _Result],
    chunks: Iterable[_Item],
    total: int,
    n_jobs: int | None,
    description: str,
) -> Iterator[_Result]:
    """Yield `function` of each of `total` chunks, in order.

    It runs on threads, unless the caller has chosen another joblib back end such as Dask.
    """
    if total == 1:
        yield from map(function, chunks)
        return
    with single_blas_thread() if effective_n_jobs(n_jobs) > 1 else nullcontext():
        pool = Parallel(n_jobs, prefer="threads", return_as="generator", batch_size=1)
        yield from progress(pool(map(delayed(function), chunks)), total, description)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


class _BlasLimit:
    """BLAS has one thread count a process, so overlapping callers must share one limit."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders = 0
        self.limiter: Any = None

    def reset_after_fork(self) -> None:
        if self.holders:
            self.limiter.restore_original_limits()
        self.lock, self.holders = threading.Lock(), 0


_limit = _BlasLimit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_limit.reset_after_fork)


@contextmanager
def single_blas_thread() -> Iterator[None]:
    """Keep BLAS from starting threads inside ours. The last caller out restores its count."""
    with _limit.lock:
        if not _limit.holders:
            _limit.limiter = _blas().limit(limits=1)
        _limit.holders += 1
    try:
        yield
    finally:
        with _limit.lock:
            _limit.holders -= 1
            if not _limit.holders:
                _limit.limiter.restore_original_limits()
