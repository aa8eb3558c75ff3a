"""What SRC stands for: jobs files, folders of them, run folders and stores, as a list of sources for each queue."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from enum import Enum, auto
from pathlib import Path
from typing import Any, NewType

from vov_assets.config.places import queue_name
from vov_assets.sources.accelerator.files import DayFile, day_of, find_day_files
from vov_assets.store.days import Store, day_of_folder, is_store
from vov_assets.store.folder import Folder
from vov_assets.store.locations import open_folder
from vov_assets.store.stored_day import StoredDay
from vov_assets.store.tables.jobs import JOBS
from vov_assets.utils.days import ALL_DAYS, DayRange
from vov_assets.utils.errors import DataError, SettingsError
from vov_assets.utils.text import printable


@dataclass(frozen=True)
class FileSource:
    day: date | None
    copies: list[DayFile]

    def __str__(self) -> str:
        return str(self.copies[0].path)


@dataclass(frozen=True)
class TableSource:
    """Jobs that are parsed already: a day of a store, or a run folder."""

    day: date | None
    folder: Folder
    stored: StoredDay | None = None
    with_all_days: bool = False
    """Whether its whole store was asked for, and not this day alone."""

    @property
    def store(self) -> str:
        """Where the store is, if this is a day of one."""
        return str(self.folder).rpartition("/")[0]

    def __str__(self) -> str:
        return str(self.folder)


Source = FileSource | TableSource


class IfBehind(Enum):
    """What to do about a stored day whose jobs file has changed since."""

    READ_THE_FILE = auto()
    WARN = auto()
    """For a store that is to be read as it is."""


@dataclass(eq=False)
class Queue:
    """The sources that come from one server, in order of day."""

    name: str
    sources: list[Source] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What a reader must know about how these sources were put together."""
    warnings: list[str] = field(default_factory=list)
    """About jobs that they lack."""
    behind: list[date] = field(default_factory=list)
    """The days whose jobs file has more to say than the store."""
    if_behind: IfBehind = IfBehind.WARN
    jobs_folder: Path | None = None
    """That of the settings. Without it, the store's footers name the folder."""

    def stored_days(self) -> Iterator[tuple[date, StoredDay]]:
        return ((s.day, s.stored) for s in self.sources if isinstance(s, TableSource) and s.day and s.stored)

    @property
    def is_whole_store(self) -> bool:
        return any(isinstance(source, TableSource) and source.with_all_days for source in self.sources)

    def readable_sources(self) -> list[Source]:
        """Leaves out a day that failed at its first read, which is in the store but has no jobs."""
        return [s for s in self.sources if isinstance(s, FileSource) or not s.stored or s.stored.has_jobs]

    def stored_settings(self) -> dict[str, dict[str, Any]]:
        """Gives, for each store among the sources, the settings of its latest day."""
        days = [source for source in self.sources if isinstance(source, TableSource)]
        return {s.store: s.stored.settings for s in days if s.stored and s.stored.settings}

    def stores(self) -> list[str]:
        """Lists those whose days are among the sources."""
        return sorted({source.store for source in self.sources if isinstance(source, TableSource) and source.day})

    def listed_as(self, named: Collection[str]) -> str:
        """Gives its name among the host list's queues, where a store may go by the name of its jobs folder."""
        names = (name.lower() for name in (self.name, *sorted(map(queue_name, self.origins()))))
        return next((name for name in names if name in named), self.name)

    def origins(self) -> set[Path]:
        """Finds the jobs folders that its days come from."""
        read = {Path(stored.reading.folder) for _, stored in self.stored_days() if stored.reading}
        files = {source.copies[0].folder for source in self.sources if isinstance(source, FileSource)}
        return {folder.resolve() for folder in read | files}

    def file_bytes(self, days: DayRange) -> int:
        files = [source for source in self.sources if isinstance(source, FileSource)]
        return sum(file.copies[0].size for file in files if file.day is None or file.day in days)

    def faults(self, days: DayRange = ALL_DAYS) -> dict[date, str]:
        """Describes the stored days that failed or are half-written."""
        return {
            day: f"failed: {printable(stored.failure.message, 400)}"
            if stored.failure
            else f"is half-written: {stored.unfinished}"
            for day, stored in self.stored_days()
            if day in days and (stored.failure or stored.unfinished)
        }


CheckedQueue = NewType("CheckedQueue", Queue)
"""One that `freshness.up_to_date` has compared with its jobs folder. No answer is made from any other."""


def refuse(faults: dict[date, str]) -> None:
    if faults:
        lines = [f"day {day} {fault}" for day, fault in faults.items()]
        remedy = "Remove the cause and materialize it again, as a backfill does, or choose other days."
        raise DataError("\n".join([*lines, remedy]))


def find_queues(arguments: Iterable[str]) -> list[Queue]:
    """Makes a queue of each store and each folder that the arguments lie in."""
    found: dict[str, dict[object, Source]] = defaultdict(dict)
    for argument in arguments:
        for home, source in _sources(argument):
            key = source.day or str(source)
            twin = found[home].get(key)
            if isinstance(twin, FileSource) and isinstance(source, FileSource):
                source = replace(source, copies=sorted({*twin.copies, *source.copies}, key=lambda copy: copy.name))
            found[home][key if type(twin or source) is type(source) else str(source)] = source
    names = [queue_name(home) for home in found]
    return [
        Queue(name if names.count(name) == 1 else home, in_order(sources.values()))
        for name, (home, sources) in zip(names, found.items(), strict=True)
    ]


def stored_queue(store: Store) -> Queue:
    sources: list[Source] = [
        TableSource(day, store.day_folder(day), stored, with_all_days=True) for day, stored in store.scan().items()
    ]
    return Queue(queue_name(str(store.folder)), sources)


def _sources(argument: str) -> Iterator[tuple[str, Source]]:
    """Yields each source with the store or folder that it lies in."""
    remote = "://" in argument
    path = Path(argument).absolute()
    if not remote and not path.exists():
        raise SettingsError(f"{argument}: no such file or folder")
    if not remote and not path.is_dir():
        status = path.stat()
        copy = DayFile(path.parent, path.name, status.st_size, status.st_mtime_ns)
        yield str(path.parent.resolve()), FileSource(day_of(path.name), [copy])
        return
    location = argument.rstrip("/") if remote else str(path.resolve())
    names = open_folder(location).names()
    parent, _, name = location.rpartition("/")
    if JOBS.path in names:
        day = day_of_folder(name)
        stored = Store(parent).inspect(day) if day else None
        yield parent if day else location, TableSource(day, open_folder(location), stored)
    elif is_store(names):
        yield from ((location, source) for source in stored_queue(Store(location)).sources)
    elif not remote and (files := find_day_files(path)):
        yield from ((location, FileSource(day, copies)) for day, copies in files.items())
    else:
        raise SettingsError(f"{argument} holds neither jobs files named YYYY.MM.DD nor the days of a store")


def in_order(sources: Iterable[Source]) -> list[Source]:
    return sorted(sources, key=lambda source: source.day or date.max)
