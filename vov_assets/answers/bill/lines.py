"""A bill as flat rows for a finance system. Each amount is its quantity times its rate, rounded to the cent."""

import numpy as np
import pandas as pd

from vov_assets.answers.bill.charges import RESOURCE, TOKENS, UNITS, to_cents
from vov_assets.answers.bill.notes import resource_name
from vov_assets.answers.bill.reasons import worded
from vov_assets.answers.bill.split import ADJUSTMENT, Split
from vov_assets.utils.sorting import natural_ranks

_DECIMALS_OF_QUANTITIES, _DIGITS_OF_RATES = 4, 8  # CSV and JSON keep so many.
_IDLE_SHARE, _LUMP_SUM = "idle share", "lump sum"
_CENT = 0.01


def flat_lines(split: Split) -> pd.DataFrame:
    """Gives the lines in the order of the bill's rows. What has no price is left out, as it is of the bill."""
    bill, lines = split.bill, _with_rounding(_priced(split))
    lines = split.rows[split.row].reset_index(drop=True).reset_index(names="place").merge(lines, on=split.row)
    lines = lines.sort_values(
        ["place", "adjusted_month", "reason", "is_share", "is_licence", "is_rounding", "host_type", "resource", "rate"],
        key=lambda column: natural_ranks(list(column)) if column.name in ("host_type", "resource") else column,
        ignore_index=True,
    )
    texts = {
        "month": bill.heading.month,
        "status": "closed" if bill.heading.closed_at else "open",
        "currency": bill.heading.currency or None,
        **{key: lines[name] for name, key in split.labels.items()},
        "kind": lines["line_kind"],
        "resource": lines["resource"],
    }
    return pd.DataFrame(texts, lines.index, dtype="str").assign(
        quantity=lines["quantity"],
        unit=lines["unit"].astype("str"),
        rate=lines["rate"],
        amount=lines["product"] / 100,
        **{name: lines[name].where(lines[name] != "").astype("str") for name in ("adjusted_month", "reason")},
    )


def _priced(split: Split) -> pd.DataFrame:
    """Gives each of the split's lines its words, its quantity, its rate, and their `product` in cents."""
    lines = split.lines
    is_adjustment, is_share = lines["column"] == ADJUSTMENT, lines["is_share"]
    # A share of idle cost is a surcharge on each hour of use. A change in one has no hours of its own.
    is_lump = is_share & (is_adjustment | (lines["hours"].round(_DECIMALS_OF_QUANTITIES) == 0))
    quantity = lines["hours"].round(_DECIMALS_OF_QUANTITIES).mask(is_lump, 1.0)
    rate = lines["rate"].mask(is_share, lines["amount"] / lines["hours"]).mask(is_lump, lines["cents"] / 100)
    rate = rate.map(lambda exact: float(f"{exact:.{_DIGITS_OF_RATES}g}")).mask(is_lump, rate).astype(float)
    product = (quantity * rate).fillna(0)
    return lines.assign(
        line_kind=lines["kind"].mask(is_share, _IDLE_SHARE).mask(is_adjustment, ADJUSTMENT),
        reason=pd.Series([worded([reason]) for reason in lines["reason"]], lines.index, "str"),
        adjusted_month=lines["month"].where(is_adjustment, ""),
        resource=[resource_name(*names) for names in lines[RESOURCE].itertuples(index=False)],
        is_licence=lines["item"] == TOKENS,
        quantity=quantity,
        unit=lines["item"].map(UNITS).mask(is_lump, _LUMP_SUM),
        rate=rate,
        product=np.sign(product) * product.abs().map(to_cents),  # Half a cent goes away from 0, as in a spreadsheet.
        is_shown=rate.notna() & (quantity != 0) & ~(is_share & (rate == 0)),
        is_rounding=False,
        account=lines.groupby([*split.row, "column", "month", "reason", "is_share"]).ngroup(),
    )


def _with_rounding(lines: pd.DataFrame) -> pd.DataFrame:
    """Adds a line for the cents by which the products miss the bill, whose sums are rounded before their parts."""
    accounts = lines.assign(missed=lines["cents"] - lines["product"]).groupby(["account", "is_licence"], as_index=False)
    rounding = accounts.first().assign(product=accounts["missed"].sum()["missed"]).query("product != 0")
    rounding = rounding.assign(
        resource=np.where(rounding["is_licence"], "rounding of licences", "rounding of compute"),
        quantity=rounding["product"].astype(float),
        unit="cents",
        rate=_CENT,
        is_rounding=True,
    )
    return pd.concat([lines[lines["is_shown"]], rounding], ignore_index=True)
