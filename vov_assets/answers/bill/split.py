"""Splits a bill by some keys, in whole cents."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from vov_assets.answers.bill import notes
from vov_assets.answers.bill.charges import OF_JOBS, RESOURCE, TOKENS, USED, Bill, Kind, summed
from vov_assets.answers.bill.reasons import explained, worded
from vov_assets.answers.bill.rounding import rounded_table, shares_of
from vov_assets.utils.sorting import natural_ranks

COMPUTE, LICENSES, IDLE, ADJUSTMENT = COSTS = ("compute_cost", "license_cost", "idle_cost", "adjustment")
MONEY = (*COSTS, "total")
_QUOTED = {kind.label: f'"{kind.label}"' for kind in Kind if kind not in OF_JOBS}
"""Tells a payer who is called `(idle)` from the bill's own row of that name."""


@dataclass(frozen=True)
class Split:
    bill: Bill
    keys: Sequence[str]
    spreads_idle: bool

    @cached_property
    def lines(self) -> pd.DataFrame:
        """A line for each `row` of the bill, `column`, month, resource, rate and `reason`, with `hours` and `cents`.

        A row is its `kind` and its labels, `key0` and so on. A share of idle cost has the hours of use, and no rate.
        """
        charges = _with_reasons(self.bill).replace({"kind": {Kind.TAKEN.value: Kind.USE.value}})
        by = list(dict.fromkeys(["month", "kind", *self.keys, *RESOURCE, "rate", "reason", "spread_reason"]))
        sums = summed(charges, by)
        is_use = sums["kind"].isin(USED)
        column = np.select([~is_use, sums["item"] == TOKENS], [IDLE, LICENSES], COMPUTE)
        lines = sums.assign(column=column, amount=sums["cost"], is_share=False)
        if self.spreads_idle:
            stays = is_use | (sums["spread"] == 0)
            shares = sums.assign(column=IDLE, amount=sums["spread"], rate=np.nan, is_share=True)
            shares = shares.assign(reason=sums["spread_reason"])
            # An adjustment may move only a part of its idle cost, as when a resource gains its first user.
            rest = (shares["amount"] + sums["cost"])[~stays]
            lines = pd.concat([lines[stays], shares[is_use], shares[~stays].assign(amount=rest)], ignore_index=True)
        special = lines["kind"].map(lambda kind: Kind(kind).label)
        payers = lines[list(self.keys)].replace(_QUOTED)
        labels = {name: payers[key].where(lines["kind"] == Kind.USE, special) for name, key in self.labels.items()}
        is_own = lines["month"] == self.bill.heading.month
        lines = lines.assign(**labels, column=lines["column"].where(is_own, ADJUSTMENT))
        described = [*self.row, "column", "month", *RESOURCE, "rate", "is_share", "reason"]
        lines = lines.groupby(described, dropna=False, as_index=False)[["hours", "amount"]].sum(min_count=1)
        exact, code = lines["amount"].to_numpy(float) * 100, pd.Index(COSTS).get_indexer(pd.Index(lines["column"]))
        of_the_month = shares_of(self.bill.owning_cents, np.bincount(code, exact, len(COSTS))[:-1])
        totals = np.append(of_the_month, self.bill.total_cents - self.bill.owning_cents)
        return lines.assign(cents=rounded_table(exact, lines.groupby(self.row).ngroup().to_numpy(), code, totals))

    @property
    def row(self) -> list[str]:
        """The columns of `lines` and `rows` that tell one row from another."""
        return ["kind", *self.labels]

    @cached_property
    def rows(self) -> pd.DataFrame:
        """A row for each payer, in cents. Use of which none has a price is null."""
        lines = self.lines
        is_known = lines["rate"].notna() | ~lines["column"].isin([COMPUTE, LICENSES])
        cells = lines.assign(cents=lines["cents"].where(is_known)).groupby([*self.row, "column"])["cents"]
        rows = cells.sum(min_count=1).unstack(fill_value=0).reindex(columns=COSTS, fill_value=0)
        has_use = lines["column"].isin([COMPUTE, LICENSES]).groupby([lines[name] for name in self.row]).any()
        rows = rows[has_use | (rows != 0).any(axis=1)].astype(float).rename_axis(columns=None)
        rows = rows.assign(total=rows.sum(axis=1)).reset_index()
        # The rows of one department stay together, and the largest sums come first.
        order = [rows["kind"].map(list(Kind).index).to_numpy()]
        for depth, name in enumerate(self.labels, 2):
            order += [
                -rows.groupby(self.row[:depth])["total"].transform("sum").to_numpy(),
                natural_ranks(list(rows[name])),
            ]
        return rows.iloc[np.lexsort(order[::-1])]

    def frame(self) -> pd.DataFrame:
        """Gives the rows as programs get them: the keys, and money."""
        columns = {key: self.rows[name] for name, key in self.labels.items()}
        return pd.DataFrame(columns | {name: self.rows[name] / 100 for name in MONEY}).reset_index(drop=True)

    def owning(self) -> pd.DataFrame:
        """Gives each priced resource and rate, with the `hours` owned, those `used`, and the cost in `cents`."""
        charges = self.bill.charges_for(self.bill.month).dropna(subset="rate")
        charges = charges.assign(used=charges["hours"].where(charges["kind"].isin(USED), 0), amount=charges["cost"])
        owned = charges.groupby([*RESOURCE, "rate"], as_index=False)[["hours", "used", "amount"]].sum()
        owned = owned[owned["hours"].round(4) > 0].assign(is_license=lambda rows: rows["item"] == TOKENS)
        exact, section = owned["amount"].to_numpy(float) * 100, owned["is_license"].to_numpy(int)
        subtotals = shares_of(self.bill.owning_cents, np.bincount(section, exact, 2))
        return owned.assign(cents=rounded_table(exact, np.arange(len(owned)), section, subtotals))

    def notes(self) -> list[str]:
        return notes.of_the_bill(self.bill, self.keys) + self.reasons()

    def reasons(self) -> list[str]:
        """Says why the rows are adjusted, and by how much for each reason."""
        lines = self.lines[self.lines["column"] == ADJUSTMENT]
        lines = lines.assign(reason=[worded([reason]) for reason in lines["reason"]])
        return notes.on_reasons(lines.groupby(["month", "reason", *self.row], as_index=False)[["cents"]].sum())

    @property
    def labels(self) -> dict[str, str]:
        """The keys, by the columns that hold their labels. A key such as `license` also describes a line."""
        return {f"key{index}": key for index, key in enumerate(self.keys)}


def _with_reasons(bill: Bill) -> pd.DataFrame:
    is_own = bill.charges["month"] == bill.heading.month
    own = bill.charges[is_own].assign(reason="", spread_reason="")
    return own if is_own.all() else pd.concat([own, explained(bill.charges[~is_own])], ignore_index=True)
