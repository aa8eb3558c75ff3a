"""Holds host.parquet against task.parquet, as two streams. It shares no logic with the code that writes either."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vov_assets.pipeline.attempts.placement import PLACEMENT_COLUMNS
from vov_assets.pipeline.opendc.audit import whole_instants
from vov_assets.sources.lists.farm import HostNames
from vov_assets.store.folder import Folder
from vov_assets.store.parquet import TableFile, open_table
from vov_assets.store.tables.checks import Check
from vov_assets.store.tables.jobs import JOBS
from vov_assets.store.tables.opendc import EVENTS, HOST_META, HOSTS, SERVICE, TASK_META
from vov_assets.utils.arrays import Array, count_texts, differs_from_previous, encode, stable_order, to_numpy
from vov_assets.utils.threads import read_ahead

HOSTS_AGREE = Check(
    "hosts_match_tasks", "host.parquet has every host at every sample, with the load of its tasks in task.parquet."
)

_RATES, _COUNTERS = ("cpu_usage", "cpu_demand"), ("cpu_time_active", "gpu_time_active")
_FLOAT_ERROR = 1e-5


def audit_hosts(folder: Folder) -> list[str]:
    """Returns what is wrong at the first samples that have a fault. The other tables must have passed their checks."""
    with (
        open_table(folder, HOSTS.path) as file,
        open_table(folder, EVENTS.path) as events,
        open_table(folder, SERVICE.path) as service,
    ):
        hosts = _Hosts(folder)
        if file.rows != service.rows * len(hosts.ids):
            return [f"{HOSTS.path} has {file.rows:,} rows for {len(hosts.ids):,} hosts at {service.rows:,} samples"]
        if ("gpu_time_active" in events.schema.names) != ("gpu_time_active_0" in file.schema.names):
            return [f"only one of {HOSTS.path} and {EVENTS.path} has columns for GPUs"]
        tasks, latest = _TaskSums(folder, events, hosts), np.iinfo(np.int64).min
        columns = [name for name in file.schema.names if name.startswith(("tasks_running", *_RATES, *_COUNTERS))]
        for batch in read_ahead(whole_instants(file.batches(["timestamp", "host_id", *columns]))):
            timestamp = to_numpy(batch["timestamp"])
            time = np.unique(timestamp[:: len(hosts.ids)])
            in_order = np.array_equal(timestamp, np.repeat(time, len(hosts.ids))) and time[0] > latest
            if not (in_order and np.array_equal(to_numpy(batch["host_id"]), np.tile(hosts.ids, len(time)))):
                return [
                    f"{HOSTS.path} from {timestamp[0]}: each sample in turn must have the hosts of {HOST_META.path}"
                ]
            if problems := list(_differences(batch, time, tasks.at(time), hosts)):
                return problems
            latest = time[-1]
    return []


class _Hosts:
    def __init__(self, folder: Folder) -> None:
        with open_table(folder, HOST_META.path) as file:
            meta = file.read(encoded=False)
        self.ids = to_numpy(meta["host_id"])
        self.mhz = to_numpy(meta["cpu_capacity"]) / to_numpy(meta["core_count"])
        self.pooled = _ran_distributed(folder, meta) if JOBS.path in folder.names() else np.ones(len(meta), bool)
        """A task names one host, so those of distributed jobs can be checked only together."""

    def comparable(self, grid: Array) -> Array:
        """Gives each pooled host the sum of them all."""
        if not self.pooled.any():
            return grid
        return np.where(self.pooled, grid[:, self.pooled].sum(axis=1, keepdims=True), grid)


def _ran_distributed(folder: Folder, meta: pa.Table) -> Array:
    with open_table(folder, JOBS.path) as file:
        jobs = file.read(PLACEMENT_COLUMNS)
    jobs = jobs.filter(pc.list_value_length(pc.field("dp_hosts")) > 0)
    listed = HostNames(meta.filter(pc.field("size_source") == "host_list")["host_name"].to_pylist())
    spellings = count_texts(jobs["exec_host"]) + count_texts(pc.list_flatten(jobs["dp_hosts"]))
    names = set(map(listed.resolve, spellings))
    return np.array([name in names for name in meta["host_name"].to_pylist()], bool)


class _TaskSums:
    """Reads on in task.parquet, and sums it into grids with a row for each sample and a column for each host."""

    def __init__(self, folder: Folder, events: TableFile, hosts: _Hosts) -> None:
        with open_table(folder, TASK_META.path) as file:
            self._task_ids = np.sort(to_numpy(file.read(["task_id"])["task_id"]))
        self._hosts = hosts
        counters = [name for name in _COUNTERS if name in events.schema.names]
        self._of_task = {name: np.zeros(len(self._task_ids), np.int64) for name in counters}
        self._of_host = {name: np.zeros(len(hosts.ids)) for name in counters}
        batches = events.batches(["timestamp", "task_id", "host_id", "task_state", *_RATES, *counters])
        self._batches = whole_instants(batches)
        self._unread = next(self._batches, None)

    def at(self, time: Array) -> dict[str, Array]:
        """Returns the grids for samples that are later than all asked for before."""
        hosts = len(self._hosts.ids)
        sums = {name: np.zeros(len(time) * hosts) for name in ("tasks_running", *_RATES, *self._of_task)}
        for rows in self._until(time[-1]):
            for name, cell, values in self._amounts(rows.filter(rows["host_id"].is_valid()), time):
                sums[name] += np.bincount(cell, values, len(time) * hosts)
        grids = {name: values.reshape(-1, hosts) for name, values in sums.items()}
        for name, before in self._of_host.items():
            grids[name] = before + np.cumsum(grids[name], axis=0)
            self._of_host[name] = grids[name][-1]
        return grids

    def _until(self, last: int) -> Iterator[pa.Table]:
        while (rows := self._unread) is not None:
            cut = int(np.searchsorted(to_numpy(rows["timestamp"]), last, "right"))
            if cut:
                yield rows[:cut]
            if cut < len(rows):
                self._unread = rows[cut:]
                return
            self._unread = next(self._batches, None)

    def _amounts(self, rows: pa.Table, time: Array) -> Iterator[tuple[str, Array, Array]]:
        """Yields for each column what the rows add to which cells: a rate at a sample, or a counter's growth."""
        timestamp, task_id = to_numpy(rows["timestamp"]), to_numpy(rows["task_id"])
        order, sample = stable_order(task_id), np.searchsorted(time, timestamp)
        cell = sample * len(self._hosts.ids) + to_numpy(pc.index_in(rows["host_id"], pa.array(self._hosts.ids)))
        firsts = differs_from_previous(task_id[order])
        lasts, task = np.roll(firsts, -1), np.searchsorted(self._task_ids, task_id[order][firsts])
        for name, of_task in self._of_task.items():
            counter = to_numpy(rows[name])[order]
            before = np.roll(counter, 1)
            before[firsts], of_task[task] = of_task[task], counter[lasts]
            yield name, cell[order], counter - before

        codes, states = encode(rows["task_state"])
        stands = np.array([state == "RUNNING" for state in states])[codes] & (timestamp == time[sample])
        stands[order] &= lasts | (timestamp[order] != np.roll(timestamp[order], -1))
        yield "tasks_running", cell[stands], np.ones(np.count_nonzero(stands))
        for name in _RATES:
            yield name, cell[stands], to_numpy(rows[name])[stands]


def _differences(batch: pa.Table, time: Array, of_tasks: dict[str, Array], hosts: _Hosts) -> Iterable[str]:
    running = hosts.comparable(of_tasks["tasks_running"] + 1)
    for name, expected in of_tasks.items():
        # A null rate is NaN, which differs from nothing. Each GPU has its own column, which is null if it is absent.
        columns = [to_numpy(batch[column]).reshape(expected.shape) for column in batch.column_names if name in column]
        found = np.nansum(columns, axis=0) if name == "gpu_time_active" else columns[0]
        if name == "tasks_running":
            wrong = found != expected
        else:
            # Hosts differ in speed, so rates are compared in cores. Each counter is rounded to whole milliseconds.
            unit, rounding = (hosts.mhz, 0) if name in _RATES else (1, running * len(columns))
            ours, theirs = hosts.comparable(found / unit), hosts.comparable(expected / unit)
            wrong = np.abs(ours - theirs) > rounding + theirs * (_FLOAT_ERROR if name in _RATES else _FLOAT_ERROR**2)
        if wrong.any():
            sample, host = at = tuple(np.argwhere(wrong)[0])
            if name != "tasks_running" and hosts.pooled[host]:
                what = f"the hosts of distributed jobs: their {name} is not that of their tasks"
            else:
                what = f"host {hosts.ids[host]}: {name} is {found[at]:,.0f}, but its tasks have {expected[at]:,.0f}"
            yield f"{HOSTS.path} at {time[sample]}, {what}"
