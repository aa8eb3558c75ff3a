"""Tables and findings for a terminal: the columns that matter most, in as many as fit."""

import shutil
import textwrap
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest

import numpy as np
import pandas as pd
from tabulate import tabulate

from vov_assets.answers.advice.finding import Finding
from vov_assets.farm.figures.keys import JOB_KEYS, KEYS
from vov_assets.farm.waits.verdict import CAUSES
from vov_assets.render.columns import CAUSE_TITLES, readable, title
from vov_assets.utils.arrays import Array
from vov_assets.utils.text import percent


def width() -> int:
    return shutil.get_terminal_size((110, 24)).columns


def suiting_columns(keys: Sequence[str], of_licenses: bool) -> list[str]:
    """Lists the figures for a terminal, the most telling first. Keys of jobs decide before keys of time."""
    if "license" in keys:
        columns, of_filter = KEYS["license"].shown, []
    else:
        deciding = [key for key in keys if key in JOB_KEYS] or keys or ["queue"]
        columns = KEYS[deciding[0]].shown
        of_filter = ["tokens_owned", "peak_tokens", "hours_at_limit"] if of_licenses else []
    return list(dict.fromkeys([*columns[:2], *of_filter, columns[2], "provisional", *columns]))


def as_table(frame: pd.DataFrame, required: Sequence[str], optional: Sequence[str] = ()) -> str:
    return fitted_table(frame, required, optional)[0]


def fitted_table(frame: pd.DataFrame, required: Sequence[str], optional: Sequence[str]) -> tuple[str, list[str]]:
    """Lays out a table, and lists its columns. Optional ones go if they hold nothing, or until the table fits."""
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
    heading = reversed(list(zip_longest(*(reversed(headings[name]) for name in names), fillvalue="")))
    rows = [*heading, ["-" * column_width(name) for name in names], *zip(*(cells[name] for name in names), strict=True)]
    alignment = ["left" if name in texts else "right" for name in names]
    return tabulate(rows, tablefmt="plain", colalign=alignment, disable_numparse=True), names


def why_waited(attempts: pd.DataFrame) -> Array:
    """Puts each attempt's causes in a few words, the largest first."""
    reasons = []
    for attempt in attempts.to_dict("records"):
        seconds = {cause: attempt[f"wait_{cause}_s"] or 0 for cause in CAUSES}
        largest = [cause for cause, own in Counter(seconds).most_common() if own > attempt["wait_s"] / 10]
        shares = (f"{CAUSE_TITLES[cause].lower()} {percent(seconds[cause] / attempt['wait_s'])}" for cause in largest)
        reasons.append(", ".join(shares) or None)
    return np.array(reasons, object)


def as_lines(lines: Sequence[str]) -> str:
    return "\n".join(textwrap.fill(line, min(width(), 110), subsequent_indent="  ") for line in lines)


def as_cards(frame: pd.DataFrame) -> str:
    """Lays out a line for each known value, and a paragraph for each row."""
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
    return "\n\n".join(paragraphs)
