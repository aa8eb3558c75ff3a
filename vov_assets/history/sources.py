"""What SRC stands for: jobs files, folders of them, run folders and stores, as a list of sources for each queue."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path

from vov_assets.accelerator.files import DayFile, day_of, find_day_files, fingerprint_of
from vov_assets.config.settings import Settings
from vov_assets.store.days import Store, StoredDay, day_of_folder, is_store
from vov_assets.store.folder import Folder, open_folder
from vov_assets.tables.jobs import JOBS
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

    def __str__(self) -> str:
        return str(self.folder)


Source = FileSource | TableSource


@dataclass
class Queue:
    """The sources that come from one server, in order of day."""

    name: str
    sources: list[Source] = field(default_factory=list)

    def stored_days(self) -> Iterator[tuple[date, StoredDay]]:
        return ((s.day, s.stored) for s in self.sources if isinstance(s, TableSource) and s.day and s.stored)

    def origins(self) -> set[Path]:
        """The jobs folders that its days come from."""
        read = {Path(stored.reading.folder) for _, stored in self.stored_days() if stored.reading}
        files = {source.copies[0].folder for source in self.sources if isinstance(source, FileSource)}
        return {folder.resolve() for folder in read | files}

    def file_bytes(self, days: DayRange) -> int:
        files = [source for source in self.sources if isinstance(source, FileSource)]
        return sum(file.copies[0].size for file in files if file.day is None or file.day in days)

    def faults(self, days: DayRange = ALL_DAYS) -> dict[date, str]:
        """Stored days that failed or are half-written."""
        return {
            day: f"failed: {printable(stored.failure.message, 400)}"
            if stored.failure
            else f"is half-written: {stored.unfinished}"
            for day, stored in self.stored_days()
            if day in days and (stored.failure or stored.unfinished)
        }


def refuse(faults: dict[date, str]) -> None:
    if faults:
        lines = [f"day {day} {fault}" for day, fault in faults.items()]
        raise DataError("\n".join([*lines, "Repair it with `vov-assets backfill`, or choose other days."]))


def find_queues(arguments: Iterable[str]) -> list[Queue]:
    """A queue for each store and each folder that the arguments lie in."""
    found: dict[str, dict[object, Source]] = defaultdict(dict)
    for argument in arguments:
        for home, source in _sources(argument):
            key = source.day or str(source)
            twin = found[home].get(key)
            if isinstance(twin, FileSource) and isinstance(source, FileSource):
                source = replace(source, copies=sorted({*twin.copies, *source.copies}, key=lambda copy: copy.name))
            found[home][key if type(twin or source) is type(source) else str(source)] = source
    names = [_queue_name(home) for home in found]
    return [
        Queue(name if names.count(name) == 1 else home, _in_order(sources.values()))
        for name, (home, sources) in zip(names, found.items(), strict=True)
    ]


def one_queue(arguments: Iterable[str], settings: Settings) -> Queue:
    """All arguments as one server's history. Job IDs of two servers must not be mixed."""
    queues = find_queues(arguments)
    chosen: dict[object, Source] = {}
    for source in (source for queue in queues for source in queue.sources):
        twin = chosen.setdefault(source.day or str(source), source)
        if twin is not source and _fingerprint(twin, settings) != _fingerprint(source, settings):
            raise SettingsError(
                f"two different sources for {source.day}: {twin} and {source}. "
                "Job IDs are unique only within one queue, so give one of them"
            )
    return Queue(queues[0].name, _in_order(chosen.values()))


def stored_queue(store: Store) -> Queue:
    days = store.scan().items()
    return Queue(_queue_name(str(store.folder)), [TableSource(d, store.day_folder(d), stored) for d, stored in days])


def with_stored_settings(settings: Settings, queues: Sequence[Queue], warn: Callable[[list[str]], None]) -> Settings:
    """A store knows its farm better than the defaults do. Settings that are given still win."""
    stored = [day.settings for queue in queues for _, day in queue.stored_days() if day.settings]
    if not stored:
        return settings
    if stored[-1]["host_list"] and not settings.host_list:
        warn(["the store was built with a host list, but none is set now (host_list, in --config or VOV_CONFIG)"])
    facts = {name: stored[-1][name] for name in ("timezone", "status_map", "core_mhz", "gpu_mhz")}
    return Settings(**facts | settings.model_dump(exclude_unset=True))


def _sources(argument: str) -> Iterator[tuple[str, Source]]:
    """Each source with the store or folder that it lies in."""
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


def _in_order(sources: Iterable[Source]) -> list[Source]:
    return sorted(sources, key=lambda source: source.day or date.max)


def _queue_name(home: str) -> str:
    """`/farm/vnc.swd/jobs` is the queue `vnc`."""
    *_, parent, name = ("", *home.split("/"))
    return parent.removesuffix(".swd") if name in ("jobs", "store") and parent else name


def _fingerprint(source: Source, settings: Settings) -> str | None:
    if isinstance(source, FileSource):
        return fingerprint_of(source.copies, settings.limits)
    return source.stored.fingerprint if source.stored else str(source)
