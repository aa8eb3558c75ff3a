"""Keeps the unseen load of each window, and estimates it for the times at which no backlog or log shows it.

The estimate is what was seen at the same hour of other days, and never more than the farm's jobs left free.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pyarrow as pa

from vov_assets.farm.history.history import History
from vov_assets.farm.history.window import Window
from vov_assets.farm.replay import thresholds
from vov_assets.farm.waits.ceilings import Ceiling, Resource
from vov_assets.farm.waits.evidence import Evidence
from vov_assets.utils.arrays import Array, count_within, differs_from_previous, groups_of, to_numpy
from vov_assets.utils.totals import Numbering

Guess = Literal["least", "likely", "most"]

_HOUR, _DAY = 3600, 86_400


@dataclass
class Sightings:
    """When a resource's unseen load was known, and how large it was."""

    seconds: Array = field(default_factory=lambda: np.zeros((2, 24)))
    amount_seconds: Array = field(default_factory=lambda: np.zeros((2, 24)))
    """These two are by weekday or weekend, and by hour of the day."""
    days: set[int] = field(default_factory=set)
    """Those on which there was some."""
    peak: int = 0
    logged_seconds: int = 0
    starts: dict[int, int] = field(default_factory=dict)
    """Of the jobs that were found to have waited behind it, by the beginning of each ceiling."""

    @property
    def mean(self) -> float:
        return float(self.amount_seconds.sum() / max(self.seconds.sum(), 1))

    def usual(self, guess: Guess) -> Array:
        """Returns the load for each hour of a weekday and of a weekend's day."""
        if guess == "least" or len(self.days) < thresholds.FEWEST_DAYS_OF_LOAD:
            return np.zeros((2, 24))
        usual = np.array([self._by_hour(self.seconds[part], self.amount_seconds[part]) for part in (0, 1)])
        usual = np.where(np.isnan(usual), np.nan_to_num(usual[::-1]), usual)
        return usual if guess == "likely" else np.full((2, 24), usual.max())

    @staticmethod
    def _by_hour(seconds: Array, amount_seconds: Array) -> Array:
        seen = np.flatnonzero(seconds >= thresholds.FEWEST_SECONDS_OF_LOAD)
        if not len(seen):
            return np.full(24, np.nan)
        by_hour: Array = np.interp(np.arange(24), seen, amount_seconds[seen] / seconds[seen], period=24)
        return by_hour


class UnseenLoads:
    def __init__(self, history: History) -> None:
        self._monday = history.since - history.first.weekday() * _DAY
        # On other days, the jobs that are in no file look like unseen load.
        whole_days = history.coverage.settled_days or history.coverage.days
        self._whole_days = [(day - history.first).days + history.first.weekday() for day in whole_days]
        self.whole_seconds = len(whole_days) * _DAY
        self.resources = Numbering[Resource]()
        self.sightings: dict[Resource, Sightings] = defaultdict(Sightings)

    def record(self, evidence: Evidence, ceilings: Iterable[Ceiling]) -> pa.Table:
        """Returns a row for each resource and change in the window, with the load if `known`, and `at_most`."""
        window = evidence.window
        found = {one.resource: one for one in ceilings if one.times[0] < window.closes and window.opens < one.times[-1]}
        hours = np.unique(np.append(np.arange(window.opens, window.closes, _HOUR), window.opens))
        parts = [(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0), np.empty(0, np.int64))]
        for resource, at_most in _least_free(evidence, hours):
            shown = _shown(window, resource, found.get(resource))
            times = np.unique(np.concatenate([hours, *(own for own, _ in shown)]))
            times = times[(window.opens <= times) & (times < window.closes)]
            known = np.full(len(times), np.nan)
            for own, amounts in shown:
                amount = np.append(amounts, np.nan)[np.searchsorted(own, times, "right") - 1]  # NaN beyond both ends.
                known = np.where(np.isnan(known), amount, known)
            if shown:
                self._note(resource, window, times, known)
            if ceiling := found.get(resource):
                self.sightings[resource].starts[ceiling.times[0]] = ceiling.starts
            code = np.full(len(times), self.resources.setdefault(resource, len(self.resources)))
            parts.append((code, times, known, at_most[np.searchsorted(hours, times, "right") - 1]))
        columns = (np.concatenate(column) for column in zip(*parts, strict=True))
        return pa.table(dict(zip(("resource", "time", "known", "at_most"), columns, strict=True)))

    def changes(self, record: pa.Table, guess: Guess) -> Iterator[tuple[Resource, Array, Array]]:
        """Yields each resource that has unseen load, with the times at which that changes and the new amounts."""
        resources = list(self.resources)
        time, known, at_most = (to_numpy(record[name]) for name in ("time", "known", "at_most"))
        for code, own in groups_of(to_numpy(record["resource"])):
            if sightings := self.sightings.get(resources[code]):
                estimate = np.minimum(sightings.usual(guess)[self._part_and_hour(time[own])], at_most[own])
                amounts = np.rint(np.where(np.isnan(known[own]), estimate, known[own])).astype(np.int64)
                changed = differs_from_previous(amounts)
                yield resources[code], time[own][changed], amounts[changed]

    def _note(self, resource: Resource, window: Window, times: Array, known: Array) -> None:
        sightings, seen = self.sightings[resource], ~np.isnan(known)
        seen &= np.isin((times - self._monday) // _DAY, self._whole_days)
        seconds, slot = np.diff(times, append=window.closes)[seen], self._part_and_hour(times[seen])
        np.add.at(sightings.seconds, slot, seconds)
        np.add.at(sightings.amount_seconds, slot, seconds * known[seen])
        sightings.days.update(np.unique((times[seen & (known > 0)] - self._monday) // _DAY).tolist())
        sightings.peak = max(sightings.peak, int(known[seen].max(initial=0)))
        if isinstance(resource, str) and (outside := window.outside.get(resource)):
            sightings.logged_seconds += int(seconds @ ~np.isnan(outside.at(times[seen])))

    def _part_and_hour(self, times: Array) -> tuple[Array, Array]:
        day, second = np.divmod(times - self._monday, _DAY)
        return (day % 7 >= 5).astype(np.int64), second // _HOUR


def _shown(window: Window, resource: Resource, ceiling: Ceiling | None) -> list[tuple[Array, Array]]:
    """Returns the edges and the amounts that each source gives, the licence server's log first."""
    outside = window.outside.get(resource) if isinstance(resource, str) else None
    shown = [(outside.times, outside.tokens)] if outside else []
    if ceiling:
        shown.append((np.array(ceiling.times), np.array(ceiling.unseen, float)))
    return shown


def _least_free(evidence: Evidence, hours: Array) -> Iterator[tuple[Resource, Array]]:
    """Yields the least that the jobs left free in each hour. For hosts it is in each day, as they stay down long."""
    window, occupancy, sets = evidence.window, evidence.occupancy, evidence.sets
    if window.farm.token_limits:
        free = occupancy.tokens
        first, last = (
            (occupancy.times[step] - late - window.opens) // _HOUR for step, late in ((free.begin, 0), (free.end, 1))
        )
        entry = np.repeat(np.arange(len(first)), last - first + 1)
        least = np.full((len(window.tokens.names), len(hours)), np.iinfo(np.int64).max)
        np.minimum.at(least, (free.owner[entry], first[entry] + count_within(last - first + 1)), free.amounts[0][entry])
        for code, name in enumerate(window.tokens.names):
            if name in window.farm.token_limits:
                yield name, np.maximum(least[code], 0)
    for code, members in sets.members.items():
        by_day = np.minimum.reduceat(occupancy.total_free(members), occupancy.step_at(hours[::24]))
        yield sets.choices[code], np.repeat(by_day, 24)[: len(hours)]
