"""The charts that show where something stands out: among the hours of the week, and among the hosts."""

from collections.abc import Sequence
from typing import Any

from vov_assets.farm.figures.keys import WEEKDAYS
from vov_assets.render.charts import BLUE, Spec, chart, columns, rounded
from vov_assets.utils.text import printable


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
