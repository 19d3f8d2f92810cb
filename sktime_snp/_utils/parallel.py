"""The one parallel map, and the one progress bar."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed
from joblib.parallel import SequentialBackend, ThreadingBackend, get_active_backend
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
    backend, _ = get_active_backend(prefer="threads")
    if total == 1:
        yield from map(function, chunks)
    elif isinstance(backend, ThreadingBackend | SequentialBackend):
        yield from progress(map_threads(function, chunks, n_jobs), total, description)
    else:
        return_as = "generator" if backend.supports_return_generator else "list"
        pool = Parallel(n_jobs, return_as=return_as, batch_size=1)
        yield from progress(pool(map(delayed(function), chunks)), total, description)


def map_threads(
    function: Callable[[_Item], _Result], items: Iterable[_Item], n_jobs: int | None
) -> Iterator[_Result]:
    """Yield `function` of each item, in order, with only a few items under way at once.

    joblib's own threads are polled every 10 ms, which is longer than a small fit.
    """
    threads = count_threads(n_jobs)
    if threads == 1:
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[_Result]] = deque()
    with own_threads(n_jobs):
        try:
            for item in items:
                pending.append(pool.submit(function, item))
                if len(pending) > 2 * threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


def count_threads(n_jobs: int | None) -> int:
    """`n_jobs` as a count. In a joblib worker process, -1 means the cores given to it."""
    if n_jobs is None:
        n_jobs = get_active_backend()[1] or 1
    if n_jobs > 0:
        return int(n_jobs)
    # joblib and Dask tell their workers their cores through this variable.
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, (int(limit) if limit.isdigit() else cpu_count()) + 1 + n_jobs)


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


def own_threads(n_jobs: int | None) -> AbstractContextManager[None]:
    """While we use several threads, BLAS uses one.

    BLAS's threads would multiply with ours, and they spin on a core long after each call.
    """
    return single_blas_thread() if count_threads(n_jobs) > 1 else nullcontext()


@contextmanager
def single_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread. The last caller out restores its count."""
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
