"""Each column's title and unit, for people to read. Programs get the plain names and numbers.

Keys and figures have theirs in their registries. The columns of other tables are described here.
"""

import pyarrow as pa

from vov_assets.farm.figures.keys import KEYS
from vov_assets.farm.figures.registry import find_figure
from vov_assets.render.columns import Column
from vov_assets.utils.units import Unit

CAUSE_TITLES = {
    "license": "Licences",
    "cores": "Cores",
    "memory": "Memory",
    "several": "Licences and hosts",
    "other": "Other",
}

UNRELIABLE = "?"
"""Stands after a figure that cannot be relied on."""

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
    **{name: (name.capitalize(), Unit.COUNT) for name in ("committed", "count")},
    "action": ("Action", Unit.TEXT),
    "unit_price": ("Price of one a year", Unit.MONEY),
    "cost_in_year": ("In the plan's year", Unit.MONEY),
    "refusals": ("Refusals off the farm", Unit.COUNT),
    **{f"refusals_{when}": (f"Refusals a year, {when}", Unit.COUNT) for when in ("today", "planned")},
    "off_peak": ("Needed off the peak", Unit.COUNT),
    **{f"wait_{when}_s": (when.capitalize(), Unit.SECONDS) for when in ("today", "planned", "allowed")},
    # Of `review`.
    **{name: (name.capitalize(), Unit.COUNT) for name in ("before", "after")},
    **{f"wait_{when}_s": (f"Mean wait {when}", Unit.SECONDS) for when in ("before", "after")},
    "predicted_s": ("Predicted", Unit.SECONDS),
    "predicted_low_s": ("Predicted, at least", Unit.SECONDS),
    "predicted_high_s": ("Predicted, at most", Unit.SECONDS),
    "work_ratio": ("Work, after to before", Unit.FACTOR),
    "wait_without_s": ("Without the change", Unit.SECONDS),
    "saved_hours": ("Wait hours saved", Unit.AMOUNT),
    **{f"{name}_reliable": (f"{name.capitalize()} reliable", Unit.YES_OR_NO) for name in ("prediction", "saving")},
    "judged_with": ("Judged with", Unit.TEXT),
}
_TIMESTAMP = pa.timestamp("ms", "UTC")
_TYPES_OF_KEYS = {"day": pa.date32(), "hour": _TIMESTAMP}
_TYPES_OF_UNITS = {Unit.TIME: _TIMESTAMP, Unit.TEXT: pa.string()}


def describe(name: str) -> Column:
    if name in _COLUMNS:
        title, unit = _COLUMNS[name]
        return Column(title, unit, type=_TYPES_OF_UNITS.get(unit, pa.float64()))
    if key := KEYS.get(name):
        return Column(key.title, Unit.COUNT, key.meaning.replace("`", ""), _TYPES_OF_KEYS.get(name, pa.string()))
    if figure := find_figure(name):
        return Column(figure.title, figure.unit, figure.meaning.replace("`", ""))
    compared, _, suffix = name.rpartition("_")
    if suffix == "change":
        return Column(f"{describe(compared).title}, change", Unit.CHANGE)
    if suffix == "before":
        return Column(f"{describe(compared).title} before", describe(compared).unit)
    return Column(name.replace("_", " ").capitalize(), Unit.AMOUNT)
