"""Tells a day on which a queue had nothing to file from one whose jobs file is lost, by the queue's own habit."""

import statistics
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import pairwise

from vov_assets.pipeline.daily import thresholds
from vov_assets.utils.days import ONE_DAY, each_day


def quiet_days(filed: Sequence[Sequence[date]]) -> list[set[date]]:
    """Takes each queue's days with a file, in order, and gives those on which it is taken to have finished no job.

    Another queue must have a file on such a day, or else lack one. So a day with no file at all is always missing.

    >>> march = each_day(date(2026, 3, 1), date(2026, 3, 31))
    >>> _, quiet = quiet_days([march, [day for day in march if day.weekday() == 0 and day.day != 16]])
    >>> [day.day for day in march if day not in quiet]
    [2, 9, 16, 23, 30]
    """
    habits = [set(_Habit(days).quiet_days()) if len(days) >= thresholds.FEWEST_HABIT_FILES else set() for days in filed]
    expected = (set(each_day(days[0], days[-1])) - habit for days, habit in zip(filed, habits, strict=True) if days)
    of_some_queue = set[date]().union(*expected)
    return [habit & of_some_queue for habit in habits]


class _Habit:
    def __init__(self, filed: Sequence[date]) -> None:
        self._first, self._last, self._filed = filed[0], filed[-1], set(filed)
        pauses = [each_day(earlier + ONE_DAY, later - ONE_DAY) for earlier, later in pairwise(filed)]
        usual = statistics.median_low(map(len, pauses))
        self._longest_pause = max(thresholds.USUAL_PAUSE_DAYS, thresholds.LONGEST_PAUSE_FACTOR * usual)
        # A longer pause may be a loss, and so is neither quiet nor evidence of a habit.
        self._paused = [day for pause in pauses if len(pause) <= self._longest_pause for day in pause]
        known = sorted([*filed, *self._paused])
        self._by_weekday = [[day for day in known if day.weekday() == weekday] for weekday in range(7)]

    def quiet_days(self) -> Iterator[date]:
        yield from filter(self._is_mostly_free, self._paused)
        for day, step in ((self._first, -ONE_DAY), (self._last, ONE_DAY)):
            for _ in range(self._longest_pause):
                if not self._is_mostly_free(day := day + step):
                    break
                yield day

    def _is_mostly_free(self, day: date) -> bool:
        """Tells whether most of the nearest other days of its weekday have no file either."""
        alike = self._by_weekday[day.weekday()]
        at, reach = bisect_left(alike, day), thresholds.HABIT_WEEKS
        others = [other for other in alike[max(at - reach, 0) : at + reach + 1] if other != day]
        return len(others) >= thresholds.FEWEST_HABIT_WEEKS and 2 * len(self._filed.intersection(others)) < len(others)
