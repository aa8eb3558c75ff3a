"""Attempts as a table, the form in which figures, causes and the replay read them. Times are epoch seconds.

Besides the amounts of the jobs table and any columns that are kept, it has:

- `wait_from`, `start` and `end`. An attempt that never started has `started` false, and starts at its end.
- `previous_end`: the end of the job's attempt before this one, or -1.
- `outcome`: the state that its STATUS maps to.
- `wait_known` and `outcome_known`: whether the line says anything of those.
- `held_share`: the part of its run time for which it was not suspended.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vov_assets.pipeline.attempts.rules import (
    OUTCOME_COLUMNS,
    TIME_COLUMNS,
    Times,
    outcomes,
    queue_entry,
    successive_attempts,
)
from vov_assets.sources.accelerator.numbers import read_numbers
from vov_assets.utils.arrays import Array, encode, map_entries, to_numpy, with_columns

_AMOUNTS = ("cores", "gpus", "cpu_seconds", "requested_ram_mb", "max_ram_mb")
SOURCE_COLUMNS = ("job_id", *TIME_COLUMNS, *OUTCOME_COLUMNS, *_AMOUNTS, "extra")
_SAMPLING_SECONDS = 60


def attempt_table(jobs: pa.Table, status_map: Mapping[str, str], keep: Sequence[str] = ()) -> pa.Table:
    """Makes the table. Each wait is that of a job's first attempt, until `link_reruns` has seen the earlier ones."""
    times = Times.from_jobs(jobs)
    seconds, no_previous = times.end - times.start, np.full(len(jobs), -1)
    _, wait = queue_entry(times.submitted, times.start, times.longest_wait, no_previous)
    # The server samples a job's use now and then, so a 0 can mean that it never looked.
    cpu_seconds, max_ram_mb = to_numpy(jobs["cpu_seconds"]), to_numpy(jobs["max_ram_mb"])
    unsampled = ~times.started | ((cpu_seconds == 0) & (seconds < _SAMPLING_SECONDS))
    return pa.table(
        {name: jobs[name] for name in ("job_id", *_AMOUNTS, *keep)}
        | {
            "cpu_seconds": pa.array(cpu_seconds, mask=unsampled | np.isnan(cpu_seconds)),
            "max_ram_mb": pc.if_else(max_ram_mb > 0, jobs["max_ram_mb"], None),
            "wait_from": times.start - wait,
            "start": times.start,
            "end": times.end,
            "started": times.started,
            "previous_end": no_previous,
            "outcome": outcomes(jobs, status_map),
            "wait_known": pc.or_(jobs["submit_time"].is_valid(), jobs["queue_seconds"].is_valid()),
            "outcome_known": pc.or_(jobs["status"].is_valid(), jobs["exit_code"].is_valid()),
            "held_share": 1 - _suspended_seconds(jobs["extra"], seconds) / np.maximum(seconds, 1),
        }
    )


def link_reruns(attempts: pa.Table, job: Array, complete_from: int = 0) -> pa.Table:
    """Settles the wait of each rerun whose previous attempt is in the table. No row may repeat another.

    `job` tells the jobs apart. Of the attempts that ended before `complete_from`, some may be absent.
    """
    start, end, started = (to_numpy(attempts[name]) for name in ("start", "end", "started"))
    order, end_before = successive_attempts(job, start, end, started)
    reruns = np.flatnonzero(end_before >= complete_from)
    if not len(reruns):
        return attempts
    wait_from, previous_end = (to_numpy(attempts[name]).copy() for name in ("wait_from", "previous_end"))
    reruns = reruns[previous_end[order[reruns]] < 0]
    rows = order[reruns]
    previous_end[rows] = end_before[reruns]
    _, wait = queue_entry(wait_from[rows], start[rows], start[rows] - wait_from[rows], previous_end[rows])
    wait_from[rows] = start[rows] - wait
    return with_columns(attempts, wait_from=wait_from, previous_end=previous_end)


def _suspended_seconds(extra: pa.ChunkedArray, run_seconds: Array) -> Array:
    """Reads SUSPTIME, which format version 1 lacks. One that is longer than the attempt cannot be true."""
    suspended = np.zeros(len(extra))
    if extra.null_count < len(extra):
        row, names, values = map_entries(extra)
        codes, distinct = encode(names)
        chosen = np.array([(name or "").upper() == "SUSPTIME" for name in distinct])[codes]
        suspended[row[chosen]] = read_numbers(values.filter(chosen), ",", whole=False).values
    return np.where((suspended > 0) & (suspended <= run_seconds), suspended, 0)
