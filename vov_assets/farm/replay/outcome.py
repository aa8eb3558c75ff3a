"""Adds up the figures of a history or of a replay: waits, utilization, and what the farm costs to own."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np
import pyarrow as pa

from vov_assets.farm.figures.gatherers import WaitCounts
from vov_assets.farm.replay.demand import Demand
from vov_assets.farm.replay.engine.types import NOT_YET
from vov_assets.farm.replay.host_speeds import MovedWork
from vov_assets.farm.replay.scenario import Scenario
from vov_assets.sources.lists.farm import Farm
from vov_assets.utils.arrays import to_numpy, with_columns

_NAMED_JOBS = 8


@dataclass
class Outcome:
    name: str
    scenario: Scenario
    waits: WaitCounts = field(default_factory=WaitCounts)
    """By the demand's labels."""
    all_waits: WaitCounts = field(default_factory=WaitCounts)
    core_seconds: int = 0
    run_seconds: int = 0
    hold_seconds: int = 0
    stuck: int = 0
    """Attempts that could never run."""
    stuck_ids: list[int] = field(default_factory=list)
    refusals: dict[str, int] = field(default_factory=dict)
    """By licence, the requests from outside the farm that found no token free."""
    moved_work: MovedWork = field(default_factory=MovedWork, compare=False)
    offered_core_seconds: float = 0
    cost: float | None = None
    farm: Farm | None = None
    """On the last day."""

    def total(self, name: str) -> float:
        """Returns a column of `WaitCounts` for all jobs together."""
        return float(self.all_waits.columns(np.zeros(1, np.int64))[name][0])

    @property
    def mean_wait(self) -> float:
        return self.total("wait_mean_s")

    def watch(self, demand: Demand, replayed: Iterable[pa.Table]) -> Iterator[pa.Table]:
        """Passes the attempts on, and is complete once they are through."""
        since, until = demand.history.since, demand.history.until
        refusals = demand.refusals(self.scenario)
        for jobs in replayed:
            refusals.add(jobs)
            start = to_numpy(jobs["new_start"])
            ran, end = start != NOT_YET, start + to_numpy(jobs["end"]) - to_numpy(jobs["start"])
            seconds_in_range = np.where(ran, np.clip(end, since, until) - np.clip(start, since, until), 0)
            self.core_seconds += int(seconds_in_range @ to_numpy(jobs["cores"]))
            counted = to_numpy(jobs["counted"]) & ran
            waits = (start - to_numpy(jobs["queued"]))[counted]
            self.waits.add(to_numpy(jobs["label"])[counted], waits)
            self.all_waits.add(np.zeros_like(waits), waits)
            self.run_seconds += int((end - start)[counted].sum())
            self.hold_seconds += int(to_numpy(jobs["hold"])[counted].sum())
            stuck = to_numpy(jobs["job_id"])[to_numpy(jobs["started"]) & ~ran]
            self.stuck += len(stuck)
            self.stuck_ids = sorted({*self.stuck_ids, *stuck[:_NAMED_JOBS].tolist()})[:_NAMED_JOBS]
            yield jobs
        self.refusals = refusals.counts()
        self._take_stock(demand)

    def _take_stock(self, demand: Demand) -> None:
        in_range = (part for part in demand.arrivals if part.closes > demand.history.since)
        for _, same_farm in groupby(in_range, lambda part: id(part.farm)):
            parts = list(same_farm)
            self.farm = farm = self.scenario.farm(parts[0].farm, demand.arrivals[-1].farm)
            seconds = parts[-1].closes - parts[0].opens
            self.offered_core_seconds += farm.cores * seconds
            if farm.is_priced:
                self.cost = (self.cost or 0) + farm.hourly_cost * seconds / 3600


def as_it_was(demand: Demand) -> Iterator[pa.Table]:
    """Yields history in the form of a replay."""
    for part in demand.arrivals:
        jobs = part.jobs()
        start = np.where(to_numpy(jobs["started"]), to_numpy(jobs["start"]), NOT_YET)
        yield with_columns(jobs, queued=jobs["wait_from"], new_start=start)
