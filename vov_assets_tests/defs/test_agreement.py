"""A day is red in the UI exactly while something is wrong with it."""

import time

import dagster as dg
import pytest

from vov_assets_tests.defs.results import requested
from vov_assets_tests.helpers import DAY, HEADER, job, lines, vov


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
