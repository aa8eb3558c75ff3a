"""Cuts runs at the edges of calendar periods, and gives the additive figures of each piece."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from vov_assets.utils.arrays import Array, count_within, to_numpy
from vov_assets.utils.days import day_bounds


def calendar(key: str, first: date, last: date, zone: ZoneInfo) -> tuple[list[str], Array]:
    """The label of each hour, day or month from `first` to `last`, and their edges in epoch seconds."""
    starts: dict[str, int] = {}
    for day in (first + timedelta(n) for n in range((last - first).days + 1)):
        begins, ends = day_bounds(day, zone)
        if key == "hour":
            hours = range(begins, ends, 3600)
            starts |= {datetime.fromtimestamp(hour, zone).isoformat(timespec="minutes"): hour for hour in hours}
        else:
            starts.setdefault(str(day) if key == "day" else f"{day:%Y-%m}", begins)
    return list(starts), np.array([*starts.values(), day_bounds(last, zone)[1]])


@dataclass(frozen=True)
class Pieces:
    """The part of a span that lies in a period. A span's end is always in a piece, if need be one of no length."""

    row: Array
    period: Array
    start: Array
    end: Array
    has_start: Array
    has_end: Array

    @classmethod
    def cut(cls, start: Array, end: Array, edges: Array) -> "Pieces":
        first = np.maximum(np.searchsorted(edges, start, "right") - 1, 0)
        last = np.minimum(np.searchsorted(edges, end, "right") - 1, len(edges) - 2)
        counts = np.maximum(last - first + 1, 0)
        row = np.repeat(np.arange(len(start)), counts)
        period = first[row] + count_within(counts)
        start, end, opens, closes = start[row], end[row], edges[period], edges[period + 1]
        return cls(row, period, np.maximum(start, opens), np.minimum(end, closes), start >= opens, end < closes)

    @property
    def hours(self) -> Array:
        hours: Array = (self.end - self.start) / 3600
        return hours


def measures(runs: pa.Table, pieces: Pieces) -> dict[str, Array]:
    """A job that takes several rows has its `share` in each, and is `counted` in one."""

    def column(name: str, default: float | None = None) -> Array:
        present = name in runs.column_names
        return to_numpy(runs[name])[pieces.row] if present else np.full(len(pieces.row), default)

    hours, share, counted = pieces.hours, column("share", 1.0), column("counted", True)
    started, failed, cpu_seconds = column("started"), column("failed"), column("cpu_seconds")
    seconds = column("end").astype(np.int64) - column("start")
    ended, began = pieces.has_end & counted, pieces.has_start & counted & started
    core_hours, measured = column("cores") * hours, started & ~np.isnan(cpu_seconds)
    # CPU time is taken to grow evenly. A job of no length has all of it in its only piece.
    cpu_hours = cpu_seconds * share * np.where(seconds > 0, hours / np.maximum(seconds, 1), 1 / 3600)
    unused_gb = np.fmax(column("requested_ram_mb") - column("max_ram_mb"), 0) / 1024
    return {
        "jobs": ended,
        "failed_jobs": ended & failed,
        "started_jobs": began,
        "wait_seconds": column("wait") * began,
        "run_seconds": seconds * began,
        "core_hours": core_hours,
        "cpu_hours": np.where(measured, cpu_hours, 0),
        "measured_core_hours": core_hours * measured,
        "gpu_hours": column("gpus") * hours,
        "failed_core_hours": core_hours * failed,
        "unused_ram_gb_hours": unused_gb * share * hours,
    }
