"""Which stored plan the advice and the page may quote."""

import os
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from vov_assets.answers.inputs import Inputs
from vov_assets.answers.questions import OfHistory
from vov_assets.answers.stored_plan import plan_to_quote, premises_of
from vov_assets.sources.lists.loading import load_inventory
from vov_assets_tests.answers.stored_plans import store_plan
from vov_assets_tests.helpers import DAY
from vov_assets_tests.sites import describe

HOSTS, LICENSES = "name,cores,resources\nnode1,8,a b c d e", "name,tokens,token_hour\nsim,3,1"
TOML = '[prices]\ncore_hour = 1\n[plan]\ntarget = "p95=30m"\n'


def keep_a_plan(site):
    describe(site, HOSTS, LICENSES, TOML)
    site.write()
    site.build()
    rows = {"kind": ["license", "host_type"], "name": ["sim", "node"], "owned": [3, 1], "recommended": [5, 1]}
    rows |= {"yearly_cost": [43_800, None], "doubt": [None, None], "off_peak": pd.array([4, None], "Int64")}
    store_plan(site, rows, ["Buy 2 tokens of sim."])


def quoted(site, *sources):
    with Inputs(site.settings, tuple(map(str, sources))).history(OfHistory(), []) as history:
        return plan_to_quote(history)


def test_a_plan_is_found_from_the_settings_the_store_and_the_jobs_folder(site):
    keep_a_plan(site)
    plan, why_not = quoted(site)
    assert (why_not, plan.summary, str(plan.days)) == (None, ["Buy 2 tokens of sim."], f"{DAY} to {DAY}")
    sim, node = plan.row("license", "sim"), plan.row("host_type", "node")
    assert (sim.recommended, sim.yearly_cost, sim.off_peak, sim.doubt) == (5, 43_800, 4, None)
    assert (node.yearly_cost, node.off_peak, plan.row("license", "node")) == (None, None, None)
    assert quoted(site, site.jobs).plan == plan
    del os.environ["VOV_STORE"], os.environ["VOV_JOBS_DIR"]
    assert quoted(site, site.store).plan == plan


def test_a_jobs_folder_leads_to_the_store_that_it_has_by_default(site):
    del os.environ["VOV_STORE"]
    keep_a_plan(site)
    del os.environ["VOV_JOBS_DIR"]
    assert quoted(site, site.jobs).plan.target == "p95=30m"


def test_another_farms_jobs_get_no_plan(site, tmp_path):
    keep_a_plan(site)
    shutil.copytree(site.jobs, other := tmp_path / "other.swd/jobs")
    assert quoted(site, other) == (None, None)


@pytest.mark.parametrize(
    ("hosts", "licenses", "toml", "reason"),
    [
        (HOSTS, LICENSES, TOML + "demand = 2", "a change in the settings in [plan]."),
        (HOSTS, LICENSES, TOML.replace("= 1", "= 2"), "a change in the prices."),
        (HOSTS + "\nnode2,8", LICENSES + "\nspice,1", TOML, "a change in the host list and the licence list."),
        (HOSTS, LICENSES, TOML.partition("[plan]")[0], "no `target` in [plan]"),
    ],
)
def test_a_plan_that_no_longer_fits_is_not_quoted(site, hosts, licenses, toml, reason):
    keep_a_plan(site)
    describe(site, hosts, licenses, toml)
    plan, why_not = quoted(site)
    assert plan is None
    assert why_not.startswith("The stored plan of 2026-03-17 is not quoted")
    assert reason in why_not


def test_a_plan_outlasts_an_edit_that_means_nothing_to_it(site):
    keep_a_plan(site)
    describe(site, f"# Rack 4\n{HOSTS}", LICENSES, f"report_days = 7\n{TOML}")
    assert quoted(site).plan


@pytest.mark.slow
def test_the_premises_are_the_same_in_every_process(site):
    describe(site, HOSTS, LICENSES, TOML)
    program = (
        "from vov_assets.answers.stored_plan import premises_of\n"
        "from vov_assets.config.loading import load_settings\n"
        "from vov_assets.sources.lists.loading import load_inventory\n"
        "print(premises_of(settings := load_settings(), load_inventory(settings)))"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed.strip() == str(premises_of(site.settings, load_inventory(site.settings)))


def test_a_damaged_plan_is_named_and_a_missing_one_is_not(site):
    keep_a_plan(site)
    table = site.store / "reports/farm_plan.parquet"
    for content in (b"", table.read_bytes()[:-20], (site.folder() / "jobs.parquet").read_bytes()):
        table.write_bytes(content)
        plan, why_not = quoted(site)
        assert plan is None
        assert f"{table} is damaged" in why_not
    table.unlink()
    assert quoted(site) == (None, None)
