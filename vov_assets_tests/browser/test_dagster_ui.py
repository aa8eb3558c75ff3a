"""A real browser against the real web server and daemon."""

import email.policy
import os
import re
import subprocess
import sys
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect

from vov_assets_tests import servers
from vov_assets_tests.helpers import HEADER, ROOT, rows, staged, vov, wait_for
from vov_assets_tests.test_docs import blocks

pytestmark = pytest.mark.ui
LOCATION = "locations/vov_assets.definitions"


@pytest.fixture
def days(site):
    """Five days. The first and the last are in the store already, so that the sensor has nothing to do."""
    days = [site.settings.today() - timedelta(age) for age in range(6, 1, -1)]
    for day in (days[0], days[-1]):
        site.write(day)
        site.build(day)
    return days


@pytest.fixture
def ui(site, days):
    with servers.ui(site.root) as server:
        yield server


def outcomes(ui, job):
    return {run["dagster/partition"]: run["status"] for run in ui.runs() if run["jobName"] == job}


def open_the_overview(ui, page):
    page.goto(ui.wait_for(lambda: re.search(r"Dagster is at (\S+)", ui.log.read_text()))[1])


def choose_days(page, text):
    page.get_by_role("button", name="Materialize all").click()
    box = page.get_by_role("dialog").get_by_role("textbox").first
    box.fill(text)
    box.press("Enter")


def test_what_a_person_does_by_hand(site, ui, page, days):
    """They share a server, as starting one takes longer than each of them."""
    read_the_report(site, ui, page)
    materialize_a_day_see_its_checks_pass_and_run_them_again(ui, page, days)
    launch_an_export_and_a_days_checks(site, ui, page, days)


def read_the_report(site, ui, page):
    ui.wait_for(lambda: any((run["jobName"], run["status"]) == ("refresh_report", "SUCCESS") for run in ui.runs()))
    open_the_overview(ui, page)
    page.get_by_role("link", name="farm_report").click()
    expect(page.get_by_role("row", name=re.compile("^summary.*6 jobs"))).to_be_in_viewport()
    size = page.viewport_size
    page.set_viewport_size({"width": 1280, "height": 720})
    metadata = page.get_by_role("table").filter(has_text="Assumptions")
    assert metadata.evaluate("table => table.offsetWidth <= table.parentElement.clientWidth")
    page.set_viewport_size(size)
    with page.expect_download() as download:
        page.get_by_role("link", name="reports/farm_report.html").click()
    assert download.value.path().read_bytes() == (site.store / "reports/farm_report.html").read_bytes()
    page.get_by_role("row", name=re.compile("^(Cost and use|Use)\\b")).get_by_text("[Show Markdown]").click()
    chart = page.get_by_role("img", name="Cores in use").first
    expect(chart).to_be_visible()
    assert chart.evaluate("image => image.naturalWidth") > 600


def launch_an_export_and_a_days_checks(site, ui, page, days):
    page.goto(f"{ui.url}/{LOCATION}/jobs/export_run/playground")
    page.locator(".CodeMirror").first.click()
    page.keyboard.press("Control+A")
    config = f"first_day: '{days[0]}', last_day: '{days[-1]}'"
    page.keyboard.insert_text(f"ops: {{write_run: {{config: {{{config}}}}}}}")
    page.get_by_role("button", name="Launch Run").click()
    expect(page.get_by_text("Success", exact=True).first).to_be_visible()
    assert len(rows(site.store / f"exports/run-{days[0]}_{days[-1]}/meta/task.parquet")) == 6

    page.goto(f"{ui.url}/{LOCATION}/jobs/check_day/playground")
    page.get_by_placeholder("Partition").click()
    page.get_by_text(str(days[0]), exact=True).click()
    expect(
        page.get_by_text(f"dagster/partition: {days[0]}").or_(page.get_by_text(f"partition: {days[0]}"))
    ).to_be_visible()
    page.get_by_role("button", name="Launch Run").click()
    ui.wait_for(lambda: outcomes(ui, "check_day") == {str(days[0]): "SUCCESS"})


def materialize_a_day_see_its_checks_pass_and_run_them_again(ui, page, days):
    page.goto(f"{ui.url}/{LOCATION}/asset-groups/days")
    choose_days(page, str(days[0]))
    page.get_by_role("button", name="Launch 1 run").click()
    ui.wait_for(lambda: outcomes(ui, "__ASSET_JOB") == {str(days[0]): "SUCCESS"})

    page.goto(f"{ui.url}/assets/task_events?view=checks")
    expect(page.get_by_text("Succeeded")).to_have_count(8)
    expect(page.get_by_text(str(days[0]), exact=True)).to_be_visible()
    page.get_by_role("button", name="Execute all").click()
    ui.wait_for(lambda: [run["status"] for run in ui.runs() if run["jobName"] == "__ASSET_JOB"] == ["SUCCESS"] * 2)

    page.goto(f"{ui.url}/assets/task_events?view=partitions&partition={days[0]}")
    expect(page.get_by_role("row", name="COMPLETED 3", exact=True)).to_be_visible()
    page.goto(f"{ui.url}/assets/jobs")
    expect(page.get_by_text("Freshness policy").first).to_be_visible()


def test_a_backfill_across_gaps_and_a_killed_run_both_end_well(site, ui, page, days):
    backfill_across_days_with_no_file(site, ui, page, days)
    kill_a_run_and_see_it_tried_again(site, ui, days)


def kill_a_run_and_see_it_tried_again(site, ui, days):
    site.write(days[1], 100_000)
    wait_for(lambda: "task.parquet.tmp" in staged(site.store))
    for process in ui.family():
        with suppress(psutil.Error):
            if any("_staging" in file.path for file in process.open_files()):
                process.kill()
    ui.wait_for(lambda: "SUCCESS" in [run["status"] for run in ui.runs() if run["jobName"] == "materialize_day"], 300)
    assert "FAILURE" in [run["status"] for run in ui.runs()]
    vov("check", site.store)


def backfill_across_days_with_no_file(site, ui, page, days):
    page.goto(f"{ui.url}/{LOCATION}/asset-groups/days")
    choose_days(page, f"[{days[0]}...{days[-1]}]")
    page.get_by_role("button", name="Launch backfill").click()
    ui.wait_for(lambda: ui.backfills() not in ([], ["REQUESTED"]), 300)

    assert ui.backfills() == ["COMPLETED_SUCCESS"]
    assert outcomes(ui, "__ASSET_JOB") == {str(day): "SUCCESS" for day in days}
    assert sorted(site.store.glob("day=*")) == [site.folder(days[0]), site.folder(days[-1])]
    page.goto(f"{ui.url}/runs?view=backfills")
    expect(page.get_by_text("Success", exact=True)).to_be_visible()
    page.goto(f"{ui.url}/assets/task_events?view=partitions&partition={days[1]}")
    expect(page.get_by_text("No jobs file for this day.").first).to_be_visible()


@pytest.fixture
def mailing_ui(site, days):
    """With the docs' recipe, and a `sendmail` that only writes to the file `mail`."""
    (site.root / "alerts.py").write_text(blocks("operations", "python")[0])
    (sendmail := site.root / "sendmail").write_text(f"#!/bin/sh\ncat >> {site.root}/mail\n")
    sendmail.chmod(0o755)
    env = os.environ | {"PATH": f"{site.root}{os.pathsep}{os.environ['PATH']}"}
    with servers.ui(site.root, flags=["--definitions", site.root / "alerts.py"], env=env) as server:
        # Its first tick only notes where the log of runs ends.
        server.wait_for(lambda: server.ticks("mail_on_failure") == ["SKIPPED"])
        yield server


def test_the_sensor_takes_a_new_file_and_a_ruined_one_shows_and_mails_its_reason(site, mailing_ui, page, days):
    ui, (new, ruined) = mailing_ui, days[1:3]
    site.write(new)
    site.file(ruined).write_text(HEADER + "<img src=x>,ruined\n")
    ui.wait_for(lambda: outcomes(ui, "materialize_day") == {str(new): "SUCCESS", str(ruined): "FAILURE"})

    page.goto(f"{ui.url}/assets/jobs?view=partitions&partition={ruined}")
    expect(page.get_by_text("Materialized (4)")).to_be_visible()  # One is a day with no file.
    expect(page.get_by_text("Failed (1)")).to_be_visible()
    (run,) = (run for run in ui.runs() if run["status"] == "FAILURE")
    page.goto(f"{ui.url}/runs/{run['id']}")
    expect(page.get_by_text(re.compile("1 of 1 lines rejected.*line 4: <img src=x>,ruined")).first).to_be_visible()

    site.jobs.rename(site.root / "away")
    ui.wait_for(lambda: ui.ticks("jobs_folder_sensor") == ["FAILURE"])
    ui.wait_for(lambda: (site.root / "mail").exists() and (site.root / "mail").read_bytes())
    mail = email.message_from_bytes((site.root / "mail").read_bytes(), policy=email.policy.default)
    assert mail["Subject"] == f"Failed: materialize_day {ruined}"
    assert "1 of 1 lines rejected" in mail.get_content()


def test_a_day_with_no_file_says_so_and_one_with_no_jobs_is_not_red(site, ui, page, days):
    idle, gap = days[1:3]
    site.file(idle).write_text(HEADER)
    ui.wait_for(lambda: outcomes(ui, "materialize_day") == {str(idle): "SUCCESS"})
    page.goto(f"{ui.url}/assets/jobs?view=partitions&partition={gap}")
    expect(page.get_by_text("No jobs file for this day.").first).to_be_visible()

    page.goto(f"{ui.url}/{LOCATION}/asset-groups/days")
    choose_days(page, str(gap))
    page.get_by_role("button", name="Launch 1 run").click()
    ui.wait_for(lambda: outcomes(ui, "__ASSET_JOB") == {str(gap): "SUCCESS"})
    page.goto(f"{ui.url}/{LOCATION}/asset-groups/days")
    expect(page.get_by_text("2 / 3 Passed").locator("..").get_by_label("warning_outline")).to_be_visible()


def test_two_queues_and_an_edited_host_list(site, page):
    day, hosts = site.settings.today() - timedelta(1), site.root / "hosts.csv"
    hosts.write_text("name,cores,queue\nnode1,8,\nmoon,2,night\n")
    night = site.add_queue("night", 'host_list = "hosts.csv"')
    site.write(day)
    site.write(day - timedelta(1))
    site.build(day - timedelta(1))
    night.write(day)

    def cores(queue):
        path = queue.folder(day) / "meta/host.parquet"
        return path.exists() and {host["host_name"]: host["core_count"] for host in rows(path)}

    def inventory_runs():
        return [run["status"] for run in ui.runs() if run["jobName"] == "read_inventory"]

    with servers.ui(site.root) as ui:
        ui.wait_for(lambda: (cores(site), cores(night)) == ({"node1": 8}, {"moon": 2, "node1": 8}))
        page.goto(f"{ui.url}/asset-groups")
        choose_days(page, str(day))  # Though the queues begin on different days.
        page.goto(f"{ui.url}/assets/night/jobs?view=partitions")
        expect(page.get_by_text("Materialized (2)")).to_be_visible()  # One is a day with no file.

        ui.wait_for(lambda: inventory_runs() == ["SUCCESS"])
        hosts.write_text("name,cores,queue\nnode1,8,\nmoon,<b>lots,night\n")
        ui.wait_for(lambda: inventory_runs()[0] == "FAILURE")
        open_the_overview(ui, page)
        expect(page.get_by_role("link", name="night / task_events")).to_be_visible()
        expect(page.get_by_text("Failed", exact=True).first).to_be_in_viewport()
        page.goto(f"{ui.url}/assets/inventory?view=checks&checkDetail=lists_usable")
        expect(page.get_by_text(re.compile("hosts.csv, line 3.*<b>lots")).first).to_be_visible()

        hosts.write_text("name,cores,queue\nnode1,8,\nmoon,64,night\n")
        ui.wait_for(lambda: inventory_runs()[0] == "SUCCESS" and cores(night)["moon"] == 64)
        page.goto(f"{ui.url}/assets/inventory")
        expect(page.get_by_role("row", name=re.compile("cores today.*72"))).to_be_visible()
        assert [run["jobName"] for run in ui.runs() if run.get("vov/reason") == "hosts changed"] == [
            "materialize_day_night"
        ]


def test_older_files_are_taken_up_with_no_restart_and_a_junk_one_can_be_deleted(site):
    old = site.settings.today() - timedelta(9)
    junk = old - timedelta(2)

    def failed_days():
        found = ui.ask("{assetNodes {partitionStats {numFailed}}}")["assetNodes"]
        return max(node["partitionStats"]["numFailed"] for node in found if node["partitionStats"])

    with servers.ui(site.root) as ui:
        site.write(old)
        site.file(junk).write_text(HEADER + "junk\n")
        ui.wait_for(lambda: outcomes(ui, "materialize_day") == {str(old): "SUCCESS", str(junk): "FAILURE"}, 300)
        assert failed_days() == 1
        site.file(junk).unlink()
        ui.wait_for(
            lambda: [run["status"] for run in ui.runs() if run.get("vov/reason") == "file changed"] == ["SUCCESS"]
        )
        ui.wait_for(lambda: failed_days() == 0)
    assert "failed" not in vov("status", status=1).stdout


def test_the_command_stops_all_its_processes_and_keeps_the_history(site, days):
    with servers.ui(site.root) as ui:
        ui.wait_for(lambda: [run["status"] for run in ui.runs()] == ["SUCCESS"] * 2)  # The report and the inventory.
        runs = [run["id"] for run in ui.runs()]
        assert f"port {ui.port} is in use" in vov("ui", "--port", ui.port, status=2).stderr
        family = ui.family()
        ui.process.terminate()
        assert ui.process.wait(120) == 0
        wait_for(lambda: all(not p.is_running() or p.status() == "zombie" for p in family))
    with servers.ui(site.root) as ui:
        assert [run["id"] for run in ui.runs()][1:] == runs  # Each start reads the inventory.


def test_dagsters_own_commands_in_the_checkout_run_the_demo_and_upload_nothing(tmp_path):
    """`dg dev` reads pyproject.toml, and `dagster dev` workspace.yaml. From there on they are the same code."""
    port, programs = servers.free_port(), Path(sys.executable).parent
    (checkout := tmp_path / "checkout").mkdir()  # Dagster leaves a temporary instance where it is killed.
    for name in ("pyproject.toml", "workspace.yaml", "dagster.yaml", ".env", "vov_assets"):
        (checkout / name).symlink_to(ROOT / name)
    env = {name: value for name, value in os.environ.items() if name != "DAGSTER_DISABLE_TELEMETRY"}
    env |= {"HOME": str(tmp_path), "DAGSTER_TELEMETRY_URL": f"http://{servers.LOOPBACK}:{port}/telemetry"}
    assert b"materialize_day" in subprocess.check_output([programs / "dagster", "job", "list"], cwd=checkout, env=env)
    command = [programs / "dg", "dev", "-h", servers.LOOPBACK, "-p", port]
    with servers.Dagster(command, tmp_path / "log", port, cwd=checkout, env=env) as dagster:
        assert {child.environ().get("DAGSTER_DISABLE_TELEMETRY") for child in dagster.family()[0].children()} == {"1"}
        dagster.wait_for(lambda: "SUCCESS" in outcomes(dagster, "materialize_day").values())
        assert dagster.ask("{instance {runQueueConfig {maxConcurrentRuns}}}")["instance"]["runQueueConfig"] == {
            "maxConcurrentRuns": 2
        }
    assert list(Path(os.environ["XDG_DATA_HOME"]).glob("vov-assets/demo-*/store/day=*/task.parquet"))
