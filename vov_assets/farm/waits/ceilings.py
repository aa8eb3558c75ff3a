"""Learns the tokens and cores that the farm could not get, though the lists give them to it.

While jobs queue for a resource and its use stays level, that level is all there is. The rest is *unseen load*, such as
desktops with the same licence, or cores that are not offered. Use stays level when each end is made up for by a start.
Jobs that wait for reasons of their own start whenever they are ready, and then it wanders.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vov_assets.farm.waits import thresholds
from vov_assets.farm.waits.evidence import Evidence
from vov_assets.farm.waits.shortages import HostChoice
from vov_assets.utils.arrays import Array, PerAttempt, PerMoment, differs_from_previous, factorize, groups_of, matches
from vov_assets.utils.levels import Levels, spans_over

Resource = str | HostChoice
"""A licence, or the cores of a set of hosts."""


@dataclass(frozen=True)
class Ceiling:
    resource: Resource
    times: list[int]
    unseen: list[int | None]
    """How much was out of the farm's reach from each of the `times` to the next; None where no backlog shows it."""
    starts: int
    """Of jobs that waited for it."""


@dataclass(frozen=True)
class _Use:
    """The attempts that hold a resource, and how much each does."""

    resource: Resource
    code: int
    """Among the window's licences, or its sets of hosts."""
    owned: int
    row: Array
    amount: Array
    needs_it: Array
    """False for an attempt that could have run on other hosts as well."""
    moments: Array
    """Those of the attempts that need it."""


def mark_ceilings(evidence: Evidence, disputed: PerMoment) -> list[Ceiling]:
    """Finds the resources with unseen load, and marks the moments that it explains. The most level goes first.

    The `disputed` moments may have another cause. They prove no ceiling, but one that the others prove takes them too.
    """
    found: list[Ceiling] = []
    stalled, is_open = evidence.stalled(), evidence.verdict.unexplained
    if stalled.sum() < thresholds.FEWEST_STARTS_AT_CEILING:
        return found
    backlogs = [(use, backlog) for use in _uses(evidence) if (backlog := _backlog(evidence, use, stalled, is_open))]
    if disputed.any():
        surely_stalled, surely_open = stalled & ~disputed[evidence.last_moment], is_open & ~disputed
        backlogs = [pair for pair in backlogs if _backlog(evidence, pair[0], surely_stalled, surely_open)]
    backlogs.sort(key=lambda pair: _rank(*pair))
    for use, first_look in backlogs:
        backlog = _backlog(evidence, use, stalled, is_open) if found else first_look
        if backlog:
            found.append(_mark(evidence, use, backlog, is_open))
            stalled, is_open = evidence.stalled(), evidence.verdict.unexplained
    return found


def _uses(evidence: Evidence) -> Iterator[_Use]:
    window, moments = evidence.window, evidence.verdict.moments
    waiting = np.flatnonzero(evidence.delayed[moments.row])
    if window.farm.token_limits:
        tokens = window.tokens
        moment, entry = matches(moments.row[waiting], tokens.row, len(window))
        queued = dict(groups_of(tokens.license[entry]))
        for code, own in groups_of(tokens.license):
            owned = window.farm.token_limits.get(name := tokens.names[code])
            if owned and code in queued:
                row, own_moments = tokens.row[own], waiting[moment[queued[code]]]
                if outside := window.outside.get(name):  # The licence server's log leaves nothing to learn.
                    own_moments = own_moments[np.isnan(outside.at(moments.time[own_moments]))]
                yield _Use(name, code, owned, row, tokens.amount[own], np.ones(len(own), bool), own_moments)
    if evidence.sets.members:
        slots, cores = window.slots, window.host_sizes.cores
        for code, own in evidence.sets.split(moments.row[waiting]):
            members = evidence.sets.members[code]
            slot = np.flatnonzero(members[slots.host])
            row, needs_it = slots.row[slot], evidence.sets.code[slots.row[slot]] == code
            owned = int(cores[members].sum())
            yield _Use(evidence.sets.choices[code], code, owned, row, slots.cores[slot], needs_it, waiting[own])


class _Backlog(NamedTuple):
    instants: Array
    """The seconds in which a job with the resource started."""
    ends_shortage: Array
    """For each: whether the resource was short since the one before."""
    starts: int
    wander: float
    """How much use moved between those starts: 0 for not at all, and 1 for as much as by chance."""


def _rank(use: _Use, backlog: _Backlog) -> tuple[float, list[str]]:
    """Ties go by name, as the order of a file's lines must not decide."""
    if isinstance(use.resource, str):
        return backlog.wander, [use.resource]
    queue, words = use.resource
    return backlog.wander + thresholds.HOST_HANDICAP, [queue, *sorted(words)]


def _backlog(evidence: Evidence, use: _Use, stalled: PerAttempt, is_open: PerMoment) -> _Backlog | None:
    """Finds the starts that came out of a queue for the resource, if there are enough and use stayed level at them."""
    window, moments = evidence.window, evidence.verdict.moments
    waiting = use.moments[is_open[use.moments]]
    if (stalled[use.row] & use.needs_it).sum() < thresholds.FEWEST_STARTS_AT_CEILING or len(
        waiting
    ) < thresholds.FEWEST_STARTS_AT_CEILING:
        return None
    begins = np.flatnonzero(window.starts_here[use.row])
    instants, of_start = np.unique(window["start"][use.row[begins]], return_inverse=True)
    has_queue = spans_over(moments.begin[waiting], moments.end[waiting], instants - 1) > 0

    # Under a shortage few jobs start at once. Jobs on hold are a minority among those that do.
    own = use.needs_it[begins]
    late, prompt = (np.bincount(of_start, own & kind[use.row[begins]]) > 0 for kind in (stalled, ~evidence.delayed))
    late_nearby = nearby(late)
    in_backlog = has_queue & (
        late_nearby >= thresholds.LEAST_SHARE_STALLED * np.maximum(late_nearby + nearby(prompt), 1)
    )
    judged = late & in_backlog & np.roll(in_backlog, 1)
    if judged.sum() < thresholds.FEWEST_STARTS_AT_CEILING:
        return None

    ends = np.flatnonzero(window["started"][use.row] & (window["end"][use.row] <= instants[-1]))
    instant = np.concatenate((of_start, np.searchsorted(instants, window["end"][use.row[ends]])))
    change = np.concatenate((use.amount[begins], -use.amount[ends])).astype(float)
    by_chance, moved = np.bincount(instant, change**2) * judged, np.bincount(instant, change) ** 2 * judged
    wander = moved.sum() / by_chance.sum()
    if wander > thresholds.MOST_WANDER:
        return None
    if not isinstance(use.resource, str):
        # Were each start to follow an end of the same user's, it would be a limit, and more hosts would not help.
        by_user, examples = factorize(instant, evidence.user[use.row[np.concatenate((begins, ends))]])
        if (np.bincount(by_user, change) ** 2 * judged[instant[examples]]).sum() <= 2 * moved.sum():
            return None
    is_level = nearby(moved) <= thresholds.MOST_WANDER_NEARBY * nearby(by_chance)
    ends_shortage = in_backlog & is_level & (nearby(judged) > 0)
    return _Backlog(instants, ends_shortage, int((ends_shortage & late).sum()), float(wander))


def _mark(evidence: Evidence, use: _Use, backlog: _Backlog, is_open: PerMoment) -> Ceiling:
    window, verdict, moments = evidence.window, evidence.verdict, evidence.verdict.moments

    def is_short(times: Array) -> Array:
        short: Array = np.append(backlog.ends_shortage, False)[np.searchsorted(backlog.instants, times, "right")]
        return short

    if isinstance(use.resource, str):
        listed_as_full = verdict.short_moment[verdict.short_license == use.code]
    else:
        listed_as_full = use.moments[verdict.lacks_cores[use.moments]]
    short = use.moments[is_short(moments.middle[use.moments])]
    if isinstance(use.resource, str):
        verdict.lack_tokens(np.setdiff1d(short, listed_as_full), use.code)
    else:
        verdict.lacks_cores[short[~verdict.lacks_memory[short]]] = True

    waiting = use.moments[is_open[use.moments]]
    start, released = window["start"][use.row], evidence.released[use.row]
    edges = (start, released, moments.begin[waiting], moments.end[waiting], [window.opens, window.closes])
    times = np.unique(np.clip(np.concatenate(edges), window.opens, window.closes))
    held = Levels(np.zeros(len(use.row), int), start, released, use.amount * window["started"][use.row])
    free = np.maximum(use.owned - held.at(0, times[:-1]), 0)
    is_known = is_short(times[:-1]) & (spans_over(moments.begin[waiting], moments.end[waiting], times[:-1]) > 0)
    unseen = np.where(is_known | (free == 0), free, -1)
    changes = differs_from_previous(unseen)
    amounts = [amount if amount >= 0 else None for amount in unseen[changes].tolist()]
    return Ceiling(use.resource, [*times[:-1][changes].tolist(), window.closes], amounts, backlog.starts)


def nearby(values: Array) -> Array:
    """Adds up each value with its neighbours on both sides.

    >>> nearby(np.ones(15)).tolist()[:8]
    [7.0, 8.0, 9.0, 10.0, 11.0, 12.0, 13.0, 13.0]
    """
    reach = thresholds.NEIGHBOURING_STARTS
    return np.convolve(values, np.ones(2 * reach + 1))[reach:-reach]
