"""The charts of a page, as Vega-Lite specifications. Names are only ever values in their data.

Charts over time are in `time_chart`.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from vov_assets.farm.figures.keys import WEEKDAYS
from vov_assets.utils.text import duration, printable

Spec = dict[str, Any]

BLUE, PALE_BLUE, ORANGE, GREEN = "#2b6cb0", "#bcd7f2", "#dd6b20", "#2f855a"
PURPLE, RED, DARK, GREY = "#805ad5", "#c53030", "#1a202c", "#a0aec0"
_CONFIG = {
    "view": {"stroke": None},
    "font": "system-ui, sans-serif",
    "axis": {"gridColor": "#edf2f7", "labelColor": "#4a5568", "titleColor": "#4a5568", "titleFontWeight": "normal"},
    "legend": {"orient": "top", "title": None, "offset": 6, "symbolOpacity": 1, "columnPadding": 8},
}


def week_map(hours_of_week: Sequence[str], values: Any, name: str, is_share: bool) -> Spec:
    """Draws a square for each hour of the week. The hours are labels such as `Mon 09:00`."""
    days, hours = zip(*(label.split() for label in hours_of_week), strict=True)
    value = {"field": "value", "type": "quantitative", "title": name, "format": ".0%" if is_share else ",.3~r"}
    legend = {"orient": "right", "format": value["format"], "gradientLength": 120, "gradientThickness": 10}
    hour_axis = {"labelAngle": 0, "values": ["00:00", "06:00", "12:00", "18:00"]}
    return chart(
        170,
        **columns({"day": days, "hour": hours, "value": rounded(values)}),
        mark={"type": "rect", "stroke": "white"},
        encoding={
            "x": {"field": "hour", "type": "ordinal", "title": None, "axis": hour_axis},
            "y": {"field": "day", "type": "ordinal", "title": None, "sort": WEEKDAYS},
            "color": {
                "field": "value",
                "type": "quantitative",
                "scale": {"scheme": "blues", "zero": True},
                "legend": legend,
            },
            "tooltip": [{"field": "day", "title": "Day"}, {"field": "hour", "title": "Hour"}, value],
        },
    )


def host_map(hosts: Sequence[str], use: Any, use_title: str, is_share: bool, failure_rates: Any) -> Spec:
    """Draws a point for each host, so that one which stands idle or fails its jobs lies apart from the rest."""
    x = {"field": "use", "type": "quantitative", "title": use_title, "format": ".0%" if is_share else ",.4~r"}
    y = {"field": "failed", "type": "quantitative", "title": "Jobs that failed", "format": ".1~%"}
    names = [printable(host, 60) for host in hosts]
    return chart(
        170,
        **columns({"host": names, "use": rounded(use), "failed": rounded(failure_rates)}),
        mark={"type": "circle", "size": 80, "color": BLUE, "opacity": 0.55},
        encoding={
            "x": _on_axis(x),
            "y": _on_axis(y),
            "tooltip": [{"field": "host", "title": "Host"}, x, y],
        },
    )


def _on_axis(field: Spec) -> Spec:
    axis = {"format": field["format"], "tickCount": 5}
    return {name: value for name, value in field.items() if name != "format"} | {"axis": axis}


def response(
    amounts: Any,
    waits: Any,
    scenarios: Sequence[str],
    unit: str,
    low: Any = None,
    high: Any = None,
    owned: float | None = None,
    recommended: float | None = None,
    target: float | None = None,
    wait_title: str = "Mean wait",
) -> Spec:
    """Draws a wait against how much of something is owned. All waits are in seconds.

    `low` and `high` have a value for each point, and make a band. `owned` and `recommended` are amounts to mark, and
    `target` is a wait to mark. With no `owned`, the first point is the farm as it is.
    """
    has_band = low is not None and high is not None
    seconds = {"wait": waits, "low": low, "high": high} if has_band else {"wait": waits}
    values: dict[str, Sequence[Any]] = {
        name: rounded(np.asarray(each, float) / 60) for name, each in seconds.items()
    } | {"amount": rounded(amounts)}
    values |= {"scenario": list(scenarios), "text": [_duration(wait) for wait in waits]}
    x = {"field": "amount", "type": "quantitative", "title": unit}
    x_axis = x | {"scale": {"zero": False, "padding": 24}, "axis": {"tickMinStep": 1, "format": ",d"}}
    y = {"field": "wait", "type": "quantitative", "title": f"{wait_title}, minutes"}
    tooltip = [{"field": "scenario", "title": "Scenario"}, x, {"field": "text", "title": wait_title}]
    layers: list[Spec] = []
    if has_band:
        values["range"] = [f"{_duration(least)} to {_duration(most)}" for least, most in zip(low, high, strict=True)]
        tooltip.append({"field": "range", "title": "Range"})
        band = {"y": y | {"field": "low"}, "y2": {"field": "high"}}
        layers.append({"mark": {"type": "area", "color": PALE_BLUE, "opacity": 0.6}, "encoding": band})
    points = {"y": y, "tooltip": tooltip}
    layers.append({"mark": {"type": "line", "color": BLUE}, "encoding": {"y": y}})
    layers.append({"mark": {"type": "circle", "size": 90, "opacity": 1, "color": BLUE}, "encoding": points})
    marks = _upright_mark(x_axis, values["amount"][0] if owned is None else owned, "Owned", ORANGE, -17)
    if recommended is not None:
        marks += _upright_mark(x_axis, recommended, "Recommended", GREEN, -5)
    if target is not None:
        marks += _level_mark(y, target / 60, f"Target {duration(target)}")
    return chart(200, layer=[*marks, {**columns(values), "encoding": {"x": x_axis}, "layer": layers}])


def _duration(seconds: float) -> str:
    return "unknown" if pd.isna(seconds) else duration(seconds)


def _upright_mark(x: Spec, amount: float, name: str, colour: str, lift: int) -> list[Spec]:
    """Each mark's words have their own height, as two may stand at one amount."""
    at = {"data": {"values": [{"amount": float(amount)}]}, "encoding": {"x": x}}
    words = {"type": "text", "text": f"{name}: {amount:,.0f}", "y": 0, "dy": lift, "color": colour, "fontWeight": 600}
    return [at | {"mark": {"type": "rule", "color": colour, "strokeDash": [4, 3]}}, at | {"mark": words}]


def _level_mark(y: Spec, minutes: float, text: str) -> list[Spec]:
    at = {"data": {"values": [{"wait": float(minutes)}]}, "encoding": {"y": y}}
    words = {"type": "text", "text": text, "x": "width", "dy": -7, "align": "right", "color": DARK}
    return [at | {"mark": {"type": "rule", "color": DARK, "strokeDash": [2, 3]}}, at | {"mark": words}]


def chart(height: int, **parts: object) -> Spec:
    """Makes a chart that is as wide as its place on the page."""
    size = {"width": "container", "height": height, "autosize": {"type": "fit-x", "contains": "padding"}}
    return {**size, "config": _CONFIG, **parts}


def columns(values: Mapping[str, Sequence[Any]], *transforms: Spec) -> Spec:
    """Gives a chart its data by column, which takes half the bytes of rows."""
    data = {"values": [{name: list(column) for name, column in values.items()}]}
    return {"data": data, "transform": [{"flatten": list(values)}, *transforms]}


def rounded(values: Any) -> list[float | None]:
    """Keeps the digits that a chart can show.

    >>> rounded([1 / 3, 120.0, float("nan")])
    [0.33333, 120.0, None]
    """
    numbers = pd.Series(values).to_numpy(float, na_value=np.nan).tolist()
    return [float(f"{value:.5g}") if math.isfinite(value) else None for value in numbers]
