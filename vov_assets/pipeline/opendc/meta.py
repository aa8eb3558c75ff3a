"""The tables beside task.parquet: meta/ and service.parquet."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from vov_assets.pipeline.attempts.placement import MEMORY_COLUMNS, Placement, host_ids, memory_mb
from vov_assets.pipeline.attempts.rules import Attempts
from vov_assets.sources.lists.farm import HostSize
from vov_assets.sources.lists.hardware import Hardware
from vov_assets.store.tables.opendc import (
    CLUSTER_META,
    CLUSTER_NAME,
    COMPLETED,
    DATA_CENTER_META,
    DATA_CENTER_NAME,
    HOST_META,
    MOST_GPU_COLUMNS,
    SERVICE,
    TASK_META,
    with_gpus,
)
from vov_assets.store.tables.spec import TableSpec
from vov_assets.utils.arrays import Array, to_numpy

_COPIED = ("job_id", "job_name", "user_name", "project", "job_class", "status", "exit_code")
META_COLUMNS = (*_COPIED, "cores", "gpus", *MEMORY_COLUMNS)
_ROWS_PER_BATCH = 500_000


def task_meta(attempts: Attempts, jobs: pa.Table) -> Iterator[pa.Table]:
    firsts, lasts = np.flatnonzero(attempts.first), np.flatnonzero(attempts.last)
    for offset in range(0, len(firsts), _ROWS_PER_BATCH):
        first, last = firsts[offset : offset + _ROWS_PER_BATCH], lasts[offset : offset + _ROWS_PER_BATCH]
        rows = attempts.row[last]
        # Tasks are nearly in the order of their lines, and `take` copies all the chunks that it is given.
        latest = jobs.select(META_COLUMNS).slice(rows.min(), np.ptp(rows) + 1).take(rows - rows.min())
        yield TASK_META.table(
            task_id=attempts.task_id[last],
            cpu_count=latest["cores"],
            mem_capacity=memory_mb(latest),
            gpu_count=latest["gpus"],
            submission_time=attempts.queued[first] * 1000,
            attempts=(last - first + 1).astype(np.int32),
            **{name: latest[name] for name in _COPIED},
        )


def host_sizes(attempts: Attempts, jobs: pa.Table, placement: Placement, hardware: Hardware) -> list[HostSize]:
    start, end = np.empty(len(attempts), np.uint32), np.empty(len(attempts), np.uint32)
    start[attempts.row], end[attempts.row] = attempts.start, attempts.end
    return placement.sizes(hardware, start, end, to_numpy(jobs["cores"]), memory_mb(jobs), to_numpy(jobs["gpus"]))


def gpu_columns(hardware: Hardware) -> int:
    """Returns for how many GPUs the tables of hosts have columns. A host with more has them shared out."""
    return min(hardware.most_gpus, MOST_GPU_COLUMNS)


def host_meta(names: list[str], sizes: list[HostSize], hardware: Hardware) -> dict[TableSpec, pa.Table]:
    """Returns the hosts, and the cluster and the datacenter that they are in."""
    most = gpu_columns(hardware)
    capacities = {
        f"gpu_capacity_{n}": [x.gpus * (x.gpu_mhz or 0) / min(x.gpus, most) if n < x.gpus else None for x in sizes]
        for n in range(most)
    }
    columns = {
        "host_id": host_ids(names),
        "host_name": names,
        "cluster_id": [0] * len(sizes),
        "core_count": [min(size.cores, 2**31 - 1) for size in sizes],
        "cpu_capacity": [size.cores * (size.mhz or 0) for size in sizes],
        "mem_capacity": [size.ram_mb for size in sizes],
        "size_source": ["host_list" if name in hardware.listed else "peak_seen" for name in names],
    }
    spec = with_gpus(HOST_META, most)
    return {
        DATA_CENTER_META: DATA_CENTER_META.table(data_center_id=[0], data_center_name=[DATA_CENTER_NAME]),
        CLUSTER_META: CLUSTER_META.table(cluster_id=[0], cluster_name=[CLUSTER_NAME], data_center_id=[0]),
        spec: spec.table(**columns, **capacities),
    }


def sample_times(attempts: Attempts, credible: Array, interval: int) -> range:
    """Returns the sample times from the first submission until every `credible` attempt has ended."""
    if not interval or not len(attempts):
        return range(0)
    first, last = int(attempts.queued[credible].min()), int(attempts.end[credible].max())
    return range(-(-first // interval) * interval, last + interval, interval)


def service(attempts: Attempts, hosts: int, samples: range) -> Iterator[pa.Table]:
    last, started = attempts.last, attempts.started
    for offset in range(0, len(samples), _ROWS_PER_BATCH):
        batch = samples[offset : offset + _ROWS_PER_BATCH]
        time = np.arange(batch.start, batch.stop, batch.step)

        def so_far(moments: Array, batch: range = batch) -> Array:
            seen_at = np.clip(-((batch.start - moments) // batch.step), 0, len(batch))
            return np.cumsum(np.bincount(seen_at, minlength=len(batch) + 1)[:-1]).astype(np.int32)

        placed, unplaced = so_far(attempts.start[started]), so_far(attempts.end[~started])
        yield SERVICE.table(
            timestamp=time * 1000,
            hosts_up=np.full(len(time), hosts, np.int32),
            hosts_down=np.zeros(len(time), np.int32),
            tasks_total=so_far(attempts.queued[attempts.first]),
            tasks_pending=so_far(attempts.queued) - placed - unplaced,
            tasks_active=placed - so_far(attempts.end[started]),
            tasks_completed=so_far(attempts.end[attempts.outcome == COMPLETED]),
            tasks_terminated=so_far(attempts.end[last & (attempts.outcome != COMPLETED)]),
            attempts_success=placed,
            attempts_failure=unplaced,
        )
