"""Fits the reservations for large jobs by replays: history shows how many hosts are kept, but hardly for which jobs."""

from dataclasses import replace
from functools import cache

import numpy as np
import pyarrow as pa

from vov_assets.farm.replay import thresholds
from vov_assets.farm.replay.chance import draws
from vov_assets.farm.replay.demand import Demand
from vov_assets.farm.replay.engine.types import NOT_YET
from vov_assets.farm.replay.runner import Runner
from vov_assets.farm.replay.scenario import Scenario
from vov_assets.farm.waits.reservations import Reservations
from vov_assets.utils.arrays import to_numpy

_SHORT_WAIT = 60


def with_fitted_reservations(demand: Demand) -> Demand:
    """Takes the reservations under which the waits of the jobs that they keep out come closest to history's."""
    seen = demand.reservations
    if not seen:
        return demand
    # The part with the most waiting is enough, and keeps this quick on a large farm.
    sample = replace(demand, arrivals=[max(demand.arrivals, key=lambda part: _waiting(part.jobs()))])
    cases = draws(sample, Scenario())

    @cache
    def misfit(candidate: Reservations) -> float:
        runner = Runner(replace(sample, reservations=candidate))
        return sum(runner.run(cases, lambda replay: _misfit(pa.concat_tables(replay), seen.cores)))

    choices = {
        "cores": {seen.least_cores, seen.cores},
        "patience": {seen.patience, *thresholds.USUAL_PATIENCE_SECONDS},
    }
    best = seen
    for name, values in choices.items():
        best = min((replace(best, **{name: value}) for value in sorted(values)), key=misfit)
    return replace(demand, reservations=best)


def _waiting(jobs: pa.Table) -> int:
    return int((to_numpy(jobs["start"]) - to_numpy(jobs["wait_from"])).sum())


def _misfit(jobs: pa.Table, large_from: int) -> float:
    """Returns by how much each small job's wait is off, in logarithms. Their mean wait would fit too many choices."""
    jobs = jobs.filter((to_numpy(jobs["new_start"]) != NOT_YET) & (to_numpy(jobs["cores"]) < large_from))
    real, replayed = (
        to_numpy(jobs[start]) - to_numpy(jobs[queued]) + _SHORT_WAIT
        for start, queued in (("start", "wait_from"), ("new_start", "queued"))
    )
    return float(np.abs(np.log(replayed / real)).sum())
