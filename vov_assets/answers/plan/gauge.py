"""Measures how near a replay comes to the longest waits, and the most refusals, that are allowed.

A *group* is the jobs with one label, for which the target holds, or the jobs of one class, which must not pay for it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from vov_assets.answers.plan import thresholds
from vov_assets.answers.plan.goals import Goals
from vov_assets.answers.plan.items import Item
from vov_assets.answers.plan.search import Load
from vov_assets.answers.plan.uses import Uses
from vov_assets.farm.figures.gatherers import WaitCounts
from vov_assets.farm.figures.periods import Periods
from vov_assets.farm.replay.demand import Demand
from vov_assets.farm.replay.engine.types import NOT_YET
from vov_assets.farm.replay.replay import Replay
from vov_assets.utils.arrays import Array, to_numpy


@dataclass(frozen=True)
class Reading:
    """What a plan needs to know of a replay."""

    seconds: Array
    jobs: Array
    """These two are by group. The seconds are the statistic of the group's target."""
    refusals: Array
    """By item."""
    stuck: int
    hold_share: float


class Allowed(NamedTuple):
    seconds: Array
    refusals: Array
    stuck: int


class _Waits(NamedTuple):
    """Of the jobs that count and ran."""

    jobs: pa.Table
    seconds: Array
    groups: tuple[Array, Array]
    """Those of their labels, and of their classes."""


class _Neighbours:
    """By group, the waits that are nearest to its limit on either side. A percentile may lie between them."""

    def __init__(self, limits: Array) -> None:
        self._limits, self._below, self._above = limits, np.full(len(limits), -np.inf), np.full(len(limits), np.inf)

    def add(self, group: Array, seconds: Array) -> None:
        is_above, seconds = seconds > self._limits[group], seconds.astype(float)
        np.maximum.at(self._below, group[~is_above], seconds[~is_above])
        np.minimum.at(self._above, group[is_above], seconds[is_above])

    def place_of_limit(self) -> Array:
        """Returns how far it lies on the way from the one to the other, or 0 if either is missing."""
        place, has_both = np.zeros(len(self._limits)), np.isfinite(self._above - self._below)
        place[has_both] = (self._limits - self._below)[has_both] / (self._above - self._below)[has_both]
        return place


class Gauge:
    def __init__(self, demand: Demand, items: Sequence[Item], uses: Uses, goals: Goals, key: str | None) -> None:
        self._demand, self._uses, history = demand, uses, demand.history
        self._licenses = [item.name if item.kind == "license" else "" for item in items]
        self.labels, target, class_targets = len(demand.names.label), goals.target, goals.targets_of_classes(demand)
        own = [class_targets.get(name) for _, name in demand.names.work]
        by_label = [class_targets.get(name, target) if key == "class" else target for name in demand.names.label]
        self.targets = [*by_label, *(one or target for one in own)]
        """By group. The labels come first, and then the classes."""
        self.has_target = np.array([*(True for _ in by_label), *map(bool, own)])
        self._share_above = np.array([one.share_above or np.nan for one in self.targets])
        self._days = Periods(history.first, history.last, history.zone)
        self.period_key = next(
            (key for key, fewest in thresholds.FEWEST_DAYS_FOR_PERIODS.items() if len(self._days) >= fewest), None
        )
        self._period_of_day, names = self._days.labelled([self.period_key] if self.period_key else [])
        self.periods = ["".join(name) for name in names]

    def read(self, replay: Replay) -> Reading:
        counts, refusals, stuck, held, waited = WaitCounts(), self._demand.refusals(replay.scenario), 0, 0, 0
        for jobs in replay:
            refusals.add(jobs)
            waits = self._waits(jobs)
            counts.add(np.concatenate(waits.groups), np.tile(waits.seconds, 2))
            stuck, waited = stuck + int(_never_ran(jobs).sum()), waited + waits.seconds.sum()
            held += to_numpy(waits.jobs["hold"]).sum()
        columns = counts.columns(np.arange(len(self.targets)))
        seconds = np.nan_to_num([columns[target.column][group] for group, target in enumerate(self.targets)])
        return Reading(seconds, columns["started_jobs"], self._by_item(refusals.counts()), stuck, held / (waited or 1))

    def load(self, replay: Replay, allowed: Allowed, periods: Array, all_jobs: Array) -> Load:
        """Has a limit for each group's waits in the chosen periods, each item's refusals, and the jobs that never run.

        For a percentile it counts the jobs that waited longer. That rises as the farm shrinks, long before the
        percentile itself moves, and passes 1 just when the percentile passes the limit.

        A replay under a backlog is slow, so it is stopped once it has clearly lost, even if the rest of `all_jobs`
        were not to wait. Its load is then that of the jobs so far.
        """
        groups, items, refusals = len(self.targets), len(self._licenses), self._demand.refusals(replay.scenario)
        counted, used, used_by_item = np.zeros(groups), np.zeros(groups), np.zeros((items, groups))
        stuck, stuck_by_item = -allowed.stuck, np.zeros((items, 1))
        neighbours = _Neighbours(allowed.seconds)
        for jobs in replay:
            refusals.add(jobs)
            waits = self._waits(jobs)
            is_chosen = periods[self._periods_of(waits)]
            for group in waits.groups:
                neighbours.add(group[is_chosen], waits.seconds[is_chosen])
                use = self._use(waits.seconds, group, allowed) * is_chosen
                counted, used = counted + np.bincount(group, is_chosen, groups), used + np.bincount(group, use, groups)
                used_by_item += self._uses.sums(waits.jobs.filter(use > 0), group[use > 0], use[use > 0], groups)
            if len(lost := jobs.select(["choice", "needs"]).filter(_never_ran(jobs))):
                stuck += len(lost)
                stuck_by_item += self._uses.sums(lost, np.zeros(len(lost), np.int64), np.ones(len(lost)), 1)
            if (used > thresholds.LOST_LOAD * np.maximum(all_jobs, counted)).any():
                break
        # With the half, a count that is just allowed stays below 1, even if it is 0.
        refused = self._by_item(refusals.counts()) / (allowed.refusals + 0.5)
        # A percentile is interpolated over the gaps between the sorted waits, which are one fewer than the jobs.
        spared = np.nan_to_num(neighbours.place_of_limit() / self._share_above) / np.maximum(used, 1)
        weight = (1 - spared) / np.maximum(counted - np.isfinite(self._share_above), 1)
        return Load(
            np.concatenate((used * weight, refused, [stuck * thresholds.LOAD_OF_A_STUCK_JOB])),
            np.hstack((used_by_item * weight, np.diag(refused), stuck_by_item * thresholds.LOAD_OF_A_STUCK_JOB)),
        )

    def by_period(self, replay: Replay, allowed: Allowed) -> tuple[Array, Array]:
        """Returns by period and group the jobs, and how much of what is allowed they used, at 1 a job."""
        groups = len(self.targets)
        counted, used = np.zeros(len(self.periods) * groups), np.zeros(len(self.periods) * groups)
        for waits in map(self._waits, replay):
            for group in waits.groups:
                cell = self._periods_of(waits) * groups + group
                counted += np.bincount(cell, minlength=len(counted))
                used += np.bincount(cell, self._use(waits.seconds, group, allowed), len(used))
        return counted.reshape(-1, groups), used.reshape(-1, groups)

    def _use(self, seconds: Array, group: Array, allowed: Allowed) -> Array:
        longest, share = allowed.seconds[group], self._share_above[group]
        return np.where(np.isnan(share), seconds / longest, (seconds > longest) / share)

    def _waits(self, jobs: pa.Table) -> _Waits:
        counts = to_numpy(jobs["counted"]) & (to_numpy(jobs["new_start"]) != NOT_YET)
        jobs = jobs.select(["label", "work", "wait_from", "queued", "new_start", "hold", "choice", "needs"])
        jobs = jobs.filter(counts)
        groups = to_numpy(jobs["label"]), self.labels + to_numpy(jobs["work"])
        return _Waits(jobs, to_numpy(jobs["new_start"]) - to_numpy(jobs["queued"]), groups)

    def _periods_of(self, waits: _Waits) -> Array:
        day = np.clip(self._days.at(to_numpy(waits.jobs["wait_from"])), 0, len(self._days) - 1)
        periods: Array = self._period_of_day[day]
        return periods

    def _by_item(self, by_license: Mapping[str, int]) -> Array:
        return np.array([by_license.get(name, 0) for name in self._licenses])


def _never_ran(jobs: pa.Table) -> Array:
    never_ran: Array = to_numpy(jobs["started"]) & (to_numpy(jobs["new_start"]) == NOT_YET)
    return never_ran
