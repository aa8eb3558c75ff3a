"""Tables and findings for a terminal: the columns that matter most, in as many as fit."""

import shutil
import textwrap
from collections.abc import Sequence

import numpy as np
import pandas as pd
from tabulate import tabulate

from vov_assets.advice.finding import Finding
from vov_assets.analysis.causes import CAUSES
from vov_assets.report.columns import CAUSE_TITLES, readable, title
from vov_assets.utils.arrays import Array
from vov_assets.utils.text import percent

_TIME = (
    "core_hours",
    "utilization",
    "cost",
    "provisional",
    "jobs",
    "wait_p95_s",
    "queue_mean",
    "hours_full",
    "peak_cores",
)
_TOKENS = (
    "tokens_owned",
    "peak_tokens",
    "utilization",
    "hours_at_limit",
    "wait_caused_hours",
    "p95_tokens",
    "token_hours",
)
_OTHERWISE = ("jobs", "core_hours", "cost", "cpu_efficiency", "failure_rate", "wait_p50_s", "wait_p95_s", "wait_hours")
_SUITING = {
    "license": (*_TOKENS, "token_cost", "jobs"),
    "host": ("jobs", "core_hours", "utilization", "failure_rate", "peak_cores", "cpu_efficiency"),
    "queue": ("jobs", "core_hours", "utilization", "cost", "wait_p95_s", "queue_mean", "hours_full"),
    **dict.fromkeys(("hour", "day", "week", "month", "weekday", "hour_of_week"), _TIME),
}


def width() -> int:
    return shutil.get_terminal_size((110, 24)).columns


def suiting_columns(keys: Sequence[str], of_licenses: bool) -> list[str]:
    """The most telling first. With several keys, the figures of names win over those of time."""
    first = next((key for key in keys if _SUITING.get(key) is not _TIME), keys[0] if keys else "queue")
    columns = _SUITING["license"] if "license" in keys else _SUITING.get(first, _OTHERWISE)
    of_filter = [name for name in _TOKENS[:4] if of_licenses and name != "utilization"]
    ahead = [*columns[:2], *of_filter] if "license" not in keys else columns[:2]
    return list(dict.fromkeys([*ahead, *columns[2:3], "provisional", *columns]))


def as_table(frame: pd.DataFrame, required: Sequence[str], optional: Sequence[str] = ()) -> str:
    """Optional columns that hold nothing are left out, and so are the last ones until the table fits."""
    filled = [name for name in optional if name in frame and name not in required and frame[name].notna().any()]
    cells = {name: [readable(name, value, 40) for value in frame[name]] for name in (*required, *filled)}
    longest = {name: max(texts, key=len, default="") for name, texts in cells.items()}
    headings = {name: textwrap.wrap(title(name), max(len(longest[name]), 7), break_long_words=False) for name in cells}
    names, texts = list(cells), {name for name in cells if any(isinstance(value, str) for value in frame[name][:50])}

    def column_width(name: str) -> int:
        return max(len(longest[name]), *map(len, headings[name]))

    def excess() -> int:
        return sum(column_width(name) + 2 for name in names) - 2 - width()

    while excess() > 0 and len(names) > len(required) + 2:
        names.pop()
    for name in sorted(texts.intersection(names), key=column_width, reverse=True):
        limit = max(column_width(name) - max(excess(), 0), 12)
        cells[name] = [text if len(text) <= limit else f"{text[: limit - 1]}…" for text in cells[name]]
        longest[name] = longest[name][:limit]
    while excess() > 0 and len(names) > len(required):
        names.pop()
    names.sort(key=lambda name: name == "provisional")
    depth = max(len(headings[name]) for name in names)
    heading = zip(*([""] * (depth - len(headings[name])) + headings[name] for name in names), strict=True)
    rows = [*heading, ["-" * column_width(name) for name in names], *zip(*(cells[name] for name in names), strict=True)]
    return tabulate(
        rows, tablefmt="plain", colalign=["left" if n in texts else "right" for n in names], disable_numparse=True
    )


def why_waited(attempts: pd.DataFrame) -> Array:
    """Each attempt's causes in a few words, the largest first."""
    reasons = []
    for attempt in attempts.to_dict("records"):
        seconds = {cause: attempt[f"wait_{cause}_s"] or 0 for cause in CAUSES}
        largest = [
            c for c in sorted(CAUSES, key=seconds.__getitem__, reverse=True) if seconds[c] > attempt["wait_s"] / 10
        ]
        shares = (f"{CAUSE_TITLES[cause].lower()} {percent(seconds[cause] / attempt['wait_s'])}" for cause in largest)
        reasons.append(", ".join(shares) or None)
    return np.array(reasons, object)


def as_cards(frame: pd.DataFrame) -> str:
    """A line for each known value, and a paragraph for each row."""
    cards = (
        [(title(str(name)), readable(str(name), value, 200)) for name, value in record.items() if not pd.isna(value)]
        for record in frame.to_dict("records")
    )
    return "\n\n".join(tabulate(card, tablefmt="plain", disable_numparse=True) for card in cards)


def as_paragraphs(findings: Sequence[Finding], currency: str) -> str:
    def wrapped(text: str, first: str = "    ") -> str:
        return textwrap.fill(text, min(width(), 110), initial_indent=first, subsequent_indent="    ")

    paragraphs = (
        "\n".join(
            [wrapped(finding.action, f"{n}.".ljust(4)), wrapped(finding.worth(currency)), wrapped(finding.evidence)]
        )
        for n, finding in enumerate(findings, 1)
    )
    return "\n\n".join(paragraphs) or "No findings: no class, host or licence stands out as worth changing."
