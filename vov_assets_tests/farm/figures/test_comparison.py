from datetime import date, timedelta

import pytest

from vov_assets.config.settings import Settings
from vov_assets.utils.days import each_day, period_before
from vov_assets_tests.helpers import DAY, job, report
from vov_assets_tests.sites import HOUR, column, describe, said

DAYS = [DAY + timedelta(n) for n in range(15)]
SECOND_WEEK = ("--compare", "--from", DAYS[7], "--to", DAYS[13])


def write_days(site, jobs_of, days=DAYS):
    """`jobs_of` gives the fields of each of a day's jobs, which run for an hour."""
    for day in days:
        site.write(
            day, [job(day.toordinal() * 9 + n, 0, HOUR, day=day, wait=0, **f) for n, f in enumerate(jobs_of(day))]
        )


def test_the_period_before_whole_months_is_whole_months():
    assert period_before(date(2026, 3, 1), date(2026, 3, 31)) == (date(2026, 2, 1), date(2026, 2, 28))
    assert period_before(date(2026, 1, 1), date(2026, 3, 31)) == (date(2025, 10, 1), date(2025, 12, 31))


@pytest.mark.parametrize("length", [1, 6, 7, 8, 30])
def test_any_other_period_before_has_the_same_weekdays(length):
    now = each_day(DAY, DAY + timedelta(length - 1))
    before = each_day(*period_before(now[0], now[-1]))
    assert [day.weekday() for day in before] == [day.weekday() for day in now]
    assert 1 <= (now[0] - before[-1]).days <= 7


def test_a_quiet_weekend_is_no_change(site):
    write_days(site, lambda day: [{}] if day.weekday() == 6 else [{}, {}, {}])
    (monday_to_saturday,) = report(site.jobs, "--compare", "--from", DAYS[8], "--to", DAYS[13])
    assert (monday_to_saturday["jobs_before"], monday_to_saturday["jobs_change"]) == (18, 0)


def test_the_change_is_against_the_period_before_and_only_where_that_is_whole(site, monkeypatch):
    monkeypatch.setattr(Settings, "today", lambda _: date(2026, 5, 2))
    days = each_day(date(2026, 2, 20), date(2026, 5, 2))
    write_days(site, lambda day: [{} for _ in range(day.month)] + ([{"USER": "bob"}] if day.month == 4 else []), days)
    found = report(site.jobs, "--by", "user", "--period", "last-month", "--compare")
    assert [(row["core_hours"], row["core_hours_before"], row["core_hours_change"]) for row in found] == [
        (120, 93, pytest.approx(120 / 93 - 1)),
        (30, 0, None),
    ]
    by_month = column(report(site.jobs, "--by", "month", "--compare"), "jobs_before")
    assert by_month == {"2026-02": None, "2026-03": None, "2026-04": 93, "2026-05": None}
    assert report(site.jobs, "--compare", "--where", f"month={DAY:%Y-%m}")[0]["jobs_change"] is None
    assert "and 2026-02-01 to 2026-02-28, the" in said("report", site.jobs, "--compare", "--where", "month=2026-03")


@pytest.mark.parametrize(("key", "stopped"), [("project", "ibis"), ("size", 4), ("host", "old1"), ("license", "lint")])
def test_what_stopped_has_a_row(site, key, stopped):
    describe(site, toml="[[prices]]\ncore_hour = 1")
    old = {"PROJECT": "ibis", "RESOURCES": "CORES/4", "EXEHOST": "old1", "LICENSES": "lint"}
    write_days(site, lambda day: [{}, old] if day < DAYS[7] else [{}])
    going, gone = report(site.jobs, "--by", key, *SECOND_WEEK)
    assert going["core_hours_change"] == 0
    assert (gone[key], gone["jobs"], gone["core_hours_before"], gone["cost_change"]) == (stopped, 0, 28, -1)
    by_day = [row for row in report(site.jobs, "--by", key, "--by", "day", "--compare") if row[key] == stopped]
    assert [(row["day"], row["jobs_change"]) for row in by_day[-2:]] == [(str(DAYS[6]), 0), (str(DAYS[7]), -1)]


@pytest.mark.parametrize(
    ("licenses", "prices", "named"),
    [
        ("sim,1,1", f"[[prices]]\nfrom = {DAYS[7]}\ncore_hour = 5", "cores"),
        ("sim,1,1", f"[[prices]]\ncore_hour = 5\n[[prices]]\nfrom = {DAYS[7]}\ncore_hour = 5\ngpu_hour = 9", "GPUs"),
        (f"name,tokens,token_hour,from,until\nsim,1,,,{DAYS[6]}\nsim,1,2,{DAYS[7]},", "", "the licence sim"),
        (f"name,tokens,token_hour,from\nsim,1,2,{DAYS[7]}", "[[prices]]\ncore_hour = 5", "the licence sim"),
        (f"name,tokens,token_hour,until\nsim,1,2,{DAYS[6]}", "[[prices]]\ncore_hour = 5", "the licence sim"),
    ],
)
def test_a_price_that_begins_or_ends_is_no_change(site, licenses, prices, named):
    describe(site, None, licenses, prices)
    write_days(site, lambda _: [{"LICENSES": "sim", "RESOURCES": "GPUS/1"}])
    assert [(row["jobs_change"], row["cost_change"]) for row in report(site.jobs, *SECOND_WEEK)] == [(0, None)]
    assert f"only some days: {named}." in said("report", site.jobs, *SECOND_WEEK)
    assert [row["cost_change"] for row in report(site.jobs, "--by", "day", "--compare")][7:9] == [None, 0]


def test_a_dearer_price_or_a_new_licence_is_a_change(site):
    prices = f"[[prices]]\ncore_hour = 4\n[[prices]]\nfrom = {DAYS[7]}\ncore_hour = 5"
    describe(site, None, f"name,tokens,token_hour,from\nsim,1,1,{DAYS[7]}", prices)
    write_days(site, lambda day: [{"LICENSES": "sim"} if day >= DAYS[7] else {}])
    assert report(site.jobs, *SECOND_WEEK)[0]["cost_change"] == 0.5


def test_neither_a_half_written_day_nor_a_gap_is_a_change(site):
    write_days(site, lambda day: [{}] if day == DAYS[-1] else [{}, {}, {}])
    to_the_end = ("--compare", "--from", DAYS[-2])
    (row,) = report(site.jobs, *to_the_end)
    assert (row["jobs"], row["jobs_before"], row["jobs_change"]) == (4, 3, 0)
    assert f"The change is that of {DAYS[-2]} to {DAYS[-2]}" in said("report", site.jobs, *to_the_end)
    assert report(site.jobs, "--compare", "--from", DAYS[-1])[0]["jobs_change"] is None
    site.file(DAYS[3]).unlink()
    assert report(site.jobs, *SECOND_WEEK)[0]["jobs_change"] is None
