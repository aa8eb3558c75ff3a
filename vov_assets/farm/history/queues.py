"""Decides which queues a command reads, what they are called, and under which settings."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import combinations
from pathlib import Path
from typing import Any

from vov_assets.config.places import queue_settings, store_location
from vov_assets.config.settings import Settings
from vov_assets.farm.history.reader import SourceReader
from vov_assets.farm.history.sources import FileSource, IfBehind, Queue, Source, find_queues, in_order, stored_queue
from vov_assets.sources.accelerator.duplicates import KEY_COLUMNS
from vov_assets.sources.accelerator.files import find_day_files, fingerprint_of
from vov_assets.store.days import Store
from vov_assets.utils.errors import DataError, SettingsError, UnreachableError
from vov_assets.utils.text import printable

BUILT_WITH_HOSTS = "The store was built with a host list, but none is set now (host_list, in the settings)."
_DAYS_COMPARED = 3


def choose_queues(arguments: Sequence[str], settings: Settings) -> list[Queue]:
    """Gives the queues of these sources, or with none, those of the settings. Their order does not matter."""
    if not arguments:
        return configured_queues(settings)
    queues = [_named(queue, settings) for queue in sorted(find_queues(arguments), key=lambda queue: queue.name)]
    for one, other in combinations(list(queues), 2):
        if one in queues and other in queues and _merge_if_one(one, other, settings):
            queues.remove(other)
    names = {queue.name for queue in queues}
    if absent := [name for name in settings.queues if name not in names and names & settings.queues.keys()]:
        queues[0].notes.append(
            f"The jobs of {', '.join(absent)} are not read, so their tokens and cores look free. "
            "Give no source, and choose a queue with --where."
        )
    return queues


def one_queue(arguments: Sequence[str], settings: Settings) -> Queue:
    """Takes all arguments as one server's history. Job IDs of two servers must not be mixed."""
    queues = sorted(find_queues(arguments), key=lambda queue: queue.name)
    chosen: dict[object, Source] = {}
    for source in (source for queue in queues for source in queue.sources):
        twin = chosen.setdefault(source.day or str(source), source)
        if twin is not source and _fingerprint(twin, settings) != _fingerprint(source, settings):
            raise SettingsError(
                f"two different sources for {source.day}: {twin} and {source}. "
                "Job IDs are unique only within one queue, so give one of them"
            )
    return _named(Queue(queues[0].name, in_order(chosen.values())), settings)


def _fingerprint(source: Source, settings: Settings) -> str | None:
    if isinstance(source, FileSource):
        return fingerprint_of(source.copies, settings.limits)
    return source.stored.fingerprint if source.stored else str(source)


def configured_queues(settings: Settings, stored_only: bool = False) -> list[Queue]:
    """Gives the queues of the settings. Each day comes from the queue's store, or else from its jobs folder."""
    if not (settings.queues or settings.jobs_dir or settings.store):
        raise SettingsError("name a store or a jobs folder, or set jobs_dir or [queues] in the settings")
    if not (settings.queues or settings.jobs_dir):
        return find_queues([store_location(settings)])
    queues, if_behind = [], IfBehind.WARN if stored_only else IfBehind.READ_THE_FILE
    for name, own in queue_settings(settings).items():
        stored = stored_queue(Store(store_location(own))).sources
        built = {source.day for source in stored}
        try:
            files = {} if stored_only or not own.jobs_dir else find_day_files(own.jobs_dir)
        except UnreachableError:
            if not stored:
                raise
            files = {}
        unbuilt = [FileSource(day, copies) for day, copies in files.items() if day not in built]
        queues.append(Queue(name, in_order([*stored, *unbuilt]), if_behind=if_behind, jobs_folder=own.jobs_dir))
    if not stored_only and not any(queue.sources for queue in queues):
        raise SettingsError("there are neither jobs files nor stored days in the places that the settings name")
    return queues


def _named(queue: Queue, settings: Settings) -> Queue:
    """Gives sources that come from one of the [queues] that queue's name."""
    origins = queue.origins()
    queue.name = next((name for name, its in settings.queues.items() if its.jobs_dir.resolve() in origins), queue.name)
    return queue


def with_stored_settings(settings: Settings, queues: Sequence[Queue], names: Sequence[str]) -> Settings:
    """Takes these settings from the stores, which know their farm, unless the user has given them."""
    stored = {store: facts for queue in queues for store, facts in queue.stored_settings().items()}
    agreed: dict[str, Any] = {}
    for name in (name for name in names if name not in settings.model_fields_set):
        for store, facts in sorted(stored.items()):
            if agreed.setdefault(name, facts[name]) != facts[name]:
                raise SettingsError(
                    f"{min(stored)} and {store} were built with different settings: {name} is {agreed[name]} "
                    f"and {facts[name]}. Set {name} to choose one"
                )
    return settings.model_copy(update=agreed)


def _merge_if_one(one: Queue, other: Queue, settings: Settings) -> bool:
    """Gives `one` the sources of `other` if both come from one server."""
    names = f"{printable(one.name)} and {printable(other.name)}"
    same_origin = one.name == other.name or bool(one.origins() & other.origins())
    if not same_origin and not _begin_alike(one, other, settings):
        return False
    if not same_origin and _are_two_servers(one, other, settings):
        one.notes.append(f"{names} have the same jobs. If one is a copy of the other, they count twice.")
        return False
    if {source.day for source in one.sources} & {source.day for source in other.sources}:
        one.notes.append(f"{names} have the same jobs, which would count twice: they are read as one queue.")
    one.sources = in_order([*one.sources, *other.sources])
    return True


def _are_two_servers(one: Queue, other: Queue, settings: Settings) -> bool:
    def servers(folders: set[Path]) -> set[str]:
        return {folder.parent.name for folder in folders if folder.parent.suffix == ".swd"}

    its, theirs = servers(one.origins()), servers(other.origins())
    return {one.name, other.name} <= settings.queues.keys() or bool(its and theirs and not its & theirs)


def _begin_alike(one: Queue, other: Queue, settings: Settings) -> bool:
    theirs = {source.day: source for source in other.sources}
    pairs = [(source, theirs[source.day]) for source in one.sources if source.day in theirs]
    return any((job := _first_job(a, settings)) and job == _first_job(b, settings) for a, b in pairs[:_DAYS_COMPARED])


def _first_job(source: Source, settings: Settings) -> list[object]:
    columns = [*KEY_COLUMNS, "submit_time", "user_name", "exec_host", "job_name", "resources"]
    with suppress(DataError):  # It is reported when the source is read.
        chunks = SourceReader(settings).chunks(source)
        return next((chunk.jobs[:1].select(columns).to_pylist() for chunk in chunks if len(chunk.jobs)), [])
    return []
