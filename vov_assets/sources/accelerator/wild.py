"""Drops values that no job could reach, as an overflow or a wrong clock leaves them. One would swamp a day."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vov_assets.sources.accelerator import thresholds
from vov_assets.sources.accelerator.warnings import Warnings
from vov_assets.store.tables.jobs import FIELDS, LONGEST_SECONDS
from vov_assets.utils.arrays import Array, epoch_seconds, to_numpy

_FIELD_OF = {column: name for name, column in FIELDS.items()}


def without_wild_values(jobs: pa.Table, warnings: Warnings) -> pa.Table:
    """Makes each unknown, with a warning. The value as written stays in `extra`, or in the resource texts."""
    submit, start, end = (epoch_seconds(jobs[name]) for name in ("submit_time", "start_time", "end_time"))
    lines, slots = to_numpy(jobs["line"]), to_numpy(pc.list_value_length(jobs["dp_hosts"]), null=1)
    warnings.add_where(
        "SUBMITTIME is over 3 years before the start, and is not used",
        (submit > 0) & (np.where(start > 0, start, end) - submit > LONGEST_SECONDS),
        lines,
    )

    def tame(column: str, most: Array | int, instead: Array | int | None = None) -> None:
        nonlocal jobs
        values = to_numpy(jobs[column], null=0)
        if not (wild := values > most).any():
            return
        outcome = "is stored as unknown" if instead is None else "is not counted"
        kind = f"{_FIELD_OF.get(column, column)} is more than any job could reach, and {outcome}"
        warnings.add_where(kind, wild, lines, lambda row: f"{values[row]:.15g}")
        if column in _FIELD_OF:
            jobs = _replaced(jobs, "extra", _with_entry(jobs["extra"], wild, _FIELD_OF[column], values))
        tamed = pa.array(values if instead is None else np.where(wild, instead, values), jobs[column].type)
        known = to_numpy(jobs[column].is_valid()) & ~(wild & (instead is None))
        jobs = _replaced(jobs, column, pc.if_else(known, tamed, None))

    tame("cores", np.maximum(slots, thresholds.MOST_CORES_OR_GPUS), instead=slots)
    tame("gpus", thresholds.MOST_CORES_OR_GPUS, instead=0)
    for column in ("max_ram_mb", "requested_ram_mb"):
        tame(column, slots.astype(np.int64) * thresholds.LARGEST_HOST_MB)
    tame("queue_seconds", LONGEST_SECONDS)
    # A job may use every thread of its host, whatever it asked for, and its clocks may differ by some seconds.
    threads = 2 * to_numpy(jobs["cores"]) + thresholds.LARGEST_HOST_THREADS
    tame("cpu_seconds", (np.where(start > 0, end - start, 0) + thresholds.CLOCK_SLACK_SECONDS) * threads)
    return jobs


def _replaced(jobs: pa.Table, column: str, values: pa.Array) -> pa.Table:
    index = jobs.column_names.index(column)
    return jobs.set_column(index, jobs.field(index), values)


def _with_entry(extra: pa.ChunkedArray, chosen: Array, key: str, values: Array) -> pa.Array:
    rows = np.flatnonzero(chosen)
    changed = [
        [*(entries or []), (key, f"{value:.15g}")]
        for entries, value in zip(extra.take(rows).to_pylist(), values[rows], strict=True)
    ]
    order = np.arange(len(extra))
    order[rows] = len(extra) + np.arange(len(rows))
    return pa.chunked_array([*extra.chunks, pa.array(changed, extra.type)]).take(order)
