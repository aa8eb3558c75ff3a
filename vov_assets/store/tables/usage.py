"""The usage table in each day's folder."""

import pyarrow as pa

from vov_assets.store.tables.jobs import JOBS
from vov_assets.store.tables.spec import Column, TableSpec

DIMENSIONS = ("user_name", "project", "fairshare_group", "job_class", "tool", "status", "cores")
_COUNT, _HOURS = pa.int64(), pa.float64()

MEASURES = (
    Column("jobs", _COUNT, "Attempts that ended"),
    Column("failed_jobs", _COUNT, "Of those, the ones whose status maps to FAILED"),
    Column("started_jobs", _COUNT, "Attempts that started"),
    Column("wait_seconds", _COUNT, "Total wait of the attempts that started, seconds"),
    Column("core_hours", _HOURS, "Cores held, core hours"),
    Column("cpu_hours", _HOURS, "CPU time used, hours"),
    Column("measured_core_hours", _HOURS, "Core hours with a known CPU time; divide cpu_hours by it for efficiency"),
    Column("gpu_hours", _HOURS, "GPUs held, GPU hours"),
    Column("failed_core_hours", _HOURS, "Core hours of attempts that failed"),
    Column("unused_ram_gb_hours", _HOURS, "Memory asked for beyond the peak used, GB hours; null if unknown", True),
)

DAILY_USAGE = TableSpec(
    "daily_usage.parquet",
    "One row per calendar day, user, project, group, class, tool, status and size, for the jobs that ended on this "
    "day. Every figure is additive: sum over all days' folders by calendar_day.",
    (
        Column("calendar_day", pa.date32(), "Day that the row describes, in the server's time zone"),
        *(column for name in DIMENSIONS for column in JOBS.columns if column.name == name),
        *MEASURES,
    ),
    code_version="2",
)
