"""Puts a farm's hosts into the arrays of the replay's loop."""

from dataclasses import dataclass

import numpy as np

from vov_assets.farm.replay.demand import Demand
from vov_assets.farm.replay.engine.types import NOTHING, UNLIMITED, Hosts
from vov_assets.farm.waits.shortages import HostChoice
from vov_assets.sources.lists.farm import Farm, Host, HostSize
from vov_assets.utils.arrays import Array
from vov_assets.utils.totals import Numbering

ANY_HOST = "(any)"
"""Stands for the hosts of a queue that the host list does not describe."""


@dataclass(frozen=True)
class Sizes:
    """The distinct things that jobs ask of a host, but for memory."""

    host_set: Array
    cores: Array
    gpus: Array
    spread: Array


@dataclass(frozen=True)
class Machines:
    """An element for each host that a replay has met. One that is gone has nothing, though jobs on it go on."""

    cores: Array
    ram_mb: Array
    gpus: Array
    kind: Array
    """As `HostSpeeds` numbers them."""
    member: Array
    """By set of hosts, and host."""

    @classmethod
    def of(cls, farm: Farm, demand: Demand, numbers: Numbering[str], sets: list[HostChoice]) -> "Machines":
        """Gives `numbers` to the hosts that have none yet."""
        history = demand.history
        unlisted = {queue for queue in history.listed_queues if not history.inventory.has_hosts_for(queue)}
        numbers.numbers([*farm.hosts, ANY_HOST])
        hosts: list[Host | None] = [farm.hosts.get(name) for name in numbers]
        member = demand.words.members(hosts, sets)
        member[:, numbers[ANY_HOST]] = [queue in unlisted for queue, _ in sets]
        sizes = [host.size if host else HostSize(0) for host in hosts]
        sizes[numbers[ANY_HOST]] = HostSize(2**40, gpus=2**40)
        cores, ram_mb, gpus = np.array([(size.cores, size.ram_mb or UNLIMITED, size.gpus) for size in sizes]).T
        return cls(cores, ram_mb, gpus, demand.speeds.numbers(hosts), np.ascontiguousarray(member))

    def most_ram(self, sizes: Sizes) -> Array:
        """Returns, by size and host, the memory of each host that is large enough for the size, and else NOTHING."""
        fits = self.member[sizes.host_set] & (self.cores >= sizes.cores[:, None]) & (self.gpus >= sizes.gpus[:, None])
        return np.where(fits, self.ram_mb, NOTHING)

    def most_ram_anywhere(self, sizes: Sizes) -> Array:
        """Returns, for each size, the most memory with which a job of it could run on the empty farm, or NOTHING."""
        has_cores = (self.member @ self.cores)[sizes.host_set] >= sizes.cores
        return np.where(sizes.spread, np.where(has_cores, UNLIMITED, NOTHING), self.most_ram(sizes).max(axis=1))

    def empty(self, sizes: Sizes, capacities: Array, speeds: Array) -> Hosts:
        """Returns the hosts with nothing on them, beside the `capacities` of the rest. `speeds` are by kind."""
        tree = 2 * 2 ** (len(self.cores) - 1).bit_length()
        return Hosts(
            self.cores.copy(),
            self.ram_mb.copy(),
            self.gpus.copy(),
            np.append(speeds, 1.0)[self.kind],
            np.zeros(len(self.cores), np.int64),
            self.member,
            sizes.host_set,
            sizes.cores,
            sizes.gpus,
            sizes.spread.astype(np.int64),
            room=np.full((len(sizes.cores), tree), NOTHING),
            emptiest=np.full((len(self.member), tree), NOTHING),
            free=np.concatenate((np.zeros(len(self.member), np.int64), capacities)),
        )
