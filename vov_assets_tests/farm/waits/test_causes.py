"""Why jobs waited, against a reference that judges one second at a time."""

from collections import Counter, defaultdict
from datetime import timedelta
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vov_assets.farm.waits import thresholds
from vov_assets.farm.waits.blame import CAUSES
from vov_assets_tests.helpers import DAY, HEADER, T0, job, lines, parse, report, vov
from vov_assets_tests.reference import attempts_of
from vov_assets_tests.sites import DAY_SECONDS, HOUR, ask, describe, in_windows_of, said

NEXT, MIDNIGHT = DAY + timedelta(1), T0 + DAY_SECONDS
HOST_LIST = f"name,cores,ram_mb,queue,from\na,4,4000,one,\nb,2,,,\nc,4,8000,two,{NEXT}"
LICENSE_LIST = f"name,tokens,from,until\nsim,3,,{DAY}\nsim,2,{NEXT},\ndc,2,,"


@st.composite
def attempts(draw):
    """Within a minute of the midnight at which the farm changes."""
    start = MIDNIGHT + draw(st.integers(-30, 30))
    needs = ["CORES/1", "CORES/2 RAM/1000", "CORES/2 RAM/3500", "CORES/3 RAM/6000", "CORES/4", "CORES/3 RAM/999"]
    tokens = ["", "License:sim#1", "License:sim#2", "License:sim#1 License:dc#2", "License:dc#1 License:free#9"]
    return {
        "ID": draw(st.integers(1, 12)),
        "USER": draw(st.sampled_from(["ann", "bob"])),
        "SUBMITTIME": start - draw(st.integers(0, 40)),
        "STARTTIME": start * (draw(st.integers(0, 6)) > 0),
        "ENDTIME": start + draw(st.integers(0, 40)),
        "EXEHOST": draw(st.sampled_from("aabbcz")),
        "DPHOSTS": draw(st.sampled_from(["", "", "", "a b", "b b c"])),
        "RESOURCES": f"{draw(st.sampled_from(needs))} {draw(st.sampled_from(tokens))}",
    }


def judged_seconds(by_queue):
    """Each second of each wait: the attempt, the time, the cause, and the licences that were short."""
    everyone = [a for attempts in by_queue.values() for a in attempts]
    for queue, own in by_queue.items():
        for attempt, time in ((a, time) for a in own for time in range(a.start - a.wait, a.start)):
            tokens = {"sim": 3 if time < MIDNIGHT else 2, "dc": 2}
            hosts = {"b": [2, 10**9]} | (
                {"a": [4, 4000]} if queue == "one" else {"c": [4, 8000]} if time >= MIDNIGHT else {}
            )
            for other in (a for a in everyone if a.start <= time < a.end):
                tokens = {name: free - dict(other.license_counts or []).get(name, 0) for name, free in tokens.items()}
                slots = other.dp_hosts or [other.host]
                for resource, amount in enumerate((other.cores, other.requested_ram_mb or 0)):
                    for slot, name in ((slot, name) for slot, name in enumerate(slots) if name in hosts):
                        hosts[name][resource] -= amount // len(slots) + (slot < amount % len(slots))
            short = [name for name, amount in attempt.license_counts or [] if tokens.get(name, amount) < amount]
            if attempt.dp_hosts:
                has_cores = has_room = sum(max(cores, 0) for cores, _ in hosts.values()) >= attempt.cores
            else:
                memory = [max(ram, 0) for cores, ram in hosts.values() if cores >= attempt.cores]
                has_cores, has_room = bool(memory), any(ram >= (attempt.requested_ram_mb or 0) for ram in memory)
            lacking = "other" if has_room else "memory" if has_cores else "cores"
            yield queue, attempt, time, ("license" if has_room else "several") if short else lacking, short


queues = st.lists(attempts(), min_size=1, max_size=14, unique_by=lambda a: (a["ID"], a["STARTTIME"], a["ENDTIME"]))


@pytest.mark.slow
@given(one=queues, two=queues, batch=st.sampled_from([2, 1000]))
def test_causes_match_the_reference(tmp_path_factory, one, two, batch):
    """A second with room is `other`, unless another job waited then too, for which the room may have been."""
    folder, by_queue = tmp_path_factory.mktemp("causes"), {}
    for name, jobs in (("one", [*one, job(90, 0, 1, wait=0)]), ("two", [*two, job(91, 9, 10, day=NEXT, wait=0)])):
        (folder / name).mkdir()
        by_queue[name] = attempts_of(parse(folder / name, HEADER + lines(line | {"JOBNAME": name} for line in jobs))[0])
    (folder / "hosts").write_text(HOST_LIST)
    (folder / "licenses").write_text(LICENSE_LIST)
    (folder / "toml").write_text('host_list = "hosts"\nlicense_list = "licenses"')
    sources = (folder / "one/file", folder / "two/file", "--config", folder / "toml")

    seconds = list(judged_seconds(by_queue))
    waiting = Counter(time for _, _, time, _, _ in seconds)
    by_day, by_attempt, caused = defaultdict(Counter), defaultdict(Counter), Counter()
    for queue, attempt, time, cause, short in seconds:
        cause = "open" if cause == "other" and waiting[time] > 1 else cause
        by_attempt[queue, attempt.job_id][cause] += 1
        by_day[str(DAY if time < MIDNIGHT else NEXT)][cause] += attempt.user_name == "ann"
        caused.update({"license": short, "open": ["open"]}.get(cause, []))

    def assert_agrees(found, expected):
        assert sum(found.values()) == expected.total()
        assert all(expected[cause] <= found[cause] <= expected[cause] + expected["open"] for cause in CAUSES)

    with in_windows_of(batch):
        for row in report(*sources, "--where", "user=ann"):
            assert_agrees({cause: round(row[f"wait_{cause}_hours"] * HOUR) for cause in CAUSES}, by_day[row["day"]])
        for row in (row for row in report(*sources, "--by", "license") if row["tokens_owned"]):
            least = caused[row["license"]]
            assert least <= round(row["wait_caused_hours"] * HOUR) <= least + caused["open"]
        found = defaultdict(Counter)
        for row in ask("jobs", *sources):
            found[row["queue"], row["job_id"]].update({cause: row[f"wait_{cause}_s"] for cause in CAUSES})
    for key in found.keys() | by_attempt.keys():
        assert_agrees(found[key], by_attempt[key])


def cause_hours(site, *options):
    (row,) = report(site.jobs, "--by", "queue", *options)
    return {cause: row[f"wait_{cause}_hours"] for cause in (*CAUSES, "limit") if row[f"wait_{cause}_hours"]}


@pytest.mark.parametrize(
    ("hosts", "licenses", "asked", "cause"),
    [
        ("node1,99", "sim,2", "License:sim", "license"),
        ("node1,2", None, "CORES/1", "cores"),
        ("node1,99,,2000 MB", None, "RAM/1000", "memory"),
    ],
)
def test_room_for_two_explains_two_waiting_jobs(site, hosts, licenses, asked, cause):
    """All ten wait for an hour in which nothing runs, and then run two at a time, for a quarter of an hour each."""
    describe(site, hosts, licenses)
    starts = [HOUR + n // 2 * 900 for n in range(10)]
    site.write(jobs=[job(n, start, start + 900, wait=start, RESOURCES=asked) for n, start in enumerate(starts)])
    assert cause_hours(site) == {cause: 8 + 5, "other": 2}


def test_a_token_that_is_free_between_two_dispatches_does_not_clear_the_queue(site):
    describe(site, None, "sim,1")
    site.write(jobs=[job(n, n * 60, n * 60 + 20 + n % 17, wait=n * 60, LICENSES="sim") for n in range(500)])
    assert cause_hours(site)["license"] > 0.99 * sum(range(500)) / 60


def test_a_host_that_the_job_cannot_use_has_no_room_and_nor_has_one_with_no_gpu_free(site):
    describe(site, "name,cores,gpus,resources\nnode1,8,0,rhel7\nnode2,1,0,rhel8\ngpu1,8,1,rhel7")
    for asked, host in (("rhel8", "node2"), ("!rhel7", "node2"), ("GPUS/1", "gpu1")):
        site.write(
            jobs=[job(n, n * HOUR, (n + 1) * HOUR, wait=n * HOUR, RESOURCES=asked, EXEHOST=host) for n in (0, 1)]
        )
        assert cause_hours(site) == {"cores": 1}


def test_waiting_at_a_limit_is_a_part_of_other(site):
    describe(site, "node1,64", "sim,50")
    limited = [job(n, n // 3 * 600, n // 3 * 600 + 600, wait=n // 3 * 600, LICENSES="sim") for n in range(60)]
    site.write(jobs=[*limited, job(99, 0, 9 * HOUR, wait=0, USER="bob", LICENSES="sim")])
    assert cause_hours(site) == {"other": 95, "limit": 95}


def test_a_deep_backlog_is_judged_in_parts_that_add_up_alike_under_every_key(site):
    describe(site, "node1,3", "sim,2")
    starts = [n * 100 + n % 7 for n in range(90)]
    asked = ["License:sim#2", "CORES/3", "CORES/1"]
    site.write(jobs=[job(n, t, t + 95, wait=t, RESOURCES=asked[n % 3]) for n, t in enumerate(starts)])
    exact = cause_hours(site)
    with patch.object(thresholds, "MOST_MOMENTS", 1000):
        in_parts, by_hour = cause_hours(site), report(site.jobs, "--by", "hour")
    assert in_parts != exact
    assert in_parts == pytest.approx(exact, abs=0.1 * sum(exact.values()))
    assert {cause: sum(row[f"wait_{cause}_hours"] for row in by_hour) for cause in in_parts} == pytest.approx(in_parts)


@pytest.fixture
def waited(site):
    """Job 2 waits two hours over midnight for the token, then one more for no reason, fails, and is rerun."""
    describe(site, "node1,8", "sim,1")
    site.write(DAY, [job(9, 0, 1, wait=0)])
    site.write(
        NEXT,
        [
            job(1, -5 * HOUR, HOUR, day=NEXT, LICENSES="sim", JOBNAME="long_run"),
            job(
                2, 2 * HOUR, 3 * HOUR, day=NEXT, wait=3 * HOUR, USER="bob", LICENSES="sim", STATUS="Failed", MAXRAM=900
            ),
            job(2, 3 * HOUR + 5, 4 * HOUR, day=NEXT, wait=4 * HOUR + 5, USER="bob", LICENSES="sim"),
            job(3, None, HOUR, day=NEXT, wait=600, RESOURCES="CORES/9"),
        ],
    )
    return site.jobs


def test_waiting_counts_when_it_passes_and_for_jobs_that_never_started(waited):
    seconds = [[round(row[f"wait_{cause}_hours"] * HOUR) for cause in CAUSES] for row in report(waited)]
    assert seconds == [[HOUR, 0, 0, 0, 10], [HOUR, 600, 0, 0, HOUR + 5]]


def test_causes_are_unknown_without_a_list_and_say_what_they_rest_on(site, waited):
    describe(site, None, "sim,1")
    assert "inferred from finished jobs" in said("report", waited, "--format", "csv")
    assert "With no host list" in said("report", waited, "--format", "csv")
    describe(site)
    assert {row[f"wait_{cause}_hours"] for row in report(waited) for cause in CAUSES} == {None}
    assert {row["wait_other_s"] for row in ask("jobs", waited)} == {None}


def test_a_job_is_found_with_each_attempt_and_its_whole_wait(waited):
    first, rerun = ask("jobs", waited, "--id", 2, "--from", NEXT)
    assert (first["wait_s"], first["wait_license_s"], first["wait_other_s"]) == (3 * HOUR, 2 * HOUR, HOUR)
    assert (first["queued"], first["max_ram_mb"], first["licenses"]) == ("2026-03-15T23:00:00+00:00", 900, "sim#1")
    assert (rerun["wait_s"], rerun["max_ram_mb"]) == (5, None)
    assert "Wait, licences  2 h" in vov("jobs", waited, "--id", 2).stdout
    assert "licences 67%, other 33%" in vov("jobs", waited).stdout


def test_jobs_by_name_user_or_size(waited):
    def ids(*options):
        return [row["job_id"] for row in ask("jobs", waited, *options)]

    assert (ids("--top", 2), ids("--sort", "run_s", "--top", 1)) == ([2, 3], [1])
    assert (ids("--name", "LONG*"), ids("--name", "job_"), ids("--user", "bob")) == ([1], [], [2, 2])
    (never,) = ask("jobs", waited, "--id", 3)
    assert (never["start"], never["host"], never["run_s"], never["wait_cores_s"]) == (None, None, None, 600)
    assert "no job with the ID 77 ran or ended from 2026-03-15" in said("jobs", waited, "--id", 77, status=1)
    assert "--sort takes one of" in said("jobs", waited, "--sort", "size", status=2)
