"""Looks up how much each of several groups held at any time."""

from functools import cached_property

import numpy as np

from vov_assets.utils.arrays import Array, pack
from vov_assets.utils.sweep import Sweep


class Levels:
    """The total of the spans that each group has open. A span holds from its start up to, but not at, its end.

    >>> levels = Levels(np.array([0, 0, 1]), np.array([10, 20, 10]), np.array([30, 40, 15]), np.array([1, 2, 5]))
    >>> levels.at(np.array([0, 0, 0, 1]), np.array([9, 25, 30, 12]))
    array([0, 3, 2, 5])
    >>> levels.summed_until(np.array([0, 0]), np.array([20, 25]))
    array([10, 25])
    """

    def __init__(self, group: Array, start: Array, end: Array, amount: Array | int = 1) -> None:
        sweep = Sweep(group, start, end)
        # An entry before all others, which holds nothing, serves the times before the first span.
        self._keys = np.append(-1, pack(sweep.group, sweep.time))
        self._time = np.append(0, sweep.time)
        self._level = np.append(0, sweep.levels(np.broadcast_to(amount, len(group))))

    def at(self, group: Array | int, time: Array) -> Array:
        level: Array = self._level[self._entry(group, time)]
        return level

    def summed_until(self, group: Array | int, time: Array) -> Array:
        """Returns a running total of level times seconds. Only differences within one group mean anything."""
        entry = self._entry(group, time)
        total: Array = self._running_total[entry] + self._level[entry] * (time - self._time[entry])
        return total

    @cached_property
    def _running_total(self) -> Array:
        return np.append(0, np.cumsum(self._level[:-1] * np.diff(self._time)))

    def _entry(self, group: Array | int, time: Array) -> Array:
        entry: Array = np.searchsorted(self._keys, pack(group, time), "right") - 1
        return entry


def spans_over(begin: Array, end: Array, times: Array) -> Array:
    """Counts the spans that are open at each time, where there are no groups or amounts.

    >>> spans_over(np.array([10, 20]), np.array([30, 40]), times=np.array([9, 25, 30]))
    array([0, 2, 1])
    """
    spans: Array = np.searchsorted(np.sort(begin), times, "right") - np.searchsorted(np.sort(end), times, "right")
    return spans
