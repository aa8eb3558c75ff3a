"""Made-up jobs files for the benchmarks, each written once."""

import gzip
import math
import os
import random
import re
import shutil
from datetime import timedelta
from functools import wraps
from pathlib import Path

import pyarrow.compute as pc

from vov_assets.config.settings import Settings
from vov_assets.sources.accelerator.duplicates import DuplicateFinder
from vov_assets.sources.accelerator.files import DayFile
from vov_assets.sources.accelerator.reader import DayReader
from vov_assets.store.parquet import TableWriter
from vov_assets.store.provenance import Provenance
from vov_assets.store.tables.jobs import JOBS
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


@once
def varied(work, path, jobs, kind):
    """Jobs that differ in their memory, in two more licences of 300, or among 5,000 groups."""
    chance = random.Random(1)

    def varied_line(_, line):
        if kind == "memory":
            return re.sub(rb"RAM/\d+", b"RAM/%d" % chance.randrange(500, 16_000), line)
        if kind == "groups":
            return line.replace(b"/time/users", b"/time/g%d" % chance.randrange(5000))
        more = b" License:f%d#1 License:f%d#1" % tuple(chance.sample(range(300), 2))
        return line.replace(b"License:sim#1", b"License:sim#1" + more)

    _edit(work, path, varied_line, clean(work, jobs))


def mixed_month(work, jobs):
    """Thirty days with 20 licences and 4 types of host, each with its price. Returns the settings file."""
    (site := work / "mixed-month/jobs").mkdir(parents=True)

    def mixed(number, line):
        kind, host = number % 4, b"%s%03d" % (b"abcd"[number % 4 : number % 4 + 1], number // 4 % 40)
        line = re.sub(rb"node\d+", host, line.replace(b"linux64", b"linux64 os%d" % kind))
        return re.sub(rb"(License:|#1,)sim\b", rb"\1f%d" % math.isqrt(number % 399), line)

    for day in sorted(folder(work, 30, jobs).iterdir()):
        _edit(work, site / day.name, mixed, day)
    (site.parent / "hosts.csv").write_text("name,cores\n" + "".join(f"{kind}[000-039],16\n" for kind in "abcd"))
    (site.parent / "licenses.csv").write_text(
        "".join(f"f{n},{(2 * n + 3) * jobs // 40_000},{1 + n % 5}\n" for n in range(20))
    )
    lists = 'jobs_dir = "jobs"\nhost_list = "hosts.csv"\nlicense_list = "licenses.csv"'
    (site.parent / "farm.toml").write_text(f"{lists}\n[[prices]]\ncore_hour = 0.05")
    return site.parent / "farm.toml"


def folder(work, days, jobs):
    """Each day has its own jobs."""
    (path := work / f"folder-{days}-{jobs}").mkdir(exist_ok=True)
    for offset in range(days):
        if not (file := path / f"{DAY + timedelta(offset):%Y.%m.%d}").exists():
            run(script("make_day", jobs, file, offset + 1, offset))
    return path


def store(work, days, jobs):
    """Only the jobs tables. Days of a million jobs repeat the first, moved on."""
    if (path := work / f"store-{days}-{jobs}").exists():
        return path
    files = [clean(work, jobs)] if jobs >= MILLION else sorted(folder(work, days, jobs).iterdir())
    for offset in range(days):
        if offset < len(files):
            reader = DayReader([DayFile(files[offset].parent, files[offset].name, 0, 0)], Settings())
            batches = [chunk.jobs for chunk in reader.chunks(DuplicateFinder())]
        later = offset * (offset >= len(files))
        with TableWriter(path / f"day={DAY + timedelta(offset)}" / JOBS.path, JOBS) as writer:
            for batch in batches:
                times = {
                    name: pc.add(batch[name], timedelta(later)) for name in JOBS.schema.names if name.endswith("_time")
                }
                moved = with_columns(batch, job_id=pc.add(batch["job_id"], later * jobs), **times)
                writer.write(moved.cast(batch.schema))
            writer.finish(Provenance.of(reader.reads))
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


def built(work, days, jobs, cores=None):
    """Returns the options for a store with its lists, and with the causes of its waits as `backfill` leaves them."""
    (work / "no-files").mkdir(exist_ok=True)
    config, places = work / f"built-{days}-{jobs}.toml", f'store = "{store(work, days, jobs)}"\njobs_dir = "no-files"'
    config.write_text(f"{places}\n{farm(work, jobs, cores).read_text()}")
    run(script("store_waits", config))
    return "--config", config


def _edit(work, path, change, source=None):
    with (source or clean(work, MILLION)).open("rb") as source, path.open("wb") as target:
        target.writelines(next(source) for _ in range(3))
        target.writelines(change(number, line) for number, line in enumerate(source))
