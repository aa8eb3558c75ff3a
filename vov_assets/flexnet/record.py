"""All that is known from the licence servers: the stored tables, brought up to date with the logs as they are now."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from vov_assets.accelerator.reader import FileRead
from vov_assets.config.settings import Settings
from vov_assets.flexnet.clock import LONGEST_PAUSE
from vov_assets.flexnet.events import TimedBatch, read_touching
from vov_assets.flexnet.log_file import Excerpt, file_stamp, find_logs, read_log
from vov_assets.flexnet.pairing import Pairing, denials_among, merged_events
from vov_assets.flexnet.servers import Server, gather
from vov_assets.flexnet.stored import StoredTables
from vov_assets.tables.licenses import CHECKOUTS, DENIALS
from vov_assets.utils.arrays import epoch_seconds
from vov_assets.utils.errors import DataError, UnreachableError, explain
from vov_assets.utils.spool import Spool

ROWS_PER_BATCH = 100_000
_END_OF_TIME = 2**40


@dataclass(frozen=True)
class ServerRecord:
    servers: list[Server]
    checkout_batches: list[TimedBatch]
    denial_batches: list[TimedBatch]
    files: list[FileRead]
    """The logs that are there now and are in it."""
    problems: list[str]
    """A message for each log that cannot be read, and each pattern that matches none."""
    is_stored: bool
    """Whether the stored tables hold all of it."""

    def checkouts(self, opens: int, closes: int) -> pa.Table:
        """Returns those that touch the time, in epoch seconds, from `opens` to before `closes`."""
        rows = read_touching(self.checkout_batches, opens, closes, CHECKOUTS.schema)
        return rows.filter((epoch_seconds(rows["start_time"]) < closes) & (epoch_seconds(rows["end_time"]) >= opens))

    def denials(self, opens: int, closes: int) -> pa.Table:
        rows = read_touching(self.denial_batches, opens, closes, DENIALS.schema)
        time = epoch_seconds(rows["denied_time"])
        return rows.filter((time >= opens) & (time < closes))


def read_record(settings: Settings, stored: StoredTables) -> ServerRecord:
    """Reads the logs that the stored tables lack. Stored rows from before those logs are kept as they are."""
    spool, same_zone = Spool(), stored.zone == settings.zone
    excerpts, files, problems = _read_logs(settings, stored.files if same_zone else [], spool)
    since = min((excerpt.spans[0][0] - LONGEST_PAUSE for excerpt in excerpts), default=_END_OF_TIME) if same_zone else 0
    servers = gather(excerpts, stored.servers(settings.zone, since))
    checkouts = [batch for batch in stored.checkouts if batch.last < since]
    denials = [batch for batch in stored.denials if batch.last < since]
    for server in servers:
        pairing, new_checkouts, new_denials = Pairing(server), _Batching(spool), _Batching(spool)
        for events in merged_events(server):
            new_checkouts.add(pairing.add(events))
            new_denials.add(denials_among(events, server))
        new_checkouts.add(pairing.finish())
        checkouts += new_checkouts.finish()
        denials += new_denials.finish()
    return ServerRecord(servers, checkouts, denials, files, problems, same_zone and files == stored.files)


def _read_logs(
    settings: Settings, known: Iterable[FileRead], spool: Spool
) -> tuple[list[Excerpt], list[FileRead], list[str]]:
    by_stamp = {read.fingerprint: read for read in known if not read.held_back}
    paths, problems = find_logs(settings.license_logs)
    excerpts, files = [], []
    for path in paths:
        try:
            if read := by_stamp.get(file_stamp(path)):
                warnings = [warning.replace(read.name, str(path), 1) for warning in read.warnings]
                files.append(replace(read, name=str(path), warnings=warnings))
            else:
                found, read = read_log(path, settings, spool)
                excerpts += found
                files.append(read)
        except (DataError, UnreachableError, PermissionError, FileNotFoundError) as error:
            problems.append(explain(error))
    return excerpts, files, problems


class _Batching:
    """Gathers small tables into batches on disk."""

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._tables: list[pa.Table] = []
        self._batches: list[TimedBatch] = []

    def add(self, table: pa.Table) -> None:
        if len(table):
            self._tables.append(table)
        if sum(map(len, self._tables)) >= ROWS_PER_BATCH:
            self.finish()

    def finish(self) -> list[TimedBatch]:
        if self._tables:
            table, self._tables = pa.concat_tables(self._tables), []
            times = [table[name] for name in table.column_names if name.endswith("_time")]
            first, last = pc.min(times[0]).value // 1000, pc.max(times[-1]).value // 1000
            self._batches.append(TimedBatch(first, last, self._spool.keep(table)))
        return self._batches
