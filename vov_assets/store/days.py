"""The store has a folder for each day. The state of a day is read from its files."""

import re
from collections import defaultdict
from collections.abc import Collection, Container, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from datetime import date
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from vov_assets.store.folder import Folder
from vov_assets.store.locations import open_folder
from vov_assets.store.provenance import FORMAT
from vov_assets.store.staging import Staging, stage
from vov_assets.store.stored_day import Failure, StoredDay
from vov_assets.store.tables.registry import DAY_TABLES
from vov_assets.utils.digest import digest
from vov_assets.utils.errors import VovError

T = TypeVar("T")

STATE_FOLDER = "_state"

_DAY_FOLDER = re.compile(r"day=(\d{4}-\d\d-\d\d)")
_FAILURE = re.compile(rf"{STATE_FOLDER}/failed/(\d{{4}}-\d\d-\d\d)\.json")
_DAYS_PER_CACHE_WRITE = 250


def day_of_folder(name: str) -> date | None:
    match = _DAY_FOLDER.fullmatch(name)
    with suppress(ValueError):
        return date.fromisoformat(match[1]) if match else None
    return None


def is_store(names: Collection[str]) -> bool:
    """Tells whether a folder that holds these names is a store."""
    return STATE_FOLDER in names or any(map(day_of_folder, names))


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
        """Reads their records alone, with no look at the days' tables."""
        names = (self.folder / f"{STATE_FOLDER}/failed").names()
        days = (day_of_folder(f"day={name.removesuffix('.json')}") for name in names)
        return {day: failure for day in days if day and (failure := self.failure(day))}

    def record_failure(self, day: date, failure: Failure) -> None:
        self.folder.write_bytes(f"{STATE_FOLDER}/failed/{day}.json", to_json(failure, indent=1))

    def clear_failure(self, day: date) -> None:
        self.folder.remove(f"{STATE_FOLDER}/failed/{day}.json")

    def read_cache(self, name: str, kind: type[dict[str, T]]) -> dict[str, T]:
        """Returns nothing for a cache that is lost or deleted, as it may be at any time."""
        return self._read_state(f"cache/{name}-{FORMAT}.json", kind) or {}

    def write_cache(self, name: str, content: Mapping[str, object]) -> None:
        with suppress(OSError, VovError):
            self.folder.write_bytes(f"{STATE_FOLDER}/cache/{name}-{FORMAT}.json", to_json(content))

    def scan(self, update_cache: bool = False) -> dict[date, StoredDay]:
        """Returns every day that has a table or a failure. It costs one listing, and the footers of changed days."""
        inputs = {table.spec.path: table.inputs for table in DAY_TABLES}
        files: dict[str, dict[str, str]] = defaultdict(dict)
        for path, version in self.folder.versions().items():
            folder, _, name = path.partition("/")
            if name in inputs and folder.startswith("day="):
                files[folder][name] = version
            elif match := _FAILURE.fullmatch(path):
                files[f"day={match[1]}"]["failure"] = version
        days = {folder: day for folder in sorted(files) if (day := day_of_folder(folder))}
        registry = digest(inputs)
        signatures = {folder: digest([files[folder], registry]) for folder in days}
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
        return StoredDay.read(self.day_folder(day), present, self.failure(day) if "failure" in present else None)

    def _read_state(self, path: str, kind: type[T]) -> T | None:
        try:
            return TypeAdapter(kind).validate_json(self.folder.read_bytes(f"{STATE_FOLDER}/{path}"))
        except (FileNotFoundError, ValidationError):
            return None
