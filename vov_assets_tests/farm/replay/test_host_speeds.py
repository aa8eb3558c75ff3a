"""Replays on hosts that are not equally fast."""

from dataclasses import replace
from datetime import timedelta

import pytest

from vov_assets_tests.farm.replay.comparing import what_ifs_and_truths
from vov_assets_tests.farm.replay.test_replay import in_turn, replayed
from vov_assets_tests.farm.replay.truth import FARMS
from vov_assets_tests.helpers import DAY, job, rows, vov
from vov_assets_tests.sites import HOUR, ask, describe, in_windows_of, said

pytestmark = pytest.mark.slow

HOSTS = "name,cores,speed,core_hour\nold1,1,1,1\nnew1,1,2,3"
ON_OLD = {"EXEHOST": "old1", "LICENSES": "sim"}
WHAT_IFS = ["sim x0.9", "sim x1.2", "fast -1", "fast +1", "node -1"]


def times(jobs):
    return [(row["start_time"], row["end_time"]) for row in jobs]


@pytest.mark.parametrize("name", ["fast hosts", "fast hosts, listed"])
def test_what_ifs_come_within_15_percent_of_the_truth(tmp_path, name):
    farm = FARMS[name]
    found = what_ifs_and_truths(farm, farm.write(tmp_path), WHAT_IFS)
    truths = {scenario: truth for scenario, (_, truth) in found.items()}
    assert {scenario: row["wait_mean_s"] for scenario, (row, _) in found.items()} == pytest.approx(truths, rel=0.15)


def test_where_a_speed_is_unknown_the_range_holds_the_truth_and_a_note_says_so(tmp_path):
    farm = replace(FARMS["fast hosts, no like jobs"], days=4)
    found = what_ifs_and_truths(farm, config := farm.write(tmp_path), WHAT_IFS)
    assert [
        name for name, (r, truth) in found.items() if not r["wait_mean_low_s"] < truth < r["wait_mean_high_s"]
    ] == []
    assert not found["fast -1"][0]["reliable"]
    assert "type node is unknown" in said("simulate", "--config", config, "--hosts", "fast=-1")


def test_a_faster_host_gives_its_token_back_sooner(site):
    describe(site, HOSTS, "sim,1")
    site.write(jobs=in_turn(4, **ON_OLD))
    arguments = "simulate", site.jobs, "--hosts", "old=0", "--hosts", "new=+1", "--combine"
    _, as_it_is, faster = ask(*arguments)
    assert (as_it_is["wait_mean_s"], faster["wait_mean_s"]) == (5400, 2700)
    assert (faster["utilization"], faster["extra_cost"]) == (pytest.approx(2 / 48), 48)
    assert "Run times follow the speed of the hosts: old 1, new 2." in said(*arguments)


def test_an_added_host_is_as_fast_as_its_type_and_the_run_folder_has_the_new_times(site, tmp_path):
    describe(site, HOSTS, "sim,1")
    site.write(jobs=in_turn(2, CPUTIME=HOUR, **ON_OLD))
    changes = "--hosts", "old=0", "--hosts", "new=+1", "--tokens", "sim=2", "--combine"
    ask("simulate", site.jobs, *changes, "--out", tmp_path / "out")
    (folder,) = (tmp_path / "out").glob("sim*")
    vov("check", folder)
    found = rows(folder / "jobs.parquet")
    assert {row["exec_host"] for row in found} == {"new1", "new1+1"}
    assert {((row["end_time"] - row["start_time"]).seconds, row["cpu_seconds"]) for row in found} == {(1800, 1800)}


@pytest.mark.parametrize("batch", [1, 1000])
def test_a_rerun_keeps_its_pause_after_an_attempt_that_ends_sooner(site, tmp_path, batch):
    describe(site, HOSTS, "sim,1")
    first, again = (
        job(1, 0, HOUR, wait=0, STATUS="Failed", **ON_OLD),
        job(1, HOUR + 60, 2 * HOUR + 60, wait=0, **ON_OLD),
    )
    site.write(jobs=[first, again])
    with in_windows_of(batch):
        assert times(replayed(site, tmp_path, "--hosts", "old=0")) == [(0, 1800), (1860, 3660)]


def test_a_job_that_is_carried_from_day_to_day_is_slowed_only_once(site, tmp_path):
    later = DAY + timedelta(1)
    describe(site, HOSTS, f"name,tokens,from,until\nsim,1,,{DAY}\nsim,2,{later},")
    site.write(jobs=[job(1, 0, 20 * HOUR, wait=0, EXEHOST="new1", LICENSES="sim")])
    site.write(later, [job(2, 0, 60, day=later, wait=0, EXEHOST="new1")])
    site.write(later + timedelta(1), [])
    site.write(later + timedelta(2), [])
    assert times(replayed(site, tmp_path, "--hosts", "new=0")) == [(0, 40 * HOUR), (40 * HOUR, 40 * HOUR + 120)]


@pytest.mark.parametrize("fields", [{"JOBCLASS": "interactive"}, {"STATUS": "Killed"}])
def test_a_job_that_somebody_ended_takes_as_long_on_any_host(site, tmp_path, fields):
    describe(site, HOSTS, "sim,1")
    site.write(jobs=in_turn(1, **ON_OLD, **fields))
    assert times(replayed(site, tmp_path, "--hosts", "old=0")) == [(0, HOUR)]


def test_a_plan_buys_a_fast_host_to_save_a_token(site):
    """Two tokens on old hosts give a mean wait of an hour, and one token on the new host 75 minutes."""
    describe(site, HOSTS, "sim,1,10")
    site.write(jobs=in_turn(6, **ON_OLD))
    planned = {row["name"]: row["recommended"] for row in ask("plan", site.jobs, "--target", "mean=80m")}
    assert planned == {"sim": 1, "new": 1, "old": 0}


def test_a_plan_says_when_it_moves_work_to_hosts_of_unknown_speed(site):
    describe(site, "name,cores,core_hour\nold1,1,3\nnew1,1,1", "sim,1,10")
    site.write(jobs=in_turn(6, **ON_OLD))
    assert "type new is unknown" in said("plan", site.jobs, "--target", "mean=3h")
