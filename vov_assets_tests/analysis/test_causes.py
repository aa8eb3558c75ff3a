"""Why jobs waited, against a reference that judges one second at a time."""

from collections import Counter, defaultdict
from datetime import timedelta
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vov_assets.analysis import causes
from vov_assets.analysis.causes import CAUSES
from vov_assets_tests.helpers import DAY, HEADER, T0, job, lines, parse, report, vov
from vov_assets_tests.reference import attempts_of
from vov_assets_tests.sites import DAY_SECONDS, HOUR, ask, describe, in_batches_of, said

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


@given(one=queues, two=queues, batch=st.sampled_from([2, 1000]), steps=st.sampled_from([5, 10**6]))
def test_causes_match_the_reference(tmp_path_factory, one, two, batch, steps):
    folder, by_queue = tmp_path_factory.mktemp("causes"), {}
    for name, jobs in (("one", [*one, job(90, 0, 1, wait=0)]), ("two", [*two, job(91, 9, 10, day=NEXT, wait=0)])):
        (folder / name).mkdir()
        by_queue[name] = attempts_of(parse(folder / name, HEADER + lines(line | {"JOBNAME": name} for line in jobs))[0])
    (folder / "hosts").write_text(HOST_LIST)
    (folder / "licenses").write_text(LICENSE_LIST)
    (folder / "toml").write_text('host_list = "hosts"\nlicense_list = "licenses"')
    sources = (folder / "one/file", folder / "two/file", "--config", folder / "toml")

    by_day, by_attempt, caused = defaultdict(Counter), defaultdict(Counter), Counter()
    for queue, attempt, time, cause, short in judged_seconds(by_queue):
        by_attempt[queue, attempt.job_id][cause] += 1
        by_day[str(DAY if time < MIDNIGHT else NEXT)][cause] += attempt.user_name == "ann"
        caused.update(short if cause == "license" else [])
    with in_batches_of(batch), patch.object(causes, "STEPS_AT_ONCE", steps):
        for row in report(*sources, "--where", "user=ann"):
            assert [round(row[f"wait_{c}_hours"] * HOUR) for c in CAUSES] == [by_day[row["day"]][c] for c in CAUSES]
            assert round(row["wait_hours"] * HOUR) == by_day[row["day"]].total()
        listed = [row for row in report(*sources, "--by", "license") if row["tokens_owned"]]
        assert {row["license"]: round(row["wait_caused_hours"] * HOUR) for row in listed} == {
            "sim": 0,
            "dc": 0,
            **caused,
        }
        found = defaultdict(Counter)
        for row in ask("jobs", *sources):
            found[row["queue"], row["job_id"]].update({cause: row[f"wait_{cause}_s"] for cause in CAUSES})
    assert {key: +seconds for key, seconds in found.items() if +seconds} == by_attempt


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
