"""Figures that rest on the hosts, licences, prices and queues of their time."""

import os
from datetime import timedelta

import pytest

from vov_assets.farm.figures.keys import KEYS
from vov_assets_tests.helpers import DAY, job, report, vov, write_jobs
from vov_assets_tests.sites import HOUR, column, describe, said

NEXT = DAY + timedelta(1)
QUEUES = '[queues.main]\njobs_dir = "vnc.swd/jobs"\n[queues.night]\njobs_dir = "night"\n'


def test_a_replaced_host_counts_only_in_its_own_days(site):
    describe(site, f"name,cores,from,until\nold,4,,{DAY}\nnew,8,{NEXT},")
    site.write(DAY, [job(1, 0, 12 * HOUR, EXEHOST="old", RESOURCES="CORES/4")])
    site.write(NEXT, [job(2, 0, 6 * HOUR, day=NEXT, EXEHOST="NEW.lab", RESOURCES="CORES/8", wait=0)])
    assert list(column(report(site.jobs), "utilization").values()) == [0.5, 0.25]
    assert column(report(site.jobs, "--by", "host"), "utilization") == {"new": 0.25, "old": 0.5}
    assert report(site.jobs, "--by", "month")[0]["utilization"] == pytest.approx(1 / 3)


def test_a_licence_is_measured_against_its_tokens(site):
    describe(site, "node1,64", f"name,tokens,from,until\nSim,2,,{DAY}\nSim,4,{NEXT},\nunused,5,,")
    site.write(
        DAY, [job(1, 0, HOUR, GRABBED="License:sim#1 License:free#1"), job(2, 0, 2 * HOUR, USER="bob", LICENSES="SIM")]
    )
    site.write(NEXT, [job(3, 0, HOUR, day=NEXT, GRABBED="License:sim#3", wait=0)])
    names = ("tokens_owned", "hours_at_limit", "utilization", "p95_tokens")
    assert {row["license"]: [row[name] for name in names] for row in report(site.jobs, "--by", "license")} == {
        "Sim": [4, 1, pytest.approx(6 / 144), 1],
        "free": [None, None, None, 0],
        "unused": [5, 0, 0, 0],
    }
    filtered = report(site.jobs, "--where", "license=sim", "--where", "user=bob")
    assert [(row["tokens_owned"], row["hours_at_limit"], row["peak_tokens"]) for row in filtered] == [
        (2, 1, 1),
        (4, 0, 0),
    ]


def test_cost_follows_the_prices_of_its_time_and_adds_up_under_every_key(site):
    prices = f"[[prices]]\nfrom = {NEXT}\ncore_hour = 2\ngpu_hour = 10\nram_gb_hour = 0.5\n[[prices]]\ncore_hour = 1"
    describe(site, None, f"name,tokens,token_hour,from,until\nsim,9,3,,{DAY}\nsim,9,5,{NEXT},", prices)
    site.write(DAY, [job(1, 0, HOUR, USER="bob")])
    site.write(NEXT, [job(2, -HOUR, HOUR, day=NEXT, DPHOSTS="a a b", RESOURCES="RAM/2048 GPUS/1 License:sim#2")])
    assert column(report(site.jobs), "cost") == {str(DAY): 1 + 3 + 6, str(NEXT): 6 + 10 + 1 + 10}
    for key in set(KEYS) - {"license"}:
        assert sum(row["cost"] for row in report(site.jobs, "--by", key)) == pytest.approx(37)
    assert column(report(site.jobs, "--by", "license"), "token_cost") == {"sim": 16, "(none)": None}
    assert "Cost leaves out what had no price on some or all of the days: GPUs, memory." in said("report", site.jobs)


def test_cost_is_unknown_before_the_first_price_and_without_prices(site):
    for day in (DAY, NEXT):
        site.write(day, [job(day.day, 0, HOUR, day=day, wait=0)])
    assert [row["cost"] for row in report(site.jobs)] == [None, None]
    site.configure(f'[prices]\nfrom = "{NEXT:%Y.%m.%d}"\ncore_hour = 2')
    assert [row["cost"] for row in report(site.jobs)] == [None, 2]


@pytest.fixture
def two_queues(site):
    site.write(DAY, [job(1, 0, 12 * HOUR, RESOURCES="CORES/4")])
    site.build()
    site.write(NEXT, [job(2, 0, 12 * HOUR, day=NEXT, RESOURCES="CORES/4", wait=0)])
    for day in (DAY, NEXT):
        write_jobs(site.root / f"night/{day:%Y.%m.%d}", [job(1, 0, 6 * HOUR, day=day, EXEHOST="owl", wait=0)])
    site.file(DAY).unlink()
    del os.environ["VOV_JOBS_DIR"]
    describe(site, "name,cores,queue\nnode1,4,Main\nowl,1,night\nshared,4,", toml=QUEUES)
    return site


def test_with_no_source_every_queue_is_read_from_its_store_or_else_its_files(two_queues):
    assert column(report("--by", "queue"), "utilization") == {"main": 0.25, "night": 0.05}
    assert report("--by", "month")[0]["utilization"] == pytest.approx(54 / 24 / 9)
    assert report("--by", "month", "--where", "queue=night")[0]["utilization"] == 0.05


def test_one_queue_as_a_source_has_its_name_and_hosts_and_a_note(two_queues):
    assert column(report(two_queues.store, "--by", "queue"), "utilization") == {"main": 0.25}
    assert "The jobs of night are not read" in said("report", two_queues.store)


def test_a_queue_that_the_host_list_does_not_serve_has_no_utilization(site):
    site.write()
    describe(site, "name,cores,queue\nnode1,4,other")
    assert report(site.jobs)[0]["utilization"] is None
    assert "gives no host to vnc" in said("report", site.jobs)


def test_drafted_lists_are_lower_bounds_that_say_so_until_they_are_corrected(site, tmp_path):
    late = DAY + timedelta(60)
    site.write(DAY, [job(1, RESOURCES="CORES/3 RAM/5000 License:=a#2"), job(2, DPHOSTS="node1 old", LICENSES="=a")])
    site.write(late, [job(3, day=late, RESOURCES="GPUS/1"), job(4, day=late, EXEHOST="new"), job(5, None, day=late)])
    settings = vov("draft", site.jobs, "--out", tmp_path).stdout
    assert (tmp_path / "hosts.csv").read_text().splitlines()[3:] == [
        f"new,1,,0,{late},,",
        "node1,4,5000,1,,,",
        f"old,1,,0,,{DAY},",
    ]
    assert (tmp_path / "licenses.csv").read_text().splitlines()[3:] == ["'=a,3,"]
    site.configure(settings)
    assert said("report", site.jobs).count("is still a draft of lower bounds") == 2
    assert "Jobs held more" not in said("report", site.jobs)
    assert report(site.jobs, "--by", "license")[0]["tokens_owned"] == 3
    assert "a draft replaces no list" in said("draft", site.jobs, "--out", tmp_path, status=2)


def test_use_on_days_that_the_lists_do_not_cover_is_in_no_ratio_and_is_named(site):
    describe(site, f"name,cores,from\nnode1,1,{NEXT}", f"name,tokens,until\nsim,1,{DAY}")
    for day in (DAY, NEXT):
        site.write(day, [job(day.day, 0, 6 * HOUR, day=day, wait=0, LICENSES="sim")])
    assert [report(site.jobs, "--by", key)[0]["utilization"] for key in ("license", "user", "host")] == [0.25] * 3
    assert "Jobs held sim on days for which the licence list has no tokens" in said(
        "report", site.jobs, "--by", "license"
    )


def test_dated_and_unlisted_hosts_keep_their_own_sizes_among_lasting_ones(site):
    """Names sort as a, b, c, d. The list lacks b, and c is doubled on the second day."""
    later = DAY + timedelta(1)
    describe(site, f"name,cores,from,until\nd,2,,\nc,1,,{DAY}\nc,2,{later},\na,8,,")
    for day in (DAY, later):
        site.write(
            day, [job(day.day * 9 + n, day=day, EXEHOST=host, RESOURCES="CORES/2") for n, host in enumerate("abcd")]
        )
    assert "more cores than the host list gives c." in said("report", site.jobs, "--to", DAY)
    assert "more cores" not in said("report", site.jobs, "--from", later)
