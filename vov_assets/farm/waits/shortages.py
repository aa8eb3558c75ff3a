"""Finds the moments at which a job lacked tokens or a host, going by the lists and the licence server's log."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from vov_assets.farm.history.window import Window
from vov_assets.farm.waits.occupancy import AMPLE, NO_HOST, Occupancy
from vov_assets.farm.waits.verdict import Verdict
from vov_assets.utils.arrays import Array, PerAttempt, PerHost, groups_of, matches
from vov_assets.utils.levels import Levels

HostChoice = tuple[str, frozenset[str]]
"""A queue, and the words that narrow down its hosts."""


@dataclass(frozen=True)
class HostSets:
    """The hosts that each attempt may use."""

    code: PerAttempt
    """An index into `choices`."""
    choices: list[HostChoice]
    members: dict[int, PerHost]
    """By code, true for the window's hosts that are in the set. A queue that the host list lacks has no entry."""

    def split(self, row: Array) -> Iterator[tuple[int, Array]]:
        """Yields each code that has members, and the positions in `row` of its attempts."""
        return ((code, positions) for code, positions in groups_of(self.code[row]) if code in self.members)


def mark_token_shortages(verdict: Verdict, window: Window, occupancy: Occupancy) -> None:
    if not window.farm.token_limits:
        return
    tokens, free, moments = window.tokens, occupancy.tokens, verdict.moments
    fewest = np.full(len(tokens.names), AMPLE)
    np.minimum.at(fewest, free.owner, free.amounts[0])
    fewest[[name in window.outside and name in window.farm.token_limits for name in tokens.names]] = 0
    scarce = np.flatnonzero(tokens.amount > np.maximum(fewest[tokens.license], 0))
    moment, entry = matches(moments.row, tokens.row[scarce], len(window))
    license, amount = tokens.license[scarce[entry]], tokens.amount[scarce[entry]]
    short = _tokens_free(window, occupancy, license, moments.time[moment]) < amount
    verdict.lack_tokens(moment[short], license[short])


def host_shortages(
    window: Window, occupancy: Occupancy, sets: HostSets, row: Array, step: Array
) -> tuple[Array, Array]:
    """Says for each of these attempts whether at that step no host had its cores or GPUs, or else its memory."""
    lacks_cores, lacks_memory = np.zeros(len(row), bool), np.zeros(len(row), bool)
    for code, own in sets.split(row):
        spread, whole = own[window.spread[row[own]]], own[~window.spread[row[own]]]
        if len(spread):
            lacks_cores[spread] = occupancy.total_free(sets.members[code])[step[spread]] < window["cores"][row[spread]]
        by_size = dict(groups_of(window["cores"][row[whole]]))
        for cores, room in occupancy.rooms(sets.members[code], by_size):
            equal = whole[by_size[cores]]
            most_free = room[step[equal]]
            lacks_cores[equal] = most_free == NO_HOST
            lacks_memory[equal] = (most_free != NO_HOST) & (most_free < np.minimum(window.ram_mb[row[equal]], AMPLE))
        if window.inventory.has_gpus and len(on_gpus := own[window["gpus"][row[own]] > 0]):
            lacks_cores[on_gpus] |= (
                occupancy.gpus_free(sets.members[code])[step[on_gpus]] < window["gpus"][row[on_gpus]]
            )
    return lacks_cores, lacks_memory


def mark_room_for_others(verdict: Verdict, window: Window, occupancy: Occupancy, sets: HostSets) -> None:
    """Blames a resource for the time in which some of it was free, but too little for the queue.

    One free token explains one waiting job. The others that waited beside it are known by what came next: they were
    still waiting when it ran out.
    """
    moments, unexplained = verdict.moments, np.flatnonzero(verdict.unexplained)
    lacking = np.flatnonzero(verdict.lacks_something)
    if not len(lacking):
        return
    next_lack = lacking[np.minimum(np.searchsorted(lacking, unexplained), len(lacking) - 1)]
    ran_out = (next_lack > unexplained) & (moments.row[next_lack] == moments.row[unexplained])
    if not ran_out.any():
        return
    row, time = moments.row[unexplained], moments.middle[unexplained]
    begin, end = moments.begin[unexplained], moments.end[unexplained]

    if window.farm.token_limits:
        tokens = window.tokens
        wait, entry = matches(row, tokens.row, len(window))
        wanted = Levels(tokens.license[entry], begin[wait], end[wait], tokens.amount[entry])
        order = np.argsort(verdict.short_moment, kind="stable")
        doubtful = np.flatnonzero(ran_out)
        position, short = matches(next_lack[doubtful], verdict.short_moment[order], len(moments))
        wait, license = doubtful[position], verdict.short_license[order[short]]
        too_few = wanted.at(license, time[wait]) > _tokens_free(window, occupancy, license, time[wait])
        verdict.lack_tokens(unexplained[wait[too_few]], license[too_few])

    for lacks, amount, memory in ((verdict.lacks_cores, "cores", False), (verdict.lacks_memory, "ram_mb", True)):
        if len(doubtful := np.flatnonzero(ran_out & lacks[next_lack])):
            wanted = Levels(sets.code[row], begin, end, (window.ram_mb if memory else window[amount])[row])
            for code, own in sets.split(row[doubtful]):
                wait = doubtful[own]
                free = occupancy.total_free(sets.members[code], memory)[occupancy.step_at(time[wait])]
                lacks[unexplained[wait]] = wanted.at(code, time[wait]) > free
    verdict.passed_over[unexplained] = verdict.lacks_something[unexplained]


def _tokens_free(window: Window, occupancy: Occupancy, license: Array, time: Array) -> Array:
    free = occupancy.tokens.at(license, occupancy.step_at(time))
    if window.outside:
        for code, own in groups_of(license):
            if outside := window.outside.get(window.tokens.names[code]):
                free[own] -= np.nan_to_num(outside.at(time[own])).astype(np.int64)
    return free
