"""The additive usage of one day's jobs, by the calendar days on which they ran."""

import numpy as np
import pyarrow as pa

from vov_assets.config.settings import Settings
from vov_assets.pipeline.attempts.pieces import Pieces, measures
from vov_assets.pipeline.attempts.table import SOURCE_COLUMNS, attempt_table, link_reruns
from vov_assets.store.tables.usage import DAILY_USAGE, DIMENSIONS, MEASURES
from vov_assets.utils.arrays import to_numpy
from vov_assets.utils.days import day_at, day_bounds, each_day

DAILY_COLUMNS = (*SOURCE_COLUMNS, *DIMENSIONS)
_KEYS = ["calendar_day", *DIMENSIONS]
_SUMMED = [column.name for column in MEASURES]
_ROWS_AT_ONCE = 250_000


def daily_usage(jobs: pa.Table, settings: Settings) -> pa.Table:
    if not len(jobs):
        return DAILY_USAGE.schema.empty_table()
    attempts = attempt_table(jobs, settings.status_map, DIMENSIONS)
    attempts = link_reruns(attempts, to_numpy(attempts["job_id"]))
    start, end = to_numpy(attempts["start"]), to_numpy(attempts["end"])
    first, last = day_at(int(start.min()), settings.zone), day_at(int(end.max()), settings.zone)
    days = np.array(each_day(first, last), "datetime64[D]")
    edges = np.unique([day_bounds(day, settings.zone) for day in each_day(first, last)])
    parts = []
    for offset in range(0, len(attempts), _ROWS_AT_ONCE):
        rows = slice(offset, offset + _ROWS_AT_ONCE)
        part, pieces = attempts[rows].combine_chunks(), Pieces.cut(start[rows], end[rows], edges)
        figures = measures(part, pieces)
        figures["wait_seconds"] = (start[rows] - to_numpy(part["wait_from"]))[pieces.row] * figures["started_jobs"]
        figures["unused_ram_gb_hours"] = pa.array(figures["unused_ram_gb_hours"], mask=~figures["sized_pieces"])
        keys = {"calendar_day": days[pieces.period]} | {name: part[name].take(pieces.row) for name in DIMENSIONS}
        parts.append(_sum(pa.table(keys | {name: figures[name] for name in _SUMMED})))
    return _sum(pa.concat_tables(parts)).sort_by([(key, "ascending") for key in _KEYS])


def _sum(rows: pa.Table) -> pa.Table:
    sums = rows.group_by(_KEYS, use_threads=False).aggregate([(name, "sum") for name in _SUMMED])
    return (
        sums.select([*_KEYS, *(f"{name}_sum" for name in _SUMMED)])
        .rename_columns([*_KEYS, *_SUMMED])
        .cast(DAILY_USAGE.schema)
    )
