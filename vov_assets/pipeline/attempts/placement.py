"""Where jobs ran, and how large and fast those hosts are."""

import hashlib
from bisect import bisect_left
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vov_assets.sources.lists.farm import HostNames, HostSize
from vov_assets.sources.lists.hardware import Hardware
from vov_assets.utils.arrays import Array, differs_from_previous, encode, share_out, stable_order, to_numpy
from vov_assets.utils.sweep import peaks

UNKNOWN_HOST = "(unknown)"
PLACEMENT_COLUMNS = ("exec_host", "dp_hosts")
MEMORY_COLUMNS = ("requested_ram_mb", "max_ram_mb")


def host_ids(names: Sequence[str]) -> Array:
    """Makes a 31-bit hash of each name. Of two that collide, the later in name order takes the next free id."""
    hashed = {name: int.from_bytes(hashlib.blake2b(name.encode(), digest_size=4).digest()) // 2 for name in names}
    owners = {number: name for name, number in sorted(hashed.items(), reverse=True)}
    for name, number in sorted(hashed.items()):
        while owners.setdefault(number, name) != name:
            number = (number + 1) % 2**31
        hashed[name] = number
    return np.array([hashed[name] for name in names], np.int32)


def memory_mb(jobs: pa.Table) -> Array:
    """Gives the memory asked for, else peak used, else 0."""
    return to_numpy(pc.coalesce(*(jobs[name] for name in MEMORY_COLUMNS)), null=0)


@lru_cache(maxsize=1)
def _indexed(listed: frozenset[str]) -> tuple[HostNames, list[str]]:
    """Prepares the listed names once, and not for each window of a history: there may be tens of thousands."""
    return HostNames(listed), sorted(listed)


@dataclass(frozen=True)
class Placement:
    """Hosts are indices into `names`, which is sorted. A job has a slot for each DPHOSTS entry, else one."""

    names: list[str]
    host: Array
    """For each job, the host that its events name."""
    slots: Array
    """For each job; 0 if it never started."""
    slot_host: Array
    """For each slot, in the order of the jobs."""

    @classmethod
    def from_jobs(cls, jobs: pa.Table, started: Array, listed: Collection[str] = ()) -> "Placement":
        """Places the jobs. Hosts go by their `listed` names, all of which are among `names`."""
        known, in_order = _indexed(frozenset(listed))
        exec_code, exec_names = _encode_present(jobs["exec_host"])
        entry_code, entry_names = _encode_present(pc.list_flatten(jobs["dp_hosts"]))
        entry_code = entry_code + len(exec_names)
        spellings = [known.resolve(name or UNKNOWN_HOST) for name in exec_names + entry_names]
        entries = to_numpy(pc.list_value_length(jobs["dp_hosts"]), null=0)
        from_entry = (exec_code == len(exec_names) - 1) & (entries > 0)
        host = exec_code.copy()
        host[from_entry] = entry_code[(np.cumsum(entries) - entries)[from_entry]]

        slots = np.where(started, np.maximum(entries, 1), 0)
        slot_host = np.repeat(host, slots)
        slot_host[np.repeat(entries > 0, slots)] = entry_code[np.repeat(started, entries)]

        seen = np.zeros(len(spellings), bool)
        seen[host[started]] = seen[slot_host] = True
        unlisted = {spellings[code] for code in np.flatnonzero(seen) if spellings[code] not in listed}
        names = sorted([*in_order, *unlisted]) if unlisted else in_order
        positions = [bisect_left(names, name) if name in listed or name in unlisted else 0 for name in spellings]
        recode = np.array(positions, np.int32)
        return cls(names, recode[host], slots, recode[slot_host])

    def by_host(self, *amounts: Array) -> tuple[Array, Array, list[Array]]:
        """Gives a row for each job and host, the main host first: the job, the host, and its part of each amount."""
        job, host = np.repeat(np.arange(len(self.slots)), self.slots), self.slot_host
        shares = [share_out(amount, self.slots) for amount in amounts]
        if self.slots.max(initial=0) <= 1:
            return job, host, shares
        keys = job * (len(self.names) + 1) + np.where(host == self.host[job], 0, host + 1)
        order = stable_order(keys)
        firsts = np.flatnonzero(differs_from_previous(keys[order]))
        return job[order[firsts]], host[order[firsts]], [np.add.reduceat(share[order], firsts) for share in shares]

    def sizes(self, hardware: Hardware, start: Array, end: Array, *cores_ram_gpus: Array) -> list[HostSize]:
        """Gives each host's size and speeds: from the host list, else the most seen in use and the defaults."""
        amounts = [share_out(amount, self.slots) for amount in cores_ram_gpus]
        start, end = np.repeat(start, self.slots), np.repeat(end, self.slots)
        most = peaks(self.slot_host, start, end, amounts, len(self.names))
        sizes = []
        for name, cores, ram_mb, gpus in zip(self.names, *(peak.tolist() for peak in most), strict=True):
            size = hardware.listed.get(name) or HostSize(max(cores, 1), gpus=gpus)
            mhz, gpu_mhz = hardware.speeds(name)
            sizes.append(HostSize(size.cores, mhz, size.ram_mb or ram_mb, size.gpus, gpu_mhz))
        return sizes


def _encode_present(names: pa.ChunkedArray) -> tuple[Array, list[str | None]]:
    """Works as `encode` does, but drops the names that no row has. A short window keeps those of a long stretch."""
    codes, texts = encode(names)
    is_present = np.bincount(codes, minlength=len(texts)) > 0
    is_present[-1] = True
    return (np.cumsum(is_present, dtype=np.int32) - 1)[codes], list(compress(texts, is_present.tolist()))
