"""How many tokens and hosts to own: the advice and the page say what the plan and the contracts do."""

from datetime import timedelta

import pytest

from vov_assets_tests.answers.page.pages import page_of
from vov_assets_tests.answers.stored_plans import store_plan
from vov_assets_tests.helpers import DAY, job, vov
from vov_assets_tests.sites import HOUR, ask, column, describe, said

pytestmark = pytest.mark.slow

LAST = DAY + timedelta(20)
CONTRACTS = "name,tokens,yearly_fee,until,contract\n"


def write_weeks(site):
    """Each day one job holds `idle`, another waits an hour for `short`, and a third for the host."""
    for n in range(21):
        day = DAY + timedelta(n)
        jobs = [
            job(10 * n + 1, 0, HOUR, wait=0, day=day, LICENSES="short idle"),
            job(10 * n + 2, HOUR, 2 * HOUR, wait=HOUR, day=day, LICENSES="short"),
            job(10 * n + 3, 3 * HOUR, 4 * HOUR, wait=0, day=day, RESOURCES="CORES/4"),
            job(10 * n + 4, 4 * HOUR, 5 * HOUR, wait=HOUR, day=day),
        ]
        site.write(day, jobs)


def counts(site, *options):
    found = ask("advise", site.jobs, *options)
    return {row["license"] or row["host_type"]: (row["recommended"], row["worth_yearly"]) for row in found}


def test_a_few_quiet_days_make_no_licence_idle(site):
    describe(site, None, "idle,20")
    write_weeks(site)
    assert counts(site) == {"idle": (2, None)}
    assert counts(site, "--from", LAST - timedelta(2)) == {}
    assert "Whether idle is idle is not judged: that takes 21 days" in said("advise", "--from", LAST - timedelta(2))


def test_no_token_saves_anything_while_a_contract_pays_for_it(site):
    write_weeks(site)
    licenses = f"{CONTRACTS}idle,12,3650,2028-01-01,A\nidle,8,3650,{LAST + timedelta(100)},B"
    describe(site, None, licenses)
    assert counts(site) == {"idle": (12, 8 * 265 * 10)}
    (planned,) = ask("plan", site.jobs, "--target", "p95=2h")
    assert (planned["recommended"], planned["yearly_change"]) == (12, pytest.approx(-8 * 265 * 10))
    fewer = ask("simulate", site.jobs, "--tokens", "idle=2,12")[2:]
    assert [row["extra_cost_per_year"] for row in fewer] == pytest.approx([-8 * 265 * 10] * 2)

    describe(site, None, licenses, f"[plan]\nstarts = {LAST + timedelta(101)}")
    assert counts(site) == {"idle": (12, 8 * 3650)}
    describe(site, None, f"{CONTRACTS}idle,20,3650,2028-01-01,A")
    assert counts(site) == {}
    assert "2 tokens of idle would have done, of 20. Yet all are paid for" in said("advise", site.jobs)
    assert column(ask("simulate", site.jobs), "extra_cost")["idle -2"] == 0


def keep_plan(site, short, idle, node):
    rows = {"kind": ["license", "license", "host_type"], "name": ["short", "idle", "node"], "owned": [1, 20, 1]}
    rows |= {"recommended": [short, idle, node], "yearly_change": [None, (idle - 20) * 100, None]}
    store_plan(site, rows, ["Order this."], ["Mind that."], LAST)


def test_a_stored_plan_is_quoted_and_never_contradicted(site):
    describe(site, "node1,4", f"{CONTRACTS}short,1,,,\nidle,20,100,,", '[plan]\ntarget = "p95=10m"')
    write_weeks(site)
    assert counts(site) == {"short": (None, None), "node": (None, None), "idle": (2, 1800)}
    assert "how many hosts to own with `vov-assets plan`." in " ".join(vov("advise").stdout.split())

    keep_plan(site, short=3, idle=5, node=2)
    assert counts(site) == {"short": (3, None), "node": (2, None), "idle": (5, 1500)}
    statement = f"The plan for the target p95=10m, from the jobs of {DAY} to {LAST}: Order this."
    assert vov("advise").stdout.startswith(statement[:60])
    assert statement in said("advise", "--format", "csv")
    page = page_of(site)
    assert {statement, "Mind that."} <= set(page.summary)
    assert {finding.subject: finding.recommended for finding in page.findings} == {"short": 3, "node": 2, "idle": 5}
    assert [text for one in page.subpages for text in one.page.summary if "Order this" in text] == []
    assert [found.action for one in page.subpages for found in one.page.findings if "plan" in found.action] == []

    keep_plan(site, short=1, idle=25, node=1)
    assert counts(site) == {"short": (1, None), "node": (1, None)}
    result = vov("advise")
    assert "The plan accepts that. The plan for p95=10m is to keep 1 token of short." in " ".join(result.stdout.split())
    assert "Yet the plan for p95=10m is to own 25 tokens of idle instead of 20." in result.stderr

    describe(site, "node1,4", f"{CONTRACTS}short,1,,,\nidle,30,100,,", '[plan]\ntarget = "p95=10m"')
    assert counts(site)["short"] == (None, None)
    assert "is not quoted, as there has been a change in the licence list" in said("advise")
