"""The daily partitions, and the day on which they begin."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date
from threading import Thread

import dagster as dg

from vov_assets.accelerator.files import find_day_files
from vov_assets.config.places import dagster_home, jobs_folder, store_location
from vov_assets.config.settings import Settings
from vov_assets.store.days import Store
from vov_assets.store.folder import LocalFolder
from vov_assets.utils.digest import digest
from vov_assets.utils.errors import VovError

_LISTING_SECONDS = 15


def daily_partitions(settings: Settings) -> dg.DailyPartitionsDefinition:
    first = settings.first_day or _oldest_day(settings)
    return dg.DailyPartitionsDefinition(start_date=str(first), timezone=settings.timezone, end_offset=1)


def _oldest_day(settings: Settings) -> date:
    """Looks in the jobs folder and the store. While either is unreachable or empty, the day stays what it was."""
    store = store_location(settings)
    listings = [_listed(lambda: find_day_files(jobs_folder(settings))), _listed(lambda: Store(store).days())]
    home, note = LocalFolder(dagster_home(settings)), f"first-day-{digest([settings.jobs_dir, store])}"
    remembered = []
    with suppress(OSError, ValueError):
        remembered.append(date.fromisoformat(home.read_bytes(note).decode()))
    first = min(settings.today(), date.max, *listings[0], *listings[1], *([] if all(listings) else remembered))
    if [first] != remembered:
        with suppress(OSError):
            home.write_bytes(note, str(first).encode())
    return first


def _listed(days: Callable[[], Iterable[date]]) -> list[date]:
    """Returns nothing if the listing fails, or hangs as it does on a dead NFS mount."""
    found: list[date] = []

    def list_days() -> None:
        with suppress(VovError, OSError):
            found.extend(days())

    thread = Thread(target=list_days, daemon=True)
    thread.start()
    thread.join(_LISTING_SECONDS)
    return list(found)
