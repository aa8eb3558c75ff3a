"""What was free at each moment of a window: each host's cores and memory, and each licence's tokens.

Time is counted in steps, between which nothing starts, ends or joins the queue.
"""

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vov_assets.history.window import Window
from vov_assets.utils.arrays import Array
from vov_assets.utils.sweep import Sweep

NO_HOST, AMPLE = -1, 2**30
_QUARTER_HOUR = 900  # Every hour and day of every time zone begins on one.


class Free(NamedTuple):
    """Stretches of steps in which nothing changes, in order of host or licence and of time. Overuse is negative."""

    owner: Array
    begin: Array
    end: Array
    amounts: list[Array]


class Occupancy:
    def __init__(self, window: Window) -> None:
        self._window = window
        changes = np.zeros(window.closes - window.opens + 1, bool)
        changes[[0, -1]] = changes[-window.opens % _QUARTER_HOUR :: _QUARTER_HOUR] = True
        for name in ("wait_from", "start", "end"):
            changes[self._offset(window[name])] = True
        self._step_at = np.cumsum(changes, dtype=np.int32) - 1
        self.times: Array = np.flatnonzero(changes) + window.opens
        """The edges of the steps."""
        self.seconds: Array = np.diff(self.times)
        self.steps = len(self.seconds)

    def step_at(self, times: Array) -> Array:
        steps: Array = self._step_at[self._offset(times)]
        return steps

    @cached_property
    def hosts(self) -> Free:
        """Cores and MB on each host that is in force. Memory goes by what was asked for."""
        window, slots = self._window, self._window.slots
        sizes = [host.size if (host := window.farm.hosts.get(name)) else None for name in slots.names]
        cores = np.array([size.cores if size else -1 for size in sizes], np.int64)
        ram_mb = np.array([size.ram_mb or 2**60 if size else 0 for size in sizes], np.int64)
        return self._free(slots.row, slots.host, [slots.cores, slots.ram_mb], [cores, ram_mb])

    @cached_property
    def tokens(self) -> Free:
        """Tokens of each licence that is listed."""
        tokens, listed = self._window.tokens, self._window.farm.licenses
        owned = np.array([listed[name].tokens if name in listed else -1 for name in tokens.names], np.int64)
        return self._free(tokens.row, tokens.license, [tokens.amount], [owned])

    def tokens_free(self, license: Array, step: Array) -> Array:
        free: Array = self.tokens.amounts[0][
            np.searchsorted(self._token_keys, license * self.steps + step, "right") - 1
        ]
        return free

    def cores_free(self, queues: Collection[str]) -> Array:
        """For each step, the total on the hosts that serve any of these queues."""
        hosts, own = self.hosts, self._serving(queues)
        free, edges = np.maximum(hosts.amounts[0][own], 0), self.steps + 1
        changes = np.bincount(hosts.begin[own], free, edges) - np.bincount(hosts.end[own], free, edges)
        return np.cumsum(changes[:-1]).astype(np.int64)

    def rooms(self, queue: str, sizes: Collection[int]) -> Iterator[tuple[int, Array]]:
        """For each number of cores, and each step: the most MB free on a host with that many cores free, or NO_HOST.

        Row k of `best` holds values for stretches of 2**k steps, so any stretch is entered as two that overlap. The
        sizes go down, so that each stretch is entered once.
        """
        own = self._serving([queue])
        begin, end, cores, ram_mb = (v[own] for v in (self.hosts.begin, self.hosts.end, *self.hosts.amounts))
        ram_mb = np.clip(ram_mb, 0, AMPLE).astype(np.int32)
        level = np.frexp(end - begin)[1].astype(np.int64) - 1
        best = np.full((level.max(initial=0) + 1, self.steps), NO_HOST, np.int32)
        entered_from = np.iinfo(np.int64).max
        for size in sorted(sizes, reverse=True):
            new, entered_from = np.flatnonzero((size <= cores) & (cores < entered_from)), size
            for first in (begin[new], end[new] - (1 << level[new])):
                np.maximum.at(best.ravel(), level[new] * self.steps + first, ram_mb[new])
            for k in range(level[new].max(initial=0), 0, -1):
                half = 1 << k - 1
                np.maximum(best[k - 1], best[k], out=best[k - 1])
                np.maximum(best[k - 1, half:], best[k, :-half], out=best[k - 1, half:])
            yield size, best[0]

    @cached_property
    def _token_keys(self) -> Array:
        keys: Array = self.tokens.owner * self.steps + self.tokens.begin
        return keys

    def _serving(self, queues: Collection[str]) -> Array | slice:
        if not self._window.inventory.queues:
            return slice(None)
        hosts = [self._window.farm.hosts.get(name) for name in self._window.slots.names]
        serves: Array = np.array([bool(host and any(map(host.serves, queues))) for host in hosts])[self.hosts.owner]
        return serves

    def _offset(self, times: Array) -> Array:
        offsets: Array = np.clip(times, self._window.opens, self._window.closes) - self._window.opens
        return offsets

    def _free(self, row: Array, owner: Array, taken: list[Array], owned: list[Array]) -> Free:
        """An owner whose first amount is negative is not listed, and is left out."""
        begin, end = self.step_at(self._window["start"][row]), self.step_at(self._window["end"][row])
        held, listed = np.flatnonzero((begin < end) & (owned[0][owner] >= 0)), np.flatnonzero(owned[0] >= 0)
        nothing = np.zeros(len(listed), np.int64)  # Held throughout, so that an idle owner has its stretch too.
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
