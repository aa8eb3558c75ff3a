"""Overlaps the stages of a stream. Arrow, NumPy and the decompressors release the GIL."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def map_ahead(function: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[R]:
    """Like `map`, but working on the next `threads` items meanwhile, so memory stays bounded."""
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[R]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def read_ahead(items: Iterable[T]) -> Iterator[T]:
    """Produce the next item on another thread while the caller uses this one. No item may be None."""
    iterator = iter(items)
    with ThreadPoolExecutor(1) as pool:
        upcoming = pool.submit(lambda: next(iterator, None))
        while (item := upcoming.result()) is not None:
            upcoming = pool.submit(lambda: next(iterator, None))
            yield item
