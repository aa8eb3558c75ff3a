"""Each column's title and unit, for people to read. Programs get the plain names and numbers.

Keys and figures have theirs in their registries. The columns of other tables are described here.
"""

import math
from typing import Any

import numpy as np
import pandas as pd

from vov_assets.farm.figures.keys import KEYS
from vov_assets.farm.figures.registry import find_figure
from vov_assets.utils.text import printable
from vov_assets.utils.units import Unit

CAUSE_TITLES = {
    "license": "Licences",
    "cores": "Cores",
    "memory": "Memory",
    "several": "Licences and hosts",
    "other": "Other",
}

_COLUMNS = {
    # Of `jobs`.
    "job_id": ("Job", Unit.TEXT),
    **{name: (name.capitalize(), Unit.TIME) for name in ("queued", "start", "end")},
    "wait_s": ("Wait", Unit.SECONDS),
    **{f"wait_{cause}_s": (f"Wait, {title.lower()}", Unit.SECONDS) for cause, title in CAUSE_TITLES.items()},
    "run_s": ("Run time", Unit.SECONDS),
    "cpu_seconds": ("CPU time", Unit.SECONDS),
    "gpus": ("GPUs", Unit.COUNT),
    "requested_ram_mb": ("Memory asked", Unit.MEGABYTES),
    "max_ram_mb": ("Memory used", Unit.MEGABYTES),
    "licenses": ("Licences", Unit.TEXT),
    # Of `jobs --summary`.
    "first_queued": ("First submitted", Unit.TIME),
    "last_queued": ("Last submitted", Unit.TIME),
    "last_start": ("Last start", Unit.TIME),
    "last_end": ("Last end", Unit.TIME),
    "span_s": ("Took", Unit.SECONDS),
    "waited_for": ("Waited most for", Unit.TEXT),
    "held_by": ("Held by", Unit.TEXT),
    "last_job_alone_s": ("Last job alone", Unit.SECONDS),
    # Of `simulate`.
    "wait_range": ("Range of the mean", Unit.TEXT),
    "extra_cost": ("Extra cost, these days", Unit.MONEY),
    "extra_cost_per_year": ("Extra cost a year", Unit.MONEY),
    "cost_per_hour_saved": ("Cost per hour saved", Unit.MONEY),
    "wait_saved_hours": ("Wait hours saved", Unit.AMOUNT),
    "hold_share": ("Kept as holds", Unit.SHARE),
    **{name: (name.capitalize(), Unit.YES_OR_NO) for name in ("agrees", "reliable")},
    "cost_per_year": ("Cost of owning a year", Unit.MONEY),
    "wait_mean_low_s": ("Mean wait, at least", Unit.SECONDS),
    "wait_mean_high_s": ("Mean wait, at most", Unit.SECONDS),
    # Of `plan`.
    "yearly_cost": ("Cost of owning a year", Unit.MONEY),
    "yearly_change": ("Change a year", Unit.MONEY),
    "off_peak": ("Needed off the peak", Unit.COUNT),
    **{f"wait_{when}_s": (when.capitalize(), Unit.SECONDS) for when in ("today", "planned", "allowed")},
}


def _describe(name: str) -> tuple[str, Unit]:
    if name in _COLUMNS:
        return _COLUMNS[name]
    if name in KEYS:
        return KEYS[name].title, Unit.COUNT
    if figure := find_figure(name):
        return figure.title, figure.unit
    compared, _, suffix = name.rpartition("_")
    if suffix == "change":
        return f"{title(compared)}, change", Unit.CHANGE
    if suffix == "before":
        return f"{title(compared)} before", unit(compared)
    return name.replace("_", " ").capitalize(), Unit.AMOUNT


def title(name: str) -> str:
    return _describe(name)[0]


def unit(name: str) -> Unit:
    """Gives the unit of a column's numbers."""
    return _describe(name)[1]


def meaning(name: str) -> str | None:
    """Says in plain text what a key or a figure means."""
    entry = KEYS.get(name) or find_figure(name)
    return entry.meaning.replace("`", "") if entry else None


def readable(name: str, value: Any, limit: int = 60) -> str:
    """Writes a column's value for people."""
    if pd.isna(value):
        return "-"
    own = unit(name)
    return printable(value if isinstance(value, str) and own is not Unit.TIME else own.text(value), limit)


def records(frame: pd.DataFrame) -> list[dict[Any, Any]]:
    """Gives plain values. The unknown is None, and a fraction keeps eight digits, and at least four decimals."""
    names = list(frame.columns)
    columns = [_plain_values(frame[name]) for name in names]
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def _plain_values(column: "pd.Series[Any]") -> list[Any]:
    values = column.to_numpy(object, na_value=None).tolist()  # type: ignore[call-overload]
    if column.dtype == object:
        values = [value.item() if isinstance(value, np.generic) else value for value in values]
    return [_rounded(value) if isinstance(value, float) and value else value for value in values]


def _rounded(value: float) -> float:
    return round(value, max(4, 7 - math.floor(math.log10(abs(value)))))
