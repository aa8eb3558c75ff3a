"""The licence history in a store on S3, where no lock reaches from one machine to another."""

import os
import subprocess
import sys

import pytest

from vov_assets.sources.licenses.update import update_license_tables
from vov_assets.store.locations import open_folder
from vov_assets_tests.helpers import vov
from vov_assets_tests.sources.licenses.logs import stamps, text, use

pytestmark = pytest.mark.cluster
DAY = 86_400

# Each day's log is there for one read only. A read that meets a replaced table is tried again, as a run is.
WRITER = """
import os, pathlib, sys
from vov_assets.config.settings import Settings
from vov_assets.sources.licenses.update import update_license_tables
from vov_assets.store.locations import open_folder
from vov_assets.utils.errors import OutageError

for log in sorted(pathlib.Path(sys.argv[1]).iterdir()):
    while True:
        try:
            update_license_tables(Settings(timezone="UTC", license_logs=log), open_folder(os.environ["VOV_STORE"]))
            break
        except OutageError:
            pass
    log.unlink()
"""


def test_two_machines_that_write_at_once_lose_nothing(site, s3):
    writers = []
    for vendor in ("acmed", "other"):
        (folder := site.root / vendor).mkdir()
        for day in range(8):
            lines = [*stamps(day * DAY, (day + 1) * DAY - 1), *use(day * DAY + 9, day * DAY + 99, daemon=vendor)]
            (folder / f"{vendor}-2026-03-{15 + day}.log").write_text(text(*lines))
        (own := site.root / f"tmp-{vendor}").mkdir()
        writers.append(subprocess.Popen([sys.executable, "-c", WRITER, folder], env=os.environ | {"TMPDIR": str(own)}))
    assert [writer.wait() for writer in writers] == [0, 0]
    counts = update_license_tables(site.settings, open_folder(site.settings.store)).counts
    assert (counts["checkouts"], counts["servers"], counts["gaps"]) == (16, 2, 0)
    assert "4 checks passed" in vov("check").stdout


def test_a_queue_that_has_its_days_below_the_store_is_not_put_first(site, s3):
    night = site.add_queue()
    night.write()
    night.build()
    site.configure(f'[queues.night]\njobs_dir = "{night.jobs}"\n[queues.main]\njobs_dir = "{site.jobs}"')
    assert "night has its days in s3://farm/store/queues/night" in vov("bill", status=2).stderr
