"""Finds by replays how many tokens or hosts to add to those that are short."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from vov_assets.answers.advice import thresholds
from vov_assets.answers.advice.finding import JudgedDays
from vov_assets.farm.figures.scan import Scan
from vov_assets.farm.history.history import History
from vov_assets.farm.replay.demand import Demand
from vov_assets.farm.replay.scenario import Count, Scenario
from vov_assets.utils.days import DayRange

if TYPE_CHECKING:
    from vov_assets.farm.replay.study import Study

_DOUBT = "History leaves too much open for a replay to be relied on here, so go by the range."


@dataclass(frozen=True)
class Addition:
    """What adding some does in a replay."""

    more: int
    days: JudgedDays
    saved_hours: float
    hours_range: tuple[float, float]
    weight: float
    """The hours saved, as a share of all that jobs waited and ran."""
    cost: float | None
    doubt: str | None

    def price(self, currency: str) -> str:
        """Returns a sentence with a space before it, or nothing where there is no price."""
        return f" {self.more:,} more cost {self.days.money(self.cost, currency)}." if self.cost else ""


class Sizing:
    def __init__(self, history: History) -> None:
        self._history = history
        self._studies: dict[DayRange, Study] = {}

    def addition(self, owned: int, adding: Callable[[Count], Scenario], by_day: pd.DataFrame) -> Addition | None:
        """Returns the first step that saves most of what the largest would, or None if that saves nothing.

        `by_day` has the `jobs` of the whole farm and the `hours` of this shortage, by day. Its worst days are replayed,
        from the first that has hours on.
        """
        from vov_assets.farm.replay.study import saved_hours  # Late, as Numba is slow to load.

        if not (study := self._study(by_day)):
            return None

        def saved(step: int) -> float:
            (outcome,) = study.replay([adding(Count(step, relative=True))])
            return max(float(np.nan_to_num(saved_hours(study.as_it_is, outcome))), 0)

        steps = sorted({math.ceil(max(owned, 1) * share) for share in thresholds.ADDED_SHARES})
        study.replay([Scenario(), adding(Count(steps[-1], relative=True))])
        if not saved(steps[-1]):
            return None
        more = next(step for step in steps if saved(step) >= thresholds.ENOUGH_SAVED_SHARE * saved(steps[-1]))
        (estimate,) = study.estimate([adding(Count(more, relative=True))])
        base, days = study.as_it_is, JudgedDays.of(study.demand.history)
        most, least = ((base.mean_wait - wait) * base.total("started_jobs") / 3600 for wait in study.range_of(estimate))
        extra = (estimate.likely.cost or 0) - (base.cost or 0)
        return Addition(
            more,
            days,
            saved(more),
            (max(float(least), 0), max(float(most), saved(more))),
            weight=saved(more) * 3600 / (study.history.total("wait_seconds") + study.history.run_seconds or 1),
            cost=extra * days.count / ((days.last - days.first).days + 1) or None,
            doubt=None if study.is_reliable(estimate) and least > 0 else _DOUBT,
        )

    def _study(self, by_day: pd.DataFrame) -> "Study | None":
        from vov_assets.farm.replay.study import Study, replayable

        history = replayable(self._history)[0]
        labels = [str(day) for day in history.coverage.days if str(day) >= by_day["hours"].dropna().index.min()]
        if not labels:
            return None
        by_day = by_day.reindex(labels).fillna(0).astype(float)
        affordable = max(thresholds.MOST_REPLAYED_JOBS // max(by_day["jobs"].mean(), 1), 1)
        length = int(min(len(labels), thresholds.MOST_REPLAYED_DAYS, affordable))
        first = date.fromisoformat(labels[int(np.convolve(by_day["hours"], np.ones(length), "valid").argmax())])
        if (days := DayRange(first, first + timedelta(length - 1))) not in self._studies:
            self._studies[days] = Study(Demand.collect(Scan(history.within(days))))
        return self._studies[days]
