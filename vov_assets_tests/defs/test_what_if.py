import csv
from datetime import timedelta

import pytest

from vov_assets_tests.defs.results import download, failure, markdown
from vov_assets_tests.helpers import DAY, job, vov
from vov_assets_tests.sites import HOUR, describe

pytestmark = pytest.mark.slow


def simulate(deployment, **config):
    return deployment.run(None, "simulate", run_config={"ops": {"replay_what_ifs": {"config": config}}})


def test_the_job_writes_run_folders_and_shows_its_page(site, deployment):
    assert "the store has no days yet" in failure(simulate(deployment))
    describe(site, None, "sim,1")
    site.write(jobs=[job(n, n * HOUR, (n + 1) * HOUR, wait=n * HOUR, LICENSES="sim") for n in range(2)])
    site.build()
    assert "the licence list lacks simm" in failure(simulate(deployment, tokens=["simm=2"]))

    result = simulate(deployment, tokens=["sim=2"])
    (shown,) = (event.step_output_data.metadata for event in result.all_events if event.is_successful_output)
    assert "The mean wait goes from 30 min to 0 s" in shown["summary"].value
    assert "](data:image/png;base64," in markdown(shown)
    (folder,) = (site.store / "exports").iterdir()
    assert sorted(path.name for path in folder.iterdir()) == ["as-it-is", "sim=2", "what-if.html"]
    assert download(deployment.instance, shown).read_text() == (folder / "what-if.html").read_text()
    vov("check", folder / "sim=2")


def test_the_plan_job_writes_its_page_and_its_rows(site, deployment):
    def plan(**config):
        return deployment.run(None, "plan", run_config={"ops": {"make_plan": {"config": config}}})

    describe(site, None, "sim,1,1")
    site.write(jobs=[job(n, n * HOUR, (n + 1) * HOUR, wait=n * HOUR, LICENSES="sim") for n in range(2)])
    site.build()
    assert "is not like p95=10m" in failure(plan(target="soon"))
    assert "by: 'host' is not one of user" in failure(plan(by="host"))

    (shown,) = (event.step_output_data.metadata for event in plan().all_events if event.is_successful_output)
    assert "Buy 1 token of sim." in shown["summary"].value
    (folder,) = (site.store / "exports").iterdir()
    assert "license,sim,1,2,17520" in (folder / "plan.csv").read_text()
    assert "Plan for next year" in download(deployment.instance, shown).read_text()
    assert f"(/logs/exports/{folder.name}/plan/csv)" in shown["download"].value


def test_the_plan_job_takes_from_the_settings_what_its_configuration_does_not_say(site, deployment):
    def planned(**config):
        run_id = deployment.run(None, "plan", run_config={"ops": {"make_plan": {"config": config}}}).run_id
        with (site.store / f"exports/plan-{run_id[:8]}/plan.csv").open() as file:
            (row,) = csv.DictReader(file)
        return row

    describe(site, None, "sim,1,1", '[plan]\ntarget = "p95=2h"')
    site.write(jobs=[job(n, n * HOUR, (n + 1) * HOUR, wait=n * HOUR, LICENSES="sim") for n in range(2)])
    site.build()
    assert (planned()["recommended"], planned(target="p95=10m")["recommended"]) == ("1", "2")


@pytest.mark.parametrize("name", ["simulate", "plan"])
def test_a_page_says_that_the_store_is_behind(site, deployment, name):
    def page():
        run_id = deployment.run(None, name).run_id
        (path,) = site.store.glob(f"exports/*-{run_id[:8]}/*.html")
        return path.read_text()

    describe(site, None, "sim,1,1")
    jobs = [job(n, n * HOUR, (n + 1) * HOUR, wait=n * HOUR, LICENSES="sim") for n in range(3)]
    site.write(jobs=jobs[:2])
    site.build()
    assert "The store is behind" not in page()
    site.write(jobs=jobs)
    site.write(next_day := DAY + timedelta(1), jobs)
    assert f"The store is behind {site.jobs} for {DAY}, {next_day}" in page()
