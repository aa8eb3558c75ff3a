"""Chooses the days on either side of each change, or says why there are too few. It reads no job."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta

from vov_assets.answers.review import thresholds
from vov_assets.answers.review.changes import Change, changes_within
from vov_assets.farm.history.history import History
from vov_assets.utils.days import ONE_DAY, DayRange, each_day
from vov_assets.utils.text import count

_REACH = timedelta(thresholds.MOST_DAYS)


@dataclass(frozen=True)
class Case:
    """A change that can be reviewed, with its settled days."""

    change: Change
    earlier: list[date]
    later: list[date]


@dataclass(frozen=True)
class PassedOver:
    change: Change
    reason: str


def cases(history: History, first: date, last: date) -> Iterator[Case | PassedOver]:
    """Yields the changes on these days, the oldest first. Their sides do not depend on the history's range."""
    changes = changes_within(history.inventory, DayRange(first - _REACH, last + _REACH))
    bounds = [change.day for change in changes if change.items]
    for change in (change for change in changes if first <= change.day <= last):
        if change.items:
            yield _case(change, bounds, history)
        elif change.renewed:
            yield PassedOver(change, "no count changed")


def _case(change: Change, bounds: list[date], history: History) -> Case | PassedOver:
    day, sides = change.day, []
    begins = max([day - _REACH, *(other for other in bounds if other < day)])
    ends = min([day + _REACH, *(other for other in bounds if other > day)])
    for word, other, days in (
        ("before", begins, each_day(begins, day - ONE_DAY)),
        ("after", ends, each_day(day, ends - ONE_DAY)),
    ):
        needs = f"and a review needs {thresholds.FEWEST_DAYS}"
        if len(days) < thresholds.FEWEST_DAYS:
            return PassedOver(change, f"the change of {other} is only {count(len(days), 'day')} {word} it, {needs}")
        sides.append(settled := [day for day in days if history.coverage.is_settled(day)])
        if len(settled) < thresholds.FEWEST_DAYS:
            return PassedOver(change, f"the files have {count(len(settled), 'settled day')} {word} it, {needs}")
    return Case(change, *sides)
