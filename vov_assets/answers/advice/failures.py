"""Finds where much of the farm goes on jobs that then fail: at a time limit, with one tool, or for one user."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd

from vov_assets.answers.advice import thresholds
from vov_assets.answers.advice.finding import Finding, JudgedDays
from vov_assets.answers.advice.origins import (
    Origins,
    add_by_key,
    core_hours_in_range,
    hours_in_range,
    name,
    shares_of,
    whose,
)
from vov_assets.answers.advice.request_use import killed_for_memory
from vov_assets.answers.advice.topic import Conclusion
from vov_assets.farm.figures.keys import NONE
from vov_assets.farm.figures.scan import Scan, View
from vov_assets.store.tables.opendc import FAILED
from vov_assets.utils.arrays import pack, unpack
from vov_assets.utils.text import count, duration, percent
from vov_assets.utils.totals import Totals

_MOST_LIMITS_NAMED = 4


class FailedWork:
    """Each failed job counts in one finding at most. Those killed for lack of memory are left to the requests."""

    def __init__(self, scan: Scan, origins: Origins) -> None:
        self._scan, self._origins = scan, origins
        self._sums, self._runs_by_step = Totals(), Totals()

    def add(self, view: View) -> None:
        window = view.window
        rows = np.flatnonzero(view.ending & window["started"] & window["outcome_known"])
        failed = ((window["outcome"] == FAILED) & ~killed_for_memory(window))[rows]
        seconds, hours = (window["end"] - window["start"])[rows], hours_in_range(view)[rows]
        nearest_step = (seconds + thresholds.RUN_STEP_SECONDS // 2) // thresholds.RUN_STEP_SECONDS
        step = np.where(seconds >= thresholds.SHORTEST_TIME_LIMIT_SECONDS, nearest_step, 0)
        core_hours, cost = core_hours_in_range(view)[rows], hours * view.hourly_cost[rows]
        add_by_key(self._runs_by_step, step, jobs=np.ones(len(rows)), failed=failed)
        add_by_key(
            self._sums,
            pack(self._origins.numbers(window)[rows], step * failed),
            jobs=np.ones(len(rows)),
            core_hours=core_hours,
            cost=cost,
            failed=failed,
            failed_core_hours=core_hours * failed,
            failed_cost=cost * failed,
        )

    def conclusion(self) -> Conclusion:
        keys, sums = self._sums.merged()
        origin, step = unpack(keys)
        table = self._origins.table(origin, {**sums, "step": step})
        if not table["core_hours"].any():
            return Conclusion(gaps=["Failed work is not judged: no job that ran has a STATUS or an EXIT."])
        # A share of the farm is one of its cost where that is known, since licences can outweigh cores.
        measure = "cost" if table["cost"].any() else "core_hours"
        table["use"], table["lost"] = (
            table[column] / table[measure].sum() for column in (measure, f"failed_{measure}")
        )
        left, findings = table[~table["is_exempt"]], []
        for search in (self._at_time_limits, self._of_tools, self._of_users, self._of_users_tools, self._of_the_rest):
            for rows, finding in list(search(left)):
                findings.append(finding)
                left = left.drop(rows.index)
        return Conclusion(findings, judged=["failed work"])

    def _at_time_limits(self, table: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, Finding]]:
        """A limit shows as a run time at which nearly all jobs fail, and far more of them than just before or after."""
        steps = np.unique(table.loc[table["step"] > 0, "step"])
        here = self._runs_by_step.at(steps)
        nearby = sum(self._runs_by_step.at(steps + offset)["failed"] for offset in thresholds.NEARBY_STEPS)
        least = np.maximum(thresholds.TIME_LIMIT_FAILURE_RATE * here["jobs"], thresholds.TIME_LIMIT_FACTOR * nearby)
        is_limit = here["failed"] >= np.maximum(least, thresholds.FEWEST_FAILED_JOBS)
        rows = table[table["step"].isin(steps[is_limit])]
        if rows["lost"].sum() >= thresholds.FAILED_SHARE_OF_FARM:
            action = "Have jobs that run into their time limit save their work, or give them longer."
            yield rows, self._finding(rows, action, _time_limits)

    def _of_tools(self, table: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, Finding]]:
        """A tool is to blame only if no one user has most of its failures."""
        for rows in _failing_groups(table, ["tool"]):
            if rows.groupby("user")["lost"].sum().max() <= rows["lost"].sum() / 2:
                tool = rows["tool"].iloc[0]
                finding = self._finding(rows, f"Find out why jobs with tool {name(tool)} fail.", _own_share)
                yield rows, replace(finding, tool=tool)

    def _of_users(self, table: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, Finding]]:
        return ((rows, self._on_a_user(rows)) for rows in _failing_groups(table, ["user"]))

    def _of_users_tools(self, table: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, Finding]]:
        return ((rows, self._on_a_user(rows)) for rows in _failing_groups(table, ["user", "tool"]))

    def _of_the_rest(self, table: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, Finding]]:
        failed, lost = table["failed"].sum(), table["lost"].sum()
        if failed >= thresholds.FEWEST_FAILED_JOBS and lost >= thresholds.FAILED_SHARE_OF_OWN_USE:
            action = "Look for a cause of failures that many users share, such as a file server or a script."
            yield table, self._finding(table, action, lambda _: "On the farm, no one user or tool stands out.")

    def _on_a_user(self, rows: pd.DataFrame) -> Finding:
        user, by_tool = rows["user"].iloc[0], rows.groupby("tool")["lost"].sum()
        tool = str(by_tool.idxmax())
        if tool == NONE or by_tool.max() < thresholds.ONE_TOOL_SHARE * by_tool.sum():
            finding = self._finding(rows, f"Ask {name(user)} why their jobs fail.", _own_share)
            return replace(finding, user=user)
        rows = rows[rows["tool"] == tool]
        action = f"Ask {name(user)} why their jobs with tool {name(tool)} fail."
        return replace(self._finding(rows, action, _own_share), user=user, tool=tool)

    def _finding(self, rows: pd.DataFrame, action: str, detail: Callable[[pd.DataFrame], str]) -> Finding:
        return Finding(
            "failures",
            None,
            action,
            self._evidence(rows, detail),
            hours=rows["failed_core_hours"].sum(),
            unit="core hours",
            days=JudgedDays.of(self._scan.history),
            weight=rows["lost"].sum(),
            money=rows["failed_cost"].sum() or None,
            lead_in="Worth up to",
            shares=shares_of(rows, rows["failed_core_hours"]),
            money_shares=shares_of(rows, rows["failed_cost"]),
            for_lead=lambda owner: (action, self._evidence(owner.rows_in(rows), detail)),
        )

    def _evidence(self, rows: pd.DataFrame, detail: Callable[[pd.DataFrame], str]) -> str:
        failed = count(int(rows["failed"].sum()), "failed job")
        if not (shares := shares_of(rows, rows["lost"])):  # Others had a price, and these had none.
            return f"{failed}, by {whose(shares_of(rows, rows['failed_core_hours']))}, held nothing that has a price."
        whole = "cost" if rows["failed_cost"].any() else "core hours"
        return (
            f"{failed}, by {whose(shares)}, took {percent(rows['lost'].sum())} of the {whole} of "
            f"{'the chosen jobs' if self._scan.where else 'all jobs on the farm'}. {detail(rows)} "
            "A job that fails may still have done its work, as a test does that finds a bug."
        )


def _large_groups(table: pd.DataFrame, keys: list[str]) -> Iterator[pd.DataFrame]:
    """Yields the groups whose failures matter to the farm."""
    sums = table.groupby(keys)[["failed", "lost"]].transform("sum")
    large = (sums["failed"] >= thresholds.FEWEST_FAILED_JOBS) & (sums["lost"] >= thresholds.FAILED_SHARE_OF_FARM)
    return (rows for _, rows in table[large & (table[keys] != NONE).all(axis="columns")].groupby(keys))


def _failing_groups(table: pd.DataFrame, keys: list[str]) -> Iterator[pd.DataFrame]:
    """Yields the large groups that also lose much of their own use."""
    for rows in _large_groups(table, keys):
        if rows["lost"].sum() >= thresholds.FAILED_SHARE_OF_OWN_USE * rows["use"].sum():
            yield rows


def _time_limits(rows: pd.DataFrame) -> str:
    by_limit = rows.groupby("step", as_index=False)[["failed", "lost"]].sum().sort_values("lost", ascending=False)
    limits = (
        f"{jobs:,.0f} after {duration(step * thresholds.RUN_STEP_SECONDS)}" for step, jobs, _ in by_limit.to_numpy()
    )
    rest = ", and the rest at others" if len(by_limit) > _MOST_LIMITS_NAMED else ""
    return f"They failed at what look like time limits: {', '.join(islice(limits, _MOST_LIMITS_NAMED))}{rest}."


def _own_share(rows: pd.DataFrame) -> str:
    return f"Failures are {percent(rows['lost'].sum() / rows['use'].sum())} of what such jobs take."
