"""Writes the made-up farm's files, as its servers would have left them by now."""

import csv
import gzip
import io
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from filelock import FileLock

from vov_assets.accelerator.files import find_day_files
from vov_assets.config.loading import read_settings_file
from vov_assets.config.places import data_home
from vov_assets.config.settings import Settings
from vov_assets.demo.farm import MARK, SETTINGS, DemoFarm
from vov_assets.demo.shift import Line, simulate_shift
from vov_assets.store.folder import LocalFolder
from vov_assets.tables.jobs import FIELDS
from vov_assets.utils.days import day_at, day_bounds
from vov_assets.utils.digest import digest
from vov_assets.utils.errors import SettingsError

Progress = Callable[[int], object]

_PLAIN_DAYS = 3
_SETTINGS_FILE = "farm.toml"


def write_jobs_files(
    folders: Mapping[str, Path], farm: DemoFarm, zone: ZoneInfo, days: int, progress: Progress = lambda _: None
) -> int:
    """Each queue's jobs go to its folder. Returns the number of lines. Today's file has those up to now."""
    present = {folder: find_day_files(folder) if folder.exists() else {} for folder in folders.values()}
    _refuse_real_files([copy.path for files in present.values() for copies in files.values() for copy in copies])
    now, written = int(time.time()), 0
    today = day_at(now, zone)
    lines = simulate_shift(farm, today - timedelta(days), zone)
    for age in reversed(range(days)):
        day = today - timedelta(age)
        midnight, following = day_bounds(day, zone)
        lines = [line for line in lines if line.end >= midnight] + simulate_shift(farm, day, zone)
        ended = sorted((line for line in lines if line.end < min(following, now)), key=lambda line: line.end)
        for folder, files in present.items():
            own = [line for line in ended if folders[line.queue] == folder]
            name = _write_day(folder, day, midnight, own, compressed=age >= _PLAIN_DAYS)
            for copy in (copy for copy in files.get(day, []) if copy.name != name):
                copy.path.unlink()
        written += len(ended)
        progress(1)
    return written


def write_site(folder: Path, farm: DemoFarm, zone: ZoneInfo, days: int, progress: Progress = lambda _: None) -> int:
    texts = {
        "hosts.csv": f"{MARK}\n{farm.host_list()}",
        "licenses.csv": f"{MARK}\n{farm.license_list()}",
        _SETTINGS_FILE: SETTINGS.format(timezone=zone.key),
    }
    _refuse_real_files([folder / name for name in texts if (folder / name).exists()])
    for name, text in texts.items():
        LocalFolder(folder).write_bytes(name, text.encode())
    return write_jobs_files({queue: folder / f"{queue}.swd/jobs" for queue in farm.queues}, farm, zone, days, progress)


def or_demo(settings: Settings) -> Settings:
    """With no jobs folder set: the made-up farm, brought up to today, in a folder and store of its own."""
    if settings.jobs_dir or settings.queues:
        return settings
    farm = DemoFarm()
    home = data_home() / f"demo-{digest([settings.timezone, farm.queues])[:8]}"  # Another zone cuts the days elsewhere.
    with FileLock(home / "demo.lock"):
        if not (home / f"{farm.queues[-1]}.swd/jobs/{settings.today():%Y.%m.%d}").exists():
            write_site(home, farm, settings.zone, days=14)
    own = read_settings_file(home / _SETTINGS_FILE) | {"store": str(home / "store"), "first_day": None}
    return Settings.model_validate(settings.model_dump() | own)


def _write_day(folder: Path, day: date, midnight: int, lines: Sequence[Line], compressed: bool) -> str:
    text = io.StringIO()
    text.write(f"# V 1\n# T {midnight}\n# FIELDS: {','.join(FIELDS)}\n{MARK}\n")
    csv.DictWriter(text, FIELDS, lineterminator="\n").writerows(line.fields for line in lines)
    name, content = f"{day:%Y.%m.%d}", text.getvalue().encode()
    if compressed:
        name, content = f"{name}.gz", gzip.compress(content, 6, mtime=0)
    LocalFolder(folder).write_bytes(name, content)
    return name


def _refuse_real_files(paths: Sequence[Path]) -> None:
    if real := next((path for path in paths if not _is_made_up(path)), None):
        raise SettingsError(f"{real} is not a made-up file, and the demo never mixes with real ones")


def _is_made_up(path: Path) -> bool:
    with suppress(OSError, EOFError), gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
        return MARK.encode() in file.read(1000)
    return False
