"""The keys that figures are grouped and filtered by, and filters as users write them."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date, timedelta

from vov_assets.utils.days import DayRange, month_of, parse_day
from vov_assets.utils.errors import SettingsError

CALENDAR_KEYS = ("hour", "day", "week", "month")
TIME_KEYS = (*CALENDAR_KEYS, "weekday", "hour_of_week")
COLUMNS_BY_KEY: Mapping[str, tuple[str, ...]] = {
    "user": ("user_name",),
    "project": ("project",),
    "group": ("fairshare_group",),
    "class": ("job_class",),
    "tool": ("tool",),
    "host": ("exec_host", "dp_hosts"),
    "license": ("license_counts",),
    "status": ("status",),
    "size": ("cores",),
    "queue": (),
}
KEYS = (*TIME_KEYS, *COLUMNS_BY_KEY)
NONE = "(none)"

Where = Mapping[str, Sequence[str]]
"""A job must match every key, in any of that key's values."""

_RANGE_KEYS = {"day": "2026-03-15", "week": "2026-W11", "month": "2026-03"}


def columns_for(keys: Iterable[str]) -> list[str]:
    """The columns of the jobs table that these keys are read from."""
    return list(dict.fromkeys(column for key in keys for column in COLUMNS_BY_KEY.get(key, ())))


def parse_key(text: str) -> str:
    return text.strip().lower().replace("-", "_").replace("licence", "license")


def parse_where(filters: Iterable[str], days: DayRange) -> tuple[Where, DayRange]:
    """Read `KEY=VALUE` filters. A day, a week or a month narrows the range instead."""
    where: dict[str, list[str]] = {}
    known = (*_RANGE_KEYS, *COLUMNS_BY_KEY)
    for text in filters:
        key, equals, value = text.partition("=")
        if not equals or parse_key(key) not in known:
            raise SettingsError(f"--where {text!r} is not KEY=VALUE with one of the keys {', '.join(known)}")
        where.setdefault(parse_key(key), []).append(value)
    for key in where.keys() & _RANGE_KEYS.keys():
        value, *others = where.pop(key)
        if others:
            raise SettingsError(f"--where takes one {key}: use --from and --to for more")
        try:
            first, last = _days_named(key, value)
        except ValueError:
            raise SettingsError(f"--where {key}={value} is not like {key}={_RANGE_KEYS[key]}") from None
        days = DayRange(max(first, days.first or date.min), min(last, days.last or date.max))
    return where, days


def _days_named(key: str, value: str) -> tuple[date, date]:
    if key == "month":
        return month_of(parse_day(f"{value.replace('.', '-')}-01"))
    if key == "week":
        monday = date.fromisoformat(f"{value.upper()}-1")
        return monday, monday + timedelta(6)
    return parse_day(value), parse_day(value)
