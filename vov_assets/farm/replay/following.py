"""Works out when jobs are submitted in a replay: a job that follows another keeps its pause after that one's end."""

from typing import NamedTuple

import numpy as np

from vov_assets.farm.replay import thresholds
from vov_assets.farm.replay.chains import NO_LEADER, RERUN
from vov_assets.farm.replay.engine.types import NOT_YET, NOTHING
from vov_assets.utils.arrays import Array, differs_from_previous, stable_order


class Followers(NamedTuple):
    """The fields of the loop's `Jobs` with these names."""

    queued: Array
    first_follower: Array
    next_follower: Array
    pause: Array


class Leaders:
    """Remembers how much later than in history the jobs have ended that others may still follow."""

    def __init__(self) -> None:
        self._serial = self._end = self._delay = np.empty(0, np.int64)

    def remember(self, serial: Array, end: Array, delay: Array, arrived_until: int) -> None:
        parts = zip((self._serial, self._end, self._delay), (serial, end, delay), strict=True)
        serial, end, delay = (np.concatenate(pair) for pair in parts)
        kept = np.flatnonzero(end + thresholds.LONGEST_PAUSE_SECONDS >= arrived_until)
        kept = kept[stable_order(serial[kept])]
        self._serial, self._end, self._delay = serial[kept], end[kept], delay[kept]

    def followers(self, jobs: dict[str, Array], can_run: Array, now: int) -> Followers:
        """Links each job that is not `settled` to its leader, if that is among the jobs and has not started."""
        queued, size = jobs["queued"].copy(), len(can_run)
        follower = np.flatnonzero(~jobs["settled"] & (jobs["leader"] != NO_LEADER))
        has_ended, position = _find(self._serial, jobs["leader"][follower])
        early = follower[has_ended]
        queued[early] = np.maximum(queued[early] + self._delay[position[has_ended]], np.minimum(queued[early], now))

        follower = follower[~has_ended]
        waiting = np.flatnonzero(jobs["new_start"] == NOT_YET) if len(follower) else follower
        waiting = waiting[stable_order(jobs["serial"][waiting])]
        is_here, position = _find(jobs["serial"][waiting], jobs["leader"][follower])
        follower, leader = follower[is_here], waiting[position[is_here]]
        # A job that can never run must not take all that came after it along. Only its own reruns go.
        is_linked = can_run[leader] | (jobs["link_strength"][follower] == RERUN)
        order = stable_order(leader[is_linked])
        follower, leader = follower[is_linked][order], leader[is_linked][order]

        first_follower, next_follower, pause = np.full(size, NOTHING), np.full(size, NOTHING), np.zeros(size, np.int64)
        is_first = differs_from_previous(leader)
        first_follower[leader[is_first]] = follower[is_first]
        next_follower[follower[:-1]] = np.where(is_first[1:], NOTHING, follower[1:])
        pause[follower] = np.maximum(jobs["wait_from"][follower] - jobs["end"][leader], 0)
        queued[follower] = NOT_YET
        return Followers(queued, first_follower, next_follower, pause)


def _find(in_order: Array, wanted: Array) -> tuple[Array, Array]:
    position = np.searchsorted(in_order, wanted)
    return np.append(in_order, NO_LEADER)[position] == wanted, position
