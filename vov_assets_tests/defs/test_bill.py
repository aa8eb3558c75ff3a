"""The monthly bill in Dagster, and in `backfill`."""

import subprocess
import sys
from datetime import date

import openpyxl
import pytest

from vov_assets.answers.bill.owning import Owned
from vov_assets_tests.answers.bill.farms import APRIL, MARCH, bill, close, price, run
from vov_assets_tests.defs.results import checks, download, failed_checks, failure, markdown, materialized, text
from vov_assets_tests.helpers import DAY, HEADER, rows, vov

pytestmark = pytest.mark.slow

SENSOR, BILL_JOB, IN_APRIL = "monthly_bill_sensor", "refresh_bill", date(2026, 4, 2)


@pytest.fixture
def billed(site):
    price(site)
    site.write(DAY, [run(1, DAY, 5, "a|b")])
    site.build(DAY)
    return site


def stored(site, month):
    return rows(site.store / f"bills/month={month}/bill.parquet")


def follow(deployment):
    tick = deployment.tick(SENSOR)
    assert all(result.success for result in deployment.follow(tick, BILL_JOB))
    return [request.partition_key for request in tick.run_requests or []]


def test_the_asset_stores_what_the_command_gives(billed, deployment):
    result = deployment.run(MARCH, BILL_JOB)
    assert stored(billed, MARCH) == bill(MARCH, "--by", "department,project")
    check, shown = checks(result)["monthly_bill.reconciles"], materialized(result)["monthly_bill"]
    assert (check.passed, check.partition) == (True, "2026-03")
    assert (shown["cost of owning"].value, shown["cost of use"].value) == ("7,440.00 EUR", "5.00 EUR")
    assert "| Total | 5\\.00 | 0\\.00 | 7\\,435\\.00 | 0\\.00 | 7\\,440\\.00 |" in markdown(shown)
    assert "| a\\|b | 5\\.00 |" in markdown(shown)
    assert openpyxl.load_workbook(download(deployment.instance, shown)).sheetnames == ["Bill", "Details"]
    assert not (billed.store / "bills/month=2026-03/closed.parquet").exists()


def test_a_bill_that_does_not_reconcile_is_not_published(billed, deployment, monkeypatch):
    balanced = Owned.balanced
    monkeypatch.setattr(Owned, "balanced", lambda *arguments: balanced(*arguments).query("kind != 'idle'"))
    (result,) = deployment.follow(deployment.tick(SENSOR), BILL_JOB)
    assert failed_checks(result) == {"monthly_bill.reconciles": "ERROR"}
    assert "add up to 7,205.00, not 7,440.00" in failure(result)
    assert not materialized(result)
    assert not (billed.store / "bills").exists()
    assert "after one that failed: 2026-03" in deployment.tick(SENSOR).skip_message


def test_the_sensor_keeps_a_month_current_until_it_is_closed(billed, deployment):
    assert follow(deployment) == ["2026-03"]
    assert deployment.tick(SENSOR).skip_message == "All is current."
    billed.write(IN_APRIL, [run(2, IN_APRIL, 36 + 4, "late")])
    billed.build(IN_APRIL)
    assert follow(deployment) == ["2026-03", "2026-04"]
    assert {row["project"]: row["compute_cost"] for row in stored(billed, MARCH)}["late"] == 4

    close(MARCH, "--force")
    assert follow(deployment) == ["2026-03", "2026-04"]
    before = stored(billed, MARCH)
    price(billed, "[prices]\ncore_hour = 2")
    assert follow(deployment) == ["2026-04"]
    assert sum(row["adjustment"] for row in stored(billed, APRIL)) == 7440
    assert materialized(deployment.run(MARCH, BILL_JOB))["monthly_bill"]["status"].value.startswith("closed on")
    assert stored(billed, MARCH) == before


def test_the_sensor_waits_for_the_days_of_the_month(billed, deployment):
    deployment.leave_run(DAY)
    assert follow(deployment) == []


def test_a_farm_with_no_prices_has_no_bill_and_no_failure(built, deployment):
    built.configure("")
    assert deployment.tick(SENSOR).skip_message == "No month has stored days and a price."
    result = deployment.run(MARCH, BILL_JOB)
    assert result.success
    assert not materialized(result)


@pytest.mark.parametrize(("has_prices", "selection"), [(False, "*"), (True, "group:days")])
def test_dagsters_own_command_builds_a_day(site, has_prices, selection):
    if has_prices:
        price(site)
    site.write()
    options = ["-m", "vov_assets.definitions", "--select", selection, "--partition", str(DAY)]
    subprocess.run([sys.executable, "-m", "dagster", "asset", "materialize", *options], cwd=site.root, check=True)
    assert rows(site.folder() / "task.parquet")


def test_backfill_refreshes_open_months_and_leaves_closed_ones(billed):
    assert "bill" not in vov("backfill", "--no-report").stdout.replace(str(billed.store), "")
    assert "Refreshed the bill for 2026-03" in vov("backfill").stdout
    assert "Refreshed" not in vov("backfill").stdout
    close(MARCH, "--force")
    closed, before = billed.store / "bills/month=2026-03/closed.parquet", stored(billed, MARCH)
    content = closed.read_bytes()
    billed.write(DAY, [run(1, DAY, 9, "other")])
    vov("backfill", "--force")
    assert (closed.read_bytes(), stored(billed, MARCH)) == (content, before)
    assert "14 checks passed" in vov("check").stdout


def notes_after_a_tick(deployment):
    (result,) = deployment.follow(deployment.tick(SENSOR), BILL_JOB)
    return text(materialized(result)["monthly_bill"])


def test_a_stored_bill_says_that_the_store_is_behind_until_it_has_caught_up(billed, deployment):
    billed.write(DAY, [run(1, DAY, 6)])
    billed.write(date(2026, 6, 1))  # Its run would not refresh March, and the note would stay.
    assert f"The store is behind {billed.jobs} for {DAY}, so" in notes_after_a_tick(deployment)
    billed.build(DAY)
    assert "behind" not in notes_after_a_tick(deployment)


def test_a_stored_bill_says_that_a_day_has_failed_since(billed, deployment):
    assert "failed" not in notes_after_a_tick(deployment)
    billed.file(DAY).write_text(HEADER + "ruined\n" * 9)
    deployment.run(DAY)
    assert f"Day {DAY} failed" in notes_after_a_tick(deployment)


def test_a_month_whose_run_failed_is_run_again_though_its_files_are_current(billed, deployment, monkeypatch):
    assert follow(deployment) == ["2026-03"]
    with monkeypatch.context() as patch:
        patch.setattr(Owned, "balanced", lambda *_: 1 / 0)
        assert not deployment.run(MARCH, BILL_JOB).success
    assert follow(deployment) == ["2026-03"]
    assert deployment.tick(SENSOR).skip_message == "All is current."


@pytest.mark.parametrize("text", ["not a log\n", ' 0:00:00 (acmed) TIMESTAMP 1/20/2026\n 0:30:00 (acmed) OUT: "sim\n'])
def test_a_stored_bill_stops_warning_of_a_log_that_is_gone(billed, deployment, text):
    (logs := billed.root / "logs").mkdir()
    (logs / "good.log").write_text(' 0:00:00 (acmed) TIMESTAMP 3/15/2026\n 1:00:00 (acmed) OUT: "sim" ann@pc\n')
    (logs / "other.log").write_text(text)
    config = billed.root / "vov.toml"
    config.write_text(f'license_logs = ["{logs}"]\n{config.read_text()}')
    deployment.run(None, "read_license_logs")
    assert "/other.log" in notes_after_a_tick(deployment)
    (logs / "other.log").unlink()
    deployment.run(None, "read_license_logs")
    assert "/other.log" not in notes_after_a_tick(deployment)
