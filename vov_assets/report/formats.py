"""Figures as a terminal table, CSV or JSON."""

import csv
import io
import json
from typing import Any

import pandas as pd
from tabulate import tabulate

from vov_assets.utils.text import printable

_PERCENT = ("cpu_efficiency", "utilization")


def as_json(frame: pd.DataFrame) -> str:
    return json.dumps(_records(frame), indent=1)


def as_csv(frame: pd.DataFrame) -> str:
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(frame.columns)
    writer.writerows([_csv_cell(value) for value in record.values()] for record in _records(frame))
    return out.getvalue().rstrip("\n")


def as_table(frame: pd.DataFrame) -> str:
    return tabulate(
        [[_table_cell(name, value) for name, value in record.items()] for record in _records(frame)],
        [name.replace("_gb_", " gb_").replace("_", "\n").replace(" ", "_") for name in frame.columns],
        colglobalalign="right",
        colalign=["left"],
        disable_numparse=True,
    )


def _records(frame: pd.DataFrame) -> list[dict[Any, Any]]:
    """Unknown values are None, and floats lose the noise in their last digits."""
    return [
        {
            name: (None if pd.isna(value) else float(f"{value:.14g}")) if isinstance(value, float) else value
            for name, value in record.items()
        }
        for record in frame.to_dict("records")
    ]


def _csv_cell(value: object) -> object:
    """A spreadsheet would run a text that begins like a formula."""
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _table_cell(name: str, value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else ""
    if isinstance(value, float):
        return f"{value:.1%}" if name in _PERCENT else f"{value:,.{2 if name == 'expansion_factor' else 1}f}"
    return f"{value:,}" if isinstance(value, int) else printable(value, 40)
