"""The words of a bill, and its table for a terminal."""

import math
from collections.abc import Sequence
from typing import Any
from zoneinfo import ZoneInfo

import pandas as pd
from tabulate import SEPARATING_LINE, tabulate

from vov_assets.answers.bill.charges import Bill
from vov_assets.answers.bill.split import MONEY, Split
from vov_assets.farm.figures.keys import KEYS
from vov_assets.utils.text import printable

NO_PRICE = "no price"
_FORMATS = {"quantity": "z,.4f", "rate": ",.12g"}
"""They show every digit, so that the product is the amount."""


def status(bill: Bill) -> str:
    heading = bill.heading
    if heading.closed_at:
        return f"closed on {heading.closed_at.astimezone(ZoneInfo(heading.timezone)):%Y-%m-%d}"
    return "open and not settled" if heading.unsettled else "open"


def amount(cents: float) -> str:
    return NO_PRICE if math.isnan(cents) else f"{cents / 100:z,.2f}"


def titles(split: Split) -> list[str]:
    money = ["Cost of use,\ncompute", "Cost of use,\nlicences", "Idle cost", "Adjustment", "Total"]
    return [*(KEYS[key].title for key in split.keys), *money]


def readable_rows(split: Split) -> list[list[str]]:
    return [
        [*(printable(row[name], 40) for name in split.row[1:]), *(amount(row[name]) for name in MONEY)]
        for row in split.rows.to_dict("records")
    ]


def total_row(split: Split) -> list[str]:
    sums = (amount(split.rows[name].sum(min_count=min(len(split.rows), 1))) for name in MONEY)
    return ["Total", *("" for _ in split.keys[1:]), *sums]


def with_currency(cents: float, bill: Bill) -> str:
    return f"{amount(cents)} {printable(bill.heading.currency)}".rstrip()


def _in_currency(bill: Bill) -> str:
    return f" in {printable(bill.heading.currency)}" if bill.heading.currency else ""


def plain_table(bill: Bill, frame: pd.DataFrame, state: str, summed: Sequence[str]) -> str:
    """Lays out the lines or the restated rows, less the columns that the title gives or that are empty."""
    frame = frame.drop(columns=["month", "status", "currency"], errors="ignore")
    frame = frame.loc[:, frame.notna().any() | frame.empty]

    def text(name: str, value: Any) -> str:
        if isinstance(value, str):
            return printable(value, 1000 if name == "reason" else 40)
        return "" if pd.isna(value) else format(value, _FORMATS.get(name, "z,.2f"))

    rows = [[text(str(name), value) for name, value in row.items()] for row in frame.to_dict("records")]
    total = ["Total", *(text(name, frame[name].sum()) if name in summed else "" for name in frame.columns[1:])]
    table = tabulate(
        [*rows, SEPARATING_LINE, total],
        [name.replace("_", " ").capitalize() for name in frame.columns],
        colalign=["right" if frame[name].dtype == float else "left" for name in frame.columns],
        disable_numparse=True,
    )
    return f"Bill for {bill.month.title}{_in_currency(bill)}, {state}\n\n{table}"


def as_table(split: Split) -> str:
    bill = split.bill
    table = tabulate(
        [*readable_rows(split), SEPARATING_LINE, total_row(split)],
        titles(split),
        colalign=[*("left" for _ in split.keys), *("right" for _ in MONEY)],
        disable_numparse=True,
    )
    verb = "for the whole month is" if bill.heading.unsettled else "was"
    closing = f"The cost of owning the farm {verb} {with_currency(bill.owning_cents, bill)}"
    if adjustments := bill.total_cents - bill.owning_cents:
        closing += f", and closed months add {with_currency(adjustments, bill)}"
    return f"Bill for {bill.month.title}{_in_currency(bill)}, {status(bill)}\n\n{table}\n\n{closing}."
