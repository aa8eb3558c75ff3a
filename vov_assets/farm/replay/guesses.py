"""Declares what a replay takes for the things that history leaves open."""

from dataclasses import dataclass

from vov_assets.farm.replay.unseen import Guess
from vov_assets.farm.waits.like_jobs import HostKind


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


LIKELY = Guesses()
