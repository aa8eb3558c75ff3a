"""The farm report asset, and the sensor that refreshes it once the latest days have settled."""

from collections.abc import Sequence

import dagster as dg

from vov_assets.config.places import store_location
from vov_assets.config.settings import Settings
from vov_assets.daily.page import PAGE_VERSION, page_location, page_state, store_page
from vov_assets.defs.guard import guarded
from vov_assets.defs.runs import busy_days, refresh
from vov_assets.defs.scope import INVENTORY, QueueScope
from vov_assets.defs.stepping import Results
from vov_assets.history.sources import stored_queue
from vov_assets.store.days import Store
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
        description=f"One page on the latest {settings.report_days} days: where cores, memory and licences went.",
    )
    def farm_report(context: dg.AssetExecutionContext) -> Results:
        # These come late, as the charts' library would slow the start of every day's run.
        from vov_assets.analysis.keys import REPORT_KEYS, columns_for
        from vov_assets.history.loading import load_history
        from vov_assets.report.content import build_report

        with guarded(context.op_execution_context, queues[0]):
            if not (state := page_state(settings)):
                context.log.warning("Skipped: the store has no days yet.")
                return
            history = load_history(
                [stored_queue(Store(store_location(queue.settings))) for queue in queues],
                state.days,
                columns_for(REPORT_KEYS),
                settings,
            )
            report = build_report(history, settings)
            store_page(settings, report.html(), state)
        summary = markdown_table(["Figure", "Value"], report.headline.items())
        notes = markdown_table(["Notes"], ([note] for note in report.notes)) if report.notes else ""
        sections = {section.title: dg.MetadataValue.md(section.markdown()) for section in report.sections}
        yield dg.MaterializeResult(
            metadata={
                "path": dg.MetadataValue.path(page_location(settings)),
                "days": report.scope,
                "Headline": dg.MetadataValue.md(f"{summary}\n\n{notes}"),
                **sections,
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
            state = page_state(settings)
        except (VovError, OSError) as error:
            return dg.SkipReason(f"Nothing was started: {explain(error)}")
        if not state:
            return dg.SkipReason("The store has no days yet.")
        busy = (day for queue in queues for day in busy_days(context.instance, queue))
        if not state.is_stored and any(day in state.days for day in busy):
            return dg.SkipReason("Waiting for the runs of the report's days to end.")
        return refresh(context, farm_report.key, "report", state.digest, state.is_stored)

    return dg.Definitions(assets=[farm_report], sensors=[farm_report_sensor])
