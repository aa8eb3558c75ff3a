"""Finds the stored days whose jobs file has changed since, so that no answer is stale without a word."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta
from functools import cache
from pathlib import Path

from vov_assets.config.settings import Settings
from vov_assets.farm.history.queues import configured_queues, with_stored_settings
from vov_assets.farm.history.reader import stored_reads
from vov_assets.farm.history.sources import CheckedQueue, FileSource, IfBehind, Queue, Source, TableSource
from vov_assets.pipeline.daily.changes import FileChanges
from vov_assets.sources.accelerator.files import DayFile, find_day_files
from vov_assets.store.days import Store
from vov_assets.store.parquet import open_table
from vov_assets.store.stored_day import StoredDay
from vov_assets.store.tables.jobs import JOBS
from vov_assets.utils.days import DayRange, day_at, day_bounds
from vov_assets.utils.errors import UnreachableError
from vov_assets.utils.text import some


def up_to_date(queue: Queue, days: DayRange, settings: Settings, until: date = date.max) -> CheckedQueue:
    """Returns the queue with each newer file in place of its stored day, or with a warning that the store is behind.

    Causes are learned by the month, so it looks from the month in which the first of the range's waits began. It looks
    at later days too, up to `until`, as their jobs may have run in the range.
    """
    if not (stored_days := list(queue.stored_days())):
        return CheckedQueue(queue)
    settings = with_stored_settings(settings, [queue], ["timezone"])
    since = read_since = date.min
    if days.first:
        since, midnight = days.first - timedelta(1), day_bounds(days.first, settings.zone)[0]
        queued = (stored.queued_from for day, stored in stored_days if day >= since and stored.has_jobs)
        read_since = day_at(min([midnight, *queued]), settings.zone).replace(day=1) - timedelta(1)
    files = _files(queue.jobs_folder or _last_folder([stored for _, stored in stored_days]))
    from_files = {source.day for source in queue.sources if isinstance(source, FileSource)}
    changes_in, sources = cache(lambda store: FileChanges(Store(store), settings.limits)), list[Source]()
    behind, cut_short = list[date](), list[date]()
    for source in queue.sources:
        sources.append(source)
        day = source.day
        if not (isinstance(source, TableSource) and source.stored and day and day not in from_files):
            continue
        if not read_since <= day <= until:
            continue
        stored, changes = source.stored, changes_in(source.store)
        was_read_early = bool(stored.reading and not stored.reading.final and day < settings.today())
        if day not in files:
            cut_short += [day] if was_read_early and day >= since else []
        elif changes.has_changed(stored, files[day]) or (was_read_early and _held_a_line_back(source)):
            if queue.if_behind is IfBehind.READ_THE_FILE and not changes.is_cut_short(files[day]):
                sources[-1] = FileSource(day, files[day])
            elif day >= since:
                behind.append(day)
    if queue.is_whole_store:  # Files from before its first day may have been left out on purpose.
        unbuilt = files.keys() - {source.day for source in queue.sources}
        first, last = max(since, stored_days[0][0]), min(until, settings.today())
        behind = sorted([*behind, *(day for day in unbuilt if first <= day <= last)])
    return CheckedQueue(replace(queue, sources=sources, behind=behind, warnings=_warnings(behind, cut_short, files)))


def stored_queues(settings: Settings, days: DayRange, until: date = date.max) -> list[CheckedQueue]:
    """Gives the stored days of the settings' queues as they are, for what Dagster makes."""
    until = min(until, settings.today() - timedelta(1))  # Today's file is always ahead of the store.
    return [up_to_date(queue, days, settings, until) for queue in configured_queues(settings, stored_only=True)]


def _held_a_line_back(source: TableSource) -> bool:
    """Tells whether the file's last line had no end when it was read. Once the day is over, such a line counts."""
    if source.stored and source.stored.failure:  # The file has been tried since.
        return False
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
            "materialize those days in the UI, or run `vov-assets backfill`."
        )
    if cut_short:
        warnings.append(
            f"The store has only the first part of {some(cut_short)}, read before the day was over, "
            "and the jobs file is not at hand."
        )
    return warnings
