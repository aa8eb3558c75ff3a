"""One declaration per table gives its Parquet schema, its schema check and its column list in the UI."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import pyarrow as pa


@dataclass(frozen=True)
class Column:
    name: str
    type: pa.DataType
    description: str
    nullable: bool = False
    encoding: Literal["DICTIONARY", "PLAIN", "DELTA"] = "DICTIONARY"
    """Chosen by size and speed on the benchmark's day, among those that every Parquet reader knows."""


@dataclass(frozen=True)
class TableSpec:
    path: str
    description: str
    columns: tuple[Column, ...]
    code_version: str = "1"
    """Raise it when a rule for its values changes, and stored days are rebuilt."""

    @cached_property
    def schema(self) -> pa.Schema:
        return pa.schema([pa.field(column.name, column.type, column.nullable) for column in self.columns])

    def without(self, prefix: str) -> "TableSpec":
        return replace(self, columns=tuple(column for column in self.columns if not column.name.startswith(prefix)))

    def table(self, **columns: object) -> pa.Table:
        """Returns the columns in their declared order and types. Dictionary-encoded text stays encoded."""
        arrays = [_as_type(columns[column.name], column.type) for column in self.columns]
        fields = [field.with_type(array.type) for field, array in zip(self.schema, arrays, strict=True)]
        return pa.table(arrays, schema=pa.schema(fields))

    def differences(self, found: pa.Schema) -> list[str]:
        """Says how a schema departs from the declared one."""
        declared = self.schema
        if found.names != declared.names:
            missing = [f"{self.path}: column {name} is missing" for name in declared.names if name not in found.names]
            unknown = [f"{self.path}: column {name} is unknown" for name in found.names if name not in declared.names]
            return missing + unknown or [f"{self.path}: the columns are in another order"]
        return [
            f"{self.path}: column {field.name} is {_describe(field)}, not {_describe(expected)}"
            for field, expected in zip(found, declared, strict=True)
            if field.type != expected.type or field.nullable != expected.nullable
        ]


def _as_type(values: object, declared: pa.DataType) -> pa.Array | pa.ChunkedArray:
    if not isinstance(values, pa.Array | pa.ChunkedArray):
        return pa.array(values, declared)
    return values if pa.types.is_dictionary(values.type) else values.cast(declared)


def _describe(field: pa.Field) -> str:
    return f"{'nullable' if field.nullable else 'required'} {field.type}"
