import os
import subprocess
import sys
import time
import uuid
from datetime import timedelta

import dagster as dg

from vov_assets.defs.runs import process_tag
from vov_assets_tests.defs.results import requested, tick_failure
from vov_assets_tests.helpers import DAY, HEADER

DAYS = [DAY + timedelta(n) for n in range(5)]


def test_sensors_and_schedule_are_on_by_default(site, deployment):
    defs = deployment.defs
    assert {instigator.default_status.value for instigator in (*defs.sensors, *defs.schedules)} == {"RUNNING"}


def test_the_sensor_starts_a_bounded_number_of_days_newest_first_and_each_once(site, deployment):
    site.configure("sensor_max_days = 3")
    for day in DAYS:
        site.write(day)
    assert requested(deployment.tick()) == DAYS[:1:-1]
    assert requested(deployment.tick()) == DAYS[1::-1]
    assert requested(deployment.tick()) == []


def test_a_run_that_left_no_trace_is_started_again_after_an_hour(site, deployment, monkeypatch):
    site.write()
    assert (requested(deployment.tick()), requested(deployment.tick())) == ([DAY], [])
    later = time.time() + 3601
    monkeypatch.setattr(time, "time", lambda: later)
    assert requested(deployment.tick()) == [DAY]


def test_the_sensor_says_why_it_does_nothing_and_follows_changes(site, deployment):
    site.write()
    assert requested(deployment.tick()) == [DAY]
    site.build()
    assert deployment.tick().skip_message == "1 day current."
    for jobs in (4, 5):
        site.write(jobs=jobs)
        assert requested(deployment.tick()) == [DAY]
        site.build()


def test_a_bad_day_is_tried_when_its_file_changes_and_at_night(site, deployment):
    site.file().write_text(HEADER + "ruined\n")
    assert requested(deployment.tick()) == [DAY]
    assert not deployment.run().success

    deployment.cursors.clear()
    assert f"Left for later (failed): {DAY}" in deployment.tick().skip_message
    assert requested(deployment.night()) == [DAY]
    site.write()
    assert requested(deployment.tick()) == [DAY]


def test_the_night_takes_missing_and_outdated_days_but_none_under_way(site, deployment):
    for day in DAYS[:4]:
        site.write(day)
    site.build(DAYS[0])
    site.configure("interval = 60")
    site.build(DAYS[1])
    deployment.leave_run(DAYS[2])
    night = deployment.night()
    assert requested(night) == [DAYS[3], DAYS[0]]
    assert [request.tags["vov/reason"] for request in night.run_requests] == ["missing", "settings changed"]


def test_an_unreachable_folder_fails_the_tick(site, deployment):
    site.jobs.rmdir()
    for tick in (deployment.tick, deployment.night):
        assert f"the jobs folder {site.jobs} cannot be read" in tick_failure(tick)


def test_a_run_whose_process_is_gone_frees_its_day_but_its_retry_does_not(site, deployment):
    dead_id = str(uuid.uuid4())
    process = subprocess.Popen([sys.executable, "-c", ""])
    process.wait()
    tags = {key: value.replace(f" {os.getpid()} ", f" {process.pid} ") for key, value in process_tag(dead_id).items()}
    for day in DAYS[:2]:
        site.write(day)
    deployment.leave_run(DAYS[0], run_id=dead_id, tags=tags)
    retry = deployment.leave_run(DAYS[1], tags=tags)

    assert requested(deployment.tick()) == [DAYS[0]]
    assert deployment.instance.get_run_by_id(dead_id).status == dg.DagsterRunStatus.FAILURE
    assert deployment.instance.get_run_by_id(retry.run_id).status == dg.DagsterRunStatus.STARTED


def test_a_new_database_recomputes_nothing_and_learns_of_the_stored_days(site, deployment):
    site.write()
    site.build()
    tick = deployment.tick()
    assert requested(tick) == requested(deployment.night()) == []
    assert (dg.AssetKey("task_events"), str(DAY)) in [(event.asset_key, event.partition) for event in tick.asset_events]

    for event in tick.asset_events:
        deployment.instance.report_runless_asset_event(event)
    assert not deployment.tick().asset_events
