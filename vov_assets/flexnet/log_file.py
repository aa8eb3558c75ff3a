"""Finds the logs, and reads each into excerpts."""

import glob
import os
import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from vov_assets.accelerator.content import Content
from vov_assets.accelerator.reader import FileRead
from vov_assets.config.settings import Settings
from vov_assets.flexnet.clock import DAY, epoch_times, unbroken_runs, wall_clock
from vov_assets.flexnet.events import TimedBatch
from vov_assets.flexnet.lines import LineReader
from vov_assets.utils.arrays import Array, encode, groups_of, to_numpy
from vov_assets.utils.digest import digest
from vov_assets.utils.errors import DataError
from vov_assets.utils.spool import Spool
from vov_assets.utils.text import count, printable

_JUST_WRITTEN = 60  # Seconds.
_SAMPLE_BYTES = 2**16
_ROTATION = re.compile(
    r"(?i)(\.(gz|bz2|xz|zstd?|old|bak)|[.-]\d{1,3})+$|\.\d{1,3}(?=\.log)|[-_.]?20\d\d[-_.]?\d\d([-_.T]?\d\d)*"
)


@dataclass
class Excerpt:
    """What is known of one vendor daemon from a run of lines in which no time is missing, or from the store."""

    vendor: str
    """Empty for a file in which no daemon wrote anything."""
    log: str
    """The path that its file shares with its rotated copies."""
    host: str | None
    spans: list[tuple[int, int]]
    """The first and the last second of each stretch that it covers. One from a log has one."""
    restarts: list[int] = field(default_factory=list)
    features: set[str] = field(default_factory=set)
    events: list[TimedBatch] = field(default_factory=list)


def find_logs(patterns: Iterable[Path]) -> tuple[list[Path], list[str]]:
    """Returns the files that the paths, folders and patterns name, and a message for each that names none."""
    found: dict[Path, Path] = {}
    problems = []
    for pattern in patterns:
        # Unlike pathlib's, these functions take a folder that cannot be entered for an empty one.
        names = (glob.escape(str(pattern)), str(pattern), f"{pattern}/*")
        matches = (glob.glob(name, recursive=True) for name in names)  # noqa: PTH207
        files = next(filter(None, (list(map(Path, filter(os.path.isfile, paths))) for paths in matches)), [])
        if not files:
            problems.append(f"license_logs: no file is at {pattern}")
        found |= {file.resolve(): file for file in files}
    return sorted(found.values()), problems


def logs_stamp(settings: Settings) -> str:
    """Returns a text that changes when a log appears, goes or grows, and is the same on every machine."""
    stamps = []
    for path in find_logs(settings.license_logs)[0]:
        try:
            stamps.append(_sample(path))
        except OSError as error:
            stamps.append(str(error.strerror))
    return digest([settings.timezone, sorted(stamps)])


def file_stamp(path: Path) -> str:
    """Returns a text that changes when the file does, but not when rotation renames it."""
    return f"{_sample(path)}:{path.stat().st_mtime_ns}"


def _sample(path: Path) -> str:
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        ends = (os.pread(file.fileno(), _SAMPLE_BYTES, offset) for offset in (0, max(size - _SAMPLE_BYTES, 0)))
        return f"{size}:{xxhash.xxh3_64_hexdigest(b''.join(ends))}"


def unrotated(path: Path) -> str:
    """Returns the path less what rotation adds to it.

    >>> {unrotated(Path(name)) for name in ("a2.log", "a2.log.3.gz", "a2.log-20260315", "a2-2026-03-15.log")}
    {'a2.log'}
    """
    return str(path.parent / _ROTATION.sub("", path.name))


def read_log(path: Path, settings: Settings, spool: Spool) -> tuple[list[Excerpt], FileRead]:
    """Raises DataError for a file that is damaged or is no debug log. Its events wait in the spool."""
    stamp, reader, held_back = file_stamp(path), LineReader(), False
    blocks = []
    for block in Content(path, settings.limits).blocks():
        if len(block) > settings.limits.max_line_mb * 2**20 and not block.endswith(b"\n"):
            raise DataError(f"{path}, line {reader.lines + 1}: over {settings.limits.max_line_mb:g} MB, as in no log")
        if not block.endswith(b"\n") and time.time() - path.stat().st_mtime < _JUST_WRITTEN:
            held_back = True  # The server may be in the middle of this line.
        else:
            blocks.append(spool.keep(reader.read(block)))
    times_of_day, warnings = reader.times_of_day, []
    if reader.lines and not (reader.vendors or reader.days):
        raise DataError(f'{path} is no FlexNet debug log: no line is like `9:05:31 (vendor) OUT: "feature" user@host`')
    if reader.first_unreadable:
        line, text = reader.first_unreadable
        warnings.append(
            f"{path}: {count(reader.unreadable, 'line')} with OUT, IN or DENIED cannot be read, "
            f"first line {line}: {printable(text, 120)}"
        )
    excerpts = []
    if days := reader.days or _day_of_last_line(path, times_of_day, settings):
        times = epoch_times(wall_clock(times_of_day, days, reader.startups), settings.zone)
        excerpts = _excerpts(unrotated(path), reader, times, (read() for read in blocks), spool)
    elif reader.lines:
        warnings.append(f"{path}: its {count(reader.lines, 'line')} are left out, as none gives the day (TIMESTAMP)")
    return excerpts, FileRead(str(path), stamp, reader.lines, held_back, warnings)


def _day_of_last_line(path: Path, times_of_day: Array, settings: Settings) -> dict[int, date]:
    """Dates a new file that has no TIMESTAMP yet by its own time, if that is the time of its last line."""
    if not len(times_of_day):
        return {}
    written = datetime.fromtimestamp(path.stat().st_mtime, settings.zone)
    delay = (written.hour * 3600 + written.minute * 60 + written.second - int(times_of_day[-1])) % DAY
    return {len(times_of_day) - 1: (written - timedelta(seconds=delay)).date()} if delay <= _JUST_WRITTEN else {}


def _excerpts(log: str, reader: LineReader, times: Array, blocks: Iterable[pa.Table], spool: Spool) -> list[Excerpt]:
    runs = unbroken_runs(times, reader.startups)
    firsts = np.array([first for first, _ in runs])
    excerpts = {
        (run, vendor): Excerpt(vendor, log, None, [(int(times[first:end].min()), int(times[first:end].max()))])
        for run, (first, end) in enumerate(runs)
        for vendor in sorted(reader.vendors) or [""]
    }
    for block in blocks:
        for key, events in _by_run_and_vendor(block, firsts):
            if excerpt := excerpts.get(key):
                seconds = times[to_numpy(events["time"])]
                read = spool.keep(events.drop_columns("vendor").set_column(0, "time", pa.array(seconds)))
                excerpt.events.append(TimedBatch(int(seconds.min()), int(seconds.max()), read))
                excerpt.features.update(pc.unique(events["feature"]).to_pylist())
    for start in reader.starts:
        if excerpt := excerpts.get((int(np.searchsorted(firsts, start.tick, "right")) - 1, start.vendor)):
            excerpt.host = start.host
            if excerpt.events:  # Else the daemon may write its checkouts elsewhere, or not at all.
                excerpt.features.update(start.features)
            if start.is_restart:
                excerpt.restarts.append(int(times[start.tick]))
    return list(excerpts.values())


def _by_run_and_vendor(events: pa.Table, firsts: Array) -> Iterator[tuple[tuple[int, str], pa.Table]]:
    vendor, vendors = encode(events["vendor"])
    run = np.searchsorted(firsts, to_numpy(events["time"]), "right") - 1
    for key, rows in groups_of(run * len(vendors) + vendor):
        yield (key // len(vendors), vendors[key % len(vendors)] or ""), events.take(rows)
