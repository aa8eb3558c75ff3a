from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vov_assets.answers.contracts import Contracts, Lot, PlanYear
from vov_assets.utils.days import ALL_DAYS, DayRange, each_day

YEAR = PlanYear.after(date(2026, 12, 31), None)
NEW_YEAR, SPRING = date(2027, 1, 1), date(2027, 3, 15)  # 73 days apart: a fifth of the year.


def until(day):
    return DayRange(None, day - timedelta(1))


@pytest.mark.parametrize(
    ("lots", "pack", "count", "orders", "cost"),
    [
        ([(12, 10, until(NEW_YEAR))], 1, 9, [(NEW_YEAR, "renew", 9), (NEW_YEAR, "lapse", 3)], 90),
        ([(12, 10, until(SPRING))], 1, 7, [(SPRING, "renew", 7), (SPRING, "lapse", 5)], 24 + 56),
        ([(12, 10, until(SPRING))], 1, 13, [(NEW_YEAR, "buy", 1), (SPRING, "renew", 12)], 120 + 20),
        ([(12, 10, until(date(2028, 1, 1)))], 1, 3, [], 120),
        ([(5, 10, ALL_DAYS), (5, 30, ALL_DAYS)], 1, 4, [(NEW_YEAR, "drop", 6)], 40),
        ([(12, 10, ALL_DAYS)], 25, 13, [(NEW_YEAR, "buy", 25)], 120 + 500),
        ([(12, 10, ALL_DAYS)], 5, 3, [(NEW_YEAR, "drop", 5)], 70),
        ([(12, 10, until(NEW_YEAR))], 5, 9, [(NEW_YEAR, "renew", 10), (NEW_YEAR, "lapse", 2)], 100),
        # Cheap tokens are renewed in place of dear ones, and kept where that spares a dear renewal.
        ([(10, 1, until(NEW_YEAR)), (10, 9, ALL_DAYS)], 1, 10, [(NEW_YEAR, "renew", 10), (NEW_YEAR, "drop", 10)], 10),
        ([(10, 9, until(SPRING)), (10, 1, ALL_DAYS)], 1, 10, [(SPRING, "lapse", 10)], 18 + 10),
        # The renewal is in the list already.
        ([(12, 10, until(SPRING)), (12, 15, DayRange(SPRING, date(2030, 1, 1)))], 1, 12, [], 24 + 144),
    ],
)
def test_orders_and_cost(lots, pack, count, orders, cost):
    contracts = Contracts([Lot(*lot) for lot in lots], YEAR, yearly_price=20, pack=pack)
    assert [order[:3] for order in contracts.schedule(count).orders] == orders
    assert contracts.cost(count) == pytest.approx(cost)


def test_committed_is_what_is_paid_to_the_last_day_of_the_year():
    ends = (date(2027, 12, 30), date(2027, 12, 31), None)
    lots = [Lot(10**n, 1, DayRange(None, end)) for n, end in enumerate(ends)]
    assert Contracts(lots, YEAR, 1).committed == 10


def test_a_contract_that_begins_later_is_not_committed_unless_it_follows_one():
    later = Lot(50, 1, DayRange(SPRING, date(2030, 1, 1)))
    assert [Contracts([Lot(4, 1, days), later], YEAR, 1).committed for days in (ALL_DAYS, until(SPRING))] == [0, 4]


def test_a_contract_that_ends_before_the_year_is_renewed_on_its_day_at_its_price():
    lots = [Lot(10, 1, until(NEW_YEAR)), Lot(10, 2, DayRange(NEW_YEAR, SPRING - timedelta(1)))]
    contracts = Contracts(lots, PlanYear.after(YEAR.today, date(2027, 7, 1)), 2)
    assert contracts.schedule(10).orders == [(SPRING, "renew", 10, 2, 20)]


def test_a_start_that_has_passed_becomes_the_day_after_the_history():
    assert [PlanYear.after(YEAR.today, day).first for day in (date(2026, 1, 1), SPRING)] == [NEW_YEAR, SPRING]


DAYS = st.none() | st.dates(date(2026, 12, 25), date(2028, 1, 5))
SPANS = st.tuples(DAYS, DAYS).map(lambda ends: DayRange(*(sorted(ends) if all(ends) else ends)))


@given(st.lists(st.tuples(st.integers(1, 30), SPANS), max_size=4), st.integers(1, 7), st.integers(0, 60), DAYS)
def test_following_the_orders_gives_enough_on_every_day_at_the_stated_cost(rows, pack, count, starts):
    year = PlanYear.after(YEAR.today, starts)
    contracts = Contracts([Lot(number, 365, days) for number, days in rows], year, 365, pack)
    orders, signs = contracts.schedule(count).orders, {"buy": 1, "renew": 1, "drop": -1, "lapse": 0}
    held = {
        day: sum(number for number, days in rows if day in days)
        + sum(signs[order.action] * order.number for order in orders if order.day <= day)
        for day in each_day(year.first, year.last)
    }
    paid = {day: sum(number for number, days in rows if days.last and day in days) for day in held}
    assert all(max(count, paid[day]) <= held[day] < max(count, paid[day]) + pack for day in held)
    assert all(order.number % pack == 0 for order in orders if order.action != "lapse")
    assert contracts.cost(count) == pytest.approx(sum(held.values()), abs=1e-6)
    assert min(contracts.schedule(count).held) == min(held.values()) >= contracts.committed == min(paid.values())
