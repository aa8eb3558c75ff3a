"""Plans under contracts and under the rules of `[plan]`. The history is the day 2026-03-15."""

from dataclasses import replace
from datetime import timedelta

import pytest

from vov_assets_tests.answers.plan.test_plan import PRICED, in_waves, planned
from vov_assets_tests.answers.plan.true_plans import true_refusals
from vov_assets_tests.farm.replay.truth import FARMS
from vov_assets_tests.helpers import DAY, job, vov
from vov_assets_tests.sites import ask, describe, said

pytestmark = pytest.mark.slow

PLAN = '[plan]\ntarget = "mean=1s"\n'
CONTRACTS = """name,tokens,yearly_fee,until
ending,12,1000,2026-03-15
paid,20,500,2027-03-15
later,10,365,2026-04-14
free,10,100,"""


def orders(site, *options):
    return [tuple(row.values()) for row in ask("plan", site.jobs, "--orders", *options)]


def test_it_renews_what_ends_and_saves_nothing_on_what_is_paid(site, tmp_path):
    describe(site, None, CONTRACTS, PLAN)
    site.write(jobs=in_waves(9, 9, LICENSES="ending paid later free"))
    rows = {row["name"]: row for row in ask("plan", site.jobs)}
    figures = ("committed", "recommended", "yearly_cost", "yearly_change")
    assert {name: [row[figure] for figure in figures] for name, row in rows.items()} == {
        "ending": [0, 9, 9000, -3000],
        "paid": [20, 20, 10_000, 0],
        "later": [0, 9, 9 * 365 + 30, -335],
        "free": [0, 9, 900, -100],
    }
    assert orders(site, "--html", tmp_path / "plan.html") == [
        ("2026-03-16", "license", "ending", "renew", 9, 1000, 9000, 9000),
        ("2026-03-16", "license", "ending", "lapse", 3, 1000, 0, 0),
        ("2026-03-16", "license", "free", "drop", 1, 100, -100, -100),
        ("2026-04-15", "license", "later", "renew", 9, 365, 9 * 365, 9 * 335),
        ("2026-04-15", "license", "later", "lapse", 1, 365, 0, 0),
    ]
    for shown in (vov("plan", site.jobs, "--orders").stdout, (tmp_path / "plan.html").read_text()):
        assert "Renew 9 tokens of ending, 9 tokens of later on 2026-04-15." in " ".join(shown.split())
        assert "Total" in shown
        assert "12,185.00" in shown
    assert "9 tokens of ending on 2026-03-16" in said("plan", site.jobs, "--starts", "2026-04-01", "--format", "csv")
    # A year that begins a day later outlasts the contract.
    assert ("2027-03-16", "license", "paid", "lapse", 11) in [row[:5] for row in orders(site, "--starts", "2026-03-17")]


def test_hosts_whose_days_end_are_renewed_or_lapse(site):
    describe(site, "name,cores,until\nn[1-3],1,2026-03-31\nn4,1,2030-01-01", None, f"{PRICED}\n{PLAN}")
    site.write(jobs=[job(n, 0, 3600, wait=0, EXEHOST=f"n{n}") for n in (1, 2)])
    assert [row[:5] for row in orders(site)] == [
        ("2026-04-01", "host_type", "n", "renew", 1),
        ("2026-04-01", "host_type", "n", "lapse", 2),
    ]


@pytest.mark.parametrize("later", ["n5,4,2027-03-01,2030-01-01,n", "n[1-4],1,2027-03-01,,new"])
def test_hosts_that_arrive_later_are_not_counted_on_before(site, later):
    describe(site, f"name,cores,from,until,type\nn[1-4],1,,2027-02-28,n\n{later}", None, f"{PRICED}\n{PLAN}")
    site.write(jobs=[job(n, 0, 3600, wait=0, EXEHOST=f"n{n}") for n in (1, 2, 3, 4)])
    assert {row[0] for row in orders(site)} == {"2027-03-01"}
    assert "plan again with --starts 2027-03-01" in said("plan", site.jobs)


@pytest.mark.parametrize(("days", "tokens"), [(1, {"sim": 5, "b": 2}), (30, {"b": 2})])
def test_a_licence_that_has_just_run_out_is_planned_and_an_older_one_is_named(site, days, tokens):
    describe(site, None, f"name,tokens,yearly_fee,until\nsim,10,1000,{DAY}\nb,4,10,", PLAN)
    site.write(jobs=[*in_waves(5, 5, LICENSES="sim"), *in_waves(2, 2, 9, LICENSES="b")])
    site.write(later := DAY + timedelta(days), in_waves(2, 2, 50, day=later, LICENSES="b"))
    assert planned(site) == tokens
    stranded = "5 jobs could not run on the planned farm, as the lists no longer have sim."
    assert (stranded in said("plan", site.jobs)) == ("sim" not in tokens)


def test_a_missing_price_is_null_and_a_free_licence_costs_nothing(site):
    rows = f"sim,10,,{DAY},a\nsim,2,1000,2028-01-01,b\nfree,3,0,,"
    describe(site, None, f"name,tokens,yearly_fee,until,contract\n{rows}", PLAN)
    site.write(jobs=in_waves(12, 12, LICENSES="sim"))
    assert {row["name"]: row["yearly_cost"] for row in ask("plan", site.jobs)} == {"sim": None, "free": 0}
    assert ("sim", "renew", 10, None) in [row[2:6] for row in orders(site)]


def test_packs_and_bounds(site):
    rules = "[plan.items]\nSIM = { pack = 25 }\nspare = { min = 6 }\nodd = { pack = 4, max = 3 }"
    describe(site, None, "sim,4,1\nspare,50,1\nodd,9,1", PLAN + rules)
    site.write(jobs=in_waves(12, 4, LICENSES="sim"))
    assert [row[2:5] for row in orders(site)] == [("sim", "buy", 25), ("spare", "drop", 44), ("odd", "drop", 8)]
    describe(site, None, "sim,4,1", f"{PLAN}items.sim = {{ pack = 3, max = 9 }}")
    assert planned(site) == {"sim": 7}
    assert "That waiting is for the max of sim" in said("plan", site.jobs)


def test_a_class_has_its_own_target_and_flags_win(site):
    site.write(jobs=[*in_waves(8, 8, LICENSES="a", JOBCLASS="Signoff"), *in_waves(8, 8, 9, LICENSES="b", JOBCLASS="x")])
    describe(site, None, "a,8,1\nb,8,1", '[plan]\ntarget = "p95=4h"\nclass_targets = { signoff = "mean=1m" }')
    assert planned(site) == planned(site, "--by", "class") == {"a": 8, "b": 2}
    assert "In class Signoff, jobs wait 0 s on average" in said("plan", site.jobs, "--format", "csv")
    assert planned(site, "--target", "p95=1m") == {"a": 8, "b": 8}


def test_a_project_grows_by_itself(site):
    site.write(jobs=[*in_waves(6, 6, LICENSES="a", PROJECT="aurora"), *in_waves(6, 6, 7, LICENSES="b", PROJECT="x")])
    describe(site, None, "a,6,1\nb,6,1", f"{PLAN}demand = 2\nproject_demand = {{ Aurora = 3 }}")
    assert planned(site) == {"a": 18, "b": 12}
    assert "3 times the work of aurora, 2 times the other work" in said("plan", site.jobs, "--format", "csv")


def test_today_is_what_is_owned_on_the_last_day_for_the_waits_too(site):
    describe(site, None, f"name,tokens,token_hour,from,until\nsim,2,1,,{DAY}\nsim,8,1,{DAY + timedelta(1)},", PLAN)
    site.write(jobs=in_waves(8, 2, LICENSES="sim"))
    site.write(later := DAY + timedelta(1), in_waves(8, 8, first=9, day=later, LICENSES="sim"))
    message = said("plan", site.jobs, "--format", "csv")
    assert "against 0 s today" in message
    assert "the same as with today's numbers" in message
    assert "Warning: This plan rests on only 1 day" in message


def test_desktops_are_refused_no_oftener_than_today_unless_that_is_allowed(tmp_path):
    farm = replace(FARMS["desktops, with a log"], days=4)
    farm = replace(farm, tokens=farm.tokens | {"sim": 54})
    config = farm.write(tmp_path)

    def sim():
        row = ask("plan", "--config", config, "--target", "p95=3h")[0]
        return row["recommended"], row["refusals_today"], row["refusals_planned"]

    tokens, today, predicted = sim()
    assert predicted <= today
    assert tokens >= 53
    config.write_text(f"{config.read_text()}\n[plan.items]\nsim = {{ refusals = {4 * today} }}")
    tokens, _, predicted = sim()
    assert 2 * today < predicted <= 4 * today
    assert predicted / today == pytest.approx(true_refusals(farm, tokens) / true_refusals(farm, 54), rel=0.3)


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        (
            "items.sin = { pack = 2 }",
            "plan.items (in FILE): for the plan's year, the lists have no tokens or hosts of sin; ",
        ),
        ("items.sim = { packs = 2 }", "did you mean plan.items.sim.pack"),
        ("items.sim = { min = 3, max = 2 }", "max is 2, and so below min"),
        ("items = { sim = {}, SIM = {} }", "sim is named twice"),
        ('class_targets = { nosuch = "p95=1m" }', "has the class nosuch"),
        ('class_targets = { x = "soon" }', "plan.class_targets.x (in FILE): 'soon' is not like p95=10m"),
        ("project_demand = { nosuch = 2 }", "has the project nosuch"),
    ],
)
def test_a_rule_that_cannot_be_followed_is_refused(site, setting, words):
    describe(site, None, "sim,1", PLAN + setting)
    site.write(jobs=in_waves(1, 1, LICENSES="sim"))
    message = said("plan", site.jobs, status=2)
    assert all(part in message for part in words.split("FILE"))
