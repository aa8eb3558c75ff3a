"""Reads batches of jobs from the newest to the oldest, and yields each stretch of time once it is complete.

A job is filed when it ends, so every attempt that touches a moment is in a batch that ends no earlier. Going backwards,
nothing must be kept but the attempts whose wait began before the time reached. Memory so follows the busiest moment,
and never the length of the range.
"""

import heapq
import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from vov_assets.model.attempt_table import link_reruns
from vov_assets.utils.arrays import stable_order, to_numpy

ATTEMPTS_PER_STRETCH = 200_000
_END_OF_TIME = 2**40


@dataclass(frozen=True)
class Unread:
    last_end: int
    """No attempt in it ends later."""
    read: "Callable[[], pa.Table | list[Unread]]"
    """Gives attempts, or for a source that was not opened yet, its batches."""


def stretches(
    unread: Iterable[Unread], nothing: pa.Table, since: int, until: int
) -> Iterator[tuple[int, int, pa.Table]]:
    """When each stretch opens and closes, and attempts that include all those that touch it.

    They go from `until` back to `since`, and then on until no wait of an attempt in the range began earlier.
    """
    backlog = _Backlog(unread)
    carried, closes = nothing, _END_OF_TIME
    while (needed_from := _needed_from(carried, closes, since)) < closes:
        parts, rows = [carried], 0
        enough = max(ATTEMPTS_PER_STRETCH, len(carried))  # Else a deep queue would be copied over and over.
        while backlog.last_end >= needed_from and (rows < enough or backlog.last_end >= closes - 1):
            parts += (read := backlog.pop())
            rows += sum(map(len, read))
        opens = max(needed_from, backlog.last_end + 1)
        attempts = _linked(parts, opens)
        if opens < until:
            yield opens, min(closes, until), attempts
        carried, closes = attempts.filter(to_numpy(attempts["wait_from"]) < min(opens, until)), opens


def _needed_from(carried: pa.Table, closes: int, since: int) -> int:
    if closes > since:
        return since
    return int(to_numpy(carried["wait_from"])[to_numpy(carried["end"]) >= since].min(initial=closes))


def _linked(parts: list[pa.Table], complete_from: int) -> pa.Table:
    """Of a line that two files hold, the one in the earlier file counts."""
    attempts = pa.concat_tables(parts).combine_chunks()

    def link(table: pa.Table) -> tuple[pa.Table, np.ndarray]:
        queue = to_numpy(table["queue"])
        return link_reruns(table, to_numpy(table["job_id"]) * (int(queue.max(initial=0)) + 1) + queue, complete_from)

    linked, repeats = link(attempts)
    if not len(repeats):
        return linked
    linked, repeats = link(attempts.take(stable_order(to_numpy(attempts["serial"]))))
    return linked.filter(~np.isin(np.arange(len(linked)), repeats))


class _Backlog:
    def __init__(self, unread: Iterable[Unread]) -> None:
        self._heap: list[tuple[int, int, Unread]] = []
        self._tie_breaker = itertools.count()
        self._push(unread)

    @property
    def last_end(self) -> int:
        return -self._heap[0][0] if self._heap else -1

    def pop(self) -> list[pa.Table]:
        found = heapq.heappop(self._heap)[2].read()
        if isinstance(found, list):
            self._push(found)
            return []
        return [found]

    def _push(self, unread: Iterable[Unread]) -> None:
        for entry in unread:
            heapq.heappush(self._heap, (-entry.last_end, next(self._tie_breaker), entry))
