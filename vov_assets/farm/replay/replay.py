"""Replays a demand on a farm, one part of the time after another, carrying over the jobs that wait or run."""

from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vov_assets.farm.replay.chains import NO_LEADER, STRENGTHS
from vov_assets.farm.replay.demand import Arrivals, Demand
from vov_assets.farm.replay.dispatcher import SLOTS, Dispatcher
from vov_assets.farm.replay.engine.types import FOR_EVER, NOT_YET
from vov_assets.farm.replay.guesses import Guesses
from vov_assets.farm.replay.scenario import Scenario
from vov_assets.pipeline.attempts.rules import interrupted
from vov_assets.utils.arrays import Array, to_numpy, with_columns

# A job whose leader ends earlier than in history is needed early, so later jobs are read ahead.
_SECONDS_AHEAD, _JOBS_AHEAD = 7 * 86_400, 100_000


class Replay:
    """Iterating yields each attempt once: with its replayed `queued` and `new_start`, and its `slots`.

    From its `start` to its `end` is how long it ran here, which on a host of another speed is not as in history.

    One that never started in history, or could never run here, has NOT_YET for its start.
    """

    def __init__(self, demand: Demand, scenario: Scenario, guesses: Guesses, stop: Array) -> None:
        """The replay ends early once another thread has set `stop[0]`."""
        self.demand, self.scenario, self._guesses, self._stop = demand, scenario, guesses, stop
        self.dispatcher = Dispatcher(demand, scenario, guesses, stop)

    def __iter__(self) -> Iterator[pa.Table]:
        since, parts = self.demand.history.since, self.demand.arrivals
        carried: list[pa.Table] = []
        fresh: list[pa.Table] = []
        now, first, loaded, counts = since, 0, 0, list[int]()
        for index, part in enumerate(parts):
            while loaded < len(parts) and (loaded <= index or self._reads_ahead(parts[loaded], part, counts[index:])):
                jobs = self._prepared(parts[loaded].jobs())
                replayed = to_numpy(jobs["started"])
                yield jobs.filter(~replayed | (to_numpy(jobs["new_start"]) != NOT_YET))
                fresh.append(jobs.filter(replayed))
                loaded, counts = loaded + 1, [*counts, len(jobs)]
            is_last = part is parts[-1]
            # Waiting for as many new jobs as are carried keeps the cost of a deep queue linear.
            few = sum(map(len, fresh)) < sum(map(len, carried))
            if not is_last and (part.closes <= since or (few and parts[index + 1].farm is part.farm)):
                continue
            pool, horizon = pa.concat_tables(carried + fresh).combine_chunks(), FOR_EVER if is_last else part.closes
            was_waiting, old_end = to_numpy(pool["new_start"]) == NOT_YET, to_numpy(pool["end"])
            if len(pool):
                pool = _with_cpu_time(self.dispatcher.run(pool, parts[first : index + 1], now, horizon), old_end)
            if self._stop[0]:
                raise CancelledError
            start = to_numpy(pool["new_start"])
            end = start + to_numpy(pool["end"]) - to_numpy(pool["start"])
            yield pool.filter(was_waiting & ((start != NOT_YET) | is_last))
            may_lead = interrupted(to_numpy(pool["outcome"])) | bool(self.demand.chains.habits)
            leads = was_waiting & (start != NOT_YET) & may_lead
            serial, delay = to_numpy(pool["serial"]), end - old_end
            self.dispatcher.leaders.remember(serial[leads], old_end[leads], delay[leads], parts[loaded - 1].closes)
            carried, fresh = [pool.filter((start == NOT_YET) | (end > horizon))], []
            now, first = horizon, index + 1

    def _reads_ahead(self, later: Arrivals, current: Arrivals, counts: Sequence[int]) -> bool:
        """Takes the numbers of jobs from the current part on. For reruns alone, it reads ahead only if cheap."""
        is_near = later.opens < current.closes + _SECONDS_AHEAD and sum(counts[1:]) < _JOBS_AHEAD
        return is_near and (bool(self.demand.chains.habits) or counts[0] < _JOBS_AHEAD / 10)

    def _prepared(self, jobs: pa.Table) -> pa.Table:
        """An attempt that was running when the range began goes on where it ran."""
        since = self.demand.history.since
        jobs = self.scenario.jobs(jobs, list(self.demand.names.origin), since)
        start, serial = to_numpy(jobs["start"]), to_numpy(jobs["serial"])
        running = to_numpy(jobs["started"]) & (start < since)
        held = [self.demand.running.get(number, []) for number in serial[running].tolist()]
        hosts = self.dispatcher.hosts
        slots = [[(hosts.setdefault(host, len(hosts)), *amounts) for host, *amounts in own] for own in held]
        is_believed = to_numpy(jobs["link_strength"]) >= STRENGTHS[self._guesses.chains]
        return with_columns(
            jobs,
            hold=np.rint(to_numpy(jobs["hold"]) * self._guesses.holds).astype(np.int64),
            leader=np.where(is_believed, to_numpy(jobs["leader"]), NO_LEADER),
            queued=self._guesses.shifted(to_numpy(jobs["wait_from"])),
            new_start=np.where(running, start, NOT_YET),
            settled=running,
            slots=pa.array([[], *slots], SLOTS).take(np.cumsum(running) * running),
        )


def _with_cpu_time(pool: pa.Table, old_end: Array) -> pa.Table:
    """A job keeps as many cores busy as it did, for however long it now runs."""
    if "cpu_seconds" not in pool.column_names:
        return pool
    before, after = (np.maximum(end - to_numpy(pool["start"]), 1) for end in (old_end, to_numpy(pool["end"])))
    return with_columns(pool, cpu_seconds=pc.multiply(pool["cpu_seconds"], after / before))
