"""The Parquet IO manager: it publishes the store's tables, keeps those of users' assets, and loads both."""

from contextlib import ExitStack
from dataclasses import dataclass
from datetime import date
from typing import Any

import dagster as dg
import pandas as pd
import pyarrow as pa

from vov_assets.daily.steps import Draft
from vov_assets.defs.guard import translated_errors
from vov_assets.store.days import Store
from vov_assets.store.folder import Folder
from vov_assets.store.parquet import open_table
from vov_assets.store.provenance import Provenance
from vov_assets.store.staging import stage
from vov_assets.tables.spec import Column, TableSpec
from vov_assets.utils.days import parse_day
from vov_assets.utils.digest import digest
from vov_assets.utils.errors import DataError

_OWN_FILE = "part.parquet"


@dataclass(frozen=True)
class Audited:
    """An asset's value: tables that are staged and have passed their checks. A day's events never fit in memory."""

    draft: Draft
    paths: list[str]
    """Its own table, then those that must appear with it."""
    step: ExitStack
    """Holds the day's lock and staged files."""


class ParquetIOManager(dg.IOManager):
    def __init__(self, location: str, tables: dict[str, TableSpec]) -> None:
        """`tables` are those of a day's folder, by asset name."""
        self._store = Store(location)
        self._tables = {dg.AssetKey(name): spec for name, spec in tables.items()}

    def handle_output(self, context: dg.OutputContext, obj: object) -> None:
        if obj is None:
            return
        with translated_errors():
            path = self._publish(obj) if isinstance(obj, Audited) else self._write(context, obj)
        context.add_output_metadata({"path": dg.MetadataValue.path(path)})

    def load_input(self, context: dg.InputContext) -> Any:
        """One day as it is, or several with a `day` column; as a DataFrame if the input is annotated so."""
        key = context.asset_key
        with translated_errors():
            if not context.has_asset_partitions:
                table = self._read(key, None)
            elif _is_one_day(context):
                table = self._read(key, context.asset_partition_key)
            else:
                table = self._read_days(key, set(context.asset_partition_keys))
        wants_frame = context.dagster_type.typing_type is pd.DataFrame
        return table.to_pandas(types_mapper=pd.ArrowDtype) if wants_frame else table

    def _publish(self, audited: Audited) -> str:
        # Dagster abandons the asset's body when this fails, so the step must end here, with the error.
        with audited.step.pop_all() as step:
            if not audited.draft.kept:
                audited.draft.staging.publish(*audited.paths)
            audited.step.push(step.pop_all())
        return f"{audited.draft.staging.target}/{audited.paths[0]}"

    def _write(self, context: dg.OutputContext, obj: object) -> str:
        if isinstance(obj, pd.DataFrame):
            obj = pa.Table.from_pandas(obj.reset_index(drop=not any(obj.index.names)), preserve_index=False)
        if not isinstance(obj, pa.Table):
            raise DataError(
                f"an asset that is stored as Parquet returns a DataFrame or an Arrow table, not {type(obj)}"
            )
        folder = self._own_folder(context.asset_key, context.partition_key if context.has_asset_partitions else None)
        spec = TableSpec(_OWN_FILE, "", tuple(Column(f.name, f.type, "", f.nullable) for f in obj.schema))
        with stage(folder, self._store.folder.scratch() / digest(str(folder))) as staging:
            with staging.writer(spec, keep_arrow_types=True) as writer:
                writer.write(obj.replace_schema_metadata())
                writer.finish(Provenance(content=context.run_id))
            staging.publish()
        rows = "dagster/partition_row_count" if context.has_asset_partitions else "dagster/row_count"
        context.add_output_metadata({rows: len(obj)})
        return f"{folder}/{_OWN_FILE}"

    def _own_folder(self, key: dg.AssetKey, partition: str | None) -> Folder:
        return self._store.folder / "/".join(["assets", *key.path, *([f"day={partition}"] if partition else [])])

    def _read(self, key: dg.AssetKey, partition: str | None) -> pa.Table:
        folder, path = self._own_folder(key, partition), _OWN_FILE
        if partition and (spec := self._tables.get(key)):
            day = parse_day(partition)
            folder, path = self._store.day_folder(day), spec.path
            if conflict := self._store.inspect(day).conflict:
                raise DataError(f"day {day} is half-written: {conflict}. Materialize it again")
        with open_table(folder, path) as file:
            return file.read(encoded=False)

    def _read_days(self, key: dg.AssetKey, wanted: set[str]) -> pa.Table:
        """Days on which the server wrote no file have no rows."""
        spec = self._tables.get(key)
        present = (self._store.folder if spec else self._own_folder(key, None)).names()
        days = sorted(day for day in wanted if f"day={day}" in present)
        if not days and not spec:
            raise DataError(f"{key.to_user_string()} is not materialized for any of these days")
        tables = [_with_day(self._read(key, day), parse_day(day)) for day in days]
        if spec and not tables:
            return _with_day(spec.schema.empty_table(), date.min)
        return pa.concat_tables(tables, promote_options="default")


def _is_one_day(context: dg.InputContext) -> bool:
    """By how the input is declared, so that a window has its `day` column on the first day too."""
    if not context.has_partition_key or len(context.asset_partition_keys) != 1:
        return False
    assets = context.step_context.assets_def
    mapping = assets.get_partition_mapping_for_dep(context.asset_key) if assets else None
    if isinstance(mapping, dg.TimeWindowPartitionMapping):
        return mapping.start_offset == mapping.end_offset
    if mapping:
        return isinstance(mapping, dg.IdentityPartitionMapping)
    return context.partition_key == context.asset_partition_key and bool(assets and assets.partitions_def)


def _with_day(table: pa.Table, day: date) -> pa.Table:
    if "day" in table.column_names:
        return table
    return table.append_column(pa.field("day", pa.date32(), nullable=False), pa.repeat(day, len(table)))
