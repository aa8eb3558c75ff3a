"""Sorts jobs into the buckets, gates and lines of the replay's loop, which `engine.waiting` explains."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vov_assets.farm.replay import thresholds
from vov_assets.farm.replay.engine.types import CHANGES_KEPT, NOTHING, Buckets, Gates, Waiting
from vov_assets.utils.arrays import Array, count_within, differs_from_previous, factorize, factorize_lists, pack, unpack

_FEW_ROOMS = 12
_NO_NEED = pack(NOTHING, 0)


@dataclass(frozen=True)
class Wants:
    """An element for each job, but for the needs, which have one for each job and resource."""

    size: Array
    ram_mb: Array
    spread: Array
    can_run: Array
    owner: Array
    claim: Array
    priority: Array
    is_large: Array
    user: Array
    need_job: Array
    need_resource: Array
    need_amount: Array


class _Places(NamedTuple):
    """Where buckets may wait: first each for its host alone, and then for each of their needs."""

    bucket: Array
    ram_mb: Array
    need: Array
    """A resource and an amount, packed; or `_NO_NEED`."""
    one_of_several: Array
    """Whether the bucket has other needs too, and this is not its common one."""
    common: Array
    other: Array
    """For one of several: the bucket's common need, and the place of another of its needs."""


def arrange(wants: Wants, owners: int) -> tuple[Array, Buckets, Gates, Waiting]:
    """Returns each job's bucket, and all that the loop needs to queue them."""
    jobs = len(wants.size)
    room, rooms = factorize(wants.size, _memory_class(wants.ram_mb), wants.can_run.astype(np.int8))
    room_ram_mb = np.zeros(len(rooms), np.int64)
    np.maximum.at(room_ram_mb, room, wants.ram_mb)
    needs = factorize_lists(wants.need_job, pack(wants.need_resource, wants.need_amount), jobs)
    # A host is kept for the first job of a bucket, so each user's large jobs have their own.
    bucket, examples = factorize(room, needs, wants.owner, wants.priority, np.where(wants.is_large, wants.user, 0))

    needs_of_job = np.bincount(wants.need_job, minlength=jobs)
    counts, ram_mb = needs_of_job[examples], room_ram_mb[room[examples]]
    need = np.repeat((np.cumsum(needs_of_job) - needs_of_job)[examples], counts) + count_within(counts)
    places, common_need = _places(ram_mb, counts, wants.need_resource[need], wants.need_amount[need])
    count = len(places.bucket)
    if len(rooms) > _FEW_ROOMS:  # Then each bucket also has those places at gates that ask for no memory.
        forgetful = places._replace(ram_mb=places.ram_mb * wants.spread[examples[places.bucket]])
        places = _Places(*map(np.append, places, forgetful))
    line, gates, waiting = _lines(places, wants.size[examples], wants.owner[examples], jobs, owners)
    with_memory, without = line[:count], line[-count:]

    buckets = Buckets(
        size=wants.size[examples],
        ram_mb=ram_mb,
        owner=wants.owner[examples],
        claim=wants.claim[examples],
        urgency=np.unique(-wants.priority[examples], return_inverse=True)[1],
        is_large=(wants.is_large & wants.can_run)[examples].astype(np.int64),
        home_line=without[: len(examples)],
        memory_line=with_memory[: len(examples)],
        common_need=common_need,
        first_need=np.append(0, np.cumsum(counts)),
        need_resource=wants.need_resource[need],
        need_amount=wants.need_amount[need],
        need_line=without[len(examples) :],
        need_and_memory_line=with_memory[len(examples) :],
    )
    return bucket, buckets, gates, waiting


def _places(ram_mb: Array, counts: Array, resource: Array, amount: Array) -> tuple[_Places, Array]:
    """Takes each bucket's memory and number of needs, and those needs. Also returns which is its common one."""
    buckets, packed = np.arange(len(counts)), pack(resource, amount)
    bucket = np.repeat(buckets, counts)
    common = _common_needs(bucket, resource, len(counts))
    one_of_several = (counts[bucket] > 1) & (common[bucket] != np.arange(len(bucket)))
    other = _other_needs(bucket, one_of_several)
    common_beside = np.where(one_of_several & (common[bucket] != NOTHING), packed[common[bucket]], _NO_NEED)
    nothing = np.full(len(counts), _NO_NEED)
    for_hosts = _Places(buckets, ram_mb, nothing, np.zeros(len(counts), bool), nothing, buckets)
    for_needs = _Places(bucket, ram_mb[bucket], packed, one_of_several, common_beside, other + len(counts))
    return _Places(*map(np.append, for_hosts, for_needs)), common


def _common_needs(bucket: Array, resource: Array, buckets: int) -> Array:
    """Returns, for each bucket, its need of the resource that the most buckets need, if many do; else NOTHING."""
    needed_by, common = np.bincount(resource), np.full(buckets, NOTHING)
    rarest_first = np.argsort(needed_by)
    for one in rarest_first[needed_by[rarest_first] > thresholds.COMMON_NEED_SHARE * buckets]:
        needs = np.flatnonzero(resource == one)
        common[bucket[needs]] = needs
    return common


def _other_needs(bucket: Array, one_of_several: Array) -> Array:
    """Has each of a bucket's several needs point to the next, and the last to the first. Any other is its own."""
    other, ring = np.arange(len(bucket)), np.flatnonzero(one_of_several)
    first = np.flatnonzero(differs_from_previous(bucket[ring]))
    last = np.roll(first, -1) - 1
    other[ring] = np.roll(ring, -1)
    other[ring[last]] = ring[first]
    return other


def _lines(places: _Places, size: Array, owner: Array, jobs: int, owners: int) -> tuple[Array, Gates, Waiting]:
    """Takes each bucket's size and owner. Returns each place's line, and the gates with nobody waiting at them."""
    buckets, size, owner = len(size), size[places.bucket], owner[places.bucket]
    room = pack(size, places.ram_mb, bits=44)
    gate, gates = factorize(room, places.need, places.common, places.one_of_several.astype(np.int8))
    is_searched = places.one_of_several[gates] & (np.bincount(gate) <= thresholds.MOST_BUCKETS_SEARCHED)
    whose_line = np.where(is_searched[gate], places.bucket, owner)
    keys, line = np.unique(pack(gate, whose_line), return_inverse=True)
    lines = np.zeros(len(keys), np.int64)  # A place in each line.
    lines[line] = np.arange(len(line))
    waiting = Waiting(
        head=np.full(buckets, NOTHING),
        tail=np.full(buckets, NOTHING),
        behind=np.full(jobs, NOTHING),
        turn=np.zeros(jobs, np.int64),
        bucket_turn=np.zeros(buckets, np.int64),
        line_turn=np.zeros(len(lines), np.int64),
        left=np.full(buckets, NOTHING),
        right=np.full(buckets, NOTHING),
        top=np.full(len(lines), NOTHING),
        line_gate=gate[lines],
        line_owner=owner[lines],
        other_gate=gate[places.other[lines]],
        first_line=np.searchsorted(gate[lines], np.arange(len(gates) + 1)),
        is_searched=is_searched.astype(np.int64),
        winners=np.full(2 * len(lines), NOTHING),
        best=np.full(len(gates), NOTHING),
        busy_gates=np.zeros(len(gates) + 1, np.int64),
        is_busy=np.zeros(len(gates), np.int64),
        parked=np.zeros(len(gates), np.int64),
        rank=np.zeros(owners),
        changes=np.zeros(1 + CHANGES_KEPT, np.int64),
        changes_seen=np.zeros(len(gates), np.int64),
    )
    needed = *unpack(places.need[gates]), *unpack(places.common[gates])
    return line, Gates(size[gates], places.ram_mb[gates], *needed), waiting


def _memory_class(ram_mb: Array) -> Array:
    """Returns a number that is equal for jobs that wait together, each for as much room as the largest of them needs.

    Where requests have few sizes, that is the size. Else sizes within a fifth of each other go together.
    """
    code, examples = factorize(ram_mb)
    if len(examples) <= thresholds.MOST_MEMORY_SIZES:
        return code
    classes: Array = np.ceil(np.log2(ram_mb + 0.5) * thresholds.MEMORY_CLASSES_PER_DOUBLING).astype(np.int64)
    return classes
