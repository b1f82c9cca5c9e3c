"""Spreads per-track work over the cores, on threads. The work itself must release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from clustering.engine.stages import Progress, ignore_progress

Item = TypeVar("Item")
Result = TypeVar("Result")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The cores share out tracks instead, which is faster at these sizes and gives the same sums anywhere."""
    with _thread_pools().limit(limits=1, user_api="blas"):
        yield


@cache
def _thread_pools() -> ThreadpoolController:
    """Finding them takes milliseconds, so it is done once, with SciPy's own BLAS loaded."""
    import scipy.linalg  # noqa: F401

    return ThreadpoolController()


def map_chunks(
    work: Callable[[slice], Result], count: int, size: int, progress: Progress = ignore_progress
) -> list[Result]:
    """`work` on each slice of `size` out of `count` items, in order."""
    chunks = [slice(start, min(start + size, count)) for start in range(0, count, size)]
    results = []
    # Plain threads, unlike numba's own pool, are safe in a forked worker.
    pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)))
    try:
        for result in pool.map(work, chunks):
            results.append(result)
            progress(len(results) / len(chunks))
    finally:
        pool.shutdown(cancel_futures=True)
    return results


def map_each(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    return map_chunks(lambda rows: work(items[rows.start]), len(items), 1)


def map_ahead(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Draws the next items on this thread, which may need its database connection, while others work on the last."""
    cores = len(os.sched_getaffinity(0))
    with ThreadPoolExecutor(cores) as pool:
        waiting = deque[Future[Result]]()
        for item in items:
            waiting.append(pool.submit(work, item))
            if len(waiting) > 2 * cores:
                yield waiting.popleft().result()
        yield from (each.result() for each in waiting)
