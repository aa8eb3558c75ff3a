"""Finds the stored days whose jobs file has changed since, so that no answer is stale without a word."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta
from functools import cache
from pathlib import Path

from vov_assets.config.settings import Settings
from vov_assets.farm.history.queues import with_stored_settings
from vov_assets.farm.history.reader import stored_reads
from vov_assets.farm.history.sources import CheckedQueue, FileSource, IfBehind, Queue, Source, TableSource
from vov_assets.sources.accelerator.files import DAMAGED, DayFile, find_day_files, fingerprint_of, stamp
from vov_assets.store.days import Store
from vov_assets.store.parquet import open_table
from vov_assets.store.stored_day import StoredDay
from vov_assets.store.tables.jobs import JOBS
from vov_assets.utils.days import DayRange
from vov_assets.utils.errors import UnreachableError
from vov_assets.utils.text import some


def up_to_date(queue: Queue, days: DayRange, settings: Settings, until: date = date.max) -> CheckedQueue:
    """Returns the queue with each newer file in place of its stored day, or with a warning that the store is behind.

    Days before the range are not looked at. Later ones are, up to `until`, as their jobs may have run in it.
    """
    if not (stored_days := list(queue.stored_days())):
        return CheckedQueue(queue)
    settings = with_stored_settings(settings, [queue], ["timezone"])
    since = days.first - timedelta(1) if days.first else date.min
    files = _files(queue.jobs_folder or _last_folder([stored for _, stored in stored_days]))
    from_files = {source.day for source in queue.sources if isinstance(source, FileSource)}
    changes, sources = _Changes(settings), list[Source]()
    behind, cut_short = list[date](), list[date]()
    for source in queue.sources:
        sources.append(source)
        day = source.day
        if not (isinstance(source, TableSource) and source.stored and day and day not in from_files):
            continue
        if not since <= day <= until:
            continue
        if day not in files:
            if source.stored.reading and not source.stored.reading.final and day < settings.today():
                cut_short.append(day)
        elif changes.has_newer_file(day, source, files[day]):
            if queue.if_behind is IfBehind.READ_THE_FILE and not changes.is_damaged(source, files[day]):
                sources[-1] = FileSource(day, files[day])
            else:
                behind.append(day)
    if queue.is_whole_store:  # Files from before its first day may have been left out on purpose.
        unbuilt = files.keys() - {source.day for source in queue.sources}
        first, last = max(since, stored_days[0][0]), min(until, settings.today())
        behind = sorted([*behind, *(day for day in unbuilt if first <= day <= last)])
    return CheckedQueue(replace(queue, sources=sources, behind=behind, warnings=_warnings(behind, cut_short, files)))


class _Changes:
    """Compares files with stored days. A file is opened only if its size or time has changed, and only once."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._known = cache(lambda store: Store(store).read_cache("files", dict[str, str]))

    def has_newer_file(self, day: date, source: TableSource, copies: Sequence[DayFile]) -> bool:
        assert source.stored
        # A day that failed is named as such for as long as its file is the one that it failed on.
        last = source.stored.failure or source.stored
        if not last.reading:
            return False
        if not last.reading.final and day < self._settings.today() and not source.stored.failure:
            return stamp(copies) != last.reading.stamp or _held_a_line_back(source)
        return stamp(copies) != last.reading.stamp and self._fingerprint(source, copies) != last.fingerprint

    def is_damaged(self, source: TableSource, copies: Sequence[DayFile]) -> bool:
        """Tells an archive that is cut short, perhaps as it is still being written."""
        return any(copy.has_suffix for copy in copies) and self._fingerprint(source, copies).startswith(DAMAGED)

    def _fingerprint(self, source: TableSource, copies: Sequence[DayFile]) -> str:
        known: dict[str, str] = self._known(source.store)  # What the sensor and `backfill` have worked out.
        if stamp(copies) not in known:
            known[stamp(copies)] = fingerprint_of(copies, self._settings.limits)
        return known[stamp(copies)]


def _held_a_line_back(source: TableSource) -> bool:
    """Tells whether the file's last line had no end when it was read. Once the day is over, such a line counts."""
    with open_table(source.folder, JOBS.path) as jobs:
        return any(read.held_back for read in stored_reads(jobs))


def _last_folder(stored_days: Sequence[StoredDay]) -> Path | None:
    return next((Path(stored.reading.folder) for stored in reversed(stored_days) if stored.reading), None)


def _files(folder: Path | None) -> dict[date, list[DayFile]]:
    """Lists a jobs folder. A store may well be read on a machine that has none."""
    try:
        return find_day_files(folder) if folder else {}
    except UnreachableError:
        return {}


def _warnings(behind: Sequence[date], cut_short: Sequence[date], files: dict[date, list[DayFile]]) -> list[str]:
    warnings = []
    if behind:
        warnings.append(
            f"The store is behind {files[behind[0]][0].folder} for {some(behind)}, so jobs may be missing: "
            "run `vov-assets backfill`."
        )
    if cut_short:
        warnings.append(
            f"The store has only the first part of {some(cut_short)}, read before the day was over, "
            "and the jobs file is not at hand."
        )
    return warnings
