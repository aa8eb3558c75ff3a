"""The farm as OpenDC 2.4 describes it, and version 3 with --legacy: groups of equal hosts."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from vov_assets.sources.lists.farm import Host, HostSize
from vov_assets.sources.lists.scaling import scaled
from vov_assets.store.tables.opendc import CLUSTER_NAME
from vov_assets.utils.arrays import Array

_MOST_DEVICES = 4  # Some OpenDC builds have room for no more GPUs in one host, and crash.


@dataclass(frozen=True)
class Topology:
    groups: dict[HostSize, int]
    """How many hosts there are of each size. All sizes have their memory and speeds."""

    @classmethod
    def from_hosts(cls, hosts: Iterable[HostSize]) -> "Topology":
        return cls(dict(Counter(hosts).most_common()))

    @property
    def cores(self) -> int:
        return sum(size.cores * count for size, count in self.groups.items())

    @property
    def hosts(self) -> int:
        return sum(self.groups.values())

    def scaled(self, factor: float) -> "Topology":
        hosts = [Host("", size) for size, count in self.groups.items() for _ in range(count)]
        return Topology.from_hosts(host.size for host in scaled(hosts, factor))

    def fit(self, cores: Array, ram_mb: Array, gpus: Array, mhz: Array) -> tuple[Array, Array]:
        """Finds for each task the fewest equal parts in which it fits on one kind of host, and that kind's index.

        A part has at least one core. Where even that is too large, the kind that holds most of it is chosen.
        """
        best = np.full(len(cores), np.inf)
        parts, kind = np.ones(len(cores), np.int64), np.zeros(len(cores), np.int64)
        for index, size in enumerate(self.groups):
            needed = np.ceil(
                np.maximum.reduce([cores / size.cores, ram_mb / (size.ram_mb or 1), gpus / (size.gpus or 1e-9)])
            )
            cost = needed + 0.5 * (mhz > (size.mhz or 0))  # At equal parts, prefer a host that is fast enough.
            better = cost < best
            best[better], parts[better], kind[better] = cost[better], np.minimum(needed, cores)[better], index
        return parts, kind

    def column(self, name: str) -> Array:
        return np.array([getattr(size, name) for size in self.groups])

    def as_json(self) -> dict[str, object]:
        hosts = [
            {
                "name": f"H{number}",
                "count": count,
                "cpu": {"coreCount": size.cores, "coreSpeed": size.mhz},
                "memory": {"memorySize": size.ram_mb},
                **({"gpu": _gpus(size)} if size.gpus else {}),
            }
            for number, (size, count) in enumerate(self.groups.items(), 1)
        ]
        return {"clusters": [{"name": CLUSTER_NAME, "hosts": hosts}]}


def _gpus(size: HostSize) -> dict[str, object]:
    """Tasks ask for GPU cores, so each real GPU is one core, and as far as possible a device of its own."""
    devices = max(n for n in range(1, _MOST_DEVICES + 1) if size.gpus % n == 0)
    return {"count": devices, "coreCount": size.gpus // devices, "coreSpeed": size.gpu_mhz}
