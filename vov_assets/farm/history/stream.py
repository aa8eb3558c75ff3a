"""Reads batches of jobs from the newest to the oldest, and yields each span of time once it is complete.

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

from vov_assets.pipeline.attempts.table import link_reruns
from vov_assets.sources.accelerator.duplicates import find_repeats
from vov_assets.utils.arrays import Array, pack, stable_order, to_numpy

ATTEMPTS_AT_ONCE = 200_000
_END_OF_TIME = 2**40


@dataclass(frozen=True)
class Unread:
    """A batch or a source that has not been read yet."""

    last_end: int
    """No attempt in it ends later."""
    read: "Callable[[], pa.Table | list[Unread]]"
    """Gives attempts, or for a source that was not opened yet, its batches."""


def complete_spans(
    unread: Iterable[Unread], nothing: pa.Table, since: int, until: int
) -> Iterator[tuple[int, int, pa.Table]]:
    """Yields when each span opens and closes, and attempts that include all those that touch it.

    They go from `until` back to `since`, and then on until no wait of an attempt in the range began earlier.
    """
    backlog = _Backlog(unread)
    carried, closes = nothing, _END_OF_TIME
    while (needed_from := _needed_from(carried, closes, since)) < closes:
        parts, rows = [carried], 0
        enough = max(ATTEMPTS_AT_ONCE, len(carried))  # Else a deep queue would be copied over and over.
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
    """Joins the parts and links their reruns. Of a line that two files hold, the one in the earlier file counts."""
    attempts = pa.concat_tables(parts).combine_chunks()
    if len(_repeats(attempts)):
        attempts = attempts.take(stable_order(to_numpy(attempts["serial"])))
        attempts = attempts.take(np.delete(np.arange(len(attempts)), _repeats(attempts)))
    return link_reruns(attempts, _jobs(attempts), complete_from)


def _jobs(attempts: pa.Table) -> Array:
    """Tells the jobs apart, as an ID is unique only within its queue."""
    queue = to_numpy(attempts["queue"])
    return pack(to_numpy(attempts["job_id"]), queue, bits=int(queue.max(initial=0)).bit_length())


def _repeats(attempts: pa.Table) -> Array:
    start, end, started = (to_numpy(attempts[name]) for name in ("start", "end", "started"))
    return find_repeats(_jobs(attempts), pack(end, np.where(started, start, 0)))


class _Backlog:
    """Holds what is unread, and gives first what ends last."""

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
