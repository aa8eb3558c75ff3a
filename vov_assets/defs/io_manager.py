"""The Parquet IO manager: it publishes the store's tables, keeps those of users' assets, and loads both."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import dagster as dg
import pandas as pd
import pyarrow as pa
from pydantic import Field

from vov_assets.config.settings import Settings
from vov_assets.defs.guard import translated_errors
from vov_assets.defs.internals import consumer_of
from vov_assets.defs.scope import LICENSE_ASSETS, LICENSE_LINES, WAIT_ASSETS
from vov_assets.sources.licenses.kept import KeptLines
from vov_assets.sources.licenses.stored import LICENSE_HISTORY
from vov_assets.store.days import Store
from vov_assets.store.folder import Folder
from vov_assets.store.locations import open_folder
from vov_assets.store.parquet import open_table
from vov_assets.store.provenance import Provenance
from vov_assets.store.staging import stage
from vov_assets.store.tables.registry import DAY_TABLES
from vov_assets.store.tables.spec import Column, TableSpec
from vov_assets.utils.days import parse_day
from vov_assets.utils.digest import digest
from vov_assets.utils.errors import DataError

_OWN_FILE = "part.parquet"


@dataclass(frozen=True)
class StagedFiles:
    """The value of a day's asset is its audited file, since a day's events need not fit in memory."""

    files: dict[str, Path]
    """By their paths in the day's folder. There are none if the stored table stays as it is."""


class ParquetIOManager(dg.ConfigurableIOManager):
    """Publishes the tables of a store's days, keeps those of your own assets under assets/, and loads both."""

    store: str = Field(description="A folder or an s3:// URL")
    key_prefix: list[str] = Field(default=[], description="That of the assets of the store's queue")
    settings: dg.ResourceDependency[Settings]
    """They tell which of the site's stores has the licence history."""

    def handle_output(self, context: dg.OutputContext, obj: object) -> None:
        if obj is None:
            return
        partition = context.partition_key if context.has_asset_partitions else None
        folder, path = self._place(context.asset_key, partition)
        with translated_errors():
            if isinstance(obj, StagedFiles):
                for target, local in obj.files.items():
                    folder.put(local, target)
            else:
                rows = self._write(obj, folder, Provenance(content=context.run_id))
                context.add_output_metadata({f"dagster/{'partition_' if partition else ''}row_count": rows})
        context.add_output_metadata({"path": dg.MetadataValue.path(f"{folder}/{path}")})

    def load_input(self, context: dg.InputContext) -> Any:
        """Loads one partition as it is, or several with a column that names them; as a DataFrame if so annotated."""
        with translated_errors():
            if context.asset_key == LICENSE_LINES:
                table = KeptLines(self._license_store()).read_all()
            elif context.asset_key in WAIT_ASSETS:
                table = self._read_months(WAIT_ASSETS[context.asset_key], context.asset_partition_keys)
            elif not context.has_asset_partitions:
                table = self._read(context.asset_key, None)
            elif _is_one_partition(context):
                table = self._read(context.asset_key, context.asset_partition_key)
            else:
                table = self._read_several(context.asset_key, list(context.asset_partition_keys))
        wants_frame = context.dagster_type.typing_type is pd.DataFrame
        return table.to_pandas(types_mapper=pd.ArrowDtype) if wants_frame else table

    def _day_table(self, key: dg.AssetKey) -> TableSpec | None:
        return next((table.spec for table in DAY_TABLES if key == dg.AssetKey([*self.key_prefix, table.asset])), None)

    def _root(self, key: dg.AssetKey) -> Folder:
        return open_folder(self.store if self._day_table(key) else "/".join([self.store, "assets", *key.path]))

    def _place(self, key: dg.AssetKey, partition: str | None) -> tuple[Folder, str]:
        if key in LICENSE_ASSETS:
            return self._license_store(), LICENSE_ASSETS[key].path
        spec, root = self._day_table(key), self._root(key)
        return root / f"day={partition}" if partition else root, spec.path if spec else _OWN_FILE

    def _license_store(self) -> Folder:
        return open_folder(LICENSE_HISTORY.location(self.settings))

    def _write(self, obj: object, folder: Folder, provenance: Provenance) -> int:
        if isinstance(obj, pd.DataFrame):
            obj = pa.Table.from_pandas(obj.reset_index(drop=not any(obj.index.names)), preserve_index=False)
        if not isinstance(obj, pa.Table):
            raise DataError(
                f"an asset that is stored as Parquet returns a DataFrame or an Arrow table, not {type(obj)}"
            )
        spec = TableSpec(_OWN_FILE, "", tuple(Column(f.name, f.type, "", f.nullable) for f in obj.schema))
        with stage(folder, open_folder(self.store).scratch() / digest(str(folder))) as staging:
            with staging.writer(spec, keep_arrow_types=True) as writer:
                writer.write(obj.replace_schema_metadata())
                writer.finish(provenance)
            staging.publish()
        return len(obj)

    def _read(self, key: dg.AssetKey, partition: str | None) -> pa.Table:
        if (
            partition
            and self._day_table(key)
            and (conflict := Store(self.store).inspect(parse_day(partition)).conflict)
        ):
            raise DataError(f"day {partition} is half-written: {conflict}. Materialize it again")
        with open_table(*self._place(key, partition)) as file:
            return file.read(encoded=False)

    def _read_months(self, spec: TableSpec, months: Iterable[str]) -> pa.Table:
        tables = [spec.schema.empty_table()]
        for folder in (open_folder(self.store) / f"{spec.path}/month={month}" for month in sorted(months)):
            for name in folder.names():
                with open_table(folder, name) as file:
                    tables.append(file.read(encoded=False))
        return pa.concat_tables(tables)

    def _read_several(self, key: dg.AssetKey, wanted: list[str]) -> pa.Table:
        """Joins the partitions. One that is not stored, such as a day with no jobs file, has no rows."""
        present = set(self._root(key).names())
        try:
            column, labels = "day", {name: pa.scalar(parse_day(name)) for name in sorted(wanted)}
        except ValueError:
            column, labels = "partition", {name: pa.scalar(name) for name in wanted}
        stored = [name for name in labels if f"day={name}".partition("/")[0] in present]
        if tables := [_labelled(self._read(key, name), column, labels[name]) for name in stored]:
            return pa.concat_tables(tables, promote_options="default")
        if spec := self._day_table(key):
            return _labelled(spec.schema.empty_table(), "day", pa.scalar(date.min))
        raise DataError(f"{'/'.join(key.path)} is not materialized for any of these partitions")


def _is_one_partition(context: dg.InputContext) -> bool:
    """Goes by how the input is declared, so that a window has its `day` column on the first day too."""
    if not context.has_partition_key or len(context.asset_partition_keys) != 1:
        return False
    assets = consumer_of(context)
    mapping = assets.get_partition_mapping(context.asset_key) if assets else None
    if isinstance(mapping, dg.TimeWindowPartitionMapping):
        return mapping.start_offset == mapping.end_offset
    if mapping:
        return isinstance(mapping, dg.IdentityPartitionMapping)
    return context.partition_key == context.asset_partition_key and bool(assets and assets.partitions_def)


def _labelled(table: pa.Table, column: str, label: pa.Scalar) -> pa.Table:
    if column in table.column_names:
        return table
    return table.append_column(pa.field(column, label.type, nullable=False), pa.repeat(label, len(table)))
