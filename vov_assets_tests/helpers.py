"""Jobs files to order, and the command as a user runs it."""

import csv
import io
import json
import os
import sys
import time
from datetime import UTC, date, datetime
from functools import cache
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from click.testing import CliRunner

from vov_assets.cli import main
from vov_assets.config.loading import load_settings
from vov_assets.config.places import first_queue, queue_of, queue_settings
from vov_assets.config.settings import Settings
from vov_assets.sources.accelerator.duplicates import DuplicateFinder
from vov_assets.sources.accelerator.files import DayFile
from vov_assets.sources.accelerator.reader import DayReader
from vov_assets.store.tables.checks import Check, CheckResult
from vov_assets.store.tables.jobs import FIELDS, JOBS, REJECTS
from vov_assets.store.tables.registry import DAY_TABLES

ROOT = Path(__file__).parent.parent
CASES = Path(__file__).parent / "cases"
WORKED = CASES / "worked/2026.03.15"
COMMAND = [sys.executable, "-m", "vov_assets"]
DAY = date(2026, 3, 15)
DAY_PATHS = [table.spec.path for table in DAY_TABLES]
DAY_FILES = [path for table in DAY_TABLES for path in table.paths]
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
    reader = DayReader([DayFile(folder, name, 0, 0)], Settings(**settings))
    chunks = list(reader.chunks(DuplicateFinder()))
    jobs, rejects = (
        pa.concat_tables([spec.schema.empty_table(), *(chunk[i].cast(spec.schema) for chunk in chunks)]).to_pylist()
        for i, spec in enumerate((JOBS, REJECTS))
    )
    (read,) = reader.reads
    assert len(jobs) + len(rejects) == read.data_lines
    return jobs, rejects, read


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


@cache
def _day_job(settings_json, first_day):
    import dagster as dg

    from vov_assets.defs.scope import DAY_JOB, QueueScope
    from vov_assets.defs.wiring import queue_definitions

    settings = Settings.model_validate_json(settings_json)
    days = dg.DailyPartitionsDefinition(start_date=str(first_day), timezone=settings.timezone, end_offset=400)
    return queue_definitions(QueueScope(queue_of(settings), settings, days)).resolve_job_def(DAY_JOB)


@cache
def _instance():
    """All tests of a process share it. It keeps no events, as storing them would cost more than the day."""
    import dagster as dg

    instance = dg.DagsterInstance.ephemeral(settings={"telemetry": {"enabled": False}})
    instance.event_log_storage.store_event = instance.event_log_storage.store_event_batch = lambda *_: None
    return instance


def build_day(settings, day, force=False):
    """Materializes a day through the real assets and IO manager. Raises the error that failed it."""
    import dagster as dg

    settings = settings if settings.jobs_dir else first_queue(settings)
    config = {
        "ops": {"parse_jobs_file": {"config": {"force": force}}},
        "loggers": {"console": {"config": {"log_level": "CRITICAL"}}},
    }
    try:
        result = _day_job(settings.model_dump_json(), day.replace(day=1)).execute_in_process(
            config, _instance(), str(day)
        )
    except dg.Failure as failure:
        raise failure.__context__ from None
    return [
        CheckResult(Check(check.check_name, ""), [text.value for text in check.metadata.values()], warning_only=True)
        for check in result.get_asset_check_evaluations()
    ]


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

    def add_queue(self, name="night", toml=""):
        """Names this site's queue `main`, and adds another. Returns that one's jobs folder and store."""
        other = AddedQueue(self, name)
        del os.environ["VOV_JOBS_DIR"]
        self.configure(f'{toml}\n[queues.main]\njobs_dir = "{self.jobs}"\n[queues.{name}]\njobs_dir = "{other.jobs}"')
        return other


class AddedQueue(Site):
    def __init__(self, site, name):
        self.name, self.root = name, site.root
        self.jobs, self.store = site.root / f"{name}.swd/jobs", site.store / "queues" / name
        self.jobs.mkdir(parents=True)

    @property
    def settings(self):
        return queue_settings(load_settings())[self.name]
