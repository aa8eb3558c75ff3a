"""No saving exceeds what it is saved from: in the advice, on any page, or in a what-if."""

import heapq
from datetime import timedelta
from random import Random

import pytest

from vov_assets.utils.days import DayRange
from vov_assets_tests.answers.page.pages import page_of
from vov_assets_tests.helpers import DAY, job, report
from vov_assets_tests.sites import DAY_SECONDS, HOUR, ask, describe, idle_after_a_day

pytestmark = pytest.mark.slow

DAYS, PROJECTS = 7, "abc"
SOURCES = {"hours of waiting": "wait_hours", "core hours": "core_hours", "GB hours": "unused_ram_gb_hours"}


def write_farm(site, chance):
    """An uneven farm: each project has its own habits, the tokens change, a user moves, and the last days are wild."""
    change, tokens = chance.randrange(3, DAYS - 1), [chance.randint(2, 9), chance.randint(2, 4)]
    then, eve = DAY + timedelta(change), DAY + timedelta(change - 1)
    (site.root / "teams.csv").write_text(f"user,department,from,until\nann,x,,{eve}\nann,y,{then},\nbob,x,,")
    describe(
        site,
        "h[0-3],400,,9000000",
        f"name,tokens,token_hour,from,until\nsim,{tokens[0]},50,,{eve}\nsim,{tokens[1]},50,{then},\nspare,9,1,,",
        'department_list = "teams.csv"\n[[prices]]\ncore_hour = 1\nram_gb_hour = 0.01',
    )
    habits = {
        project: (chance.choice([1, 16]), chance.choice([300, 900, 5000]), licensed, chance.choice([0.05, 0.6]))
        for project, licensed in zip(PROJECTS, [0.9, 0.05, 0.4], strict=True)
    }
    by_day = {n: [] for n in range(DAYS + 1)}
    for n in range(DAYS):
        free, is_wild = [n * DAY_SECONDS] * tokens[n >= change], n >= DAYS - 3
        submissions = sorted(n * DAY_SECONDS + chance.randrange(HOUR) for _ in range(90 if is_wild else 25))
        for number, submitted in enumerate(submissions):
            project, host, start = chance.choice(PROJECTS), chance.randrange(4), submitted
            cores, seconds, licensed, fails = habits[project]
            fields = {"RESOURCES": f"CORES/{cores} RAM/64000", "MAXRAM": 900, "CPUTIME": seconds // 30}
            if chance.random() < licensed:
                start, seconds, fields["LICENSES"] = max(submitted, free[0]), min(seconds, 1500), "sim"
                heapq.heapreplace(free, start + seconds)
            if chance.random() < (0.95 if is_wild and host == 0 else fails):
                fields |= {"STATUS": "Failed", "EXIT": 1}
            fields |= {"PROJECT": project, "USER": chance.choice(["ann", "bob"]), "EXEHOST": f"h{host}"}
            line = job(1000 * n + number + 1, start, start + seconds, wait=start - submitted, **fields)
            by_day[(start + seconds) // DAY_SECONDS].append(line)
    for n in range(DAYS):
        site.write(DAY + timedelta(n), by_day[n])


def check(page, totals, days):
    """Returns the kinds that were checked."""
    for finding in page.findings:
        if finding.unit == "token hours":
            limits = finding.current * 8760, finding.current * 8760 * {"sim": 50, "spare": 1}[finding.subject]
            per_year = 1
        else:
            limits, per_year = (totals[SOURCES[finding.unit]], totals["cost"]), 365 / days
        assert finding.hours <= limits[0] + 0.01, finding
        assert (finding.money or 0) <= limits[1] + 0.01, finding
        amount, unit = finding.yearly_worth("")
        if unit.endswith("a year"):
            shown = float(amount.removeprefix("up to ").replace(",", ""))
            assert shown <= limits[finding.money is not None] * per_year + 0.01, finding
    return {finding.kind for finding in page.findings}


@pytest.mark.parametrize("seed", range(3))
def test_no_page_offers_more_than_there_is(site, seed):
    write_farm(site, Random(seed))
    first = DAY + timedelta(seed % 2)
    days, options = DAYS - seed % 2, (site.jobs, "--from", first)
    with idle_after_a_day():
        page = page_of(site, DayRange(first))
    assert check(page, report(*options, "--by", "queue")[0], days) >= {"license", "failures"}
    totals = {(key, row[key]): row for key in ("project", "department") for row in report(*options, "--by", key)}
    kinds = [check(one.page, totals[one.key, one.name], days) for one in page.subpages]
    assert set().union(*kinds) >= {"license", "failures"}
    assert check(page_of(site, DayRange(first), project=["a"]), totals["project", "a"], days)
    for row in ask("advise", *options, "--where", "project=a"):
        assert row["worth_hours"] <= totals["project", "a"][SOURCES[row["unit"]]] + 0.01


def test_no_what_if_saves_more_than_there_is(site):
    write_farm(site, Random(0))
    for where in ((), *(("--where", f"project={project}") for project in PROJECTS)):
        history, as_it_is, *what_ifs = ask("simulate", site.jobs, "--tokens", "sim=1,+1,99", "--scale", 0.25, *where)
        assert max(row["wait_saved_hours"] for row in what_ifs) <= history["wait_hours"] + 0.01
        assert min(row["extra_cost"] for row in what_ifs) >= -as_it_is["cost"]


def test_waiting_that_only_the_replay_has_is_not_saved(site, tmp_path):
    """The list has too few tokens, so the replay waits 6 hours where history waited 1."""
    describe(site, None, "sim,1")
    site.write(
        jobs=[job(n + 1, n // 3 * HOUR, (n // 3 + 1) * HOUR, wait=n // 3 * HOUR, LICENSES="sim") for n in range(4)]
    )
    history, as_it_is, more = ask("simulate", site.jobs, "--tokens", "sim=9", "--html", tmp_path / "page.html")
    assert (history["wait_hours"], as_it_is["wait_hours"], more["wait_saved_hours"]) == (1, 6, 1)
    assert "only that part of each saving counts" in (tmp_path / "page.html").read_text()
