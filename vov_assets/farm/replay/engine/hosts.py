"""Keeps count of what each host has free, and finds a host for a job."""

from vov_assets.farm.replay.engine.compiling import compiled, inlined
from vov_assets.farm.replay.engine.types import NOTHING, Hosts, Slots
from vov_assets.utils.arrays import Array


@inlined
def _set_leaf(tree: Array, leaf: int, value: int) -> None:
    """Sets a leaf of a tree in which each node holds the greatest value below it."""
    node = len(tree) // 2 + leaf
    while node and tree[node] != value:
        tree[node] = value
        sibling = node ^ 1
        value, node = max(value, tree[sibling]), node // 2


@inlined
def _first_leaf(tree: Array, at_least: int) -> int:
    node, leaves = 1, len(tree) // 2
    while node < leaves:
        node = 2 * node + (tree[2 * node] < at_least)
    return node - leaves


@compiled
def change_host(hosts: Hosts, host: int, cores: int, ram_mb: int, gpus: int) -> None:
    """Adds to what a host has free. One that is closed offers nothing."""
    hosts.cores[host] += cores
    hosts.ram_mb[host] += ram_mb
    hosts.gpus[host] += gpus
    offered = 0 if hosts.closed[host] else max(hosts.cores[host], 0)
    for host_set in range(len(hosts.member)):
        if hosts.member[host_set, host]:
            hosts.free[host_set] += offered - max(hosts.emptiest[host_set, hosts.emptiest.shape[1] // 2 + host], 0)
            _set_leaf(hosts.emptiest[host_set], host, offered)
    for size in range(len(hosts.room)):
        if hosts.member[hosts.size_set[size], host]:
            fits = offered >= hosts.size_cores[size] and max(hosts.gpus[host], 0) >= hosts.size_gpus[size]
            _set_leaf(hosts.room[size], host, max(hosts.ram_mb[host], 0) if fits else NOTHING)


@inlined
def choose_host(hosts: Hosts, size: int, ram_mb: int, spreads: bool) -> int:
    """Returns the emptiest host if jobs are spread evenly and this one fits there, else the first that has room."""
    if spreads:
        emptiest = hosts.emptiest[hosts.size_set[size]]
        host = _first_leaf(emptiest, emptiest[1])
        if hosts.room[size, hosts.room.shape[1] // 2 + host] >= ram_mb:
            return host
    return _first_leaf(hosts.room[size], ram_mb)


@compiled
def place_spread(hosts: Hosts, slots: Slots, first: int, size: int, ram_mb: int) -> int:
    """Takes cores wherever they are free, each with its share of the memory. Returns the slots used; 0 if it fails."""
    cores, gpus, slot = hosts.size_cores[size], hosts.size_gpus[size], first
    ram_per_core = ram_mb // cores
    for turn in range(2 * len(hosts.cores)):  # Hosts with the GPUs that it needs come first.
        host = turn % len(hosts.cores)
        has_gpus = hosts.size_gpus[size] > 0 and hosts.gpus[host] > 0
        if has_gpus != (turn == host) or hosts.closed[host] or not hosts.member[hosts.size_set[size], host]:
            continue
        own_gpus = min(gpus, max(hosts.gpus[host], 0))
        taken = min(cores - (own_gpus < gpus), hosts.cores[host])  # A core is left for the host of the other GPUs.
        taken = min(taken, hosts.ram_mb[host] // ram_per_core) if ram_per_core else taken
        if taken > 0:
            slots.host[slot], slots.cores[slot] = host, taken
            slots.ram_mb[slot], slots.gpus[slot] = taken * ram_per_core, own_gpus
            cores, gpus, slot = cores - taken, gpus - own_gpus, slot + 1
        if not cores:
            return slot - first
    return 0
