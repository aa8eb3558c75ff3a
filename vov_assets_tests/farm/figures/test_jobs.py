"""Long lists of attempts, and the summary of a set of jobs."""

from datetime import timedelta

import pytest

from vov_assets.answers.jobs import attempts
from vov_assets.utils import sorting
from vov_assets_tests.helpers import DAY, job, vov
from vov_assets_tests.sites import HOUR, ask, describe, in_windows_of, said

NEXT = DAY + timedelta(1)
REGRESSION = ("--name", "reg_*", "--summary")


@pytest.mark.parametrize("options", [(), ("--top", 25), ("--sort", "cpu_efficiency"), ("--sort", "job_id")])
@pytest.mark.parametrize("style", ["csv", "json"])
def test_a_list_is_the_same_in_small_batches_and_frames(site, monkeypatch, options, style):
    describe(site, "node1,4")
    site.write(jobs=[job(n, 100 * n, 100 * n + 250, wait=n * 37 % 50, CPUTIME=n % 7 or "") for n in range(1, 61)])
    at_once = vov("jobs", site.jobs, *options, "--format", style).stdout
    monkeypatch.setattr(attempts, "_ROWS_PER_FRAME", 4)
    monkeypatch.setattr(sorting, "_ROWS_PER_CHUNK", 3)
    with in_windows_of(7):
        assert vov("jobs", site.jobs, *options, "--format", style).stdout == at_once
    assert at_once.count("node1") == (25 if "--top" in options else 60)


@pytest.fixture
def night(site):
    """Bob holds the only token until 23:00. The regression is submitted at 20:00, and its last job runs until 06:00."""
    describe(site, "node1,8", "sim,1")
    mine = {"USER": "ann", "LICENSES": "sim"}
    site.write(DAY, [job(1, 19 * HOUR, 23 * HOUR, wait=0, USER="bob", LICENSES="sim")])
    site.write(
        NEXT,
        [
            job(2, -HOUR, HOUR, day=NEXT, wait=3 * HOUR, JOBNAME="reg_a", STATUS="Failed", **mine),
            job(3, HOUR, 6 * HOUR, day=NEXT, wait=5 * HOUR, JOBNAME="reg_b", **mine),
            job(4, 2 * HOUR, 3 * HOUR, day=NEXT, wait=0, JOBNAME="reg_c"),
            job(5, 20 * HOUR, 21 * HOUR, day=NEXT, wait=0, JOBNAME="reg_a", **mine),
        ],
    )
    return site.jobs


@pytest.mark.parametrize("batch", [1, 1000])
def test_a_night_is_summed_up_whole(night, batch):
    with in_windows_of(batch):
        (row,) = ask("jobs", night, *REGRESSION, "--from", DAY, "--to", DAY)
    assert {name: value for name, value in row.items() if value} == {
        "first_queued": f"{DAY}T20:00:00+00:00",
        "last_queued": f"{NEXT}T02:00:00+00:00",
        "last_start": f"{NEXT}T02:00:00+00:00",
        "last_end": f"{NEXT}T06:00:00+00:00",
        "span_s": 10 * HOUR,
        "jobs": 3,
        "failed_jobs": 1,
        "wait_hours": 8,
        "wait_license_hours": 8,
        "waited_for": "sim",
        "held_by": "bob 60%, these jobs themselves 40%",
        "last_job_id": 3,
        "last_job_name": "reg_b",
        "last_job_wait_s": 5 * HOUR,
        "last_job_run_s": 5 * HOUR,
        "last_job_alone_s": 3 * HOUR,
    }


def test_each_night_has_a_row_and_the_latest_is_told_in_words(night):
    assert [row["jobs"] for row in ask("jobs", night, *REGRESSION)] == [1, 3]
    assert "None of them waited" in vov("jobs", night, *REGRESSION).stdout
    text = vov("jobs", night, *REGRESSION, "--to", DAY).stdout
    assert "100% for the licence sim, held meanwhile by bob 60%" in text
    assert "Job 3 (reg_b) ended last, 3 h after all others." in text
    assert "no such job" in said("jobs", night, "--name", "nothing", "--summary")


def test_a_wait_for_cores_names_who_held_them(site):
    describe(site, "node1,4")
    site.write(
        jobs=[
            job(1, 0, HOUR, wait=0, USER="bob", RESOURCES="CORES/3"),
            job(2, 0, HOUR, wait=0, USER="cy"),
            job(3, HOUR, 2 * HOUR, wait=HOUR),
        ]
    )
    (row,) = ask("jobs", site.jobs, "--user", "ann", "--summary")
    assert (row["waited_for"], row["held_by"]) == ("cores", "bob 75%, cy 25%")
    describe(site)
    assert ask("jobs", site.jobs, "--user", "ann", "--summary")[0]["wait_cores_hours"] is None
