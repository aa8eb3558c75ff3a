"""Hosts that fail jobs, and hosts that are too few."""

from dataclasses import replace
from datetime import timedelta
from random import Random

import pytest

from vov_assets_tests.answers.advice.jobs import advice, alike
from vov_assets_tests.farm.replay.truth import FARMS
from vov_assets_tests.helpers import DAY, job
from vov_assets_tests.sites import HOUR, ask, describe, in_windows_of, said

pytestmark = pytest.mark.slow


def on_hosts(fails, count=2000, day=DAY):
    """The user bob has a host mostly to himself."""
    chance, jobs = Random(day.toordinal()), []
    for _ in range(count):
        user = chance.choice(["ann", "bob", "cy"])
        host = "h0" if user == "bob" and chance.random() < 0.8 else f"h{chance.randrange(1, 10)}"
        status = "Failed" if chance.random() < fails(user, host) else "Done"
        jobs += alike(1, day=day, USER=user, EXEHOST=host, STATUS=status)
    return jobs


def a_month(site, bad_days, jobs_per_day=300, absent=lambda host, day: False):
    """The findings on hosts after 30 days, in which each host fails most jobs on its bad days."""
    for n in range(30):
        day = DAY + timedelta(n)
        jobs = on_hosts(lambda _, host, n=n: 0.9 if n in bad_days.get(host, ()) else 0.08, jobs_per_day, day)
        site.write(day, [line for line in jobs if not absent(line["EXEHOST"], n)])
    return [row for row in ask("advise", site.jobs) if row["kind"] == "host"]


def test_a_host_that_fails_the_same_work_is_named_and_a_failing_user_blames_none(site):
    found = advice(site, on_hosts(lambda user, host: 0.9 if user == "bob" or host == "h3" else 0.05))
    assert {(row["kind"], row["host"] or row["user"]) for row in found} == {("host", "h3"), ("failures", "bob")}
    (found,) = advice(site, on_hosts(lambda user, host: 0.9 if user == "bob" else 0.05))
    assert (found["kind"], found["user"]) == ("failures", "bob")


def test_the_host_broken_now_comes_first_and_a_repaired_one_stays_in_service(site):
    describe(site, toml="[[prices]]\ncore_hour = 1")
    broken, repaired = a_month(site, {"h3": range(2, 9), "h5": range(28, 30)})
    assert broken["action"].startswith("Take h5 out of service")
    assert "the first 2026-04-12 and the last 2026-04-13" in broken["evidence"]
    assert (broken["worth"] > 0, broken["worth_yearly"]) == (True, None)
    assert repaired["action"].startswith("Keep h3 in service")
    assert (repaired["first_day"], repaired["last_day"], repaired["worth"]) == ("2026-03-17", "2026-03-23", None)
    assert repaired["worth_hours"] > broken["worth_hours"]


def test_one_bad_day_does_not_hide_among_many_good_ones_however_history_is_cut(site):
    (found,) = a_month(site, {"h3": [4]})
    assert (found["host"], found["first_day"], found["last_day"]) == ("h3", "2026-03-19", "2026-03-19")
    with in_windows_of(200):
        assert [(row["host"], row["last_day"]) for row in ask("advise", site.jobs)] == [("h3", "2026-03-19")]


def test_a_host_with_few_jobs_a_day_is_found_and_so_is_its_relapse(site):
    (found,) = a_month(site, {"h3": [*range(8), 29]}, jobs_per_day=70)
    assert found["action"].startswith("Take h3 out of service")
    assert "already failing on 2026-03-15: these days do not show when that began" in found["evidence"]
    assert "the first" not in found["evidence"]
    assert "2 times, most lately on 2026-04-13" in found["evidence"]


def test_a_host_that_has_run_nothing_since_is_not_called_repaired(site):
    (found,) = a_month(site, {"h3": range(5, 8)}, absent=lambda host, day: host == "h3" and day >= 8)
    assert found["action"] == "Check h3 before it returns to service."


def test_good_hosts_are_never_named(site):
    assert a_month(site, {}) == []


@pytest.mark.parametrize(
    ("name", "short"),
    [("short of cores", ["h"]), ("host types", ["big"]), ("short of tokens", []), ("limits, named", [])],
)
def test_a_farm_that_waits_for_room_is_told_which_hosts_are_too_few(tmp_path, name, short):
    farm = replace(FARMS[name], days=4)
    found = [row for row in ask("advise", "--config", farm.write(tmp_path)) if row["kind"] == "hosts"]
    assert [row["host_type"] for row in found] == short


def test_without_a_host_list_the_waiting_is_said_to_be_unjudged(site):
    assert advice(site, alike(100, wait=7200)) == []
    assert "enough hosts is not judged" in said("advise", site.jobs)


def test_jobs_that_were_given_up_waiting_for_room_count_too(site):
    describe(site, "node1,4")
    given_up = [job(10**6 + n, None, 5 * HOUR, wait=4 * HOUR) for n in range(5)]
    (found,) = advice(site, alike(4, 6 * HOUR) + given_up)
    assert (found["kind"], found["host_type"], found["current"]) == ("hosts", "node", 1)
    assert "100% of all 20 hours of waiting" in found["evidence"]


@pytest.mark.parametrize(
    ("hosts", "is_short"),
    [
        ("node1,1,,", True),
        (f"node1,1,,\nnode[2-4],1,{DAY + timedelta(1)},", False),
        (f"node1,1,,{DAY}\nnew1,4,{DAY + timedelta(1)},", False),
    ],
    ids=["as it was", "bought", "retired"],
)
def test_a_shortage_ends_with_a_purchase_or_with_its_hosts(site, hosts, is_short):
    describe(site, f"name,cores,from,until\n{hosts}")
    site.write(jobs=[job(n + 1, n * HOUR, (n + 1) * HOUR, wait=n * HOUR, EXEHOST="node1") for n in range(4)])
    site.write(later := DAY + timedelta(1), [job(9, wait=0, day=later, EXEHOST="node1")])
    assert [row["kind"] for row in ask("advise", site.jobs)] == ["hosts"] * is_short


def test_unknown_waits_are_not_taken_for_none(site):
    describe(site, "node1,4")
    assert advice(site, alike(4, SUBMITTIME="")) == []
    assert "no job ran whose wait is known" in said("advise", site.jobs)
