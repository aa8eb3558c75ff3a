"""Judges each second of a wait against all that was running then. docs/answers.md defines the causes.

Waits that need the same things are judged together, once for each step in which any of them waited.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from vov_assets.analysis.occupancy import AMPLE, NO_HOST, Occupancy
from vov_assets.history.window import Window
from vov_assets.utils.arrays import (
    Array,
    count_within,
    differs_from_previous,
    factorize,
    factorize_lists,
    matches,
    stable_order,
)
from vov_assets.utils.ledger import Ledger

CAUSES = ("license", "cores", "memory", "several", "other")
STEPS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Verdict:
    seconds: dict[str, Array]
    """By cause, for each wait."""
    wait: Array
    license: Array
    blocked_seconds: Array
    """For pairs of a `wait` and a `license`: the time in which that was short, and a host had room."""
    passed_over: Array
    """For each wait, the end of the last long stretch in it in which it lacked nothing; 0 if there was none."""


def judge(
    window: Window, occupancy: Occupancy, row: Array, begin: Array, end: Array, long: int | None = None
) -> Verdict:
    """Judges the waits of these attempts between these times, which lie in the window.

    `passed_over` is worked out only if `long` says how many seconds make a stretch long.
    """
    seconds = {cause: np.zeros(len(row), np.int64) for cause in CAUSES[:-1]}
    needs = _ScarceTokens(window, occupancy, row)
    blocked_seconds = np.zeros(len(needs.wait), np.int64)
    passed_over = end * (end - begin >= (long or np.inf))
    first_step, last_step = occupancy.step_at(begin), occupancy.step_at(end)
    for waits, room, ram_mb in _rooms(window, occupancy, row, np.flatnonzero(begin < end)):
        # Needs that are met at every step cannot tell two waits apart.
        ram_mb = np.where(ram_mb > room[room != NO_HOST].min(initial=AMPLE), ram_mb, 0)
        doubtful = (ram_mb > 0) | (needs.count[waits] > 0) | (room.min() == NO_HOST)
        waits, ram_mb = waits[doubtful], ram_mb[doubtful]
        shape, _ = factorize(ram_mb, needs.combination[waits])
        for cells in _cells(shape, first_step[waits], last_step[waits], occupancy):
            judged, example = waits[cells.members], waits[cells.example]
            most_free = room[cells.step]
            lacks_cores, lacks_host = most_free == NO_HOST, most_free < ram_mb[cells.example]
            lacks_tokens = np.zeros(len(cells.step), bool)
            for position in range(needs.count[judged].max()):
                short = needs.short(example, position, cells.step)
                having = needs.count[judged] > position
                blocked_seconds[needs.first[judged[having]] + position] = cells.total(short & ~lacks_host)[having]
                lacks_tokens |= short
            seconds["license"][judged] = cells.total(lacks_tokens & ~lacks_host)
            seconds["cores"][judged] = cells.total(lacks_cores & ~lacks_tokens)
            seconds["memory"][judged] = cells.total(lacks_host & ~lacks_cores & ~lacks_tokens)
            seconds["several"][judged] = cells.total(lacks_host & lacks_tokens)
            if long:
                step = cells.last_of_long_stretch(~lacks_host & ~lacks_tokens, long)
                passed_over[judged] = np.where(step < 0, 0, occupancy.times[step + 1])
    seconds["other"] = end - begin - sum(seconds.values())
    return Verdict(seconds, needs.wait, needs.license, blocked_seconds, passed_over)


class WholeWaits:
    """Follows waits back from window to window, until each is whole."""

    def __init__(self) -> None:
        self._open = Ledger()
        self._open.add(np.empty(0, np.int64), **dict.fromkeys((*CAUSES, "passed_over"), np.empty(0, np.int64)))

    def settle(self, window: Window, occupancy: Occupancy, rows: Array, long: int | None = None) -> dict[str, Array]:
        """Takes the same attempts in each of their windows. For those that arrive in this one, it returns the seconds
        by cause, and `passed_over`.
        """
        begin, end = (np.clip(window[name][rows], window.opens, window.closes) for name in ("wait_from", "start"))
        found = self._open.at(window["serial"][rows])
        if (begin < end).any():
            verdict = judge(window, occupancy, rows, begin, end, long)
            found |= {cause: found[cause] + verdict.seconds[cause] for cause in CAUSES}
            found["passed_over"] = np.maximum(found["passed_over"], verdict.passed_over)
        arriving, self._open = window.arriving[rows], Ledger()
        self._open.add(window["serial"][rows[~arriving]], **{name: found[name][~arriving] for name in found})
        return {name: values[arriving] for name, values in found.items()}


def _rooms(window: Window, occupancy: Occupancy, row: Array, waits: Array) -> Iterator[tuple[Array, Array, Array]]:
    """Groups of waits, the most memory that a host had for them at each step, and the memory that each needs."""
    for code, queue in enumerate(window.queues):
        own = waits[window["queue"][row[waits]] == code]
        if not window.inventory.has_hosts_for(queue):
            yield own, np.full(occupancy.steps, AMPLE), np.zeros(len(own), np.int64)
            continue
        spread = window.spread[row[own]]
        on_one_host = _by_value(window["cores"][row[own[~spread]]], own[~spread])
        for cores, room in occupancy.rooms(queue, on_one_host) if on_one_host else ():
            yield on_one_host[cores], room, np.minimum(window.ram_mb[row[on_one_host[cores]]], AMPLE)
        if spread.any():
            free = occupancy.cores_free([queue])
            for cores, group in _by_value(window["cores"][row[own[spread]]], own[spread]).items():
                yield group, np.where(free >= cores, AMPLE, NO_HOST), np.zeros(len(group), np.int64)


def _by_value(values: Array, elements: Array) -> dict[int, Array]:
    order = stable_order(values)
    firsts = np.flatnonzero(differs_from_previous(values[order]))
    return dict(zip(values[order[firsts]].tolist(), np.split(elements[order], firsts[1:]), strict=False))


class _ScarceTokens:
    """Each wait's needs for licences that are short of them at some time in the window."""

    def __init__(self, window: Window, occupancy: Occupancy, row: Array) -> None:
        self._occupancy = occupancy
        self.wait = self.license = self._amount = np.empty(0, np.int64)
        if window.farm.licenses:
            tokens, free = window.tokens, occupancy.tokens
            fewest = np.full(len(tokens.names), AMPLE)
            np.minimum.at(fewest, free.owner, free.amounts[0])
            scarce = np.flatnonzero((tokens.amount > 0) & (tokens.amount > fewest[tokens.license]))
            self.wait, entry = matches(row, tokens.row[scarce], len(window))
            self.license, self._amount = tokens.license[scarce[entry]], tokens.amount[scarce[entry]]
        self.count = np.bincount(self.wait, minlength=len(row))
        self.first = np.cumsum(self.count) - self.count
        self.combination = factorize_lists(self.wait, self.license << 32 | self._amount, len(row))
        """The same for waits with the same needs."""

    def short(self, wait: Array, position: int, step: Array) -> Array:
        """Whether, at that step, too few tokens were free for the wait's need at this position."""
        short: Array = self.count[wait] > position
        entry = self.first[wait[short]] + position
        short[short] = self._occupancy.tokens_free(self.license[entry], step[short]) < self._amount[entry]
        return short


@dataclass(frozen=True)
class _Cells:
    """A cell is a step in which a wait of some shape passed. Each member's wait is a stretch of the cells."""

    step: Array
    seconds: Array
    example: Array
    """For each cell, a wait of its shape."""
    members: Array
    first: Array
    stop: Array

    def total(self, chosen: Array) -> Array:
        """For each member, its seconds in the chosen cells."""
        so_far = np.concatenate(([0], np.cumsum(self.seconds * chosen)))
        totals: Array = so_far[self.stop] - so_far[self.first]
        return totals

    def last_of_long_stretch(self, chosen: Array, long: int) -> Array:
        """For each member, its last step by the end of which chosen cells had lasted `long`; -1 for none."""
        index, so_far = np.arange(len(chosen)), np.cumsum(self.seconds)
        unbroken = chosen & ~differs_from_previous(self.example) & np.roll(chosen, 1)
        lasted = so_far - np.maximum.accumulate(np.where(unbroken, 0, so_far - self.seconds))
        last = np.maximum.accumulate(np.where(chosen & (lasted >= long), index, -1))[self.stop - 1]
        return np.where(last >= self.first, self.step[last], -1)


def _cells(shape: Array, first_step: Array, last_step: Array, occupancy: Occupancy) -> Iterator[_Cells]:
    """Joins the overlapping waits of each shape into stretches, and yields the cells of a few stretches at a time."""
    if not len(shape):
        return
    apart = shape * (occupancy.steps + 1)  # Each shape gets a time line of its own.
    order = stable_order(apart + first_step)
    begin, end = (apart + first_step)[order], (apart + last_step)[order]
    reach = np.maximum.accumulate(end)
    opens_stretch = np.concatenate(([True], begin[1:] > reach[:-1]))
    leaders = np.flatnonzero(opens_stretch)
    lengths = reach[np.roll(opens_stretch, -1)] - begin[leaders]
    offsets = np.cumsum(lengths) - lengths
    shift = (offsets - begin[leaders])[np.cumsum(opens_stretch) - 1]
    bounds = np.append(leaders, len(order))
    for low, high in pairwise([*np.flatnonzero(differs_from_previous(offsets // STEPS_AT_ONCE)), len(leaders)]):
        example = np.repeat(order[leaders[low:high]], lengths[low:high])
        step = first_step[example] + count_within(lengths[low:high])
        members = slice(bounds[low], bounds[high])
        first, stop = (times[members] + shift[members] - offsets[low] for times in (begin, end))
        yield _Cells(step, occupancy.seconds[step], example, order[members], first, stop)
