"""Closed months of release e5b3202. Their files are sealed, so their headings are completed as they are read."""

from calendar import monthrange
from datetime import date
from typing import Any
from zoneinfo import ZoneInfo

from vov_assets.store.provenance import Span
from vov_assets.utils.days import day_bounds


def with_calendars(heading: dict[str, Any]) -> dict[str, Any]:
    """Gives each account its zone and its span. A bill that does not say has cut every month in its own zone.

    >>> with_calendars({"timezone": "UTC", "accounts": {"1970-02": {"timezone": None, "span": None}}})["accounts"]
    {'1970-02': {'timezone': 'UTC', 'span': (2678400, 5097600)}}
    """
    accounts = {}
    for month, account in heading["accounts"].items():
        zone = account["timezone"] or heading["timezone"]
        accounts[month] = account | {"timezone": zone, "span": account["span"] or _span(month, ZoneInfo(zone))}
    return heading | {"accounts": accounts}


def _span(month: str, zone: ZoneInfo) -> Span:
    first = date.fromisoformat(f"{month}-01")
    last = first.replace(day=monthrange(first.year, first.month)[1])
    return day_bounds(first, zone)[0], day_bounds(last, zone)[1]
