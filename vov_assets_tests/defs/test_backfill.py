"""`vov-assets backfill` as real processes, and what kills, full disks and rivals do to them."""

import os
import resource
import shutil
import signal
import subprocess
from datetime import timedelta

import dagster as dg
import psutil
import pytest

from vov_assets.orchestration import backfill as backfilling
from vov_assets.orchestration.instance import prepare_instance
from vov_assets_tests.helpers import COMMAND, DAY, HEADER, job, rows, snapshot, staged, vov, wait_for

pytestmark = pytest.mark.slow

DAYS = [DAY + timedelta(n) for n in range(4)]


def start(*arguments, report=False, **options):
    return subprocess.Popen(
        [*COMMAND, "backfill", *arguments, *([] if report else ["--no-report"])],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        **options,
    )


def backfill(*arguments, status=0, **options):
    process = start(*arguments, **options)
    output = process.communicate(timeout=300)[0]
    assert process.returncode == status, output
    assert "Traceback" not in output
    return output


def statuses():
    with dg.DagsterInstance.get() as instance:
        return sorted(run.status.value for run in instance.get_runs())


def test_a_bad_day_stops_no_other_and_current_days_are_left(site):
    for day in DAYS:
        site.write(day)
    site.file(DAYS[1]).write_text(HEADER + "ruined\n")
    output = backfill("--to", str(DAYS[2]), status=1)
    assert f"Failed, {DAYS[1]}: check rejected_share failed: 2026.03.16: 1 of 1 lines rejected" in output
    assert f"Error: 1 day failed: {DAYS[1]}" in output
    assert statuses() == ["FAILURE", "SUCCESS", "SUCCESS"]

    site.write(DAYS[1])
    assert f"Materialized 2 days in {site.store}; 2 already current" in backfill()
    assert "Materialized 0 days" in backfill()
    assert "Materialized 1 day" in backfill("--force", "--from", str(DAYS[3]))
    assert len(statuses()) == 6


def test_losing_the_database_recomputes_nothing(site):
    site.write()
    backfill()
    stored = snapshot(site.store)
    shutil.rmtree(site.home)
    assert "Materialized 0 days" in backfill()
    assert snapshot(site.store) == stored


def test_after_a_kill_the_next_run_repairs_the_day_and_is_not_held_up(site):
    site.write()
    site.build()
    site.write(jobs=40_000)
    process = start()
    wait_for(lambda: "task.parquet.tmp" in staged(site.store))
    process.kill()
    process.communicate()
    assert statuses() == ["STARTED"]
    assert len(rows(site.folder() / "meta/task.parquet")) == 3
    assert "different reads" in vov("check", site.folder(), status=1).stderr

    assert "Materialized 1 day" in backfill()
    assert statuses() == ["FAILURE", "SUCCESS"]
    assert not list(site.store.glob("_staging/*/"))
    vov("check", site.store)


def test_a_killed_worker_fails_only_its_day(site):
    site.write(DAYS[0])
    site.write(DAYS[1], 40_000)
    process = start("--workers", "1")
    wait_for(lambda: staged(site.store))
    (worker,) = (child for child in psutil.Process(process.pid).children() if "spawn_main" in str(child.cmdline()))
    worker.kill()
    output = process.communicate(timeout=120)[0]
    assert f"Failed, {DAYS[1]}: its process was killed" in output
    assert statuses() == ["FAILURE", "SUCCESS"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_workers_end_with_the_command(site, stop):
    for day in DAYS:
        site.write(day, 20_000)
    process = start(start_new_session=True, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    wait_for(lambda: staged(site.store))
    workers = psutil.Process(process.pid).children()
    (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)  # A terminal signals the whole group.
    output = process.communicate(timeout=120)[0]
    assert process.returncode
    assert "Traceback" not in output
    wait_for(lambda: all(not w.is_running() or w.status() == psutil.STATUS_ZOMBIE for w in workers))


def test_a_full_disk_keeps_the_good_tables_and_says_so(site):
    site.write()
    site.build()
    good = (site.folder() / "task.parquet").read_bytes()
    site.write(jobs=60_000)
    room = 4 * 2**20  # For each file: enough for Dagster's databases and the jobs, but not for the events.
    output = backfill(status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
    assert "File too large" in output
    assert (site.folder() / "task.parquet").read_bytes() == good
    assert not staged(site.store)

    assert "Materialized 1 day" in backfill()
    vov("check", site.store)


def test_two_runs_of_one_day_at_once_leave_a_whole_day(site):
    site.write(jobs=20_000)
    rivals = [start("--force") for _ in range(2)]
    outputs = [process.communicate(timeout=300)[0] for process in rivals]
    assert [process.returncode for process in rivals] == [0, 0], outputs
    assert "13 checks passed" in vov("check", site.store).stdout
    assert not list(site.store.glob("_staging/*/"))


def test_one_backfill_builds_every_queue_and_refreshes_the_report_once(site):
    night = site.add_queue()
    site.write(jobs=[job(1, USER="by_day")])
    night.write(jobs=[job(1, USER="by_night")])
    night.file(DAYS[1]).write_text(HEADER + "ruined\n")
    output = backfill(status=1, report=True)
    assert f"Materialized 1 day in {site.store};" in output
    assert f"Materialized 1 day in {night.store};" in output
    assert f"1 day failed: night {DAYS[1]}" in output
    page = (site.store / "reports/farm_report.html").read_text()
    assert "by_day" in page
    assert "by_night" in page

    assert "Refreshed" not in vov("backfill", "--queue", "main").stdout
    assert vov("check").stdout.count("13 checks passed") == 2
    assert "none of the queues: main, night" in vov("backfill", "--queue", "nite", status=2).stderr


def test_a_queue_whose_folder_is_gone_stops_no_other(site):
    night = site.add_queue()
    night.write()
    site.jobs.rmdir()
    assert f"the jobs folder {site.jobs}" in vov("backfill", "--no-report", status=2).stderr
    assert len(rows(night.folder() / "jobs.parquet")) == 3
    assert f"13 checks passed in {night.store}" in vov("check", status=2).stdout


def test_a_broken_list_is_an_error_but_jobs_files_are_still_read(site):
    (site.root / "hosts.csv").write_text("name,cores\nnode1,many")
    site.configure('host_list = "hosts.csv"')
    site.write()
    assert "hosts.csv, line 2" in vov("backfill", status=2).stderr
    assert set(snapshot(site.folder())) == {"jobs.parquet", "rejects.parquet", "daily_usage.parquet"}


def test_a_day_whose_file_vanishes_meanwhile_is_a_failure(site, monkeypatch):
    site.write(DAYS[0])
    site.build(DAYS[0])
    for day in DAYS[:2]:
        site.write(day, 5)
    prepare = backfilling.prepare_instance
    monkeypatch.setattr(backfilling, "prepare_instance", lambda s: [prepare(s), *map(os.remove, site.jobs.iterdir())])
    result = vov("backfill", "--no-report", "--workers", 1, status=1)
    assert "Materialized 0 days" in result.stdout
    assert f"2 days failed: {DAYS[0]}, {DAYS[1]}" in result.stderr
    assert "is the jobs folder still mounted?" in result.stderr


@pytest.mark.parametrize(("is_new", "room", "days"), [(True, 2**14, 1), (False, 2**14, 1), (False, 2**17, 2)])
def test_a_full_disk_under_dagsters_database_is_told_in_a_sentence(site, is_new, room, days):
    for day in DAYS[:days]:
        site.write(day)
    if not is_new:
        prepare_instance(site.settings)
    output = backfill(status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
    assert f"Dagster's database in {site.home} cannot be written" in output
    assert f"Materialized {days} day" in vov("backfill", "--no-report").stdout
