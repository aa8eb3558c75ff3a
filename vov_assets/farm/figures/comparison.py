"""Puts figures beside those of the period before, and gives the change only between like and like."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd

from vov_assets.farm.figures.breakdown import Breakdown
from vov_assets.farm.figures.keys import CALENDAR_KEYS, needs_hours
from vov_assets.farm.figures.registry import rule_for
from vov_assets.farm.figures.rows import RowIndex
from vov_assets.farm.figures.rules import Sum
from vov_assets.farm.figures.scan import Scan, View
from vov_assets.farm.history.history import History
from vov_assets.utils.days import ONE_DAY, DayRange, period_before
from vov_assets.utils.errors import SettingsError
from vov_assets.utils.sorting import sorted_names
from vov_assets.utils.text import some

COMPARED = ("jobs", "core_hours", "cost", "utilization", "wait_hours", "token_hours")
_MOST_MISSING = 0.1  # Of a period's days. The server writes no file on a day on which no job ends.


class _Use(NamedTuple):
    """What jobs used in one window, in words, with and without a price."""

    opens: int
    closes: int
    priced: set[str]
    unpriced: set[str]


class _PriceWatch:
    """Notices what has a price at some times and none at others, which would show as a change in cost."""

    def __init__(self, history: History) -> None:
        inventory = history.inventory
        self._may_change = inventory.has_prices and bool(inventory.changes())
        self._uses: list[_Use] = []

    def add(self, view: View) -> None:
        if self._may_change:
            self._uses.append(_Use(view.window.opens, view.window.closes, view.priced, view.unpriced))

    def partly_priced(self, since: float = -np.inf, until: float = np.inf) -> set[str]:
        uses = [use for use in self._uses if use.opens < until and use.closes > since]
        return {name for use in uses for name in use.priced} & {name for use in uses for name in use.unpriced}


class Comparison:
    """Adds NAME_before and NAME_change, a share of the former, to some breakdowns. It observes the same scan as they.

    Under a key of the calendar, each row is compared with the one before. Else the range is compared with the period
    before, for which one more pass serves all breakdowns. What was there only before gets a row too.
    """

    def __init__(self, scan: Scan, breakdowns: Sequence[Breakdown]) -> None:
        if any(len(_calendar_keys(breakdown)) > 1 for breakdown in breakdowns):
            raise SettingsError(f"--compare takes one of the keys {', '.join(CALENDAR_KEYS)}, not several")
        self._scan, self._breakdowns = scan, breakdowns
        self._prices = _PriceWatch(scan.history)
        self.notes: list[str] = []
        """What `frames` compared, or why it could not."""
        self.days: DayRange | None = None
        self.days_before: DayRange | None = None
        """The two periods, once `frames` has found that the files cover both."""

    def add(self, view: View) -> None:
        self._prices.add(view)

    def frames(self) -> list[pd.DataFrame]:
        """Gives each breakdown's frame with the added columns."""
        of_range = [breakdown for breakdown in self._breakdowns if not _calendar_keys(breakdown)]
        found = dict(zip(of_range, self._against_period_before(of_range), strict=True)) if of_range else {}
        return [found[each] if each in found else self._against_rows_before(each) for each in self._breakdowns]

    def _against_period_before(self, breakdowns: Sequence[Breakdown]) -> list[pd.DataFrame]:
        history = self._scan.history
        if not (periods := self._periods()):
            return [_with_changes(frame, frame, frame[[]]) for frame in (each.frame() for each in breakdowns)]
        settled, earlier = periods
        befores = self._gather(earlier, breakdowns)
        frames = [each.frame(also=_in_use(before)) for each, before in zip(breakdowns, befores, strict=True)]
        nows = frames if settled is history else self._gather(settled, breakdowns)
        if partly := self._prices.partly_priced(until=settled.until):
            self._note_prices(partly)
            befores = [before.drop(columns="cost", errors="ignore") for before in befores]
        return [
            _with_changes(frame, _beside(frame, now, each.keys), _beside(frame, before, each.keys))
            for each, frame, now, before in zip(breakdowns, frames, nows, befores, strict=True)
        ]

    def _periods(self) -> tuple[History, History] | None:
        """Finds the range less its provisional days, and the period before that, if the files cover both."""
        history = self._scan.history
        last = min(history.last, history.coverage.provisional_from - ONE_DAY)
        if last < history.first:
            self.notes.append("No change is given, as all these days still lack jobs.")
            return None
        days, before = DayRange(history.first, last), DayRange(*period_before(history.first, last))
        if before.first and history.first_file <= before.first:
            settled, earlier = history if last == history.last else history.within(days), history.within(before)
            if _is_covered(settled) and _is_covered(earlier):
                self.days, self.days_before = days, before
                part = f"The change is that of {days}, as later days still lack jobs. " if last < history.last else ""
                self.notes += [f"{part}The period before is {before}."]
                self.notes += [f"Before: {note}" for note in earlier.coverage.notes]
                return settled, earlier
        self.notes.append(f"The files do not cover both these days and {before}, the period before.")
        return None

    def _gather(self, history: History, breakdowns: Sequence[Breakdown]) -> list[pd.DataFrame]:
        scan = Scan(history, self._scan.where, hourly=any(needs_hours(each.keys) for each in breakdowns))
        others = [Breakdown(scan, each.keys, {*COMPARED} & {*each.figures}) for each in breakdowns]
        scan.run([*others, self._prices])
        return [other.frame() for other in others]

    def _against_rows_before(self, breakdown: Breakdown) -> pd.DataFrame:
        (key,) = _calendar_keys(breakdown)
        self.notes.append(f"Each {key} is compared with the one before, if the range and the files cover both whole.")
        rows, edges = RowIndex(self._scan, [key]), self._scan.periods.edges
        labels, whole = [label for (label,) in rows.times], _whole(rows, key)
        pairs = [index for index in range(len(labels) - 1) if whole[index] and whole[index + 1]]
        following = {labels[index]: labels[index + 1] for index in pairs}
        moved = breakdown.frame()
        moved = moved[moved[key].isin(following)]
        moved = moved.assign(**{key: moved[key].map(following).astype(object)})
        frame = breakdown.frame(also=_in_use(moved))
        before = _beside(frame, moved, breakdown.keys).where(frame[key].isin(following.values()))
        if "cost" in before:
            begins = edges[np.searchsorted(rows.time_of_period, np.arange(len(labels) + 1))]
            partly = {labels[i + 1]: self._prices.partly_priced(begins[i], begins[i + 2]) for i in pairs}
            before["cost"] = before["cost"].mask(frame[key].isin([label for label in partly if partly[label]]))
            self._note_prices({name for names in partly.values() for name in names})
        return _with_changes(frame, frame, before)

    def _note_prices(self, partly: set[str]) -> None:
        if partly:
            self.notes.append(
                f"Cost is not compared where this had a price on only some days: {some(sorted_names(partly))}."
            )


def _calendar_keys(breakdown: Breakdown) -> list[str]:
    return [key for key in breakdown.keys if key in CALENDAR_KEYS]


def _is_covered(history: History) -> bool:
    """Tells whether few enough days lack their file. A gap would show a change that never was."""
    days = history.coverage.days
    return len(set(days) - history.coverage.filed_days) <= _MOST_MISSING * len(days)


def _in_use(frame: pd.DataFrame) -> pd.DataFrame:
    return frame[(frame.filter(COMPARED).fillna(0) > 0).any(axis="columns")]


def _beside(frame: pd.DataFrame, other: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """Finds, for each row of `frame`, the compared figures in `other`. Names that are not there used nothing."""
    other = other.filter([*keys, *COMPARED])
    if not keys:
        return other
    found = frame[list(keys)].merge(other, "left", list(keys), indicator=True)
    additive = [name for name in COMPARED if name in other and (name == "cost" or isinstance(rule_for(name), Sum))]
    found.loc[found["_merge"] == "left_only", [name for name in additive if other.empty or other[name].count()]] = 0
    return found.filter(COMPARED)


def _with_changes(frame: pd.DataFrame, now: pd.DataFrame, before: pd.DataFrame) -> pd.DataFrame:
    """Adds the columns. A figure that `before` lacks has no change."""
    before = before.reindex(columns=[name for name in COMPARED if name in frame]).astype(float)
    for name in before.columns:
        change = now[name].astype(float) / before[name].where(before[name] > 0) - 1
        frame = frame.assign(**{f"{name}_before": before[name], f"{name}_change": change})
    return frame.astype({"jobs_before": "Int64"}) if "jobs" in frame else frame


def _whole(rows: RowIndex, key: str) -> list[bool]:
    """Tells for each time whether all its days are in the range and settled."""
    history = rows.scan.history
    settled = [history.midnight(day) for day in history.coverage.settled_days]
    midnights = np.array([history.midnight(day) for day in history.coverage.days])
    day = midnights[np.searchsorted(midnights, rows.scan.periods.edges[:-1], "right") - 1]
    whole: list[bool] = (rows.seconds(~np.isin(day, settled)) == 0).tolist()

    def begins(day: date) -> bool:
        return {"week": day.weekday() == 0, "month": day.day == 1}.get(key, True)

    whole[0] &= begins(history.first)
    whole[-1] &= begins(history.last + ONE_DAY)
    return whole
