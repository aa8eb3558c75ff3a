"""A bill as a workbook that can be printed and passed on: the sums, and then its lines as a plain table."""

import io
import math
import textwrap
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import pandas as pd
from openpyxl import Workbook
from openpyxl.styles import Alignment, Border, Font, PatternFill, Side
from openpyxl.utils import get_column_letter

from vov_assets.answers.bill.charges import UNITS, Kind
from vov_assets.answers.bill.lines import flat_lines
from vov_assets.answers.bill.month import Month
from vov_assets.answers.bill.notes import for_finance, resource_name
from vov_assets.answers.bill.split import MONEY, Split
from vov_assets.answers.bill.words import NO_PRICE, status, titles
from vov_assets.utils.errors import SettingsError
from vov_assets.utils.sorting import natural_key
from vov_assets.utils.text import printable

Record = Mapping[Hashable, Any]
Figure = tuple[object, str]
"""A cell's value and its number format."""

_MONEY, _RATE, _SHARE, _TEXT = "#,##0.00", "#,##0.0000##", "0%", "@"
_MEANINGS = {
    Kind.OUTSIDE: "licences used off the farm",
    Kind.IDLE: "owned, and used by nobody",
    Kind.UNKNOWN: "owned, on days whose jobs are not known",
    Kind.NOT_OWNED: "use beyond what the lists say was owned, taken off again",
}
_MOST_LINES = 200_000
_FIGURE_WIDTH, _LABELS_WIDTH, _WIDEST_LABEL, _LINE_HEIGHT = 15, 40, 50, 14
_INK = "1F3550"
_STYLES: dict[str, dict[str, Any]] = {
    "plain": {"font": Font("Arial", size=10)},
    "title": {"font": Font("Arial", size=16, bold=True, color=_INK)},
    "header": {"font": Font("Arial", size=10, bold=True, color="FFFFFF"), "fill": PatternFill("solid", fgColor=_INK)},
    "section": {"font": Font("Arial", size=10, bold=True, color=_INK)},
    "subtotal": {"font": Font("Arial", size=10, italic=True), "border": Border(top=Side("hair"))},
    "total": {"font": Font("Arial", size=10, bold=True), "border": Border(top=Side("thin"), bottom=Side("double"))},
}


def as_workbook(split: Split) -> bytes:
    """Makes the workbook. Its cells hold values and no formulas, so that every reader and preview shows the same."""
    workbook = _new_workbook(f"Farm bill for {split.bill.month.title}, {status(split.bill)}")
    front = _Sheet(workbook.create_sheet("Bill"), split)
    _write_table(workbook.create_sheet("Details"), flat_lines(split))
    _write_heading(front, split)
    _write_rows(front, split)
    _write_owning(front, split)
    _write_notes(front, split)
    return _saved(workbook)


def restated_workbook(month: Month, rows: pd.DataFrame, lines: pd.DataFrame, notes: Sequence[str]) -> bytes:
    workbook = _new_workbook(f"Farm bill for {month.title}, restated")
    for name, frame in {
        "Restated": rows,
        "Details": lines,
        "Notes": pd.DataFrame({"note": for_finance(notes)}, dtype="str"),
    }.items():
        _write_table(workbook.create_sheet(name), frame)
    return _saved(workbook)


def _new_workbook(title: str) -> Workbook:
    workbook = Workbook()
    workbook.remove(workbook.worksheets[0])
    workbook.properties.title, workbook.properties.creator = title, "vov-assets"
    return workbook


def _saved(workbook: Workbook) -> bytes:
    workbook.save(out := io.BytesIO())
    return out.getvalue()


class _Sheet:
    """Writes rows of some labels and five figures."""

    def __init__(self, sheet: Any, split: Split) -> None:
        self.sheet, self._labels, self._row = sheet, len(split.labels), 0
        longest = [max(map(len, split.rows[name]), default=0) for name in split.labels]
        widths = [max(min(length + 3, _WIDEST_LABEL), _LABELS_WIDTH // self._labels, 14) for length in longest]
        self._widths = widths + [_FIGURE_WIDTH for _ in MONEY]
        for index, width in enumerate(self._widths, 1):
            sheet.column_dimensions[get_column_letter(index)].width = width
        sheet.sheet_view.showGridLines = False
        _fit_to_a4(sheet, "portrait" if self._labels <= 2 else "landscape")

    def add(self, labels: Sequence[str], figures: Sequence[Figure] = (), style: str = "plain", indent: int = 0) -> int:
        """Adds a row, with its figures in the last columns, and returns its number."""
        self._row += 1
        blanks = [(None, _TEXT) for _ in range(len(self._widths) - len(labels) - len(figures))]
        for index, (value, number_format) in enumerate([*((label, _TEXT) for label in labels), *blanks, *figures]):
            if value is None and style == "plain":
                continue
            cell = self.sheet.cell(self._row, index + 1, value)
            if isinstance(value, str):
                cell.data_type = "s"  # Else one that begins with = would be a formula.
            cell.number_format = number_format
            if index < len(labels):
                cell.alignment = Alignment("left", indent=indent)
            else:
                cell.alignment = Alignment("right", wrap_text=style == "header")
            for name, look in _STYLES[style].items():
                setattr(cell, name, look)
        return self._row

    def add_header(self, labels: Sequence[str], titles: Iterable[str]) -> int:
        row = self.add(labels, [(title, _TEXT) for title in titles], "header")
        self.sheet.row_dimensions[row].height = 2 * _LINE_HEIGHT
        return row

    def add_paragraph(self, text: str) -> None:
        row = self.add([text])
        self.sheet.merge_cells(start_row=row, end_row=row, start_column=1, end_column=len(self._widths))
        self.sheet.cell(row, 1).alignment = Alignment("left", "top", wrap_text=True)
        self.sheet.row_dimensions[row].height = _LINE_HEIGHT * len(textwrap.wrap(text, sum(self._widths)))

    def skip(self) -> None:
        self._row += 1


def _money(cents: float) -> Figure:
    return (NO_PRICE, _TEXT) if math.isnan(cents) else (cents / 100, _MONEY)


def _in_currency(title: str, split: Split) -> str:
    currency = printable(split.bill.heading.currency)
    return f"{title} ({currency})" if currency else title


def _resource(line: Record) -> str:
    name = resource_name(line["item"], line["host_type"], line["license"])
    return name[0].upper() + name[1:]


def _quantity_and_rate(line: Record) -> list[Figure]:
    return [(round(line["hours"], 4), _MONEY), (UNITS[line["item"]], _TEXT), (line["rate"], _RATE)]


def _write_heading(sheet: _Sheet, split: Split) -> None:
    bill = split.bill
    sheet.add([f"Farm bill for {bill.month.title}"], style="title")
    idle = "shared among the users of each resource, by their use" if split.spreads_idle else "shown as a row"
    for fact in (
        f"Period: {bill.month.span} ({bill.heading.timezone})",
        f"Currency: {printable(bill.heading.currency) or 'not set'}",
        f"Status: {status(bill)}" + (", see the notes" if bill.heading.unsettled else ""),
        f"Idle cost: {idle}",
    ):
        sheet.add([fact])
    sheet.skip()


def _write_rows(sheet: _Sheet, split: Split) -> None:
    """Writes the bill's rows. If a further key splits the first, each value of the first has a subtotal."""
    labels, rows = split.row[1:], split.rows
    sheet.add_header(titles(split)[: len(labels)], titles(split)[len(labels) :])
    has_subtotals = rows.duplicated(split.row[:2]).any()
    for _, group in rows.groupby(split.row[:2], sort=False):
        for row in group.to_dict("records"):
            sheet.add([printable(row[name], 200) for name in labels], [_money(row[name]) for name in MONEY])
        if has_subtotals and group["kind"].iloc[0] == Kind.USE:
            subtotals = [_money(group[name].sum(min_count=1)) for name in MONEY]
            sheet.add([f"Subtotal, {printable(group[labels[0]].iloc[0], 200)}"], subtotals, "subtotal")
    sheet.add([_in_currency("Total", split)], [_money(rows[name].sum(min_count=1)) for name in MONEY], "total")
    sheet.skip()


def _write_owning(sheet: _Sheet, split: Split) -> None:
    bill = split.bill
    sheet.add_header(["What was owned"], ["Known use", "Quantity", "Unit", "Rate", "Cost of owning"])
    for is_license, owned in split.owning().groupby("is_license"):
        section = "Licences" if is_license else "Compute"
        sheet.add([section], style="section")
        for line in sorted(owned.to_dict("records"), key=lambda line: natural_key(_resource(line))):
            used = (line["used"] / line["hours"], _SHARE)
            sheet.add([_resource(line)], [used, *_quantity_and_rate(line), _money(line["cents"])], indent=1)
        sheet.add([f"Subtotal, {section.lower()}"], [_money(owned["cents"].sum())], "subtotal")
    sheet.add([_in_currency("Cost of owning", split)], [_money(bill.owning_cents)], "total")
    if bill.total_cents != bill.owning_cents:
        for month, account in sorted(bill.heading.accounts.items()):
            if account.cents and month != bill.heading.month:
                sheet.add([f"Adjustment for {Month.parse(month).title}"], [_money(account.cents)])
        sheet.add([_in_currency("Total", split)], [_money(bill.total_cents)], "total")
    sheet.skip()


def _write_notes(sheet: _Sheet, split: Split) -> None:
    sheet.add(["Notes"], style="section")
    kinds = set(split.rows["kind"])
    meanings = [f"{kind.label} is {meaning}." for kind, meaning in _MEANINGS.items() if kind in kinds]
    method = "Cost of use is the hours that jobs held, times the rate. Cents are rounded so that every sum adds up."
    for note in (" ".join([method, *meanings]), *for_finance(split.notes())):
        sheet.add_paragraph(printable(note, 3000))


def _write_table(sheet: Any, frame: pd.DataFrame) -> None:
    """Writes a header and plain rows, with no sums among them, so that they can be filtered and pivoted."""
    if len(frame) > _MOST_LINES:
        raise SettingsError(f"{len(frame):,} lines are too many for a sheet: use --format csv, or fewer keys")
    for index, name in enumerate(frame.columns, 1):
        is_text = frame[name].dtype != float
        number_format = _TEXT if is_text else _RATE if name in ("quantity", "rate") else _MONEY
        header = sheet.cell(1, index, name)
        header.font, header.fill = _STYLES["header"]["font"], _STYLES["header"]["fill"]
        header.alignment = alignment = Alignment("left" if is_text else "right", indent=1)
        values = [(row, value) for row, value in enumerate(frame[name].tolist(), 2) if pd.notna(value)]
        for row, value in values:
            cell = sheet.cell(row, index, printable(value, 3000) if is_text else value)
            cell.data_type, cell.number_format = "s" if is_text else "n", number_format
            cell.alignment = alignment
        longest = max((len(value) for _, value in values), default=0) if is_text else _FIGURE_WIDTH
        sheet.column_dimensions[header.column_letter].width = min(max(longest, len(name) + 2) + 3, 2 * _WIDEST_LABEL)
    sheet.auto_filter.ref, sheet.freeze_panes, sheet.print_title_rows = sheet.dimensions, "A2", "1:1"
    _fit_to_a4(sheet, "landscape")


def _fit_to_a4(sheet: Any, orientation: str) -> None:
    sheet.page_setup.paperSize, sheet.page_setup.orientation = sheet.PAPERSIZE_A4, orientation
    sheet.sheet_properties.pageSetUpPr.fitToPage, sheet.page_setup.fitToHeight = True, 0
    sheet.page_margins.left = sheet.page_margins.right = 0.6
    sheet.oddFooter.left.text, sheet.oddFooter.right.text = sheet.parent.properties.title, "Page &P of &N"
