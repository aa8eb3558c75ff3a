"""Each column's title and unit, for people to read. Programs get the plain names and numbers."""

import math
from collections.abc import Callable
from typing import Any

import pandas as pd

from vov_assets.utils.text import duration, money, number, percent, printable, size

CAUSE_TITLES = {
    "license": "Licences",
    "cores": "Cores",
    "memory": "Memory",
    "several": "Licences and hosts",
    "other": "Other",
}


def _count(value: float) -> str:
    return f"{value:,.0f}"


def _money(value: float) -> str:
    return money(value, "")


def _change(share: float) -> str:
    return f"{share:+z.0%}"


_COLUMNS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "license": ("Licence", str),
    "size": ("Cores", _count),
    "job_id": ("Job", str),
    "jobs": ("Jobs", _count),
    "failed_jobs": ("Failed jobs", _count),
    "failure_rate": ("Failure rate", percent),
    "users": ("Users", _count),
    "cpu_hours": ("CPU hours", number),
    "gpu_hours": ("GPU hours", number),
    "cpu_efficiency": ("CPU efficiency", percent),
    "unused_ram_gb_hours": ("Unused GB hours", number),
    "wait_mean_s": ("Mean wait", duration),
    "wait_p50_s": ("Median wait", duration),
    "wait_p95_s": ("p95 wait", duration),
    "wait_hours": ("Hours waited", number),
    **{f"wait_{cause}_hours": (f"{title}, hours", number) for cause, title in CAUSE_TITLES.items()},
    **{f"wait_{cause}_s": (f"Wait, {title.lower()}", duration) for cause, title in CAUSE_TITLES.items()},
    "wait_caused_hours": ("Wait hours caused", number),
    "expansion_factor": ("Expansion factor", "{:,.2f}".format),
    "utilization": ("Utilization", percent),
    "p95_tokens": ("p95 tokens", _count),
    "queue_mean": ("Mean queue", number),
    "queue_peak": ("Peak queue", _count),
    "provisional": ("Provisional", lambda flag: "yes" if flag else ""),
    **{name: (name.replace("_", " ").capitalize(), _money) for name in ("cost", "token_cost", "extra_cost")},
    "cost_per_hour_saved": ("Cost per hour saved", _money),
    "wait_saved_hours": ("Wait hours saved", number),
    "hold_share": ("Kept as holds", percent),
    "agrees": ("Agrees", lambda flag: "yes" if flag else "no"),
    "wait_s": ("Wait", duration),
    "run_s": ("Run time", duration),
    "cpu_seconds": ("CPU time", duration),
    "gpus": ("GPUs", _count),
    "requested_ram_mb": ("Memory asked", size),
    "max_ram_mb": ("Memory used", size),
    "licenses": ("Licences", str),
    **{name: (name.capitalize(), lambda time: time[:19].replace("T", " ")) for name in ("queued", "start", "end")},
}


def _describe(name: str) -> tuple[str, Callable[[Any], str]]:
    figure, _, suffix = name.rpartition("_")
    if suffix == "change":
        return f"{title(figure)}, change", _change
    if suffix == "before":
        return f"{title(figure)} before", _describe(figure)[1]
    return _COLUMNS.get(name) or (name.replace("_", " ").capitalize(), lambda v: v if isinstance(v, str) else number(v))


def title(name: str) -> str:
    return _describe(name)[0]


def readable(name: str, value: Any, limit: int = 60) -> str:
    return "-" if pd.isna(value) else printable(_describe(name)[1](value), limit)


def records(frame: pd.DataFrame) -> list[dict[Any, Any]]:
    """Plain values. The unknown is None, and a fraction keeps eight digits, or four decimals where that is more."""

    def plain(value: Any) -> Any:
        if pd.isna(value):
            return None
        if isinstance(value, float) and value:
            return round(value, max(4, 7 - math.floor(math.log10(abs(value)))))
        return value

    return [{name: plain(value) for name, value in record.items()} for record in frame.to_dict("records")]
