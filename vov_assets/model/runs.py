"""Runs: attempts in a compact form, with their times in epoch seconds and their waits."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from vov_assets.model.attempts import OUTCOME_COLUMNS, TIME_COLUMNS, Times, history_order, outcomes, queue_entry
from vov_assets.tables.opendc import FAILED
from vov_assets.utils.arrays import differs_from_previous, to_numpy

SOURCE_COLUMNS = ("job_id", *TIME_COLUMNS, *OUTCOME_COLUMNS)
LINK_COLUMNS = ("job_id", "start", "end", "started")
AMOUNT_COLUMNS = ("cores", "gpus", "cpu_seconds", "requested_ram_mb", "max_ram_mb")


def runs_of(jobs: pa.Table, keep: Sequence[str], status_map: Mapping[str, str]) -> pa.Table:
    """The jobs' times and outcomes, and the columns in `keep`. A run that never started starts at its end."""
    times = Times.of(jobs)
    return pa.table(
        {
            **{name: jobs[name] for name in ("job_id", *keep)},
            **{name: getattr(times, name).astype(np.uint32) for name in ("submitted", "start", "end")},
            "started": times.started,
            "wait": times.longest_wait,
            "failed": outcomes(jobs, status_map) == FAILED,
        }
    )


def settle_waits(runs: pa.Table, earlier: Sequence[pa.Table] = ()) -> pa.Table:
    """Fix each wait once all of a job's attempts are known. `earlier` has the LINK_COLUMNS of attempts left out."""
    links = pa.concat_tables([table.select(LINK_COLUMNS) for table in (runs, *earlier)])
    job_id, start, end, started = (to_numpy(links[name]) for name in LINK_COLUMNS)
    order = history_order(job_id, start, end, started)
    reruns = np.flatnonzero(~differs_from_previous(job_id[order]) & (order < len(runs)))
    rerun, previous = order[reruns], order[reruns - 1]
    queued = to_numpy(runs["submitted"]).copy()
    queued[rerun] = queue_entry(queued[rerun], start[rerun], end[previous])
    wait = np.minimum((start[: len(runs)] - queued).astype(np.int32), to_numpy(runs["wait"]))
    return runs.drop_columns(["submitted", "wait"]).append_column("wait", pa.array(wait))
