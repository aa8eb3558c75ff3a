"""Divides a range into days or hours, and labels those by the keys of time."""

from collections.abc import Callable, Sequence
from datetime import date, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import numpy as np

from vov_assets.farm.figures.keys import TIME_KEYS
from vov_assets.utils.arrays import Array
from vov_assets.utils.days import day_bounds, each_day
from vov_assets.utils.totals import Numbering


class Periods:
    """The days of a range, or its hours: the smallest steps of time that a table can tell apart."""

    def __init__(
        self,
        first: date,
        last: date,
        zone: ZoneInfo,
        hourly: bool = False,
        midnight: Callable[[date], int] | None = None,
    ) -> None:
        """Days begin when `midnight` says, or else when the zone does."""
        self._zone = zone
        days = each_day(first, last + timedelta(1))
        bounds = list(pairwise(midnight(day) if midnight else day_bounds(day, zone)[0] for day in days))
        starts = [start for begins, ends in bounds for start in (range(begins, ends, 3600) if hourly else [begins])]
        self.edges: Array = np.array([*starts, bounds[-1][1]])
        """In epoch seconds; one more than there are periods."""

    def __len__(self) -> int:
        return len(self.edges) - 1

    def at(self, times: Array) -> Array:
        return np.searchsorted(self.edges, times, "right") - 1

    def labelled(self, keys: Sequence[str]) -> tuple[Array, list[tuple[str, ...]]]:
        """Gives a code for each period, and the labels under these keys that the codes stand for."""
        times = (datetime.fromtimestamp(start, self._zone) for start in self.edges[:-1].tolist())
        labels = Numbering[tuple[str, ...]]()
        return labels.numbers(tuple(TIME_KEYS[key].label(time) for key in keys) for time in times), list(labels)

    def edges_within(self, opens: int, closes: int) -> Array:
        """Gives the edges at which the periods cut a span of time; none if it lies outside them."""
        opens, closes = max(opens, self.edges[0]), min(closes, self.edges[-1])
        if opens >= closes:
            return self.edges[:0]
        return np.concatenate(([opens], self.edges[(opens < self.edges) & (self.edges < closes)], [closes]))
