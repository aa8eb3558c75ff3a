"""A store as the first release wrote it. It must open in every later one, so it is never written again."""

import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from vov_assets.pipeline.daily.survey import Need, survey
from vov_assets.store.days import Store
from vov_assets_tests.helpers import CASES, DAY, DAY_FILES, WORKED, report, rewrite, rows, vov


@pytest.fixture
def old(site):
    shutil.copytree(CASES / "store-format-1", site.store)
    return site


def footer(path):
    return json.loads(pq.read_metadata(path).metadata[b"vov_assets"])


@pytest.mark.parametrize("has_file", [True, False])
def test_a_store_of_format_1_gives_what_its_file_gives_before_and_after_a_backfill(old, tmp_path, has_file):
    if has_file:
        shutil.copy(WORKED, old.jobs)
    vov("convert", WORKED, "--out", tmp_path / "read")
    for due in ({DAY: Need.NEW_CODE}, {}):
        assert survey(old.settings, None).due() == due
        assert not Store(str(old.store)).inspect(DAY).unfinished
        vov("check", old.store)
        assert report(old.store, "--by", "user") == report(WORKED, "--by", "user")
        vov("convert", old.store, "--out", tmp_path / "stored")
        assert rows(tmp_path / "stored/task.parquet") == rows(tmp_path / "read/task.parquet")
        vov("backfill", "--no-report")
    for path in set(DAY_FILES) - {"daily_usage.parquet"}:
        assert rows(old.folder() / path) == rows(tmp_path / "read" / path)


def test_jobs_whose_file_is_gone_are_corrected_and_then_their_tables_are_due(old):
    def as_read_then(jobs):
        index = jobs.column_names.index("cpu_seconds")
        return jobs.set_column(index, jobs.field(index), pa.array([2.0**32 - 1, *jobs["cpu_seconds"].to_pylist()[1:]]))

    rewrite(path := old.folder() / "jobs.parquet", as_read_then)
    before, task_meta = footer(path), (old.folder() / "meta/task.parquet").read_bytes()
    old.build()
    after = footer(path)
    assert rows(path)[0]["cpu_seconds"] is None
    assert (after["content"], after["reading"]) == (before["content"], before["reading"])
    assert "CPUTIME is more than any job could reach" in vov("check", old.store).stderr

    (old.folder() / "meta/task.parquet").write_bytes(task_meta)  # Its own code has not changed.
    assert survey(old.settings, None).days[DAY].assets == ("task_meta",)
