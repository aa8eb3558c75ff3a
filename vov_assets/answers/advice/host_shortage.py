"""Finds the types of host that are too few, by the waiting for cores and memory of the jobs that then ran on them."""

import math
from collections import Counter
from dataclasses import replace

import pandas as pd

from vov_assets.answers.advice import thresholds
from vov_assets.answers.advice.finding import Finding, JudgedDays
from vov_assets.answers.advice.origins import hours_in_range, name, shares_of
from vov_assets.answers.advice.sizing import Sizing
from vov_assets.answers.advice.topic import Conclusion
from vov_assets.farm.figures.breakdown import Breakdown
from vov_assets.farm.figures.keys import NONE
from vov_assets.farm.figures.scan import Scan, View
from vov_assets.farm.replay.scenario import Scenario
from vov_assets.utils.text import duration, number, percent

_WAITS = ("wait_hours", "wait_cores_hours", "wait_memory_hours", "wait_several_hours", "wait_other_hours")


class HostShortage:
    def __init__(self, scan: Scan, sizing: Sizing) -> None:
        self._scan, self._history, self._sizing = scan, scan.history, sizing
        self._by_day = Breakdown(scan, ["day"], ["jobs", "wait_cores_hours", "wait_memory_hours"])
        self._by_type = Breakdown(scan, ["host_type"], ["utilization"])
        self._by_user = Breakdown(scan, ["host_type", "user", "project"], ["jobs", *_WAITS])
        self._run_hours, self._knows_waits = 0.0, False

    def add(self, view: View) -> None:
        if self._history.inventory.hosts:
            self._by_day.add(view)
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
        for host_type, rows in table.groupby(table["host_type"].replace(NONE, self._likeliest_type(table))):
            hours, jobs = rows["for_room"].sum(), rows["jobs"].sum()
            # A short wait for each job matters only where it is much of the farm's waiting.
            is_main_cause = hours >= thresholds.MAIN_CAUSE_SHARE * table["wait_hours"].sum()
            if _is_much(hours, jobs, thresholds.SHORT_WAIT_SECONDS if is_main_cause else thresholds.LONG_WAIT_SECONDS):
                conclusion.findings.append(self._sized(self._finding(str(host_type), rows, table)))
        for column, cause in (
            ("wait_several_hours", "in which jobs lacked both a licence and a host"),
            ("wait_other_hours", "that no shortage explains, such as holds and limits"),
        ):
            if _is_much(hours := table[column].sum(), table["jobs"].sum(), thresholds.SHORT_WAIT_SECONDS):
                share = percent(hours / table["wait_hours"].sum())
                conclusion.gaps.append(f"No finding is about the {share} of the waiting {cause}.")
        return conclusion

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
        utilization = self._by_type.frame().set_index("host_type")["utilization"].astype(float).get(host_type, math.nan)
        if not self._scan.where and pd.notna(utilization):
            evidence += f" Their cores were {percent(utilization)} in use."
            if lacking == "cores" and utilization < thresholds.BUSY_UTILIZATION:
                evidence += " So they are short only at peaks, and moving work to quiet hours may do as well."
        return Finding(
            "hosts",
            host_type,
            f"Add hosts of type {name(host_type)}, or free {lacking} on them.",
            evidence,
            hours=hours,
            unit="hours of waiting",
            days=JudgedDays.of(self._history),
            weight=hours / (everything["wait_hours"].sum() + self._run_hours),
            current=self._history.inventory.on(self._history.last).host_counts[host_type],
            lead_in="Worth up to",
            shares=shares_of(rows, rows["for_room"]),
        )

    def _sized(self, finding: Finding) -> Finding:
        """Says by a replay how many to add. A part of the jobs, or a type that is gone, gives no such number."""
        host_type, owned = finding.subject, finding.current
        if self._scan.where or not host_type or not owned:
            return finding
        days = self._by_day.frame().set_index("day")
        days = days.assign(hours=days["wait_cores_hours"] + days["wait_memory_hours"])[["jobs", "hours"]]
        if len((farm := self._history.inventory.on(self._history.last)).hosts) == 1:  # It stands for a whole cluster.
            owned, what = farm.cores, "cores"
            added = self._sizing.addition(owned, lambda more: Scenario(scale=1 + more.number / farm.cores), days)
        else:
            what = f"hosts of type {name(host_type)}"
            added = self._sizing.addition(owned, lambda more: Scenario(hosts={host_type: more}), days)
        if not added:
            return replace(finding, doubt="In a replay, more of these hosts alone save no waiting.")
        return replace(
            finding,
            action=f"Own {owned + added.more:,} {what} instead of {owned:,}.",
            evidence=finding.evidence + added.price(self._history.settings.currency),
            hours=added.saved_hours,
            hours_range=added.hours_range,
            days=added.days,
            weight=added.weight,
            current=owned,
            recommended=owned + added.more,
            lead_in="A replay saves",
            doubt=added.doubt,
        )


def _is_much(waiting_hours: float, jobs: float, seconds_per_job: int) -> bool:
    return bool(waiting_hours >= max(thresholds.LEAST_WAIT_HOURS, seconds_per_job * jobs / 3600))
