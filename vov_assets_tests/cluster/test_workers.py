import os
import subprocess
import time
from contextlib import ExitStack
from datetime import timedelta

import pytest

from vov_assets.config.loading import load_settings
from vov_assets.pipeline.daily.survey import survey
from vov_assets.store.days import Store
from vov_assets_tests import servers
from vov_assets_tests.cluster import services
from vov_assets_tests.helpers import COMMAND, build_day, rows, snapshot, staged, vov, wait_for

pytestmark = pytest.mark.cluster
BACKFILL = """mutation($days: [String!]) {launchPartitionBackfill(backfillParams: {partitionNames: $days,
    assetSelection: [{path: ["jobs"]}, {path: ["rejected_lines"]}]}) {__typename}}"""
TERMINATE = "mutation($id: String!) {terminateRun(runId: $id) {__typename}}"


@pytest.fixture
def stack(site, s3):
    with ExitStack() as stack:
        stack.enter_context(services.postgres(site.root))
        stack.enter_context(services.redis(site.root))
        yield stack


def dump(table):
    import psycopg2

    url = os.environ["VOV_POSTGRES_URL"].replace("+psycopg2", "")
    with psycopg2.connect(url) as connection, connection.cursor() as cursor:
        cursor.execute(f"select * from {table}")
        return str(cursor.fetchall())


def test_two_workers_backfill_into_s3_through_a_kill_and_an_outage(site, s3, stack):
    os.environ["VOV_MAX_RUNS"] = "3"
    days = [site.settings.today() - timedelta(age) for age in range(20, 0, -1)]
    for day in days[1:]:
        site.write(day, 5000)
    workers = [stack.enter_context(services.worker(site.root / name)) for name in ("first", "second")]
    ui = stack.enter_context(servers.ui(site.root))

    def runs(status):
        return [run for run in ui.runs() if (run["jobName"], run["status"]) == ("materialize_day", status)]

    ui.wait_for(lambda: all("succeeded" in worker.log.read_text() for worker in workers), 300)
    site.write(days[0], 5000)  # It is before the first partition that anyone has loaded.
    wait_for(lambda: "jobs.parquet.tmp" in staged(site.root / "first"))
    workers[0].kill()
    workers[0].start()
    ui.wait_for(lambda: len(runs("SUCCESS")) >= 8, 300)
    s3.kill()
    ui.wait_for(lambda: "STEP_UP_FOR_RETRY" in dump("event_logs"), 300)
    s3.start()
    ui.wait_for(
        lambda: {run["dagster/partition"] for run in runs("SUCCESS")} == set(map(str, days)) or time.sleep(1), 600
    )

    assert runs("FAILURE")
    assert survey(site.settings, None).due() == {}
    s3.files.get(os.environ["VOV_STORE"], str(remote := site.root / "remote"), recursive=True)
    for day in days:
        build_day(load_settings(store=str(site.store)), day)
    assert {str(path.relative_to(remote)) for path in remote.glob("day=*/**/*.*")} == snapshot(site.store).keys()
    for path in snapshot(site.store):
        assert rows(remote / path) == rows(site.store / path)
    vov("check", remote)

    ui.ask(BACKFILL, days=[str(day) for day in days[:2]])
    ui.wait_for(lambda: ui.backfills() == ["COMPLETED_SUCCESS"], 300)
    logs = [server.log.read_text() for server in (ui, *workers)] + [(site.home / "dagster.yaml").read_text()]
    tables = [dump(table) for table in ("event_logs", "runs", "run_tags", "job_ticks")]
    assert not [
        text[:200]
        for text in (*logs, *tables, ui.ask("{instance {info}}")["instance"]["info"])
        if services.SECRET in text
    ]


def test_a_worker_with_other_settings_fails_the_run_and_writes_nothing(site, s3, stack):
    site.write(site.settings.today() - timedelta(1))
    stack.enter_context(services.worker(site.root / "worker", "--interval", "60"))
    ui = stack.enter_context(servers.ui(site.root))
    ui.wait_for(lambda: [run["status"] for run in ui.runs() if run["jobName"] == "materialize_day"] == ["FAILURE"])
    assert "interval is 60 here, but 300 for the run" in dump("event_logs")
    assert not s3.files.glob(f"{os.environ['VOV_STORE']}/day=*")


def test_a_run_that_is_terminated_ends_as_cancelled_and_is_not_retried(site, stack):
    os.environ["VOV_STORE"] = str(site.store)
    days = [site.settings.today() - timedelta(age) for age in (1, 2)]
    site.configure(f"first_day = {days[1]}")
    stack.enter_context(services.worker(site.root / "worker"))
    ui = stack.enter_context(servers.ui(site.root))

    def runs(day):
        return {run["id"]: run["status"] for run in ui.runs() if run.get("dagster/partition") == str(day)}

    def terminate(day):
        ui.wait_for(lambda: list(runs(day).values()) == ["STARTED"])
        answer = ui.ask(TERMINATE, id=next(iter(runs(day))))
        assert answer["terminateRun"]["__typename"] == "TerminateRunSuccess"

    # Holding a day's lock keeps its run from ending by itself.
    with Store(str(site.store)).stage(days[0]):
        site.write(days[0])
        terminate(days[0])
        ui.wait_for(lambda: list(runs(days[0]).values()) == ["CANCELED"], 100)
    sensors = ui.ask("{repositoriesOrError {... on RepositoryConnection {nodes {sensors {sensorState {id}}}}}}")
    for sensor in sensors["repositoriesOrError"]["nodes"][0]["sensors"]:
        ui.ask("mutation($id: String) {stopSensor(id: $id) {__typename}}", id=sensor["sensorState"]["id"])
    with Store(str(site.store)).stage(days[1]):
        site.write(days[1])
        command = [*COMMAND, "backfill", "--no-report", "--to", days[1]]
        backfill = stack.enter_context(servers.Server(command, site.root / "backfill.log"))
        terminate(days[1])
    assert backfill.process.wait(120) == 1
    assert [list(runs(day).values()) for day in days] == [["CANCELED"]] * 2


@pytest.mark.parametrize("variable", ["VOV_POSTGRES_URL", "VOV_REDIS_URL"])
def test_a_server_that_refuses_a_worker_is_named_without_its_password(site, stack, variable):
    os.environ[variable] = os.environ[variable].replace(services.SECRET, f"{services.SECRET}-wrong")
    process = subprocess.run([*COMMAND, "worker"], capture_output=True, text=True, timeout=120)
    assert process.returncode == 1
    assert variable in process.stderr
    assert services.SECRET not in process.stderr
    assert "Traceback" not in process.stderr
