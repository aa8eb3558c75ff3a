"""The steps that build a day of the store. Each stages and audits its tables, and leaves publishing to its caller."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import pyarrow as pa

from vov_assets.accelerator.corrections import corrected
from vov_assets.accelerator.duplicates import KEY_COLUMNS, DuplicateFinder
from vov_assets.accelerator.files import DayFile, find_day_files, fingerprint_of, stamp
from vov_assets.accelerator.reader import DayReader
from vov_assets.accelerator.warnings import Warnings
from vov_assets.config.places import jobs_folder, store_location
from vov_assets.config.settings import Settings
from vov_assets.daily.build import stage_jobs, stage_run
from vov_assets.daily.inputs import load_hosts
from vov_assets.daily.verify import read_through, verify_jobs, verify_table
from vov_assets.inventory.sheet import ListError
from vov_assets.store.days import Store
from vov_assets.store.folder import Folder
from vov_assets.store.parquet import open_table, redo_command
from vov_assets.store.provenance import NewerFormatError, Provenance, Reading
from vov_assets.store.staging import Staging
from vov_assets.store.stored_day import Failure, StoredDay
from vov_assets.tables.checks import Finding
from vov_assets.tables.jobs import JOBS, REJECTS
from vov_assets.tables.opendc import EVENTS
from vov_assets.tables.spec import TableSpec
from vov_assets.utils.errors import DataError, UnreachableError, VovError, explain


@dataclass(frozen=True)
class Draft:
    """What a step found in the tables that it staged."""

    findings: list[Finding]
    counts: Mapping[str, Mapping[str, Mapping[str, int]]] = field(default_factory=dict)
    """For a table's path, its rows by some key, under a title."""
    source: dict[str, Any] = field(default_factory=dict)
    """Facts about the jobs file, if one was read."""


class DayBuilder:
    """Runs one step. A step returns None for a day that has nothing to work from."""

    def __init__(self, settings: Settings, queue: str, day: date, staging: Staging) -> None:
        self.day, self.staging = day, staging
        self._settings, self._queue = settings, queue
        self._store = Store(store_location(settings))
        self._folder = staging.target
        self._copies: Sequence[DayFile] = []
        self._reading: Reading | None = None
        """This is set once the step has looked for the jobs file."""

    def parse(self, force: bool = False) -> Draft | None:
        """Stages the jobs and rejects. `force` accepts a file that lacks jobs of the stored day."""
        stored = self._stored_provenance()
        try:
            read = self._read_file()
        except UnreachableError:
            read = self._read_file()  # It may have been compressed or rotated just now.
        if read is None:
            return self._keep_stored_jobs() if self._has_jobs() else None
        if stored and not force:
            self._refuse_loss(stored, read)
        staged = self.staging.folder
        with open_table(staged, JOBS.path) as jobs, open_table(staged, REJECTS.path) as rejects:
            counts = {
                JOBS.path: {"rows by status": jobs.count_by("status")},
                REJECTS.path: {"rejects by reason": rejects.count_by("reason")},
            }
        file, is_final = read.files[0], bool(read.reading and read.reading.final)
        source = {"file": file.name, "data lines": file.data_lines, "fingerprint": file.fingerprint, "final": is_final}
        return Draft(verify_jobs(staged, self._settings), counts, source)

    def expand(self) -> Draft | None:
        """Stages task.parquet and meta/, which are audited together."""
        if not self._has_jobs():
            return None
        findings = stage_run(self.staging, self._folder, self._settings, load_hosts(self._settings), self._queue)
        with open_table(self.staging.folder, EVENTS.path) as events:
            return Draft(findings, {EVENTS.path: {"rows by state": events.count_by("task_state")}})

    def derive(
        self, spec: TableSpec, columns: Sequence[str], compute: Callable[[pa.Table, Settings], pa.Table]
    ) -> Draft | None:
        """Stages a table that `compute` makes from some columns of the day's jobs."""
        if not self._has_jobs():
            return None
        with open_table(self._folder, JOBS.path) as jobs:
            footer = jobs.own_provenance().derived(self._settings.table_settings)
            self.staging.write(spec, [compute(jobs.read(columns), self._settings)], footer)
        return Draft([verify_table(self.staging.folder, spec, {})])

    def changed_paths(self) -> list[str]:
        """Returns the staged tables that may differ from the stored ones."""
        paths = self.staging.paths
        staged, stored = (StoredDay.read(folder, paths).tables for folder in (self.staging.folder, self._folder))
        return [path for path in paths if staged[path] != stored.get(path)]

    @contextmanager
    def recording_failure(self, step: str) -> Iterator[None]:
        """An error in the block is kept in the store until this step, or a new read of the file, succeeds."""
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

    def _has_jobs(self) -> bool:
        return JOBS.path in self._folder.names()

    def _read_file(self) -> Provenance | None:
        self._copies = find_day_files(jobs_folder(self._settings), only=self.day).get(self.day, [])
        reading = self._reading = self._reading_now()
        if not self._copies:
            return None
        reader = DayReader(self._copies, self._settings)
        chunks = reader.chunks(DuplicateFinder(), growing=not reading.final)
        stage_jobs(self.staging, chunks, lambda: Provenance.of(reader.reads, reading))
        return Provenance.of(reader.reads, reading)

    def _keep_stored_jobs(self) -> Draft:
        """Their file is gone. If other rules read it, they are brought up to today's from the text that they keep."""
        try:
            read_through(self._folder, [JOBS, REJECTS])
        except DataError as error:
            raise DataError(f"the jobs file is gone, so restore it or this day from a backup: {error}") from None
        findings = verify_jobs(self._folder, self._settings)
        with open_table(self._folder, JOBS.path) as jobs, open_table(self._folder, REJECTS.path) as rejects:
            versions = [file.own_provenance().code_version for file in (jobs, rejects)]
            if versions == [JOBS.code_version, REJECTS.code_version] or any(found.is_error for found in findings):
                return Draft(findings)
            footer, warnings = jobs.own_provenance().model_copy(deep=True), Warnings()
            with self.staging.writer(JOBS) as writer:
                for batch in jobs.batches(encoded=False):
                    writer.write(corrected(batch, warnings))
                for read in footer.files[:1]:
                    read.warnings.extend([text for text in warnings.messages(read.name) if text not in read.warnings])
                writer.finish(footer)
            self.staging.write(REJECTS, rejects.batches(encoded=False), footer)
        return Draft(verify_jobs(self.staging.folder, self._settings))

    def _refuse_loss(self, stored: Provenance, read: Provenance) -> None:
        before, now = (sum(file.data_lines for file in footer.files) for footer in (stored, read))
        origin = stored.reading.folder if stored.reading else None
        has_moved = origin != str(self._settings.jobs_dir)
        if now < before:
            why = f"has {now:,} data lines, fewer than the {before:,} stored, and jobs files only grow"
        elif has_moved and _first_job(self._folder) not in ([], _first_job(self.staging.folder)):
            why = f"has other jobs than those stored from {origin}, and each queue needs a store of its own"
        else:
            return
        raise DataError(f"{read.files[0].name} {why}. To accept it, {redo_command(self.day)}")

    def _stored_provenance(self) -> Provenance | None:
        try:
            with open_table(self._folder, JOBS.path) as jobs:
                return jobs.provenance
        except NewerFormatError:
            raise
        except DataError:
            return None

    def _reading_now(self) -> Reading:
        is_over = self.day < self._settings.today()
        return Reading(folder=str(self._settings.jobs_dir), stamp=stamp(self._copies), at=time.time(), final=is_over)

    def _failure(self, step: str, message: str) -> Failure:
        if not self._reading and (stored := self._store.inspect(self.day)).reading:
            return Failure(step, message, stored.fingerprint, stored.reading)
        fingerprint = fingerprint_of(self._copies, self._settings.limits) if self._copies else None
        return Failure(step, message, fingerprint, self._reading or self._reading_now())


def _first_job(folder: Folder) -> list[object]:
    with open_table(folder, JOBS.path) as jobs:
        return list(jobs.head(1, KEY_COLUMNS).to_pylist())
