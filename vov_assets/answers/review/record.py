"""Replays either side of a change: the earlier days with it, and the later days without."""

import math
from dataclasses import dataclass, replace
from datetime import date

from vov_assets.answers.inputs import Advance
from vov_assets.answers.review import thresholds
from vov_assets.answers.review.changes import Item
from vov_assets.answers.review.sides import Case, PassedOver
from vov_assets.farm.figures.breakdown import Breakdown
from vov_assets.farm.figures.keys import Where
from vov_assets.farm.figures.remarks import Remarks
from vov_assets.farm.figures.scan import Scan
from vov_assets.farm.history.history import History
from vov_assets.farm.replay import trust
from vov_assets.farm.replay.demand import Demand
from vov_assets.farm.replay.scenario import Scenario
from vov_assets.farm.replay.study import Study, replayable
from vov_assets.farm.replay.what_ifs import MOST_DEMAND
from vov_assets.utils.days import ONE_DAY, DayRange
from vov_assets.utils.errors import DataError

_LIKE_A_REPLAY = ("wait_mean_s", "cores_offered", "tokens_owned")
"""Figures that rest on what a replay does, and so call for the same notes."""


@dataclass(frozen=True)
class Wait:
    """The mean wait of a what-if, in seconds, with its range."""

    likely: float
    low: float
    high: float
    is_reliable: bool
    more_stuck: int
    """How many more jobs could never run than on the farm as it was."""
    refusals: int | None

    def allows(self, seconds: float) -> bool:
        return self.low <= seconds <= self.high


@dataclass(frozen=True)
class Record:
    """What came of one day's changes. An unknown figure is NaN."""

    case: Case
    wait_before: float
    wait_after: float
    predicted: Wait
    work_ratio: float
    predicted_for_work: Wait | None
    """Given the work that then came. It is made only where the prediction missed and the work differed."""
    without: Wait
    has_clear_effect: bool
    saved_hours: float
    refusals_after: int | None
    costs: list[float]
    """Of each item, over the later days."""
    warnings: list[str]
    notes: list[str]


def judge(history: History, case: Case, where: Where, on_replay: Advance = lambda _: None) -> Record | PassedOver:
    """The history needs the COLUMNS of a `Demand`. Its range does not matter."""
    try:
        if case.earlier[0] < history.first:  # This compares the store's earlier days with their files.
            history = history.within(DayRange(case.earlier[0], history.first - ONE_DAY))
        before = _Side(_replayable(history, case.earlier).without_hindsight(), where, on_replay)
        after = _Side(_replayable(history, case.later), where, on_replay)
    except DataError as error:
        return PassedOver(case.change, f"a day near it cannot be read: {error}")
    if not (before.remarks.knows_waits and after.remarks.knows_waits):
        return PassedOver(case.change, "the files do not say how long jobs waited")
    if before.study.leaves_out_many or after.study.leaves_out_many:
        return PassedOver(case.change, "jobs ran on tokens or hosts that the lists lack then: check their dates")

    made, undone = case.change.made(), case.change.undone()
    predicted, without = before.wait_with(made), after.wait_with(undone)
    work_ratio = after.work_with(undone) / len(case.later) / (before.work / len(case.earlier) or math.nan)
    missed = math.isfinite(after.mean_wait) and predicted.is_reliable and not predicted.allows(after.mean_wait)
    work_differs = abs(work_ratio - 1) >= thresholds.SAME_WORK and 0 < work_ratio <= MOST_DEMAND
    return Record(
        case,
        before.mean_wait,
        after.mean_wait,
        predicted,
        work_ratio,
        before.wait_with(replace(made, demand=work_ratio)) if missed and work_differs else None,
        without,
        not without.allows(after.study.as_it_is.mean_wait),
        after.hours_added_by(undone),
        after.study.refusals(after.study.as_it_is),
        [_cost(item, case, history) for item in case.change.items],
        [*before.warnings(), *after.warnings()],
        [*before.notes(), *after.notes()],
    )


class _Side:
    """The days before a change, or those after it."""

    def __init__(self, history: History, where: Where, on_replay: Advance) -> None:
        scan = Scan(history, where)
        self.days, self.remarks = history.days, Remarks(scan)
        reported = Breakdown(scan, only=["wait_mean_s"])
        self.study = Study(Demand.collect(scan, others=[self.remarks, reported]), on_replay)
        self.mean_wait = float(reported.frame()["wait_mean_s"][0])

    @property
    def work(self) -> int:
        return self.study.history.core_seconds

    def wait_with(self, scenario: Scenario) -> Wait:
        study = self.study
        (estimate,) = study.estimate([scenario])
        low, high = map(float, study.range_of(estimate))
        more_stuck = max(estimate.likely.stuck - study.as_it_is.stuck, 0)
        is_reliable = study.is_reliable(estimate) and not more_stuck
        return Wait(estimate.likely.mean_wait, low, high, is_reliable, more_stuck, study.refusals(estimate.likely))

    def work_with(self, scenario: Scenario) -> float:
        """Returns the core seconds on that farm. The same jobs take fewer on faster hosts, and are no less work."""
        (outcome,), as_it_is = self.study.replay([scenario]), self.study.as_it_is
        if outcome.stuck != as_it_is.stuck or not as_it_is.run_seconds:
            return self.work
        return self.work * outcome.run_seconds / as_it_is.run_seconds

    def hours_added_by(self, scenario: Scenario) -> float:
        """Sets replay against replay, so that their common error drops out."""
        return 0 - self.study.saved_hours(self.study.as_it_is, *self.study.replay([scenario]))  # Never -0.

    def warnings(self) -> list[str]:
        is_doubted = math.isfinite(self.mean_wait) and not self.study.agrees
        return [*self.remarks.warnings(), *([f"{self.days}: {trust.assessment(self.study)}"] if is_doubted else [])]

    def notes(self) -> list[str]:
        return [*self.remarks.notes(_LIKE_A_REPLAY), *trust.notes(self.study, [])]


def _replayable(history: History, days: list[date]) -> History:
    return replayable(history.within(DayRange(days[0], days[-1])))[0]


def _cost(item: Item, case: Case, history: History) -> float:
    total = 0.0
    for day in case.later:
        if (hourly := case.change.hourly_cost(item, history.inventory, day)) is None:
            return math.nan
        total += hourly * (history.midnight(day + ONE_DAY) - history.midnight(day)) / 3600
    return total
