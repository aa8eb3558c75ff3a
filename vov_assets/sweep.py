"""How much is held at once by spans of time. A span holds from its start up to, but not at, its end."""

from collections.abc import Iterator

import numpy as np

from vov_assets.arrays import Array, differs_from_previous, stable_order

_SPANS_AT_ONCE = 1_000_000


class Sweep:
    """The starts and ends of spans, in order of group and time."""

    def __init__(self, group: Array, start: Array, end: Array) -> None:
        times = np.concatenate((end, start)).astype(np.int64)
        groups = np.concatenate((group, group)).astype(np.int64)
        width = int(np.ptp(times)) + 1 if len(times) else 1
        keys = groups * width + times
        self._order = stable_order(keys)
        # Only the level after the last change at an instant is real, so spans of no length count for nothing.
        self._settled = np.flatnonzero(np.roll(differs_from_previous(keys[self._order]), -1))
        self.group: Array = groups[self._order[self._settled]]
        self.time: Array = times[self._order[self._settled]]

    def levels(self, amount: Array) -> Array:
        """The total held from each `time` to the next. Every group ends on 0."""
        amount = amount.astype(np.int64)
        return np.cumsum(np.concatenate((-amount, amount))[self._order])[self._settled]


def peaks(group: Array, start: Array, end: Array, amounts: list[Array], groups: int) -> list[Array]:
    """For each amount, the most that each group held at once."""
    found = [np.zeros(groups, np.int64) for _ in amounts]
    for rows in whole_groups(group):
        sweep = Sweep(group[rows], start[rows], end[rows])
        firsts = np.flatnonzero(differs_from_previous(sweep.group))
        for peak, amount in zip(found, amounts, strict=True):
            peak[sweep.group[firsts]] = np.maximum.reduceat(sweep.levels(amount[rows]), firsts)
    return found


def whole_groups(group: Array) -> Iterator[Array]:
    """The row numbers in parts that split no group, to bound the memory of work done group by group."""
    sizes = np.bincount(group)
    part_of_group = (np.cumsum(sizes) - sizes) // _SPANS_AT_ONCE
    part = part_of_group.astype(np.int16)[group]
    for number in np.unique(part_of_group[sizes > 0]):
        yield np.flatnonzero(part == number)
