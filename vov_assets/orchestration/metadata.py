"""What the UI shows of a table, and of a check. Text from a jobs file is shown as plain text, or escaped."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import dagster as dg

from vov_assets.checks import Check, Finding
from vov_assets.store.folder import Folder
from vov_assets.store.parquet import open_table
from vov_assets.tables import TableSpec
from vov_assets.text import count, markdown_table

_PREVIEW_ROWS = 5


def column_schema(spec: TableSpec) -> dg.TableSchema:
    return dg.TableSchema(
        [
            dg.TableColumn(c.name, str(c.type), c.description, dg.TableColumnConstraints(nullable=c.nullable))
            for c in spec.columns
        ]
    )


def table_metadata(folder: Folder, spec: TableSpec, counts: Mapping[str, Mapping[str, int]]) -> dict[str, Any]:
    """`counts` are rows by some key, each under its title."""
    with open_table(folder, spec.path) as file:
        head, rows = file.head(_PREVIEW_ROWS), file.rows
    preview = markdown_table(head.column_names, (row.values() for row in head.to_pylist()))
    return {
        "dagster/partition_row_count": rows,
        **{
            title: dg.MetadataValue.md(markdown_table([title.split()[-1], "rows"], by_key.items()))
            for title, by_key in counts.items()
            if by_key
        },
        "preview": dg.MetadataValue.md(preview),
    }


def check_specs(asset: str, checks: Iterable[Check], days: dg.DailyPartitionsDefinition) -> list[dg.AssetCheckSpec]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", dg.PreviewWarning)  # Results per day are a preview feature.
        return [dg.AssetCheckSpec(c.name, asset=asset, description=c.description, partitions_def=days) for c in checks]


def check_result(key: dg.AssetCheckKey, finding: Finding) -> dg.AssetCheckResult:
    problems = finding.problems
    return dg.AssetCheckResult(
        passed=not problems,
        asset_key=key.asset_key,
        check_name=key.name,
        severity=dg.AssetCheckSeverity.WARN if finding.warning_only else dg.AssetCheckSeverity.ERROR,
        description=count(len(problems), "finding") if problems else None,
        metadata={f"finding {n}": dg.MetadataValue.text(problem) for n, problem in enumerate(problems[:20], 1)},
    )
