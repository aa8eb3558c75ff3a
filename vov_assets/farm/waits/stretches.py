"""Joins the moments of each wait into *stretches* with one cause, which are the rows of `wait_causes`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vov_assets.farm.history.window import Window
from vov_assets.farm.waits.verdict import Verdict
from vov_assets.store.tables.waits import ROW_CAUSES
from vov_assets.utils.arrays import (
    Array,
    PerStretch,
    differs_from_previous,
    encode,
    epoch_seconds,
    factorize_lists,
    matches,
    pack,
    stable_order,
    to_numpy,
    unpack,
)

COLUMNS = ("begin_time", "end_time", "cause", "licenses", "on_hold", "attempt")
"""Those of `wait_causes` that are not copied from the attempt."""

LICENSE_CODE, SEVERAL_CODE, OTHER_CODE, LIMIT_CODE = map(ROW_CAUSES.index, ("license", "several", "other", "limit"))


def as_rows(verdict: Verdict, window: Window) -> pa.Table:
    """Makes the COLUMNS for a window, whose attempts are numbered as in its fixed window."""
    moments, cause, on_hold = verdict.moments, verdict.causes(), verdict.on_hold
    names = window.tokens.names if len(verdict.short_moment) else []
    rank = np.argsort(np.argsort(names))
    named = np.isin(cause[verdict.short_moment], (LICENSE_CODE, SEVERAL_CODE))
    short_moment, short_rank = unpack(np.unique(pack(verdict.short_moment, rank[verdict.short_license])[named]))

    alike = (moments.row, cause, on_hold, factorize_lists(short_moment, short_rank, len(moments)))
    begins = np.logical_or.reduce([differs_from_previous(values) for values in alike])
    first, last = np.flatnonzero(begins), np.flatnonzero(np.roll(begins, -1))
    stretch, short = matches(first, short_moment, len(moments))
    offsets = np.searchsorted(stretch, np.arange(len(first) + 1)).astype(np.int32)
    times = (pa.array(time * 1000, pa.timestamp("ms", "UTC")) for time in (moments.begin[first], moments.end[last]))
    columns = (
        *times,
        pa.DictionaryArray.from_arrays(cause[first].astype(np.int32), ROW_CAUSES),
        pa.ListArray.from_arrays(offsets, pa.array(sorted(names), pa.string()).take(short_rank[short])),
        on_hold[first],
        window.fixed_row[moments.row[first]],
    )
    return pa.table(dict(zip(COLUMNS, columns, strict=True)))


def joined(parts: Sequence[pa.Table]) -> pa.Table:
    """Puts the rows of a fixed window's parts, which come oldest first, in order of attempt and time."""
    rows = pa.concat_tables(parts)
    return rows.take(stable_order(to_numpy(rows["attempt"]))) if len(parts) > 1 else rows


@dataclass(frozen=True)
class Stretches:
    """The stretches that lie in one window, cut to it, in order of attempt and time."""

    row: PerStretch
    """Among the window's attempts."""
    begin: PerStretch
    end: PerStretch
    cause: PerStretch
    """An index into ROW_CAUSES."""
    on_hold: PerStretch
    short_stretch: Array
    short_license: Array
    """Pairs of a stretch, in ascending order, and a licence that was short: an index into the window's tokens."""

    @classmethod
    def within(cls, window: Window, rows: pa.Table) -> Self:
        """Takes the COLUMNS for the whole fixed window."""
        begin, end = (epoch_seconds(rows[name]).clip(window.opens, window.closes) for name in COLUMNS[:2])
        if not (inside := begin < end).all():
            rows, begin, end = rows.filter(inside), begin[inside], end[inside]
        row = np.zeros(len(window.fixed.attempts), np.int64)
        row[window.fixed_row] = np.arange(len(window))
        licenses = rows["licenses"].combine_chunks()
        short = licenses.flatten()
        return cls(
            row[to_numpy(rows["attempt"])],
            begin,
            end,
            _codes(rows["cause"], ROW_CAUSES),
            to_numpy(rows["on_hold"]),
            to_numpy(pc.list_parent_indices(licenses)),
            _codes(short, window.tokens.names if len(short) else []),
        )

    @property
    def seconds(self) -> PerStretch:
        seconds: PerStretch = self.end - self.begin
        return seconds


def _codes(texts: pa.Array | pa.ChunkedArray, names: Sequence[str]) -> Array:
    codes, distinct = encode(texts)
    places = {name: place for place, name in enumerate(names)}
    recoded: Array = np.array([places.get(text or "", -1) for text in distinct], np.int64)[codes]
    return recoded
