"""Opens the three tables of a store."""

import weakref
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial

import pyarrow as pa
from pydantic import BaseModel, ValidationError

from vov_assets.config.settings import Settings
from vov_assets.sources.licenses.batches import TimedBatch
from vov_assets.sources.licenses.files import find_logs, unrotated
from vov_assets.sources.licenses.kept import Extent
from vov_assets.sources.licenses.segments import Place
from vov_assets.sources.licenses.servers import Server, servers_in
from vov_assets.sources.site_records import SiteRecords
from vov_assets.store.days import STATE_FOLDER
from vov_assets.store.folder import Folder
from vov_assets.store.parquet import TableFile, open_table, unless_damaged
from vov_assets.store.provenance import Provenance
from vov_assets.store.tables.licenses import LICENSE_FOLDER, LICENSE_TABLES, LOG_COVERAGE
from vov_assets.store.tables.spec import TableSpec
from vov_assets.utils.errors import DataError
from vov_assets.utils.text import printable

BASIS_FILE = f"{STATE_FOLDER}/licenses.json"


class Basis(BaseModel):
    """What the tables were derived from. Each footer has it, and so has `BASIS_FILE`: any one shows what is lost."""

    extents: list[Extent]
    has_earlier_tables: bool
    undated: list[Place]
    """The ends of the files that were left out, as nothing tells their day."""


@dataclass(frozen=True)
class Tables:
    servers: list[Server]
    checkouts: list[TimedBatch]
    denials: list[TimedBatch]


class StoredTable:
    """A table as it was when it was opened. It stays open for as long as any of its batches is kept."""

    def __init__(self, store: Folder, spec: TableSpec) -> None:
        stack = ExitStack()
        self.file: TableFile = stack.enter_context(open_table(store, spec.path))
        weakref.finalize(self.file, stack.close)
        self.spec, self.footer = spec, self.file.own_provenance()
        if self.file.schema.names != spec.schema.names:
            raise DataError(f"{store}/{spec.differences(self.file.schema)[0]}")

    def batches(self) -> list[TimedBatch]:
        batches = []
        for index, group in enumerate(self.file.row_groups()):
            columns = (group.column(position) for position in range(group.num_columns))
            times = [column.statistics for column in columns if column.path_in_schema.endswith("_time")]
            ends = [end // 1000 for time in times if time.has_min_max for end in (time.min_raw, time.max_raw)]
            has_nulls = any(time.null_count for time in times)
            batches.append(TimedBatch(min(ends), max(ends), group.num_rows, has_nulls, partial(self._read, index)))
        return batches

    def _read(self, index: int) -> pa.Table:
        return self.file.read_row_group(index).cast(self.spec.schema)


def basis_in(footer: Provenance) -> Basis | None:
    """Returns None for a table of the release that kept no lines."""
    basis = (footer.model_extra or {}).get("basis")
    return Basis.model_validate(basis) if basis else None


def known_bases(store: Folder | None, tables: Iterable[StoredTable]) -> list[Basis]:
    bases = [basis for table in tables if (basis := basis_in(table.footer))]
    with suppress(FileNotFoundError, ValidationError):
        bases += [Basis.model_validate_json(store.read_bytes(BASIS_FILE))] if store else []
    return bases


def has_history(store: Folder) -> bool:
    """Is true even if all of it has since been lost."""
    return bool((store / LICENSE_FOLDER).names() or known_bases(store, []))


def open_tables(store: Folder | None) -> list[StoredTable]:
    """Leaves out those that are missing or damaged."""
    tables = []
    for spec in LICENSE_TABLES if store else ():
        with unless_damaged():
            assert store
            tables.append(StoredTable(store, spec))
    return tables


def stored_use(store: Folder) -> tuple[list[Server], dict[int, int]]:
    """Gives the servers, and the `token_seconds` of all checkouts; nothing if their table is missing or damaged."""
    with unless_damaged():
        table = StoredTable(store, LOG_COVERAGE)
        noted = (table.footer.model_extra or {}).get("token_seconds", {})
        return servers_in(table.file.read(encoded=False)), {int(day): seconds for day, seconds in noted.items()}
    return [], {}


def _names_a_log_of(store: Folder, settings: Settings) -> bool:
    paths = {printable(unrotated(path)) for path in find_logs(settings.license_logs)[0]}
    return any(server.log in paths for server in stored_use(store)[0])


LICENSE_HISTORY = SiteRecords(
    "licence history", LICENSE_FOLDER, lambda store: bool((store / LICENSE_FOLDER).names()), _names_a_log_of
)


def read_tables(checkouts: StoredTable, denials: StoredTable, coverage: StoredTable) -> Tables:
    return Tables(servers_in(coverage.file.read(encoded=False)), checkouts.batches(), denials.batches())
