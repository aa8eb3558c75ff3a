"""Learns the rhythm in which the scheduler starts jobs."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from vov_assets.farm.waits import thresholds
from vov_assets.utils.arrays import Array, to_numpy


@dataclass(frozen=True)
class Dispatch:
    delay: int = 0
    """A job that lacks nothing starts within so many seconds. It is 0 while history is too short to tell."""
    cycle: int = 1
    phase: int = 0
    """Jobs start only at the times that leave `phase` when divided by `cycle`."""
    most_starts: int | None = None
    """In one cycle."""

    @property
    def is_known(self) -> bool:
        return self.delay > 0


def find_dispatch(attempts: pa.Table) -> Dispatch:
    """Finds the longest cycle that nearly all starts keep to and ends do not. With none, short waits give the delay."""
    started = to_numpy(attempts["started"])
    wait_from, start, end = (to_numpy(attempts[name])[started] for name in ("wait_from", "start", "end"))
    instants, counts = np.unique(start, return_counts=True)
    if len(instants) < thresholds.FEWEST_START_SECONDS:
        return Dispatch()
    starts, ends = instants[-thresholds.MOST_START_SECONDS :], np.unique(end)[-thresholds.MOST_START_SECONDS :]
    for seconds in range(thresholds.LONGEST_CYCLE_SECONDS, 1, -1):
        phases = np.bincount(starts % seconds)
        starts_keep_to_it = phases.max() >= thresholds.STARTS_ON_CYCLE_SHARE * len(starts)
        if starts_keep_to_it and np.bincount(ends % seconds).max() < thresholds.ENDS_ON_CYCLE_SHARE * len(ends):
            return Dispatch(seconds, seconds, int(phases.argmax()), _cap(counts))
    waits = start - wait_from
    short = waits[waits <= thresholds.SHORT_WAIT_SECONDS]
    return Dispatch(delay=1 + int(2 * np.median(short)) if len(short) else 1)


def _cap(starts_per_cycle: Array) -> int | None:
    """Returns the most starts in a cycle, if cycles pile up at that number as chance would not have them do.

    >>> _cap(np.array([1] * 90 + [7] * 3 + [8] * 30)), _cap(np.array([1] * 90 + [7] * 40 + [8] * 30))
    (8, None)
    """
    cycles = np.bincount(starts_per_cycle)
    most = len(cycles) - 1
    return most if most > 1 and cycles[most] >= max(thresholds.FEWEST_FULL_CYCLES, 2 * cycles[most - 1]) else None
