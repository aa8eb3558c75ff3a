"""The farm report asset, and the sensor that refreshes it once the latest days have settled."""

from collections.abc import Sequence

import dagster as dg

from vov_assets.defs.guard import guarded
from vov_assets.defs.metadata import page_metadata
from vov_assets.defs.resources import FarmResource
from vov_assets.defs.runs import busy_days, nothing_started, refresh
from vov_assets.defs.scope import INVENTORY, LICENSE_ASSETS, QueueScope
from vov_assets.defs.stepping import Results
from vov_assets.pipeline.daily.page import PAGE_VERSION, page_location, page_state, store_page
from vov_assets.render.renderers import as_html
from vov_assets.utils.errors import VovError

REPORT_JOB = "refresh_report"


def report_definitions(scopes: Sequence[QueueScope]) -> dg.Definitions:
    days = scopes[0].settings.report_days
    license_tables = list(LICENSE_ASSETS) if scopes[0].settings.license_logs else []

    @dg.asset(
        deps=[*(scope.key("jobs") for scope in scopes), INVENTORY, *license_tables],
        code_version=PAGE_VERSION,
        group_name="reports",
        kinds={"html"},
        output_required=False,
        description=f"One page on the latest {days} days: their cost, their waits, and what to change.",
    )
    def farm_report(context: dg.AssetExecutionContext, farm: FarmResource) -> Results:
        from vov_assets.answers.page.latest import latest_page  # It would slow the start of every day's run.

        with guarded(context):
            settings = farm.priced_settings()
            state = page_state(settings)
            if not state or not (page := latest_page(settings)):
                context.log.warning("Skipped: the store has no days yet.")
                return
            store_page(settings, as_html(page), state)
        yield dg.MaterializeResult(metadata=page_metadata(page, page_location(settings)))

    @dg.sensor(
        job=dg.define_asset_job(REPORT_JOB, [farm_report], description="The farm report alone."),
        minimum_interval_seconds=60,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def farm_report_sensor(context: dg.SensorEvaluationContext, farm: FarmResource) -> dg.SensorResult | dg.SkipReason:
        """Refreshes the report when what it is made from has changed, and none of its days is being worked on."""
        try:
            state = page_state(farm.priced_settings())
        except (VovError, OSError) as error:
            return nothing_started(error)
        if not state:
            return dg.SkipReason("The store has no days yet.")
        busy = (day for scope in scopes for day in busy_days(context.instance, scope))
        if not state.is_stored and any(day in state.days for day in busy):
            return dg.SkipReason("Waiting for the runs of the report's days to end.")
        return refresh(context, farm_report.key, "report", state.digest, state.is_stored)

    return dg.Definitions(assets=[farm_report], sensors=[farm_report_sensor])
