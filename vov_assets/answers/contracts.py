"""Works out what it takes to own a number of tokens or hosts for a year: which orders, when, and at what cost.

A row of a list that has an `until` is a contract, and is paid until that day. A row with none is free to change.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import cached_property
from typing import Literal, NamedTuple

from vov_assets.sources.lists.farm import Inventory
from vov_assets.utils.days import HOURS_PER_YEAR, DayRange

Action = Literal["buy", "renew", "lapse", "drop"]
SIGNS: dict[Action, int] = {"renew": 1, "buy": 1, "lapse": 0, "drop": -1}
"""What each does to the cost, against placing no order."""

_DAYS = HOURS_PER_YEAR // 24


@dataclass(frozen=True)
class PlanYear:
    today: date
    """The last day of the history."""
    first: date

    @classmethod
    def after(cls, today: date, starts: date | None) -> "PlanYear":
        """Nothing can be ordered for a day that is over, so a start that has passed counts as none."""
        return cls(today, max(starts or today, today + timedelta(1)))

    @property
    def last(self) -> date:
        return self.first + timedelta(_DAYS - 1)


class Lot(NamedTuple):
    """Tokens or hosts of one price, and the days on which the list has them."""

    number: int
    yearly_price: float | None
    days: DayRange


class Order(NamedTuple):
    day: date
    """The first on which it holds."""
    action: Action
    number: int
    yearly_price: float | None
    cost: float | None
    """What it adds to the year's cost from its day on."""


@dataclass
class Schedule:
    orders: list[Order] = field(default_factory=list)
    held: list[int] = field(default_factory=list)
    """From each day on which that may change."""


@dataclass(frozen=True)
class Contracts:
    """The rows of one licence or type of host. Of those that are free to change, the last are dropped first."""

    lots: Sequence[Lot]
    year: PlanYear
    yearly_price: float | None
    """Of one more."""
    pack: int = 1

    @classmethod
    def of_license(cls, inventory: Inventory, name: str, year: PlanYear) -> "Contracts":
        """The dearest tokens are dropped first, and one more costs what the newest row says."""
        rows = [row for row in inventory.licenses if row.name == name and row.counted and row.tokens]
        rows = [row for row in rows if row.days.overlaps(DayRange(year.today, year.last))]
        lots = [Lot(row.tokens, row.token_hour and row.token_hour * HOURS_PER_YEAR, row.days) for row in rows]
        priced = sorted((lot for lot in lots if lot.yearly_price), key=lambda lot: lot.days.first or date.min)
        lots.sort(key=lambda lot: lot.yearly_price or 0)
        return cls(lots, year, priced[-1].yearly_price if priced else None)

    @cached_property
    def owned(self) -> int:
        return sum(lot.number for lot in self.lots if self.year.today in lot.days)

    @cached_property
    def committed(self) -> int:
        return self._under_contract(self.year.last)

    def cost(self, count: int) -> float | None:
        """Returns what the year costs with at least so many on each of its days."""
        if self.yearly_price is None:
            return None
        return self._cost_of(self.lots) + sum(order.cost or 0 for order in self.schedule(count).orders)

    @cached_property
    def cost_as_today(self) -> float | None:
        """What the year costs if as many are kept as are owned, by renewing each contract at its price."""
        return replace(self, pack=1).cost(self.owned)

    @cached_property
    def contracted_cost(self) -> float:
        return self._cost_of([lot for lot in self.lots if lot.days.last])

    def schedule(self, count: int) -> Schedule:
        """Returns the least that must be ordered to have so many on each day of the year."""
        schedule, free, before = Schedule(), list[Lot](), self.year.today
        for day in self._days_of_change:
            is_first = day == self.year.first
            listed = [lot for lot in self.lots if day in lot.days]
            free += [lot for lot in listed if not lot.days.last and (is_first or before not in lot.days)]
            ended = [lot for lot in self.lots if before in lot.days and day not in lot.days]
            followed = sum(lot.number for lot in listed if before not in lot.days)
            ended = _first(ended, _number(ended) - followed)  # The rest has its successor in the list.
            lacking = count - self._under_contract(day) - _number(free)
            wanted = math.ceil(lacking / self.pack) * self.pack
            renewed = _first(ended, min(wanted, _number(ended) // self.pack * self.pack))
            bought = _first([Lot(wanted, self.yearly_price, DayRange())], wanted - _number(renewed))
            dropped = _first(free[::-1], min(-wanted, _number(free) // self.pack * self.pack))
            lapsed = _first(ended[::-1], _number(ended) - _number(renewed))
            changes: dict[Action, list[Lot]] = {"renew": renewed, "buy": bought, "lapse": lapsed, "drop": dropped}
            schedule.orders += (order for action, lots in changes.items() for order in self._orders(day, action, lots))
            free = [*_first(free, _number(free) - _number(dropped)), *renewed, *bought]
            schedule.held.append(self._under_contract(day) + _number(free))
            before = day
        return schedule

    def _orders(self, day: date, action: Action, lots: Sequence[Lot]) -> Iterator[Order]:
        """Yields one at the mean price of the lots, as they may be no whole packs by themselves."""
        if number := _number(lots):
            price = sum(lot.number * (lot.yearly_price or 0) for lot in lots) / number
            cost = SIGNS[action] * number * price * self._share_of_year(DayRange(day))
            yield Order(day, action, number, *((None, None) if self.yearly_price is None else (price, cost)))

    @cached_property
    def _days_of_change(self) -> list[date]:
        begins = {lot.days.first for lot in self.lots if lot.days.first}
        ends = {lot.days.last + timedelta(1) for lot in self.lots if lot.days.last and lot.days.last < self.year.last}
        return sorted({self.year.first, *(day for day in begins | ends if self.year.first < day <= self.year.last)})

    def _under_contract(self, day: date) -> int:
        return sum(lot.number for lot in self.lots if lot.days.last and day in lot.days)

    def _cost_of(self, lots: Sequence[Lot]) -> float:
        return sum(lot.number * (lot.yearly_price or 0) * self._share_of_year(lot.days) for lot in lots)

    def _share_of_year(self, days: DayRange) -> float:
        first, last = max(days.first or date.min, self.year.first), min(days.last or date.max, self.year.last)
        return max((last - first).days + 1, 0) / _DAYS


def _number(lots: Sequence[Lot]) -> int:
    return sum(lot.number for lot in lots)


def _first(lots: Sequence[Lot], number: int) -> list[Lot]:
    """Takes so many from the front, or none if the number is below 1."""
    taken = []
    for lot in lots:
        if number <= 0:
            break
        taken.append(lot._replace(number=min(lot.number, number)))
        number -= lot.number
    return taken
