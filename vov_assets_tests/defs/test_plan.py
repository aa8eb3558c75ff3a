"""The asset `farm_plan`: what it holds, and when it is made."""

import multiprocessing
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from types import SimpleNamespace

import dagster as dg
import pytest

from vov_assets.answers.plan.output import plan_outputs
from vov_assets.answers.stored_plan import read_plan
from vov_assets.api import Site
from vov_assets.defs import progress
from vov_assets.defs.runs import INPUTS_TAG
from vov_assets.store.locations import open_folder
from vov_assets_tests.defs.results import download, failure, markdown, materialized, text
from vov_assets_tests.helpers import DAY, HEADER, job, rows, vov, wait_for
from vov_assets_tests.sites import HOUR, describe

SENSOR, JOB = "farm_plan_sensor", "refresh_plan"
LICENSES, PLAN = "name,tokens,token_hour,contract,from\nsim,1,1,A,\n", '[plan]\ntarget = "p95=10m"\n'


def add_days(site, *offsets):
    """On each, two jobs want the licence at once, and one waits an hour for it."""
    for day in (DAY + timedelta(offset) for offset in offsets):
        first = 2 * day.toordinal()
        jobs = [job(first + n, (n + 1) * HOUR, (n + 2) * HOUR, wait=n * HOUR, day=day, LICENSES="sim") for n in (0, 1)]
        site.write(day, jobs)
        site.build(day)


def stored(site):
    return read_plan(open_folder(site.store))


@pytest.fixture
def wait(monkeypatch):
    """Moves the clock on by some minutes."""

    def move(minutes):
        monkeypatch.setattr(time, "time", lambda before=time.time: before() + 60 * minutes)

    return move


@pytest.fixture
def plans(deployment, wait):
    """Lets the days rest, ticks the sensor, and runs what it asks for."""

    def tick():
        wait(6)
        return [deployment.run(None, JOB).success for _ in deployment.tick(SENSOR).run_requests or []]

    return tick


def test_only_a_target_defines_the_asset(site, deployment):
    def parents_of_the_report():
        return {key.path[-1] for key in deployment.defs.resolve_assets_def("farm_report").dependency_keys}

    describe(site, None, LICENSES, "[plan]\ndemand = 2")
    assert dg.AssetKey("farm_plan") not in deployment.defs.resolve_all_asset_keys()
    assert "farm_plan" not in parents_of_the_report()
    describe(site, None, LICENSES, PLAN)
    assert "farm_plan" in parents_of_the_report()


@pytest.mark.slow
def test_the_asset_is_the_commands_plan_of_all_queues_and_the_report_follows_it(site, deployment):
    (site.root / "licenses.csv").write_text(LICENSES)
    night = site.add_queue(toml=f'license_list = "licenses.csv"\n{PLAN}')
    add_days(site, 0, 1)
    for day in (DAY, DAY + timedelta(1)):
        night.write(day, [job(day.day, 3 * HOUR, 4 * HOUR, wait=2 * HOUR, day=day, LICENSES="sim")])
        night.build(day)
    asked = Site().plan()
    site.write(site.settings.today())
    deployment.follow(deployment.tick("farm_report_sensor"), "refresh_report")
    assert not deployment.tick("farm_report_sensor").run_requests

    result = deployment.run(None, JOB)
    shown, plan = materialized(result)["farm_plan"], stored(site)
    (row,) = rows(site.store / "reports/farm_plan.parquet")
    assert list(row) == list(asked.columns)
    assert (row["name"], row["owned"], row["recommended"], row["yearly_cost"]) == ("sim", 1, 3, 3 * 8760)
    assert asked["recommended"].tolist() == [3]
    assert (plan.target, plan.first_day, plan.last_day) == ("p95=10m", DAY, DAY)
    assert plan.summary[0] in shown["summary"].value
    assert "behind" not in text(shown)
    assert "| sim |" in markdown(shown)
    assert "Plan for next year" in download(deployment.instance, shown).read_text()
    assert any(entry.user_message.startswith("Replaying: ") for entry in deployment.instance.all_logs(result.run_id))
    assert deployment.tick("farm_report_sensor").run_requests


@pytest.mark.slow
def test_a_plan_is_made_again_only_when_that_is_worth_it(site, deployment, plans):
    describe(site, None, f"{LICENSES}sim,1,1,B,{DAY + timedelta(7)}", PLAN)
    add_days(site, *range(5))
    assert (plans(), plans()) == ([True], [])

    site.write(today := site.settings.today())
    site.build(today)
    add_days(site, 5)
    assert plans() == []
    site.file(today).unlink()
    for table in site.folder(today).rglob("*.parquet"):
        table.unlink()
    add_days(site, 6)
    assert (plans(), plans()) == ([True], [])
    add_days(site, 7)
    assert (plans(), stored(site).rows[0].owned) == ([True], 2)

    describe(site, None, LICENSES, PLAN)
    assert (plans(), stored(site).rows[0].owned) == ([True], 1)
    describe(site, None, LICENSES, PLAN.replace("10m", "2h"))
    assert (plans(), stored(site).rows[0].recommended) == ([True], 1)
    (site.store / "reports/farm_plan.parquet").write_text("damaged")
    assert (plans(), plans()) == ([True], [])

    add_days(site, 8)
    assert deployment.run(None, JOB).success  # By hand.
    assert (plans(), stored(site).last_day) == ([], DAY + timedelta(7))


@pytest.mark.slow
def test_a_long_history_gets_a_plan_a_week_from_its_latest_year(site, deployment, plans):
    describe(site, None, f"{LICENSES}sim,1,1,B,{DAY + timedelta(38)}", PLAN)
    add_days(site, -400, *range(30))
    assert plans() == [True]
    assert stored(site).last_day == DAY + timedelta(28)
    assert stored(site).last_day - stored(site).first_day <= timedelta(364)
    add_days(site, *range(30, 36))
    assert plans() == []
    add_days(site, 36)
    assert plans() == [True]
    add_days(site, 37)
    assert plans() == []
    add_days(site, 38)  # The day of the purchase.
    assert (plans(), stored(site).rows[0].owned) == ([True], 2)


@pytest.mark.slow
def test_a_ruined_day_gets_advice_that_mends_it(site, deployment):
    describe(site, None, LICENSES, PLAN)
    site.file(ruined := DAY + timedelta(1)).write_text(HEADER + "junk\n")
    deployment.run(ruined)
    advice = f"To mend {ruined}, first remove the cause, as by restoring the jobs file"
    assert advice in failure(deployment.run(None, "plan"))
    add_days(site, 0, 2)
    assert advice in vov("plan").stderr
    site.write(ruined)
    assert deployment.run(ruined).success
    assert str(ruined) not in "".join(line for line in vov("plan").stderr.splitlines() if "Warning" in line)


def test_progress_is_logged_even_while_nothing_advances(monkeypatch):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 0.01)
    lines = []
    with progress.logged_progress(SimpleNamespace(info=lines.append)) as step, step("Replaying", "replay", None) as add:
        assert "Replaying: started." in lines
        add(2)
        wait_for(lambda: lines.count("Replaying: 2 replays so far.") > 1)


def test_the_sensor_waits_for_a_backfill_but_not_for_today(site, deployment, wait):
    describe(site, None, LICENSES, PLAN)
    add_days(site, 0, 1)
    assert not deployment.tick(SENSOR).run_requests
    wait(6)
    run = deployment.leave_run(DAY - timedelta(1))
    assert not deployment.tick(SENSOR).run_requests
    deployment.instance.report_run_canceled(run)
    deployment.leave_run(site.settings.today())
    assert deployment.tick(SENSOR).run_requests


@pytest.mark.slow
def test_a_failed_plan_is_tried_again_after_a_day_or_an_edit(site, deployment, plans, wait):
    describe(site, None, LICENSES, PLAN.replace("p95=10m", "soon"))
    add_days(site, 0, 1)
    assert "is not like p95=10m" in failure(deployment.run(None, JOB))
    assert (plans(), plans()) == ([False], [])
    wait(23 * 60)
    assert plans() == []
    wait(60)
    assert (plans(), plans()) == ([False], [])
    describe(site, None, LICENSES, PLAN.replace("p95=10m", "sooner"))
    assert plans() == [False]


@pytest.mark.parametrize(
    ("licenses", "days", "reason"),
    [
        (None, [0, 1], "set host_list, license_list or both"),
        (LICENSES, [], "the store has no day that is over"),
        (LICENSES, [0], "all days are still provisional"),
        ("name,tokens,from\nsim,1,2026-09-01", [0, 1], "the lists give the farm no host and no token on 2026-03-16"),
    ],
)
def test_with_nothing_to_plan_nothing_fails_and_the_sensor_says_why(site, deployment, plans, licenses, days, reason):
    describe(site, None, licenses, PLAN)
    add_days(site, *days)
    result = deployment.run(None, JOB)
    assert (result.success, materialized(result), plans()) == (True, {}, [])
    assert f"There is nothing to plan yet: {reason}" in deployment.tick(SENSOR).skip_message


def test_settled_days_without_jobs_are_nothing_to_plan(site, deployment, plans):
    describe(site, None, LICENSES, PLAN)
    site.write(DAY, [])
    site.build(DAY)
    add_days(site, 1)
    assert (plans(), plans()) == ([True], [])
    assert "the settled days have no jobs" in deployment.tick(SENSOR).skip_message


@pytest.mark.slow
def test_backfill_makes_the_plan_once_and_before_the_report(site, deployment):
    describe(site, None, LICENSES, PLAN)
    add_days(site, 0)
    early = vov("backfill")
    assert "Note: There is nothing to plan yet: all days are still provisional" in early.stderr
    assert ("Refreshed the plan" in early.stdout, "Refreshed the farm report" in early.stdout) == (False, True)

    add_days(site, 1)
    assert "plan" not in vov("backfill", "--no-report").stdout.replace(str(site.root), "")
    printed = vov("backfill").stdout
    assert printed.index("Refreshed the plan") < printed.index("Refreshed the farm report")
    assert stored(site).rows[0].recommended == 2
    assert "Refreshed" not in vov("backfill").stdout


@pytest.mark.slow
def test_backfill_makes_the_report_though_the_plan_is_killed_under_way_or_has_failed(site, deployment, wait):
    describe(site, None, LICENSES, PLAN)
    add_days(site, 0, 1)
    before = set(multiprocessing.active_children())
    with ThreadPoolExecutor(1) as thread:
        thread.submit(lambda: wait_for(lambda: set(multiprocessing.active_children()) - before).pop().kill())
        killed = vov("backfill", status=1)
    assert "the plan failed: its process was killed" in killed.stderr
    assert "Refreshed the farm report" in killed.stdout

    instance, (output,) = deployment.instance, plan_outputs(site.settings)
    run = instance.create_run_for_job(deployment.defs.resolve_job_def(JOB), tags={INPUTS_TAG: output.inputs})
    instance.report_dagster_event(dg.DagsterEvent(dg.DagsterEventType.RUN_START.value, JOB), run.run_id)
    assert "Another run is making the plan" in vov("backfill").stderr
    wait(30)
    instance.report_run_failed(run)
    assert f"see run {run.run_id} in the UI. It is tried again after 24 hours" in vov("backfill", status=1).stderr
    assert stored(site) is None
