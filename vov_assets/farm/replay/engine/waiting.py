"""Says whose turn it is, in a time that hardly grows with the number of jobs, buckets or owners that wait.

A bucket waits at one *gate*: at first for a host's cores, and once it has been found to lack more, for that too.
Nobody looks at it while its gate is shut. At most gates, each owner's buckets are in a heap by priority and age, and a
tree finds the owner who is furthest below their share.

Where jobs need several licences, most of those that wait for one may lack another as well. Their gate is *searched*
instead: it has a plain list, in which passing a bucket over takes far less time than moving it to another gate.
"""

from vov_assets.farm.replay.engine.compiling import compiled, inlined
from vov_assets.farm.replay.engine.types import CHANGES_KEPT, NOTHING, Gates, Waiting
from vov_assets.utils.arrays import Array

_LINE_BITS = 32
"""An entry of a list has a line in its low bits, and that line's other gate above them."""


@inlined
def goes_first(waiting: Waiting, line: int, other: int) -> bool:
    if line == NOTHING or other == NOTHING:
        return other == NOTHING
    rank, other_rank = waiting.rank[waiting.line_owner[line]], waiting.rank[waiting.line_owner[other]]
    if rank != other_rank:
        return bool(rank < other_rank)
    return bool(waiting.line_turn[line] < waiting.line_turn[other])


@compiled
def park(waiting: Waiting, bucket: int, line: int) -> None:
    gate = waiting.line_gate[line]
    waiting.left[bucket] = waiting.right[bucket] = NOTHING
    if waiting.is_searched[gate]:
        waiting.top[line], waiting.line_turn[line] = bucket, waiting.bucket_turn[bucket]
        waiting.winners[_list_end(waiting, gate)] = (waiting.other_gate[line] << _LINE_BITS) | line
    elif _merged(waiting, waiting.top[line], bucket) == bucket:
        _set_top(waiting, gate, line, bucket)
    waiting.parked[gate] += 1
    if not waiting.is_busy[gate]:
        waiting.is_busy[gate] = 1
        waiting.busy_gates[0] += 1
        waiting.busy_gates[waiting.busy_gates[0]] = gate


@compiled
def unpark(waiting: Waiting, line: int) -> None:
    """Takes the top bucket out of a line."""
    gate, bucket = waiting.line_gate[line], waiting.top[line]
    waiting.parked[gate] -= 1
    if waiting.is_searched[gate]:
        at = last = _list_end(waiting, gate)
        while _line_in(waiting.winners[at]) != line:
            at -= 1
        waiting.winners[at] = waiting.winners[last]
    else:
        _set_top(waiting, gate, line, _merged(waiting, waiting.left[bucket], waiting.right[bucket]))


@inlined
def set_rank(waiting: Waiting, owner: int, rank: float) -> None:
    """Notes the change. A gate takes it in only when it is next asked for its best line."""
    waiting.rank[owner] = rank
    waiting.changes[1 + waiting.changes[0] % CHANGES_KEPT] = owner
    waiting.changes[0] += 1


@inlined
def best_line(waiting: Waiting, gates: Gates, free: Array, gate: int) -> int:
    """Returns the line whose turn it is at a gate, or NOTHING. A search skips those that lack their other need."""
    if not waiting.is_searched[gate]:
        return _winner(waiting, gate)
    best = NOTHING
    for entry in waiting.winners[2 * waiting.first_line[gate] : _list_end(waiting, gate)]:
        other = entry >> _LINE_BITS
        if free[gates.resource[other]] >= gates.amount[other] and goes_first(waiting, _line_in(entry), best):
            best = _line_in(entry)
    return best


@inlined
def last_line(waiting: Waiting, gate: int) -> int:
    """Returns the line of a searched gate that is the quickest to take out."""
    return _line_in(waiting.winners[_list_end(waiting, gate) - 1])


@inlined
def _list_end(waiting: Waiting, gate: int) -> int:
    return int(2 * waiting.first_line[gate] + waiting.parked[gate])


@inlined
def _line_in(entry: int) -> int:
    return entry & ((1 << _LINE_BITS) - 1)


@inlined
def _winner(waiting: Waiting, gate: int) -> int:
    """Takes in the ranks that have changed, and returns the root of a gate's tree."""
    first, lines = waiting.first_line[gate], waiting.first_line[gate + 1] - waiting.first_line[gate]
    if _is_outdated(waiting, gate):
        for node in range(lines - 1, 0, -1):
            one, other = waiting.winners[2 * first + 2 * node], waiting.winners[2 * first + 2 * node + 1]
            waiting.winners[2 * first + node] = one if goes_first(waiting, one, other) else other
    else:
        for change in range(waiting.changes_seen[gate], waiting.changes[0]):
            line = _line_of(waiting, first, first + lines, waiting.changes[1 + change % CHANGES_KEPT])
            if line != NOTHING and waiting.top[line] != NOTHING:
                _replay_matches(waiting, gate, line)
    waiting.changes_seen[gate] = waiting.changes[0]
    best: int = waiting.winners[2 * first + 1]
    return best


@inlined
def _is_outdated(waiting: Waiting, gate: int) -> bool:
    """Whether so many ranks have changed that the gate's tree will be made anew."""
    lines = waiting.first_line[gate + 1] - waiting.first_line[gate]
    return bool(waiting.changes[0] - waiting.changes_seen[gate] > min(lines // 4, CHANGES_KEPT))


@inlined
def _line_of(waiting: Waiting, first: int, stop: int, owner: int) -> int:
    while stop - first > 1:
        middle = (first + stop) // 2
        first, stop = (middle, stop) if waiting.line_owner[middle] <= owner else (first, middle)
    return first if waiting.line_owner[first] == owner else NOTHING


@inlined
def _set_top(waiting: Waiting, gate: int, line: int, bucket: int) -> None:
    waiting.top[line] = bucket
    waiting.winners[waiting.first_line[gate + 1] + line] = NOTHING if bucket == NOTHING else line
    if bucket != NOTHING:
        waiting.line_turn[line] = waiting.bucket_turn[bucket]
    if not _is_outdated(waiting, gate):
        _replay_matches(waiting, gate, line)


@inlined
def _replay_matches(waiting: Waiting, gate: int, line: int) -> None:
    """Brings the tree up to date from a line's leaf to the root."""
    offset = 2 * waiting.first_line[gate]
    node = waiting.first_line[gate + 1] + line - offset
    winner = waiting.winners[offset + node]
    while node > 1:
        rival, node = waiting.winners[offset + (node ^ 1)], node >> 1
        winner = winner if goes_first(waiting, winner, rival) else rival
        waiting.winners[offset + node] = winner


@inlined
def _merged(waiting: Waiting, one: int, other: int) -> int:
    """Joins two skew heaps of buckets, and returns the root."""
    root = parent = NOTHING
    while one != NOTHING and other != NOTHING:
        if waiting.bucket_turn[other] < waiting.bucket_turn[one]:
            one, other = other, one
        if parent == NOTHING:
            root = one
        else:
            waiting.left[parent] = one
        parent, one = one, waiting.right[one]
        waiting.right[parent] = waiting.left[parent]
    rest = other if one == NOTHING else one
    if parent == NOTHING:
        return rest
    waiting.left[parent] = rest
    return root
