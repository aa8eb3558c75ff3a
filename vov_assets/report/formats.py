"""Tables for programs and spreadsheets: JSON, CSV and workbooks."""

import csv
import io
import json
from collections.abc import Sequence

import pandas as pd

from vov_assets.report.columns import records
from vov_assets.utils.errors import SettingsError
from vov_assets.utils.text import printable, spreadsheet_text

_MOST_SHEET_ROWS = 2**20 - 1
_SHARES = ("utilization", "cpu_efficiency", "failure_rate", "_change")


def as_json(frame: pd.DataFrame) -> str:
    return json.dumps(records(frame), indent=1)


def as_csv(frame: pd.DataFrame) -> str:
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(frame.columns)
    writer.writerows([_csv_cell(value) for value in record.values()] for record in records(frame))
    return out.getvalue().rstrip("\n")


def as_workbook(frame: pd.DataFrame, notes: Sequence[str]) -> bytes:
    """The notes are on a second sheet, so that they travel with the figures."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils import get_column_letter

    if len(frame) > _MOST_SHEET_ROWS:
        raise SettingsError(f"{len(frame):,} rows are more than a worksheet holds: use --format csv, or fewer keys")
    workbook = Workbook(write_only=True)
    figures, remarks = workbook.create_sheet("Figures"), workbook.create_sheet("Notes")

    def cell(name: str, value: object) -> object:
        written = WriteOnlyCell(figures, printable(value, 32_000) if isinstance(value, str) else value)  # type: ignore[arg-type]
        if isinstance(value, str):
            written.data_type = "s"  # Else one that begins with = would be a formula.
        elif isinstance(value, float):
            written.number_format = "0.0%" if name.endswith(_SHARES) else "#,##0.00"
        return written

    figures.freeze_panes = "A2"
    for index, name in enumerate(frame.columns, 1):
        figures.column_dimensions[get_column_letter(index)].width = max(len(name), 12) + 2
    figures.append(list(frame.columns))
    for record in records(frame):
        figures.append([cell(name, value) for name, value in record.items()])
    for note in notes:
        remarks.append([cell("", note)])
    workbook.save(out := io.BytesIO())
    return out.getvalue()


def _csv_cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return spreadsheet_text(value) if isinstance(value, str) else value
