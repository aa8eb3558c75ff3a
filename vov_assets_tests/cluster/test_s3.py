import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from vov_assets.pipeline.daily.survey import Need, survey
from vov_assets.store.locations import open_folder
from vov_assets.utils.errors import OutageError
from vov_assets_tests.cluster.services import BUCKET, SECRET
from vov_assets_tests.helpers import COMMAND, DAY, DAY_PATHS, report, rows, vov, wait_for

pytestmark = pytest.mark.cluster
STORE = f"s3://{BUCKET}/store"


def test_every_command_reads_a_store_on_s3(site, s3, tmp_path):
    site.write(DAY)
    site.write(DAY + timedelta(1))
    assert "Materialized 2 days" in subprocess.check_output([*COMMAND, "backfill"], text=True)
    assert "26 checks passed" in vov("check", STORE).stdout
    assert report(STORE, "--by", "user") == report(site.jobs, "--by", "user")
    for command, table in (("convert", "task.parquet"), ("workload", "workload/tasks.parquet")):
        vov(command, site.jobs, "--out", tmp_path / "from-files")
        vov(command, STORE, "--out", f"{STORE}/exports/{command}")
        s3.files.get_file(f"{STORE}/exports/{command}/{table}", tmp_path / "from-s3")
        assert rows(tmp_path / "from-s3") == rows(tmp_path / "from-files" / table)


def test_a_survey_sees_past_one_page_of_keys_without_a_request_per_day(site, s3, monkeypatch):
    import s3fs

    days = [DAY - timedelta(n) for n in range(150)]
    site.write(DAY)
    site.build(DAY)
    tables = {path: s3.files.cat_file(f"{STORE}/day={DAY}/{path}") for path in DAY_PATHS}
    s3.files.pipe({f"{STORE}/day={day}/{path}": tables[path] for day in days[1:] for path in tables}, batch_size=8)
    s3.files.pipe({f"{BUCKET}/many/{n}/x": b"" for n in range(1001)}, batch_size=8)
    assert len(open_folder(f"s3://{BUCKET}/many").names()) == 1001
    assert len(days) * len(DAY_PATHS) > 1000
    found = survey(site.settings, None)
    assert (list(found.days), found.due()) == (days, {})

    requests, call = [], s3fs.S3FileSystem._call_s3

    async def counted(self, method, *arguments, **options):
        requests.append(method)
        return await call(self, method, *arguments, **options)

    monkeypatch.setattr(s3fs.S3FileSystem, "_call_s3", counted)
    s3fs.S3FileSystem.clear_instance_cache()
    assert survey(site.settings, None).due() == {}
    assert 2 <= len(requests) <= 8
    s3.files.rm_file(f"{STORE}/day={DAY}/task.parquet")
    assert survey(site.settings, None).due() == {DAY: Need.HALF_DONE}


def test_an_upload_that_fails_midway_leaves_the_old_file(s3, tmp_path):
    folder = open_folder(STORE)
    folder.write_bytes("table", b"old")
    with (tmp_path / "new").open("wb") as file:
        file.truncate(1000 * 2**20)
    with ThreadPoolExecutor(1) as pool:
        upload = pool.submit(folder.put, tmp_path / "new", "table")
        wait_for(lambda: sum(path.stat().st_size for path in tmp_path.glob("seaweed/*.dat")) > 20_000)
        s3.kill()
        with pytest.raises(OutageError):
            upload.result()
    s3.start()
    assert s3.wait_for(lambda: _read(folder, "table")) == b"old"


def test_a_file_that_is_replaced_during_a_read_is_not_mixed_from_two_versions(s3):
    folder = open_folder(STORE)
    folder.write_bytes("table", b"old old")
    with folder.open("table") as file:
        assert file.read(3) == b"old"
        folder.write_bytes("table", b"new new")
        with pytest.raises(OutageError, match="was replaced"):
            file.read()


def _read(folder, path):
    try:
        return folder.read_bytes(path)
    except OutageError:
        return None


def test_what_is_missing_is_named_and_no_secret_is(site, s3):
    site.write()
    for changes, words in (
        ({"VOV_STORE": "s3://absent/store"}, "the bucket absent (VOV_STORE) does not exist"),
        ({"AWS_ACCESS_KEY_ID": "reader"}, "no permission to write"),
        ({"AWS_SECRET_ACCESS_KEY": f"{SECRET}-wrong"}, "no permission to list"),
        ({"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}, "no credentials"),
        ({"VOV_STORE": f"s3://admin:{SECRET}@{BUCKET}/store"}, "keys go in the AWS variables"),
    ):
        process = subprocess.run([*COMMAND, "backfill"], env=os.environ | changes, capture_output=True, text=True)
        assert process.returncode
        assert words in process.stderr
        assert SECRET not in process.stderr
        assert "Traceback" not in process.stderr
