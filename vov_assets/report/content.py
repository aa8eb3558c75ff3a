"""What a page says, as data. Texts are plain; each renderer escapes them in its own way."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd

from vov_assets.advice.finding import Finding
from vov_assets.report.columns import readable, title


class Cell(NamedTuple):
    text: str
    number: float | None
    """What its column sorts by, unless that is the text."""


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[Cell]]
    label_columns: int = 1

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, labels: Sequence[str], figures: Sequence[str]) -> "Table":
        """A figure that no row has is left out."""
        names = [*labels, *(name for name in figures if name in frame and frame[name].notna().any())]
        rows = [
            [Cell(readable(n, row[n]), None if n in labels or pd.isna(row[n]) else float(row[n])) for n in names]
            for row in frame.to_dict("records")
        ]
        return cls([title(name) for name in names], rows, len(labels))


@dataclass(frozen=True)
class Chart:
    title: str
    spec: dict[str, Any]
    """In Vega-Lite."""
    small: bool = False


@dataclass(frozen=True)
class Section:
    title: str
    text: str
    charts: list[Chart] = field(default_factory=list)
    table: Table | None = None


@dataclass(frozen=True)
class Page:
    title: str
    scope: str
    summary: list[str]
    sections: list[Section]
    notes: list[str]
    """What could make these figures mislead."""
    assumptions: list[str]
    headline: dict[str, str] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    currency: str = ""

    def html(self) -> str:
        from vov_assets.report.renderers import as_html

        return as_html(self)

    def markdown(self) -> str:
        from vov_assets.report.renderers import as_markdown

        return as_markdown(self)
