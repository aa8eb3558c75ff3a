"""Calendar days in the server's time zone."""

import re
from calendar import monthrange
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import groupby
from zoneinfo import ZoneInfo

from vov_assets.utils.errors import SettingsError

ONE_DAY = timedelta(1)
DAYS_PER_YEAR = 365
HOURS_PER_YEAR = 24 * DAYS_PER_YEAR
QUARTER_HOUR = 900
"""In seconds. Every hour and day of every time zone begins on one."""


def parse_day(text: str) -> date:
    """Read `2026-03-15` or `2026.03.15`."""
    try:
        if re.fullmatch(r"(?:19|[2-8]\d)\d\d([-.])\d\d\1\d\d", text):
            return date.fromisoformat(text.replace(".", "-"))
    except ValueError:
        pass
    raise ValueError(f"{text!r} is not a day such as 2026-03-15 or 2026.03.15")


def day_bounds(day: date, zone: ZoneInfo) -> tuple[int, int]:
    """The epoch seconds at which the day and the next one begin, 23 to 25 hours apart."""
    first, following = (int(datetime.combine(day + timedelta(n), time(), zone).timestamp()) for n in (0, 1))
    return first, following


def day_at(seconds: int, zone: ZoneInfo) -> date:
    return datetime.fromtimestamp(seconds, zone).date()


@dataclass(frozen=True)
class DayRange:
    """Both ends are inclusive, and either may be open."""

    first: date | None = None
    last: date | None = None

    def __post_init__(self) -> None:
        if self.first and self.last and self.first > self.last:
            raise SettingsError(f"the first day, {self.first}, is after the last, {self.last}")

    def __contains__(self, day: date) -> bool:
        return (self.first or date.min) <= day <= (self.last or date.max)

    def overlaps(self, other: "DayRange") -> bool:
        return (self.first or date.min) <= (other.last or date.max) and (other.first or date.min) <= (
            self.last or date.max
        )

    def __str__(self) -> str:
        return f"{self.first or 'the first day'} to {self.last or 'the last day'}"


ALL_DAYS = DayRange()


def each_day(first: date, last: date) -> list[date]:
    return [first + timedelta(n) for n in range((last - first).days + 1)]


def month_of(day: date) -> tuple[date, date]:
    """Its first day and its last."""
    return day.replace(day=1), day.replace(day=monthrange(day.year, day.month)[1])


def named_period(name: str, today: date) -> DayRange:
    """`last-month` and its like, or `30d` for the thirty days before today."""
    if match := re.fullmatch(r"([1-9]\d{0,3})d", name := name.lower().replace("yesterday", "1d")):
        return DayRange(today - timedelta(int(match[1])), today - timedelta(1))
    if not (match := re.fullmatch(r"(this|last)[-_ ]?(week|month|quarter|year)", name)):
        raise SettingsError(f"{name!r} is not a period such as last-month, this-year, last-week, yesterday or 30d")

    def beginning(day: date) -> date:
        if match[2] == "week":
            return day - timedelta(day.weekday())
        months = {"month": 1, "quarter": 3, "year": 12}[match[2]]
        return date(day.year, day.month - (day.month - 1) % months, 1)

    last = today if match[1] == "this" else beginning(today) - timedelta(1)
    return DayRange(beginning(last), last)


def period_before(first: date, last: date) -> tuple[date, date]:
    """Gives the same weekdays, as few weeks earlier as keep the two apart; for whole months, as many months.

    >>> [f"{day:%a %d}" for day in period_before(date(2026, 3, 9), date(2026, 3, 14))]
    ['Mon 02', 'Sat 07']
    """
    if first.day == 1 and last == month_of(last)[1]:
        year, month = divmod(2 * (first.year * 12 + first.month) - (last.year * 12 + last.month) - 2, 12)
        return date(year, month + 1, 1), first - timedelta(1)
    shift = timedelta(weeks=(last - first).days // 7 + 1)
    return first - shift, last - shift


def as_ranges(days: Iterable[date]) -> list[str]:
    """Writes ascending days, joining those that follow each other.

    >>> as_ranges(date(2026, 3, day) for day in (1, 2, 3, 9))
    ['2026-03-01 to 2026-03-03', '2026-03-09']
    """
    runs = groupby(enumerate(days), lambda pair: pair[1].toordinal() - pair[0])
    spans = ([day for _, day in run] for _, run in runs)
    return [f"{span[0]} to {span[-1]}" if len(span) > 1 else str(span[0]) for span in spans]
