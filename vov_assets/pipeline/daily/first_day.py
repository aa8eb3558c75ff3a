"""Each queue's first day. The partitions of all queues begin on the earliest.

Every process that loads the definitions works it out, and all must agree: a run for a day before its own process's
first would crash. So the day never moves later. Whoever finds an older day leaves a mark, an empty file named for it.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date
from threading import Thread

from vov_assets.config.places import dagster_home, jobs_folder, queue_settings, store_location
from vov_assets.config.settings import Settings
from vov_assets.sources.accelerator.files import find_day_files
from vov_assets.store.days import STATE_FOLDER, Store, day_of_folder
from vov_assets.store.folder import Folder, LocalFolder
from vov_assets.utils.digest import digest
from vov_assets.utils.errors import VovError

_LISTING_SECONDS = 15


def first_day(settings: Settings) -> date:
    """Returns the setting `first_day`, or else the oldest day that the queue has ever had a file or a table for."""
    if settings.first_day:
        return settings.first_day
    store = store_location(settings)
    in_folder = _unless_unreachable(lambda: find_day_files(jobs_folder(settings)))
    in_store = _unless_unreachable(lambda: _oldest_in_store(Store(store), in_folder))
    # The store's marks serve every machine. These serve this one while the store is away.
    own_marks = LocalFolder(dagster_home(settings)) / f"first-days/{digest([settings.jobs_dir, store])}"
    return _oldest_ever(own_marks, [settings.today(), *in_folder, *in_store])[0]


def first_day_of_farm(settings: Settings) -> date:
    return min(map(first_day, queue_settings(settings).values()))


def _oldest_in_store(store: Store, in_folder: list[date]) -> list[date]:
    return _oldest_ever(store.folder / f"{STATE_FOLDER}/first-days", [*in_folder, *store.days(), *store.failures()])


def _oldest_ever(marks: Folder, days: list[date]) -> list[date]:
    """Returns the oldest of these days and the marked ones, if there is any, and marks it."""
    marked = [day for day in map(day_of_folder, marks.names()) if day]
    oldest = sorted([*days, *marked])[:1]
    if oldest and oldest[0] not in marked:
        with suppress(VovError, OSError):
            marks.write_bytes(f"day={oldest[0]}", b"")
    return oldest


def _unless_unreachable(days: Callable[[], Iterable[date]]) -> list[date]:
    """Returns nothing if the listing fails, or hangs as it does on a dead NFS mount."""
    found: list[date] = []

    def list_days() -> None:
        with suppress(VovError, OSError):
            found.extend(days())

    thread = Thread(target=list_days, daemon=True)
    thread.start()
    thread.join(_LISTING_SECONDS)
    return list(found)
