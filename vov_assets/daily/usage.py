"""The additive usage of one day's jobs, by the calendar days on which they ran."""

from datetime import datetime

import numpy as np
import pyarrow as pa

from vov_assets.analysis.pieces import Pieces, calendar, measures
from vov_assets.config.settings import Settings
from vov_assets.model.runs import AMOUNT_COLUMNS, SOURCE_COLUMNS, runs_of, settle_waits
from vov_assets.tables.usage import DAILY_USAGE, DIMENSIONS, MEASURES
from vov_assets.utils.arrays import to_numpy

DAILY_COLUMNS = (*SOURCE_COLUMNS, *AMOUNT_COLUMNS, *DIMENSIONS)
_KEYS = ["calendar_day", *DIMENSIONS]
_SUMMED = [column.name for column in MEASURES]
_ROWS_AT_ONCE = 250_000


def daily_usage(jobs: pa.Table, settings: Settings) -> pa.Table:
    if not len(jobs):
        return DAILY_USAGE.schema.empty_table()
    runs = settle_waits(runs_of(jobs, (*AMOUNT_COLUMNS, *DIMENSIONS), settings.status_map))
    start, end = to_numpy(runs["start"]), to_numpy(runs["end"])
    first, last = (datetime.fromtimestamp(int(time), settings.zone).date() for time in (start.min(), end.max()))
    days, edges = calendar("day", first, last, settings.zone)
    parts = []
    for offset in range(0, len(runs), _ROWS_AT_ONCE):
        rows = slice(offset, offset + _ROWS_AT_ONCE)
        part, pieces = runs[rows].combine_chunks(), Pieces.cut(start[rows], end[rows], edges)
        figures = measures(part, pieces)
        keys = {name: part[name].take(pieces.row) for name in DIMENSIONS}
        calendar_day = np.array(days, "datetime64[D]")[pieces.period]
        parts.append(_sum(pa.table({"calendar_day": calendar_day, **keys, **{n: figures[n] for n in _SUMMED}})))
    return _sum(pa.concat_tables(parts)).sort_by([(key, "ascending") for key in _KEYS])


def _sum(rows: pa.Table) -> pa.Table:
    sums = rows.group_by(_KEYS, use_threads=False).aggregate([(name, "sum") for name in _SUMMED])
    return (
        sums.select([*_KEYS, *(f"{name}_sum" for name in _SUMMED)])
        .rename_columns([*_KEYS, *_SUMMED])
        .cast(DAILY_USAGE.schema)
    )
