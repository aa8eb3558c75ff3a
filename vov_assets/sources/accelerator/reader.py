"""Reads a jobs file as a stream of jobs and rejects."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date
from functools import partial
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vov_assets.config.settings import Settings
from vov_assets.sources.accelerator import thresholds
from vov_assets.sources.accelerator.columns import Parsed, parse
from vov_assets.sources.accelerator.content import Content
from vov_assets.sources.accelerator.duplicates import DUPLICATE, DuplicateFinder
from vov_assets.sources.accelerator.files import DayFile, choose, day_of
from vov_assets.sources.accelerator.records import RecordSplitter
from vov_assets.sources.accelerator.warnings import Warnings
from vov_assets.store.provenance import FileRead
from vov_assets.store.tables.jobs import REJECTS
from vov_assets.utils.arrays import Array, epoch_seconds, to_numpy
from vov_assets.utils.days import day_bounds
from vov_assets.utils.text import printable
from vov_assets.utils.threads import map_ahead

Progress = Callable[[int], object]

_PARSING_THREADS = 2


class Chunk(NamedTuple):
    jobs: pa.Table
    rejects: pa.Table


class DayReader:
    """Reads what is needed of a day's copies. Iterate over `chunks`; then `reads` has a summary for each file."""

    def __init__(self, copies: Sequence[DayFile], settings: Settings, progress: Progress = lambda _: None) -> None:
        self._copies = copies
        self._settings = settings
        self._progress = progress
        self._day = day_of(copies[0].name)
        self.reads: list[FileRead] = []

    def chunks(self, duplicates: DuplicateFinder, growing: bool | None = None) -> Iterator[Chunk]:
        """Yields jobs and rejects. Whether a file is still growing is judged by its name, unless `growing` says so."""
        growing = self._day == self._settings.today() if growing is None else growing
        choice = choose(self._copies, self._settings.limits)
        for path in choice.paths:
            yield from self._read(path, duplicates, growing)
        self.reads[0].warnings[:0] = choice.warnings

    def _read(self, path: Path, duplicates: DuplicateFinder, growing: bool) -> Iterator[Chunk]:
        name, limits = printable(path.name), self._settings.limits
        warnings = Warnings()
        content = Content(path, limits, self._progress)
        splitter = RecordSplitter(path, limits, growing, warnings)
        jobs_read = strays = 0
        for parsed in map_ahead(partial(parse, file=name), splitter.split(content.blocks()), _PARSING_THREADS):
            jobs = parsed.jobs
            if (repeated := duplicates.repeats(jobs)).any():
                parsed.rejected[DUPLICATE] = parsed.rows[repeated]
                jobs = jobs.filter(~repeated)
            warnings.update(parsed.warnings)
            jobs_read += len(jobs)
            strays += self._count_strays(jobs, warnings)
            yield Chunk(jobs, _rejects(parsed, name))
        messages = warnings.messages(name)
        if strays >= max(thresholds.FEWEST_STRAY_JOBS, thresholds.STRAY_SHARE * jobs_read):
            messages.append(
                f"{name}: {strays:,} of {jobs_read:,} jobs end outside this day in the time zone "
                f"{self._settings.timezone}; is VOV_TIMEZONE the server's zone?"
            )
        self.reads.append(FileRead(name, content.fingerprint, splitter.data_lines, splitter.held_back, messages))

    def _count_strays(self, jobs: pa.Table, warnings: Warnings) -> int:
        if not self._day:
            return 0
        first, following = day_bounds(self._day, self._settings.zone)
        end = epoch_seconds(jobs["end_time"])
        kind = "ENDTIME is over a week from the file's day, as from a wrong clock"
        warnings.add_where(kind, far_from_day(end, self._day, self._settings.zone), to_numpy(jobs["line"]))
        return int(((end < first) | (end > following)).sum())


def far_from_day(end: Array, day: date, zone: ZoneInfo) -> Array:
    """Marks the ends that no wrong time zone or late line could have put in this day's file."""
    first, following = day_bounds(day, zone)
    far: Array = (end < first - thresholds.FAR_FROM_DAY_SECONDS) | (end >= following + thresholds.FAR_FROM_DAY_SECONDS)
    return far


def _rejects(parsed: Parsed, file: str) -> pa.Table:
    records = parsed.records
    parts = [
        (records.lines[rows], pa.repeat(reason, len(rows)), pc.ascii_rtrim(records.written.take(rows), "\r\n"))
        for reason, rows in parsed.rejected.items()
    ]
    if records.rejects:
        lines, reasons, texts = zip(*records.rejects, strict=True)
        parts.append((np.array(lines), pa.array(reasons), pa.array(texts)))
    tables = [
        REJECTS.table(file=pa.repeat(file, len(lines)), line=lines, reason=reasons, text=texts)
        for lines, reasons, texts in parts
    ]
    return pa.concat_tables([REJECTS.schema.empty_table(), *tables]).sort_by("line")
