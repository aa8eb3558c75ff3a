"""Gathers, in a pass over a history, the token hours that the licence servers' logs show off the farm."""

from collections import Counter
from collections.abc import Collection

import numpy as np
import pandas as pd

from vov_assets.answers.bill.charges import NOT_YET, TOKENS, Kind, as_charges, joined, summed
from vov_assets.farm.figures.scan import Scan, View
from vov_assets.farm.history.log_doubts import LogDoubts
from vov_assets.farm.history.server_use import LoggedUse
from vov_assets.sources.lists.farm import License
from vov_assets.utils.arrays import Array


class OutsideUse:
    """Counts only the `known_days`: on any other, the checkouts of the farm's own jobs would look like outside use."""

    def __init__(self, scan: Scan, known_days: Collection[str]) -> None:
        self._days = np.array([str(day) for day in scan.history.coverage.days], object)
        self._lengths = dict(zip(self._days, np.diff(scan.periods.edges).tolist(), strict=True))
        self._is_known = np.isin(self._days, list(known_days))
        self._parts: list[pd.DataFrame] = []
        self.doubts = LogDoubts()
        self._logged_seconds: Counter[tuple[str, str]] = Counter()

    def add(self, view: View) -> None:
        window = view.window
        if window.closes <= view.since or not window.server:
            return
        self.doubts.add(window)
        for name, use in window.server.off_farm.items():
            entry = window.farm.licenses.get(name)
            if not entry or (entry.pool and entry.token_hour is None):  # Nobody pays for it, or its pool does.
                continue
            hours, logged = self._by_day(view, use)
            self._logged_seconds.update({(self._days[day], name): int(logged[day]) for day in np.flatnonzero(logged)})
            self._charge(hours, entry, kind=Kind.OUTSIDE.value)
            awaited, _ = self._by_day(view, window.server.of_unfiled_jobs[name])
            self._charge(awaited, entry, kind=Kind.IDLE.value, filed=NOT_YET)

    def _by_day(self, view: View, use: LoggedUse) -> tuple[Array, Array]:
        """Gives the token hours of each known day, and the seconds of any day that are logged."""
        pieces = view.cut(use.times[:-1], use.times[1:])
        tokens = use.tokens[pieces.row]
        seconds = pieces.seconds(use.times[:-1], use.times[1:])
        seconds = np.where(np.isnan(tokens), 0, seconds)
        hours = np.bincount(pieces.period, np.nan_to_num(tokens) * seconds / 3600, len(self._days))
        return hours * self._is_known, np.bincount(pieces.period, seconds, len(self._days))

    def _charge(self, hours: Array, entry: License, **labels: str) -> None:
        if hours.any():
            described = {"item": TOKENS, "license": entry.name, "rate": entry.token_hour, **labels}
            self._parts.append(as_charges(day=self._days[hours > 0], hours=hours[hours > 0], **described))

    def charges(self) -> pd.DataFrame:
        return summed(joined(self._parts))

    def covered(self) -> dict[tuple[str, str], float]:
        """Gives the share that the logs cover of each day and licence."""
        return {key: seconds / self._lengths[key[0]] for key, seconds in self._logged_seconds.items()}
