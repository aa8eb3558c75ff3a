"""Use off the farm, from the licence server's log."""

from datetime import timedelta

import pytest

from vov_assets.sources.licenses.update import update_license_tables
from vov_assets.store.locations import open_folder
from vov_assets_tests.answers.bill.farms import APRIL, HOUR, MARCH, bill, close, column, fill, price, run
from vov_assets_tests.helpers import DAY, vov
from vov_assets_tests.sources.licenses.logs import stamps, text, use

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
    reasons = {line["reason"] for line in bill(APRIL, "--lines")}
    assert reasons == {None, "More of the use in the licence logs now counts as off the farm."}


def test_a_log_of_a_part_of_the_month_is_not_called_none(site):
    price(site, "", 'license_logs = "*.log"', licenses="name,tokens,token_hour\nsim,2,0.5\nlint,1,1")
    fill(site, MARCH)
    (site.root / "a.log").write_text(text(*stamps(6 * HOUR, 21 * HOUR), *use(8 * HOUR, 12 * HOUR)))
    said = vov("bill", "--month", MARCH).stderr
    assert f"The licence logs cover sim for 2.0% of the month, in {DAY}." in said
    assert "No licence log covers lint in this month" in said


def test_a_log_that_fills_a_short_pause_is_an_adjustment_with_no_other_change(farm):
    (farm.root / "a.log").write_text(text(*stamps(-HOUR, 13 * HOUR)))
    (farm.root / "a.1.log").write_text(text(*stamps(16 * HOUR, 50 * HOUR)))
    close(MARCH, "--force")
    (farm.root / "a.2.log").write_text(text(*stamps(14 * HOUR, 15 * HOUR), *use(14 * HOUR, 15 * HOUR, tokens=2)))
    assert column("adjustment", APRIL) == {"(outside)": 1, "(idle)": -1}


def test_closing_keeps_the_lines_that_the_month_was_billed_by(farm):
    (farm.root / "west.log").write_text(text(*stamps(-HOUR, 50 * HOUR), *use(HOUR, 3 * HOUR, "b@x")))
    close(MARCH, "--force")
    (farm.root / "west.log").unlink()
    assert (column("license_cost", MARCH)["(outside)"], column("adjustment", APRIL)) == (7, {})


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "America/Los_Angeles"])
def test_another_zone_does_not_turn_the_farms_checkouts_into_outside_use(farm, zone):
    write_log(farm, *use(8 * HOUR, 12 * HOUR, "ann@node1"))
    close(MARCH, "--force")
    farm.configure(f'timezone = "{zone}"\n' + (farm.root / "vov.toml").read_text())
    assert column("adjustment", APRIL) == {}
    assert "to meet a month that was closed in another time zone" in vov("bill", "--month", APRIL).stderr


def test_a_month_is_not_settled_while_a_log_or_a_kept_line_cannot_be_read(farm):
    fill(farm, MARCH)
    (broken := farm.root / "b.log").write_bytes(b"\x1f\x8b cut")
    assert "b.log: the gzip archive is damaged" in vov("bill", "--month", MARCH, "--close", status=2).stderr
    broken.unlink()
    update_license_tables(farm.settings, open_folder(farm.store))
    before = column("license_cost", MARCH)
    (farm.root / "a.log").write_text("")
    next((farm.store / "licenses/lines").iterdir()).unlink()
    assert "lacks lines that were kept" in vov("bill", "--month", MARCH, "--close", status=2).stderr
    assert column("license_cost", MARCH) == before


@pytest.fixture
def taker(farm):
    """The job takes a second token for its 4 hours."""
    write_log(farm, *use(8 * HOUR, 12 * HOUR, "ann@node1", 2))
    return farm


def test_what_a_job_took_beyond_its_line_is_its_use_and_shares_the_idle_cost(taker):
    assert column("license_cost", MARCH) == {"chip": 4}
    assert column("total", MARCH, "--idle", "spread") == {"chip": 24, "(unknown)": 720}


@pytest.mark.parametrize("change", ["no logs", "no jobs file", "another zone"])
def test_it_stays_as_billed_when_it_can_no_longer_be_read(taker, change):
    taker.write(APRIL.first)
    close(MARCH, "--force")
    settings = (taker.root / "vov.toml").read_text()
    if change == "no jobs file":
        (taker.jobs / "2026.03.15").unlink()
    elif change == "no logs":
        taker.configure(settings.replace('license_logs = "*.log"', ""))
    else:
        taker.configure(f'timezone = "Asia/Tokyo"\n{settings}')
    assert column("adjustment", APRIL) == {}


def test_it_is_an_adjustment_if_its_log_comes_later(taker):
    (taker.root / "a.log").rename(taker.root / "later")
    close(MARCH, "--force")
    (taker.root / "later").rename(taker.root / "a.log")
    assert column("adjustment", APRIL) == {"chip": 2, "(idle)": -2}


def test_a_checkout_on_a_farm_host_becomes_outside_use_once_no_job_can_come_for_it(site):
    price(site, "", 'license_logs = "*.log"', licenses="name,tokens,token_hour\nsim,2,0.5")
    site.write(MARCH.last)
    last = (MARCH.last - DAY).days * 24 * HOUR
    (site.root / "a.log").write_text(text(*stamps(last, last + 24 * HOUR), *use(last, last + 6 * HOUR, "zeno@node1")))
    close(MARCH, "--force")
    assert column("license_cost", MARCH) == {}
    site.write(APRIL.first)
    assert column("adjustment", APRIL) == {"(outside)": 3, "(idle)": -3}


def test_a_late_job_on_a_listed_host_refunds_no_desktop(farm):
    write_log(farm, *use(0, 12 * HOUR), *use(20 * HOUR, 49 * HOUR, "zeno@node1"))
    close(MARCH, "--force")
    farm.write(NEXT + timedelta(1), [run(2, NEXT + timedelta(1), 40, "late", USER="zeno", asks="License:sim#1")])
    (farm.jobs / "2026.03.15").unlink()
    assert "(outside)" not in column("adjustment", APRIL)
    assert column("adjustment", APRIL)["late"] == 20
