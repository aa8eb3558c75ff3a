"""Sorts jobs into the buckets, gates and lines of the replay's loop, which `engine.waiting` explains."""

from dataclasses import dataclass

import numpy as np

from vov_assets.farm.replay import thresholds
from vov_assets.farm.replay.engine.types import NOTHING, Buckets, Gates, Waiting
from vov_assets.utils.arrays import Array, count_within, factorize, factorize_lists, pack, unpack

_FEW_ROOMS = 12
_RING = 1024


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
    counts = needs_of_job[examples]
    need = np.repeat((np.cumsum(needs_of_job) - needs_of_job)[examples], counts) + count_within(counts)
    # Each bucket has a line for its host alone, and one for each of its needs.
    job = np.concatenate((examples, wants.need_job[need]))
    resource = np.concatenate((np.full(len(examples), NOTHING), wants.need_resource[need]))
    amount = np.concatenate((np.zeros(len(examples), np.int64), wants.need_amount[need]))
    ram_mb, places = room_ram_mb[room[job]], len(job)
    if len(rooms) > _FEW_ROOMS:  # Then each also has those lines at gates that ask for no memory.
        ram_mb = np.concatenate((ram_mb, np.where(wants.spread[job], ram_mb, 0)))
        job, resource, amount = (np.tile(values, 2) for values in (job, resource, amount))
    gate, gates = factorize(pack(wants.size[job], ram_mb, bits=44), pack(resource + 1, amount))
    lines, line = np.unique(pack(gate, wants.owner[job]), return_inverse=True)
    line_gate, line_owner = unpack(lines)
    first_line = np.searchsorted(line_gate, np.arange(len(gates) + 1))
    with_memory, without = line[:places], line[-places:]

    buckets = Buckets(
        size=wants.size[examples],
        ram_mb=ram_mb[: len(examples)],
        owner=wants.owner[examples],
        claim=wants.claim[examples],
        urgency=np.unique(-wants.priority[examples], return_inverse=True)[1],
        is_large=(wants.is_large & wants.can_run)[examples].astype(np.int64),
        home_line=without[: len(examples)],
        memory_line=with_memory[: len(examples)],
        first_need=np.append(0, np.cumsum(counts)),
        need_resource=wants.need_resource[need],
        need_amount=wants.need_amount[need],
        need_line=without[len(examples) :],
        need_and_memory_line=with_memory[len(examples) :],
    )
    waiting = Waiting(
        head=np.full(len(examples), NOTHING),
        tail=np.full(len(examples), NOTHING),
        behind=np.full(jobs, NOTHING),
        turn=np.zeros(jobs, np.int64),
        left=np.full(len(examples), NOTHING),
        right=np.full(len(examples), NOTHING),
        top=np.full(len(lines), NOTHING),
        line_gate=line_gate,
        line_owner=line_owner,
        first_line=first_line,
        winners=np.full(2 * len(lines), NOTHING),
        busy_gates=np.zeros(len(gates) + 1, np.int64),
        is_busy=np.zeros(len(gates), np.int64),
        rank=np.zeros(owners),
        changes=np.zeros(1 + _RING, np.int64),
        changes_seen=np.zeros(len(gates), np.int64),
    )
    return (
        bucket,
        buckets,
        Gates(wants.size[job[gates]], ram_mb[gates], resource[gates], amount[gates], first_line),
        waiting,
    )


def _memory_class(ram_mb: Array) -> Array:
    """Returns a number that is equal for jobs that wait together, each for as much room as the largest of them needs.

    Where requests have few sizes, that is the size. Else sizes within a fifth of each other go together.
    """
    code, examples = factorize(ram_mb)
    if len(examples) <= thresholds.MOST_MEMORY_SIZES:
        return code
    classes: Array = np.ceil(np.log2(ram_mb + 0.5) * thresholds.MEMORY_CLASSES_PER_DOUBLING).astype(np.int64)
    return classes
