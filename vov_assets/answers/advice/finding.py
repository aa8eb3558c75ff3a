"""Something that is worth changing, with its evidence and what it is worth."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import ROUND_DOWN, Context
from typing import Literal, NamedTuple, Self

import pandas as pd

from vov_assets.farm.history.history import History
from vov_assets.utils.days import DAYS_PER_YEAR
from vov_assets.utils.text import count, money, number, printable

Kind = Literal["memory", "cores", "host", "license", "failures", "hosts", "interactive", "held"]


@dataclass(frozen=True)
class JudgedDays:
    """The days that a sum is of.

    >>> week = JudgedDays(date(2026, 3, 15), date(2026, 3, 21), 7, stand_for_a_year=True)
    >>> week.money(700, "EUR")
    '700 EUR in the 7 days from 2026-03-15 to 2026-03-21, or 36,500 EUR a year'
    """

    first: date
    last: date
    count: int
    """Those between the first and the last that have no jobs file do not count."""
    stand_for_a_year: bool = False
    """A part of a history does not: its worst days, scaled to a year, can come to more than all that there is."""

    @classmethod
    def of(cls, history: History, first: date = date.min, last: date = date.max) -> Self:
        """Gives the days of a history that its files cover, or those of them from `first` to `last`."""
        is_whole = first <= history.coverage.covered_from and last >= history.last
        first, last = max(first, history.coverage.covered_from), min(last, history.last)
        missing = sum(first <= day <= last for day in history.coverage.missing)
        return cls(first, last, max((last - first).days + 1 - missing, 1), is_whole)

    def __str__(self) -> str:
        if self.first == self.last:
            return f"on {self.first}"
        return f"in the {count(self.count, 'day')} from {self.first} to {self.last}"

    def yearly(self, amount: float) -> float:
        return amount * DAYS_PER_YEAR / self.count

    def money(self, amount: float, currency: str) -> str:
        if not self.stand_for_a_year or self.count == DAYS_PER_YEAR:
            return f"{money(amount, currency)} {self}"
        return f"{money(amount, currency)} {self}, or {money(self.yearly(amount), currency)} a year"


class Submitter(NamedTuple):
    user: str
    project: str
    department: str


class Owner(NamedTuple):
    """A project or a department."""

    key: str
    name: str

    def rows_in(self, table: pd.DataFrame) -> pd.DataFrame:
        return table[table[self.key] == self.name]

    def part_of(self, shares: Mapping[Submitter, float]) -> dict[Submitter, float]:
        return {one: share for one, share in shares.items() if getattr(one, self.key) == self.name}


@dataclass(frozen=True)
class Finding:
    kind: Kind
    subject: str | None
    """The class, the host, the host type or the licence."""
    action: str
    evidence: str
    hours: float
    unit: str
    """What the hours are of."""
    days: JudgedDays
    """What the hours and the money are of."""
    weight: float
    """The hours as a share of all of their kind on the farm. It ranks findings that are not in money."""
    money: float | None = None
    recommended: int | None = None
    current: int | None = None
    tool: str | None = None
    user: str | None = None
    host: str | None = None
    lead_in: str = "Worth"
    """The words before the hours or the money, such as "Worth up to"."""
    doubt: str | None = None
    """A sentence on why it may be wrong. A finding that has one is uncertain, and ranks below all that are certain."""
    is_over: bool = False
    """Whether the trouble has ended by itself. Such a finding ranks last."""
    shares: Mapping[Submitter, float] = field(default_factory=dict)
    """Whose jobs the hours are of. The shares add up to 1."""
    money_shares: Mapping[Submitter, float] = field(default_factory=dict)
    """Likewise for the money, as an hour of one job may cost many times that of another."""
    for_lead: Callable[[Owner], tuple[str, str]] | None = field(default=None, compare=False)
    """Gives the action and the evidence for one owner's jobs, with nothing of another's. Without it no lead sees it."""

    def for_every_lead(self) -> Self:
        """Lets leads read the present words, which must name no user or project."""
        return replace(self, for_lead=lambda _: (self.action, self.evidence))

    @property
    def yearly_money(self) -> float | None:
        return self.days.yearly(self.money) if self.money is not None and self.days.stand_for_a_year else None

    def worth(self, currency: str) -> str:
        """Says what it is worth, over which days, and how sure that is."""
        hours = f"{number(self.hours)} {self.unit}"
        if self.money is not None:
            text = f"{self.lead_in} {self.days.money(self.money, currency)} ({hours})."
        else:
            text = f"{self.lead_in} {hours} {self.days}."
        return f"{text} Uncertain: {self.doubt}" if self.doubt else text

    def yearly_worth(self, currency: str) -> tuple[str, str]:
        """Gives an amount and its unit: for a year, unless its days do not stand for one."""
        if self.is_over:
            return "Over", ""
        amount, unit = (self.hours, self.unit) if self.money is None else (self.money, printable(currency))
        bound = "up to " if self.lead_in.endswith("up to") else ""
        if self.days.stand_for_a_year:
            return f"{bound}{_roughly(self.days.yearly(amount))}", f"{unit} a year"
        return f"{bound}{_roughly(amount)}", f"{unit} in {count(self.days.count, 'day')}"


def on_overlap(findings: Sequence[Finding]) -> list[str]:
    overlap = "Findings can overlap, so do not add them up: one job can both fail and leave its cores idle."
    return [overlap] if len(findings) > 1 else []


def _roughly(estimate: float) -> str:
    """Keeps three digits. It rounds down, as a saving may be all that there is to save.

    >>> _roughly(208_700), _roughly(7300)
    ('208,000', '7,300')
    """
    return number(float(Context(prec=3, rounding=ROUND_DOWN).create_decimal(f"{estimate:.9g}")))
