"""A job to a core, which is faster than a core to a part of each job."""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_AHEAD = 16  # items for each worker, so that a slow one does not leave the other workers idle


def in_parallel(work: Callable[[Item], Outcome], items: Iterable[Item], workers: int) -> Iterator[Outcome]:
    """In the items' order. Unlike an executor's `map`, it takes them only as they are needed."""
    pool = ThreadPoolExecutor(workers)
    begun: deque[Future[Outcome]] = deque()
    try:
        for item in items:
            begun.append(pool.submit(work, item))
            if len(begun) >= _AHEAD * workers:
                yield begun.popleft().result()
        while begun:
            yield begun.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def side_by_side(work: Callable[[Item], Outcome], items: Collection[Item]) -> dict[Item, Outcome]:
    """For a few long fits. BLAS's own threads gain little there, and spin against a running line."""
    with threadpool_limits(1):
        return dict(zip(items, in_parallel(work, items, len(items)), strict=True))
