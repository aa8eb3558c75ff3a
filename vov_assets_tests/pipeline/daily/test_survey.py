import gzip
import os
import shutil
import sys
import time
from datetime import timedelta

import pytest

from vov_assets.config.settings import Settings
from vov_assets.pipeline.daily.survey import Need, survey
from vov_assets.utils.errors import DataError, UnreachableError
from vov_assets_tests.helpers import DAY, DAY_PATHS, HEADER, job, lines, rows


def due(site, first_day=None, **options):
    return survey(site.settings, first_day, **options).due()


def notes(site, first_day=None, **options):
    return " ".join(survey(site.settings, first_day, **options).notes)


@pytest.fixture
def today(site, monkeypatch):
    """DAY is today, until the test says otherwise."""
    now = [DAY]
    monkeypatch.setattr(Settings, "today", lambda _: now[0])
    return now


def test_a_day_is_missing_then_current_then_changed(site):
    site.write()
    assert due(site) == {DAY: Need.MISSING}
    site.build()
    assert due(site) == {}
    site.file().write_text(site.file().read_text().replace("ann", "bob"))
    assert due(site) == {DAY: Need.CHANGED}


def test_touching_copying_compressing_and_pruning_start_nothing(built):
    os.utime(built.file(), (1, 1))
    assert due(built) == {}
    built.file(suffix=".gz").write_bytes(gzip.compress(built.file().read_bytes()))
    assert due(built) == {}
    built.file().unlink()
    assert due(built) == {}
    built.file(suffix=".gz").unlink()
    assert due(built) == {}
    assert DAY in survey(built.settings, None).days


def test_an_idle_survey_opens_no_jobs_file(built):
    os.utime(built.file(), (1, 1))
    opened = []
    sys.addaudithook(lambda event, args: event == "open" and str(built.jobs) in str(args[0]) and opened.append(args[0]))
    due(built)
    assert len(opened) == 1
    due(built)
    assert len(opened) == 1


@pytest.mark.parametrize("path", DAY_PATHS)
@pytest.mark.parametrize("harm", ["lost", "damaged", "from another read"])
def test_a_day_with_one_wrong_table_is_half_done_and_is_repaired(built, path, harm):
    table = built.folder() / path
    old = table.read_bytes()
    built.write(jobs=4)
    built.build()
    assert due(built) == {}
    if harm == "lost":
        table.unlink()
    else:
        table.write_bytes(old[:-9] if harm == "damaged" else old)
    assert due(built) == {DAY: Need.HALF_DONE}
    built.build()
    assert due(built) == {}


@pytest.mark.parametrize(
    ("toml", "need"),
    [
        ("interval = 60", Need.OUTDATED),
        ("core_mhz = 3000", Need.OUTDATED),
        ('host_list = "hosts.csv"', Need.HOSTS),
        ('status_map = { Idle = "PAUSED" }', Need.OUTDATED),
        ('timezone = "Asia/Tokyo"', Need.OUTDATED),
        ("interval = 300\ncore_mhz = 2500\nreport_days = 7", None),
    ],
)
def test_only_settings_that_shape_the_output_outdate_a_day(built, toml, need):
    (built.root / "hosts.csv").write_text("node1,8")
    built.file().unlink()
    built.configure(toml)
    assert due(built).get(DAY) == need


def test_a_failed_day_stays_failed_until_its_content_changes(built):
    good = built.file().read_text()
    built.file().write_text(HEADER + "ruined\n" * 9)
    with pytest.raises(DataError):
        built.build()
    os.utime(built.file(), (1, 1))
    assert due(built) == {DAY: Need.FAILED}
    built.file().write_text(good)
    assert due(built) == {DAY: Need.CHANGED}
    built.build()
    assert due(built) == {}


def test_today_is_refreshed_hourly_and_read_once_more_after_midnight(site, today, monkeypatch):
    site.file().write_text(HEADER + lines([job(1), job(2)]).rstrip("\n"))
    site.build()
    assert [row["job_id"] for row in rows(site.folder() / "jobs.parquet")] == [1]
    assert rows(site.folder() / "rejects.parquet") == []

    site.file().write_text(HEADER + lines([job(1), job(2), job(3)]).rstrip("\n"))
    assert due(site, patient=True) == {}
    assert "read less than 60 minutes ago" in notes(site, patient=True)
    later = time.time() + 3601
    monkeypatch.setattr(time, "time", lambda: later)
    assert due(site, patient=True) == {DAY: Need.CHANGED}
    site.build()

    today[0] += timedelta(1)
    assert due(site, patient=True) == {DAY: Need.FINAL_READ}
    site.build()
    assert len(rows(site.folder() / "jobs.parquet")) == 3
    assert due(site) == {}


def test_days_that_are_left_alone_are_named(site, today):
    site.configure("today_refresh_minutes = 0")
    for offset in (-2, -1, 0, 1):
        site.write(DAY + timedelta(offset))
    for name in ("README", "2026.03.10.bak", "2026.02.30", ".2026.03.10.swp", "2026.03.10.gz.tmp"):
        (site.jobs / name).write_text("other")
    (site.jobs / "2026.03.09").mkdir()
    first = DAY - timedelta(1)
    assert due(site, first) == {first: Need.MISSING}
    for reason in ("before the first day", "in the future", "until midnight"):
        assert reason in notes(site, first)


def test_an_archive_that_is_still_being_written_is_not_taken_for_the_day(built):
    whole = gzip.compress(built.file().read_bytes())
    for part in (b"", whole[:-20]):
        built.file(suffix=".gz").write_bytes(part)
        assert due(built) == {}
    built.file().unlink()
    assert "still being written" in notes(built, patient=True)
    os.utime(built.file(suffix=".gz"), (1, 1))
    assert due(built, patient=True) == {DAY: Need.CHANGED}


@pytest.mark.parametrize("fuller", ["", ".gz"])
def test_of_two_copies_the_fuller_is_read_with_a_warning(site, fuller):
    for suffix, pack in (("", bytes), (".gz", gzip.compress)):
        jobs = [job(n) for n in range(5 if suffix == fuller else 2)]
        site.file(suffix=suffix).write_bytes(pack((HEADER + lines(jobs)).encode()))
    findings = site.build()
    assert len(rows(site.folder() / "jobs.parquet")) == 5
    assert f"differ; read {site.file(suffix=fuller).name}," in str(findings)


def test_an_unreachable_folder_is_not_an_empty_one(built):
    shutil.rmtree(built.jobs)
    with pytest.raises(UnreachableError):
        due(built)
    with pytest.raises(UnreachableError):
        built.build()
    built.jobs.mkdir()
    assert due(built) == {}
    assert "holds no jobs files" in notes(built)


@pytest.mark.parametrize("junk", ["", "[1]", '{"day=2026-03-15": 1}', '{"day=2026-03-15": {"day": {}}}'])
def test_damaged_state_files_are_rebuilt(built, junk):
    os.utime(built.file(), (1, 1))
    due(built)
    caches = list((built.store / "_state").rglob("*.json"))
    assert len(caches) == 2
    (built.store / "_state/failed").mkdir()
    for path in [*caches, built.store / f"_state/failed/{DAY}.json"]:
        path.write_text(junk)
    assert due(built) == {}
