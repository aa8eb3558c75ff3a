"""Decides which days need work, from the jobs folder and the store alone. Sensor, schedule and backfill all ask it."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from enum import StrEnum

from vov_assets.config.places import jobs_folder, queue_of, store_location
from vov_assets.config.settings import Settings
from vov_assets.pipeline.daily.changes import FileChanges
from vov_assets.pipeline.daily.inputs import CurrentInputs, load_hosts
from vov_assets.sources.accelerator.files import DayFile, find_day_files, stamp
from vov_assets.sources.lists.farm import Inventory
from vov_assets.sources.lists.sheet import ListError
from vov_assets.store.days import Store
from vov_assets.store.provenance import ReadRecord
from vov_assets.store.stored_day import StoredDay
from vov_assets.store.tables.jobs import JOBS
from vov_assets.store.tables.opendc import EVENTS, META
from vov_assets.store.tables.registry import DAY_TABLES, DayTable
from vov_assets.utils.days import each_day
from vov_assets.utils.errors import UnreachableError
from vov_assets.utils.text import some

_SETTLING_SECONDS = 30
_BUILT_WITH_HOSTS = {spec.path for spec in (EVENTS, *META)}


class Need(StrEnum):
    """Why a day is due. Of several reasons, the first here counts."""

    MISSING = "missing"
    HALF_DONE = "half-done"
    CHANGED = "file changed"
    FINAL_READ = "final read"
    FAILED = "failed"
    RUN_FAILED = "last run failed"
    """The store has no fault, but Dagster shows the day as red."""
    NEW_CODE = "code changed"
    HOSTS = "hosts changed"
    OUTDATED = "settings changed"


@dataclass(frozen=True)
class DayState:
    need: Need | None
    """This is None for a day that is current."""
    stamp: str
    assets: tuple[str, ...] | None = None
    """The tables that are due, or None if all are."""


@dataclass(frozen=True)
class Survey:
    days: dict[date, DayState]
    """Each day that has a file or is in the store, newest first, but for those left alone for now."""
    notes: list[str]
    newest_file: date | None
    """Files that are dated in the future do not count."""
    buildable: tuple[str, ...] | None
    """The tables that can be built while the host list is broken, or None if all can."""
    gaps: list[date]
    """The days before the newest file that have neither a file nor anything in the store, newest first."""

    def due(self) -> dict[date, Need]:
        return {day: state.need for day, state in self.days.items() if state.need}


class _NotYetError(Exception):
    """The day is left alone for now, for the reason given."""


def survey(settings: Settings, first_day: date | None, patient: bool = False, seconds: float = math.inf) -> Survey:
    """Opens a jobs file only if its name, size or time changed, and stops opening them after `seconds`.

    A `patient` caller comes again soon, so it waits for today's next refresh and for archives still being written.
    """
    today, files = settings.today(), find_day_files(jobs_folder(settings))
    store = Store(store_location(settings))
    stored = store.scan(update_cache=True)
    changes = FileChanges(store, settings.limits, seconds)
    assessor = _DayAssessor(settings, changes, patient)
    days: dict[date, DayState] = {}
    left: dict[str, list[date]] = {}
    for day in sorted(files.keys() | stored.keys(), reverse=True):
        try:
            if first_day and day < first_day:
                raise _NotYetError(f"before the first day, {first_day} (set first_day, or reload the code location)")
            copies = files.get(day, [])
            days[day] = assessor.state(day, copies, stored.get(day))
        except _NotYetError as why:
            if day in files:
                left.setdefault(str(why), []).append(day)
    changes.remember(files.values())
    notes = [f"Left alone, {why}: {some(left_days)}." for why, left_days in left.items()]
    notes = notes if files else [f"The jobs folder {settings.jobs_dir} holds no jobs files."]
    if assessor.list_error:
        notes.append(f"No OpenDC table is built until the host list is mended: {assessor.list_error}")
    newest_file = max((day for day in files if day <= today), default=None)
    span = each_day(first_day or min([*files, *stored]), newest_file) if newest_file else []
    gaps = [day for day in reversed(span) if day not in files and day not in stored]
    return Survey(days, notes, newest_file, assessor.buildable, gaps)


class _DayAssessor:
    def __init__(self, settings: Settings, changes: FileChanges, patient: bool) -> None:
        self._settings = settings
        self._today = settings.today()
        self._changes, self._patient = changes, patient
        self.list_error: str | None = None
        try:
            hosts = load_hosts(settings)
        except ListError as error:
            hosts, self.list_error = Inventory(), str(error)
        self._inputs = CurrentInputs(settings, hosts, queue_of(settings))
        self._tables = [t for t in DAY_TABLES if not (self.list_error and t.spec.path in _BUILT_WITH_HOSTS)]
        self.buildable = tuple(table.asset for table in self._tables) if self.list_error else None

    def state(self, day: date, copies: Sequence[DayFile], stored: StoredDay | None) -> DayState:
        try:
            need = self._need_to_read(day, copies, stored)
        except TimeoutError:
            raise _NotYetError("until there is time to compare the file with the store") from None
        except UnreachableError:
            raise _NotYetError("as the file cannot be read just now") from None
        if need or not stored:
            return DayState(need, stamp(copies), self.buildable)
        hardware, inputs = self._inputs.of(stored.ran)
        has_same_hosts = self.list_error or hardware.items() <= (stored.settings or {}).items()
        due = {table.asset: need for table in self._tables if (need := _table_need(table, stored, inputs))}
        if stored.unfinished and self.list_error and not due:
            raise _NotYetError("until the host list is mended")
        need = Need.HALF_DONE if stored.unfinished else min(due.values(), key=list(Need).index, default=None)
        need = Need.HOSTS if need == Need.OUTDATED and not has_same_hosts else need
        return DayState(need, stamp(copies), self.buildable if "jobs" in due else tuple(due))

    def _need_to_read(self, day: date, copies: Sequence[DayFile], stored: StoredDay | None) -> Need | None:
        if day > self._today:
            raise _NotYetError(f"in the future in the time zone {self._settings.timezone}")
        if day == self._today and not self._settings.today_refresh_minutes:
            raise _NotYetError("until midnight, as today_refresh_minutes is 0")
        if self._patient and self._being_written(copies):
            raise _NotYetError("as the archive is still being written")
        if not stored:
            return Need.MISSING
        if failure := stored.failure:
            if not copies and failure.reading.stamp and failure.reading != stored.reading:
                return Need.CHANGED  # The file that could not be read is gone.
            return self._file_change(day, copies, stored, failure.reading, at_once=True) or Need.FAILED
        if not stored.reading:
            if not copies and not stored.has_jobs:
                raise _NotYetError("as there is nothing to rebuild it from")
            return Need.HALF_DONE
        # A day that is half-done is not left waiting for today's next refresh.
        change = self._file_change(day, copies, stored, stored.reading, at_once=bool(stored.unfinished))
        return Need.HALF_DONE if change and stored.unfinished else change

    def _file_change(
        self, day: date, copies: Sequence[DayFile], stored: StoredDay, last: ReadRecord, at_once: bool
    ) -> Need | None:
        if not copies:
            return None
        if not last.final and day < self._today:
            return Need.FINAL_READ
        if not self._changes.was_touched(stored, copies):
            return None
        minutes = self._settings.today_refresh_minutes
        if self._patient and not at_once and day == self._today and time.time() < last.at + 60 * minutes:
            raise _NotYetError(f"as it was read less than {minutes:g} minutes ago")
        return Need.CHANGED if self._changes.has_changed(stored, copies) else None

    def _being_written(self, copies: Sequence[DayFile]) -> bool:
        if len(copies) != 1 or not copies[0].has_suffix:
            return False
        fresh = abs(time.time() - copies[0].modified_ns / 1e9) < _SETTLING_SECONDS
        return fresh and (not copies[0].size or self._changes.is_cut_short(copies))


def _table_need(table: DayTable, stored: StoredDay, inputs: dict[str, str]) -> Need | None:
    basis, jobs = stored.tables.get(table.spec.path), stored.tables[JOBS.path]
    if not basis or basis.content != jobs.content:
        return Need.NEW_CODE  # If it is no new table, the day as a whole is half-done.
    if basis.code_version != table.spec.code_version or basis.jobs_code_version not in (None, jobs.code_version):
        return Need.NEW_CODE
    return Need.OUTDATED if basis.inputs != inputs[table.spec.path] else None
