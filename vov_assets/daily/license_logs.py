"""Keeps the store's licence tables current with the licence servers' logs, and checks what is stored."""

from dataclasses import dataclass

import pyarrow.compute as pc

from vov_assets.config.places import first_queue, store_location
from vov_assets.config.settings import Settings
from vov_assets.daily.verify import footers, read_through
from vov_assets.flexnet.log_file import find_logs, logs_stamp
from vov_assets.flexnet.stored import LICENSE_FOLDER
from vov_assets.flexnet.update import LogUpdate, update_license_tables
from vov_assets.store.days import Store
from vov_assets.store.folder import Folder
from vov_assets.store.parquet import open_table
from vov_assets.tables.checks import Check, CheckResult
from vov_assets.tables.licenses import LICENSE_TABLES
from vov_assets.tables.spec import TableSpec
from vov_assets.utils.digest import digest
from vov_assets.utils.errors import DataError
from vov_assets.utils.text import count

WHOLE = Check("license_tables_whole", "The licence tables can be read, have their columns, and come from one read.")
TIMES = Check("license_times", "No checkout, and no stretch that a log covers, ends before it begins.")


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
    """The patterns that match no file now, and the logs that could not be read last time."""


def logs_state(settings: Settings) -> LogsState:
    """Compares the logs with the store. It reads only the ends of each log."""
    store, logs = _store(settings), logs_stamp(settings)
    last = store.read_cache("licenses", dict[str, LastRead]).get("last")
    errors = list(dict.fromkeys([*find_logs(settings.license_logs)[1], *(last.errors if last else [])]))
    return LogsState(logs, not errors and last == LastRead(logs, tables_stamp(store), []), errors)


def store_logs(settings: Settings) -> LogUpdate:
    """Adds to the tables what the logs have gained, and remembers that it did."""
    store, logs = _store(settings), logs_stamp(settings)  # Taken first, as a log may grow while it is read.
    update = update_license_tables(settings, store.folder)
    errors = [problem for result in update.checks if result.is_error for problem in result.problems]
    store.write_cache("licenses", {"last": LastRead(logs, tables_stamp(store), errors)})
    return update


def tables_stamp(store: Store) -> str:
    """Returns a text that changes when a licence table is replaced or deleted."""
    return digest((store.folder / LICENSE_FOLDER).versions())


def verify_license_tables(store: Folder) -> list[CheckResult]:
    """Reads the licence tables through. A store that has none has nothing to check."""
    if not (store / LICENSE_FOLDER).names():
        return []
    faults, backwards = [], []
    for spec in LICENSE_TABLES:
        try:
            read_through(store, [spec])
            with open_table(store, spec.path) as file:
                file.own_provenance()
                differences = spec.differences(file.schema)
            faults += differences
            if not differences and (rows := _rows_that_run_backwards(store, spec)):
                backwards.append(f"{spec.path}: in {count(rows, 'row')}, end_time is before start_time")
        except DataError as error:
            faults.append(f"{error}. Restore it from a backup, or delete {LICENSE_FOLDER}/ to start from today's logs")
    if len({footer.content for footer in footers(store, LICENSE_TABLES).values()}) > 1:
        faults.append("the licence tables come from different reads of the logs: run `vov-assets backfill`")
    return [CheckResult(WHOLE, faults), CheckResult(TIMES, backwards)]


def _rows_that_run_backwards(store: Folder, spec: TableSpec) -> int:
    if "end_time" not in spec.schema.names:
        return 0
    with open_table(store, spec.path) as file:
        batches = file.batches(["start_time", "end_time"])
        return sum(len(batch.filter(pc.field("end_time") < pc.field("start_time"))) for batch in batches)


def _store(settings: Settings) -> Store:
    return Store(store_location(first_queue(settings)))
