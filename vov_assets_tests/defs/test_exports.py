import os
from datetime import timedelta

import pytest

from vov_assets_tests.defs.results import failure
from vov_assets_tests.helpers import DAY, HEADER, rows

pytestmark = pytest.mark.slow

NEXT = DAY + timedelta(1)
JOBS = {"export_run": "write_run", "export_workload": "write_workload"}


@pytest.fixture
def export(site, deployment):
    for day in (DAY, NEXT):
        site.write(day)
        site.build(day)

    def run(job, **config):
        config = {"first_day": str(DAY), "last_day": str(NEXT)} | config
        return deployment.run(None, job, run_config={"ops": {JOBS[job]: {"config": config}}})

    return run


def test_both_exports_write_under_the_store(site, export):
    os.environ["VOV_ANONYMIZE_KEY"] = "secret"
    assert export("export_run", relative=True).success
    assert export("export_workload", anonymize=True, last_day=str(DAY)).success
    assert rows(site.store / f"exports/run-relative-{DAY}_{NEXT}/task.parquet")[0]["timestamp"] == 0
    tasks = rows(site.store / f"exports/workload-anonymized-{DAY}_{DAY}/real_tasks.parquet")
    assert [task["user_name"][:5] for task in tasks] == ["user-"] * 3


@pytest.mark.parametrize("job", JOBS)
def test_a_range_with_a_failed_or_half_written_day_is_refused_by_name(site, deployment, export, job):
    (site.folder(DAY) / "meta/host.parquet").unlink()
    site.file(NEXT).write_text(HEADER + "ruined\n" * 9)
    deployment.run(NEXT)
    message = failure(export(job))
    assert f"day {DAY} is half-written: it lacks meta/host.parquet" in message
    assert f"day {NEXT} failed" in message
    assert not (site.store / "exports").exists()


@pytest.mark.parametrize("job", JOBS)
def test_an_export_says_that_the_store_is_behind(site, export, job):
    def logged():
        outputs = [event.step_output_data for event in export(job).all_events if event.is_successful_output]
        return " ".join(str(entry.value) for output in outputs for entry in output.metadata.values())

    assert "The store is behind" not in logged()
    site.write(NEXT, jobs=5)
    assert f"The store is behind {site.jobs} for {NEXT}" in logged()


def test_a_wrong_day_is_named(export):
    assert "'March' is not a day" in failure(export("export_run", first_day="March"))


def test_errors_name_run_configuration_and_no_flag_of_the_shell(site, export):
    messages = [failure(export("export_workload", scale=[2.0])), failure(export("export_run", anonymize=True))]
    (site.folder(DAY) / "meta/host.parquet").unlink()
    messages.append(failure(export("export_run", last_day=str(DAY))))
    site.configure("[limits]\nmax_task_rows = 1")
    messages.append(failure(too_long := export("export_run", first_day=str(NEXT))))
    assert (
        too_long.get_step_failure_events()[0].step_failure_data.user_failure_data.metadata["setting"].value
        == "interval"
    )
    assert messages[0].startswith("scale needs a host list")
    assert [message for message in messages if "--" in message or "`vov-assets" in message] == []


def test_a_quoted_line_is_not_reworded(site, deployment):
    site.file().write_text(HEADER + "sim --from here\n")
    assert failure(deployment.run()).endswith("line 4: sim --from here")
