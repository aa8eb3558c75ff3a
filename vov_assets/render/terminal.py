"""Tables and findings for a terminal: the columns that matter most, in as many as fit."""

import shutil
import textwrap
from collections.abc import Sequence
from itertools import zip_longest

import pandas as pd
from tabulate import tabulate

from vov_assets.render.columns import Describe, totals_row
from vov_assets.render.content import Finding
from vov_assets.utils.units import Unit


def width() -> int:
    return shutil.get_terminal_size((110, 24)).columns


def as_table(
    frame: pd.DataFrame,
    describe: Describe,
    required: Sequence[str],
    optional: Sequence[str] = (),
    summed: Sequence[str] = (),
) -> str:
    return fitted_table(frame, describe, required, optional, summed)[0]


def fitted_table(
    frame: pd.DataFrame,
    describe: Describe,
    required: Sequence[str],
    optional: Sequence[str],
    summed: Sequence[str] = (),
) -> tuple[str, list[str]]:
    """Lays out a table, and lists its columns. Optional ones go if they hold nothing, or until the table fits."""
    if frame.empty:
        return "No rows.", list(required)
    filled = [name for name in optional if name in frame and name not in required and frame[name].notna().any()]
    cells = {name: [describe(name).readable(value, 40) for value in frame[name]] for name in (*required, *filled)}
    for name, text in zip(cells, totals_row(frame, describe, list(cells), summed), strict=False):
        cells[name].append(text)
    longest = {name: max(texts, key=len, default="") for name, texts in cells.items()}
    headings = {
        name: textwrap.wrap(describe(name).title, max(len(longest[name]), 7), break_long_words=False) for name in cells
    }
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
    names.sort(key=lambda name: describe(name).unit is Unit.FLAG)
    heading = reversed(list(zip_longest(*(reversed(headings[name]) for name in names), fillvalue="")))
    rows = [*heading, ["-" * column_width(name) for name in names], *zip(*(cells[name] for name in names), strict=True)]
    alignment = ["left" if name in texts else "right" for name in names]
    return tabulate(rows, tablefmt="plain", colalign=alignment, disable_numparse=True), names


def as_lines(lines: Sequence[str]) -> str:
    return "\n".join(textwrap.fill(line, min(width(), 110), subsequent_indent="  ") for line in lines)


def as_cards(frame: pd.DataFrame, describe: Describe) -> str:
    """Lays out a line for each known value, and a paragraph for each row."""
    columns = [describe(name) for name in frame.columns]
    cards = (
        [(each.title, each.readable(value, 200)) for each, value in zip(columns, row, strict=True) if pd.notna(value)]
        for row in frame.itertuples(index=False)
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
