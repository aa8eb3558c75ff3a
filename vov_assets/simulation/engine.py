"""The scheduler's loop, compiled. It knows only numbers; `replay.py` prepares them.

At each cycle it serves the group that is furthest below its share, and within it the highest priority, then the longest
wait. A job that does not fit is passed over. That is Accelerator's order, in which equal jobs wait in one bucket. Here
jobs that differ only in memory share a *lane*, and lanes that need the same cores, GPUs and tokens share a *kind*, so
that a deep queue costs no more than a short one.

A *tree* is an array in which node n has the children 2n and 2n + 1, and the leaves fill the second half.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeVar, cast

import numba
import numpy as np

from vov_assets.utils.arrays import Array

NOT_YET = NOTHING = -1
UNLIMITED = 2**60
_JOB_BITS = 29  # An event is a time with a job in these low bits.
_NO_EVENT = 2**63 - 1
FOR_EVER = 2**33
_EMPTY = -UNLIMITED - 1

Function = TypeVar("Function", bound=Callable[..., object])


def _compiled(function: Function) -> Function:
    """The function may make no array: references are not counted, as that would take most of the time."""
    return cast(Function, numba.njit(cache=True, nogil=True, _nrt=False)(function))  # type: ignore[call-overload]


class Jobs(NamedTuple):
    queued: Array
    """NOT_YET for a rerun whose earlier attempt has not started. The loop fills it in."""
    hold: Array
    start: Array
    """NOT_YET unless it runs or ran already. The loop fills it in."""
    seconds: Array
    ram_mb: Array
    lane: Array
    rerun: Array
    """The job's next attempt, or NOTHING."""
    gap: Array
    """Seconds from the end of the earlier attempt to this one's submission."""
    first_slot: Array
    slot_count: Array


class Slots(NamedTuple):
    """What a job holds on one host. Each job has room for as many as it could need."""

    host: Array
    cores: Array
    ram_mb: Array
    gpus: Array


class Lanes(NamedTuple):
    kind: Array
    group: Array
    claim: Array
    """What each of its running jobs adds to its group's use of its share."""
    priority: Array
    offset: Array
    """Where its tree begins, which holds the memory of its waiting jobs in the order of their arrival."""
    leaves: Array


class Kinds(NamedTuple):
    size: Array
    """Its row in the hosts' trees."""
    spread: Array
    first_lane: Array
    first_need: Array
    """With one more entry at the end, as `first_lane` has."""
    need_license: Array
    need_tokens: Array


class Hosts(NamedTuple):
    cores: Array
    ram_mb: Array
    gpus: Array
    """These three are what is free."""
    serves: Array
    """By queue and host."""
    size_queue: Array
    size_cores: Array
    size_gpus: Array
    room: Array
    """For each size, a tree of the memory free on the hosts that have its cores and GPUs free."""
    emptiest: Array
    """For each queue, a tree of the cores free."""
    total_cores: Array
    """For each queue."""


class Problem(NamedTuple):
    jobs: Jobs
    slots: Slots
    lanes: Lanes
    kinds: Kinds
    hosts: Hosts


class Clock(NamedTuple):
    begin: int
    horizon: int
    cycle: int
    phase: int


class _State(NamedTuple):
    tokens: Array
    """Free, by licence."""
    claimed: Array
    """By group."""
    trees: Array
    """The lanes' trees. They hold minus the memory of each job, so that the first to fit is found as a host is."""
    lane_jobs: Array
    lane_length: Array
    busy_lanes: Array
    """For each kind, from its `first_lane` on, its `busy_lane_count` lanes in which a job waits."""
    busy_lane_count: Array
    busy_kinds: Array
    hopeful_kinds: Array
    events: Array
    """A heap of ends, and of reruns that join the queue. These three lists have their length in element 0."""


@_compiled
def _set_leaf(tree: Array, leaf: int, value: int) -> None:
    """Each node holds the greatest value below it."""
    node = len(tree) // 2 + leaf
    while node and tree[node] != value:
        tree[node] = value
        value = max(value, tree[node ^ 1])
        node >>= 1


@_compiled
def _first_leaf(tree: Array, at_least: int) -> int:
    node, leaves = 1, len(tree) // 2
    while node < leaves:
        node = 2 * node + (tree[2 * node] < at_least)
    return node - leaves


@_compiled
def _change_host(hosts: Hosts, host: int, cores: int, ram_mb: int, gpus: int) -> None:
    hosts.cores[host] += cores
    hosts.ram_mb[host] += ram_mb
    hosts.gpus[host] += gpus
    free = max(hosts.cores[host], 0)
    for queue in range(len(hosts.serves)):
        if hosts.serves[queue, host]:
            hosts.total_cores[queue] += free - max(hosts.emptiest[queue, hosts.emptiest.shape[1] // 2 + host], 0)
            _set_leaf(hosts.emptiest[queue], host, free)
    for size in range(len(hosts.room)):
        if hosts.serves[hosts.size_queue[size], host]:
            fits = free >= hosts.size_cores[size] and max(hosts.gpus[host], 0) >= hosts.size_gpus[size]
            _set_leaf(hosts.room[size], host, max(hosts.ram_mb[host], 0) if fits else NOTHING)


@_compiled
def _place_whole(hosts: Hosts, slots: Slots, slot: int, size: int, ram_mb: int, spreads: bool) -> int:
    host = NOTHING
    if spreads:
        emptiest = hosts.emptiest[hosts.size_queue[size]]
        host = _first_leaf(emptiest, emptiest[1])
    if host == NOTHING or hosts.room[size, hosts.room.shape[1] // 2 + host] < ram_mb:
        host = _first_leaf(hosts.room[size], ram_mb)
    slots.host[slot], slots.ram_mb[slot] = host, ram_mb
    slots.cores[slot], slots.gpus[slot] = hosts.size_cores[size], hosts.size_gpus[size]
    return 1


@_compiled
def _place_spread(hosts: Hosts, slots: Slots, first: int, size: int, ram_mb: int) -> int:
    """Takes cores wherever they are free, each with its share of the memory. Returns the slots used; 0 if it fails."""
    cores, gpus, slot = hosts.size_cores[size], hosts.size_gpus[size], first
    ram_per_core = ram_mb // cores
    for turn in range(2 * len(hosts.cores)):  # Hosts with the GPUs that it needs come first.
        host = turn % len(hosts.cores)
        has_gpus = hosts.size_gpus[size] > 0 and hosts.gpus[host] > 0
        if has_gpus != (turn == host) or not hosts.serves[hosts.size_queue[size], host]:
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


@_compiled
def _push(heap: Array, event: int) -> None:
    heap[0] += 1
    node = heap[0]
    while node > 1 and heap[node >> 1] > event:
        heap[node], node = heap[node >> 1], node >> 1
    heap[node] = event


@_compiled
def _pop(heap: Array) -> int:
    first: int = heap[1]
    moved, node = heap[heap[0]], 1
    heap[0] -= 1
    while 2 * node <= heap[0]:
        child = 2 * node
        child += child < heap[0] and heap[child + 1] < heap[child]
        if heap[child] >= moved:
            break
        heap[node], node = heap[child], child
    heap[node] = moved
    return first


@_compiled
def _upcoming(arrival: int, heap: Array) -> int:
    return int(min(arrival, heap[1])) if heap[0] else arrival


@_compiled
def _remove(items: Array, item: int) -> None:
    for index in range(1, items[0] + 1):
        if items[index] == item:
            items[index] = items[items[0]]
            items[0] -= 1
            return


@numba.njit(inline="always")
def _lane_tree(state: _State, lanes: Lanes, lane: int) -> Array:
    return state.trees[lanes.offset[lane] : lanes.offset[lane] + 2 * lanes.leaves[lane]]


@_compiled
def _hold(problem: Problem, state: _State, job: int, sign: int) -> None:
    """Takes what the job needs, or with a sign of -1 gives it back."""
    jobs, slots, lanes, kinds, hosts = problem
    kind = lanes.kind[jobs.lane[job]]
    state.claimed[lanes.group[jobs.lane[job]]] += sign * lanes.claim[jobs.lane[job]]
    for need in range(kinds.first_need[kind], kinds.first_need[kind + 1]):
        state.tokens[kinds.need_license[need]] -= sign * kinds.need_tokens[need]
    for at in range(jobs.first_slot[job], jobs.first_slot[job] + jobs.slot_count[job]):
        _change_host(hosts, slots.host[at], -sign * slots.cores[at], -sign * slots.ram_mb[at], -sign * slots.gpus[at])


@_compiled
def _begin(problem: Problem, state: _State, job: int, now: int) -> None:
    jobs = problem.jobs
    end, rerun = jobs.start[job] + jobs.seconds[job], jobs.rerun[job]
    if end > now:
        _hold(problem, state, job, 1)
        _push(state.events, end << _JOB_BITS | job)
    if rerun != NOTHING and jobs.queued[rerun] == NOT_YET:
        jobs.queued[rerun] = max(end + jobs.gap[rerun], now)
        _push(state.events, (jobs.queued[rerun] + jobs.hold[rerun]) << _JOB_BITS | rerun)


@_compiled
def _enqueue(problem: Problem, state: _State, job: int) -> None:
    lanes, lane = problem.lanes, problem.jobs.lane[job]
    kind, tree = lanes.kind[lane], _lane_tree(state, lanes, lane)
    if tree[1] == _EMPTY:
        if not state.busy_lane_count[kind]:
            state.busy_kinds[0] += 1
            state.busy_kinds[state.busy_kinds[0]] = kind
        state.busy_lanes[problem.kinds.first_lane[kind] + state.busy_lane_count[kind]] = lane
        state.busy_lane_count[kind] += 1
    state.lane_jobs[lanes.offset[lane] + state.lane_length[lane]] = job
    _set_leaf(tree, state.lane_length[lane], -problem.jobs.ram_mb[job])
    state.lane_length[lane] += 1


@_compiled
def _dequeue(problem: Problem, state: _State, busy_at: int, leaf: int) -> None:
    lane = state.busy_lanes[busy_at]
    kind, tree = problem.lanes.kind[lane], _lane_tree(state, problem.lanes, lane)
    _set_leaf(tree, leaf, _EMPTY)
    if tree[1] == _EMPTY:
        state.busy_lane_count[kind] -= 1
        state.busy_lanes[busy_at] = state.busy_lanes[problem.kinds.first_lane[kind] + state.busy_lane_count[kind]]
        if not state.busy_lane_count[kind]:
            _remove(state.busy_kinds, kind)


@_compiled
def _most_ram(kinds: Kinds, hosts: Hosts, tokens: Array, kind: int) -> int:
    """The most memory that a job of this kind could have now; NOTHING if none can start."""
    for need in range(kinds.first_need[kind], kinds.first_need[kind + 1]):
        if kinds.need_tokens[need] > max(tokens[kinds.need_license[need]], 0):
            return NOTHING
    size = kinds.size[kind]
    if kinds.spread[kind]:
        return UNLIMITED if hosts.total_cores[hosts.size_queue[size]] >= hosts.size_cores[size] else NOTHING
    return int(hosts.room[size, 1])


@_compiled
def _next_job(problem: Problem, state: _State) -> tuple[int, int, int]:
    """The job to start, or NOTHING; its lane's place among the busy ones; and its leaf. Drops the hopeless kinds."""
    jobs, _, lanes, kinds, hosts = problem
    hopeful, best, best_at, best_leaf = state.hopeful_kinds, (UNLIMITED, 0, 0, NOTHING), 0, 0
    for index in range(hopeful[0], 0, -1):
        kind, any_fits = hopeful[index], False
        ram_mb = _most_ram(kinds, hosts, state.tokens, kind)
        busy = 0 if ram_mb == NOTHING else state.busy_lane_count[kind]
        for at in range(kinds.first_lane[kind], kinds.first_lane[kind] + busy):
            lane = state.busy_lanes[at]
            held, urgency = state.claimed[lanes.group[lane]], -lanes.priority[lane]
            if (any_fits and held > best[0]) or state.trees[lanes.offset[lane] + 1] < -ram_mb:
                continue
            any_fits = True
            if (held, urgency) <= (best[0], best[1]):
                leaf = _first_leaf(_lane_tree(state, lanes, lane), -ram_mb)
                job = state.lane_jobs[lanes.offset[lane] + leaf]
                rank = (held, urgency, jobs.queued[job] + jobs.hold[job], job)
                if rank < best:
                    best, best_at, best_leaf = rank, at, leaf
        if not any_fits:
            hopeful[index] = hopeful[hopeful[0]]
            hopeful[0] -= 1
    return best[3], best_at, best_leaf


@_compiled
def _dispatch(problem: Problem, state: _State, now: int, spreads: bool) -> None:
    jobs, slots, lanes, kinds, hosts = problem
    for index in range(state.busy_kinds[0] + 1):
        state.hopeful_kinds[index] = state.busy_kinds[index]
    while True:
        job, busy_at, leaf = _next_job(problem, state)
        if job == NOTHING:
            return
        kind, first = lanes.kind[jobs.lane[job]], jobs.first_slot[job]
        if kinds.spread[kind]:
            jobs.slot_count[job] = _place_spread(hosts, slots, first, kinds.size[kind], jobs.ram_mb[job])
        else:
            jobs.slot_count[job] = _place_whole(hosts, slots, first, kinds.size[kind], jobs.ram_mb[job], spreads)
        if jobs.slot_count[job]:
            jobs.start[job] = now
            _begin(problem, state, job, now)
            _dequeue(problem, state, busy_at, leaf)
        else:
            _remove(state.hopeful_kinds, kind)


@_compiled
def _loop(problem: Problem, state: _State, arrivals: Array, clock: Clock, spreads: bool) -> None:
    now, events, arrived = clock.begin, state.events, 0
    for host in range(len(problem.hosts.cores)):
        _change_host(problem.hosts, host, 0, 0, 0)
    for job in range(len(problem.jobs.start)):
        if problem.jobs.start[job] != NOT_YET:
            _begin(problem, state, job, now)
    while True:
        now += (clock.phase - now) % clock.cycle
        if now >= clock.horizon:
            return
        upcoming = _upcoming(arrivals[arrived], events)
        while upcoming >> _JOB_BITS <= now:
            if upcoming == arrivals[arrived]:
                arrived += 1
            else:
                _pop(events)
            job = upcoming & (1 << _JOB_BITS) - 1
            if problem.jobs.start[job] == NOT_YET:
                _enqueue(problem, state, job)
            else:
                _hold(problem, state, job, -1)
            upcoming = _upcoming(arrivals[arrived], events)
        _dispatch(problem, state, now, spreads)
        now = max(now, _upcoming(arrivals[arrived], events) >> _JOB_BITS)


def run(problem: Problem, tokens: Array, clock: Clock, spreads: bool) -> None:
    """Fills in the starts and the slots of the jobs that start before the horizon."""
    jobs, _, lanes, kinds, _ = problem
    known = np.flatnonzero((jobs.start == NOT_YET) & (jobs.queued != NOT_YET))
    arrivals = np.append(np.sort((jobs.queued[known] + jobs.hold[known]) << _JOB_BITS | known), _NO_EVENT)
    nodes = 2 * int(lanes.leaves.sum())

    def zeros(length: int) -> Array:
        return np.zeros(length, np.int64)

    state = _State(
        tokens=tokens,
        claimed=zeros(lanes.group.max() + 1),
        trees=np.full(nodes, _EMPTY),
        lane_jobs=zeros(nodes),
        lane_length=zeros(len(lanes.kind)),
        busy_lanes=zeros(len(lanes.kind)),
        busy_lane_count=zeros(len(kinds.size)),
        busy_kinds=zeros(len(kinds.size) + 1),
        hopeful_kinds=zeros(len(kinds.size) + 1),
        events=zeros(len(jobs.start) + 2),
    )
    _loop(problem, state, arrivals, clock, spreads)
