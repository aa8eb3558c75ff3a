"""The causes of waits and what was learned of the farm, as assets with a partition for each month."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import dagster as dg

from vov_assets.config.settings import Settings
from vov_assets.defs.checks import as_asset_check, partitioned_check_spec
from vov_assets.defs.guard import guarded
from vov_assets.defs.metadata import column_schema, dialog
from vov_assets.defs.reconcile import show_skip
from vov_assets.defs.resources import FarmResource
from vov_assets.defs.scope import OVERVIEW, WAIT_ASSETS, QueueScope, inputs_of_a_month, monthly_partitions
from vov_assets.defs.sensing import output_sensor
from vov_assets.defs.stepping import Results
from vov_assets.store.outputs import Job, Output
from vov_assets.store.tables.checks import CheckResult, raise_on_error
from vov_assets.store.tables.waits import FARM_MODEL, WAIT_CHECKS
from vov_assets.utils.text import markdown_table

if TYPE_CHECKING:
    from vov_assets.answers.waits.output import WaitsUpdate

_CHECKS = {
    check: dg.AssetCheckKey(key, check.name)
    for key, table in WAIT_ASSETS.items()
    for check, checked in WAIT_CHECKS.items()
    if checked is table
}
_SHOWN_FACTS = 100


def wait_definitions(settings: Settings, scopes: Sequence[QueueScope]) -> dg.Definitions:
    """Defines nothing for a farm with no host or licence list, on which no cause is known."""
    if not (settings.host_list or settings.license_list):
        return dg.Definitions()
    months = monthly_partitions(scopes)

    @dg.multi_asset(
        specs=[
            dg.AssetSpec(
                key,
                deps=inputs_of_a_month(scopes),
                description=table.description,
                code_version=table.code_version,
                group_name="waits",
                kinds={"parquet"},
                metadata={"dagster/column_schema": column_schema(table)},
                tags={} if table is FARM_MODEL else {OVERVIEW: ""},
                partitions_def=months,
                skippable=True,
            ).with_io_manager_key("io_manager")
            for key, table in WAIT_ASSETS.items()
        ],
        check_specs=[partitioned_check_spec(check, key.asset_key, months) for check, key in _CHECKS.items()],
    )
    def explain_waits(context: dg.AssetExecutionContext, farm: FarmResource) -> Results:
        """Works out why jobs waited, in those of the month's windows whose jobs, hosts or tokens have changed."""
        from vov_assets.answers.waits.output import store_waits  # It would slow the start of every day's run.

        with guarded(context):
            if not (output := next((one for one in _outputs(farm) if one.month == context.partition_key), None)):
                yield from show_skip(context, f"{context.partition_key} has no stored days.")
                for check, key in _CHECKS.items():
                    yield as_asset_check(key, CheckResult(check), passed_as="There is nothing to check")
                return
            update = store_waits(farm.settings, output)
            if not any(result.is_error for result in update.checks):
                for (asset, table), metadata in zip(WAIT_ASSETS.items(), _metadata(update), strict=True):
                    place = dg.MetadataValue.path(f"{output.store.folder}/{table.path}/month={output.month}")
                    yield dg.MaterializeResult(asset_key=asset, metadata=metadata | {"path": place})
            for result in update.checks:
                yield as_asset_check(_CHECKS[result.check], result)
            raise_on_error(update.checks)

    sensor = output_sensor(
        "wait_causes_sensor", Job.WAITS, explain_waits, _outputs, scopes, 60, "The store has no days yet."
    )
    return dg.Definitions(assets=[explain_waits], sensors=[sensor])


def _outputs(farm: FarmResource) -> list[Output]:
    from vov_assets.answers.waits.output import wait_outputs  # Late, as above.

    return wait_outputs(farm.settings)


def _metadata(update: "WaitsUpdate") -> list[dict[str, Any]]:
    hours = [(cause, f"{seconds / 3600:,.1f}") for cause, seconds in update.seconds.most_common()]
    shown = FARM_MODEL.schema.names[:6]
    facts = ([fact[name] for name in shown] for fact in update.facts[:_SHOWN_FACTS])
    return [
        {
            "dagster/partition_row_count": update.stretches,
            "windows": update.windows,
            "windows redone": update.redone,
            "hours by cause": dg.MetadataValue.md(markdown_table(["cause", "hours"], hours)),
        },
        {
            "dagster/partition_row_count": len(update.facts),
            "learned": dialog(markdown_table(shown, facts)),
        },
    ]
