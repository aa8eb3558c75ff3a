"""What a page says, as data. Texts are plain; each renderer escapes them in its own way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol
from urllib.parse import quote

import pandas as pd

from vov_assets.render.columns import Column, Describe, totals_row
from vov_assets.utils.text import printable
from vov_assets.utils.units import Unit

_LONGEST_LABEL = 200


class Cell(NamedTuple):
    text: str
    number: float | None
    """What its column sorts by, unless that is the text."""
    doubt: str | None = None
    """A sentence on why it cannot be relied on. The cell is marked, and the sentence stands under the table."""


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[Cell]]
    label_columns: int = 1
    key: str | None = None
    """What the first column holds, such as `project`. A name that has a page of its own links to it."""
    totals: Sequence[str] = ()
    """A last row, which stays there however the others are sorted or cut."""
    is_long: bool = False
    """Whether it may have thousands of rows, so that a screen shows only the first until it is asked for more."""

    @classmethod
    def from_frame(
        cls,
        frame: pd.DataFrame,
        describe: Describe,
        labels: Sequence[str],
        figures: Sequence[str],
        currency: str = "",
        titles: Mapping[str, str] | None = None,
        doubts: Mapping[str, Sequence[str | None]] | None = None,
        summed: Sequence[str] = (),
        is_long: bool = False,
    ) -> "Table":
        """Makes a table of these columns, less the figures that no row has.

        `titles` replace the usual ones. `doubts` gives, for some columns, the `Cell.doubt` of each row.
        """
        names = [*labels, *(name for name in figures if name in frame and frame[name].count())]
        suited = {name: describe(name).suited_to(frame[name]) for name in names}
        header = [_heading(describe(name), (titles or {}).get(name), currency) for name in names]
        columns = [_cells(suited[name], frame[name], name in labels, (doubts or {}).get(name)) for name in names]
        rows = [list(row) for row in zip(*columns, strict=True)]
        totals = totals_row(frame, suited.__getitem__, names, summed)
        return cls(header, rows, len(labels), next(iter(labels), None), totals, is_long)

    def doubts(self) -> list[str]:
        return list(dict.fromkeys(cell.doubt for row in self.rows for cell in row if cell.doubt))


def _heading(column: Column, title: str | None, currency: str) -> str:
    words = title or column.title
    return f"{words}, {printable(currency)}" if currency and column.unit in (Unit.MONEY, Unit.CENTS) else words


def _cells(column: Column, series: "pd.Series[Any]", is_label: bool, doubts: Sequence[str | None] | None) -> list[Cell]:
    values = [
        None if unknown else value for value, unknown in zip(series.tolist(), series.isna().tolist(), strict=True)
    ]
    texts = {value: column.readable(value, _LONGEST_LABEL) for value in set(values)}
    return [
        Cell(texts[value], None if is_label or value is None or isinstance(value, str) else float(value), doubt)
        for value, doubt in zip(values, [None] * len(values) if doubts is None else doubts, strict=True)
    ]


@dataclass(frozen=True)
class Chart:
    title: str
    spec: dict[str, Any]
    """In Vega-Lite."""
    small: bool = False
    remark: str = ""
    """What to take from it, in a few words beside the title."""


@dataclass(frozen=True)
class Section:
    title: str
    text: str
    charts: list[Chart] = field(default_factory=list)
    table: Table | None = None


class Finding(Protocol):
    """Something to change, with its reasons."""

    @property
    def action(self) -> str: ...
    @property
    def evidence(self) -> str: ...
    @property
    def doubt(self) -> str | None: ...
    def worth(self, currency: str) -> str: ...
    def yearly_worth(self, currency: str) -> tuple[str, str]: ...


class Picker(NamedTuple):
    """The words with which a page offers its subpages."""

    whole: str
    unknown: str
    """For an address that names none of them."""
    left_out: str
    """A format for the number of those that did not fit."""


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
    findings: Sequence[Finding] = ()
    on_findings: Sequence[str] = ()
    """What holds for all of them."""
    currency: str = ""
    warnings: list[str] = field(default_factory=list)
    """What must be read before any figure. Each is a paragraph that stands out at the top."""
    headline_remarks: dict[str, str] = field(default_factory=dict)
    """A few words under some of the headline's figures."""
    subpages: list["Subpage"] = field(default_factory=list)
    """Those that the reader can pick, the most important first."""
    picker: Picker | None = None
    """A page that has subpages needs it."""


@dataclass(frozen=True)
class Subpage:
    """The page of one name under a key, such as one project."""

    key: str
    name: str
    page: Page

    @property
    def label(self) -> str:
        """Its name as tables show it."""
        return printable(self.name, _LONGEST_LABEL)

    @property
    def fragment(self) -> str:
        """What follows the `#` in its address."""
        return f"{self.key}={quote(self.name, safe='', errors='backslashreplace')}"
