"""The store: a folder for each day, and what state each is in, read from the files themselves."""

import re
from collections import defaultdict
from collections.abc import Collection, Container, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from datetime import date
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from vov_assets.accelerator.files import joint_fingerprint
from vov_assets.store.folder import Folder, open_folder
from vov_assets.store.parquet import open_table
from vov_assets.store.provenance import FORMAT, Provenance, Reading
from vov_assets.store.staging import Staging, stage
from vov_assets.tables.jobs import JOBS, REJECTS
from vov_assets.tables.opendc import EVENTS, META
from vov_assets.tables.usage import DAILY_USAGE
from vov_assets.utils.digest import digest
from vov_assets.utils.errors import DataError, VovError

T = TypeVar("T")

DAY_PATHS = tuple(spec.path for spec in (JOBS, REJECTS, EVENTS, *META, DAILY_USAGE))
STATE_FOLDER = "_state"

_DAY_FOLDER = re.compile(r"day=(\d{4}-\d\d-\d\d)")
_FAILURE = re.compile(rf"{STATE_FOLDER}/failed/(\d{{4}}-\d\d-\d\d)\.json")
_DAYS_PER_CACHE_WRITE = 250


@dataclass(frozen=True)
class Failure:
    """Why a day's last run failed, and on what input."""

    step: str
    message: str
    fingerprint: str | None
    reading: Reading


@dataclass(frozen=True)
class StoredDay:
    missing: list[str]
    """Tables that are not there."""
    conflict: str | None
    """Why the tables that are there cannot be trusted together."""
    fingerprint: str | None
    reading: Reading | None
    settings: dict[str, Any] | None
    """Those that shaped the tables."""
    failure: Failure | None

    @property
    def has_jobs(self) -> bool:
        return JOBS.path not in self.missing

    @property
    def unfinished(self) -> str | None:
        return self.conflict or (f"it lacks {', '.join(self.missing)}" if self.missing else None)


def day_of_folder(name: str) -> date | None:
    match = _DAY_FOLDER.fullmatch(name)
    with suppress(ValueError):
        return date.fromisoformat(match[1]) if match else None
    return None


def is_store(names: Collection[str]) -> bool:
    """Whether a folder that holds these names is a store."""
    return STATE_FOLDER in names or any(map(day_of_folder, names))


def find_conflict(footers: Mapping[str, Provenance]) -> str | None:
    """Tables of one folder must come from one read, under one set of settings."""
    shaped = {path: digest(footer.settings) for path, footer in footers.items() if footer.settings}
    contents = {path: footer.content for path, footer in footers.items()}
    for values, cause in ((contents, "different reads of the jobs file"), (shaped, "different settings")):
        first = next(iter(values), "")
        if other := next((path for path in values if values[path] != values[first]), None):
            return f"{first} and {other} come from {cause}"
    return None


class Store:
    def __init__(self, location: str) -> None:
        self.folder = open_folder(location)

    def day_folder(self, day: date) -> Folder:
        return self.folder / f"day={day}"

    def stage(self, day: date) -> AbstractContextManager[Staging]:
        return stage(self.day_folder(day), self.folder.scratch() / str(day))

    def days(self) -> list[date]:
        return [day for day in map(day_of_folder, self.folder.names()) if day]

    def failure(self, day: date) -> Failure | None:
        return self._read_state(f"failed/{day}.json", Failure)

    def failures(self) -> dict[date, Failure]:
        """From their records alone, with no look at the days' tables."""
        names = (self.folder / f"{STATE_FOLDER}/failed").names()
        days = (day_of_folder(f"day={name.removesuffix('.json')}") for name in names)
        return {day: failure for day in days if day and (failure := self.failure(day))}

    def record_failure(self, day: date, failure: Failure) -> None:
        self.folder.write_bytes(f"{STATE_FOLDER}/failed/{day}.json", to_json(failure, indent=1))

    def clear_failure(self, day: date) -> None:
        self.folder.remove(f"{STATE_FOLDER}/failed/{day}.json")

    def read_cache(self, name: str, kind: type[dict[str, T]]) -> dict[str, T]:
        """A cache may be lost or deleted at any time."""
        return self._read_state(f"cache/{name}-{FORMAT}.json", kind) or {}

    def write_cache(self, name: str, content: Mapping[str, object]) -> None:
        with suppress(OSError, VovError):
            self.folder.write_bytes(f"{STATE_FOLDER}/cache/{name}-{FORMAT}.json", to_json(content))

    def scan(self, update_cache: bool = False) -> dict[date, StoredDay]:
        """Every day that has a table or a failure. It costs one listing, and footers only of days that changed."""
        files: dict[str, dict[str, str]] = defaultdict(dict)
        for path, version in self.folder.versions().items():
            folder, _, name = path.partition("/")
            if name in DAY_PATHS and folder.startswith("day="):
                files[folder][name] = version
            elif match := _FAILURE.fullmatch(path):
                files[f"day={match[1]}"]["failure"] = version
        days = {folder: day for folder in sorted(files) if (day := day_of_folder(folder))}
        signatures = {folder: digest(files[folder]) for folder in days}
        cache = {
            folder: (signature, stored)
            for folder, (signature, stored) in self.read_cache("days", dict[str, tuple[str, StoredDay]]).items()
            if signature == signatures.get(folder)
        }
        changed = [folder for folder in days if folder not in cache]
        with ThreadPoolExecutor(8) as pool:  # On S3, each footer is a request.
            for offset in range(0, len(changed), _DAYS_PER_CACHE_WRITE):
                batch = changed[offset : offset + _DAYS_PER_CACHE_WRITE]
                found = pool.map(lambda folder: self._inspect(days[folder], files[folder]), batch)
                for folder, stored in zip(batch, found, strict=True):
                    cache[folder] = (signatures[folder], stored)
                if update_cache:
                    self.write_cache("days", cache)
        return {day: cache[folder][1] for folder, day in days.items()}

    def inspect(self, day: date) -> StoredDay:
        return self._inspect(day, {*self.day_folder(day).versions(), "failure"})

    def _inspect(self, day: date, present: Container[str]) -> StoredDay:
        footers: dict[str, Provenance] = {}
        conflict = None
        for path in filter(present.__contains__, DAY_PATHS):
            try:
                with open_table(self.day_folder(day), path) as file:
                    footers[path] = file.own_provenance()
            except DataError as error:
                conflict = str(error)
        jobs = footers.get(JOBS.path)
        settings = next((footer.settings for footer in footers.values() if footer.settings), None)
        return StoredDay(
            missing=[path for path in DAY_PATHS if path not in present],
            conflict=conflict or find_conflict(footers),
            fingerprint=joint_fingerprint(file.fingerprint for file in jobs.files) if jobs and jobs.files else None,
            reading=jobs.reading if jobs else None,
            settings=settings,
            failure=self.failure(day) if "failure" in present else None,
        )

    def _read_state(self, path: str, kind: type[T]) -> T | None:
        try:
            return TypeAdapter(kind).validate_json(self.folder.read_bytes(f"{STATE_FOLDER}/{path}"))
        except (FileNotFoundError, ValidationError):
            return None
