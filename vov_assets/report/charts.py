"""The charts of a page, as Vega-Lite specifications. Names are only ever values in their data."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from typing import Any

import numpy as np
import pandas as pd

from vov_assets.analysis.periods import WEEKDAYS
from vov_assets.history.coverage import Coverage

Spec = dict[str, Any]

BLUE, ORANGE, DARK, GREY = "#2b6cb0", "#dd6b20", "#1a202c", "#a0aec0"
CAUSE_COLOURS = (ORANGE, BLUE, "#38a169", "#805ad5", GREY)
_SHADES = {"No jobs file": "#e2e8f0", "Provisional": "#fdf0c4"}
_CONFIG = {
    "view": {"stroke": None},
    "axis": {"gridColor": "#edf2f7", "labelColor": "#4a5568", "titleColor": "#4a5568", "titleFontWeight": "normal"},
    "legend": {"orient": "top", "title": None, "columns": 3, "offset": 4, "symbolOpacity": 1},
}


def over_time(
    times: Sequence[str],
    bars: Mapping[str, Any],
    lines: Mapping[str, Any],
    unit: str,
    coverage: Coverage,
    colours: Sequence[str] = (BLUE, ORANGE, DARK),
    height: int = 200,
) -> Spec:
    """`times` are labels of hours or days. The bars are stacked, and days that cannot be trusted are shaded."""
    hourly, series = "T" in times[0], {**bars, **lines}
    begins = pd.to_datetime([time[:16] for time in times]).as_unit("ms").astype("int64")
    frame = pd.DataFrame({"t": begins, **{f"v{i}": _rounded(values) for i, values in enumerate(series.values())}})
    shades = _shaded_days(coverage)
    shown = [name for name in _SHADES if any(shade["name"] == name for shade in shades)]
    scale = {"domain": [*series, *shown], "range": [*colours[: len(series)], *map(_SHADES.get, shown)]}

    def colour(name: str) -> Spec:
        return {"color": {"datum": name, "scale": scale}}

    x: Spec = {"field": "t", "type": "temporal", "scale": {"type": "utc"}, "title": None}
    x["axis"] = {
        "grid": False,
        "format": "%d %b",
        "tickMinStep": 86_400_000,
        "labelOverlap": True,
        "labelSeparation": 12,
    }
    span, y = {"x": x, "x2": {"field": "end"}}, {"type": "quantitative", "title": unit}
    layers: list[Spec] = [
        {"data": {"values": shades}, "mark": "rect", "encoding": span | {"color": {"field": "name", "scale": scale}}}
    ]
    tops = [
        {"calculate": "+".join(["0", *(f"datum.v{j}" for j in range(i))]), "as": f"s{i}"} for i in range(len(bars) + 1)
    ]
    for i, name in enumerate(bars):
        between = {"y": y | {"field": f"s{i + 1}"}, "y2": {"field": f"s{i}"}}
        layers.append({"mark": {"type": "rect"}, "encoding": span | between | colour(name)})
    for i, name in enumerate(lines, len(bars)):
        mark = {"type": "rule", "strokeWidth": 1.5}
        layers.append({"mark": mark, "encoding": span | {"y": y | {"field": f"v{i}"}} | colour(name)})
    when = {
        "field": "t",
        "type": "temporal",
        "title": "Time",
        "formatType": "utc",
        "format": "%a %d %b %Y" + " %H:%M" * hourly,
    }
    values = [
        {"field": f"v{i}", "type": "quantitative", "title": name, "format": ",.4~r"} for i, name in enumerate(series)
    ]
    layers.append({"mark": {"type": "rect", "fill": "transparent"}, "encoding": span | {"tooltip": [when, *values]}})
    ends = {"calculate": f"datum.t + {3_600_000 if hourly else 86_400_000}", "as": "end"}
    layers[1:] = [{"data": _data(frame), "transform": [ends, *tops], "layer": layers[1:]}]
    return _chart(height, layer=layers)


def week_map(hours_of_week: Sequence[str], values: Any, name: str, is_share: bool) -> Spec:
    frame = pd.DataFrame({"day": [h[:3] for h in hours_of_week], "hour": [h[4:6] for h in hours_of_week]})
    value = {"field": "value", "type": "quantitative", "title": name, "format": ".0%" if is_share else ",.3~r"}
    legend = {"orient": "right", "format": value["format"], "gradientLength": 120}
    return _chart(
        170,
        data=_data(frame.assign(value=_rounded(values))),
        mark={"type": "rect", "stroke": "white"},
        encoding={
            "x": {"field": "hour", "type": "ordinal", "title": None, "axis": {"labelAngle": 0, "labelOverlap": True}},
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


def response(amounts: Any, waits: Any, scenarios: Sequence[str], unit: str) -> Spec:
    """The mean wait against how much of something is owned. The first point is the farm as it is."""
    frame = pd.DataFrame({"amount": _rounded(amounts), "minutes": _rounded(waits / 60), "scenario": list(scenarios)})
    kinds = {"domain": ["As it is", "What-if"], "range": [ORANGE, BLUE]}
    x = {"field": "amount", "type": "quantitative", "title": unit}
    y = {"field": "minutes", "type": "quantitative", "title": "Mean wait, minutes"}
    points = {"color": {"field": "kind", "scale": kinds}, "tooltip": [{"field": "scenario", "title": "Scenario"}, x, y]}
    return _chart(
        200,
        data=_data(frame.assign(kind=["As it is", *["What-if"] * (len(frame) - 1)])),
        encoding={
            "x": x | {"scale": {"zero": False, "padding": 12}, "axis": {"tickMinStep": 1, "format": ",d"}},
            "y": y,
        },
        layer=[
            {"mark": {"type": "line", "color": GREY}},
            {"mark": {"type": "circle", "size": 110, "opacity": 1}, "encoding": points},
        ],
    )


def _chart(height: int, **parts: object) -> Spec:
    return {
        "width": "container",
        "height": height,
        "autosize": {"type": "fit-x", "contains": "padding"},
        "config": _CONFIG,
        **parts,
    }


def _rounded(values: Any) -> list[float]:
    return [float(f"{value:.5g}") for value in pd.Series(values).to_numpy(float, na_value=np.nan)]


def _data(frame: pd.DataFrame) -> Spec:
    return {"values": frame.astype(object).where(frame.notna(), None).to_dict("records")}


def _shaded_days(coverage: Coverage) -> list[Spec]:
    def milliseconds(day: date) -> int:
        return (day - date(1970, 1, 1)).days * 86_400_000

    settled, missing = set(coverage.settled_days), set(coverage.missing)
    return [
        {
            "t": milliseconds(day),
            "end": milliseconds(day + timedelta(1)),
            "name": "No jobs file" if day in missing or day < coverage.covered_from else "Provisional",
        }
        for day in coverage.days
        if day not in settled
    ]
