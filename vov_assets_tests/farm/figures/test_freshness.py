"""A stored day whose file has changed since is read from the file, or else named."""

import gzip
import shutil
from datetime import timedelta

import pytest

from vov_assets.config.settings import Settings
from vov_assets_tests.helpers import DAY, job, report, vov
from vov_assets_tests.sites import ask, column, said

NEXT = DAY + timedelta(1)


@pytest.fixture
def stored_at_noon(site, monkeypatch):
    with monkeypatch.context() as on_the_day:
        on_the_day.setattr(Settings, "today", lambda _: DAY)
        site.write(jobs=[job(1), job(2)])
        site.build()
    return site


def test_a_file_that_grew_is_read_in_place_of_its_stored_day(stored_at_noon):
    stored_at_noon.write(jobs=[job(1), job(2), job(3)])
    assert report()[0]["jobs"] == 3
    assert [row["job_id"] for row in ask("jobs", "--id", 3)] == [3]
    assert "Warning" not in said("report")


def test_a_file_that_was_corrected_after_its_day_is_read_too(built):
    built.write(jobs=[job(1, USER="bob")])
    assert column(report("--by", "user"), "jobs") == {"bob": 1}


def test_a_last_line_that_was_held_back_counts_once_the_day_is_over(site, monkeypatch):
    site.file().write_bytes(site.write(jobs=[job(1), job(2)]).read_bytes().rstrip())
    with monkeypatch.context() as on_the_day:
        on_the_day.setattr(Settings, "today", lambda _: DAY)
        site.build()
        assert report()[0]["jobs"] == 1
    assert report()[0]["jobs"] == 2


@pytest.mark.parametrize("command", ["report", "jobs", "advise", "convert", "workload"])
def test_a_store_that_is_named_as_the_source_says_that_it_is_behind(stored_at_noon, tmp_path, command):
    site, out = stored_at_noon, ["--out", tmp_path / "out"] if command in ("convert", "workload") else []
    assert "behind" not in said(command, site.store, *out)
    site.write(jobs=[job(1), job(2), job(3)])
    site.write(NEXT)
    assert f"Warning: The store is behind {site.jobs} for {DAY}, {NEXT}" in said(command, site.store, *out)


def test_one_stored_day_is_not_behind_on_others_and_no_store_is_beside_its_folder(built):
    built.write(NEXT)
    assert "behind" not in said("report", built.folder())
    built.write(jobs=5)
    assert "behind" not in said("report", built.store, built.jobs)


def test_a_file_that_was_only_compressed_leaves_the_store_current(built):
    content = built.file().read_bytes()
    built.file(suffix=".gz").write_bytes(gzip.compress(content))
    built.file().unlink()
    assert "behind" not in said("report", built.store)
    built.file(suffix=".gz").write_bytes(gzip.compress(content)[:-20])
    assert (report()[0]["jobs"], "behind" in said("report")) == (3, True)


def test_half_a_day_whose_file_is_gone_is_named(stored_at_noon):
    shutil.rmtree(stored_at_noon.jobs)
    assert f"only the first part of {DAY}" in vov("report").stderr


def test_a_day_that_was_never_stored_is_not_said_to_have_no_file(built, tmp_path):
    built.write(NEXT)
    built.write(last := NEXT + timedelta(1))
    built.build(last)
    assert f"The store is behind {built.jobs} for {NEXT}," in said("report", built.store)
    for command in (["report"], ["convert", "--out", tmp_path / "out"]):
        assert "no jobs file" not in said(*command, built.store).lower()


def test_only_the_days_that_can_change_an_answer_are_named(built, tmp_path):
    built.write(later := DAY + timedelta(5))
    built.build(later)
    built.write(NEXT)
    out = ["--out", tmp_path / "out"]
    assert "behind" not in said("convert", built.store, "--to", DAY, *out)
    assert "behind" in said("workload", built.store, "--to", DAY, *out)  # A later file may have jobs that ran then.
    for command in (["convert", *out], ["workload", *out], ["report"]):
        assert "behind" not in said(*command, built.store, "--from", later)


def test_the_period_that_is_compared_with_is_up_to_date_too(site):
    days = [DAY + timedelta(n) for n in range(15)]
    for n, day in enumerate(days):
        site.write(day, [job(n, day=day)])
    site.build(*days)
    site.write(DAY, [job(n) for n in (0, *range(100, 107))])
    week = ["--from", days[7], "--to", days[13], "--compare"]
    assert report(*week)[0]["jobs_change"] == -0.5
    assert f"Before: The store is behind {site.jobs} for {DAY}," in said("report", site.store, *week)
