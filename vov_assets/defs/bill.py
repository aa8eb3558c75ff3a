"""The monthly bill as an asset, and the sensor that keeps each month current until a person closes it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import dagster as dg

from vov_assets.config.settings import Settings
from vov_assets.defs.checks import as_asset_check, partitioned_check_spec
from vov_assets.defs.guard import guarded
from vov_assets.defs.metadata import column_schema
from vov_assets.defs.resources import FarmResource
from vov_assets.defs.scope import QueueScope, inputs_of_a_month, monthly_partitions
from vov_assets.defs.sensing import output_sensor
from vov_assets.defs.stepping import Results
from vov_assets.store.outputs import Job, Output
from vov_assets.store.tables.bill import BILL, RECONCILES
from vov_assets.store.tables.checks import CheckResult, raise_on_error
from vov_assets.utils.text import count, markdown_table

if TYPE_CHECKING:
    from vov_assets.answers.bill.split import Split

_KEY = dg.AssetKey("monthly_bill")
_CHECK = dg.AssetCheckKey(_KEY, RECONCILES.name)
_SHOWN_ROWS = 50


def bill_definitions(settings: Settings, scopes: Sequence[QueueScope]) -> dg.Definitions:
    """Defines nothing for a farm that has no place for a price, so that all of its assets can be run for one day."""
    if not (settings.config or settings.prices or settings.host_list or settings.license_list):
        return dg.Definitions()
    months = monthly_partitions(scopes)

    @dg.asset(
        key=_KEY,
        deps=inputs_of_a_month(scopes),
        partitions_def=months,
        check_specs=[partitioned_check_spec(RECONCILES, _KEY, months)],
        code_version=BILL.code_version,
        group_name="reports",
        kinds={"parquet", "excel"},
        metadata={"dagster/column_schema": column_schema(BILL)},
        output_required=False,
        description=f"{BILL.description} To close it, run `vov-assets bill --month MONTH --close`.",
    )
    def monthly_bill(context: dg.AssetExecutionContext, farm: FarmResource) -> Results:
        from vov_assets.answers.bill.output import store_bill  # It would slow the start of every day's run.

        with guarded(context):
            month = context.partition_key
            if not (output := next((one for one in _outputs(farm) if one.month == month), None)):
                context.log.warning(f"Skipped {month}: it has no stored days, or nothing has a price.")
                yield as_asset_check(_CHECK, CheckResult(RECONCILES), passed_as="There is no bill to check")
                return
            split, audit = store_bill(farm.priced_settings(), output)
            if not audit.is_error:
                yield dg.MaterializeResult(metadata=_metadata(split, f"{output.store.folder}/{output.paths[-1]}"))
            yield as_asset_check(_CHECK, audit)
            raise_on_error([audit])

    if_none = "No month has stored days and a price."
    sensor = output_sensor("monthly_bill_sensor", Job.BILL, monthly_bill, _outputs, scopes, 120, if_none)
    return dg.Definitions(assets=[monthly_bill], sensors=[sensor])


def _outputs(farm: FarmResource) -> list[Output]:
    from vov_assets.answers.bill.output import bill_outputs  # Late, as above.

    return bill_outputs(farm.priced_settings())


def _metadata(split: "Split", sheet: str) -> dict[str, Any]:
    from vov_assets.answers.bill.words import readable_rows, status, titles

    bill, rows = split.bill, readable_rows(split)
    rest = f"\n\nThe sheet has {count(len(rows) - _SHOWN_ROWS, 'more row')}." if len(rows) > _SHOWN_ROWS else ""
    header = [title.replace("\n", " ") for title in titles(split)]
    return {
        "status": dg.MetadataValue.text(status(bill)),
        "currency": dg.MetadataValue.text(bill.heading.currency or "not set"),
        "cost of owning": bill.owning_cents / 100,
        "cost of use": float(split.rows[["compute_cost", "license_cost"]].sum().sum()) / 100,
        "adjustment": (bill.total_cents - bill.owning_cents) / 100,
        "total": bill.total_cents / 100,
        "bill": dg.MetadataValue.md(markdown_table(header, rows[:_SHOWN_ROWS]) + rest),
        **{f"note {n}": dg.MetadataValue.text(note) for n, note in enumerate(split.notes(), 1)},
        "path": dg.MetadataValue.path(sheet),
    }
