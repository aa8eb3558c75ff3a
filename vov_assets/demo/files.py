"""Writes the made-up farm's files, as its servers would have left them by now."""

import csv
import gzip
import io
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from filelock import FileLock

from vov_assets.config.loading import read_settings_file
from vov_assets.config.places import data_home
from vov_assets.config.settings import Settings
from vov_assets.demo.farm import DEPARTMENT_LIST, MARK, SETTINGS, DemoFarm
from vov_assets.demo.runs import JobLine
from vov_assets.demo.shift import simulate_shift
from vov_assets.sources.accelerator.files import find_day_files
from vov_assets.store.folder import LocalFolder
from vov_assets.store.tables.jobs import FIELDS
from vov_assets.utils.days import day_at, day_bounds
from vov_assets.utils.digest import digest
from vov_assets.utils.errors import SettingsError

Progress = Callable[[int], object]

_PLAIN_DAYS = 3
_SETTINGS_FILE = "farm.toml"


def write_days(
    folders: Mapping[str, Path],
    farm: DemoFarm,
    zone: ZoneInfo,
    days: int,
    progress: Progress = lambda _: None,
    log_folder: Path | None = None,
) -> int:
    """Writes each queue's jobs to its folder, and a licence log for each shift, up to now. Returns the jobs written."""
    present = {folder: find_day_files(folder) if folder.exists() else {} for folder in folders.values()}
    _refuse_real_files(copy.path for files in present.values() for copies in files.values() for copy in copies)
    now, written, lines = int(time.time()), 0, list[JobLine]()
    today = day_at(now, zone)
    # The shift before the first day runs on into it.
    for age in reversed(range(days + 1)):
        day, compressed = today - timedelta(age), age >= _PLAIN_DAYS
        midnight, following = day_bounds(day, zone)
        shift = simulate_shift(farm, day, zone)
        lines = [line for line in lines if line.end >= midnight] + shift.lines
        if log_folder and (log := shift.license_server.log(zone, now)):
            name = f"edad-{day}.log"
            _write(log_folder, name, log, compressed, replaces=list(log_folder.glob(f"{name}*")))
        if age < days:
            ended = sorted((line for line in lines if line.end < min(following, now)), key=lambda line: line.end)
            for folder, files in present.items():
                text = _jobs_file(midnight, [line for line in ended if folders[line.queue] == folder])
                _write(folder, f"{day:%Y.%m.%d}", text, compressed, replaces=[copy.path for copy in files.get(day, [])])
            written += len(ended)
            progress(1)
    return written


def write_site(folder: Path, farm: DemoFarm, zone: ZoneInfo, days: int, progress: Progress = lambda _: None) -> int:
    today = day_at(int(time.time()), zone)
    farm = farm.with_purchase(today - timedelta(days), today)
    texts = {
        "hosts.csv": f"{MARK}\n{farm.host_list()}",
        "licenses.csv": f"{MARK}\n{farm.license_list(today - timedelta(days), today)}",
        "departments.csv": f"{MARK}\n{DEPARTMENT_LIST}",
        _SETTINGS_FILE: SETTINGS.format(timezone=zone.key),
    }
    log_folder = folder / "flexnet"
    _refuse_real_files([*(folder / name for name in texts if (folder / name).exists()), *log_folder.glob("*.log*")])
    for name, text in texts.items():
        LocalFolder(folder).write_bytes(name, text.encode())
    folders = {queue: folder / f"{queue}.swd/jobs" for queue in farm.queues}
    return write_days(folders, farm, zone, days, progress, log_folder)


def or_demo(settings: Settings) -> Settings:
    """Returns the settings, or with no jobs folder set, those of the made-up farm, which it brings up to today."""
    if settings.jobs_dir or settings.queues:
        return settings
    farm = DemoFarm()
    # Days that were cut in another zone, or run on another release's farm, must not mix with these.
    home = data_home() / f"demo-{digest([settings.timezone, farm.host_list(), farm.tokens])[:8]}"
    with FileLock(home / "demo.lock"):
        if not (home / f"{farm.queues[-1]}.swd/jobs/{settings.today():%Y.%m.%d}").exists():
            write_site(home, farm, settings.zone, days=14)
    own = read_settings_file(home / _SETTINGS_FILE) | {"store": str(home / "store"), "first_day": None}
    return Settings.model_validate(settings.model_dump() | own)


def _jobs_file(midnight: int, lines: Iterable[JobLine]) -> str:
    text = io.StringIO()
    text.write(f"# V 1\n# T {midnight}\n# FIELDS: {','.join(FIELDS)}\n{MARK}\n")
    csv.DictWriter(text, FIELDS, lineterminator="\n").writerows(line.fields for line in lines)
    return text.getvalue()


def _write(folder: Path, name: str, text: str, compressed: bool, replaces: Iterable[Path]) -> None:
    content = text.encode()
    if compressed:
        name, content = f"{name}.gz", gzip.compress(content, 6, mtime=0)
    LocalFolder(folder).write_bytes(name, content)
    for path in replaces:
        if path.name != name:
            path.unlink()


def _refuse_real_files(paths: Iterable[Path]) -> None:
    if real := next((path for path in paths if not _is_made_up(path)), None):
        raise SettingsError(f"{real} is not a made-up file, and the demo never mixes with real ones")


def _is_made_up(path: Path) -> bool:
    with suppress(OSError, EOFError), gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
        return MARK.encode() in file.read(1000)
    return False
