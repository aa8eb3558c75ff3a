"""The chart of a wait against the tokens or hosts that are owned."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from vov_assets.render.charts import BLUE, DARK, GREEN, ORANGE, PALE_BLUE, Spec, chart, columns, rounded
from vov_assets.utils.text import duration

_POINT = {"size": 90, "opacity": 1}


def response(
    amounts: Any,
    waits: Any,
    scenarios: Sequence[str],
    unit: str,
    low: Any = None,
    high: Any = None,
    owned: float | None = None,
    recommended: float | None = None,
    limit: tuple[str, float] | None = None,
    today: float | None = None,
    tallest: float = math.inf,
    wait_title: str = "Mean wait",
) -> Spec:
    """Draws a wait against how much of something is owned. All waits are in seconds.

    `low` and `high` have a value for each point, and make a band. `owned` and `recommended` are amounts to mark, and
    `limit` is a wait to mark, with its name. With no `owned`, the first point is the farm as it is. `today` is a wait
    at that amount which is no part of the curve. The curve leaves the chart above `tallest`.
    """
    has_band = low is not None and high is not None
    seconds = {"wait": waits, "low": low, "high": high} if has_band else {"wait": waits}
    values: dict[str, Sequence[Any]] = {
        name: rounded(np.asarray(each, float) / 60) for name, each in seconds.items()
    } | {"amount": rounded(amounts)}
    values |= {"scenario": list(scenarios), "text": [_duration(wait) for wait in waits]}
    x = {"field": "amount", "type": "quantitative", "title": unit}
    whole_numbers = {
        "format": ",d",
        "labelExpr": "datum.value % 1 ? '' : datum.label",
        "ticks": False,
        "labelPadding": 6,
    }
    x_axis = x | {"scale": {"zero": False, "padding": 24}, "axis": whole_numbers}
    y: Spec = {"field": "wait", "type": "quantitative", "title": f"{wait_title}, minutes"}
    if any(wait > tallest for wait in (*(high if has_band else waits), today or 0)):
        y["scale"] = {"domain": [0, tallest / 60], "nice": False}
    tooltip = [{"field": "scenario", "title": "Scenario"}, x, {"field": "text", "title": wait_title}]
    layers: list[Spec] = []
    if has_band:
        values["range"] = [f"{_duration(least)} to {_duration(most)}" for least, most in zip(low, high, strict=True)]
        tooltip.append({"field": "range", "title": "Range"})
        band = {"y": y | {"field": "low"}, "y2": {"field": "high"}}
        layers.append({"mark": {"type": "area", "color": PALE_BLUE, "opacity": 0.6, "clip": True}, "encoding": band})
    points = {"y": y, "tooltip": tooltip}
    layers.append({"mark": {"type": "line", "color": BLUE, "clip": True}, "encoding": {"y": y}})
    in_view = [{"filter": {"field": "wait", "lte": tallest / 60}}] if "scale" in y else []
    layers.append({"mark": {"type": "circle", "color": BLUE, **_POINT}, "encoding": points, "transform": in_view})
    owned = values["amount"][0] if owned is None else owned
    marks = _upright_mark(x_axis, owned, "Owned", ORANGE, -17)
    if recommended is not None:
        marks += _upright_mark(x_axis, recommended, "Recommended", GREEN, -5)
    marks.append({**columns(values), "encoding": {"x": x_axis}, "layer": layers})
    if limit:
        marks += _level_mark(y, limit[1] / 60, f"{limit[0]} {duration(limit[1])}")
    if today is not None:
        is_on_the_right = owned > (min(amounts) + max(amounts)) / 2
        marks += _today_mark(x_axis, y, owned, today, tallest, is_on_the_right)
    return chart(200, layer=marks)


def _duration(seconds: float) -> str:
    return "unknown" if pd.isna(seconds) else duration(seconds)


def _upright_mark(x: Spec, amount: float, name: str, colour: str, lift: int) -> list[Spec]:
    """Each mark's words have their own height, as two may stand at one amount."""
    at = {"data": {"values": [{"amount": float(amount)}]}, "encoding": {"x": x}}
    words = {"type": "text", "text": f"{name}: {amount:,.0f}", "y": 0, "dy": lift, "color": colour, "fontWeight": 600}
    return [at | {"mark": {"type": "rule", "color": colour, "strokeDash": [4, 3]}}, at | {"mark": words}]


def _today_mark(x: Spec, y: Spec, amount: float, wait: float, tallest: float, is_on_the_right: bool) -> list[Spec]:
    """A wait that is off the chart is an arrow at its top."""
    at = {
        "data": {"values": [{"amount": float(amount), "wait": min(wait, tallest) / 60}]},
        "encoding": {"x": x, "y": y},
    }
    point = {"type": "point", "shape": "triangle-up" if wait > tallest else "diamond", "filled": True, **_POINT}
    side = {"align": "right", "dx": -9} if is_on_the_right else {"align": "left", "dx": 9}
    words = {"type": "text", "text": f"Today {duration(wait)}", "dy": 9 if wait > tallest / 8 else -9, **side}
    return [at | {"mark": mark | {"color": ORANGE}} for mark in (point, words | {"fontWeight": 600})]


def _level_mark(y: Spec, minutes: float, text: str) -> list[Spec]:
    at = {"data": {"values": [{"wait": float(minutes)}]}, "encoding": {"y": y}}
    words = {"type": "text", "text": text, "x": "width", "dy": -7, "align": "right", "color": DARK}
    return [at | {"mark": {"type": "rule", "color": DARK, "strokeDash": [2, 3]}}, at | {"mark": words}]
