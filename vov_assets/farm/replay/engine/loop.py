"""Moves the time on from event to event, and dispatches jobs in Accelerator's order.

Each cycle serves the owner who is furthest below their share, and of their jobs the highest priority and then the
longest wait. A job that does not fit is passed over.
"""

import math

from vov_assets.farm.replay.engine.compiling import compiled, inlined
from vov_assets.farm.replay.engine.gates import drop_head, list_open_gates, next_line, shut, thin_out, unmet_need
from vov_assets.farm.replay.engine.hosts import change_host, choose_host, place_spread
from vov_assets.farm.replay.engine.types import (
    MOST_JOBS,
    NOT_YET,
    NOTHING,
    Buckets,
    Hosts,
    Jobs,
    KeptHosts,
    Problem,
    Shares,
    Waiting,
)
from vov_assets.farm.replay.engine.waiting import park, set_rank
from vov_assets.farm.replay.thresholds import FAIRSHARE_MEMORY_SECONDS
from vov_assets.utils.arrays import Array

_SECONDS_BETWEEN_READINGS = 120
_MOST_LARGE_JOBS_TRIED = 100


@compiled
def run(problem: Problem) -> None:
    """Fills in the starts and the slots of the jobs that start before the horizon."""
    jobs, rules, unseen, events = problem.jobs, problem.rules, problem.unseen, problem.events
    now = last_reading = rules.begin
    arrived = enqueued = unseen_changes = 0
    for host in range(len(problem.hosts.cores)):
        change_host(problem.hosts, host, 0, 0, 0)
    for job in range(len(jobs.start)):
        if jobs.start[job] != NOT_YET:
            _begin(problem, job, now)
    _remember_use(problem.shares, problem.waiting, rules.memory, 0)
    while not problem.stop[0]:
        now += (rules.phase - now) % rules.cycle
        if now >= rules.horizon:
            return
        if rules.memory and now >= last_reading + _SECONDS_BETWEEN_READINGS:
            _remember_use(problem.shares, problem.waiting, rules.memory, now - last_reading)
            last_reading = now
        while unseen.time[unseen_changes] <= now:
            resource, change = unseen.resource[unseen_changes], unseen.change[unseen_changes]
            if resource < 0:
                _close(problem.hosts, -1 - resource, change)
            else:
                problem.hosts.free[resource] -= change
            unseen_changes += 1
        event = _upcoming(problem.arrivals[arrived], events)
        while event // MOST_JOBS <= now:
            if event == problem.arrivals[arrived]:
                arrived += 1
            else:
                _pop(events)
            if jobs.start[event % MOST_JOBS] == NOT_YET:
                _enqueue(
                    jobs, problem.buckets, problem.waiting, problem.reservations.overdue, event % MOST_JOBS, enqueued
                )
                enqueued += 1
            else:
                _hold(problem, event % MOST_JOBS, -1)
            event = _upcoming(problem.arrivals[arrived], events)
        if len(problem.reservations.job):
            _keep_hosts(problem, now)
        if _dispatch(problem, now) == rules.most_starts or _keeps_in_vain(jobs, problem.reservations):
            now += 1
        else:
            upcoming = _upcoming(problem.arrivals[arrived], events) // MOST_JOBS
            now = max(now, min(upcoming, unseen.time[unseen_changes]))


@compiled
def _dispatch(problem: Problem, now: int) -> int:
    """Starts jobs for as long as any fits. Returns how many."""
    jobs, waiting, hosts, open_gates = problem.jobs, problem.waiting, problem.hosts, problem.open_gates
    list_open_gates(problem.gates, waiting, hosts, open_gates)
    started, listed = 0, open_gates[0]
    while started < problem.rules.most_starts:
        line = next_line(jobs, problem.buckets, problem.gates, waiting, hosts, open_gates)
        if line == NOTHING:
            break
        bucket = waiting.top[line]
        job, size = waiting.head[bucket], problem.buckets.size[bucket]
        if hosts.size_spread[size]:
            jobs.slot_count[job] = place_spread(hosts, problem.slots, jobs.first_slot[job], size, jobs.ram_mb[job])
            if not jobs.slot_count[job]:
                shut(open_gates, waiting.line_gate[line])
                continue
        else:
            _place_on(problem, job, choose_host(hosts, size, jobs.ram_mb[job], problem.rules.spreads))
        drop_head(waiting, line)
        _start(problem, job, now)
        started += 1
    for gate in open_gates[1 : listed + 1]:  # Those that have left the list lie just beyond its end.
        thin_out(problem.buckets, problem.gates, waiting, hosts.free, gate, max(started, 1))
    return started


@compiled
def _enqueue(jobs: Jobs, buckets: Buckets, waiting: Waiting, overdue: Array, job: int, number: int) -> None:
    bucket = jobs.bucket[job]
    waiting.turn[job] = buckets.urgency[bucket] * MOST_JOBS + number
    if waiting.head[bucket] == NOTHING:
        waiting.head[bucket], waiting.bucket_turn[bucket] = job, waiting.turn[job]
        park(waiting, bucket, buckets.home_line[bucket])
    else:
        waiting.behind[waiting.tail[bucket]] = job
    waiting.tail[bucket] = job
    if buckets.is_large[bucket]:
        overdue[0] += 1
        overdue[overdue[0] + 1] = job


@compiled
def _keep_hosts(problem: Problem, now: int) -> None:
    """Keeps the emptiest host for a bucket's first large job that has waited too long, and starts it once it fits."""
    jobs, hosts, kept = problem.jobs, problem.hosts, problem.reservations
    for place in range(len(kept.job)):
        while kept.job[place] != NOTHING or _reserve(problem, place, now):
            job, host = kept.job[place], kept.host[place]
            size = problem.buckets.size[jobs.bucket[job]]
            fits = hosts.cores[host] >= hosts.size_cores[size] and hosts.gpus[host] >= hosts.size_gpus[size]
            fits = fits and hosts.ram_mb[host] >= jobs.ram_mb[job]
            if jobs.start[job] == NOT_YET and not fits:
                break
            kept.job[place] = NOTHING
            _close(hosts, host, -1)
            if jobs.start[job] == NOT_YET and unmet_need(problem.buckets, hosts.free, jobs.bucket[job]) == NOTHING:
                _place_on(problem, job, host)
                _start(problem, job, now)


@inlined
def _keeps_in_vain(jobs: Jobs, kept: KeptHosts) -> bool:
    """Whether a host is kept for a job that has started elsewhere. The next cycle opens it."""
    found = False
    for job in kept.job:
        found |= job != NOTHING and jobs.start[job] != NOT_YET
    return found


@compiled
def _reserve(problem: Problem, place: int, now: int) -> bool:
    jobs, hosts, kept = problem.jobs, problem.hosts, problem.reservations
    overdue = kept.overdue
    while overdue[1] < overdue[0] and jobs.start[overdue[2 + overdue[1]]] != NOT_YET:
        overdue[1] += 1
    for position in range(overdue[1], min(overdue[0], overdue[1] + _MOST_LARGE_JOBS_TRIED)):
        job = overdue[2 + position]
        if jobs.queued[job] + jobs.hold[job] + problem.rules.patience > now:
            break
        is_served = jobs.start[job] != NOT_YET
        for other in kept.job:
            is_served |= other != NOTHING and jobs.bucket[other] == jobs.bucket[job]
        if is_served or unmet_need(problem.buckets, hosts.free, jobs.bucket[job]) != NOTHING:
            continue
        size, best = problem.buckets.size[jobs.bucket[job]], NOTHING
        for host in range(len(hosts.cores)):
            is_fit = not hosts.closed[host] and kept.most_ram[size, host] >= jobs.ram_mb[job]
            if is_fit and (best == NOTHING or hosts.cores[host] > hosts.cores[best]):
                best = host
        if best != NOTHING:
            kept.job[place], kept.host[place] = job, best
            _close(hosts, best, 1)
            return True
    return False


@compiled
def _close(hosts: Hosts, host: int, change: int) -> None:
    hosts.closed[host] += change
    change_host(hosts, host, 0, 0, 0)


@inlined
def _place_on(problem: Problem, job: int, host: int) -> None:
    jobs, slots, hosts = problem.jobs, problem.slots, problem.hosts
    slot, size = jobs.first_slot[job], problem.buckets.size[jobs.bucket[job]]
    slots.host[slot], slots.ram_mb[slot] = host, jobs.ram_mb[job]
    slots.cores[slot], slots.gpus[slot] = hosts.size_cores[size], hosts.size_gpus[size]
    jobs.slot_count[job] = 1
    if jobs.speed[job]:
        jobs.seconds[job] = round(jobs.seconds[job] * jobs.speed[job] / hosts.speed[host])


@inlined
def _start(problem: Problem, job: int, now: int) -> None:
    problem.jobs.start[job] = now
    _begin(problem, job, now)


@compiled
def _begin(problem: Problem, job: int, now: int) -> None:
    """Has a job that has its start take what it needs, and tells its followers when they will be submitted."""
    jobs = problem.jobs
    end, follower = jobs.start[job] + jobs.seconds[job], jobs.first_follower[job]
    if end > now:
        _hold(problem, job, 1)
        _push(problem.events, end * MOST_JOBS + job)
    while follower != NOTHING:
        jobs.queued[follower] = max(end + jobs.pause[follower], now)
        _push(problem.events, (jobs.queued[follower] + jobs.hold[follower]) * MOST_JOBS + follower)
        follower = jobs.next_follower[follower]


@compiled
def _hold(problem: Problem, job: int, sign: int) -> None:
    """Takes what the job needs, or with a sign of -1 gives it back."""
    jobs, slots, buckets, shares = problem.jobs, problem.slots, problem.buckets, problem.shares
    bucket = jobs.bucket[job]
    owner = buckets.owner[bucket]
    shares.running[owner] += sign * buckets.claim[bucket]
    use = shares.running[owner] + problem.rules.memory * shares.recent[owner]
    set_rank(problem.waiting, owner, use / shares.weight[owner])
    for need in range(buckets.first_need[bucket], buckets.first_need[bucket + 1]):
        problem.hosts.free[buckets.need_resource[need]] -= sign * buckets.need_amount[need]
    for at in range(jobs.first_slot[job], jobs.first_slot[job] + jobs.slot_count[job]):
        change_host(
            problem.hosts, slots.host[at], -sign * slots.cores[at], -sign * slots.ram_mb[at], -sign * slots.gpus[at]
        )


@compiled
def _remember_use(shares: Shares, waiting: Waiting, memory: float, seconds: int) -> None:
    """Lets recent use fade so that its mean age is that of the last two hours."""
    faded = 1 - math.exp(-2 * seconds / FAIRSHARE_MEMORY_SECONDS)
    for owner in range(len(shares.running)):
        shares.recent[owner] += faded * (shares.running[owner] - shares.recent[owner])
        set_rank(waiting, owner, (shares.running[owner] + memory * shares.recent[owner]) / shares.weight[owner])


@inlined
def _upcoming(arrival: int, heap: Array) -> int:
    return int(min(arrival, heap[1])) if heap[0] else arrival


@compiled
def _push(heap: Array, event: int) -> None:
    heap[0] += 1
    node = heap[0]
    while node > 1 and heap[node // 2] > event:
        heap[node], node = heap[node // 2], node // 2
    heap[node] = event


@compiled
def _pop(heap: Array) -> None:
    moved, node = heap[heap[0]], 1
    heap[0] -= 1
    while 2 * node <= heap[0]:
        child = 2 * node
        child += child < heap[0] and heap[child + 1] < heap[child]
        if heap[child] >= moved:
            break
        heap[node], node = heap[child], child
    heap[node] = moved
