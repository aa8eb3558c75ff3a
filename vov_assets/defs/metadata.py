"""What the UI shows of a table. Text from a jobs file is escaped."""

from collections.abc import Mapping
from typing import Any

import dagster as dg

from vov_assets.store.folder import Folder
from vov_assets.store.parquet import open_table
from vov_assets.tables.opendc import EVENTS_WITH_GPUS
from vov_assets.tables.spec import TableSpec
from vov_assets.utils.text import markdown_table

_PREVIEW_ROWS = 5


def column_schema(spec: TableSpec) -> dg.TableSchema:
    return dg.TableSchema(
        [
            dg.TableColumn(c.name, str(c.type), c.description, dg.TableColumnConstraints(nullable=c.nullable))
            for c in spec.columns
        ]
    )


def table_metadata(folder: Folder, path: str, counts: Mapping[str, Mapping[str, int]]) -> dict[str, Any]:
    """`counts` are rows by some key, each under its title."""
    with open_table(folder, path) as file:
        head, rows = file.head(_PREVIEW_ROWS), file.rows
    has_gpus = head.column_names == EVENTS_WITH_GPUS.schema.names
    preview = markdown_table(head.column_names, (row.values() for row in head.to_pylist()))
    return {
        "dagster/partition_row_count": rows,
        **{
            title: dg.MetadataValue.md(markdown_table([title.split()[-1], "rows"], by_key.items()))
            for title, by_key in counts.items()
            if by_key
        },
        # The GPU columns come and go with the host list, which may change while the definitions stay loaded.
        **({"dagster/column_schema": column_schema(EVENTS_WITH_GPUS)} if has_gpus else {}),
        "preview": dg.MetadataValue.md(preview),
    }
