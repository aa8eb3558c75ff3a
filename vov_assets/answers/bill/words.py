"""The words of a bill, and its table for a terminal."""

import math
from zoneinfo import ZoneInfo

from tabulate import SEPARATING_LINE, tabulate

from vov_assets.answers.bill.charges import Bill
from vov_assets.answers.bill.split import MONEY, Split
from vov_assets.farm.figures.keys import KEYS
from vov_assets.utils.text import printable

NO_PRICE = "no price"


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


def as_table(split: Split) -> str:
    bill, labels, rows = split.bill, split.row[1:], readable_rows(split)
    currency = f" {printable(bill.heading.currency)}".rstrip()
    sums = (amount(split.rows[name].sum(min_count=min(len(rows), 1))) for name in MONEY)
    table = tabulate(
        [*rows, SEPARATING_LINE, ["Total", *("" for _ in labels[1:]), *sums]],
        titles(split),
        colalign=[*("left" for _ in labels), *("right" for _ in MONEY)],
        disable_numparse=True,
    )
    verb = "for the whole month is" if bill.heading.unsettled else "was"
    closing = f"The cost of owning the farm {verb} {amount(bill.owning_cents)}{currency}"
    if adjustments := bill.total_cents - bill.owning_cents:
        closing += f", and closed months add {amount(adjustments)}{currency}"
    return f"Bill for {bill.month.title}{f' in{currency}' if currency else ''}, {status(bill)}\n\n{table}\n\n{closing}."
