"""Learns the rhythm in which the scheduler starts jobs."""

from dataclasses import dataclass

import numpy as np

from vov_assets.farm.history.window import Window
from vov_assets.utils.arrays import Array

_LONGEST_CYCLE = 300
_FEWEST_INSTANTS, _MOST_INSTANTS = 100, 5000
_SHORT_WAIT = 120
_FEWEST_FULL_CYCLES = 20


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


def find_dispatch(window: Window) -> Dispatch:
    """Finds the longest cycle that nearly all starts keep to and ends do not. With none, short waits give the delay."""
    started = window["started"]
    instants, counts = np.unique(window["start"][started], return_counts=True)
    if len(instants) < _FEWEST_INSTANTS:
        return Dispatch()
    starts, ends = instants[-_MOST_INSTANTS:], np.unique(window["end"][started])[-_MOST_INSTANTS:]
    for seconds in range(_LONGEST_CYCLE, 1, -1):
        phases = np.bincount(starts % seconds)
        if phases.max() >= 0.95 * len(starts) and np.bincount(ends % seconds).max() < 0.9 * len(ends):
            return Dispatch(seconds, seconds, int(phases.argmax()), _cap(counts))
    waits = (window["start"] - window["wait_from"])[started]
    short = waits[waits <= _SHORT_WAIT]
    return Dispatch(delay=1 + int(2 * np.median(short)) if len(short) else 1)


def _cap(starts_per_cycle: Array) -> int | None:
    """Returns the most starts in a cycle, if cycles pile up at that number as chance would not have them do.

    >>> _cap(np.array([1] * 90 + [7] * 3 + [8] * 30)), _cap(np.array([1] * 90 + [7] * 40 + [8] * 30))
    (8, None)
    """
    cycles = np.bincount(starts_per_cycle)
    most = len(cycles) - 1
    return most if most > 1 and cycles[most] >= max(_FEWEST_FULL_CYCLES, 2 * cycles[most - 1]) else None
