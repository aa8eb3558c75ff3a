"""Advice on memory and cores must never kill a job."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vov_assets_tests.answers.advice.jobs import CRASHED, KILLED, advice, alike, using
from vov_assets_tests.helpers import rows, write_jobs
from vov_assets_tests.sites import HOUR, ask, describe, in_windows_of, said


def memory(site, jobs, *options):
    return advice(site, jobs, *options, kind="memory")


def sizes(found):
    return sorted((row["current"], row["recommended"]) for row in found)


def test_too_much_memory_is_cut_to_above_every_peak_and_priced(site):
    describe(site, toml="[[prices]]\nram_gb_hour = 0.5")
    (found,) = advice(site, using(195, 1000) + using(4, 3000) + using(1, 5000))
    assert (found["kind"], found["class"], found["current"], found["user"]) == ("memory", "work", 32_768, None)
    assert 5000 < found["recommended"] < 6000
    assert found["worth_hours"] == 200 * (32_768 - found["recommended"]) / 1024 == 2 * found["worth"]
    assert "200 measured jobs" in found["evidence"]


def test_too_little_memory_is_raised_to_serve_99_in_100(site):
    (found,) = advice(site, [line for peak in range(2000, 6000, 20) for line in using(1, peak, 4096, JOBCLASS="")])
    assert (found["class"], found["tool"], found["worth"]) == ("sim", "sim", None)
    assert 5980 < found["recommended"] < 8000


@pytest.mark.parametrize(
    "jobs",
    [
        pytest.param(using(999, 1000) + using(1, 31_000), id="rare jobs need it all"),
        pytest.param(using(999, 1000) + using(1, 29_000, **CRASHED), id="a job that failed needed it all"),
        pytest.param(using(49, 1000), id="too few"),
        pytest.param(using(40, 1000) + using(200, 0), id="too few sampled"),
        pytest.param(using(60, 1000) + using(900, ""), id="mostly unmeasured"),
        pytest.param(using(200, 25_000), id="about right"),
        pytest.param(using(90, 1000) + using(10, "", seconds=20 * HOUR), id="the long ones are unmeasured"),
        pytest.param(using(60, 300) + using(200, 300, seconds=120, **CRASHED), id="most crashed"),
        pytest.param(using(200, 300, STATUS="Withdrawn"), id="all were stopped early"),
        pytest.param(using(90, 1000) + using(10, 2000, **KILLED), id="killed between two samples"),
        pytest.param(using(90, 1000) + using(10, "", **KILLED), id="killed and never measured"),
        pytest.param(using(200, 1000, DP=1), id="only the main host is measured"),
        pytest.param(using(95, 32_500) + using(5, 32_500, **CRASHED), id="a close fit, with everyday failures"),
    ],
)
def test_memory_that_is_needed_or_not_known_is_left_alone(site, jobs):
    assert memory(site, jobs) == []


def test_each_size_of_a_class_is_judged_by_its_own_jobs(site):
    jobs = using(60, 400, 4096) + using(60, 10_000, 65_536) + using(40, "", 262_144) + using(60, 1500, 1000)
    assert sizes(memory(site, jobs)) == [(1000, 1920), (4096, 512), (65_536, 13_312)]
    assert "cannot be judged as a whole, in class work" in said("advise", site.jobs)


@pytest.mark.parametrize(
    ("other", "key", "named"), [({"TOOL": "big"}, "tool", "sim"), ({"USER": "bob"}, "user", "ann")]
)
@pytest.mark.parametrize("fate", [{"peak": ""}, {"peak": 300, "seconds": 120} | CRASHED, {"peak": 31_000}])
def test_a_cut_is_only_for_the_tool_or_user_whose_jobs_show_it(site, other, key, named, fate):
    (found,) = memory(site, using(100, 1000) + using(10, **fate, **other))
    assert (found[key], found["recommended"], found["worth_hours"]) == (named, 1280, 100 * 31_488 / 1024)
    assert "It covers 100 jobs" in found["evidence"]


def test_a_few_jobs_whose_like_was_never_measured_are_named_and_spared(site):
    (found,) = memory(
        site,
        using(100, 1000) + using(100, 1000, USER="bob") + using(2, "", USER="cy") + using(1, 200, USER="di", **CRASHED),
    )
    assert (found["user"], found["worth_hours"]) == (None, 201 * 31_488 / 1024)
    assert found["action"].endswith("Leave those of cy with tool sim as they are.")


@pytest.mark.parametrize(
    ("survivors", "victims"),
    [
        (using(60, 500, 4096), using(5, 3900, 4096, **KILLED)),
        (using(60, 3000, 4096), using(40, 4096, 4096, STATUS="Failed", EXIT="")),
        (using(60, 3000, 4096), using(40, 4100, 4096, STATUS="Killed", EXIT=-9)),
        ([], using(4, 4096, 4096, **KILLED)),
    ],
    ids=["the rest are small", "no exit code", "another status", "none survives"],
)
def test_jobs_that_die_at_their_request_get_more(site, survivors, victims):
    (found,) = memory(site, survivors + victims)
    assert (found["recommended"], found["worth_hours"]) == (8192, len(victims))


def test_a_request_that_jobs_outgrow_and_live_did_not_kill_the_others(site):
    (found,) = memory(site, using(95, 5000, 4096) + using(5, 5000, 4096, **KILLED))
    assert found["recommended"] == 6272


def test_one_users_overrun_does_not_raise_the_requests_of_the_rest(site):
    (found,) = memory(site, using(200, 3500, 4096) + using(60, 8000, 4096, USER="bob"))
    assert (found["user"], found["recommended"]) == ("bob", 10_240)


@pytest.mark.parametrize(
    ("jobs", "recommended"),
    [(using(60, 60_000), 65_536), (using(60, 70_000), None), (using(9, 65_536, 65_536, **KILLED), None)],
)
def test_no_request_is_raised_beyond_the_largest_host(site, jobs, recommended):
    describe(site, "node1,100,,65536")
    (found,) = memory(site, jobs)
    assert found["recommended"] == recommended
    assert ("No listed host is that large" in found["evidence"]) == (recommended is None)


def test_the_margin_and_exempt_classes_are_settings(site):
    jobs = using(60, 1024) + using(60, 1024, JOBCLASS="Signoff_a") + using(60, 1024, JOBCLASS="", TOOL="drc")
    describe(site, toml='[advice]\nmargin_percent = 100\nexempt_classes = ["signoff*", "drc"]')
    assert [(row["class"], row["recommended"]) for row in advice(site, jobs)] == [("work", 2048)]
    assert "these classes are not judged: signoff*, drc" in said("advise", site.jobs)
    describe(site, toml="[advice]\nmargin = 100")
    assert "margin_percent" in said("advise", site.jobs, status=2)


def test_advice_on_chosen_jobs_says_so_and_a_status_cannot_hide_the_dead(site):
    jobs = using(60, 1000) + using(20, 32_768, PROJECT="big", **KILLED)
    assert "the chosen jobs" in memory(site, jobs, "--where", "project=chip")[0]["action"]
    assert advice(site, jobs, "--where", "status=Done") == []
    assert "chosen by their status" in said("advise", site.jobs, "--where", "status=Done")


@pytest.mark.parametrize(
    ("asked", "busy", "recommended"),
    [(8, [1.5] * 99, [2]), (1, [3.9] * 99, [4]), (8, [1] * 98 + [7.5], []), (8, [0] * 99, [])],
)
def test_cores_follow_what_is_kept_busy(site, asked, busy, recommended):
    jobs = [line for cores in busy for line in alike(1, RESOURCES=f"CORES/{asked}", CPUTIME=cores * HOUR)]
    assert [(row["kind"], row["recommended"]) for row in advice(site, jobs)] == [("cores", n) for n in recommended]


def test_one_users_idle_cores_do_not_hide_in_a_busy_class(site):
    jobs = alike(200, RESOURCES="CORES/8", CPUTIME=7 * HOUR) + alike(60, RESOURCES="CORES/8", CPUTIME=3000, USER="bob")
    jobs += alike(60, 120, RESOURCES="CORES/8", CPUTIME=5, USER="cy", **CRASHED)
    (found,) = advice(site, jobs, kind="cores")
    assert (found["user"], found["recommended"], found["worth_hours"]) == ("bob", 2, 60 * 6)
    with in_windows_of(50):
        assert advice(site, jobs, kind="cores") == [found]


def test_the_advised_replay_changes_only_covered_jobs_and_all_still_run(site, tmp_path):
    describe(site, "name,cores,ram_mb,gpus\ngpu1,4,16384,4\nbig1,64,262144,0")
    jobs = alike(60, RESOURCES="GPUS/1 RAM/8192", MAXRAM=15_000, CPUTIME=6 * HOUR, EXEHOST="gpu1", JOBCLASS="gpu")
    jobs += using(60, 1000, EXEHOST="big1") + using(10, "", EXEHOST="big1", USER="bob")
    assert sizes(memory(site, jobs)) == [(8192, 19_456), (32_768, 1280)]
    *_, advised = ask("simulate", site.jobs, "--advised", "--out", tmp_path / "out")
    assert (advised["jobs"], advised["never_ran"]) == (130, 0)
    replayed = rows(tmp_path / "out/advised-requests/jobs.parquet")
    asked = {(row["job_class"], row["user_name"], row["cores"], row["requested_ram_mb"]) for row in replayed}
    assert asked == {("gpu", "ann", 4, 16_384), ("work", "ann", 1, 1280), ("work", "bob", 1, 32_768)}


batches = st.tuples(
    st.sampled_from([1, 30, 70]),
    st.sampled_from([0.02, 0.2, 0.5, 0.99, 1.5]),
    st.sampled_from([3000, 4096, 32_768]),
    st.sampled_from(["ann", "bob"]),
    st.sampled_from([{}, {}, CRASHED, KILLED]),
)


@settings(max_examples=15)
@given(st.lists(batches, min_size=1, max_size=5))
def test_no_cut_goes_below_the_peak_of_a_job_that_it_is_for(tmp_path_factory, drawn):
    jobs = [line for n, share, of, user, end in drawn for line in using(n, int(share * of), of, USER=user, **end)]
    path = write_jobs(tmp_path_factory.mktemp("jobs") / "2026.03.15", jobs)
    for found in ask("advise", path):
        if found["action"].startswith("Ask for at most"):
            peaks = [
                share * of
                for _, share, of, user, _ in drawn
                if found["user"] in (None, user) and (of > 4096) == (found["current"] > 4096)
            ]
            assert found["recommended"] > max(peaks)
