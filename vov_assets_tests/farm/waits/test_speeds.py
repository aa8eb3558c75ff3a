"""What `inspect` makes of the speeds of hosts, from jobs that are made up to mislead it."""

import itertools
import math
import random
from datetime import timedelta

import pytest

from vov_assets_tests.helpers import DAY, job, vov
from vov_assets_tests.sites import ask, describe, in_windows_of

HOSTS = "name,cores\nold1,999\nnew1,999"
_IDS = itertools.count(1)


def runs(speeds, jobs=600, median=600, scatter=0.5, limit=math.inf, at_limit="Done", seed=1, day=DAY, **fields):
    """Jobs that take turns on these hosts, the first of which gets a few more."""
    chance, hosts, made = random.Random(f"{seed} {fields} {median}"), itertools.cycle(speeds), []
    for number, host in enumerate([*itertools.islice(hosts, jobs), *[next(iter(speeds))] * 3]):
        seconds = min(math.ceil(median * chance.lognormvariate(0, scatter) / speeds[host]), limit)
        status = {"STATUS": at_limit} if seconds == limit else {}
        start = 100 + 60 * number
        made.append(job(next(_IDS), start, start + seconds, day=day, EXEHOST=host, **fields | status))
    return made


def speeds_in(site, jobs, hosts=HOSTS):
    describe(site, hosts)
    site.write(jobs=jobs)
    return shown(site)


def shown(site, *options):
    rows = ask("inspect", site.jobs, *options)
    return {row["name"]: (row["value"], row["finding"].split(", ")[-1]) for row in rows if row["topic"] == "speed"}


def learned(speed):
    return pytest.approx(speed, rel=0.08), "learned"


def test_a_speed_is_learned_also_through_a_third_type(site):
    jobs = runs({"old1": 1, "new1": 1.5}, TOOL="a") + runs({"old1": 1}) + runs({"new1": 1.5, "top1": 2}, TOOL="b")
    found = speeds_in(site, jobs, f"{HOSTS}\ntop1,999\nspare1,8")
    assert found == {"old": (1, "the yardstick"), "new": learned(1.5), "top": learned(2), "spare": (None, "unknown")}


@pytest.mark.parametrize("seed", range(3))
def test_equal_hosts_come_out_exactly_equal(site, seed):
    jobs = runs({f"{name}1": 1 for name in "abcde"}, jobs=1200, scatter=0.35, seed=seed)
    assert {value for value, _ in speeds_in(site, jobs, "a1 b1 c1 d1 e1,999").values()} == {1}


def test_a_few_jobs_leave_it_unknown(site):
    assert speeds_in(site, runs({"old1": 1, "new1": 1.3}, jobs=20))["new"] == (None, "unknown")


@pytest.mark.parametrize(
    "sign",
    [{"RESOURCES": "CORES/8"}, {"RESOURCES": "RAM/9000"}, {"RESOURCES": "bigmem"}, {"MAXRAM": 9000}, {"USER": "bob"}],
)
def test_big_jobs_that_are_sent_to_one_type_do_not_make_it_slow(site, sign):
    jobs = runs({"old1": 1, "new1": 1}, jobs=900) + runs({"old1": 1}) + runs({"new1": 1}, 400, median=6000, **sign)
    assert speeds_in(site, jobs)["new"] == (1, "learned")


@pytest.mark.parametrize(
    "others",
    [
        {"STATUS": "Failed", "EXIT": 1},
        {"STATUS": "Killed"},
        {"JOBCLASS": "Interactive"},
        {"CPUTIME": 5},
        {"median": 8},
        {"limit": 500},
        {"limit": 600, "at_limit": "Failed"},
    ],
)
def test_jobs_that_take_as_long_anywhere_do_not_hide_a_speed(site, others):
    even = {"old1": 1, "new1": 1.5 if "limit" in others else 1}
    jobs = runs({"old1": 1, "new1": 1.5}, jobs=700, CPUTIME=500) + runs(even, TOOL="other", **others)
    assert speeds_in(site, jobs)["new"] == learned(1.5)


def test_types_that_never_ran_side_by_side_are_not_compared(site):
    later = DAY + timedelta(1)
    describe(site, f"name,cores,from,until\nold1,999,,{DAY}\nnew1,999,{later}")
    site.write(jobs=runs({"old1": 1}, jobs=700))
    site.write(later, runs({"new1": 1}, median=2000, day=later))
    assert shown(site)["new"] == (None, "unknown")


def test_listed_and_learned_speeds_are_on_one_scale(site):
    jobs = runs({"old1": 1, "new1": 1.5, "top1": 2}, jobs=1200, scatter=0.3)
    found = speeds_in(site, jobs, "name,cores,speed\nold1,999\nnew1,999,300%\ntop1,999")
    assert found == {"new": (3, "listed"), "old": learned(2), "top": learned(4)}


def test_a_listed_speed_wins_and_jobs_may_contradict_it(site):
    jobs = runs({"old1": 1, "new1": 1.5})
    assert speeds_in(site, jobs, "name,cores,speed\nold1,999,1\nnew1,999,1.4")["new"] == (1.4, "listed")
    found = speeds_in(site, jobs, "name,cores,speed\nold1,999,1\nnew1,999,0.67")
    assert found["new"] == (0.67, "listed but CONTRADICTED")


def test_windows_add_up_to_what_none_shows_alone(site):
    with in_windows_of(100):
        assert speeds_in(site, runs({"old1": 1, "new1": 1.2}, jobs=1200))["new"] == learned(1.2)


def test_the_names_of_types_can_be_hidden(site, monkeypatch):
    speeds_in(site, runs({"wren1": 1, "kite1": 1.5}), "wren1 kite1,999")
    monkeypatch.setenv("VOV_ANONYMIZE_KEY", "k")
    printed = vov("inspect", site.jobs, "--anonymize").stdout
    assert "learned" in printed
    assert "wren" not in printed
    assert "kite" not in printed
