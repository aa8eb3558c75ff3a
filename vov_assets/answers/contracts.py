"""Works out what it takes to own a number of tokens or hosts for a year: which orders, when, and at what cost.

A row of a list that has an `until` is a contract, and is paid until that day. A row with none is free to change.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import cached_property
from typing import Literal, NamedTuple

from vov_assets.sources.lists.farm import Inventory
from vov_assets.utils.days import ALL_DAYS, DAYS_PER_YEAR, HOURS_PER_YEAR, DayRange
from vov_assets.utils.text import count, printable

Action = Literal["buy", "renew", "lapse", "drop"]
SIGNS: dict[Action, int] = {"renew": 1, "buy": 1, "lapse": 0, "drop": -1}
"""What each does to the cost, against placing no order."""

_LATELY = timedelta(28)
"""A licence that ran out so recently may only be waiting for its renewal, and is still planned."""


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
        return self.first + timedelta(DAYS_PER_YEAR - 1)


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
    """From each day of the year on which that may change."""

    @property
    def cost(self) -> float:
        return round(sum(order.cost or 0 for order in self.orders), 6)


@dataclass(frozen=True)
class Contracts:
    """The rows of one licence or type of host. The cheapest are kept and renewed first."""

    lots: Sequence[Lot]
    year: PlanYear
    yearly_price: float | None
    """Of one more."""
    pack: int = 1

    @classmethod
    def of_license(cls, inventory: Inventory, name: str, year: PlanYear) -> "Contracts":
        """One more token costs what the newest paid row says. If any row has no price, the licence has none."""
        rows = [row for row in inventory.licenses if row.name == name and row.counted and row.tokens]
        ahead, lately = (DayRange(first, year.last) for first in (year.today, year.today - _LATELY))
        rows = [row for row in rows if row.days.overlaps(ahead)] or [row for row in rows if row.days.overlaps(lately)]
        lots = [Lot(row.tokens, row.token_hour and row.token_hour * HOURS_PER_YEAR, row.days) for row in rows]
        if not lots or any(lot.yearly_price is None for lot in lots):
            return cls([lot._replace(yearly_price=None) for lot in lots], year, None)
        newest = max(reversed(lots), key=lambda lot: (bool(lot.yearly_price), lot.days.first or date.min))
        return cls(lots, year, newest.yearly_price)

    @cached_property
    def owned(self) -> int:
        return sum(lot.number for lot in self.lots if self.year.today in lot.days)

    @cached_property
    def committed(self) -> int:
        """The fewest that contracts pay for on any day of the year."""
        return self._fewest_under_contract(self.year.first)

    def cost(self, count: int) -> float | None:
        """Returns what the year costs with at least so many on each of its days."""
        return None if self.yearly_price is None else self._cost_of(self.lots) + self.schedule(count).cost

    @cached_property
    def cost_as_today(self) -> float | None:
        """What the year costs if as many are kept as are owned, by renewing each contract at its price."""
        return replace(self, pack=1).cost(self.owned)

    @cached_property
    def contracted_cost(self) -> float:
        return self._cost_of([lot for lot in self.lots if lot.days.last])

    def schedule(self, count: int) -> Schedule:
        """Returns what to order to have so many on each day of the year.

        What is spare until a contract ends is kept meanwhile, if that is cheaper than the renewal.
        """
        schedules = (self._schedule(count, covered) for covered in (self._under_contract, self._fewest_under_contract))
        return min(schedules, key=lambda schedule: schedule.cost)

    def _schedule(self, count: int, covered: Callable[[date], int]) -> Schedule:
        """Drops what is spare beside those that contracts have `covered` on a day. Before the year, it only renews."""
        schedule, before = Schedule(), self.year.today
        free = [lot for lot in self.lots if not lot.days.last and before in lot.days]
        for day in self._days_of_change:
            begun = [lot for lot in self.lots if day in lot.days and before not in lot.days]
            free = _cheapest_first([*free, *(lot for lot in begun if not lot.days.last)])
            ended = _cheapest_first(lot for lot in self.lots if before in lot.days and day not in lot.days)
            ended = _first(ended, _number(ended) - _number(begun))  # The rest has its successor in the list.
            lacking = math.ceil((count - self._under_contract(day) - _number(free)) / self.pack) * self.pack
            renew, buy, drop = min(max(lacking, 0), self._whole_packs(_number(ended))), 0, 0
            if day >= self.year.first:
                buy = max(lacking, 0) - renew
                drop = self._whole_packs(_number(free) - max(count - covered(day), 0))
            swapped = self._worth_swapping(_after(ended, renew), _after(free[::-1], drop))
            renew, drop = renew + swapped, drop + swapped
            changes: dict[Action, list[Lot]] = {
                "renew": _first(ended, renew),
                "buy": _first([Lot(buy, self.yearly_price, ALL_DAYS)], buy),
                "lapse": _after(ended, renew),
                "drop": _first(free[::-1], drop),
            }
            schedule.orders += (order for action, lots in changes.items() for order in self._orders(day, action, lots))
            free = [*_first(free, _number(free) - drop), *changes["renew"], *changes["buy"]]
            if day >= self.year.first:
                schedule.held.append(self._under_contract(day) + _number(free))
            before = day
        return schedule

    def _worth_swapping(self, lapsing: Sequence[Lot], kept: Sequence[Lot]) -> int:
        """Returns how many to renew in place of dearer ones. Takes the cheapest `lapsing` and dearest `kept` first."""
        both = range(0, self._whole_packs(min(_number(lapsing), _number(kept))), self.pack)

        def is_no_gain(done: int) -> bool:
            renewed, dropped = (_yearly_cost(_first(_after(lots, done), self.pack)) for lots in (lapsing, kept))
            return round(dropped - renewed, 6) <= 0

        return self.pack * bisect_left(both, True, key=is_no_gain)

    def _whole_packs(self, number: int) -> int:
        return max(number, 0) // self.pack * self.pack

    def _orders(self, day: date, action: Action, lots: Sequence[Lot]) -> Iterator[Order]:
        """Yields one at the mean price of the lots, as they may be no whole packs by themselves."""
        if number := _number(lots):
            price = _yearly_cost(lots) / number
            cost = SIGNS[action] * number * price * self._share_of_year(DayRange(day))
            yield Order(day, action, number, *((None, None) if self.yearly_price is None else (price, cost)))

    @cached_property
    def _days_of_change(self) -> list[date]:
        begins = {lot.days.first for lot in self.lots if lot.days.first}
        ends = {lot.days.last + timedelta(1) for lot in self.lots if lot.days.last and lot.days.last < self.year.last}
        return sorted({self.year.first, *(day for day in begins | ends if self.year.today < day <= self.year.last)})

    def _under_contract(self, day: date) -> int:
        return sum(lot.number for lot in self.lots if lot.days.last and day in lot.days)

    def _fewest_under_contract(self, since: date) -> int:
        return min(self._under_contract(day) for day in self._days_of_change if day >= since)

    def _cost_of(self, lots: Sequence[Lot]) -> float:
        return sum(lot.number * (lot.yearly_price or 0) * self._share_of_year(lot.days) for lot in lots)

    def _share_of_year(self, days: DayRange) -> float:
        first, last = max(days.first or date.min, self.year.first), min(days.last or date.max, self.year.last)
        return max((last - first).days + 1, 0) / DAYS_PER_YEAR


def amount_of(kind: str, name: str, number: int) -> str:
    """Words so many of a licence, or of a type of host.

    >>> amount_of("license", "sim", 2), amount_of("host_type", "big", 1)
    ('2 tokens of sim', '1 host of type big')
    """
    what = f"{count(number, 'token')} of" if kind == "license" else f"{count(number, 'host')} of type"
    return f"{what} {printable(name, 60)}"


def _number(lots: Sequence[Lot]) -> int:
    return sum(lot.number for lot in lots)


def _yearly_cost(lots: Sequence[Lot]) -> float:
    return sum(lot.number * (lot.yearly_price or 0) for lot in lots)


def _cheapest_first(lots: Iterable[Lot]) -> list[Lot]:
    return sorted(lots, key=lambda lot: lot.yearly_price or 0)


def _after(lots: Sequence[Lot], number: int) -> list[Lot]:
    """Leaves out so many at the front."""
    return _first(lots[::-1], _number(lots) - number)[::-1]


def _first(lots: Sequence[Lot], number: int) -> list[Lot]:
    """Takes so many from the front, or none if the number is below 1."""
    taken = []
    for lot in lots:
        if number <= 0:
            break
        taken.append(lot._replace(number=min(lot.number, number)))
        number -= lot.number
    return taken
