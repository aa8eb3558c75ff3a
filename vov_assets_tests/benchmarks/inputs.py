"""Made-up jobs files for the benchmarks, each written once."""

import gzip
import os
import shutil
from datetime import timedelta
from functools import wraps
from pathlib import Path

import pyarrow.compute as pc

from vov_assets.accelerator.duplicates import DuplicateFinder
from vov_assets.accelerator.reader import FileReader
from vov_assets.config.settings import Settings
from vov_assets.store.parquet import TableWriter
from vov_assets.store.provenance import Provenance
from vov_assets.tables.jobs import JOBS
from vov_assets.utils.arrays import with_columns
from vov_assets_tests.benchmarks.measure import run, script
from vov_assets_tests.helpers import DAY

FILE = "2026.03.15"
MILLION = 1_000_000


def gaia():
    folder = os.environ.get("VOV_TEST_GAIA")
    return folder and Path(folder).absolute()


def once(write):
    @wraps(write)
    def path_of(work, *arguments):
        path = work / "-".join([write.__name__, *map(str, arguments)]) / FILE
        if not path.exists():
            path.parent.mkdir()
            write(work, path, *arguments)
        return path

    return path_of


@once
def clean(work, path, jobs):
    run(script("make_day", jobs, path))


@once
def gzipped(work, path):
    with clean(work, MILLION).open("rb") as plain, gzip.open(path, "wb", 6) as packed:
        shutil.copyfileobj(plain, packed)


@once
def reruns(work, path):
    """Every attempt fails, and each ID comes four times under one user."""

    def rerun(number, line):
        fields = line.split(b",")
        fields[0], fields[4], fields[-5] = b"%09d" % (number % 250_000 + 1), b"user%d" % (number % 250), b"Failed"
        return b",".join(fields)

    _edit(work, path, rerun)


@once
def few_bad_lines(work, path):
    """A hundred, spread evenly, of five kinds."""
    harms = (
        lambda line: line[:80] + b"\n",
        lambda line: line.replace(b",4,4,", b',"4,4,'),
        lambda line: line.replace(b",BASE,", b",BA,SE,"),
        lambda line: line[:50] + b"\0" * 500 + b"\n",
        lambda line: b"caf\xe9" + line,
    )
    _edit(work, path, lambda number, line: line if number % 10_000 else harms[number // 10_000 % 5](line))


def folder(work, days, jobs):
    """Each day has its own jobs."""
    (path := work / f"folder-{days}-{jobs}").mkdir(exist_ok=True)
    for offset in range(days):
        if not (file := path / f"{DAY + timedelta(offset):%Y.%m.%d}").exists():
            run(script("make_day", jobs, file, offset + 1, offset))
    return path


def store(work, days, jobs):
    """Only the jobs tables, which are all that a report reads. Days of a million jobs repeat the first, moved on."""
    if (path := work / f"store-{days}-{jobs}").exists():
        return path
    files = [clean(work, jobs)] if jobs >= MILLION else sorted(folder(work, days, jobs).iterdir())
    for offset in range(days):
        if offset < len(files):
            reader = FileReader(files[offset], Settings())
            batches = [chunk.jobs for chunk in reader.chunks(DuplicateFinder())]
        later = offset * (offset >= len(files))
        with TableWriter(path / f"day={DAY + timedelta(offset)}" / JOBS.path, JOBS) as writer:
            for batch in batches:
                times = {
                    name: pc.add(batch[name], timedelta(later)) for name in JOBS.schema.names if name.endswith("_time")
                }
                moved = with_columns(batch, job_id=pc.add(batch["job_id"], later * jobs), **times)
                writer.write(moved.cast(batch.schema))
            writer.finish(Provenance.of([reader.read]))
    return path


def farm(work, jobs, cores=None):
    """Lists and prices for days of so many jobs. The tokens run short at times."""
    hosts, tokens = max(4000, jobs // 250), jobs * 73 // 10_000
    size = f"{cores or (8 if jobs > 10**5 else 16)},32000"
    (work / f"hosts-{jobs}.csv").write_text(
        "name,cores,ram_mb\n" + "".join(f"node{number:04d},{size}\n" for number in range(hosts))
    )
    (work / f"licenses-{jobs}.csv").write_text(f"sim,{tokens},0.5")
    lists = f'host_list = "hosts-{jobs}.csv"\nlicense_list = "licenses-{jobs}.csv"'
    (work / f"farm-{jobs}.toml").write_text(f"{lists}\n[[prices]]\ncore_hour = 0.05\nram_gb_hour = 0.01")
    return work / f"farm-{jobs}.toml"


def _edit(work, path, change):
    with clean(work, MILLION).open("rb") as source, path.open("wb") as target:
        target.writelines(next(source) for _ in range(3))
        target.writelines(change(number, line) for number, line in enumerate(source))
