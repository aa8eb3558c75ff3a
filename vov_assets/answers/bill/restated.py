"""A closed month as it would come out today, beside what was billed."""

from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from vov_assets.answers.bill.charges import Bill, Kind
from vov_assets.answers.bill.lines import flat_lines
from vov_assets.answers.bill.reasons import worded
from vov_assets.answers.bill.split import Split

RESTATED_MONEY = ("billed", "restated", "difference", "adjusted")


@dataclass(frozen=True)
class Restatement:
    billed: Bill
    """The month's own charges, without the adjustments that it carried for earlier ones."""
    changes: Bill
    """All that has changed since, as a bill of nothing but adjustments."""
    adjusting: list[Bill]
    """The closed bills that have carried some of the changes."""
    pruned: pd.DataFrame
    """The use that stays as billed, as its jobs files are gone."""
    notes: list[str]
    """What can make today's amounts wrong."""


@dataclass(frozen=True)
class RestatedSplit:
    restatement: Restatement
    billed: Split

    @cached_property
    def changes(self) -> Split:
        return replace(self.billed, bill=self.restatement.changes)

    def frame(self) -> pd.DataFrame:
        """Gives the keys, the money, and the `reason` for each difference."""
        row, lines = self.billed.row, self.changes.lines
        parts = {"billed": self.billed, "difference": self.changes}
        totals = [split.rows[row].assign(**{name: split.rows["total"]}, adjusted=0) for name, split in parts.items()]
        rows = pd.concat([*totals, *map(self._booked, self.restatement.adjusting)])
        rows = rows.groupby(row, sort=False, as_index=False).sum()
        reasons = lines.groupby([*row, "reason"], as_index=False)["cents"].sum().query("cents != 0")
        rows = rows.merge(reasons.groupby(row, as_index=False)["reason"].agg(worded), "left", row)
        rows = rows.assign(restated=rows["billed"] + rows["difference"])
        rows = rows.sort_values("kind", key=lambda kinds: kinds.map(list(Kind).index), kind="stable", ignore_index=True)
        keys = {key: rows[name].astype("str") for name, key in self.billed.labels.items()}
        money = {name: rows[name] / 100 for name in RESTATED_MONEY}
        return pd.DataFrame(keys | money).assign(reason=rows["reason"].astype("str"))

    def _booked(self, later: Bill) -> pd.DataFrame:
        """Gives what a later bill carried for the month, with the cents as it rounded them."""
        lines = replace(self.billed, bill=later).lines
        lines = lines[lines["month"] == self.billed.bill.heading.month].rename(columns={"cents": "adjusted"})
        return lines.groupby(self.billed.row, as_index=False)[["adjusted"]].sum().query("adjusted != 0")

    def lines(self) -> pd.DataFrame:
        """Gives the lines that were billed, and then the changes. Their status keeps them from being booked again."""
        lines = pd.concat([flat_lines(self.billed), flat_lines(self.changes)], ignore_index=True)
        return lines.assign(month=self.billed.bill.heading.month, status="restated")
