"""Makes a farm larger or smaller by its total cores."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from vov_assets.inventory.farm import Host, HostSize
from vov_assets.utils.errors import SettingsError


def check_factors(factors: Iterable[float]) -> None:
    if not all(0 < factor <= 1000 for factor in factors):
        raise SettingsError("scale takes factors above 0 and up to 1000, such as 0.8,1,1.2")


def scaled(hosts: Iterable[Host], factor: float) -> list[Host]:
    """Each queue's hosts are scaled apart. An added host is named after the one that it copies, as `node1+1`."""
    pools: dict[frozenset[str], list[Host]] = {}
    for host in hosts:
        pools.setdefault(host.queues, []).append(host)
    return [host for pool in pools.values() for host in _scaled_pool(pool, factor)]


def _scaled_pool(hosts: Sequence[Host], factor: float) -> list[Host]:
    """By whole hosts, unless that misses by over half of the change, as with one host. Then each changes its size."""
    kinds: dict[HostSize, list[Host]] = {}
    for host in hosts:
        kinds.setdefault(host.size, []).append(host)
    total = sum(host.size.cores for host in hosts)
    counts = _counts({size: len(equal) for size, equal in kinds.items()}, factor)
    if abs(sum(size.cores * count for size, count in counts.items()) - factor * total) > abs(factor - 1) * total / 2:
        return _resized(hosts, factor)
    return [
        replace(host, name=f"{host.name}+{copy}") if copy else host
        for size, equal in kinds.items()
        for copy, host in ((index // len(equal), equal[index % len(equal)]) for index in range(counts[size]))
    ]


def _counts(present: dict[HostSize, int], factor: float) -> dict[HostSize, int]:
    """Each kind keeps its share as far as whole hosts allow. One that no other can stand in for keeps a host."""
    irreplaceable: list[HostSize] = []
    for size in sorted(present, key=_abilities, reverse=True):
        if not any(all(map(float.__ge__, _abilities(other), _abilities(size))) for other in irreplaceable):
            irreplaceable.append(size)
    fewest = dict.fromkeys(present, 0) | dict.fromkeys(irreplaceable, 1)
    counts = {size: max(int(count * factor), fewest[size]) for size, count in present.items()}
    lacking = sum(size.cores * (count * factor - counts[size]) for size, count in present.items())
    for size in sorted(present, key=lambda size: counts[size] - present[size] * factor):
        if lacking >= size.cores / 2:
            counts[size], lacking = counts[size] + 1, lacking - size.cores
    for size in sorted(present, key=lambda size: -counts[size] * size.cores):
        dropped = max(min(round(-lacking / size.cores), counts[size] - fewest[size]), 0)
        counts[size], lacking = counts[size] - dropped, lacking + dropped * size.cores
    return counts


def _abilities(size: HostSize) -> tuple[float, ...]:
    return tuple(float(value or 0) for value in (size.cores, size.ram_mb or 2**60, size.gpus, size.mhz, size.gpu_mhz))


def _resized(hosts: Sequence[Host], factor: float) -> list[Host]:
    resized, owed = [], 0.0
    for host in hosts:
        size = host.size
        cores = max(round(size.cores * factor + owed), 1)
        owed += size.cores * factor - cores
        ram_mb = size.ram_mb and max(size.ram_mb * cores // size.cores, 1)
        resized.append(replace(host, size=replace(size, cores=cores, ram_mb=ram_mb)))
    return resized
