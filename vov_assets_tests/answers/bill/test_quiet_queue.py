"""A queue that seldom has a file is not taken to have lost the others, nor a lost file for an idle day."""

from datetime import date

import pytest

from vov_assets.pipeline.daily.quiet_days import quiet_days
from vov_assets.utils.days import each_day
from vov_assets.utils.errors import DataError
from vov_assets_tests.answers.bill.farms import MARCH, PRICES, column, fill, price, run
from vov_assets_tests.helpers import HEADER, vov, write_jobs

SPRING = each_day(date(2026, 3, 1), date(2026, 5, 31))


def test_a_queue_with_files_on_mondays_only(site, monkeypatch):
    monkeypatch.delenv("VOV_JOBS_DIR")
    fill(site, MARCH)
    for day in (day for day in MARCH.days if day.weekday() == 0):
        write_jobs(site.root / f"weekly/{day:%Y.%m.%d}", [run(1, day, 2, "weekly")])
    price(site, f'{PRICES}\n[queues.main]\njobs_dir = "{site.jobs}"\n[queues.weekly]\njobs_dir = "weekly"')
    assert column("total", MARCH) == {"chip": 31, "weekly": 10, "(idle)": 7399}
    for command in (["bill", "--month", MARCH], ["report", "--to", MARCH.last, "--columns", "cost"]):
        said = vov(*command).stderr
        assert "Note: weekly: It is taken to have finished no job on 26 days with no file" in said
        assert not any(word in said for word in ("Warning", "provisional", "missing"))

    (site.root / "weekly/2026.03.16").unlink()
    site.file(date(2026, 3, 11)).unlink()
    assert column("total", MARCH)["(unknown)"] == 2 * 240 - 1
    said = vov("report").stderr
    assert "main: No jobs file for 2026-03-11." in said
    assert "weekly: No jobs file for 2026-03-16." in said


@pytest.mark.parametrize(
    "lost",
    [SPRING[10:11], SPRING[10:16], SPRING[3:-3], SPRING[:40], SPRING[40:], SPRING[1:], SPRING[1:-1], SPRING[9:17:7]],
    ids=["a day", "six days", "months", "the first", "the last", "all but one", "all but two", "two Tuesdays"],
)
def test_a_daily_queue_is_never_quiet_beside_another(lost):
    assert quiet_days([SPRING, sorted(set(SPRING).difference(lost))]) == [set(), set()]


def test_days_that_failed_make_no_habit(site):
    night = site.add_queue()
    lost, *ruined = (day for day in MARCH.days[:22] if day.weekday() == 5)
    for day in MARCH.days[:22]:
        site.write(day, [run(1, day, 1)])
        if day != lost:
            night.write(day, [run(1, day, 2)])
    for day in ruined:
        night.file(day).write_text(HEADER + "ruined\n")
        with pytest.raises(DataError):
            night.build(day)
    assert f"night: No jobs file for {lost}." in vov("report", "--to", MARCH.days[9], "--columns", "jobs").stderr


def test_a_day_with_no_file_of_any_queue_is_not_quiet():
    weekdays = [day for day in SPRING if day.weekday() < 5]
    assert quiet_days([weekdays, weekdays]) == [set(), set()]
    assert quiet_days([weekdays, SPRING])[0] == set(SPRING).difference(weekdays)
