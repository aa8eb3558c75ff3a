"""Gives the sizes of the hosts in force as arrays. A list may have tens of thousands, of which few ever change."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vov_assets.sources.lists.farm import Farm, Host, Inventory
from vov_assets.utils.arrays import Array, PerHost
from vov_assets.utils.totals import Numbering


class HostSizes(NamedTuple):
    """A host that is not in force has 0 of everything, as has memory that is not listed."""

    in_force: PerHost
    cores: PerHost
    ram_mb: PerHost
    queue_set: PerHost
    """An index into `queue_sets`."""
    queue_sets: list[frozenset[str]]

    def serving(self, queues: Collection[str]) -> PerHost:
        """Tells for each host whether it is in force and serves any of these queues."""
        serves = [any(not own or queue.lower() in own for queue in queues) for own in self.queue_sets]
        serving: Array = self.in_force & np.array(serves, bool)[self.queue_set]
        return serving


class ListedSizes:
    """Reads the hosts that never change once, and only the dated ones for each farm."""

    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory
        self._queue_sets = Numbering[frozenset[str]]({frozenset(): 0})

    def of(self, farm: Farm, names: Sequence[str]) -> HostSizes:
        """Gives the sizes on one of the inventory's days. `names` are sorted, and have every listed one among them."""
        listed, sizes = self._inventory.host_names, self._lasting.copy()
        for name, position in self._dated.items():
            sizes[position] = self._row(farm.hosts.get(name))
        if len(names) > len(listed):
            of_listed, sizes = sizes, np.zeros((len(names), 4), np.int64)
            sizes[np.array([name in listed for name in names], bool)] = of_listed
        in_force, cores, ram_mb, queue_set = sizes.T
        return HostSizes(in_force > 0, cores, ram_mb, queue_set, list(self._queue_sets))

    def _row(self, host: Host | None) -> tuple[int, int, int, int]:
        if not host:
            return 0, 0, 0, 0
        queue_set = self._queue_sets.setdefault(host.queues, len(self._queue_sets))
        return 1, host.size.cores, host.size.ram_mb or 0, queue_set

    @cached_property
    def _lasting(self) -> Array:
        hosts = {host.name: host for host in self._inventory.hosts}
        return np.array([self._row(hosts[name]) for name in sorted(hosts)], np.int64).reshape(-1, 4)

    @cached_property
    def _dated(self) -> dict[str, int]:
        dated = self._inventory.dated_host_names
        return {name: position for position, name in enumerate(sorted(self._inventory.host_names)) if name in dated}
