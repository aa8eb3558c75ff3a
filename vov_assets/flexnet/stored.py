"""Reads the licence tables of a store: as they are, or back into the events that they were made from."""

import weakref
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vov_assets.accelerator.reader import FileRead
from vov_assets.flexnet.clock import rezoned
from vov_assets.flexnet.events import EVENTS, REQUEST_COLUMNS, EventKind, TimedBatch
from vov_assets.flexnet.log_file import Excerpt
from vov_assets.flexnet.pairing import RETURN
from vov_assets.flexnet.servers import Server
from vov_assets.store.folder import Folder
from vov_assets.store.parquet import TableFile, open_table
from vov_assets.tables.licenses import CHECKOUTS, DENIALS, LOG_COVERAGE
from vov_assets.tables.spec import TableSpec
from vov_assets.utils.arrays import Array, epoch_seconds, to_numpy
from vov_assets.utils.errors import DataError

LICENSE_FOLDER = "licenses"


@dataclass(eq=False)
class StoredTables:
    """The tables as they were when they were opened, even if they are replaced meanwhile."""

    zone: ZoneInfo | None = None
    """In which the logs' times were read."""
    files: list[FileRead] = field(default_factory=list)
    coverage: pa.Table = field(default_factory=LOG_COVERAGE.schema.empty_table)
    checkouts: list[TimedBatch] = field(default_factory=list)
    denials: list[TimedBatch] = field(default_factory=list)

    @classmethod
    def open(cls, store: Folder | None) -> "StoredTables":
        """Returns empty tables if the store has none. Raises DataError if they are damaged."""
        if (
            store is None
            or LOG_COVERAGE.path.removeprefix(f"{LICENSE_FOLDER}/") not in (store / LICENSE_FOLDER).names()
        ):
            return cls()
        # The coverage is replaced last, so the others hold at least what it says.
        coverage = _OpenFile(store, LOG_COVERAGE)
        provenance = coverage.table.own_provenance()
        return cls(
            ZoneInfo((provenance.settings or {})["timezone"]),
            list(provenance.files),
            coverage.table.read(encoded=False),
            _OpenFile(store, CHECKOUTS).batches(),
            _OpenFile(store, DENIALS).batches(),
        )

    def servers(self, zone: ZoneInfo, since: int) -> list[Server]:
        """Returns each server with one excerpt, which has the events of the batches that reach to `since`."""
        old_zone = self.zone or zone

        def in_zone(times: Array) -> Array:
            return times if old_zone == zone else rezoned(times, old_zone, zone)

        servers: dict[str, Server] = {}
        for row in self.coverage.to_pylist():
            if row["server"] not in servers:
                excerpt = Excerpt(row["vendor"], row["log"], row["server_host"], [], features=set(row["features"]))
                for batches, as_events in ((self.checkouts, _checkout_events), (self.denials, _denial_events)):
                    for batch in (batch for batch in batches if batch.last >= since):
                        first, last = in_zone(np.array([batch.first, batch.last])).tolist()
                        read = partial(_read_events, batch, row["server"], as_events, in_zone)
                        excerpt.events.append(TimedBatch(first, last, read))
                servers[row["server"]] = Server([excerpt], row["server"])
            moments = (row["start_time"], row["end_time"], *row["restarts"])
            first, last, *restarts = in_zone(np.array([moment.timestamp() for moment in moments], np.int64)).tolist()
            servers[row["server"]].excerpts[0].spans.append((first, last))
            servers[row["server"]].excerpts[0].restarts += restarts
        return list(servers.values())


def coverage_table(servers: list[Server]) -> pa.Table:
    rows = [
        {"server": server.name, "vendor": server.vendor, "server_host": server.host, "log": server.log}
        | {"start_time": first * 1000, "end_time": last * 1000, "features": sorted(server.features)}
        | {"restarts": [time * 1000 for time in server.restarts if first <= time <= last]}
        for server in servers
        for first, last in server.spans
    ]
    return pa.Table.from_pylist(rows, LOG_COVERAGE.schema)


class _OpenFile:
    """Stays open for as long as any of its batches is kept."""

    def __init__(self, store: Folder, spec: TableSpec) -> None:
        stack = ExitStack()
        weakref.finalize(self, stack.close)
        self.table: TableFile = stack.enter_context(open_table(store, spec.path))
        self._spec = spec
        self.table.own_provenance()
        if differences := spec.differences(self.table.schema):
            raise DataError(f"{store}/{differences[0]}")

    def batches(self) -> list[TimedBatch]:
        batches = []
        for index, group in enumerate(self.table.row_groups()):
            columns = (group.column(position) for position in range(group.num_columns))
            times = [column.statistics for column in columns if column.path_in_schema.endswith("_time")]
            batches.append(TimedBatch(times[0].min_raw // 1000, times[-1].max_raw // 1000, partial(self._read, index)))
        return batches

    def _read(self, index: int) -> pa.Table:
        return self.table.read_row_group(index).cast(self._spec.schema)


def _read_events(
    batch: TimedBatch, server: str, as_events: Callable[[pa.Table], pa.Table], in_zone: Callable[[Array], Array]
) -> pa.Table:
    events = as_events(batch.read().filter(pc.field("server") == server))
    return events.set_column(0, "time", pa.array(in_zone(to_numpy(events["time"]))))


def _checkout_events(checkouts: pa.Table) -> pa.Table:
    taken, returned = checkouts.filter(pc.field("start_logged")), checkouts.filter(pc.field("ended_by") == RETURN)
    return pa.concat_tables([_events(taken, "start_time", EventKind.OUT), _events(returned, "end_time", EventKind.IN)])


def _denial_events(denials: pa.Table) -> pa.Table:
    return _events(denials, "denied_time", EventKind.DENIED)


def _events(rows: pa.Table, time: str, kind: EventKind) -> pa.Table:
    code = to_numpy(rows["code"], null=0) if kind is EventKind.DENIED else np.zeros(len(rows), np.int32)
    columns = [epoch_seconds(rows[time]), np.full(len(rows), kind.value, np.int8), *map(rows.column, REQUEST_COLUMNS)]
    return pa.table([*columns, rows["tokens"], code], schema=EVENTS)
