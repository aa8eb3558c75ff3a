"""The farm report's content, and its HTML page. Dagster shows the same content as Markdown."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from vov_assets.analysis.figures import EVERYTHING, LICENSE_CAVEAT, figures, jobs_waiting
from vov_assets.analysis.keys import NONE, REPORT_KEYS
from vov_assets.analysis.pieces import calendar
from vov_assets.analysis.savings import savings
from vov_assets.analysis.where import Where
from vov_assets.config.settings import Settings
from vov_assets.history.history import History
from vov_assets.inventory.lists import load_inventory
from vov_assets.report.charts import Chart, bars, over_time
from vov_assets.utils.text import count, markdown_table, printable

_TOP = 10
_MOST_DAYS_BY_HOUR = 45


@dataclass(frozen=True)
class Section:
    title: str
    text: str
    chart: Chart | None = None
    header: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)
    label_columns: int = 1

    def markdown(self) -> str:
        chart = f"![{self.title}]({self.chart.data_url(svg=False)})" if self.chart else ""
        return "\n\n".join([self.text, chart, markdown_table(self.header, self.rows) if self.rows else ""])


@dataclass(frozen=True)
class Report:
    scope: str
    headline: dict[str, str]
    notes: list[str]
    sections: list[Section]

    def html(self) -> str:
        template = files(__package__).joinpath("report.html").read_text("utf-8")
        return jinja2.Environment(autoescape=True).from_string(template).render(report=self)


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 or value == round(value) else f"{value:,.1f}"


def _percent(value: float) -> str:
    return f"{value:.{0 if value >= 0.1 else 1}%}"


def _duration(seconds: float) -> str:
    size, unit = (3600, "h") if seconds >= 5400 else (60, "min") if seconds >= 90 else (1, "s")
    return f"{_number(seconds / size)} {unit}"


_HEADINGS: dict[str, tuple[str, Callable[[float], str]]] = {
    "jobs": ("Jobs", _number),
    "users": ("Users", _number),
    "failed_jobs": ("Failed jobs", _number),
    "core_hours": ("Core hours", _number),
    "gpu_hours": ("GPU hours", _number),
    "failed_core_hours": ("Core hours lost to failures", _number),
    "cpu_efficiency": ("CPU efficiency", _percent),
    "unused_ram_gb_hours": ("Unused memory, GB hours", _number),
    "peak_cores": ("Peak cores", _number),
    "wait_mean_s": ("Mean wait", _duration),
    "wait_p50_s": ("Median wait", _duration),
    "wait_p95_s": ("95th percentile wait", _duration),
    "expansion_factor": ("Expansion factor", "{:,.2f}".format),
    "token_hours": ("Token hours", _number),
    "peak_tokens": ("Peak tokens", _number),
    "p95_tokens": ("95th percentile tokens", _number),
}
_HEADLINE = ("jobs", "users", "core_hours", "peak_cores", "cpu_efficiency", "wait_p50_s", "wait_p95_s")


def build_report(history: History, settings: Settings, where: Where = EVERYTHING) -> Report:
    by = {key: figures(history, key, settings, where) for key in (*REPORT_KEYS, "day", None)}
    total = by[None].iloc[0]
    headline = {_HEADINGS[name][0]: _cell(name, total[name]) for name in (*_HEADLINE, "failed_core_hours")}
    if load_inventory(settings).host_sizes():
        headline = _utilization(by["day"], history) | headline
    filters = "".join(f", {key} {' or '.join(map(printable, values))}" for key, values in where.items())
    return Report(
        f"{history.first} to {history.last}, {history.zone.key}{filters}",
        headline,
        history.notes,
        [
            *_over_time(history, settings, where, by["day"]),
            *(_usage(by[key], key) for key in ("project", "user")),
            _waits(by["class"]),
            _licenses(by["license"]),
            _failures(by["tool"]),
            _savings(savings(history, where, _TOP)),
        ],
    )


def _utilization(by_day: pd.DataFrame, history: History) -> dict[str, str]:
    """Over the days that have a file and are not provisional."""
    days = by_day["day"].map(date.fromisoformat)
    settled = (~by_day["provisional"] & ~days.isin(history.missing) & (days >= history.covered_from)).to_numpy()
    if not settled.any():
        return {"Utilization (no day is settled yet)": "-"}
    seconds = np.diff(calendar("day", history.first, history.last, history.zone)[1])
    mean = np.average(by_day["utilization"][settled], weights=seconds[settled])
    return {f"Utilization, {count(settled.sum(), 'settled day')}": "-" if np.isnan(mean) else _percent(float(mean))}


def _over_time(history: History, settings: Settings, where: Where, by_day: pd.DataFrame) -> list[Section]:
    step = "hour" if len(by_day) <= _MOST_DAYS_BY_HOUR else "day"
    frame = figures(history, step, settings, where) if step == "hour" else by_day
    _, edges = calendar(step, history.first, history.last, history.zone)
    cores = {f"mean of the {step}": frame["core_hours"] * 3600 / np.diff(edges), "peak": frame["peak_cores"]}
    size = (
        ("farm size", sum(host.cores for host in load_inventory(settings).host_sizes().values()))
        if load_inventory(settings).host_sizes()
        else None
    )
    waiting = {f"mean of the {step}": jobs_waiting(history, step, where)}
    return [
        Section("Cores in use", "Cores held by jobs, busy or not.", over_time(history, edges, cores, "cores", size)),
        Section("Jobs waiting", "Jobs in the queue.", over_time(history, edges, waiting, "jobs")),
    ]


def _usage(frame: pd.DataFrame, key: str) -> Section:
    return _ranking(
        f"Usage by {key}",
        "CPU efficiency is CPU time used over core time held, among jobs whose CPU time is known.",
        frame,
        ({"held": "core_hours", "used": "cpu_hours"}, "core hours"),
        ["jobs", "core_hours", "cpu_efficiency", "gpu_hours", "unused_ram_gb_hours", "peak_cores"],
    )


def _waits(frame: pd.DataFrame) -> Section:
    return _ranking(
        "Waits by class",
        "The expansion factor is wait plus run time over run time: 1 means no waiting.",
        frame.assign(p50=frame["wait_p50_s"] / 60, p95=frame["wait_p95_s"] / 60),
        ({"median": "p50", "95th percentile": "p95"}, "minutes waited"),
        ["jobs", "wait_mean_s", "wait_p50_s", "wait_p95_s", "expansion_factor"],
    )


def _licenses(frame: pd.DataFrame) -> Section:
    return _ranking(
        "Licence use",
        f"The 95th percentile is the number of tokens that was enough for 95 % of the time. {LICENSE_CAVEAT}",
        frame[frame["license"] != NONE],
        ({"peak": "peak_tokens", "95th percentile": "p95_tokens"}, "tokens in use at once"),
        ["jobs", "users", "token_hours", "peak_tokens", "p95_tokens"],
    )


def _failures(frame: pd.DataFrame) -> Section:
    failing = frame[(frame["failed_jobs"] > 0) | (frame["failed_core_hours"] > 0)]
    return _ranking(
        "Failures by tool",
        "Core hours held by attempts that then failed.",
        failing.sort_values("failed_core_hours", ascending=False, kind="stable"),
        ({"failed attempts": "failed_core_hours"}, "core hours"),
        ["jobs", "failed_jobs", "core_hours", "failed_core_hours"],
    )


def _ranking(
    title: str, text: str, frame: pd.DataFrame, chart: tuple[Mapping[str, str], str], columns: list[str]
) -> Section:
    """The first rows of a frame as bars and as a table."""
    if frame.empty:
        return Section(title, "None in these days.")
    top, key = frame.head(_TOP), frame.columns[0]
    return Section(
        title,
        (f"The first {_TOP} of {len(frame):,}. " if len(frame) > _TOP else "") + text,
        bars(list(top[key]), {label: top[column].to_numpy() for label, column in chart[0].items()}, chart[1]),
        ["Licence" if key == "license" else key.title(), *(_HEADINGS[column][0] for column in columns)],
        [[printable(row[key], 60), *(_cell(name, row[name]) for name in columns)] for row in top.to_dict("records")],
    )


def _savings(frame: pd.DataFrame) -> Section:
    if frame.empty:
        return Section("Biggest savings", "No job is known to have asked for more than it used.")
    rows = []
    for row in frame.to_dict("records"):
        unit, total_unit = ("cores", "core hours") if row["resource"] == "cores" else ("GB", "GB hours")
        amounts = [f"{row['asked']:,.1f} {unit}", f"{row['used']:,.1f} {unit}", f"{row['unused']:,.0f} {total_unit}"]
        rows.append([printable(row["user"], 60), printable(row["tool"], 60), *amounts, _percent(row["share"])])
    return Section(
        "Biggest savings",
        "Means over the jobs that asked for more whole cores than they kept busy, or more memory than their peak. "
        "The share is of all core hours, or of all memory asked for.",
        header=["User", "Tool", "Asked for", "Used", "Could be freed", "Share"],
        rows=rows,
        label_columns=2,
    )


def _cell(name: str, value: Any) -> str:
    return "-" if pd.isna(value) else _HEADINGS[name][1](value)
