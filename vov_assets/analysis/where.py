"""The names of the keys that figures are grouped and filtered by, and filters as users write them."""

from calendar import monthrange
from collections.abc import Iterable, Mapping, Sequence
from datetime import date

from vov_assets.utils.days import DayRange, parse_day
from vov_assets.utils.errors import SettingsError

TIME_KEYS = ("hour", "day", "month")
KEYS = (*TIME_KEYS, "user", "project", "group", "class", "tool", "host", "license", "status", "size", "queue")

Where = Mapping[str, Sequence[str]]
"""A job must match every key, in any of that key's values."""


def parse_where(filters: Iterable[str], days: DayRange) -> tuple[Where, DayRange]:
    """Read `KEY=VALUE` filters. A day or a month narrows the range instead."""
    where: dict[str, list[str]] = {}
    for text in filters:
        key, equals, value = text.partition("=")
        if not equals or key not in KEYS[1:]:
            raise SettingsError(f"--where {text!r} is not KEY=VALUE with one of the keys {', '.join(KEYS[1:])}")
        where.setdefault(key, []).append(value)
    for key in where.keys() & TIME_KEYS:
        value, *others = where.pop(key)
        if others:
            raise SettingsError(f"--where takes one {key}: use --from and --to for more")
        try:
            first = parse_day(value if key == "day" else f"{value.replace('.', '-')}-01")
        except ValueError:
            raise SettingsError(f"--where {key}={value} is not like day=2026-03-15 or month=2026-03") from None
        last = first if key == "day" else first.replace(day=monthrange(first.year, first.month)[1])
        days = DayRange(max(first, days.first or date.min), min(last, days.last or date.max))
    return where, days
