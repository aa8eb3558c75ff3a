import os

import pytest
from filelock import FileLock, Timeout

from vov_assets.store.days import Store
from vov_assets.store.folder import LocalFolder
from vov_assets.store.staging import stage_export
from vov_assets_tests.helpers import DAY


def test_a_days_lock_file_outlives_its_holder(tmp_path):
    lock = tmp_path / f"_staging/{DAY}.lock"
    with Store(str(tmp_path)).stage(DAY), pytest.raises(Timeout):
        FileLock(lock).acquire(timeout=0)
    with lock.open() as waiters_file:
        with Store(str(tmp_path)).stage(DAY):
            pass
        assert os.path.samestat(os.fstat(waiters_file.fileno()), lock.stat())


def test_an_export_leaves_nothing_but_its_files(tmp_path):
    with stage_export(LocalFolder(tmp_path / "out")) as staging:
        staging.write_text("experiment.json", "{}")
        staging.publish()
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["experiment.json"]


@pytest.mark.parametrize("how", ["put", "put_new"])
def test_each_folder_that_gains_an_entry_is_synced(tmp_path, monkeypatch, how):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append(os.fstat(descriptor).st_ino))
    (local := tmp_path / "staged").write_text("closed")
    getattr(LocalFolder(tmp_path), how)(local, "bills/month/closed.parquet")
    assert synced == [(tmp_path / folder).stat().st_ino for folder in ("bills/month", "bills", ".")]
