"""The list as a whole: its order, its sums, and what it says when it is empty."""

import csv
import io
from dataclasses import replace
from datetime import timedelta
from random import Random

import pytest

from vov_assets.answers.advice.adviser import ranked
from vov_assets.answers.advice.finding import Finding, JudgedDays
from vov_assets_tests.answers.advice.jobs import CRASHED, advice, alike, using
from vov_assets_tests.helpers import DAY, vov
from vov_assets_tests.sites import HOUR, ask, describe, said

pytestmark = pytest.mark.slow

RELEASED_COLUMNS = "kind,class,tool,host,license,recommended,current,worth,worth_hours,unit,action,evidence"


def test_a_healthy_farm_gets_no_findings(site):
    chance, jobs = Random(1), []
    describe(site, "h[0-9],500", "sim,2100")
    for _ in range(2000):
        use = {"MAXRAM": chance.randrange(1500, 3900), "CPUTIME": chance.randrange(HOUR, 2 * HOUR)}
        use |= CRASHED if chance.random() < 0.08 else {}
        jobs += alike(1, RESOURCES="CORES/2 RAM/4096 License:sim", EXEHOST=f"h{chance.randrange(10)}", **use)
    assert advice(site, jobs) == []
    assert (
        "judged: memory requests, core requests, failed work, failing hosts, waiting for hosts, listed licences."
        in (vov("advise", site.jobs).stdout)
    )


def test_there_is_no_all_clear_for_what_could_not_be_judged(site):
    site.write(jobs=alike(100, wait=7200, STATUS="", EXIT=""))
    result = vov("advise", site.jobs)
    assert result.stdout.startswith("No findings, as nothing could be judged")
    assert result.stderr.count("not judged") == 7


def test_a_terminal_gets_a_short_list_and_a_file_all(site):
    assert len(advice(site, [line for n in range(12) for line in using(50, 1000, JOBCLASS=f"c{n}")])) == 12
    result = vov("advise", site.jobs)
    assert result.stdout.count("Ask for") == 10
    assert "first 10 of 12 findings" in result.stderr


def test_a_sum_names_its_days_and_gives_the_year_without_the_days_that_have_no_file(site):
    describe(site, toml='currency = "EUR"\n[[prices]]\nram_gb_hour = 1')
    for day in (DAY + timedelta(n) for n in (0, 1, 4)):
        site.write(day, using(20, 1600, 4096, day=day))
    (found,) = ask("advise", site.jobs)
    assert (found["worth"], found["worth_yearly"]) == (120, 14_600)
    text = " ".join(vov("advise", site.jobs).stdout.split())
    assert "Worth 120 EUR in the 3 days from 2026-03-15 to 2026-03-19, or 14,600 EUR a year" in text


def test_new_columns_follow_the_released_ones(site):
    site.write(jobs=using(60, 1000))
    header, _ = csv.reader(io.StringIO(vov("advise", site.jobs, "--format", "csv").stdout))
    assert ",".join(header).startswith(f"{RELEASED_COLUMNS},user,")


FINDING = Finding("license", "sim", "Own fewer.", "", 100, "token hours", JudgedDays(DAY, DAY, 1), weight=0.1, money=10)


def test_the_uncertain_rank_below_the_certain_and_what_is_over_comes_last():
    over, doubted = replace(FINDING, money=900, is_over=True), replace(FINDING, money=500, doubt="No log.")
    a_week = replace(FINDING, money=35, days=JudgedDays(DAY, DAY + timedelta(6), 7))
    unpriced = replace(FINDING, money=None)
    assert ranked([over, doubted, a_week, FINDING, unpriced], 365 * 70) == [FINDING, unpriced, a_week, doubted, over]
    assert doubted.worth("EUR") == "Worth 500 EUR on 2026-03-15 (100 token hours). Uncertain: No log."
    assert a_week.yearly_worth("EUR") == ("35", "EUR in 7 days")


def test_requests_that_are_a_trifle_of_the_farms_memory_are_no_finding(site):
    """Though they are all the memory that was asked for."""
    trifles = using(60, 1000, seconds=60) + using(60, 900, 512, seconds=60)
    assert len(advice(site, trifles)) == 2
    assert advice(site, trifles + alike(500, 20 * HOUR, MAXRAM=16_000)) == []
    assert "of the GB hours are not judged, as their jobs made no request" in said("advise", site.jobs)
    assert advice(site, using(60, 4400, 4096) + using(100, 30_000, seconds=20 * HOUR, JOBCLASS="large")) == []
