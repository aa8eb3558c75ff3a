"""The farm report asset, and the sensor that refreshes it once the latest days have settled."""

from datetime import date, timedelta
from typing import Any

import dagster as dg

from vov_assets.config.places import store_location
from vov_assets.config.settings import Settings
from vov_assets.daily.build import table_inputs
from vov_assets.defs.guard import guarded, op_tags
from vov_assets.defs.runs import busy_days
from vov_assets.history.sources import stored_queue
from vov_assets.store.days import Store, StoredDay
from vov_assets.utils.days import DayRange
from vov_assets.utils.digest import digest
from vov_assets.utils.errors import VovError, explain
from vov_assets.utils.text import markdown_table

_PAGE = "reports/farm_report.html"


def report_asset(settings: Settings) -> dg.AssetsDefinition:
    @dg.asset(
        deps=["jobs"],
        group_name="reports",
        kinds={"html"},
        op_tags=op_tags(settings),
        output_required=False,
        description=f"One page on the latest {settings.report_days} days: where cores, memory and licences went.",
    )
    def farm_report(context: dg.AssetExecutionContext) -> Any:
        # Late, as Matplotlib would slow the start of every day's run.
        from vov_assets.analysis.keys import REPORT_KEYS, columns_for
        from vov_assets.history.loading import load_history
        from vov_assets.report.content import build_report

        with guarded(context.op_execution_context):
            store = Store(store_location(settings))
            queue = stored_queue(store)
            if not (days := _latest(dict(queue.stored_days()), settings)):
                context.log.warning("Skipped: the store has no days yet.")
                return
            report = build_report(load_history([queue], days, columns_for(REPORT_KEYS), settings), settings)
            store.folder.write_bytes(_PAGE, report.html().encode())
        summary = markdown_table(["Figure", "Value"], report.headline.items())
        notes = markdown_table(["Notes"], ([note] for note in report.notes)) if report.notes else ""
        sections = {section.title: dg.MetadataValue.md(section.markdown()) for section in report.sections}
        yield dg.MaterializeResult(
            metadata={
                "path": dg.MetadataValue.path(f"{store.folder}/{_PAGE}"),
                "days": report.scope,
                "Headline": dg.MetadataValue.md(f"{summary}\n\n{notes}"),
                **sections,
            }
        )

    return farm_report


def report_sensor(settings: Settings, report: dg.AssetsDefinition) -> dg.SensorDefinition:
    @dg.sensor(
        job=dg.define_asset_job("refresh_report", [report], description="The farm report alone."),
        minimum_interval_seconds=60,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def farm_report_sensor(context: dg.SensorEvaluationContext) -> dg.SensorResult | dg.SkipReason:
        """Refreshes the report when its days have changed, and none of them is being worked on."""
        try:
            stored = Store(store_location(settings)).scan()
        except (VovError, OSError) as error:
            return dg.SkipReason(f"Nothing was started: {explain(error)}")
        if not (days := _latest(stored, settings)):
            return dg.SkipReason("The store has no days yet.")
        contents = {
            str(day): (s.fingerprint, s.unfinished, bool(s.failure)) for day, s in stored.items() if day in days
        }
        state = digest([contents, table_inputs(settings), settings.report_days])
        if state == context.cursor:
            return dg.SkipReason("The report is current.")
        if any(day in days for day in busy_days(context.instance)):
            return dg.SkipReason("Waiting for the runs of the report's days to end.")
        return dg.SensorResult([dg.RunRequest()], cursor=state)

    return farm_report_sensor


def _latest(stored: dict[date, StoredDay], settings: Settings) -> DayRange | None:
    days = [day for day, content in stored.items() if content.has_jobs]
    return DayRange(max(min(days), max(days) - timedelta(settings.report_days - 1))) if days else None
