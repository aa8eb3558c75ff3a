"""The farm report asset, and the sensor that refreshes it once the latest days have settled."""

from collections.abc import Sequence

import dagster as dg

from vov_assets.config.loading import with_current_prices
from vov_assets.config.settings import Settings
from vov_assets.daily.page import PAGE_VERSION, page_location, page_state, store_page
from vov_assets.defs.guard import guarded
from vov_assets.defs.runs import busy_days, refresh
from vov_assets.defs.scope import INVENTORY, QueueScope
from vov_assets.defs.stepping import Results
from vov_assets.utils.errors import VovError, explain
from vov_assets.utils.text import markdown_table

REPORT_JOB = "refresh_report"


def report_definitions(settings: Settings, queues: Sequence[QueueScope]) -> dg.Definitions:
    @dg.asset(
        deps=[*(queue.key("jobs") for queue in queues), INVENTORY],
        code_version=PAGE_VERSION,
        group_name="reports",
        kinds={"html"},
        required_resource_keys={queues[0].resource_key},
        output_required=False,
        description=f"One page on the latest {settings.report_days} days: their cost, their waits, and what to change.",
    )
    def farm_report(context: dg.AssetExecutionContext) -> Results:
        from vov_assets.report.latest import latest_page  # It would slow the start of every day's run.

        with guarded(context.op_execution_context, queues[0]):
            state = page_state(current := with_current_prices(settings))
            if not state or not (page := latest_page(current)):
                context.log.warning("Skipped: the store has no days yet.")
                return
            store_page(settings, page.html(), state)
        actions = markdown_table(["Most valuable first"], ([finding.action] for finding in page.findings))
        yield dg.MaterializeResult(
            metadata={
                # Through a tunnel the path is of no use, so the whole report is here as well.
                "report": dg.MetadataValue.md(page.markdown()),
                "days": page.scope,
                "summary": dg.MetadataValue.text(" ".join(page.summary)),
                **({"what to do": dg.MetadataValue.md(actions)} if page.findings else {}),
                "path": dg.MetadataValue.path(page_location(settings)),
            }
        )

    @dg.sensor(
        job=dg.define_asset_job(REPORT_JOB, [farm_report], description="The farm report alone."),
        minimum_interval_seconds=60,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def farm_report_sensor(context: dg.SensorEvaluationContext) -> dg.SensorResult | dg.SkipReason:
        """Refreshes the report when its days have changed, and none of them is being worked on."""
        try:
            state = page_state(with_current_prices(settings))
        except (VovError, OSError) as error:
            return dg.SkipReason(f"Nothing was started: {explain(error)}")
        if not state:
            return dg.SkipReason("The store has no days yet.")
        busy = (day for queue in queues for day in busy_days(context.instance, queue))
        if not state.is_stored and any(day in state.days for day in busy):
            return dg.SkipReason("Waiting for the runs of the report's days to end.")
        return refresh(context, farm_report.key, "report", state.digest, state.is_stored)

    return dg.Definitions(assets=[farm_report], sensors=[farm_report_sensor])
