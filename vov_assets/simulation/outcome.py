"""The figures of a history or of a replay: waits, utilization, and what the farm costs to own."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from vov_assets.analysis.gatherers import WaitCounts
from vov_assets.inventory.farm import Farm
from vov_assets.simulation.demand import Demand
from vov_assets.simulation.engine import NOT_YET
from vov_assets.simulation.scenario import Scenario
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
    offered_core_seconds: float = 0
    cost: float | None = None
    farm: Farm | None = None
    """On the last day."""

    def total(self, name: str) -> float:
        return float(self.all_waits.columns(np.zeros(1, np.int64))[name][0])

    def watch(self, demand: Demand, replayed: Iterable[pa.Table]) -> Iterator[pa.Table]:
        """Passes the attempts on, and is complete once they are through."""
        since, until = demand.history.since, demand.history.until
        for jobs in replayed:
            start, counted = to_numpy(jobs["new_start"]), to_numpy(jobs["counted"])
            ran = start != NOT_YET
            end = start + to_numpy(jobs["end"]) - to_numpy(jobs["start"])
            self.core_seconds += int(
                (np.clip(end, since, until) - np.clip(start, since, until)) * ran @ to_numpy(jobs["cores"])
            )
            waits = (start - to_numpy(jobs["queued"]))[counted & ran]
            self.waits.add(to_numpy(jobs["label"])[counted & ran], waits)
            self.all_waits.add(np.zeros_like(waits), waits)
            self.run_seconds += int((end - start)[counted & ran].sum())
            self.hold_seconds += int(to_numpy(jobs["hold"])[counted & ran].sum())
            stuck = to_numpy(jobs["job_id"])[to_numpy(jobs["started"]) & ~ran]
            self.stuck, self.stuck_ids = self.stuck + len(stuck), [*self.stuck_ids, *stuck[:_NAMED_JOBS].tolist()]
            yield jobs
        self._take_stock(demand)

    def _take_stock(self, demand: Demand) -> None:
        seconds_by_farm: dict[int, tuple[Farm, int]] = {}
        for arrivals in (arrivals for arrivals in demand if arrivals.closes > demand.history.since):
            so_far = seconds_by_farm.get(id(arrivals.farm), (arrivals.farm, 0))[1]
            seconds_by_farm[id(arrivals.farm)] = arrivals.farm, so_far + arrivals.closes - arrivals.opens
        for owned, seconds in seconds_by_farm.values():
            self.farm = farm = self.scenario.farm(owned)
            self.offered_core_seconds += farm.cores * seconds
            if farm.is_priced:
                self.cost = (self.cost or 0) + farm.hourly_cost * seconds / 3600


def as_it_was(demand: Demand) -> Iterator[pa.Table]:
    """History, in the form of a replay."""
    for arrivals in demand:
        jobs = arrivals.read()
        start = np.where(to_numpy(jobs["started"]), to_numpy(jobs["start"]), NOT_YET)
        yield with_columns(jobs, queued=jobs["wait_from"], new_start=start)
