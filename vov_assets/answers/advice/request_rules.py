"""The rules by which a request is cut or raised. Each judges jobs that are alike: of one class and size of request."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import NamedTuple

import pandas as pd

from vov_assets.answers.advice import thresholds
from vov_assets.answers.advice.finding import Finding, JudgedDays
from vov_assets.answers.advice.origins import name, shares_of, whose, work_name
from vov_assets.answers.advice.request_use import CORES, MEMORY, RequestUse
from vov_assets.farm.figures.scan import Scan
from vov_assets.farm.replay.requests import RequestChange
from vov_assets.utils.text import count, percent, some


@dataclass(frozen=True)
class Scope:
    """Narrows a class to one tool, one user, or both."""

    tool: str | None = None
    user: str | None = None


@dataclass(frozen=True)
class RequestAdvice:
    finding: Finding
    change: RequestChange | None


class _Advice(NamedTuple):
    action: str
    amount: int | None = None
    change: RequestChange | None = None
    remark: str = ""
    """Follows the evidence."""


class Rule(ABC):
    """Judges rows of `RequestUse.table`."""

    def __init__(self, use: RequestUse, scan: Scan) -> None:
        self._use, self._resource, self._scan = use, use.resource, scan
        self._margin, self._farm_hours = scan.history.settings.advice.margin_percent / 100, use.farm_hours or 1
        self._least_hours = thresholds.LEAST_FARM_SHARE * self._farm_hours

    @abstractmethod
    def promise(self, sums: pd.DataFrame) -> "pd.Series[float]":
        """Sifts many groups at once: gives the most hours that each one's finding can be worth, or NaN for none."""

    @abstractmethod
    def advise(self, rows: pd.DataFrame, scope: Scope) -> RequestAdvice | None:
        """Judges one group that has passed the sieve."""

    @abstractmethod
    def _evidence(self, rows: pd.DataFrame) -> str:
        """Says what was seen of these jobs, which may be only one project's part of a group."""

    def _finding(
        self,
        rows: pd.DataFrame,
        scope: Scope,
        amounts: "pd.Series[float]",
        costs: "pd.Series[float]",
        advice: _Advice,
        spared: pd.DataFrame | None = None,
    ) -> Finding:
        """Makes a finding on so many hours of the resource, and their cost, for each row."""
        job_class, stand_in = rows.iloc[0][["job_class", "stand_in"]]
        left_alone = rows[:0] if spared is None else spared

        def words(rows: pd.DataFrame, left_alone: pd.DataFrame) -> tuple[str, str]:
            jobs, users = count(int(rows["jobs"].sum()), "job"), whose(shares_of(rows, amounts.loc[rows.index]))
            action, evidence = advice.action, f"It covers {jobs}, by {users}. {self._evidence(rows)}{advice.remark}"
            if len(left_alone):
                pairs = left_alone[["user", "tool"]].drop_duplicates().to_numpy()
                names = (f"{name(user)} with tool {name(tool)}" for user, tool in pairs)
                action += f" Leave those of {some(names, 3)} as they are."
                evidence += " Of those to be left, none was measured to a good end."
            return action, evidence

        by_request = rows.groupby("most_asked")["jobs"].sum()
        return Finding(
            self._resource.kind,
            stand_in or job_class,
            *words(rows, left_alone),
            hours=amounts.sum() / self._resource.per_unit,
            unit=self._resource.unit,
            days=JudgedDays.of(self._scan.history),
            weight=amounts.sum() / self._farm_hours,
            money=costs.sum() if rows["priced_hours"].any() else None,
            recommended=advice.amount,
            current=int(by_request.index[int(by_request.argmax())]),
            tool=stand_in or scope.tool,
            user=scope.user,
            shares=shares_of(rows, amounts),
            money_shares=shares_of(rows, costs),
            for_lead=lambda owner: words(owner.rows_in(rows), owner.rows_in(left_alone)),
        )

    def _whom(self, rows: pd.DataFrame, scope: Scope) -> str:
        jobs = "the chosen jobs" if self._scan.where else "the jobs"
        if scope.user:
            jobs += f" of {name(scope.user)}"
        if scope.tool:
            jobs += f" with tool {name(scope.tool)}"
        return f"{work_name(rows)}, for {jobs} that now ask for {self._asked(rows)}"

    def _asked(self, rows: pd.DataFrame) -> str:
        least, most = (self._resource.text(amount) for amount in (rows["least_asked"].min(), rows["most_asked"].max()))
        return most if least == most else f"{least.removesuffix(' cores')} to {most}"

    def _measured(self, rows: pd.DataFrame) -> str:
        if not rows["known"].any():
            return "None of them was measured in a run that shows its need, so this goes by like jobs."
        text, what = self._resource.text, "peak" if self._resource is MEMORY else "mean use"
        usual, largest = text(self._use.usual_use(rows)), text(rows["largest_use"].max())
        measured = f"Of {count(int(rows['known'].sum()), 'measured job')}, the {what} is at most"
        return f"{measured} {largest}." if usual == largest else f"{measured} {usual} in 99 %, and {largest} in all."

    def _change(self, rows: pd.DataFrame, amount: int, is_cut: bool) -> RequestChange:
        origins = frozenset(zip(rows["job_class"], rows["tool"], rows["user"], strict=True))
        least, most = int(rows["least_asked"].min()), int(rows["most_asked"].max())
        return RequestChange(self._resource.column, origins, least, most, amount, is_cut)

    def _raise(self, rows: pd.DataFrame, scope: Scope, needed: float, wanted: float) -> _Advice:
        """Recommends what is `wanted`, as far as a host can give it."""
        text, largest_host = self._resource.text, rows["largest_host"].min()
        amount, remark = self._resource.rounded_up(wanted), ""
        if amount > largest_host:
            amount, remark = int(largest_host), " The largest listed host allows no more margin."
            if needed > largest_host or amount <= rows["least_asked"].min():
                action = f"Split the work, or find larger hosts, in {self._whom(rows, scope)}."
                return _Advice(action, remark=f" No listed host is that large: the largest has {text(amount)}.")
        # Some of the jobs may be unable to use any host but the one that they ran on, so a replay stops at its size.
        change = self._change(rows, int(min(amount, rows["smallest_host"].min())), is_cut=False)
        return _Advice(f"Ask for at least {text(amount)} in {self._whom(rows, scope)}.", amount, change, remark)


class Killed(Rule):
    """Jobs die at the memory that they ask for, so what they need is unknown."""

    def promise(self, sums: pd.DataFrame) -> "pd.Series[float]":
        enough = (self._resource.tolerated_share * sums["jobs"]).clip(lower=thresholds.FEWEST_DEATHS)
        # Without an exit code to tell, jobs must fail far more often when they reach their request than otherwise.
        otherwise = (sums["failed"] - sums["died"]) / (sums["jobs"] - sums["at_request"]).clip(lower=1)
        deadly = (
            sums["died"]
            >= (thresholds.DEATH_RATE_FACTOR * otherwise).clip(*thresholds.DEATH_RATE_BOUNDS) * sums["at_request"]
        )
        dying = (sums["killed_for_memory"] >= enough) | ((sums["died"] >= enough) & deadly)
        # Where jobs go beyond their request and live, the request is no limit.
        return sums["died_core_hours"].where(dying & (sums["lived_beyond"] < sums["died"]))

    def advise(self, rows: pd.DataFrame, scope: Scope) -> RequestAdvice:
        asked = rows.loc[rows["died"] > 0, "most_asked"].max()
        needed = max(asked + 1, self._use.enough(rows))
        wanted = max(thresholds.RAISE_AFTER_DEATHS_FACTOR * asked, needed * (1 + self._margin))
        advice = self._raise(rows, scope, needed, wanted)
        finding = replace(
            self._finding(rows, scope, rows["died_core_hours"], rows["died_cost"], advice),
            hours=rows["died_core_hours"].sum(),
            unit="core hours",
            weight=(rows["asked_hours"] * rows["died"] / rows["jobs"]).sum() / self._farm_hours,
            money=rows["died_cost"].sum() or None,
        )
        return RequestAdvice(finding, advice.change)

    def _evidence(self, rows: pd.DataFrame) -> str:
        died = rows["died"].sum()
        return (
            f"{died:,.0f} of them ({percent(died / rows['jobs'].sum())}) died on reaching their request. "
            "No run shows how much those need, so look again after the change."
        )


class TooLittle(Rule):
    """Jobs use more than they ask for."""

    def promise(self, sums: pd.DataFrame) -> "pd.Series[float]":
        applies = (sums["known"] >= thresholds.FEWEST_MEASURED_JOBS) & (
            sums["over"] > self._resource.tolerated_share * sums["measured"]
        )
        return (
            sums["beyond_hours"].where(applies & (sums["beyond_hours"] > self._least_hours)) / self._resource.per_unit
        )

    def advise(self, rows: pd.DataFrame, scope: Scope) -> RequestAdvice:
        needed = self._use.enough(rows)
        advice = self._raise(rows, scope, needed, needed * (1 + self._margin) if self._resource is MEMORY else needed)
        finding = self._finding(rows, scope, rows["beyond_hours"], rows["beyond_cost"], advice)
        return RequestAdvice(replace(finding, lead_in="Use beyond the request comes to"), advice.change)

    def _evidence(self, rows: pd.DataFrame) -> str:
        over = percent(rows["over"].sum() / rows["measured"].sum())
        return f"{self._measured(rows)} {over} go well beyond their request, and crowd other jobs."


class TooMuch(Rule):
    """Jobs ask for far more than any of them uses."""

    def can_judge(self, sums: pd.DataFrame) -> "pd.Series[bool]":
        """Tells the groups whose known runs stand for all of their jobs."""
        known = (sums["known"] >= thresholds.FEWEST_MEASURED_JOBS) & (
            sums["known_hours"] >= thresholds.LEAST_MEASURED_SHARE_OF_HOURS * sums["telling_hours"]
        )
        if self._resource is CORES:
            return known & (sums["known_hours"] >= thresholds.LEAST_MEASURED_SHARE_OF_ALL * sums["hours"])
        # Too few cores slow a job, but too little memory kills it. Those that did not end well may be the large ones.
        jobs = sums["jobs"] - sums["brief"]
        unseen = sums["unseen"] + sums["killed"]
        return (
            known
            & (sums["known"] >= thresholds.LEAST_MEASURED_SHARE_OF_ALL * jobs)
            & (unseen <= thresholds.MOST_UNSEEN_SHARE * jobs)
        )

    def promise(self, sums: pd.DataFrame) -> "pd.Series[float]":
        saved = sums["asked_hours"] - sums["largest_use"] * sums["hours"]
        is_worth_it = saved > (thresholds.LEAST_CUT_SHARE * sums["asked_hours"]).clip(lower=self._least_hours)
        return saved.where(self.can_judge(sums) & is_worth_it) / self._resource.per_unit

    def advise(self, rows: pd.DataFrame, scope: Scope) -> RequestAdvice | None:
        resource = self._resource
        if resource is CORES and rows["is_interactive"].any():
            return None  # People work in bursts, of which a mean says nothing.
        unseen = rows[rows["unseen"] > 0] if resource is MEMORY else rows[:0]
        everything, rows = rows, rows.drop(unseen.index)
        # Never below the largest seen: the rare job that needs it all would be killed.
        on_the_largest = self._margin * thresholds.MARGIN_SHARE_ON_THE_LARGEST if resource is MEMORY else 0
        amount = resource.rounded_up(
            max(self._use.usual_use(rows) * (1 + self._margin), everything["largest_use"].max() * (1 + on_the_largest))
        )
        excess = (rows["asked_hours"] / rows["hours"] - amount).clip(lower=0).fillna(0)
        saved = excess * rows["hours"]
        if saved.sum() <= max(thresholds.LEAST_CUT_SHARE * rows["asked_hours"].sum(), self._least_hours):
            return None
        action = f"Ask for at most {resource.text(amount)} in {self._whom(rows, scope)}."
        advice = _Advice(action, amount, self._change(rows, amount, is_cut=True))
        finding = self._finding(rows, scope, saved, excess * rows["cost_per_unit"], advice, spared=unseen)
        return RequestAdvice(finding, advice.change)

    def _evidence(self, rows: pd.DataFrame) -> str:
        bursts = " A mean hides bursts, so try it on a few jobs first." if self._resource is CORES else ""
        return self._measured(rows) + bursts
