"""Attempts as an OpenDC workload: a task for each attempt, or several where it spans hosts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from vov_assets.pipeline.attempts.placement import MEMORY_COLUMNS, PLACEMENT_COLUMNS, Placement, memory_mb
from vov_assets.pipeline.opendc.topology import Topology
from vov_assets.sources.lists.hardware import Hardware
from vov_assets.store.tables.spec import Column, TableSpec
from vov_assets.utils.arrays import Array, share_out, to_numpy
from vov_assets.utils.text import count

_LABELS = ("user_name", "project", "job_class")
JOB_COLUMNS = (*_LABELS, *PLACEMENT_COLUMNS)
ATTEMPT_COLUMNS = ("job_id", "wait_from", "start", "end", "cores", "gpus", "cpu_seconds", *MEMORY_COLUMNS)
_LEAST_MHZ = 1.0  # Some OpenDC builds finish a task of no usage at once.

_INT32, _INT64, _FLOAT, _TIME = pa.int32(), pa.int64(), pa.float64(), pa.timestamp("ms")
_ID = Column("id", _INT32, "Task, numbered in order of submission", False, "PLAIN")
_DURATION = Column("duration", _INT64, "Real run time, ms")
TASKS = TableSpec(
    "workload/tasks.parquet",
    "One row per task, in order of submission.",
    (
        _ID,
        Column("submission_time", _TIME, "When its wait began, UTC", False, "PLAIN"),
        _DURATION,
        Column("cpu_count", _INT32, "Cores"),
        Column("cpu_capacity", _FLOAT, "MHz over all cores"),
        Column("mem_capacity", _INT64, "MiB times 1000, which OpenDC's loader divides out"),
        Column("gpu_count", _INT32, "GPUs, each of which is one GPU core in the topology"),
        Column("gpu_capacity", _FLOAT, "MHz over all GPUs"),
        Column("num_fragments", _INT32, "Always 1; OpenDC 3's efficient-trace loader needs it"),
    ),
)
FRAGMENTS = TableSpec(
    "workload/fragments.parquet",
    "One row per task, as a jobs file gives only its mean usage.",
    (_ID, _DURATION, Column("cpu_usage", _FLOAT, "MHz"), Column("gpu_usage", _FLOAT, "MHz")),
)
REAL_TASKS = TableSpec(
    "real_tasks.parquet",
    "One row per task of the workload, with what really happened.",
    (
        replace(_ID, name="task_id"),
        Column("job_id", _INT64, "Accelerator's job number", False, "PLAIN"),
        *(Column(name, pa.string(), "As in jobs.parquet", True) for name in _LABELS),
        Column("host_name", pa.string(), "Host that it ran on"),
        Column("cores", _INT32, "Cores of this task"),
        Column("wait_seconds", _INT64, "Real wait"),
        Column("start_time", pa.timestamp("ms", "UTC"), "Real start", False, "PLAIN"),
        Column("end_time", pa.timestamp("ms", "UTC"), "Real end", False, "PLAIN"),
    ),
)


@dataclass(frozen=True)
class Workload:
    tables: dict[TableSpec, pa.Table]
    topologies: dict[float, Topology]
    """By scale, 1 included."""
    warnings: list[str]


def build_workload(attempts: pa.Table, hardware: Hardware, scales: Sequence[float]) -> Workload:
    """Turns attempts, which must have a length, into tasks that fit on a host at every scale."""
    start, end = to_numpy(attempts["start"]), to_numpy(attempts["end"])
    wait = start - to_numpy(attempts["wait_from"])
    order = np.lexsort((end, start, to_numpy(attempts["job_id"]), start - wait))
    attempts, start, end, wait = attempts.take(order), start[order], end[order], wait[order]
    job_cores = to_numpy(attempts["cores"])
    amounts = (job_cores, memory_mb(attempts), to_numpy(attempts["gpus"]) * hardware.has_gpus)
    placement = Placement.from_jobs(attempts, np.ones(len(attempts), bool), hardware.listed)
    farm = _topology(placement, hardware, start, end, amounts)
    topologies = {scale: farm.scaled(scale) for scale in (1, *scales)}
    topology = min(topologies.values(), key=lambda scaled: scaled.column("cores").max())

    attempt, host, (cores, ram_mb, gpus) = placement.by_host(*amounts)
    mhz, gpu_mhz = np.array([hardware.speeds(name) for name in placement.names]).T
    parts, kind = topology.fit(cores, ram_mb, gpus, mhz[host])
    oversized = np.unique(attempt[parts > 1])
    cores, asked_mb, asked_gpus = (share_out(amount, parts) for amount in (cores, ram_mb, gpus))
    attempt, host, kind = (np.repeat(values, parts) for values in (attempt, host, kind))
    ram_mb, gpus = (
        np.minimum(asked_mb, topology.column("ram_mb")[kind]),
        np.minimum(asked_gpus, topology.column("gpus")[kind]),
    )

    seconds = (end - start)[attempt]
    capacity = cores * np.minimum(mhz[host], topology.column("mhz")[kind])
    busy = np.nan_to_num(to_numpy(attempts["cpu_seconds"])[attempt] / (seconds * job_cores[attempt]), nan=1)
    gpu_capacity = gpus * np.minimum(gpu_mhz[host], topology.column("gpu_mhz")[kind])
    columns = {
        **dict.fromkeys(("id", "task_id"), np.arange(len(attempt), dtype=np.int32)),
        **dict.fromkeys(("cpu_count", "cores"), cores.astype(np.int32)),
        **dict.fromkeys(("gpu_capacity", "gpu_usage"), gpu_capacity),
        **{name: attempts[name].take(attempt) for name in ("job_id", *_LABELS)},
        "submission_time": (start - wait)[attempt] * 1000,
        "duration": seconds * 1000,
        "cpu_capacity": capacity,
        "cpu_usage": np.clip(busy * capacity, _LEAST_MHZ, capacity),
        "mem_capacity": ram_mb * 1000,
        "gpu_count": gpus.astype(np.int32),
        "num_fragments": np.ones(len(attempt), np.int32),
        "host_name": pa.DictionaryArray.from_arrays(host, pa.array(placement.names)),
        "wait_seconds": wait[attempt],
        "start_time": start[attempt] * 1000,
        "end_time": end[attempt] * 1000,
    }
    specs = [spec if hardware.has_gpus else spec.without("gpu_") for spec in (TASKS, FRAGMENTS, REAL_TASKS)]

    warnings = []
    if len(oversized):
        warnings.append(f"{count(len(oversized), 'attempt')} fit on no single host, and were split into tasks that do")
    if cut := int(((asked_mb > ram_mb) | (asked_gpus > gpus)).sum()):
        warnings.append(f"{count(cut, 'task')} had more memory or GPUs than a host, and were cut to fit")
    return Workload({spec: spec.table(**columns) for spec in specs}, topologies, warnings)


def _topology(
    placement: Placement, hardware: Hardware, start: Array, end: Array, amounts: tuple[Array, ...]
) -> Topology:
    sizes = dict(zip(placement.names, placement.sizes(hardware, start, end, *amounts), strict=True))
    if not hardware.listed:
        return Topology.from_hosts(replace(size, ram_mb=size.ram_mb or 1) for size in sizes.values())
    # Where the list gives no memory, hosts get the most seen on any, so that equal hosts stay equal.
    ample = max(size.ram_mb or 1 for size in sizes.values())
    return Topology.from_hosts(
        replace(sizes[name], ram_mb=listed.ram_mb or ample) for name, listed in hardware.listed.items()
    )
