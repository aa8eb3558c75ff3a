"""Several queues in one set of definitions."""

from datetime import timedelta

import dagster as dg
import pyarrow as pa
import pytest

from vov_assets.defs.reconcile import NO_FILE
from vov_assets.defs.scope import queue_scopes
from vov_assets_tests.defs.results import requested
from vov_assets_tests.helpers import DAY, job, rows

pytestmark = pytest.mark.slow

NEXT = DAY + timedelta(1)
JOB, SENSOR = "materialize_day_late_night", "jobs_folder_sensor_late_night"


@pytest.fixture
def night(site):
    (site.root / "hosts.csv").write_text("name,cores,queue\nnode1,8,\nsun,4,main\nmoon,2,late-night")
    night = site.add_queue("late-night", 'host_list = "hosts.csv"')
    site.write(DAY)
    night.write(NEXT, [job(1, day=NEXT, USER="owl")])
    return night


def names(defs):
    repository = defs.get_repository_def()
    return {
        *(key.to_user_string() for key in defs.resolve_all_asset_keys()),
        *(part.name for part in (*repository.get_all_jobs(), *defs.sensors, *defs.schedules)),
        *(op.name for job in repository.get_all_jobs() for op in job.all_node_defs),
    }


def test_the_first_queue_keeps_every_released_name(site, deployment):
    alone = names(deployment.defs)
    assert alone >= {
        *("jobs_file", "jobs", "rejected_lines", "task_events", "task_meta", "host_meta", "simulation_meta"),
        *("daily_usage", "farm_report", "materialize_day", "check_day", "refresh_report", "export_run"),
        *("export_workload", "parse_jobs_file", "expand_events", "sum_usage", "check_stored_day", "write_run"),
        *("write_workload", "jobs_folder_sensor", "farm_report_sensor", "nightly_backfill"),
    }
    site.configure("")  # A settings file adds the bill, which all queues share.
    one_queue = names(deployment.defs)
    site.add_queue()
    assert names(deployment.defs) > one_queue > alone
    assert all(name.startswith("night/") or name.endswith("_night") for name in names(deployment.defs) - one_queue)


def test_each_queue_has_its_own_store_and_hosts_and_all_have_the_same_days(site, night, deployment):
    assert [queue.days.start.date() for queue in queue_scopes(site.settings)] == [DAY, DAY]
    assert requested(deployment.night("nightly_backfill_late_night")) == [NEXT]
    tick = deployment.tick(SENSOR)
    assert {(event.partition, event.description) for event in tick.asset_events} == {(str(DAY), NO_FILE)}
    results = deployment.follow(deployment.tick()) + deployment.follow(tick, JOB)
    assert [result.success for result in results] == [True, True]
    assert dg.AssetKey(["late-night", "jobs"]) in [e.asset_key for e in results[1].get_asset_materialization_events()]
    for folder, hosts in ((site.folder(DAY), ["node1", "sun"]), (night.folder(NEXT), ["moon", "node1"])):
        assert [host["host_name"] for host in rows(folder / "meta/host.parquet")] == hosts
    assert deployment.tick().skip_message == deployment.tick(SENSOR).skip_message == "1 day current."
    assert deployment.run(NEXT, "check_day_late_night").success


def test_a_run_of_one_queue_does_not_hold_the_same_day_of_another(site, night, deployment):
    site.write(NEXT)
    deployment.leave_run(NEXT, job=JOB)
    assert (requested(deployment.tick()), requested(deployment.tick(SENSOR))) == ([NEXT, DAY], [])


def test_a_second_queue_is_exported_and_loaded_from_its_own_store(site, night, deployment):
    night.build(NEXT)
    config = {"ops": {"write_run_late_night": {"config": {"first_day": str(DAY), "last_day": str(NEXT)}}}}
    assert deployment.run(None, "export_run_late_night", run_config=config).success
    export = night.store / f"exports/run-{DAY}_{NEXT}/meta"
    assert [task["user_name"] for task in rows(export / "task.parquet")] == ["owl"]

    @dg.asset(ins={"jobs": dg.AssetIn(["late-night", "jobs"])})
    def users(jobs: pa.Table) -> pa.Table:
        return jobs.select(["user_name"])

    deployment.added = [users]
    assert deployment.run(None, "__ASSET_JOB", asset_selection=[users.key]).success
    assert rows(site.store / "assets/users/part.parquet") == [{"user_name": "owl"}]
