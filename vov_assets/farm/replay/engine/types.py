"""Declares what the loop works on. Every array holds 64-bit integers unless it says otherwise.

A *tree* is an array in which node n has the children 2n and 2n + 1, and the leaves fill the second half. A *list* has
its length in element 0.
"""

from typing import NamedTuple

import numpy as np

from vov_assets.utils.arrays import Array

NOT_YET = NOTHING = -1
UNLIMITED = 2**60
FOR_EVER = 2**33
MOST_JOBS = 2**29
"""An event is a time multiplied by this, plus a job."""
NO_EVENT = 2**63 - 1
CHANGES_KEPT = 1024


class Jobs(NamedTuple):
    queued: Array
    """NOT_YET for one whose leader has not started. The loop fills it in."""
    hold: Array
    start: Array
    """NOT_YET unless it runs or ran already. The loop fills it in."""
    seconds: Array
    """The loop fits it to the host that the job gets."""
    speed: Array
    """As floats: that of the host on which it took those seconds, or 0 if it takes as long on any."""
    ram_mb: Array
    bucket: Array
    first_follower: Array
    next_follower: Array
    """These two chain up the jobs that are submitted once this one has ended."""
    pause: Array
    """Seconds from its leader's end to its submission."""
    first_slot: Array
    slot_count: Array


class Slots(NamedTuple):
    """What a job holds on one host. Each job has room for as many as it could need."""

    host: Array
    cores: Array
    ram_mb: Array
    gpus: Array


class Buckets(NamedTuple):
    """Jobs that have the same needs, priority and owner wait in one bucket, first in and first out."""

    size: Array
    ram_mb: Array
    owner: Array
    """Whose share its jobs use."""
    claim: Array
    """How much of that share each uses."""
    urgency: Array
    """0 for the highest priority."""
    is_large: Array
    """Whether hosts are kept for its jobs."""
    home_line: Array
    memory_line: Array
    """Where the bucket waits at first, and once it has lacked memory."""
    common_need: Array
    """The one of its needs that it has in common with many other buckets, or NOTHING."""
    first_need: Array
    """With one more element at the end."""
    need_resource: Array
    need_amount: Array
    need_line: Array
    need_and_memory_line: Array
    """Where the bucket waits while this need is not met, before and after it has lacked memory."""


class Gates(NamedTuple):
    """A gate is open while a host has room for one size of job, and enough is free of the resources that it names."""

    size: Array
    ram_mb: Array
    resource: Array
    amount: Array
    """What its buckets were found to lack, or NOTHING."""
    common_resource: Array
    common_amount: Array
    """Where that is one of their several needs, their common need; else NOTHING."""


class Waiting(NamedTuple):
    """Who waits where. A *line* holds the buckets of one owner at one gate."""

    head: Array
    tail: Array
    """By bucket: its first and its last job."""
    behind: Array
    turn: Array
    """By job: the next in its bucket, and a number that is lower for the job that goes first."""
    bucket_turn: Array
    line_turn: Array
    """The turn of each one's first job, kept at hand because comparing them is most of the work."""
    left: Array
    right: Array
    """By bucket: its children in its line's heap."""
    top: Array
    """By line: the bucket whose turn it is."""
    line_gate: Array
    line_owner: Array
    other_gate: Array
    """By line of a gate that is searched: the gate of another of its bucket's needs, or else its own."""
    first_line: Array
    """By gate, with one more element at the end."""
    is_searched: Array
    """By gate. If so, each bucket has a line of its own."""
    winners: Array
    """For each gate, a tree in which each node is the best line below it; or the entries that are searched."""
    best: Array
    """By open gate: the line whose turn it is."""
    busy_gates: Array
    """A list of the gates at which somebody may wait."""
    is_busy: Array
    parked: Array
    """By gate: how many buckets wait there."""
    rank: Array
    """By owner, as floats: its use of its share. The lowest goes first."""
    changes: Array
    """The number of changes of a rank so far, and then a ring of the owners that changed last."""
    changes_seen: Array
    """By gate."""


class Shares(NamedTuple):
    """By owner, as floats."""

    weight: Array
    running: Array
    recent: Array


class Hosts(NamedTuple):
    cores: Array
    ram_mb: Array
    gpus: Array
    """These three are what is free."""
    speed: Array
    """As floats."""
    closed: Array
    """Above 0 while it is down, or kept for a large job."""
    member: Array
    """By set and host, as booleans."""
    size_set: Array
    size_cores: Array
    size_gpus: Array
    size_spread: Array
    room: Array
    """For each size, a tree of the memory free on the hosts that have its cores and GPUs free."""
    emptiest: Array
    """For each set, a tree of the cores free."""
    free: Array
    """By resource, less the unseen load. The cores of each set of hosts come first, and then tokens and limits."""


class KeptHosts(NamedTuple):
    overdue: Array
    """The number of large jobs so far, how many of the first have started, and then all in the order of arrival."""
    job: Array
    host: Array
    """For each host that may be kept at a time, or NOTHING."""
    most_ram: Array
    """By size and host: the memory that the host has, if it is large enough for the size; else NOTHING."""


class Unseen(NamedTuple):
    """Changes in the unseen load, in order of time. The last is at NO_EVENT."""

    time: Array
    resource: Array
    """For a host that goes down or comes back, -1 less its number."""
    change: Array


class Rules(NamedTuple):
    begin: int
    horizon: int
    cycle: int
    phase: int
    most_starts: int
    spreads: bool
    memory: float
    patience: int


class Problem(NamedTuple):
    jobs: Jobs
    slots: Slots
    buckets: Buckets
    gates: Gates
    waiting: Waiting
    shares: Shares
    hosts: Hosts
    reservations: KeptHosts
    unseen: Unseen
    rules: Rules
    arrivals: Array
    """The events of jobs that become ready, in order, and then NO_EVENT."""
    events: Array
    """A list that is a heap: of ends, and of followers that become ready."""
    open_gates: Array
    """A list."""
    stop: Array
    """Another thread sets element 0 to end the loop early."""


def empty_problem() -> Problem:
    """Returns a problem with the right types and nothing in it, which the loop is compiled for."""
    numbers, floats, table = np.empty(0, np.int64), np.empty(0), np.empty((0, 0), np.int64)
    return Problem(
        Jobs(*(numbers for _ in Jobs._fields))._replace(speed=floats),
        Slots(*(numbers for _ in Slots._fields)),
        Buckets(*(numbers for _ in Buckets._fields)),
        Gates(*(numbers for _ in Gates._fields)),
        Waiting(*(numbers for _ in Waiting._fields))._replace(rank=floats),
        Shares(floats, floats, floats),
        Hosts(*(numbers for _ in Hosts._fields))._replace(
            speed=floats, member=table.astype(bool), room=table, emptiest=table
        ),
        KeptHosts(numbers, numbers, numbers, table),
        Unseen(numbers, numbers, numbers),
        Rules(0, 0, 1, 0, 0, False, 0.0, 0),
        *(numbers for _ in range(4)),
    )
