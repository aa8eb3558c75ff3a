import gzip
import os
import re
from datetime import timedelta

import dagster as dg
import pytest
from dagster._core.definitions.job_base import InMemoryJob
from dagster._core.execution.api import execute_run

from vov_assets.defs.scope import DAY_JOB
from vov_assets.pipeline.daily.steps import DayBuilder
from vov_assets.pipeline.opendc.events import Events
from vov_assets_tests.defs.results import checks, failed_checks, failure, materialized
from vov_assets_tests.helpers import DAY, DAY_FILES, HEADER, ROOT, WORKED, job, lines, rewrite, rows, snapshot, vov

NEXT = DAY + timedelta(1)
TABLES = {"jobs", "rejected_lines", "task_events", "task_meta", "host_meta", "simulation_meta", "daily_usage"}


def by_task(table):
    return table.sort_by([("task_id", "ascending"), ("timestamp", "ascending")])


def test_a_day_has_the_same_tables_as_the_command_writes(site, deployment, tmp_path):
    site.file(suffix=".gz").write_bytes(gzip.compress(WORKED.read_bytes()))
    result = deployment.run()
    vov("convert", site.jobs, "--out", tmp_path / "out")

    assert result.success
    assert set(snapshot(site.folder())) == set(DAY_FILES)
    for path in set(DAY_FILES) - {"daily_usage.parquet"}:
        assert rows(site.folder() / path) == rows(tmp_path / "out" / path)
    assert materialized(result).keys() == TABLES | {"jobs_file"}
    assert {check.partition for check in checks(result).values()} == {str(DAY)}
    assert len(checks(result)) == 13
    assert "ERROR" not in failed_checks(result).values()


def test_assets_describe_themselves(site, deployment):
    site.write()
    graph = deployment.defs.resolve_asset_graph()
    for name in TABLES:
        asset = graph.get(dg.AssetKey(name))
        assert asset.description.startswith("One row")
        assert all(column.description for column in asset.metadata["dagster/column_schema"].columns)
    assert all(graph.get(key).code_version for key in graph.materializable_asset_keys)
    assert graph.get(dg.AssetKey("jobs_file")).is_external
    assert graph.get(dg.AssetKey("jobs")).freshness_policy.fail_window.to_timedelta() == timedelta(hours=48)


def test_a_day_shows_its_figures_with_names_as_text(site, deployment):
    jobs = [job(n, JOBNAME="![x](http://a.test/x) <b>|") for n in range(1, 10)]
    site.file().write_text(HEADER + lines(jobs) + "ruined\n")
    result = deployment.run()
    shown = materialized(result)

    assert failed_checks(result) == {"rejected_lines.rejected_share": "WARN"}
    assert shown["task_events"]["dagster/partition_row_count"].value == 27
    assert "| COMPLETED | 9 |" in shown["task_events"]["rows by state"].value
    assert shown["task_events"]["path"].value == str(site.folder() / "task.parquet")
    assert "wrong number of fields" in shown["rejected_lines"]["rejects by reason"].value
    assert r"\<b\>\|" in shown["jobs"]["preview"].value
    assert "http://" not in shown["jobs"]["preview"].value


@pytest.mark.parametrize("content", ["", HEADER])
def test_a_file_with_no_jobs_gives_empty_tables(site, deployment, content):
    site.file().write_text(content)
    result = deployment.run()
    assert result.success
    assert failed_checks(result) == {"jobs.read_cleanly": "WARN"}
    assert "has no jobs, though its day is over" in checks(result)["jobs.read_cleanly"].metadata["finding 1"].value
    assert rows(site.folder() / "task.parquet") == []
    assert rows(site.folder() / "meta/simulation.parquet") == [{"start_time": 0}]


def test_a_day_with_no_file_is_skipped(site, deployment):
    site.write()
    result = deployment.run(NEXT)
    messages = [entry.user_message for entry in deployment.instance.all_logs(result.run_id)]
    assert result.success
    assert not materialized(result)
    assert any(message.startswith(f"Skipped {NEXT}") for message in messages)
    assert not site.folder(NEXT).exists()
    assert [(c.passed, c.description) for c in checks(result).values()] == [(True, "No jobs file for this day.")] * 13
    in_a_backfill = materialized(deployment.run(NEXT, tags={"dagster/backfill": "any"}))
    assert {name: shown["note"].value for name, shown in in_a_backfill.items()} == dict.fromkeys(
        TABLES, "No jobs file for this day."
    )


def test_a_ruined_file_fails_and_the_good_tables_stay(site, deployment):
    site.write()
    site.build()
    good = snapshot(site.store)
    site.file().write_text(HEADER + lines([job(1)]) + "ruined,line\n" * 5)
    result = deployment.run()

    assert failed_checks(result) == {"rejected_lines.rejected_share": "ERROR"}
    assert "5 of 6 lines rejected" in failure(result)
    assert "line 5: ruined,line" in failure(result)
    assert not materialized(result)
    assert snapshot(site.store) == good


def test_events_that_fail_a_check_never_replace_good_ones(site, deployment, monkeypatch):
    site.write()
    site.build()
    good = snapshot(site.store)
    right = Events._table
    monkeypatch.setattr(Events, "_table", lambda *arguments: right(*arguments)[::-1])
    result = deployment.run(asset_selection=[dg.AssetKey("task_events")])

    assert failed_checks(result)["task_events.row_order"] == "ERROR"
    assert "task.parquet row 1" in failure(result)
    assert snapshot(site.store) == good


def test_a_file_that_shrank_is_refused_unless_forced(site, deployment):
    site.write(jobs=3)
    site.build()
    site.file().write_text("")
    assert "0 data lines, fewer than the 3 stored" in (message := failure(deployment.run()))
    assert message.endswith("or materialize it with `force: true`")
    assert f"backfill --force --from {DAY} --to {DAY}" in vov("backfill", "--no-report", status=1).stderr
    assert len(rows(site.folder() / "jobs.parquet")) == 3

    assert deployment.run(run_config={"ops": {"parse_jobs_file": {"config": {"force": True}}}}).success
    assert rows(site.folder() / "jobs.parquet") == []


def test_a_pruned_day_is_rebuilt_under_new_settings(site, deployment):
    site.write(jobs=1)
    site.build()
    site.file().unlink()
    site.configure("interval = 0")
    assert deployment.run().success
    assert [row["task_state"] for row in rows(site.folder() / "task.parquet")] == [
        "PROVISIONING",
        "RUNNING",
        "COMPLETED",
    ]


def test_one_asset_alone_leaves_no_mix_of_its_ops_tables(site, deployment):
    site.write()
    site.build()
    site.configure("core_mhz = 1000")
    assert materialized(deployment.run(asset_selection=[dg.AssetKey("host_meta")])).keys() == {"host_meta"}
    assert max(row["cpu_demand"] for row in rows(site.folder() / "task.parquet")) == 1000
    vov("check", site.folder())


def test_checks_run_again_on_a_stored_day_and_write_nothing(site, deployment):
    site.write()
    site.build()
    assert len(checks(clean := deployment.run(job="check_day"))) == 13
    assert not failed_checks(clean)
    built, again = deployment.run(), deployment.run(job="check_day")
    assert {check.target_materialization_data.run_id for check in checks(again).values()} == {built.run_id}

    rewrite(site.folder() / "task.parquet", by_task)
    stored = snapshot(site.store)
    result = deployment.run(job="check_day")
    assert failed_checks(result) == {"task_events.row_order": "ERROR"}
    assert "task.parquet row 7" in checks(result)["task_events.row_order"].metadata["finding 1"].value
    assert not result.success
    assert snapshot(site.store) == stored


def test_checks_launched_with_no_day_cover_every_stored_day(site, deployment):
    for day in (DAY, NEXT):
        site.write(day)
        site.build(day)
    (site.folder(NEXT) / "task.parquet").write_bytes(b"not Parquet")
    key = dg.AssetCheckKey(dg.AssetKey("task_events"), "counters")
    only_the_check = deployment.defs.resolve_job_def(DAY_JOB).get_subset(
        asset_selection=set(), asset_check_selection={key}
    )
    result = only_the_check.execute_in_process(instance=deployment.instance)
    outcomes = {c.partition: c.passed for c in result.get_asset_check_evaluations()}
    assert outcomes == {str(DAY): True, str(NEXT): False, None: False}


def test_a_worker_with_other_settings_refuses_the_run(site, deployment):
    site.write()
    run = deployment.leave_run(DAY, dg.DagsterRunStatus.NOT_STARTED)
    site.configure("interval = 60")
    result = execute_run(InMemoryJob(deployment.defs.resolve_job_def(DAY_JOB)), run, deployment.instance)
    assert "interval is 60 here, but 300 for the run" in failure(result)
    assert not snapshot(site.store)


def test_a_run_that_is_terminated_stops_before_its_next_step(site, deployment, monkeypatch):
    site.write()
    parse = DayBuilder.stage_jobs_file

    def terminated_meanwhile(*arguments):
        deployment.instance.report_run_canceling(*deployment.instance.get_runs())
        return parse(*arguments)

    monkeypatch.setattr(DayBuilder, "stage_jobs_file", terminated_meanwhile)
    assert "its run was terminated" in vov("backfill", "--no-report", status=1).stderr
    assert [run.status.value for run in deployment.instance.get_runs()] == ["CANCELED"]
    assert set(snapshot(site.folder())) == {"jobs.parquet", "rejects.parquet"}


def test_a_run_may_configure_its_queue(site, deployment):
    site.write(jobs=1)
    config = deployment.defs.resources["queue"].model_dump(exclude_none=True) | {"interval": 0}
    assert deployment.run(run_config={"resources": {"queue": {"config": config}}}).success
    assert len(rows(site.folder() / "task.parquet")) == 3


def test_days_begin_with_the_oldest_file_or_stored_day_and_include_today(site, deployment):
    def days():
        return deployment.defs.resolve_job_def(DAY_JOB).partitions_def.get_partition_keys()

    site.write(DAY)
    site.write(NEXT)
    assert (days()[0], days()[-1]) == (str(DAY), str(site.settings.today()))

    site.jobs.rename(away := site.root / "unmounted")
    assert days()[0] == str(DAY)
    away.rename(site.jobs)

    site.build(DAY)
    site.file(DAY).unlink()
    assert days()[0] == str(DAY)

    site.configure('first_day = "2026.03.20"')
    os.environ["VOV_TIMEZONE"] = "Pacific/Kiritimati"
    assert (days()[0], days()[-1]) == ("2026-03-20", str(site.settings.today()))


def test_only_one_module_imports_what_is_private_to_dagster():
    private = [path.name for path in ROOT.glob("vov_assets/**/*.py") if re.search(r"dagster\w*\._", path.read_text())]
    assert private == ["internals.py"]


def test_jobs_of_the_whole_farm_still_take_a_queues_run_configuration(built, deployment):
    config = {"resources": {"queue": {"config": deployment.defs.resources["queue"].model_dump(exclude_none=True)}}}
    assert deployment.run(None, "read_inventory", run_config=config).success
