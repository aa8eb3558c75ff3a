"""Draws figures over hours, days or weeks, and shades the days whose figures cannot be trusted."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from enum import IntEnum, auto
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from vov_assets.farm.history.coverage import Coverage
from vov_assets.render.charts import Spec, chart, columns, rounded

_HOUR_MS = 3_600_000
# It goes by the chart's place, since the plot's own width changes while the legend is laid out.
_LEGEND_COLUMNS = "containerSize()[0] < 380 ? 2 : containerSize()[0] < 470 ? 3 : containerSize()[0] < 760 ? 4 : 8"
_SHADES = {"No jobs file": "#e2e8f0", "Still incomplete": "#fdf0c4"}


class _Step(NamedTuple):
    hours: int
    tooltip_format: str
    tick_label: str
    """An expression of Vega's."""


_DAY_OR_ELSE = "utchours(datum.value) || utcminutes(datum.value) ? {} : utcFormat(datum.value, '%-d %b')"
_STEPS = {
    "hour": _Step(1, "%a %-d %b %Y, %H:%M", _DAY_OR_ELSE.format("utcFormat(datum.value, '%H:%M')")),
    "day": _Step(24, "%a %-d %b %Y", _DAY_OR_ELSE.format("''")),
    "week": _Step(7 * 24, "Week from %-d %b %Y", _DAY_OR_ELSE.format("''")),
}


class Look(IntEnum):
    """How a series is drawn, from the back to the front."""

    BEHIND = auto()
    """A bar from 0, for a peak. Drawn as a line, a peak at the limit would lie under the limit's own."""
    STACKED = auto()
    """A bar on top of the stacked ones before it."""
    LIMIT = auto()
    """A line."""
    FLAG = auto()
    """A strip above the chart, wherever the value is true."""
    COUNT = auto()
    """A strip above that one, wherever the value is above 0. The tooltip has the number."""


_STRIP_TOPS = {Look.FLAG: 8, Look.COUNT: 15}


@dataclass(frozen=True)
class Series:
    name: str
    values: Any
    colour: str
    look: Look = Look.STACKED


class TimeAxis:
    """The times that some charts share. Local times are drawn as if in UTC, so that each reader sees the farm's."""

    def __init__(self, step: str, begins: Sequence[str], coverage: Coverage) -> None:
        """`begins` has the local time or the day at which each hour, day or week begins, in ISO 8601."""
        self.step, self._shades = step, _shaded_days(coverage)
        self._hours = np.array([begin[:13] for begin in begins], "datetime64[h]").astype(int)

    def chart(self, series: Sequence[Series], unit: str, height: int = 180) -> Spec:
        """Draws those series that have a known value."""
        fields = {f"v{index}": each for index, each in enumerate(series) if pd.notna(each.values).any()}
        values = {field: rounded(each.values) for field, each in fields.items()}
        colours = {each.name: each.colour for each in fields.values()}
        colours |= {shade["name"]: _SHADES[shade["name"]] for shade in self._shades}
        colour: Spec = {
            "scale": {"domain": list(colours), "range": list(colours.values())},
            "legend": {"columns": {"expr": _LEGEND_COLUMNS}, "symbolType": "square"},
        }
        colour["legend"]["offset"] = 6 + max((_STRIP_TOPS.get(each.look, 0) for each in series), default=0)
        span = {"x": self._x(), "x2": {"field": "end"}}
        shades = {
            "data": {"values": self._shades},
            "mark": "rect",
            "encoding": span | {"color": colour | {"field": "name"}},
        }
        layers = [_layer(field, fields, unit, colour) for field in sorted(fields, key=lambda f: fields[f].look)]
        layers.append({"mark": {"type": "rect", "fill": "transparent"}, "encoding": {"tooltip": {"field": "tooltip"}}})
        data = columns({"hour": (self._hours - self._hours[0]).tolist(), **values}, *self._transforms(fields))
        return chart(height, layer=[shades, {**data, "encoding": span, "layer": layers}])

    def _x(self) -> Spec:
        axis = {
            "grid": False,
            "labelExpr": _STEPS[self.step].tick_label,
            "tickCount": {"expr": "max(2, round(width / 85))"},
            "labelOverlap": True,
            "labelSeparation": 10,
        }
        return {"field": "begin", "type": "temporal", "scale": {"type": "utc"}, "title": None, "axis": axis}

    def _transforms(self, fields: dict[str, Series]) -> list[Spec]:
        step = _STEPS[self.step]
        lines = [f"'title': utcFormat(datum.begin, '{step.tooltip_format}')"]
        lines += [f"{json.dumps(each.name)}: {_value_in_words(field, each)}" for field, each in fields.items()]
        expressions = {
            "begin": f"({self._hours[0]} + datum.hour) * {_HOUR_MS}",
            "end": f"datum.begin + {step.hours * _HOUR_MS}",
            "tooltip": f"{{{', '.join(lines)}}}",
        }
        below = "0"
        for field in (field for field, each in fields.items() if each.look is Look.STACKED):
            expressions |= {f"{field}_from": below, f"{field}_to": f"{below} + datum.{field}"}
            below = f"datum.{field}_to"
        return [{"calculate": expression, "as": name} for name, expression in expressions.items()]


def _value_in_words(field: str, series: Series) -> str:
    value = f"datum.{field}"
    if series.look is Look.FLAG:
        return f"{value} ? 'at some time' : 'not seen'"
    return f"isValid({value}) ? format({value}, {value} < 10 ? '.2~r' : ',.0f') : 'unknown'"


def _layer(field: str, fields: dict[str, Series], unit: str, colour: Spec) -> Spec:
    series = fields[field]
    y = {"field": field, "type": "quantitative", "title": unit, "axis": {"tickCount": 4}}
    encoding: Spec = {"color": colour | {"datum": series.name}}
    match series.look:
        case Look.STACKED:
            between = {"y": y | {"field": f"{field}_to"}, "y2": {"field": f"{field}_from"}}
            return {"mark": "rect", "encoding": encoding | between}
        case Look.BEHIND:
            return {"mark": "rect", "encoding": encoding | {"y": y, "y2": {"datum": 0}}}
        case Look.LIMIT:
            return {"mark": {"type": "rule", "strokeWidth": 1.5}, "encoding": encoding | {"y": y}}
        case Look.FLAG | Look.COUNT:
            top = -_STRIP_TOPS[series.look]
            above = {"y": {"value": top}, "y2": {"value": top + 5}}
            return {"transform": [{"filter": f"datum.{field} > 0"}], "mark": "rect", "encoding": encoding | above}


def _shaded_days(coverage: Coverage) -> list[Spec]:
    settled, missing = set(coverage.settled_days), set(coverage.missing)

    def shade(day: date) -> str | None:
        if day in settled:
            return None
        return "No jobs file" if day in missing or day < coverage.covered_from else "Still incomplete"

    def milliseconds(day: date) -> int:
        return (day - date(1970, 1, 1)).days * 24 * _HOUR_MS

    runs = ((name, list(days)) for name, days in groupby(coverage.days, shade))
    return [
        {"begin": milliseconds(days[0]), "end": milliseconds(days[-1] + timedelta(1)), "name": name}
        for name, days in runs
        if name
    ]
