"""Finds the jobs that ask for far more or less memory or cores than they use.

Like is judged with like: the jobs of one class that ask for about as much. Where the trouble is that of one tool or
user, or where only their jobs can be judged, the finding is for them alone.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from vov_assets.answers.advice import origins, thresholds
from vov_assets.answers.advice.origins import WORK, Origins, work_name
from vov_assets.answers.advice.request_rules import Killed, RequestAdvice, Rule, Scope, TooLittle, TooMuch
from vov_assets.answers.advice.request_use import CORES, MEMORY, RequestUse
from vov_assets.answers.advice.topic import Conclusion
from vov_assets.farm.figures.keys import NONE
from vov_assets.farm.figures.scan import Scan, View
from vov_assets.farm.replay.scenario import Scenario
from vov_assets.utils.arrays import Array
from vov_assets.utils.text import count, percent, some

REQUEST_COLUMNS = (*origins.COLUMNS, "exit_code", "exec_host", "dp_hosts", "distributed")
"""Of the jobs table, for a history whose requests are judged."""

_ALIKE = [*WORK, "size"]

_Groupings = dict[tuple[str, ...], Array]
"""By the columns that narrow a class and size: the number of each row's group, or -1 where it has no such name."""


class Requests:
    def __init__(self, scan: Scan, shared_origins: Origins | None = None) -> None:
        self._scan = scan
        shared_origins = shared_origins or Origins(scan.history.settings.advice)
        self._uses = [RequestUse(resource, shared_origins) for resource in (MEMORY, CORES)]

    def add(self, view: View) -> None:
        for use in self._uses:
            use.add(view)

    def conclusion(self) -> Conclusion:
        conclusion = Conclusion([advice.finding for advice in self._advice])
        for use, table in self._tables.items():
            self._account_for(use, table, conclusion)
        if spread := max(use.spread_jobs for use in self._uses):
            conclusion.gaps.append(
                f"The requests of {count(spread, 'job')} on several hosts are not judged, "
                "as their measured use may be that of one host."
            )
        return conclusion

    def scenario(self) -> Scenario:
        """Gives the what-if in which jobs ask for what is recommended."""
        return Scenario(requests=[advice.change for advice in self._advice if advice.change])

    @cached_property
    def _tables(self) -> dict[RequestUse, pd.DataFrame]:
        return {use: _with_unseen(use.table()) for use in self._uses}

    @cached_property
    def _advice(self) -> list[RequestAdvice]:
        """Asks the rules in turn, each on the jobs that no earlier one covers. So no job in want gets a cut."""
        found = []
        for use, table in self._tables.items():
            left, groupings = table[~table["is_exempt"]], _groupings(table)
            for rule in (Killed, TooLittle, TooMuch) if use.resource is MEMORY else (TooLittle, TooMuch):
                covered = list(_apply(rule(use, self._scan), left, groupings))
                found += [advice for advice, _ in covered]
                left = left.drop([row for _, rows in covered for row in rows])
        return found

    def _account_for(self, use: RequestUse, table: pd.DataFrame, conclusion: Conclusion) -> None:
        what = "memory requests" if use.resource is MEMORY else "core requests"
        if not table["asked_hours"].any():
            conclusion.gaps.append(f"{what.capitalize()} are not judged: no job that ran on one host made one.")
        elif not table["measured"].any():
            field = "MAXRAM" if use.resource is MEMORY else "CPUTIME"
            conclusion.gaps.append(f"{what.capitalize()} are not judged: no job's use is measured ({field}).")
        else:
            rows = table[~table["is_exempt"]]
            sums = rows.groupby(_ALIKE).sum(numeric_only=True)
            judged = TooMuch(use, self._scan).can_judge(sums)
            unknown = sums.loc[~judged, "asked_hours"].groupby(WORK).sum().sort_values(ascending=False)
            if judged.any():
                conclusion.judged.append(what)
            if (share := unknown.sum() / use.farm_hours) >= thresholds.UNJUDGED_SHARE_NOTED:
                works = unknown.index.to_frame()
                conclusion.gaps.append(
                    f"{percent(share)} of the {use.resource.unit} cannot be judged as a whole, in "
                    f"{some((work_name(works.iloc[[n]]) for n in range(len(works))), 4)}. That takes "
                    f"{thresholds.FEWEST_MEASURED_JOBS} measured jobs of one size, and few that were killed, crashed "
                    "or went unmeasured."
                )
            if (share := use.unasked_hours / use.farm_hours) >= thresholds.UNJUDGED_SHARE_NOTED:
                conclusion.gaps.append(
                    f"{percent(share)} of the {use.resource.unit} are not judged, as their jobs made no request."
                )


def _with_unseen(table: pd.DataFrame) -> pd.DataFrame:
    """Counts the jobs whose like, of the same class, size, tool and user, was never measured in a telling run."""
    like = table.groupby([*_ALIKE, "tool", "user"])[["jobs", "known", "telling_hours"]].transform("sum")
    is_known_tool = table.groupby([*_ALIKE, "tool"])["known"].transform("sum") > 0
    # Among many users, some have had only an everyday failure or two. That does not set their jobs apart.
    is_mishap = is_known_tool & (like["telling_hours"] == 0) & (like["jobs"] <= thresholds.MOST_MISHAP_JOBS)
    return table.assign(unseen=(table["jobs"] - table["brief"]).where((like["known"] == 0) & ~is_mishap, 0))


@dataclass
class _Candidate:
    """Some rows of a table that a rule may have advice for. Judging them is slow, so it is put off until needed."""

    rule: Rule
    table: pd.DataFrame
    rows: frozenset[int]
    scope: Scope
    promise: float

    @cached_property
    def advice(self) -> RequestAdvice | None:
        return self.rule.advise(self.table.loc[sorted(self.rows)], self.scope)

    def is_worth(self, hours: float) -> bool:
        return self.promise >= hours and self.advice is not None and self.advice.finding.hours >= hours


def _apply(rule: Rule, table: pd.DataFrame, groupings: _Groupings) -> Iterator[tuple[RequestAdvice, frozenset[int]]]:
    """Yields advice with its rows, covering no job twice. A part of the jobs that has most of the worth wins."""
    for candidates in _candidates(rule, table, groupings):
        covered: set[int] = set()
        for candidate in candidates:
            if covered.isdisjoint(candidate.rows) and (advice := candidate.advice):
                most_of_it = thresholds.NARROWER_FINDING_SHARE * advice.finding.hours
                if not any(part.rows < candidate.rows and part.is_worth(most_of_it) for part in candidates):
                    covered |= candidate.rows
                    yield advice, candidate.rows


def _groupings(table: pd.DataFrame) -> _Groupings:
    groupings: _Groupings = {}
    for narrowing in ((), ("user",), ("tool",), ("tool", "user")):
        is_named = (table[list(narrowing)] != NONE).all(axis="columns")
        groupings[narrowing] = table.groupby([*_ALIKE, *narrowing]).ngroup().where(is_named, -1).to_numpy()
    return groupings


def _candidates(rule: Rule, table: pd.DataFrame, groupings: _Groupings) -> Iterator[list[_Candidate]]:
    """Yields for each class and size the whole and the parts that pass the rule's sieve, the most promising first."""
    found: dict[int, dict[frozenset[int], _Candidate]] = {}
    for narrowing, numbers in groupings.items():
        groups = table.groupby(numbers[table.index])
        sums = groups.sum(numeric_only=True).assign(largest_use=groups["largest_use"].max())
        promises = rule.promise(sums).dropna().drop(-1, errors="ignore")
        for number, promise in promises.items():
            rows = table.index[groups.indices[number]]
            scope = Scope(**{column: str(table.at[rows[0], column]) for column in narrowing})
            candidate = _Candidate(rule, table, frozenset(rows), scope, promise)
            # A class that has one user is called by its own name.
            found.setdefault(groupings[()][rows[0]], {}).setdefault(candidate.rows, candidate)
    return (sorted(by_rows.values(), key=lambda candidate: -candidate.promise) for by_rows in found.values())
