import os
from collections import Counter
from datetime import date, timedelta
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vov_assets.analysis.where import KEYS
from vov_assets.history import history
from vov_assets_tests.analysis.reference import figures_of
from vov_assets_tests.helpers import DAY, HEADER, T0, job, lines, midnight, parse, report, rows, vov, write_jobs
from vov_assets_tests.strategies import histories

NEXT = DAY + timedelta(1)
HOUR, DAY_SECONDS = 3600, 86_400


def column(figures, name):
    return {next(iter(row.values())): row[name] for row in figures}


@pytest.mark.parametrize("key", ["day", "user", "size", "host", "license"])
@given(jobs=histories(unit=6 * HOUR), skipped=st.integers(0, 1), window=st.sampled_from([3, 1000]))
def test_figures_match_the_reference(tmp_path_factory, key, jobs, skipped, window):
    folder = tmp_path_factory.mktemp("figures")
    jobs = [*jobs, job(90, 0, 1), job(91, 0, 7 * DAY_SECONDS)]  # The sources cover the whole range.
    days = [DAY + timedelta(n) for n in range(skipped, 4)]
    periods = {str(day): (midnight(day), midnight(day) + DAY_SECONDS) for day in days}
    if key != "day":
        periods = {"all": (midnight(days[0]), midnight(days[-1]) + DAY_SECONDS)}
    expected = figures_of(parse(folder, HEADER + lines(jobs))[0], key, periods)

    with patch.object(history, "RUNS_PER_WINDOW", window):
        found = report(folder / "file", "--by", key, "--from", days[0], "--to", days[-1])
    assert {row[key] for row in found} == expected.keys()
    for row in found:
        assert {name: row[name] for name in expected[row[key]]} == pytest.approx(expected[row[key]])


def test_hours_add_up_to_one_total_under_every_key_and_in_daily_usage(site):
    vov("demo", site.jobs, "--days", 3, "--jobs-per-day", 200)
    site.build(*(site.settings.today() - timedelta(n) for n in range(3)))
    for name in ("core_hours", "cpu_hours", "gpu_hours", "unused_ram_gb_hours", "jobs"):
        by_day, stored = column(report(site.store, "--by", "day"), name), Counter()
        for path in site.store.glob("*/daily_usage.parquet"):
            for row in rows(path):
                stored[str(row["calendar_day"])] += row[name]
        assert {day: stored[day] for day in by_day} == pytest.approx(by_day)
        totals = [sum(column(report(site.store, "--by", key), name).values()) for key in KEYS if key != "license"]
        assert totals == pytest.approx([stored.total()] * len(totals))
        assert totals[0] > 0


@pytest.mark.parametrize(("day", "hours"), [(date(2026, 3, 29), 23), (date(2025, 10, 26), 25)])
def test_a_day_on_which_clocks_change_has_its_true_length(site, day, hours):
    later = day + timedelta(2)
    site.write(later, [job(1, -4 * DAY_SECONDS, 0, day=later)])
    options = ("--from", day, "--to", day, "--timezone", "Europe/Berlin")
    assert column(report(site.jobs, "--by", "day", *options), "core_hours") == {str(day): hours}
    assert list(column(report(site.jobs, "--by", "hour", *options), "core_hours").values()) == [1] * hours


def test_a_report_for_a_month_reads_the_next_months_files(site):
    april = date(2026, 4, 2)
    site.write(DAY, [job(1, 0, HOUR)])
    site.write(april, [job(2, -2 * DAY_SECONDS, 0, day=april)])
    (march,) = report(site.jobs, "--by", "month", "--where", "month=2026-03")
    assert (march["month"], march["core_hours"], march["jobs"]) == ("2026-03", 25, 1)


@pytest.mark.parametrize(("run_days", "provisional"), [(0.01, 1), (4, 4)])
def test_recent_run_times_decide_which_days_are_provisional(site, run_days, provisional):
    days = [DAY + timedelta(n) for n in range(10)]
    for day in days[:3] + days[4:]:
        site.write(day, [job(day.day, -int(run_days * DAY_SECONDS), 0, day=day)])
    flags = column(report(site.jobs, "--by", "day"), "provisional")
    assert [day for day in flags if flags[day]] == [str(day) for day in days[-provisional:]]
    assert f"No jobs file for {days[3]}." in vov("report", site.jobs).stderr


def test_filters_match_every_key_in_any_of_its_values(site):
    site.write(
        jobs=[
            job(1, USER="ann", GRABBED="License:a#2 License:b#1"),
            job(2, USER="bob", STATUS="Failed", GRABBED="License:a#3"),
            job(3, USER="cy", PROJECT=""),
        ]
    )

    def users(*filters):
        return sorted(column(report(site.jobs, "--by", "user", *(f"--where={f}" for f in filters)), "jobs").items())

    assert users("user=ann", "user=bob", "status=done") == [("ann", 1)]
    assert users("license=a", "license=b") == [("ann", 1), ("bob", 1)]
    assert users("project=(none)", "host=NODE1", "size=1") == [("cy", 1)]
    assert users("user=nobody") == []
    assert column(report(site.jobs, "--by", "day", "--where", "license=a"), "peak_tokens") == {str(DAY): 5}
    assert "not KEY=VALUE" in vov("report", site.jobs, "--where", "usr=ann", status=2).stderr


def test_queues_share_licences_but_not_job_ids(tmp_path):
    folders = [tmp_path / f"{name}.swd/jobs" for name in ("one", "two")]
    for folder in folders:
        write_jobs(folder / "2026.03.15", [job(1, GRABBED="License:sim#2")])
    assert column(report(*folders, "--by", "queue"), "jobs") == {"one": 1, "two": 1}
    assert column(report(*folders, "--by", "license"), "peak_tokens") == {"sim": 4}
    assert "farm jobs only" in vov("report", *folders, "--by", "license").stderr


def test_utilization_needs_a_host_list(site):
    site.write(jobs=[job(1, 0, 12 * HOUR, RESOURCES="CORES/4")])
    assert "utilization" not in report(site.jobs)[0]
    (site.root / "hosts.csv").write_text("node[1-2],8")
    site.configure('host_list = "hosts.csv"')
    assert column(report(site.jobs), "utilization") == {str(DAY): 0.125}
    assert column(report(site.jobs, "--by", "host"), "utilization") == {"node1": 0.25}


def test_a_store_is_reported_in_the_zone_that_it_was_built_in(site):
    site.write(jobs=[job(1, -HOUR, 0)])
    os.environ["VOV_TIMEZONE"] = "Asia/Tokyo"
    site.build()
    del os.environ["VOV_TIMEZONE"]
    assert column(report(site.store), "core_hours") == {str(DAY): 1}


def test_a_rerun_waits_from_its_previous_attempt_in_an_earlier_file(site):
    later = DAY + timedelta(5)
    site.write(DAY, [job(1, 100, 200, STATUS="Failed")])
    site.write(later, [job(1, 200, 300, day=later, SUBMITTIME=T0 + 90)])
    assert column(report(site.jobs, "--from", later), "wait_mean_s") == {str(later): 5 * DAY_SECONDS}


def test_a_file_with_no_jobs_reports_zeros(site, tmp_path):
    site.write(jobs=[])
    assert column(report(site.jobs), "jobs") == {str(DAY): 0}
    for key in KEYS[3:]:
        assert report(site.jobs, "--by", key) == []
    vov("report", site.jobs, "--html", tmp_path / "page.html")
    assert "None in these days" in (tmp_path / "page.html").read_text()
