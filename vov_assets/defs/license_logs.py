"""The assets that the licence servers' logs become, and the sensor that keeps them current."""

from typing import Any

import dagster as dg

from vov_assets.config.settings import Settings
from vov_assets.defs.checks import as_asset_check
from vov_assets.defs.guard import guarded
from vov_assets.defs.metadata import column_schema, table_metadata
from vov_assets.defs.resources import FarmResource
from vov_assets.defs.scope import LICENSE_ASSETS, LICENSE_LINES, OVERVIEW, freshness
from vov_assets.defs.sensing import output_sensor
from vov_assets.defs.stepping import Results
from vov_assets.sources.licenses.checks import LOG_CHECKS
from vov_assets.sources.licenses.output import log_outputs, store_logs
from vov_assets.sources.licenses.stored import LICENSE_HISTORY
from vov_assets.store.locations import open_folder
from vov_assets.store.outputs import Job
from vov_assets.store.tables.checks import raise_on_error
from vov_assets.store.tables.licenses import LOG_LINES

_LOGS, _CHECKOUTS = dg.AssetKey("license_logs"), dg.AssetKey("license_checkouts")
_GROUP = "licenses"


def license_definitions(settings: Settings) -> dg.Definitions:
    """Defines nothing for a farm that names no logs."""
    if not settings.license_logs:
        return dg.Definitions()
    logs = dg.AssetSpec(
        _LOGS,
        description="The licence servers' FlexNet debug logs, and Altair Monitor's files. They are only ever read.",
        group_name=_GROUP,
        metadata={"location": dg.MetadataValue.text(", ".join(map(str, settings.license_logs)))},
    )

    @dg.multi_asset(
        specs=[
            dg.AssetSpec(
                key,
                deps=[_LOGS if key == LICENSE_LINES else LICENSE_LINES],
                description=table.description,
                code_version=table.code_version,
                group_name=_GROUP,
                kinds={"parquet"},
                tags={OVERVIEW: ""} if key == _CHECKOUTS else {},
                freshness_policy=freshness(settings),
                metadata={"dagster/column_schema": column_schema(table)},
            ).with_io_manager_key("io_manager")
            for key, table in ({LICENSE_LINES: LOG_LINES} | LICENSE_ASSETS).items()
        ],
        check_specs=[dg.AssetCheckSpec(c.name, asset=_CHECKOUTS, description=c.description) for c in LOG_CHECKS],
    )
    def parse_license_logs(context: dg.AssetExecutionContext, farm: FarmResource) -> Results:
        """Keeps the logs' new lines, so that they outlive rotation, and derives the tables from them."""
        with guarded(context):
            update = store_logs(farm.settings)
            context.log_event(dg.AssetMaterialization(_LOGS, metadata={"files": update.files}))
            store = open_folder(LICENSE_HISTORY.location(farm.settings))
            path = dg.MetadataValue.path(f"{store}/{LOG_LINES.path}")
            lines: dict[str, Any] = {"dagster/row_count": update.lines, "path": path}
            yield dg.MaterializeResult(asset_key=LICENSE_LINES, metadata=lines)
            for key, table in LICENSE_ASSETS.items():
                counts = update.counts if key == _CHECKOUTS else {}
                metadata = counts | table_metadata(store, table.path, is_partition=False)
                yield dg.MaterializeResult(asset_key=key, metadata=metadata)
            for result in update.checks:
                yield as_asset_check(dg.AssetCheckKey(_CHECKOUTS, result.check.name), result)
            # The other logs are stored all the same, but someone must mend this one before it is rotated away.
            raise_on_error(update.checks)

    # A live log grows all the time, and each read refreshes the report. So it is read as often as today's jobs.
    seconds = max(30, round(60 * (settings.today_refresh_minutes or 60)))
    sensor = output_sensor(
        "license_logs_sensor",
        Job.LICENSE_LOGS,
        parse_license_logs,
        lambda farm: log_outputs(farm.settings),
        [],
        seconds,
    )
    return dg.Definitions(assets=[logs, parse_license_logs], sensors=[sensor])
