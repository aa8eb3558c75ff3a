"""The steps that make a day of the store. Each stages and audits its tables, and leaves publishing to its caller."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from vov_assets.accelerator.duplicates import KEY_COLUMNS, DuplicateFinder
from vov_assets.accelerator.files import DayFile, find_day_files, fingerprint_of, stamp
from vov_assets.accelerator.reader import DayReader
from vov_assets.config.places import jobs_folder, store_location
from vov_assets.config.settings import Settings
from vov_assets.daily.build import stage_jobs, stage_run, table_inputs
from vov_assets.daily.usage import DAILY_COLUMNS, daily_usage
from vov_assets.daily.verify import verify_jobs
from vov_assets.inventory.lists import load_inventory
from vov_assets.store.days import Failure, Store
from vov_assets.store.folder import Folder
from vov_assets.store.parquet import open_table
from vov_assets.store.provenance import NewerFormatError, Provenance, Reading
from vov_assets.store.staging import Staging
from vov_assets.tables.checks import Finding
from vov_assets.tables.jobs import JOBS, REJECTS
from vov_assets.tables.opendc import EVENTS
from vov_assets.tables.usage import DAILY_USAGE
from vov_assets.utils.errors import DataError, UnreachableError, VovError, explain

_PARSING = "parse"


@dataclass(frozen=True)
class Draft:
    staging: Staging
    findings: list[Finding] = field(default_factory=list)
    kept: bool = False
    """The jobs file is gone, so nothing is staged and the stored tables stay."""
    counts: Mapping[str, Mapping[str, Mapping[str, int]]] = field(default_factory=dict)
    """By a table's path: its rows by some key, under a title."""
    source: dict[str, Any] = field(default_factory=dict)
    """Facts about the jobs file, if one was read."""

    @property
    def tables(self) -> Folder:
        return self.staging.target if self.kept else self.staging.folder


Step = AbstractContextManager[Draft | None]
"""Yields None for a day with nothing to work from. An error inside the block is recorded as the day's failure."""


def _first_job(folder: Folder) -> list[object]:
    with open_table(folder, JOBS.path) as jobs:
        return list(jobs.head(1, KEY_COLUMNS).to_pylist())


class DaySteps:
    def __init__(self, settings: Settings, day: date) -> None:
        self._settings = settings
        self._day = day
        self._store = Store(store_location(settings))
        self._copies: Sequence[DayFile] = []
        self._reading = self._reading_now()
        self.folder = self._store.day_folder(day)

    def parse(self, force: bool = False) -> Step:
        """`force` accepts a file that lacks jobs of the stored day."""
        return self._step(_PARSING, lambda staging: self._parse(staging, force))

    def expand(self) -> Step:
        return self._step("expand", self._expand)

    def sum_usage(self) -> Step:
        return self._step("usage", self._sum_usage)

    def has_jobs(self) -> bool:
        return JOBS.path in self.folder.names()

    @contextmanager
    def _step(self, name: str, work: Callable[[Staging], Draft | None]) -> Iterator[Draft | None]:
        try:
            with self._store.stage(self._day) as staging:
                yield work(staging)
        except UnreachableError:
            raise  # Not the day's fault.
        except (VovError, OSError) as error:
            with suppress(VovError, OSError):
                self._store.record_failure(self._day, self._failure(name, explain(error)))
            raise
        if (failure := self._store.failure(self._day)) and name in (_PARSING, failure.step):
            self._store.clear_failure(self._day)

    def _parse(self, staging: Staging, force: bool) -> Draft | None:
        stored = self._stored_provenance()
        try:
            read = self._read_file(staging)
        except UnreachableError:
            read = self._read_file(staging)  # It may have been compressed or rotated just now.
        if read is None:
            return Draft(staging, verify_jobs(self.folder, self._settings), kept=True) if self.has_jobs() else None
        if stored and not force:
            self._refuse_loss(stored, read, staging)
        with open_table(staging.folder, JOBS.path) as jobs, open_table(staging.folder, REJECTS.path) as rejects:
            counts = {
                JOBS.path: {"rows by status": jobs.count_by("status")},
                REJECTS.path: {"rejects by reason": rejects.count_by("reason")},
            }
        file = read.files[0]
        source = {
            "file": file.name,
            "data lines": file.data_lines,
            "fingerprint": file.fingerprint,
            "final": self._reading.final,
        }
        return Draft(staging, verify_jobs(staging.folder, self._settings), counts=counts, source=source)

    def _refuse_loss(self, stored: Provenance, read: Provenance, staging: Staging) -> None:
        before, now = (sum(file.data_lines for file in footer.files) for footer in (stored, read))
        origin = stored.reading.folder if stored.reading else None
        if now < before:
            why = f"has {now:,} data lines, fewer than the {before:,} stored, and jobs files only grow"
        elif origin != self._reading.folder and _first_job(self.folder) not in ([], _first_job(staging.folder)):
            why = f"has other jobs than those stored from {origin}, and each queue needs a store of its own"
        else:
            return
        force = f"vov-assets backfill --force --from {self._day} --to {self._day}"
        raise DataError(f"{read.files[0].name} {why}. To accept it, run `{force}`")

    def _read_file(self, staging: Staging) -> Provenance | None:
        self._copies = find_day_files(jobs_folder(self._settings), only=self._day).get(self._day, [])
        self._reading = self._reading_now()
        if not self._copies:
            return None
        reader = DayReader(self._copies, self._settings)

        def provenance() -> Provenance:
            return Provenance.of(reader.reads, self._reading)

        stage_jobs(staging, reader.chunks(DuplicateFinder(), growing=not self._reading.final), provenance)
        return provenance()

    def _expand(self, staging: Staging) -> Draft | None:
        if not self.has_jobs():
            return None
        findings = stage_run(staging, self.folder, self._settings, load_inventory(self._settings), None)
        with open_table(staging.folder, EVENTS.path) as events:
            return Draft(staging, findings, counts={EVENTS.path: {"rows by state": events.count_by("task_state")}})

    def _sum_usage(self, staging: Staging) -> Draft | None:
        if not self.has_jobs():
            return None
        with open_table(self.folder, JOBS.path) as jobs:
            footer = jobs.own_provenance().derived(table_inputs(self._settings))
            staging.write(DAILY_USAGE, [daily_usage(jobs.read(DAILY_COLUMNS), self._settings)], footer)
        return Draft(staging)

    def _stored_provenance(self) -> Provenance | None:
        try:
            with open_table(self.folder, JOBS.path) as jobs:
                return jobs.provenance
        except NewerFormatError:
            raise
        except DataError:
            return None

    def _reading_now(self) -> Reading:
        is_over = self._day < self._settings.today()
        return Reading(folder=str(self._settings.jobs_dir), stamp=stamp(self._copies), at=time.time(), final=is_over)

    def _failure(self, step: str, message: str) -> Failure:
        if step != _PARSING and (stored := self._stored_provenance()) and stored.reading:
            return Failure(step, message, stored.files[0].fingerprint, stored.reading)
        fingerprint = fingerprint_of(self._copies, self._settings.limits) if self._copies else None
        return Failure(step, message, fingerprint, self._reading)
