"""Finds the store that has a site's closed months or its licence history, neither of which can be rebuilt.

They stay in whichever of the site's stores has them, so the order of the queues does not matter. They are never begun
anew while a store that the settings no longer name is known to have them.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from vov_assets.config.places import data_home, named_stores, queue_settings, store_location
from vov_assets.config.settings import Settings
from vov_assets.sources.accelerator.files import find_day_files, fingerprint_of
from vov_assets.store.days import STATE_FOLDER, Store
from vov_assets.store.folder import Folder
from vov_assets.store.locations import open_folder
from vov_assets.utils.errors import DataError, SettingsError, UnreachableError


@dataclass(frozen=True)
class SiteRecords:
    title: str
    folder: str
    are_in: Callable[[Folder], bool]
    """Takes a store."""
    mention: Callable[[Folder, Settings], bool]
    """Tells whether those of a store name a queue or a log that these settings name too."""

    def location(self, settings: Settings) -> str:
        """Raises SettingsError if two of the site's stores have them, or only one that is no longer the site's."""
        stores = site_stores(settings)
        holders = [store for store in stores if self.are_in(open_folder(store))]
        if len(holders) > 1:
            raise SettingsError(
                f"both {holders[0]} and {holders[1]} have {self.title}, and a site has them once: "
                f"move {self.folder}/ out of one of them"
            )
        if holders:
            return holders[0]
        pointers = dict(self._pointers(stores))
        if problem := next(self._left_behind(stores, pointers, settings), None):
            raise SettingsError(problem)
        return next(iter(pointers.values()), stores[0])

    def leave_pointers(self, location: str, settings: Settings) -> None:
        """Tells the site's other stores where they are, in case this one's queue is ever taken out of the settings."""
        for store in site_stores(settings):
            if store == location:
                open_folder(store).remove(self._pointer)
            else:
                open_folder(store).write_bytes(self._pointer, location.encode())

    @property
    def _pointer(self) -> str:
        return f"{STATE_FOLDER}/{self.folder}-are-in.txt"

    def _pointers(self, stores: list[str]) -> Iterator[tuple[str, str]]:
        for store in stores:
            with suppress(FileNotFoundError):
                yield f"{store}/{self._pointer}", open_folder(store).read_bytes(self._pointer).decode()

    def _left_behind(self, stores: list[str], pointers: dict[str, str], settings: Settings) -> Iterator[str]:
        def problem(other: str, to_do_without: str) -> str:
            return (
                f"{other} seems to have this site's {self.title}, but the settings no longer name it. "
                f"Move its {self.folder}/ to {stores[0]}, or if a queue has moved, set it as that one's store. "
                f"If it is another site's, {to_do_without}"
            )

        yield from (problem(other, f"delete {path}") for path, other in pointers.items() if other not in stores)
        for other in sorted({str(path) for path in data_home().glob("*/store")}.difference(stores)):
            with suppress(DataError, UnreachableError):
                if not self.are_in(folder := open_folder(other)):
                    continue
                if _is_orphan_of(Store(other), settings):
                    yield problem(other, f"move it out of {data_home()}, and set that site's store")
                elif not named_stores(settings) and self.mention(folder, settings):
                    yield problem(other, "set store to a new folder")


def site_stores(settings: Settings) -> list[str]:
    """Lists all that the settings name or imply. New records go to the first."""
    queues = queue_settings(settings) if settings.jobs_dir or settings.queues else {}
    if settings.store and "://" in settings.store and len(queues) > 1:
        _refuse_another_first(next(iter(queues)), settings.store, queues)
    own = [store_location(queue) for queue in queues.values() or [settings]]
    on_top = [settings.store] if settings.store else []
    return list(dict.fromkeys(on_top + own if settings.store in own else own + on_top))


def _refuse_another_first(first: str, store: str, queues: dict[str, Settings]) -> None:
    if queues[first].store == store and first in (open_folder(store) / "queues").names():
        raise SettingsError(
            f"the queue {first} has its days in {store}/queues/{first}: set that as its store, or do not put it first"
        )


def _is_orphan_of(store: Store, settings: Settings) -> bool:
    """Tells whether a default store is that of one of these jobs folders, where it is now or where it was before."""
    if not (days := store.days()):
        return True  # Nothing tells whose it is, and a month must not be closed twice.
    for queue in queue_settings(settings).values() if settings.jobs_dir or settings.queues else ():
        if store.folder.location == store_location(queue.model_copy(update={"store": None})):
            return True
        files = find_day_files(queue.jobs_dir) if queue.jobs_dir else {}
        for day in sorted(files.keys() & set(days))[:1]:
            stored = store.inspect(day)
            # If its own folder is still there, this one is a copy, with a history of its own.
            is_gone = stored.reading and not Path(stored.reading.folder).is_dir()
            if is_gone and stored.fingerprint == fingerprint_of(files[day], settings.limits):
                return True
    return False
