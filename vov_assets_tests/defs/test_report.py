import time
from datetime import timedelta

import pytest

from vov_assets.config.settings import Settings
from vov_assets.defs.metadata import prose
from vov_assets_tests.defs.results import download, markdown, materialized
from vov_assets_tests.helpers import DAY, job

NEXT = DAY + timedelta(1)


def test_the_report_covers_the_latest_days_in_the_ui_and_as_a_page(site, deployment):
    site.configure("report_days = 1")
    site.write(DAY, [job(1, USER="yesterdays_user")])
    site.write(NEXT, [job(2, day=NEXT, USER="[b](c)<i>")])
    site.build(DAY, NEXT)
    shown = materialized(deployment.run(None, "refresh_report"))["farm_report"]
    page = (site.store / "reports/farm_report.html").read_text()

    assert shown["days"].value.startswith(f"{NEXT} to {NEXT}")
    assert "](data:image/png;base64," in markdown(shown)
    assert r"\[b\]\(c\)\<i\>" in markdown(shown)
    assert download(deployment.instance, shown).read_text() == page
    assert "[b](c)&lt;i&gt;" in page
    assert "yesterdays_user" not in page


def test_the_ui_hands_out_no_file_but_those_that_it_links_to(built, deployment):
    for path in ("bills/month=2026-03/closed.parquet", "reports/private.html"):
        (built.store / path).parent.mkdir(parents=True)
        (built.store / path).write_text("kept")
    serve = deployment.instance.compute_log_manager.get_captured_local_path
    for url in (
        *("bills/month=2026-03/closed/parquet", "reports/private/html", f"day={DAY}/jobs/parquet"),
        *("reports/../reports/private/html", "reports/farm_report/html"),  # The last is not made yet.
    ):
        *key, extension = url.split("/")
        assert serve(key, extension) == ""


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
    assert "after one that failed" in deployment.tick("farm_report_sensor").skip_message

    obstacle.rmdir()
    later = time.time() + 3601
    monkeypatch.setattr(time, "time", lambda: later)
    assert refreshes() == [True]
    assert deployment.tick("farm_report_sensor").skip_message == "All is current."


def test_the_report_is_refreshed_when_the_days_that_it_compares_with_arrive(site, deployment, refreshes):
    site.configure("report_days = 1")
    for day, refreshed in ((NEXT, [True]), (NEXT - timedelta(7), [True]), (NEXT - timedelta(40), [])):
        site.write(day)
        site.build(day)
        assert refreshes() == refreshed


def test_the_conclusions_take_no_click_and_each_section_has_its_own_dialog(built, deployment):
    shown = materialized(deployment.run(None, "refresh_report"))["farm_report"]
    assert shown["summary"].value.startswith("3 jobs")
    assert [entry.value.count("\n## ") for entry in shown.values()] == [0] * len(shown)
    assert shown["Assumptions"].value.startswith("## Assumptions")


def test_a_long_word_can_wrap():
    assert prose("see " + "x" * 70).value.split("\u200b") == ["see " + "x" * 30, "x" * 30, "x" * 10]


def test_the_page_says_that_the_store_is_behind_until_it_has_caught_up(built, deployment, refreshes):
    page = built.store / "reports/farm_report.html"
    built.write(DAY, jobs=5)
    built.write(Settings().today())
    assert refreshes() == [True]
    assert f"The store is behind {built.jobs} for {DAY}, so" in page.read_text()
    assert "materialize those days in the UI" in page.read_text()
    built.build(DAY)
    assert refreshes() == [True]
    assert "The store is behind" not in page.read_text()
