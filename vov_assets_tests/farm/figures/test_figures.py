import math
import os
from collections import Counter, defaultdict
from datetime import date, timedelta

import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vov_assets.farm.figures.keys import JOB_KEYS, KEYS
from vov_assets.store.tables.jobs import FIELDS
from vov_assets_tests.farm.figures.reference import figures_of
from vov_assets_tests.helpers import DAY, HEADER, T0, Site, job, lines, midnight, parse, report, rows, vov, write_jobs
from vov_assets_tests.sites import DAY_SECONDS, HOUR, column, describe, in_windows_of, said, stored_in_row_groups_of
from vov_assets_tests.strategies import histories

NEXT = DAY + timedelta(1)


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

    with in_windows_of(window):
        found = report(folder / "file", "--by", key, "--from", days[0], "--to", days[-1])
    assert {row[key] for row in found} == expected.keys()
    for row in found:
        assert {name: row[name] for name in expected[row[key]]} == pytest.approx(expected[row[key]])


@settings(max_examples=12)
@given(jobs=histories(unit=6 * HOUR), key=st.sampled_from(["user", "host", "license"]), rows=st.integers(1, 3))
def test_figures_from_a_store_that_is_read_in_small_batches_match_the_reference(tmp_path_factory, jobs, key, rows):
    """Each job is filed on the day on which it ends, and the first one again a day later."""
    site, jobs = Site(tmp_path_factory.mktemp("store")), [*jobs, job(90, 0, 1), job(91, 0, 7 * DAY_SECONDS)]
    files = defaultdict(list)
    for line, days_late in [*((line, 0) for line in jobs), (jobs[0], 1)]:
        files[DAY + timedelta((line["ENDTIME"] - T0) // DAY_SECONDS + days_late)].append(line)
    for day in files:
        site.write(day, files[day])
    with stored_in_row_groups_of(rows):
        site.build(*files)
    stored = [pq.read_metadata(site.folder(day) / "jobs.parquet").num_row_groups for day in files]
    assert stored == [math.ceil(len(files[day]) / rows) for day in files]
    expected = figures_of(
        parse(site.root, HEADER + lines(jobs))[0], key, {"all": (midnight(NEXT), T0 + 4 * DAY_SECONDS)}
    )

    with in_windows_of(rows):
        found = report(site.store, "--by", key, "--from", NEXT, "--to", DAY + timedelta(3))
    assert {row[key] for row in found} == expected.keys()
    for row in found:
        assert {name: row[name] for name in expected[row[key]]} == pytest.approx(expected[row[key]])


def test_hours_add_up_to_one_total_under_every_key_and_in_daily_usage(site):
    vov("demo", site.jobs, "--days", 3, "--jobs-per-day", 200)
    site.build(*(site.settings.today() - timedelta(n) for n in range(3)))
    by_key = {key: report(site.store, "--by", key) for key in KEYS if key != "license"}
    for name in ("core_hours", "cpu_hours", "gpu_hours", "unused_ram_gb_hours", "jobs"):
        by_day, stored = column(by_key["day"], name), Counter()
        for path in site.store.glob("*/daily_usage.parquet"):
            for row in rows(path):
                stored[str(row["calendar_day"])] += row[name] or 0
        assert {day: stored[day] for day in by_day} == pytest.approx({day: value or 0 for day, value in by_day.items()})
        totals = [sum(row[name] or 0 for row in found) for found in by_key.values()]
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
    for key in JOB_KEYS:
        assert report(site.jobs, "--by", key) == []
    vov("report", site.jobs, "--html", tmp_path / "page.html")
    assert "No job ran in these days" in (tmp_path / "page.html").read_text()


def test_two_keys_give_a_row_for_each_combination_that_adds_up_to_each_alone(site):
    site.write(DAY, [job(1, 0, HOUR, GRABBED="License:a#2"), job(2, 0, 2 * HOUR, USER="bob", PROJECT="io")])
    site.write(NEXT, [job(3, -HOUR, 4 * HOUR, day=NEXT, GRABBED="License:a#1 License:b#1", DPHOSTS="x y")])
    found = report(site.jobs, "--by", "day", "--by", "user")
    assert [(row["day"], row["user"], row["core_hours"]) for row in found if row["core_hours"]] == [
        (str(DAY), "ann", 3),
        (str(DAY), "bob", 2),
        (str(NEXT), "ann", 8),
    ]
    both = report(site.jobs, "--by", "license,host")
    assert {(row["license"], row["host"]): (row["core_hours"], row["token_hours"]) for row in both} == {
        ("a", "node1"): (1, 2),
        ("a", "x"): (5, 5),
        ("a", "y"): (5, 0),
        ("b", "x"): (5, 5),
        ("b", "y"): (5, 0),
        ("(none)", "node1"): (2, 0),
    }


def test_weeks_weekdays_and_hours_of_the_week(site):
    """DAY is a Sunday. The host is full from nine to five on the two Mondays."""
    describe(site, "node1,1")
    for day in (DAY + timedelta(n) for n in range(14)):
        site.write(day, [job(day.day, 9 * HOUR, 17 * HOUR, day=day)] * (day.weekday() == 0))
    assert column(report(site.jobs, "--by", "week"), "core_hours") == {"2026-W11": 0, "2026-W12": 8, "2026-W13": 8}
    by_weekday = report(site.jobs, "--by", "weekday")
    assert list(column(by_weekday, "utilization").items())[:2] == [("Mon", pytest.approx(1 / 3)), ("Tue", 0)]
    assert by_weekday[0]["hours_full"] == 16
    by_hour = column(report(site.jobs, "--by", "hour_of_week"), "utilization")
    assert (len(by_hour), [hour for hour in by_hour if by_hour[hour] == 1][::7]) == (168, ["Mon 09:00", "Mon 16:00"])
    assert column(report(site.jobs, "--by", "user", "--where", "week=2026-w12"), "jobs") == {"ann": 1}


def test_what_was_not_sampled_is_neither_idle_nor_wasted(site):
    site.write(
        jobs=[
            job(1, 0, 59, USER="brief", CPUTIME=0, RESOURCES="RAM/1024", MAXRAM=0),
            job(2, 0, HOUR, USER="idle", CPUTIME=0, RESOURCES="RAM/2048", MAXRAM=1024),
        ]
    )
    site.build()
    found = report(site.jobs, "--by", "user")
    assert column(found, "cpu_efficiency") == {"brief": None, "idle": 0}
    stored = {row["user_name"]: row["unused_ram_gb_hours"] for row in rows(site.folder() / "daily_usage.parquet")}
    assert column(found, "unused_ram_gb_hours") == stored == {"brief": None, "idle": 1}


@pytest.mark.parametrize(("suspended", "hours"), [(3 * HOUR, 1), ("", 4), (5 * HOUR, 4), ("soon", 4)])
def test_suspended_time_holds_no_cores(site, suspended, hours):
    fields = [*FIELDS, "Susptime"]
    site.file().write_text(
        ",".join(fields) + "\n" + lines([job(1, 0, 4 * HOUR, CPUTIME=HOUR, Susptime=suspended)], fields)
    )
    (day,) = report(site.jobs)
    assert (day["core_hours"], day["cpu_efficiency"]) == (hours, 1 / hours)
    assert ("SUSPTIME" in said("report", site.jobs)) == (hours == 1)
