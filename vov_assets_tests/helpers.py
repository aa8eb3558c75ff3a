"""Jobs files to order, and the command as a user runs it."""

import csv
import io
import json
import os
import sys
import time
from datetime import UTC, date, datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from click.testing import CliRunner

from vov_assets.accelerator.duplicates import DuplicateFinder
from vov_assets.accelerator.reader import FileReader
from vov_assets.cli import main
from vov_assets.config.loading import load_settings
from vov_assets.config.settings import Settings
from vov_assets.daily.steps import DaySteps
from vov_assets.tables.checks import raise_on_error
from vov_assets.tables.jobs import FIELDS, JOBS, REJECTS

ROOT = Path(__file__).parent.parent
CASES = Path(__file__).parent / "cases"
WORKED = CASES / "worked/2026.03.15"
COMMAND = [sys.executable, "-m", "vov_assets"]
DAY = date(2026, 3, 15)
HEADER = f"# V 1\n# T 1773532800\n# FIELDS: {','.join(FIELDS)}\n"


def midnight(day):
    return int(datetime(day.year, day.month, day.day, tzinfo=UTC).timestamp())


T0 = midnight(DAY)


def job(id, start=100, end=200, *, wait=10, day=DAY, **fields):
    """Times are seconds after the day's midnight in UTC; `start=None` never started."""
    base = midnight(day)
    defaults = {"USER": "ann", "PROJECT": "chip", "TOOL": "sim", "JOBNAME": f"job{id}", "STATUS": "Done", "EXIT": 0}
    times = {
        "SUBMITTIME": base + (end if start is None else start) - wait,
        "STARTTIME": 0 if start is None else base + start,
        "ENDTIME": base + end,
    }
    return {"ID": id, "EXEHOST": "" if start is None else "node1", **defaults, **times, **fields}


def lines(jobs, fields=FIELDS, **dialect):
    out = io.StringIO()
    csv.DictWriter(out, fields, extrasaction="ignore", **{"lineterminator": "\n"} | dialect).writerows(jobs)
    return out.getvalue()


def write_jobs(path, jobs):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes((HEADER + lines(jobs)).encode())
    return path


def with_host_list(folder, hosts):
    """The options that name a host list with this text; none without one."""
    if not hosts:
        return ()
    (folder / "hosts.csv").write_text(hosts)
    (folder / "vov.toml").write_text('host_list = "hosts.csv"')
    return "--config", folder / "vov.toml"


def parse(folder, content, name="file", **settings):
    """The jobs, the rejects and the summary of a read."""
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    reader = FileReader(path, Settings(**settings))
    chunks = list(reader.chunks(DuplicateFinder()))
    jobs, rejects = (
        pa.concat_tables([spec.schema.empty_table(), *(chunk[i].cast(spec.schema) for chunk in chunks)]).to_pylist()
        for i, spec in enumerate((JOBS, REJECTS))
    )
    assert len(jobs) + len(rejects) == reader.read.data_lines
    return jobs, rejects, reader.read


def vov(*arguments, status=0):
    result = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def report(*arguments):
    return json.loads(vov("report", *arguments, "--format", "json").stdout)


def rows(path):
    return pq.read_table(path, partitioning=None).to_pylist()


def rewrite(path, change):
    """Replace a stored table by a changed one with the same footer."""
    file = pq.ParquetFile(path)
    table = change(file.read())
    pq.write_table(table.replace_schema_metadata(file.metadata.metadata), path)


def snapshot(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*.parquet")}


def staged(folder):
    """The names of files being written. Folders come and go meanwhile, which `rglob` does not stand."""
    return [name for _, _, names in os.walk(folder) for name in names if name.endswith(".parquet.tmp")]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting at line {condition.__code__.co_firstlineno}"
        time.sleep(0.05)
    return result


def build_day(settings, day, force=False):
    """Make a day with Dagster's steps, but without its cost."""
    steps, findings = DaySteps(settings, day), []
    for step in (steps.parse(force), steps.expand(), steps.sum_usage()):
        with step as draft:
            raise_on_error(draft.findings)
            draft.staging.publish()
            findings += draft.findings
    return findings


class Site:
    """A jobs folder, a store and a Dagster home, named in the environment."""

    def __init__(self, root):
        self.root, self.jobs, self.store, self.home = root, root / "vnc.swd/jobs", root / "store", root / "dagster"
        self.jobs.mkdir(parents=True)
        self.home.mkdir()
        os.environ |= {"VOV_JOBS_DIR": str(self.jobs), "VOV_STORE": str(self.store), "DAGSTER_HOME": str(self.home)}

    @property
    def settings(self):
        return load_settings()

    def configure(self, toml):
        (self.root / "vov.toml").write_text(toml)
        os.environ["VOV_CONFIG"] = str(self.root / "vov.toml")

    def file(self, day=DAY, suffix=""):
        return self.jobs / f"{day:%Y.%m.%d}{suffix}"

    def folder(self, day=DAY):
        return self.store / f"day={day}"

    def write(self, day=DAY, jobs=3):
        if isinstance(jobs, int):
            jobs = [job(day.day * 10**6 + n, 100, 1000 + n % 80_000, day=day, CPUTIME=n % 900) for n in range(jobs)]
        return write_jobs(self.file(day), jobs)

    def build(self, *days, force=False):
        return [finding for day in days or [DAY] for finding in build_day(self.settings, day, force)]
