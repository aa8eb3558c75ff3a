"""The causes of waits, and what was learned of the farm. Each has one file for each fixed window."""

import re
from dataclasses import replace
from datetime import date, datetime
from zoneinfo import ZoneInfo

import pyarrow as pa

from vov_assets.store.tables.checks import Check
from vov_assets.store.tables.spec import Column, TableSpec
from vov_assets.utils.days import day_bounds

ROW_CAUSES = ("license", "cores", "memory", "several", "other", "limit")
_TIME = pa.timestamp("ms", "UTC")

WAIT_CAUSES = TableSpec(
    "waits",
    "One row for each stretch of an attempt's wait with one cause. An attempt's rows add up to its wait. A late job "
    "or an edited list redoes the windows that it touches.",
    (
        Column("queue", pa.string(), "The queue's name"),
        Column("job_id", pa.int64(), "ID", False, "DELTA"),
        Column("user_name", pa.string(), "USER", True),
        Column("project", pa.string(), "PROJECT", True),
        Column("job_class", pa.string(), "JOBCLASS", True),
        Column("begin_time", _TIME, "When the stretch began", False, "DELTA"),
        Column("end_time", _TIME, "When it ended", False, "DELTA"),
        Column("cause", pa.string(), f"One of {', '.join(ROW_CAUSES)}"),
        Column("licenses", pa.list_(pa.string()), "Those that were short, where the cause is license or several"),
        Column("on_hold", pa.bool_(), "It had room, or an equal job overtook it. A replay keeps this time as a hold"),
        Column("attempt", pa.int64(), "Numbers the attempts within this file", False, "DELTA"),
    ),
    code_version="3",  # It stands for both tables, as one is learned with the other.
)
FARM_MODEL = TableSpec(
    "farm_model",
    "One row for each thing that was learned of the farm in a window, such as a limit, with its evidence. It is "
    "redone with wait_causes.",
    (
        Column("first_day", pa.date32(), "Of the window"),
        Column("last_day", pa.date32(), "Of the window, inclusive"),
        Column("topic", pa.string(), "host_type, speed, limit, unavailable or scheduler"),
        Column("name", pa.string(), "What it is about"),
        Column("finding", pa.string(), "What was found"),
        Column("evidence", pa.string(), "What shows it"),
        Column(
            "value",
            pa.float64(),
            "The finding's number: hosts, a speed, a limit, tokens, cores, hours or seconds",
            True,
        ),
        Column("jobs", pa.int64(), "The jobs concerned", True),
    ),
    code_version=WAIT_CAUSES.code_version,
)

CAUSES_ADD_UP = Check("causes_add_up", "Each attempt's rows cover its wait, in order, with no gap and no overlap.")
CAUSES_NAMED = Check("causes_named", "Each row has a known cause, and names licences only if it waited for those.")
MODEL_READS_BACK = Check("model_reads_back", "The stored model is the one that was learned, value for value.")
WAIT_CHECKS = {CAUSES_ADD_UP: WAIT_CAUSES, CAUSES_NAMED: WAIT_CAUSES, MODEL_READS_BACK: FARM_MODEL}


def window_file(table: TableSpec, opens: int, zone: ZoneInfo) -> TableSpec:
    """Gives the table the path of one window's file: its first day, and the minutes of that day before it.

    >>> window_file(WAIT_CAUSES, 1773554400, ZoneInfo("UTC")).path
    'waits/month=2026-03/2026-03-15_0360.parquet'
    """
    day = datetime.fromtimestamp(opens, zone).date()
    minutes = (opens - day_bounds(day, zone)[0]) // 60
    return replace(table, path=f"{table.path}/month={day:%Y-%m}/{day}_{minutes:04}.parquet")


def first_day_of(path: str) -> date | None:
    """Returns None for a file that `window_file` did not name."""
    match = re.search(r"/month=[\d-]+/(\d{4}-\d\d-\d\d)_\d{4}\.parquet$", path)
    return date.fromisoformat(match[1]) if match else None
