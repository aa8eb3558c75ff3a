"""What shapes the store's tables beside the jobs files: the settings, the lists, and the hosts in force."""

import hashlib
from bisect import bisect_right
from datetime import date
from pathlib import Path
from typing import Any

from vov_assets.config.places import queue_settings, store_location
from vov_assets.config.settings import Settings
from vov_assets.sources.lists.farm import Inventory
from vov_assets.sources.lists.hardware import Hardware
from vov_assets.sources.lists.loading import load_inventory
from vov_assets.store.days import Store
from vov_assets.store.provenance import Span
from vov_assets.store.stored_day import StoredDay
from vov_assets.store.tables.registry import DAY_TABLES
from vov_assets.utils.days import ALL_DAYS, DayRange, day_at
from vov_assets.utils.digest import digest
from vov_assets.utils.errors import explain

_LISTS_VERSION = 2
"""Raise it when the same lists are read differently, and all that was made from them is due."""


def load_hosts(settings: Settings) -> Inventory:
    """Reads the host list alone. No table of a day needs another list, so a broken one holds none of them up."""
    return load_inventory(settings.model_copy(update={"license_list": [], "department_list": None}))


def lists_stamp(settings: Settings) -> str:
    """Returns a text that changes when a price or the content of a list does, and is the same on every machine."""
    return digest([_LISTS_VERSION, settings.prices, sorted(settings.queues), *map(_content_stamp, settings.list_paths)])


def _content_stamp(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        return explain(error)


def scan_queues(settings: Settings) -> list[dict[date, StoredDay]]:
    return [Store(store_location(queue)).scan() for queue in queue_settings(settings).values()]


def days_of(ran: Span | None, settings: Settings) -> DayRange:
    return DayRange(day_at(ran[0], settings.zone), day_at(ran[1], settings.zone)) if ran else ALL_DAYS


def hardware_inputs(hardware: Hardware) -> dict[str, Any]:
    """Returns what a footer's settings record of the hosts."""
    return {"host_list": hardware.fingerprint(), "gpu_columns": hardware.has_gpus, "gpus_per_host": hardware.most_gpus}


class CurrentInputs:
    """Tells what the tables of a queue's days would be built from now."""

    def __init__(self, settings: Settings, inventory: Inventory, queue: str) -> None:
        self._settings, self._inventory, self._queue = settings, inventory, queue
        self._changes = inventory.changes()
        self._known: dict[tuple[int, ...], tuple[dict[str, Any], dict[str, str]]] = {}

    def of(self, ran: Span | None) -> tuple[dict[str, Any], dict[str, str]]:
        """Returns the hardware's inputs, and for each table's path the digest of all its own."""
        days = days_of(ran, self._settings)
        # Days between the same two changes of the list have the same hosts, which are slow to hash.
        era = tuple(bisect_right(self._changes, day) for day in (days.first, days.last) if day)
        if era not in self._known:
            hardware = hardware_inputs(Hardware.in_force(self._inventory, self._settings, days, self._queue))
            inputs = self._settings.table_settings | hardware
            self._known[era] = hardware, {table.spec.path: table.digest_inputs(inputs) for table in DAY_TABLES}
        return self._known[era]
