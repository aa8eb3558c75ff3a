"""Finds the licences that are short or idle, and replays history to see how many tokens to own."""

import math
from collections.abc import Iterator
from datetime import date, timedelta
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from vov_assets.advice.finding import Finding
from vov_assets.analysis.scan import Scan
from vov_assets.history.history import History
from vov_assets.inventory.farm import License
from vov_assets.simulation.demand import Demand
from vov_assets.simulation.scenario import Scenario, Tokens
from vov_assets.utils.days import DayRange
from vov_assets.utils.text import count, money, number, percent, printable

if TYPE_CHECKING:
    from vov_assets.simulation.study import Study

FIGURES = ("jobs", "token_hours", "peak_tokens", "tokens_owned", "hours_at_limit", "wait_caused_hours", "wait_hours")
"""Of the frame by licence and day that findings are drawn from."""

_MARGIN, _MOST_KEPT = 1.1, 0.75
_LEAST_WAIT_PER_JOB, _LEAST_WAIT_PER_TOKEN_HOUR = 60, 0.02
_MOST_REPLAYED_DAYS, _MOST_REPLAYED_JOBS = 28, 500_000
_MORE = (0.1, 0.25, 0.5, 1, 2, 4)
_ENOUGH_SAVED = 0.75


class LicenseAdvice:
    def __init__(self, history: History, by_day: pd.DataFrame) -> None:
        self._history, self._by_day = history, by_day[by_day["day"] >= str(history.coverage.covered_from)]
        self._owned = history.inventory.on(history.last).owned_licenses

    def findings(self) -> Iterator[Finding]:
        for entry in self._owned.values():
            days = self._days_of(entry)
            if days.empty:
                continue  # The filter names other licences.
            if self._is_short(days):
                yield self._short(entry, days)
            elif self._is_idle(entry, days):
                yield self._idle(entry, days)

    def _days_of(self, entry: License) -> pd.DataFrame:
        """A shortage counts only since the tokens last changed. For the peak, all days count."""
        days = self._by_day[self._by_day["license"] == entry.name]
        changed = (days["tokens_owned"].fillna(0) != entry.tokens).to_numpy(bool)
        return days.assign(current=np.arange(len(days)) > np.flatnonzero(changed).max(initial=-1))

    @staticmethod
    def _is_short(days: pd.DataFrame) -> bool:
        caused, jobs, held = days.loc[days["current"], ["wait_caused_hours", "jobs", "token_hours"]].sum()
        return bool(caused >= max(1, _LEAST_WAIT_PER_JOB * jobs / 3600, _LEAST_WAIT_PER_TOKEN_HOUR * held))

    def _is_idle(self, entry: License, days: pd.DataFrame) -> bool:
        """Data that is missing must not pass for a licence that is not used."""
        if not (peak := days["peak_tokens"].max()) and (days["jobs"].any() or not self._by_day["token_hours"].any()):
            return False
        settled = [str(day) for day in self._history.coverage.settled_days]
        seen = self._days_seen(days)
        if seen.empty or (settled and not seen["day"].isin(settled).any()):
            return False
        return bool(math.ceil(peak * _MARGIN) <= _MOST_KEPT * entry.tokens)

    def _days_seen(self, days: pd.DataFrame) -> pd.DataFrame:
        """Those on which it was owned, and for which every queue has a file."""
        filed = [str(day) for day in self._history.coverage.filed_days]
        return days[days["day"].isin(filed) & (days["tokens_owned"].fillna(0) > 0)]

    def _idle(self, entry: License, days: pd.DataFrame) -> Finding:
        peak, days = int(days["peak_tokens"].max()), self._days_seen(days)
        recommended, name = math.ceil(peak * _MARGIN), printable(entry.name, 60)
        hours = (entry.tokens - recommended) * 24 * int(days["current"].sum())
        use = (
            f"Farm jobs never held more than {peak:,} of its {entry.tokens:,} tokens" if peak else "No farm job used it"
        )
        return Finding(
            "license",
            entry.name,
            f"Own {count(recommended, 'token')} of {name} instead of {entry.tokens:,}, if only the farm uses it.",
            f"{use} in {count(len(days), 'day')}, so no job would have waited longer."
            + " So short a time may miss a tape-out." * (len(days) < 90),
            hours=hours,
            unit="token hours",
            weight=hours / (24 * float(self._by_day["tokens_owned"].sum())),
            money=None if entry.token_hour is None else hours * entry.token_hour,
            recommended=recommended,
            current=entry.tokens,
        )

    def _short(self, entry: License, days: pd.DataFrame) -> Finding:
        days = days[days["current"]]
        caused, study = days["wait_caused_hours"].sum(), self._study
        more, saved = self._tokens_to_add(entry)
        replayed, currency = study.demand.history, self._history.settings.currency
        price = (entry.token_hour or 0) * more * (replayed.until - replayed.since) / 3600
        evidence = (
            f"Jobs waited {number(caused)} hours for it alone, and none of its {entry.tokens:,} tokens was free for "
            f"{percent(days['hours_at_limit'].sum() / 24 / len(days))} of the time. In a replay of {replayed.days}, "
            f"{more:,} more save {number(saved)} hours of waiting"
            + (f" and cost {money(price, currency)}." if price else ".")
        )
        if not study.agrees:
            evidence += " That replay disagrees with history, so take it as rough."
        return Finding(
            "license",
            entry.name,
            f"Own {entry.tokens + more:,} tokens of {printable(entry.name, 60)} instead of {entry.tokens:,}.",
            evidence,
            hours=saved,
            unit="hours of waiting",
            weight=saved / (study.history.total("wait_seconds") + study.history.run_seconds or 1) * 3600,
            recommended=entry.tokens + more,
            current=entry.tokens,
            saves=False,
        )

    def _tokens_to_add(self, entry: License) -> tuple[int, float]:
        """The first step that saves most of the waiting that any number could, and the hours that it saves."""

        def saved(*steps: int) -> list[float]:
            outcomes = self._study.run([Scenario({entry.name: Tokens(step, relative=True)}) for step in steps])
            return [max(float(np.nan_to_num(self._study.saved_hours(outcome))), 0) for outcome in outcomes]

        steps = sorted({math.ceil(entry.tokens * share) for share in _MORE})
        possible, hours = saved(10**9, steps[0])
        while hours < _ENOUGH_SAVED * possible and len(steps) > 1:
            steps = steps[1:]
            (hours,) = saved(steps[0])
        return steps[0], hours

    @cached_property
    def _study(self) -> "Study":
        """Of the days in which the short licences caused the most waiting; as many as replay quickly."""
        from vov_assets.simulation.study import Study, replayable  # Late, as Numba is slow to load.

        history = replayable(self._history)[0]
        frames = [days[days["current"]] for days in map(self._days_of, self._owned.values()) if self._is_short(days)]
        labels = [str(day) for day in history.coverage.days]
        caused = pd.concat(frames).groupby("day")["wait_caused_hours"].sum().reindex(labels, fill_value=0)
        jobs_per_day = self._by_day["jobs"].sum() / len(self._history.coverage.days)
        length = int(min(len(labels), _MOST_REPLAYED_DAYS, max(_MOST_REPLAYED_JOBS // max(jobs_per_day, 1), 1)))
        first = date.fromisoformat(labels[int(np.convolve(caused, np.ones(length), "valid").argmax())])
        return Study(Demand(Scan(history.within(DayRange(first, first + timedelta(length - 1))))))
