"""Gives a change where the files do not reach back to the period before: the latest days against a week earlier."""

from collections.abc import Sequence
from datetime import timedelta

import pandas as pd

from vov_assets.farm.history.history import History
from vov_assets.utils.days import as_ranges

_WEEK = timedelta(7)


class WeekOnWeek:
    """Sets up to seven of the latest complete days against the same weekdays of the week before."""

    def __init__(self, history: History) -> None:
        settled = history.coverage.settled_days
        self.days = [day for day in settled[-7:] if day - _WEEK in settled and day > settled[-1] - _WEEK]
        changes = history.inventory.changes()
        same_prices = not (self.days and any(self.days[0] - _WEEK < day <= self.days[-1] for day in changes))
        self._figures = ["core_hours", "cost"] if same_prices else ["core_hours"]

    def __str__(self) -> str:
        return f"in {' and '.join(as_ranges(self.days))}, against a week earlier"

    @property
    def days_before(self) -> str:
        return " and ".join(as_ranges(day - _WEEK for day in self.days))

    def with_changes(self, frame: pd.DataFrame, by_day: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
        """Fills the columns NAME_change of a frame by at most one key, from one by that key and `day`."""

        def sums(back: timedelta) -> pd.DataFrame:
            days = by_day[by_day["day"].isin([str(day - back) for day in self.days])]
            if not keys:
                return days[self._figures].sum().to_frame().T
            found = days.groupby(keys[0])[self._figures].sum()
            return found.reindex(frame[keys[0]], fill_value=0).set_index(frame.index)

        now, before = sums(timedelta(0)), sums(_WEEK)
        change = now / before.where(before > 0) - 1
        return frame.assign(**{f"{name}_change": change[name] for name in self._figures})
