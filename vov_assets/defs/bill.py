"""The monthly bill as an asset, and the sensor that keeps each month current until a person closes it."""

import json
import time
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import dagster as dg

from vov_assets.answers.bill.month import Month
from vov_assets.config.settings import Settings
from vov_assets.defs.checks import as_asset_check, partitioned_check_spec
from vov_assets.defs.guard import guarded
from vov_assets.defs.metadata import column_schema
from vov_assets.defs.resources import FarmResource
from vov_assets.defs.runs import PARTITION_TAG, RETRY_MINUTES, busy_days, nothing_started, unfinished_runs
from vov_assets.defs.scope import INVENTORY, LICENSE_ASSETS, QueueScope
from vov_assets.defs.stepping import Results
from vov_assets.store.tables.bill import BILL, RECONCILES, SHEET
from vov_assets.store.tables.checks import CheckResult, raise_on_error
from vov_assets.utils.errors import VovError
from vov_assets.utils.text import count, markdown_table, some

if TYPE_CHECKING:
    from vov_assets.answers.bill.split import Split

BILL_JOB = "refresh_bill"
_KEY = dg.AssetKey("monthly_bill")
_CHECK = dg.AssetCheckKey(_KEY, RECONCILES.name)
_SHOWN_ROWS = 50


def bill_definitions(settings: Settings, scopes: Sequence[QueueScope]) -> dg.Definitions:
    """Defines nothing for a farm that has no place for a price, so that all of its assets can be run for one day."""
    if not (settings.config or settings.prices or settings.host_list or settings.license_list):
        return dg.Definitions()
    first = Month.of(min(scope.days.start.date() for scope in scopes))
    months = dg.MonthlyPartitionsDefinition(str(first), timezone=settings.timezone, fmt="%Y-%m", end_offset=1)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", dg.BetaWarning)
        # A queue may have begun later than the first, and then has no days in some months.
        days_of_month = dg.TimeWindowPartitionMapping(allow_nonexistent_upstream_partitions=True)

    @dg.asset(
        key=_KEY,
        deps=[
            *(dg.AssetDep(scope.key("jobs"), partition_mapping=days_of_month) for scope in scopes),
            *(LICENSE_ASSETS if settings.license_logs else ()),
            INVENTORY,
        ],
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
        # These would slow the start of every day's run.
        from vov_assets.answers.bill.books import Books
        from vov_assets.answers.bill.sheet import as_workbook
        from vov_assets.answers.bill.split import Split
        from vov_assets.answers.bill.states import bill_states
        from vov_assets.answers.bill.stored import bill_from_store, store_bill

        with guarded(context):
            settings, month = farm.priced_settings(), Month.parse(context.partition_key)
            if not (state := bill_states(settings).get(month)):
                context.log.warning(f"Skipped {month}: it has no stored days, or nothing has a price.")
                yield as_asset_check(_CHECK, CheckResult(RECONCILES), passed_as="There is no bill to check")
                return
            books, bill = Books.of_farm(settings), bill_from_store(month, settings)
            split = Split(bill, ["department", "project"] if bill.has_departments else ["project"], spreads_idle=False)
            audit = store_bill(books, bill, as_workbook(split), state.digest)
            if not audit.is_error:
                yield dg.MaterializeResult(metadata=_metadata(split, f"{books.folder(month)}/{SHEET}"))
            yield as_asset_check(_CHECK, audit)
            raise_on_error([audit])

    @dg.sensor(
        job=dg.define_asset_job(BILL_JOB, [monthly_bill], description="One month's bill. It closes nothing."),
        minimum_interval_seconds=120,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def monthly_bill_sensor(context: dg.SensorEvaluationContext, farm: FarmResource) -> dg.SensorResult | dg.SkipReason:
        """Refreshes an open month when its days, the lists or the prices have changed, and a closed one once."""
        from vov_assets.answers.bill.states import bill_states

        try:
            states = bill_states(farm.priced_settings())
        except (VovError, OSError) as error:
            return nothing_started(error)
        recorded = context.instance.get_materialized_partitions(_KEY)
        due = {
            str(month): state
            for month, state in states.items()
            if not (state.is_stored and str(month) in recorded) and months.has_partition_key(str(month))
        }
        # The cursor keeps a month whose run fails from being started on every tick.
        tried = {
            month: (digest, until)
            for month, (digest, until) in json.loads(context.cursor or "{}").items()
            if month in due and due[month].digest == digest and time.time() < until
        }
        running = {run.tags.get(PARTITION_TAG) for run in unfinished_runs(context.instance)}
        busy = [day for scope in scopes for day in busy_days(context.instance, scope)]
        ready = [m for m in due if m not in {*tried, *running} and not any(day in due[m].days for day in busy)]
        tried |= {month: (due[month].digest, time.time() + 60 * RETRY_MINUTES) for month in ready}
        if due:
            why_idle = f"Waiting for runs to end, or for an hour after one that failed: {some(due)}."
        else:
            why_idle = f"{count(len(states), 'month')} current." if states else "No month has stored days and a price."
        return dg.SensorResult(
            [dg.RunRequest(partition_key=month) for month in ready],
            skip_reason=None if ready else why_idle,
            cursor=json.dumps(tried),
        )

    return dg.Definitions(assets=[monthly_bill], sensors=[monthly_bill_sensor])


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
