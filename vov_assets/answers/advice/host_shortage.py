"""Finds the types of host that are too few, by the waiting for cores and memory of the jobs that then ran on them."""

from collections import Counter
from datetime import date, timedelta

import pandas as pd

from vov_assets.answers.advice import thresholds
from vov_assets.answers.advice.counts import Counts
from vov_assets.answers.advice.finding import Finding, JudgedDays, Submitter
from vov_assets.answers.advice.origins import hours_in_range, name, shares_of
from vov_assets.answers.advice.topic import Conclusion
from vov_assets.farm.figures.breakdown import Breakdown
from vov_assets.farm.figures.keys import NONE
from vov_assets.farm.figures.scan import Scan, View
from vov_assets.farm.history.history import History
from vov_assets.utils.text import duration, number, percent

_WAITS = ("wait_hours", "wait_cores_hours", "wait_memory_hours", "wait_several_hours", "wait_other_hours")


class HostShortage:
    def __init__(self, scan: Scan, counts: Counts) -> None:
        self._scan, self._history, self._counts = scan, scan.history, counts
        self._grown = _last_growth(scan.history)
        keys = ["host_type", "day"] if self._grown else ["host_type"]
        self._by_type = Breakdown(scan, keys, ["utilization"])
        self._by_user = Breakdown(scan, [*keys, *Submitter._fields], ["jobs", *_WAITS])
        self._run_hours, self._knows_waits = 0.0, False

    def add(self, view: View) -> None:
        if self._history.inventory.hosts:
            self._by_type.add(view)
            self._by_user.add(view)
            self._run_hours += hours_in_range(view)[view.ending].sum()
            self._knows_waits |= bool((view.ending & view.window["started"] & view.window["wait_known"]).any())

    def conclusion(self) -> Conclusion:
        if not self._history.inventory.hosts:
            return Conclusion(
                gaps=["Whether there are enough hosts is not judged: that needs a host list (host_list)."]
            )
        if not self._knows_waits:
            return Conclusion(gaps=["Whether there are enough hosts is not judged: no job ran whose wait is known."])
        table = self._by_user.frame()
        table["for_room"] = table["wait_cores_hours"].fillna(0) + table["wait_memory_hours"].fillna(0)
        conclusion = Conclusion(judged=["waiting for hosts"])
        table["host_type"] = table["host_type"].replace(NONE, self._likeliest_type(table))
        for host_type in sorted(self._history.inventory.on(self._history.last).host_counts):
            everything = self._since_growth(table, host_type)
            rows = everything[everything["host_type"] == host_type]
            hours, jobs = rows["for_room"].sum(), rows["jobs"].sum()
            # A short wait for each job matters only where it is much of the farm's waiting.
            is_main_cause = hours >= thresholds.MAIN_CAUSE_SHARE * everything["wait_hours"].sum()
            if _is_much(hours, jobs, thresholds.SHORT_WAIT_SECONDS if is_main_cause else thresholds.LONG_WAIT_SECONDS):
                conclusion.findings.append(self._counts.for_shortage(self._finding(host_type, rows, everything)))
        for column, cause in (
            ("wait_several_hours", "in which jobs lacked both a licence and a host"),
            ("wait_other_hours", "that no shortage explains, such as holds and limits"),
        ):
            if _is_much(hours := table[column].sum(), table["jobs"].sum(), thresholds.SHORT_WAIT_SECONDS):
                share = percent(hours / table["wait_hours"].sum())
                conclusion.gaps.append(f"No finding is about the {share} of the waiting {cause}.")
        return conclusion

    def _since_growth(self, table: pd.DataFrame, host_type: str) -> pd.DataFrame:
        """A shortage that a purchase has ended is none."""
        return table[table["day"] >= str(self._grown[host_type])] if host_type in self._grown else table

    def _likeliest_type(self, table: pd.DataFrame) -> str:
        """Guesses what jobs with no host waited for: the type that the others did most, or else the commonest."""
        by_type = table[table["host_type"] != NONE].groupby("host_type")["for_room"].sum()
        if by_type.any():
            return str(by_type.idxmax())
        return Counter(host.type for host in self._history.inventory.hosts).most_common(1)[0][0]

    def _finding(self, host_type: str, rows: pd.DataFrame, everything: pd.DataFrame) -> Finding:
        hours, for_memory = rows["for_room"].sum(), rows["wait_memory_hours"].sum()
        lacking = "memory" if for_memory > hours / 2 else "cores"
        evidence = (
            f"Their jobs waited {duration(hours * 3600 / max(rows['jobs'].sum(), 1))} each for room, "
            f"mostly for {lacking}. That is {percent(hours / everything['wait_hours'].sum())} of all "
            f"{number(everything['wait_hours'].sum())} hours of waiting."
        )
        used = self._since_growth(self._by_type.frame(), host_type)
        utilization = used.loc[used["host_type"] == host_type, "utilization"].astype(float).mean()
        if not self._scan.where and pd.notna(utilization):
            evidence += f" Their cores were {percent(utilization)} in use."
            if lacking == "cores" and utilization < thresholds.BUSY_UTILIZATION:
                evidence += " So they are short only at peaks, and moving work to quiet hours may do as well."
        return Finding(
            "hosts",
            host_type,
            f"Jobs wait for {lacking} on hosts of type {name(host_type)}.",
            evidence,
            hours=hours,
            unit="hours of waiting",
            days=JudgedDays.of(self._history, self._grown.get(host_type, date.min)),
            weight=hours / (everything["wait_hours"].sum() + self._run_hours),
            current=self._history.inventory.on(self._history.last).host_counts[host_type],
            lead_in="Worth up to",
            shares=shares_of(rows, rows["for_room"]),
        )


def _last_growth(history: History) -> dict[str, date]:
    """Gives the last day on which a type of host got more cores, for those that did within the history."""

    def cores_on(day: date) -> Counter[str]:
        cores = Counter[str]()
        for host in history.inventory.on(day).hosts.values():
            cores[host.type] += host.size.cores
        return cores

    days = (day for day in history.inventory.changes() if history.coverage.covered_from < day <= history.last)
    return {host_type: day for day in days for host_type in cores_on(day) - cores_on(day - timedelta(1))}


def _is_much(waiting_hours: float, jobs: float, seconds_per_job: int) -> bool:
    return bool(waiting_hours >= max(thresholds.LEAST_WAIT_HOURS, seconds_per_job * jobs / 3600))
