"""Calendar days in the server's time zone."""

import re
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from vov_assets.utils.errors import SettingsError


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
