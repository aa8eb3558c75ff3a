"""Use off the farm, from the licence server's log."""

from datetime import timedelta

import pytest

from vov_assets_tests.billing.farms import APRIL, HOUR, MARCH, close, column, price, run
from vov_assets_tests.flexnet.logs import stamps, text, use
from vov_assets_tests.helpers import DAY, vov

NEXT = DAY + timedelta(1)


def write_log(site, *lines):
    (site.root / "a.log").write_text(text(*stamps(-HOUR, 50 * HOUR), *lines))


@pytest.fixture
def farm(site):
    """Over two days, a job holds a token for 4 hours and a desktop for 12. The second day has no jobs file."""
    price(site, "", 'license_logs = "*.log"', licenses="name,tokens,token_hour\nsim,2,0.5")
    site.write(DAY, [run(1, DAY, 4, asks="License:sim#1")])
    write_log(site, *use(8 * HOUR, 12 * HOUR, "ann@node1"), *use(0, 12 * HOUR), *use(30 * HOUR, 40 * HOUR, "ann@node1"))
    return site


def test_outside_use_has_a_row_and_shares_the_idle_cost(farm):
    assert column("license_cost", MARCH) == {"chip": 2, "(outside)": 6}
    assert column("total", MARCH, "--idle", "spread") == {"chip": 6, "(outside)": 18, "(unknown)": 720}
    assert "inside idle" not in vov("bill", "--month", MARCH).stderr


def test_checkouts_on_a_day_with_no_jobs_file_are_not_taken_for_outside_use(farm):
    farm.write(NEXT + timedelta(1))
    assert column("license_cost", MARCH)["(outside)"] == 6


@pytest.mark.parametrize("gone", ["a.log", "vnc.swd/jobs/2026.03.15"])
def test_a_rotated_log_or_a_pruned_file_changes_no_closed_month(farm, gone):
    farm.write(APRIL.first)
    close(MARCH, "--force")
    (farm.root / gone).unlink()
    assert column("adjustment", APRIL) == {}


def test_a_log_that_comes_later_is_an_adjustment(farm):
    (farm.root / "a.log").rename(farm.root / "later")
    close(MARCH, "--force")
    (farm.root / "later").rename(farm.root / "a.log")
    assert column("adjustment", APRIL) == {"(outside)": 6, "(idle)": -6}
