"""The chart of a wait against the tokens or hosts that are owned."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from vov_assets.render.charts import BLUE, DARK, GREEN, ORANGE, PALE_BLUE, Spec, chart, columns, rounded
from vov_assets.utils.text import duration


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
