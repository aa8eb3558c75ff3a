"""Judges whether each licence is short or idle."""

import difflib
import math
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from datetime import date

import pandas as pd

from vov_assets.answers.advice import thresholds
from vov_assets.answers.advice.counts import Counts
from vov_assets.answers.advice.finding import Finding, JudgedDays, Submitter
from vov_assets.answers.advice.topic import Conclusion
from vov_assets.farm.history.history import History
from vov_assets.sources.lists.farm import License
from vov_assets.utils.sorting import sorted_names
from vov_assets.utils.text import count, duration, number, percent, printable, some

FIGURES = (
    *("jobs", "token_hours", "peak_tokens", "tokens_owned", "hours_at_limit", "server_peak_tokens", "denials"),
    *("wait_caused_hours", "wait_hours", "wait_other_hours", "wait_limit_hours", "outside_token_hours", "queued_hours"),
)
"""Of the frame by licence and day that findings are drawn from. It also has `needed_tokens`, which is of all days."""


class LicenseAdvice:
    def __init__(
        self,
        history: History,
        by_day: pd.DataFrame,
        owned_since: Mapping[str, date],
        strange_terms: Collection[str],
        overrun: Collection[str],
        counts: Counts,
    ) -> None:
        """`strange_terms` are the words in the jobs' resources, and the licences, that no list explains.

        Of the licences that are `overrun`, the logs show more out than are owned.
        """
        self._history, self._by_day = history, by_day[by_day["day"] >= str(history.coverage.covered_from)]
        self._strange_terms, self._overrun, self._counts = strange_terms, overrun, counts
        self._owned_since = owned_since

    def conclusion(self, who_waited: Callable[[str], Mapping[Submitter, float]]) -> Conclusion:
        conclusion, little_used = Conclusion(), []
        for entry in self._history.inventory.on(self._history.last).owned_licenses.values():
            days = self._days_of(entry)
            if days.empty:
                continue  # The filter names other licences.
            if self._is_short(days):
                conclusion.findings.append(self._short(entry, days[days["current"]], who_waited(entry.name)))
            elif days.loc[days["current"], "queued_hours"].sum() >= thresholds.LEAST_WAIT_HOURS:
                conclusion.findings.append(self._queued_for(entry, days[days["current"]]))
            elif entry.name in self._overrun:
                conclusion.gaps.append(
                    f"Whether {printable(entry.name, 60)} is idle is not judged: its peak is unknown."
                )
            elif self._looks_idle(entry, days):
                if reason := self._reason_to_keep(entry, days):
                    conclusion.gaps.append(f"Whether {printable(entry.name, 60)} is idle is not judged: {reason}.")
                elif isinstance(found := self._idle(entry, days), Finding):
                    conclusion.findings.append(found)
                else:
                    conclusion.gaps.append(found)
            elif entry.tokens > 1 and 0 < (share := self._share_used(days)) < thresholds.LITTLE_USED_SHARE:
                little_used.append(
                    f"{printable(entry.name, 60)} ({percent(share)} used, peak {_peak(days):,}, owned {entry.tokens:,})"
                )
        if little_used and not self._counts.plan:
            conclusion.gaps.append(
                "Whether fewer tokens would do is not judged where the known use is low but the peak is high: "
                f"{some(little_used)}. A plan weighs their cost against waiting: {self._counts.command}."
            )
        return conclusion

    def _days_of(self, entry: License) -> pd.DataFrame:
        """A shortage counts only since the tokens last changed. For the peak, all days count."""
        days = self._by_day[self._by_day["license"] == entry.name]
        return days.assign(current=days["day"] >= str(self._owned_since[entry.name]))

    @staticmethod
    def _is_short(days: pd.DataFrame) -> bool:
        caused, jobs, held = days.loc[days["current"], ["wait_caused_hours", "jobs", "token_hours"]].sum()
        return bool(
            caused
            >= max(
                thresholds.LEAST_WAIT_HOURS,
                thresholds.SHORTAGE_SECONDS_PER_JOB * jobs / 3600,
                thresholds.SHORTAGE_HOURS_PER_TOKEN_HOUR * held,
            )
        )

    def _looks_idle(self, entry: License, days: pd.DataFrame) -> bool:
        """Data that is missing must not pass for a licence that is not used."""
        if not (peak := _peak(days)) and (days["jobs"].any() or not self._by_day["token_hours"].any()):
            return False
        settled = [str(day) for day in self._history.coverage.settled_days]
        seen = self._days_seen(days)
        if seen.empty or (settled and not seen["day"].isin(settled).any()):
            return False
        return _with_margin(peak) <= thresholds.IDLE_SHARE_OF_TOKENS * entry.tokens

    def _share_used(self, days: pd.DataFrame) -> float:
        """Returns the known use as a share of the token hours owned, on the complete days. With none, it is NaN."""
        seen = self._days_seen(days)
        complete = seen[seen["day"].isin(map(str, self._history.coverage.settled_days))]
        used, owned = complete[["token_hours", "outside_token_hours"]].sum().sum(), 24 * complete["tokens_owned"].sum()
        return float(used / owned) if owned else math.nan

    def _reason_to_keep(self, entry: License, days: pd.DataFrame) -> str | None:
        """Finds what would make a low peak say nothing about the tokens that are needed."""
        totals, is_logged = days[days["current"]].sum(numeric_only=True), _is_logged(self._days_seen(days))
        seconds = totals[["wait_hours", "wait_other_hours", "wait_limit_hours"]] * 3600 / max(totals["jobs"], 1)
        unexplained = 0 if is_logged else seconds["wait_other_hours"] - seconds["wait_limit_hours"]
        if totals["wait_hours"] >= thresholds.LEAST_WAIT_HOURS and (
            seconds["wait_hours"] > thresholds.QUEUE_SECONDS or unexplained > thresholds.UNEXPLAINED_QUEUE_SECONDS
        ):
            return f"its jobs queue, for {duration(seconds['wait_hours'])} each, so they may want more than they got"
        if turned_away := _turned_away(days[days["current"]]):
            return f"{turned_away}, though tokens were free. {_WHY_REFUSED}" if is_logged else turned_away
        if not is_logged and (terms := terms_that_may_be(entry, self._strange_terms, is_used=bool(_peak(days)))):
            return f"jobs ask for {some(map(printable, terms), 4)}, which may be it. If so, add that to its aliases"
        # On a day with no more tokens than the peak, jobs may have wanted more.
        if (seen := int((self._days_seen(days)["tokens_owned"] > _peak(days)).sum())) < thresholds.FEWEST_IDLE_DAYS:
            return f"that takes {thresholds.FEWEST_IDLE_DAYS} days with spare tokens, as {seen} may be a holiday"
        return None

    def _days_seen(self, days: pd.DataFrame) -> pd.DataFrame:
        """Returns those on which it was owned, and for which every queue has a file."""
        filed = [str(day) for day in self._history.coverage.filed_days]
        return days[days["day"].isin(filed) & (days["tokens_owned"].fillna(0) > 0)]

    def _idle(self, entry: License, days: pd.DataFrame) -> Finding | str:
        """Gives a finding, or a note on why its tokens are kept all the same."""
        peak, days = _peak(days), self._days_seen(days)
        is_logged = _is_logged(days)
        if is_logged and peak > days["server_peak_tokens"].max():
            use = f"At most {peak:,} of its {entry.tokens:,} tokens were reserved by jobs or may have been out at once"
        elif is_logged:
            use = f"By the licence server's log, at most {peak:,} of its {entry.tokens:,} tokens were out at once"
        else:
            use = (
                f"Jobs never held more than {peak:,} of its {entry.tokens:,} tokens" if peak else "No farm job used it"
            )
        evidence = f"{use} in {count(len(days), 'day')}, up to {days['day'].max()}."
        if len(days) < thresholds.SHORT_HISTORY_DAYS:
            evidence += " So short a time may miss a tape-out."
        doubt = (None if _is_logged(days, "denials") else _NO_DENIALS) if is_logged else _NO_LOG
        return self._counts.for_idle(entry, _with_margin(peak), evidence, doubt)

    def _short(self, entry: License, days: pd.DataFrame, shares: Mapping[Submitter, float]) -> Finding:
        hours = days["wait_caused_hours"].sum()
        evidence = f"Jobs waited {number(hours)} hours for it alone in {count(len(days), 'day')}"
        peak, full = int(days["peak_tokens"].max()), days["hours_at_limit"].sum() / 24 / len(days)
        if not full:
            evidence += f", and never got more than {peak:,} of its {entry.tokens:,} tokens"
        elif not days["outside_token_hours"].sum():
            evidence += f", and held all of its {entry.tokens:,} tokens for {percent(full)} of the time"
        if outside := days["outside_token_hours"].sum():
            evidence += (
                f". Users outside the farm had {percent(outside / (outside + days['token_hours'].sum()))} of its use."
            )
        else:
            evidence += "." if full else ": others seem to use the rest."
        if turned_away := _turned_away(days):
            evidence += f" Besides, {turned_away}."
        action = f"Jobs wait for {printable(entry.name, 60)}."
        judged = JudgedDays.of(self._history, self._owned_since[entry.name])
        return self._counts.for_shortage(replace(self._waiting(entry, action, evidence, hours, judged), shares=shares))

    def _queued_for(self, entry: License, days: pd.DataFrame) -> Finding:
        """No jobs file has these waits, so they are no project's."""
        name, hours, logged = printable(entry.name, 60), days["queued_hours"].sum(), days.dropna(subset="queued_hours")
        first, last = map(date.fromisoformat, (logged["day"].min(), logged["day"].max()))
        evidence = f"In {count(len(logged), 'day')}, {_turned_away(days)}."
        judged = JudgedDays.of(self._history, first, last)
        finding = self._waiting(entry, f"Requests queue for {name} at the licence server.", evidence, hours, judged)
        if days["server_peak_tokens"].isna().all() or _peak(days) >= entry.tokens:
            return self._counts.for_shortage(finding)
        evidence += f" At most {_peak(days):,} of its {entry.tokens:,} tokens were out. {_WHY_REFUSED}."
        return replace(finding, action=f"Find out why requests queue for {name}.", evidence=evidence)

    def _waiting(self, entry: License, action: str, evidence: str, hours: float, days: JudgedDays) -> Finding:
        all_hours = self._by_day[["wait_hours", "token_hours", "outside_token_hours", "queued_hours"]].sum().sum()
        return Finding(
            "license",
            entry.name,
            action,
            evidence,
            hours=hours,
            unit="hours of waiting",
            days=days,
            weight=hours / all_hours,
            current=entry.tokens,
            lead_in="Worth up to",
        )


_NO_LOG = "No log of the licence server (license_logs) covers these days, so use outside the farm is unknown."
_NO_DENIALS = "The logs do not say whether requests for it were refused on these days."
_WHY_REFUSED = "Look for RESERVE and MAX in the server's options file, and for a server that only some users reach"


def _turned_away(days: pd.DataFrame) -> str:
    """Words what the licence server refused or queued, if anything."""
    denials, hours = int(days["denials"].sum()), days["queued_hours"].sum()
    refused = [f"refused it {count(denials, 'time')}"] if denials else []
    queued = [f"kept requests for it queued for {duration(hours * 3600)}"] if hours else []
    return f"the licence server {' and '.join(refused + queued)}" if denials or hours else ""


def _peak(days: pd.DataFrame) -> int:
    return int(days[["peak_tokens", "server_peak_tokens", "needed_tokens"]].astype(float).fillna(0).to_numpy().max())


def _with_margin(peak: int) -> int:
    """Rounds up what is left once the error of floating point is gone.

    >>> _with_margin(50), _with_margin(51)
    (55, 57)
    """
    return math.ceil(round(peak * thresholds.PEAK_MARGIN_FACTOR, 6))


def _is_logged(days: pd.DataFrame, figure: str = "server_peak_tokens") -> bool:
    return bool(days[figure].notna().mean() >= thresholds.LOGGED_SHARE)


def terms_that_may_be(entry: License, terms: Collection[str], is_used: bool) -> list[str]:
    """Finds the terms whose name is like the licence's. For one that seems unused, any that is counted may be it.

    >>> terms_that_may_be(License("rtlsim", 9), ["linux", "rtlsim_pro#1", "wan:spice#2"], is_used=True)
    ['rtlsim_pro#1']
    """
    names = [name.lower().rpartition(":")[2] for name in (entry.name, *entry.aliases)]

    def is_like(term: str) -> bool:
        word = re.split("[#/]", term.lower().rpartition(":")[2])[0]
        return any(name in word or (len(word) > 2 and word in name) for name in names) or bool(
            difflib.get_close_matches(word, names, cutoff=thresholds.NAME_LIKENESS)
        )

    return sorted_names(term for term in terms if is_like(term) or (not is_used and re.search("[#:]", term)))
