"""Declares what a replay takes for the things that history leaves open."""

from dataclasses import dataclass

import numpy as np

from vov_assets.farm.replay import thresholds
from vov_assets.farm.replay.unseen import Guess
from vov_assets.farm.waits.like_jobs import HostKind
from vov_assets.utils.arrays import Array, fractions


@dataclass(frozen=True)
class Guesses:
    chains: Guess = "likely"
    unseen: Guess = "likely"
    holds: float = 1
    """Each hold is multiplied by this."""
    kept_hosts: float = 1
    """So is the number of hosts that may be emptied at once."""
    faster: frozenset[HostKind] = frozenset()
    slower: frozenset[HostKind] = frozenset()
    """These hosts are as fast as they could be, and these as slow."""
    draw: int = 0
    """Each number but 0 shifts the submissions by a few seconds, in a way of its own."""

    def shifted(self, submitted: Array) -> Array:
        """Jobs of the same second stay together."""
        if not self.draw:
            return submitted
        shifts: Array = fractions(submitted, salt=self.draw) * (thresholds.MOST_SECONDS_SHIFTED + 1)
        return submitted + shifts.astype(np.int64)


LIKELY = Guesses()
