import time
from datetime import timedelta

import pytest

from vov_assets_tests.defs.results import materialized
from vov_assets_tests.helpers import DAY, job

NEXT = DAY + timedelta(1)


def test_the_report_covers_the_latest_days_in_the_ui_and_as_a_page(site, deployment):
    site.configure("report_days = 1")
    site.write(DAY, [job(1, USER="earlier")])
    site.write(NEXT, [job(2, day=NEXT, USER="[b](c)<i>")])
    site.build(DAY, NEXT)
    shown = materialized(deployment.run(None, "refresh_report"))["farm_report"]
    page = (site.store / "reports/farm_report.html").read_text()

    assert shown["days"].value.startswith(f"{NEXT} to {NEXT}")
    assert "](data:image/png;base64," in shown["report"].value
    assert r"\[b\]\(c\)\<i\>" in shown["report"].value
    assert shown["path"].value == str(site.store / "reports/farm_report.html")
    assert "[b](c)&lt;i&gt;" in page
    assert "earlier" not in page


def test_an_empty_store_has_no_report(deployment):
    result = deployment.run(None, "refresh_report")
    assert result.success
    assert not materialized(result)
    assert deployment.tick("farm_report_sensor").skip_message == "The store has no days yet."


@pytest.fixture
def refreshes(deployment):
    """Ticks the sensor, and runs what it asks for."""

    def tick():
        requests = deployment.tick("farm_report_sensor").run_requests or []
        return [deployment.run(None, "refresh_report").success for _ in requests]

    return tick


def test_the_report_is_refreshed_once_after_its_days_have_settled(site, deployment, refreshes):
    site.write(DAY)
    site.write(NEXT)
    site.build(DAY)
    run = deployment.leave_run(NEXT)
    assert refreshes() == []
    site.build(NEXT)
    deployment.instance.report_run_canceled(run)
    assert (refreshes(), refreshes()) == ([True], [])
    site.write(DAY, 9)
    site.build(DAY)
    assert (refreshes(), refreshes()) == ([True], [])
    (site.store / "reports/farm_report.html").unlink()
    assert (refreshes(), refreshes()) == ([True], [])


def test_a_report_whose_run_failed_is_not_called_current(site, deployment, refreshes, monkeypatch):
    site.write()
    site.build()
    (obstacle := site.store / "reports/farm_report.html").mkdir(parents=True)
    assert (refreshes(), refreshes()) == ([False], [])
    assert "last run failed" in deployment.tick("farm_report_sensor").skip_message

    obstacle.rmdir()
    later = time.time() + 3601
    monkeypatch.setattr(time, "time", lambda: later)
    assert refreshes() == [True]
    assert deployment.tick("farm_report_sensor").skip_message == "The report is current."
