"""The values in each row of host.parquet. A grid here has a row for each sample and a column for each host."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from vov_assets.pipeline.attempts.placement import Placement, host_ids
from vov_assets.pipeline.attempts.rules import Attempts
from vov_assets.pipeline.opendc.events import cpu_milliseconds, null_unless
from vov_assets.pipeline.opendc.meta import gpu_columns
from vov_assets.sources.lists.farm import HostSize, Inventory
from vov_assets.sources.lists.hardware import Hardware
from vov_assets.store.tables.opendc import HOSTS, with_gpus
from vov_assets.utils.arrays import Array, count_within, ratio, stable_order, to_numpy
from vov_assets.utils.days import DayRange, day_at, day_bounds, each_day

ROWS_PER_BATCH = 200_000


class ListedSizes:
    """Tells what the host list gives each host at a time, or 0 where its use cannot be set against a size.

    That is also so on a day whose jobs file is not among the sources, as most of what ran then is missing.
    """

    def __init__(
        self, names: list[str], inventory: Inventory, filed: Collection[date], zone: ZoneInfo, origin: int
    ) -> None:
        """With no days `filed`, the sources may hold any."""
        self._names, self._inventory, self._filed = names, inventory, set(filed)
        self._zone, self._origin = zone, origin
        self._on = lru_cache(maxsize=2)(self._look_up)

    def at(self, time: Array) -> tuple[Array, Array]:
        """Returns grids of cores and of GPUs."""
        time = time + self._origin
        days = each_day(day_at(int(time[0]), self._zone), day_at(int(time[-1]), self._zone))
        day = np.searchsorted([day_bounds(day, self._zone)[1] for day in days], time, "right")
        sampled, position = np.unique(day, return_inverse=True)
        cores, gpus = np.stack([self._on(days[n]) for n in sampled], axis=1)
        return cores[position], gpus[position]

    def _look_up(self, day: date) -> Array:
        if self._filed and day not in self._filed:
            return np.zeros((2, len(self._names)))
        listed, absent = self._inventory.host_sizes(DayRange(day, day)), HostSize(0)
        sizes = [listed.get(name, absent) for name in self._names]
        return np.array([[size.cores for size in sizes], [size.gpus for size in sizes]], np.float64)


@dataclass(frozen=True)
class _Portions:
    """An element for each attempt on each of its hosts."""

    host: Array
    start: Array
    end: Array
    tasks: Array
    """1 on the host that task.parquet names, else 0."""
    cores: Array
    gpus: Array
    cpu_ms: Array
    unmeasured: Array

    def take(self, rows: Array) -> "_Portions":
        return _Portions(*(values[rows] for values in vars(self).values()))


def _portions(attempts: Attempts, jobs: pa.Table, placement: Placement) -> _Portions:
    start, end = np.empty((2, len(attempts)), np.int64)
    start[attempts.row], end[attempts.row] = attempts.start, attempts.end
    all_cores = to_numpy(jobs["cores"])
    job, host, (cores, gpus) = placement.by_host(all_cores, to_numpy(jobs["gpus"]))
    # EXEHOST may be missing from DPHOSTS. Then the task is counted there, and holds nothing.
    is_apart = placement.slots > 0
    is_apart[job[host == placement.host[job]]] = False
    apart = np.flatnonzero(is_apart)
    job, host = np.append(job, apart), np.append(host, placement.host[apart])
    cores, gpus = (np.pad(amount, (0, len(apart))) for amount in (cores, gpus))
    cpu_ms = cpu_milliseconds(jobs)[job] * (cores / all_cores[job])
    unmeasured = to_numpy(jobs["cpu_seconds"].is_null())[job] & (cores > 0)
    return _Portions(host, start[job], end[job], host == placement.host[job], cores, gpus, cpu_ms, unmeasured)


class HostSamples:
    """Makes host.parquet in batches of whole samples. Memory follows the number of jobs and hosts, not of rows."""

    def __init__(
        self,
        attempts: Attempts,
        jobs: pa.Table,
        placement: Placement,
        sizes: list[HostSize],
        hardware: Hardware,
        listed: ListedSizes,
    ) -> None:
        self._gpu_columns = gpu_columns(hardware)
        self.spec = with_gpus(HOSTS, self._gpu_columns)
        self._portions, self._listed = _portions(attempts, jobs, placement), listed
        self._ids = host_ids(placement.names)
        self._is_listed = np.array([name in hardware.listed for name in placement.names])
        self._mhz, self._gpu_mhz = np.array([(size.mhz, size.gpu_mhz) for size in sizes]).reshape(-1, 2).T
        # A host whose latest size has no GPU keeps one set of columns for those that its jobs held.
        held_gpus = np.bincount(self._portions.host, self._portions.gpus, len(sizes)) > 0
        self._devices = np.minimum(np.maximum([size.gpus for size in sizes], held_gpus), self._gpu_columns)
        self._totals: dict[str, Array] = {}

    def batches(self, samples: range) -> Iterator[pa.Table]:
        if not samples or not len(self._ids):
            return
        # Each portion counts from the first sample at or after its start to the first at or after its end.
        first, last = (
            np.clip(-((samples.start - time) // samples.step), 0, len(samples))
            for time in (self._portions.start, self._portions.end)
        )
        order = stable_order(first)
        in_order = first[order]
        most_at_once = (np.arange(1, len(order) + 1) - np.searchsorted(np.sort(last), in_order, "right")).max(initial=0)
        size = max(1, ROWS_PER_BATCH // max(len(self._ids), int(most_at_once)))
        live = order[:0]
        for offset in range(0, len(samples), size):
            batch = samples[offset : offset + size]
            begun = order[slice(*np.searchsorted(in_order, [offset, offset + len(batch)]))]
            live = np.append(live[last[live] >= offset], begun)
            since = np.maximum(first[live] - offset, 0)
            counts = np.minimum(last[live] - offset, len(batch) - 1) - since + 1
            sample = np.repeat(since, counts) + count_within(counts)
            yield self._table(batch, self._portions.take(np.repeat(live, counts)), sample, is_first=not offset)

    def _table(self, batch: range, portions: _Portions, sample: Array, is_first: bool) -> pa.Table:
        """Sums the portions, each of which comes once for every `sample` in which it counts."""
        time, hosts = np.arange(batch.start, batch.stop, batch.step), len(self._ids)
        cell = sample * hosts + portions.host

        def grid(values: Array) -> Array:
            return np.bincount(cell, values, len(time) * hosts).astype(np.float64, copy=False).reshape(-1, hosts)

        # Counters grow by what happened since the sample before. The first sample takes all that came earlier.
        now = time[sample]
        before = np.where(is_first & (sample == 0), portions.start, np.maximum(portions.start, now - batch.step))
        held_ms, run_ms = (np.minimum(portions.end, now) - before) * 1000.0, (portions.end - portions.start) * 1000.0
        running, busy_cores = now < portions.end, portions.cpu_ms / np.maximum(run_ms, 1)
        cores, gpus = self._listed.at(np.append(time[0] - batch.step, time))
        if is_first:
            cores[0] = gpus[0] = 0
        offered_ms = batch.step * 1000

        used, active = grid(busy_cores * running), grid(np.where(run_ms > 0, busy_cores * held_ms, portions.cpu_ms))
        measured = grid(portions.unmeasured & running) == 0
        idle = cores[:-1] * offered_ms - active - grid(portions.unmeasured * portions.cores * held_ms)
        demand = grid(np.maximum(portions.cores, busy_cores) * running) * self._mhz
        state = null_unless(grid(running) > 0, np.zeros(used.shape, np.int8))
        columns = {
            "timestamp": np.repeat(time * 1000, hosts),
            "host_id": np.tile(self._ids, len(time)),
            "host_state": pa.DictionaryArray.from_arrays(state, pa.array(["UP"]), safe=False),
            "tasks_running": grid(portions.tasks & running).astype(np.int32).ravel(),
            "cpu_usage": null_unless(measured, (used * self._mhz).astype(np.float32)),
            "cpu_demand": demand.astype(np.float32).ravel(),
            "cpu_utilization": null_unless(measured & (cores[1:] > 0), ratio(used, cores[1:]).astype(np.float32)),
            "cpu_time_active": self._so_far("cpu active", active).ravel(),
            "cpu_time_idle": null_unless(np.tile(self._is_listed, len(time)), self._so_far("cpu idle", idle)),
        }
        if self._gpu_columns:
            held, active = grid(portions.gpus * running), grid(portions.gpus * held_ms)
            columns |= self._gpu_values(held, active, gpus[:-1] * offered_ms - active, gpus[1:])
        unknown = [column for column in self.spec.columns if column.name not in columns]
        nulls = {type: pa.nulls(used.size, type) for type in {column.type for column in unknown}}
        return self.spec.table(**columns, **{column.name: nulls[column.type] for column in unknown})

    def _gpu_values(self, held: Array, active: Array, idle: Array, listed: Array) -> dict[str, pa.Array]:
        """A jobs file does not say which GPU a job held, so all of a host's get an equal part, as in the simulator."""
        part = 1 / np.maximum(self._devices, 1)
        mhz, everywhere = (held * self._gpu_mhz * part).astype(np.float32), np.ones(held.shape, bool)
        values = {
            "usage": (everywhere, mhz),
            "demand": (everywhere, mhz),
            "utilization": (listed > 0, ratio(held, listed).astype(np.float32)),
            "time_active": (everywhere, self._so_far("gpu active", active * part)),
            "time_idle": (everywhere & self._is_listed, self._so_far("gpu idle", idle * part)),
        }
        return {
            f"gpu_{name}_{n}": null_unless(known & (n < self._devices), grid)
            for name, (known, grid) in values.items()
            for n in range(self._gpu_columns)
        }

    def _so_far(self, counter: str, growth: Array) -> Array:
        """Adds up a counter over this batch and those before. It stands still on a host that is overfull."""
        totals = np.maximum(growth, 0)
        totals[0] += self._totals.get(counter, 0)
        self._totals[counter] = np.cumsum(totals, axis=0, out=totals)[-1].copy()
        whole: Array = np.rint(totals).astype(np.int64)
        return whole
