"""The monthly bill as an asset, and the sensor that keeps each month current until a person closes it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import dagster as dg

from vov_assets.config.settings import Settings
from vov_assets.defs.checks import as_asset_check, partitioned_check_spec
from vov_assets.defs.guard import guarded
from vov_assets.defs.metadata import column_schema, dialog, downloads, prose
from vov_assets.defs.reconcile import show_skip
from vov_assets.defs.resources import FarmResource
from vov_assets.defs.scope import OVERVIEW, QueueScope, inputs_of_a_month, monthly_partitions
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
        tags={OVERVIEW: ""},
        output_required=False,
        description=f"{BILL.description} To close it, run `vov-assets bill --month MONTH --close`.",
    )
    def monthly_bill(context: dg.AssetExecutionContext, farm: FarmResource) -> Results:
        from vov_assets.answers.bill.output import store_bill  # It would slow the start of every day's run.

        with guarded(context):
            month = context.partition_key
            if not (output := next((one for one in _outputs(farm) if one.month == month), None)):
                yield from show_skip(context, f"{month} has no stored days, or nothing has a price.")
                yield as_asset_check(_CHECK, CheckResult(RECONCILES), passed_as="There is no bill to check")
                return
            split, audit = store_bill(farm.priced_settings(), output)
            if not audit.is_error:
                yield dg.MaterializeResult(metadata=_metadata(split, output.paths[-1]))
            yield as_asset_check(_CHECK, audit)
            raise_on_error([audit])

    if_none = "No month has stored days and a price."
    sensor = output_sensor("monthly_bill_sensor", Job.BILL, monthly_bill, _outputs, scopes, 120, if_none)
    return dg.Definitions(assets=[monthly_bill], sensors=[sensor])


def _outputs(farm: FarmResource) -> list[Output]:
    from vov_assets.answers.bill.output import bill_outputs  # Late, as above.

    return bill_outputs(farm.priced_settings())


def _metadata(split: "Split", sheet: str) -> dict[str, Any]:
    from vov_assets.answers.bill.words import readable_rows, status, titles, total_row, with_currency

    bill, rows = split.bill, readable_rows(split)

    def money(cents: float) -> dg.TextMetadataValue:
        return prose(with_currency(cents, bill))

    header = [title.replace("\n", " ") for title in titles(split)]
    table = markdown_table(header, [*rows[:_SHOWN_ROWS], total_row(split)])
    rest = f"\n\nThe total includes {count(len(rows) - _SHOWN_ROWS, 'more row')} of the sheet."
    return {
        "total": money(bill.total_cents),
        "status": prose(status(bill)),
        "download": downloads(sheet),
        "cost of owning": money(bill.owning_cents),
        "cost of use": money(split.rows[["compute_cost", "license_cost"]].sum().sum()),
        "adjustment": money(bill.total_cents - bill.owning_cents),
        "bill": dialog(table + rest if len(rows) > _SHOWN_ROWS else table),
        **{f"note {n}": prose(note) for n, note in enumerate(split.notes(), 1)},
    }
