"""Measures how near a replay comes to the longest waits that are allowed.

A *group* is the jobs with one label, for which the target holds, or the jobs of one class, which must not pay for it.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from vov_assets.answers.plan import thresholds
from vov_assets.answers.plan.target import Target
from vov_assets.farm.figures.gatherers import WaitCounts
from vov_assets.farm.figures.periods import Periods
from vov_assets.farm.replay.demand import Demand
from vov_assets.farm.replay.engine.types import NOT_YET
from vov_assets.utils.arrays import Array, to_numpy


@dataclass(frozen=True)
class GroupWaits:
    """The target's statistic for each group, with the rest that a plan needs to know of a replay."""

    seconds: Array
    jobs: Array
    stuck: int
    hold_share: float


@dataclass(frozen=True)
class Loads:
    """By period and group: the jobs, and how much of what is allowed they used, at 1 a job."""

    jobs: Array
    used: Array
    stuck: int

    def by_group(self, periods: Array) -> Array:
        """Returns the load in the chosen periods. Up to 1, the group waits no longer than it may."""
        load: Array = self.used[periods].sum(axis=0) / np.maximum(self.jobs[periods].sum(axis=0), 1)
        return load


class Gauge:
    def __init__(self, demand: Demand, target: Target) -> None:
        history, self._target = demand.history, target
        self.labels = len(demand.names.label)
        self.groups = self.labels + len(demand.names.work)
        """The labels come first, and then the classes."""
        self._days = Periods(history.first, history.last, history.zone)
        self.period_key = next(
            (key for key, fewest in thresholds.FEWEST_DAYS_FOR_PERIODS.items() if len(self._days) >= fewest), None
        )
        self._period_of_day, names = self._days.labelled([self.period_key] if self.period_key else [])
        self.periods = ["".join(name) for name in names]

    def waits(self, attempts: Iterable[pa.Table]) -> GroupWaits:
        counts, stuck, held, waited = WaitCounts(), 0, 0, 0
        for jobs, group, wait, lost in self._waits_by_group(attempts):
            counts.add(group, wait)
            stuck, held, waited = stuck + lost, held + to_numpy(jobs["hold"]).sum(), waited + wait.sum() / 2
        columns = counts.columns(np.arange(self.groups))
        return GroupWaits(
            np.nan_to_num(columns[self._target.column]), columns["started_jobs"], stuck, held / (waited or 1)
        )

    def loads(self, attempts: Iterable[pa.Table], allowed: Array) -> Loads:
        """Measures against the seconds that are `allowed` each group.

        For a percentile it counts the jobs that waited longer. That rises as the farm shrinks, long before the
        percentile itself moves.
        """
        cells, stuck = len(self.periods) * self.groups, 0
        counted, used = np.zeros(cells), np.zeros(cells)
        for jobs, group, wait, lost in self._waits_by_group(attempts):
            day = np.clip(self._days.at(to_numpy(jobs["wait_from"])), 0, len(self._days) - 1)
            cell, share = np.tile(self._period_of_day[day], 2) * self.groups + group, self._target.share_above
            counted += np.bincount(cell, minlength=cells)
            used += np.bincount(
                cell, wait / allowed[group] if share is None else (wait > allowed[group]) / share, cells
            )
            stuck += lost
        return Loads(counted.reshape(-1, self.groups), used.reshape(-1, self.groups), stuck)

    def _waits_by_group(self, attempts: Iterable[pa.Table]) -> Iterator[tuple[pa.Table, Array, Array, int]]:
        """Yields the counted jobs; their labels' groups and then their classes'; the waits; how many never ran."""
        for jobs in attempts:
            ran = to_numpy(jobs["new_start"]) != NOT_YET
            lost = int((to_numpy(jobs["started"]) & ~ran).sum())
            columns = ["label", "work", "wait_from", "queued", "new_start", "hold"]
            jobs = jobs.select(columns).filter(to_numpy(jobs["counted"]) & ran)
            group = np.concatenate((to_numpy(jobs["label"]), self.labels + to_numpy(jobs["work"])))
            yield jobs, group, np.tile(to_numpy(jobs["new_start"]) - to_numpy(jobs["queued"]), 2), lost
