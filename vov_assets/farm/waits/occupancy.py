"""Works out what was free at each time in a window: each host's cores and memory, and each licence's tokens.

Time is counted in *steps*, within which nothing starts, ends or joins the queue.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vov_assets.farm.history.window import Window
from vov_assets.utils.arrays import Array, PerHost, PerStep, pack
from vov_assets.utils.days import QUARTER_HOUR
from vov_assets.utils.sweep import Sweep

NO_HOST, AMPLE = -1, 2**30


@dataclass(frozen=True)
class Free:
    """What a host or a licence had free from step `begin` to `end`, in order of owner and time. Overuse is negative."""

    owner: Array
    begin: Array
    end: Array
    amounts: list[Array]

    def at(self, owner: Array, step: Array) -> Array:
        """Returns the cores or the tokens that each of these listed owners had free in its step."""
        return self.all_at(owner, step)[0]

    def all_at(self, owner: Array, step: Array) -> list[Array]:
        """Returns each of the amounts likewise."""
        entry = np.searchsorted(self._keys, pack(owner, step), "right") - 1
        return [amount[entry] for amount in self.amounts]

    @cached_property
    def _keys(self) -> Array:
        return pack(self.owner, self.begin)


class Closures(NamedTuple):
    """Times in which a host took no job, whatever it had free."""

    host: Array
    begin: Array
    end: Array


class Occupancy:
    def __init__(self, window: Window, closures: Closures | None = None) -> None:
        self._window, self._closures = window, closures
        changes = np.zeros(window.closes - window.opens + 1, bool)
        changes[[0, -1]] = changes[-window.opens % QUARTER_HOUR :: QUARTER_HOUR] = True
        for name in ("wait_from", "start", "end"):
            changes[self._offset(window[name])] = True
        self._step_at = np.cumsum(changes, dtype=np.int32) - 1
        self.times: Array = np.flatnonzero(changes) + window.opens
        """The edges of the steps."""
        self.seconds: PerStep = np.diff(self.times)
        self.steps = len(self.seconds)

    def without(self, closures: Closures) -> "Occupancy":
        """Returns the same with these hosts closed too."""
        if self._closures:
            closures = Closures(*map(np.concatenate, zip(self._closures, closures, strict=True)))
        return Occupancy(self._window, closures)

    def step_at(self, times: Array) -> Array:
        steps: Array = self._step_at[self._offset(times)]
        return steps

    @cached_property
    def hosts(self) -> Free:
        """Cores and MB on each host that is in force. Memory goes by what was asked for."""
        window, slots = self._window, self._window.slots
        sizes = window.host_sizes
        cores = np.where(sizes.in_force, sizes.cores, -1)
        ram_mb = np.where(sizes.in_force & (sizes.ram_mb == 0), 2**60, sizes.ram_mb)
        held = [slots.host, window["start"][slots.row], window["end"][slots.row], slots.cores, slots.ram_mb]
        if self._closures:
            closed = [*self._closures, cores[self._closures.host], np.zeros_like(self._closures.host)]
            held = [np.concatenate(pair) for pair in zip(held, closed, strict=True)]
        owner, start, end, *taken = held
        return self._free(owner, start, end, taken, [cores, ram_mb])

    @cached_property
    def tokens(self) -> Free:
        """Tokens of each licence that can run out, less those of the farm's jobs."""
        window, tokens = self._window, self._window.tokens
        owned = np.array([window.farm.token_limits.get(name, -1) for name in tokens.names], np.int64)
        start, end = window["start"][tokens.row], window["end"][tokens.row]
        return self._free(tokens.license, start, end, [tokens.amount], [owned])

    def gpus_free(self, members: PerHost) -> PerStep:
        """Returns, for each step, the total on the hosts for which `members` is true."""
        window, slots = self._window, self._window.slots
        hosts = (window.farm.hosts[name] for name, is_member in zip(slots.names, members, strict=True) if is_member)
        held, edges = np.flatnonzero(members[slots.host] & (slots.gpus > 0)), self.steps + 1
        taken, given = (
            np.bincount(self.step_at(window[name][slots.row[held]]), slots.gpus[held], edges)
            for name in ("start", "end")
        )
        free: Array = sum(host.size.gpus for host in hosts) - np.cumsum(taken - given)[:-1]
        return free

    def cores_free(self, queues: Collection[str]) -> PerStep:
        """Returns, for each step, the total on the hosts that serve any of these queues."""
        return self.total_free(self._window.host_sizes.serving(queues))

    def total_free(self, members: PerHost, memory: bool = False) -> PerStep:
        """Returns, for each step, the cores or the MB that were free on the hosts for which `members` is true."""
        hosts, edges = self.hosts, self.steps + 1
        free = np.clip(hosts.amounts[1 if memory else 0], 0, AMPLE) * members[hosts.owner]
        changes = np.bincount(hosts.begin, free, edges) - np.bincount(hosts.end, free, edges)
        return np.cumsum(changes[:-1]).astype(np.int64)

    def rooms(self, members: PerHost, sizes: Collection[int]) -> Iterator[tuple[int, PerStep]]:
        """Yields each number of cores with, for each step, the most MB free on a member that had those cores free.

        That is NO_HOST where none had. The array is reused for the next size.
        """
        own = members[self.hosts.owner]
        begin, end, cores, ram_mb = (v[own] for v in (self.hosts.begin, self.hosts.end, *self.hosts.amounts))
        most = _RangeMaxima(self.steps, longest=int((end - begin).max(initial=1)))
        entered_from = np.iinfo(np.int64).max
        for size in sorted(sizes, reverse=True):  # What had room for a larger job has room for this one too.
            new, entered_from = np.flatnonzero((size <= cores) & (cores < entered_from)), size
            yield size, most.raised(begin[new], end[new], np.clip(ram_mb[new], 0, AMPLE))

    def _offset(self, times: Array) -> Array:
        offsets: Array = np.clip(times, self._window.opens, self._window.closes) - self._window.opens
        return offsets

    def _free(self, owner: Array, start: Array, end: Array, taken: list[Array], owned: list[Array]) -> Free:
        """Subtracts what was taken from what is owned. An owner whose first amount is negative is not listed."""
        begin, end = self.step_at(start), self.step_at(end)
        held, listed = np.flatnonzero((begin < end) & (owned[0][owner] >= 0)), np.flatnonzero(owned[0] >= 0)
        nothing = np.zeros(len(listed), np.int64)  # Held throughout, so that an idle owner has an entry too.
        sweep = Sweep(
            np.concatenate((owner[held], listed)),
            np.concatenate((begin[held], nothing)),
            np.concatenate((end[held], nothing + self.steps)),
        )
        lasting = np.flatnonzero(sweep.time < self.steps)
        owners = sweep.group[lasting]
        levels = (sweep.levels(np.concatenate((amount[held], nothing)))[lasting] for amount in taken)
        free = [total[owners] - level for total, level in zip(owned, levels, strict=True)]
        return Free(owners, sweep.time[lasting], sweep.time[lasting + 1], free)


class _RangeMaxima:
    """Keeps, for each step, the greatest value of all the ranges that cover it.

    Row k of its table has the ranges of 2**k steps, so any range goes in as two of those that overlap.

    >>> _RangeMaxima(steps=6, longest=3).raised(np.array([0, 2]), np.array([3, 5]), np.array([7, 4])).tolist()
    [7, 7, 7, 4, 4, -1]
    """

    def __init__(self, steps: int, longest: int) -> None:
        self._table = np.full((longest.bit_length(), steps), NO_HOST, np.int32)

    def raised(self, begin: Array, end: Array, values: Array) -> Array:
        table, values = self._table, values.astype(np.int32)
        row = np.frexp(end - begin)[1].astype(np.int64) - 1
        for first in (begin, end - 2**row):
            np.maximum.at(table.ravel(), row * table.shape[1] + first, values)
        for k in range(row.max(initial=0), 0, -1):
            half = 2 ** (k - 1)
            np.maximum(table[k - 1], table[k], out=table[k - 1])
            np.maximum(table[k - 1, half:], table[k, :-half], out=table[k - 1, half:])
        maxima: Array = table[0]
        return maxima
