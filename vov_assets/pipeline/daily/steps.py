"""What a step needs to build a day of the store: its jobs file, its stored jobs, and a record of its failure."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date

import pyarrow as pa

from vov_assets.config.places import jobs_folder, store_location
from vov_assets.config.settings import Settings
from vov_assets.pipeline.daily.build import stage_jobs
from vov_assets.pipeline.daily.verify import read_through, verify_jobs
from vov_assets.sources.accelerator.duplicates import KEY_COLUMNS, DuplicateFinder
from vov_assets.sources.accelerator.files import DayFile, find_day_files, fingerprint_of, stamp
from vov_assets.sources.accelerator.reader import DayReader
from vov_assets.sources.lists.sheet import ListError
from vov_assets.sources.migrations.jobs import stage_current
from vov_assets.store.days import Store
from vov_assets.store.folder import Folder
from vov_assets.store.parquet import open_table, redo_command, unless_damaged
from vov_assets.store.provenance import Provenance, ReadRecord
from vov_assets.store.staging import Staging
from vov_assets.store.stored_day import Failure, StoredDay
from vov_assets.store.tables.checks import CheckResult
from vov_assets.store.tables.jobs import JOBS, REJECTS
from vov_assets.store.tables.registry import DAY_TABLES
from vov_assets.utils.errors import DataError, UnreachableError, VovError, explain


class DayBuilder:
    """One step's hold on a day: the stored tables in `folder`, and the new ones in `staging`."""

    def __init__(self, settings: Settings, day: date, staging: Staging) -> None:
        self.day, self.staging, self.folder = day, staging, staging.target
        self._settings = settings
        self._store = Store(store_location(settings))
        self._copies: Sequence[DayFile] = []
        self._reading: ReadRecord | None = None
        """This is set once the step has looked for the jobs file."""

    def stage_jobs_file(self) -> Provenance | None:
        """Stages the jobs and rejects, and says what was read. Returns None if the day has no file."""
        try:
            return self._read_file()
        except UnreachableError:
            return self._read_file()  # It may have been compressed or rotated just now.

    def read_jobs(self, columns: Sequence[str]) -> tuple[pa.Table, Provenance]:
        """Returns columns of the stored jobs, and the footer for a table that is computed from them."""
        with open_table(self.folder, JOBS.path) as jobs:
            return jobs.read(columns), jobs.own_provenance().derived(self._settings.table_settings)

    def changed_paths(self) -> list[str]:
        """Returns the staged tables that may differ from the stored ones."""
        paths = self.staging.paths
        staged, stored = (StoredDay.read(folder, paths).tables for folder in (self.staging.folder, self.folder))
        changed = [table for table in DAY_TABLES if staged.get(table.spec.path) != stored.get(table.spec.path)]
        return [path for table in changed for path in table.paths if path in paths]

    @contextmanager
    def recording_failure(self, step: str) -> Iterator[None]:
        """Keeps an error of the block in the store until this step, or a new read of the file, succeeds."""
        try:
            yield
        except (UnreachableError, ListError):
            raise  # This is not the day's fault.
        except (VovError, OSError) as error:
            with suppress(VovError, OSError):
                self._store.record_failure(self.day, self._failure(step, explain(error)))
            raise
        if (failure := self._store.failure(self.day)) and (self._reading or failure.step == step):
            self._store.clear_failure(self.day)

    def has_jobs(self) -> bool:
        return JOBS.path in self.folder.names()

    def _read_file(self) -> Provenance | None:
        self._copies = find_day_files(jobs_folder(self._settings), only=self.day).get(self.day, [])
        reading = self._reading = self._reading_now()
        if not self._copies:
            return None
        reader = DayReader(self._copies, self._settings)
        chunks = reader.chunks(DuplicateFinder(), growing=not reading.final)
        stage_jobs(self.staging, chunks, lambda: Provenance.of(reader.reads, reading))
        return Provenance.of(reader.reads, reading)

    def keep_stored_jobs(self) -> list[CheckResult]:
        """Checks jobs whose file is gone. If older rules read it, stages them anew from the text that they keep."""
        try:
            read_through(self.folder, [JOBS, REJECTS])
        except DataError as error:
            raise DataError(f"the jobs file is gone, so restore it or this day from a backup: {error}") from None
        findings = verify_jobs(self.folder, self._settings)
        if any(found.is_error for found in findings) or not stage_current(self.staging):
            return findings
        return verify_jobs(self.staging.folder, self._settings)

    def refuse_loss(self, stored: Provenance, read: Provenance) -> None:
        """Raises DataError if the file that was read lacks jobs of the stored day."""
        before, now = (sum(file.data_lines for file in footer.files) for footer in (stored, read))
        origin = stored.reading.folder if stored.reading else None
        has_moved = origin != str(self._settings.jobs_dir)
        if now < before:
            why = f"has {now:,} data lines, fewer than the {before:,} stored, and jobs files only grow"
        elif has_moved and _first_job(self.folder) not in ([], _first_job(self.staging.folder)):
            why = f"has other jobs than those stored from {origin}, and each queue needs a store of its own"
        else:
            return
        raise DataError(f"{read.files[0].name} {why}. To accept it, {redo_command(self.day)}")

    def stored_provenance(self) -> Provenance | None:
        with unless_damaged(), open_table(self.folder, JOBS.path) as jobs:
            return jobs.provenance
        return None

    def _reading_now(self) -> ReadRecord:
        is_over = self.day < self._settings.today()
        return ReadRecord(folder=str(self._settings.jobs_dir), stamp=stamp(self._copies), at=time.time(), final=is_over)

    def _failure(self, step: str, message: str) -> Failure:
        if not self._reading and (stored := self._store.inspect(self.day)).reading:
            return Failure(step, message, stored.fingerprint, stored.reading)
        fingerprint = fingerprint_of(self._copies, self._settings.limits) if self._copies else None
        return Failure(step, message, fingerprint, self._reading or self._reading_now())


def _first_job(folder: Folder) -> list[object]:
    with open_table(folder, JOBS.path) as jobs:
        return list(jobs.head(1, KEY_COLUMNS).to_pylist())
