"""A bill reads a jobs file that has changed since it was stored, or else says that the store is behind."""

import pytest

from vov_assets_tests.answers.bill.farms import APRIL, MARCH, add_late_job, close, column, fill, price, run
from vov_assets_tests.helpers import DAY, vov

pytestmark = pytest.mark.slow


@pytest.fixture
def stored(site):
    price(site)
    fill(site, MARCH)
    site.build(*MARCH.days, *APRIL.days[:3])
    return site


def grow(site):
    site.write(DAY, [run(DAY.toordinal(), DAY, 1), run(1, DAY, 5, "grown")])


def behind(site, day=DAY):
    return f"The store is behind {site.jobs} for {day}, so jobs may be missing"


def test_a_file_that_grew_is_billed_and_closed_and_no_adjustment_follows_once_it_is_stored(stored):
    grow(stored)
    assert column("compute_cost", MARCH) == {"chip": 31, "grown": 5}
    assert "Warning" not in close(MARCH).stderr
    stored.build(DAY)
    assert column("compute_cost", MARCH) == {"chip": 31, "grown": 5}
    assert column("adjustment", APRIL) == {}


def test_a_long_job_in_a_later_file_that_grew_is_billed(stored):
    add_late_job(stored, MARCH)
    assert column("compute_cost", MARCH) == {"chip": 31, "late": 10}


def test_a_closed_months_file_that_grew_is_an_adjustment(stored):
    close(MARCH)
    grow(stored)
    assert column("adjustment", APRIL) == {"grown": 5, "(idle)": -5}
    assert behind(stored) in vov("bill", "--month", APRIL, stored.store).stderr


def test_a_named_store_that_is_behind_leaves_the_month_unsettled(stored):
    assert "not settled" not in vov("bill", "--month", MARCH, stored.store).output
    grow(stored)
    result = vov("bill", "--month", MARCH, stored.store)
    assert "open and not settled" in result.stdout
    assert result.stderr.count(behind(stored)) == 1
    warning = f"Warning: {MARCH} was not settled. What comes later will be an adjustment. {behind(stored)}"
    assert warning in close(MARCH, stored.store, "--force").stderr
    assert f"When it was closed: {behind(stored)}" in vov("bill", "--month", MARCH).stderr
    assert column("adjustment", APRIL) == {"grown": 5, "(idle)": -5}
