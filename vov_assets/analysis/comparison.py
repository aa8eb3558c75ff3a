"""Puts figures beside those of the period before."""

from datetime import date

import numpy as np
import pandas as pd

from vov_assets.analysis.figures import Tally
from vov_assets.analysis.keys import CALENDAR_KEYS, Where
from vov_assets.analysis.rows import Rows
from vov_assets.analysis.scan import Scan
from vov_assets.history.history import History
from vov_assets.utils.days import DayRange, period_before
from vov_assets.utils.errors import SettingsError

COMPARED = ("jobs", "core_hours", "cost", "utilization", "wait_hours", "token_hours")
_ADDITIVE = ("jobs", "core_hours", "wait_hours", "token_hours")
_MOST_MISSING = 0.1  # Of a period's days. The server writes no file on a day on which no job ends.


def history_before(history: History) -> History | None:
    """None unless the files cover both periods, as a gap would show a change that never was."""
    first, last = period_before(history.first, history.last)
    if history.first_file > first:
        return None
    before = history.within(DayRange(first, last))
    for coverage in (before.coverage, history.coverage):
        if len(set(coverage.days) - coverage.filed_days) > _MOST_MISSING * len(coverage.days):
            return None
    return before


def tally_of(history: History, keys: list[str], where: Where) -> pd.DataFrame:
    scan = Scan(history, where, hourly="hour_of_week" in keys)
    scan.run([tally := Tally(scan, keys, COMPARED)])
    frame = tally.frame()
    return frame if history.inventory.priced_from <= history.first else frame.assign(cost=np.nan)


def compared(frame: pd.DataFrame, scan: Scan, keys: list[str]) -> tuple[pd.DataFrame, list[str]]:
    """Adds NAME_before and NAME_change, which is a share of the former. Also returns the notes on them."""
    names = [name for name in COMPARED if name in frame]
    if calendar_keys := [key for key in keys if key in CALENDAR_KEYS]:
        before, notes = (
            _rows_before(frame[[*keys, *names]], scan, keys, calendar_keys),
            [f"Each {calendar_keys[0]} is compared with the one before, if the range and the files cover both whole."],
        )
    elif earlier := history_before(scan.history):
        before = _beside(frame, tally_of(earlier, keys, scan.where), keys)
        notes = [f"The period before is {earlier.days}.", *(f"Before: {note}" for note in earlier.coverage.notes)]
    else:
        first, last = period_before(scan.history.first, scan.history.last)
        before, notes = (
            pd.DataFrame(np.nan, frame.index, names),
            [f"The files do not cover both these days and {first} to {last}, the period before."],
        )
    for name in names:
        now, then = frame[name].astype(float), before[name].astype(float)
        frame = frame.assign(**{f"{name}_before": then, f"{name}_change": now / then.where(then > 0) - 1})
    return frame.astype({"jobs_before": "Int64"} if "jobs" in names else {}), notes


def _beside(frame: pd.DataFrame, before: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """For each row of `frame`, that of `before`. Names that were not there used nothing."""
    if not keys:
        return before
    found = frame[keys].merge(before, "left", keys, indicator=True)
    nothing = [name for name in (*_ADDITIVE, "cost") if name in before and (before.empty or before[name].notna().any())]
    found.loc[found["_merge"] == "left_only", nothing] = 0
    return found


def _rows_before(frame: pd.DataFrame, scan: Scan, keys: list[str], calendar_keys: list[str]) -> pd.DataFrame:
    if len(calendar_keys) > 1:
        raise SettingsError(f"--compare takes one of the keys {', '.join(CALENDAR_KEYS)}, not several")
    key, rows = calendar_keys[0], Rows(scan, calendar_keys)
    labels, whole = [label for (label,) in rows.times], _whole(rows, key)
    following = {labels[i]: labels[i + 1] for i in range(len(labels) - 1) if whole[i] and whole[i + 1]}
    moved = frame[frame[key].isin(following)]
    if "cost" in frame:
        unpriced = rows.scan.periods.edges[:-1] < scan.history.midnight(
            max(scan.history.inventory.priced_from, scan.history.first)
        )
        moved = moved.assign(cost=moved["cost"].mask(moved[key].isin(np.array(labels)[rows.seconds(unpriced) > 0])))
    before = _beside(frame, moved.assign(**{key: moved[key].map(following).astype(object)}), keys)
    return before.where(frame[key].isin(following.values()))


def _whole(rows: Rows, key: str) -> list[bool]:
    """For each time: whether all its days are in the range and settled."""
    history = rows.scan.history
    settled = [history.midnight(day) for day in history.coverage.settled_days]
    midnights = np.array([history.midnight(day) for day in history.coverage.days])
    day = midnights[np.searchsorted(midnights, rows.scan.periods.edges[:-1], "right") - 1]
    whole: list[bool] = (rows.seconds(~np.isin(day, settled)) == 0).tolist()

    def begins(day: date) -> bool:
        return {"week": day.weekday() == 0, "month": day.day == 1}.get(key, True)

    whole[0] &= begins(history.first)
    whole[-1] &= begins(date.fromordinal(history.last.toordinal() + 1))
    return whole
