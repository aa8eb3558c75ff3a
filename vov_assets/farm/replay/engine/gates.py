"""Finds the next job to start among the open gates, and moves buckets to the gate of what they lack."""

from vov_assets.farm.replay.engine.compiling import compiled, inlined
from vov_assets.farm.replay.engine.types import NOT_YET, NOTHING, Buckets, Gates, Hosts, Jobs, Waiting
from vov_assets.farm.replay.engine.waiting import best_line, goes_first, last_line, park, unpark
from vov_assets.utils.arrays import Array


@inlined
def list_open_gates(gates: Gates, waiting: Waiting, hosts: Hosts, open_gates: Array) -> None:
    open_gates[0] = 0
    for position in range(waiting.busy_gates[0], 0, -1):
        gate = waiting.busy_gates[position]
        if not waiting.parked[gate]:
            waiting.is_busy[gate] = 0
            _remove_at(waiting.busy_gates, position)
        elif _is_open(gates, hosts, gate):
            open_gates[0] += 1
            open_gates[open_gates[0]] = gate


@inlined
def _lacks(free: Array, resource: int, amount: int) -> bool:
    return bool(resource != NOTHING and free[resource] < amount)


@inlined
def _is_open(gates: Gates, hosts: Hosts, gate: int) -> bool:
    if _lacks(hosts.free, gates.resource[gate], gates.amount[gate]):
        return False
    if _lacks(hosts.free, gates.common_resource[gate], gates.common_amount[gate]):
        return False
    size = gates.size[gate]
    if hosts.free[hosts.size_set[size]] < hosts.size_cores[size]:
        return False
    return bool(hosts.size_spread[size] or hosts.room[size, 1] >= gates.ram_mb[gate])


@inlined
def next_line(jobs: Jobs, buckets: Buckets, gates: Gates, waiting: Waiting, hosts: Hosts, open_gates: Array) -> int:
    """Returns the line whose top job starts next, or NOTHING. Buckets ahead of it move to the gate of what they lack.

    Gates that have shut, or have nobody who could start, leave the list.
    """
    for position in range(open_gates[0], 0, -1):
        gate = open_gates[position]
        is_open = waiting.parked[gate] and _is_open(gates, hosts, gate)
        waiting.best[gate] = best_line(waiting, gates, hosts.free, gate) if is_open else NOTHING
        if waiting.best[gate] == NOTHING:
            _remove_at(open_gates, position)
    while True:
        line = NOTHING
        for gate in open_gates[1 : open_gates[0] + 1]:
            if goes_first(waiting, waiting.best[gate], line):
                line = waiting.best[gate]
        if line == NOTHING:
            return line
        bucket, gate = waiting.top[line], waiting.line_gate[line]
        need = unmet_need(buckets, hosts.free, bucket)
        heeds_memory = gates.ram_mb[gate] == buckets.ram_mb[bucket]
        if need != NOTHING:
            _move(buckets, waiting, line, need, heeds_memory)
        elif not heeds_memory and hosts.room[buckets.size[bucket], 1] < buckets.ram_mb[bucket]:
            _move(buckets, waiting, line, NOTHING, True)
        elif jobs.start[waiting.head[bucket]] != NOT_YET:  # It has started on a host that was kept for it.
            drop_head(waiting, line)
        else:
            return line
        waiting.best[gate] = best_line(waiting, gates, hosts.free, gate)


@inlined
def thin_out(buckets: Buckets, gates: Gates, waiting: Waiting, free: Array, gate: int, searches: int) -> None:
    """For each search of a gate whose resource is still free, has one bucket wait elsewhere.

    So no long list is searched for ever. If all left at once, most would soon be back.
    """
    if not waiting.is_searched[gate] or _lacks(free, gates.resource[gate], gates.amount[gate]):
        return
    for _ in range(min(searches, waiting.parked[gate])):
        line = last_line(waiting, gate)
        bucket = waiting.top[line]
        need = unmet_need(buckets, free, bucket)
        if need == NOTHING:
            need = buckets.common_need[bucket]
        _move(buckets, waiting, line, need, gates.ram_mb[gate] == buckets.ram_mb[bucket])


@inlined
def _move(buckets: Buckets, waiting: Waiting, line: int, need: int, heeds_memory: bool) -> None:
    """Has the top bucket of a line wait for this need, or with NOTHING for a host alone."""
    bucket = waiting.top[line]
    unpark(waiting, line)
    if need == NOTHING:
        park(waiting, bucket, buckets.memory_line[bucket] if heeds_memory else buckets.home_line[bucket])
    else:
        park(waiting, bucket, buckets.need_and_memory_line[need] if heeds_memory else buckets.need_line[need])


@inlined
def unmet_need(buckets: Buckets, free: Array, bucket: int) -> int:
    for need in range(buckets.first_need[bucket], buckets.first_need[bucket + 1]):
        if free[buckets.need_resource[need]] < buckets.need_amount[need]:
            return need
    return NOTHING


@compiled
def drop_head(waiting: Waiting, line: int) -> None:
    bucket = waiting.top[line]
    unpark(waiting, line)
    waiting.head[bucket] = waiting.behind[waiting.head[bucket]]
    if waiting.head[bucket] != NOTHING:
        waiting.bucket_turn[bucket] = waiting.turn[waiting.head[bucket]]
        park(waiting, bucket, line)


@compiled
def shut(open_gates: Array, gate: int) -> None:
    for position in range(open_gates[0], 0, -1):
        if open_gates[position] == gate:
            _remove_at(open_gates, position)


@inlined
def _remove_at(items: Array, position: int) -> None:
    """Moves an item to just beyond the end of a list."""
    items[position], items[items[0]] = items[items[0]], items[position]
    items[0] -= 1
