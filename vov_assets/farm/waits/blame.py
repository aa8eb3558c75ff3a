"""Adds up the stretches of waiting by cause, as figures and lists of jobs show them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from vov_assets.farm.history.window import Window
from vov_assets.farm.waits.stretches import LICENSE_CODE, Stretches
from vov_assets.store.tables.waits import ROW_CAUSES
from vov_assets.utils.arrays import Array, count_within, matches, pack
from vov_assets.utils.totals import Totals

LIMIT = "limit"
CAUSES = tuple(cause for cause in ROW_CAUSES if cause != LIMIT)
"""They add up to the wait. In figures, the time at a LIMIT is a part of `other`."""


@dataclass(frozen=True)
class Blame:
    """The causes of some spans of waiting."""

    seconds: dict[str, Array]
    """For each span: by cause, and under LIMIT."""
    span: Array
    license: Array
    blocked_seconds: Array
    """A span, in ascending order and maybe repeated, with a licence that was short while a host had room."""

    @classmethod
    def of(cls, stretches: Stretches, row: Array, begin: Array, end: Array) -> Self:
        """Adds up the waits of these attempts between these times, which lie in the window."""
        waiting, keys = np.flatnonzero(begin < end), pack(stretches.row, stretches.begin)
        first = np.searchsorted(keys, pack(row[waiting], begin[waiting]), "right") - 1
        counts = np.searchsorted(keys, pack(row[waiting], end[waiting]), "left") - first
        span, stretch = np.repeat(waiting, counts), np.repeat(first, counts) + count_within(counts)
        seconds = np.minimum(stretches.end[stretch], end[span]) - np.maximum(stretches.begin[stretch], begin[span])

        cause = stretches.cause[stretch]
        table = np.bincount(cause * len(row) + span, seconds, len(ROW_CAUSES) * len(row)).astype(np.int64)
        by_cause = dict(zip(ROW_CAUSES, table.reshape(len(ROW_CAUSES), len(row)), strict=True))
        by_cause["other"] += by_cause[LIMIT]

        blocked = np.flatnonzero(cause == LICENSE_CODE)
        position, short = matches(stretch[blocked], stretches.short_stretch, len(keys))
        return cls(by_cause, span[blocked[position]], stretches.short_license[short], seconds[blocked[position]])


class WholeWaits:
    """Follows waits back from window to window, until each is whole."""

    def __init__(self) -> None:
        self._open: Totals | None = None

    def settle(self, window: Window, rows: Array, seconds: dict[str, Array]) -> dict[str, Array]:
        """Takes the seconds of the same attempts in each of their windows. Returns the sums of those that arrive."""
        if self._open:
            later = self._open.at(window["serial"][rows])
            seconds = {name: values + later[name] for name, values in seconds.items()}
        arriving, self._open = window.arriving[rows], Totals()
        self._open.add(window["serial"][rows[~arriving]], **{name: seconds[name][~arriving] for name in seconds})
        return {name: values[arriving] for name, values in seconds.items()}
