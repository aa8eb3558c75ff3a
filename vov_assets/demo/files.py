"""Writes the made-up farm's jobs files, as its server would have left them by now."""

import csv
import gzip
import io
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import cast
from zoneinfo import ZoneInfo

from filelock import FileLock

from vov_assets.accelerator.files import find_day_files
from vov_assets.config.places import data_home
from vov_assets.config.settings import Settings
from vov_assets.demo.farm import Farm
from vov_assets.store.folder import LocalFolder
from vov_assets.tables.jobs import FIELDS
from vov_assets.utils.days import day_bounds
from vov_assets.utils.digest import digest
from vov_assets.utils.errors import SettingsError

_MARK = "# Made up by vov-assets demo"
_PLAIN_DAYS = 3


def write_demo(
    folder: Path,
    zone: ZoneInfo,
    days: int = 14,
    jobs_per_day: int = 3000,
    host_list: Path | None = None,
    progress: Callable[[int], object] = lambda _: None,
) -> int:
    """Returns the number of lines. The last file is today's, with the jobs that have ended so far."""
    folder.mkdir(parents=True, exist_ok=True)
    present = find_day_files(folder)
    for copy in (copy for copies in present.values() for copy in copies):
        if not _is_made_up(copy.path):
            raise SettingsError(f"{copy.path} is not a made-up file, and the demo never mixes with real ones")
    farm, now = Farm(jobs_per_day, zone), time.time()
    if host_list:
        host_list.write_text(farm.host_list())
    today = datetime.fromtimestamp(now, zone).date()
    jobs, lines = farm.shift(today - timedelta(days)), 0
    for age in reversed(range(days)):
        day = today - timedelta(age)
        midnight, following = day_bounds(day, zone)
        jobs = [job for job in jobs if cast(int, job["ENDTIME"]) >= midnight] + farm.shift(day)
        ended = [job for job in jobs if cast(int, job["ENDTIME"]) < min(following, now)]
        text = io.StringIO()
        text.write(f"# V 1\n# T {midnight}\n# FIELDS: {','.join(FIELDS)}\n{_MARK}\n")
        csv.DictWriter(text, FIELDS, lineterminator="\n").writerows(
            sorted(ended, key=lambda job: cast(int, job["ENDTIME"]))
        )
        name, content = f"{day:%Y.%m.%d}", text.getvalue().encode()
        if age >= _PLAIN_DAYS:
            name, content = f"{name}.gz", gzip.compress(content, 6, mtime=0)
        LocalFolder(folder).write_bytes(name, content)
        for copy in present.get(day, []):
            if copy.name != name:
                copy.path.unlink()
        lines += len(ended)
        progress(1)
    return lines


def or_demo(settings: Settings) -> Settings:
    """With no jobs folder set: the made-up farm, brought up to today, in a folder and store of its own."""
    if settings.jobs_dir:
        return settings
    home = data_home() / f"demo-{digest(settings.timezone)[:8]}"  # Another zone cuts the days elsewhere.
    jobs, hosts = home / "jobs", home / "hosts.csv"
    with FileLock(home / "demo.lock"):
        if not (jobs / f"{settings.today():%Y.%m.%d}").exists():
            write_demo(jobs, settings.zone, host_list=hosts)
    own = {"jobs_dir": jobs, "store": str(home / "store"), "host_list": hosts, "first_day": None}
    return Settings.model_validate(settings.model_dump() | own)


def _is_made_up(path: Path) -> bool:
    with suppress(OSError, EOFError), gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
        return _MARK.encode() in file.read(1000)
    return False
