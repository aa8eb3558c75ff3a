"""Gathers all that the farm's page shows, and the page of each project and department, in one pass over a history."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from vov_assets.answers.advice import adviser
from vov_assets.answers.page.changes import WeekOnWeek
from vov_assets.farm.figures.breakdown import Breakdown
from vov_assets.farm.figures.comparison import Comparison
from vov_assets.farm.figures.gatherers import CAUSE_COLUMNS
from vov_assets.farm.figures.keys import NONE, Where, columns_for
from vov_assets.farm.figures.remarks import Remarks
from vov_assets.farm.figures.scan import Scan
from vov_assets.farm.history.history import History
from vov_assets.utils.arrays import Array

Keys = tuple[str, ...]

_NAME_KEYS = ("project", "user", "class", "tool", "license")
COLUMNS = (*columns_for([*_NAME_KEYS, "host"]), *adviser.COLUMNS)
"""Of the jobs table, for the history that a page is made of."""

CAUSES = (*CAUSE_COLUMNS, "wait_limit_hours")
USAGE = (
    "cost",
    "core_hours",
    "jobs",
    "cpu_efficiency",
    "failure_rate",
    "wait_hours",
    "gpu_hours",
    "unused_ram_gb_hours",
)
WAITS = ("jobs", "wait_p50_s", "wait_p95_s", "wait_hours", *CAUSES)
FAILURES = ("jobs", "failed_jobs", "failure_rate", "failed_core_hours")
QUEUES = ("jobs", "core_hours", "utilization", "cost", "wait_hours", "queue_mean", "hours_full")
HOSTS = ("utilization", "core_hours", "jobs", "failure_rate", "cpu_efficiency")
HOST_TYPES = (*HOSTS, "cost", "wait_p95_s")
TOKENS_USED = ("token_cost", "token_hours", "wait_caused_hours")
_TOKENS_AT_A_TIME = ("tokens_owned", "peak_tokens", "server_peak_tokens", "token_hours", "outside_token_hours")
_TOKENS = (*_TOKENS_AT_A_TIME, *TOKENS_USED, "utilization", "hours_at_limit", "denials", "queued_hours")
_TOTALS = (*USAGE, *WAITS, "users")
_TRENDS = ("hours", "core_hours", "cost", "core_cost", "ram_cost", "gpu_cost", "wait_hours", *CAUSES)

_MOST_DAYS_BY_HOUR, _MOST_DAYS_OF_COST_BY_HOUR = 21, 2


class FarmFigures:
    """Has a frame for each combination of keys that a page shows."""

    def __init__(self, history: History, where: Where) -> None:
        self.history, self.scan = history, Scan(history, where, hourly=True)
        days = len(history.coverage.days)
        self.fine_step = "hour" if days <= _MOST_DAYS_BY_HOUR else "day"
        """For what the whole farm held."""
        self.step = "hour" if days <= _MOST_DAYS_OF_COST_BY_HOUR else "day"
        """For costs, and for the charts of a project."""
        self.owner_keys = ("department", "project") if history.inventory.departments else ("project",)
        """The keys whose values have a page of their own."""
        self.adviser, self.remarks = adviser.Adviser(self.scan), Remarks(self.scan, [*_NAME_KEYS, *self.owner_keys])
        self.frames: dict[Keys, pd.DataFrame] = {}
        self.compared: str | None = None
        """What the columns NAME_change compare, in words."""
        self.days_before = ""
        """The earlier side of that."""
        self.change_title = "Change"

    @classmethod
    def gather(cls, history: History, where: Where) -> "FarmFigures":
        figures = cls(history, where)
        figures._scan_history()
        return figures

    def _wanted(self) -> Iterator[tuple[Keys, tuple[str, ...]]]:
        for owner in ((), *((key,) for key in self.owner_keys)):
            yield owner, _TOTALS
            yield (*owner, self.step), _TRENDS
            yield (*owner, "user"), USAGE
            yield (*owner, "class"), (*USAGE, *WAITS)
            yield (*owner, "license"), TOKENS_USED
        yield (), ("utilization", "cost_of_owning")
        yield (self.step,), ("cost_of_owning",)
        yield (self.fine_step,), ("hours", "cores_mean", "peak_cores", "cores_offered", "wait_hours", *CAUSES)
        yield ("hour_of_week",), ("cores_mean", "utilization", "queue_mean")
        yield ("license",), _TOKENS
        yield ("license", self.fine_step), (*_TOKENS_AT_A_TIME, "hours_at_limit", "denials", "queued_hours")
        yield ("tool",), FAILURES
        yield ("host",), HOSTS
        if self.history.inventory.hosts:
            yield ("host_type",), HOST_TYPES
            yield ("host_type", self.fine_step), ("cores_mean", "peak_cores", "cores_offered")
        if "department" in self.owner_keys:
            yield ("department", "project"), USAGE
        if len(self.history.queues) > 1:
            yield ("queue",), QUEUES

    def _scan_history(self) -> None:
        wanted: dict[Keys, set[str]] = {}
        for keys, names in self._wanted():
            wanted.setdefault(keys, set()).update(names)
        breakdowns = {keys: Breakdown(self.scan, keys, names) for keys, names in wanted.items()}
        compared = [keys for keys in breakdowns if set(keys) <= {*self.owner_keys, "user"}]
        comparison = Comparison(self.scan, [breakdowns[keys] for keys in compared])
        self.scan.run([*breakdowns.values(), self.adviser, self.remarks, comparison])
        self.frames = dict(zip(compared, comparison.frames(), strict=True))
        self.frames["host",] = breakdowns["host",].frame(also=self._listed_hosts())
        self.frames |= {keys: each.frame() for keys, each in breakdowns.items() if keys not in self.frames}
        if comparison.days_before:
            part = "" if comparison.days == self.history.days else f"in {comparison.days}, "
            self.compared, self.days_before = f"{part}against {comparison.days_before}", str(comparison.days_before)
        elif (weeks := WeekOnWeek(self.history)).days:
            self.compared, self.change_title = str(weeks), "Change in the latest week"
            self.days_before = weeks.days_before
            for keys in (keys for keys in compared if (*keys, "day") in self.frames):
                self.frames[keys] = weeks.with_changes(self.frames[keys], self.frames[*keys, "day"], keys)
        self._forget_what_is_unknown()

    def _listed_hosts(self) -> pd.DataFrame | None:
        """Names the hosts that have a row even if they ran nothing. That is news only if no filter hides their jobs."""
        hosts = list(self.history.inventory.host_sizes(self.history.days))
        return pd.DataFrame({"host": hosts}, dtype=object) if hosts and not self.scan.where else None

    def _forget_what_is_unknown(self) -> None:
        """Where no job says when it was submitted, or how it ended, a figure of 0 would be a guess."""
        unknown = [] if self.remarks.knows_waits else ["wait_p50_s", "wait_p95_s", "wait_hours", *CAUSES]
        unknown += [] if self.remarks.knows_outcomes else ["failure_rate"]
        for frame in self.frames.values():
            frame[[name for name in unknown if name in frame]] = np.nan

    @cached_property
    def whole(self) -> "Selection":
        return Selection(self)

    def owners(self) -> Iterator["Selection"]:
        """Yields the jobs of each department and project, the largest first. Jobs that all lack one make none."""
        for key in self.owner_keys:
            names = largest_first(self.frames[key,])[key]
            if (names != NONE).any():
                yield from (Selection(self, key, name) for name in names)

    @cached_property
    def rows_of_owners(self) -> dict[Keys, dict[object, Array]]:
        """For each frame that begins with an owner's key, the rows of each owner."""
        owned = {keys: frame for keys, frame in self.frames.items() if keys and keys[0] in self.owner_keys}
        return {keys: dict(frame.groupby(keys[0]).indices) for keys, frame in owned.items()}  # type: ignore[arg-type]


@dataclass(frozen=True)
class Selection:
    """The figures of one project or department, or with no key those of all jobs."""

    farm: FarmFigures
    key: str | None = None
    name: str = ""

    @property
    def has_all_jobs(self) -> bool:
        """Tells whether no owner, filter or choice of queues leaves any out."""
        return not (self.key or self.farm.scan.where or self.farm.history.lacks_queues)

    @property
    def is_empty(self) -> bool:
        return not (self.total["jobs"] or self.total["core_hours"] or self.total["wait_hours"] > 0)

    def by(self, *keys: str) -> pd.DataFrame:
        if not self.key:
            return self.farm.frames[keys]
        keys = (self.key, *keys)
        return self.farm.frames[keys].take(self.farm.rows_of_owners[keys].get(self.name, []))

    @cached_property
    def total(self) -> dict[str, float]:
        """Its figures over all the days. What is unknown is NaN."""
        (row,) = self.by().to_dict("records")
        return {
            str(name): np.nan if pd.isna(value) else float(value) for name, value in row.items() if name != self.key
        }


def largest_first(frame: pd.DataFrame) -> pd.DataFrame:
    """Orders by cost where there is one, since licences can outweigh cores."""
    return frame.sort_values(["cost", "core_hours"], ascending=False, kind="stable")
