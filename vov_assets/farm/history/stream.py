"""Reads batches of jobs from the newest to the oldest, and yields each fixed window once it is complete.

A job is filed when it ends, so every attempt that touches a moment is in a batch that ends no earlier. Going backwards,
nothing must be kept but the attempts whose wait began before the time reached. Memory so follows the busiest moment,
and never the length of the range.
"""

import heapq
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from vov_assets.farm.history.fixed_windows import FixedWindow
from vov_assets.pipeline.attempts.table import link_reruns
from vov_assets.sources.accelerator.duplicates import find_repeats
from vov_assets.store.provenance import Span
from vov_assets.utils.arrays import Array, pack, stable_order, to_numpy

ATTEMPTS_AT_ONCE = 200_000


@dataclass(frozen=True)
class Unread:
    """A batch or a source that has not been read yet."""

    last_end: int
    """No attempt in it ends later."""
    read: "Callable[[], pa.Table | list[Unread]]"
    """Gives attempts, or for a source that was not opened yet, its batches."""


def complete_windows(unread: Iterable[Unread], nothing: pa.Table, spans: Iterable[Span]) -> Iterator[FixedWindow]:
    """Yields a window for each of the spans, which go backwards in time with no gap."""
    backlog, carried = _Backlog(unread), nothing
    for opens, closes in spans:
        # Of the files after the first window, few jobs waited in it, so they are sifted a few at a time.
        while True:
            parts = backlog.pop_until(opens, most_rows=ATTEMPTS_AT_ONCE if backlog.last_end >= closes else math.inf)
            attempts = _linked([carried, *parts], max(opens, backlog.last_end + 1))
            if backlog.last_end < opens:
                break
            carried = attempts.filter(to_numpy(attempts["wait_from"]) < closes)
        wait_from, end, serial = (to_numpy(attempts[name]) for name in ("wait_from", "end", "serial"))
        touching = np.flatnonzero((wait_from < closes) & (end >= opens))
        window = FixedWindow(opens, closes, attempts.take(touching[stable_order(serial[touching])]))
        carried = attempts.filter(wait_from < opens)
        del parts, attempts, wait_from, end, serial  # Else each window would be in memory three times.
        yield window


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

    def pop_until(self, time: int, most_rows: float) -> list[pa.Table]:
        """Reads what ends at this time or later, but stops once it has enough rows."""
        tables, rows = list[pa.Table](), 0
        while self.last_end >= time and rows < most_rows:
            found = heapq.heappop(self._heap)[2].read()
            if isinstance(found, list):
                self._push(found)
            else:
                tables.append(found)
                rows += len(found)
        return tables

    def _push(self, unread: Iterable[Unread]) -> None:
        for entry in unread:
            heapq.heappush(self._heap, (-entry.last_end, next(self._tie_breaker), entry))
