"""Everything that the farm's page shows, gathered in one pass over the history."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from vov_assets.advice import adviser
from vov_assets.analysis.comparison import history_before, tally_of
from vov_assets.analysis.figures import WAIT_COLUMNS, Tally
from vov_assets.analysis.gatherers import CAUSE_COLUMNS
from vov_assets.analysis.keys import Where, columns_for
from vov_assets.analysis.remarks import Remarks
from vov_assets.analysis.scan import Scan
from vov_assets.history.history import History
from vov_assets.utils.days import DayRange

_NAME_KEYS = ("project", "user", "class", "tool", "license")
COLUMNS = (*columns_for(_NAME_KEYS), *adviser.COLUMNS)
"""Of the jobs table, for the history that a page is made of."""

_MOST_DAYS_BY_HOUR = 21
USAGE = (
    "jobs",
    "core_hours",
    "cost",
    "cpu_efficiency",
    "gpu_hours",
    "unused_ram_gb_hours",
    "failure_rate",
    "wait_hours",
)
WAITS = ("jobs", "wait_p50_s", "wait_p95_s", "wait_hours", *CAUSE_COLUMNS)
FAILURES = ("jobs", "failed_jobs", "failure_rate", "failed_core_hours")
TOKENS = (
    "tokens_owned",
    "peak_tokens",
    "p95_tokens",
    "utilization",
    "hours_at_limit",
    "wait_caused_hours",
    "token_hours",
)
QUEUES = ("jobs", "core_hours", "utilization", "cost", "wait_hours", "queue_mean", "hours_full")


@dataclass(frozen=True)
class Earlier:
    days: DayRange
    total: "pd.Series[float]"


class FarmFigures:
    def __init__(self, history: History, where: Where) -> None:
        self.history, self.scan = history, Scan(history, where, hourly=True)
        self.step = "hour" if len(history.coverage.days) <= _MOST_DAYS_BY_HOUR else "day"
        wanted: dict[tuple[str, ...], tuple[str, ...]] = {
            (): (*USAGE, *WAIT_COLUMNS, *CAUSE_COLUMNS, "users", "utilization", "cost_of_owning"),
            ("hour_of_week",): ("cores_mean", "utilization", "queue_mean"),
            ("day",): ("core_hours", "cost"),
            ("project",): USAGE,
            ("user",): USAGE,
            ("class",): WAITS,
            ("tool",): FAILURES,
            ("license",): (*TOKENS, "token_cost"),
        }
        wanted[self.step,] = (
            "core_hours",
            "cost",
            "peak_cores",
            "wait_hours",
            *CAUSE_COLUMNS,
            "hours",
            "cores_mean",
            "cores_offered",
        )
        if self.step == "hour":
            wanted["license", "hour"] = ("token_hours", "peak_tokens", "tokens_owned")
        if len(history.queues) > 1:
            wanted["queue",] = QUEUES
        tallies = {keys: Tally(self.scan, keys, names) for keys, names in wanted.items()}
        self.adviser, self.remarks = adviser.Adviser(self.scan), Remarks(self.scan, _NAME_KEYS)
        self.scan.run([*tallies.values(), self.adviser, self.remarks])
        tallies["license", "day"] = self.adviser.licenses_by_day
        self._frames = {keys: tally.frame() for keys, tally in tallies.items()}
        self.total = self._frames[()].astype(float).iloc[0]

    def by(self, *keys: str) -> pd.DataFrame:
        return self._frames[keys]

    @cached_property
    def earlier(self) -> Earlier | None:
        """The period before, if the files cover it."""
        if not (before := history_before(self.history)):
            return None
        return Earlier(before.days, tally_of(before, [], self.scan.where).astype(float).iloc[0])
