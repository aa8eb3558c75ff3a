"""Makes a farm larger or smaller: by its total cores, or by the hosts of one type."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from vov_assets.sources.lists.farm import Host, HostSize
from vov_assets.utils.errors import SettingsError


class _Kind(NamedTuple):
    size: HostSize
    type: str
    speed: float | None


def check_factors(factors: Iterable[float]) -> None:
    if not all(0 < factor <= 1000 for factor in factors):
        raise SettingsError("scale takes factors above 0 and up to 1000, such as 0.8,1,1.2")


def scaled(hosts: Iterable[Host], factor: float) -> list[Host]:
    """Scales each queue's hosts apart. An added host is named after the one that it copies, as `node1+1`."""
    pools: dict[frozenset[str], list[Host]] = {}
    for host in hosts:
        pools.setdefault(host.queues, []).append(host)
    return [host for pool in pools.values() for host in _scaled_pool(pool, factor)]


def with_counts(hosts: Sequence[Host], counts: Mapping[str, int], models: Sequence[Host]) -> list[Host]:
    """Returns so many hosts of each of these types. The last in the list go first, and added ones are like the last.

    A type of which there is no host is like its last among the `models`.

    >>> hosts = [Host(name, HostSize(8)) for name in ("a1", "a2", "b1", "b2")]
    >>> [host.name for host in with_counts(hosts, {"a": 3, "b": 1}, hosts)]
    ['a1', 'a2', 'a2+1', 'b1']
    """
    by_type: dict[str, list[Host]] = {}
    for host in hosts:
        by_type.setdefault(host.type, []).append(host)
    for name, count in counts.items():
        kept = by_type.get(name, [])
        if like := kept or [host for host in models if host.type == name]:
            taken = {host.name for host in kept}
            names = (new for copy in itertools.count(1) if (new := f"{like[-1].name}+{copy}") not in taken)
            added = [replace(like[-1], name=next(names)) for _ in range(count - len(kept))]
            by_type[name] = kept[:count] + added
    return [host for of_type in by_type.values() for host in of_type]


def _scaled_pool(hosts: Sequence[Host], factor: float) -> list[Host]:
    """Scales by whole hosts. Where that misses by over half of the change, as with one host, each changes its size."""
    by_kind: dict[_Kind, list[Host]] = {}
    for host in hosts:
        by_kind.setdefault(_Kind(host.size, host.type, host.speed), []).append(host)
    total = sum(host.size.cores for host in hosts)
    counts = _counts({kind: len(equal) for kind, equal in by_kind.items()}, factor)
    reached = sum(kind.size.cores * count for kind, count in counts.items())
    if abs(reached - factor * total) > abs(factor - 1) * total / 2:
        return _resized(hosts, factor)
    return [
        replace(host, name=f"{host.name}+{copy}") if copy else host
        for kind, equal in by_kind.items()
        for copy, host in ((index // len(equal), equal[index % len(equal)]) for index in range(counts[kind]))
    ]


def _counts(present: dict[_Kind, int], factor: float) -> dict[_Kind, int]:
    """Gives each kind its share as far as whole hosts allow. One that no other can stand in for keeps a host."""
    irreplaceable: list[_Kind] = []
    for kind in sorted(present, key=_abilities, reverse=True):
        if not any(_can_stand_in(other, kind) for other in irreplaceable):
            irreplaceable.append(kind)
    fewest = {kind: int(count > 1 or kind in irreplaceable) for kind, count in present.items()}
    counts = {kind: max(int(count * factor), fewest[kind]) for kind, count in present.items()}
    lacking = sum(kind.size.cores * (count * factor - counts[kind]) for kind, count in present.items())
    for kind in sorted(present, key=lambda kind: counts[kind] - present[kind] * factor):
        if lacking >= kind.size.cores / 2:
            counts[kind], lacking = counts[kind] + 1, lacking - kind.size.cores
    for kind in sorted(present, key=lambda kind: -counts[kind] * kind.size.cores):
        dropped = max(min(round(-lacking / kind.size.cores), counts[kind] - fewest[kind]), 0)
        counts[kind], lacking = counts[kind] - dropped, lacking + dropped * kind.size.cores
    return counts


def _can_stand_in(kind: _Kind, other: _Kind) -> bool:
    return all(own >= needed for own, needed in zip(_abilities(kind), _abilities(other), strict=True))


def _abilities(kind: _Kind) -> tuple[float, ...]:
    size = kind.size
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
