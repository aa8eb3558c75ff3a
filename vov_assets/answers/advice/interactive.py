"""Finds interactive jobs that were left open, holding their cores and tokens with nobody at work."""

import numpy as np
import pandas as pd

from vov_assets.answers.advice import thresholds
from vov_assets.answers.advice.finding import Finding, JudgedDays
from vov_assets.answers.advice.origins import WORK, Origins, add_by_key, hours_in_range, shares_of, whose, work_name
from vov_assets.answers.advice.topic import Conclusion
from vov_assets.farm.figures.scan import Scan, View
from vov_assets.utils.text import count, number
from vov_assets.utils.totals import Totals


class IdleInteractiveJobs:
    """A jobs file has only a job's whole CPU time, so one that worked hard and was then left is not seen."""

    def __init__(self, scan: Scan, origins: Origins) -> None:
        self._history, self._origins = scan.history, origins
        self._allowed_hours = scan.history.settings.advice.idle_hours
        self._sums = Totals()

    def add(self, view: View) -> None:
        window = view.window
        rows = np.flatnonzero(view.ending & window["started"])
        seconds, cpu_seconds = (window["end"] - window["start"])[rows], window["cpu_seconds"][rows]
        hours, cost = hours_in_range(view)[rows], view.hourly_cost[rows]
        cores = (window["cores"] * window["held_share"])[rows]
        # The first hours, and any in which it computed, are not lost.
        beyond = np.clip((seconds - cpu_seconds) / 3600 - self._allowed_hours, 0, hours)
        idle_hours = np.where(cpu_seconds < thresholds.BUSY_SHARE_OF_A_CORE * seconds, beyond, 0)
        tokens = np.bincount(window.tokens.row, window.tokens.amount, len(window))[rows]
        add_by_key(
            self._sums,
            self._origins.numbers(window)[rows],
            jobs=np.ones(len(rows)),
            with_cpu_time=cpu_seconds > 0,
            core_hours=hours * cores,
            cost=hours * cost,
            idle_jobs=idle_hours > 0,
            idle_core_hours=idle_hours * cores,
            idle_token_hours=idle_hours * tokens,
            idle_cost=idle_hours * cost,
        )

    def conclusion(self) -> Conclusion:
        table = self._origins.table(*self._sums.merged())
        interactive = table[table["is_interactive"] & ~table["is_exempt"]]
        if interactive.empty:
            gap = "Idle interactive jobs are not judged: no class or tool is named as one (`interactive` in [advice])."
            return Conclusion(gaps=[gap])
        measured = interactive[interactive.groupby(WORK)["with_cpu_time"].transform("sum") > 0]
        if measured.empty:
            return Conclusion(gaps=["Idle interactive jobs are not judged: their use is not measured (CPUTIME)."])
        findings = [
            self._finding(rows, table)
            for _, rows in measured.groupby(WORK)
            if rows["idle_jobs"].sum() >= thresholds.FEWEST_IDLE_JOBS
        ]
        return Conclusion(
            [finding for finding in findings if finding.weight >= thresholds.LEAST_FARM_SHARE],
            ["idle interactive jobs"],
        )

    def _finding(self, rows: pd.DataFrame, everything: pd.DataFrame) -> Finding:
        job_class, stand_in = rows[WORK].iloc[0]
        measure = "cost" if rows["idle_cost"].any() else "core_hours"
        action = f"Close interactive jobs in {work_name(rows)} once they have stood idle for {self._allowed_hours:g} h."
        return Finding(
            "interactive",
            stand_in or job_class,
            action,
            self._evidence(rows),
            hours=rows["idle_core_hours"].sum(),
            unit="core hours",
            days=JudgedDays.of(self._history),
            weight=rows[f"idle_{measure}"].sum() / everything[measure].sum(),
            money=rows["idle_cost"].sum() or None,
            tool=stand_in or None,
            lead_in="Worth up to",
            shares=shares_of(rows, rows["idle_core_hours"]),
            money_shares=shares_of(rows, rows["idle_cost"]),
            for_lead=lambda owner: (action, self._evidence(owner.rows_in(rows))),
        )

    def _evidence(self, rows: pd.DataFrame) -> str:
        shares = shares_of(rows, rows["idle_cost" if rows["idle_cost"].any() else "idle_core_hours"])
        allowed = f"{self._allowed_hours:g} h"
        evidence = (
            f"{rows['idle_jobs'].sum():,.0f} of {count(int(rows['jobs'].sum()), 'job')}, by {whose(shares)}, "
            f"stayed open for over {allowed} and used less than {thresholds.BUSY_SHARE_OF_A_CORE:.0%} of one core. "
            f"Only their time after the first {allowed} counts."
        )
        if token_hours := rows["idle_token_hours"].sum():
            evidence += f" In it they also held licences for {number(token_hours)} token hours."
        return evidence
