from datetime import timedelta
from random import Random

import pytest

from vov_assets_tests.helpers import DAY, job, vov, write_jobs
from vov_assets_tests.simulation.truth import Farm
from vov_assets_tests.sites import HOUR, ask, describe, said


def hourly(number, **fields):
    return job(number, 0, HOUR, **{"JOBCLASS": "work", "wait": 0} | fields)


def advice(site, jobs, *options):
    site.write(jobs=jobs)
    return ask("advise", site.jobs, *options)


def peaks(*amounts, asked=32_768, **fields):
    return [hourly(n, RESOURCES=f"RAM/{asked}", MAXRAM=peak, **fields) for n, peak in enumerate(amounts)]


def test_too_much_memory_is_cut_to_above_every_peak_and_priced(site):
    describe(site, toml="[[prices]]\nram_gb_hour = 0.5")
    (found,) = advice(site, peaks(*[1000] * 195, *[3000] * 4, 5000))
    assert (found["kind"], found["class"], found["current"]) == ("memory", "work", 32_768)
    assert 5000 < found["recommended"] < 6000
    assert found["worth_hours"] == 200 * (32_768 - found["recommended"]) / 1024 == 2 * found["worth"]
    assert "200 measured jobs" in found["evidence"]


def test_too_little_memory_is_raised_to_serve_99_in_100(site):
    (found,) = advice(site, peaks(*range(2000, 6000, 20), asked=4096, JOBCLASS=""))
    assert (found["class"], found["tool"], found["worth"]) == ("sim", "sim", None)
    assert 5980 < found["recommended"] < 8000


@pytest.mark.parametrize(
    "amounts",
    [[1000] * 999 + [31_000], [1000] * 49, [1000] * 40 + [0] * 200, [1000] * 60 + [""] * 900, [25_000] * 200],
    ids=["rare jobs need it all", "too few", "too few sampled", "mostly unmeasured", "about right"],
)
def test_memory_that_is_needed_or_not_known_is_left_alone(site, amounts):
    assert advice(site, peaks(*amounts)) == []


@pytest.mark.parametrize(
    ("asked", "busy", "recommended"), [(8, [1.5] * 99, 2), (1, [3.9] * 99, 4), (8, [1] * 98 + [7.5], None)]
)
def test_cores_follow_what_is_kept_busy(site, asked, busy, recommended):
    jobs = [hourly(n, RESOURCES=f"CORES/{asked}", CPUTIME=cores * HOUR) for n, cores in enumerate(busy)]
    assert [(row["kind"], row["recommended"]) for row in advice(site, jobs)] == [("cores", recommended)] * bool(
        recommended
    )


def on_hosts(fails, count=2000, day=DAY):
    """The user bob has a host mostly to himself."""
    chance, jobs = Random(day.day), []
    for number in range(count):
        user = chance.choice(["ann", "bob", "cy"])
        host = "h0" if user == "bob" and chance.random() < 0.8 else f"h{chance.randrange(1, 10)}"
        status = "Failed" if chance.random() < fails(user, host) else "Done"
        jobs.append(hourly(day.day * 10**5 + number, day=day, USER=user, EXEHOST=host, STATUS=status))
    return jobs


def test_a_host_that_fails_the_same_work_is_named_and_a_failing_user_blames_none(site):
    (found,) = advice(site, on_hosts(lambda user, host: 0.9 if user == "bob" or host == "h3" else 0.05))
    assert (found["kind"], found["host"]) == ("host", "h3")
    assert advice(site, on_hosts(lambda user, host: 0.9 if user == "bob" else 0.05)) == []


def test_one_bad_day_does_not_hide_among_many_good_ones(site):
    for day in (DAY + timedelta(n) for n in range(15)):
        site.write(day, on_hosts(lambda _, host, day=day: 0.9 if (host, day) == ("h3", DAY) else 0.1, 500, day))
    (found,) = ask("advise", site.jobs)
    assert (found["host"], found["evidence"][:15]) == ("h3", "On its bad days")


def test_an_idle_licence_is_cut_to_above_its_peak_but_not_on_a_part_of_its_jobs(site):
    describe(site, None, "sim,100,2\nunused,3\nright,11")
    jobs = [hourly(n, LICENSES="sim right", USER=f"u{n % 2}") for n in range(10)]
    found = [(row["license"], row["recommended"], row["worth"]) for row in advice(site, jobs)]
    assert found == [("sim", 11, 89 * 24 * 2), ("unused", 0, None)]
    assert advice(site, jobs, "--where", "user=u1") == []
    assert "only some of their jobs" in said("advise", site.jobs, "--where", "user=u1")


def test_a_short_licence_gets_the_tokens_and_the_saving_of_a_replay(tmp_path):
    farm = Farm(hosts=12, tokens=35, days=2)
    (found,) = ask("advise", "--config", farm.write(tmp_path))
    saved = (farm.mean_wait() - farm.mean_wait(tokens=found["recommended"])) * len(farm.schedule()) / HOUR
    assert (found["license"], found["current"], found["recommended"]) == ("sim", 35, 44)
    assert found["worth_hours"] == pytest.approx(saved, rel=0.1)


def test_a_healthy_farm_gets_no_findings(site):
    chance = Random(1)
    describe(site, "h[0-9],500", "sim,2100")
    use = {"RESOURCES": "CORES/2 RAM/4096 License:sim"}
    jobs = [
        line | use | {"MAXRAM": chance.randrange(1500, 3900), "CPUTIME": chance.randrange(HOUR, 2 * HOUR)}
        for line in on_hosts(lambda *_: 0.08)
    ]
    assert advice(site, jobs) == []
    assert vov("advise", site.jobs).stdout.startswith("No findings")


def test_a_small_overrun_raises_only_the_small_requests(site):
    describe(site, "node1,8,,1200")
    large = [line | {"ID": line["ID"] + 1000} for line in peaks(*[55_000] * 20, asked=60_000)]
    (found,) = advice(site, peaks(*[1100] * 180, asked=1000) + large)
    assert (found["recommended"], found["action"][:16]) == (1408, "Ask for at least")
    assert "No listed host is that large" in found["evidence"]


@pytest.mark.parametrize(
    ("licenses", "fields", "options"),
    [
        ("sim,10", {"LICENSES": "sim"}, ["--from", DAY + timedelta(2), "--to", DAY + timedelta(3)]),
        ("sim,10", {}, []),
        (f"other,1\nsim,10,,{DAY + timedelta(5)}", {"LICENSES": "other"}, []),
        ("sim,10", {"LICENSES": "sim", "STARTTIME": 0}, []),
    ],
    ids=["no file", "no licence in any line", "bought today", "asked for and never served"],
)
def test_missing_data_is_no_idle_licence(site, licenses, fields, options):
    describe(site, None, licenses)
    for day in (DAY, DAY + timedelta(1), DAY + timedelta(4), DAY + timedelta(5)):
        site.write(day, [hourly(day.day, day=day, **fields)])
    assert ask("advise", site.jobs, *options) == []


def test_a_licence_is_not_idle_while_another_queues_files_are_missing(site, tmp_path):
    describe(site, None, "sim,10")
    for day in (DAY + timedelta(n) for n in range(4)):
        site.write(day, [hourly(day.day, day=day, LICENSES="sim")])
    other = write_jobs(tmp_path / "night/2026.03.15", [hourly(7, GRABBED="License:sim#9")]).parent
    assert ask("advise", site.jobs, other, "--from", DAY + timedelta(2)) == []
