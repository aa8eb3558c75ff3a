"""A day is red in the UI exactly while something is wrong with it."""

import os
import shutil
import time
from datetime import timedelta

import dagster as dg
import pytest

from vov_assets_tests.defs.results import checks, requested
from vov_assets_tests.helpers import DAY, HEADER, job, lines, vov

pytestmark = pytest.mark.slow


@pytest.fixture
def shown(deployment):
    """The states that the UI gives to a day's first and last table."""

    def states(day=DAY):
        keys, days = (dg.AssetKey("jobs"), dg.AssetKey("daily_usage")), deployment.queue.days
        found = [deployment.instance.get_status_by_partition(key, [str(day)], days)[str(day)] for key in keys]
        return {state and state.value for state in found}

    return states


@pytest.mark.parametrize("by", ["hand", "sensor"])
def test_a_junk_file_that_is_deleted_leaves_an_ordinary_gap(site, deployment, shown, by):
    site.configure(f"first_day = {DAY}")
    site.file().write_text(HEADER + "junk\n")
    deployment.follow(deployment.tick())
    assert shown() == {"FAILED"}
    site.file().unlink()
    results = [deployment.run()] if by == "hand" else deployment.follow(deployment.tick())
    assert ([result.success for result in results], shown()) == ([True], {None})
    assert requested(deployment.tick()) == requested(deployment.night()) == []
    assert "failed" not in vov("status", status=1).stdout


@pytest.mark.parametrize(("has_file", "after"), [(True, "MATERIALIZED"), (False, None)])
def test_a_day_that_failed_while_the_folder_was_away_is_tried_again(site, deployment, shown, has_file, after):
    site.configure(f"first_day = {DAY}")
    if has_file:
        site.write()
        deployment.run()
    away = site.jobs.rename(site.root / "away")
    deployment.run()
    away.rename(site.jobs)
    assert shown() == {"FAILED"}
    assert requested(deployment.night()) == [DAY]
    deployment.follow(deployment.tick())
    assert (shown(), requested(deployment.night())) == ({after}, [])


def test_today_is_read_again_as_soon_as_its_file_is_mended(site, deployment, shown):
    today = site.settings.today()
    site.file(today).write_text(HEADER + "junk\n")
    deployment.follow(deployment.tick())
    assert (shown(today), requested(deployment.tick())) == ({"FAILED"}, [])
    site.write(today)
    deployment.follow(deployment.tick())
    assert shown(today) == {"MATERIALIZED"}


def test_a_ruined_file_that_keeps_growing_is_tried_every_five_minutes(site, deployment, monkeypatch):
    today, tries = site.settings.today(), []
    for jobs in range(1, 4):
        site.file(today).write_text(HEADER + "junk\n" * 9 + lines(map(job, range(jobs))))
        tries.append(len(deployment.follow(deployment.tick())))
    later = time.time() + 301
    monkeypatch.setattr(time, "time", lambda: later)
    assert (tries, requested(deployment.tick())) == ([1, 1, 0], [today])


def test_the_wiped_materializations_of_one_asset_come_back(site, deployment):
    site.write()
    deployment.run()
    assert not deployment.tick().asset_events
    deployment.instance.wipe_assets([dg.AssetKey("jobs")])
    assert [(event.asset_key.path, event.partition) for event in deployment.tick().asset_events] == [
        (["jobs"], str(DAY))
    ]


@pytest.mark.parametrize("by", ["sensor", "backfill", "another machine"])
def test_a_junk_file_from_before_the_oldest_day_can_be_deleted(site, deployment, shown, by):
    junk = DAY - timedelta(3)
    site.write()
    site.build()
    site.file(junk).write_text(HEADER + "junk\n")
    deployment.follow(deployment.tick())
    assert shown(junk) == {"FAILED"}
    site.file(junk).unlink()
    if by == "backfill":
        assert "Refreshed" in vov("backfill").stdout
    else:
        assert [result.success for result in deployment.follow(deployment.tick())] == [True]
    if by == "another machine":
        os.environ["DAGSTER_HOME"] = str(site.root / "elsewhere")
    assert (deployment.queue.days.start.date(), shown(junk)) == (junk, {None})
    assert "failed" not in vov("status", status=1).stdout


def test_a_file_that_is_deleted_before_its_run_starts_keeps_its_partition(site, deployment):
    site.write()
    site.write(earlier := DAY - timedelta(1))
    tick = deployment.tick()
    site.file(earlier).unlink()
    assert [result.success for result in deployment.follow(tick)] == [True, True]


def test_a_store_that_an_earlier_release_left_stuck_recovers(site, deployment, shown):
    site.write()
    site.file(junk := DAY - timedelta(3)).write_text(HEADER + "junk\n")
    deployment.follow(deployment.tick())
    site.file(junk).unlink()
    for marks in (site.store / "_state/first-days", site.home / "first-days"):
        shutil.rmtree(marks)
    vov("backfill", "--no-report")
    assert shown(junk) == {None}


def test_a_day_with_no_file_says_so_once_and_a_day_not_yet_built_does_not(site, deployment):
    for days in (0, 2, 3):
        site.write(DAY + timedelta(days))
    events = deployment.tick().asset_events
    assert {(event.partition, event.description) for event in events} == {("2026-03-16", "No jobs file for this day.")}
    assert len({event.asset_key for event in events}) == 7
    for event in events:
        deployment.instance.report_runless_asset_event(event)
    assert not deployment.tick().asset_events


def test_a_day_with_no_file_gives_its_checks_the_severity_of_any_other(site, deployment):
    """The graph would otherwise show another day's warning, such as that of a file with no jobs, in red."""
    site.file().write_text(HEADER)
    idle, gap = (
        {name: check.severity for name, check in checks(deployment.run(day)).items()}
        for day in (DAY, DAY + timedelta(1))
    )
    assert gap == idle
