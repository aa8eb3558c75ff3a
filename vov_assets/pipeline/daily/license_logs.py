"""Keeps the store's licence history current with the licence servers' logs."""

from dataclasses import dataclass

from vov_assets.config.settings import Settings
from vov_assets.sources.licenses.files import find_logs, logs_stamp
from vov_assets.sources.licenses.record import tables_are_current
from vov_assets.sources.licenses.stored import LICENSE_HISTORY
from vov_assets.sources.licenses.update import LogUpdate, update_license_tables
from vov_assets.store.days import Store
from vov_assets.store.tables.licenses import LICENSE_FOLDER
from vov_assets.utils.digest import digest
from vov_assets.utils.errors import DataError, SettingsError


@dataclass(frozen=True)
class LastRead:
    """What the store remembers of the last read of the logs. If it is lost, they are only read once more."""

    logs: str
    tables: str
    errors: list[str]


@dataclass(frozen=True)
class LogsState:
    digest: str
    """It changes when a log appears, goes or grows."""
    is_stored: bool
    errors: list[str]
    """The patterns that match no file now, and what could not be read last time."""


def logs_state(settings: Settings) -> LogsState:
    """Compares the logs with the store. It reads only the ends of each log."""
    store, logs = _store(settings), logs_stamp(settings)
    last = store.read_cache("licenses", dict[str, LastRead]).get("last")
    errors = list(dict.fromkeys([*find_logs(settings.license_logs)[1], *(last.errors if last else [])]))
    is_unchanged = not errors and last == LastRead(logs, _stamp(store), [])
    return LogsState(logs, is_unchanged and tables_are_current(store.folder, settings), errors)


def store_logs(settings: Settings) -> LogUpdate:
    """Keeps what the logs have gained, and remembers that it did, or why it could not."""
    store, logs = _store(settings), logs_stamp(settings)  # Taken first, as a log may grow while it is read.
    LICENSE_HISTORY.leave_pointers(store.folder.location, settings)
    try:
        update = update_license_tables(settings, store.folder)
    except DataError as error:
        store.write_cache("licenses", {"last": LastRead(logs, "", [str(error)])})
        raise
    errors = [problem for result in update.checks if result.is_error for problem in result.problems]
    store.write_cache("licenses", {"last": LastRead(logs, _stamp(store), errors)})
    return update


def history_stamp(settings: Settings) -> str:
    """Returns a text that changes when a file of the licence history is added, replaced or deleted."""
    try:
        return _stamp(_store(settings)) if settings.license_logs else ""
    except SettingsError as error:  # A report says so in a note.
        return str(error)


def _stamp(store: Store) -> str:
    return digest((store.folder / LICENSE_FOLDER).versions())


def _store(settings: Settings) -> Store:
    return Store(LICENSE_HISTORY.location(settings))
