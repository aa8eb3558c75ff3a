"""A day's steps in real processes that are killed, and on files that change under them."""

import gzip
import os
import signal
import subprocess
import sys

import pyarrow.parquet as pq
import pytest

from vov_assets.pipeline.daily.survey import survey
from vov_assets.sources.accelerator import content
from vov_assets.store.provenance import FORMAT
from vov_assets.utils.errors import DataError
from vov_assets_tests.helpers import DAY, DAY_FILES, ROOT, job, rows, snapshot, vov, write_jobs

pytestmark = pytest.mark.slow

KILLED_AT_RENAME = """
import itertools, os, signal, sys
from vov_assets_tests.helpers import build_day, load_settings, DAY
renames = itertools.count()
def hook(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith(".parquet") and next(renames) == int(sys.argv[1]):
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(hook)
build_day(load_settings(), DAY)
"""


@pytest.mark.parametrize("published", range(len(DAY_FILES)))
def test_a_kill_between_any_two_files_is_noticed_and_repaired(site, tmp_path, published):
    site.write(jobs=2)
    site.build()
    old = snapshot(site.store)
    site.write(jobs=5)
    process = subprocess.run([sys.executable, "-c", KILLED_AT_RENAME, str(published)], cwd=ROOT, check=False)
    assert process.returncode == -signal.SIGKILL

    left = snapshot(site.store)
    assert left.keys() == old.keys()
    assert sum(left[path] != old[path] for path in old) == published
    assert all(pq.ParquetFile(site.store / path).read().num_columns for path in left)
    if published:
        assert "is half-written" in vov("convert", site.store, "--out", tmp_path / "out", status=1).stderr
    assert list(survey(site.settings, None).due()) == [DAY]

    site.build()
    assert len(rows(site.folder() / "meta/task.parquet")) == 5
    assert not survey(site.settings, None).due()
    assert not list(site.store.glob("_staging/*/"))


@pytest.mark.parametrize("truncate", [False, True])
def test_a_file_compressed_during_the_read_is_read_whole(site, monkeypatch, truncate):
    site.write(jobs=2000)
    read = content.Content._read
    calls = []

    def rotating(*arguments):
        calls.append(None)
        if len(calls) == 2:
            site.file(suffix=".gz").write_bytes(gzip.compress(site.file().read_bytes()))
            site.file().write_bytes(b"") if truncate else site.file().unlink()
        return read(*arguments)

    monkeypatch.setattr(content, "BLOCK_BYTES", 10_000)
    monkeypatch.setattr(content.Content, "_read", rotating)
    site.build()
    assert len(rows(site.folder() / "jobs.parquet")) == 2000
    assert not survey(site.settings, None).due()


def test_a_moved_jobs_folder_is_accepted_but_another_queues_is_not(site):
    site.write(jobs=2)
    site.build()
    site.jobs = site.jobs.rename(site.root / "moved")
    os.environ["VOV_JOBS_DIR"] = str(site.jobs)
    site.write(jobs=3)
    site.build()

    os.environ["VOV_JOBS_DIR"] = str(write_jobs(site.root / "other/2026.03.15", [job(n) for n in range(9)]).parent)
    with pytest.raises(DataError, match="each queue needs a store of its own"):
        site.build()
    assert len(rows(site.folder() / "jobs.parquet")) == 3


def test_a_day_of_a_newer_format_is_not_replaced(site):
    site.write()
    site.build()
    path = site.folder() / "jobs.parquet"
    path.write_bytes(path.read_bytes().replace(f'"format": {FORMAT}'.encode(), f'"format": {FORMAT + 1}'.encode()))
    stored = snapshot(site.store)
    with pytest.raises(DataError, match="upgrade vov-assets"):
        site.build(force=True)
    assert snapshot(site.store) == stored
