"""The tables of an OpenDC run folder."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from vov_assets.store.tables.spec import Column, TableSpec

STATES = ("PROVISIONING", "RUNNING", "PAUSED", "FAILED", "COMPLETED", "TERMINATED")
PROVISIONING, RUNNING, PAUSED, FAILED, COMPLETED, TERMINATED = range(len(STATES))

CLUSTER_NAME, DATA_CENTER_NAME = "farm", "site"
MOST_GPU_COLUMNS = 16
"""Each GPU of a host has its own columns. A pool that is listed as one host would give thousands."""

_TEXT, _INT32, _INT64, _FLOAT = pa.string(), pa.int32(), pa.int64(), pa.float32()
_TIMESTAMP = Column("timestamp", _INT64, "Time of the row, ms after start_time in meta/simulation", False, "DELTA")

EVENTS_WITH_GPUS = TableSpec(
    "task.parquet",
    "One row per change of a task's state, and per sample while it runs, for the jobs that ended on this day. "
    "The order of the rows is data, and the counters are cumulative.",
    (
        _TIMESTAMP,
        Column("task_id", _INT32, "Key into meta/task.parquet", False, "DELTA"),
        Column("host_id", _INT32, "Host that it last ran on; null until first placed", True),
        Column("task_state", _TEXT, ", ".join(STATES)),
        Column("cpu_usage", _FLOAT, "CPU capacity in use, MHz; 0 unless running", False, "PLAIN"),
        Column("cpu_demand", _FLOAT, "CPU capacity asked for, MHz; 0 unless running"),
        Column("cpu_time_active", _INT64, "CPU time used so far, ms", False, "DELTA"),
        Column("cpu_time_idle", _INT64, "Core time held but not used so far, ms", False, "DELTA"),
        Column("cpu_time_steal", _INT64, "Always 0 ms: not recorded", False, "PLAIN"),
        Column("cpu_time_lost", _INT64, "Always 0 ms: not recorded", False, "PLAIN"),
        Column("gpu_usage", _FLOAT, "GPU capacity held, MHz; 0 unless running"),
        Column("gpu_demand", _FLOAT, "GPU capacity asked for, MHz; 0 unless running"),
        Column("gpu_time_active", _INT64, "GPU time held so far, ms"),
        Column("gpu_time_idle", _INT64, "Always 0 ms: not recorded", False, "PLAIN"),
        Column("gpu_time_steal", _INT64, "Always 0 ms: not recorded", False, "PLAIN"),
        Column("gpu_time_lost", _INT64, "Always 0 ms: not recorded", False, "PLAIN"),
        Column("num_failures", _INT64, "FAILED rows so far, this one included", False, "DELTA"),
        Column("num_pauses", _INT64, "PAUSED rows so far, this one included", False, "PLAIN"),
        Column("schedule_time", _INT64, "Start of the latest attempt, ms; null until first placed", True),
        Column("finish_time", _INT64, "Latest completion, failure or termination, ms; else null", True, "PLAIN"),
        Column("scheduling_delay", _INT64, "Total of the waits that have ended, ms"),
        Column("failure_delay", _INT64, "Run time of the failed attempts so far, ms"),
        Column("checkpoint_delay", _INT64, "Always 0 ms: not recorded", False, "PLAIN"),
    ),
    code_version="2",
)
EVENTS = EVENTS_WITH_GPUS.without("gpu_")


def events_spec(gpus: bool) -> TableSpec:
    return EVENTS_WITH_GPUS if gpus else EVENTS


TASK_META = TableSpec(
    "meta/task.parquet",
    "One row per task, with the values of its last attempt but its first submission.",
    (
        Column("task_id", _INT32, "Unique within this folder", False, "DELTA"),
        Column("cpu_count", _INT32, "Cores held"),
        Column("mem_capacity", _INT64, "Memory asked for, else peak used, else 0; MiB"),
        Column("gpu_count", _INT32, "GPUs held"),
        Column("submission_time", _INT64, "Timestamp of its first row, ms", False, "DELTA"),
        Column("job_id", _INT64, "Accelerator's job number", False, "DELTA"),
        Column("job_name", _TEXT, "Name given by the user", True, "PLAIN"),
        Column("user_name", _TEXT, "Account that it ran as", True),
        Column("project", _TEXT, "Project that it ran for", True),
        Column("job_class", _TEXT, "Job class", True),
        Column("status", _TEXT, "Accelerator's status", True),
        Column("exit_code", _INT64, "Exit status", True),
        Column("attempts", _INT32, "Lines of the jobs file that make up the task"),
    ),
)

HOST_META = TableSpec(
    "meta/host.parquet",
    "One row per host that ran a job or was in the host list while these jobs ran.",
    (
        Column("host_id", _INT32, "Hash of the name"),
        Column("host_name", _TEXT, "In lower case; the safe key across days"),
        Column("cluster_id", _INT32, "Key into meta/cluster.parquet; always 0, as a queue is one cluster"),
        Column("core_count", _INT32, "Cores"),
        Column("cpu_capacity", _FLOAT, "Capacity of the whole host, MHz"),
        Column("mem_capacity", _INT64, "Memory, MiB"),
        Column("size_source", _TEXT, "host_list, or peak_seen, which is only a lower bound"),
    ),
    code_version="3",
)

CLUSTER_META = TableSpec(
    "meta/cluster.parquet",
    "One row, for the queue.",
    (
        Column("cluster_id", _INT32, "Always 0"),
        Column("cluster_name", _TEXT, "As in the topology of a workload"),
        Column("data_center_id", _INT32, "Key into meta/dataCenter.parquet"),
    ),
)

DATA_CENTER_META = TableSpec(
    "meta/dataCenter.parquet",
    "One row, for the site.",
    (Column("data_center_id", _INT32, "Always 0"), Column("data_center_name", _TEXT, "The same for every site")),
)

SIMULATION_META = TableSpec(
    "meta/simulation.parquet",
    "One row, with the wall-clock time of timestamp 0.",
    (Column("start_time", _INT64, "Epoch ms; 0 unless the times are relative"),),
)

SERVICE = TableSpec(
    "service.parquet",
    "One row per sample, counting tasks after all changes at that instant.",
    (
        _TIMESTAMP,
        Column("hosts_up", _INT32, "Hosts in meta/host.parquet"),
        Column("hosts_down", _INT32, "Always 0: not recorded"),
        Column("tasks_total", _INT32, "Tasks submitted so far"),
        Column("tasks_pending", _INT32, "Tasks that are PROVISIONING"),
        Column("tasks_active", _INT32, "Tasks that are RUNNING"),
        Column("tasks_completed", _INT32, "Tasks COMPLETED so far"),
        Column("tasks_terminated", _INT32, "Tasks TERMINATED so far"),
        Column("attempts_success", _INT32, "Attempts placed on a host so far"),
        Column("attempts_failure", _INT32, "Attempts that ended unplaced so far"),
    ),
)


def _unknown(type: pa.DataType, *names: str) -> tuple[Column, ...]:
    return tuple(Column(name, type, "Always null: not recorded", True, "PLAIN") for name in names)


HOSTS = TableSpec(
    "host.parquet",
    "One row per host and sample, after all changes at that instant. The counters are cumulative.",
    (
        _TIMESTAMP,
        Column("host_id", _INT32, "Key into meta/host.parquet"),
        Column("host_state", _TEXT, "UP while a job runs on it; else null", True),
        Column("tasks_running", _INT32, "Tasks that are RUNNING with this host_id"),
        *_unknown(_INT32, "tasks_error", "tasks_invalid"),
        Column("cpu_usage", _FLOAT, "CPU capacity in use, MHz; null while a job's is unknown", True, "PLAIN"),
        Column("cpu_demand", _FLOAT, "CPU capacity asked for, MHz", False, "PLAIN"),
        Column("cpu_utilization", _FLOAT, "cpu_usage over the listed capacity", True, "PLAIN"),
        Column("cpu_time_active", _INT64, "CPU time used so far, ms", False, "PLAIN"),
        Column("cpu_time_idle", _INT64, "Listed core time not used so far, ms", True, "PLAIN"),
        *_unknown(_INT64, "cpu_time_steal", "cpu_time_lost"),
        *_unknown(_FLOAT, "power_draw", "energy_usage", "carbon_intensity", "carbon_emission", "embodied_carbon"),
        *_unknown(_INT64, "uptime", "downtime", "boot_time"),
    ),
)

_FOR_EACH_GPU = {
    HOST_META.path: (Column("gpu_capacity", _FLOAT, "Capacity of this GPU, MHz; null if the host lacks it", True),),
    HOSTS.path: (
        Column("gpu_usage", _FLOAT, "An equal part of the host's GPU capacity that is held, MHz", True),
        Column("gpu_demand", _FLOAT, "The same as its usage", True),
        Column("gpu_utilization", _FLOAT, "GPUs held over GPUs listed", True),
        Column("gpu_time_active", _INT64, "An equal part of the GPU time held so far, ms", True, "PLAIN"),
        Column("gpu_time_idle", _INT64, "An equal part of the listed GPU time not held so far, ms", True, "PLAIN"),
        *_unknown(_INT64, "gpu_time_steal", "gpu_time_lost"),
        *_unknown(_FLOAT, "gpu_power_draw"),
    ),
}


def with_gpus(spec: TableSpec, gpus: int) -> TableSpec:
    """Adds to a table of hosts the columns of so many GPUs, numbered from 0."""
    added = [replace(column, name=f"{column.name}_{n}") for n in range(gpus) for column in _FOR_EACH_GPU[spec.path]]
    return replace(spec, columns=(*spec.columns, *added))


def as_written(spec: TableSpec, names: Sequence[str]) -> TableSpec:
    """Returns the declaration that a file with these columns must meet, as those of GPUs follow the host list."""
    if spec.path in _FOR_EACH_GPU:
        return with_gpus(spec, sum(name.startswith(f"{_FOR_EACH_GPU[spec.path][0].name}_") for name in names))
    return events_spec("gpu_usage" in names) if spec is EVENTS else spec


META = (TASK_META, HOST_META, SIMULATION_META)
ABOVE_HOSTS = (DATA_CENTER_META, CLUSTER_META)
"""Released stores lack them."""
