"""Says whose turn it is, in a time that hardly grows with the number of jobs, buckets or owners that wait.

A bucket waits at one *gate*: at first for a host's cores, and once it has been found to lack more, for that too.
Nobody looks at it while its gate is shut. At a gate, each owner's buckets are in a heap by priority and age, and a
tree finds the owner who is furthest below their share.
"""

from vov_assets.farm.replay.engine.compiling import compiled, inlined
from vov_assets.farm.replay.engine.types import NOTHING, Waiting


@inlined
def goes_first(waiting: Waiting, line: int, other: int) -> bool:
    if line == NOTHING or other == NOTHING:
        return other == NOTHING
    rank, other_rank = waiting.rank[waiting.line_owner[line]], waiting.rank[waiting.line_owner[other]]
    if rank != other_rank:
        return bool(rank < other_rank)
    return bool(waiting.turn[waiting.head[waiting.top[line]]] < waiting.turn[waiting.head[waiting.top[other]]])


@compiled
def park(waiting: Waiting, bucket: int, line: int) -> None:
    waiting.left[bucket] = waiting.right[bucket] = NOTHING
    waiting.top[line] = _merged(waiting, waiting.top[line], bucket)
    if waiting.top[line] == bucket:
        _replay_matches(waiting, line)
    gate = waiting.line_gate[line]
    if not waiting.is_busy[gate]:
        waiting.is_busy[gate] = 1
        waiting.busy_gates[0] += 1
        waiting.busy_gates[waiting.busy_gates[0]] = gate


@compiled
def unpark(waiting: Waiting, line: int) -> None:
    """Takes the top bucket out of a line."""
    bucket = waiting.top[line]
    waiting.top[line] = _merged(waiting, waiting.left[bucket], waiting.right[bucket])
    _replay_matches(waiting, line)


@inlined
def set_rank(waiting: Waiting, owner: int, rank: float) -> None:
    """Notes the change. A gate takes it in only when it is next asked for its best line."""
    waiting.rank[owner] = rank
    waiting.changes[1 + waiting.changes[0] % (len(waiting.changes) - 1)] = owner
    waiting.changes[0] += 1


@inlined
def best_line(waiting: Waiting, gate: int) -> int:
    """Returns the line whose turn it is at a gate, or NOTHING."""
    first, lines = waiting.first_line[gate], waiting.first_line[gate + 1] - waiting.first_line[gate]
    ring, missed = len(waiting.changes) - 1, waiting.changes[0] - waiting.changes_seen[gate]
    if missed > min(lines // 4, ring):
        for node in range(lines - 1, 0, -1):
            _play_match(waiting, 2 * first, node)
    else:
        for change in range(waiting.changes_seen[gate], waiting.changes[0]):
            line = _line_of(waiting, first, first + lines, waiting.changes[1 + change % ring])
            if line != NOTHING and waiting.top[line] != NOTHING:
                _replay_matches(waiting, line)
    waiting.changes_seen[gate] = waiting.changes[0]
    best: int = waiting.winners[2 * first + 1]
    return best


@inlined
def _line_of(waiting: Waiting, first: int, stop: int, owner: int) -> int:
    while stop - first > 1:
        middle = (first + stop) // 2
        first, stop = (middle, stop) if waiting.line_owner[middle] <= owner else (first, middle)
    return first if waiting.line_owner[first] == owner else NOTHING


@compiled
def _replay_matches(waiting: Waiting, line: int) -> None:
    """Brings the tree up to date from a line's leaf to the root."""
    gate = waiting.line_gate[line]
    first = waiting.first_line[gate]
    node = waiting.first_line[gate + 1] - first + line - first
    waiting.winners[2 * first + node] = NOTHING if waiting.top[line] == NOTHING else line
    while node > 1:
        node //= 2
        _play_match(waiting, 2 * first, node)


@inlined
def _play_match(waiting: Waiting, offset: int, node: int) -> None:
    one, other = waiting.winners[offset + 2 * node], waiting.winners[offset + 2 * node + 1]
    waiting.winners[offset + node] = one if goes_first(waiting, one, other) else other


@compiled
def _merged(waiting: Waiting, one: int, other: int) -> int:
    """Joins two skew heaps of buckets, and returns the root."""
    root = parent = NOTHING
    while one != NOTHING and other != NOTHING:
        if waiting.turn[waiting.head[other]] < waiting.turn[waiting.head[one]]:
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
