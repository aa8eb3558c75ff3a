"""Gives a replay the speeds of hosts, and says which way to guess those that history leaves open."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vov_assets.farm.history.window import Window
from vov_assets.farm.replay import thresholds
from vov_assets.farm.replay.guesses import Guesses
from vov_assets.farm.waits.like_jobs import HostKind, Runs, kind_of
from vov_assets.farm.waits.speeds import Speed
from vov_assets.sources.lists.farm import Host
from vov_assets.utils.arrays import Array, PerAttempt

ANYWHERE = -1
"""In place of the number of a kind: for a job that takes as long on any host, or a host that is not listed."""


def kinds_timed_on(window: Window, kinds: Sequence[HostKind], interactive: Sequence[str]) -> PerAttempt:
    """Returns for each attempt the kind of host that set its run time, as an index into `kinds`."""
    if len(kinds) < 2:
        return np.full(len(window), ANYWHERE, np.int32)
    runs, numbers = Runs(window, interactive), {kind: number for number, kind in enumerate(kinds)}
    kind = np.array([*(numbers[kind] for kind in runs.kinds), ANYWHERE], np.int32)[runs.kind]
    is_placed = np.array([window.inventory.has_hosts_for(queue) for queue in window.queues], bool)[window["queue"]]
    return np.where(runs.by_the_clock | window.spread | ~is_placed, np.int32(ANYWHERE), kind)


class MovedWork:
    """Adds up, by kind of host, the work that a replay runs on another kind than history did."""

    def __init__(self, kinds: int = 0) -> None:
        self._all, self._arrived, self._left = 0.0, np.zeros(kinds), np.zeros(kinds)

    def add(self, core_seconds: Array, before: Array, after: Array) -> None:
        moves = (before != after) & (before != ANYWHERE) & (after != ANYWHERE)
        self._all += float(core_seconds.sum())
        self._arrived += np.bincount(after[moves], core_seconds[moves], len(self._arrived))
        self._left += np.bincount(before[moves], core_seconds[moves], len(self._left))

    @property
    def gained(self) -> Array:
        """As a share of all work."""
        return (self._arrived - self._left) / (self._all or 1)

    @property
    def exchanged(self) -> Array:
        return (self._arrived + self._left) / (self._all or 1)


class Doubts(NamedTuple):
    """The kinds of host whose speed is open, and matters to a what-if."""

    gaining: frozenset[HostKind]
    losing: frozenset[HostKind]
    unknown: frozenset[HostKind]
    """They are tried both ways: the little work that moves while jobs queue can outweigh all the rest."""

    def applied(self, least: Guesses, most: Guesses) -> list[Guesses]:
        """Waits are shortest if the hosts that gain work are fast, and those that lose it are slow."""
        found = []
        for guesses, faster, slower in ((least, self.gaining, self.losing), (most, self.losing, self.gaining)):
            found.append(replace(guesses, faster=faster | self.unknown, slower=slower))
            if self.unknown:
                found.append(replace(guesses, faster=faster, slower=slower | self.unknown))
        return found


class HostSpeeds:
    def __init__(self, kinds: Sequence[HostKind], speeds: Mapping[HostKind, Speed]) -> None:
        self.by_kind = {kind: speeds[kind] for kind in kinds}
        self._numbers = {kind: number for number, kind in enumerate(kinds)}
        self.are_open = any(speed.low < speed.high for speed in speeds.values())

    def numbers(self, hosts: Iterable[Host | None]) -> Array:
        return np.array([self._numbers.get(kind_of(host), ANYWHERE) if host else ANYWHERE for host in hosts], np.int64)

    def guessed(self, guesses: Guesses) -> Array:
        """Returns the speed of each kind. One that was measured against another moves along with it."""
        own = {kind: self.by_kind[kind].high / self.by_kind[kind].value for kind in guesses.faster}
        own |= {kind: self.by_kind[kind].low / self.by_kind[kind].value for kind in guesses.slower}
        factors = [math.prod(own.get(one, 1) for one in {kind, speed.against}) for kind, speed in self.by_kind.items()]
        return np.array([speed.value * by for speed, by in zip(self.by_kind.values(), factors, strict=True)], float)

    def in_doubt(self, moved: MovedWork, as_it_is: MovedWork) -> Doubts:
        """Sorts the kinds whose speed is open by what a what-if does to their work."""
        gained, exchanged = self._by_anchor(moved.gained - as_it_is.gained), self._by_anchor(moved.exchanged)
        least = thresholds.LEAST_SHIFT_OF_WORK
        unknown = {kind for kind, speed in self.by_kind.items() if speed.source == "unknown"}
        rough = {kind for kind, speed in self.by_kind.items() if speed.low < speed.high} - unknown
        return Doubts(
            gaining=frozenset(kind for kind in rough if gained[kind] > least),
            losing=frozenset(kind for kind in rough if gained[kind] < -least),
            unknown=frozenset(kind for kind in unknown if exchanged[kind] > least),
        )

    def _by_anchor(self, shares: Array) -> dict[HostKind, float]:
        """Each kind also gets the shares of those that were measured against it."""
        sums = dict.fromkeys(self.by_kind, 0.0)
        for (kind, speed), share in zip(self.by_kind.items(), shares.tolist(), strict=True):
            for one in {kind, speed.against}:
                sums[one] += share
        return sums
