"""Tells the reader of a page where its costs differ from the bills of the closed months in its range."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date

import pandas as pd

from vov_assets.answers.bill.biller import Biller
from vov_assets.answers.bill.books import Books
from vov_assets.answers.bill.calendar import Calendar
from vov_assets.answers.bill.charges import OF_JOBS, to_cents
from vov_assets.answers.bill.month import Month
from vov_assets.answers.bill.reasons import explained, worded
from vov_assets.answers.bill.restated import Restatement
from vov_assets.answers.bill.words import amount
from vov_assets.farm.figures.keys import JOB_KEYS, NONE, PAYER_KEYS, Where
from vov_assets.farm.figures.scan import EVERYTHING
from vov_assets.farm.history.history import History
from vov_assets.render.content import Page
from vov_assets.utils.days import DayRange, as_ranges
from vov_assets.utils.errors import DataError, SettingsError
from vov_assets.utils.text import printable, some

_MOST_NAMED = 5


def beside_the_bills(page: Page, history: History, sources: Sequence[str] = (), where: Where = EVERYTHING) -> Page:
    """Adds a warning for each closed month that differs, to the page and to those of its subpages that it concerns."""
    if not history.inventory.has_prices:
        return page
    try:
        months = list(_closed_months(history, Books.of_sources(sources, history.settings)))
    except (DataError, SettingsError) as error:
        return replace(page, warnings=[*page.warnings, f"Costs were not compared with the closed bills: {error}"])

    def warned(page: Page, *filters: Where) -> Page:
        return replace(page, warnings=[*page.warnings, *filter(None, (month.warning(filters) for month in months))])

    subpages = [replace(sub, page=warned(sub.page, where, {sub.key: [sub.name]})) for sub in page.subpages]
    return replace(warned(page, where), subpages=subpages)


@dataclass(frozen=True)
class _ClosedMonth:
    """Its charges are those of the page's days."""

    month: Month
    days: DayRange
    owning_cents: int
    """The change in the cost of owning."""
    billed: pd.DataFrame
    changes: pd.DataFrame
    gone: pd.DataFrame
    """The billed use whose jobs files are not read."""
    is_shifted: bool
    """Whether the page's days begin at other instants than the bill's."""

    @classmethod
    def of(cls, found: Restatement, history: History) -> "_ClosedMonth":
        month = found.billed.month
        days = DayRange(max(month.first, history.first), min(month.last, history.last))
        billed, changes, gone = (
            charges[charges["day"].between(str(days.first), str(days.last))]
            for charges in (found.billed.charges, found.changes.charges, found.pruned)
        )
        owning = found.changes.total_cents if days == month.span else to_cents(changes["cost"].sum())
        as_closed = Calendar.as_closed(month, [found.billed.heading])
        is_shifted = as_closed.midnights != Calendar.of(month, history.zone).midnights
        return cls(month, days, owning, billed, explained(changes), gone, is_shifted)

    def warning(self, filters: Sequence[Where]) -> str | None:
        keys = {key for where in filters for key in where}
        billed, changes, gone = (_chosen_use(charges, filters) for charges in (self.billed, self.changes, self.gone))
        owning = 0 if keys else self.owning_cents
        by_payer = {key: _moved_cents(changes, key) for key in ("department", "project")}
        lacking = to_cents(gone["cost"].sum())
        if not (owning or lacking or self.is_shifted or any(map(len, by_payer.values()))):
            return None
        days = "" if self.days == self.month.span else f" for {self.days}"
        differ = "may differ" if self.is_shifted else "differ"
        said = [f"{self.month.title} is closed, and the costs here{days} {differ} from its bill."]
        if self.is_shifted:
            said.append("The time zone has changed, so its days begin at other hours here.")
        if keys <= set(PAYER_KEYS):  # The bill has no amounts for any other choice of jobs.
            then = to_cents(billed["cost"].sum())
            if (now := then + to_cents(changes["cost"].sum()) - lacking) != then and not self.is_shifted:
                said.append(f"The cost of use was billed as {amount(then)}, and is {amount(now)} here.")
            if owning:
                said.append(f"The cost of owning differs by {owning / 100:+,.2f}.")
            for key, cents in by_payer.items():
                if key not in keys and set(cents.index) - {NONE}:
                    named = (f"{printable(name, 80)} {change / 100:+,.2f}" for name, change in cents.items())
                    said.append(f"By {key}: {some(named, _MOST_NAMED)}.")
            reasons = changes["cost"].abs().groupby(changes["reason"]).sum().round(2)
            said += filter(None, [worded(reasons[reasons > 0].nlargest(_MOST_NAMED).index)])
        if lacking:
            files = some(as_ranges(map(date.fromisoformat, sorted(gone["filed"].unique()))), _MOST_NAMED)
            said.append(f"Use was billed from jobs files that this page lacks: {files}.")
        if len(filters) == 1:  # A subpage has a second, and its reader cannot run the command.
            said.append(f"`vov-assets bill --month {self.month} --restated` compares the two.")
        return " ".join(said)


def _closed_months(history: History, books: Books | None) -> Iterator[_ClosedMonth]:
    if books and (months := [month for month in books.closed_months() if month.span.overlaps(history.days)]):
        biller = Biller.of_history(history)
        yield from (_ClosedMonth.of(biller.restate(month, books), history) for month in months)


def _chosen_use(charges: pd.DataFrame, filters: Sequence[Where]) -> pd.DataFrame:
    is_chosen = charges["kind"].isin(OF_JOBS)
    for where in filters:
        for key in where.keys() & set(PAYER_KEYS):
            if JOB_KEYS[key].any_case:
                is_chosen &= charges[key].str.lower().isin([value.lower() for value in where[key]])
            else:
                is_chosen &= charges[key].isin(where[key])
    return charges[is_chosen]


def _moved_cents(changes: pd.DataFrame, key: str) -> "pd.Series[int]":
    """Gives the payers whose cost has changed, the largest change first."""
    cents = changes.groupby(key)["cost"].sum().map(to_cents)
    return cents[cents != 0].sort_values(key=abs, ascending=False, kind="stable")
