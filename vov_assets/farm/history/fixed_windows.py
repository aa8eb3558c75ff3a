"""Cuts time into windows that the calendar and the data fix, so that no question can change what is learned in one.

A fixed window is a calendar month. One in which too many attempts end is halved, first at a midnight and in the end
within a day, until each part is small enough for memory.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from zoneinfo import ZoneInfo

import pyarrow as pa

from vov_assets.farm.history import thresholds
from vov_assets.farm.history.catalog import Batch
from vov_assets.store.provenance import Span
from vov_assets.utils.days import QUARTER_HOUR, day_at, day_bounds, month_of


@dataclass(frozen=True, eq=False)
class FixedWindow:
    opens: int
    closes: int
    attempts: pa.Table
    """Every attempt that waited, ran or ended in it, in the order of their sources and lines."""


def fixed_spans(until: int, zone: ZoneInfo, batches_since: Callable[[int], Iterable[Batch]]) -> Iterator[Span]:
    """Yields when each fixed window opens and closes, from the one before `until` backwards without end.

    `batches_since` gives the batches that may end after a time, the newest first.
    """

    def is_too_large(opens: int, closes: int) -> bool:
        counts = itertools.accumulate(batch.ends_within(opens, closes) for batch in batches_since(opens))
        return any(count > thresholds.MOST_ENDS_IN_A_WINDOW for count in counts)

    def halved(opens: int, closes: int) -> Iterator[Span]:
        if opens >= until:
            return
        if closes - opens > thresholds.SHORTEST_HALVED_SECONDS and is_too_large(opens, closes):
            middle = _middle(opens, closes, zone)
            yield from halved(middle, closes)
            yield from halved(opens, middle)
        else:
            yield opens, closes

    day = day_at(until - 1, zone)
    while True:
        first, last = month_of(day)
        yield from halved(day_bounds(first, zone)[0], day_bounds(last, zone)[1])
        day = first - timedelta(1)


def _middle(opens: int, closes: int, zone: ZoneInfo) -> int:
    first, last = day_at(opens, zone), day_at(closes - 1, zone)
    if first < last:
        return day_bounds(date.fromordinal((first.toordinal() + last.toordinal()) // 2), zone)[1]
    return (opens + closes) // 2 // QUARTER_HOUR * QUARTER_HOUR
