"""Failed work, and interactive jobs that were left open."""

import pytest

from vov_assets_tests.answers.advice.jobs import CRASHED, KILLED, advice, alike, using
from vov_assets_tests.sites import HOUR, describe, said


def varied(jobs, **fields):
    """Jobs of one to three hours."""
    return [line for n in range(jobs) for line in alike(1, HOUR + n * 7200 // jobs, **fields)]


def hours(jobs):
    return pytest.approx(sum(line["ENDTIME"] - line["STARTTIME"] for line in jobs) / HOUR)


def blamed(found):
    return [(row["user"], row["tool"]) for row in found]


def test_a_users_failures_are_priced_with_their_tokens(site):
    describe(site, None, "sim,100,3", "[[prices]]\ncore_hour = 1")
    failed = varied(20, USER="bob", LICENSES="sim", **CRASHED)
    (found,) = advice(site, varied(200) + varied(10, **CRASHED) + failed, kind="failures")
    assert (found["user"], found["tool"], found["worth_hours"]) == ("bob", "sim", hours(failed))
    assert found["worth"] == pytest.approx(4 * found["worth_hours"])


def test_a_tool_that_fails_for_everybody_blames_no_user(site):
    failed = [line for user in ("ann", "bob", "cy") for line in varied(10, USER=user, TOOL="drc", **CRASHED)]
    assert blamed(advice(site, varied(200) + failed)) == [(None, "drc")]


def test_one_tool_of_a_busy_user_is_found(site):
    jobs = varied(200) + varied(10, TOOL="drc", **CRASHED) + varied(50, USER="bob", TOOL="drc")
    assert blamed(advice(site, jobs)) == [("ann", "drc")]


def test_failures_that_nobody_has_most_of_are_still_found(site):
    jobs = [line for n in range(150) for end in ({}, CRASHED) for line in alike(1, USER=f"u{n}", TOOL=f"t{n}", **end)]
    (found,) = advice(site, jobs)
    assert (found["user"], found["tool"], found["worth_hours"]) == (None, None, 150)


def test_jobs_that_fail_at_a_time_limit_are_one_finding_and_count_once(site):
    at_limits = alike(6, 8 * HOUR + 3, USER="bob", **CRASHED) + alike(5, 12 * HOUR + 20, USER="cy", **CRASHED)
    (found,) = advice(site, varied(200) + at_limits)
    assert (found["user"], found["worth_hours"]) == (None, hours(at_limits))
    assert "5 after 12 h, 6 after 8 h" in found["evidence"]


def test_everyday_failures_and_those_for_memory_are_no_failed_work(site):
    assert advice(site, varied(200) + varied(20, **CRASHED)) == []
    assert [row["kind"] for row in advice(site, using(50, 32_768, **KILLED))] == ["memory"]


def sessions(**fields):
    """Five that were forgotten, and some that were short, at work, or not measured."""
    jobs = alike(5, 14 * HOUR, CPUTIME=0, **fields) + alike(20, 3 * HOUR, CPUTIME=10, **fields)
    return jobs + alike(5, 14 * HOUR, CPUTIME=2 * HOUR, **fields) + alike(5, 14 * HOUR, **fields)


@pytest.mark.parametrize("fields", [{"JOBCLASS": "Interactive"}, {"TOOL": "xterm"}])
def test_interactive_jobs_count_as_idle_after_their_first_hours(site, fields):
    describe(site, None, "view,35,2", "[[prices]]\ncore_hour = 1")
    (found,) = advice(site, sessions(LICENSES="view", **fields))
    assert (found["kind"], found["worth_hours"], found["worth"]) == ("interactive", 50, 150)
    assert "5 of 35 jobs" in found["evidence"]


def test_which_jobs_are_interactive_and_how_long_they_may_idle_are_settings(site):
    assert advice(site, sessions(TOOL="verdi")) == []
    assert "Idle interactive jobs are not judged" in said("advise", site.jobs)
    describe(site, toml='[advice]\ninteractive = "verdi"\nidle_hours = 12')
    assert [row["worth_hours"] for row in advice(site, sessions(TOOL="verdi"))] == [10]


def test_no_cpu_time_at_all_is_not_taken_for_idleness(site):
    assert advice(site, alike(20, 14 * HOUR, CPUTIME=0, JOBCLASS="interactive")) == []
    assert "their use is not measured" in said("advise", site.jobs)
