"""Cuts the waits of a window into *moments*: parts of a wait that are each judged at one time.

A wait has a moment for each step through which it lasted, so that its causes are exact. Under a deep backlog that would
be jobs times steps, so then the longest waits are cut into equal parts instead.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vov_assets.farm.history.window import Window
from vov_assets.farm.waits import thresholds
from vov_assets.farm.waits.occupancy import Occupancy
from vov_assets.utils.arrays import Array, PerMoment, PerStep, count_within


@dataclass(frozen=True)
class Moments:
    """In order of attempt and time."""

    row: PerMoment
    begin: PerMoment
    end: PerMoment
    time: PerMoment
    """When the farm is looked at: in the middle of the moment, or at the dispatch just before that."""
    step: PerMoment
    """The step of that time."""

    @classmethod
    def cut(cls, window: Window, occupancy: Occupancy, dispatch_seconds: int) -> "Moments":
        """Cuts every wait. What was given back under `dispatch_seconds` ago is not free before the next dispatch."""
        wait_from, start = (np.clip(window[name], window.opens, window.closes) for name in ("wait_from", "start"))
        rows = np.flatnonzero(wait_from < start)
        wait_from, start = wait_from[rows], start[rows]
        first_step = occupancy.step_at(wait_from)
        steps = occupancy.step_at(start) - first_step
        parts = np.minimum(steps, most_parts(steps, thresholds.MOST_MOMENTS)).astype(np.int64)

        wait, part = np.repeat(np.arange(len(rows)), parts), count_within(parts)
        # The last of the equal parts is the last second, as what a job lacked just before its start tells the most.
        part_seconds = (start - wait_from - 1) / np.maximum(parts - 1, 1)
        evenly = wait_from[wait] + np.rint(part * part_seconds[wait]).astype(np.int64)
        begin = np.where((parts == steps)[wait], occupancy.times[first_step[wait] + part], evenly)
        end = np.roll(begin, -1)
        end[np.cumsum(parts) - 1] = start

        middle = (begin + end - 1) // 2
        time = np.maximum(middle - dispatch_seconds, _latest_start(window, occupancy)[occupancy.step_at(middle)])
        return cls(rows[wait], begin, end, time, occupancy.step_at(time))

    def __len__(self) -> int:
        return len(self.row)

    @cached_property
    def seconds(self) -> PerMoment:
        seconds: Array = self.end - self.begin
        return seconds

    @property
    def middle(self) -> PerMoment:
        middle: Array = (self.begin + self.end - 1) // 2
        return middle


def most_parts(steps: Array, budget: int) -> int:
    """Returns how many parts a wait may have, so that all waits together keep to the budget.

    >>> most_parts(np.array([3, 50, 900]), budget=100)
    48
    """
    waits_with_at_least = np.cumsum(np.bincount(steps)[::-1])[::-1]
    return max(
        int(np.searchsorted(np.cumsum(waits_with_at_least[1:]), budget, "right")), thresholds.FEWEST_MOMENTS_PER_WAIT
    )


def _latest_start(window: Window, occupancy: Occupancy) -> PerStep:
    """Returns when a job last started, or else when the window opened."""
    latest = np.full(occupancy.steps + 1, window.opens)
    steps = occupancy.step_at(window["start"][window["started"]])
    latest[steps] = occupancy.times[steps]
    return np.maximum.accumulate(latest)
